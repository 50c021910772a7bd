//! The protocol between a gateway and its clients, as `docs/reference/wire.md` describes it. Internal to Throng.

mod ack_delay;
mod acks;
mod addition;
mod bits;
mod blackboard;
mod bytes;
mod input;
mod limits;
mod message;
mod snapshot;
mod space;
mod ticket;

pub use ack_delay::{MAX_ACK_DELAY_MS, ack_delay_parameters};
pub use acks::{Acks, nearest_with_low_bits};
pub use addition::Addition;
pub use blackboard::{Blackboard, Fact, FactValue};
pub use input::{Input, InputPacket};
pub use limits::*;
pub use message::{ClientMessage, CloseCode, Death, Deframer, Names, ServerMessage, Welcome};
pub use snapshot::{
    Action, Change, EntityId, Entry, Header, Motion, SegmentEnds, Snapshot, SnapshotWriter, Update, Vitals,
};
pub use space::SpaceInfo;
pub use ticket::{Ticket, TicketError, TicketKey};

/// Why some bytes could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("it ends too soon")]
    Truncated,
    #[error("it is longer than the limit")]
    Oversized,
    #[error("it is of an unknown kind")]
    UnknownKind,
    #[error("its {0} is out of range")]
    OutOfRange(&'static str),
}

use throng_spatial::{NpcId, Segment, Tick};

use crate::Receipts;

/// What the members of a group share. The group is the unit of handoff, so none of this spans machines.
#[derive(Clone, Debug, PartialEq)]
#[repr(C)]
pub struct Group {
    /// Its first member's id. The others follow in order.
    pub id: NpcId,
    /// Raised at each handoff, which tells a later owner's word from an earlier one's.
    pub generation: u32,
    /// `None` if a command or a shot made it. Its dead then stay dead.
    pub spawner: Option<u32>,
    /// Which of its spawner's groups it is.
    pub number: u32,
    /// When it first appeared, which is when its spawner's waves count from.
    pub origin: Tick,
    /// How many of its last members exist only when they are summoned.
    pub reserve: u16,
    /// The position of the leader among the members. It is alive unless all are dead.
    pub leader: u16,
    /// On a route, the waypoint that it is making for or resting at.
    pub waypoint: u32,
    /// Stands still, unless the group is on the move along a route.
    pub home: Segment,
    /// When the rest at its waypoint ends. [`Tick::NEVER`] until it gets there.
    pub depart_at: Tick,
    /// The commands that have taken effect or been refused, and could still be repeated.
    pub receipts: Receipts,
}

impl Group {
    pub const MAX_SIZE: u16 = 256;
}

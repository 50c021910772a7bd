//! The coordinator: knows who is in the cluster and decides which node holds which region. Internal to Throng.
//!
//! [`Coordinator`] is the whole of the logic, with no I/O, and [`Server`] connects it to gRPC and the store.
//! Safety never rests on it: a region's log lets only its latest claimer append, whatever the coordinator believes.

mod coordinator;
mod instances;
mod lease;
mod members;
mod offline;
mod open;
mod placement;
mod regions;
mod shell;
mod storage;
mod summary;

pub use coordinator::Coordinator;
pub use instances::MAX_INSTANCES;
pub use offline::{rebuild_state, rekey};
pub use regions::MoveReason;
pub use shell::Server;
pub use storage::{encode_files, stored_cluster};
pub use summary::summarize;

const SECOND_US: u64 = 1_000_000;

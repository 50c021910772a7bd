//! The coordinator: tracks cluster membership and decides which node owns which region. Internal to Throng.
//!
//! [`Coordinator`] holds all the logic, with no I/O, and [`Server`] connects it to gRPC and the store. Safety never
//! depends on the coordinator: a region's log lets only its latest claimer append, whatever the coordinator believes.

mod coordinator;
mod directories;
mod instances;
mod lease;
mod members;
mod offline;
mod open;
mod placement;
mod push;
mod regions;
mod shell;
mod storage;
mod summary;

pub use coordinator::Coordinator;
pub use directories::WorldSource;
pub use instances::MAX_INSTANCES;
pub use offline::{NeedsMigration, StoppedCluster, check_not_migrating, rebuild_state, rekey};
pub use push::{
    Candidate, Plan, PushId, PushTask, Pushed, Pushes, Upload, WorldVersion, orphan_refusal, without_ids,
    write_change,
};
pub use regions::MoveReason;
pub use shell::Server;
pub use storage::{encode_files, stored_cluster};
pub use summary::summarize;

const SECOND_US: u64 = 1_000_000;

//! The region node: runs the NPCs of its assigned regions, keeps their logs, and hands groups across borders. Internal
//! to Throng.
//!
//! [`Node`] holds all the logic, with no I/O, and [`run`] connects it to the cluster. The rules that a node follows are
//! numbered in `docs/internals/protocol.md`.

mod announcer;
mod audit;
mod convert;
mod degradation;
mod effects;
mod explanation;
mod facts;
mod gossip;
mod hit_dispatcher;
mod load_limiter;
mod log;
mod log_summary;
mod lww_map;
mod migration;
mod node;
mod obstacle_logs;
mod recovery;
mod region;
mod scrubber;
mod shell;
mod spawn_points;
mod verdicts;
mod world_recovery;

pub use audit::{Audit, audit};
pub use effects::{Output, PhaseTimes, Stats};
pub use log::encode_record;
pub use log_summary::state_from_logs;
pub use migration::{MigratedLog, Migration, MigrationError, migrated_log_starts, plan_migration};
pub use node::{DrainState, ExitError, FetchedWorld, HEARTBEAT_US, Node, NodeOptions, StallTimes};
pub use recovery::{Recovery, RecoveryError, plan_recovery};
pub use shell::{Config, is_any_node_running, run};
pub use world_recovery::{RecoveredIds, recover_ids};

//! The region node: runs the NPCs of the regions that it is given, keeps their logs, and hands groups across
//! borders. Internal to Throng.
//!
//! [`Node`] is the whole of the logic, with no I/O, and [`run`] connects it to the world. The rules that it follows
//! are numbered in `docs/guarantees.md`.

mod almanac;
mod audit;
mod effects;
mod facts;
mod ladder;
mod latest;
mod log;
mod log_summary;
mod node;
mod recovery;
mod region;
mod scrubber;
mod shell;
mod spawn_points;
mod terms;
mod turnstile;
mod verdicts;

pub use audit::{Audit, audit};
pub use effects::{Output, Phases, Stats};
pub use log::encode_record;
pub use log_summary::state_from_logs;
pub use node::{Backlog, Node, NodeOptions};
pub use recovery::{Recovery, RecoveryError, plan_recovery};
pub use shell::{Config, run};

//! The cores that ship, joined by pretend links on virtual time. Internal to Throng.
//!
//! A run depends on its seed alone, and a minute of it takes a moment.

mod bench;
mod cluster;
mod dice;
mod jump_meter;
mod link;
mod scenario;
mod simulation;
mod testbed;

pub use bench::{BenchOptions, BenchReport, bench};
pub use cluster::{Cluster, ClusterOptions};
pub use jump_meter::JumpMeter;
pub use link::Weather;
pub use scenario::{Mode, ModeReport, ScenarioReport, run_scenario};
pub use simulation::{Checker, Count, Run, Tally, Violation, simulate, simulate_all};
pub use testbed::{ClientIndex, Game, GameIndex, Testbed};

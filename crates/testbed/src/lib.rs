//! Runs the production cores over simulated networks, on virtual time. Internal to Throng.
//!
//! A run depends only on its seed, and is much faster than real time.

mod bench;
mod cluster;
mod fault_sim;
mod jump_meter;
mod monitors;
mod network;
mod playtest;
mod rng;
mod scenario;
mod testbed;
mod walls;

pub use bench::{
    BenchOptions, BenchReport, HordeGame, HordeOptions, HordeReport, ObstacleBench, ObstacleBenchOptions,
    ObstacleSample, bench, bench_horde,
};
pub use cluster::{Cluster, ClusterOptions};
pub use fault_sim::{Checker, Counter, Counters, Run, Violation, simulate, simulate_all};
pub use jump_meter::JumpMeter;
pub use network::NetworkFaults;
pub use playtest::{Finding, Playtest, ScenarioFile, generate_world};
pub use scenario::{Mode, ModeReport, ScenarioReport, run_scenario};
pub use testbed::{ClientIndex, GameIndex, GameStream, Testbed};

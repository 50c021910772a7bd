//! Clients that walk and fight, for demos and load tests. Internal to Throng.

mod bot;
mod deaths;
mod report;
mod swarm;

pub use bot::Bot;
pub use report::Report;
pub use swarm::{Options, run};

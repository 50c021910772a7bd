//! Clients that walk and fight, for demos and load tests. Internal to Throng.

mod arcade;
mod bot;
mod deaths;
mod dodge;
mod messages;
mod report;
mod swarm;

pub use bot::Bot;
pub use messages::RoundResult;
pub use report::Report;
pub use swarm::{Options, run};
pub use throng_client::Authorities;

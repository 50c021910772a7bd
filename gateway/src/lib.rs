//! The gateway: merges every region's frames into one view for each client, and carries the game API. Internal to
//! Throng.
//!
//! [`Gateway`] is the whole of the logic, with no I/O, and [`Server`] connects it to QUIC, gRPC and the bus.

mod atlas;
mod clients;
mod commands;
mod effects;
mod games;
mod gateway;
mod link;
mod merge;
mod peers;
mod players;
mod replans;
mod roster;
mod scene;
mod setting;
mod shell;
mod tickets;
mod vetting;

pub use effects::{ConnectionId, Output, Rejection, Stats, StreamId};
pub use gateway::Gateway;
pub use shell::{Config, Server};

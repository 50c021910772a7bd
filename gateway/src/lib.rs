//! The gateway: merges every region's frames into one view for each client, and carries the game API. Internal to
//! Throng.
//!
//! [`Gateway`] is the whole of the logic, with no I/O, and [`Server`] connects it to QUIC, gRPC and the bus.

mod atlas;
mod catalog;
mod clients;
mod commands;
mod deaths;
mod effects;
mod events;
mod fault;
mod games;
mod gateway;
mod gaze;
mod in_transit;
mod merge;
mod obituaries;
mod peers;
mod players;
mod roster;
mod scene;
mod setting;
mod shell;
mod spaces;
mod view_limit;

pub use effects::{ConnectionId, Output, Rejection, Stats, StreamId};
pub use gateway::Gateway;
pub use shell::{Access, AdminAccess, Config, NodeChange, NodeRequest, Origin, Server};

//! The gateway: merges every region's frames into one view for each client, and serves the game API. Internal to
//! Throng.
//!
//! [`Gateway`] holds all the logic and does no I/O. [`Server`] connects the logic to QUIC, gRPC and the bus.

mod catalog;
mod client_directory;
mod clients;
mod commands;
mod death_acks;
mod death_notifier;
mod degradation;
mod effects;
mod events;
mod expiring_map;
mod frame_merger;
mod game_servers;
mod gateway;
mod in_transit;
mod levels;
mod peers;
mod player_view;
mod players;
mod prefetch;
mod rate_counter;
mod request_error;
mod routing;
mod scene;
mod shell;
mod spaces;
mod subscriptions;
mod view_limit;
mod workers;
mod world_info;

pub use effects::{ConnectionId, Output, Rejection, Stats, StreamId};
pub use gateway::Gateway;
pub use shell::{Access, AdminAccess, Config, NodeChange, NodeRequest, Origin, Server};
pub use workers::Workers;

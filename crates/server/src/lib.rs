//! The game-server SDK for Throng, the sharded NPC AI cluster.
//!
//! A game server owns players, and Throng owns NPCs. [`GameServer`] keeps the two connected. Poll it from a game
//! loop: no call waits for the network, and the caller needs no async runtime.
//!
//! ```no_run
#![doc = include_str!("../examples/hunt.rs")]
//! ```
//!
//! If the world names an engine, every point and direction is what that engine's editor shows.
//!
//! [`Session`] is the same game server with no socket, clock or thread, for other transports and for virtual time.

#![warn(missing_docs)]

mod clients;
mod commands;
mod config;
mod deliveries;
mod error;
mod event;
mod game_server;
mod gateway;
#[cfg(feature = "json")]
mod json;
mod key;
mod link;
mod nearby;
mod outbox;
mod players;
mod session;
mod ticket;

pub use config::Config;
pub use error::Error;
pub use event::Event;
pub use game_server::GameServer;
#[cfg(feature = "json")]
pub use json::Json;
pub use key::{Key, MAX_KEY_BYTES};
pub use nearby::{MAX_REWIND_S, NearbyNpc};
pub use session::{EVERYONE, Session};
/// The messages of `game.proto`. They gain fields, so end each literal with `..Default::default()`.
pub use throng_proto::game;
pub use ticket::Ticket;

/// The connection of a [`GameServer`], for Throng's own async programs. It may change in any release.
#[doc(hidden)]
pub mod transport {
    pub use crate::gateway::Gateway;
    pub use crate::link::{LinkEvent, Stream, keep_connected};
}

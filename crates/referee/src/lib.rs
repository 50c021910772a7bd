//! The referee: a small stock game server, with movement, health, melee and score. Internal to Throng.
//!
//! It uses nothing but the public game API, so it is also the example to copy: `referee.rs` and `avatar.rs` are the
//! game, and `shell.rs` is the connection.

mod avatar;
mod referee;
mod shell;

pub use referee::Referee;
pub use shell::{Config, run};

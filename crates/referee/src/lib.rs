//! The referee: a small stock game server, with movement, health, weapons, pets and score. Internal to Throng.
//!
//! It uses nothing but the public game API, so it is also the example to copy. Start at `referee.rs`, which takes each
//! response apart. `outbox.rs` makes commands take effect once, and `shell.rs` is the connection.

mod absentees;
mod arcade;
mod avatar;
mod controls;
mod ground;
mod names;
mod outbox;
mod pets;
mod referee;
mod rules;
mod shell;
mod weapons;

pub use referee::Referee;
pub use shell::{Config, run};

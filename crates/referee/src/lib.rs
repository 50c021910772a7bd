//! The referee: a small stock game server, with movement, health, weapons, pets and score. Internal to Throng.
//!
//! The referee uses only the public game API, so it is also the example to copy. Start at `referee.rs`, which
//! handles each response. The game-server SDK, `throng-server`, does whatever every game server must, and
//! `shell.rs` joins the referee to the SDK's connection.

mod arcade;
mod avatar;
mod bodies;
mod controls;
mod day;
mod disconnected;
mod maps;
mod names;
mod npc_hits;
mod obstacle_feed;
mod outbox;
mod pets;
mod referee;
mod rules;
mod shell;
mod siege;
mod space_terrain;
mod spaces;
mod weapons;

pub use maps::Maps;
pub use referee::Referee;
pub use shell::{Config, run};

//! Reads, checks and compiles world files into the simulation's types. Internal to Throng.
//!
//! `docs/worlds.md` and `docs/brains.md` describe the format. Whatever a file holds, the result is a [`WorldError`] or a [`World`]
//! that the simulation can run.

mod amounts;
mod archetypes;
mod attachments;
mod brain;
mod built_in;
mod combat;
mod directory;
mod error;
mod factions;
mod files;
mod hash;
mod keys;
mod limits;
mod live;
mod manner;
mod map;
mod places;
mod regions;
mod scale;
pub mod scenario;
mod schema;
mod spawners;
mod syntax;
mod text;
mod world;

pub use built_in::STARTER;
pub use error::WorldError;
pub use files::Files;
pub use map::{Effect, MapFile, MapRule};
pub use schema::schema;
pub use text::decode_leniently;
pub use world::World;

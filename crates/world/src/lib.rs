//! Reads, checks and compiles world files into the simulation's types. Internal to Throng.
//!
//! `docs/worlds.md` describes the format. Whatever a file holds, the result is a [`WorldError`] or a [`World`]
//! that the simulation can run.

mod archetypes;
mod error;
mod files;
mod limits;
mod machine;
mod places;
mod scale;
mod spawners;
mod syntax;
mod world;

pub use error::WorldError;
pub use files::Files;
pub use world::World;

//! Reads, checks and compiles world files into the simulation's types. Internal to Throng.
//!
//! `docs/reference/world-files.md` and `docs/reference/conditions-and-actions.md` describe the format. Whatever a file
//! holds, the result is a [`WorldError`] or a [`World`] that the simulation can run.

mod archetypes;
mod assets;
mod brain;
mod built_in;
mod combat;
mod coordinates;
mod costs;
mod directory;
mod error;
mod factions;
mod file_stamp;
mod files;
mod hash;

pub mod keys;
mod level;
mod limits;
mod map;
mod modifiers;
mod place_names;
mod places;
mod quantities;
mod regions;
mod scale;
pub mod scenario;
mod schema;
mod spawn_details;
mod spawn_options;
mod spawn_plan;
mod spawners;
mod syntax;
mod table;
mod text;
mod update;
mod variants;
mod world;

pub use built_in::STARTER;
pub use coordinates::write_point;
pub use error::WorldError;
pub use files::Files;
pub use level::{BakeProgress, is_baked_level};
pub use map::{CellEffect, MapFile, MapRule, OffMeshSpawn, level_picture};
pub use schema::schema;
pub use spawners::first_id;
pub use text::decode;
pub use update::{Change, ID_FILE, LoggedGroup, LoggedRegion, UpdateOptions, WorldUpdate};
pub use world::World;

//! The world loader's integration tests, built as one binary.

mod generated;
mod harness;

mod abilities;
mod benchmark;
mod broken_brains;
mod broken_files;
mod docs;
mod encodings;
mod fingerprint;
mod inheritance;
mod level_files;
mod levels;
mod limits;
mod loading;
mod maps;
mod modifiers;
mod places;
mod schema;
mod several_files;
mod spawn_details;
mod spawn_plans;
mod tables;
mod tiled;
mod tiled_walls;
mod updates;

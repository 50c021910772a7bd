//! Walkability, sight and paths. Internal to Throng.

mod grid;
mod terrain;

pub use grid::{Cell, Door, Grid};
pub use terrain::Terrain;

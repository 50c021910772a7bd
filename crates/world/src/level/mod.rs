//! Maps that are 3D levels: their keys, their files, baking and checks. `docs/designer/levels.md` is the guide.

mod bake;
mod cache;
mod check;
mod files;
mod keys;
mod misfit;

pub use self::bake::{BakedLevel, body_radii};
pub use self::check::check_level;
pub use self::files::{BakeProgress, LevelFiles, is_baked_level};
pub use self::keys::{GROUND, WrittenLevel};

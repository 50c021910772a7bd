//! 3D levels: reading, baking, navigation meshes and sight. Internal to Throng.
//!
//! `Source::read` parses a file, `Level::bake` turns the source into a `Level`, and `Level::walker` answers questions
//! for one size of body. An `Overlay` holds obstacles. Points are in metres with `z` up, except where `Axes` converts them.

mod axes;
mod bake;
mod blocking;
mod carve;
mod encoding;
mod error;
mod fit;
mod geometry;
mod level;
mod limits;
mod mesh;
mod query;
mod read;
mod settings;
mod sight;
mod triangles;

pub use axes::{Axes, Format};
pub use bake::BAKE_VERSION;
pub use carve::Overlay;
pub use encoding::FORMAT_VERSION;
pub use error::LevelError;
pub use fit::{Fit, Misfit};
pub use geometry::Box3;
pub use level::Level;
pub use limits::{MAX_DOORS, MAX_FILE_BYTES, MAX_LINKS, MAX_SIDE_M, MAX_SIZES, MAX_SURFACES, MAX_TRIANGLES};
pub use query::{
    BreachCosts, Corner, Filter, FlowSearch, Island, Leg, LegEnd, Outcome, Path, Pathfinder, Polygon,
    TOLERANCE_M, Walk, Walker,
};
pub use read::{Kind, Source, fetch_gltf_buffers};
pub use settings::{BodySize, Door, Link, Settings, Surface};

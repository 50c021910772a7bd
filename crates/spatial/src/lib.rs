//! Ids, time, geometry, motion segments, replicated state and spatial indexes. Internal to Throng.
//!
//! Distances are metres. `x` and `y` span the ground and `z` is height.

mod area;
mod engine;
mod facing;
mod ids;
mod obstacle;
mod prefetch;
mod quadtree;
mod rect;
mod region_map;
mod replicated;
mod segment;
mod shape;
mod time;
mod view;

pub use area::Area;
pub use engine::Engine;
pub use facing::Facing;
pub use glam::{IVec2, Vec2, Vec3};
pub use ids::{NpcId, PlayerId, RegionId, SpaceId};
pub use obstacle::{Footprint, Obstacle, ObstacleError, ObstacleHealth};
pub use prefetch::prefetch;
pub use quadtree::Quadtree;
pub use rect::Rect;
pub use region_map::{RegionMap, RegionShape};
pub use replicated::{ActiveModifier, DirtyMask, ReplicatedCombat, ReplicatedState, Target};
pub use segment::{MAX_COORDINATE_M, STEPS_PER_METRE, Segment, Speed};
pub use shape::{AimedShape, Shape, Telegraph};
pub use time::{Tick, TickRate};
pub use view::ViewMargins;

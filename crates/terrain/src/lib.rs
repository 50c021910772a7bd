//! Walkability, sight and paths. Internal to Throng.
//!
//! A terrain is open ground, a grid or a 3D level. [`Walker`] has the walking queries for all three. The methods of
//! [`Terrain`] that take a `Vec2` are for grids and open ground, and see a level as open ground.
//!
//! Distances are metres, and a grid starts at 0,0. Its edge stops walking as a wall does.
//! An agent of radius `r` takes up a square of side `2r`, so it is never nearer than `r` to a wall.
//! Against an obstacle, which may be turned, the agent is a circle.

mod areas;
mod bitmap;
mod blocked;
mod body;
mod changes;
mod doors;
mod flow;
mod grid;
mod heights;
mod landmarks;
mod lattice;
mod level;
mod moving_ai;
mod obstacles;
mod path;
mod reachability;
mod sight;
mod sweep;
mod terrain;
mod walker;
mod walking;

pub use flow::{Flow, FlowField};
pub use grid::{Cell, Door, Grid};
pub use moving_ai::{MovingAiError, Query};
pub use path::{Outcome, Path, Pathfinder};
pub use terrain::Terrain;
pub use walker::{Corner, Walker};

//! Tests of reading, baking and querying levels, on small levels that are made here.

mod baking;
mod detour;
mod doors;
mod files;
mod fit;
mod obstacles;
mod paths;
mod ready_made;
#[path = "../support/obstacles.rs"]
mod reference;
mod sight;
mod support;
mod walking;

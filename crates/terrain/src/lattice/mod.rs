//! Reachability and searches among obstacles, on grids and open ground.
//!
//! Obstacles have any size and angle, so cells are too coarse for them. The *lattice* has a point every 1/8 m, and a
//! point is free if the body fits there. The lattice is built only where a query needs it, in *tiles* of 8 m, and a
//! change removes only the tiles that it touches. A tile's points are grouped in *patches*, which are large on open
//! ground and small beside a wall. Points that only breakable obstacles block form patches too, divided by which
//! obstacles *cover* them. So a search can charge for an obstacle once, on entering its cover.

mod anchors;
mod cache;
mod coarse;
mod connectivity;
mod nearest;
mod patch;
mod path;
mod raster;
mod route;
mod search;
mod tile;

use std::sync::{Arc, MutexGuard};

use glam::IVec2;
use throng_spatial::Vec2;

pub(crate) use self::anchors::End;
use self::cache::SizeCache;
pub(crate) use self::cache::TileCache;
pub(crate) use self::nearest::ring;
use self::patch::Patch;
pub(crate) use self::patch::PointBox;
use self::raster::Raster;
pub(crate) use self::raster::{PITCH_M, point_at};
pub(crate) use self::route::Route;
pub(crate) use self::search::PatchSearch;
use self::tile::Tile;
pub(crate) use self::tile::{TILE_SIDE, tile_of};
use crate::Walker;

/// The lattice for one walker. It holds the lock on the terrain's cache, so a thread can have only one at a time.
pub(crate) struct Lattice<'a> {
    pub walker: Walker<'a>,
    pub raster: Raster<'a>,
    /// The steps of work done so far. They are counted alike whether or not tiles were cached.
    pub steps: u32,
    sizes: MutexGuard<'a, Vec<SizeCache>>,
    size: usize,
}

impl<'a> Lattice<'a> {
    pub fn new(walker: Walker<'a>) -> Lattice<'a> {
        let raster = Raster::new(walker.terrain, walker.radius_m());
        let (sizes, size) = walker.terrain.tiles.lock(walker.radius_m(), raster.clearance_m);
        Lattice { walker, raster, steps: 0, sizes, size }
    }

    fn cache(&mut self) -> &mut SizeCache {
        &mut self.sizes[self.size]
    }

    fn tile(&mut self, key: IVec2) -> &Arc<Tile> {
        &self.sizes[self.size].tile(self.raster, key).tile
    }

    /// The patch that contains a point, in the tile's coordinates.
    fn patch_at(&mut self, point: IVec2) -> Option<Patch> {
        let tile = self.tile(tile_of(point));
        tile.patch_at(point).map(|index| tile.patches[index])
    }

    pub fn is_free(&mut self, point: IVec2) -> bool {
        self.patch_at(point).is_some_and(|patch| patch.cover == 0)
    }

    pub fn spend(&mut self, steps: u32) {
        self.steps = self.steps.saturating_add(steps);
    }

    /// Whether nothing stops a straight walk. The test costs steps.
    pub fn is_clear(&mut self, from: Vec2, to: Vec2) -> bool {
        self.spend(3 + (from.distance(to) / 8.0).min(100.0) as u32);
        self.walker.terrain.can_walk(from, to, self.walker.radius_m())
    }
}

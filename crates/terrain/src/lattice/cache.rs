//! The tiles that a terrain has built, and what it has learnt of their connections. No answer depends on what is here.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use glam::IVec2;
use rustc_hash::FxHashMap;
use throng_spatial::Rect;

use super::raster::{PITCH_M, Raster, point_at};
use super::tile::{Tile, tile_of};
use crate::obstacles::points_between;

/// The cache is emptied between queries when it passes any of these limits, which hold it to about 30 MB.
const MAX_PATCHES: usize = 1 << 19;
const MAX_SETS: usize = 1 << 18;
const MAX_SIZES: usize = 64;

/// A clone starts empty.
#[derive(Default)]
pub(crate) struct TileCache(Mutex<Vec<SizeCache>>);

impl Clone for TileCache {
    fn clone(&self) -> TileCache {
        TileCache::default()
    }
}

/// The cache for one body size.
pub(super) struct SizeCache {
    radius_bits: u32,
    clearance_m: f64,
    tiles: FxHashMap<IVec2, CachedTile>,
    /// The patches in `tiles`, and one more for each tile.
    patch_count: usize,
    /// Set 0 is never valid.
    pub sets: Vec<ConnectedSet>,
}

pub(super) struct CachedTile {
    pub tile: Arc<Tile>,
    /// For each of the tile's components, an index into `sets`.
    pub sets: Vec<u32>,
}

/// Components of tiles that are known to be connected. Sets that meet are joined, and then only the root's flags count.
#[derive(Clone, Copy, Default)]
pub(super) struct ConnectedSet {
    pub parent: u32,
    /// False once one of the set's tiles has changed.
    pub is_valid: bool,
    /// Nothing else is connected to the set.
    pub is_sealed: bool,
    /// Too much is connected to the set for a flood to finish.
    pub is_vast: bool,
}

impl TileCache {
    /// Locks the cache, and returns it with the index of a body size.
    pub(super) fn lock(&self, radius_m: f32, clearance_m: f64) -> (MutexGuard<'_, Vec<SizeCache>>, usize) {
        let mut sizes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (patches, sets) =
            sizes.iter().fold((0, 0), |sum, it| (sum.0 + it.patch_count, sum.1 + it.sets.len()));
        if patches > MAX_PATCHES || sets > MAX_SETS || sizes.len() > MAX_SIZES {
            sizes.clear();
        }
        let radius_bits = radius_m.to_bits();
        let index = sizes.iter().position(|size| size.radius_bits == radius_bits).unwrap_or_else(|| {
            let (tiles, sets) = (FxHashMap::default(), vec![ConnectedSet::default()]);
            sizes.push(SizeCache { radius_bits, clearance_m, tiles, patch_count: 0, sets });
            sizes.len() - 1
        });
        (sizes, index)
    }

    /// Removes whatever a change within `rect` may have made wrong.
    pub fn invalidate(&mut self, rect: Rect) {
        for size in self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            // A change at a tile's edge may open a way out of a sealed set in the next tile, so that tile goes too.
            let rect = rect.padded((size.clearance_m + 3.0 * PITCH_M) as f32);
            let (low, high) = (tile_of(point_at(rect.min)), tile_of(point_at(rect.max)));
            let keys: Vec<IVec2> = if (high - low + 1).as_dvec2().element_product() > size.tiles.len() as f64
            {
                size.tiles.keys().copied().filter(|&key| key.clamp(low, high) == key).collect()
            } else {
                points_between(low, high).collect()
            };
            for key in keys {
                let Some(cached) = size.tiles.remove(&key) else { continue };
                size.patch_count -= 1 + cached.tile.patches.len();
                for set in cached.sets {
                    let root = size.root(set);
                    size.sets[root as usize].is_valid = false;
                }
            }
        }
    }
}

impl SizeCache {
    pub fn tile(&mut self, raster: Raster, key: IVec2) -> &mut CachedTile {
        self.tiles.entry(key).or_insert_with(|| {
            let tile = raster.tile(key);
            self.patch_count += 1 + tile.patches.len();
            CachedTile { sets: vec![0; tile.components.len()], tile }
        })
    }

    pub fn root(&mut self, mut set: u32) -> u32 {
        while self.sets[set as usize].parent != set {
            let grandparent = self.sets[self.sets[set as usize].parent as usize].parent;
            self.sets[set as usize].parent = grandparent;
            set = grandparent;
        }
        set
    }
}

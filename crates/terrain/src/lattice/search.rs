//! A search over patches that can be paused: A* with a target, and Dijkstra's algorithm without one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use throng_spatial::{ObstacleHealth, Rect};

use super::patch::{BLOCK_SIDE, Patch};
use super::tile::{TILE_SIDE, Tile, tile_of};
use super::{Lattice, PITCH_M, PointBox};

const STEPS_PER_PATCH: u32 = 4;
/// A tile costs this, and a step for each of its patches.
const STEPS_PER_TILE: u32 = 4;
/// The limit on a search's patches and tiles together, which holds its memory to about 20 MB.
const MAX_SIZE: usize = 1 << 18;
/// Moves between patches go in about eight directions, so they are up to this much longer than a straight line.
const HEURISTIC_WEIGHT: f64 = 1.08;

const DIAGONALS: [IVec2; 4] = [IVec2::ONE, IVec2::new(-1, 1), IVec2::NEG_ONE, IVec2::new(1, -1)];

/// The search's state for one patch.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    /// In metres of walking. Infinite until the patch is reached.
    pub cost_m: f64,
    /// The point of the patch that `cost_m` is for.
    pub at: IVec2,
    /// A source is its own parent.
    parent: u32,
    slot: u32,
    pub is_final: bool,
}

/// A tile as it was when the search first met it. So a search goes on safely after the terrain has changed.
struct Slot {
    tile: Arc<Tile>,
    key: IVec2,
    first_visit: u32,
}

pub(crate) struct PatchSearch {
    target: Option<IVec2>,
    /// The keys of tiles that the search does not enter.
    excluded: Option<PointBox>,
    health: fn(ObstacleHealth) -> f32,
    slots: Vec<Slot>,
    slot_by_key: FxHashMap<IVec2, u32>,
    visits: Vec<Visit>,
    /// The bits of an estimated total cost, which sort as the cost does, and an index into `visits`.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    /// Contains the tiles that the search has met.
    pub bounds: Rect,
}

fn distance_m(from: IVec2, to: IVec2) -> f64 {
    (to - from).as_dvec2().length() * PITCH_M
}

impl PatchSearch {
    /// A search without sources. `health` gives the health that an obstacle is charged for.
    pub fn new(excluded: Option<PointBox>, health: fn(ObstacleHealth) -> f32) -> PatchSearch {
        PatchSearch {
            target: None,
            excluded,
            health,
            slots: Vec::new(),
            slot_by_key: FxHashMap::default(),
            visits: Vec::new(),
            queue: BinaryHeap::new(),
            bounds: Rect::EMPTY,
        }
    }

    pub fn between(lattice: &mut Lattice, source: IVec2, target: IVec2) -> PatchSearch {
        let mut search =
            PatchSearch { target: Some(target), ..PatchSearch::new(None, |health| health.current) };
        search.add_sources(lattice, tile_of(source), |patch| patch.contains(source).then_some((source, 0.0)));
        search
    }

    /// Offers each patch of a tile to `source`, which gives a point and a cost if the search should start there.
    pub fn add_sources(
        &mut self,
        lattice: &mut Lattice,
        key: IVec2,
        mut source: impl FnMut(&Patch) -> Option<(IVec2, f64)>,
    ) {
        let Some(slot) = self.load(lattice, key) else { return };
        let Slot { ref tile, first_visit, .. } = self.slots[slot as usize];
        for index in first_visit..first_visit + tile.patches.len() as u32 {
            if let Some((at, cost_m)) = source(&self.patch(index)) {
                self.offer(index, index, at, cost_m + self.breach_cost_m(lattice, index, &[]));
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.visits.len() + self.slots.len() > MAX_SIZE
    }

    pub fn open_count(&self) -> usize {
        self.queue.len()
    }

    /// No patch that is not final yet will get a lower cost than this. `None` when the search has nowhere left to go.
    pub fn next_cost_m(&self) -> Option<f64> {
        self.queue.peek().map(|&Reverse((bits, _))| f64::from_bits(bits))
    }

    pub fn visit(&self, index: u32) -> Visit {
        self.visits[index as usize]
    }

    pub fn has_met(&self, point: IVec2) -> bool {
        self.slot_by_key.contains_key(&tile_of(point))
    }

    /// The visit for a point, if the search has met the point's tile.
    pub fn visit_at(&self, point: IVec2) -> Option<u32> {
        let slot = &self.slots[*self.slot_by_key.get(&tile_of(point))? as usize];
        Some(slot.first_visit + slot.tile.patch_at(point)? as u32)
    }

    pub fn patch(&self, index: u32) -> Patch {
        let slot = &self.slots[self.visits[index as usize].slot as usize];
        slot.tile.patches[(index - slot.first_visit) as usize].moved(slot.key * TILE_SIDE)
    }

    /// The obstacles that cover a visit's patch.
    pub(super) fn cover(&self, index: u32) -> &[u64] {
        let slot = &self.slots[self.visits[index as usize].slot as usize];
        &slot.tile.covers[usize::from(slot.tile.patches[(index - slot.first_visit) as usize].cover)]
    }

    /// The visits from `index` back to a source.
    pub fn chain(&self, index: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(index), |&index| Some(self.visit(index).parent).filter(|&it| it != index))
    }

    /// The reached visit that is nearest to `point`.
    pub(super) fn nearest_visit(&self, point: IVec2) -> Option<u32> {
        let reached = self.visits.iter().zip(0..).filter(|(visit, _)| visit.cost_m.is_finite());
        reached.min_by_key(|(visit, _)| distance_m(visit.at, point).to_bits()).map(|(_, index)| index)
    }

    /// Takes one entry from the queue. Returns its visit if that has now become final.
    pub fn advance(&mut self, lattice: &mut Lattice) -> Option<u32> {
        let Reverse((_, index)) = self.queue.pop()?;
        if std::mem::replace(&mut self.visits[index as usize].is_final, true) {
            return None;
        }
        lattice.spend(STEPS_PER_PATCH);
        let (patch, own) = (self.patch(index), self.visit(index).slot);
        patch.probe_neighbours(|block, points| {
            let Some(slot) = self.slot_near(lattice, own, block * BLOCK_SIDE) else { return u8::MAX };
            let Slot { ref tile, first_visit, .. } = self.slots[slot as usize];
            let side_blocks = tile.side_blocks_at(block);
            // Each of the points is in one patch at most, so the points left over lead to the next patch.
            let mut left = points;
            while let Some((next, mask)) = self.first_patch_at(slot, block, left) {
                left &= !mask;
                self.relax(lattice, index, first_visit + next);
            }
            side_blocks
        });
        for diagonal in DIAGONALS.into_iter().filter(|_| patch.cover == 0) {
            let corner = patch.square().clamp(patch.low + diagonal * TILE_SIDE);
            if patch.contains(corner)
                && self.free_visit(lattice, own, corner + diagonal.with_y(0)).is_some()
                && self.free_visit(lattice, own, corner + diagonal.with_x(0)).is_some()
                && let Some(next) = self.free_visit(lattice, own, corner + diagonal)
            {
                self.relax(lattice, index, next);
            }
        }
        Some(index)
    }

    fn first_patch_at(&self, slot: u32, block: IVec2, points: u64) -> Option<(u32, u64)> {
        let tile = &self.slots[slot as usize].tile;
        tile.patches_at(block, points).next().map(|index| (index as u32, tile.patches[index].mask))
    }

    fn free_visit(&mut self, lattice: &mut Lattice, near: u32, point: IVec2) -> Option<u32> {
        let slot = self.slot_near(lattice, near, point)?;
        let Slot { tile, first_visit, .. } = &self.slots[slot as usize];
        tile.patch_at(point).filter(|&it| tile.patches[it].cover == 0).map(|it| first_visit + it as u32)
    }

    /// The slot of the tile that contains `point`, which is often `near` itself.
    #[inline]
    fn slot_near(&mut self, lattice: &mut Lattice, near: u32, point: IVec2) -> Option<u32> {
        let key = tile_of(point);
        if self.slots[near as usize].key == key { Some(near) } else { self.load(lattice, key) }
    }

    fn load(&mut self, lattice: &mut Lattice, key: IVec2) -> Option<u32> {
        if let Some(&slot) = self.slot_by_key.get(&key) {
            return Some(slot);
        }
        let [min, max] = [key, key + 1].map(|key| ((key * TILE_SIDE).as_dvec2() * PITCH_M).as_vec2());
        let rect = Rect::new(min, max);
        if !rect.overlaps(lattice.walker.terrain.bounds())
            || self.excluded.is_some_and(|it| it.clamp(key) == key)
        {
            return None;
        }
        let (tile, slot) = (Arc::clone(lattice.tile(key)), self.slots.len() as u32);
        let first_visit = self.visits.len() as u32;
        let unreached = Visit { cost_m: f64::INFINITY, at: IVec2::ZERO, parent: 0, slot, is_final: false };
        lattice.spend(STEPS_PER_TILE + tile.patches.len() as u32);
        self.visits.resize(self.visits.len() + tile.patches.len(), unreached);
        self.slots.push(Slot { tile, key, first_visit });
        self.slot_by_key.insert(key, slot);
        self.bounds = self.bounds.union(rect);
        Some(slot)
    }

    fn relax(&mut self, lattice: &Lattice, from: u32, to: u32) {
        if self.visit(to).is_final {
            return;
        }
        let (visit, patch) = (self.visit(from), self.patch(to));
        let at = self.target.filter(|&target| patch.contains(target)).unwrap_or(patch.centre);
        let breach_m = if patch.cover == 0 { 0.0 } else { self.breach_cost_m(lattice, to, self.cover(from)) };
        self.offer(to, from, at, visit.cost_m + distance_m(visit.at, at) + breach_m);
    }

    /// The cost of the obstacles that cover a visit's patch and are not among those `paid` for.
    fn breach_cost_m(&self, lattice: &Lattice, index: u32, paid: &[u64]) -> f64 {
        let walker = lattice.walker;
        let unpaid = self.cover(index).iter().filter(|id| !paid.contains(id));
        let cost_m = |id: &u64| match walker.terrain.obstacle(*id).map(|obstacle| obstacle.health) {
            None => 0.0,
            Some(Some(health)) => f64::from((self.health)(health)) * f64::from(walker.breach_m_per_health),
            Some(None) => f64::INFINITY,
        };
        unpaid.map(cost_m).sum()
    }

    fn offer(&mut self, index: u32, parent: u32, at: IVec2, cost_m: f64) {
        let visit = &mut self.visits[index as usize];
        if cost_m < visit.cost_m && !visit.is_final {
            *visit = Visit { cost_m, at, parent, ..*visit };
            let left_m = self.target.map_or(0.0, |target| HEURISTIC_WEIGHT * distance_m(at, target));
            self.queue.push(Reverse(((cost_m + left_m).to_bits(), index)));
        }
    }
}

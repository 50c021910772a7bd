//! Whether two lattice points are connected.
//!
//! Labels for a whole map would have to be redone after each change. Instead two floods over the components of tiles
//! head for each other, until they meet or one has nowhere left to go. So a sealed base costs one flood of its inside,
//! and the result is kept until a tile of the base changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashSet;

use super::Lattice;
use super::cache::ConnectedSet;
use super::patch::SIDES;
use super::tile::tile_of;

/// Two points count as connected if each is connected to more components than this, which is a square of about 500 m.
/// A search between them then gives partial paths.
const MAX_FLOOD: usize = 4096;

/// A tile's key, and an index into its components.
pub(crate) type ComponentId = ([i32; 2], u16);

struct Flood {
    set: u32,
    towards: IVec2,
    seen: FxHashSet<ComponentId>,
    queue: BinaryHeap<Reverse<(u64, ComponentId)>>,
}

impl Lattice<'_> {
    /// The component of a point that the walker can pass.
    pub fn component_at(&mut self, point: IVec2) -> Option<ComponentId> {
        self.component_for(point, self.walker.can_breach())
    }

    pub(super) fn component_for(&mut self, point: IVec2, breaches: bool) -> Option<ComponentId> {
        let patch = self.patch_at(point).filter(|patch| breaches || patch.cover == 0)?;
        Some((tile_of(point).to_array(), patch.components[usize::from(breaches)]))
    }

    pub fn are_connected(&mut self, one: IVec2, other: IVec2) -> bool {
        let (Some(one), Some(other)) = (self.component_at(one), self.component_at(other)) else {
            return false;
        };
        let sets = [self.set_of(one, None), self.set_of(other, None)];
        if let Some(answer) = self.known_answer(sets) {
            return answer;
        }
        let mut floods = [(one, other, sets[0]), (other, one, sets[1])].map(|(start, end, set)| Flood {
            set,
            towards: end.0.into(),
            seen: FxHashSet::from_iter([start]),
            queue: BinaryHeap::from([Reverse((0, start))]),
        });
        loop {
            for index in 0..2 {
                self.advance(&mut floods[index]);
                if let Some(answer) = self.known_answer([floods[0].set, floods[1].set]) {
                    return answer;
                }
            }
        }
    }

    fn known_answer(&mut self, sets: [u32; 2]) -> Option<bool> {
        let cache = self.cache();
        let roots = sets.map(|set| cache.root(set));
        let [one, other] = roots.map(|root| cache.sets[root as usize]);
        if roots[0] == roots[1] || one.is_vast && other.is_vast {
            return Some(true);
        }
        (one.is_sealed || other.is_sealed).then_some(false)
    }

    /// The root of a component's set. A component without a valid set is put in `default`, or else in a new set.
    fn set_of(&mut self, (key, component): ComponentId, default: Option<u32>) -> u32 {
        let (raster, cache) = (self.raster, self.cache());
        let set = cache.tile(raster, key.into()).sets[usize::from(component)];
        let root = cache.root(set);
        if cache.sets[root as usize].is_valid {
            return root;
        }
        let set = default.unwrap_or_else(|| {
            let parent = cache.sets.len() as u32;
            cache.sets.push(ConnectedSet { parent, is_valid: true, ..ConnectedSet::default() });
            parent
        });
        cache.tile(raster, key.into()).sets[usize::from(component)] = set;
        set
    }

    /// Adds the neighbours of one component to a flood.
    fn advance(&mut self, flood: &mut Flood) {
        let root = self.cache().root(flood.set);
        if self.cache().sets[root as usize].is_vast {
            return;
        }
        let Some(Reverse((_, id))) = flood.queue.pop() else {
            self.cache().sets[root as usize].is_sealed = true;
            return;
        };
        self.for_each_neighbour(id, |lattice, next| {
            if flood.seen.insert(next) {
                let distance_squared = (IVec2::from(next.0) - flood.towards).as_dvec2().length_squared();
                flood.queue.push(Reverse((distance_squared as u64, next)));
                let met = lattice.set_of(next, Some(root)) as usize;
                let sets = &mut lattice.cache().sets;
                sets[met].parent = root;
                sets[root as usize].is_vast |= sets[met].is_vast || flood.seen.len() > MAX_FLOOD;
            }
        });
    }

    pub(super) fn for_each_neighbour(
        &mut self,
        (key, component): ComponentId,
        mut visit: impl FnMut(&mut Self, ComponentId),
    ) {
        let own = self.tile(key.into()).components[usize::from(component)];
        for side in (0..4).filter(|&side| own.edges[side] != 0) {
            let key = IVec2::from(key) + SIDES[side];
            for (next, index) in Arc::clone(self.tile(key)).components.iter().zip(0..) {
                if next.breaches == own.breaches && next.edges[side ^ 2] & own.edges[side] != 0 {
                    visit(self, (key.to_array(), index));
                }
            }
        }
    }
}

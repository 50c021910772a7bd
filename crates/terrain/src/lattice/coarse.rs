//! A coarse route through the components of tiles, for when the search over patches runs out of steps.
//!
//! In a maze of obstacles the patch nearest to the goal is often in a dead end. The coarse route crosses the fewest
//! components, so each partial path along it leaves a shorter route. It breaks nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::IVec2;
use rustc_hash::FxHashMap;

use super::Lattice;
use super::connectivity::ComponentId;
use super::tile::{TILE_SIDE, tile_of};

const STEPS_PER_COMPONENT: u32 = 4;

impl Lattice<'_> {
    /// A point in each component after the start's, and `goal` in the last. `None` if there is no route, or if
    /// `self.steps` reaches `limit` first.
    pub(super) fn coarse_route(&mut self, start: IVec2, goal: IVec2, limit: u32) -> Option<Vec<IVec2>> {
        let (first, last) = (self.component_for(start, false)?, self.component_for(goal, false)?);
        let left = |(key, _): ComponentId| IVec2::from(key).manhattan_distance(tile_of(start));
        // The search runs backwards. For each component reached, the count of moves to the goal and the next component.
        let mut onward = FxHashMap::from_iter([(last, (0, last))]);
        let mut queue = BinaryHeap::from([Reverse((0, 0, last))]);
        loop {
            let Reverse((_, _, id)) = queue.pop().filter(|_| self.steps < limit)?;
            if id == first {
                break;
            }
            self.spend(STEPS_PER_COMPONENT);
            let moves = onward[&id].0 + 1;
            self.for_each_neighbour(id, |_, next| {
                let known = onward.entry(next).or_insert((u32::MAX, id));
                if moves < known.0 {
                    *known = (moves, id);
                    queue.push(Reverse((moves + left(next), left(next), next)));
                }
            });
        }
        let ids = std::iter::successors(Some(onward[&first].1), |id| Some(onward[id].1));
        ids.take_while(|&id| id != last).map(|id| self.roomiest_point(id)).chain([Some(goal)]).collect()
    }

    fn roomiest_point(&mut self, (key, component): ComponentId) -> Option<IVec2> {
        let patches = self.tile(key.into()).patches.iter();
        let own = patches.filter(|patch| patch.cover == 0 && patch.components[0] == component);
        let roomiest = own.max_by_key(|patch| (patch.side_blocks, patch.mask.count_ones()))?;
        Some(IVec2::from(key) * TILE_SIDE + roomiest.centre)
    }
}

//! A coarse route through areas, for when the search over nodes runs out of steps.
//!
//! The node nearest to the goal is often in a dead end, and an agent sent there would repeat its search for ever. The
//! coarse route is the shortest route over areas, so each partial path along it leaves a shorter route.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::budget::Budget;

use crate::body::Body;

const STEPS_PER_AREA: u32 = 2;

#[derive(Debug, Default)]
pub(super) struct CoarseRoute {
    /// The route's areas, from the start's area to the goal's.
    areas: Vec<u32>,
    ranks: FxHashMap<u32, usize>,
    /// For each area reached, the cost from it to the goal and the next area on the way.
    onward: FxHashMap<u32, (u32, u32)>,
    /// The open list: the estimated total cost, the squared distance to the start (to break ties), the cost so far,
    /// and the area.
    queue: BinaryHeap<Reverse<(u32, i32, u32, u32)>>,
}

impl CoarseRoute {
    /// Searches backwards from `goal` to `start` with A*. Returns false if the steps run out.
    pub fn plan(&mut self, body: Body, start: u32, goal: u32, budget: &mut Budget) -> bool {
        let (areas, landmarks) = (body.areas(), body.map.landmarks(body.span));
        self.onward.clear();
        self.onward.insert(goal, (0, goal));
        self.queue.clear();
        self.queue.push(Reverse((0, 0, 0, goal)));
        while let Some(Reverse((_, _, cost, area))) = self.queue.pop() {
            if area == start {
                self.trace(start, goal);
                return true;
            }
            if cost > self.onward[&area].0 {
                continue;
            }
            let neighbours = areas.neighbours(area);
            if !budget.spend(STEPS_PER_AREA + neighbours.len() as u32 / 4) {
                break;
            }
            for next in neighbours.filter(|&next| areas.is_open(body.doors, next)) {
                let cost = cost + areas.cost(area, next);
                let known = self.onward.entry(next).or_insert((u32::MAX, area));
                if cost < known.0 {
                    *known = (cost, area);
                    let delta = areas.centre(next) - areas.centre(start);
                    let estimate = cost + landmarks.estimate(next, start);
                    self.queue.push(Reverse((estimate, delta.dot(delta), cost, next)));
                }
            }
        }
        false
    }

    fn trace(&mut self, start: u32, goal: u32) {
        self.areas.clear();
        self.areas
            .extend(std::iter::successors(Some(start), |area| (*area != goal).then(|| self.onward[area].1)));
        self.ranks.clear();
        self.ranks.extend(self.areas.iter().copied().zip(0..));
    }

    /// The index of `area` in the route, if it is on the route.
    pub fn rank(&self, area: u32) -> Option<usize> {
        self.ranks.get(&area).copied()
    }

    /// The area at index `rank`, or `None` for the goal's area and beyond.
    pub fn waypoint(&self, rank: usize) -> Option<u32> {
        self.areas[..self.areas.len() - 1].get(rank).copied()
    }
}

//! Pathfinding: a search over nodes, whose result is then smoothed.

mod budget;
mod coarse;
mod jump;
mod smooth;
mod string_pull;

use std::cmp::Reverse;

use glam::IVec2;
pub use throng_level::Outcome;
use throng_spatial::Vec2;

use self::budget::Budget;
use self::coarse::CoarseRoute;
use self::jump::{Search, distance};
use crate::body::Body;
use crate::lattice::Lattice;
use crate::reachability::FreePoint;
use crate::{Terrain, Walker};

/// How many areas ahead along a coarse route each short search aims.
const AREAS_PER_LEG: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Path<Point = Vec2> {
    pub outcome: Outcome,
    /// The corners after the start, and then the end. All but the goal itself lie on the NPCs' grid.
    pub points: Vec<Point>,
    /// The steps used, which never exceed `max_steps`.
    pub steps: u32,
}

/// Reusable buffers for searches, sized by the largest search so far. No search affects the result of another.
#[derive(Debug, Default)]
pub struct Pathfinder {
    search: Search,
    route: CoarseRoute,
    nodes: Vec<IVec2>,
    pub(crate) on_level: throng_level::Pathfinder,
}

impl Pathfinder {
    /// Finds a path. If the agent starts too near a wall or in a shut door or an obstacle, the first move takes it clear, and
    /// `can_walk` may reject that move. There is no path from or to a blocked cell.
    #[inline]
    pub fn find(&mut self, terrain: &Terrain, from: Vec2, to: Vec2, radius_m: f32, max_steps: u32) -> Path {
        self.find_on_ground(terrain.walker(radius_m), from, to, max_steps)
    }

    #[inline]
    pub(crate) fn find_on_ground(&mut self, walker: Walker, from: Vec2, to: Vec2, max_steps: u32) -> Path {
        let (terrain, radius_m) = (walker.terrain, walker.radius_m());
        let straight = || Path { outcome: Outcome::Complete, points: vec![to], steps: 0 };
        let mut among_walls = |max_steps| {
            terrain
                .body(radius_m)
                .map_or_else(straight, |body| self.find_among_walls(body, from, to, max_steps))
        };
        if terrain.ground_obstacles().is_none() {
            among_walls(max_steps)
        } else if terrain.can_walk(from, to, radius_m) {
            straight()
        } else {
            Lattice::new(walker).find_path((from, to), max_steps, among_walls)
        }
    }

    fn find_among_walls(&mut self, body: Body, from: Vec2, to: Vec2, max_steps: u32) -> Path {
        let Some((start, goal)) = body.ends(from, to) else {
            return Path { outcome: Outcome::None, points: Vec::new(), steps: 0 };
        };
        let mut budget = Budget::new(max_steps);
        if budget.with_eighths(1, |budget| smooth::is_clear(body, from, goal.at, budget)) {
            return Path {
                outcome: Outcome::Complete,
                points: vec![goal.at],
                steps: max_steps - budget.left(),
            };
        }
        let is_complete = self.find_nodes(body, start, goal, &mut budget);
        let rough = self.nodes.iter().map(|&node| body.centre(node)).chain(is_complete.then_some(goal.at));
        let mut points = rough.collect();
        smooth::smooth(body, from, &mut points, &mut budget);
        let outcome = if is_complete { Outcome::Complete } else { Outcome::Partial };
        Path { outcome, points, steps: max_steps - budget.left() }
    }

    /// Fills `nodes`, and returns whether they reach the goal. Leaves some steps for smoothing.
    fn find_nodes(&mut self, body: Body, start: FreePoint, goal: FreePoint, budget: &mut Budget) -> bool {
        self.nodes.clear();
        self.nodes.push(start.node);
        if budget.with_eighths(4, |budget| self.search.run(body, start.node, goal.node, budget)) {
            self.search.trace_to_goal(&mut self.nodes);
            return true;
        }
        if budget.with_eighths(7, |budget| self.route.plan(body, start.area, goal.area, budget)) {
            return budget.with_eighths(5, |budget| self.follow_route(body, goal.node, budget));
        }
        self.search.trace_to_least(|node| distance(node, goal.node), &mut self.nodes) == goal.node
    }

    /// Keeps the last search's path as far along the coarse route as it got, and continues with short searches.
    /// Returns whether the goal was reached.
    fn follow_route(&mut self, body: Body, goal: IVec2, budget: &mut Budget) -> bool {
        let (areas, route) = (body.areas(), &self.route);
        let rank = |node| areas.at(body.doors, node).and_then(|area| route.rank(area));
        let target = |rank: usize| route.waypoint(rank).map_or(goal, |area| areas.centre(area));
        let score = |node| {
            let rank = rank(node);
            (Reverse(rank), rank.map(|rank| distance(node, target(rank + 1))))
        };
        let mut at = self.search.trace_to_least(score, &mut self.nodes);
        while let Some(reached) = rank(at).filter(|_| at != goal) {
            // Repeated partial paths arrive only if each leaves its first area, so from there aim at the very next
            // area.
            let next = target(if reached == 0 { 1 } else { reached + AREAS_PER_LEG });
            if !self.search.run(body, at, next, budget) {
                return self.search.trace_to_least(score, &mut self.nodes) == goal;
            }
            self.search.trace_to_goal(&mut self.nodes);
            at = next;
        }
        at == goal
    }
}

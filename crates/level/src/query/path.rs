//! Pathfinding: a search among polygons, whose result is then pulled tight.

use glam::Vec3;
use smallvec::smallvec;

use super::funnel::{self, Corner, Turn};
use super::outward::{OutwardSearch, nearest_on};
use super::search::{Found, Search};
use super::walk::Line;
use super::walker::Walker;
use crate::mesh::{MeshPoint, Portal, SAME_FLOOR_M};

/// A shortcut keeps this close to the mesh, which leaves the rest of a walk's tolerance for rounding the corners.
const SHORTCUT_TOLERANCE_M: f32 = 0.005;

/// How a search for a path ended, on any kind of terrain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The path ends at the goal, or at the nearest point to the goal where the body fits. On a grid, a search that
    /// used over half of its steps follows a coarse route, which may be much longer than the shortest.
    Complete,
    /// The steps ran out, and the path leads part of the way. On a level it leads to the searched point that is
    /// nearest to the goal, which may be in a dead end. On a grid a new search from its end continues towards the goal,
    /// but with fewer than 1,000 steps per search, or in a vast maze, repeated searches may never arrive.
    Partial,
    /// The way leads through the obstacle with this id. The path ends where the body can stand to strike it.
    Breach(u64),
    /// No path exists. Detecting this uses no steps.
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub outcome: Outcome,
    /// The corners after the start, and then the end.
    pub corners: Vec<Corner>,
    /// The polygons visited, which never exceed `max_steps`.
    pub steps: u32,
}

/// Reusable buffers for searches. No search affects the result of another.
#[derive(Debug, Default)]
pub struct Pathfinder {
    search: Search,
    corridor: Vec<(u32, Portal)>,
    turns: Vec<Turn>,
}

impl Pathfinder {
    pub fn find(&mut self, walker: Walker, from: Vec3, to: Vec3, max_steps: u32) -> Path {
        let ends = walker.start(from).zip(walker.goal(to));
        let Some((start, goal)) = ends.filter(|(start, goal)| walker.connects(start.polygon, goal.polygon))
        else {
            return Path { outcome: Outcome::None, corners: Vec::new(), steps: 0 };
        };
        let Found { mut end, is_complete, mut steps } = self.find_corridor(walker, start, goal, max_steps);
        let mut outcome = if is_complete { Outcome::Complete } else { Outcome::Partial };
        if let Some((obstacle, stand)) = walker.breach.and_then(|_| self.stop_at_obstacle(walker, start)) {
            (outcome, end) = (Outcome::Breach(obstacle), stand);
        }
        funnel::pull(start, &self.corridor, end, &mut self.turns);
        let mut corners = Vec::with_capacity(self.turns.len() - 1);
        let mut last = self.turns[0];
        for &[turn, next] in self.turns[1..].array_windows() {
            if steps < max_steps && last.link.is_none() && turn.link.is_none() {
                let (is_clear, used) = shortcut(walker, last, turn, next);
                steps = steps.saturating_add(used).min(max_steps);
                if is_clear {
                    continue;
                }
            }
            corners.push(Corner { at: turn.point.at, link: turn.link });
            last = turn;
        }
        corners.push(Corner { at: walker.on_ground(end), link: None });
        Path { outcome, corners, steps }
    }

    #[inline]
    fn find_corridor(&mut self, walker: Walker, start: MeshPoint, goal: MeshPoint, max_steps: u32) -> Found {
        let mut steps = 0;
        // A search from outside a sealed base would try every detour that is cheaper than a wall, however far it
        // leads. A search from inside soon has only the walls left.
        if walker.breach.is_some()
            && walker.allows(start.polygon)
            && !walker.with_breach(None).connects(start.polygon, goal.polygon)
        {
            let mut search =
                OutwardSearch::new(walker, vec![(goal.polygon, smallvec![goal.at])], Some(start.at));
            steps = search.run(walker, &[start.polygon], max_steps / 2);
            if let Some(first) = search.settled(walker, start.polygon) {
                let nodes = search.way(first).map(|index| search.node(index));
                self.corridor.clear();
                self.corridor.extend(nodes.filter_map(|node| Some((node.polygon, node.exit?.portal))));
                return Found { end: goal, is_complete: true, steps };
            }
        }
        let found = self.search.run(walker, start, goal, max_steps - steps, &mut self.corridor);
        Found { steps: steps + found.steps, ..found }
    }

    /// Ends the corridor before its first obstacle. Returns that obstacle, and where to stand to strike it.
    fn stop_at_obstacle(&mut self, walker: Walker, start: MeshPoint) -> Option<(u64, MeshPoint)> {
        let entered = |&(from, portal): &(u32, Portal)| walker.obstacle_entered(from, portal.to);
        let (index, obstacle) =
            self.corridor.iter().enumerate().find_map(|(index, it)| Some((index, entered(it)?)))?;
        let (polygon, portal) = self.corridor[index];
        self.corridor.truncate(index);
        Some((obstacle, MeshPoint { polygon, at: nearest_on(&portal, start.at) }))
    }
}

/// Whether a straight walk can skip `turn`, and the steps used. The search may pass on the wrong side of a vertex in
/// open ground, such as the corner of a tile.
fn shortcut(walker: Walker, from: Turn, turn: Turn, to: Turn) -> (bool, u32) {
    if is_at_a_wall(walker, turn) {
        return (false, 0);
    }
    let towards = to.point.at.truncate();
    let flood =
        walker.flood(from.point.polygon, Line::new(from.point.at.truncate(), towards, SHORTCUT_TOLERANCE_M));
    let is_on_its_floor =
        |polygon| (walker.mesh.point(polygon, towards).at.z - to.point.at.z).abs() <= SAME_FLOOR_M;
    let least_cost = walker.cost(from.point.polygon).min(walker.cost(turn.point.polygon));
    let is_as_cheap = flood.polygons.iter().all(|&polygon| walker.cost(polygon) <= least_cost);
    (is_as_cheap && flood.arrival.is_some_and(is_on_its_floor), flood.polygons.len() as u32)
}

/// A quick test that is true for most corners which go round an obstacle.
fn is_at_a_wall(walker: Walker, turn: Turn) -> bool {
    let outline = walker.mesh.base_outline(turn.point.polygon);
    let count = outline.corners.len();
    let corner = outline.corners.iter().position(|&corner| corner == turn.point.at);
    corner.is_some_and(|corner| outline.is_wall(corner) || outline.is_wall((corner + count - 1) % count))
}

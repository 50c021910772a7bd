//! Pathfinding: a search among polygons, whose result is then pulled tight.

use glam::Vec3;

use super::funnel::{self, Corner, Turn};
use super::search::Search;
use super::walk::Line;
use super::walker::Walker;
use crate::mesh::{Portal, SAME_FLOOR_M};

/// A shortcut keeps this close to the mesh, which leaves the rest of a walk's tolerance for rounding the corners.
const SHORTCUT_TOLERANCE_M: f32 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The path ends at the goal, or at the nearest point of the mesh to the goal.
    Complete,
    /// The steps ran out. The path leads to the searched point that is nearest to the goal, which may be in a dead end.
    Partial,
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
        let found = self.search.run(walker, start, goal, max_steps, &mut self.corridor);
        funnel::pull(start, &self.corridor, found.end, &mut self.turns);
        let mut steps = found.steps;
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
        corners.push(Corner { at: walker.on_ground(found.end), link: None });
        Path { outcome: if found.is_complete { Outcome::Complete } else { Outcome::Partial }, corners, steps }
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
    let outline = walker.mesh.outline(turn.point.polygon);
    let count = outline.corners.len();
    let corner = outline.corners.iter().position(|&corner| corner == turn.point.at);
    corner.is_some_and(|corner| outline.is_wall(corner) || outline.is_wall((corner + count - 1) % count))
}

//! Every query that the simulation makes of its map: walking, sight, heights, paths and doors.

use throng_spatial::{Rect, Vec2, Vec3};
use throng_terrain::{Pathfinder, Terrain};

use crate::state::path::{NavPath, PathStatus};

const EYE_HEIGHT_M: f32 = 1.5;
/// A player this far inside a wall counts as standing at its face.
const WALL_TOLERANCE_M: f32 = 0.6;
/// Looking round a goal for places to stand costs about as much as this many steps of a search.
pub const SCAN_STEPS: u32 = 200;

/// A region's map, with its doors in their current states.
///
/// Walking queries take points on the ground, because a grid has one walkable surface. Sight takes heights too.
pub struct Nav {
    terrain: Terrain,
}

/// The result of a path search.
pub struct FoundPath {
    pub status: PathStatus,
    /// In the order in which they are reached.
    pub corners: Vec<Vec2>,

    /// The steps that the search used.
    pub steps: u32,
}

impl FoundPath {
    /// This path, as a substitute for a path to an unreachable goal. `steps` were spent on finding that out.
    pub fn falling_short(self, steps: u32) -> FoundPath {
        let status = if self.status == PathStatus::Blocked { self.status } else { PathStatus::Near };
        FoundPath { status, steps: self.steps + steps, ..self }
    }
}

impl Nav {
    pub fn new(terrain: Terrain) -> Nav {
        Nav { terrain }
    }

    pub fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    #[inline]
    pub fn bounds(&self) -> Rect {
        self.terrain.bounds()
    }

    /// False on open ground, where nothing blocks walking or sight.
    #[inline]
    pub fn has_walls(&self) -> bool {
        self.terrain.has_walls()
    }

    #[inline]
    pub fn has_heights(&self) -> bool {
        self.terrain.has_heights()
    }

    /// The height of the ground.
    #[inline]
    pub fn height(&self, point: Vec2) -> f32 {
        self.terrain.height(point)
    }

    /// The first point on the way at which the slope changes, or else `to`.
    #[inline]
    pub fn next_slope_change(&self, from: Vec2, to: Vec2) -> Vec2 {
        self.terrain.next_slope_change(from, to)
    }

    /// Whether a body can stand at `point`.
    #[inline]
    pub fn is_free(&self, point: Vec2, radius_m: f32) -> bool {
        self.terrain.is_free(point, radius_m)
    }

    /// The nearest point where a body can stand, which may be beyond a wall.
    pub fn nearest_free(&self, point: Vec2, radius_m: f32, within_m: f32) -> Option<Vec2> {
        self.terrain.nearest_free(point, radius_m, within_m)
    }

    /// Whether nothing stops a straight walk.
    #[inline]
    pub fn can_walk(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.terrain.can_walk(from, to, radius_m)
    }

    /// Whether a body can take a short step to free ground. Unlike [`Nav::can_walk`], it may brush a wall on the way, since
    /// a body that stands at a corner is touching the wall already.
    pub fn can_step(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.bounds().contains(to) && self.is_free(to, radius_m) && self.can_walk(from, to, radius_m / 2.0)
    }

    /// The point at which a straight walk stops.
    #[inline]
    pub fn walk_towards(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        self.terrain.walk_towards(from, to, radius_m)
    }

    /// Whether any path exists. This needs no search.
    pub fn can_reach(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.terrain.can_reach(from, to, radius_m)
    }

    /// The point nearest to `to` to which a path exists. This needs no search.
    pub fn nearest_reachable(&self, from: Vec2, to: Vec2, radius_m: f32, within_m: f32) -> Option<Vec2> {
        self.terrain.nearest_reachable(from, to, radius_m, within_m)
    }

    /// The one test of reach, for every blow, blast, touch and shot: whether two bodies' feet are at most `reach_m`
    /// apart, in three dimensions, with no wall between the bodies.
    #[inline]
    pub fn can_strike(&self, from: Vec3, to: Vec3, reach_m: f32) -> bool {
        from.distance_squared(to) <= reach_m * reach_m && self.sees(from, to)
    }

    /// Where a player counts as standing. A game's own collisions may leave a player slightly inside a wall, and a game
    /// server may send no heights.
    #[inline]
    pub fn player_feet(&self, position: Vec2, height_m: f32) -> Vec3 {
        if !self.has_walls() {
            return position.extend(height_m);
        }
        let position = self.nearest_free(position, 0.0, WALL_TOLERANCE_M).unwrap_or(position);
        position.extend(if self.has_heights() { height_m.max(self.height(position)) } else { height_m })
    }

    /// The height of a point above the ground.
    pub fn above_ground_m(&self, point: Vec3) -> f32 {
        point.z - self.height(point.truncate())
    }

    /// Whether bodies with their feet at these two points can see each other.
    #[inline]
    pub fn sees(&self, from: Vec3, to: Vec3) -> bool {
        self.terrain.sees(from + Vec3::Z * EYE_HEIGHT_M, to + Vec3::Z * EYE_HEIGHT_M)
    }

    /// The point at which a shot stops. A shot crosses the first cell of a screen, because a body in that cell can be seen.
    pub fn shot_end(&self, from: Vec2, to: Vec2) -> Vec2 {
        let (end, heading) = (self.terrain.sight_towards(from, to), (to - from).normalize_or_zero());
        let Some(grid) = self.terrain.grid().filter(|_| end != to) else { return end };
        let inside = end + heading * 0.05;
        let cell = (inside / grid.cell_m).floor() * grid.cell_m;
        let far_side = Rect::new(cell, cell + grid.cell_m).padded(-0.05).exit(inside, heading);
        if self.is_free(inside, 0.0) { far_side } else { end }
    }

    /// Searches for a path to `to` itself, in at most `max_steps`.
    pub fn find_exact_path(
        &self,
        pathfinder: &mut Pathfinder,
        from: Vec2,
        to: Vec2,
        radius_m: f32,
        max_steps: u32,
    ) -> FoundPath {
        use throng_terrain::Outcome::{Complete, Partial};
        let path = pathfinder.find(&self.terrain, from, to, radius_m, max_steps);
        let status = match path.outcome {
            Complete => PathStatus::Complete,
            Partial if !path.points.is_empty() => PathStatus::Partial,
            _ => PathStatus::Blocked,
        };
        FoundPath { status, corners: path.points, steps: path.steps }
    }

    /// Searches for a path in at most `max_steps`. If the goal is unreachable, searches for a place within the path's
    /// slack of the goal.
    pub fn find_path(
        &self,
        pathfinder: &mut Pathfinder,
        from: Vec2,
        &NavPath { goal, slack_m, .. }: &NavPath,
        radius_m: f32,
        max_steps: u32,
    ) -> FoundPath {
        let exact = self.find_exact_path(pathfinder, from, goal, radius_m, max_steps);
        if exact.status != PathStatus::Blocked || exact.steps + SCAN_STEPS >= max_steps {
            return exact;
        }
        let steps = exact.steps + SCAN_STEPS;
        match self.nearest_reachable(from, goal, radius_m, slack_m) {
            Some(near) => {
                self.find_exact_path(pathfinder, from, near, radius_m, max_steps - steps).falling_short(steps)
            }
            None => FoundPath { steps, ..exact },
        }
    }

    /// Opens or shuts a door, and returns its doorway. `None` if there is no such door, or if it has not moved.
    pub fn set_door(&mut self, name: &str, open: bool) -> Option<Rect> {
        let index = self.terrain.find_door(name)?;
        let grid = self.terrain.grid()?;
        let (door, corner) =
            (&grid.doors[index], |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m);
        let doorway = Rect::new(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height));
        self.terrain.set_door(index, open).then_some(doorway)
    }
}

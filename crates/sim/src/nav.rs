//! Every query that the simulation makes of its map: walking, sight, heights, paths and doors.

use throng_spatial::{Rect, Vec2, Vec3};
use throng_terrain::{Pathfinder, Terrain};

use crate::state::path::{NavPath, PathStatus};

const EYE_HEIGHT_M: f32 = 1.5;
/// Checking this many cells for a reachable place near a goal costs as much as one step of a search.
const CELLS_PER_STEP: f32 = 8.0;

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
    /// The goal is unreachable, so the search was for a place near the goal.
    pub is_near: bool,
    /// The steps that the search used.
    pub steps: u32,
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

    /// Whether bodies with their feet at these two points can see each other.
    #[inline]
    pub fn sees(&self, from: Vec3, to: Vec3) -> bool {
        self.terrain.sees(from + Vec3::Z * EYE_HEIGHT_M, to + Vec3::Z * EYE_HEIGHT_M)
    }

    /// The point at which a shot stops.
    pub fn sight_towards(&self, from: Vec2, to: Vec2) -> Vec2 {
        self.terrain.sight_towards(from, to)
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
        use throng_terrain::Outcome::{Complete, Partial};
        let mut path = pathfinder.find(&self.terrain, from, goal, radius_m, max_steps);
        let is_near = !matches!(path.outcome, Complete | Partial);
        if is_near {
            let cell_m = self.terrain.grid().map_or(1.0, |grid| grid.cell_m);
            let widest_m = ((max_steps / 2) as f32 * CELLS_PER_STEP).sqrt() * cell_m / 2.0;
            let slack_m = slack_m.min(widest_m);
            let scan_steps = (((2.0 * slack_m / cell_m).powi(2) / CELLS_PER_STEP) as u32).min(max_steps / 2);
            if let Some(near) = self.nearest_reachable(from, goal, radius_m, slack_m) {
                path = pathfinder.find(&self.terrain, from, near, radius_m, max_steps - scan_steps);
            }
            path.steps += scan_steps;
        }
        let status = match path.outcome {
            Complete if is_near => PathStatus::Near,
            Complete => PathStatus::Complete,
            Partial if !path.points.is_empty() => PathStatus::Partial,
            _ => PathStatus::Blocked,
        };
        FoundPath { status, corners: path.points, is_near, steps: path.steps }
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

//! Every query that the simulation makes of its map: walking, sight, heights, paths, doors and obstacles.
//!
//! Walking queries take *places*, and sight takes *feet*. On a level, a place is a point on one of the floors. A grid or
//! open ground has one floor, so every place there has height 0, and distances between places ignore hills.

use throng_spatial::{Obstacle, Rect, Vec2, Vec3};
use throng_terrain::{Corner, Pathfinder, Terrain, Walker};

use crate::defs::archetype::Archetype;
use crate::state::path::{NavPath, PathStatus};

const EYE_HEIGHT_M: f32 = 1.5;
/// On a level with little headroom, eyes are at this fraction of it, so that they are never above a ceiling.
const EYE_SHARE: f32 = 0.85;
/// The search for a ceiling starts at this fraction of the eyes' height, since feet on stairs may be inside a step.
const KNEE_SHARE: f32 = 1.0 / 3.0;
/// A player this far inside a wall counts as standing at its face.
const WALL_TOLERANCE_M: f32 = 0.6;
/// Places that are near each other are on one floor if their heights differ by no more than this.
pub const SAME_FLOOR_M: f32 = 1.0;
/// A level's walkable surface ends short of its walls, so a player beside a wall may be this far from the surface.
const WALL_MARGIN_M: f32 = 1.0;
/// A path that stays this near to its start makes no progress.
const NO_PROGRESS_M: f32 = 0.5;
/// The smallest budget for one search, since a shorter search may lead nowhere. A world's budget is at least this.
pub const MIN_SEARCH_STEPS: u32 = 4_000;
/// Looking round a goal for places to stand costs about as much as this many steps of a search.
pub const SCAN_STEPS: u32 = 200;

/// A region's map, with its doors and obstacles as they are now.
pub struct Nav {
    terrain: Terrain,
    /// An index into [`crate::Rules::maps`].
    map: u16,
    /// From the feet to the eyes.
    eye: Vec3,
    /// Copied from the terrain, so that open ground is told by one test.
    has_walls: bool,
}

/// The result of a path search.
pub struct FoundPath {
    pub status: PathStatus,
    /// In the order in which they are reached.
    pub corners: Vec<Corner>,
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

/// Whether two places that are near each other are on one floor.
#[inline]
pub fn is_same_floor(one: Vec3, other: Vec3) -> bool {
    (one.z - other.z).abs() <= SAME_FLOOR_M
}

/// Whether two places are on one floor, and at most `distance_m` apart over the ground. For short distances.
#[inline]
pub fn is_within(one: Vec3, other: Vec3, distance_m: f32) -> bool {
    one.truncate().distance(other.truncate()) <= distance_m && is_same_floor(one, other)
}

impl Nav {
    pub fn new(terrain: Terrain, map: u16) -> Nav {
        let sizes = terrain.level().into_iter().flat_map(|level| level.sizes());
        let eye_m = sizes.map(|size| EYE_SHARE * size.height_m).fold(EYE_HEIGHT_M, f32::min);
        Nav { has_walls: terrain.has_walls(), terrain, map, eye: Vec3::Z * eye_m }
    }

    pub fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    #[inline]
    pub fn bounds(&self) -> Rect {
        self.terrain.bounds()
    }

    /// False on open ground with no obstacles, where nothing blocks walking or sight.
    #[inline]
    pub fn has_walls(&self) -> bool {
        self.has_walls
    }

    #[inline]
    pub fn has_heights(&self) -> bool {
        self.terrain.has_heights()
    }

    #[inline]
    pub fn is_level(&self) -> bool {
        self.terrain.is_level()
    }

    /// The walking queries for an NPC of this archetype.
    #[inline]
    pub fn walker<'a>(&'a self, archetype: &'a Archetype) -> Walker<'a> {
        archetype.walker(&self.terrain, self.map)
    }

    /// Whether a place is outside every wall, obstacle and shut door.
    #[inline]
    pub fn is_open_ground(&self, place: Vec3) -> bool {
        self.terrain.walker(0.0).is_free(place)
    }

    /// Whether one floor leads straight from one place to the other, for a body of any size.
    pub fn is_way_open(&self, from: Vec3, to: Vec3) -> bool {
        let walker = self.terrain.walker(0.0);
        walker.can_walk(from, to)
            || self.is_level()
                && is_within(walker.walk_towards(from, to.truncate()), to, WALL_MARGIN_M)
                && self.sees(from, to)
    }

    /// The place of an NPC whose feet are on the ground.
    #[inline]
    pub fn place_of(&self, feet: Vec3) -> Vec3 {
        if self.is_level() { feet } else { feet.with_z(0.0) }
    }

    /// The place of a point that may be in the air, such as a player's feet or a point from a world file.
    #[inline]
    pub fn place_under(&self, point: Vec3) -> Vec3 {
        self.terrain.place_under(point)
    }

    /// The nearest place within the map's bounds.
    #[inline]
    pub fn clamp(&self, place: Vec3) -> Vec3 {
        self.place_of(self.bounds().clamp(place.truncate()).extend(place.z))
    }

    /// The height of the ground at a place.
    #[inline]
    pub fn height(&self, place: Vec3) -> f32 {
        if self.is_level() { place.z } else { self.terrain.height(place.truncate()) }
    }

    /// The height of a point above the ground.
    #[inline]
    pub fn above_ground_m(&self, point: Vec3) -> f32 {
        point.z - self.terrain.floor_m(point)
    }

    /// The feet at `place` of an NPC whose feet are now at `feet`. Except on a level, an NPC may be above the ground.
    #[inline]
    pub fn feet_at(&self, place: Vec3, feet: Vec3) -> Vec3 {
        if !self.has_walls {
            place.with_z(feet.z)
        } else if self.is_level() {
            place
        } else {
            place.with_z(self.height(place) + self.above_ground_m(feet))
        }
    }

    /// The point `floor_m` above the ground at a place. On a level, NPCs always stand on the ground.
    pub fn raised(&self, place: Vec3, floor_m: f32) -> Vec3 {
        if self.is_level() { place } else { place.with_z(self.height(place) + floor_m) }
    }

    /// The end of a short step to free ground, if the body can take the step. The body may brush a wall on the way, since
    /// a body that stands at a corner is touching the wall already.
    pub fn step(&self, walker: Walker, from: Vec3, to: Vec2) -> Option<Vec3> {
        if self.is_level() {
            return walker.walk_to(from, to).filter(|&end| walker.is_free(end));
        }
        let is_free = self.bounds().contains(to) && walker.is_free(to.extend(0.0));
        is_free.then(|| walker.with_radius(walker.radius_m() / 2.0).walk_to(from, to)).flatten()
    }

    /// The one test of reach, for every blow, blast, touch and shot: whether two bodies' feet are at most `reach_m`
    /// apart, in three dimensions, with no wall or floor between the bodies.
    #[inline]
    pub fn can_strike(&self, from: Vec3, to: Vec3, reach_m: f32) -> bool {
        from.distance_squared(to) <= reach_m * reach_m && self.sees(from, to)
    }

    /// Where a player counts as standing. Except on a level, a game's own collisions may leave a player slightly inside a wall, and
    /// a game server may send no heights.
    #[inline(always)]
    pub fn player_feet(&self, position: Vec2, height_m: f32) -> Vec3 {
        if !self.has_walls || self.is_level() {
            return position.extend(height_m);
        }
        self.player_feet_among_walls(position, height_m)
    }

    #[inline(never)]
    fn player_feet_among_walls(&self, position: Vec2, height_m: f32) -> Vec3 {
        let position = self.terrain.nearest_free(position, 0.0, WALL_TOLERANCE_M).unwrap_or(position);
        position.extend(if self.has_heights() {
            height_m.max(self.terrain.height(position))
        } else {
            height_m
        })
    }

    /// Whether bodies with their feet at these two points can see each other.
    #[inline]
    pub fn sees(&self, from: Vec3, to: Vec3) -> bool {
        !self.has_walls || self.sees_past_walls(from, to)
    }

    #[inline(never)]
    fn sees_past_walls(&self, from: Vec3, to: Vec3) -> bool {
        self.terrain.sees(self.eye_of(from), self.eye_of(to))
    }

    /// The eyes of a body with its feet at this point. On a level they stay under the ceiling, as when a player crouches or
    /// jumps there.
    fn eye_of(&self, feet: Vec3) -> Vec3 {
        if self.is_level() {
            self.terrain.ray_end(feet + self.eye * KNEE_SHARE, feet + self.eye)
        } else {
            feet + self.eye
        }
    }

    /// The point at which a shot stops. `climb` is as [`crate::ProjectileState::climb`]. A projectile's position is that of
    /// a body's feet, and like sight it is stopped by what lies at the height of the eyes.
    pub fn shot_end(&self, from: Vec3, heading: Vec2, climb: Option<f32>) -> Vec3 {
        let start = from.truncate();
        let end = self.shot_end_on_grid(start, self.bounds().exit(start, heading));
        let ground_rise_m = || self.terrain.height(end) - self.terrain.height(start);
        let end = end.extend(from.z + climb.map_or_else(ground_rise_m, |climb| climb * end.distance(start)));

        if self.is_level() { self.terrain.ray_end(from + self.eye, end + self.eye) - self.eye } else { end }
    }

    /// A shot crosses the first cell of a screen, because a body in that cell can be seen.
    fn shot_end_on_grid(&self, from: Vec2, to: Vec2) -> Vec2 {
        let (end, heading) = (self.terrain.sight_towards(from, to), (to - from).normalize_or_zero());
        let Some(grid) = self.terrain.grid().filter(|_| end != to) else { return end };
        let inside = end + heading * 0.05;
        let cell = (inside / grid.cell_m).floor() * grid.cell_m;
        let far_side = Rect::new(cell, cell + grid.cell_m).padded(-0.05).exit(inside, heading);
        let is_at_obstacle = || !self.terrain.obstacles_in(Rect::new(end, end).including(inside)).is_empty();
        if self.terrain.is_free(inside, 0.0) && !is_at_obstacle() { far_side } else { end }
    }

    /// Opens or shuts a door, and returns its doorway. `None` if there is no such door, or if it has not moved.
    pub fn set_door(&mut self, name: &str, open: bool) -> Option<Rect> {
        let index = self.terrain.find_door(name)?;
        self.terrain.set_door(index, open).then(|| self.terrain.doorway(index).rect)
    }

    /// Places or replaces an obstacle. Returns whether more than its health has changed.
    pub fn set_obstacle(&mut self, obstacle: Obstacle) -> bool {
        let has_changed = self.terrain.set_obstacle(obstacle).is_some();
        self.has_walls = self.terrain.has_walls();
        has_changed
    }

    pub fn remove_obstacle(&mut self, id: u64) -> Option<Obstacle> {
        let removed = self.terrain.remove_obstacle(id);
        self.has_walls = self.terrain.has_walls();
        removed
    }
}

/// Searches for a path to `to` itself, in at most `max_steps`.
pub fn find_exact_path(
    walker: Walker,
    pathfinder: &mut Pathfinder,
    from: Vec3,
    to: Vec3,
    max_steps: u32,
) -> FoundPath {
    use throng_terrain::Outcome::{Breach, Complete, Partial};
    let path = walker.find_path(pathfinder, from, to, max_steps);
    // On a level, a partial path from the place that is nearest to the goal leads nowhere, and so would each later search.
    let leads_nowhere =
        || walker.is_on_level() && path.points.iter().all(|it| is_within(it.at, from, NO_PROGRESS_M));
    let status = match path.outcome {
        Complete => PathStatus::Complete,
        Breach(obstacle) => PathStatus::Breaching(obstacle),
        Partial if !path.points.is_empty() && !leads_nowhere() => PathStatus::Partial,
        _ => PathStatus::Blocked,
    };
    FoundPath { status, corners: path.points, steps: path.steps }
}

/// Searches for a path in at most `max_steps`. If the goal is unreachable, searches for a place within the path's slack of
/// the goal.
pub fn find_path(
    walker: Walker,
    pathfinder: &mut Pathfinder,
    from: Vec3,
    &NavPath { goal, slack_m, .. }: &NavPath,
    max_steps: u32,
) -> FoundPath {
    let exact = find_exact_path(walker, pathfinder, from, goal, max_steps);
    if exact.status != PathStatus::Blocked || exact.steps + SCAN_STEPS >= max_steps {
        return exact;
    }
    let steps = exact.steps + SCAN_STEPS;
    match walker.nearest_reachable(from, goal, slack_m) {
        Some(near) => match find_exact_path(walker, pathfinder, from, near, max_steps - steps) {
            found @ FoundPath { status: PathStatus::Breaching(_), .. } => {
                FoundPath { steps: steps + found.steps, ..found }
            }
            found => found.falling_short(steps),
        },
        None => FoundPath { steps, ..exact },
    }
}

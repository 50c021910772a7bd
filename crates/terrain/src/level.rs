//! A 3D level as a terrain: the state of its doors, its obstacles, and the queries that take more than one call of the level.

use std::sync::{Arc, OnceLock};

use throng_level::{Box3, Filter, Level, Overlay};
use throng_spatial::{Area, Obstacle, Rect, Vec2, Vec3};

use crate::obstacles::Outline;

/// A point this near to a floor's height stands on that floor.
const STANDING_M: f32 = 0.5;
/// The mesh ends short of walls and edges, so a body may stand this far beside it.
const BESIDE_MESH_M: f32 = 1.0;
/// A floor is looked for round a point this far under the feet, which favours the floor that a body has jumped from.
const JUMP_M: f32 = 0.75;
/// A level's `floor` query finds floors up to 1 m above its point, so the next floor is looked for this far under the last.
const NEXT_FLOOR_M: f32 = 1.8;
/// An island with less floor than this is likely the top of a table or a wall.
const LEDGE_M2: f32 = 20.0;
/// A straight walk may cost as much as a walk on the cheapest surface that is longer by this factor, and by
/// [`DETOUR_M`]. So a short step needs no search, whatever it crosses.
const DETOUR_FACTOR: f32 = 1.1;
const DETOUR_M: f32 = 4.0;
/// A walk has ended on its goal's floor if the heights differ by no more than this.
const SAME_FLOOR_M: f32 = 1.0;
/// A walk from beside a wall starts at the nearest place within this distance, plus the body's radius.
const BESIDE_WALL_M: f32 = 0.5;

#[derive(Clone)]
pub(crate) struct LevelState {
    pub level: Arc<Level>,
    /// One for each of the level's doors.
    pub shut: Arc<[bool]>,
    /// The first change to a clone copies all of this, so keep no clone of a terrain while changing its obstacles.
    pub overlay: Arc<Overlay>,
    /// For each body size, how many islands are no ledges. Counted on first use, and shared by all clones.
    large_islands: Arc<[OnceLock<usize>]>,
}

impl LevelState {
    pub fn new(level: Arc<Level>) -> LevelState {
        LevelState {
            shut: level.doors().iter().map(|door| !door.open).collect(),
            overlay: Arc::default(),
            large_islands: level.sizes().iter().map(|_| OnceLock::new()).collect(),
            level,
        }
    }

    pub fn replace_obstacle(&mut self, old: Option<&Obstacle>, new: Option<&Obstacle>) {
        let overlay = Arc::make_mut(&mut self.overlay);
        old.into_iter().for_each(|old| overlay.remove(&self.level, old));
        new.into_iter().for_each(|new| overlay.add(&self.level, new));
    }

    /// The height of the floor that a body stands on, or would land on.
    pub fn floor_m(&self, point: Vec3) -> f32 {
        let walker = self.level.walker(0.0, Filter::OPEN);
        let below = walker.floor(point).map(|floor| floor.z);
        let beside = || walker.nearest(point - Vec3::Z * JUMP_M, BESIDE_MESH_M).map(|floor| floor.z);
        // A roof that is too steep to walk on still lies between a body and the floors under the roof.
        let far_below = || below.into_iter().chain(self.level.ground_below(point)).reduce(f32::max);
        (below.filter(|floor_m| (point.z - floor_m).abs() <= STANDING_M))
            .or_else(beside)
            .or_else(far_below)
            .or_else(|| Some(self.floors(walker, point.truncate()).last()?.z))
            .unwrap_or(point.z)
    }

    /// Every place at `at` where the walker can stand, highest first.
    pub fn floors<'a>(
        &self,
        walker: throng_level::Walker<'a>,
        at: Vec2,
    ) -> impl Iterator<Item = Vec3> + use<'a> {
        let highest = walker.floor(at.extend(self.level.bounds().max.z));
        let next =
            move |above: &Vec3| walker.floor(*above - Vec3::Z * NEXT_FLOOR_M).filter(|it| it.z < above.z);
        std::iter::successors(highest, next).filter(move |&floor| walker.is_free(floor))
    }

    pub fn nearest_floor(&self, walker: throng_level::Walker, at: Vec3) -> Option<Vec3> {
        let gap_m = |floor: &Vec3| (floor.z - at.z).abs();
        (walker.floor(at).filter(|floor| gap_m(floor) <= STANDING_M && walker.is_free(*floor)))
            .or_else(|| self.floors(walker, at.truncate()).min_by(|a, b| gap_m(a).total_cmp(&gap_m(b))))
    }

    pub fn place_in(&self, walker: throng_level::Walker, area: Area, at: Vec2) -> Option<Vec3> {
        let floors: Vec<Vec3> =
            self.floors(walker, at).filter(|floor| area.contains_height(floor.z)).collect();
        let hash = (at.x.to_bits() ^ at.y.to_bits().rotate_left(16)).wrapping_mul(0x9e37_79b9) >> 16;
        floors.get(hash as usize % floors.len().max(1)).copied()
    }

    pub fn is_on_ledge(&self, radius_m: f32, at: Vec3) -> bool {
        let (sizes, walker) = (self.level.sizes(), self.level.walker(radius_m, Filter::OPEN));
        let size = sizes.iter().position(|size| size.radius_m >= radius_m).unwrap_or(sizes.len() - 1);
        // Islands are numbered from the largest down.
        let count = || walker.islands().iter().take_while(|island| island.area_m2 >= LEDGE_M2).count();
        walker.island(at).is_some_and(|island| island >= *self.large_islands[size].get_or_init(count))
    }

    /// The fraction of a ray at which a shut door stops it. The door is tested as an obstacle of the same size.
    pub fn door_stop(&self, from: Vec3, to: Vec3) -> Option<f64> {
        let mut first: Option<f64> = None;
        self.level.each_door_near(Box3::between(from, to), |door| {
            if self.shut[door] {
                let Box3 { min, max } = self.level.doors()[door].bounds;
                let footprint = Obstacle::filling(1, Rect::new(min.truncate(), max.truncate()));
                let outline = Outline::new(&Obstacle { low_m: min.z, high_m: max.z, ..footprint });
                let stop = outline.sight_stop(from.as_dvec3(), to.as_dvec3() - from.as_dvec3(), true);
                first = first.into_iter().chain(stop).reduce(f64::min);
            }
        });
        first
    }
}

/// Implements [`crate::Walker::should_walk_straight`]. `costs` are those of the walker.
pub(crate) fn is_straight_cheap(walker: throng_level::Walker, costs: &[f32], from: Vec3, to: Vec3) -> bool {
    let (walk, cheapest) = (walker.walk(from, to.truncate()), costs.iter().copied().fold(1.0, f32::min));
    walk.arrived
        && (walk.end.z - to.z).abs() <= SAME_FLOOR_M
        && walk.cost <= cheapest * (DETOUR_FACTOR * from.distance(to) + DETOUR_M)
}

/// The end of a straight walk, which may start from the place of a smaller body that stands beside a wall.
pub(crate) fn walk_from_beside(walker: throng_level::Walker, radius_m: f32, from: Vec3, to: Vec2) -> Vec3 {
    let beside = || walker.nearest(from, radius_m + BESIDE_WALL_M).unwrap_or(from);
    walker.walk(if walker.is_free(from) { from } else { beside() }, to).end
}

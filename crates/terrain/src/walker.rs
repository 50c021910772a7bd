//! The walking queries that work on every kind of terrain.
//!
//! A *place* is a point on the walkable surface. Floors of a level may be stacked, so there a place needs its height.
//! Grids and open ground have one floor: they ignore the height of a place, and return places at height 0.

use throng_level::Filter;
use throng_spatial::{Area, ObstacleHealth, Vec2, Vec3};

use crate::level::{LevelState, is_straight_cheap, walk_from_beside};
use crate::{Path, Pathfinder, Terrain};

/// The cost of one obstacle on a level is limited, so that the cost of a way stays finite.
const MAX_BREACH_COST_M: f32 = 1e12;

/// A body of one size on a terrain, with the surfaces and links that the body may use.
#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub(crate) terrain: &'a Terrain,
    radius_m: f32,
    costs: &'a [f32],
    uses_links: bool,
    /// Infinite for a body that cannot breach.
    pub(crate) breach_m_per_health: f32,
}

/// A corner of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Corner {
    pub at: Vec3,
    /// Set if the move that ends at this corner crosses a link. An index into the level's links.
    pub link: Option<u32>,
}

impl From<Vec3> for Corner {
    fn from(at: Vec3) -> Corner {
        Corner { at, link: None }
    }
}

impl Terrain {
    /// A walker that may use every surface and link.
    #[inline]
    pub fn walker(&self, radius_m: f32) -> Walker<'_> {
        Walker { terrain: self, radius_m, costs: &[], uses_links: true, breach_m_per_health: f32::INFINITY }
    }
}

impl<'a> Walker<'a> {
    /// `costs` has the cost of a metre on each of a level's surfaces. A missing cost is 1, and an infinite cost forbids.
    #[inline]
    pub fn with_costs(self, costs: &'a [f32]) -> Walker<'a> {
        Walker { costs, ..self }
    }

    #[inline]
    pub fn with_links(self, uses_links: bool) -> Walker<'a> {
        Walker { uses_links, ..self }
    }

    /// Lets [`Walker::can_reach`], [`Walker::nearest_reachable`], [`Walker::find_path`] and flow fields pass obstacles that
    /// have health. Each point of an obstacle's health then costs as much as this many metres of walking. An infinite cost
    /// forbids breaching.
    #[inline]
    pub fn with_breach(self, m_per_health: f32) -> Walker<'a> {
        let breach_m_per_health = if m_per_health.is_nan() { f32::INFINITY } else { m_per_health.max(0.0) };
        Walker { breach_m_per_health, ..self }
    }

    #[inline]
    pub fn can_breach(self) -> bool {
        self.breach_m_per_health.is_finite()
    }

    #[inline]
    pub fn with_radius(self, radius_m: f32) -> Walker<'a> {
        Walker { radius_m, ..self }
    }

    #[inline]
    pub fn radius_m(self) -> f32 {
        self.radius_m
    }

    pub fn is_on_level(self) -> bool {
        self.terrain.is_level()
    }

    #[inline]
    fn on_level(self) -> Option<(&'a LevelState, throng_level::Walker<'a>)> {
        let state = self.terrain.level.as_ref()?;
        let filter = Filter { shut: &state.shut, costs: self.costs, links: self.uses_links };
        Some((state, state.level.walker_among(&state.overlay, self.radius_m, filter)))
    }

    /// On a level, calls `search` with a walker that breaches if this walker does. `charged` gives the health to pay for.
    #[inline]
    pub(crate) fn search_level<T>(
        self,
        charged: fn(ObstacleHealth) -> f32,
        search: impl FnOnce(throng_level::Walker) -> T,
    ) -> Option<T> {
        let (_, walker) = self.on_level()?;
        let cost = |id| match self.terrain.obstacle(id).and_then(|obstacle| obstacle.health) {
            Some(health) => (charged(health) * self.breach_m_per_health).min(MAX_BREACH_COST_M),
            None => f32::INFINITY,
        };
        Some(search(walker.with_breach(self.can_breach().then_some(&cost))))
    }

    /// Whether the body can stand at `at`.
    #[inline]
    pub fn is_free(self, at: Vec3) -> bool {
        if let Some((_, walker)) = self.on_level() {
            return walker.is_free(at);
        }
        self.terrain.is_free(at.truncate(), self.radius_m)
    }

    /// Whether nothing stops a straight walk, and the walk ends on the floor of `to`.
    #[inline]
    pub fn can_walk(self, from: Vec3, to: Vec3) -> bool {
        if let Some((_, walker)) = self.on_level() {
            return walker.can_walk(from, to);
        }
        self.terrain.can_walk(from.truncate(), to.truncate(), self.radius_m)
    }

    /// As [`Walker::can_walk`], and no path over cheaper surfaces could cost much less.
    #[inline]
    pub fn should_walk_straight(self, from: Vec3, to: Vec3) -> bool {
        if let Some((_, walker)) = self.on_level() {
            return is_straight_cheap(walker, self.costs, from, to);
        }
        self.terrain.can_walk(from.truncate(), to.truncate(), self.radius_m)
    }

    /// The place at `to`, if nothing stops a straight walk there.
    #[inline]
    pub fn walk_to(self, from: Vec3, to: Vec2) -> Option<Vec3> {
        if let Some((_, walker)) = self.on_level() {
            return Some(walker.walk(from, to)).filter(|walk| walk.arrived).map(|walk| walk.end);
        }
        self.terrain.can_walk(from.truncate(), to, self.radius_m).then_some(to.extend(0.0))
    }

    /// The place at which a straight walk stops.
    #[inline]
    pub fn walk_towards(self, from: Vec3, to: Vec2) -> Vec3 {
        if let Some((_, walker)) = self.on_level() {
            return walk_from_beside(walker, self.radius_m, from, to);
        }
        self.terrain.walk_towards(from.truncate(), to, self.radius_m).extend(0.0)
    }

    /// The place at `to`, on the floor that leads there from `from`. For a line that is known to be clear.
    #[inline]
    pub fn follow_floor(self, from: Vec3, to: Vec2) -> Vec3 {
        if let Some((_, walker)) = self.on_level() {
            return walker.walk(from, to).end;
        }

        to.extend(0.0)
    }

    /// Walks straight until an obstacle is in the way, and then slides along the obstacle.
    pub fn slide(self, from: Vec3, to: Vec2) -> Vec3 {
        if let Some((_, walker)) = self.on_level() {
            return walker.slide(from, to);
        }
        self.terrain.slide(from.truncate(), to, self.radius_m).extend(0.0)
    }

    /// The farthest place towards `to` that a straight line in space can reach while it stays near the ground.
    #[inline]
    pub fn next_slope_change(self, from: Vec3, to: Vec3) -> Vec3 {
        if let Some((_, walker)) = self.on_level() {
            return walker.next_slope_change(from, to.truncate());
        }
        self.terrain.next_slope_change(from.truncate(), to.truncate()).extend(0.0)
    }

    /// The nearest place where the body can stand, which may be beyond a wall.
    #[inline]
    pub fn nearest_free(self, at: Vec3, within_m: f32) -> Option<Vec3> {
        if let Some((_, walker)) = self.on_level() {
            return walker.nearest(at, within_m);
        }
        self.terrain.nearest_free(at.truncate(), self.radius_m, within_m).map(|free| free.extend(0.0))
    }

    /// Whether any path exists. This needs no search.
    #[inline]
    pub fn can_reach(self, from: Vec3, to: Vec3) -> bool {
        if let Some(can_reach) = self.search_level(|it| it.current, |walker| walker.can_reach(from, to)) {
            return can_reach;
        }
        self.can_reach_on_ground(from.truncate(), to.truncate())
    }

    /// Whether a body that can reach `to` could come back again. Only a one-way link can prevent that.
    pub fn can_return(self, from: Vec3, to: Vec3) -> bool {
        !self.is_on_level() || self.can_reach(to, from)
    }

    /// The place nearest to `at` to which a path exists. This needs no search.
    pub fn nearest_reachable(self, from: Vec3, at: Vec3, within_m: f32) -> Option<Vec3> {
        if let Some(nearest) =
            self.search_level(|it| it.current, |it| it.nearest_reachable(from, at, within_m))
        {
            return nearest;
        }
        let nearest = self.nearest_reachable_on_ground(from.truncate(), at.truncate(), within_m);
        nearest.map(|nearest| nearest.extend(0.0))
    }

    /// The place straight above or below `at` that is nearest to it, if the body can stand there.
    #[inline]
    pub fn nearest_floor(self, at: Vec3) -> Option<Vec3> {
        if let Some((level, walker)) = self.on_level() {
            return level.nearest_floor(walker, at);
        }
        self.is_free(at).then_some(at.with_z(0.0))
    }

    /// A place at `at` where the body can stand, within the area's heights. Different points pick different floors.
    #[inline]
    pub fn place_in(self, area: Area, at: Vec2) -> Option<Vec3> {
        if let Some((level, walker)) = self.on_level() {
            return level.place_in(walker, area, at);
        }

        self.terrain.is_free(at, self.radius_m).then_some(at.extend(0.0))
    }

    /// Whether a place is on a small island of a level, such as the top of a table.
    pub fn is_on_ledge(self, at: Vec3) -> bool {
        self.terrain.level.as_ref().is_some_and(|level| level.is_on_ledge(self.radius_m, at))
    }

    /// Searches for a path in at most `max_steps`.
    pub fn find_path(
        self,
        pathfinder: &mut Pathfinder,
        from: Vec3,
        to: Vec3,
        max_steps: u32,
    ) -> Path<Corner> {
        let find = |walker: throng_level::Walker| pathfinder.on_level.find(walker, from, to, max_steps);
        if let Some(path) = self.search_level(|it| it.current, find) {
            return from_level_path(path);
        }
        let Path { outcome, points, steps } =
            pathfinder.find_on_ground(self, from.truncate(), to.truncate(), max_steps);
        Path { outcome, points: points.into_iter().map(|at| at.extend(0.0).into()).collect(), steps }
    }
}

/// A level marks the corner at which a link starts, and a [`Corner`] the corner at which it ends.
fn from_level_path(path: throng_level::Path) -> Path<Corner> {
    let links = std::iter::once(None).chain(path.corners.iter().map(|corner| corner.link));
    let points =
        path.corners.iter().zip(links).map(|(corner, link)| Corner { at: corner.at, link }).collect();
    Path { outcome: path.outcome, points, steps: path.steps }
}

//! Where an agent fits, and where it can get to.

use glam::{DVec2, IVec2};
use throng_spatial::Vec2;

use crate::body::{Body, SLACK_M, STEP_M, snap};
use crate::lattice::Lattice;
use crate::obstacles::{ObstacleIndex, clearance_m};
use crate::sweep::{POINT_HALF, Sweep};
use crate::{Terrain, Walker};

/// For an agent caught in a shut door, the search for a free point extends this many cells farther.
pub(crate) const MAX_DOOR_DEPTH: f64 = 16.0;

/// A point at which a body fits, and a node that it can walk straight to from there.
#[derive(Clone, Copy)]
pub(crate) struct FreePoint {
    pub at: Vec2,
    pub node: IVec2,
    pub area: u32,
}

impl Terrain {
    /// `at` if an agent fits there, or else the nearest point where the agent fits, which may be beyond a wall.
    #[inline]
    pub fn nearest_free(&self, at: Vec2, radius_m: f32, within_m: f32) -> Option<Vec2> {
        let among_walls = match self.body(radius_m) {
            None => self.nearest_in_bounds(at, within_m)?,
            Some(body) if body.fits(at) => at,
            Some(body) => body.nearest(at, f64::from(within_m), None, |_| true)?.at,
        };
        match self.ground_obstacles() {
            Some(obstacles) if !obstacles.fits(among_walls, radius_m) => {
                self.nearest_among_obstacles(obstacles, at, radius_m, within_m)
            }
            _ => Some(among_walls),
        }
    }

    fn nearest_among_obstacles(
        &self,
        obstacles: &ObstacleIndex,
        at: Vec2,
        radius_m: f32,
        within_m: f32,
    ) -> Option<Vec2> {
        // Straight out of the deepest obstacle is the shortest way, if that is free, and needs no lattice.
        let clearance_m = clearance_m(radius_m);
        if let Some((distance_m, normal)) = obstacles.nearest(at, clearance_m, |_| true) {
            let depth_m = clearance_m - distance_m;
            if depth_m > f64::from(within_m) {
                return None;
            }
            let out =
                |steps: f64| snap((at.as_dvec2() + normal * (depth_m + steps * STEP_M)).max(DVec2::ZERO));
            if let Some(out) = [0.0, 0.375, 0.75].map(out).into_iter().find(|&it| self.is_free(it, radius_m))
            {
                return (out.distance(at) <= within_m).then_some(out);
            }
        }
        let mut lattice = Lattice::new(self.walker(radius_m));
        let point = lattice.nearest(at, within_m.into(), |_, _| true, |_, _| true)?;
        Some(lattice.raster.position(point))
    }

    /// The point nearest to `at` that an agent at `from` can reach. No path search is needed.
    #[inline]
    pub fn nearest_reachable(&self, from: Vec2, at: Vec2, radius_m: f32, within_m: f32) -> Option<Vec2> {
        self.walker(radius_m).nearest_reachable_on_ground(from, at, within_m)
    }

    #[inline]
    fn nearest_reachable_among_walls(
        &self,
        from: Vec2,
        at: Vec2,
        radius_m: f32,
        within_m: f32,
    ) -> Option<Vec2> {
        let Some(body) = self.body(radius_m) else { return self.nearest_in_bounds(at, within_m) };
        let component = body.component(body.start(from, None)?);
        match body.free_point(at) {
            Some(free_point) if body.component(free_point) == component && body.fits(at) => Some(at),
            _ => body
                .nearest(at, f64::from(within_m), Some(component), |_| true)
                .map(|free_point| free_point.at),
        }
    }

    /// Whether a search with unlimited steps would find a complete path. No path search is needed.
    ///
    /// Two places that only obstacles keep apart count as connected if each has more than about 500 m by 500 m of ground.
    #[inline]
    pub fn can_reach(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.walker(radius_m).can_reach_on_ground(from, to)
    }

    #[inline]
    fn nearest_in_bounds(&self, at: Vec2, within_m: f32) -> Option<Vec2> {
        Some(self.bounds().clamp(at)).filter(|inside| inside.distance_squared(at) <= within_m * within_m)
    }
}

impl Walker<'_> {
    #[inline]
    pub(crate) fn can_reach_on_ground(self, from: Vec2, to: Vec2) -> bool {
        let (terrain, radius_m) = (self.terrain, self.radius_m());
        let among_walls = || terrain.body(radius_m).is_none_or(|body| body.ends(from, to).is_some());
        match terrain.ground_obstacles() {
            None => among_walls(),
            Some(_) => {
                terrain.can_walk(from, to, radius_m)
                    || among_walls() && Lattice::new(self).ends(from, to).is_some()
            }
        }
    }

    #[inline]
    pub(crate) fn nearest_reachable_on_ground(self, from: Vec2, at: Vec2, within_m: f32) -> Option<Vec2> {
        let (terrain, radius_m) = (self.terrain, self.radius_m());
        let among_walls = terrain.nearest_reachable_among_walls(from, at, radius_m, within_m)?;
        if terrain.ground_obstacles().is_none()
            || terrain.is_free(among_walls, radius_m) && self.can_reach_on_ground(from, among_walls)
        {
            return Some(among_walls);
        }
        Lattice::new(self).nearest_reachable(from, at, within_m)
    }
}

impl Body<'_> {
    /// The start and the goal of a path between the two points, or `None` if no path exists.
    pub fn ends(self, from: Vec2, to: Vec2) -> Option<(FreePoint, FreePoint)> {
        let start = self.start(from, None)?;
        if let Some(goal) = self.goal(to, Some(self.component(start))) {
            return Some((start, goal));
        }
        // An agent caught in a shut door may leave by the door's other side.
        self.shut_doors_at(from).next()?;
        let goal = self.goal(to, None)?;
        Some((self.start(from, Some(self.component(goal)))?, goal))
    }

    fn component(self, free_point: FreePoint) -> u32 {
        self.areas().component(self.doors, free_point.area)
    }

    /// `at` with its nearest node, if that node is free. The node is free whenever the body fits or nearly fits at
    /// `at`.
    fn free_point(self, at: Vec2) -> Option<FreePoint> {
        let node = self.nearest_node(at);
        self.areas().at(self.doors, node).map(|area| FreePoint { at, node, area })
    }

    fn is_in(self, free_point: FreePoint, component: Option<u32>) -> bool {
        component.is_none_or(|component| component == self.component(free_point))
    }

    fn start(self, from: Vec2, component: Option<u32>) -> Option<FreePoint> {
        if let Some(free_point) = self.free_point(from) {
            return self.is_in(free_point, component).then_some(free_point);
        }
        let depth = if self.shut_doors_at(from).next().is_none() { 0.0 } else { MAX_DOOR_DEPTH };
        let within_m = (f64::from(self.span) + depth) * self.map.cell_m;
        self.leaving_doors(from, |leaving| {
            self.nearest(from, within_m, component, |it| leaving.centre_can_pass(from, self.centre(it.node)))
        })
    }

    fn goal(self, to: Vec2, component: Option<u32>) -> Option<FreePoint> {
        if self.fits(to) {
            return self.free_point(to).filter(|&free_point| self.is_in(free_point, component));
        }
        // Search far enough to get out of a corner, and a little farther for a ragged corner.
        let within_m = (1.5 * self.half + 0.5) * self.map.cell_m + SLACK_M;
        self.nearest(to, within_m, component, |free_point| self.centre_can_pass(to, free_point.at))
    }

    /// Whether the body's centre, with a margin for rounding, can move straight from `from` to `to`.
    pub fn centre_can_pass(self, from: Vec2, to: Vec2) -> bool {
        let half = (0.75 * SLACK_M * self.map.cells_per_m).min(self.half);
        let sweep = Sweep::new(self.map.in_cells(from), self.map.in_cells(to), half);
        // With a gap of 0, a centre on the very edge of a free cell counts as inside that cell.
        let sweep = sweep.excluding_cells_behind(0.0);
        self.first_contact(sweep).is_none()
    }

    /// The accepted free point nearest to `at`. Tries the nearest point of each run of free nodes, row by row
    /// outwards.
    fn nearest(
        self,
        at: Vec2,
        mut within_m: f64,
        component: Option<u32>,
        accepts: impl Fn(FreePoint) -> bool,
    ) -> Option<FreePoint> {
        if !at.is_finite() || within_m.is_nan() {
            return None;
        }
        let (areas, row_count) = (self.areas(), self.nodes().size().y);
        let middle = self.nearest_node(at).max(IVec2::ZERO).min(self.nodes().size());
        let mut best = None;
        for offset in 0..=row_count {
            let reach = (within_m * self.map.cells_per_m).min(1e6) as i32 + 1;
            if offset > reach {
                break;
            }
            for y in [middle.y + offset, middle.y - offset].into_iter().take(1 + usize::from(offset > 0)) {
                let runs = areas.runs_from(middle.x - reach, y).iter();
                for run in runs.take_while(|run| i32::from(run.first) <= middle.x + reach) {
                    let node = IVec2::new(middle.x.clamp(run.first.into(), run.last.into()), y);
                    let free_point = FreePoint { at: self.nearest_around(node, at), node, area: run.area };
                    let distance_m = (free_point.at.as_dvec2() - at.as_dvec2()).length();
                    if (distance_m < within_m || (distance_m == within_m && best.is_none()))
                        && areas.is_open(self.doors, run.area)
                        && self.is_in(free_point, component)
                        && accepts(free_point)
                    {
                        (best, within_m) = (Some(free_point), distance_m);
                    }
                }
            }
        }
        best
    }

    /// The point of the NPCs' grid nearest to `at`, among those where the body fits within the free `node`.
    fn nearest_around(self, node: IVec2, at: Vec2) -> Vec2 {
        let steps = |cells: DVec2| cells * (self.map.cell_m / STEP_M);
        let half = self.half + POINT_HALF;
        let low = steps(node.as_dvec2() + half).as_ivec2() + 1;
        let high = steps((node + self.span).as_dvec2() - half).as_ivec2();
        let wanted = snap(at.as_dvec2().max(DVec2::ZERO));
        let inside = wanted.max(snap(low.as_dvec2() * STEP_M)).min(snap(high.as_dvec2() * STEP_M));
        // Beside a wall the body may straddle two nodes, so it need not be moved along the wall.
        let level = self.nearest_node(at);
        let straddling =
            [(level.x == node.x, inside.with_x(wanted.x)), (level.y == node.y, inside.with_y(wanted.y))];
        (straddling.into_iter())
            .filter(|&(is_level, point)| is_level && point != inside && self.fits(point))
            .map(|(_, point)| point)
            .min_by(|one, other| one.distance_squared(at).total_cmp(&other.distance_squared(at)))
            .unwrap_or(inside)
    }
}

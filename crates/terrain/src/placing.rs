//! Where an agent fits, and where it can get to.

use throng_spatial::Vec2;

use crate::Terrain;
use crate::body::{Body, SLACK_M, STEP_M, snap};
use crate::pair::{DVec2, IVec2};
use crate::sweep::{POINT_HALF, Sweep};

/// One caught in a shut door looks this many cells farther for a way out.
const MAX_DOOR_DEPTH: f64 = 16.0;

/// A point at which a body fits, and a node that it can walk straight to from there.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub at: Vec2,
    pub node: IVec2,
    pub area: u32,
}

impl Terrain {
    /// `at` if an agent fits there, or else the nearest place where it does, which may be beyond a wall.
    #[inline]
    pub fn nearest_free(&self, at: Vec2, radius_m: f32, within_m: f32) -> Option<Vec2> {
        match self.body(radius_m) {
            None => self.nearest_in_bounds(at, within_m),
            Some(body) if body.fits(at) => Some(at),
            Some(body) => body.nearest(at, f64::from(within_m), None, |_| true).map(|place| place.at),
        }
    }

    /// The place nearest to `at` that an agent at `from` can get to. It needs no search for a path.
    #[inline]
    pub fn nearest_reachable(&self, from: Vec2, at: Vec2, radius_m: f32, within_m: f32) -> Option<Vec2> {
        let Some(body) = self.body(radius_m) else { return self.nearest_in_bounds(at, within_m) };
        let component = body.component(body.start(from, None)?);
        match body.place(at) {
            Some(place) if body.component(place) == component && body.fits(at) => Some(at),
            _ => body.nearest(at, f64::from(within_m), Some(component), |_| true).map(|place| place.at),
        }
    }

    /// Whether a search with steps enough would find a complete path. It needs no search.
    #[inline]
    pub fn can_reach(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).is_none_or(|body| body.ends(from, to).is_some())
    }

    #[inline]
    fn nearest_in_bounds(&self, at: Vec2, within_m: f32) -> Option<Vec2> {
        Some(self.bounds().clamp(at)).filter(|inside| inside.distance_squared(at) <= within_m * within_m)
    }
}

impl Body<'_> {
    /// Where a path joins the nodes and where it ends, if there is one.
    pub fn ends(self, from: Vec2, to: Vec2) -> Option<(Place, Place)> {
        let start = self.start(from, None)?;
        if let Some(goal) = self.goal(to, Some(self.component(start))) {
            return Some((start, goal));
        }
        // One caught in a door may leave by its other side.
        self.shut_doors_at(from).next()?;
        let goal = self.goal(to, None)?;
        Some((self.start(from, Some(self.component(goal)))?, goal))
    }

    fn component(self, place: Place) -> u32 {
        self.areas().component(self.doors, place.area)
    }

    /// The nearest node, if it is free. It is whenever the body fits, or nearly does.
    fn place(self, at: Vec2) -> Option<Place> {
        let node = self.nearest_node(at);
        self.areas().at(self.doors, node).map(|area| Place { at, node, area })
    }

    fn is_in(self, place: Place, component: Option<u32>) -> bool {
        component.is_none_or(|component| component == self.component(place))
    }

    fn start(self, from: Vec2, component: Option<u32>) -> Option<Place> {
        if let Some(place) = self.place(from) {
            return self.is_in(place, component).then_some(place);
        }
        let caught_in: Vec<u32> = self.shut_doors_at(from).collect();
        let depth = if caught_in.is_empty() { 0.0 } else { MAX_DOOR_DEPTH };
        let freed = Body { doors: &self.doors.with_toggled(caught_in), ..self };
        let within_m = (f64::from(self.span) + depth) * self.map.cell_m;
        self.nearest(from, within_m, component, |place| freed.can_squeeze(from, self.centre(place.node)))
    }

    fn goal(self, to: Vec2, component: Option<u32>) -> Option<Place> {
        if self.fits(to) {
            return self.place(to).filter(|&place| self.is_in(place, component));
        }
        // Far enough to get out of a corner, and a little more for a ragged one.
        let within_m = (1.5 * self.half + 0.5) * self.map.cell_m + SLACK_M;
        self.nearest(to, within_m, component, |place| self.can_squeeze(to, place.at))
    }

    /// Whether the centre alone can go straight there, with room for rounding.
    fn can_squeeze(self, from: Vec2, to: Vec2) -> bool {
        let half = (0.75 * SLACK_M * self.map.cells_per_m).min(self.half);
        let sweep = Sweep::new(self.map.in_cells(from), self.map.in_cells(to), half);
        // With no gap at all, a centre on the very edge of a free cell counts as in it.
        let sweep = sweep.leaving_behind(0.0);
        self.contact(sweep).is_none()
    }

    /// Tries the nearest point of each run of free nodes, in rows ever farther from `at`.
    fn nearest(
        self,
        at: Vec2,
        mut within_m: f64,
        component: Option<u32>,
        accepts: impl Fn(Place) -> bool,
    ) -> Option<Place> {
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
                    let place = Place { at: self.nearest_around(node, at), node, area: run.area };
                    let distance_m = (DVec2::of(place.at) - DVec2::of(at)).length();
                    if (distance_m < within_m || (distance_m == within_m && best.is_none()))
                        && areas.is_open(self.doors, run.area)
                        && self.is_in(place, component)
                        && accepts(place)
                    {
                        (best, within_m) = (Some(place), distance_m);
                    }
                }
            }
        }
        best
    }

    /// The grid point nearest to `at` of those that fit and belong to a free node.
    fn nearest_around(self, node: IVec2, at: Vec2) -> Vec2 {
        let steps = |cells: DVec2| cells * (self.map.cell_m / STEP_M);
        let half = self.half + POINT_HALF;
        let low = steps(node.as_dvec2() + half).as_ivec2() + 1;
        let high = steps((node + self.span).as_dvec2() - half).as_ivec2();
        let wanted = snap(DVec2::of(at).max(DVec2::ZERO));
        let inside = wanted.max(snap(low.as_dvec2() * STEP_M)).min(snap(high.as_dvec2() * STEP_M));
        // Beside a wall, the body may straddle two nodes and so need not move along it.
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

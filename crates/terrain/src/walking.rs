//! Walking in straight lines.

use glam::DVec2;
use throng_spatial::Vec2;

use crate::Terrain;
use crate::body::Body;
use crate::obstacles::clearance_m;
use crate::sweep::{POINT_HALF, cell_at};

/// A slide turns along at most this many faces.
const MAX_SLIDE_TURNS: usize = 3;
/// A body that has stopped this near to an obstacle is touching it.
const TOUCHING_M: f64 = 0.03;
/// A slide along an obstacle's face aims this far away from the face, so that rounding does not stop the slide.
const SLIDE_LIFT_M: f32 = 0.002;

impl Terrain {
    /// Whether an agent can stand at `at`. On open ground its centre need only be within the bounds.
    #[inline]
    pub fn is_free(&self, at: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).map_or_else(|| self.bounds().contains(at), |body| body.fits(at))
            && self.ground_obstacles().is_none_or(|obstacles| obstacles.fits(at, radius_m))
    }

    /// Whether nothing stops a straight walk. `from` may be too near a wall by up to the rounding of NPC positions.
    #[inline]
    pub fn can_walk(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).is_none_or(|body| body.blocked_at(from, to).is_none())
            && self
                .ground_obstacles()
                .is_none_or(|obstacles| obstacles.walk_stop(from, to, radius_m).is_none())
    }

    /// How far a straight walk gets. On open ground it heads for the nearest point within the bounds.
    #[inline]
    pub fn walk_towards(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        match (self.body(radius_m), self.ground_obstacles()) {
            (None, None) => self.bounds().clamp(to),
            (body, obstacles) => advance(from, body.map_or(self.bounds().clamp(to), |_| to), |from, to| {
                let at_wall = body.and_then(|body| body.blocked_at(from, to));
                earliest(at_wall, obstacles.and_then(|obstacles| obstacles.walk_stop(from, to, radius_m)))
            }),
        }
    }

    /// Walks straight until a wall or an obstacle is in the way, and then slides along it.
    ///
    /// An agent that starts too near a wall may move along the wall or away from it. A shut door or an obstacle does not
    /// block an agent whose centre is inside it.
    #[inline]
    pub fn slide(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        match (self.body(radius_m), self.ground_obstacles()) {
            (None, None) => self.bounds().clamp(to),
            (None, Some(_)) => self.slide_past(None, from, self.bounds().clamp(to), radius_m),
            (Some(body), None) if body.first_contact(body.sweep(from, to)).is_none() => to,
            (Some(body), _) => {
                body.leaving_doors(from, |body| self.slide_past(Some(body), from, to, radius_m))
            }
        }
    }

    fn slide_past(&self, body: Option<Body>, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        let obstacles = self.ground_obstacles();
        let stop = |from, to| {
            let at_wall = body.and_then(|body| body.slide_stop(from, to));
            earliest(at_wall, obstacles.and_then(|obstacles| obstacles.slide_stop(from, to, radius_m)))
        };
        let (mut at, mut aim) = (advance(from, to, stop), to);
        for _ in 0..MAX_SLIDE_TURNS {
            let opposes = |normal: DVec2| normal.dot((aim - at).as_dvec2()) < 0.0;
            let face = obstacles.and_then(|it| it.nearest(at, clearance_m(radius_m) + TOUCHING_M, opposes));
            let Some(normal) = face.map(|(_, normal)| normal.as_vec2()) else { break };
            let along = (aim - at).reject_from_normalized(normal);
            if along.dot(to - from) <= 0.0 {
                return at;
            }
            aim = self.bounds().clamp(at + along + normal * SLIDE_LIFT_M);
            at = advance(at, aim, stop);
        }
        // A grid's walls lie along the axes.
        if at == aim || body.is_none() {
            return at;
        }
        let across = advance(at, at.with_x(aim.x), stop);
        advance(across, across.with_y(aim.y), stop)
    }
}

fn earliest(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::min)
}

impl Body<'_> {
    /// Calls `query` with this body on a map where the shut doors that contain `at` are open.
    pub fn leaving_doors<T>(self, at: Vec2, query: impl FnOnce(Body) -> T) -> T {
        match self.shut_doors_at(at).next() {
            None => query(self),
            Some(_) => query(Body { doors: &self.doors.with_toggled(self.shut_doors_at(at)), ..self }),
        }
    }

    fn slide_stop(self, from: Vec2, to: Vec2) -> Option<f64> {
        let sweep = self.sweep(from, to);
        self.first_contact(if self.fits(from) {
            sweep
        } else {
            sweep.excluding_cells_behind(self.clearance(from))
        })
    }

    /// Approximately the largest half side that fits at `at`, found by bisection.
    fn clearance(self, at: Vec2) -> f64 {
        let (mut fitting, mut too_large) = (POINT_HALF, self.half);
        for _ in 0..16 {
            let half = (fitting + too_large) / 2.0;
            *(if (Body { half, ..self }).fits(at) { &mut fitting } else { &mut too_large }) = half;
        }
        fitting
    }

    pub fn shut_doors_at(self, at: Vec2) -> impl Iterator<Item = u32> {
        let cell = cell_at(self.map.in_cells(at));
        (self.map.walls.rows.doorways(cell.y).iter())
            .filter(move |doorway| doorway.cells.contains(&cell.x) && self.doors.is_shut(doorway.door))
            .map(|doorway| doorway.door)
    }
}

/// The last reachable point from `from` towards `to`. `stop` returns the fraction of a line at which it is blocked.
pub(crate) fn advance(from: Vec2, to: Vec2, stop: impl Fn(Vec2, Vec2) -> Option<f64>) -> Vec2 {
    let Some(fraction) = stop(from, to) else { return to };
    if fraction == 0.0 {
        return from;
    }
    let delta = to.as_dvec2() - from.as_dvec2();
    let (length_m, reached_m) = (delta.length(), delta.length() * fraction);
    // The point of contact may round into the obstacle, more so far from the origin or at a shallow angle. So back
    // off by growing distances until the point is clear.
    ([2e-4, 2e-3, 0.02, 0.2, 2.0].into_iter())
        .take_while(|&short_m| short_m < reached_m)
        .map(|short_m| (from.as_dvec2() + delta * ((reached_m - short_m) / length_m)).as_vec2())
        .find(|&end| stop(from, end).is_none())
        .unwrap_or(from)
}

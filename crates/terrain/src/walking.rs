//! Walking in straight lines.

use throng_spatial::Vec2;

use crate::Terrain;
use crate::body::Body;
use crate::sweep::{POINT_HALF, cell_at};

impl Terrain {
    /// Whether an agent can stand at `at`. On open ground its centre need only be within the bounds.
    #[inline]
    pub fn is_free(&self, at: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).map_or_else(|| self.bounds().contains(at), |body| body.fits(at))
    }

    /// Whether nothing stops a straight walk. `from` may be too near a wall by up to the rounding of NPC positions.
    #[inline]
    pub fn can_walk(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).is_none_or(|body| body.blocked_at(from, to).is_none())
    }

    /// How far a straight walk gets. On open ground it ends at the nearest point within the bounds.
    #[inline]
    pub fn walk_towards(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        match self.body(radius_m) {
            None => self.bounds().clamp(to),
            Some(body) => advance(from, to, |from, to| body.blocked_at(from, to)),
        }
    }

    /// Walks straight until an obstacle is in the way, and then slides along the obstacle.
    ///
    /// An agent that starts too near a wall may move along the wall or away from it. A shut door does not block an
    /// agent whose centre is inside the door.
    #[inline]
    pub fn slide(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        self.body(radius_m).map_or_else(|| self.bounds().clamp(to), |body| body.slide(from, to))
    }
}

impl Body<'_> {
    fn slide(self, from: Vec2, to: Vec2) -> Vec2 {
        if self.first_contact(self.sweep(from, to)).is_none() {
            return to;
        }
        if let Some(door) = self.shut_doors_at(from).next() {
            return Body { doors: &self.doors.with_toggled([door]), ..self }.slide(from, to);
        }
        let stop = |from, to| {
            let sweep = self.sweep(from, to);
            self.first_contact(if self.fits(from) {
                sweep
            } else {
                sweep.excluding_cells_behind(self.clearance(from))
            })
        };
        let touching = advance(from, to, stop);
        let across = advance(touching, touching.with_x(to.x), stop);
        advance(across, across.with_y(to.y), stop)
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

//! Walking in straight lines.

use throng_spatial::Vec2;

use crate::Terrain;
use crate::body::Body;
use crate::pair::DVec2;
use crate::sweep::{POINT_HALF, cell_at};

impl Terrain {
    /// Whether an agent can stand there. On open ground its centre need only be within the bounds.
    #[inline]
    pub fn is_free(&self, at: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).map_or_else(|| self.bounds().contains(at), |body| body.fits(at))
    }

    /// Whether nothing stops a straight walk. `from` may break its clearance by as much as NPCs' rounding does.
    #[inline]
    pub fn can_walk(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        self.body(radius_m).is_none_or(|body| body.stop(from, to).is_none())
    }

    /// How far a straight walk gets. On open ground it ends at the nearest point within the bounds.
    #[inline]
    pub fn walk_towards(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        match self.body(radius_m) {
            None => self.bounds().clamp(to),
            Some(body) => advance(from, to, |from, to| body.stop(from, to)),
        }
    }

    /// Walks straight until something is in the way, and then along it.
    ///
    /// One who starts too near a wall may move along it or away. A shut door does not hold one whose centre is in it.
    #[inline]
    pub fn slide(&self, from: Vec2, to: Vec2, radius_m: f32) -> Vec2 {
        self.body(radius_m).map_or_else(|| self.bounds().clamp(to), |body| body.slide(from, to))
    }
}

impl Body<'_> {
    fn slide(self, from: Vec2, to: Vec2) -> Vec2 {
        if self.contact(self.sweep(from, to)).is_none() {
            return to;
        }
        if let Some(door) = self.shut_doors_at(from).next() {
            return Body { doors: &self.doors.with_toggled([door]), ..self }.slide(from, to);
        }
        let stop = |from, to| {
            let sweep = self.sweep(from, to);
            self.contact(if self.fits(from) { sweep } else { sweep.leaving_behind(self.clearance(from)) })
        };
        let touching = advance(from, to, stop);
        let across = advance(touching, touching.with_x(to.x), stop);
        advance(across, across.with_y(to.y), stop)
    }

    /// Nearly the largest half side that fits at `at`.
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

/// The last point on the way that can be reached, where `stop` gives the share of a way that can.
pub(crate) fn advance(from: Vec2, to: Vec2, stop: impl Fn(Vec2, Vec2) -> Option<f64>) -> Vec2 {
    let Some(share) = stop(from, to) else { return to };
    if share == 0.0 {
        return from;
    }
    let way = DVec2::of(to) - DVec2::of(from);
    let (length_m, reached_m) = (way.length(), way.length() * share);
    // The point of contact itself may round to the wrong side, more so far from the origin or at a shallow angle.
    ([2e-4, 2e-3, 0.02, 0.2, 2.0].into_iter())
        .take_while(|&short_m| short_m < reached_m)
        .map(|short_m| (DVec2::of(from) + way * ((reached_m - short_m) / length_m)).as_vec2())
        .find(|&end| stop(from, end).is_none())
        .unwrap_or(from)
}

//! Standing, walking and seeing among obstacles.

use glam::DVec2;
use throng_spatial::{Rect, Vec2, Vec3};

use super::ObstacleIndex;
use super::outline::SEAM_M;
use crate::body::{SLACK_M, TOUCH_M};

/// A body with a smaller radius is a point, which callers use to ask about the obstacles themselves.
const POINT_RADIUS_M: f32 = 0.05;
/// Other bodies keep at least this far from obstacles, so that rounding cannot take their centres inside.
pub(crate) const MIN_CLEARANCE_M: f64 = 2.0 * SLACK_M;
const MAX_CLEARANCE_M: f64 = 32.0;

/// How far the centre of a body stays from obstacles.
pub(crate) fn clearance_m(radius_m: f32) -> f64 {
    if radius_m >= POINT_RADIUS_M {
        (f64::from(radius_m) - TOUCH_M).clamp(MIN_CLEARANCE_M, MAX_CLEARANCE_M)
    } else {
        f64::from(radius_m).max(SEAM_M)
    }
}

fn line(from: Vec2, to: Vec2) -> (DVec2, DVec2) {
    (from.as_dvec2(), to.as_dvec2() - from.as_dvec2())
}

impl ObstacleIndex {
    /// The separation from the nearest obstacle within `within_m`, among those whose normal `accepts`.
    pub fn nearest(&self, at: Vec2, within_m: f64, accepts: impl Fn(DVec2) -> bool) -> Option<(f64, DVec2)> {
        let mut best: Option<(f64, u64, DVec2)> = None;
        self.for_each_in(Rect::around(at, (within_m + 8.0 * SEAM_M) as f32), |outline| {
            let (distance_m, normal) = outline.separation(at.as_dvec2());
            let is_nearest = best.is_none_or(|(least_m, id, _)| (distance_m, outline.id) < (least_m, id));
            if distance_m < within_m && is_nearest && accepts(normal) {
                best = Some((distance_m, outline.id, normal));
            }
        });
        best.map(|(distance_m, _, normal)| (distance_m, normal))
    }

    pub fn fits(&self, at: Vec2, radius_m: f32) -> bool {
        self.nearest(at, clearance_m(radius_m), |_| true).is_none()
    }

    /// The fraction of a straight walk at which an obstacle stops a body.
    pub fn walk_stop(&self, from: Vec2, to: Vec2, radius_m: f32) -> Option<f64> {
        let ((start, delta), clearance_m) = (line(from, to), clearance_m(radius_m));
        self.first_stop((from, to), clearance_m, |outline| outline.walk_stop(start, delta, clearance_m))
    }

    pub fn slide_stop(&self, from: Vec2, to: Vec2, radius_m: f32) -> Option<f64> {
        let ((start, delta), clearance_m) = (line(from, to), clearance_m(radius_m));
        self.first_stop((from, to), clearance_m, |outline| outline.slide_stop(start, delta, clearance_m))
    }

    /// Whether a body that does not fit at `from` can get clear by a move to `to`. The move may halve the body's
    /// distance from an obstacle, but crosses only those that contain the body's centre.
    pub fn can_escape(&self, from: Vec2, to: Vec2, radius_m: f32) -> bool {
        let ((start, delta), clearance_m) = (line(from, to), clearance_m(radius_m));
        let stop = self.first_stop((from, to), clearance_m, |outline| {
            let distance_m = Some(outline.separation(start).0).filter(|&distance_m| distance_m >= 0.0)?;
            outline.contact(start, delta, distance_m.min(clearance_m) / 2.0)
        });
        stop.is_none()
    }

    /// The fraction of a ray at which an obstacle stops it.
    pub fn sight_stop(&self, from: Vec3, to: Vec3, uses_heights: bool) -> Option<f64> {
        let ends = (from.truncate(), to.truncate());
        let [from, to] = [from, to].map(|it| if uses_heights { it } else { it.with_z(0.0) }.as_dvec3());
        self.first_stop(ends, SEAM_M, |outline| outline.sight_stop(from, to - from, uses_heights))
    }
}

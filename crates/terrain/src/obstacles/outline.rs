//! The exact geometry of one obstacle. A body is a circle here, so a gap is as wide whichever way it is turned.

use glam::{DVec2, DVec3};
use throng_spatial::{Footprint, Obstacle, Rect, Vec2};

use crate::body::SLACK_M;

/// Obstacles are this much larger for sight and for points, so that two that touch are sealed however their positions
/// were rounded.
pub(crate) const SEAM_M: f64 = 0.004;

/// This much of each end of a line of sight is not tested, so that a point on an obstacle's face can be seen.
const FACE_M: f64 = 0.02;

/// The cosine of 45 degrees. No position on a walk that leaves a face at least so steeply is rounded towards the face.
const STEEP: f64 = 0.7;

/// A box with rounded corners, which covers both kinds of footprint.
#[derive(Clone, Copy)]
pub(crate) struct Outline {
    pub id: u64,
    pub bounds: Rect,
    pub blocks_sight: bool,
    pub is_breakable: bool,
    centre: Vec2,
    /// The direction of the box's own x axis.
    axis: DVec2,
    half: Vec2,
    rounding_m: f32,
    low_m: f32,
    high_m: f32,
}

impl Outline {
    pub fn new(obstacle: &Obstacle) -> Outline {
        let &Obstacle { id, centre, low_m, high_m, blocks_sight, .. } = obstacle;
        let (half, angle, rounding_m) = match obstacle.footprint {
            Footprint::Box { size, angle } => (size / 2.0, angle, 0.0),
            Footprint::Circle { radius_m } => (Vec2::ZERO, 0.0, radius_m),
        };
        let (bounds, is_breakable) = (obstacle.bounds(), obstacle.health.is_some());
        let axis = DVec2::from_angle(angle.into());
        Outline { id, bounds, blocks_sight, is_breakable, centre, axis, half, rounding_m, low_m, high_m }
    }

    fn turned(&self, vector: DVec2) -> DVec2 {
        DVec2::new(self.axis.dot(vector), self.axis.perp_dot(vector))
    }

    /// The distance from the edge to `point`, which is negative inside, and the direction in which it grows fastest.
    pub fn separation(&self, point: DVec2) -> (f64, DVec2) {
        let local = self.turned(point - self.centre.as_dvec2());
        let beyond = local.abs() - self.half.as_dvec2();
        let outside = beyond.max(DVec2::ZERO);
        let (distance_m, normal) = match outside.length() {
            0.0 if beyond.x > beyond.y => (beyond.x, DVec2::X),
            0.0 => (beyond.y, DVec2::Y),
            length_m => (length_m, outside / length_m),
        };
        (distance_m - f64::from(self.rounding_m), self.axis.rotate(normal * local.signum()))
    }

    /// The multiples of `delta` between which the endless line through `from` is within `clearance_m`.
    pub fn span(&self, from: DVec2, delta: DVec2, clearance_m: f64) -> Option<(f64, f64)> {
        if delta == DVec2::ZERO {
            return (self.separation(from).0 < clearance_m).then_some((f64::NEG_INFINITY, f64::INFINITY));
        }
        let (from, delta) = (self.turned(from - self.centre.as_dvec2()), self.turned(delta));
        let (half, radius) = (self.half.as_dvec2(), clearance_m + f64::from(self.rounding_m));
        let across = slab(from.x, delta.x, -half.x - radius, half.x + radius)?;
        let (enters, leaves) = overlap(across, slab(from.y, delta.y, -half.y - radius, half.y + radius)?)?;
        // Where the line meets the enlarged box at a corner, the corner's circle decides instead.
        let at_corner = |fraction: f64, side: f64| {
            let point = from + delta * fraction;
            if point.abs().cmplt(half).any() {
                return Some(fraction);
            }
            let (offset, squared) = (from - half * point.signum(), delta.length_squared());
            let room = radius * radius * squared - offset.perp_dot(delta) * offset.perp_dot(delta);
            (room > 0.0).then(|| (side * room.sqrt() - offset.dot(delta)) / squared)
        };
        Some((at_corner(enters, -1.0)?, at_corner(leaves, 1.0)?))
    }

    /// The fraction of `delta` at which a body that starts clear comes within `clearance_m`.
    pub fn contact(&self, from: DVec2, delta: DVec2, clearance_m: f64) -> Option<f64> {
        Some(overlap(self.span(from, delta, clearance_m)?, (0.0, 1.0))?.0)
    }

    /// The fraction of `delta` at which an NPC's walk stops.
    ///
    /// A body that rounding has pushed into the clearance may walk on if it gets no nearer. Along a turned face each
    /// stop may round it nearer again, so past [`SLACK_M`] it must leave steeply. Its centre thus never enters.
    pub fn walk_stop(&self, from: DVec2, delta: DVec2, clearance_m: f64) -> Option<f64> {
        let fraction = self.contact(from, delta, clearance_m)?;
        if fraction > 0.0 {
            return Some(fraction);
        }
        let (distance_m, normal) = self.separation(from);
        let least = if clearance_m - distance_m > SLACK_M { STEEP } else { -1e-9 };
        (distance_m < 0.0 || delta.normalize_or_zero().dot(normal) < least).then_some(0.0)
    }

    /// The fraction of `delta` at which a slide stops. Only a body whose centre is inside may move freely.
    pub fn slide_stop(&self, from: DVec2, delta: DVec2, clearance_m: f64) -> Option<f64> {
        let fraction = self.contact(from, delta, clearance_m)?;
        let (distance_m, normal) = self.separation(from);
        (fraction > 0.0 || distance_m >= 0.0 && delta.dot(normal) < 0.0).then_some(fraction)
    }

    /// The fraction of `delta` at which a ray stops.
    pub fn sight_stop(&self, from: DVec3, delta: DVec3, uses_heights: bool) -> Option<f64> {
        let mut span = self.blocks_sight.then(|| self.span(from.truncate(), delta.truncate(), SEAM_M))??;
        if uses_heights {
            let (low_m, high_m) = (f64::from(self.low_m) - SEAM_M, f64::from(self.high_m) + SEAM_M);
            span = overlap(span, slab(from.z, delta.z, low_m, high_m)?)?;
        }
        let untested = FACE_M / delta.length();
        overlap(span, (untested, 1.0 - untested)).map(|_| span.0.max(0.0))
    }
}

/// The multiples of `delta` between which `from` plus that multiple is from `low` to `high`.
pub(super) fn slab(from: f64, delta: f64, low: f64, high: f64) -> Option<(f64, f64)> {
    if delta == 0.0 {
        return (low < from && from < high).then_some((f64::NEG_INFINITY, f64::INFINITY));
    }
    let (one, other) = ((low - from) / delta, (high - from) / delta);
    Some((one.min(other), one.max(other)))
}

pub(super) fn overlap(one: (f64, f64), other: (f64, f64)) -> Option<(f64, f64)> {
    Some((one.0.max(other.0), one.1.min(other.1))).filter(|(start, end)| start < end)
}

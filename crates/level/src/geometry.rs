//! Boxes, and geometry on the ground plane.

use glam::{Vec2, Vec3};
use smallvec::SmallVec;
use throng_spatial::MAX_COORDINATE_M;

/// Every stored point lies on a grid this fine, so that the encoding can hold whole numbers and lose nothing.
pub(crate) const UNITS_PER_METRE: f32 = 1024.0;

/// The corners of a convex polygon.
pub(crate) type Corners = SmallVec<[Vec3; 6]>;

/// A box whose sides are parallel to the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Box3 {
    pub min: Vec3,
    pub max: Vec3,
}

impl Box3 {
    pub(crate) const EMPTY: Box3 = Box3 { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    /// The box with these opposite corners.
    pub fn between(one: Vec3, other: Vec3) -> Box3 {
        Box3 { min: one.min(other), max: one.max(other) }
    }

    pub(crate) fn around(points: impl IntoIterator<Item = Vec3>) -> Box3 {
        points.into_iter().fold(Box3::EMPTY, |bounds, point| bounds.union(Box3 { min: point, max: point }))
    }

    #[inline]
    pub fn contains(self, point: Vec3) -> bool {
        self.overlaps(Box3 { min: point, max: point })
    }

    pub fn size(self) -> Vec3 {
        self.max - self.min
    }

    #[inline]
    pub(crate) fn overlaps(self, other: Box3) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }

    #[inline]
    pub(crate) fn union(self, other: Box3) -> Box3 {
        Box3 { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub(crate) fn grown(self, across_m: f32, up_and_down_m: f32) -> Box3 {
        let margin = Vec3::new(across_m, across_m, up_and_down_m);
        Box3 { min: self.min - margin, max: self.max + margin }
    }
}

/// False for NaN too.
pub(crate) fn is_in_range(point: Vec3) -> bool {
    point.abs().cmple(Vec3::splat(MAX_COORDINATE_M)).all()
}

/// The nearest point of the grid of stored points.
#[inline]
pub(crate) fn quantized(point: Vec3) -> Vec3 {
    let units = point * UNITS_PER_METRE;
    (units + Vec3::splat(0.5).copysign(units)).as_ivec3().as_vec3() / UNITS_PER_METRE
}

/// Each edge of a polygon. Edge `i` starts at corner `i`.
#[inline]
pub(crate) fn edges(corners: &[Vec3]) -> impl Iterator<Item = (Vec3, Vec3)> {
    (0..corners.len()).map(|at| (corners[at], corners[if at + 1 == corners.len() { 0 } else { at + 1 }]))
}

/// The area seen from above. It is positive if `perp_dot` of each edge with the next is positive.
pub(crate) fn signed_area(corners: &[Vec3]) -> f32 {
    let offset = |corner: Vec3| (corner - corners[0]).truncate();
    edges(corners).map(|(start, end)| offset(start).perp_dot(offset(end))).sum::<f32>() / 2.0
}

pub(crate) fn centre(corners: &[Vec3]) -> Vec3 {
    corners.iter().sum::<Vec3>() / corners.len() as f32
}

/// Counts crossings, so that the answer is right even if rounding has left the polygon slightly concave.
#[inline]
pub(crate) fn contains(corners: &[Vec3], at: Vec2) -> bool {
    let crosses = |&(start, end): &(Vec3, Vec3)| {
        let (start, end) = (start.truncate() - at, end.truncate() - at);
        (start.y > 0.0) != (end.y > 0.0) && (start.perp_dot(end) > 0.0) == (end.y > 0.0)
    };
    edges(corners).filter(crosses).count() % 2 == 1
}

/// The point of a polygon that is nearest to `at`, seen from above.
pub(crate) fn nearest_in(corners: &[Vec3], at: Vec2) -> Vec2 {
    if contains(corners, at) {
        return at;
    }
    let mut best = (f32::INFINITY, corners[0].truncate());
    for (start, end) in edges(corners) {
        let point = nearest_on_segment(start.truncate(), end.truncate(), at);
        if point.distance_squared(at) < best.0 {
            best = (point.distance_squared(at), point);
        }
    }
    best.1
}

/// The fraction of the way from `start` to `end` that is nearest to `point`.
#[inline]
pub(crate) fn nearest_fraction(start: Vec2, end: Vec2, point: Vec2) -> f32 {
    let along = end - start;
    ((point - start).dot(along) / along.length_squared().max(1e-12)).clamp(0.0, 1.0)
}

#[inline]
pub(crate) fn nearest_on_segment(start: Vec2, end: Vec2, point: Vec2) -> Vec2 {
    start + (end - start) * nearest_fraction(start, end, point)
}

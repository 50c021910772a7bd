//! Convex shapes, and cutting polygons along their sides.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};
use throng_spatial::{Footprint, Obstacle, Rect};

use crate::blocking::blocked_heights;
use crate::geometry::{Box3, Corners, edges};

/// A polygon that reaches no farther than this across a line is not cut, which avoids slivers.
const ON_SIDE_M: f32 = 0.01;
/// A footprint grows by at least this much. A body may stand 0.15 m off the mesh, and must still be nearest to its own
/// side of the thinnest fence.
const MIN_GROWTH_M: f32 = 0.2;
/// A grown footprint has enough straight sides to keep its corners this near the exact, rounded outline.
const MAX_EXCESS_M: f32 = 0.18;
const MAX_SIDES: u8 = 64;

/// No point of a footprint that is grown for this radius is farther from the footprint.
pub(crate) fn max_clearance_m(radius_m: f32) -> f32 {
    radius_m.max(MIN_GROWTH_M) + MAX_EXCESS_M
}

/// A line on the ground. Its outside is where `normal` points.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side {
    pub point: Vec2,
    pub normal: Vec2,
}

/// A polygon that is cut in two.
pub(super) struct Halves {
    pub side: Side,
    /// The inside and the outside.
    pub parts: [Corners; 2],
    /// The edge that the parts share, in the order of the inside's corners.
    pub seam: [Vec3; 2],
}

impl Side {
    #[inline]
    pub fn beyond_m(self, point: Vec3) -> f32 {
        self.normal.dot(point.truncate() - self.point)
    }

    /// 0 for a point inside, and 1 for a point outside.
    #[inline]
    pub fn half(self, point: Vec3) -> usize {
        usize::from(self.beyond_m(point) > 0.0)
    }

    /// The polygon must have corners on both sides.
    pub fn cut(self, corners: &[Vec3]) -> Halves {
        let (mut parts, mut crossings) = ([Corners::new(), Corners::new()], Corners::new());
        for (start, end) in edges(corners) {
            parts[self.half(start)].push(start);
            if self.half(start) != self.half(end) {
                let (from_m, to_m) = (self.beyond_m(start), self.beyond_m(end));
                let crossing = start + (end - start) * (from_m / (from_m - to_m));
                parts.iter_mut().chain([&mut crossings]).for_each(|corners| corners.push(crossing));
            }
        }
        parts.iter_mut().for_each(Corners::dedup);
        let along = |point: &Vec3| self.normal.perp_dot(point.truncate() - self.point);
        crossings.sort_by(|a, b| along(a).total_cmp(&along(b)));
        Halves { side: self, parts, seam: [crossings[0], crossings[crossings.len() - 1]] }
    }
}

/// A convex area of the ground, and a range of heights.
pub(crate) struct Shape {
    sides: Vec<Side>,
    pub bounds: Box3,
}

impl Shape {
    /// Where the feet of a body cannot be.
    pub(super) fn blocked_by(obstacle: &Obstacle, radius_m: f32) -> Shape {
        let growth_m = radius_m.max(MIN_GROWTH_M);
        // Either footprint is a box with rounded corners. The box of a circle has no size.
        let (half, angle, rounding_m, mut count) = match obstacle.footprint {
            Footprint::Box { size, angle } => (size / 2.0, angle, growth_m, 4),
            Footprint::Circle { radius_m } => (Vec2::ZERO, 0.0, radius_m + growth_m, 8),
        };
        let excess_m = |count: u8| rounding_m / libm::cosf(TAU / 2.0 / f32::from(count)) - rounding_m;
        while count < MAX_SIDES && excess_m(count) > MAX_EXCESS_M {
            count *= 2;
        }
        let direction = |angle: f32| Vec2::new(libm::cosf(angle), libm::sinf(angle));
        let (axis, mut sides) = (direction(angle), Vec::with_capacity(count.into()));
        for number in 0..count / 4 {
            let first = direction(TAU * f32::from(number) / f32::from(count));
            for local in [first, -first, first.perp(), -first.perp()] {
                let normal = axis.rotate(local);
                let point = obstacle.centre + normal * (local.abs().dot(half) + rounding_m);
                sides.push(Side { point, normal });
            }
        }
        let (rect, heights) = (obstacle.bounds(), blocked_heights(obstacle.low_m, obstacle.high_m));
        let bounds = Box3 { min: rect.min.extend(*heights.start()), max: rect.max.extend(*heights.end()) };
        Shape { sides, bounds: bounds.grown(growth_m + excess_m(count), 0.0) }
    }

    /// A rectangle, at every height.
    pub fn of_rect(rect: Rect) -> Shape {
        let sides =
            [(rect.min, Vec2::NEG_X), (rect.min, Vec2::NEG_Y), (rect.max, Vec2::X), (rect.max, Vec2::Y)];
        Shape {
            sides: sides.map(|(point, normal)| Side { point, normal }).into(),
            bounds: Box3 { min: rect.min.extend(f32::NEG_INFINITY), max: rect.max.extend(f32::INFINITY) },
        }
    }

    /// Whether the bounds of a polygon overlap those of the shape, seen from above.
    pub(super) fn is_near(&self, corners: &[Vec3]) -> bool {
        Box3::around(corners.iter().copied()).grown(0.0, f32::INFINITY).overlaps(self.bounds)
    }

    /// The part of a polygon that is inside the shape, seen from above.
    pub fn overlap(&self, corners: &[Vec3]) -> Option<Corners> {
        let last = self.cuts(corners)?.pop();
        Some(last.map_or_else(|| corners.into(), |Halves { parts: [inside, _], .. }| inside))
    }

    /// The cuts that leave only what is inside the shape, each made in the inside of the last. `None` if nothing is inside.
    pub(super) fn cuts(&self, corners: &[Vec3]) -> Option<Vec<Halves>> {
        if !self.is_near(corners) {
            return None;
        }
        let mut cuts: Vec<Halves> = Vec::new();
        for side in &self.sides {
            let inside = cuts.last().map_or(corners, |halves| &halves.parts[0]);
            if !inside.iter().any(|&corner| side.beyond_m(corner) < -ON_SIDE_M) {
                return None;
            }
            if inside.iter().any(|&corner| side.beyond_m(corner) > ON_SIDE_M) {
                cuts.push(side.cut(inside));
            }
        }
        Some(cuts)
    }
}

//! Axis-aligned rectangles.

use glam::Vec2;

/// A box on the ground, edges included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub min: Vec2,
    pub max: Vec2,
}

impl Rect {
    /// The point at which a ray from `from`, which is inside, leaves the rectangle.
    pub fn exit(self, from: Vec2, heading: Vec2) -> Vec2 {
        let edges = Vec2::select(heading.cmpgt(Vec2::ZERO), self.max, self.min);
        let distances = Vec2::select(heading.cmpeq(Vec2::ZERO), Vec2::INFINITY, (edges - from) / heading);
        self.clamp(from + heading * distances.min_element())
    }

    /// Contains nothing, and grows to fit whatever is added.
    pub const EMPTY: Rect = Rect { min: Vec2::INFINITY, max: Vec2::NEG_INFINITY };

    #[inline]
    pub fn new(min: Vec2, max: Vec2) -> Rect {
        Rect { min, max }
    }

    #[inline]
    pub fn around(centre: Vec2, half_width: f32) -> Rect {
        Rect { min: centre - half_width, max: centre + half_width }
    }

    #[inline]
    pub fn size(self) -> Vec2 {
        self.max - self.min
    }

    #[inline]
    pub fn centre(self) -> Vec2 {
        (self.min + self.max) / 2.0
    }

    #[inline]
    pub fn padded(self, by: f32) -> Rect {
        Rect { min: self.min - by, max: self.max + by }
    }

    #[inline]
    pub fn union(self, other: Rect) -> Rect {
        Rect { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn including(self, point: Vec2) -> Rect {
        Rect { min: self.min.min(point), max: self.max.max(point) }
    }

    #[inline]
    pub fn contains(self, point: Vec2) -> bool {
        // `&` rather than `&&`: these tests are unpredictable, and branches cost more than they save.
        (point.x >= self.min.x) & (point.x <= self.max.x) & (point.y >= self.min.y) & (point.y <= self.max.y)
    }

    #[inline]
    pub fn covers(self, other: Rect) -> bool {
        self.contains(other.min) & self.contains(other.max)
    }

    #[inline]
    pub fn overlaps(self, other: Rect) -> bool {
        (self.min.x <= other.max.x)
            & (other.min.x <= self.max.x)
            & (self.min.y <= other.max.y)
            & (other.min.y <= self.max.y)
    }

    /// The point of the box nearest to `point`.
    #[inline]
    pub fn clamp(self, point: Vec2) -> Vec2 {
        point.max(self.min).min(self.max)
    }
}

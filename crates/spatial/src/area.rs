//! Rectangles with a range of heights, which picks among stacked floors.

use glam::Vec3;

use crate::Rect;

/// A walkable surface lies a little above or below the floor that a designer measured.
const HEIGHT_SLACK_M: f32 = 0.5;

/// The floors within a rectangle and a range of heights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub rect: Rect,
    /// Both limits are infinite in an area that takes in every floor.
    pub low_m: f32,
    pub high_m: f32,
}

impl From<Rect> for Area {
    fn from(rect: Rect) -> Area {
        Area { rect, low_m: f32::NEG_INFINITY, high_m: f32::INFINITY }
    }
}

impl Area {
    #[inline]
    pub fn contains(self, point: Vec3) -> bool {
        self.rect.contains(point.truncate()) && self.contains_height(point.z)
    }

    #[inline]
    pub fn contains_height(self, height_m: f32) -> bool {
        (self.low_m - HEIGHT_SLACK_M..=self.high_m + HEIGHT_SLACK_M).contains(&height_m)
    }

    /// False for an area that takes in every floor.
    pub fn has_heights(self) -> bool {
        self.low_m.is_finite() && self.high_m.is_finite()
    }

    /// At height 0 if the area takes in every floor.
    pub fn centre(self) -> Vec3 {
        self.rect.centre().extend(if self.has_heights() { self.low_m.midpoint(self.high_m) } else { 0.0 })
    }
}

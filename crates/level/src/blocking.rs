//! What a shut door and an obstacle have in common: each is a blocker, and the same rules hold for both.

use std::ops::RangeInclusive;

use crate::mesh::SAME_FLOOR_M;

/// A floor this near the top of a blocker lies on the blocker, and is not blocked.
const ON_TOP_M: f32 = 0.3;

/// Something that keeps bodies off a polygon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blocker {
    /// A shut door, by its index.
    Door(u16),
    /// An obstacle, by its id.
    Obstacle(u64),
}

/// The heights of the floors that are blocked by something with this bottom and top.
pub(crate) fn blocked_heights(low_m: f32, high_m: f32) -> RangeInclusive<f32> {
    low_m - SAME_FLOOR_M..=(high_m - ON_TOP_M).max(low_m + ON_TOP_M)
}

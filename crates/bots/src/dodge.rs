//! How a bot keeps out of telegraphs.

use std::f32::consts::TAU;

use throng_client::{Rect, Telegraph, Vec2};

/// A bot keeps this far from a shape, which allows for its body.
const MARGIN_M: f32 = 1.0;
/// About how far a bot walks between deciding to stop and stopping.
const STOPPING_M: f32 = 2.0;
const DIRECTIONS: u8 = 16;
const FARTHEST_ESCAPE_M: u8 = 12;

/// The telegraphs that hurt.
pub struct Dangers {
    pub shapes: Vec<Telegraph>,
    /// The shapes are in the units of the world's engine.
    pub units_per_metre: f32,
}

/// The direction to walk in: the shortest way out of the shapes that the bot is in, or else `wanted`, unless `wanted`
/// leads into a shape.
pub fn steer(position: Vec2, wanted: Vec2, dangers: &Dangers, bounds: Rect) -> Vec2 {
    let is_safe = |point: Vec2| {
        dangers.shapes.iter().all(|shape| shape.distance_m(point * dangers.units_per_metre) > MARGIN_M)
    };
    if is_safe(position) {
        return if is_safe(position + wanted * STOPPING_M) { wanted } else { Vec2::ZERO };
    }
    let directions = (0..DIRECTIONS).map(|n| Vec2::from_angle(TAU * f32::from(n) / f32::from(DIRECTIONS)));
    let mut steps =
        (1..=FARTHEST_ESCAPE_M).flat_map(|metres| directions.clone().map(move |it| it * f32::from(metres)));
    let escape = steps.find(|&step| bounds.contains(position + step) && is_safe(position + step));
    escape.map_or(wanted, Vec2::normalize)
}

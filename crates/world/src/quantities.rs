//! Readers for the quantities that many keys take, converted to the simulation's units.

use std::ops::RangeInclusive;

use throng_spatial::{TickRate, Vec2};

use crate::limits;
use crate::syntax::{Unit, Value};

pub fn read_fraction(value: Value) -> Option<f32> {
    value
        .amount(Unit::Percentage, Unit::Percentage.limits())
        .map(|percent| Unit::Percentage.simulated(percent))
}

pub fn read_points(value: Value) -> Option<f32> {
    value.amount(Unit::Plain, Unit::Plain.limits()).map(|points| points as f32)
}

pub fn read_range(value: Value) -> Option<f32> {
    value.metres(0.0..=limits::RANGE_M)
}

/// Reads a duration as ticks. Unlike most durations, a delay may be zero ticks.
pub fn read_delay(value: Value, rate: TickRate) -> Option<u32> {
    value.seconds().map(|seconds| if seconds == 0.0 { 0 } else { rate.ticks(seconds as f32) })
}

/// Reads the side of a square, or `[width, height]`.
pub fn read_size(value: Value, allowed_m: RangeInclusive<f64>) -> Option<Vec2> {
    let side = |side: Value| side.metres(allowed_m.clone());
    match value.as_list().as_deref() {
        None => side(value).map(Vec2::splat),
        Some(&[width, height]) => side(width).zip(side(height)).map(Vec2::from),
        Some(_) => value.mismatch("a distance or `[width, height]`"),
    }
}

/// Reads a duration as ticks, at least one.
pub fn read_ticks(value: Value, rate: TickRate) -> Option<u32> {
    value.seconds().map(|seconds| rate.ticks(seconds as f32))
}

pub fn read_degrees(value: Value) -> Option<f32> {
    parse_degrees(value.as_text().unwrap_or_default())
        .filter(|degrees| (1.0..=360.0).contains(degrees))
        .or_else(|| value.mismatch("an angle from `1deg` to `360deg`"))
}

/// Reads a rate of turning, in degrees a second.
pub fn read_turn_rate(value: Value) -> Option<f32> {
    let angle = value.as_text().and_then(|text| text.strip_suffix("/s").or(text.strip_suffix("/S")));
    angle
        .and_then(parse_degrees)
        .filter(|degrees| (1.0..=limits::TURN_DEG_PER_S).contains(degrees))
        .or_else(|| value.mismatch(&format!("a rate from `1deg/s` to `{}deg/s`", limits::TURN_DEG_PER_S)))
}

fn parse_degrees(text: &str) -> Option<f32> {
    text.to_ascii_lowercase().trim_end_matches("deg").trim_end_matches('°').trim().parse().ok()
}

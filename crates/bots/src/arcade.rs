//! How a bot flies in the arcade.

use throng_client::Vec2;

/// A bot this far to the side of its target flies at full speed. A nearer bot slows down, or it would overshoot
/// between thinks.
const FULL_SPEED_M: f32 = 150.0;
/// When choosing a target, the cost of a metre ahead relative to a metre sideways.
const DISTANCE_WEIGHT: f32 = 0.25;

/// Steers to line up with the enemy ahead that has the lowest cost. `enemies` are offsets from the bot.
pub fn steer(enemies: impl Iterator<Item = Vec2>) -> Vec2 {
    let cost = |offset: &Vec2| offset.y.abs() + DISTANCE_WEIGHT * offset.x;
    let best = enemies.filter(|offset| offset.x > 0.0).min_by(|a, b| cost(a).total_cmp(&cost(b)));
    best.map_or(Vec2::ZERO, |offset| Vec2::Y * (offset.y / FULL_SPEED_M).clamp(-1.0, 1.0))
}

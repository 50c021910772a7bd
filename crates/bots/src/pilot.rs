//! How a bot flies in the arcade.

use throng_client::Vec2;

/// This far from an enemy's line it flies at full speed. Nearer it eases off, or it would overshoot between thoughts.
const FULL_SPEED_M: f32 = 150.0;
/// How much a metre ahead counts against an enemy, beside a metre to one side.
const DISTANCE_WEIGHT: f32 = 0.25;

/// Lines up with the handiest enemy ahead. `enemies` are offsets from the bot.
pub fn steer(enemies: impl Iterator<Item = Vec2>) -> Vec2 {
    let cost = |offset: &Vec2| offset.y.abs() + DISTANCE_WEIGHT * offset.x;
    let handiest = enemies.filter(|offset| offset.x > 0.0).min_by(|a, b| cost(a).total_cmp(&cost(b)));
    handiest.map_or(Vec2::ZERO, |offset| Vec2::Y * (offset.y / FULL_SPEED_M).clamp(-1.0, 1.0))
}

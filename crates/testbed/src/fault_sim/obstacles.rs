//! The game server's commands about obstacles: long, weak fences across the patrols' routes and the regions' borders.

use std::ops::RangeInclusive;

use throng_proto::game::{ObstacleChanges, ObstacleDamage};
use throng_spatial::{Footprint, Obstacle, Vec2};

use super::world::SIDE_M;
use crate::rng::Rng;

/// Few enough that commands keep meeting on one id.
pub const OBSTACLE_IDS: RangeInclusive<u64> = 1..=4;

/// A command damages at most one obstacle, with its own number as the attacker, so a hit identifies its command. Health
/// and damage are whole numbers, which add up exactly.
pub fn random_obstacle_changes(rng: &mut Rng, command: u64) -> ObstacleChanges {
    let mut changes = ObstacleChanges::default();
    for id in OBSTACLE_IDS {
        match rng.below(16) {
            0..3 => changes.place.push(random_fence(rng, id).into()),
            3 => changes.remove.push(id),
            _ => {}
        }
    }
    if changes.count() == 0 || rng.chance(0.3) {
        let id = 1 + rng.below(*OBSTACLE_IDS.end());
        changes.damage.push(ObstacleDamage { id, amount: (1 + rng.below(3)) as f32, attacker: command });
    }
    changes
}

/// A fence that is quicker to break than to walk round.
fn random_fence(rng: &mut Rng, id: u64) -> Obstacle {
    let centre = Vec2::new(rng.between(-10.0..10.0), rng.between(-10.0..10.0)) + SIDE_M / 2.0;
    let size = if rng.chance(0.5) { Vec2::new(120.0, 0.5) } else { Vec2::new(0.5, 120.0) };
    let fence = Obstacle::new(id, centre, Footprint::Box { size, angle: 0.0 });
    Obstacle { blocks_sight: rng.chance(0.5), ..fence.with_health((2 + rng.below(6)) as f32) }
}

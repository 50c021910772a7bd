//! Recently disconnected players. A player whose gateway died comes back with the same position, health and score.

use std::collections::BTreeMap;

use crate::avatar::{Avatar, HOME};
use crate::rules::Rules;
use crate::space_terrain::SpaceTerrain;

const KEPT_S: f32 = 60.0;
/// The most players that a world holds.
const MAX_DISCONNECTED: usize = 16_384;

/// Each disconnected player's avatar, with the tick at which the player left.
#[derive(Default)]
pub struct DisconnectedPlayers(BTreeMap<u64, (Avatar, u64)>);

impl DisconnectedPlayers {
    /// Saves a leaving player's avatar. A player who leaves during an arcade round is not saved, and starts afresh.
    pub fn keep(&mut self, tick: u64, avatar: Avatar) {
        if avatar.space == HOME && self.0.len() < MAX_DISCONNECTED {
            self.0.insert(avatar.id, (avatar, tick));
        }
    }

    pub fn take(&mut self, player: u64, rules: &Rules, home: &SpaceTerrain) -> Option<Avatar> {
        let (mut avatar, _) = self.0.remove(&player)?;
        // A door may have shut on that position in the meantime.
        avatar.move_to_free_ground(rules, home);
        Some(avatar)
    }

    pub fn step(&mut self, rules: &Rules, tick: u64) {
        self.0.retain(|_, (_, left_at)| tick < *left_at + rules.ticks(KEPT_S));
    }
}

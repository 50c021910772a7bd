//! Players who have left of late. One whose gateway died comes back to the same place, health and score.

use std::collections::BTreeMap;

use crate::avatar::{Avatar, HOME};
use crate::ground::Ground;
use crate::rules::Rules;

const KEPT_S: f32 = 60.0;
/// As many as a world holds players.
const MAX_ABSENTEES: usize = 16_384;

/// Each with the tick at which it left.
#[derive(Default)]
pub struct Absentees(BTreeMap<u64, (Avatar, u64)>);

impl Absentees {
    /// One who leaves a round of the arcade has given up their seat, and starts afresh.
    pub fn keep(&mut self, tick: u64, avatar: Avatar) {
        if avatar.space == HOME && self.0.len() < MAX_ABSENTEES {
            self.0.insert(avatar.id, (avatar, tick));
        }
    }

    pub fn take(&mut self, player: u64, rules: &Rules, home: &Ground) -> Option<Avatar> {
        let (mut avatar, _) = self.0.remove(&player)?;
        avatar.forget_stream();
        // A door may have shut there since.
        avatar.position = home.free_near(avatar.position, rules.player_radius_m());
        Some(avatar)
    }

    pub fn step(&mut self, rules: &Rules, tick: u64) {
        self.0.retain(|_, (_, left_at)| tick < *left_at + rules.ticks(KEPT_S));
    }
}

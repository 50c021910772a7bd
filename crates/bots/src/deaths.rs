//! Detects deaths that a bot is sent twice.

use std::collections::VecDeque;

use throng_client::{Death, NpcId};

/// Enough for minutes of deaths in a busy view. A duplicate would follow a takeover, which takes only seconds.
const MAX_REMEMBERED: usize = 1024;

/// The latest deaths that one bot was sent.
#[derive(Default)]
pub struct RecentDeaths(VecDeque<(NpcId, u32)>);

impl RecentDeaths {
    /// Records a death. Returns false for a duplicate.
    pub fn insert(&mut self, death: Death) -> bool {
        if self.0.contains(&(death.npc, death.life)) {
            return false;
        }
        self.0.truncate(MAX_REMEMBERED - 1);
        self.0.push_front((death.npc, death.life));
        true
    }
}

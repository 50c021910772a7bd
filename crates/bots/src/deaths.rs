use std::collections::VecDeque;

use throng_client::{Death, NpcId};

/// Minutes of deaths in a busy view. A repeat would follow a takeover, which takes seconds.
const MAX_REMEMBERED: usize = 1024;

/// The latest deaths that one bot was told of.
#[derive(Default)]
pub struct RecentDeaths(VecDeque<(NpcId, u32)>);

impl RecentDeaths {
    /// Says whether it is news.
    pub fn insert(&mut self, death: Death) -> bool {
        if self.0.contains(&(death.npc, death.life)) {
            return false;
        }
        self.0.truncate(MAX_REMEMBERED - 1);
        self.0.push_front((death.npc, death.life));
        true
    }
}

//! Notifies clients of each death once.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use throng_spatial::NpcId;
use throng_wire::{Death, EntityId, ServerMessage};

use crate::clients::Clients;
use crate::effects::Context;
use crate::scene::Scene;

const MAX_REMEMBERED: usize = 65_536;

/// Remembers the latest deaths that were sent to clients.
///
/// The scene's own record is not enough, because the scene removes an NPC that no viewer sees. A region whose
/// handoff is not yet acknowledged may then show the NPC alive in the same life, and the death would be reported
/// again.
#[derive(Default)]
pub struct DeathNotifier {
    notified: FxHashSet<(NpcId, u32)>,
    oldest_first: VecDeque<(NpcId, u32)>,
}

impl DeathNotifier {
    pub fn notify(&mut self, cx: &mut Context, scene: &mut Scene, clients: &Clients, death: Death) {
        let Some(entity) = scene.entities.find(EntityId::Npc(death.npc)) else { return };
        let mut viewers = scene
            .take_death_viewers(entity, death.life)
            .filter_map(|it| clients.connection_of(it))
            .peekable();
        if viewers.peek().is_some() && self.remember((death.npc, death.life)) {
            viewers.for_each(|connection| cx.send_to_client(connection, &ServerMessage::Death(death)));
        }
    }

    /// Records a death. Returns false if the death was already recorded.
    fn remember(&mut self, life: (NpcId, u32)) -> bool {
        let is_new = self.notified.insert(life);
        self.oldest_first.extend(is_new.then_some(life));
        if self.oldest_first.len() > MAX_REMEMBERED {
            self.oldest_first.pop_front().iter().for_each(|oldest| _ = self.notified.remove(oldest));
        }
        is_new
    }
}

//! Notifies clients of each death once.

use throng_spatial::{NpcId, Tick};
use throng_wire::{Death, EntityId, ServerMessage};

use crate::clients::Clients;
use crate::effects::Context;
use crate::expiring_map::ExpiringMap;
use crate::scene::Scene;

const MAX_REMEMBERED: usize = 65_536;

/// Remembers the latest deaths that were sent to clients.
///
/// The scene's own record is not enough, because the scene removes an NPC that no viewer sees. A region whose
/// handoff is not yet acknowledged may then show the NPC alive in the same life, and the death would be reported
/// again.
#[derive(Default)]
pub struct DeathNotifier {
    notified: ExpiringMap<(NpcId, u32), (), MAX_REMEMBERED>,
}

impl DeathNotifier {
    pub fn notify(&mut self, cx: &mut Context, scene: &mut Scene, clients: &Clients, death: Death) {
        let Some(entity) = scene.entities.find(EntityId::Npc(death.npc)) else { return };
        let mut viewers = scene
            .take_death_viewers(entity, death.life)
            .filter_map(|it| clients.connection_of(it))
            .peekable();
        if viewers.peek().is_some()
            && self.notified.insert(cx.now, (death.npc, death.life), (), Tick::NEVER, 1)
        {
            viewers.for_each(|connection| cx.send_to_client(connection, &ServerMessage::Death(death)));
        }
    }
}

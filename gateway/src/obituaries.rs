//! Tells clients of deaths, each once.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use throng_spatial::NpcId;
use throng_wire::{Death, EntityId, ServerMessage};

use crate::clients::Clients;
use crate::effects::Context;
use crate::scene::Scene;

const REMEMBERED: usize = 65_536;

/// The latest deaths that clients were told of.
///
/// The scene forgets an NPC that nobody sees. It may then meet it alive in the same life, as a region that has yet to
/// hear that its handoff arrived still shows it, and hear of its death again.
#[derive(Default)]
pub struct Obituaries {
    told: FxHashSet<(NpcId, u32)>,
    oldest_first: VecDeque<(NpcId, u32)>,
}

impl Obituaries {
    pub fn tell(&mut self, cx: &mut Context, scene: &mut Scene, clients: &Clients, death: Death) {
        let Some(entity) = scene.find(EntityId::Npc(death.npc)) else { return };
        let mut mourners =
            scene.mourn(entity, death.life).filter_map(|it| clients.connection_of(it)).peekable();
        if mourners.peek().is_some() && self.remember((death.npc, death.life)) {
            mourners.for_each(|connection| cx.tell(connection, &ServerMessage::Death(death)));
        }
    }

    /// Returns whether it is new.
    fn remember(&mut self, life: (NpcId, u32)) -> bool {
        let is_new = self.told.insert(life);
        self.oldest_first.extend(is_new.then_some(life));
        if self.oldest_first.len() > REMEMBERED {
            self.oldest_first.pop_front().iter().for_each(|oldest| _ = self.told.remove(oldest));
        }
        is_new
    }
}

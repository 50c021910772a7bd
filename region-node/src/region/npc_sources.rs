//! Sends a gateway what only game servers are told about an NPC: its spawner's name and data, and its own health.

use rustc_hash::FxHashMap;
use throng_sim::{Simulation, Slot};

use super::frame_builder::FrameBuilder;

/// The NPCs that one gateway's game servers see. Clients' watches are not counted, so they add nothing to a frame.
#[derive(Default)]
pub struct NpcSources {
    /// For each slot, how many game servers' watches see the slot's NPC.
    watchers: FxHashMap<Slot, u32>,
    /// The own health that was last sent, for the seen NPCs whose spawners override health. A respawn or a change of archetype
    /// can change that health.
    sent_healths: FxHashMap<Slot, Option<f32>>,
}

impl NpcSources {
    /// An NPC has entered a game server's watch.
    pub fn enter(&mut self, sim: &Simulation, slot: Slot, frame_builder: &mut FrameBuilder) {
        let watchers = self.watchers.entry(slot).or_default();
        *watchers += 1;
        if *watchers == 1 {
            self.send(sim, slot, frame_builder);
        }
    }

    pub fn leave(&mut self, slot: Slot) {
        match self.watchers.get_mut(&slot) {
            Some(watchers) if *watchers > 1 => *watchers -= 1,
            _ => _ = (self.watchers.remove(&slot), self.sent_healths.remove(&slot)),
        }
    }

    /// Sends the source of a changed NPC again, if its own health has changed.
    #[inline]
    pub fn update(&mut self, sim: &Simulation, slot: Slot, frame_builder: &mut FrameBuilder) {
        if !self.sent_healths.is_empty()
            && self.sent_healths.get(&slot).is_some_and(|&sent| sent != sim.npc(slot).own_health())
        {
            self.send(sim, slot, frame_builder);
        }
    }

    fn send(&mut self, sim: &Simulation, slot: Slot, frame_builder: &mut FrameBuilder) {
        let (npc, group, rules) = (sim.npc(slot), sim.group(sim.group_of(slot)).0, sim.rules());
        let spawners_health = || rules.spawners[group.spawner? as usize].options.details.as_ref()?.health;
        if npc.own_health().or_else(spawners_health).is_some() || self.sent_healths.contains_key(&slot) {
            self.sent_healths.insert(slot, npc.own_health());
        }
        frame_builder.add_source(npc.id, group.spawner_name_and_data(rules), npc.own_health());
    }
}

//! A region's NPCs as gateways may see them.

use rustc_hash::FxHashMap;
use throng_proto::bus::{Blackboard, blackboard};
use throng_proto::packed::NpcState;
use throng_sim::{Appearance, Roll, Rules, Simulation, Slot, Value};

struct Veil {
    shown: Appearance,
    /// What it hides is in the append in flight.
    writing: bool,
}

/// Hides each death and respawn until it is stored, and keeps track of who has changed.
#[derive(Default)]
pub struct Stage {
    veils: FxHashMap<Slot, Veil>,
    changed: Roll,
    /// How many veils have been lifted from NPCs that appeared or vanished behind them.
    reveals: u64,
}

impl Stage {
    /// Goes on showing `before` until the next append is stored.
    pub fn veil(&mut self, slot: Slot, before: Appearance) {
        self.veils.entry(slot).or_insert(Veil { shown: before, writing: false }).writing = false;
    }

    pub fn write(&mut self) {
        self.veils.values_mut().for_each(|veil| veil.writing = true);
    }

    pub fn commit(&mut self, sim: &Simulation) {
        let mut lifted: Vec<_> = self.veils.extract_if(|_, veil| veil.writing).collect();
        lifted.sort_by_key(|&(slot, _)| slot);
        for (slot, veil) in lifted {
            self.reveals += u64::from(veil.shown.hidden != sim.npc(slot).hidden);
            self.mark_changed(slot);
        }
    }

    #[inline]
    pub fn mark_changed(&mut self, slot: Slot) {
        self.changed.set(slot as usize, true);
    }

    pub fn prefetch(&self) {
        self.changed.prefetch();
    }

    pub fn changed(&self) -> impl Iterator<Item = Slot> {
        self.changed.slots().map(|slot| slot as Slot)
    }

    pub fn clear_changed(&mut self) {
        self.changed.clear();
    }

    /// Changes whenever an NPC appears, vanishes or jumps, so that every view must be culled again.
    pub fn layout(&self, sim: &Simulation) -> u64 {
        sim.layout() + self.reveals
    }

    /// Whether the NPC has respawned from nothing, and that is not yet stored.
    pub fn conceals(&self, slot: Slot) -> bool {
        !self.veils.is_empty() && self.veils.get(&slot).is_some_and(|veil| veil.shown.hidden)
    }

    /// Whether the NPC is still shown as it was, though its corpse may be gone by now.
    pub fn preserves(&self, slot: Slot) -> bool {
        !self.veils.is_empty() && self.veils.get(&slot).is_some_and(|veil| !veil.shown.hidden)
    }

    pub fn veils(&self, slot: Slot) -> bool {
        self.veils.contains_key(&slot)
    }

    /// Whether the NPC has vanished, or its corpse has, as far as is stored. Its last state is not worth sending, and
    /// would tell of a death.
    pub fn is_gone(&self, sim: &Simulation, slot: Slot) -> bool {
        let npc = sim.npc(slot);
        npc.hidden && !npc.is_alive() && !self.preserves(slot) || self.conceals(slot)
    }

    /// The caller is to give the state the blackboard's place.
    #[inline]
    pub fn state(&self, sim: &Simulation, slot: Slot) -> (NpcState, Option<Blackboard>) {
        let npc = sim.npc(slot);
        let shown = self.veils.get(&slot).map_or_else(|| npc.appearance(sim.rules()), |veil| veil.shown);
        let state = NpcState {
            id: npc.id.0,
            generation: sim.group(sim.group_of(slot)).0.generation,
            life: shown.life,
            archetype: shown.archetype,
            action: shown.plays,
            action_tick: shown.plays_since.0,
            health: shown.health,
            motion: shown.motion.into(),
            blackboard: 0,
        };
        let has_blackboard = shown.plan_generation > 0 || shown.public_facts[0].is_some();
        (state, has_blackboard.then(|| disclose(sim.rules(), &shown)))
    }
}

fn disclose(rules: &Rules, shown: &Appearance) -> Blackboard {
    let names = rules.archetypes[usize::from(shown.archetype)].public_facts();
    let facts = names.zip(shown.public_facts).filter_map(|(name, value)| {
        let index = rules.public_facts.binary_search_by(|listed| listed.as_str().cmp(name)).ok()?;
        let value = match value? {
            Value::Flag(flag) => blackboard::fact::Value::Flag(flag),
            Value::Number(number) => blackboard::fact::Value::Number(number),
            Value::Entity(player) => blackboard::fact::Value::Player(player.unwrap_or_default().0),
        };
        Some(blackboard::Fact { index: index as u32, value: Some(value) })
    });
    Blackboard { plan_generation: shown.plan_generation, facts: facts.collect() }
}

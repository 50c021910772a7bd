//! A region's NPCs as gateways may see them: a death or a respawn is shown only after it is stored.

use rustc_hash::FxHashMap;
use throng_proto::bus::{Blackboard, blackboard};
use throng_proto::packed::NpcState;
use throng_sim::{ReplicatedState, Rules, Simulation, Slot, SlotSet, Value};
use throng_spatial::ReplicatedCombat;

/// The state that an NPC is shown in until its death or respawn is stored.
struct HeldState {
    shown: ReplicatedState,
    /// The hidden death or respawn is in the append in flight.
    writing: bool,
}

/// Holds an NPC's earlier state until its death or respawn is stored, and tracks which NPCs have changed.
#[derive(Default)]
pub struct CommittedView {
    held: FxHashMap<Slot, HeldState>,
    changed: SlotSet,
    /// How many NPCs have appeared or vanished when their held state was released.
    visibility_changes: u64,
}

impl CommittedView {
    /// Keeps showing `before` until the next append is stored.
    pub fn hold(&mut self, slot: Slot, before: ReplicatedState) {
        self.held.entry(slot).or_insert(HeldState { shown: before, writing: false }).writing = false;
    }

    pub fn write(&mut self) {
        self.held.values_mut().for_each(|held_state| held_state.writing = true);
    }

    pub fn commit(&mut self, sim: &Simulation) {
        let mut released: Vec<_> = self.held.extract_if(|_, held_state| held_state.writing).collect();
        released.sort_by_key(|&(slot, _)| slot);
        for (slot, held_state) in released {
            self.visibility_changes += u64::from(held_state.shown.hidden != sim.npc(slot).hidden);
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

    pub fn has_changed(&self, slot: Slot) -> bool {
        self.changed.contains(slot as usize)
    }

    pub fn clear_changed(&mut self) {
        self.changed.clear();
    }

    /// Changes whenever an NPC appears, vanishes or jumps, so that every view must be culled again.
    pub fn layout_version(&self, sim: &Simulation) -> u64 {
        sim.layout_version() + self.visibility_changes
    }

    /// Whether the NPC was hidden and has respawned, and the respawn is not yet stored.
    pub fn is_held_hidden(&self, slot: Slot) -> bool {
        !self.held.is_empty() && self.held.get(&slot).is_some_and(|held_state| held_state.shown.hidden)
    }

    /// Whether the NPC is still shown in its earlier state, though its corpse may be gone by now.
    pub fn is_held_visible(&self, slot: Slot) -> bool {
        !self.held.is_empty() && self.held.get(&slot).is_some_and(|held_state| !held_state.shown.hidden)
    }

    pub fn is_held(&self, slot: Slot) -> bool {
        self.held.contains_key(&slot)
    }

    /// Whether the NPC or its corpse has vanished, according to what is stored. Its last state is not worth sending,
    /// and would look like a death.
    pub fn is_gone(&self, sim: &Simulation, slot: Slot) -> bool {
        let npc = sim.npc(slot);
        npc.hidden && !npc.is_alive() && !self.is_held_visible(slot) || self.is_held_hidden(slot)
    }

    /// The state to send for an NPC. The caller must set `NpcState::blackboard` to the blackboard's index in the frame.
    #[inline(always)]
    pub fn state(&self, sim: &Simulation, slot: Slot) -> (NpcState, Option<Blackboard>, ReplicatedCombat) {
        let npc = sim.npc(slot);
        let current = npc.replicated_state(sim.rules());
        let shown = self.held.get(&slot).map_or(&current, |held_state| &held_state.shown);
        let mut state = NpcState::new(npc.id, sim.group(sim.group_of(slot)).0.generation, shown);
        state.archetype = sim.rules().named_index(shown.archetype);
        let has_blackboard = shown.blackboard.plan_generation > 0 || shown.blackboard.facts[0].is_some();
        // A corpse that is still shown must not have the fields of the life that follows it.
        let combat = if shown.life == npc.life {
            npc.replicated_combat(sim.rules())
        } else {
            ReplicatedCombat::default()
        };
        (state, has_blackboard.then(|| public_blackboard(sim.rules(), shown)), combat)
    }
}

fn public_blackboard(rules: &Rules, shown: &ReplicatedState) -> Blackboard {
    let names = rules.archetypes[usize::from(shown.archetype)].public_facts();
    let facts = names.zip(shown.blackboard.facts).filter_map(|(name, value)| {
        let index = rules.public_facts.binary_search_by(|listed| listed.as_str().cmp(name)).ok()?;
        let value = match value? {
            Value::Flag(flag) => blackboard::fact::Value::Flag(flag),
            Value::Number(number) => blackboard::fact::Value::Number(number),
            Value::Entity(player) => blackboard::fact::Value::Player(player.unwrap_or_default().0),
            Value::Place(_) => return None,
        };
        Some(blackboard::Fact { index: index as u32, value: Some(value) })
    });
    Blackboard { plan_generation: shown.blackboard.plan_generation, facts: facts.collect() }
}

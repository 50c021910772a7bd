use rustc_hash::FxHashMap;
use throng_spatial::{SpaceId, TickRate};
use throng_wire::{Change, EntityId, Snapshot, Update};

use crate::events::EventQueue;
use crate::{Entity, Event, WorldTime};

/// The entities near the player, the player's own included.
#[derive(Clone, Debug)]
pub struct View {
    /// No longer than `MAX_SLOTS`, which decoding ensures.
    slots: Vec<Option<Entity>>,
    slot_of: FxHashMap<EntityId, u16>,
    loading: bool,
    space: SpaceId,
}

impl View {
    pub(crate) fn new() -> View {
        View { slots: Vec::new(), slot_of: FxHashMap::default(), loading: true, space: SpaceId::default() }
    }

    /// Every entity in view, in no set order.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.slots.iter().flatten()
    }

    /// The entity with this id, if it is in view.
    pub fn get(&self, id: EntityId) -> Option<&Entity> {
        self.slots[usize::from(*self.slot_of.get(&id)?)].as_ref()
    }

    /// How many entities are in view.
    pub fn len(&self) -> usize {
        self.slot_of.len()
    }

    /// Whether nothing is in view.
    pub fn is_empty(&self) -> bool {
        self.slot_of.is_empty()
    }

    /// Whether some of the view has yet to arrive, as it has after joining or being moved far.
    pub fn is_loading(&self) -> bool {
        self.loading
    }

    /// The map, or instance of one, that the player is in. It is 0 until the first snapshot.
    pub fn space(&self) -> SpaceId {
        self.space
    }

    pub(crate) fn apply(
        &mut self,
        snapshot: Snapshot,
        render_time: WorldTime,
        rate: TickRate,
        events: &mut EventQueue,
    ) {
        (self.loading, self.space) = (snapshot.header.loading, snapshot.header.space);
        for entry in snapshot.entries {
            let update = match entry.change {
                Change::Update(update) => update,
                Change::Enter { id, motion, action, vitals, blackboard } => {
                    if !self.seat(id, entry.slot, events) {
                        self.fill(entry.slot, Entity::new(id, motion, action, vitals, blackboard, rate));
                        events.push(Event::Entered(id));
                        continue;
                    }
                    // An Enter says all, so one with no blackboard takes away the last.
                    let blackboard = Some(blackboard.unwrap_or_default());
                    Update { motion: Some(motion), action: Some(action), vitals: Some(vitals), blackboard }
                }
                Change::Leave => {
                    self.vacate(entry.slot, events);
                    continue;
                }
            };
            if let Some(Some(entity)) = self.slots.get_mut(usize::from(entry.slot))
                && entity.apply(update, render_time, rate)
            {
                events.push(Event::Changed(entity.id()));
            }
        }
    }

    /// Clears `slot` of anyone else, and says whether `id` now holds it.
    fn seat(&mut self, id: EntityId, slot: u16, events: &mut EventQueue) -> bool {
        let held = self.slot_of.get(&id).copied();
        if held != Some(slot) {
            self.vacate(slot, events);
            // It left and came back, and the news that it left is still on its way.
            if let Some(entity) = held.and_then(|held| self.slots[usize::from(held)].take()) {
                self.fill(slot, entity);
            }
        }
        held.is_some()
    }

    fn fill(&mut self, slot: u16, entity: Entity) {
        let index = usize::from(slot);
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        self.slot_of.insert(entity.id(), slot);
        self.slots[index] = Some(entity);
    }

    fn vacate(&mut self, slot: u16, events: &mut EventQueue) {
        if let Some(entity) = self.slots.get_mut(usize::from(slot)).and_then(Option::take) {
            self.slot_of.remove(&entity.id());
            events.push(Event::Left(entity.id()));
        }
    }
}

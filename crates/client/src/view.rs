//! The entities that a client currently sees.

use rustc_hash::FxHashMap;
use throng_spatial::SpaceId;
use throng_wire::{Change, EntityId, Snapshot, SpaceInfo, Update, Welcome};

use crate::entity::Arrival;
use crate::events::EventQueue;
use crate::track::Transition;
use crate::{Entity, Event, WorldTime};

/// The entities near the player, the player's own included.
#[derive(Clone, Debug)]
pub struct View {
    /// No longer than `MAX_SLOTS`, which decoding ensures.
    slots: Vec<Option<Entity>>,
    slot_of: FxHashMap<EntityId, u16>,
    loading: bool,
    /// The space of the latest snapshot.
    space: Option<SpaceId>,
    space_info: Option<SpaceInfo>,
    /// A space description that arrived on the stream, and waits for a snapshot of the same space.
    next_space_info: Option<SpaceInfo>,
}

impl View {
    pub(crate) fn new() -> View {
        View {
            slots: Vec::new(),
            slot_of: FxHashMap::default(),
            loading: true,
            space: None,
            space_info: None,
            next_space_info: None,
        }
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
        self.space.unwrap_or_default()
    }

    /// The map and doors of [`space`](Self::space). It always matches the entities in view, so it is `None` if they
    /// arrive before the description does.
    pub fn space_info(&self) -> Option<&SpaceInfo> {
        self.space_info.as_ref()
    }

    pub(crate) fn set_space_info(&mut self, info: SpaceInfo, events: &mut EventQueue) {
        if self.space != Some(info.id) {
            self.next_space_info = Some(info);
            return;
        }
        match &self.space_info {
            None => events.push(Event::EnteredSpace(info.id)),
            Some(old) if old.shut_doors != info.shut_doors => events.push(Event::DoorsMoved),
            Some(_) => {}
        }
        (self.space_info, self.next_space_info) = (Some(info), None);
    }

    pub(crate) fn empty(&mut self, events: &mut EventQueue) {
        (0..self.slots.len() as u16).for_each(|slot| self.vacate(slot, events));
    }

    fn change_space(&mut self, space: SpaceId, events: &mut EventQueue) {
        self.empty(events);
        (self.space, self.space_info) = (Some(space), None);
        if let Some(info) = self.next_space_info.take() {
            self.set_space_info(info, events);
        }
    }

    pub(crate) fn apply(
        &mut self,
        snapshot: Snapshot,
        render_time: WorldTime,
        welcome: &Welcome,
        events: &mut EventQueue,
    ) {
        self.loading = snapshot.header.loading;
        if self.space != Some(snapshot.header.space) {
            self.change_space(snapshot.header.space, events);
        }
        let arrival = Arrival { tick: snapshot.header.tick, render_time, welcome };
        let mut additions = snapshot.additions.into_iter().peekable();
        for (index, entry) in snapshot.entries.into_iter().enumerate() {
            let addition = additions.next_if(|&(of, _)| of == index).map(|(_, it)| it).unwrap_or_default();
            let (update, transition) = match entry.change {
                Change::Update(update) => (update, Transition::Blend),
                Change::Enter { id, motion, action, vitals, blackboard } => {
                    if !self.move_to_slot(id, entry.slot, events) {
                        let mut entity =
                            Entity::new(id, motion, action, vitals, blackboard, &addition, arrival);
                        events.push(Event::Entered(id));
                        entity.apply_combat(addition, true, arrival, events);
                        self.fill(entry.slot, entity);
                        continue;
                    }
                    // An `Enter` carries the whole state, so one with no blackboard clears the old blackboard.
                    let blackboard = Some(blackboard.unwrap_or_default());
                    let (motion, action, vitals) = (Some(motion), Some(action), Some(vitals));
                    (Update { motion, action, vitals, blackboard }, Transition::Snap)
                }
                Change::Leave => {
                    self.vacate(entry.slot, events);
                    continue;
                }
            };
            let Some(Some(entity)) = self.slots.get_mut(usize::from(entry.slot)) else { continue };
            let has_changed = entity.apply(update, &addition, transition, arrival);
            if entity.apply_combat(addition, transition == Transition::Snap, arrival, events) || has_changed {
                events.push(Event::Changed(entity.id()));
            }
        }
    }

    /// Evicts any other entity from `slot`, and moves `id` there if it is already in view. Returns whether it was.
    fn move_to_slot(&mut self, id: EntityId, slot: u16, events: &mut EventQueue) -> bool {
        let held = self.slot_of.get(&id).copied();
        if held != Some(slot) {
            self.vacate(slot, events);
            // The entity left and came back in a new slot, and the `Leave` of its old slot has not arrived yet.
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

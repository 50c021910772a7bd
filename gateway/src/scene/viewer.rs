//! What one viewer has in view, and how that differs from what it has acknowledged.

use rustc_hash::FxHashMap;
use throng_spatial::Tick;
use throng_wire::{EntityId, MAX_SLOTS};

use super::EntityKey;

/// A set of the things that can be news about one slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields(u8);

impl Fields {
    pub const NONE: Fields = Fields(0);
    /// That the entity has entered or teleported, or that it has left.
    pub const PRESENCE: Fields = Fields(1);
    pub const MOTION: Fields = Fields(2);
    pub const SPEED: Fields = Fields(4);
    pub const ACTION: Fields = Fields(8);
    pub const VITALS: Fields = Fields(16);
    pub const BLACKBOARD: Fields = Fields(32);
    const COUNT: usize = 6;

    pub fn has(self, field: Fields) -> bool {
        self.0 & field.0 != 0
    }

    pub fn with(self, field: Fields, wanted: bool) -> Fields {
        Fields(self.0 | if wanted { field.0 } else { 0 })
    }
}

/// One slot of a view.
pub struct Sight {
    pub id: EntityId,
    /// `None` once it has left.
    pub entity: Option<EntityKey>,
    /// What the viewer is not known to have. Every packet that has this slot carries all of it.
    pub unacknowledged: Fields,
    /// Since when it has been waiting for a packet.
    pub due_since: Option<Tick>,
    /// For each field, the first packet that can carry its present value.
    changed_for: [u32; Fields::COUNT],
    last_packet: u32,
    /// How many regions, or other sources, have it in this view. Two do while it is handed off.
    pub(super) holders: u16,
    /// With no holders, when it leaves.
    pub(super) leave_at: Tick,
}

pub struct Viewer {
    sights: Vec<Sight>,
    pub(super) slots: FxHashMap<EntityKey, u16>,
    free: Vec<u16>,
    /// Changes not yet marked on their slots. Marking them all at once lets the cache misses overlap.
    pub(super) changes: Vec<(u16, Fields)>,
    /// The slots that are due, in no set order.
    pub due: Vec<u16>,
    /// The number of the next packet.
    pub packet: u32,
}

impl Viewer {
    pub(super) fn new() -> Viewer {
        Viewer {
            sights: Vec::new(),
            slots: FxHashMap::default(),
            free: Vec::new(),
            changes: Vec::new(),
            due: Vec::new(),
            packet: 1,
        }
    }

    /// Every slot is below this.
    pub fn slot_count(&self) -> usize {
        self.sights.len()
    }

    pub fn sight(&self, slot: u16) -> &Sight {
        &self.sights[usize::from(slot)]
    }

    pub(super) fn sight_mut(&mut self, slot: u16) -> &mut Sight {
        &mut self.sights[usize::from(slot)]
    }

    /// `None` if the view is full.
    pub(super) fn enter(&mut self, id: EntityId, entity: EntityKey, now: Tick) -> Option<u16> {
        let slot = self.free.pop().or((self.sights.len() < MAX_SLOTS).then_some(self.sights.len() as u16))?;
        // A late ack can free a slot that is still listed as due, and it must not be listed twice.
        let due_since = self.sights.get(usize::from(slot)).and_then(|old| old.due_since);
        let (unacknowledged, changed_for) = (Fields::NONE, [0; _]);
        let sight = Sight {
            id,
            entity: Some(entity),
            unacknowledged,
            due_since,
            changed_for,
            last_packet: 0,
            holders: 1,
            leave_at: now,
        };
        match self.sights.get_mut(usize::from(slot)) {
            Some(old) => *old = sight,
            None => self.sights.push(sight),
        }
        self.slots.insert(entity, slot);
        self.mark(slot, Fields::PRESENCE, now);
        Some(slot)
    }

    /// The slot stays taken until the viewer has acknowledged that it is empty.
    pub(super) fn leave(&mut self, slot: u16, now: Tick) -> Option<EntityKey> {
        let sight = self.sight_mut(slot);
        let entity = sight.entity.take()?;
        sight.unacknowledged = Fields::NONE;
        self.slots.remove(&entity);
        self.mark(slot, Fields::PRESENCE, now);
        Some(entity)
    }

    pub(super) fn mark_changes(&mut self, now: Tick) {
        let mut changes = std::mem::take(&mut self.changes);
        changes.retain(|&(slot, _)| self.sight(slot).entity.is_some());
        changes.drain(..).for_each(|(slot, fields)| self.mark(slot, fields, now));
        self.changes = changes;
    }

    fn mark(&mut self, slot: u16, fields: Fields, now: Tick) {
        let sight = &mut self.sights[usize::from(slot)];
        sight.unacknowledged.0 |= fields.0;
        for (index, changed_for) in sight.changed_for.iter_mut().enumerate() {
            if fields.has(Fields(1 << index)) {
                *changed_for = self.packet;
            }
        }
        self.make_due(slot, now);
    }

    fn make_due(&mut self, slot: u16, now: Tick) {
        let sight = &mut self.sights[usize::from(slot)];
        if sight.due_since.is_none() {
            sight.due_since = Some(now);
            self.due.push(slot);
        }
    }

    /// Notes that the next packet carries the slot. The caller takes it off [`Self::due`].
    pub fn sent(&mut self, slot: u16) {
        let sight = &mut self.sights[usize::from(slot)];
        (sight.due_since, sight.last_packet) = (None, self.packet);
    }

    /// `packet`, which carried the slot, has arrived. Whatever has changed since it was sent is still news.
    pub fn acknowledged(&mut self, slot: u16, packet: u32) {
        let sight = &mut self.sights[usize::from(slot)];
        let before = sight.unacknowledged;
        for (index, &changed_for) in sight.changed_for.iter().enumerate() {
            if changed_for <= packet {
                sight.unacknowledged.0 &= !(1 << index);
            }
        }
        if sight.entity.is_none() && before != sight.unacknowledged {
            self.free.push(slot);
        }
    }

    /// `packet`, which carried the slot, has not arrived. A later one may have made up for it.
    pub fn lost(&mut self, slot: u16, packet: u32, now: Tick) {
        let sight = self.sight(slot);
        if sight.last_packet == packet && sight.unacknowledged != Fields::NONE {
            self.make_due(slot, now);
        }
    }
}

//! The scene's per-viewer state: each viewer's slots, and the changes that the viewer has not yet been sent.

use std::ops::{Index, IndexMut};

use slab::Slab;
use throng_spatial::DirtyMask;
use throng_wire::MAX_SLOTS;

use super::EntityKey;

/// The list of changes never shrinks below this capacity.
const USUAL_CHANGES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViewerKey(u32);

#[derive(Default)]
pub struct Viewers(Slab<Viewer>);

impl Viewers {
    pub fn add(&mut self) -> ViewerKey {
        ViewerKey(self.0.insert(Viewer::default()) as u32)
    }

    /// Lends out every viewer at once, for workers to fill packets.
    pub fn lend(&mut self) -> LentViewers<'_> {
        let mut lent = Vec::with_capacity(self.0.len());
        for (index, viewer) in &mut self.0 {
            lent.resize_with(index, || None);
            lent.push(Some(viewer));
        }
        LentViewers(lent)
    }

    pub(super) fn remove(&mut self, key: ViewerKey) {
        self.0.remove(key.0 as usize);
    }
}

pub struct LentViewers<'a>(Vec<Option<&'a mut Viewer>>);

impl<'a> LentViewers<'a> {
    pub fn take(&mut self, key: ViewerKey) -> &'a mut Viewer {
        self.0[key.0 as usize].take().expect("a viewer has one owner")
    }
}

impl Index<ViewerKey> for Viewers {
    type Output = Viewer;

    #[inline]
    fn index(&self, key: ViewerKey) -> &Viewer {
        &self.0[key.0 as usize]
    }
}

impl IndexMut<ViewerKey> for Viewers {
    #[inline]
    fn index_mut(&mut self, key: ViewerKey) -> &mut Viewer {
        &mut self.0[key.0 as usize]
    }
}

/// Scratch buffer for [`Viewer::merge_changes`]: by slot, the 1-based index of the slot's change. All 0 between calls.
pub struct MergeScratch(Vec<u16>);

impl Default for MergeScratch {
    fn default() -> MergeScratch {
        MergeScratch(vec![0; MAX_SLOTS])
    }
}

/// Which fields of one slot have changed. The values are read from the entity when the change is sent.
#[derive(Clone, Copy)]
pub struct SlotChange {
    /// If the entity has left the view, the scene may already have removed it.
    pub entity: EntityKey,
    pub slot: u16,
    pub dirty: DirtyMask,
}

/// One view's slots. Changes are kept in a separate list, so sending and acknowledging them never touches the
/// slots.
#[derive(Default)]
pub struct Viewer {
    /// Unordered. A slot may appear several times until [`Self::merge_changes`] is called.
    pub changes: Vec<SlotChange>,
    slots: Vec<Option<EntityKey>>,
    free: Vec<u16>,
}

impl Viewer {
    /// Every slot number in use is below this count.
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn is_full(&self) -> bool {
        self.slots.len() >= MAX_SLOTS
    }

    pub fn entities(&self) -> impl Iterator<Item = EntityKey> {
        self.slots.iter().flatten().copied()
    }

    pub fn in_slot(&self, slot: u16) -> Option<EntityKey> {
        self.slots[usize::from(slot)]
    }

    /// Gives an entity a slot, or returns `None` if the view is full. `dirty` includes [`DirtyMask::PRESENCE`].
    pub(super) fn enter(&mut self, entity: EntityKey, dirty: DirtyMask) -> Option<u16> {
        let slot = self.free.pop().or((!self.is_full()).then_some(self.slots.len() as u16))?;
        match self.slots.get_mut(usize::from(slot)) {
            Some(old) => *old = Some(entity),
            None => {
                // A view soon stops growing, so doubling would leave much of the capacity unused.
                self.slots.reserve_exact((self.slots.len() + 1).next_multiple_of(32) - self.slots.len());
                self.slots.push(Some(entity));
            }
        }
        self.changes.push(SlotChange { entity, slot, dirty });
        Some(slot)
    }

    /// Empties a slot. The slot cannot be reused until [`Self::vacate`].
    pub(super) fn leave(&mut self, slot: u16, entity: EntityKey) {
        self.slots[usize::from(slot)] = None;
        self.changes.push(SlotChange { entity, slot, dirty: DirtyMask::LEFT });
    }

    /// Frees a slot for reuse, once the viewer has acknowledged that the slot is empty.
    pub fn vacate(&mut self, slot: u16) {
        self.free.push(slot);
    }

    pub fn clear_changes(&mut self) {
        let usual = self.changes.len().max(USUAL_CHANGES);
        self.changes.clear();
        if self.changes.capacity() > 4 * usual {
            self.changes.shrink_to(usual);
        }
    }

    /// Combines the changes to each slot into one.
    pub fn merge_changes(&mut self, MergeScratch(indexes): &mut MergeScratch) {
        let mut merged = 0;
        for index in 0..self.changes.len() {
            let change = self.changes[index];
            match &mut indexes[usize::from(change.slot)] {
                merged_index @ 0 => {
                    self.changes[merged] = change;
                    merged += 1;
                    *merged_index = merged as u16;
                }
                merged_index => self.changes[usize::from(*merged_index) - 1].dirty |= change.dirty,
            }
        }
        self.changes.truncate(merged);
        self.changes.iter().for_each(|change| indexes[usize::from(change.slot)] = 0);
    }
}

//! What one viewer has in view, and what it has yet to be told.

use throng_wire::MAX_SLOTS;

use super::EntityKey;

/// Room for this much news is never given back.
const USUAL_NEWS: usize = 32;

/// A set of the things that can be news about one slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields(u8);

impl Fields {
    pub const NONE: Fields = Fields(0);
    /// That the entity has entered or teleported.
    pub const PRESENCE: Fields = Fields(1);
    pub const MOTION: Fields = Fields(2);
    pub const SPEED: Fields = Fields(4);
    pub const ACTION: Fields = Fields(8);
    pub const VITALS: Fields = Fields(16);
    pub const BLACKBOARD: Fields = Fields(32);
    /// Nothing else then counts.
    pub const LEFT: Fields = Fields(64);

    /// Whether it has any of them.
    pub fn has(self, field: Fields) -> bool {
        self.0 & field.0 != 0
    }

    pub const fn with(self, field: Fields, wanted: bool) -> Fields {
        Fields(self.0 | if wanted { field.0 } else { 0 })
    }
}

impl std::ops::BitOrAssign for Fields {
    fn bitor_assign(&mut self, other: Fields) {
        self.0 |= other.0;
    }
}

/// What has changed in one slot. It says nothing of the values, which are the entity's at the time of telling.
#[derive(Clone, Copy)]
pub struct News {
    /// It may have been forgotten if it has left.
    pub entity: EntityKey,
    pub slot: u16,
    pub fields: Fields,
}

/// News is kept in a list and not beside each slot, so telling and acknowledging touch no slot at all.
#[derive(Default)]
pub struct Viewer {
    /// In no set order. A slot is here once after [`Self::merge_news`], and until then perhaps more often.
    pub news: Vec<News>,
    slots: Vec<Option<EntityKey>>,
    free: Vec<u16>,
}

impl Viewer {
    /// Every slot is below this.
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = EntityKey> {
        self.slots.iter().flatten().copied()
    }

    pub(super) fn in_slot(&self, slot: u16) -> Option<EntityKey> {
        self.slots[usize::from(slot)]
    }

    /// `None` if the view is full.
    pub(super) fn enter(&mut self, entity: EntityKey) -> Option<u16> {
        let slot = self.free.pop().or((self.slots.len() < MAX_SLOTS).then_some(self.slots.len() as u16))?;
        match self.slots.get_mut(usize::from(slot)) {
            Some(old) => *old = Some(entity),
            None => {
                // A view soon stops growing, so doubling would leave much of it unused.
                self.slots.reserve_exact((self.slots.len() + 1).next_multiple_of(32) - self.slots.len());
                self.slots.push(Some(entity));
            }
        }
        self.news.push(News { entity, slot, fields: Fields::PRESENCE });
        Some(slot)
    }

    /// The slot stays taken until [`Self::vacate`].
    pub(super) fn leave(&mut self, slot: u16, entity: EntityKey) {
        self.slots[usize::from(slot)] = None;
        self.news.push(News { entity, slot, fields: Fields::LEFT });
    }

    /// The viewer is known to have heard that the slot is empty.
    pub fn vacate(&mut self, slot: u16) {
        self.free.push(slot);
    }

    pub fn clear_news(&mut self) {
        let usual = self.news.len().max(USUAL_NEWS);
        self.news.clear();
        if self.news.capacity() > 4 * usual {
            self.news.shrink_to(usual);
        }
    }

    /// `places` has a 0 for every slot, before and after.
    pub(super) fn merge_news(&mut self, places: &mut [u16]) {
        let mut merged = 0;
        for index in 0..self.news.len() {
            let news = self.news[index];
            match &mut places[usize::from(news.slot)] {
                place @ 0 => {
                    self.news[merged] = news;
                    merged += 1;
                    *place = merged as u16;
                }
                place => self.news[usize::from(*place) - 1].fields |= news.fields,
            }
        }
        self.news.truncate(merged);
        self.news.iter().for_each(|news| places[usize::from(news.slot)] = 0);
    }
}

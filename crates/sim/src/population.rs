//! Where a region keeps its groups: dense arrays, with each group's members side by side.

use std::collections::BTreeMap;
use std::ops::Range;

use throng_spatial::{NpcId, Tick, prefetch};

use crate::alarm::Alarm;
use crate::{Group, Npc};

/// An NPC's place in its region's arrays. It holds until the NPC's group is removed and recycled.
pub type Slot = u32;

/// A group's place in its region's arrays. It holds as long as its members' slots do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupKey(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Residence {
    Present,
    /// Handed off, but still shown until its next region has it.
    Departed,
    Removed,
}

/// Two cache lines, of which a pursuer's turn needs only the first.
#[repr(C, align(64))]
pub struct Entry {
    first: Slot,
    size: u16,
    pub residence: Residence,
    /// Listed among the groups that may be outside the territory.
    pub straying: bool,
    /// Listed among the groups worth saving.
    pub unsaved: bool,
    pub group: Group,
}

const _: () = assert!(size_of::<Entry>() <= 128 && std::mem::offset_of!(Entry, group.depart_at) >= 64);

impl Entry {
    pub fn slots(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.size)
    }
}

#[derive(Default)]
pub struct Population {
    pub npcs: Vec<Npc>,
    pub alarms: Vec<Alarm>,
    alarms_origin: Tick,
    /// No alarm has been set for earlier than this since it was last put back, so a list of who is due still holds.
    pub earliest_waking: Tick,
    /// Each NPC's [`Npc::bucket`].
    pub buckets: Vec<u8>,
    groups_by_slot: Vec<GroupKey>,
    entries: Vec<Entry>,
    /// Every group that is present or departed, in order of id.
    by_id: Vec<GroupKey>,
    removed: Vec<GroupKey>,
    /// Entries ready to be used again, by size.
    vacancies: BTreeMap<u16, Vec<GroupKey>>,
}

impl Population {
    pub fn entry(&self, key: GroupKey) -> &Entry {
        &self.entries[key.0 as usize]
    }

    pub fn entry_mut(&mut self, key: GroupKey) -> &mut Entry {
        &mut self.entries[key.0 as usize]
    }

    pub fn group_of(&self, slot: usize) -> GroupKey {
        self.groups_by_slot[slot]
    }

    #[inline]
    pub fn prefetch_slot(&self, slot: usize) {
        prefetch(&self.npcs[slot]);
        prefetch(&self.groups_by_slot[slot]);
    }

    #[inline]
    pub fn prefetch_group_and_fight(&self, slot: usize) {
        prefetch(self.entry(self.group_of(slot)));
        match self.npcs[slot].fight.as_deref() {
            Some(fight) if self.alarms[slot].place_in_pursuit().is_some() => fight.prefetch_looks(),
            Some(fight) => prefetch(fight),
            None => {}
        }
    }

    /// A pursuer's turn does not read it.
    #[inline]
    pub fn prefetch_leader(&self, slot: usize) {
        if self.alarms[slot].place_in_pursuit().is_none() {
            let entry = self.entry(self.group_of(slot));
            prefetch(&self.npcs[entry.slots().start + usize::from(entry.group.leader)].motion);
        }
    }

    /// Present groups, in order of id.
    pub fn present(&self) -> impl Iterator<Item = GroupKey> {
        self.by_id.iter().copied().filter(|&key| self.entry(key).residence == Residence::Present)
    }

    /// The slot of a present or departed NPC.
    pub fn find(&self, npc: NpcId) -> Option<usize> {
        let entry = self.entry(self.by_id[self.place_of(npc).map_or_else(|next| next.checked_sub(1), Some)?]);
        entry.slots().nth(usize::try_from(npc.0 - entry.group.id.0).ok()?)
    }

    /// Where a group is among those in order of id, or else where it would go.
    fn place_of(&self, id: NpcId) -> Result<usize, usize> {
        self.by_id.binary_search_by_key(&id, |&key| self.entry(key).group.id)
    }

    #[inline]
    pub fn alarm_at(&self, tick: Tick) -> Alarm {
        Alarm::at(tick, self.alarms_origin)
    }

    /// Sets every alarm afresh if they no longer hold, which takes months.
    pub fn renew_alarms(&mut self, now: Tick) {
        if now.since(self.alarms_origin) >= Alarm::HOLDS_FOR {
            self.alarms_origin = now;
            let slots: Vec<_> = self.present().flat_map(|key| self.entry(key).slots()).collect();
            slots.into_iter().for_each(|slot| self.wake(slot, self.npcs[slot].wake_at));
        }
    }

    pub fn wake(&mut self, slot: usize, at: Tick) {
        self.npcs[slot].wake_at = at;
        self.alarms[slot] = self.alarm_at(at);
        self.earliest_waking = self.earliest_waking.min(at);
    }

    /// Has it think in full again, if it was only pursuing. It is due, since a pursuer always is.
    #[inline]
    pub fn end_pursuit(&mut self, slot: usize) {
        if self.alarms[slot].place_in_pursuit().is_some() {
            (self.alarms[slot], self.earliest_waking) = (Alarm::AT_ONCE, Tick(0));
        }
    }

    /// For when something has happened that any of a group's members could depend on.
    pub fn end_pursuits(&mut self, key: GroupKey) {
        self.entry(key).slots().for_each(|slot| self.end_pursuit(slot));
    }

    pub fn reserve(&mut self, groups: usize, npcs: usize) {
        self.entries.reserve_exact(groups);
        self.by_id.reserve_exact(groups);
        self.npcs.reserve_exact(npcs);
        self.alarms.reserve_exact(npcs);
        self.buckets.reserve_exact(npcs);
        self.groups_by_slot.reserve_exact(npcs);
    }

    /// A group that returns while it is still shown as departed gets its old slots back.
    pub fn insert(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        let (id, size) = (group.id, members.len() as u16);
        let mut reused = self.place_of(id).ok().map(|place| self.by_id[place]);
        if let Some(resized) = reused.take_if(|key| self.entry(*key).size != size) {
            self.remove(resized);
        }
        let key = match reused.or_else(|| self.vacancies.get_mut(&size)?.pop()) {
            Some(key) => {
                let entry = self.entry_mut(key);
                (entry.group, entry.residence) = (group, Residence::Present);
                let slots = entry.slots();
                self.npcs[slots].clone_from_slice(members);
                key
            }
            None => self.append(group, members),
        };
        for slot in self.entry(key).slots() {
            self.buckets[slot] = self.npcs[slot].bucket();
            self.wake(slot, self.npcs[slot].wake_at);
        }
        if let Err(place) = self.place_of(id) {
            self.by_id.insert(place, key);
        }
        key
    }

    fn append(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        if self.npcs.len() + members.len() > self.npcs.capacity() {
            // Doubling would waste a world's worth of memory over a few arrivals.
            self.reserve(self.entries.len() / 16 + 1, self.npcs.len() / 16 + members.len());
        }
        let key = GroupKey(self.entries.len() as u32);
        let (first, size) = (self.npcs.len() as Slot, members.len() as u16);
        self.entries.push(Entry {
            group,
            first,
            size,
            residence: Residence::Present,
            straying: false,
            unsaved: false,
        });
        self.npcs.extend_from_slice(members);
        self.alarms.resize(self.npcs.len(), Alarm::NEVER);
        self.buckets.resize(self.npcs.len(), 0);
        self.groups_by_slot.resize(self.npcs.len(), key);
        key
    }

    pub fn depart(&mut self, key: GroupKey) {
        self.entry_mut(key).residence = Residence::Departed;
        let slots = self.entry(key).slots();
        self.alarms[slots].fill(Alarm::NEVER);
    }

    /// Its members keep their slots and ids until [`Self::recycle`], so that viewers can be told who left.
    pub fn remove(&mut self, key: GroupKey) {
        self.depart(key);
        let entry = self.entry_mut(key);
        entry.residence = Residence::Removed;
        let (id, slots) = (entry.group.id, entry.slots());
        self.npcs[slots].iter_mut().for_each(|npc| npc.hidden = true);
        if let Ok(place) = self.place_of(id) {
            self.by_id.remove(place);
        }
        self.removed.push(key);
    }

    pub fn recycle(&mut self) {
        for key in self.removed.drain(..) {
            self.vacancies.entry(self.entries[key.0 as usize].size).or_default().push(key);
        }
    }
}

//! Where a region keeps its groups: dense arrays, with each group's members side by side.

use std::collections::BTreeMap;
use std::ops::Range;

use throng_spatial::{NpcId, Tick};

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

pub struct Entry {
    pub group: Group,
    first: Slot,
    size: u16,
    pub residence: Residence,
    /// Listed among the groups that may be outside the territory.
    pub straying: bool,
    /// Listed among the groups worth saving.
    pub unsaved: bool,
}

impl Entry {
    pub fn slots(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.size)
    }
}

#[derive(Default)]
pub struct Population {
    pub npcs: Vec<Npc>,
    /// Each NPC's `wake_at` again, so that finding who is due touches nobody who is not.
    pub alarms: Vec<Tick>,
    groups_by_slot: Vec<GroupKey>,
    entries: Vec<Entry>,
    /// Every group that is present or departed.
    keys_by_id: BTreeMap<NpcId, GroupKey>,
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

    /// Present groups, in order of id.
    pub fn present(&self) -> impl Iterator<Item = GroupKey> {
        self.keys_by_id.values().copied().filter(|&key| self.entry(key).residence == Residence::Present)
    }

    /// The slot of a present or departed NPC.
    pub fn find(&self, npc: NpcId) -> Option<usize> {
        let (first, &key) = self.keys_by_id.range(..=npc).next_back()?;
        self.entry(key).slots().nth(usize::try_from(npc.0 - first.0).ok()?)
    }

    pub fn wake(&mut self, slot: usize, at: Tick) {
        self.npcs[slot].wake_at = at;
        self.alarms[slot] = at;
    }

    pub fn reserve(&mut self, groups: usize, npcs: usize) {
        self.entries.reserve_exact(groups);
        self.npcs.reserve_exact(npcs);
        self.alarms.reserve_exact(npcs);
        self.groups_by_slot.reserve_exact(npcs);
    }

    /// A group that returns while it is still shown as departed gets its old slots back.
    pub fn insert(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        let (id, size) = (group.id, members.len() as u16);
        let mut reused = self.keys_by_id.get(&id).copied();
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
            self.alarms[slot] = self.npcs[slot].wake_at;
        }
        self.keys_by_id.insert(id, key);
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
        self.alarms.resize(self.npcs.len(), Tick::NEVER);
        self.groups_by_slot.resize(self.npcs.len(), key);
        key
    }

    pub fn depart(&mut self, key: GroupKey) {
        self.entry_mut(key).residence = Residence::Departed;
        let slots = self.entry(key).slots();
        self.alarms[slots].fill(Tick::NEVER);
    }

    /// Its members keep their slots and ids until [`Self::recycle`], so that viewers can be told who left.
    pub fn remove(&mut self, key: GroupKey) {
        self.depart(key);
        let entry = self.entry_mut(key);
        entry.residence = Residence::Removed;
        let (id, slots) = (entry.group.id, entry.slots());
        self.npcs[slots].iter_mut().for_each(|npc| npc.hidden = true);
        self.keys_by_id.remove(&id);
        self.removed.push(key);
    }

    pub fn recycle(&mut self) {
        for key in self.removed.drain(..) {
            self.vacancies.entry(self.entries[key.0 as usize].size).or_default().push(key);
        }
    }
}

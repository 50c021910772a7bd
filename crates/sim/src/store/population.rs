//! A region's groups and NPCs, in dense arrays with each group's members adjacent.

use std::collections::BTreeMap;
use std::ops::Range;

use throng_spatial::{NpcId, Tick, prefetch};

use crate::store::wake::WakeTime;
use crate::{Group, Npc};

/// An NPC's index in its region's arrays. It is valid until the NPC's group is removed and recycled.
pub type Slot = u32;

/// A group's index in its region's arrays. It is valid as long as its members' slots are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupKey(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupStatus {
    Present,
    /// Handed off, but still shown until the next region has the group.
    Departed,
    Removed,
}

/// A group with its bookkeeping. It fills two cache lines, and turning a cached chaser reads only the first.
#[repr(C, align(64))]
pub struct GroupEntry {
    first: Slot,
    size: u16,
    pub status: GroupStatus,
    /// The group is in the simulation's `outside_groups`.
    pub may_be_outside: bool,
    /// The group is in the simulation's `unsaved` list.
    pub unsaved: bool,
    pub group: Group,
}

const _: () =
    assert!(size_of::<GroupEntry>() <= 128 && std::mem::offset_of!(GroupEntry, group.depart_at) >= 64);

impl GroupEntry {
    pub fn slots(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.size)
    }
}

#[derive(Default)]
pub struct Population {
    pub npcs: Vec<Npc>,
    pub wake_times: Vec<WakeTime>,
    wake_origin: Tick,
    /// The earliest wake time set since the due list was built. While it is in the future, the list is still valid.
    pub earliest_wake: Tick,
    /// Each NPC's [`Npc::bucket`].
    pub buckets: Vec<u8>,
    groups_by_slot: Vec<GroupKey>,
    entries: Vec<GroupEntry>,
    /// Every group that is present or departed, in order of id.
    by_id: Vec<GroupKey>,
    removed: Vec<GroupKey>,
    /// Entries that can be reused, by group size.
    free_entries: BTreeMap<u16, Vec<GroupKey>>,
}

impl Population {
    pub fn entry(&self, key: GroupKey) -> &GroupEntry {
        &self.entries[key.0 as usize]
    }

    pub fn entry_mut(&mut self, key: GroupKey) -> &mut GroupEntry {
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
    pub fn prefetch_group_and_combat(&self, slot: usize) {
        prefetch(self.entry(self.group_of(slot)));
        match self.npcs[slot].combat.as_deref() {
            Some(combat) if self.wake_times[slot].chase_index().is_some() => combat.prefetch_replicated(),
            Some(combat) => prefetch(combat),
            None => {}
        }
    }

    /// Prefetches the leader's segment, except for a cached chaser, which does not read it.
    #[inline]
    pub fn prefetch_leader(&self, slot: usize) {
        if self.wake_times[slot].chase_index().is_none() {
            let entry = self.entry(self.group_of(slot));
            prefetch(&self.npcs[entry.slots().start + usize::from(entry.group.leader)].motion);
        }
    }

    /// Present groups, in order of id.
    pub fn present(&self) -> impl Iterator<Item = GroupKey> {
        self.by_id.iter().copied().filter(|&key| self.entry(key).status == GroupStatus::Present)
    }

    /// The slot of a present or departed NPC.
    pub fn find(&self, npc: NpcId) -> Option<usize> {
        let entry =
            self.entry(self.by_id[self.search_by_id(npc).map_or_else(|next| next.checked_sub(1), Some)?]);
        entry.slots().nth(usize::try_from(npc.0 - entry.group.id.0).ok()?)
    }

    /// A group's index in `by_id`, or else the index at which to insert it.
    fn search_by_id(&self, id: NpcId) -> Result<usize, usize> {
        self.by_id.binary_search_by_key(&id, |&key| self.entry(key).group.id)
    }

    #[inline]
    pub fn wake_time_at(&self, tick: Tick) -> WakeTime {
        WakeTime::at(tick, self.wake_origin)
    }

    /// Moves the origin and recomputes every wake time once their range has run out, which takes months.
    pub fn rebase_wake_times(&mut self, now: Tick) {
        if now.since(self.wake_origin) >= WakeTime::RANGE_TICKS {
            self.wake_origin = now;
            let slots: Vec<_> = self.present().flat_map(|key| self.entry(key).slots()).collect();
            slots.into_iter().for_each(|slot| self.wake(slot, self.npcs[slot].wake_at));
        }
    }

    pub fn wake(&mut self, slot: usize, at: Tick) {
        self.npcs[slot].wake_at = at;
        self.wake_times[slot] = self.wake_time_at(at);
        self.earliest_wake = self.earliest_wake.min(at);
    }

    /// Invalidates the NPC's chase cache entry, if it has one. The NPC becomes due, since a chaser thinks on every
    /// tick.
    #[inline]
    pub fn invalidate_chase(&mut self, slot: usize) {
        if self.wake_times[slot].chase_index().is_some() {
            (self.wake_times[slot], self.earliest_wake) = (WakeTime::IMMEDIATE, Tick(0));
        }
    }

    /// Call this after any change that a member's cached chase could depend on.
    pub fn invalidate_group_chases(&mut self, key: GroupKey) {
        self.entry(key).slots().for_each(|slot| self.invalidate_chase(slot));
    }

    pub fn reserve(&mut self, groups: usize, npcs: usize) {
        self.entries.reserve_exact(groups);
        self.by_id.reserve_exact(groups);
        self.npcs.reserve_exact(npcs);
        self.wake_times.reserve_exact(npcs);
        self.buckets.reserve_exact(npcs);
        self.groups_by_slot.reserve_exact(npcs);
    }

    /// A group that returns while it is still shown as departed gets its old slots back.
    pub fn insert(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        let (id, size) = (group.id, members.len() as u16);
        let mut reused = self.search_by_id(id).ok().map(|index| self.by_id[index]);
        if let Some(resized) = reused.take_if(|key| self.entry(*key).size != size) {
            self.remove(resized);
        }
        let key = match reused.or_else(|| self.free_entries.get_mut(&size)?.pop()) {
            Some(key) => {
                let entry = self.entry_mut(key);
                (entry.group, entry.status) = (group, GroupStatus::Present);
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
        if let Err(index) = self.search_by_id(id) {
            self.by_id.insert(index, key);
        }
        key
    }

    fn append(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        if self.npcs.len() + members.len() > self.npcs.capacity() {
            // Grow by a sixteenth. Doubling every region for a few arrivals would double the world's memory.
            self.reserve(self.entries.len() / 16 + 1, self.npcs.len() / 16 + members.len());
        }
        let key = GroupKey(self.entries.len() as u32);
        let (first, size) = (self.npcs.len() as Slot, members.len() as u16);
        self.entries.push(GroupEntry {
            group,
            first,
            size,
            status: GroupStatus::Present,
            may_be_outside: false,
            unsaved: false,
        });
        self.npcs.extend_from_slice(members);
        self.wake_times.resize(self.npcs.len(), WakeTime::NEVER);
        self.buckets.resize(self.npcs.len(), 0);
        self.groups_by_slot.resize(self.npcs.len(), key);
        key
    }

    pub fn depart(&mut self, key: GroupKey) {
        self.entry_mut(key).status = GroupStatus::Departed;
        let slots = self.entry(key).slots();
        self.wake_times[slots].fill(WakeTime::NEVER);
    }

    /// Removes a group. Its members keep their slots and ids until [`Self::recycle`], so viewers can be told who left.
    pub fn remove(&mut self, key: GroupKey) {
        self.depart(key);
        let entry = self.entry_mut(key);
        entry.status = GroupStatus::Removed;
        let (id, slots) = (entry.group.id, entry.slots());
        self.npcs[slots].iter_mut().for_each(|npc| npc.hidden = true);
        if let Ok(index) = self.search_by_id(id) {
            self.by_id.remove(index);
        }
        self.removed.push(key);
    }

    pub fn recycle(&mut self) {
        for key in self.removed.drain(..) {
            self.free_entries.entry(self.entries[key.0 as usize].size).or_default().push(key);
        }
    }
}

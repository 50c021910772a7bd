//! A region's groups and NPCs, in dense arrays with each group's members adjacent.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use smallvec::SmallVec;
use throng_spatial::{NpcId, Rect, Tick};

use crate::defs::rules::Rules;
use crate::defs::spawner::Placement;
use crate::state::group::Group;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::store::ghosts::Ghost;
use crate::store::index::NpcIndex;
use crate::store::planned_groups::PlannedGroups;
use crate::store::slot_set::{Slot, SlotSet};
use crate::store::wake::WakeTime;

/// The side of the squares within which [`Population::crowd_and_bystanders`] joins areas.
const QUERY_CELL_M: f32 = 32.0;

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
#[derive(Clone)]
#[repr(C, align(64))]
pub struct GroupEntry {
    first: Slot,
    size: u16,
    pub status: GroupStatus,
    /// The group is in the output's `outside_groups`.
    pub may_be_outside: bool,
    /// The group is in the output's `unsaved` list.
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

/// One group, for writing. Groups are disjoint, so threads could each take a range of groups.
pub struct GroupMut<'a> {
    pub key: GroupKey,
    pub entry: &'a mut GroupEntry,
    pub members: &'a mut [Npc],
    pub wake_times: &'a mut [WakeTime],
    pub wake_origin: Tick,
}

impl GroupMut<'_> {
    #[inline]
    pub fn wake(&mut self, member: usize, at: Tick) {
        (self.members[member].wake_at, self.wake_times[member]) = (at, WakeTime::at(at, self.wake_origin));
    }

    /// Call this after any change that a member's cached chase could depend on.
    pub fn invalidate_chases(&mut self) {
        self.wake_times.iter_mut().for_each(WakeTime::invalidate_chase);
    }
}

pub struct Population {
    pub npcs: Vec<Npc>,
    pub wake_times: Vec<WakeTime>,
    wake_origin: Tick,

    /// Each NPC's [`Npc::bucket`].
    pub buckets: Vec<u8>,
    pub groups_by_slot: Vec<GroupKey>,
    entries: Vec<GroupEntry>,
    /// Every group that is present or departed, in order of id.
    by_id: Vec<GroupKey>,
    /// The slots of the members whose ids do not follow from their groups' ids, because a push has resized the group.
    irregular_slots: BTreeMap<NpcId, Slot>,
    /// The present groups that have a pending change.
    pub changing_groups: BTreeSet<GroupKey>,
    pub planned_groups: PlannedGroups,
    removed: Vec<GroupKey>,
    /// Entries that can be reused, by group size.
    free_entries: BTreeMap<u16, Vec<GroupKey>>,
    pub index: NpcIndex,
    /// Present NPCs that keep the region running.
    pub keeps_region_awake: SlotSet,
    /// Living NPCs that interact with other groups' NPCs, or that track one player at any distance.
    pub cross_group: SlotSet,
    /// Living NPCs that keep apart, and that follow a route or watch a player.
    pub long_stops: SlotSet,
    /// Living NPCs that are solid, travel under an order, or are held up by other bodies.
    pub crowd: SlotSet,
    /// Living projectiles, and NPCs that hurt by touch.
    pub colliders: SlotSet,
    /// Living NPCs that have an aura.
    pub aura_holders: SlotSet,
    /// The number of present NPCs, alive or not.
    pub npc_count: usize,
    /// The number of present NPCs with no spawner.
    pub spawned_count: usize,
}

impl Population {
    pub fn new(index: NpcIndex) -> Population {
        Population {
            npcs: Vec::new(),
            wake_times: Vec::new(),
            wake_origin: Tick(0),

            buckets: Vec::new(),
            groups_by_slot: Vec::new(),
            entries: Vec::new(),
            by_id: Vec::new(),
            irregular_slots: BTreeMap::new(),
            changing_groups: BTreeSet::new(),
            planned_groups: PlannedGroups::default(),
            removed: Vec::new(),
            free_entries: BTreeMap::new(),
            index,
            keeps_region_awake: SlotSet::default(),
            cross_group: SlotSet::default(),
            long_stops: SlotSet::default(),
            crowd: SlotSet::default(),
            colliders: SlotSet::default(),
            aura_holders: SlotSet::default(),
            npc_count: 0,
            spawned_count: 0,
        }
    }

    pub fn group(&self, key: GroupKey) -> (&Group, &[Npc]) {
        let entry = self.entry(key);
        (&entry.group, &self.npcs[entry.slots()])
    }

    #[inline]
    pub fn group_mut(&mut self, key: GroupKey) -> GroupMut<'_> {
        let entry = &mut self.entries[key.0 as usize];
        let (members, wake_times) = (&mut self.npcs[entry.slots()], &mut self.wake_times[entry.slots()]);
        GroupMut { key, entry, members, wake_times, wake_origin: self.wake_origin }
    }

    /// `slots` in order of NPC id, which unlike the order of slots is the same in every region.
    pub fn in_id_order(&self, slots: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut slots: Vec<_> = slots.collect();
        slots.sort_unstable_by_key(|&slot| self.npcs[slot].id);
        slots.dedup();
        slots
    }

    /// A read-only copy of a present NPC.
    pub fn ghost_of(&self, rules: &Rules, slot: usize) -> Ghost {
        let npc = &self.npcs[slot];
        Ghost {
            id: npc.id,
            life: npc.life,
            generation: self.entry(self.group_of(slot)).group.generation,
            archetype: npc.archetype,
            motion: npc.motion,
            health: npc.health / npc.full_health(npc.archetype(rules)),
            owner: npc.owner(rules),
            // An NPC ordered to attack across a border is not engaged yet. Naming its target brings the target's ghost.
            target: npc.target().filter(|_| npc.is_engaged() || npc.order_kind().is_some()),
            calls_for_help: npc.calls_for_help(rules),
            evading: npc.is_evading(),
            auras: npc.auras(rules),
            intent: npc.intent(rules),
            is_leaving: false,
        }
    }

    pub fn is_present(&self, slot: usize) -> bool {
        self.entry(self.group_of(slot)).status == GroupStatus::Present
    }

    /// The slot of a present NPC.
    pub fn find_present(&self, npc: NpcId) -> Option<usize> {
        self.find(npc).filter(|&slot| self.is_present(slot))
    }

    /// The present NPCs in `area` that are not hidden.
    pub fn query(&mut self, now: Tick, area: Rect) -> SmallVec<[usize; 32]> {
        let mut slots = SmallVec::new();
        self.index.query(&self.npcs, now, area, area, |slot, _| slots.push(slot as usize));
        slots.retain(|slot| self.is_present(*slot));
        slots
    }

    /// The slots in `crowd`, and those of the NPCs that are in or near any of `areas`, in rising order. That includes groups that
    /// have departed. Areas that are close together share a query.
    pub fn crowd_and_bystanders(&mut self, now: Tick, areas: impl Iterator<Item = Rect>) -> Vec<usize> {
        let mut cells = BTreeMap::new();
        for area in areas {
            let cell = (area.centre() / QUERY_CELL_M).floor().as_ivec2().to_array();
            cells.entry(cell).and_modify(|all: &mut Rect| *all = all.union(area)).or_insert(area);
        }
        let mut found = SlotSet::default();
        self.crowd.slots().for_each(|slot| found.set(slot, true));
        for area in cells.into_values() {
            self.index.query(&self.npcs, now, area, area, |slot, _| found.set(slot as usize, true));
        }
        found.slots().collect()
    }

    /// Adds a present NPC to the slot sets that it now belongs in, and removes it from the others.
    #[inline]
    pub fn update_slot_sets(&mut self, rules: &Rules, slot: usize) {
        let npc = &self.npcs[slot];
        let archetype = npc.archetype(rules);
        let collides = archetype.projectile.is_some() || archetype.touch.is_some();
        let has_aura = !rules.auras.is_empty() && npc.auras(rules) != 0;
        if !rules.auras.is_empty() {
            self.aura_holders.set(slot, has_aura && npc.is_alive());
        }
        let is_cross_group = archetype.scans_npcs
            || has_aura
            || archetype.projectile.is_some()
            || npc.followed_player().is_some()
            || npc.ordered_victim().is_some()
            || npc.owner(rules).is_some()
            || npc.combat.as_ref().is_some_and(|combat| {
                combat.engaged && (archetype.help_m > 0.0 || archetype.keeps_apart && !archetype.is_solid)
                    || combat.threats.iter().any(|it| matches!(it.entity, EntityRef::Npc(..)))
            });
        if archetype.keeps_apart || !rules.routes.is_empty() {
            let is_route =
                |spawner: u32| matches!(rules.spawners[spawner as usize].placement, Placement::Route(_));
            let has_route = || {
                !rules.routes.is_empty()
                    && self.entry(self.group_of(slot)).group.spawner.is_some_and(is_route)
            };
            let is_watching = npc.target().is_some() && !npc.is_engaged();
            self.long_stops.set(
                slot,
                archetype.keeps_apart
                    && !archetype.is_solid
                    && npc.is_alive()
                    && (is_watching || has_route()),
            );
        }
        self.keeps_region_awake.set(slot, npc.keeps_region_awake(rules));
        self.cross_group.set(slot, is_cross_group && npc.is_alive());
        self.crowd.set(slot, npc.is_in_crowd(archetype) && npc.is_alive());
        self.colliders.set(slot, collides && npc.is_alive());
    }

    /// Call it when a present group may have become spare, or stopped being spare.
    pub fn update_planned_group(&mut self, rules: &Rules, key: GroupKey) {
        let entry = &self.entries[key.0 as usize];
        self.planned_groups.update(rules, (&entry.group, &self.npcs[entry.slots()]));
    }

    pub fn entry(&self, key: GroupKey) -> &GroupEntry {
        &self.entries[key.0 as usize]
    }

    pub fn entry_mut(&mut self, key: GroupKey) -> &mut GroupEntry {
        &mut self.entries[key.0 as usize]
    }

    pub fn group_of(&self, slot: usize) -> GroupKey {
        self.groups_by_slot[slot]
    }

    /// Present groups, in order of id.
    pub fn present(&self) -> impl Iterator<Item = GroupKey> {
        self.by_id.iter().copied().filter(|&key| self.entry(key).status == GroupStatus::Present)
    }

    /// The slot of a present or departed NPC.
    pub fn find(&self, npc: NpcId) -> Option<usize> {
        let entry =
            self.entry(self.by_id[self.search_by_id(npc).map_or_else(|next| next.checked_sub(1), Some)?]);
        let regular = entry.slots().nth(usize::try_from(npc.0 - entry.group.id.0).ok()?);
        regular
            .filter(|&slot| self.npcs[slot].id == npc)
            .or_else(|| Some(*self.irregular_slots.get(&npc)? as usize))
    }

    /// The key of a group that is known to be present or departed.
    pub fn key_of(&self, group: NpcId) -> GroupKey {
        self.by_id[self.search_by_id(group).expect("the group is in the region")]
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
    }

    /// Reserves room for this many more groups and NPCs, plus a few arrivals.
    pub fn reserve_with_spare(&mut self, groups: usize, npcs: usize) {
        self.reserve(groups + groups / 16, npcs + npcs / 16);
    }

    fn reserve(&mut self, groups: usize, npcs: usize) {
        self.entries.reserve_exact(groups);
        self.by_id.reserve_exact(groups);
        self.npcs.reserve_exact(npcs);
        self.wake_times.reserve_exact(npcs);
        self.buckets.reserve_exact(npcs);
        self.groups_by_slot.reserve_exact(npcs);
    }

    /// Adds a group, or replaces the group with its id. A group that returns while it is still shown as departed gets
    /// its old slots back.
    pub fn insert(&mut self, rules: &Rules, group: Group, members: &[Npc]) -> GroupKey {
        let (id, size) = (group.id, members.len() as u16);
        if let Some(slot) = self.find_present(id) {
            self.depart(self.group_of(slot));
        }
        self.npc_count += members.len();
        self.spawned_count += if group.spawner.is_none() { members.len() } else { 0 };
        let position = self.search_by_id(id);
        let mut reused = position.ok().map(|index| self.by_id[index]);
        let ids = || members.iter().map(|npc| npc.id);
        if let Some(resized) = reused.take_if(|key| !self.group(*key).1.iter().map(|npc| npc.id).eq(ids())) {
            self.mark_removed(resized);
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
        if self.entry(key).group.pending_change().is_some() {
            self.changing_groups.insert(key);
        }
        self.update_planned_group(rules, key);
        for (slot, regular_id) in self.entry(key).slots().zip(id.0..) {
            if self.npcs[slot].id.0 != regular_id {
                self.irregular_slots.insert(self.npcs[slot].id, slot as Slot);
            }
            self.buckets[slot] = self.npcs[slot].bucket();
            self.wake(slot, self.npcs[slot].wake_at);
            self.index.record_speed(self.npcs[slot].motion.speed());
            self.update_slot_sets(rules, slot);
        }
        self.index.invalidate();
        match position {
            Ok(index) => self.by_id[index] = key,
            Err(index) => self.by_id.insert(index, key),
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

    /// Stops simulating a present group.
    pub fn depart(&mut self, key: GroupKey) {
        let entry = self.entry_mut(key);
        entry.status = GroupStatus::Departed;
        let (slots, is_spawned) = (entry.slots(), entry.group.spawner.is_none());
        self.changing_groups.remove(&key);
        self.planned_groups.remove(&self.entries[key.0 as usize].group);
        self.npc_count -= slots.len();
        self.spawned_count -= if is_spawned { slots.len() } else { 0 };
        for set in [
            &mut self.keeps_region_awake,
            &mut self.cross_group,
            &mut self.long_stops,
            &mut self.crowd,
            &mut self.colliders,
            &mut self.aura_holders,
        ] {
            slots.clone().for_each(|slot| set.set(slot, false));
        }
        self.wake_times[slots].fill(WakeTime::NEVER);
    }

    /// Removes departed groups. Their members keep their slots and ids until [`Self::recycle`], so that viewers can be
    /// told who left.
    pub fn remove(&mut self, keys: &[GroupKey]) {
        keys.iter().for_each(|&key| self.mark_removed(key));
        let mut indexes: Vec<_> =
            keys.iter().filter_map(|&key| self.search_by_id(self.entry(key).group.id).ok()).collect();
        indexes.sort_unstable();
        let ends = indexes.iter().skip(1).copied().chain([self.by_id.len()]);
        for (earlier, (&index, end)) in indexes.iter().zip(ends).enumerate() {
            self.by_id.copy_within(index + 1..end, index - earlier);
        }
        self.by_id.truncate(self.by_id.len() - indexes.len());
    }

    /// The caller must also take the group out of `by_id`.
    fn mark_removed(&mut self, key: GroupKey) {
        let entry = self.entry_mut(key);
        entry.status = GroupStatus::Removed;
        let slots = entry.slots();
        for npc in &mut self.npcs[slots] {
            npc.hidden = true;
            self.irregular_slots.remove(&npc.id);
        }
        self.removed.push(key);
    }

    pub fn recycle(&mut self) {
        for key in self.removed.drain(..) {
            self.free_entries.entry(self.entries[key.0 as usize].size).or_default().push(key);
        }
    }
}

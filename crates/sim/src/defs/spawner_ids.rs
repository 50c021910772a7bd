//! The ids of spawners' NPCs.
//!
//! In a cluster's first world, a spawner's ids come from its name. Every NPC that a push adds takes an id from a counter
//! instead. No id is therefore used twice, and neither is a death id, however often a spawner goes and comes back.

use std::ops::Range;

use smallvec::SmallVec;
use throng_spatial::NpcId;

use crate::defs::id_blocks::{ASSIGNED_IDS, IdBlock, IdCounter};
use crate::defs::rules::Rules;
use crate::defs::spawn_plan::SpawnPlan;
use crate::defs::spawner::Spawner;

impl Spawner {
    /// The number of members in each group, outside or inside the reserve.
    fn member_count(&self, is_reserve: bool) -> u16 {
        if is_reserve { self.options.reserve } else { self.size - self.options.reserve }
    }

    /// The blocks for whole groups, with consecutive ids from `first_id`.
    fn consecutive_blocks(&self, first_id: NpcId, groups: Range<u32>) -> impl Iterator<Item = IdBlock> {
        let block = move |is_reserve: bool| IdBlock {
            first_id: NpcId(first_id.0 + if is_reserve { self.member_count(false).into() } else { 0 }),
            stride: self.size,
            groups: groups.clone(),
            members: 0..self.member_count(is_reserve),
            is_reserve,
        };
        [false, true].into_iter().map(block).filter(|block| !block.is_empty())
    }

    /// The blocks, in order of member.
    fn id_blocks(&self) -> impl Iterator<Item = IdBlock> {
        let named_groups = if self.assigned_ids.is_empty() { self.groups } else { 0 };
        self.consecutive_blocks(self.first_id, 0..named_groups).chain(self.assigned_ids.iter().cloned())
    }

    /// The ids of a group's members, in order.
    pub fn member_ids(&self, number: u32) -> impl Iterator<Item = NpcId> {
        let blocks = self.id_blocks().filter(move |block| block.groups.contains(&number));
        blocks.flat_map(move |block| block.ids_in_group(number))
    }

    /// The id of a group's first member.
    pub fn group_id(&self, number: u32) -> NpcId {
        self.member_ids(number).next().expect("the blocks cover every group")
    }

    /// Every NPC's id, group by group.
    pub fn npc_ids(&self) -> impl Iterator<Item = NpcId> {
        (0..self.groups).flat_map(|number| self.member_ids(number))
    }

    /// Whether the blocks cover each NPC exactly once, which blocks that were read from a store may not.
    pub fn has_valid_ids(&self) -> bool {
        let is_inside = |block: &IdBlock| {
            block.groups.end <= self.groups
                && block.members.end <= self.member_count(block.is_reserve)
                && block.members.len() <= block.stride.into()
                && block.first_id.0 < ASSIGNED_IDS.end
        };
        let mut boundaries =
            self.id_blocks().flat_map(|block| [block.groups.start, block.groups.end]).chain([0]);
        let is_covered = |number: u32| {
            let blocks = self.id_blocks().filter(|block| block.groups.contains(&number));
            let members =
                blocks.flat_map(|block| block.members.map(move |member| (block.is_reserve, member)));
            let all = |is_reserve| (0..self.member_count(is_reserve)).map(move |member| (is_reserve, member));
            number == self.groups || members.eq(all(false).chain(all(true)))
        };
        self.id_blocks().all(|block| !block.is_empty() && is_inside(&block)) && boundaries.all(is_covered)
    }

    /// Gives the NPCs that `old` also had their old ids, and the other NPCs new ids.
    pub fn assign_ids(&mut self, old: Option<&Spawner>, counter: &mut IdCounter) {
        let kept = old.into_iter().flat_map(Spawner::id_blocks).map(|block| IdBlock {
            groups: block.groups.start..block.groups.end.min(self.groups),
            members: block.members.start..block.members.end.min(self.member_count(block.is_reserve)),
            ..block
        });
        let mut blocks: SmallVec<[IdBlock; 4]> = kept.filter(|block| !block.is_empty()).collect();
        let kept_groups = old.map_or(0, |old| old.groups.min(self.groups));
        for is_reserve in [false, true] {
            let members = old.map_or(0, |old| old.member_count(is_reserve))..self.member_count(is_reserve);
            let stride = members.len() as u16;
            let first_id = counter.take(u64::from(kept_groups) * u64::from(stride));
            let block = IdBlock { first_id, stride, groups: 0..kept_groups, members, is_reserve };
            blocks.extend(Some(block).filter(|block| !block.is_empty()));
        }
        let first_id = counter.take(u64::from(self.groups - kept_groups) * u64::from(self.size));
        blocks.extend(self.consecutive_blocks(first_id, kept_groups..self.groups));
        blocks.sort_by_key(|block| (block.is_reserve, block.members.start));
        let is_named = blocks.iter().cloned().eq(self.consecutive_blocks(self.first_id, 0..self.groups));
        self.assigned_ids = if is_named { Vec::new() } else { blocks.into_vec() };
    }
}

impl Rules {
    fn group_blocks(&self) -> &[(NpcId, u32)] {
        self.group_index.blocks.get_or_init(|| {
            let blocks = (0..).zip(&self.spawners).flat_map(|(index, spawner)| {
                spawner
                    .id_blocks()
                    .filter(IdBlock::has_first_members)
                    .map(move |block| (block.first_id, index))
            });
            let mut blocks: Vec<_> = blocks.collect();
            blocks.sort_unstable();
            blocks
        })
    }

    /// Builds the index of [`Self::find_group`] now, so that no tick has to.
    pub fn index_groups(&self) {
        self.group_blocks();
        self.directed_indexes();
    }

    fn directed_indexes(&self) -> &[u32] {
        let find = || {
            (0..).zip(&self.spawners).filter_map(|(index, it)| it.is_directed().then_some(index)).collect()
        };
        self.group_index.directed.get_or_init(find)
    }

    /// The directed spawners of a map, each with its index and its plan.
    pub fn directed_spawners(&self, map: u16) -> impl Iterator<Item = (u32, &Spawner, &SpawnPlan)> {
        self.directed_indexes().iter().filter_map(move |&index| {
            let spawner = Some(&self.spawners[index as usize]).filter(|spawner| spawner.map == map)?;
            Some((index, spawner, spawner.options.plan.as_deref()?))
        })
    }

    /// The index of the spawner that has a group with this id, and the group's number.
    pub fn find_group(&self, id: NpcId) -> Option<(u32, u32)> {
        let blocks = self.group_blocks();
        let &(first_id, index) = blocks[..blocks.partition_point(|&(first_id, _)| first_id <= id)].last()?;
        let block = self.spawners[index as usize].id_blocks().find(|block| block.first_id == first_id)?;
        let (offset, stride) = (id.0 - first_id.0, u64::from(block.stride));
        let number = block.groups.clone().nth(usize::try_from(offset / stride).ok()?)?;
        offset.is_multiple_of(stride).then_some((index, number))
    }

    /// The groups with id `from` or above, each as its spawner's index and its number. `from` must be a value that the
    /// counter has had.
    pub fn groups_from(&self, from: NpcId) -> impl Iterator<Item = (u32, u32)> {
        let blocks = self.group_blocks();
        blocks[blocks.partition_point(|&(first_id, _)| first_id < from)..].iter().flat_map(
            |&(first_id, index)| {
                let block =
                    self.spawners[index as usize].id_blocks().find(|block| block.first_id == first_id);
                block.into_iter().flat_map(|block| block.groups).map(move |number| (index, number))
            },
        )
    }

    /// The id of every spawner's NPC, alive or not, except on instanced maps.
    pub fn npc_ids(&self) -> impl Iterator<Item = NpcId> {
        let spawners = self.spawners.iter().filter(|spawner| !self.maps[usize::from(spawner.map)].instanced);
        spawners.flat_map(Spawner::npc_ids)
    }
}

//! Blocks of the ids of spawners' NPCs, and the counter that pushes take new blocks from.

use std::ops::Range;
use std::sync::OnceLock;

use throng_spatial::NpcId;

/// The ids that the counter gives out. `state/ids.rs` has the layout of all ids.
pub const ASSIGNED_IDS: Range<u64> = 3 << 51..(3 << 51) + (1 << 39);

/// The ids of some members of some groups of one spawner. A spawner's blocks cover each of its NPCs once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdBlock {
    /// The id of the block's first member in the block's first group.
    pub first_id: NpcId,
    /// The difference in ids from one group to the next.
    pub stride: u16,
    pub groups: Range<u32>,
    /// Members' indexes. The reserve counts from 0 too, so that its ids do not change with the group's size.
    pub members: Range<u16>,
    pub is_reserve: bool,
}

/// The counter that pushes take ids from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdCounter {
    /// Every spawner's NPC has a lower id.
    pub next: NpcId,
    /// The NPCs with this id or above are new in this version of the world. 0 if every NPC is new.
    pub added_from: NpcId,
}

/// Finds spawners without reading them all. Each list is built at its first use.
#[derive(Debug, Default)]
pub struct GroupIndex {
    /// The first id of each block that holds groups' first members, sorted, with the index of its spawner.
    pub(super) blocks: OnceLock<Vec<(NpcId, u32)>>,
    /// The indexes of the directed spawners.
    pub(super) directed: OnceLock<Vec<u32>>,
}

impl Clone for GroupIndex {
    /// Rules are cloned to be edited, so the clone builds its own index.
    fn clone(&self) -> GroupIndex {
        GroupIndex::default()
    }
}

impl Default for IdCounter {
    fn default() -> IdCounter {
        IdCounter { next: IdCounter::START, added_from: NpcId(0) }
    }
}

impl IdCounter {
    pub const START: NpcId = NpcId(ASSIGNED_IDS.start);

    pub fn take(&mut self, count: u64) -> NpcId {
        let next = NpcId(self.next.0.saturating_add(count));
        std::mem::replace(&mut self.next, next)
    }

    pub fn has_run_out(self) -> bool {
        self.next.0 > ASSIGNED_IDS.end
    }

    /// Whether only a later version of the world can have given out this id.
    pub fn is_ahead(self, id: NpcId) -> bool {
        (self.next.0..ASSIGNED_IDS.end).contains(&id.0)
    }
}

impl IdBlock {
    pub(super) fn ids_in_group(&self, number: u32) -> impl Iterator<Item = NpcId> + use<> {
        let first = self.first_id.0 + u64::from(number - self.groups.start) * u64::from(self.stride);
        (first..first + self.members.len() as u64).map(NpcId)
    }

    pub(super) fn has_first_members(&self) -> bool {
        !self.is_reserve && self.members.start == 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty() || self.members.is_empty()
    }
}

//! References to entities, and the ledger of the NPC ids that a region issues.

use std::collections::BTreeMap;
use std::fmt;

use throng_spatial::{NpcId, PlayerId, RegionId, SpaceId, Tick};

use crate::defs::id_blocks::ASSIGNED_IDS;
use crate::state::receipts::CommandId;

/// A player, or one life of an NPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntityRef {
    Player(PlayerId),
    Npc(NpcId, u32),
}

impl EntityRef {
    pub fn player(self) -> Option<PlayerId> {
        if let EntityRef::Player(player) = self { Some(player) } else { None }
    }
}

impl fmt::Display for EntityRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            EntityRef::Player(player) => write!(f, "player {player}"),
            EntityRef::Npc(npc, _) => write!(f, "NPC {npc}"),
        }
    }
}

// The layout of an NPC id:
//
//   a spawner's NPC    0  | 28 bits from the spawner's name | 24 bits of number
//   from a region      10 | 16 bits of region               | 35 bits of number
//   from an instance   11 | 28 bits of space                | 23 bits of number
//   added by a push    11 | 12 zeros, which no instance has | 39 bits of number
const ISSUED: u64 = 1 << 52;
const IN_INSTANCE: u64 = 1 << 51;
const REGION_NUMBER_BITS: u32 = 35;
const INSTANCE_NUMBER_BITS: u32 = 23;

const _: () = assert!((SpaceId::LAST_INSTANCE.0 as u64) < IN_INSTANCE >> INSTANCE_NUMBER_BITS);
const _: () = assert!(ASSIGNED_IDS.start == ISSUED | IN_INSTANCE);
const _: () = assert!(
    ASSIGNED_IDS.end - ASSIGNED_IDS.start == (SpaceId::FIRST_INSTANCE.0 as u64) << INSTANCE_NUMBER_BITS
);
const _: () = assert!(SpaceId::FIRST_INSTANCE.0 as u64 <= IN_INSTANCE >> REGION_NUMBER_BITS);

/// The NPC ids that a region has issued, and the spawn commands that it issued them for. The ledger must be stored with
/// the groups that it accounts for, before clients are shown those groups.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpawnLedger {
    /// How many ids the region has ever issued.
    pub issued: u64,
    /// How many NPCs with issued ids, from any region, have been deleted in this region.
    pub deleted: u64,
    /// The spawn and wave commands that could still be repeated.
    pub spawns: BTreeMap<CommandId, SpawnRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpawnRecord {
    /// 0 for a wave.
    pub first: NpcId,
    /// The NPCs of a spawn, or the groups of a wave. 0 if the command was refused.
    pub size: u16,
    pub expires_at: Tick,
}

impl SpawnLedger {
    /// Issues `count` new ids and returns the first. `None` if the region has run out.
    pub(crate) fn allocate_ids(&mut self, region: RegionId, count: u16) -> Option<NpcId> {
        let (kind, bits) = if SpaceId(region.0).is_instance() {
            (ISSUED | IN_INSTANCE, INSTANCE_NUMBER_BITS)
        } else {
            (ISSUED, REGION_NUMBER_BITS)
        };
        let next = self.issued.checked_add(count.into()).filter(|&next| next <= 1 << bits)?;
        Some(NpcId(kind | u64::from(region.0) << bits | std::mem::replace(&mut self.issued, next)))
    }

    /// The region that issued an id, and how many ids it had issued before. `None` for a spawner's id.
    pub fn origin(id: NpcId) -> Option<(RegionId, u64)> {
        let bits = if id.0 & IN_INSTANCE == 0 { REGION_NUMBER_BITS } else { INSTANCE_NUMBER_BITS };
        let rest = id.0 & (IN_INSTANCE - 1);
        (id.0 & ISSUED != 0 && !ASSIGNED_IDS.contains(&id.0))
            .then_some((RegionId((rest >> bits) as u32), rest & ((1 << bits) - 1)))
    }
}

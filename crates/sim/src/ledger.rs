//! The ids that a region gives out, and the commands that it has given them for.
//!
//! ```text
//! a spawner's NPC    0  | 28 bits from the spawner's name | 24 bits of number
//! from a region      10 | 16 bits of region               | 35 bits of number
//! from an instance   11 | 28 bits of space                | 23 bits of number
//! ```

use std::collections::BTreeMap;

use throng_spatial::{NpcId, RegionId, SpaceId, Tick};

use crate::CommandId;

const ISSUED: u64 = 1 << 52;
const IN_INSTANCE: u64 = 1 << 51;
const REGION_NUMBER_BITS: u32 = 35;
const INSTANCE_NUMBER_BITS: u32 = 23;

const _: () = assert!((SpaceId::LAST_INSTANCE.0 as u64) < IN_INSTANCE >> INSTANCE_NUMBER_BITS);
const _: () = assert!(SpaceId::FIRST_INSTANCE.0 as u64 <= IN_INSTANCE >> REGION_NUMBER_BITS);

/// It must be stored with the groups that it accounts for, and before they are shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    /// How many ids the region has ever given out.
    pub issued: u64,
    /// How many NPCs with such ids, from whichever region, have ended here.
    pub dissolved: u64,
    /// The commands that could still be repeated.
    pub spawns: BTreeMap<CommandId, Spawned>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spawned {
    pub first: NpcId,
    /// 0 if the command was refused.
    pub size: u16,
    pub expires_at: Tick,
}

impl Ledger {
    /// The first of `count` fresh ids, unless the region has run out.
    pub(crate) fn issue(&mut self, region: RegionId, count: u16) -> Option<NpcId> {
        let (kind, bits) = if SpaceId(region.0).is_instance() {
            (ISSUED | IN_INSTANCE, INSTANCE_NUMBER_BITS)
        } else {
            (ISSUED, REGION_NUMBER_BITS)
        };
        let next = self.issued.checked_add(count.into()).filter(|&next| next <= 1 << bits)?;
        Some(NpcId(kind | u64::from(region.0) << bits | std::mem::replace(&mut self.issued, next)))
    }

    /// The region that gave out an id, and how many it had given before. `None` for a spawner's.
    pub fn origin(id: NpcId) -> Option<(RegionId, u64)> {
        let bits = if id.0 & IN_INSTANCE == 0 { REGION_NUMBER_BITS } else { INSTANCE_NUMBER_BITS };
        let rest = id.0 & (IN_INSTANCE - 1);
        (id.0 & ISSUED != 0).then_some((RegionId((rest >> bits) as u32), rest & ((1 << bits) - 1)))
    }
}

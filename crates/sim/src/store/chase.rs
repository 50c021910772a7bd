//! The chase cache: a short think for an NPC that is only chasing a player, which is most of what NPCs in combat do.
//!
//! When a full think finds nothing else going on, it caches what would have to change for the next think to do more.
//! Until then each tick only checks the entry and steers, and never reads the NPC's combat state or its group. The
//! cache is not state: without it the run is the same, only slower.

use throng_spatial::{PlayerId, Segment, Tick, Vec3};

use crate::store::slot_set::Slot;

pub struct ChaseCache {
    pub motion: Segment,
    pub target: PlayerId,
    /// When the target was added to the NPC's threats.
    pub since: Tick,
    /// The next deadline that needs a full think.
    pub until: Tick,
    pub home: Vec3,
    /// The target's position at the last check.
    pub goal: Vec3,
    pub slot: Slot,
    pub archetype: u16,
    /// The target's faction.
    pub faction: u8,
}

//! Counts the living NPCs that game servers have spawned in a region, so that no push leaves them with no archetype or map.

use std::collections::BTreeMap;

use throng_proto::coordinator::SpawnedNpcs;
use throng_proto::log::Group;
use throng_spatial::RegionId;

use super::handoff::HandoffChannels;
use super::loaded::LoadedRegion;
use crate::log::{save_group, spawned_by_command};

/// How many NPCs of one archetype are named.
const IDS_LISTED: usize = 5;

/// One entry for each archetype. The NPCs that the region is handing off count too.
pub fn count_spawned(
    region: RegionId,
    loaded: &LoadedRegion,
    handoff_channels: &HandoffChannels,
) -> Vec<SpawnedNpcs> {
    let groups =
        loaded.sim.groups().map(|key| loaded.sim.group(key)).filter(|(group, _)| group.spawner.is_none());
    let saved: Vec<_> = groups.map(|group| save_group(loaded.sim.rules(), group)).collect();
    count_spawned_in(region, saved.iter().chain(loaded.parked_groups()).chain(handoff_channels.in_transit()))
}

/// One entry for each archetype.
pub fn count_spawned_in<'a>(region: RegionId, groups: impl Iterator<Item = &'a Group>) -> Vec<SpawnedNpcs> {
    let mut by_archetype = BTreeMap::<&str, SpawnedNpcs>::new();
    for npc in groups.flat_map(spawned_by_command) {
        let none =
            || SpawnedNpcs { region: region.0, archetype: npc.archetype.clone(), ..SpawnedNpcs::default() };
        let spawned = by_archetype.entry(&npc.archetype).or_insert_with(none);
        spawned.count += 1;
        spawned.ids.extend((spawned.ids.len() < IDS_LISTED).then_some(npc.id));
    }
    by_archetype.into_values().collect()
}

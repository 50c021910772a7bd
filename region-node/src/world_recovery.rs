//! Rebuilds the ids that pushes gave a world's maps and spawners, after NATS has lost the stored world.

use std::collections::BTreeMap;

use anyhow::{anyhow, bail, ensure};
use throng_cluster::Entry;
use throng_proto::coordinator::StoredState;
use throng_proto::log::Group;
use throng_spatial::{NpcId, RegionId, SpaceId};
use throng_world::{LoggedGroup, LoggedRegion, World};

use crate::audit::{by_region, in_transit};
use crate::log::{StoredRegion, is_tombstone, listed_id, salvage};

const WRONG_WORLD: &str = "this is not the world that the cluster was running";

/// Where the world differs from the logs, outside instances. Each map counts groups by their spawner's name.
#[derive(Debug, Default)]
pub struct RecoveredIds {
    /// The groups that the logs hold, and that the world does not list. Their regions will remove them.
    pub removed: BTreeMap<String, u64>,
    /// The groups that the world lists, and that no log holds. Their regions will create them, with new ids.
    pub added: BTreeMap<String, u64>,
}

/// Gives a world that comes straight from its files the ids that the logs hold. Returns `None`, and changes nothing, if the
/// files alone give those ids.
pub fn recover_ids(world: &mut World, entries: &[Entry]) -> anyhow::Result<Option<RecoveredIds>> {
    let (mut regions, mut whole_logs) = (BTreeMap::new(), 0);
    for (id, log) in by_region(&StoredState::default(), entries) {
        if !log.last().copied().is_some_and(is_tombstone) {
            let salvage = salvage(log);
            whole_logs += usize::from(salvage.is_whole && world.regions.shape(RegionId(id)).is_some());
            regions.insert(id, salvage.stored);
        }
    }
    let has_moved_maps = recover_maps(world, &regions)?;
    let groups = logged_groups(world, &regions)?;
    let used_below = regions.values().map(StoredRegion::populated_below).max().unwrap_or_default();

    let rules = &*world.rules;
    let is_listed = |group: &LoggedGroup| {
        rules.find_group(group.ids[0][0]).is_some_and(|(index, number)| {
            let ids = rules.spawners[index as usize].member_ids(number);
            group.map.is_none() || ids.eq(group.ids.iter().flatten().copied())
        })
    };
    let spawners = rules.spawners.iter().filter(|spawner| !rules.maps[usize::from(spawner.map)].instanced);
    let outside_instances = || groups.iter().filter(|group| group.map.is_some());
    // If a log is damaged, `throng recover` brings its groups back under their own ids.
    let lacks_groups = whole_logs == world.regions.shapes().len()
        && outside_instances().count() < spawners.map(|spawner| spawner.groups as usize).sum();
    if !has_moved_maps && !lacks_groups && used_below <= rules.id_counter.next && groups.iter().all(is_listed)
    {
        return Ok(None);
    }

    world.recover_ids(&groups, used_below).map_err(|cause| anyhow!(cause))?;
    let (rules, mut recovered) = (&*world.rules, RecoveredIds::default());
    for group in outside_instances().filter(|group| rules.find_group(group.ids[0][0]).is_none()) {
        *recovered.removed.entry(group.spawner.clone()).or_default() += 1;
    }
    ensure!(
        recovered.removed.is_empty()
            || recovered.removed.values().sum::<u64>() < outside_instances().count() as u64,
        "{WRONG_WORLD}: it has none of the spawners that the logs name"
    );
    let added =
        world.added_groups.values().flatten().filter_map(|point| rules.find_group(rules.group_id(point)));
    for (index, _) in added {
        *recovered.added.entry(rules.spawners[index as usize].name.clone()).or_default() += 1;
    }
    Ok(Some(recovered))
}

/// Returns whether any map's index differs from that of a new cluster.
fn recover_maps(world: &mut World, regions: &BTreeMap<u32, StoredRegion>) -> anyhow::Result<bool> {
    let mut logged = Vec::new();
    for (&id, layout) in regions.iter().filter_map(|(id, stored)| Some((id, stored.layout.as_ref()?))) {
        let (rect, hz) = (layout.rect(), layout.tick_hz);
        ensure!(hz == world.rules.rate.hz(), "{WRONG_WORLD}: its tick rate was {hz}Hz");
        // An instance that an earlier loss of the state has ended is given the main map.
        if rect.size().is_finite() && !(SpaceId(id).is_instance() && layout.map == 0) {
            logged.push(LoggedRegion {
                id: RegionId(id),
                map: layout.map,
                map_name: layout.map_name.clone(),
                rect,
            });
        }
    }
    let has_moved_maps =
        world.recover_map_slots(&logged).map_err(|cause| anyhow!("{WRONG_WORLD}, or {cause}"))?;
    let mut instances = regions.range(SpaceId::FIRST_INSTANCE.0..);
    match instances.find(|(_, stored)| stored.layout.is_none() && !stored.groups.is_empty()) {
        Some((id, _)) if has_moved_maps => bail!("the logs do not show which map the instance {id} is of"),
        _ => Ok(has_moved_maps),
    }
}

/// Each spawner's group once. Several instances of a map hold the same groups.
fn logged_groups(world: &World, regions: &BTreeMap<u32, StoredRegion>) -> anyhow::Result<Vec<LoggedGroup>> {
    let held = regions.iter().flat_map(|(&id, stored)| stored.groups.values().map(move |group| (id, group)));
    let in_handoff = in_transit(regions).filter_map(|handoff| Some((handoff.to, handoff.group.as_ref()?)));
    let mut groups = BTreeMap::new();
    for (region, group) in in_handoff.chain(held) {
        let Some(id) = listed_id(group).filter(|_| !group.members.is_empty()) else { continue };
        let (map, ids) = match world.regions.shape(RegionId(region)) {
            Some(shape) => (Some(shape.map), member_ids(group)),
            None if SpaceId(region).is_instance() => (None, [vec![id], Vec::new()]),
            None => bail!("{WRONG_WORLD}: it has no region {region}"),
        };
        groups.insert(id, LoggedGroup { spawner: group.spawner.clone(), number: group.number, map, ids });
    }
    Ok(groups.into_values().collect())
}

fn member_ids(group: &Group) -> [Vec<NpcId>; 2] {
    let (regulars, reserve) =
        group.members.split_at(group.members.len().saturating_sub(group.reserve as usize).max(1));
    [regulars, reserve].map(|members| members.iter().map(|npc| NpcId(npc.id)).collect())
}

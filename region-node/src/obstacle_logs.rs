//! Rebuilds the obstacles in the logs of one space, for a migration or a recovery.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::game::{ObstacleChanges, ObstacleDamage};
use throng_proto::log::{ObstacleCopy, ObstacleDelivery, PlacedObstacle, obstacle_index_record::Channel};
use throng_spatial::{RegionId, RegionShape, SpaceId, Vec2};
use throng_world::World;

use crate::log::{Site, StoredIndex, StoredObstacles, StoredRegion, placed_by};
use crate::region::STORED_COPIES_M;

/// Lost records may have numbered placements, so recovery skips this many.
const PLACEMENTS_SKIPPED: u64 = 1 << 20;

/// A region's obstacles once it has taken the index's deliveries, each with the damage that those deliveries do to it.
/// The damage is left for the region to apply, because the game server must be told of it.
fn after_deliveries(
    index: &StoredIndex,
    region: u32,
    stored: Option<&StoredObstacles>,
) -> BTreeMap<u64, (PlacedObstacle, Vec<ObstacleDamage>)> {
    let placed = stored.iter().flat_map(|stored| &stored.placed);
    let mut obstacles: BTreeMap<_, _> = placed.map(|(&id, &placed)| (id, (placed, Vec::new()))).collect();
    let next = stored.map_or(0, |stored| stored.taken) + 1;
    for (_, delivery) in index.deliveries.range((region, next)..=(region, u64::MAX)) {
        let Some(changes) = &delivery.changes else { continue };
        obstacles.extend(placed_by(delivery).map(|placed| (placed.id(), (placed, Vec::new()))));
        changes.remove.iter().for_each(|id| _ = obstacles.remove(id));
        for &damage in &changes.damage {
            obstacles.entry(damage.id).and_modify(|(_, pending)| pending.push(damage));
        }
    }
    obstacles
}

/// Moves a space's obstacles from its `old` logs to the regions of `world` that `locate` chooses, and finishes every
/// delivery. Returns nothing if the space has no regions left.
pub fn regrid(
    mut old: BTreeMap<u32, StoredObstacles>,
    world: &World,
    space: SpaceId,
    locate: impl Fn(Vec2) -> Option<RegionId>,
) -> BTreeMap<RegionId, StoredObstacles> {
    let Some(first) = world.regions.first_in(space) else { return BTreeMap::new() };
    let old_index = old.values_mut().find_map(|stored| stored.index.take()).unwrap_or_default();
    let owners: BTreeSet<u32> = old.keys().chain(old_index.channels.keys()).copied().collect();
    let obstacles: BTreeMap<_, _> =
        owners.iter().flat_map(|id| after_deliveries(&old_index, *id, old.get(id))).collect();
    let StoredIndex { receipts, placements, .. } = old_index;
    let mut index = StoredIndex { receipts, placements, ..StoredIndex::default() };
    let mut regions: BTreeMap<_, _> =
        world.regions.regions_of(space).map(|id| (id, StoredObstacles::default())).collect();
    for (id, (placed, damage)) in obstacles {
        let Some(obstacle) = placed.standing() else { continue };
        let owner @ RegionId(to) = locate(obstacle.centre).unwrap_or(first);
        index.owners.insert(id, Site::new(to, obstacle.centre));
        index.channels.entry(to).or_insert(Channel { region: to, sent: 0, accepted: 0 });
        regions.entry(owner).or_default().placed.insert(id, placed);
        let near = obstacle.bounds().padded(world.border_margin_m + STORED_COPIES_M);
        for neighbour in world.regions.overlapping(space, near).filter(|&region| region != owner) {
            regions
                .entry(neighbour)
                .or_default()
                .copies
                .insert(id, ObstacleCopy { owner: to, placed: Some(placed) });
        }
        for damage in damage.chunks(ObstacleChanges::MAX_COUNT) {
            let changes = Some(ObstacleChanges { damage: damage.to_vec(), ..ObstacleChanges::default() });
            index.deliver(ObstacleDelivery { to, changes, ..ObstacleDelivery::default() });
        }
    }
    regions.entry(first).or_default().index = Some(index);
    regions
}

/// Makes what is left of a region's damaged log agree with the `others` logs. The obstacles that only lost records placed
/// stay lost.
pub fn reconcile(
    world: &World,
    region: RegionId,
    damaged: &mut StoredRegion,
    others: &BTreeMap<u32, StoredRegion>,
) {
    let Some(&RegionShape { space, .. }) = world.regions.shape(region) else { return };
    let neighbours = world.regions.regions_of(space).filter(|&id| id != region);
    let mut logs: BTreeMap<u32, Option<&StoredObstacles>> =
        neighbours.map(|id| (id.0, others.get(&id.0).and_then(|other| other.obstacles.as_ref()))).collect();
    if damaged.obstacles.is_none() && logs.values().all(Option::is_none) {
        return;
    }
    let stored = damaged.obstacles.get_or_insert_default();
    if world.regions.first_in(space) == Some(region) {
        let mut index = stored.index.take().unwrap_or_default();
        logs.insert(region.0, Some(stored));
        rebuild_index(&mut index, &logs);
        stored.index = Some(index);
    } else if let Some(index) = logs.values().find_map(|&log| log?.index.as_ref()) {
        drop_stale_obstacles(index, region.0, stored);
    }
}

/// Drops the obstacles that were removed, or moved away, by deliveries that the region has lost.
fn drop_stale_obstacles(index: &StoredIndex, region: u32, stored: &mut StoredObstacles) {
    let accepted = index.channels.get(&region).map_or(0, |channel| channel.accepted);
    if stored.taken < accepted {
        stored.taken = accepted;
        stored.placed.retain(|id, _| index.owners.get(id).is_some_and(|site| site.region == region));
    }
}

/// Makes an index list exactly the obstacles that the `logs` hold or are to be delivered. Where two regions have one id,
/// the earlier placement is removed.
fn rebuild_index(index: &mut StoredIndex, logs: &BTreeMap<u32, Option<&StoredObstacles>>) {
    let (mut latest, mut replaced) = (BTreeMap::<u64, (u64, Site)>::new(), BTreeMap::<u32, Vec<u64>>::new());
    for (&region, &log) in logs {
        // A region takes only the next number, so number again what it has yet to take.
        let taken = log.map_or(0, |log| log.taken);
        let queued: Vec<_> =
            index.deliveries.extract_if((region, 0)..=(region, u64::MAX), |_, _| true).collect();
        index.channels.insert(region, Channel { region, sent: taken, accepted: taken });
        queued
            .into_iter()
            .filter(|((_, sequence), _)| *sequence > taken)
            .for_each(|(_, it)| index.deliver(it));
        for (id, (placed, _)) in after_deliveries(index, region, log) {
            let found = (placed.placement, Site::new(region, placed.obstacle.unwrap_or_default().centre()));
            let held = latest.entry(id).or_insert(found);
            if *held != found {
                replaced.entry(found.min(*held).1.region).or_default().push(id);
                *held = found.max(*held);
            }
        }
    }
    index.placements = latest.values().map(|&(placement, _)| placement).fold(index.placements, u64::max);
    index.placements += PLACEMENTS_SKIPPED;
    index.owners = latest.into_iter().map(|(id, (_, site))| (id, site)).collect();
    for (to, ids) in replaced {
        for remove in ids.chunks(ObstacleChanges::MAX_COUNT) {
            let changes = Some(ObstacleChanges { remove: remove.to_vec(), ..ObstacleChanges::default() });
            index.deliver(ObstacleDelivery { to, changes, ..ObstacleDelivery::default() });
        }
    }
}

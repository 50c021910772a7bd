//! Divides a world's spawn points among its regions.

use std::collections::BTreeMap;

use throng_sim::SpawnPoint;
use throng_spatial::{NpcId, RegionId, RegionShape, SpaceId};
use throng_world::World;

/// The groups that each region starts with when it first runs, in one world. They are computed only when first requested.
#[derive(Default)]
pub struct SpawnPoints {
    /// A region's entry is removed when it is taken, because a region is seldom populated twice.
    by_region: Option<BTreeMap<RegionId, Vec<SpawnPoint>>>,
    by_instanced_map: BTreeMap<u16, Vec<SpawnPoint>>,
}

impl SpawnPoints {
    pub fn take(&mut self, world: &World, shape: &RegionShape) -> Vec<SpawnPoint> {
        if shape.space.is_instance() {
            let draw = || world.rules.spawn_points_on(|map| map == shape.map).collect();
            return self.by_instanced_map.entry(shape.map).or_insert_with(draw).clone();
        } else if world.rules.id_counter.added_from > NpcId(0) {
            // The groups of earlier versions exist already, wherever their spawners have moved since.
            return world.added_groups.get(&shape.id).cloned().unwrap_or_default();
        }
        let kept = self.by_region.get_or_insert_with(|| by_region(world)).remove(&shape.id);
        kept.or_else(|| by_region(world).remove(&shape.id)).unwrap_or_default()
    }
}

/// Every group of the world, by the region that holds its spawn point.
pub fn by_region(world: &World) -> BTreeMap<RegionId, Vec<SpawnPoint>> {
    let mut all: BTreeMap<_, _> = world.regions.shapes().iter().map(|shape| (shape.id, Vec::new())).collect();
    for point in world.rules.spawn_points_on(|map| !world.rules.maps[usize::from(map)].instanced) {
        let region = world.regions.locate(SpaceId(point.map.into()), point.home.truncate());
        all.entry(region.expect("regions cover each space")).or_default().push(point);
    }
    // A region keeps its groups in order of id, so creating them in any other order takes quadratic time.
    all.values_mut()
        .for_each(|points: &mut Vec<_>| points.sort_by_cached_key(|point| world.rules.group_id(point)));
    all
}

use std::collections::BTreeMap;

use throng_sim::SpawnPoint;
use throng_spatial::{RegionId, RegionShape, SpaceId};
use throng_world::World;

/// The groups that each region starts with.
#[derive(Default)]
pub struct SpawnPoints {
    by_region: BTreeMap<RegionId, Vec<SpawnPoint>>,
    by_instanced_map: BTreeMap<u16, Vec<SpawnPoint>>,
}

impl SpawnPoints {
    pub fn new(world: &World) -> SpawnPoints {
        let mut points = SpawnPoints::default();
        for point in world.rules.spawn_points() {
            if world.rules.maps[usize::from(point.map)].instanced {
                points.by_instanced_map.entry(point.map).or_default().push(point);
            } else {
                let region = world.regions.locate(SpaceId(point.map.into()), point.home);
                points.by_region.entry(region.expect("regions cover each space")).or_default().push(point);
            }
        }
        points
    }

    pub fn of(&self, shape: &RegionShape) -> &[SpawnPoint] {
        let points = if shape.space.is_instance() {
            self.by_instanced_map.get(&shape.map)
        } else {
            self.by_region.get(&shape.id)
        };
        points.map_or(&[], Vec::as_slice)
    }
}

//! The terrain of each space.

use std::collections::BTreeMap;

use glam::Vec2;
use throng_proto::game::{DoorState, Instance, Map, Vector};
use throng_terrain::Terrain;

/// One space's walls, doors and heights.
#[derive(Clone)]
pub struct SpaceTerrain {
    pub terrain: Terrain,
    map: String,
    /// The corners of the box in which players start.
    start: [Vec2; 2],
}

impl SpaceTerrain {
    fn new(map: &Map) -> SpaceTerrain {
        let heading = map.heading.clone().unwrap_or_default();
        let size = to_vec2(heading.size);
        let start = map.areas.iter().find(|area| area.name.eq_ignore_ascii_case("start"));
        SpaceTerrain {
            terrain: map.grid().map_or_else(|| Terrain::open(size), Terrain::new),
            map: heading.name,
            start: start.map_or([0.05 * size, 0.95 * size], |area| [to_vec2(area.min), to_vec2(area.max)]),
        }
    }

    /// The free point nearest to the point that is `fraction` of the way across the starting area.
    pub fn start(&self, fraction: Vec2, radius_m: f32) -> Vec2 {
        self.free_near(self.start[0] + (self.start[1] - self.start[0]) * fraction, radius_m)
    }

    pub fn free_near(&self, at: Vec2, radius_m: f32) -> Vec2 {
        self.terrain.nearest_free(at, radius_m, self.terrain.bounds().size().length()).unwrap_or(at)
    }

    /// The name of the nearest door within `reach_m`, and whether it is open.
    pub fn door_near(&self, at: Vec2, reach_m: f32) -> Option<(&str, bool)> {
        let grid = self.terrain.grid()?;
        let corner = |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m;
        let distances = grid.doors.iter().enumerate().map(|(index, door)| {
            let nearest = at.clamp(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height));
            (at.distance(nearest), index)
        });
        let (distance_m, index) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (distance_m <= reach_m).then(|| (grid.doors[index].name.as_str(), self.terrain.is_open(index)))
    }

    pub fn point(&self, at: Vec2) -> Option<Vector> {
        Some(at.extend(self.terrain.height(at)).into())
    }

    fn set_door(&mut self, name: &str, open: bool) {
        if let Some(door) = self.terrain.find_door(name) {
            self.terrain.set_door(door, open);
        }
    }
}

/// The terrain of every space that exists.
#[derive(Default)]
pub struct Spaces {
    /// Each map's initial terrain, in the welcome's order.
    maps: Vec<SpaceTerrain>,
    spaces: BTreeMap<u32, SpaceTerrain>,
}

impl Spaces {
    pub fn get(&self, space: u32) -> Option<&SpaceTerrain> {
        self.spaces.get(&space)
    }

    /// Loads a world's maps. After a push, existing instances continue and doors keep their state.
    pub fn handle_maps(&mut self, maps: &[Map]) {
        let old_maps = std::mem::replace(&mut self.maps, maps.iter().map(SpaceTerrain::new).collect());
        for (space, old) in std::mem::take(&mut self.spaces) {
            // A renamed map keeps its index, and a removed map loses its name.
            let same =
                old_maps.iter().position(|it| it.map == old.map).and_then(|index| self.maps.get(index));
            self.spaces.extend(same.filter(|it| !it.map.is_empty()).map(|it| (space, it.clone())));
            for (index, door) in old.terrain.grid().iter().flat_map(|grid| &grid.doors).enumerate() {
                self.handle_door(&DoorState {
                    space,
                    name: door.name.clone(),
                    open: old.terrain.is_open(index),
                });
            }
        }
        for ((space, map), space_terrain) in (0..).zip(maps).zip(&self.maps) {
            if map.heading.as_ref().is_some_and(|heading| !heading.instanced) {
                self.spaces.entry(space).or_insert_with(|| space_terrain.clone());
            }
        }
    }

    pub fn handle_instance(&mut self, instance: &Instance) {
        if instance.ended {
            self.spaces.remove(&instance.space);
        } else {
            self.begin(instance.space, &instance.map);
        }
    }

    pub fn handle_door(&mut self, door: &DoorState) {
        self.spaces
            .entry(door.space)
            .and_modify(|space_terrain| space_terrain.set_door(&door.name, door.open));
    }

    fn begin(&mut self, space: u32, map: &str) {
        if let Some(space_terrain) = self.maps.iter().find(|space_terrain| space_terrain.map == map) {
            self.spaces.entry(space).or_insert_with(|| space_terrain.clone());
        }
    }
}

pub fn to_vec2(point: Option<Vector>) -> Vec2 {
    point.map_or(Vec2::ZERO, |point| Vec2::new(point.x, point.y))
}

//! The terrain of each space.

use std::collections::BTreeMap;

use throng_proto::game::{self, DoorState, Instance, MapHeading, ObstacleState};
use throng_spatial::Obstacle;

use crate::space_terrain::SpaceTerrain;

/// The terrain of every space that exists.
#[derive(Default)]
pub struct Spaces {
    /// Each map's initial terrain, in the welcome's order.
    maps: Vec<SpaceTerrain>,
    spaces: BTreeMap<u32, SpaceTerrain>,
    /// The obstacles of an earlier stream that this stream has yet to list, by space and id. They stand meanwhile, so
    /// that no player walks through a wall after a reconnection.
    unlisted: BTreeMap<(u32, u64), Obstacle>,
}

impl Spaces {
    pub fn get(&self, space: u32) -> Option<&SpaceTerrain> {
        self.spaces.get(&space)
    }

    /// Forgets the maps, instances and doors, which a new stream sends again.
    pub fn reset_stream_state(&mut self) {
        self.maps.clear();
        for (space, old) in std::mem::take(&mut self.spaces) {
            self.unlisted.extend(old.terrain.obstacles().map(|&it| ((space, it.id), it)));
        }
    }

    /// A removal for each obstacle that has gone while there was no stream. Call it once the stream has listed all.
    pub fn take_unlisted(&mut self) -> Vec<ObstacleState> {
        let removal = |(space, id)| {
            let obstacle = Some(game::Obstacle { id, ..Default::default() });
            ObstacleState { space, obstacle, removed: true, ..Default::default() }
        };
        std::mem::take(&mut self.unlisted).into_keys().map(removal).collect()
    }

    /// Loads a world's maps. After a push, existing instances continue with their doors and obstacles.
    pub fn handle_maps(&mut self, headings: &[MapHeading], maps: Vec<SpaceTerrain>) {
        let old_maps = std::mem::replace(&mut self.maps, maps);
        for (space, old) in std::mem::take(&mut self.spaces) {
            // A renamed map keeps its index, and a removed map loses its name.
            let same =
                old_maps.iter().position(|it| it.map == old.map).and_then(|index| self.maps.get(index));
            self.spaces.extend(same.filter(|it| !it.map.is_empty()).map(|it| (space, it.clone())));
            if let Some(new) = self.spaces.get_mut(&space) {
                old.terrain.obstacles().for_each(|&obstacle| _ = new.terrain.set_obstacle(obstacle));
            }
            for index in 0..old.terrain.door_count() {
                self.handle_door(&DoorState {
                    space,
                    name: old.terrain.door_name(index).to_owned(),
                    open: old.terrain.is_open(index),
                });
            }
        }
        for ((space, heading), space_terrain) in (0..).zip(headings).zip(&self.maps) {
            if !heading.instanced {
                self.spaces
                    .entry(space)
                    .or_insert_with(|| with_unlisted(space_terrain, space, &self.unlisted));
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

    /// Returns whether an obstacle stands where none stood before.
    pub fn handle_obstacle(&mut self, state: &ObstacleState) -> bool {
        let Some((space_terrain, reported)) = self.spaces.get_mut(&state.space).zip(state.obstacle) else {
            return false;
        };
        self.unlisted.remove(&(state.space, reported.id));
        if state.removed {
            space_terrain.terrain.remove_obstacle(reported.id);
            return false;
        }
        Obstacle::try_from(&reported).is_ok_and(|it| space_terrain.terrain.set_obstacle(it).is_some())
    }

    fn begin(&mut self, space: u32, map: &str) {
        if let Some(space_terrain) = self.maps.iter().find(|space_terrain| space_terrain.map == map) {
            self.spaces.entry(space).or_insert_with(|| with_unlisted(space_terrain, space, &self.unlisted));
        }
    }
}

fn with_unlisted(map: &SpaceTerrain, space: u32, unlisted: &BTreeMap<(u32, u64), Obstacle>) -> SpaceTerrain {
    let mut copy = map.clone();
    unlisted.range((space, 0)..=(space, u64::MAX)).for_each(|(_, &it)| _ = copy.terrain.set_obstacle(it));
    copy
}

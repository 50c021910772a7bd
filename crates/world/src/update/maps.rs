//! Keeps each map's index, which is its space id, and its regions' ids from one version of a world to the next.
//!
//! A new map goes at the end of the list. A removed map leaves an empty map in its slot, and its regions go on, because they
//! may hold deaths that no game server has acknowledged.

use std::sync::Arc;

use throng_sim::Map;
use throng_spatial::{Rect, RegionId, RegionMap, RegionShape, SpaceId, Vec2};
use throng_terrain::Terrain;

use super::renames::match_names;
use crate::{World, limits};

pub enum MapSlot {
    /// The map at this index, in the order of the world's files.
    Present(usize),
    Removed {
        name: String,
        instanced: bool,
        size: Vec2,
        regions: Vec<Rect>,
    },
}

/// The rectangles of each map's regions, in order of id.
pub fn region_rects(world: &World) -> Vec<Vec<Rect>> {
    let mut rects = vec![Vec::new(); world.rules.maps.len()];
    world.regions.shapes().iter().for_each(|shape| rects[usize::from(shape.map)].push(shape.rect));
    rects
}

/// Reorders `new`'s maps to match `old`'s. Returns each slot's own index if both versions have a map there.
pub fn keep_slots(old: &World, new: &mut World) -> Result<Vec<Option<usize>>, String> {
    let names = |world: &World| world.rules.maps.iter().map(|map| map.name.clone()).collect::<Vec<_>>();
    let matches = match_names((&names(old), &old.history.maps), (&names(new), &mut new.history.maps));
    let new_rects = region_rects(new);
    let removed = (0..).zip(&old.rules.maps).zip(region_rects(old)).map(|((index, map), regions)| {
        let name = old.history.removed_maps.get(&index).unwrap_or(&map.name).clone();
        MapSlot::Removed { name, instanced: map.instanced, size: map.terrain.bounds().size(), regions }
    });
    let (mut slots, mut kept): (Vec<MapSlot>, _) = (removed.collect(), vec![None; old.rules.maps.len()]);
    for (index, (map, matched)) in new.rules.maps.iter().zip(matches).enumerate() {
        let matched = matched.filter(|&slot| old.rules.maps[slot].instanced == map.instanced);
        let is_former_slot = |slot: &MapSlot| {
            matches!(slot, MapSlot::Removed { name, instanced, size, regions }
                if name.eq_ignore_ascii_case(&map.name)
                    && (*instanced, *size, regions) == (map.instanced, map.terrain.bounds().size(), &new_rects[index]))
        };
        matched.into_iter().for_each(|slot| kept[slot] = Some(slot));
        match matched.or_else(|| slots.iter().position(is_former_slot)) {
            Some(slot) => slots[slot] = MapSlot::Present(index),
            None => slots.push(MapSlot::Present(index)),
        }
    }
    kept.resize(slots.len(), None);
    if slots.len() > limits::MAP_SLOTS {
        return Err(format!("the cluster would have had more maps than the limit of {}", limits::MAP_SLOTS));
    }
    arrange(new, slots);
    Ok(kept)
}

pub fn drop_removed_regions(world: &mut World) {
    let slots =
        (0..).zip(&world.rules.maps).map(|(index, map)| match world.history.removed_maps.get(&index) {
            Some(name) => MapSlot::Removed {
                name: name.clone(),
                instanced: map.instanced,
                size: map.terrain.bounds().size(),
                regions: Vec::new(),
            },
            None => MapSlot::Present(index.into()),
        });
    let slots = slots.collect();
    arrange(world, slots);
}

/// Puts the maps in `slots`, which must name each map once, and numbers the regions slot by slot.
pub fn arrange(world: &mut World, slots: Vec<MapSlot>) {
    let mut rects = region_rects(world);
    let rules = Arc::make_mut(&mut world.rules);
    let (compiled, mut shapes) = (std::mem::take(&mut rules.maps), Vec::new());
    let mut new_indexes = vec![0; compiled.len()];
    for (map, slot) in (0..).zip(slots) {
        let regions = match slot {
            MapSlot::Present(index) => {
                new_indexes[index] = map;
                rules.maps.push(compiled[index].clone());
                std::mem::take(&mut rects[index])
            }
            MapSlot::Removed { name, instanced, size, regions } => {
                world.history.removed_maps.insert(map, name);
                rules.maps.push(Map {
                    name: String::new(),
                    terrain: Terrain::open(size),
                    instanced,
                    areas: Vec::new(),
                    area_indexes: Default::default(),
                    links: Vec::new(),
                });
                regions
            }
        };
        shapes.extend(regions.into_iter().map(|rect| (map, rect)));
    }
    for archetype in rules.archetypes.iter_mut().filter(|it| !it.costs.is_empty()) {
        let by_old_index = std::mem::replace(&mut archetype.costs, vec![Vec::new(); rules.maps.len()]);
        for (costs, &index) in
            by_old_index.into_iter().zip(&new_indexes).filter(|(costs, _)| !costs.is_empty())
        {
            archetype.costs[usize::from(index)] = costs;
        }
    }
    rules.spawners.iter_mut().for_each(|spawner| spawner.map = new_indexes[usize::from(spawner.map)]);
    rules.routes.iter_mut().for_each(|route| route.map = new_indexes[usize::from(route.map)]);
    let shapes = (0..).zip(shapes).map(|(id, (map, rect))| RegionShape {
        id: RegionId(id),
        space: SpaceId(map.into()),
        map,
        rect,
    });
    world.regions = RegionMap::new(shapes.collect());
}

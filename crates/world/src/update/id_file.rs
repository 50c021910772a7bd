//! The stored form of the ids that a world's files do not decide. Every later release must be able to read it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use prost::Message;
use throng_sim::{IdBlock, IdCounter, NameHash};
use throng_spatial::{NpcId, Rect, Vec2};

use super::maps::{MapSlot, arrange, region_rects};
use crate::World;

/// The path of the ids among a stored world's files. A cluster's first world has no such file.
pub const ID_FILE: &str = ".ids";

#[derive(Message)]
struct StoredIds {
    #[prost(fixed64, tag = 1)]
    next_id: u64,
    #[prost(fixed64, tag = 2)]
    added_from: u64,
    /// In order of index.
    #[prost(message, repeated, tag = 3)]
    maps: Vec<StoredMap>,
    /// The spawners whose ids do not come from their names.
    #[prost(message, repeated, tag = 4)]
    spawners: Vec<StoredSpawner>,
    #[prost(btree_map = "string, string", tag = 5)]
    renamed_maps: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = 6)]
    renamed_archetypes: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = 7)]
    renamed_spawners: BTreeMap<String, String>,
}

#[derive(Message)]
struct StoredMap {
    #[prost(string, tag = 1)]
    name: String,
    /// The other fields are set only for a removed map.
    #[prost(bool, tag = 2)]
    removed: bool,
    #[prost(bool, tag = 3)]
    instanced: bool,
    #[prost(float, tag = 4)]
    width_m: f32,
    #[prost(float, tag = 5)]
    height_m: f32,
    /// Four numbers for each region: min x, min y, max x and max y.
    #[prost(float, repeated, tag = 6)]
    regions: Vec<f32>,
}

#[derive(Message)]
struct StoredSpawner {
    #[prost(fixed64, tag = 1)]
    name_hash: u64,
    /// Seven numbers for each [`IdBlock`], in the order of its fields.
    #[prost(uint64, repeated, tag = 2)]
    blocks: Vec<u64>,
}

impl World {
    /// The contents of [`ID_FILE`].
    pub fn id_file(&self) -> Vec<u8> {
        let (rules, history) = (&*self.rules, &self.history);
        let maps = (0..).zip(&rules.maps).zip(region_rects(self)).map(|((index, map), rects)| {
            let Some(name) = history.removed_maps.get(&index).cloned() else {
                return StoredMap { name: map.name.clone(), ..StoredMap::default() };
            };
            let [width_m, height_m] = map.terrain.bounds().size().to_array();
            let regions = rects.iter().flat_map(|it| [it.min.x, it.min.y, it.max.x, it.max.y]).collect();
            StoredMap { name, removed: true, instanced: map.instanced, width_m, height_m, regions }
        });
        let assigned = rules.spawners.iter().filter(|spawner| !spawner.assigned_ids.is_empty());
        let spawners = assigned.map(|spawner| StoredSpawner {
            name_hash: NameHash::of(&spawner.name).0,
            blocks: spawner.assigned_ids.iter().flat_map(write_block).collect(),
        });
        let ids = StoredIds {
            next_id: rules.id_counter.next.0,
            added_from: rules.id_counter.added_from.0,
            maps: maps.collect(),
            spawners: spawners.collect(),
            renamed_maps: history.maps.clone(),
            renamed_archetypes: history.archetypes.clone(),
            renamed_spawners: history.spawners.clone(),
        };
        ids.encode_to_vec()
    }

    /// Gives a world that comes straight from its files the ids that [`Self::id_file`] stored with those files.
    pub fn restore_ids(&mut self, id_file: &[u8]) -> Result<(), String> {
        let ids = StoredIds::decode(id_file).map_err(|error| error.to_string())?;
        let slots: Option<Vec<MapSlot>> = ids.maps.into_iter().map(|map| self.read_slot(map)).collect();
        let names_each_map_once = |slots: &Vec<MapSlot>| {
            let present = slots
                .iter()
                .filter_map(|slot| if let MapSlot::Present(index) = slot { Some(index) } else { None });
            let count = self.rules.maps.len();
            present.clone().count() == count && present.collect::<HashSet<_>>().len() == count
        };
        let slots = slots.filter(names_each_map_once).ok_or("the stored ids are those of other maps")?;
        arrange(self, slots);

        let rules = Arc::make_mut(&mut self.rules);
        let blocks: HashMap<_, _> = ids.spawners.into_iter().map(|it| (it.name_hash, it.blocks)).collect();
        for spawner in &mut rules.spawners {
            let numbers = blocks.get(&NameHash::of(&spawner.name).0).map_or(&[][..], Vec::as_slice);
            spawner.assigned_ids = numbers.as_chunks().0.iter().map(read_block).collect();
            if !spawner.assigned_ids.is_empty() && !spawner.has_valid_ids() {
                return Err(format!("the stored ids do not fit the spawner `{}`", spawner.name));
            }
        }
        rules.id_counter = IdCounter { next: NpcId(ids.next_id), added_from: NpcId(ids.added_from) };
        let history = &mut self.history;
        (history.maps, history.archetypes, history.spawners) =
            (ids.renamed_maps, ids.renamed_archetypes, ids.renamed_spawners);
        history.apply_to(rules);
        self.find_added_groups();
        Ok(())
    }

    fn read_slot(
        &self,
        StoredMap { name, removed, instanced, width_m, height_m, regions }: StoredMap,
    ) -> Option<MapSlot> {
        if !removed {
            return self.rules.maps.iter().position(|map| map.name == name).map(MapSlot::Present);
        }
        let is_finite = regions.iter().chain([&width_m, &height_m]).all(|number| number.is_finite());
        let rects =
            regions.as_chunks().0.iter().map(|&[a, b, c, d]| Rect::new(Vec2::new(a, b), Vec2::new(c, d)));
        is_finite.then(|| MapSlot::Removed {
            name,
            instanced,
            size: Vec2::new(width_m, height_m),
            regions: rects.collect(),
        })
    }
}

fn write_block(IdBlock { first_id, stride, groups, members, is_reserve }: &IdBlock) -> [u64; 7] {
    let (groups, members) =
        ([groups.start, groups.end].map(u64::from), [members.start, members.end].map(u64::from));
    [first_id.0, (*stride).into(), groups[0], groups[1], members[0], members[1], (*is_reserve).into()]
}

fn read_block(
    &[first_id, stride, first_group, end_group, first_member, end_member, is_reserve]: &[u64; 7],
) -> IdBlock {
    IdBlock {
        first_id: NpcId(first_id),
        stride: stride as u16,
        groups: first_group as u32..end_group as u32,
        members: first_member as u16..end_member as u16,
        is_reserve: is_reserve != 0,
    }
}

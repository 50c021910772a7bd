//! Rebuilds a world's ids from what its regions' logs hold, after NATS has lost the stored world and its [`super::ID_FILE`].

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use throng_sim::{IdBlock, IdCounter, Rules, Spawner};
use throng_spatial::{NpcId, Rect, RegionId, SpaceId, Vec2};

use super::maps::{MapSlot, arrange, region_rects};
use crate::syntax::fold;
use crate::{World, limits};

/// A region or an instance, as its last checkpoint describes it.
pub struct LoggedRegion {
    pub id: RegionId,
    pub map: u32,
    pub map_name: String,
    pub rect: Rect,
}

/// A spawner's group, as a log holds it.
pub struct LoggedGroup {
    pub spawner: String,
    pub number: u32,
    /// `None` in an instance.
    pub map: Option<u16>,
    /// The ids of the members outside the reserve, and of those inside. The first list is never empty.
    pub ids: MemberIds,
}

type MemberIds = [Vec<NpcId>; 2];

impl LoggedRegion {
    fn is_instance(&self) -> bool {
        SpaceId(self.id.0).is_instance()
    }

    fn has_shape_in(&self, world: &World) -> bool {
        let shape = world.regions.shape(self.id);
        self.is_instance()
            || shape.is_some_and(|shape| (shape.map.into(), shape.rect) == (self.map, self.rect))
    }

    /// The index of the map that has this region's map's name, or had that name before.
    fn find_map(&self, world: &World) -> Option<usize> {
        let name = fold(&self.map_name);
        let name = world.history.maps.get(&name).unwrap_or(&name);
        world
            .rules
            .maps
            .iter()
            .position(|map| map.instanced == self.is_instance() && fold(&map.name) == *name)
    }
}

impl World {
    /// Gives the maps of a world that comes straight from its files the indexes that the logs show. `regions` must be in
    /// order of id. Returns whether any index differs from that of a new cluster.
    pub fn recover_map_slots(&mut self, regions: &[LoggedRegion]) -> Result<bool, String> {
        if regions.iter().all(|it| it.has_shape_in(self) && it.find_map(self) == Some(it.map as usize)) {
            return Ok(false);
        }
        let mut by_slot = BTreeMap::<usize, Vec<&LoggedRegion>>::new();
        for region in regions.iter().filter(|region| (region.map as usize) < limits::MAP_SLOTS) {
            by_slot.entry(region.map as usize).or_default().push(region);
        }
        let mut unplaced: BTreeMap<usize, Vec<Rect>> = region_rects(self).into_iter().enumerate().collect();
        let mut slots = Vec::new();
        for slot in 0..by_slot.keys().last().map_or(0, |last| last + 1) {
            let logged = by_slot.get(&slot).map_or(&[][..], Vec::as_slice);
            let rects: Vec<Rect> = logged.iter().filter(|it| !it.is_instance()).map(|it| it.rect).collect();
            let mut named = logged.iter().filter_map(|region| region.find_map(self));
            slots.push(match named.find(|index| unplaced.get(index) == Some(&rects)) {
                Some(index) => {
                    unplaced.remove(&index);
                    MapSlot::Present(index)
                }
                None => MapSlot::Removed {
                    name: logged.first().map(|region| region.map_name.clone()).unwrap_or_default(),
                    instanced: rects.is_empty(),
                    size: logged.iter().fold(Vec2::ONE, |size, region| size.max(region.rect.max)),
                    regions: rects,
                },
            });
        }
        if let Some((&index, _)) = unplaced.iter().find(|(_, rects)| !rects.is_empty()) {
            return Err(format!(
                "the logs do not show which space the map `{}` is. Give the map the name, size and regions that it had",
                self.rules.maps[index].name
            ));
        }
        // An instanced map is no space, so one with no instance can take any index.
        slots.extend(unplaced.into_keys().map(MapSlot::Present));
        arrange(self, slots);
        match regions.iter().find(|region| !region.has_shape_in(self)) {
            Some(region) => Err(format!("the logs do not show which maps come before region {}", region.id)),
            None => Ok(true),
        }
    }

    /// Gives the spawners the ids of `groups`, and makes every other NPC new in this version. No two of `groups` may share an
    /// id. Pushes have given out the ids below `used_below`.
    pub fn recover_ids(&mut self, groups: &[LoggedGroup], used_below: NpcId) -> Result<(), String> {
        let rules = Arc::make_mut(&mut self.rules);
        let mut counter = IdCounter { next: rules.id_counter.next.max(used_below), added_from: NpcId(0) };
        for &id in groups.iter().flat_map(|group| &group.ids).flatten() {
            if counter.is_ahead(id) {
                counter.next = NpcId(id.0 + 1);
            }
        }
        // Records that are lost may hold the ids of one more push.
        counter.take(limits::NPCS);
        counter.added_from = counter.next;

        let logged = match_groups(rules, groups);
        let mut ids_of = |(index, spawner): (usize, &Spawner)| -> Vec<MemberIds> {
            (0..spawner.groups)
                .map(|number| fill_ids(spawner, logged.get(&(index, number)), &mut counter))
                .collect()
        };
        let ids: Vec<Vec<MemberIds>> = rules.spawners.iter().enumerate().map(&mut ids_of).collect();
        if counter.has_run_out() {
            return Err("pushes have used every id that a spawner's NPC can have".to_owned());
        }
        let mut group_ids: Vec<NpcId> = ids.iter().flatten().map(|[regulars, _]| regulars[0]).collect();
        group_ids.sort_unstable();
        for (spawner, ids) in rules.spawners.iter_mut().zip(ids) {
            spawner.assigned_ids = Vec::new();
            if !spawner.npc_ids().eq(ids.iter().flatten().flatten().copied()) {
                spawner.assigned_ids = pack_blocks(&ids, &group_ids, counter.added_from);
            }
        }
        rules.id_counter = counter;
        self.find_added_groups();
        Ok(())
    }
}

/// The logged groups, by their spawner's index and their number.
fn match_groups<'a>(rules: &Rules, groups: &'a [LoggedGroup]) -> HashMap<(usize, u32), &'a MemberIds> {
    let spawners = || rules.spawners.iter().enumerate();
    let former =
        spawners().flat_map(|(index, it)| it.former_names.iter().map(move |name| (name.clone(), index)));
    let by_name: HashMap<String, usize> =
        former.chain(spawners().map(|(index, it)| (fold(&it.name), index))).collect();
    let mut matched = HashMap::new();
    for group in groups {
        let is_on_its_map = |&&index: &&usize| {
            let map = rules.spawners[index].map;
            group.map == Some(map).filter(|_| !rules.maps[usize::from(map)].instanced)
        };
        if let Some(&index) = by_name.get(&fold(&group.spawner)).filter(is_on_its_map) {
            // If a spawner was removed and added again, its later groups have the higher ids.
            let ids = matched.entry((index, group.number)).or_insert(&group.ids);
            *ids = (*ids).max(&group.ids);
        }
    }
    matched
}

/// The ids of one of the spawner's groups: those that are logged, and then new ids.
fn fill_ids(spawner: &Spawner, logged: Option<&&MemberIds>, counter: &mut IdCounter) -> MemberIds {
    let counts = [spawner.size - spawner.options.reserve, spawner.options.reserve];
    [0, 1].map(|part| {
        let logged = logged.into_iter().flat_map(|ids| &ids[part]).copied();
        logged.chain(std::iter::repeat_with(|| counter.take(1))).take(counts[part].into()).collect()
    })
}

/// Packs one spawner's ids into few blocks. `group_ids` are the sorted ids of the whole world's groups. No block has ids on
/// both sides of `added_from`, and no block of first members spans another block's group, because groups are found by
/// binary search.
fn pack_blocks(groups: &[MemberIds], group_ids: &[NpcId], added_from: NpcId) -> Vec<IdBlock> {
    let is_same_age = |a: NpcId, b: NpcId| (a < added_from) == (b < added_from);
    let (mut blocks, mut latest) = (Vec::<IdBlock>::new(), HashMap::new());
    for (number, parts) in (0..).zip(groups) {
        for (is_reserve, ids) in [false, true].into_iter().zip(parts) {
            let mut members = 0..0;
            for run in ids.chunk_by(|&a, &b| a.0.checked_add(1) == Some(b.0) && is_same_age(a, b)) {
                members = members.end..members.end + run.len() as u16;
                let stride_to_extend = |block: &IdBlock| {
                    let last =
                        NpcId(block.first_id.0 + (block.groups.len() as u64 - 1) * u64::from(block.stride));
                    let stride = u16::try_from(run[0].0.checked_sub(last.0)?).ok()?;
                    let is_next_group =
                        || group_ids.get(group_ids.partition_point(|&id| id <= last)) == run.first();
                    let fits = block.groups.end == number
                        && usize::from(stride) >= run.len()
                        && (block.groups.len() == 1 || stride == block.stride)
                        && is_same_age(last, run[0])
                        && (is_reserve || members.start > 0 || is_next_group());
                    fits.then_some(stride)
                };
                let key = (is_reserve, members.clone());
                match latest
                    .get(&key)
                    .and_then(|&index: &usize| Some((index, stride_to_extend(&blocks[index])?)))
                {
                    Some((index, stride)) => {
                        (blocks[index].stride, blocks[index].groups.end) = (stride, number + 1)
                    }
                    None => {
                        latest.insert(key, blocks.len());
                        blocks.push(IdBlock {
                            first_id: run[0],
                            stride: run.len() as u16,
                            groups: number..number + 1,
                            members: members.clone(),
                            is_reserve,
                        });
                    }
                }
            }
        }
    }
    blocks.sort_by_key(|block| (block.is_reserve, block.members.start));
    blocks
}

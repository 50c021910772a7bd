//! Plans a migration: a new checkpoint for every log of a stopped cluster, and the coordinator's state to go with them.
//!
//! Groups, deaths, doors and obstacles follow their place into the new grid. Counters of ids and unacknowledged events stay with their
//! region id, because the ids that they stand for contain it. A region id that the new grid lacks is *retired*: its log keeps
//! only the counters, for a later region with that id to continue from.

mod positions;
#[cfg(test)]
mod tests;
mod ticks;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashSet;
use throng_cluster::Entry;
use throng_proto::coordinator::{RecordId, SpawnedNpcs, StoredState, stored_state};
use throng_proto::log::{Group, RegionLayout};
use throng_proto::{EVENT_FALLBACK_REGION, event_origin};
use throng_sim::{Input, Simulation, SpawnLedger, SpawnPoint};
use throng_spatial::{NpcId, RegionId, RegionShape, SpaceId, Tick, Vec3};
use throng_world::{UpdateOptions, World, WorldUpdate};

use self::positions::{anchor, move_inside, nearest_region};
use self::ticks::TickConversion;
use crate::audit::{by_region, in_transit, unborn_groups};
use crate::log::{
    ExpectedLog, LogPosition, StoredRegion, checkpoint_records, decode_record, load_group, must_park,
    save_group,
};
use crate::lww_map::{Doors, LwwMap};
use crate::obstacle_logs::regrid;
use crate::region::count_spawned_in;
use crate::spawn_points;

#[derive(Debug, thiserror::Error)]
pub enum MigrationError {
    #[error("the log of region {0} is damaged: {1}. Run `throng recover {0}` first")]
    DamagedRegion(RegionId, String),
    #[error(
        "the log of the instance {0} is damaged: {1}. Start the cluster, and have the game server destroy the instance"
    )]
    DamagedInstance(RegionId, String),
    #[error("the logs do not hold group {0} exactly once; see `throng audit`")]
    Miscounted(NpcId),
    #[error("{0}")]
    World(String),
}

pub struct Migration {
    pub update: WorldUpdate,
    /// The spawned NPCs that would be left with no archetype or no map, by their old regions. If there are any, the migration
    /// must be refused.
    pub orphans: Vec<SpawnedNpcs>,
    /// The epoch of the new records. It is above every earlier epoch, which fences every earlier owner.
    pub epoch: u64,
    pub logs: Vec<MigratedLog>,
    /// The state to store once the records are stored. It still names the old world's version.
    pub state: StoredState,
}

/// The records of one checkpoint, to append in order.
pub struct MigratedLog {
    pub region: RegionId,
    /// The stream sequence at which the log must still end.
    pub after: u64,
    pub records: Vec<Bytes>,
}

type Regions = BTreeMap<u32, StoredRegion>;

/// `new` must come straight from its files. `entries` must be all logs as they stood at one moment, in order, and `state` must
/// be from before that moment. The records of an attempt that was not committed are ignored.
pub fn plan_migration(
    old: &World,
    new: World,
    state: &StoredState,
    entries: &[Entry],
    now_unix_us: u64,
) -> Result<Migration, MigrationError> {
    let logs = by_region(state, entries);
    let mut old_regions = replay_all(old, state, &logs)?;
    let update = update_world(old, new, &old_regions)?;
    let logged = Tick(old_regions.values().map(|stored| stored.tick).max().unwrap_or(0));
    let ticks =
        TickConversion::new([old, &update.world].map(|world| world.rules.rate), state, now_unix_us, logged);

    let unborn = old_unborn_groups(old, &old_regions);
    let groups = take_groups(&mut old_regions);
    let orphans = find_orphans(old, &update, &groups);
    let mut builder = RegionBuilder::new(old, &update.world, state, &ticks);
    // An interrupted attempt may have written groups to a log that neither world has, so replace every log.
    logs.keys().filter(|&&id| !SpaceId(id).is_instance()).for_each(|&id| _ = builder.region(RegionId(id)));
    builder.add_shared_writes(&old_regions);
    builder.add_obstacles(&mut old_regions);
    old_regions.into_iter().for_each(|(id, stored)| builder.add_ledger_and_events(RegionId(id), stored));
    let mut held = FxHashSet::default();
    for (region, group) in
        groups.into_iter().flat_map(|(id, groups)| groups.into_iter().map(move |it| (id, it)))
    {
        if !held.insert(NpcId(group.id)) {
            return Err(MigrationError::Miscounted(NpcId(group.id)));
        }
        builder.add_group(region, group);
    }
    builder.create_unborn_groups(&held, &unborn)?;

    let ends: BTreeMap<u32, LogPosition> = logs.iter().map(|(&id, log)| (id, log_end(log))).collect();
    let epochs = state.regions.iter().map(|region| region.epoch).chain(ends.values().map(|end| end.epoch));
    let epoch = epochs.chain(state.migration.map(|it| it.epoch)).max().unwrap_or(0).saturating_add(1);
    let (logs, state) = builder.finish(epoch, &ends);
    Ok(Migration { update, orphans, epoch, logs, state })
}

/// The first record that the migration at `epoch` wrote to each log, as its region and its stream sequence.
pub fn migrated_log_starts(entries: &[Entry], epoch: u64) -> Vec<(RegionId, u64)> {
    let logs = by_region(&StoredState::default(), entries).into_iter();
    logs.filter_map(|(id, log)| Some((RegionId(id), log.get(count_before(&log, epoch))?.sequence))).collect()
}

/// How many of a log's records come before the first record of `epoch` or later.
fn count_before(log: &[&Entry], epoch: u64) -> usize {
    log.iter()
        .position(|entry| decode_record(entry).is_ok_and(|record| record.epoch >= epoch))
        .unwrap_or(log.len())
}

fn log_end(log: &[&Entry]) -> LogPosition {
    let end = LogPosition { sequence: log.last().map_or(0, |last| last.sequence), ..LogPosition::default() };
    log.iter().filter_map(|entry| decode_record(entry).ok()).fold(end, |end, record| LogPosition {
        epoch: end.epoch.max(record.epoch),
        index: end.index.max(record.index),
        ..end
    })
}

fn replay_all(
    old: &World,
    state: &StoredState,
    logs: &BTreeMap<u32, Vec<&Entry>>,
) -> Result<Regions, MigrationError> {
    let (mut regions, uncommitted) =
        (Regions::new(), state.migration.filter(|migration| !migration.is_committed));
    for (&id, log) in logs {
        let log = &log[..uncommitted.map_or(log.len(), |migration| count_before(log, migration.epoch))];
        let damaged = if SpaceId(id).is_instance() {
            MigrationError::DamagedInstance
        } else {
            MigrationError::DamagedRegion
        };
        let stored = ExpectedLog::of(state, RegionId(id)).check(old, log);
        regions.extend(
            stored.map_err(|damage| damaged(RegionId(id), damage.to_string()))?.map(|stored| (id, stored)),
        );
    }
    Ok(regions)
}

fn update_world(old: &World, new: World, regions: &Regions) -> Result<WorldUpdate, MigrationError> {
    // If NATS has lost a push, the logs have ids that the stored world's counter has yet to reach.
    let mut old = old.clone();
    if let Some(used) =
        regions.values().map(StoredRegion::populated_below).max().filter(|&it| it > old.rules.id_counter.next)
    {
        Arc::make_mut(&mut old.rules).id_counter.next = used;
    }
    let mut update = new.update_from(&old, UpdateOptions::default()).map_err(MigrationError::World)?;
    update.world.drop_regions_of_removed_maps();
    Ok(update)
}

/// The ids of the old world's groups that their regions had yet to create.
fn old_unborn_groups(old: &World, regions: &Regions) -> FxHashSet<NpcId> {
    if old.rules.id_counter.added_from > NpcId(0) {
        return unborn_groups(old, regions, None);
    }
    let never_run = spawn_points::by_region(old).into_iter().filter(|(id, _)| !regions.contains_key(&id.0));
    never_run.flat_map(|(_, points)| points).map(|point| old.rules.group_id(&point)).collect()
}

/// Takes the groups out of the regions. Every handoff is finished, so a group in transit counts as its receiver's.
fn take_groups(regions: &mut Regions) -> BTreeMap<RegionId, Vec<Group>> {
    let mut groups = BTreeMap::<RegionId, Vec<Group>>::new();
    in_transit(regions)
        .for_each(|handoff| groups.entry(RegionId(handoff.to)).or_default().extend(handoff.group.clone()));
    for (&id, stored) in regions {
        groups.entry(RegionId(id)).or_default().extend(std::mem::take(&mut stored.groups).into_values());
    }
    groups
}

fn find_orphans(
    old: &World,
    update: &WorldUpdate,
    groups: &BTreeMap<RegionId, Vec<Group>>,
) -> Vec<SpawnedNpcs> {
    let is_orphaned = |npcs: &SpawnedNpcs| {
        let archetype = old.rules.find_stored_archetype(&npcs.archetype);
        let name = archetype.map(|index| &old.rules.archetypes[usize::from(index)].name);
        name.is_some_and(|name| update.removed_archetypes.contains(name))
            || old
                .regions
                .shape(RegionId(npcs.region))
                .is_some_and(|shape| update.removed_maps.contains(&shape.map))
    };
    groups
        .iter()
        .flat_map(|(&region, groups)| count_spawned_in(region, groups.iter()))
        .filter(is_orphaned)
        .collect()
}

/// Collects the new regions' states. Groups have their new ticks as soon as they are added, and all else only at the end.
struct RegionBuilder<'a> {
    old: &'a World,
    new: &'a World,
    state: &'a StoredState,
    ticks: &'a TickConversion,
    regions: Regions,
}

impl<'a> RegionBuilder<'a> {
    fn new(
        old: &'a World,
        new: &'a World,
        state: &'a StoredState,
        ticks: &'a TickConversion,
    ) -> RegionBuilder<'a> {
        let regions =
            new.regions.shapes().iter().map(|shape| (shape.id.0, StoredRegion::default())).collect();
        RegionBuilder { old, new, state, ticks, regions }
    }

    fn region(&mut self, id: RegionId) -> &mut StoredRegion {
        self.regions.entry(id.0).or_default()
    }

    /// The shape of a region or an instance in the new world. `None` for a retired region.
    fn shape(&self, id: RegionId) -> Option<RegionShape> {
        if !SpaceId(id.0).is_instance() {
            return self.new.regions.shape(id).copied();
        }
        let index = self.state.regions.binary_search_by_key(&id.0, |region| region.region).ok()?;
        let map = u16::try_from(self.state.regions[index].map).ok()?;
        let rect = self.new.rules.maps.get(usize::from(map))?.terrain.bounds();
        Some(RegionShape { id, space: SpaceId(id.0), map, rect })
    }

    /// Gives each region the latest write to every world fact, and to every door of its space. The latest writes are chosen
    /// first, because at a lower tick rate two writes may fall in one tick.
    fn add_shared_writes(&mut self, old_regions: &Regions) {
        let (mut facts, mut doors) = (LwwMap::default(), BTreeMap::<u32, Doors>::new());
        for stored in old_regions.values() {
            facts.merge(&stored.world_facts);
            for write in &stored.doors {
                doors.entry(write.door.as_ref().map_or(0, |door| door.space)).or_default().merge([write]);
            }
        }
        let instances =
            old_regions.range(SpaceId::FIRST_INSTANCE.0..).map(|(&id, _)| (RegionId(id), SpaceId(id)));
        let new = self.new;
        for (id, space) in new.regions.shapes().iter().map(|shape| (shape.id, shape.space)).chain(instances) {
            let region = self.region(id);
            region.world_facts = facts.writes().cloned().collect();
            region.doors = doors.get(&space.0).into_iter().flat_map(Doors::writes).cloned().collect();
        }
    }

    /// An instance keeps its obstacles as they are, and a removed map loses them.
    fn add_obstacles(&mut self, old_regions: &mut Regions) {
        let (new, mut by_space) = (self.new, BTreeMap::<SpaceId, BTreeMap<_, _>>::new());
        for (&id, stored) in old_regions {
            let Some(obstacles) = stored.obstacles.take() else { continue };
            if SpaceId(id).is_instance() {
                self.region(RegionId(id)).obstacles = Some(obstacles);
            } else if let Some(shape) = self.old.regions.shape(RegionId(id)) {
                by_space.entry(shape.space).or_default().insert(id, obstacles);
            }
        }
        for (space, old) in by_space {
            for (id, obstacles) in regrid(old, new, space, |centre| nearest_region(new, space, centre)) {
                self.region(id).obstacles = Some(obstacles);
            }
        }
    }

    fn add_ledger_and_events(&mut self, id: RegionId, stored: StoredRegion) {
        let (new, is_instance) = (self.new, SpaceId(id.0).is_instance());
        let region = self.region(id);
        (region.ledger.issued, region.ledger.deleted) = (stored.ledger.issued, stored.ledger.deleted);
        (region.events_issued, region.populated_below) = (stored.events_issued, stored.populated_below);
        if is_instance {
            (region.ledger.spawns, region.deaths, region.events) =
                (stored.ledger.spawns, stored.deaths, stored.events);
            return;
        }
        for (key, death) in stored.deaths {
            let position = Vec3::from(death.position.unwrap_or_default()).truncate();
            let to = nearest_region(new, SpaceId(death.space), position);
            self.region(to.unwrap_or(EVENT_FALLBACK_REGION)).deaths.insert(key, death);
        }
        for (key, event) in stored.events {
            let to = new.regions.shape(event_origin(key)).map_or(EVENT_FALLBACK_REGION, |shape| shape.id);
            self.region(to).events.insert(key, event);
        }
        // A repeated spawn command goes to whichever new region has its position, and must find its receipt there.
        let mut spawns = stored.ledger.spawns;
        spawns.retain(|it| {
            self.ticks.convert(it.receipt.unwrap_or_default().expires_tick) >= self.ticks.now().0
        });
        let old = self.old;
        for to in old
            .regions
            .shape(id)
            .into_iter()
            .flat_map(|shape| new.regions.overlapping(shape.space, shape.rect))
        {
            self.region(to).ledger.spawns.extend(spawns.iter().copied());
        }
    }

    /// Adds a group that the region `from` held in the old world.
    fn add_group(&mut self, from: RegionId, mut group: Group) {
        // As in a push, save the group under its old world first, which adds what a log of format 1 leaves out.
        if !must_park(&self.old.rules, &group)
            && let Ok((loaded, members)) = load_group(&self.old.rules, &group)
        {
            group = save_group(&self.old.rules, (&loaded, &members));
        }
        self.ticks.convert_group(&mut group);
        let (new, now, is_instance) = (self.new, self.ticks.now(), SpaceId(from.0).is_instance());
        let shape = if is_instance { self.shape(from) } else { self.old.regions.shape(from).copied() };
        shape.iter().for_each(|shape| move_inside(&new.rules, shape.map, now, &mut group));
        let in_new_grid = || nearest_region(new, shape?.space, anchor(&new.rules, now, &group));
        match is_instance.then_some(from).or_else(in_new_grid) {
            Some(to) => _ = self.region(to).groups.insert(group.id, group),
            // The group's map is gone.
            None => {
                let issued = group.members.iter().filter(|npc| SpawnLedger::origin(NpcId(npc.id)).is_some());
                self.region(from).ledger.deleted += issued.count() as u64;
            }
        }
    }

    /// Creates the groups that the old world had yet to create, if the new world still has them. Regions create the new
    /// world's own groups, as after a push.
    fn create_unborn_groups(
        &mut self,
        held: &FxHashSet<NpcId>,
        unborn: &FxHashSet<NpcId>,
    ) -> Result<(), MigrationError> {
        let (new, rules) = (self.new, &self.new.rules);
        let mut points = BTreeMap::<Option<RegionId>, Vec<SpawnPoint>>::new();
        for (index, number) in rules.groups_from(NpcId(0)) {
            let spawner = &rules.spawners[index as usize];
            let id = spawner.group_id(number);
            if id >= rules.id_counter.added_from
                || rules.maps[usize::from(spawner.map)].instanced
                || held.contains(&id)
            {
                continue;
            } else if !unborn.contains(&id) {
                return Err(MigrationError::Miscounted(id));
            }
            let point = rules.spawn_point((index, number));
            points
                .entry(nearest_region(new, SpaceId(point.map.into()), point.home.truncate()))
                .or_default()
                .push(point);
        }
        for (region, points) in points {
            let shape = *region.and_then(|id| new.regions.shape(id)).expect("regions cover each space");
            let mut sim = Simulation::new(Arc::clone(rules), shape, new.border_margin_m);
            sim.apply(self.ticks.now(), Input::Populate(&points));
            let groups = sim.groups().map(|key| save_group(rules, sim.group(key)));
            self.region(shape.id).groups.extend(groups.map(|group| (group.id, group)));
        }
        Ok(())
    }

    /// `ends` says where each log that exists ends.
    fn finish(mut self, epoch: u64, ends: &BTreeMap<u32, LogPosition>) -> (Vec<MigratedLog>, StoredState) {
        let mut state =
            StoredState { nodes: Vec::new(), absent_drained_nodes: Vec::new(), ..self.state.clone() };
        self.ticks.convert_state(&mut state);
        let unowned = |region: &stored_state::Region| {
            (region.region, stored_state::Region { owner: 0, releasing: false, ..*region })
        };
        let mut assignments: BTreeMap<u32, stored_state::Region> =
            state.regions.iter().map(unowned).collect();
        let (rules, mut logs) = (&self.new.rules, Vec::new());
        for (id, mut stored) in std::mem::take(&mut self.regions) {
            let (region, end) = (RegionId(id), ends.get(&id).copied().unwrap_or_default());
            let layout = |shape: RegionShape| {
                RegionLayout::new(&shape, &rules.maps[usize::from(shape.map)].name, rules.rate)
            };
            (stored.layout, stored.origin_unix_us) = (self.shape(region).map(layout), state.origin_unix_us);
            if !SpaceId(id).is_instance() {
                stored.populated_below = rules.id_counter.added_from.0;
                assignments.entry(id).or_default().region = id;
            }
            let mut changes = stored.into_changes();
            self.ticks.convert_checkpoint(&mut changes);
            // Leave a gap in the indexes, because a checkpoint that follows a gap needs no earlier record.
            let position = LogPosition { epoch, index: end.index.saturating_add(1), ..end };
            let records = checkpoint_records(region, position, &changes);
            if let Some(assignment) = assignments.get_mut(&id) {
                let mark = RecordId { epoch, index: position.index.saturating_add(records.len() as u64) };
                (assignment.epoch, assignment.existed, assignment.high_water_mark) =
                    (epoch, true, Some(mark));
            }
            logs.push(MigratedLog { region, after: end.sequence, records });
        }
        (logs, StoredState { regions: assignments.into_values().collect(), ..state })
    }
}

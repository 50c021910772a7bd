//! Builds a new checkpoint for a region whose log is damaged, from the rest of that log and from the other regions'
//! logs.
//!
//! The region is down, so no group leaves it during recovery. Later handoffs to the region continue from the counters
//! that are set here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use throng_cluster::Entry;
use throng_proto::coordinator::StoredState;
use throng_proto::log::{Group, HandoffCounters};
use throng_sim::{Input, Simulation, SpawnLedger};
use throng_spatial::{NpcId, RegionId, SpaceId, Tick};
use throng_world::World;

use crate::audit::{by_region, in_transit, unborn_groups};
use crate::log::{
    ExpectedLog, LogPosition, Salvage, StoredRegion, checkpoint_records, load_group, must_park, replay,
    salvage, save_group,
};
use crate::{obstacle_logs, spawn_points};

/// Lost records may have issued NPC and event ids, so recovery skips this many of each.
const IDS_SKIPPED: u32 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum RecoveryError {
    #[error("the world has no region {0}")]
    NoSuchRegion(RegionId),
    #[error("{0} is an instance, which cannot be recovered; have its game server destroy it")]
    Instance(RegionId),
    #[error("the log of region {0} is sound, so there is nothing to recover")]
    Sound(RegionId),
    #[error("the log of region {0} is in format {1}, which is not damage; run the release that wrote it")]
    LaterFormat(RegionId, u32),
}

#[derive(Debug)]
pub struct Recovery {
    /// Why the log cannot be used as it is.
    pub cause: String,
    /// The stream sequences of the records that cannot be read.
    pub skipped: Vec<u64>,
    /// Whether the skipped records are known to have held none of the region's data.
    pub loses_nothing: bool,
    /// How many NPCs continue from their last stored state.
    pub kept: u64,
    /// Spawners' NPCs that no log holds, and that start afresh.
    pub respawned: Vec<NpcId>,
    /// How many NPCs that commands or projectiles created are in no log, and so are lost.
    pub spawned_lost: u64,
    /// The records to append, in order, after the log's last record. All earlier records must then be purged.
    pub records: Vec<Bytes>,
}

/// `entries` must be all logs as they stood at one moment, in order. `state` must be the coordinator's state from
/// before that moment. `now` is the current world time, which is later than any lost record.
pub fn plan_recovery(
    world: &World,
    state: &StoredState,
    entries: &[Entry],
    region: RegionId,
    now: Tick,
) -> Result<Recovery, RecoveryError> {
    if SpaceId(region.0).is_instance() {
        return Err(RecoveryError::Instance(region));
    }
    let is_retired = world.regions.shape(region).is_none();
    if is_retired && !ExpectedLog::of(state, region).existed {
        return Err(RecoveryError::NoSuchRegion(region));
    }
    let mut logs = by_region(state, entries);
    let log = logs.remove(&region.0).unwrap_or_default();
    let expected = ExpectedLog::of(state, region);
    let cause = expected.check(world, &log).err().ok_or(RecoveryError::Sound(region))?.to_string();
    let Salvage { mut stored, position, skipped, is_whole, later_format } = salvage(log);
    later_format.map_or(Ok(()), |format| Err(RecoveryError::LaterFormat(region, format)))?;
    let is_whole = is_whole && position.id() >= expected.high_water_mark;
    let others = logs.into_iter().filter_map(|(id, log)| match replay(log.iter().copied()) {
        Ok((stored, _)) => Some((id, stored?)),
        Err(_) => Some((id, salvage(log).stored)),
    });
    let others: BTreeMap<u32, StoredRegion> = others.collect();
    stored.tick = others.values().map(|other| other.tick).fold(stored.tick, u64::max);
    // Lives and generations jump by the world's age in seconds. That exceeds any lost value, because no NPC dies or
    // crosses a border every second.
    let counter_jump = 1 + (stored.tick.max(now.0) / u64::from(world.rules.rate.hz())) as u32;

    let in_transit_groups =
        in_transit(&others).filter(|handoff| handoff.to != region.0).flat_map(|it| &it.group);
    let in_transit_groups: Vec<&Group> = in_transit_groups.collect();
    let elsewhere =
        others.values().flat_map(|other| other.groups.values()).chain(in_transit_groups.iter().copied());
    let elsewhere: BTreeMap<u64, &Group> = elsewhere.map(|group| (group.id, group)).collect();
    finish_handoffs(&mut stored, region.0, &others);
    obstacle_logs::reconcile(world, region, &mut stored, &others);
    stored.groups.retain(|id, _| !elsewhere.contains_key(id));
    let unloadable = stored
        .groups
        .extract_if(.., |_, group| {
            !must_park(&world.rules, group) && load_group(&world.rules, group).is_err()
        })
        .count();
    let kept = size(stored.groups.values());
    if !is_whole {
        for group in stored.groups.values_mut() {
            // Gateways ignore a generation below one that they have seen.
            group.generation = group.generation.saturating_add(counter_jump);
            // A lost record may have held this life's death, and a game server pays each death id only once.
            group.members.iter_mut().for_each(|npc| npc.life = npc.life.saturating_add(counter_jump));
        }
        stored.ledger.issued += u64::from(IDS_SKIPPED);
        stored.ledger.deleted += u64::from(IDS_SKIPPED);
        stored.events_issued = stored.events_issued.wrapping_add(IDS_SKIPPED);
    }

    let has_run = |id: RegionId| {
        id == region || others.contains_key(&id.0) || world.rules.id_counter.added_from > NpcId(0)
    };
    let unborn = unborn_groups(world, &others, Some(region));
    stored.populated_below = stored.populated_below.max(world.rules.id_counter.next.0);
    stored.origin_unix_us = state.origin_unix_us;
    let mut respawned = Vec::new();
    for mut group in fresh_groups(world, Tick(stored.tick), |id| !is_retired && has_run(id)) {
        if !(stored.groups.contains_key(&group.id)
            || elsewhere.contains_key(&group.id)
            || unborn.contains(&NpcId(group.id)))
        {
            // Game servers may remember the deaths of the NPC's earlier lives.
            group.members.iter_mut().for_each(|npc| npc.life += counter_jump);
            respawned.extend(group.members.iter().map(|npc| NpcId(npc.id)));
            stored.groups.insert(group.id, Group { generation: counter_jump, ..group });
        }
    }
    let spawned_lost = balance_ledger(&mut stored, region, &others, &elsewhere);
    let exported: i64 = others.values().map(|other| other.npcs_exported).sum();
    stored.npcs_exported = size(in_transit_groups) as i64 - exported;

    // Leave a gap in the indexes, because a checkpoint that follows a gap needs no earlier record.
    let end = position.id().max(expected.high_water_mark);
    let position = LogPosition { epoch: end.epoch.max(1), index: end.index.saturating_add(1), ..position };
    let (records, loses_nothing) =
        (checkpoint_records(region, position, &stored.into_changes()), is_whole && unloadable == 0);
    Ok(Recovery { cause, skipped, loses_nothing, kept, respawned, spawned_lost, records })
}

fn size<'a>(groups: impl IntoIterator<Item = &'a Group>) -> u64 {
    groups.into_iter().map(|group| group.members.len() as u64).sum()
}

/// Finishes every handoff to or from the region, placing the group in this region unless the receiver has it. The
/// handoff counters are then set to match each peer's, whatever the lost records held.
fn finish_handoffs(stored: &mut StoredRegion, region: u32, others: &BTreeMap<u32, StoredRegion>) {
    let theirs = |peer: u32| {
        others.get(&peer).and_then(|it| it.handoff_counters.get(&region)).copied().unwrap_or_default()
    };
    let outgoing =
        std::mem::take(&mut stored.outbox).into_values().filter(|it| it.sequence > theirs(it.to).taken);
    let incoming = others.iter().flat_map(|(peer, other)| {
        let taken = stored.handoff_counters.get(peer).map_or(0, |counters| counters.taken);
        other.outbox.values().filter(move |handoff| handoff.to == region && handoff.sequence > taken).cloned()
    });
    for group in outgoing.chain(incoming).flat_map(|handoff| handoff.group) {
        if stored.groups.get(&group.id).is_none_or(|held| held.generation < group.generation) {
            stored.groups.insert(group.id, group);
        }
    }
    for peer in others.keys().chain(stored.handoff_counters.keys()).copied().collect::<BTreeSet<u32>>() {
        let (HandoffCounters { sent, taken, .. }, ours) =
            (theirs(peer), stored.handoff_counters.remove(&peer).unwrap_or_default());
        let counters = HandoffCounters { peer, sent: taken, accepted: taken, taken: sent.max(ours.taken) };
        stored.handoff_counters.extend((counters.sent + counters.taken > 0).then_some((peer, counters)));
    }
}

/// The world's groups as they would be in a new cluster, in the regions that are wanted.
fn fresh_groups(
    world: &World,
    now: Tick,
    is_wanted: impl Fn(RegionId) -> bool,
) -> impl Iterator<Item = Group> {
    let points = spawn_points::by_region(world);
    world.regions.shapes().iter().filter(move |shape| is_wanted(shape.id)).flat_map(move |shape| {
        let mut sim = Simulation::new(Arc::clone(&world.rules), *shape, world.border_margin_m);
        sim.apply(now, Input::Populate(&points[&shape.id]));
        sim.groups().map(|key| save_group(&world.rules, sim.group(key))).collect::<Vec<_>>()
    })
}

/// Adjusts the region's ledger so that the cluster's ledgers account for exactly the NPCs that exist. Returns how many
/// NPCs were written off.
fn balance_ledger(
    stored: &mut StoredRegion,
    region: RegionId,
    others: &BTreeMap<u32, StoredRegion>,
    elsewhere: &BTreeMap<u64, &Group>,
) -> u64 {
    let npcs = stored.groups.values().chain(elsewhere.values().copied()).flat_map(|group| &group.members);
    let origins: Vec<_> = npcs.filter_map(|npc| SpawnLedger::origin(NpcId(npc.id))).collect();
    let own = origins.iter().filter(|(from, _)| *from == region).map(|(_, number)| number + 1);
    stored.ledger.issued = own.fold(stored.ledger.issued, u64::max);
    let ledgers = others.values().map(|other| &other.ledger).chain([&stored.ledger]);
    let expected: i128 = ledgers.map(|ledger| i128::from(ledger.issued) - i128::from(ledger.deleted)).sum();
    let lost = expected - origins.len() as i128;
    stored.ledger.deleted += lost.max(0) as u64;
    stored.ledger.issued += (-lost).max(0) as u64;
    lost.max(0) as u64
}

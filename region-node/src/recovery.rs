//! Makes a new checkpoint for a region whose log is damaged, from what is left of it and from its neighbours' logs.
//!
//! The region is down, so nothing leaves it meanwhile. What others hand it later follows on from the counters set here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use throng_cluster::Entry;
use throng_proto::coordinator::StoredState;
use throng_proto::log::{Group, Link};
use throng_sim::{Ledger, Simulation};
use throng_spatial::{NpcId, RegionId, SpaceId, Tick};
use throng_world::World;

use crate::audit::{by_region, under_way};
use crate::log::{
    ExpectedLog, Position, Salvage, Stored, checkpoint_records, load_group, replay, salvage, save_group,
};
use crate::spawn_points::SpawnPoints;

/// Lost records may have given out ids, so this many are passed over.
const IDS_PASSED_OVER: u32 = 1 << 20;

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
    /// Whether those are known to have held nothing of the region's.
    pub loses_nothing: bool,
    /// How many NPCs go on as they were last stored.
    pub kept: u64,
    /// Spawners' NPCs that no log holds, and that start afresh.
    pub respawned: Vec<NpcId>,
    /// How many that commands or shots made are in no log, and so gone.
    pub spawned_lost: u64,
    /// To be appended in order after the log's last record. All before them is then to be purged.
    pub records: Vec<Bytes>,
}

/// `entries` must be all logs as they stood at one moment, in order, and `state` the coordinator's from before
/// that moment. `now` is the present world time, which is later than any record that was lost.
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
    world.regions.shape(region).ok_or(RecoveryError::NoSuchRegion(region))?;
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
    let others: BTreeMap<u32, Stored> = others.collect();
    stored.tick = others.values().map(|other| other.tick).fold(stored.tick, u64::max);
    // No NPC dies or crosses a border once a second for as long as its world has run.
    let leap = 1 + (stored.tick.max(now.0) / u64::from(world.rules.rate.hz())) as u32;

    let travelling = under_way(&others).filter(|handoff| handoff.to != region.0).flat_map(|it| &it.group);
    let travelling: Vec<&Group> = travelling.collect();
    let elsewhere = others.values().flat_map(|other| other.groups.values()).chain(travelling.iter().copied());
    let elsewhere: BTreeMap<u64, &Group> = elsewhere.map(|group| (group.id, group)).collect();
    settle_handoffs(&mut stored, region.0, &others);
    stored.groups.retain(|id, _| !elsewhere.contains_key(id));
    let unloadable =
        stored.groups.extract_if(.., |_, group| load_group(&world.rules, group).is_err()).count();
    let kept = size(stored.groups.values());
    if !is_whole {
        for group in stored.groups.values_mut() {
            // Gateways ignore a generation below one that they have seen.
            group.generation = group.generation.saturating_add(leap);
            // A lost record may have held this life's death, and a game server pays each death id only once.
            group.members.iter_mut().for_each(|npc| npc.life = npc.life.saturating_add(leap));
        }
        stored.ledger.issued += u64::from(IDS_PASSED_OVER);
        stored.ledger.dissolved += u64::from(IDS_PASSED_OVER);
        stored.events_issued = stored.events_issued.wrapping_add(IDS_PASSED_OVER);
    }

    let has_run = |id: RegionId| id == region || others.contains_key(&id.0);
    let mut respawned = Vec::new();
    for mut group in fresh_groups(world, Tick(stored.tick), has_run) {
        if !stored.groups.contains_key(&group.id) && !elsewhere.contains_key(&group.id) {
            // Game servers may remember the deaths of its earlier lives.
            group.members.iter_mut().for_each(|npc| npc.life += leap);
            respawned.extend(group.members.iter().map(|npc| NpcId(npc.id)));
            stored.groups.insert(group.id, Group { generation: leap, ..group });
        }
    }
    let spawned_lost = balance_ledger(&mut stored, region, &others, &elsewhere);
    let exported: i64 = others.values().map(|other| other.npcs_exported).sum();
    stored.npcs_exported = size(travelling) as i64 - exported;

    // A checkpoint that follows a gap needs nothing before it.
    let end = position.id().max(expected.high_water_mark);
    let position = Position { epoch: end.epoch.max(1), index: end.index.saturating_add(1), ..position };
    let (records, loses_nothing) =
        (checkpoint_records(region, position, &stored.into_changes()), is_whole && unloadable == 0);
    Ok(Recovery { cause, skipped, loses_nothing, kept, respawned, spawned_lost, records })
}

fn size<'a>(groups: impl IntoIterator<Item = &'a Group>) -> u64 {
    groups.into_iter().map(|group| group.members.len() as u64).sum()
}

/// Ends every handoff to or from the region, with the group here unless the receiver has it. The counters are then
/// those of the other side, whatever the lost records held.
fn settle_handoffs(stored: &mut Stored, region: u32, others: &BTreeMap<u32, Stored>) {
    let theirs =
        |peer: u32| others.get(&peer).and_then(|it| it.links.get(&region)).copied().unwrap_or_default();
    let outgoing =
        std::mem::take(&mut stored.outbox).into_values().filter(|it| it.sequence > theirs(it.to).taken);
    let incoming = others.iter().flat_map(|(peer, other)| {
        let taken = stored.links.get(peer).map_or(0, |link| link.taken);
        other.outbox.values().filter(move |handoff| handoff.to == region && handoff.sequence > taken).cloned()
    });
    for group in outgoing.chain(incoming).flat_map(|handoff| handoff.group) {
        if stored.groups.get(&group.id).is_none_or(|held| held.generation < group.generation) {
            stored.groups.insert(group.id, group);
        }
    }
    for peer in others.keys().chain(stored.links.keys()).copied().collect::<BTreeSet<u32>>() {
        let (Link { sent, taken, .. }, ours) = (theirs(peer), stored.links.remove(&peer).unwrap_or_default());
        let link = Link { peer, sent: taken, accepted: taken, taken: sent.max(ours.taken) };
        stored.links.extend((link.sent + link.taken > 0).then_some((peer, link)));
    }
}

/// The groups with which each region started.
fn fresh_groups(
    world: &World,
    now: Tick,
    is_wanted: impl Fn(RegionId) -> bool,
) -> impl Iterator<Item = Group> {
    let mut points = SpawnPoints::default();
    world.regions.shapes().iter().filter(move |shape| is_wanted(shape.id)).flat_map(move |shape| {
        let mut sim = Simulation::new(Arc::clone(&world.rules), *shape, world.border_margin_m);
        sim.populate(now, &points.take(world, shape));
        sim.groups().map(|key| save_group(&world.rules, sim.group(key))).collect::<Vec<_>>()
    })
}

/// Makes the cluster's ledgers account for just the NPCs that there are. Returns how many it has written off.
fn balance_ledger(
    stored: &mut Stored,
    region: RegionId,
    others: &BTreeMap<u32, Stored>,
    elsewhere: &BTreeMap<u64, &Group>,
) -> u64 {
    let npcs = stored.groups.values().chain(elsewhere.values().copied()).flat_map(|group| &group.members);
    let origins: Vec<_> = npcs.filter_map(|npc| Ledger::origin(NpcId(npc.id))).collect();
    let own = origins.iter().filter(|(from, _)| *from == region).map(|(_, number)| number + 1);
    stored.ledger.issued = own.fold(stored.ledger.issued, u64::max);
    let ledgers = others.values().map(|other| &other.ledger).chain([&stored.ledger]);
    let expected: i128 = ledgers.map(|ledger| i128::from(ledger.issued) - i128::from(ledger.dissolved)).sum();
    let lost = expected - origins.len() as i128;
    stored.ledger.dissolved += lost.max(0) as u64;
    stored.ledger.issued += (-lost).max(0) as u64;
    lost.max(0) as u64
}

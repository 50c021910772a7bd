//! Tracks which log holds each group. Records are read as they are appended, by code that is independent of a node's
//! replay.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use fnv::FnvHasher;
use prost::Message;
use throng_cluster::Entry;
use throng_proto::game::Death;
use throng_proto::log::{Changes, Group, Npc, Record, record::Kind};
use throng_world::World;

use super::Checker;
use crate::fault_sim::{Counter, Run};

/// What one log record changes.
#[derive(Default)]
pub struct RecordDelta {
    /// Each NPC in the record, as its previous and new stored states. The new state is `None` if the NPC was removed.
    pub npcs: Vec<(Option<Npc>, Option<Npc>)>,
    pub deaths: Vec<Death>,
    /// A checkpoint repeats the deaths that are not yet acknowledged.
    pub is_checkpoint: bool,
    pub epoch: u64,
}

#[derive(Default)]
struct Log {
    epoch: u64,
    groups: BTreeSet<u64>,
    /// The groups that are being handed off, keyed by receiving region and handoff sequence number.
    outbox: BTreeMap<(u32, u64), u64>,
    /// By peer region, the last handoff sequence number sent to the peer (`sent`) and accepted from it (`taken`).
    sent: BTreeMap<u32, u64>,
    taken: BTreeMap<u32, u64>,
}

pub struct Logs {
    logs: BTreeMap<u32, Log>,
    /// The latest stored state of each group that should exist.
    groups: BTreeMap<u64, Group>,
}

impl Logs {
    pub fn new(world: &World) -> Logs {
        // Logs start at epoch 1, because the first claims were purged while the cluster started.
        let logs =
            world.regions.shapes().iter().map(|shape| (shape.id.0, Log { epoch: 1, ..Log::default() }));
        Logs { logs: logs.collect(), groups: BTreeMap::new() }
    }

    pub fn npcs(&self) -> impl Iterator<Item = &Npc> {
        self.groups.values().flat_map(|group| &group.members)
    }

    /// Each region, with the epoch of its latest claim.
    pub fn epochs(&self) -> impl Iterator<Item = (u32, u64)> {
        self.logs.iter().map(|(&region, log)| (region, log.epoch))
    }

    /// Every stored copy of a group, with its region, or with `None` while the group is being handed off.
    pub fn group_locations(&self) -> impl Iterator<Item = (u64, Option<u32>)> {
        self.logs.iter().flat_map(move |(&region, log)| {
            let taken = move |to| self.logs[&to].taken.get(&region).copied().unwrap_or(0);
            let in_flight = log.outbox.iter().filter(move |&(&(to, number), _)| number > taken(to));
            let held = log.groups.iter().map(move |&group| (group, Some(region)));
            held.chain(in_flight.map(|(_, &group)| (group, None)))
        })
    }

    pub fn handle_record(&mut self, entry: &Entry, is_repair: bool, run: &mut Run) -> RecordDelta {
        run.count(Counter::Appends, 1);

        let record = Record::decode(entry.record.clone()).expect("a node wrote it");
        run.digest = add_to_digest(run.digest, entry.log, &record);
        assert_eq!(record.parts, 1, "the world is too small for more");
        let (region, epoch) = (entry.log, record.epoch);
        let owner = &mut self.logs.entry(region).or_default().epoch;
        if record.kind() == Kind::Claim && epoch > *owner {
            *owner = epoch;
            run.count(Counter::Takeovers, 1);
            run.add_trace(format!("region {region} is claimed at epoch {epoch}"));
        } else if record.kind() == Kind::Claim || epoch != *owner {
            run.fail(
                Checker::OneOwner,
                format!("epoch {epoch} wrote to region {region}, which {owner} had claimed"),
            );
        }
        if record.kind() == Kind::Claim {
            return RecordDelta::default();
        }
        let changes = Changes::decode(record.body.clone()).expect("a node wrote it");
        let mut delta =
            RecordDelta { epoch, ..self.apply(region, changes, record.kind() == Kind::Checkpoint, run) };
        if is_repair {
            // The failed append may have recorded the end of some spawned groups, so drop those that no log holds. The
            // audit checks their count.
            let held: BTreeSet<u64> = self.group_locations().map(|(group, _)| group).collect();
            let ended =
                self.groups.extract_if(.., |id, group| group.spawner.is_empty() && !held.contains(id));
            delta.npcs.extend(ended.flat_map(|(_, group)| group.members).map(|npc| (Some(npc), None)));
        }
        self.count_copies(region, run);
        delta
    }

    fn apply(&mut self, region: u32, changes: Changes, is_checkpoint: bool, run: &mut Run) -> RecordDelta {
        let log = self.logs.entry(region).or_default();
        if is_checkpoint {
            run.count(Counter::Checkpoints, 1);
            (log.groups, log.outbox, log.taken) = Default::default();
        }
        let mut written = Vec::new();
        for handoff in changes.handoffs {
            let (group, sent) = (handoff.group.unwrap_or_default(), log.sent.entry(handoff.to).or_default());
            log.groups.remove(&group.id);
            log.outbox.insert((handoff.to, handoff.sequence), group.id);
            // A checkpoint repeats its outbox, whose groups may have changed in another region since.
            if handoff.sequence > *sent {
                *sent = handoff.sequence;
                run.count(Counter::Handoffs, 1);
                written.push(group);
            }
        }
        log.groups.extend(changes.groups.iter().map(|group| group.id));
        for link in changes.handoff_counters {
            log.outbox.retain(|&(to, number), _| to != link.peer || number > link.accepted);
            log.taken.insert(link.peer, link.taken);
        }
        let mut npcs = Vec::new();
        for group in written.into_iter().chain(changes.groups) {
            let mut before = self.groups.remove(&group.id).unwrap_or_default().members.into_iter();
            npcs.extend(group.members.iter().map(|npc| (before.next(), Some(checked_fields(npc)))));
            self.groups.insert(group.id, group);
        }
        for id in changes.deleted_groups {
            log.groups.remove(&id);
            let members = self.groups.remove(&id).unwrap_or_default().members;
            npcs.extend(members.into_iter().map(|npc| (Some(npc), None)));
        }
        RecordDelta { npcs, deaths: changes.deaths, is_checkpoint, ..RecordDelta::default() }
    }

    fn count_copies(&self, writer: u32, run: &mut Run) {
        let mut held: Vec<u64> = self.group_locations().map(|(group, _)| group).collect();
        held.sort_unstable();
        if held.iter().eq(self.groups.keys()) {
            return;
        }
        let describe = |group, what| format!("after an append to region {writer}, group {group} {what}");
        if let Some(&lost) = self.groups.keys().find(|group| !held.contains(group)) {
            run.fail(Checker::NoneLost, describe(lost, "is in no log"));
        }
        if let Some(duplicates) = held.windows(2).find(|pair| pair[0] == pair[1]) {
            run.fail(Checker::OneOwner, describe(duplicates[0], "is in two places"));
        }
        if let Some(&resurrected) = held.iter().find(|group| !self.groups.contains_key(group)) {
            run.fail(Checker::OneOwner, describe(resurrected, "has outlived its end"));
        }
    }
}

/// Adds a record to a run's digest. The rules' fingerprint is left out because each release changes it, and digests
/// are compared between builds.
fn add_to_digest(digest: u64, region: u32, record: &Record) -> u64 {
    let mut changes = Changes::decode(record.body.clone()).expect("a node wrote it");
    let handed_off = changes.handoffs.iter_mut().flat_map(|handoff| &mut handoff.group);
    changes.groups.iter_mut().chain(handed_off).for_each(|group| group.rules_fingerprint = 0);
    let mut hasher = FnvHasher::default();
    (digest, region, record.epoch, record.index, record.kind, changes.encode_to_vec()).hash(&mut hasher);
    hasher.finish()
}

/// Copies only the fields of an NPC that the checkers read.
fn checked_fields(&Npc { id, life, health, full_health, ref archetype, .. }: &Npc) -> Npc {
    Npc { id, life, health, full_health, archetype: archetype.clone(), ..Npc::default() }
}

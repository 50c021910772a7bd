//! Tracks which log holds each group. Records are read as they are appended, by code that is independent of a node's
//! replay.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use bytes::Bytes;
use fnv::FnvHasher;
use prost::Message;
use throng_cluster::Entry;
use throng_proto::game::{Death, Event};
use throng_proto::log::{
    Changes, DoorWrite, Group, Npc, ObstacleRecord, Record, combat_state::HeardNoise, record::Kind,
};
use throng_world::World;

use super::Checker;
use crate::fault_sim::content::first_name;
use crate::fault_sim::world::MARK;
use crate::fault_sim::{Counter, Run};

/// How a spawner lists one of its NPCs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// By the NPC's id.
    Spawner(u64),
    /// An instance issues its own ids, so an NPC there is listed by its group and its index in the group.
    Instance { listed_id: u64, member: usize },
}

/// What the checkers read of a stored NPC.
pub struct StoredNpc {
    pub id: u64,
    pub life: u32,
    pub health: f32,
    /// The archetype's name in the first version of the world.
    pub archetype: String,
    /// `None` if a command or a shot created the NPC.
    pub origin: Option<Origin>,
    /// When the NPC's group was created.
    pub created_tick: u64,
    /// The NPC is its group's first member.
    pub is_first: bool,
    /// The NPC is in its group's reserve for summons.
    pub is_summon: bool,
    /// The NPC's group has been activated, and has yet to appear.
    pub is_waiting: bool,
    /// The command of the order that the NPC is obeying.
    pub order: Option<u64>,
    pub has_route_order: bool,
    /// The source of each of the NPC's stacks of [`MARK`], which is the number of the command that applied the stack.
    pub marks: Vec<u64>,
    pub noise: Option<HeardNoise>,
    pub has_lingering_shape: bool,
}

/// What one log record changes.
#[derive(Default)]
pub struct RecordDelta {
    /// Each NPC in the record, as its previous and new stored states. The new state is `None` if the NPC was removed.
    pub npcs: Vec<(Option<StoredNpc>, Option<StoredNpc>)>,
    pub deaths: Vec<Death>,
    pub events: Vec<Event>,
    pub doors: Vec<DoorWrite>,
    pub obstacles: Option<ObstacleRecord>,
    /// A checkpoint repeats the deaths and events that are not yet acknowledged.
    pub is_checkpoint: bool,
    /// A tombstone removes every NPC of its instance.
    pub is_tombstone: bool,
    pub epoch: u64,
}

#[derive(Default)]
struct Log {
    epoch: u64,
    has_tombstone: bool,
    /// The bodies of the parts so far, while a record's last part has not been appended.
    parts: Vec<Bytes>,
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

    /// Each group with its region, or with `None` while the group is being handed off.
    pub fn groups(&self) -> impl Iterator<Item = (&Group, Option<u32>)> {
        self.group_locations().filter_map(|(id, region)| Some((self.groups.get(&id)?, region)))
    }

    pub fn has_log(&self, region: u32) -> bool {
        self.logs.contains_key(&region)
    }

    /// Each region that has no tombstone, with the epoch of its latest claim.
    pub fn epochs(&self) -> impl Iterator<Item = (u32, u64)> {
        self.logs.iter().filter(|(_, log)| !log.has_tombstone).map(|(&region, log)| (region, log.epoch))
    }

    /// Like [`Self::groups`], for every stored copy of a group, even of a group that has ended.
    fn group_locations(&self) -> impl Iterator<Item = (u64, Option<u32>)> {
        self.logs.iter().flat_map(move |(&region, log)| {
            let taken = move |to| self.logs[&to].taken.get(&region).copied().unwrap_or(0);
            let in_flight = log.outbox.iter().filter(move |&(&(to, number), _)| number > taken(to));
            let held = log.groups.iter().map(move |&group| (group, Some(region)));
            held.chain(in_flight.map(|(_, &group)| (group, None)))
        })
    }

    /// The delta is empty unless the entry is a record's last part.
    pub fn handle_record(&mut self, entry: &Entry, is_repair: bool, run: &mut Run) -> RecordDelta {
        run.count(Counter::Appends, 1);
        let record = Record::decode(entry.record.clone()).expect("a node wrote it");
        let (region, epoch, kind) = (entry.log, record.epoch, record.kind());
        let log = self.logs.entry(region).or_default();
        log.check_writer(region, &record, run);
        let Some(changes) = log.join_parts(&record, run) else { return RecordDelta::default() };
        run.digest = add_to_digest(run.digest, region, &record, changes.clone());
        let mut delta = match kind {
            Kind::Claim => return RecordDelta::default(),
            Kind::Tombstone => {
                let deleted_groups = log.groups.iter().copied().collect();
                self.apply(region, Changes { deleted_groups, ..changes }, false, run)
            }
            _ => self.apply(region, changes, kind == Kind::Checkpoint, run),
        };
        if is_repair {
            // The failed append may have recorded the end of some groups, so drop those that no log holds. The audit checks
            // the count of spawned groups, and `Spawners` checks that a push removed the others.
            let held: BTreeSet<u64> = self.group_locations().map(|(group, _)| group).collect();
            for (_, group) in self.groups.extract_if(.., |id, _| !held.contains(id)) {
                delta.npcs.extend(stored_npcs(&group).map(|npc| (Some(npc), None)));
            }
        }
        self.count_copies(region, run);
        RecordDelta { epoch, is_tombstone: kind == Kind::Tombstone, ..delta }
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
            let replaced = self.groups.remove(&group.id).unwrap_or_default();
            let mut before: Vec<StoredNpc> = stored_npcs(&replaced).collect();
            for npc in stored_npcs(&group) {
                let index = before.iter().position(|old| old.id == npc.id);
                npcs.push((index.map(|index| before.remove(index)), Some(npc)));
            }
            npcs.extend(before.into_iter().map(|npc| (Some(npc), None)));
            self.groups.insert(group.id, group);
        }
        for id in changes.deleted_groups {
            log.groups.remove(&id);
            npcs.extend(
                stored_npcs(&self.groups.remove(&id).unwrap_or_default()).map(|npc| (Some(npc), None)),
            );
        }
        let Changes { deaths, events, doors, obstacles, .. } = changes;
        RecordDelta { npcs, deaths, events, doors, obstacles, is_checkpoint, ..RecordDelta::default() }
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

impl Log {
    /// Checks that only the latest claimer writes, and that only a tombstone follows a tombstone.
    fn check_writer(&mut self, region: u32, record: &Record, run: &mut Run) {
        let (epoch, owner) = (record.epoch, self.epoch);
        match record.kind() {
            Kind::Tombstone if epoch >= owner => self.has_tombstone = true,
            _ if self.has_tombstone => run.fail(
                Checker::InstancesEndOnce,
                format!("epoch {epoch} wrote after the tombstone of {region}"),
            ),
            Kind::Claim if epoch > owner => {
                self.epoch = epoch;
                run.count(Counter::Takeovers, usize::from(owner > 0));
                run.add_trace(format!("region {region} is claimed at epoch {epoch}"));
            }
            Kind::Changes | Kind::Checkpoint if epoch == owner => {}
            _ => run.fail(
                Checker::OneOwner,
                format!("epoch {epoch} wrote to region {region}, which {owner} had claimed"),
            ),
        }
    }

    /// The record's changes, if this is its last part. A record whose writer never appends its last part changes nothing.
    fn join_parts(&mut self, record: &Record, run: &mut Run) -> Option<Changes> {
        if record.part == 0 {
            run.count(Counter::RecordsCutShort, usize::from(!self.parts.is_empty()));
            self.parts.clear();
        }
        if record.part as usize != self.parts.len() {
            run.fail(Checker::OneOwner, format!("part {} follows {} parts", record.part, self.parts.len()));
            return None;
        }
        self.parts.push(record.body.clone());
        if record.part + 1 < record.parts {
            return None;
        }
        run.count(Counter::RecordsOfSeveralParts, usize::from(record.parts > 1));
        Some(Changes::decode(&std::mem::take(&mut self.parts).concat()[..]).expect("a node wrote it"))
    }
}

/// Adds a record to a run's digest. The rules' fingerprint is left out because each release changes it, and digests
/// are compared between builds.
fn add_to_digest(digest: u64, region: u32, record: &Record, mut changes: Changes) -> u64 {
    let handed_off = changes.handoffs.iter_mut().flat_map(|handoff| &mut handoff.group);
    changes.groups.iter_mut().chain(handed_off).for_each(|group| group.rules_fingerprint = 0);
    let mut hasher = FnvHasher::default();
    (digest, region, record.epoch, record.index, record.kind, changes.encode_to_vec()).hash(&mut hasher);
    hasher.finish()
}

fn stored_npcs(group: &Group) -> impl Iterator<Item = StoredNpc> {
    group.members.iter().enumerate().map(|(member, npc)| StoredNpc {
        id: npc.id,
        life: npc.life,
        health: npc.health,
        archetype: first_name(&npc.archetype).to_owned(),
        origin: match group.listed_id {
            _ if group.spawner.is_empty() => None,
            0 => Some(Origin::Spawner(npc.id)),
            listed_id => Some(Origin::Instance { listed_id, member }),
        },
        created_tick: group.origin_tick,
        is_first: member == 0,
        is_summon: member + group.reserve as usize >= group.members.len(),
        is_waiting: group.activation.is_some_and(|activation| activation.waiting),
        order: npc.extras.as_ref().and_then(|extras| Some(extras.active_order.as_ref()?.command)),
        has_route_order: npc.extras.iter().flat_map(|it| &it.active_order).any(|it| !it.route_map.is_empty()),
        marks: (npc.extras.iter().flat_map(|extras| &extras.modifiers))
            .filter_map(|stack| (stack.modifier == MARK).then_some(stack.credit))
            .collect(),
        noise: npc.combat.as_ref().and_then(|combat| combat.noise),
        has_lingering_shape: npc.combat.as_ref().is_some_and(|combat| !combat.lingering.is_empty()),
    })
}

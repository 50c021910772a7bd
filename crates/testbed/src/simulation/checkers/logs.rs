//! Where the logs put each group. It reads records as they land, and shares no code with a node's replay.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use prost::Message;
use throng_cluster::Entry;
use throng_proto::game::Death;
use throng_proto::log::{Changes, Group, Npc, Record, record::Kind};
use throng_world::World;

use super::Checker;
use crate::simulation::{Count, Run};

/// What one record adds to what was known.
#[derive(Default)]
pub struct News {
    /// Each NPC that it holds, after what was last stored of it. `None` after if it is no more.
    pub npcs: Vec<(Option<Npc>, Option<Npc>)>,
    pub deaths: Vec<Death>,
    /// A checkpoint repeats the deaths that are not yet acknowledged.
    pub is_checkpoint: bool,
}

#[derive(Default)]
struct Log {
    epoch: u64,
    groups: BTreeSet<u64>,
    /// Each group by its receiver and number.
    outbox: BTreeMap<(u32, u64), u64>,
    /// By peer, the last number that each was given and the last that was taken from each.
    sent: BTreeMap<u32, u64>,
    taken: BTreeMap<u32, u64>,
}

pub struct Logs {
    logs: BTreeMap<u32, Log>,
    /// The last that was stored of each group that should exist.
    groups: BTreeMap<u64, Group>,
}

impl Logs {
    pub fn new(world: &World) -> Logs {
        // The first claims were purged as the cluster started.
        let logs =
            world.regions.shapes().iter().map(|shape| (shape.id.0, Log { epoch: 1, ..Log::default() }));
        Logs { logs: logs.collect(), groups: BTreeMap::new() }
    }

    pub fn npcs(&self) -> impl Iterator<Item = &Npc> {
        self.groups.values().flat_map(|group| &group.members)
    }

    /// Each region, with the epoch that last claimed it.
    pub fn epochs(&self) -> impl Iterator<Item = (u32, u64)> {
        self.logs.iter().map(|(&region, log)| (region, log.epoch))
    }

    /// Each group as often as it is held, with its region, or `None` while it is between two.
    pub fn places(&self) -> impl Iterator<Item = (u64, Option<u32>)> {
        self.logs.iter().flat_map(move |(&region, log)| {
            let taken = move |to| self.logs[&to].taken.get(&region).copied().unwrap_or(0);
            let under_way = log.outbox.iter().filter(move |&(&(to, number), _)| number > taken(to));
            let held = log.groups.iter().map(move |&group| (group, Some(region)));
            held.chain(under_way.map(|(_, &group)| (group, None)))
        })
    }

    pub fn take(&mut self, entry: &Entry, is_repair: bool, run: &mut Run) -> News {
        run.count(Count::Appends, 1);

        let record = Record::decode(entry.record.clone()).expect("a node wrote it");
        run.digest = add_to_digest(run.digest, entry.log, &record);
        assert_eq!(record.parts, 1, "the world is too small for more");
        let (region, epoch) = (entry.log, record.epoch);
        let owner = &mut self.logs.entry(region).or_default().epoch;
        if record.kind() == Kind::Claim && epoch > *owner {
            *owner = epoch;
            run.count(Count::Takeovers, 1);
            run.note(format!("region {region} is claimed at epoch {epoch}"));
        } else if record.kind() == Kind::Claim || epoch != *owner {
            run.fail(
                Checker::OneOwner,
                format!("epoch {epoch} wrote to region {region}, which {owner} had claimed"),
            );
        }
        if record.kind() == Kind::Claim {
            return News::default();
        }
        let changes = Changes::decode(record.body.clone()).expect("a node wrote it");
        let mut news = self.apply(region, changes, record.kind() == Kind::Checkpoint, run);
        if is_repair {
            // The append that failed may have listed spawned groups as ended. The audit checks their count.
            let held: BTreeSet<u64> = self.places().map(|(group, _)| group).collect();
            let ended =
                self.groups.extract_if(.., |id, group| group.spawner.is_empty() && !held.contains(id));
            news.npcs.extend(ended.flat_map(|(_, group)| group.members).map(|npc| (Some(npc), None)));
        }
        self.count_copies(region, run);
        news
    }

    fn apply(&mut self, region: u32, changes: Changes, is_checkpoint: bool, run: &mut Run) -> News {
        let log = self.logs.entry(region).or_default();
        if is_checkpoint {
            run.count(Count::Checkpoints, 1);
            (log.groups, log.outbox, log.taken) = Default::default();
        }
        let mut written = Vec::new();
        for handoff in changes.handoffs {
            let (group, sent) = (handoff.group.unwrap_or_default(), log.sent.entry(handoff.to).or_default());
            log.groups.remove(&group.id);
            log.outbox.insert((handoff.to, handoff.sequence), group.id);
            // A checkpoint repeats its outbox, whose groups may have moved on since.
            if handoff.sequence > *sent {
                *sent = handoff.sequence;
                run.count(Count::Handoffs, 1);
                written.push(group);
            }
        }
        log.groups.extend(changes.groups.iter().map(|group| group.id));
        for link in changes.links {
            log.outbox.retain(|&(to, number), _| to != link.peer || number > link.accepted);
            log.taken.insert(link.peer, link.taken);
        }
        let mut npcs = Vec::new();
        for group in written.into_iter().chain(changes.groups) {
            let mut before = self.groups.remove(&group.id).unwrap_or_default().members.into_iter();
            npcs.extend(group.members.iter().map(|npc| (before.next(), Some(outline(npc)))));
            self.groups.insert(group.id, group);
        }
        for id in changes.dissolved_groups {
            log.groups.remove(&id);
            let members = self.groups.remove(&id).unwrap_or_default().members;
            npcs.extend(members.into_iter().map(|npc| (Some(npc), None)));
        }
        News { npcs, deaths: changes.deaths, is_checkpoint }
    }

    fn count_copies(&self, writer: u32, run: &mut Run) {
        let mut held: Vec<u64> = self.places().map(|(group, _)| group).collect();
        held.sort_unstable();
        if held.iter().eq(self.groups.keys()) {
            return;
        }
        let told = |group, what| format!("after an append to region {writer}, group {group} {what}");
        if let Some(&lost) = self.groups.keys().find(|group| !held.contains(group)) {
            run.fail(Checker::NoneLost, told(lost, "is in no log"));
        }
        if let Some(twins) = held.windows(2).find(|pair| pair[0] == pair[1]) {
            run.fail(Checker::OneOwner, told(twins[0], "is in two places"));
        }
        if let Some(&risen) = held.iter().find(|group| !self.groups.contains_key(group)) {
            run.fail(Checker::OneOwner, told(risen, "has outlived its end"));
        }
    }
}

/// Leaves out the rules' fingerprint, which depends on Rust names, so that two builds can be compared.
fn add_to_digest(digest: u64, region: u32, record: &Record) -> u64 {
    let mut changes = Changes::decode(record.body.clone()).expect("a node wrote it");
    let handed_off = changes.handoffs.iter_mut().flat_map(|handoff| &mut handoff.group);
    changes.groups.iter_mut().chain(handed_off).for_each(|group| group.rules_fingerprint = 0);
    let mut hasher = DefaultHasher::new();
    (digest, region, record.epoch, record.index, record.kind, changes.encode_to_vec()).hash(&mut hasher);
    hasher.finish()
}

/// As much as the checkers look at.
fn outline(&Npc { id, life, health, full_health, ref archetype, .. }: &Npc) -> Npc {
    Npc { id, life, health, full_health, archetype: archetype.clone(), ..Npc::default() }
}

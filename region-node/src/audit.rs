//! The audit: counts every NPC in every log, to find NPCs that are missing or duplicated.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use throng_cluster::Entry;
use throng_proto::coordinator::StoredState;
use throng_proto::log::Handoff;
use throng_sim::{IdCounter, SpawnLedger};
use throng_spatial::{NpcId, RegionId};
use throng_world::World;

use crate::log::{ExpectedLog, StoredRegion};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// The number of distinct NPCs found, plus `arriving` and minus `leaving`.
    pub npcs: u64,
    /// NPCs that a push has added, and that their regions have yet to create.
    pub arriving: u64,
    /// NPCs that a push has removed, and that their regions have yet to delete, for example because they are fighting.
    pub leaving: u64,
    pub dead: u64,
    pub in_handoff: u64,
    /// NPCs that the world defines, and that no log holds.
    pub missing: Vec<NpcId>,
    /// How many NPCs that were spawned, fired or created with an instance are in no log, though they have not ended.
    pub spawned_missing: u64,
    pub doubled: Vec<NpcId>,
    /// NPCs that a log holds, and that the world does not define.
    pub unknown: Vec<NpcId>,
    /// The logs that cannot be replayed, and why.
    pub damaged: Vec<(RegionId, String)>,
}

impl Audit {
    pub fn is_clean(&self) -> bool {
        self.missing.is_empty()
            && self.spawned_missing == 0
            && self.doubled.is_empty()
            && self.unknown.is_empty()
            && self.damaged.is_empty()
    }
}

/// `entries` must be all logs as they stood at one moment, in order. `state` must be the coordinator's state from
/// before that moment.
///
/// An NPC is counted where its group is: in a region, or in an outbox entry that the receiver's log has not taken.
pub fn audit(world: &World, state: &StoredState, entries: &[Entry]) -> Audit {
    let mut audit = Audit::default();
    let mut regions = BTreeMap::<u32, StoredRegion>::new();
    for (region, log) in by_region(state, entries) {
        match ExpectedLog::of(state, RegionId(region)).check(world, &log) {
            Ok(stored) => regions.extend(stored.map(|stored| (region, stored))),
            Err(error) => audit.damaged.push((RegionId(region), error.to_string())),
        }
    }

    let mut copies = FxHashMap::<NpcId, u32>::default();
    let in_transit_groups = || in_transit(&regions).flat_map(|handoff| &handoff.group);
    audit.in_handoff = in_transit_groups().map(|group| group.members.len() as u64).sum();
    let members = || {
        regions
            .values()
            .flat_map(|stored| stored.groups.values())
            .chain(in_transit_groups())
            .flat_map(|group| &group.members)
    };
    members().for_each(|npc| *copies.entry(NpcId(npc.id)).or_default() += 1);
    let found = copies.len() as u64;
    audit.doubled = copies.iter().filter(|&(_, &count)| count > 1).map(|(&id, _)| id).collect();

    let (rules, unborn) = (&*world.rules, unborn_groups(world, &regions, None));
    for spawner in rules.spawners.iter().filter(|spawner| !rules.maps[usize::from(spawner.map)].instanced) {
        for number in 0..spawner.groups {
            // A group is stored whole, so a member that a stored group lacks is a member that a push has added.
            let is_due =
                copies.contains_key(&spawner.group_id(number)) || unborn.contains(&spawner.group_id(number));
            for id in spawner.member_ids(number).filter(|id| copies.remove(id).is_none()) {
                if is_due && id >= IdCounter::START { audit.arriving += 1 } else { audit.missing.push(id) }
            }
        }
    }
    let has_been_pushed = rules.id_counter.added_from > NpcId(0);
    let was_removed =
        |id: NpcId| has_been_pushed && SpawnLedger::origin(id).is_none() && !rules.id_counter.is_ahead(id);
    let leaving: FxHashSet<NpcId> = copies.extract_if(|&id, _| was_removed(id)).map(|(id, _)| id).collect();
    audit.leaving = leaving.len() as u64;
    audit.npcs = found + audit.arriving - audit.leaving;
    audit.dead =
        members().filter(|npc| npc.health <= 0.0 && !leaving.contains(&NpcId(npc.id))).count() as u64;
    let was_issued = |&id: &NpcId| {
        SpawnLedger::origin(id)
            .is_some_and(|(from, number)| regions.get(&from.0).is_some_and(|it| number < it.ledger.issued))
    };
    let (spawned, unknown): (Vec<_>, _) = copies.into_keys().partition(was_issued);
    let (issued, ended) = regions.values().fold((0, 0), |sum: (u64, u64), stored| {
        (sum.0.saturating_add(stored.ledger.issued), sum.1.saturating_add(stored.ledger.deleted))
    });
    let expected = issued.saturating_sub(ended);
    audit.spawned_missing = expected.saturating_sub(spawned.len() as u64);
    audit.unknown = unknown;
    // The ledgers show how many spawned NPCs should have ended but not which, so report any that are in excess.
    audit.unknown.extend(spawned.iter().skip(expected as usize));
    audit.doubled.sort();
    audit.unknown.sort();
    audit
}

/// The ids of the groups that the latest push added, and that their regions have not yet stored. The groups of the region
/// `except` are left out.
pub(crate) fn unborn_groups(
    world: &World,
    regions: &BTreeMap<u32, StoredRegion>,
    except: Option<RegionId>,
) -> FxHashSet<NpcId> {
    let has_created = |id: &RegionId| {
        regions.get(&id.0).is_some_and(|it| it.populated_below() >= world.rules.id_counter.next)
    };
    let added = world.added_groups.iter().filter(|&(id, _)| Some(*id) != except && !has_created(id));
    added.flat_map(|(_, points)| points).map(|point| world.rules.group_id(point)).collect()
}

/// Groups `entries` by region. A region that the coordinator knows of gets an empty log if the store holds none.
pub(crate) fn by_region<'a>(state: &StoredState, entries: &'a [Entry]) -> BTreeMap<u32, Vec<&'a Entry>> {
    let mut logs = BTreeMap::from_iter(state.regions.iter().map(|stored| (stored.region, Vec::new())));
    entries.iter().for_each(|entry| logs.entry(entry.log).or_default().push(entry));
    logs
}

/// The outbox entries that their receivers have not yet taken.
pub(crate) fn in_transit(regions: &BTreeMap<u32, StoredRegion>) -> impl Iterator<Item = &Handoff> {
    regions.iter().flat_map(move |(from, stored)| {
        let taken = move |to| {
            regions.get(&to).and_then(|it| it.handoff_counters.get(from)).map_or(0, |counters| counters.taken)
        };
        stored.outbox.values().filter(move |handoff| handoff.sequence > taken(handoff.to))
    })
}

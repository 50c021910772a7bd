//! The audit: counts every NPC in every log, to find NPCs that are missing or duplicated.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use throng_cluster::Entry;
use throng_proto::coordinator::StoredState;
use throng_proto::log::Handoff;
use throng_sim::SpawnLedger;
use throng_spatial::{NpcId, RegionId};
use throng_world::World;

use crate::log::{ExpectedLog, StoredRegion};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// The number of distinct NPCs found.
    pub npcs: u64,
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
    let groups = regions.values().flat_map(|stored| stored.groups.values()).chain(in_transit_groups());
    for npc in groups.flat_map(|group| &group.members) {
        *copies.entry(NpcId(npc.id)).or_default() += 1;
        audit.dead += u64::from(npc.health <= 0.0);
    }
    audit.npcs = copies.len() as u64;
    audit.doubled = copies.iter().filter(|&(_, &count)| count > 1).map(|(&id, _)| id).collect();
    audit.missing = world.rules.npc_ids().filter(|id| copies.remove(id).is_none()).collect();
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

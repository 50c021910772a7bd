//! Finds the NPCs and instances that a push would leave with no archetype or no map.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::coordinator::{OrphanQuery, OrphanReport, RegionShape, SpawnedNpcs, StoredState};
use throng_spatial::SpaceId;
use throng_world::World;

use super::version::Plan;
use crate::regions::Region;

/// How many ids an error names, for each archetype or map.
const IDS_NAMED: usize = 5;

/// The nodes' answers so far to one query.
pub struct OrphanSearch {
    pub query: OrphanQuery,
    searched: BTreeSet<u32>,
    /// By region and archetype, because a node answers again at each heartbeat.
    found: BTreeMap<(u32, String), SpawnedNpcs>,
}

impl OrphanSearch {
    pub fn new(id: u64, plan: &Plan) -> OrphanSearch {
        let (archetypes, maps) =
            (plan.removed_archetypes.clone(), plan.removed_maps.iter().map(|&map| map.into()).collect());
        OrphanSearch {
            query: OrphanQuery { id, archetypes, maps },
            searched: BTreeSet::new(),
            found: BTreeMap::new(),
        }
    }

    pub fn handle_report(&mut self, report: &OrphanReport) {
        if report.query == self.query.id {
            self.searched.extend(&report.regions);
            self.found.extend(
                report.orphans.iter().map(|npcs| ((npcs.region, npcs.archetype.clone()), npcs.clone())),
            );
        }
    }

    /// The regions that could hold orphans, and that no node has searched.
    pub fn unsearched(&self, regions: &[Region]) -> Vec<u32> {
        let may_hold_orphans = |region: &&Region| {
            let is_affected =
                !self.query.archetypes.is_empty() || self.query.maps.contains(&region.shape.map);
            is_affected && region.stored.existed && !region.stored.ending
        };
        let ids = regions.iter().filter(may_hold_orphans).map(|region| region.shape.region);
        ids.filter(|id| !self.searched.contains(id)).collect()
    }

    /// Why the push must be refused, if it must. `world` is the active world.
    pub fn refusal(&self, world: &World, regions: &[Region]) -> Option<String> {
        let mut by_subject = BTreeMap::<String, (u64, Vec<u64>)>::new();
        let mut add = |subject: String, count: u64, ids: &[u64]| {
            let (total, named) = by_subject.entry(subject).or_default();
            *total = total.saturating_add(count);
            named.extend(ids);
        };
        let removed_map = |region: &Region| {
            let map = Some(region.shape.map).filter(|map| self.query.maps.contains(map))?;
            Some(&world.rules.maps.get(map as usize)?.name)
        };
        for npcs in self.found.values() {
            let region = regions.binary_search_by_key(&npcs.region, |region| region.shape.region).ok();
            let subject = match region.and_then(|index| removed_map(&regions[index])) {
                Some(map) => format!("spawned NPCs on the map `{map}`"),
                None => format!("spawned NPCs of the archetype `{:.64}`", npcs.archetype),
            };
            add(subject, npcs.count, &npcs.ids);
        }
        for instance in regions.iter().filter(|region| region.is_instance() && !region.stored.ending) {
            if let Some(map) = removed_map(instance) {
                add(format!("instances of the map `{map}`"), 1, &[instance.shape.space.into()]);
            }
        }
        let orphans: Vec<String> = by_subject
            .iter()
            .map(|(subject, (count, ids))| format!("{subject}: {}", name_some(ids, *count)))
            .collect();
        (!orphans.is_empty()).then(|| {
            format!(
                "nothing was changed, as this would orphan {}. If that is a rename, give the new name a `renamed_from`. \
                 Otherwise have the game server remove them first",
                orphans.join("; ")
            )
        })
    }
}

/// Why the migration of a stopped cluster from `world` must be refused, if it must. `found` are the spawned NPCs that its logs
/// hold, and that would have no archetype or no map.
pub fn orphan_refusal(
    world: &World,
    state: &StoredState,
    removed_maps: &[u16],
    found: &[SpawnedNpcs],
) -> Option<String> {
    let of_maps = world.regions.shapes().iter().map(|&shape| Region::new(shape.into(), None, None));
    let instances =
        state.regions.iter().filter(|stored| SpaceId(stored.region).is_instance()).map(|&stored| {
            let shape = RegionShape {
                region: stored.region,
                space: stored.region,
                map: stored.map,
                ..RegionShape::default()
            };
            Region::new(shape, None, Some(stored))
        });
    let regions: Vec<Region> = of_maps.chain(instances).collect();
    let ending: BTreeSet<u32> = state.regions.iter().filter(|it| it.ending).map(|it| it.region).collect();
    let found = found.iter().filter(|npcs| !ending.contains(&npcs.region));
    let search = OrphanSearch {
        query: OrphanQuery {
            maps: removed_maps.iter().map(|&map| map.into()).collect(),
            ..OrphanQuery::default()
        },
        searched: BTreeSet::new(),
        found: found.map(|npcs| ((npcs.region, npcs.archetype.clone()), npcs.clone())).collect(),
    };
    search.refusal(world, &regions)
}

/// The first few of `count` ids, as in "7, 8, 9, 10, 11 and 20 more".
pub fn name_some(ids: &[impl ToString], count: u64) -> String {
    let named: Vec<String> = ids.iter().take(IDS_NAMED).map(ToString::to_string).collect();
    match count.saturating_sub(named.len() as u64) {
        0 => named.join(", "),
        others => format!("{} and {others} more", named.join(", ")),
    }
}

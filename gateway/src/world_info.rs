//! The gateway's copy of the world: its summary, spaces and name tables, across pushed versions.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use throng_proto::coordinator::WorldSummary;
use throng_spatial::{SpaceId, TickRate};

use crate::catalog::Catalog;
use crate::spaces::Spaces;

/// The size limit of a name table. Three full tables of the longest names still fit in one message.
const MAX_NAMES: usize = 5000;
/// The number of world versions whose frames are accepted, because a node may lag a push or two behind.
const VERSIONS_KEPT: usize = 64;

/// Catalogs are kept for the active world, and for the latest pushes that may still become active.
const CATALOGS_KEPT: usize = 4;

/// Maps one world version's name indexes to indexes in the gateway's tables.
pub struct NameMap {
    pub archetypes: Vec<u16>,
    pub actions: Vec<u16>,
    pub facts: Vec<u16>,
}

/// What a gateway knows about the world.
pub struct WorldInfo {
    /// The summary's name tables are the gateway's own. They only grow, so an index that a client holds stays
    /// valid.
    pub summary: WorldSummary,
    pub rate: TickRate,
    pub spaces: Spaces,
    pub origin_unix_us: u64,
    name_maps: BTreeMap<u64, NameMap>,
    /// The health of each of the summary's archetypes: in the last active world that had the archetype, or else in the push
    /// that brought the archetype.
    archetype_healths: Vec<f32>,
    /// By world version. The first catalog belongs to the active world.
    catalogs: BTreeMap<u64, Arc<Catalog>>,
}

impl WorldInfo {
    pub fn new(summary: WorldSummary, origin_unix_us: u64) -> anyhow::Result<WorldInfo> {
        let rate = TickRate::new(summary.tick_hz).context("the world's tick rate is out of range")?;
        ensure!(
            summary.send_every > 0 && !summary.regions.is_empty(),
            "the world has no send rate, or no regions"
        );
        let catalog = Arc::new(Catalog::new(&summary));
        let mut world_info = WorldInfo {
            summary: WorldSummary { maps: Vec::new(), regions: Vec::new(), ..summary.clone() },
            rate,
            spaces: Spaces::new(Arc::clone(&catalog)),
            origin_unix_us,
            name_maps: BTreeMap::new(),
            archetype_healths: Vec::new(),
            catalogs: BTreeMap::from([(summary.version, catalog)]),
        };
        world_info.load_version(&summary, summary.version)?;
        Ok(world_info)
    }

    /// Loads another version of the world, which nodes may start to use in frames at any time.
    pub fn load_version(&mut self, world: &WorldSummary, active: u64) -> anyhow::Result<()> {
        let archetypes = find_or_add(&mut self.summary.archetypes, &world.archetypes)?;
        let actions = find_or_add(&mut self.summary.actions, &world.actions)?;
        let facts = find_or_add(&mut self.summary.facts, &world.facts)?;
        self.archetype_healths.resize(self.summary.archetypes.len(), 0.0);
        for (&index, kind) in archetypes.iter().zip(&world.kinds) {
            let health = &mut self.archetype_healths[usize::from(index)];
            if *health == 0.0 {
                *health = kind.health;
            }
        }
        self.name_maps.insert(world.version, NameMap { archetypes, actions, facts });
        if self.name_maps.len() > VERSIONS_KEPT {
            // Never evict the active version, however many pushes fail.
            self.name_maps.extract_if(.., |&version, _| version != active).next();
        }
        if self.catalogs.keys().next() < Some(&world.version) {
            self.catalogs.insert(world.version, Arc::new(Catalog::new(world)));
        }
        if self.catalogs.len() > CATALOGS_KEPT {
            self.catalogs.extract_if(.., |&version, _| version > active).next();
        }
        self.summary.version = self.summary.version.max(world.version);
        self.summary.longest_sight_m = self.summary.longest_sight_m.max(world.longest_sight_m);
        Ok(())
    }

    /// `index` is an index into the summary's archetypes.
    pub fn archetype_health(&self, index: u16) -> f32 {
        self.archetype_healths.get(usize::from(index)).copied().unwrap_or_default()
    }

    pub fn name_map(&self, version: u64) -> Option<&NameMap> {
        self.name_maps.get(&version)
    }

    /// Switches to a world version, and returns the spaces that the version has removed. `None` if the version is already
    /// active or has not been loaded.
    pub fn activate(&mut self, version: u64) -> Option<Vec<SpaceId>> {
        self.catalogs.keys().skip(1).find(|&&known| known == version)?;
        self.catalogs = self.catalogs.split_off(&version);
        let indexes = self.name_maps.get(&version).into_iter().flat_map(|name_map| &name_map.archetypes);
        for (&index, kind) in indexes.zip(&self.catalogs[&version].kinds) {
            self.archetype_healths[usize::from(index)] = kind.health;
        }
        Some(self.spaces.switch_to(Arc::clone(&self.catalogs[&version])))
    }

    /// Finds a faction, and returns the world's spelling. Factions of pending pushes count, because the author of a
    /// push may learn that it is live before the gateway does.
    pub fn faction(&self, name: &str) -> Option<&String> {
        let mut all = self.catalogs.values().flat_map(|catalog| &catalog.factions);
        all.find(|faction| faction.eq_ignore_ascii_case(name))
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        self.spaces.catalog()
    }

    pub fn send_period_us(&self) -> u64 {
        self.rate.period_us() * u64::from(self.summary.send_every)
    }
}

fn find_or_add(table: &mut Vec<String>, names: &[String]) -> anyhow::Result<Vec<u16>> {
    let mut index_of = |name: &String| {
        let index = table.iter().position(|known| known == name).unwrap_or(table.len());
        ensure!(
            index < MAX_NAMES,
            "pushes have brought more than {MAX_NAMES} names of one kind; restart the gateway"
        );
        table.extend((index == table.len()).then(|| name.clone()));
        Ok(index as u16)
    };
    names.iter().map(&mut index_of).collect()
}

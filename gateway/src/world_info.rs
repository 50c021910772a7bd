//! The gateway's copy of the world: its summary, spaces and name tables, across pushed versions.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use throng_proto::coordinator::WorldSummary;
use throng_proto::game;
use throng_spatial::{SpaceId, TickRate};
use throng_wire::{MAX_SERVER_MESSAGE_BYTES, Names, ServerMessage};

use crate::catalog::Catalog;
use crate::spaces::Spaces;

/// The size limit of a name table.
const MAX_NAMES: usize = 5000;
/// The size limit of all the name tables together, which leaves room for a welcome's other fields.
const MAX_NAMES_BYTES: usize = MAX_SERVER_MESSAGE_BYTES - 256;
/// The number of world versions whose frames are accepted, because a node may lag a push or two behind.
const VERSIONS_KEPT: usize = 64;

/// Catalogs are kept for the active world, and for the latest pushes that may still become active.
const CATALOGS_KEPT: usize = 4;

/// Maps one world version's name indexes to indexes in the gateway's tables.
pub struct NameMap {
    pub archetypes: Vec<u16>,
    pub actions: Vec<u16>,
    pub facts: Vec<u16>,
    pub modifiers: Vec<u16>,
}

#[derive(Clone, Copy)]
struct ArchetypeStats {
    health: f32,
    turn_rate: f32,
}

impl ArchetypeStats {
    fn of(kind: &game::Archetype) -> ArchetypeStats {
        ArchetypeStats { health: kind.health, turn_rate: kind.turn_rate }
    }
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
    /// The stats of each of the summary's archetypes: in the last active world that had the archetype, or else in the push
    /// that brought the archetype.
    archetype_stats: Vec<Option<ArchetypeStats>>,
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
        let catalog = Arc::new(Catalog::new(&summary, None));
        let mut world_info = WorldInfo {
            summary: WorldSummary {
                maps: Vec::new(),
                levels: Vec::new(),
                regions: Vec::new(),
                ..summary.clone()
            },
            rate,
            spaces: Spaces::new(Arc::clone(&catalog)),
            origin_unix_us,
            name_maps: BTreeMap::new(),
            archetype_stats: Vec::new(),
            catalogs: BTreeMap::from([(summary.version, catalog)]),
        };
        world_info.load_version(&summary, summary.version)?;
        Ok(world_info)
    }

    /// Loads another version of the world, which nodes may start to use in frames at any time.
    pub fn load_version(&mut self, world: &WorldSummary, active: u64) -> anyhow::Result<()> {
        let mut names = self.names();
        let archetypes = find_or_add(&mut names.archetypes, &world.archetypes)?;
        let actions = find_or_add(&mut names.actions, &world.actions)?;
        let facts = find_or_add(&mut names.facts, &world.facts)?;
        let modifiers = find_or_add(&mut names.modifiers, &world.modifiers)?;
        names.turn_rates.resize(names.archetypes.len(), 0.0);
        ensure!(
            ServerMessage::Names(names.clone()).encode().len() <= MAX_NAMES_BYTES,
            "pushes have brought more than {MAX_NAMES_BYTES} bytes of names; restart the gateway"
        );
        let summary = &mut self.summary;
        [summary.archetypes, summary.actions, summary.facts, summary.modifiers] =
            [names.archetypes, names.actions, names.facts, names.modifiers];
        self.archetype_stats.resize(self.summary.archetypes.len(), None);
        for (&index, kind) in archetypes.iter().zip(&world.kinds) {
            self.archetype_stats[usize::from(index)].get_or_insert(ArchetypeStats::of(kind));
        }
        self.name_maps.insert(world.version, NameMap { archetypes, actions, facts, modifiers });
        if self.name_maps.len() > VERSIONS_KEPT {
            // Never evict the active version, however many pushes fail.
            self.name_maps.extract_if(.., |&version, _| version != active).next();
        }
        if self.catalogs.keys().next() < Some(&world.version) {
            self.catalogs.insert(world.version, Arc::new(Catalog::new(world, Some(self.catalog()))));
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
        self.archetype_stats.get(usize::from(index)).copied().flatten().map_or(0.0, |stats| stats.health)
    }

    /// In degrees a second, for each of the summary's archetypes.
    pub fn turn_rates(&self) -> Vec<f32> {
        self.archetype_stats.iter().map(|stats| stats.map_or(0.0, |stats| stats.turn_rate)).collect()
    }

    /// The tables that clients are sent.
    pub fn names(&self) -> Names {
        let WorldSummary { archetypes, actions, facts, modifiers, .. } = &self.summary;
        let [archetypes, actions, facts, modifiers] = [archetypes, actions, facts, modifiers].map(Vec::clone);
        Names { archetypes, actions, facts, modifiers, turn_rates: self.turn_rates() }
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
            self.archetype_stats[usize::from(index)] = Some(ArchetypeStats::of(kind));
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

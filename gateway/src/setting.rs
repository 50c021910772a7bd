use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use throng_proto::coordinator::WorldSummary;
use throng_spatial::TickRate;

use crate::catalog::Catalog;
use crate::spaces::Spaces;

/// Three full tables of the longest names still fit one message.
const MAX_NAMES: usize = 5000;
/// A node may lag a push or two behind. Frames from a world older than this many are dropped.
const VERSIONS_KEPT: usize = 64;

/// The active world's, and those of the latest pushes that may yet follow it.
const CATALOGS_KEPT: usize = 4;

/// Where each name of one world version stands in the gateway's tables.
pub struct Naming {
    pub archetypes: Vec<u16>,
    pub actions: Vec<u16>,
    pub facts: Vec<u16>,
}

/// The world, as far as a gateway knows it.
pub struct Setting {
    /// Its name tables are the gateway's own: they only grow, so an index that a client has stays good.
    pub summary: WorldSummary,
    pub rate: TickRate,
    pub spaces: Spaces,
    pub origin_unix_us: u64,
    namings: BTreeMap<u64, Naming>,
    /// By version. The first is the active world's.
    catalogs: BTreeMap<u64, Arc<Catalog>>,
}

impl Setting {
    pub fn new(summary: WorldSummary, origin_unix_us: u64) -> anyhow::Result<Setting> {
        let rate = TickRate::new(summary.tick_hz).context("the world's tick rate is out of range")?;
        ensure!(
            summary.send_every > 0 && !summary.regions.is_empty(),
            "the world has no send rate, or no regions"
        );
        let catalog = Arc::new(Catalog::new(&summary));
        let mut setting = Setting {
            summary: WorldSummary { maps: Vec::new(), ..summary.clone() },
            rate,
            spaces: Spaces::new(&summary, Arc::clone(&catalog)),
            origin_unix_us,
            namings: BTreeMap::new(),
            catalogs: BTreeMap::from([(summary.version, catalog)]),
        };
        setting.learn(&summary, summary.version)?;
        Ok(setting)
    }

    /// Takes in another version of the world, which nodes may start to speak of at any time.
    pub fn learn(&mut self, world: &WorldSummary, active: u64) -> anyhow::Result<()> {
        let archetypes = find_or_add(&mut self.summary.archetypes, &world.archetypes)?;
        let actions = find_or_add(&mut self.summary.actions, &world.actions)?;
        let facts = find_or_add(&mut self.summary.facts, &world.facts)?;
        self.namings.insert(world.version, Naming { archetypes, actions, facts });
        if self.namings.len() > VERSIONS_KEPT {
            // However many pushes fail, the active one is still needed.
            self.namings.extract_if(.., |&version, _| version != active).next();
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

    pub fn naming(&self, version: u64) -> Option<&Naming> {
        self.namings.get(&version)
    }

    /// Returns whether that is a change. A version that it has yet to learn is none.
    pub fn activate(&mut self, version: u64) -> bool {
        let is_new = self.catalogs.keys().skip(1).any(|&known| known == version);
        if is_new {
            self.catalogs = self.catalogs.split_off(&version);
            self.spaces.adopt(Arc::clone(&self.catalogs[&version]));
        }
        is_new
    }

    /// As the world spells it. One that a push is bringing counts, as its author may hear that it is live first.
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
    let mut place = |name: &String| {
        let index = table.iter().position(|known| known == name).unwrap_or(table.len());
        ensure!(
            index < MAX_NAMES,
            "pushes have brought more than {MAX_NAMES} names of one kind; restart the gateway"
        );
        table.extend((index == table.len()).then(|| name.clone()));
        Ok(index as u16)
    };
    names.iter().map(&mut place).collect()
}

//! The maps, archetypes, factions and settings that game servers can query.

use std::collections::HashMap;
use std::sync::Arc;

use throng_proto::coordinator::WorldSummary;
use throng_proto::game::{Archetype, Map};
use throng_spatial::{Engine, RegionShape};

use crate::levels::StoredLevel;

/// The data that game servers can query about one version of the world.
pub struct Catalog {
    pub name: String,
    pub version: u64,
    /// The coordinates that game servers and clients use. Everything in the gateway is in Throng's own.
    pub engine: Engine,
    /// For a map that is not instanced, the index in this list is also its space id.
    pub maps: Vec<Map>,
    /// By fingerprint.
    levels: HashMap<u64, Arc<StoredLevel>>,
    pub regions: Vec<RegionShape>,
    pub border_margin_m: f32,
    pub kinds: Vec<Archetype>,
    pub factions: Vec<String>,
    pub settings: HashMap<String, String>,
    pub modifiers: Vec<String>,
    pub routes: Vec<String>,
    pub world_facts: Vec<String>,
}

impl Catalog {
    /// Shares each unchanged level with `earlier`, so that the level is not decoded again.
    pub fn new(world: &WorldSummary, earlier: Option<&Catalog>) -> Catalog {
        let levels = world.maps.iter().zip(&world.levels).filter_map(|(map, bytes)| {
            let fingerprint = Some(map.heading.as_ref()?.level).filter(|&it| it != 0)?;
            let known = earlier.and_then(|earlier| earlier.levels.get(&fingerprint)).cloned();
            Some((fingerprint, known.unwrap_or_else(|| Arc::new(StoredLevel::new(bytes.clone())))))
        });
        Catalog {
            name: world.name.clone(),
            version: world.version,
            engine: world.engine().into(),
            maps: world.maps.clone(),
            levels: levels.collect(),
            regions: world.regions.iter().map(|&shape| shape.into()).collect(),
            border_margin_m: world.border_margin_m,
            kinds: world.kinds.clone(),
            factions: world.factions.clone(),
            settings: world.game_settings.clone(),
            modifiers: world.modifiers.clone(),
            routes: world.routes.clone(),
            world_facts: world.world_facts.clone(),
        }
    }

    /// Finds a map by name, ignoring case.
    pub fn map(&self, name: &str) -> Option<&Map> {
        self.maps.iter().find(|map| name_of(map).eq_ignore_ascii_case(name))
    }

    /// `None` if the map is a grid or open ground.
    pub fn level(&self, map: &Map) -> Option<&Arc<StoredLevel>> {
        self.levels.get(&map.heading.as_ref()?.level)
    }
}

/// Empty if a push has removed the map.
pub fn name_of(map: &Map) -> &str {
    map.heading.as_ref().map_or("", |heading| &heading.name)
}

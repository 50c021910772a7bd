//! The maps, archetypes, factions and settings that game servers can query.

use std::collections::HashMap;

use throng_proto::coordinator::WorldSummary;
use throng_proto::game::{Archetype, Map};
use throng_spatial::{Engine, RegionShape};

/// The data that game servers can query about one version of the world.
pub struct Catalog {
    pub name: String,
    pub version: u64,
    /// The coordinates that game servers and clients use. Everything in the gateway is in Throng's own.
    pub engine: Engine,
    /// For a map that is not instanced, the index in this list is also its space id.
    pub maps: Vec<Map>,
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
    pub fn new(world: &WorldSummary) -> Catalog {
        Catalog {
            name: world.name.clone(),
            version: world.version,
            engine: world.engine().into(),
            maps: world.maps.clone(),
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
}

/// Empty if a push has removed the map.
pub fn name_of(map: &Map) -> &str {
    map.heading.as_ref().map_or("", |heading| &heading.name)
}

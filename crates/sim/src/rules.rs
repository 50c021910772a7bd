//! A compiled world: the shared tables that NPCs index into.

use throng_spatial::{NpcId, Rect, TickRate};
use throng_terrain::Terrain;

use crate::{Archetype, Route, Spawner, Variable};

#[derive(Clone, Debug)]
pub struct Rules {
    pub seed: u64,
    pub rate: TickRate,
    /// The main map first. One that is not instanced is the space with the number of its place here.
    pub maps: Vec<Map>,
    /// What the searches for paths in one region may spend on one tick.
    pub path_steps_per_tick: u32,
    /// The first is `players`.
    pub factions: Vec<Faction>,
    /// A member farther than this from its group's leader is put back beside it.
    pub reach_m: f32,
    pub archetypes: Vec<Archetype>,
    pub spawners: Vec<Spawner>,
    pub routes: Vec<Route>,
    /// What the game server may say of the world as a whole.
    pub facts: Vec<Variable>,
    /// The names of every archetype's public variables, sorted, each once.
    pub public_facts: Vec<String>,
    /// Differs between rules that differ, which tells a stored group that its world has changed. Never 0.
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
pub struct Map {
    pub name: String,
    /// With its doors as they start.
    pub terrain: Terrain,
    /// It is no space itself, only the pattern of instances.
    pub instanced: bool,
    /// For game servers.
    pub areas: Vec<(String, Rect)>,
}

#[derive(Clone, Debug)]
pub struct Faction {
    pub name: String,
    /// A bit for each faction whose members it goes after on sight.
    pub enemies: u64,
}

impl Faction {
    pub const LIMIT: usize = u64::BITS as usize;
}

/// A duration drawn evenly from `min..=max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickRange {
    pub min: u32,
    pub max: u32,
}

impl Rules {
    /// Those of the main map.
    pub fn bounds(&self) -> Rect {
        self.maps[0].terrain.bounds()
    }

    pub fn find_archetype(&self, name: &str) -> Option<u16> {
        let index = self.archetypes.iter().position(|archetype| archetype.name.eq_ignore_ascii_case(name));
        index.map(|index| index as u16)
    }

    pub fn find_faction(&self, name: &str) -> Option<u8> {
        self.factions
            .iter()
            .position(|faction| faction.name.eq_ignore_ascii_case(name))
            .map(|index| index as u8)
    }

    #[inline]
    pub(crate) fn is_enemy(&self, of: u8, other: u8) -> bool {
        // A player may have been heard of under another world's factions.
        self.factions.get(usize::from(of)).is_some_and(|faction| faction.enemies >> other & 1 == 1)
    }

    /// Every NPC of the spawners, alive or not, but for those of instances.
    pub fn npc_ids(&self) -> impl Iterator<Item = NpcId> {
        self.spawners
            .iter()
            .filter(|spawner| !self.maps[usize::from(spawner.map)].instanced)
            .flat_map(|spawner| (0..spawner.npc_count()).map(|index| NpcId(spawner.first_id.0 + index)))
    }
}

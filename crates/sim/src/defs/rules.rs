//! A compiled world: the shared tables that NPCs index into.

use throng_spatial::{NpcId, Rect, Speed, TickRate};
use throng_terrain::Terrain;

use crate::defs::archetype::Archetype;
use crate::defs::spawner::{Route, Spawner};
use crate::defs::variable::Variable;

#[derive(Clone, Debug)]
pub struct Rules {
    pub seed: u64,
    pub rate: TickRate,
    /// The main map is first. The index of a map that is not instanced is also its space id.
    pub maps: Vec<Map>,
    /// The budget of all path searches in one region, per tick.
    pub path_steps_per_tick: u32,
    /// The first faction is `players`.
    pub factions: Vec<Faction>,
    /// A member farther than this from its group's leader is teleported back to the leader.
    pub reach_m: f32,
    /// Half the width of the box that a client sees. No NPC strikes a player from outside that box.
    pub view_m: f32,
    pub archetypes: Vec<Archetype>,
    pub spawners: Vec<Spawner>,
    pub routes: Vec<Route>,
    /// The world facts: global variables that game servers set.
    pub facts: Vec<Variable>,
    /// The names of every archetype's public variables, sorted, without duplicates.
    pub public_facts: Vec<String>,
    /// A hash of the rules, which shows whether the world has changed since a group was stored. Never 0.
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
pub struct Map {
    pub name: String,
    /// The terrain, with its doors in their initial states.
    pub terrain: Terrain,
    /// The map is not a space itself, only the template of instances.
    pub instanced: bool,
    /// Named areas, for game servers.
    pub areas: Vec<(String, Rect)>,
}

#[derive(Clone, Debug)]
pub struct Faction {
    pub name: String,
    /// A bit for each faction whose members this faction attacks on sight.
    pub enemies: u64,
}

impl Faction {
    pub const LIMIT: usize = u64::BITS as usize;
}

impl Rules {
    /// The bounds of the main map.
    pub fn bounds(&self) -> Rect {
        self.maps[0].terrain.bounds()
    }

    /// The highest walking or running speed of any archetype but projectiles.
    pub(crate) fn top_speed(&self) -> Speed {
        let walkers = self.archetypes.iter().filter(|archetype| archetype.projectile.is_none());
        walkers.map(|archetype| archetype.walk.max(archetype.run)).max().unwrap_or_default()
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
        // A player's faction may come from another version of the world, and be out of range.
        self.factions.get(usize::from(of)).is_some_and(|faction| faction.enemies >> other & 1 == 1)
    }

    /// The id of every spawner's NPC, alive or not, except on instanced maps.
    pub fn npc_ids(&self) -> impl Iterator<Item = NpcId> {
        self.spawners
            .iter()
            .filter(|spawner| !self.maps[usize::from(spawner.map)].instanced)
            .flat_map(|spawner| (0..spawner.npc_count()).map(|index| NpcId(spawner.first_id.0 + index)))
    }
}

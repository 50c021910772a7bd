//! A compiled world: the shared tables that NPCs index into.

use throng_spatial::{NpcId, Rect, Speed, TickRate, Vec2};
use throng_terrain::Terrain;

use crate::{Machine, Variable};

#[derive(Clone, Debug)]
pub struct Rules {
    pub seed: u64,
    pub rate: TickRate,
    /// The main map first. One that is not instanced is the space with the number of its place here.
    pub maps: Vec<Map>,
    /// What the searches for paths in one region may spend on one tick.
    pub path_steps_per_tick: u32,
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
    /// A bit for each faction whose members it attacks on sight.
    pub attacks: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Projectile {
    pub damage: f32,
}

#[derive(Clone, Debug)]
pub struct Archetype {
    pub name: String,
    /// One of [`Rules::factions`].
    pub faction: u8,
    /// How far it keeps from walls and from other NPCs.
    pub radius_m: f32,
    /// The sides of what projectiles and touches collide with.
    pub box_m: Vec2,
    pub projectile: Option<Projectile>,
    /// Full health. Above 0.
    pub health: f32,
    pub walk: Speed,
    pub run: Speed,
    pub sight_m: f32,
    /// How far from home it goes before `leashed` holds.
    pub leash_m: f32,
    /// How far from home it wanders.
    pub wander_m: f32,
    /// How long a hit on its group keeps it on the attacker, in sight or not.
    pub alert_ticks: u32,
    /// How long its corpse stays in view, unless it respawns first.
    pub corpse_ticks: u32,
    pub attack: Attack,
    /// Keeps its region running with no player near.
    pub always_awake: bool,
    /// Pauses when its node is overloaded.
    pub minion: bool,
    /// The main layer.
    pub machine: Machine,
    pub combat: Option<Machine>,
    pub variables: Vec<Variable>,
    /// The variable that holds the player whom it never targets.
    pub owner: Option<u8>,
    /// False for a plain state machine, whose NPCs are smaller and think faster.
    pub needs_memory: bool,
}

impl Archetype {
    /// The names of [`crate::Appearance::public_facts`], in order.
    pub fn public_facts(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().filter(|variable| variable.public).map(|variable| variable.name.as_str())
    }

    pub fn reads_world_facts(&self) -> bool {
        self.layers().any(|machine| machine.reads_world_facts())
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = &Machine> {
        std::iter::once(&self.machine).chain(&self.combat)
    }

    pub(crate) fn layer(&self, index: usize) -> &Machine {
        self.combat.as_ref().filter(|_| index > 0).unwrap_or(&self.machine)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Attack {
    pub range_m: f32,
    pub every_ticks: u32,
    /// Passed to the game server, which decides what it does to the player.
    pub damage: f32,
}

#[derive(Clone, Debug)]
pub struct Spawner {
    pub name: String,
    /// Its NPCs have the `groups * size` ids from this one up, a group's being consecutive.
    pub first_id: NpcId,
    pub archetype: u16,
    /// One of [`Rules::maps`].
    pub map: u16,
    pub placement: Placement,
    pub groups: u32,
    /// Members in each group. At least 1.
    pub size: u16,
    /// Members' homes lie in a circle this wide.
    pub spread_m: f32,
    /// `None` if the dead stay dead.
    pub respawn: Option<TickRange>,
}

#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// Groups make their homes anywhere in it.
    Area(Rect),
    /// Groups start evenly spaced along this one of [`Rules::routes`], and follow it.
    Route(usize),
}

/// A closed loop: the first waypoint follows the last.
#[derive(Clone, Debug)]
pub struct Route {
    pub name: String,
    /// At least two, and no two in a row the same.
    pub waypoints: Vec<Vec2>,
    /// How long a group rests at each.
    pub pause_ticks: u32,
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

    /// Every NPC that the world holds, alive or not.
    pub fn npc_ids(&self) -> impl Iterator<Item = NpcId> {
        self.spawners
            .iter()
            .flat_map(|spawner| (0..spawner.npc_count()).map(|index| NpcId(spawner.first_id.0 + index)))
    }
}

impl Spawner {
    pub fn npc_count(&self) -> u64 {
        u64::from(self.groups) * u64::from(self.size)
    }
}

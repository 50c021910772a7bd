//! The fault simulation's world: four regions, and a few NPCs for each thing that could go wrong.

use std::fmt;

use throng_world::{Files, World};

use crate::rng::Rng;

pub const SIDE_M: f32 = 160.0;
/// The health of the tough archetypes, which only hits can change. Every integer up to this value is exact as an `f32`.
pub const TOUGH_HEALTH: f32 = 16_000_000.0;
/// The archetypes that commands spawn. At most one command spawns each, so an NPC's archetype identifies its command.
pub const IMPS: [&str; 4] = ["imp_a", "imp_b", "imp_c", "imp_d"];
pub const PETS: [&str; 2] = ["pet_a", "pet_b"];
pub const PROJECTILE: &str = "arrow";

/// The world's parameters, which vary with the seed.
#[derive(Clone, Copy)]
pub struct WorldParams {
    seed: u64,
    tick_hz: u32,
    /// No push may change this.
    pub view_m: u32,
    /// If true, no NPC keeps its region awake.
    pub allows_dormancy: bool,
}

impl WorldParams {
    pub fn draw(rng: &mut Rng) -> WorldParams {
        let tick_hz = if rng.chance(0.2) { 10 } else { 5 };
        WorldParams { seed: rng.below(1 << 24), tick_hz, view_m: 45, allows_dormancy: rng.chance(0.2) }
    }

    /// Compiles one version of the world. Each version changes speeds and shifts every archetype's index.
    pub fn world(self, version: u64) -> World {
        let WorldParams { seed, tick_hz, view_m, allows_dormancy } = self;
        let (is_awake, pace) = (!allows_dormancy, 5 + version % 3);
        let extra_archetype = if version.is_multiple_of(2) { "aardvark: {}" } else { "" };
        let define = |names: &[&str], keys: &str| {
            let lines = names.iter().map(|name| format!("{name}: {{ health: 20, corpse: 1s, {keys} }}"));
            lines.collect::<Vec<_>>().join("\n  ")
        };
        let imps = define(&IMPS, "sight: 10m, wander: 8m");
        let pets = define(&PETS, "extends: std.companion, attack: none");
        let yaml = format!(
            "
seed: {seed}
size: {SIDE_M}m
tick_rate: {tick_hz}Hz
regions: {{ columns: 2, rows: 2 }}
border_margin: 3m
view: {view_m}m
routes:
  ring: {{ waypoints: [[66, 66], [94, 66], [94, 94], [66, 94]] }}
archetypes:
  {extra_archetype}
  ox: {{ health: {TOUGH_HEALTH}, faction: critters, leash: none, sight: 6m, walk: {pace}m/s, run: 8m/s, always_awake: {is_awake} }}
  statue: {{ health: {TOUGH_HEALTH}, faction: critters, leash: none, sight: none, wander: 0m, walk: 0m/s, run: 0m/s }}
  post: {{ health: 20, faction: critters, sight: none, wander: 0m, walk: 0m/s, run: 0m/s, corpse: 1h }}
  mule: {{ health: 20, sight: 6m, walk: {pace}m/s, run: 8m/s, leash: 25m, corpse: 1s, always_awake: {is_awake} }}
  rat: {{ health: 20, sight: 20m, run: {pace}m/s, leash: 20m, wander: 10m, corpse: 2s }}
  archer: {{ health: 20, attack: {{ range: 20m, every: 4s, projectile: {PROJECTILE} }} }}
  {PROJECTILE}: {{ projectile: {{}}, run: 15m/s, lifetime: 2s }}
  guard: {{ extends: std.guard, health: 60 }}
  {imps}
  {pets}
spawners:
  - {{ archetype: ox, route: ring, groups: 2, size: 2, spread: 4m }}
  - {{ archetype: statue, groups: 4 }}
  - {{ archetype: post, groups: 3, respawn: 4s..40s }}
  - {{ archetype: mule, route: ring, groups: 2, size: 2, spread: 4m, respawn: 3s }}
  - {{ archetype: rat, area: {{ from: [70, 20], to: [90, 140] }}, groups: 2, size: 2, spread: 6m, respawn: 3s }}
  - {{ archetype: archer, area: [84, 120], respawn: 5s }}
  - {{ archetype: guard, area: [78, 40], respawn: 5s }}
"
        );
        World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml)]))
            .unwrap_or_else(|error| panic!("{error}"))
    }
}

impl fmt::Display for WorldParams {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "a {} world at {} Hz",
            if self.allows_dormancy { "sleepy" } else { "wakeful" },
            self.tick_hz
        )
    }
}

//! The worlds that the tests run.

pub const CROSSING: &str = include_str!("../../../../../worlds/crossing/world.yaml");

pub const SHEEP: u64 = 200;

/// Each sheep wakes, walks once and then stands for good. Its destination depends on the tick at which it wakes, so a
/// rewind to the first checkpoint moves it. Bots are too weak to kill a sheep.
pub const MEADOW: &str = "
name: meadow
size: 400m
regions: { columns: 4, rows: 4 }
view: 400m
machines:
  stroll:
    initial: waking
    death: dead
    states: { waking: { for: 500ms }, roaming: { do: patrol }, resting: { do: stand }, dead: {} }
    transitions:
      - { from: waking, to: roaming, when: done }
      - { from: roaming, to: resting, when: done }
archetypes:
  sheep: { machine: stroll, health: 1000000, walk: 20m/s, wander: 10m, corpse: 1h }
spawners:
  - { archetype: sheep, groups: 200, spread: 1m, respawn: 1h }
";

/// One wolf in a corner. It sees the whole world, does little damage and dies of two hits.
pub const DEN: &str = "
name: den
size: 120m
regions: { columns: 2, rows: 2 }
archetypes:
  wolf:
    health: 40
    run: 30m/s
    sight: 200m
    leash: 500m
    wander: 1m
    attack: { range: 2m, every: 1s, damage: 5 }
    settings: { stun_above: 100%, flee_below: 1% }
spawners:
  - { archetype: wolf, area: [2, 2], spread: 1m, respawn: never }
";

pub const WARREN_NPCS: u64 = 1040;

/// Rats that die of one hit and stay dead, and caravans that never stop crossing borders. No region sleeps.
pub const WARREN: &str = "
name: warren
size: 160m
regions: { columns: 2, rows: 2 }
view: 30m
routes:
  ring: { waypoints: [[40, 40], [120, 40], [120, 120], [40, 120]] }
archetypes:
  caravan: { health: 1000000, walk: 12m/s, run: 12m/s, sight: 1m, always_awake: true }
  rat: { health: 10, sight: 1m, always_awake: true }
spawners:
  - { archetype: caravan, route: ring, groups: 40, respawn: 1h }
  - { archetype: rat, groups: 1000, respawn: 1h }
";

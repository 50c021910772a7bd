//! The fault simulation's world: four regions, and a few NPCs for each thing that could go wrong.

use std::fmt;
use std::num::NonZeroUsize;

use throng_world::{Files, World};

use super::content::{Content, MapKind, Place, Spawner};
use crate::rng::Rng;

pub const SIDE_M: f32 = 160.0;
/// The side of each map but the main map.
pub const SMALL_SIDE_M: f32 = 30.0;
/// The main map's regions have the ids below this.
pub const MAIN_REGIONS: u32 = 4;
/// The health of the tough archetypes, which only hits can change. Every integer up to this value is exact as an `f32`.
pub const TOUGH_HEALTH: f32 = 16_000_000.0;
/// The archetypes that commands spawn. At most one command spawns each, so an NPC's archetype identifies its command.
pub const IMPS: [&str; 4] = ["imp_a", "imp_b", RENAMED_IMP, OPTIONAL_IMP];
/// Pushes rename this archetype.
pub const RENAMED_IMP: &str = "imp_c";
/// Pushes remove this archetype. No NPC attacks it, so only a command can end its life.
pub const OPTIONAL_IMP: &str = "imp_d";
/// The archetypes of the directed spawners: a ring that comes at night, and waves on command.
pub const STALKER: &str = "stalker";
pub const RAIDER: &str = "raider";
pub const NIGHT: &str = "night";
pub const PETS: [&str; 2] = ["pet_a", "pet_b"];
pub const PROJECTILE: &str = "arrow";
pub const INSTANCED_MAP: &str = "crypt";
/// Both doors start shut, and each spans a border.
pub const DOORS: [&str; 2] = ["north", "south"];

/// Commands apply this modifier to tough NPCs. It has room for all their stacks, so each application shows.
pub const MARK: &str = "marked";
pub const MAX_MARKS: usize = 32;
/// Commands revive this archetype. No NPC attacks it, so its health shows which command revived it.
pub const REVIVED: &str = "post";
pub const REVIVED_HEALTH: f32 = 20.0;
/// This archetype never answers a noise, so it remembers each noise until a fixed tick.
pub const LISTENER: &str = "statue";
/// Routes for orders. Every other version of the world lacks the first.
pub const ROUTES: [&str; 2] = ["errand", "ring_14"];

const WALLS: &str = "walls: [{ from: [50, 50], to: [110, 51] }, { from: [50, 110], to: [110, 111] }]
doors: { north: { from: [76, 50], to: [84, 51] }, south: { from: [76, 110], to: [84, 111] } }";

/// What a seed has besides the base world. Each seed draws only some features, which keeps seeds cheap.
#[derive(Clone, Copy)]
pub struct Features {
    /// Pushes edit spawners, maps and archetypes.
    pub edits: bool,
    pub walls: bool,
    /// Commands place obstacles, which patrols breach.
    pub obstacles: bool,
    pub instances: bool,
    pub summons: bool,
    pub orders: bool,
    /// Modifiers, revivals, noises, routes for orders, and a shaped attack that lingers.
    pub fights: bool,
    /// Directed spawners, wave commands, and writes to the fact [`NIGHT`].
    pub directed: bool,
    /// The size at which nodes split log records.
    pub part_bytes: Option<NonZeroUsize>,
}

/// The world's parameters, which vary with the seed.
#[derive(Clone, Copy)]
pub struct WorldParams {
    seed: u64,
    tick_hz: u32,
    /// No push may change this.
    pub view_m: u32,
    /// If true, no NPC keeps its region awake.
    pub allows_dormancy: bool,
    pub features: Features,
}

impl WorldParams {
    pub fn draw(rng: &mut Rng) -> WorldParams {
        let tick_hz = if rng.chance(0.2) { 10 } else { 5 };
        let features = Features {
            edits: rng.chance(0.6),
            walls: rng.chance(0.25),
            obstacles: rng.chance(0.3),
            instances: rng.chance(0.25),
            summons: rng.chance(0.3),
            orders: rng.chance(0.3),
            fights: rng.chance(0.4),
            directed: rng.chance(0.35),
            part_bytes: NonZeroUsize::new(400 + rng.below(1600) as usize).filter(|_| rng.chance(0.25)),
        };
        WorldParams {
            seed: rng.below(1 << 24),
            tick_hz,
            view_m: 45,
            allows_dormancy: rng.chance(0.2),
            features,
        }
    }

    /// Whether the faults start with a push, while every region is still dormant.
    pub fn pushes_while_dormant(self) -> bool {
        self.allows_dormancy && self.features.edits && self.seed.is_multiple_of(2)
    }

    /// Compiles one version of the world, which is named after its content's number. Each version also changes speeds and
    /// shifts every archetype's and modifier's index.
    pub fn world(self, content: &Content) -> World {
        let (WorldParams { seed, tick_hz, view_m, features, .. }, number) = (self, content.number);
        let map = |kind: MapKind, name: &str, keys: &str| {
            content.has_map(kind).then(|| {
                format!(
                    "{name}: {{ size: {SMALL_SIDE_M}m, {keys}, spawners: [{}] }}",
                    spawners(content, kind)
                )
            })
        };
        let maps = [
            map(MapKind::Cave, "cave", "instanced: false"),
            map(MapKind::Crypt, INSTANCED_MAP, "instanced: true"),
        ];
        let maps = maps.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let (archetypes, spawners) = (self.archetypes(content), spawners(content, MapKind::Main));
        let walls = if features.walls { WALLS } else { "" };
        let (shift, errand) = match number % 2 {
            0 => ("", "errand: { shape: one_way, waypoints: [[70, 75], { at: [90, 85], pause: 1s }] }"),
            _ => ("absent: { sight: 50% }, ", ""),
        };
        let yaml = format!(
            "
name: content-{number}
seed: {seed}
size: {SIDE_M}m
tick_rate: {tick_hz}Hz
regions: {{ columns: 2, rows: 2 }}
border_margin: 3m
view: {view_m}m
{walls}
modifiers: {{ {shift}chilled: {{ speed: 80%, for: 2s }}, {MARK}: {{ cooldowns: 99%, stacks: {MAX_MARKS} }} }}
facts: {{ {NIGHT}: true }}
routes:
  {errand}
  ring_14: {{ waypoints: [[66, 66], [94, 66], [94, 94], [66, 94]] }}
  ring_20: {{ waypoints: [[60, 60], [100, 60], [100, 100], [60, 100]] }}
archetypes:
{archetypes}
spawners: [{spawners}]
maps: {{ {maps} }}
"
        );
        World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml)]))
            .unwrap_or_else(|error| panic!("{error}"))
    }

    fn archetypes(self, content: &Content) -> String {
        let (is_awake, pace, summons) = (!self.allows_dormancy, 5 + content.number % 3, content.summons);
        let is_spawned = |name: &str| content.spawners().any(|spawner| spawner.base.archetype == name);
        let mut lines = Vec::new();
        let mut define = |name: &str, keys: &str| {
            let current = content.archetype_name(name);
            let former = if current == name { String::new() } else { format!("renamed_from: {name}, ") };
            lines.push(format!("  {current}: {{ {former}{keys} }}"));
        };
        if content.number % 2 == 1 {
            define("aardvark", "");
        }
        // An NPC that resets survives a kill while it cannot reach its target, and that kill would leave no trace to count.
        let mortal = |health: u32, leash_m: u32| {
            let resets = !(self.features.walls || self.features.obstacles);
            format!("health: {health}, leash: {{ range: {leash_m}m, reset: {resets} }}")
        };
        let tough = format!("health: {TOUGH_HEALTH}, faction: critters, leash: none");
        let breach = if self.features.obstacles { "breach: { damage: 1 }, " } else { "" };
        let (patrols, stands) = (
            format!("{breach}sight: 6m, walk: {pace}m/s, run: 8m/s, always_awake: {is_awake}"),
            "sight: none, wander: 0m, walk: 0m/s, run: 0m/s",
        );
        define("ox", &format!("{tough}, {patrols}"));
        let if_fights = |keys: &'static str| if self.features.fights { keys } else { "" };
        define(LISTENER, &format!("{tough}, {stands}, {}", if_fights("tree: { do: stand }")));
        define(
            REVIVED,
            &format!("health: {REVIVED_HEALTH}, leash: none, faction: critters, {stands}, corpse: 1h"),
        );
        define("mule", &format!("{}, {patrols}, corpse: 1s", mortal(20, 25)));
        let spits = if_fights(
            "abilities: { spit: { range: 12m, windup: 0.6s, cooldown: 4s, damage: 1, apply: chilled, \
             shape: { circle: 3m }, linger: { for: 3s, every: 1s } } }",
        );
        define(
            "rat",
            &format!("{}, sight: 20m, run: {pace}m/s, wander: 10m, corpse: 2s, {spits}", mortal(20, 20)),
        );
        let shoots = format!("attack: {{ range: 20m, every: 4s, projectile: {PROJECTILE} }}");
        define("archer", &format!("{}, {shoots}", mortal(20, 60)));
        define(PROJECTILE, "projectile: {}, run: 15m/s, lifetime: 2s");
        define("guard", &format!("extends: std.guard, {}", mortal(60, 60)));
        for imp in IMPS.into_iter().filter(|&imp| imp != OPTIONAL_IMP) {
            define(imp, &format!("{}, corpse: 1s, sight: 10m, wander: 8m", mortal(20, 60)));
        }
        if content.has_optional_imp {
            define(
                OPTIONAL_IMP,
                &format!("{}, corpse: 1s, faction: critters, sight: none, wander: 8m", mortal(20, 60)),
            );
        }
        for pet in PETS {
            define(pet, &format!("extends: std.companion, {}, corpse: 1s, attack: none", mortal(20, 40)));
        }
        if is_spawned("wolf") {
            define("wolf", &format!("{}, sight: 15m, wander: 10m", mortal(20, 20)));
        }
        define(STALKER, &format!("{}, sight: 15m, wander: 5m, corpse: 1s", mortal(20, 20)));
        define(RAIDER, &format!("{}, sight: none, wander: 5m, corpse: 1s, lifetime: 2s", mortal(20, 20)));
        if is_spawned("witch") {
            let timers = "timers: [{ every: 2s, summon: bat }]";
            define("witch", &format!("{}, sight: 25m, summons: {summons}, {timers}", mortal(20, 25)));
            define("bat", &format!("{}, corpse: 1s", mortal(20, 60)));
        }
        lines.join("\n")
    }
}

/// The number of the content that a world was compiled from.
pub fn content_number(world: &World) -> usize {
    world.name.trim_start_matches("content-").parse().expect("every world is named after its content")
}

fn spawners(content: &Content, map: MapKind) -> String {
    let write = |Spawner { base, name, former_name, place, groups, size, .. }| {
        let former = former_name.map(|former| format!("renamed_from: {former}, ")).unwrap_or_default();
        let place = match place {
            Place::Area([a, b, c, d]) => format!("area: {{ from: [{a}, {b}], to: [{c}, {d}] }}"),
            Place::Ring(half_m) => format!("route: ring_{half_m}"),
        };
        let (archetype, keys) = (content.archetype_name(base.archetype), base.other_keys);
        format!(
            "{{ name: {name}, {former}archetype: {archetype}, {place}, groups: {groups}, size: {size}, {keys} }}"
        )
    };
    content.spawners().filter(|spawner| spawner.base.map == map).map(write).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for WorldParams {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.allows_dormancy { "sleepy" } else { "wakeful" };
        write!(formatter, "a {kind} world at {} Hz", self.tick_hz)?;
        let Features { edits, walls, obstacles, instances, summons, orders, fights, directed, part_bytes } =
            self.features;
        let features = [
            (edits, "edits"),
            (walls, "walls"),
            (obstacles, "obstacles"),
            (instances, "instances"),
            (summons, "summons"),
            (orders, "orders"),
            (fights, "fights"),
            (directed, "directed spawners"),
        ];
        features
            .iter()
            .filter(|(is_on, _)| *is_on)
            .try_for_each(|(_, name)| write!(formatter, ", {name}"))?;
        part_bytes.map_or(Ok(()), |bytes| write!(formatter, ", parts of {bytes} bytes"))
    }
}

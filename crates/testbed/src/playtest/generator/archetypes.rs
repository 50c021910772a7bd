//! Generates archetypes: the standard library's, with varied numbers.

use crate::rng::Rng;

pub const MAX_PACK_RADIUS_M: f32 = 0.8;

/// How a spawner places an archetype.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// In groups, which may follow a route.
    Pack,
    Alone,
    /// A pet or a summon.
    NotSpawned,
}

pub struct Kind {
    pub name: &'static str,
    pub role: Role,
    pub faction: &'static str,
}

/// Writes the keys of one archetype, besides its faction.
type Keys = fn(&mut Rng) -> Vec<String>;

/// Each archetype that a world may have, with its chance of being in a world. The first is in every world.
const KINDS: [(Kind, f32, Keys); 15] = [
    (Kind { name: "wolf", role: Role::Pack, faction: "monsters" }, 1.0, melee),
    (Kind { name: "archer", role: Role::Pack, faction: "monsters" }, 0.6, ranged),
    (Kind { name: "slime", role: Role::Pack, faction: "monsters" }, 0.2, slime),
    (Kind { name: "stalker", role: Role::Pack, faction: "wildlife" }, 0.3, stalker),
    (Kind { name: "raider", role: Role::Pack, faction: "raiders" }, 0.4, melee),
    (Kind { name: "guard", role: Role::Pack, faction: "guards" }, 0.4, guard),
    (Kind { name: "deer", role: Role::Pack, faction: "critters" }, 0.5, critter),
    (Kind { name: "villager", role: Role::Pack, faction: "townsfolk" }, 0.25, villager),
    (Kind { name: "worker", role: Role::Pack, faction: "townsfolk" }, 0.4, worker),
    (Kind { name: "shaman", role: Role::Pack, faction: "monsters" }, 0.3, shaman),
    (Kind { name: "lancer", role: Role::Pack, faction: "raiders" }, 0.4, lancer),
    (Kind { name: "ogre", role: Role::Alone, faction: "monsters" }, 0.5, ogre),
    (Kind { name: "turret", role: Role::Alone, faction: "monsters" }, 0.25, turret),
    (Kind { name: "boss", role: Role::Alone, faction: "monsters" }, 0.5, boss),
    (Kind { name: "hound", role: Role::NotSpawned, faction: "companions" }, 0.6, companion),
];

const FACTIONS: &str = "
factions:
  monsters: { enemies: [players, raiders] }
  raiders: { enemies: [players, monsters, guards] }
  wildlife: { enemies: [players, critters] }
  critters: { enemies: [players, wildlife] }
  townsfolk: {}
";

const MODIFIERS: &str = "
modifiers:
  blessed: { damage_dealt: 125%, speed: +1m/s, for: 8s, public: true }
  hasted: { cooldowns: 50%, speed: 130%, sight: +5m }
  weary: { cooldowns: 150%, speed: -30%, damage_taken: +2, for: 5s }
  burning: { health: -3, every: 1s, for: 6s, stacks: 3, public: true }
  shielded: { invulnerable: true, for: 3s }
  unbowed: { health_floor: 10%, for: 10s }
  banner: { aura: { radius: 10m, allies: blessed } }
  dread: { aura: { radius: 8m, enemies: weary } }
";

/// Adds `npc_hits`, `factions`, `modifiers` and `archetypes` to `text`. `siege_rng` decides who is solid and who breaches.
pub fn generate(rng: &mut Rng, siege_rng: &mut Rng, text: &mut String) -> Vec<Kind> {
    text.extend(sometimes(rng, 0.25, "npc_hits: game_server\n"));
    *text += &format!("{FACTIONS}{MODIFIERS}\narchetypes:\n");
    let (mut kinds, is_siege) = (Vec::new(), siege_rng.chance(0.5));
    for (kind, chance, keys) in KINDS {
        if rng.chance(chance) {
            *text += &format!(
                "  {}:\n    {}\n    faction: {}\n",
                kind.name,
                keys(rng).join("\n    "),
                kind.faction
            );
            if is_siege {
                text.extend(sometimes(siege_rng, 0.5, "    solid: true\n"));
                let breach = format!("    breach: {{ damage: {} }}\n", 5 + siege_rng.below(40));
                text.extend(sometimes(siege_rng, if kind.name == "turret" { 0.0 } else { 0.6 }, &breach));
            }
            kinds.push(kind);
        }
    }
    if text.contains("summon: imp") {
        *text += "  imp: { extends: std.melee, health: 20, radius: 0.3m, run: 5m/s, settings: { flee_below: 0% } }\n";
    }
    if text.contains("projectile: arrow") {
        *text += &format!("  arrow: {{ projectile: {{}}, run: {}m/s, lifetime: 3s }}\n", 15 + rng.below(40));
    }
    kinds
}

/// A random number from `min` to `max`, with one decimal.
fn number(rng: &mut Rng, min: f32, max: f32) -> f32 {
    (rng.between(min..max) * 10.0).round() / 10.0
}

fn sometimes(rng: &mut Rng, chance: f32, text: &str) -> Option<String> {
    rng.chance(chance).then(|| text.to_owned())
}

/// The body, senses and leash of an NPC that roams. The leash is longer than the NPC can wander and see together, or
/// the NPC would start chases that it must give up.
fn roamer(rng: &mut Rng, base: &str) -> Vec<String> {
    let (sight_m, wander_m) = (10 + rng.below(21), [0, 3, 8, 15][rng.below(4) as usize]);
    let cone = sometimes(rng, 0.25, ", cone: 140deg").unwrap_or_default();
    let mut keys = vec![
        format!("extends: {base}"),
        format!("health: {}", 40 + 20 * rng.below(10)),
        format!("walk: {}m/s", number(rng, 1.0, 2.5)),
        format!("run: {}m/s", number(rng, 3.5, 7.5)),
        format!("radius: {}m", [0.3, 0.4, 0.4, 0.6, MAX_PACK_RADIUS_M][rng.below(5) as usize]),
        format!("sight: {{ range: {sight_m}m{cone} }}"),
        format!("wander: {wander_m}m"),
        format!("leash: {}m", sight_m + wander_m + 10 + rng.below(30)),
    ];
    keys.extend(sometimes(rng, 0.3, "help: 12m"));
    keys.extend(sometimes(rng, 0.1, "immune: [stun, knockback]"));
    keys.extend(sometimes(rng, 0.2, "turn: 180deg/s"));
    keys.extend(["hearing: 25m", "hearing: none"].get(rng.below(6) as usize).map(|&key| key.to_owned()));
    keys.extend(sometimes(rng, 0.2, "threat: { weights: { players: 300%, companions: 20% } }"));
    keys
}

fn plain_attack(rng: &mut Rng) -> String {
    let windups = [", windup: 0.5s", ", windup: 0.5s", ", windup: 0.6s, shape: { cone: 90deg }"];
    let windup = windups.get(rng.below(7) as usize).unwrap_or(&"");
    let (range_m, every_s) = (number(rng, 1.0, 3.0), number(rng, 1.0, 2.5));
    format!("attack: {{ range: {range_m}m, every: {every_s}s, damage: {}{windup} }}", 3 + rng.below(10))
}

fn melee(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    keys.push(plain_attack(rng));
    keys.extend(sometimes(rng, 0.5, "settings: { flee_below: 0% }"));
    let abilities = [
        "maul: { range: 3m, windup: 0.8s, cooldown: 6s..9s, damage: 12, target: weakest }",
        "bash: { cooldown: 8s, damage: 4, stun: 1s, knockback: 4m }",
        "mend: { target: ally, range: 15m, windup: 1s, cooldown: 10s, heal: 20% }",
    ];
    keys.extend(abilities.get(rng.below(6) as usize).map(|ability| format!("abilities: {{ {ability} }}")));
    keys
}

fn shoot(rng: &mut Rng) -> String {
    let projectile = ["", ", projectile: arrow", ", projectile: arrow, lead: 100%"][rng.below(3) as usize];
    let (range_m, cooldown_s) = (12 + rng.below(17), number(rng, 1.0, 3.0));
    format!("abilities: {{ shoot: {{ range: {range_m}m, cooldown: {cooldown_s}s{projectile} }} }}")
}

fn ranged(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.ranged");
    keys.push(shoot(rng));
    keys.extend(sometimes(rng, 0.2, "attack: { damage: 3 }"));
    keys
}

fn turret(rng: &mut Rng) -> Vec<String> {
    let fixed = ["extends: std.ranged", "walk: 0m/s", "run: 0m/s", "wander: 0m"];
    fixed.map(str::to_owned).into_iter().chain([shoot(rng)]).collect()
}

fn slime(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    keys.extend([format!("box: {}m", number(rng, 1.6, 3.0)), "touch: { damage: 4, every: 1s }".to_owned()]);
    keys
}

/// A fighter with a behaviour tree in place of the stock machine.
fn stalker(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    keys.push(plain_attack(rng));
    let tree = [
        "tree:",
        "  selector:",
        "    - { when: health < 20%, do: flee }",
        "    - { when: target.in_range, do: attack }",
        "    - do: chase",
        "    - { name: stroll, do: patrol, cooldown: 6s, timeout: 4s }",
        "    - do: stand",
    ];
    keys.extend(tree.map(str::to_owned));
    keys
}

fn guard(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.guard");
    keys.push(plain_attack(rng));
    keys
}

fn critter(rng: &mut Rng) -> Vec<String> {
    roamer(rng, "std.critter")
}

fn villager(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    keys.push("attack: none".to_owned());
    keys
}

/// Keeps a schedule, and runs from trouble.
fn worker(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    let rest = [
        "attack: none",
        "variables: { work: market }",
        "tree:",
        "  selector:",
        "    - { when: target, do: flee }",
        "    - { when: noise.heard, do: bolt }",
        "    - { when: world.alarm, sequence: [{ do: go_to, to: world.alarm, distance: 5m }, { do: face, to: world.alarm, for: 1min }] }",
        "    - { when: world.hour < 6 or world.hour >= 20, sequence: [{ do: go_to, to: spawn }, { do: stand }] }",
        "    - { when: world.hour < 10, sequence: [{ do: take_route, route: errand }, { do: stand }] }",
        "    - { when: world.hour < 14, sequence: [{ do: go_to, to: work, distance: 3m }, { do: stand }] }",
        "    - { when: world.hour < 20, sequence: [{ do: go_to, to: market }, { do: stand }] }",
        "    - tree: std.loiter",
    ];
    keys.extend(rest.map(str::to_owned));
    keys
}

/// A fighter that buffs its group, and has an aura.
fn shaman(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    let aura = ["banner", "dread"][rng.below(2) as usize];
    keys.extend([
        plain_attack(rng),
        format!("modifiers: {{ {aura}: always, hasted: world.hour >= 20 }}"),
        "abilities:".to_owned(),
        "  ward: { target: ally, range: 15m, windup: 0.5s, cooldown: 9s, apply: shielded, remove: burning }".to_owned(),
        "  spring: { target: ally, range: 15m, windup: 1s, cooldown: 12s, heal: 5%, shape: { circle: 4m }, linger: { for: 4s, every: 1s } }".to_owned(),
    ]);
    keys
}

/// One random ability with a shape.
fn shaped_ability(rng: &mut Rng) -> String {
    let timing = format!("windup: {}s, cooldown: 5s..9s, damage: 10", number(rng, 0.5, 1.5));
    let (size_m, m_per_s) = (number(rng, 1.5, 4.0), 10 + rng.below(12));
    match rng.below(6) {
        0 => format!("cleave: {{ range: 5m, {timing}, shape: {{ cone: {}deg }} }}", 40 + 20 * rng.below(10)),
        1 => format!("beam: {{ range: 18m, {timing}, shape: {{ line: {size_m}m }}, target: random }}"),
        2 => format!(
            "rush: {{ range: [6m, 20m], {timing}, shape: {{ line: {size_m}m }}, charge: {m_per_s}m/s }}"
        ),
        3 => format!(
            "pounce: {{ range: [4m, 14m], {timing}, shape: {{ circle: {size_m}m }}, leap: {m_per_s}m/s }}"
        ),
        4 => format!(
            "stomp: {{ target: self, {timing}, shape: {{ circle: {}m }}, knockback: 3m }}",
            size_m.round() + 3.0
        ),
        _ => format!(
            "fire: {{ range: 20m, {timing}, shape: {{ circle: {size_m}m }}, linger: {{ for: 6s, every: 1s }}, apply: burning }}"
        ),
    }
}

fn lancer(rng: &mut Rng) -> Vec<String> {
    let mut keys = roamer(rng, "std.melee");
    keys.extend([plain_attack(rng), format!("abilities: {{ {} }}", shaped_ability(rng))]);
    keys
}

/// A boss that turns slowly, and whose attacks can be dodged.
fn ogre(rng: &mut Rng) -> Vec<String> {
    let mut abilities: Vec<_> = (0..4).map(|_| format!("  {}", shaped_ability(rng))).collect();
    abilities.sort();
    abilities.dedup_by(|a, b| a.split(':').next() == b.split(':').next());
    let mut keys = vec![
        "extends: std.boss".to_owned(),
        format!("radius: {}m", number(rng, 0.8, 2.0)),
        format!("turn: {}deg/s", [60, 90, 180][rng.below(3) as usize]),
        plain_attack(rng),
        "phases: [{ name: fresh }, { name: enraged, below: 40%, enter: { apply: [hasted, shielded] } }]"
            .to_owned(),
    ];
    keys.extend(sometimes(rng, 0.15, "health_floor: 10%"));
    keys.into_iter().chain(["abilities:".to_owned()]).chain(abilities).collect()
}

fn companion(rng: &mut Rng) -> Vec<String> {
    vec!["extends: std.companion".to_owned(), format!("run: {}m/s", number(rng, 5.0, 8.0)), plain_attack(rng)]
}

fn boss(rng: &mut Rng) -> Vec<String> {
    vec![
        "extends: std.boss".to_owned(),
        format!("radius: {}m", number(rng, 0.8, 2.5)),
        format!("run: {}m/s", number(rng, 3.0, 6.0)),
        plain_attack(rng),
        "abilities:".to_owned(),
        "  spit: { range: 22m, windup: 0.8s, cooldown: 4s..6s, damage: 8, target: random, projectile: arrow }".to_owned(),
        format!("  slam: {{ target: self, radius: {}m, windup: 1.2s, cooldown: 7s, damage: 20, knockback: 5m }}", 4 + rng.below(5)),
        "  blast: { range: 15m, radius: 4m, windup: 1s, cooldown: 9s, damage: 10, slow: { by: 40%, for: 3s } }".to_owned(),
        "phases:".to_owned(),
        format!("  - {{ name: calm, use: [{}] }}", ["", "spit", "blast"][rng.below(3) as usize]),
        format!("  - {{ name: angry, below: 70%, use: [slam], enter: {{ summon: imp, count: {} }} }}", 1 + rng.below(4)),
        "  - { name: desperate, below: 35%, use: [slam, spit, blast], timers: [{ every: 8s..12s, summon: imp }] }".to_owned(),
    ]
}

//! The keys that each kind of mapping may have.

type Keys = &'static [&'static str];

#[rustfmt::skip]
pub const WORLD: Keys = &[
    "version", "name", "seed", "tick_rate", "send_rate", "view", "reach", "border_margin", "visibility",
    "path_budget", "game",
    "size", "regions", "map", "grid", "cell", "blocked", "walkable", "opaque", "see_through", "objects",
    "walls", "pits", "screens", "clear", "heights", "doors",
    "areas", "routes", "spawners", "maps", "facts", "factions", "machines", "trees", "planners", "archetypes",
];
/// The keys of [`WORLD`] that only `world.yaml` may give: from `name` to `doors`.
pub const ROOT_ONLY: Keys = WORLD.split_at(27).0.split_at(1).1;
#[rustfmt::skip]
pub const MAP: Keys = &[
    "size", "regions", "map", "grid", "cell", "blocked", "walkable", "opaque", "see_through", "objects",
    "walls", "pits", "screens", "clear", "heights", "doors",
    "areas", "routes", "spawners", "instanced",
];
pub const SHAPE: Keys = &["from", "to", "line", "polygon"];
pub const DOOR: Keys = &["from", "to", "open"];
pub const HEIGHTS: Keys = &["image", "low", "high"];
pub const OBJECT_RULE: Keys = &["take", "as", "with"];
pub const REGIONS: Keys = &["columns", "rows"];
pub const AREA: Keys = &["from", "to"];
pub const ROUTE: Keys = &["waypoints", "shape", "pause"];
#[rustfmt::skip]
pub const SPAWNER: Keys = &[
    "archetype", "pool", "name", "area", "route", "groups", "size", "spread", "respawn", "formation", "heading",
    "floor", "waves",
];
pub const WAVES: Keys = &["every", "first", "groups", "count"];
pub const FACTION: Keys = &["enemies"];
#[rustfmt::skip]
pub const ARCHETYPE: Keys = &[
    "extends", "health", "walk", "run", "sight", "leash", "wander", "alert", "corpse", "attack", "always_awake",
    "minion", "machine", "tree", "planner", "combat", "settings", "variables", "sensors",
    "faction", "radius", "keep_apart", "box", "help", "threat", "immune", "abilities", "phases", "timers", "on",
    "summons", "lifetime", "projectile", "touch",
];
pub const SIGHT: Keys = &["range", "cone", "near", "height"];
pub const LEASH: Keys = &["range", "renew", "unreachable", "shared", "reset", "pace"];
pub const THREAT: Keys = &["margin", "healing", "nearest"];
pub const PROJECTILE: Keys = &["damage"];
pub const TOUCH: Keys = &["damage", "dies", "every"];
pub const ATTACK: Keys = &["range", "every", "damage", "windup", "projectile"];
#[rustfmt::skip]
pub const ABILITY: Keys = &[
    "range", "windup", "cooldown", "first", "below", "target", "radius", "interruptible", "plays", "damage", "heal",
    "projectile", "stun", "root", "silence", "slow", "knockback", "signal", "summon", "count", "dismiss", "set", "add",
];
pub const SLOW: Keys = &["by", "for"];
pub const USE: Keys = &["use"];
pub const PHASE: Keys = &["name", "below", "use", "enter", "timers"];
pub const TIMER: Keys =
    &["after", "every", "signal", "summon", "count", "dismiss", "use", "heal", "set", "add"];
pub const EFFECT: Keys = TIMER.split_at(2).1;
pub const HANDLERS: Keys = &["engage", "reset", "death", "ally_death"];
pub const VARIABLE: Keys = &["initial", "public"];
pub const SENSOR: Keys = &["when", "read", "every"];
pub const MACHINE: Keys = &["initial", "death", "settings", "states", "transitions"];
#[rustfmt::skip]
pub const STATE: Keys = &[
    "do", "pace", "stance", "for", "timeout", "plays", "distance", "who", "set", "add", "spots",
    "tree", "planner", "with", "combat",
];
pub const TRANSITION: Keys = &["from", "to", "when", "priority"];
pub const TREE: Keys = &["settings", "root"];
#[rustfmt::skip]
pub const NODE: Keys = &[
    "do", "pace", "stance", "for", "timeout", "plays", "distance", "who", "set", "add", "spots",
    "name", "when", "sequence", "selector", "parallel", "race", "reactive", "tree", "planner", "with",
    "invert", "cooldown", "chance", "repeat",
];
pub const PLANNER: Keys =
    &["settings", "goals", "actions", "dispatch", "hold", "margin", "retry", "replan", "search"];
pub const GOAL: Keys = &["want", "when", "priority"];
#[rustfmt::skip]
pub const PLANNER_ACTION: Keys = &[
    "do", "pace", "stance", "for", "timeout", "plays", "distance", "who", "set", "add", "spots",
    "needs", "gives", "cost",
];
pub const SPOT: Keys = &["from", "at_least", "at_most", "needs", "prefer", "weight"];

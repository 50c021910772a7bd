//! A JSON Schema of world files, for editors. It offers keys and keywords; only loading checks the rest.

use serde_json::{Map, Value, json};

use crate::brain::{KINDS, PACES, SELECTORS, STANCES, action_words, condition_words};
use crate::keys;
use crate::spawn_options::FORMATIONS;

/// Each kind of mapping, with its keys and its required keys.
const MAPPINGS: &[(&str, &[&str], &[&str])] = &[
    ("world", keys::WORLD, &[]),
    ("regions", keys::REGIONS, keys::REGIONS),
    ("map", keys::MAP, &[]),
    ("shape", keys::SHAPE, &[]),
    ("door", keys::DOOR, keys::AREA),
    ("heights", keys::HEIGHTS, &["image", "high"]),
    ("object", keys::OBJECT_RULE, &["take", "as"]),
    ("box", keys::AREA, keys::AREA),
    ("route", keys::ROUTE, &["waypoints"]),
    ("spawner", keys::SPAWNER, &[]),
    ("waves", keys::WAVES, &["every"]),
    ("faction", keys::FACTION, &[]),
    ("sight", keys::SIGHT, &[]),
    ("leash", keys::LEASH, &[]),
    ("threat", keys::THREAT, &[]),
    ("projectile", keys::PROJECTILE, &[]),
    ("touch", keys::TOUCH, &[]),
    ("ability", keys::ABILITY, &[]),
    ("slow", keys::SLOW, keys::SLOW),
    ("use", keys::USE, keys::USE),
    ("phase", keys::PHASE, &["name"]),
    ("timer", keys::TIMER, &[]),
    ("effect", keys::EFFECT, &[]),
    ("on", keys::HANDLERS, &[]),
    ("archetype", keys::ARCHETYPE, &[]),
    ("attack", keys::ATTACK, &[]),
    ("combat", &KINDS, &[]),
    ("variable", keys::VARIABLE, &["initial"]),
    ("sensor", keys::SENSOR, &[]),
    ("machine", keys::MACHINE, &["initial", "states"]),
    ("state", keys::STATE, &[]),
    ("transition", keys::TRANSITION, &["from", "to", "when"]),
    ("tree", keys::TREE, &["root"]),
    ("node", keys::NODE, &[]),
    ("planner", keys::PLANNER, &["goals", "actions"]),
    ("goal", keys::GOAL, &["want"]),
    ("action", keys::PLANNER_ACTION, &[]),
    ("spot", keys::SPOT, &["from"]),
];

/// The JSON Schema (draft 7) of any file of a world.
pub fn schema() -> String {
    let definitions = MAPPINGS.iter().map(|&(mapping, keys, required)| {
        let properties: Map<_, _> =
            keys.iter().map(|&key| (key.to_owned(), property(mapping, key))).collect();
        let definition = json!({
            "type": ["object", "null"],
            "properties": properties,
            "required": required,
            "patternProperties": { "^<<$": {} },
            "additionalProperties": false,
        });
        (mapping.to_owned(), definition)
    });
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Throng world file",
        "allOf": [reference("world")],
        "definitions": definitions.collect::<Map<_, _>>(),
    });
    format!("{schema:#}\n")
}

fn property(mapping: &str, key: &str) -> Value {
    let name = || json!({ "type": "string" });
    let point = || json!({ "type": "array", "items": amount("A distance"), "minItems": 2, "maxItems": 2 });
    if let Some(property) = combat_property(mapping, key) {
        return property;
    }
    match (mapping, key) {
        ("world" | "map", "size") => either([amount("The side of a square, such as 2km"), point()]),
        (_, "regions") => reference(key),
        (_, "maps" | "doors") => named(reference(key.trim_end_matches('s'))),
        (_, "walls" | "pits" | "screens" | "clear") => list(either([reference("shape"), point()])),
        (_, "line" | "polygon") => list(point()),
        (_, "heights") => either([reference("heights"), list(list(amount("A height such as 2m")))]),
        (_, "grid") => either([name(), list(name())]),
        (_, "blocked" | "walkable" | "opaque" | "see_through") => either([rule(), list(rule())]),
        (_, "objects") => list(reference("object")),
        ("object", "take") => rule(),
        ("object", "as") => words(&["spawner", "route", "area", "door", "nothing"]),
        ("object", "with") => named(json!({})),
        (_, "visibility") => words(&["box", "sight"]),
        (_, "game") => named(scalar()),
        (_, "path_budget") => json!({ "type": "integer", "minimum": throng_sim::MIN_SEARCH_STEPS }),
        (_, "cell" | "low" | "high") => amount("A distance such as 1m"),
        (_, "areas") => named(either([reference("box"), point()])),
        (
            _,
            "routes" | "machines" | "trees" | "planners" | "archetypes" | "sensors" | "states" | "goals"
            | "actions",
        ) => named(reference(key.trim_end_matches('s'))),
        (_, "spawners" | "transitions" | "spots") => list(reference(key.trim_end_matches('s'))),
        (_, "sequence" | "selector" | "parallel" | "race") => list(reference("node")),
        (_, "root") => reference("node"),
        (_, "tree") => either([name(), reference("node")]),
        (_, "machine" | "planner") => either([name(), reference(key)]),
        ("archetype", "combat") => either([words(&["none"]), reference("combat")]),
        (_, "variables") => named(either([scalar(), reference("variable")])),
        (_, "facts" | "settings" | "with" | "set" | "add") => named(scalar()),
        ("variable", "initial") => scalar(),
        ("box" | "shape" | "door", "from" | "to") => point(),
        (_, "waypoints") => list(point()),
        (_, "area") => either([name(), reference("box"), point()]),
        ("transition", "from") => either([name(), list(name())]),
        (_, "do") => either([keywords(&action_words()), reference("use")]),
        (_, "pace") => keywords(PACES),
        (_, "stance") => keywords(STANCES),
        (_, "shape") => words(&["loop", "there_and_back"]),
        (_, "dispatch") => words(&["self", "external"]),
        (_, "prefer") => words(&["near", "far", "cover", "line_of_fire"]),
        (_, "when" | "want" | "needs" | "gives") => {
            let subjects = condition_words();
            json!({ "type": "string", "description": format!("A condition over variables and {}", subjects.join(", ")) })
        }
        (
            _,
            "always_awake" | "minion" | "public" | "reactive" | "invert" | "combat" | "instanced" | "open",
        ) => flag(),
        (
            _,
            "version" | "seed" | "columns" | "rows" | "groups" | "size" | "priority" | "margin" | "search"
            | "cost" | "weight",
        ) => {
            json!({ "type": "integer", "minimum": 0 })
        }
        (_, "repeat") => either([json!({ "type": "integer", "minimum": 1 }), words(&["forever"])]),
        (_, "health" | "damage") => json!({ "type": "number", "minimum": 0 }),
        (_, "tick_rate" | "send_rate") => amount("A rate such as 10Hz"),
        (_, "walk" | "run") => amount("A speed such as 2m/s"),
        (_, "chance") => amount("A percentage such as 30%"),
        (_, "for" | "cooldown" | "respawn") => amount("A duration or a range, such as 2s..5s"),
        (_, "pause" | "alert" | "corpse" | "every" | "timeout" | "hold" | "retry" | "replan") => {
            amount("A duration such as 1.5s")
        }
        (_, "view" | "reach" | "border_margin" | "spread" | "wander" | "range")
        | (_, "distance" | "at_least" | "at_most") => amount("A distance such as 60m"),
        _ => name(),
    }
}

fn combat_property(mapping: &str, key: &str) -> Option<Value> {
    let (name, none) = (|| json!({ "type": "string" }), || words(&["none"]));
    let (distance, whole) =
        (|| amount("A distance such as 2m"), || json!({ "type": "integer", "minimum": 0 }));
    let one_or_list = |item: Value| either([item.clone(), list(item)]);
    Some(match (mapping, key) {
        ("archetype", "sight" | "leash") => either([distance(), reference(key)]),
        ("archetype", "attack" | "projectile" | "touch") => either([none(), reference(key)]),
        (_, "threat" | "on" | "waves" | "slow") => reference(key),
        (_, "factions") => named(reference("faction")),
        (_, "abilities") => named(either([none(), reference("ability")])),
        (_, "phases") => list(reference("phase")),
        (_, "timers") => one_or_list(reference("timer")),
        ("on", _) | (_, "enter") => one_or_list(reference("effect")),
        (_, "enemies") | ("phase", "use") => one_or_list(name()),
        (_, "immune") => one_or_list(words(&[&throng_sim::Immunities::NAMES[..], &["all", "none"]].concat())),
        (_, "pool") => named(whole()),
        (_, "formation") => keywords(&FORMATIONS),
        ("ability", "target") => keywords(&SELECTORS),
        ("spot", "needs") => words(&["cover", "line_of_fire"]),
        ("ability" | "attack", "range") | (_, "box" | "heading") => one_or_list(distance()),
        (_, "radius" | "help" | "near" | "height" | "floor" | "knockback") => distance(),
        (_, "cone") => amount("An angle such as 120deg"),
        (_, "below" | "heal" | "healing" | "by") | ("threat", "margin") => amount("A percentage such as 30%"),
        (_, "windup" | "first" | "after" | "renew" | "unreachable" | "lifetime")
        | ("ability", "stun" | "root" | "silence") => amount("A duration such as 1.5s"),
        (_, "count" | "summons") => whole(),
        (_, "keep_apart" | "shared" | "reset" | "dies" | "interruptible" | "dismiss" | "nearest") => flag(),
        _ => return None,
    })
}

fn reference(mapping: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{mapping}") })
}

fn named(item: Value) -> Value {
    json!({ "type": ["object", "null"], "additionalProperties": item })
}

fn list(item: Value) -> Value {
    json!({ "type": ["array", "null"], "items": item })
}

fn either<const N: usize>(choices: [Value; N]) -> Value {
    json!({ "anyOf": choices.to_vec() })
}

fn words(words: &[&str]) -> Value {
    json!({ "enum": words })
}

/// An enum of the keywords in one of the loader's tables.
fn keywords<T>(table: &[(&str, T)]) -> Value {
    words(&table.iter().map(|(word, _)| *word).collect::<Vec<_>>())
}

fn flag() -> Value {
    either([json!({ "type": "boolean" }), words(&["yes", "no"])])
}

fn rule() -> Value {
    json!({ "type": ["string", "object"], "description": "A rule such as layer:collision or objects:wall" })
}

fn scalar() -> Value {
    json!({ "type": ["string", "number", "boolean"] })
}

fn amount(description: &str) -> Value {
    json!({ "type": ["string", "number"], "description": description })
}

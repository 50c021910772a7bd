//! The JSON Schema, and so the table of keys that it comes from, agrees with the readers.

use std::collections::BTreeSet;

use serde_json::Value;
use throng_world::World;

use crate::harness::{compile_with, summary};

const MAP: &str = r#"<map orientation="orthogonal" width="9" height="9" tilewidth="1" tileheight="1"><objectgroup name="a"/></map>"#;

/// A world with every kind of mapping. Each `@name` marks a mapping that the schema defines under that name. In a
/// marked mapping, only the first key may be a key that has a default.
const EVERYTHING: &str = "{ @world size: 1km, walls: [[9, 9]], regions: { @regions columns: 1, rows: 1 },
  areas: { a: { @box from: [0, 0], to: [1, 1] } }, routes: { r: { @route waypoints: [[1, 1], [5, 5], { @waypoint at: [1, 5] }] } },
  maps: { m: { @map size: 9m, walls: [{ @shape from: [0, 0], to: [1, 1] }], heights: { @heights image: h.pgm, high: 1m },
    doors: { d: { @door from: [2, 2], to: [3, 3] } } }, t: { map: t.tmx, objects: [{ @object take: layer:a, as: area }] } },
  spawners: [{ @spawner archetype: wolf }, { archetype: wolf, waves: { @waves every: 1s } },
    { members: [{ @members archetype: boar }] }],
  modifiers: { m: { @modifier health: -1 }, n: { aura: { @aura radius: 1m, allies: m } } },
  factions: { f: { @faction enemies: f } },
  trees: { t: { @tree root: { @node sequence: [{ do: { @use use: bite }, spots: [{ @spot from: home, prefer: far },
    { from: { @nearest nearest: f } }] }] } } },
  planners: { p: { @planner goals: { g: { @goal want: v } }, actions: { a: { @action gives: v } } } },
  machines: { m: { @machine initial: s, death: d, states: { s: { @state tree: t }, d: {} },
    transitions: [{ from: s, to: s, when: alerted }, { @transition from: s, to: s, when: done }, { from: s, to: s, when: v }] } },
  archetypes: { dart: { projectile: { @projectile } }, boar: { @archetype }, wolf: { machine: m,
    sight: { @sight cone: 90deg, height: 1m }, leash: { @leash }, threat: { @threat }, touch: { @touch }, breach: { @breach },
    abilities: { bite: { @ability summon: boar, slow: { @slow by: 5%, for: 1s } },
      fire: { shape: { @attack_shape circle: 1m }, linger: { @linger for: 1s } } }, phases: [{ @phase name: p }],
    timers: { @timer after: 1s, summon: boar }, on: { @on engage: { @effect summon: boar } }, attack: { @attack },
    combat: { @combat planner: p },
    variables: { v: { @variable initial: false } }, sensors: { v: { @sensor when: target } } } } }";

/// The same for the mappings that need an `engine`.
const LEVEL_WORLD: &str =
    "{ engine: godot, level: { @level file: l.obj }, surfaces: { s: { @surface objects: floor } },
  links: { l: { @link from: [2, 0, 2], to: [7, 0, 7] } } }";
const LEVEL: &str = "o floor\nv 0 0 0\nv 0 0 9\nv 9 0 9\nv 9 0 0\nf 1 2 3 4";

fn definitions() -> serde_json::Map<String, Value> {
    serde_json::from_str::<Value>(&throng_world::schema()).unwrap()["definitions"]
        .as_object()
        .unwrap()
        .clone()
}

/// Compiles [`EVERYTHING`] or [`LEVEL_WORLD`], with `key` of the mapping marked `name` set to `value` or left out.
fn compile_everything(name: &str, key: &str, value: Option<&str>) -> Result<World, String> {
    let (before, after) =
        [EVERYTHING, LEVEL_WORLD].iter().find_map(|it| it.split_once(&format!("@{name} "))).unwrap();
    let after = after.strip_prefix(&format!("{key}: ")).map_or(after, |rest| rest.split_once(',').unwrap().1);
    let entry = value.map(|value| format!("{key}: {value}, ")).unwrap_or_default();
    let marked = [before, &entry, after].concat();
    let yaml: String = marked.split_inclusive(' ').filter(|word| !word.starts_with('@')).collect();
    compile_with(&yaml, &[("t.tmx", MAP.as_bytes()), ("l.obj", LEVEL.as_bytes()), ("h.pgm", b"P2 1 1 1 0")])
}

#[test]
fn each_stated_default_is_what_the_reader_applies() {
    let mut checked = 0;
    for (name, definition) in definitions() {
        for (key, property) in definition["properties"].as_object().unwrap() {
            let Some(default) = property.get("default").map(Value::to_string) else { continue };
            let compiled = |value| compile_everything(&name, key, value).map(|world| summary(&world));
            assert!(
                compiled(None).unwrap() == compiled(Some(&default)).unwrap(),
                "`{key}` of {name} is not {default}"
            );
            assert!(compiled(Some("[[]]")).is_err(), "`{key}` of {name} is not read, so nothing was checked");
            checked += 1;
        }
    }
    assert!(checked > 70, "{checked}");
}

#[test]
fn the_schema_and_the_loader_agree_on_the_keys_of_every_mapping() {
    assert_eq!(definitions().len(), [EVERYTHING, LEVEL_WORLD].concat().matches('@').count());
    for (name, definition) in definitions() {
        let problem = compile_everything(&name, "zzzzzzzzzz", Some("1")).err().unwrap();
        let listed = problem.lines().next().unwrap().split_once("expected one of: ").unwrap().1;
        let mut listed: Vec<&str> = listed.split(", ").collect();
        listed.sort_unstable();
        assert_eq!(listed, Vec::from_iter(definition["properties"].as_object().unwrap().keys()), "{name}");
    }
}

#[test]
fn every_definition_of_the_schema_is_referred_to_and_every_reference_is_defined() {
    let text = throng_world::schema();
    let schema: Value = serde_json::from_str(&text).unwrap();
    let referred: BTreeSet<&str> =
        text.split("#/definitions/").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(referred, schema["definitions"].as_object().unwrap().keys().map(String::as_str).collect());
}

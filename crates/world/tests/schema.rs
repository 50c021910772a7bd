//! The JSON Schema agrees with the loader.

use std::collections::BTreeSet;

use serde_json::Value;

use throng_world::{Files, World};

const MAP: &str = r#"<map orientation="orthogonal" width="9" height="9" tilewidth="1" tileheight="1"><objectgroup name="a"/></map>"#;

/// A world with every kind of mapping. Each `@name` marks a mapping that the schema defines under that name.
const EVERYTHING: &str = "{ @world size: 1km, regions: { @regions columns: 1, rows: 1 },
  areas: { a: { @box from: [0, 0], to: [1, 1] } }, routes: { r: { @route waypoints: [[0, 0], [5, 5]] } },
  maps: { m: { @map size: 9m, walls: [{ @shape from: [0, 0], to: [1, 1] }], heights: { @heights image: h.pgm, high: 1m },
    doors: { d: { @door from: [2, 2], to: [3, 3] } } }, t: { map: t.tmx, objects: [{ @object take: layer:a, as: area }] } },
  spawners: [{ @spawner archetype: wolf, waves: { @waves every: 1s } }], factions: { f: { @faction enemies: f } },
  trees: { t: { @tree root: { @node do: { @use use: bite }, spots: [{ @spot from: home }] } } },
  planners: { p: { @planner goals: { g: { @goal want: v } }, actions: { a: { @action gives: v } } } },
  machines: { m: { @machine initial: s, death: d, states: { s: { @state tree: t }, d: {} },
    transitions: [{ @transition from: s, to: s, when: done }] } },
  archetypes: { dart: { projectile: { @projectile damage: 1 } }, wolf: { @archetype machine: m,
    sight: { @sight range: 9m }, leash: { @leash range: 90m }, threat: { @threat margin: 5% }, touch: { @touch damage: 1 },
    abilities: { bite: { @ability slow: { @slow by: 5%, for: 1s } } }, phases: [{ @phase name: p }],
    timers: { @timer after: 1s, signal: s }, on: { @on engage: { @effect signal: s } }, attack: { @attack range: 1m }, combat: { @combat planner: p },
    variables: { v: { @variable initial: false } }, sensors: { v: { @sensor when: target } } } } }";

#[test]
fn the_schema_and_the_loader_agree_on_the_keys_of_every_mapping() {
    let schema: Value = serde_json::from_str(&throng_world::schema()).unwrap();
    let definitions = schema["definitions"].as_object().unwrap();
    assert_eq!(definitions.len(), EVERYTHING.matches('@').count());
    for (name, definition) in definitions {
        let marked = EVERYTHING.replace(&format!("@{name} "), "zzzzzzzzzz: 1, ");
        let yaml: String = marked.split_inclusive(' ').filter(|word| !word.starts_with('@')).collect();
        let files = [("world.yaml", yaml.as_str()), ("t.tmx", MAP), ("h.pgm", "P2 1 1 1 0")];
        let files = Files::from_texts(files.map(|(path, text)| (path.to_owned(), text.to_owned())));
        let problem = World::compile(&files).err().unwrap().to_string();
        let listed = problem.lines().next().unwrap().split_once("expected one of: ").unwrap().1;
        let offered: BTreeSet<&str> =
            definition["properties"].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(listed.split(", ").collect::<BTreeSet<_>>(), offered, "{name}");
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

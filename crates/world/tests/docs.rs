//! The manual agrees with the loader.

use serde_json::Value;
use throng_sim::{Action, CONDITIONS, Condition, ConditionUnit, Parameter, Precondition};
use throng_world::keys::{Absent, KeySet, Row};

use crate::generated::{assert_current, table};
use crate::harness::{compile, summary};

const PAGES: [&str; 5] = [
    include_str!("../../../docs/designer/spawning.md"),
    include_str!("../../../docs/designer/worlds.md"),
    include_str!("../../../docs/designer/maps.md"),
    include_str!("../../../docs/designer/brains.md"),
    include_str!("../../../docs/designer/combat.md"),
];
const REFERENCE: [&str; 2] = [
    include_str!("../../../docs/reference/world-files.md"),
    include_str!("../../../docs/reference/conditions-and-actions.md"),
];
const STOCK: &str = include_str!("../src/stock.yaml");

/// The row's keys, each with its default in parentheses.
fn keys_with_defaults(row: &Row) -> String {
    let default = match row.default {
        Absent::Required => " (required)".to_owned(),
        Absent::Optional => String::new(),
        Absent::Is(yaml) => format!(" (`{yaml}`)"),
        Absent::Depends(words) => format!(" ({words})"),
    };
    row.keys.iter().map(|key| format!("`{key}`{default}")).collect::<Vec<_>>().join(", ")
}

/// A table of the own rows of `sets`. A key in `inlined` has no table, so its row lists the keys of its mapping.
fn key_table(heading: &str, sets: &[&str], inlined: &[&str]) -> String {
    let rows = sets.iter().flat_map(|set| KeySet::named(set).rows).map(|row| {
        let mut meaning = row.meaning.to_owned();
        if inlined.contains(&row.keys[0]) {
            let inner: Vec<_> = KeySet::named(row.keys[0]).rows.iter().map(keys_with_defaults).collect();
            meaning += &format!(" Takes {}.", inner.join(", "));
        }
        [keys_with_defaults(row), meaning]
    });
    table([heading, "Meaning"], rows)
}

#[test]
fn the_reference_of_keys_is_current() {
    let one = |set, heading| (set, key_table(heading, &[set], &[]));
    let parts = [
        ("world", key_table("Key", &["world", "root"], &[])),
        ("map", key_table("Key", &["terrain", "map"], &[])),
        one("level", "`level` key"),
        one("link", "Link key"),
        one("surface", "Surface key"),
        one("tiled", "Key"),
        one("route", "Key"),
        one("waypoint", "Waypoint key"),
        ("spawner", key_table("Key", &["spawner"], &["members", "waves"])),
        one("archetype", "Key"),
        (
            "combat",
            key_table(
                "Key",
                &["archetype_combat", "protection"],
                &["attack", "projectile", "touch", "breach"],
            ),
        ),
        one("sight", "`sight` key"),
        one("threat", "`threat` key"),
        one("leash", "`leash` key"),
        ("ability", key_table("Key", &["ability"], &["linger"])),
        one("attack_shape", "`shape` key"),
        ("modifier", key_table("Key", &["modifier", "protection"], &[])),
        one("aura", "`aura` key"),
        one("phase", "Key in `phases`"),
        ("effect", key_table("Key", &["common_effects", "effect"], &[])),
        one("node_kinds", "Node"),
        one("decorators", "Key"),
        one("planner_tuning", "Key"),
        one("action", "Action key"),
        one("spot", "Key"),
    ];
    assert_current("docs/reference/world-files.md", &parts);
}

/// A condition as a designer writes it, with an example of its parameter.
fn example(condition: &Condition) -> String {
    let parameter = condition.parameter.map(|parameter| match parameter {
        Parameter::Ability => "shoot",
        Parameter::Faction => "guards",
        Parameter::Phase => "frenzy",
        Parameter::Player => "foe",
        Parameter::Position => "work",
        Parameter::Area => "smithy",
        Parameter::Modifier => "burning",
    });
    match (condition.name, parameter) {
        (name, None) => format!("`{name}`"),
        (name, Some(parameter)) if name.starts_with('.') => format!("`{parameter}{name}`"),
        (name, Some(parameter)) => format!("`{name} == {parameter}`"),
    }
}

#[test]
fn the_reference_of_conditions_and_actions_is_current() {
    let flags =
        CONDITIONS.iter().filter(|it| it.unit.is_none()).map(|it| [example(it), it.meaning.to_owned()]);
    let quantities = CONDITIONS.iter().filter_map(|it| {
        let unit = match it.unit? {
            ConditionUnit::Percentage => "percentage",
            ConditionUnit::Distance => "distance",
            ConditionUnit::Count => "none",
        };
        Some([example(it), unit.to_owned(), it.meaning.to_owned()])
    });
    let polled: Vec<_> = CONDITIONS.iter().filter(|it| it.traits.needs_polling).map(example).collect();
    let actions = Action::all().map(|action| {
        let word = if action.needs == Precondition::Ability {
            format!("{{ {}: shoot }}", action.name)
        } else {
            action.name.to_owned()
        };
        let distance = action.distance_m.map(|metres| format!(", `{metres}m`")).unwrap_or_default();
        let defaults = format!("{:?}, {:?}{distance}", action.pace, action.stance).to_lowercase();
        let plays = action.plays.map(|name| format!("`{name}`")).unwrap_or_default();
        [format!("`{word}`"), defaults, plays, action.meaning.to_owned()]
    });
    let parts = [
        ("flags", table(["Clause", "True when"], flags)),
        ("quantities", table(["Quantity", "Unit", "Meaning"], quantities)),
        ("polled", format!("`time_in_state`, {}.\n", polled.join(", "))),
        ("actions", table(["`do`", "Defaults", "Plays", "The NPC"], actions)),
    ];
    assert_current("docs/reference/conditions-and-actions.md", &parts);
}

#[test]
fn the_reference_names_every_key_action_and_fact() {
    let (schema, pages): (Value, _) =
        (serde_json::from_str(&throng_world::schema()).unwrap(), PAGES.concat() + &REFERENCE.concat());
    let node = &schema["definitions"]["node"]["properties"];
    let mappings = schema["definitions"].as_object().unwrap().values();
    let keys =
        mappings.flat_map(|mapping| mapping["properties"].as_object().unwrap().keys().map(String::as_str));
    let actions = node["do"]["allOf"][0]["anyOf"][0]["enum"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action.as_str().unwrap());
    let facts =
        node["when"]["allOf"][0]["description"].as_str().unwrap().split_once(" and ").unwrap().1.split(", ");
    for word in keys.chain(actions).chain(facts) {
        assert!(
            [format!("`{word}`"), format!("`{word} "), format!(" {word}: ")]
                .iter()
                .any(|it| pages.contains(it)),
            "{word}"
        );
    }
}

#[test]
fn a_copy_of_the_stock_machine_compiles_to_the_same_thing() {
    let copy =
        format!("size: 1km\n{}archetypes: {{ wolf: {{ machine: mine }} }}", STOCK.replace("stock:", "mine:"));
    let original = "size: 1km\narchetypes: { wolf: {} }";
    assert_eq!(summary(&compile(&copy).unwrap()), summary(&compile(original).unwrap()));
}

//! A spawner's `members`, `variables`, `overrides` and `data`.

use throng_sim::Value;
use throng_world::UpdateOptions;

use crate::harness::{assert_refused, compile, compile_with, problems};

const CAST: &str = "size: 1km
routes: { road: { waypoints: [[1, 1], [99, 99]] } }
trees: { prowl: { root: { do: patrol } } }
archetypes:
  knight: { health: 200, attack: { range: 3m }, variables: { mood: 0, nerve: 50%, angry: false, foe: nobody } }
  archer: { variables: { arrows: 9 } }
  witch: { summons: 3, on: { engage: { summon: archer } } }
  statue: { walk: 0m/s }
  dart: { projectile: {} }
";

fn with(spawners: &str) -> String {
    format!("{CAST}spawners: [{spawners}]")
}

#[test]
fn each_mistake_is_reported_at_its_place() {
    let long = format!("archetype: knight, data: §{{ a: {} }}", "x".repeat(1024));
    let entries: String = (0..32).map(|number| format!("k{number}: 1, ")).collect();
    let many = format!("archetype: knight, data: {{ {entries}§last: 1 }}");
    for (keys, cause) in [
        ("members: §[]", "at least one entry"),
        ("members: [§knight]", "expected a mapping"),
        ("members: [{ archetype: §knigt }]", "did you mean `knight`?"),
        ("members: [§{ count: 2 }]", "the key `archetype` is missing"),
        ("members: [{ archetype: archer, count: §0 }]", "from 1 to 256"),
        ("members: §[{ archetype: knight }, { archetype: archer, count: 256 }]", "257 members"),
        ("members: [{ archetype: §dart }]", "a projectile is fired"),
        ("archetype: knight, members: §[{ archetype: knight }]", "not both"),
        ("size: §2, members: [{ archetype: knight }]", "`size` does not go with `members`"),
        ("route: §road, members: [{ archetype: knight }, { archetype: statue }]", "`statue` needs `walk`"),
        ("archetype: knight, variables: { §mod: 3 }", "unknown variable `mod`; did you mean `mood`?"),
        ("archetype: archer, variables: { §mood: 3 }", "unknown variable `mood`"),
        ("archetype: knight, variables: { angry: §3 }", "`true` or `false`"),
        ("archetype: knight, variables: { nerve: §30 }", "%"),
        ("archetype: knight, variables: { foe: §ann }", "starts as `nobody`"),
        ("archetype: knight, overrides: { §helth: 5 }", "did you mean `health`?"),
        ("archetype: knight, overrides: { health: §0 }", "0.001"),
        ("archetype: knight, overrides: { attack: { §damag: 5 } }", "did you mean `damage`?"),
        ("archetype: knight, overrides: { extends: §archer }", "does not go with `overrides`"),
        ("archetype: knight, overrides: { on: { engage: { summon: §dart } } }", "cannot be summoned"),
        ("archetype: knight, route: §road, overrides: { walk: 0m/s }", "`knight` needs `walk`"),
        ("archetype: knight, data: { loot: §[a] }", "expected text or a number"),
        (&long, "1025 bytes, over the limit of 1024"),
        (&many, "than the limit of 32"),
    ] {
        assert_refused(&with(&format!("{{ {keys} }}")), cause);
    }
}

#[test]
fn a_roster_decides_the_name_the_size_and_the_room_for_summons() {
    let members = "[{ archetype: knight }, { archetype: witch, count: 2 }, { archetype: archer }]";
    let keys = "variables: { Arrows: 2, nerve: 30% }, data: { lootTable: Rare, Level: 012 }";
    let rules = compile(&with(&format!("{{ members: {members}, {keys} }}"))).unwrap().rules;
    let (spawner, details) = (&rules.spawners[0], rules.spawners[0].options.details.as_ref().unwrap());
    assert_eq!((&*spawner.name, spawner.size, spawner.options.reserve), ("knight@world", 10, 6));
    assert_eq!(details.roster, [0, 2, 2, 1]);
    assert_eq!(
        details.variables,
        [("arrows".into(), Value::Number(2.0)), ("nerve".into(), Value::Number(0.3))]
    );
    assert_eq!(details.data, [("Level".into(), "012".into()), ("lootTable".into(), "Rare".into())]);
}

#[test]
fn spawners_that_differ_only_in_health_share_a_variant_which_merges_as_an_heir_does() {
    let spawner = |health| {
        format!("{{ archetype: knight, overrides: {{ health: {health}, attack: {{ damage: 9 }} }} }}")
    };
    let others = "{ archetype: knight, overrides: { health: 7 } }, { archetype: knight }";
    let rules = compile(&with(&format!("{}, {}, {others}", spawner(5), spawner(6)))).unwrap().rules;
    let used =
        rules.spawners.iter().map(|it| (it.archetype, it.options.details.as_ref().map(|it| it.health)));
    assert_eq!(
        Vec::from_iter(used),
        [(5, Some(Some(5.0))), (5, Some(Some(6.0))), (0, Some(Some(7.0))), (0, None)]
    );
    let (variant, attack) = (&rules.archetypes[5], rules.archetypes[5].main_ability().unwrap());
    assert_eq!((&*variant.name, variant.health, attack.damage, attack.range_m), ("knight", 200.0, 9.0, 3.0));
    assert_eq!((rules.named_archetypes().len(), rules.archetypes.len()), (5, 6));
}

#[test]
fn variants_have_a_limit_and_healths_have_none() {
    let world = |count, key: &str| {
        let row = |number| {
            format!(
                "- {{ archetype: knight, overrides: {{ {} }} }}\n",
                key.replace('N', &format!("{number}"))
            )
        };
        format!("{CAST}spawners:\n{}", (1..=count).map(row).collect::<String>())
    };
    assert!(compile(&world(4200, "health: N")).unwrap().rules.variants.is_empty());
    let problems = problems(&world(4200, "attack: { damage: N }"));
    assert!(problems.contains("than the limit of 4096") && problems.contains("damage: 4097"), "{problems}");
    assert_eq!(problems.lines().count(), 3, "{problems}");
}

#[test]
fn a_change_to_any_detail_is_listed_for_the_spawner_alone() {
    let old = with(
        "{ members: [{ archetype: knight }, { archetype: archer }], variables: { mood: 1 }, data: { level: 1 },
           overrides: { health: 50, run: 5m/s, tree: prowl } }",
    );
    let listed = |from: &str, to: &str| {
        let new = compile(&old.replace(from, to)).unwrap();
        let changes = new.update_from(&compile(&old).unwrap(), UpdateOptions::default()).unwrap().changes;
        changes
            .iter()
            .map(|it| format!("{} {}: {} {}", it.kind, it.name, it.description, it.npcs))
            .collect::<Vec<_>>()
    };
    for (from, to) in [
        ("{ archetype: archer }", "{ archetype: statue }"),
        ("mood: 1", "mood: 2"),
        ("level: 1", "Level: 1"),
        ("health: 50", "health: 51"),
        ("run: 5m/s", "run: 6m/s"),
        ("run: 5m/s, ", ""),
        ("do: patrol", "do: stand"),
    ] {
        assert_eq!(listed(from, to), ["spawner knight@world: changed 2"], "{to}");
    }
    assert_eq!(listed("range: 3m", "range: 4m"), ["archetype knight: changed 2"]);
    assert_eq!(listed("size: 1km", "size: 1km # a comment"), [""; 0]);
}

#[test]
fn a_tiled_property_named_data_stays_the_games_own() {
    let map = r#"<map orientation="orthogonal" width="20" height="20" tilewidth="1" tileheight="1"><objectgroup name="a">
<object id="1" name="rat" x="5" y="5"><properties><property name="data" value="x"/></properties></object></objectgroup></map>"#;
    let yaml = "map: t.tmx\nobjects: [{ take: layer:a, as: spawner }]\narchetypes: { rat: {} }";
    let rules = compile_with(yaml, &[("t.tmx", map.as_bytes())]).unwrap().rules;
    assert_eq!(rules.spawners[0].options.details, None);
}

#[test]
fn a_table_gives_each_row_its_own_details() {
    let table = "Members;Archetype;Overrides.Health;overrides.attack.damage;variables.nerve;data.lootTable
[{ archetype: knight }, { archetype: archer }];;12,5;9;30%;Rare
;knight;40;9;;";
    let rules = compile_with(CAST, &[("a.spawners.csv", table.as_bytes())]).unwrap().rules;
    let [first, second] = [0, 1].map(|index| rules.spawners[index].options.details.as_ref().unwrap());
    assert_eq!((&*first.roster, rules.spawners[1].archetype), (&[5, 6][..], 5));
    assert_eq!((first.health, second.health), (Some(12.5), Some(40.0)));
    assert_eq!((&first.variables[0].1, second.variables.len()), (&Value::Number(0.3), 0));
    assert_eq!((&*first.data, second.data.len()), (&[("lootTable".to_owned(), "Rare".to_owned())][..], 0));
}

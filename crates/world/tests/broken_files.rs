//! Errors for invalid world files, each reported at its line and column.

use throng_world::{Files, World};

use crate::harness::{assert_refused, problems};

#[test]
fn every_problem_is_shown_in_one_run_with_its_line_underlined() {
    let yaml = "size: 1km\narchetypes:\n  wolf: { helth: 80, corpse: 5m }\nspawners:\n  - archetype: wolfe\n";
    let expected = "\
world.yaml:3:11: unknown key `helth`; did you mean `health`?
 3 |   wolf: { helth: 80, corpse: 5m }
   |           ^^^^^

world.yaml:3:30: expected a duration such as `200ms`, `1.5s`, `5min` or `1h`, found `5m`; \
`m` is metres, and minutes are `min`
 3 |   wolf: { helth: 80, corpse: 5m }
   |                              ^^

world.yaml:5:16: unknown archetype `wolfe`; did you mean `wolf`?
 5 |   - archetype: wolfe
   |                ^^^^^";
    assert_eq!(problems(yaml), expected);
}

#[test]
fn the_underline_stays_under_its_text_after_wide_and_control_characters() {
    let problem = problems("{ name: 狼狼, size: big } # \u{85}");
    let excerpt: Vec<&str> = problem.lines().skip(1).collect();
    assert_eq!(excerpt, [" 1 | { name: 狼狼, size: big } # \u{fffd}", "   |                     ^^^"]);
}

#[test]
fn a_bad_top_level_names_its_line_and_cause() {
    for (yaml, cause) in [
        ("§", "the file is empty"),
        ("§```yaml\nsize: 1km\n```", "remove the Markdown fence"),
        ("§- size", "expected a mapping"),
        ("§name: x", "`size` is missing"),
        ("§sise: 1km", "did you mean `size`?"),
        ("size: 1km\n§Size: 2km", "given twice"),
        ("§size:\nname: x", "found nothing"),
        ("size: 1km\n---\n§size: 2km", "second YAML document"),
        ("size: §[1km\n", "invalid YAML"),
        ("size: §[1, 2, 3]", "`[width, height]`"),
        ("size: §1,5km", "decimals with a point"),
        ("version: §2\nportals: {}", "format version 2"),
        ("size: 1km\ntick_rate: §0Hz\nsend_rate: 7Hz", "1Hz to 120Hz"),
        ("size: 1km\ntick_rate: §7.5Hz", "whole number"),
        ("size: 1km\nsend_rate: §3Hz", "must divide the tick rate of 10Hz"),
        ("size: 1km\nregions: §{ columns: 2 }", "`rows` is missing"),
        ("size: 1km\nborder_margin: §300m", "0m to 250m"),
        ("size: 1km\nseed: §-1", "whole number"),
        ("size: 1km\nname: §\"a\\ab\"", "control characters"),
    ] {
        assert_refused(yaml, cause);
    }
}

#[test]
fn a_bad_archetype_names_its_line_and_cause() {
    for (keys, cause) in [
        ("health: §0", "outside the limits"),
        ("health: §.nan", "expected a number"),
        ("sight: §inf", "expected a distance"),
        ("walk: §2", "the unit is missing"),
        ("run: §-1m/s", "outside the limits"),
        ("alert: §1s..2s", "a range is not allowed"),
        ("leash: §10m", "must be longer than `wander` (15m)"),
        ("minion: §maybe", "`true` or `false`"),
        ("attack: { §dammage: 3 }", "did you mean `damage`?"),
        ("machine: §stok", "did you mean `stock`?"),
        ("settings: { §flee_belo: 3% }", "did you mean `flee_below`?"),
        ("settings: { flee_below: §3s }", "expected a percentage"),
        ("settings: { flee_below: §3%..5% }", "cannot be a range"),
        ("settings: { idle_time: §5s..2s }", "smaller end first"),
        ("settings: { idle_time: §0s...5s }", "two dots"),
    ] {
        assert_refused(&format!("size: 1km\narchetypes:\n  wolf: {{ {keys} }}"), cause);
    }
}

#[test]
fn a_bad_place_or_spawner_names_its_line_and_cause() {
    let world = "size: 1km\narchetypes: { wolf: {}, tower: { walk: 0m/s } }\n";
    let road = "routes: { road: { waypoints: [[0, 0], [9, 9]] } }\nspawners:\n  - ";
    for (rest, cause) in [
        ("areas: { wood: { from: [0, 0], to: [5, §1001] } }", "outside the world"),
        ("areas: { wood: §[1, 2, 3] }", "a point `[x, y]`"),
        ("routes: { road: { waypoints: §[[1, 1]] } }", "at least two"),
        ("routes: { road: { waypoints: [[1, 1], §[1, 1]] } }", "less than 1m"),
        ("routes: { road: { shape: §loops, waypoints: [[1, 1], [5, 5]] } }", "did you mean `loop`?"),
        ("spawners: §wolf", "a list of spawners"),
        ("spawners: [§{ groups: 2 }]", "`archetype` is missing"),
        ("spawners: [{ archetype: wolf, area: §wood }]", "unknown area `wood`; none is defined"),
        ("spawners: [{ archetype: wolf, size: §0 }]", "from 1 to 256"),
        ("spawners: [{ archetype: wolf, size: 2, spread: §201m }]", "must fit in the world's `reach`"),
        ("spawners: [{ archetype: wolf, name: a }, { archetype: wolf, name: §A }]", "already a spawner"),
        (&format!("{road}{{ archetype: wolf, route: §rode }}"), "did you mean `road`?"),
        (&format!("{road}{{ archetype: wolf, area: [1, 1], route: §road }}"), "not both"),
        (&format!("{road}{{ archetype: tower, route: §road }}"), "above 0m/s"),
    ] {
        assert_refused(&format!("{world}{rest}"), cause);
    }
}

#[test]
fn a_bad_machine_names_its_line_and_cause() {
    for (keys, cause) in [
        ("initial: §idel, states: { idle: {}, dead: {} }", "did you mean `idle`?"),
        ("initial: §dead, states: { dead: {} }", "only a lethal hit"),
        ("initial: a, states: { a: { do: §chace }, dead: {} }", "did you mean `chase`?"),
        ("initial: a, states: { a: { for: §nap }, dead: {} }", "unknown setting `nap`"),
        ("initial: a, states: { a: {}, any: §{}, dead: {} }", "cannot be named `any`"),
        ("initial: a, states: { a: {}, dead: {} }, settings: { nap: §5 }", "with its unit"),
        ("initial: a, states: { a: { for: §far }, dead: {} }, settings: { far: 5m }", "is not a duration"),
        (
            "initial: a, states: { a: {}, dead: {} }, transitions: [{ from: a, to: §dead, when: done }]",
            "lethal",
        ),
        (
            "initial: a, states: { a: {}, dead: {} }, transitions: [{ from: §[], to: a, when: done }]",
            "at least one",
        ),
        ("initial: a, states: { a: {}, dead: {} }, transitions: [§{ from: a, to: a }]", "`when` is missing"),
    ] {
        let user = "archetypes: { wolf: { machine: m } }\nspawners: [{ archetype: wolf }]";
        assert_refused(&format!("size: 1km\nmachines:\n  m: {{ death: dead, {keys} }}\n{user}"), cause);
    }
    let walking_dead = "{ initial: a, death: §b, states: { a: {}, b: { do: patrol } } }";
    assert_refused(&format!("size: 1km\nmachines:\n  m: {walking_dead}"), "the dead lie still");
    assert_refused("size: 1km\nmachines:\n  §stock: {}", "already a machine named `stock`");
}

#[test]
fn a_problem_names_the_path_that_was_read() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("world.yaml");
    assert!(
        Files::read(dir.path())
            .unwrap_err()
            .to_string()
            .starts_with(&format!("{}: cannot read", path.display()))
    );
    std::fs::write(&path, "size: big").unwrap();
    let error = World::compile(&Files::read(dir.path()).unwrap()).err().unwrap();
    assert!(error.to_string().starts_with(&format!("{}:1:7: ", path.display())));
    assert!(World::compile(&Files::from_texts([])).is_err());
}

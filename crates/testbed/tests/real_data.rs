//! Runs on maps from other games. `THRONG_TEST_DATA` names a directory that holds `movingai/` and `nav/`.

#[path = "virtual_time/combat/chase.rs"]
mod chase;
#[allow(dead_code, unused_imports, reason = "most of it is for the other tests")]
#[path = "virtual_time/harness.rs"]
mod harness;

use std::path::{Path, PathBuf};

use serde_json::Value;
use throng_testbed::{Playtest, run_scenario};
use throng_world::scenario::Scenario;
use throng_world::{Files, World};

/// How many seeds are played on each level.
const LEVEL_SEEDS: u64 = 12;

fn data() -> PathBuf {
    std::env::var_os("THRONG_TEST_DATA")
        .expect("THRONG_TEST_DATA must name the directory of real maps")
        .into()
}

#[test]
fn five_thousand_npcs_chase_players_through_a_starcraft_map() {
    let map = std::fs::read(data().join("movingai/Aftershock.map")).expect("the map is there");
    let files = [("world.yaml", chase::world("map: real.map", 5_000).into_bytes()), ("real.map", map)];
    let files = Files::from_contents(files.map(|(path, bytes)| (path.to_owned(), bytes)));
    chase::run(World::compile(&files).unwrap(), 100, 30);
}

/// A world on the level of a file of path queries. Its spawners and its route are at the ends of reachable queries.
fn level_world(queries: &Value) -> String {
    let (file, scale, agent) = (&queries["file"], queries["scale"].as_f64().unwrap(), &queries["agent"]);
    let kind = match queries["kind"].as_str().unwrap() {
        "geometry" => {
            format!("headroom: {}, step: {}, slope: {}deg", agent["height"], agent["climb"], agent["slope"])
        }
        _ => "kind: navmesh".to_owned(),
    };
    let point = |it: &Value| format!("{:?}", [0, 1, 2].map(|axis| it[axis].as_f64().unwrap() * scale));
    let pairs = queries["queries"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["stable"] == true && it["reachable"] == true);
    let pairs: Vec<_> = pairs.map(|it| [point(&it["from"]), point(&it["to"])]).collect();
    let groups = ["guard, size: 3", "archer", "critter, size: 2", "brute"].into_iter().cycle();
    let spawners = groups
        .zip(&pairs[1..9])
        .map(|(group, [at, _])| format!("  - {{ archetype: {group}, area: {at}, spread: 4m }}\n"));
    format!(
        "engine: godot
level: {{ file: {file}, unit: {scale}, {kind} }}
regions: {{ columns: 2, rows: 2 }}
routes: {{ rounds: {{ waypoints: [{route}], pause: 2s }} }}
archetypes:
  guard: {{ extends: std.melee, radius: {radius}, wander: 8m }}
  archer: {{ extends: std.ranged, radius: {radius} }}
  critter: {{ extends: std.critter, radius: {radius} }}
  brute: {{ extends: std.boss, radius: {radius}, health: 400 }}
  hound: {{ extends: std.companion, radius: {radius} }}
spawners:
  - {{ archetype: guard, route: rounds, size: 2, spread: 3m, formation: column }}
{spawners}",
        route = pairs[0].join(", "),
        radius = agent["radius"],
        spawners = spawners.collect::<String>(),
    )
}

/// Runs the scenarios that playtests have written for a level, if there are any.
fn assert_regressions_pass(level: &str, world: &World) {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/level_regressions");
    let Ok(text) = std::fs::read_to_string(dir.join(format!("{level}.yaml"))) else { return };
    for scenario in Scenario::parse(level, &text, &dir, Some(world)).unwrap() {
        let report = run_scenario(world, &scenario).unwrap();
        let failures: Vec<_> = report.modes.iter().flat_map(|mode| &mode.failures).collect();
        assert!(report.ok, "{}: {failures:#?}", report.name);
    }
}

/// With `THRONG_KEEP_WORLDS` set to a directory, the world is also written there, for `throng playtest`.
fn assert_playtest_is_clean(level: &str) {
    let read = |name: &str| std::fs::read(data().join("nav").join(name)).expect("the level is there");
    let queries: Value = serde_json::from_slice(&read(&format!("{level}.queries.json"))).unwrap();
    let file = queries["file"].as_str().unwrap();
    let files =
        [("world.yaml".to_owned(), level_world(&queries).into_bytes()), (file.to_owned(), read(file))];
    if let Some(dir) = std::env::var_os("THRONG_KEEP_WORLDS").map(|dir| PathBuf::from(dir).join(level)) {
        std::fs::create_dir_all(&dir).unwrap();
        files.iter().for_each(|(name, bytes)| std::fs::write(dir.join(name), bytes).unwrap());
    }
    let world = World::compile(&Files::from_contents(files)).unwrap_or_else(|error| panic!("{error}"));
    assert_regressions_pass(level, &world);
    let playtest = Playtest::run(&world, 1..1 + LEVEL_SEEDS, || ()).unwrap();
    let findings =
        playtest.findings().map(|it| format!("seed {}, {}: {}", it.seed, it.kind.name(), it.sentence));
    assert_eq!(findings.collect::<Vec<_>>(), [""; 0]);
    assert!(playtest.npc_hours() > 0.3 * LEVEL_SEEDS as f64, "{}", playtest.npc_hours());
}

macro_rules! playtests {
    ($($test:ident: $level:literal,)*) => {
        mod a_playtest_finds_nothing_on {
            $(#[test]
            fn $test() {
                super::assert_playtest_is_clean($level);
            })*
        }
    };
}

playtests! {
    nav_test: "nav_test",
    undulating: "undulating",
    dutility: "dutility",
    resoforge: "resoforge_tdm",
    mini_arena: "MiniArena.NavMesh",
    level_nav: "level.nav",
    dungeon: "dungeon_all_tiles_navmesh_32bit",
    all_tiles: "all_tiles_navmesh",
}

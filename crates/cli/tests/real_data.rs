//! Third-party maps, read by the real program. They cannot be shipped, so THRONG_TEST_DATA says where they are.
//!
//! `THRONG_TEST_DATA=DIR cargo test --test real_data`

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

/// Each map, with the `--blocked` rule for its convention. The staggered map is left out, because it is refused.
const RULES: [(&str, &str); 9] = [
    ("tmw/maps/007-1.tmx", "layer:collision"),
    ("tmw/maps/018-1.tmx", "layer:COLLISION"),
    ("stendhal/semos/plains_n.tmx", "layer:collision"),
    ("reldens/reldens-forest.json", "layer:*collisions*"),
    ("tuxemon/maps/route1.tmx", "objects:collision"),
    ("tiled/orthogonal-outside.tmx", "objects:fixture"),
    ("excalibur/formats/example-city-zstd.tmx", "layer-property:solid"),
    ("excalibur/orthogonal-infinite/orthogonal-infinite.tmj", "layer-property:Solid"),
    ("bevy/maps/orthogonal/infinite.tmx", "tile-shapes"),
];

fn data() -> PathBuf {
    std::env::var_os("THRONG_TEST_DATA").expect("set THRONG_TEST_DATA to the directory of real maps").into()
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&fs::read(data().join("tiled/expected.json")).unwrap()).unwrap()
}

fn throng(command: &[&str], file: &Path, flags: &[&str]) -> Result<String, String> {
    let output =
        Command::new(env!("CARGO_BIN_EXE_throng")).args(command).arg(file).args(flags).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn every_tiled_map_gives_its_blocked_cells_by_rule_and_by_detection() {
    let expected = expected();
    assert_eq!(expected.len(), RULES.len() + 1);
    for (name, rule) in RULES {
        let (file, facts) = (data().join("tiled").join(name), &expected[name]);
        for flags in [&["--blocked", rule][..], &[]] {
            let info = throng(&["map", "info", "--json"], &file, flags).unwrap();
            let info: Value = serde_json::from_str(&info).unwrap();
            let [left, top] = [0, 1].map(|axis| info["origin"][axis].as_i64().unwrap());
            let (grid, mut sums) = (throng(&["map", "grid"], &file, flags).unwrap(), [0; 3]);
            for (y, row) in (top..).zip(grid.lines()) {
                assert_eq!(row.len(), info["width"]);
                for (x, _) in (left..).zip(row.chars()).filter(|&(_, cell)| cell == '@') {
                    sums = [sums[0] + 1, sums[1] + x, sums[2] + y];
                }
            }
            let wanted = ["blocked_cells", "blocked_sum_x", "blocked_sum_y"].map(|key| &facts[key]);
            assert_eq!(json!(sums), json!(wanted), "{name} {flags:?}");
            assert_eq!(info["blocked_cells"], facts["blocked_cells"]);
            let counts = info["objects"].as_object().unwrap().values().filter_map(Value::as_u64);
            assert_eq!(counts.sum::<u64>(), facts["objects"], "{name}");
            let whole = json!([0, 0, facts["width"], facts["height"]]);
            let bounds = json!([left, top, info["width"], grid.lines().count()]);
            assert_eq!(&bounds, facts.get("used_bounds_xywh").unwrap_or(&whole), "{name}");
        }
    }
}

#[test]
fn the_staggered_map_is_refused_by_its_orientation() {
    let file = data().join("tiled/tiled/isometric_staggered_grass_and_water.tmx");
    assert!(throng(&["map", "info"], &file, &[]).unwrap_err().contains("`staggered` is not supported"));
}

#[test]
fn a_games_own_spawn_objects_become_spawners() {
    let dir = tempfile::tempdir().unwrap();
    let up = "../".repeat(dir.path().canonicalize().unwrap().components().count() - 1);
    let name = "tmw/maps/007-1.tmx";
    let map = data().join("tiled").join(name).canonicalize().unwrap();
    let world = format!(
        "map: {up}{}\narchetypes: {{ monster }}
objects: [{{ take: objects:spawn, as: spawner, with: {{ archetype: monster, groups: $max_beings, respawn: $death ms }} }}]",
        map.strip_prefix("/").unwrap().display()
    );
    fs::write(dir.path().join("world.yaml"), world).unwrap();
    let output = throng(&["check"], dir.path(), &[]).unwrap();
    assert!(output.contains(&format!(" {} NPCs", expected()[name]["sum_max_beings"])), "{output}");
}

#[test]
fn every_moving_ai_query_gets_a_short_path_over_free_cells() {
    let mut count = 0;
    for name in ["AR0011SR", "Aftershock", "ca_cave", "den520d"] {
        let [map, scen] = ["map", "map.scen"].map(|ending| data().join(format!("movingai/{name}.{ending}")));
        let [cells, queries] = [&map, &scen].map(|file| fs::read_to_string(file).unwrap());
        let rows: Vec<&[u8]> = cells.lines().skip(4).map(str::as_bytes).collect();
        let answers =
            throng(&["map", "path", "--json"], &map, &["--queries", scen.to_str().unwrap()]).unwrap();
        let (mut walked, mut listed) = (0.0, 0.0);
        for (query, answer) in queries.lines().skip(1).zip(answers.lines()) {
            let numbers: Vec<f64> = query.split_whitespace().skip(4).map(|it| it.parse().unwrap()).collect();
            let answer: Value = serde_json::from_str(answer).unwrap();
            let points: Vec<[f64; 2]> = serde_json::from_value(answer["points"].clone()).unwrap();
            assert_eq!(answer["found"], true);
            let centres: Vec<f64> = numbers[..4].iter().map(|it| it + 0.5).collect();
            assert_eq!([points[0], points[points.len() - 1]].concat(), centres);
            let mut length = 0.0;
            for [[x, y], [to_x, to_y]] in points.array_windows() {
                let leg = (to_x - x).hypot(to_y - y);
                for share in (0..(leg * 20.0) as u32).map(|step| f64::from(step) / (leg * 20.0)) {
                    let cell = rows[(y + (to_y - y) * share) as usize][(x + (to_x - x) * share) as usize];
                    assert!(b".GS".contains(&cell), "{query}");
                }
                length += leg;
            }
            assert!(length <= numbers[4] * 1.05, "{query}");
            (walked, listed, count) = (walked + length, listed + numbers[4], count + 1);
        }
        assert!(walked <= listed);
    }
    assert_eq!(count, 4_578);
}

#[test]
fn every_3d_level_agrees_with_detour_on_reachability_and_length() {
    let mut files: Vec<PathBuf> =
        data().join("nav").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().ends_with(".queries.json"));
    assert!(files.len() >= 8);
    for file in files {
        let head: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let (name, scale) = (head["file"].as_str().unwrap(), head["scale"].as_f64().unwrap());
        let flags = ["--queries", file.to_str().unwrap()];
        let answers = throng(&["map", "path", "--json"], &file.with_file_name(name), &flags).unwrap();
        let queries = head["queries"].as_array().unwrap();
        assert_eq!(answers.lines().count(), queries.len(), "{name}");
        let distance_m = |from: &Value, to: &Value| {
            let along = |axis: usize| from[axis].as_f64().unwrap() - to[axis].as_f64().unwrap();
            along(0).hypot(along(1)).hypot(along(2)) * scale
        };
        let (mut reachable, mut close) = (0, 0);
        for (query, answer) in
            queries.iter().zip(answers.lines()).filter(|(query, _)| query["stable"] == true)
        {
            let answer: Value = serde_json::from_str(answer).unwrap();
            assert_eq!(answer["found"], query["reachable"], "{name}: {query}");
            assert!(answer["micros"].is_number());
            let Some(listed_m) = query["length"].as_f64() else { continue };
            let points = answer["points"].as_array().unwrap();
            let ends = [(&points[0], &query["from"]), (&points[points.len() - 1], &query["to"])];
            assert!(
                ends.into_iter().all(|(found, asked)| distance_m(found, asked) < 1.0),
                "{name}: {query} {answer}"
            );
            let length_m: f64 = points.array_windows().map(|[from, to]| distance_m(from, to)).sum();
            reachable += 1;
            close += u32::from((length_m - listed_m).abs() <= 0.1 * listed_m + 1.0);
        }
        assert!(reachable > 0 && 10 * close >= 9 * reachable, "{name}: {close} of {reachable}");
    }
}

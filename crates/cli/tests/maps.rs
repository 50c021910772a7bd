//! `throng map`, run as the real program on small files.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

const MAP: &str = r#"<map orientation="orthogonal" width="3" height="3" tilewidth="8" tileheight="8">
  <layer name="Collision"><data encoding="csv">0,1,0, 0,1,0, 0,0,0</data></layer>
  <layer name="pond"><data encoding="csv">0,0,0, 0,0,0, 0,1,0</data></layer>
  <objectgroup><object type="&lt;script&gt;" x="4" y="4"/></objectgroup></map>"#;
const WORLD: &str = "map: a.tmx\ncell: 4m\narchetypes: { rat }\nspawners: [{ archetype: rat, area: [6, 2] }]";

/// Runs the program, and returns its exit status, standard output and standard error.
fn throng(line: &str) -> (i32, String, String) {
    let dir = tempfile::tempdir().unwrap();
    let queries = "version 1\n0 a 3 3 0 0 2 0 6\n0 a 3 3 0 0 1 0 1\n";
    for (name, text) in [("a.tmx", MAP), ("a.scen", queries), ("world.yaml", WORLD)] {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let output =
        Command::new(env!("CARGO_BIN_EXE_throng")).args(line.split(' ')).current_dir(&dir).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn info_and_grid_say_which_rule_was_detected_and_obey_those_given() {
    let info: Value = serde_json::from_str(&throng("map info a.tmx --json").1).unwrap();
    let facts = ["width", "height", "origin", "blocked_cells", "detected"].map(|key| &info[key]);
    assert_eq!(
        json!([facts, info["rules"]["blocked"]]),
        json!([[3, 3, [0, 0], 2, true], ["layer:Collision"]])
    );
    assert_eq!(
        throng("map grid a.tmx"),
        (0, ".@.\n.@.\n...\n".into(), "blocked: layer:Collision (detected)\n".into())
    );
    assert_eq!(throng("map grid a.tmx --blocked layer:POND").1, "...\n...\n.@.\n");
    assert_eq!(
        throng("map grid a.tmx --sight --blocked layer:* --see-through layer:pond").1,
        ".@.\n.@.\n...\n"
    );
}

#[test]
fn a_rule_that_matches_nothing_is_a_failure_and_one_that_is_no_rule_is_wrong_usage() {
    let (status, out, output) = throng("map info a.tmx --json --blocked layer:lava");
    assert!(status == 1 && out.is_empty() && output.contains("`Collision`, `pond`"), "{output}");
    assert_eq!(throng("map info a.tmx --blocked lava").0, 2);
}

#[test]
fn path_answers_each_query_on_a_line() {
    let out = throng("map path a.tmx --queries a.scen --json").1;
    let answers: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let points = answers[0]["points"].as_array().unwrap();
    assert_eq!(json!([points.first(), points.last()]), json!([[0.5, 0.5], [2.5, 0.5]]));
    assert!(points.iter().any(|point| point[1].as_f64().unwrap() >= 2.0));
    assert_eq!(
        json!([answers[0]["found"], answers[1]["found"], answers[1]["points"]]),
        json!([true, false, []])
    );
    assert_eq!(throng("map path a.tmx --blocked layer:* --from 0,0 --to 2,0").1, "0,0 to 2,0: no path\n");
}

#[test]
fn a_spawner_in_a_wall_fails_the_check_but_can_be_looked_at() {
    let (status, _, output) = throng("check .");
    assert!(status == 1 && output.contains("world.yaml:4:36: this spawner is in a wall"), "{output}");
    let (status, svg, output) = throng("map picture .");
    assert!(
        status == 0 && svg.contains(">rat 1<") && output.contains("warning: this spawner is in a wall"),
        "{output}"
    );
}

#[test]
fn a_maps_text_stays_text_in_its_picture() {
    let svg = throng("map picture a.tmx").1;
    assert!(svg.contains("&lt;script&gt; 1") && !svg.contains("<script"));
}

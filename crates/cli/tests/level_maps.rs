//! `throng map` on 3D levels, run as the real program on small files.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

/// With `z` up: a floor of 20 m, a ramp to a deck above it, and a separate square.
const LEVEL: &str = "v 0 0 0\nv 20 0 0\nv 20 20 0\nv 0 20 0\nf 1 2 3 4
o deck\nv 4 2 0\nv 8 2 0\nv 8 10 3\nv 4 10 3\nv 8 18 3\nv 4 18 3\nf 5 6 7 8\nf 8 7 9 10
o far\nv 30 0 0\nv 35 0 0\nv 35 5 0\nv 30 5 0\nf 11 12 13 14\n";
const QUERIES: &str = r#"{ "kind": "geometry", "up": "z", "scale": 1,
  "agent": { "radius": 0.4, "height": 1.8, "climb": 0.4, "slope": 45 },
  "queries": [{ "from": [6, 15, 0], "to": [6, 15, 3] }, { "from": [6, 15, 0], "to": [32, 2, 0] }] }"#;
const WORLD: &str = "engine: blender\nlevel: { file: a.obj, axes: [x, y, z] }\narchetypes: { rat }
spawners: [{ archetype: rat, area: [6, 15, 3] }, { name: lost, archetype: rat, area: [25, 15, 0] }]";
const ESCAPING_GLTF: &str = r#"{ "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
  "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
  "accessors": [{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 }],
  "bufferViews": [{ "buffer": 0, "byteLength": 36 }], "buffers": [{ "uri": "../a.obj", "byteLength": 36 }] }"#;

/// Runs the program, and returns its standard output, or its standard error if it fails.
fn throng(line: &str) -> Result<String, String> {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("inner")).unwrap();
    for (name, text) in
        [("a.obj", LEVEL), ("a.json", QUERIES), ("world.yaml", WORLD), ("inner/b.gltf", ESCAPING_GLTF)]
    {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let output =
        Command::new(env!("CARGO_BIN_EXE_throng")).args(line.split(' ')).current_dir(&dir).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn paths_are_given_in_the_files_own_coordinates() {
    let output = throng("map path a.obj --queries a.json --json").unwrap();
    let answers: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let points = answers[0]["points"].as_array().unwrap();
    assert_eq!(json!([points[0], points[points.len() - 1]]), json!([[6.0, 15.0, 0.0], [6.0, 15.0, 3.0]]));
    assert!(points.iter().any(|point| point[1].as_f64().unwrap() < 4.0), "{output}");
    assert_eq!(
        json!([answers[0]["found"], answers[1]["found"], answers[1]["points"]]),
        json!([true, false, []])
    );
}

#[test]
fn info_and_picture_show_a_worlds_floors_islands_and_spawns_off_the_mesh() {
    let info: Value = serde_json::from_str(&throng("map info . --json").unwrap()).unwrap();
    let counts = ["floors_m2", "islands"].map(|key| info["meshes"][0][key].as_array().unwrap().len());
    assert_eq!((counts, &info["max"]), ([2, 2], &json!([35.0, 20.0, 3.0])));
    assert_eq!(info["spawns_off_mesh"], json!([{ "spawner": "lost", "at": [25.0, 15.0, 0.0] }]));
    let picture = throng("map picture .").unwrap();
    assert!(
        picture.contains("Floor 2") && picture.contains("lost: off the mesh") && !picture.contains("Floor 3")
    );
}

#[test]
fn info_on_a_file_lists_its_parts_and_takes_its_scale() {
    let text = throng("map info a.obj --navmesh --scale 2").unwrap();
    assert!(text.contains("70.0 by 6.0 m, and 40.0 m high") && text.contains("deck, far"), "{text}");
}

#[test]
fn a_gltf_cannot_read_outside_its_directory_and_a_level_has_no_cells() {
    assert!(throng("map info inner/b.gltf").unwrap_err().contains("outside the level's directory"));
    assert!(throng("map grid a.obj --navmesh").unwrap_err().contains("has no cells"));
}

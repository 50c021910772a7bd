//! OBJ and glTF files, good and bad, and their axes.

use base64::Engine as _;
use glam::{Vec3, vec3};
use serde_json::{Value, json};
use throng_level::{Axes, Box3, Filter, Format, Kind, LevelError, Settings, Source};
use throng_spatial::Engine;

use crate::support::*;

const SQUARE: &str = "v 0 0 0\nv 0 0 9\nv 9 0 9\nv 9 0 0\n";

#[test]
fn each_exporters_point_becomes_the_editors_point() {
    let in_file = vec3(1.0, 2.0, 3.0);
    for (engine, format, text, in_editor) in [
        (Engine::Godot, Format::Gltf, "x y z", vec3(1.0, 2.0, 3.0)),
        (Engine::Blender, Format::Obj, "x -z y", vec3(1.0, -3.0, 2.0)),
        (Engine::Unity, Format::Gltf, "-x y z", vec3(-1.0, 2.0, 3.0)),
        (Engine::Unity, Format::Obj, "x y z", vec3(1.0, 2.0, 3.0)),
        (Engine::Unreal, Format::Gltf, "x z y", vec3(100.0, 300.0, 200.0)),
        (Engine::Unreal, Format::Obj, "x z y", vec3(1.0, 3.0, 2.0)),
        (Engine::Unreal, Format::Detour, "-x -z y", vec3(-1.0, -3.0, 2.0)),
    ] {
        let axes = Axes::usual(engine, format);
        assert!(
            engine.from_native(axes.to_native(in_file)).distance(in_editor) < 1e-3,
            "{engine:?} {format:?}"
        );
        assert_eq!((axes.text(engine).as_str(), Axes::named(engine, format, text)), (text, Ok(axes)));
    }
    for text in ["x y", "x x z", "x y z x", "x y w"] {
        assert_refused(Axes::named(Engine::Unity, Format::Obj, text), "each once");
    }
}

#[test]
fn a_bad_obj_is_refused_with_its_place() {
    for (rest, words) in [
        ("f 1 2 5", "line 5: a face uses vertex `5`, but 4 come before it"),
        ("f 1 2 -5", "line 5: a face uses vertex `-5`"),
        ("f 1 2 3\nf 1 3", "line 6: a face needs three corners"),
        ("f 1 2 3\n\nv 1 2", "line 7: a vertex needs three numbers"),
        ("o roof\nv nan 0 0\nf 1 2 5", "object `roof`: the vertex [NaN, 0, 0] is not a finite number"),
        ("v 1e9 0 0\nf 1 2 5", "from the origin"),
        ("v 20000 0 0\nf 1 2 5", "the level is 20000 m across"),
        ("f 1 1 2", "none of the file's 1 triangles has any area"),
        ("", "no triangles"),
    ] {
        assert_refused(obj(&format!("{SQUARE}{rest}"), Kind::Geometry), words);
    }
}

#[test]
fn triangles_with_no_area_are_skipped() {
    let source =
        obj(&format!("\u{feff}{SQUARE}f 1 2 2 # a line\r\nf -4/7 -3/8 -2/9\r\n"), Kind::Geometry).unwrap();
    assert_eq!(bake(&source, &Settings::default()).triangle_count(), 1);
}

/// A square of 1 m in a buffer, under two nodes that enlarge, mirror and move it.
fn gltf(uri: Option<&str>) -> Value {
    json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }],
        "nodes": [{ "translation": [100, 2, 0], "children": [1] }, { "name": "Floor", "scale": [-9, 1, 9], "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1, "material": 0 }] }],
        "materials": [{ "name": "stone" }], "images": [{ "uri": "never-read.png" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4 },
            { "bufferView": 0, "byteOffset": 48, "componentType": 5121, "type": "SCALAR", "count": 6 },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 54 }], "buffers": [{ "uri": uri, "byteLength": 54 }],
    })
}

fn buffer() -> Vec<u8> {
    let corners = [Vec3::ZERO, Vec3::Z, Vec3::X + Vec3::Z, Vec3::X];
    corners
        .iter()
        .flat_map(Vec3::to_array)
        .flat_map(f32::to_le_bytes)
        .chain([0, 1, 2, 0, 2, 3, 0, 0])
        .collect()
}

fn glb(document: &Value) -> Vec<u8> {
    let (mut text, word) = (document.to_string().into_bytes(), |n: usize| (n as u32).to_le_bytes());
    text.resize(text.len().next_multiple_of(4), b' ');
    let chunks = [&word(text.len())[..], b"JSON", &text, &word(buffer().len()), b"BIN\0", &buffer()].concat();
    [&b"glTF"[..], &word(2), &word(12 + chunks.len()), &chunks].concat()
}

fn read_gltf(bytes: &[u8]) -> Result<Source, LevelError> {
    let mut fetch = |path: &str| match path {
        "my data/a.bin" => Ok(buffer()),
        "short.bin" => Ok(buffer()[..50].to_vec()),
        "../a.bin" => Err("it is outside".to_owned()),
        _ => panic!("{path} was fetched"),
    };
    Source::read(bytes, Format::Gltf, Kind::Geometry, y_up(), &mut fetch)
}

#[test]
fn a_gltf_buffer_may_be_a_file_embedded_or_a_glb_chunk() {
    let embedded = format!(
        "data:application/octet-stream;base64,{}",
        base64::engine::general_purpose::STANDARD.encode(buffer())
    );
    let [beside, embedded] =
        ["my%20data/a.bin", &embedded].map(|uri| gltf(Some(uri)).to_string().into_bytes());
    for bytes in [beside, embedded, glb(&gltf(None))] {
        let source = read_gltf(&bytes).unwrap();
        assert_eq!(source.bounds(), Box3::between(vec3(91.0, 0.0, 2.0), vec3(100.0, 9.0, 2.0)));
        assert_eq!(source.parts(), ["Floor", "stone"]);
        assert!(bake(&source, &Settings::default()).walker(0.4, Filter::OPEN).is_free(vec3(95.0, 4.0, 2.0)));
    }
}

#[test]
fn a_gltf_cannot_name_a_url_or_an_absolute_path() {
    for uri in [
        "https://example.invalid/a.bin",
        "file:///a.bin",
        "/a.bin",
        "%2Fa.bin",
        "C:\\a.bin",
        "\\\\host\\a.bin",
    ] {
        assert_refused(read_gltf(gltf(Some(uri)).to_string().as_bytes()), "is not a relative path");
    }
    assert_refused(read_gltf(gltf(Some("../a.bin")).to_string().as_bytes()), "`../a.bin`: it is outside");
}

#[test]
fn a_bad_gltf_is_refused_with_its_place() {
    for (pointer, value, words) in [
        ("/accessors/0/count", json!(3), "node `Floor`: a triangle uses vertex 3, but there are only 3"),
        ("/accessors/0/count", json!(u64::MAX), "accessor 0 runs past the end"),
        ("/accessors/1/count", json!(4_000_000_000_u64), "triangles, which is the limit"),
        ("/accessors/0/componentType", json!(5122), "not three floats"),
        ("/buffers/0/uri", json!("short.bin"), "is the file cut short"),
        ("/nodes/0/children", json!([1, 0]), "its own ancestor"),
        ("/nodes/0/children", json!(vec![1; 10_000]), "node 1 is in the scene twice"),
        ("/scenes/0/nodes", json!(vec![0; 10_000]), "node 0 is in the scene twice"),
        ("/nodes/1/mesh", json!(7), "refers to mesh 7, but has only 1"),
        ("/nodes/1/scale", json!([1e38, 1, 1]), "from the origin"),
        ("/scenes", json!([]), "no scene"),
        ("/nodes", json!(5), "not valid glTF"),
    ] {
        let mut document = gltf(None);
        *document.pointer_mut(pointer).unwrap() = value;
        assert_refused(read_gltf(&glb(&document)), words);
    }
    let mut compressed = gltf(None);
    compressed["extensionsUsed"] = json!(["KHR_draco_mesh_compression"]);
    assert_refused(read_gltf(&glb(&compressed)), "uses KHR_draco_mesh_compression");
    let whole = glb(&gltf(None));
    assert!((0..whole.len()).all(|length| read_gltf(&whole[..length]).is_err()));
}

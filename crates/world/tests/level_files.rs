//! A level's files: what is baked when, what is cached and stored, and what a glTF file may read.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use throng_world::{Files, World};

use crate::levels::yard;

const WORLD: &str =
    "engine: godot\nlevel: yard.obj\narchetypes: { rat: {} }\nspawners: [{ archetype: rat }]\n";

thread_local!(static HAS_BAKED: Cell<bool> = const { Cell::new(false) });

fn world_dir() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("world.yaml"), WORLD).unwrap();
    fs::write(dir.path().join("yard.obj"), yard()).unwrap();
    dir
}

fn fingerprint(world: &World) -> u64 {
    world.rules.maps[0].terrain.fingerprint()
}

/// Compiles with the cache. Returns whether that baked, and the level's fingerprint.
fn compile_cached(dir: &Path) -> (bool, u64) {
    let files = Files::read(dir).unwrap().with_bake_cache(|_, _, _| HAS_BAKED.set(true));
    HAS_BAKED.set(false);
    let world = World::compile(&files).unwrap();
    (HAS_BAKED.get(), fingerprint(&world))
}

fn cache_entry(dir: &Path) -> PathBuf {
    let mut paths = dir.join(".throng-cache").read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.extension().is_some_and(|it| it == "level")).unwrap()
}

fn sent(files: &Files) -> Files {
    Files::from_contents(files.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())))
        .without_baking()
}

#[test]
fn only_a_change_of_the_level_its_settings_or_the_body_sizes_bakes_again() {
    let dir = world_dir();
    let (has_baked, first) = compile_cached(dir.path());
    assert_eq!((has_baked, compile_cached(dir.path())), (true, (false, first)));
    let edits = [
        ("world.yaml", WORLD.replace("rat: {}", "rat: { health: 5, radius: 0.35m }"), false),
        ("world.yaml", WORLD.replace("rat }", "rat, overrides: { radius: 1m } }"), true),
        ("world.yaml", WORLD.replace("yard.obj", "{ file: yard.obj, headroom: 4m }"), true),
        ("yard.obj", yard().replace(" 10\n", " 11\n"), true),
    ];
    for (name, text, bakes) in edits {
        fs::write(dir.path().join(name), &text).unwrap();
        let (has_baked, level) = compile_cached(dir.path());
        assert_eq!((has_baked, level != first), (bakes, bakes), "{text}");
    }
}

#[test]
fn a_damaged_or_unwritable_cache_only_costs_a_bake() {
    let dir = world_dir();
    let (_, level) = compile_cached(dir.path());
    let (entry, sound) = (cache_entry(dir.path()), fs::read(cache_entry(dir.path())).unwrap());
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..sound.len() / 2], b""] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!([(); 2].map(|()| compile_cached(dir.path())), [(true, level), (false, level)]);
    }
    let cache = dir.path().join(".throng-cache");
    fs::remove_dir_all(&cache).unwrap();
    fs::write(&cache, "a file is in the way").unwrap();
    assert_eq!([(); 2].map(|()| compile_cached(dir.path())), [(true, level); 2]);
}

#[test]
fn a_reload_notices_the_level_and_not_the_cache() {
    let dir = world_dir();
    let before = Files::read(dir.path()).unwrap();
    compile_cached(dir.path());
    assert!(Files::read_again(dir.path(), Some(&before)).unwrap() == before);
    fs::write(dir.path().join("yard.obj"), yard().replace(" 10\n", " 11\n")).unwrap();
    assert!(Files::read_again(dir.path(), Some(&before)).unwrap() != before);
}

#[test]
fn a_cluster_is_sent_the_baked_level_and_never_bakes() {
    let files = Files::read(world_dir().path()).unwrap();
    let world = World::compile(&files).unwrap();
    let baked = files.clone().with_baked_levels(&world).unwrap();
    assert!(files.need_baking() && !baked.need_baking() && sent(&baked) == files);
    assert!(baked.contents().all(|(path, _)| path != "yard.obj"));
    for compile in [World::compile, World::compile_stored] {
        assert_eq!(compile(&sent(&baked)).unwrap().rules.fingerprint, world.rules.fingerprint);
        assert!(compile(&sent(&files)).err().unwrap().to_string().contains("has not been baked"));
    }
    let wider = ("world.yaml".to_owned(), WORLD.replace("rat: {}", "rat: { radius: 1m }").into_bytes());
    let edited = baked.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())).chain([wider]);
    assert!(World::compile(&Files::from_contents(edited).without_baking()).is_err());
}

/// A glTF file of one large triangle, whose buffer is at `uri`.
fn gltf(uri: &str) -> String {
    format!(
        r#"{{"asset": {{"version": "2.0"}}, "scene": 0, "scenes": [{{"nodes": [0]}}], "nodes": [{{"mesh": 0}}],
        "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}}}]}}],
        "accessors": [{{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [30, 0, 30]}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 36}}], "buffers": [{{"uri": "{uri}", "byteLength": 36}}]}}"#
    )
}

#[test]
fn a_gltf_file_reads_buffers_only_inside_the_worlds_directory() {
    let outer = tempfile::tempdir().unwrap();
    let (dir, outside) = (outer.path().join("world"), outer.path().join("outside.bin"));
    fs::create_dir_all(dir.join("levels")).unwrap();
    fs::write(dir.join("world.yaml"), WORLD.replace("yard.obj", "levels/a.gltf")).unwrap();
    let buffer = |side: f32| [0.0, 0.0, 0.0, 0.0, 0.0, side, side, 0.0, 0.0].map(f32::to_le_bytes).concat();
    for path in [&dir.join("in side.bin"), &outside] {
        fs::write(path, buffer(30.0)).unwrap();
    }
    let compile = |uri: &str| {
        fs::write(dir.join("levels/a.gltf"), gltf(uri)).unwrap();
        World::compile(&Files::read(&dir).unwrap()).map(|it| fingerprint(&it)).map_err(|it| it.to_string())
    };
    let inside = compile("../in%20side.bin").unwrap();
    fs::write(dir.join("in side.bin"), buffer(20.0)).unwrap();
    assert_ne!(compile("../in%20side.bin").unwrap(), inside);
    for uri in ["../../outside.bin", "%2e%2e/%2e%2e/outside.bin", "x/../../../outside.bin"] {
        assert!(compile(uri).unwrap_err().contains("may not reach outside the world's directory"), "{uri}");
    }
    assert!(compile(outside.to_str().unwrap()).is_err());
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, dir.join("levels/link.bin")).unwrap();
        assert!(compile("link.bin").unwrap_err().contains("may not reach outside the world's directory"));
    }
}

#[test]
fn every_buffer_of_a_gltf_file_is_found_whatever_the_files_unit() {
    let dir = tempfile::tempdir().unwrap();
    let mut document: serde_json::Value = serde_json::from_str(&gltf("0.bin")).unwrap();
    for list in ["/meshes/0/primitives", "/accessors", "/bufferViews", "/buffers"] {
        let list = document.pointer_mut(list).unwrap().as_array_mut().unwrap();
        list.push(list[0].clone());
    }
    for index in
        ["/meshes/0/primitives/1/attributes/POSITION", "/accessors/1/bufferView", "/bufferViews/1/buffer"]
    {
        *document.pointer_mut(index).unwrap() = 1.into();
    }
    document["buffers"][1]["uri"] = "1.bin".into();
    for (name, x) in [("0.bin", 500_000.0), ("1.bin", 502_000.0)] {
        let corners = [x, 0.0, 0.0, x, 0.0, 1000.0, x + 1000.0, 0.0, 0.0];
        fs::write(dir.path().join(name), corners.map(f32::to_le_bytes).concat()).unwrap();
    }
    fs::write(dir.path().join("a.gltf"), document.to_string()).unwrap();
    fs::write(dir.path().join("world.yaml"), "engine: godot\nlevel: { file: a.gltf, unit: 1cm }").unwrap();
    let world = World::compile(&Files::read(dir.path()).unwrap()).unwrap();
    assert_eq!(world.rules.maps[0].terrain.level().unwrap().triangle_count(), 2);
}

#[cfg(unix)]
#[test]
fn the_cache_writes_nothing_through_a_symbolic_link() {
    use std::os::unix::fs::symlink;

    let (dir, outside) = (world_dir(), tempfile::tempdir().unwrap());
    let (_, level) = compile_cached(dir.path());
    let (cache, entry) = (dir.path().join(".throng-cache"), cache_entry(dir.path()));
    let temporary = entry.with_extension(std::process::id().to_string());
    let kept = outside.path().join(temporary.file_name().unwrap());
    fs::write(&kept, "kept").unwrap();
    fs::remove_file(&entry).unwrap();
    for link in [&entry, &temporary] {
        symlink(&kept, link).unwrap();
    }
    assert_eq!([(); 2].map(|()| compile_cached(dir.path())), [(true, level), (false, level)]);
    fs::remove_dir_all(&cache).unwrap();
    symlink(outside.path(), &cache).unwrap();
    assert_eq!(compile_cached(dir.path()), (true, level));
    assert_eq!((fs::read(&kept).unwrap(), outside.path().read_dir().unwrap().count()), (b"kept".to_vec(), 1));
}

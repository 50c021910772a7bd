//! Small hand-written Tiled maps. The command line's `real_data` tests read third-party maps.

use std::fs;
use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use throng_sim::Placement;
use throng_spatial::{Rect, Vec2};
use throng_world::{CellEffect, Files, MapFile, World};

use crate::harness::{Random, compile_with};
use crate::maps::{grid, rows};

/// A map of four by two tiles, each ten pixels wide.
fn tmx(body: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><!DOCTYPE map SYSTEM "http://maps.invalid/map.dtd">
<map orientation="orthogonal" width="4" height="2" tilewidth="10" tileheight="10">{body}</map>"#
    )
}

fn tmj(layers: &str, rest: &str) -> String {
    format!(
        r#"{{ "orientation": "orthogonal", "width": 4, "height": 2, "tilewidth": 10, "tileheight": 10,
        "layers": [{layers}] {rest} }}"#
    )
}

fn layer(name: &str, csv: &str) -> String {
    format!(r#"<layer name="{name}"><data encoding="csv">{csv}</data></layer>"#)
}

fn load(map: &str, keys: &str, others: &[(&str, &str)]) -> Result<World, String> {
    let files = others.iter().copied().chain([("maps/a", map)]).map(|(path, text)| (path, text.as_bytes()));
    compile_with(&format!("map: maps/a\ncell: 10m\n{keys}"), &files.collect::<Vec<_>>())
}

fn cells(map: &str, keys: &str) -> String {
    rows(grid(&load(map, keys, &[]).unwrap())).join(" ")
}

#[track_caller]
fn assert_says(result: Result<World, String>, phrases: &[&str]) {
    let problem = result.err().expect("it was accepted");
    assert!(phrases.iter().all(|phrase| problem.contains(phrase)), "{phrases:?}?\n{problem}");
}

fn packed(compression: &str, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    match compression {
        "gzip" => GzEncoder::new(&mut out, Compression::fast()).write_all(bytes).unwrap(),
        "zlib" => ZlibEncoder::new(&mut out, Compression::fast()).write_all(bytes).unwrap(),
        "zstd" => ruzstd::encoding::compress(bytes, &mut out, ruzstd::encoding::CompressionLevel::Fastest),
        _ => out.extend(bytes),
    }
    out
}

fn base64_tmx(compression: &str, bytes: &[u8]) -> String {
    let data = format!(r#"<data encoding="base64" compression="{compression}">"#);
    tmx(&format!("<layer name=\"Collision\">{data}\r\n  {}\r\n</data></layer>", STANDARD.encode(bytes)))
}

/// A layer's tiles, including flipped tiles and a flipped empty cell.
const GIDS: [u32; 8] = [1, 0, 0x8000_0000, 0xe000_0002, 0, 0x1000_0001, 0, 0];

#[test]
fn every_encoding_of_either_form_gives_the_same_cells() {
    let (bytes, csv) = (GIDS.map(u32::to_le_bytes).concat(), GIDS.map(|gid| gid.to_string()).join(",\n"));
    let listed = GIDS.map(|gid| if gid == 0 { "<tile/>".into() } else { format!(r#"<tile gid="{gid}"/>"#) });
    let json = |data: String| tmj(&format!(r#"{{ "type": "tilelayer", "name": "collision", {data} }}"#), "");
    let mut maps = vec![
        format!("\u{feff}{}", tmx(&layer("collision", &csv))),
        tmx(&format!(r#"<layer name="collision"><data> {} </data></layer>"#, listed.join("\n"))),
        json(format!(r#""data": [{csv}]"#)),
    ];
    for compression in ["", "gzip", "zlib", "zstd"] {
        let (bytes, keys) = (packed(compression, &bytes), r#""encoding": "base64", "compression""#);
        maps.push(json(format!(r#"{keys}: "{compression}", "data": "{}""#, STANDARD.encode(&bytes))));
        maps.push(base64_tmx(compression, &bytes));
    }
    maps.iter().for_each(|map| assert_eq!(cells(map, ""), "#..# .#..", "{map}"));
}

#[test]
fn data_that_is_cut_short_or_expands_too_far_is_refused() {
    for compression in ["", "gzip", "zlib", "zstd"] {
        let whole = packed(compression, &GIDS.map(u32::to_le_bytes).concat());
        let cut = base64_tmx(compression, &whole[..whole.len() / 2]);
        assert_says(load(&cut, "", &[]), &["layer `Collision`", "cut short"]);
        let swollen = base64_tmx(compression, &packed(compression, &vec![0; 1 << 20]));
        assert_says(load(&swollen, "", &[]), &["more than the 8 tiles"]);
    }
    let good = tmx(&layer("a", "0,0,0,0,0,0,0,0"));
    for (map, cause) in [
        (good.replace("\"4\"", "\"40000\""), "40000 by 2 tiles; the limit"),
        (
            good.replace("orthogonal", "hexagonal"),
            "`hexagonal` is not supported; use orthogonal or isometric",
        ),
        (good.replace("0,0,0,0,0,0,0,0", ""), "it has 0 of its 8 tiles"),
        (base64_tmx("zstd", b"\x28\xb5\x2f\xfd\x00\x80"), "asks for 67108864 bytes"),
        (tmx(&r#"<layer width="4096" height="4096"><data>?</data></layer>"#.repeat(5)), "limit of 67108864"),
        (good.replace("csv", "rot13"), "`rot13` is not one of: csv, base64"),
        (good.replace("0,0<", "0,x<"), "`x` is not a tile's number"),
        (good.replace("</map>", ""), "cut short: it ends at line 2 inside `map`"),
        (tmj("", "").replace('}', ""), "cut short"),
        (tmx(&"<group>".repeat(100_000)), "nest deeper than the limit"),
        ("<tileset/>".to_owned(), "a `tileset`, not a Tiled map"),
    ] {
        assert_says(load(&map, "", &[]), &["world.yaml:1:6: `maps/a`", cause]);
    }
}

#[test]
fn groups_pass_on_their_names_properties_and_offsets() {
    let map = tmx(&format!(
        r#"<group name="Town" offsetx="10"><properties><property name="Hard" value="true"/></properties>
        <group name="inner" offsety="5">{}</group>
        <objectgroup name="things" offsety="10"><object x="20" width="10" height="10"/></objectgroup></group>{}"#,
        layer("huts", "1,0,0,1,0,0,0,0"),
        layer("soft", "0,0,0,0,1,0,0,0")
    ));
    for rule in ["layer:town", "layer-property:hard", "[layer:T*/*/hut?, layer: things]"] {
        assert_eq!(cells(&map, &format!("blocked: {rule}")), ".#.. ...#");
    }
}

#[test]
fn rules_tell_walls_from_water_bridges_and_foliage() {
    let layers = [("rock", "1,0,0,0"), ("water", "0,1,1,0"), ("bridge", "0,0,1,0"), ("bush", "0,0,0,1")];
    let map = tmx(&layers.map(|(name, row)| layer(name, &format!("{row},0,0,0,0"))).concat());
    let keys = "blocked: [layer:rock, layer:water]\nwalkable: layer:bridge\nsee_through: layer:water\nopaque: layer:bush";
    assert_eq!(cells(&map, keys), "#~.% ....");
    let listing = "the map has the layers `rock`, `water`, `bridge`, `bush`";
    for rule in ["layer:lava", "objects:wall", "tile-shapes", "layer-property:solid", "tile:a:0"] {
        let nothing = format!("world.yaml:3:23: `maps/a`: the rule `{rule}` matches nothing");
        assert_says(load(&map, &format!("blocked: [layer:rock, {rule}]"), &[]), &[&nothing, listing]);
    }
    assert!(load(&map, "", &[]).unwrap().warnings[0].contains("nothing in this map is known to block"));
}

#[test]
fn objects_of_every_shape_take_their_cells() {
    for (object, wanted) in [
        (r#"x="9" y="0" width="11" height="10">"#, "##.. ...."),
        (r#"x="10" y="0" width="20" height="10" rotation="90">"#, "#... #..."),
        (r#"x="0" y="0" width="40" height="2" rotation="20">"#, "###. ..##"),
        (r#"x="0" y="1" width="40" height="12"><ellipse/>"#, "#### ...."),
        (r#"x="10" y="0"><polygon points="0,0 30,0 30,20"/>"#, "..## ...#"),
        (r#"x="5" y="15"><polyline points="0,0 20,0 20,-10"/>"#, "..#. ###."),
        (r#"x="10" y="20" width="20" height="10" gid="2147483649">"#, ".... .##."),
        (r#"x="10" y="10" width="10" height="10" gid="9">"#, ".... .#.."),
        (r#"x="15" y="15"><point/>"#, ".... ...."),
        (r#"x="-900" y="10" width="1e9" height="1e9">"#, ".... ####"),
    ] {
        let tilesets = r#"<tileset firstgid="1"/><tileset firstgid="9" objectalignment="topleft"/>"#;
        let map =
            tmx(&format!(r#"{tilesets}<objectgroup><object class="Wall" {object}</object></objectgroup>"#));
        assert_eq!(cells(&map, ""), wanted, "{object}");
    }
}

#[test]
fn an_isometric_map_measures_objects_in_tile_heights() {
    let map = tmx(
        r#"<objectgroup offsety="-10"><object type="wall" x="20" y="10" width="20" height="10"/></objectgroup>"#,
    );
    assert_eq!(
        cells(&map.replace("orthogonal", "isometric").replace("tilewidth=\"10", "tilewidth=\"20"), ""),
        ".... ..##"
    );
}

#[test]
fn tilesets_and_templates_may_be_files_of_either_form() {
    let map = tmx(&format!(
        r#"<tileset firstgid="5" source="..\sets/a b.tsj"/>{}<objectgroup>
        <object id="1" template="../t/rock.tx" x="30" y="20"/><object id="2" template="../t/hole.tj" x="0" y="10"/>
        <object id="3" template="../t/hole.tj" x="10" y="10" type="rug"/></objectgroup>"#,
        layer("ground", "5,6,7,0,0,0,0,0")
    ));
    let files = [
        (
            "sets/a b.tsj",
            r#"{ "type": "tileset", "name": "Land", "tiles": [
            { "id": 0, "properties": [{ "name": "collides", "value": true }] },
            { "id": 1, "type": "wall", "properties": [{ "name": "collides", "value": false }] },
            { "id": 2, "objectgroup": { "objects": [{}] } }] }"#,
        ),
        (
            "t/rock.tx",
            r#"<template><tileset firstgid="1" source="../sets/a b.tsj"/><object gid="2" width="10" height="10"/></template>"#,
        ),
        ("t/hole.tj", r#"{ "object": { "type": "wall", "width": 10, "height": 10 } }"#),
    ];
    for (keys, wanted) in [
        ("", "#... #..#"),
        ("blocked: tile-shapes", "..#. ...."),
        ("blocked: tiles:wall", ".#.. ...#"),
        ("blocked: [tile-property:collides=false, tile:land:2]", ".##. ...#"),
    ] {
        assert_eq!(rows(grid(&load(&map, keys, &files).unwrap())).join(" "), wanted, "{keys}");
    }
    assert_says(
        load(&map, "", &files[1..]),
        &["tileset `..\\sets/a b.tsj`: sets/a b.tsj is not", "has the tilesets"],
    );
    assert_says(load(&map, "", &files[..2]), &["object 2: template `../t/hole.tj`"]);
    assert_says(
        load(&map.replace("..\\", "http://maps.invalid/"), "", &files),
        &["nothing is ever downloaded"],
    );
}

#[test]
fn json_from_before_properties_were_lists_is_read() {
    let tilesets = r#", "tilesets": [{ "firstgid": 1, "tileproperties": { "1": { "collides": true } } }]"#;
    let layers = r#"{ "type": "tilelayer", "data": [1, 2, 0, 0, 0, 0, 0, 0] },
        { "type": "tilelayer", "properties": { "solid": "true" }, "data": [0, 0, 0, 0, 0, 0, 0, 1] }"#;
    assert_eq!(cells(&tmj(layers, tilesets), ""), ".#.. ...#");
}

#[test]
fn the_mana_engines_walkable_marker_is_told_from_other_games_walls() {
    let map = |other: &str, gids: &str| {
        let tileset = r#"<tileset firstgid="1" name="collision"/>"#;
        tmx(&format!("{tileset}{}{}", layer(other, "0,0,0,0,0,0,0,0"), layer("Collision", gids)))
    };
    assert_eq!(cells(&map("Fringe", "1,2,0,0,0,0,0,0"), ""), ".#.. ....");
    assert_eq!(cells(&map("Fringe", "1,1,0,0,0,0,0,0"), ""), "##.. ....");
    assert_eq!(cells(&map("roof", "1,2,0,0,0,0,0,0"), ""), "##.. ....");
}

const PLACES: &str = r#"<objectgroup name="collision">
  </objectgroup><objectgroup>
  <object id="1" name="den" type="Area" x="-5" y="0" width="25" height="10"/>
  <object id="2" name="beat" type="route" x="5" y="5"><polyline points="0,0 10,0 10,0.1 10,10"/>
    <properties><property name="Pause" value="2s"/></properties></object>
  <object id="3" type="door" x="30" y="0" width="10" height="20"><properties><property name="open" value="true"/></properties></object>
  <object id="4" name="wolf" type="spawner" x="5" y="15"><point/><properties><property name="loot" value="fur"/></properties></object>
  <object id="5" name="wolf" type="spawner"><properties><property name="route" value="beat"/></properties></object>
  <object id="6" name="Rat" type="mob"><properties><property name="how many" value="7"/><property name="wait" value="1500"/></properties></object>
  <object id="7" name="Dragon" type="mob" x="1" y="1"/>
</objectgroup>"#;

#[test]
fn objects_become_areas_routes_doors_and_spawners() {
    let keys = "archetypes: { wolf, rat }
spawners: [{ archetype: rat, area: den }]
objects:
  - { take: object-name:dragon, as: nothing }
  - { take: objects:mob, as: spawner, with: { archetype: $name, groups: '${how many}', respawn: $wait ms } }";
    let world = load(&tmx(PLACES), keys, &[]).unwrap();
    assert_eq!(
        world.rules.maps[0].areas,
        [("den".to_owned(), Rect::new(Vec2::ZERO, Vec2::new(20.0, 10.0)).into())]
    );
    let (route, door) = (&world.rules.routes[0], &grid(&world).doors[0]);
    assert_eq!(
        (route.waypoints.len(), route.waypoints[2], route.pause_ticks),
        (4, Vec2::splat(15.0).extend(0.0), 20)
    );
    assert_eq!((&*door.name, door.x, door.height, door.open), ("door#3", 3, 2, true));
    let [_, rats, wolf, walker] = &world.rules.spawners[..] else { panic!() };
    assert_eq!([&rats.name, &wolf.name, &walker.name], ["Rat", "wolf", "wolf#5"]);
    assert_eq!((rats.groups, rats.respawn.unwrap().min), (7, 15));
    assert!(matches!(rats.placement, Placement::Area(area) if area == world.rules.bounds().into()));
    assert!(matches!(wolf.placement, Placement::Area(area) if area.rect.min == Vec2::new(5.0, 15.0)));
    assert!(matches!(walker.placement, Placement::Route(0)));
}

#[test]
fn a_problem_with_an_object_names_the_object() {
    for (keys, cause) in [
        ("archetypes: { wulf }", "world.yaml:1:6: maps/a, object 4 `wolf`: unknown archetype `wolf`"),
        ("archetypes: { wolf }\nwalls: [[5, 15]]", "maps/a, object 4 `wolf`: this spawner is in a wall"),
        (
            "archetypes: { wolf }\nwalls: [[15, 15]]",
            "maps/a, object 2 `beat`: the route `beat` cannot be walked",
        ),
        (
            "objects: [{ take: objects:mob, as: spawner, with: { size: $sise } }]",
            "no object that this rule takes has",
        ),
    ] {
        assert_says(load(&tmx(PLACES), keys, &[]), &[cause]);
    }
}

#[test]
fn a_map_outside_the_world_travels_with_it_and_an_edit_to_its_tileset_is_a_change() {
    let dir = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
        fs::write(dir.path().join(path), text).unwrap();
    };
    let chunks = r#"<tileset firstgid="1" source="../sets/s.tsx"/><layer><data encoding="csv">
      <chunk x="-16" y="-2" width="2" height="1">0,1</chunk><chunk x="-14" y="0" width="1" height="1">2</chunk></data></layer>"#;
    write("art/maps/a.tmx", &tmx(chunks).replace("<map ", "<map infinite=\"1\" "));
    write("art/sets/s.tsx", r#"<tileset><tile id="1"><objectgroup><object/></objectgroup></tile></tileset>"#);
    write("art/b.map", "type octile\nheight 1\nwidth 2\nmap\n.@\n");
    write(
        "world/world.yaml",
        "map: ../art/maps/a.tmx\ncell: 8m\nmaps: { b: { map: ../art/b.map, cell: 8m } }",
    );
    let files = Files::read(&dir.path().join("world")).unwrap();
    let alone = MapFile::read(&dir.path().join("art/maps/a.tmx"), Vec::new()).unwrap();
    assert!(matches!(&alone.rules[..], [(CellEffect::Blocked, rule)] if rule.to_string() == "tile-shapes"));
    assert_eq!(alone.origin, [-15, -2]);
    let is_same = || Files::read_again(&dir.path().join("world"), Some(&files)).unwrap() == files;
    assert!(is_same());
    write("art/sets/s.tsx", "<tileset/>");
    assert!(!is_same());
    drop(dir);
    let sent = Files::from_contents(files.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())));
    let world = World::compile(&sent).unwrap();
    assert_eq!(rows(grid(&world)), ["..", "..", ".#"]);
    assert_eq!(rows(world.rules.maps[1].terrain.grid().unwrap()), [".#"]);
}

#[test]
fn no_damage_to_a_map_panics_the_loader() {
    let map = tmx(&format!(
        r#"<tileset firstgid="1"><tile id="1"/></tileset>{}{PLACES}"#,
        layer("solid", "0,0,1,0,0,0,0,0")
    ));
    let words: Vec<&str> = map.split_inclusive(['"', '>']).collect();
    let strays =
        ["0\"", "-1\"", "4294967295\"", "-4294967295\"", "NaN\"", "1e300\"", "0.0001\"", "é\"", "&a;", ""];
    let (mut random, mut accepted) = (Random(3), 0);
    for _ in 0..5_000 {
        let mut damaged = words.clone();
        for _ in 0..2 {
            let stray =
                [strays[random.below(strays.len())], words[random.below(words.len())]][random.below(2)];
            damaged[random.below(words.len())] = stray;
        }
        match load(&damaged.concat(), "archetypes: { wolf }", &[]) {
            Ok(world) => accepted += usize::from(world.picture(0).ends_with("</svg>\n")),
            Err(problem) => assert!(problem.starts_with("world.yaml:"), "{problem}"),
        }
    }
    assert!(accepted > 100);
}

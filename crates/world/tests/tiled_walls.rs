//! Walls are where Tiled draws them, whatever they are made of and in whichever form the map is saved.

use std::path::Path;

use throng_sim::Placement;
use throng_world::{Files, MapFile, World};

use crate::harness::{Random, compile_with};
use crate::maps::{grid, rows};

const FLIP_X: u32 = 1 << 31;
const FLIP_Y: u32 = 1 << 30;
const TRANSPOSE: u32 = 1 << 29;

fn fixture(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/tiled").join(name)
}

/// A map of six by four tiles, each ten pixels wide.
fn tmx(body: &str) -> String {
    format!(
        r#"<map orientation="orthogonal" width="6" height="4" tilewidth="10" tileheight="10">{body}</map>"#
    )
}

fn tmj(tileset: &str, layer: &str) -> String {
    format!(
        r#"{{ "orientation": "orthogonal", "width": 6, "height": 4, "tilewidth": 10, "tileheight": 10,
        "tilesets": [{{ "firstgid": 1, "name": "t", {tileset} }}], "layers": [{{ "name": "a", {layer} }}] }}"#
    )
}

fn tileset(attributes: &str, body: &str) -> String {
    format!(r#"<tileset firstgid="1" name="t" {attributes}>{body}</tileset>"#)
}

/// A layer with one tile, on the cell `[2, 2]`.
fn painted(gid: u32) -> String {
    format!(r#"<layer name="a" x="2" y="2" width="1" height="1"><data encoding="csv">{gid}</data></layer>"#)
}

const PAINTED_JSON: &str = r#""type": "tilelayer", "x": 2, "y": 2, "width": 1, "height": 1, "data": [1]"#;

fn objects(objects: &str) -> String {
    format!(r#"<objectgroup name="a">{objects}</objectgroup>"#)
}

fn shaped(shapes: &str) -> String {
    format!(r#"<tile id="0"><objectgroup>{shapes}</objectgroup></tile>"#)
}

fn load(map: &str, keys: &str, others: &[(&str, &str)]) -> Result<World, String> {
    let files = others.iter().copied().chain([("a", map)]).map(|(path, text)| (path, text.as_bytes()));
    compile_with(&format!("map: a\ncell: 10m\n{keys}"), &files.collect::<Vec<_>>())
}

/// The blocked cells, as `x,y` row by row.
fn listed(rows: &[String]) -> String {
    let cells = rows
        .iter()
        .enumerate()
        .flat_map(|(y, row)| row.match_indices('#').map(move |(x, _)| format!("{x},{y}")));
    cells.collect::<Vec<_>>().join(" ")
}

/// The cells that `rule` blocks. With an empty `rule`, the blocking rules are detected.
#[track_caller]
fn walls(map: &str, rule: &str) -> String {
    let keys = if rule.is_empty() { String::new() } else { format!("blocked: {rule}") };
    listed(&rows(grid(&load(map, &keys, &[]).unwrap())))
}

#[test]
fn the_example_maps_have_their_walls_where_tiled_draws_them() {
    for (name, wanted) in [
        ("class-property.tmx", "1,1"),
        ("class-property.tmj", "1,1"),
        ("large-tile.tmx", "2,2 3,2 4,2 2,3 3,3 4,3 2,4 3,4 4,4"),
        ("thin-polygon.tmx", "3,0 3,1 3,2 3,3 3,4 3,5"),
        ("tile-object-shapes.tmx", "0,0 4,3"),
        ("tileoffset-layer.tmx", "4,3"),
    ] {
        assert_eq!(listed(&rows(&MapFile::read(&fixture(name), Vec::new()).unwrap().grid)), wanted, "{name}");
    }
}

#[test]
fn a_painted_tile_takes_the_cells_under_its_image() {
    let (wide, one) = (r#"tilewidth="30" tileheight="10""#, r#"tilewidth="10" tileheight="10""#);
    let collection =
        |part: &str| format!(r#"<tile id="0" {part}><image source="a" width="20" height="20"/></tile>"#);
    for (attributes, body, gid, wanted) in [
        (wide, "", 1, "2,2 3,2 4,2"),
        (wide, "", 1 | TRANSPOSE, "2,0 2,1 2,2"),
        (wide, r#"<tileoffset x="-10" y="10"/>"#, 1, "1,3 2,3 3,3"),
        (one, r#"<tileoffset x="5" y="-4"/>"#, 1, "2,2"),
        (one, r#"<tileoffset x="6" y="-6"/>"#, 1, "3,1"),
        (r#"tilewidth="12" tileheight="15""#, "", 1, "2,1 2,2"),
        (r#"tilewidth="4" tileheight="4""#, "", 1, "2,2"),
        (wide, &collection(""), 1, "2,1 3,1 2,2 3,2"),
        (wide, &collection(r#"width="10" height="20""#), 1, "2,1 2,2"),
        (r#"tilewidth="30" tileheight="30" tilerendersize="grid""#, r#"<tileoffset x="30"/>"#, 1, "3,2"),
    ] {
        for rule in ["layer:a", "tile:t:0"] {
            assert_eq!(
                walls(&tmx(&(tileset(attributes, body) + &painted(gid))), rule),
                wanted,
                "{attributes} {body}"
            );
        }
    }
    let json = r#""tileoffset": { "x": 10, "y": 0 }, "tiles": [{ "id": 0, "image": "a", "imagewidth": 20, "imageheight": 10 }]"#;
    assert_eq!(walls(&tmj(json, PAINTED_JSON), "layer:a"), "3,2 4,2");
    // Offsets add up before they are rounded.
    let moved =
        format!(r#"{}<group offsetx="4">{}</group>"#, tileset(one, r#"<tileoffset x="4"/>"#), painted(1));
    assert_eq!(walls(&tmx(&moved), "layer:a"), "3,2");
}

#[test]
fn collision_shapes_flip_with_their_painted_tile() {
    let set = tileset(
        r#"tilewidth="30" tileheight="20""#,
        &shaped(r#"<object x="1" y="1" width="18" height="8"/>"#),
    );
    for (flips, wanted) in [
        (0, "2,1 3,1"),
        (FLIP_X, "3,1 4,1"),
        (FLIP_Y, "2,2 3,2"),
        (TRANSPOSE, "2,0 2,1"),
        (TRANSPOSE | FLIP_X, "3,0 3,1"),
        (TRANSPOSE | FLIP_Y, "2,1 2,2"),
    ] {
        assert_eq!(walls(&tmx(&(set.clone() + &painted(1 | flips))), ""), wanted, "{flips:x}");
    }
}

#[test]
fn a_collision_shape_is_followed_past_its_tile_unless_it_only_strays() {
    for (shape, wanted) in [
        (r#"<object x="-2" y="-1" width="14" height="12"/>"#, "2,2"),
        (r#"<object x="3" y="3"><point/></object>"#, "2,2"),
        (r#"<object x="-1" width="31" height="10"/>"#, "2,2 3,2 4,2"),
        (r#"<object x="8" y="2" width="25" height="1" rotation="180"/>"#, "0,2 1,2 2,2"),
        (r#"<object x="5" y="5"><polyline points="0,0 0,-20"/></object>"#, "2,0 2,1 2,2"),
    ] {
        assert_eq!(walls(&tmx(&(tileset("", &shaped(shape)) + &painted(1))), ""), wanted, "{shape}");
    }
}

#[test]
fn collision_shapes_follow_a_tile_that_is_placed_as_an_object() {
    let top_left = shaped(r#"<object width="10" height="10"/>"#);
    for (attributes, offset, object, wanted) in [
        ("", "", r#"gid="1""#, "2,0"),
        ("", "", r#"gid="2147483649""#, "3,0"),
        ("", "", r#"gid="1073741825""#, "2,1"),
        ("", "", r#"gid="1" rotation="90""#, "3,2"),
        ("", "", r#"gid="1" width="40" height="20""#, "2,0 3,0"),
        ("", r#"<tileoffset x="-10" y="10"/>"#, r#"gid="1" width="40" height="20""#, "0,1 1,1"),
        (r#"fillmode="preserve-aspect-fit""#, "", r#"gid="1" width="40" height="20""#, "3,0"),
        (r#"objectalignment="center""#, "", r#"gid="1""#, "1,1"),
    ] {
        let set = tileset(
            &format!(r#"tilewidth="20" tileheight="20" {attributes}"#),
            &format!("{offset}{top_left}"),
        );
        let map = tmx(&(set + &objects(&format!(r#"<object x="20" y="20" {object}/>"#))));
        assert_eq!(walls(&map, ""), wanted, "{attributes} {offset} {object}");
    }
}

#[test]
fn rules_for_tiles_pick_tile_objects_unless_the_object_overrides_them() {
    let tile =
        r#"<tile id="0" type="rock"><properties><property name="solid" value="true"/></properties></tile>"#;
    let placed = r#"<object gid="1" y="10"/>
        <object gid="1" y="30" type="rug"><properties><property name="solid" value="false"/></properties></object>"#;
    let map = tmx(&(tileset(r#"tilewidth="20" tileheight="10""#, tile) + &objects(placed)));
    for rule in ["", "tiles:rock", "tile-property:solid", "objects:rock"] {
        assert_eq!(walls(&map, rule), "0,0 1,0", "{rule}");
    }
    assert_eq!(walls(&map, "tile:t:0"), "0,0 1,0 0,2 1,2");
}

#[test]
fn a_tile_object_does_not_displace_the_walls_that_detection_finds() {
    let prop =
        tileset("", &shaped(r#"<object width="10" height="10"/>"#)) + &objects(r#"<object gid="1" y="10"/>"#);
    let wall = r#"<objectgroup name="collision"><object x="30" width="10" height="10"/></objectgroup>"#;
    assert_eq!(walls(&tmx(&(prop + wall)), ""), "0,0 3,0");
}

#[test]
fn templates_bring_their_tiles_shapes_and_may_be_shapes_themselves() {
    let set = format!("<tileset>{}</tileset>", shaped(r#"<object template="bar.tx"/>"#));
    let files = [
        ("rock.tx", r#"<template><tileset firstgid="1" source="s.tsx"/><object gid="1"/></template>"#),
        ("s.tsx", &set),
        ("bar.tx", r#"<template><object width="20" height="10"/></template>"#),
    ];
    let map = tmx(&objects(r#"<object template="rock.tx" x="10" y="20"/>"#));
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in files.into_iter().chain([("a.tmx", map.as_str())]) {
        std::fs::write(dir.path().join(path), text).unwrap();
    }
    assert_eq!(listed(&rows(&MapFile::read(&dir.path().join("a.tmx"), Vec::new()).unwrap().grid)), "1,1 2,1");
    let problem = load(&map, "", &files[..2]).err().unwrap();
    assert!(problem.contains("a collision shape of tile 0: template `bar.tx`"), "{problem}");
}

#[test]
fn an_isometric_tile_takes_the_ground_that_it_stands_on() {
    let isometric = |body: String| {
        tmx(&body).replacen("orthogonal", "isometric", 1).replacen(
            r#"tilewidth="10""#,
            r#"tilewidth="20""#,
            1,
        )
    };
    let (tall, large) = (r#"tilewidth="20" tileheight="40""#, r#"tilewidth="40" tileheight="50""#);
    let centred = r#"<tileoffset x="-10"/>"#;
    let silhouette = shaped(r#"<object width="20" height="40"/>"#);
    let on_ground = format!(
        r#"<grid orientation="isometric" width="20" height="10"/>{}"#,
        shaped(r#"<object x="-10" width="20" height="10"/>"#)
    );
    for (attributes, body, placed, rule, wanted) in [
        (tall, "", painted(1), "layer:a", "2,2"),
        (tall, r#"<tileoffset y="10"/>"#, painted(1), "layer:a", "2,2"),
        (r#"tilewidth="20" tileheight="10""#, r#"<tileoffset x="10" y="5"/>"#, painted(1), "layer:a", "3,2"),
        (large, centred, painted(1), "layer:a", "1,1 2,1 1,2 2,2"),
        (large, "", objects(r#"<object gid="1" x="30" y="30"/>"#), "layer:a", "1,1 2,1 1,2 2,2"),
        (tall, &silhouette, painted(1), "tile-shapes", "2,2"),
        (tall, &on_ground, painted(1), "tile-shapes", "1,2 2,2"),
    ] {
        assert_eq!(
            walls(&isometric(tileset(attributes, body) + &placed), rule),
            wanted,
            "{attributes} {body}"
        );
    }
}

#[test]
fn what_a_map_leaves_open_is_said() {
    let body = tileset("", r#"<tile id="0"><image source="a.png"/></tile>"#)
        + r#"<objectgroup name="roof" offsety="-9"/>"#;
    let map = tmx(&body).replace("orthogonal", "isometric");
    let files =
        [("world.yaml", "map: a\ncell: 10m"), ("a", &map)].map(|(path, text)| (path.to_owned(), text.into()));
    let notes = World::compile_with_notes(&Files::from_contents(files)).unwrap().1.join("\n");
    assert!(
        notes.contains("`roof` is taken as height") && notes.contains("`t` omits the size of an image"),
        "{notes}"
    );
}

#[test]
fn a_class_property_reads_the_same_in_either_form() {
    let class = |name: &str, members: &str| {
        format!(r#"<property name="{name}" type="class"><properties>{members}</properties></property>"#)
    };
    let flag = |name: &str, value: bool| format!(r#"<property name="{name}" type="bool" value="{value}"/>"#);
    let nested = class("physics", &flag("solid", true));
    for (name, members, json, rule, wanted) in [
        ("collision", flag("enabled", true), r#"{ "enabled": true }"#, "", "2,2"),
        ("collision", flag("enabled", false), r#"{ "enabled": false }"#, "", ""),
        ("collision", String::new(), "{}", "", "2,2"),
        ("ground", flag("walkable", false), r#"{ "walkable": false }"#, "", "2,2"),
        ("ground", flag("walkable", true), r#"{ "walkable": true }"#, "", ""),
        ("body", nested.clone(), r#"{ "physics": { "solid": true } }"#, "", "2,2"),
        (
            "body",
            nested,
            r#"{ "physics": { "solid": true } }"#,
            "tile-property:Body.physics.solid=true",
            "2,2",
        ),
    ] {
        let tile = format!(r#"<tile id="0"><properties>{}</properties></tile>"#, class(name, &members));
        assert_eq!(walls(&tmx(&(tileset("", &tile) + &painted(1))), rule), wanted, "{tile}");
        let tiles = format!(
            r#""tiles": [{{ "id": 0, "properties": [{{ "name": "{name}", "type": "class", "value": {json} }}] }}]"#
        );
        assert_eq!(walls(&tmj(&tiles, PAINTED_JSON), rule), wanted, "{tiles}");
    }
}

#[test]
fn thin_and_small_objects_take_cells() {
    for (object, wanted) in [
        (r#"x="1" y="12" width="28">"#, "0,1 1,1 2,1"),
        (r#"x="11" y="1" width="3" height="28"><ellipse/>"#, "1,0 1,1 1,2"),
        (r#"x="11" y="11" width="3" height="3"><ellipse/>"#, "1,1"),
        (r#"x="0" y="11"><polygon points="0,0 30,0 30,2 0,2"/>"#, "0,1 1,1 2,1"),
        (r#"x="10" y="0"><polygon points="0,0 0,20"/>"#, "1,0 1,1"),
        (
            r#"x="0" y="0"><polygon points="0,0 10,0 10,1 20,1 20,0 30,0 30,10 20,10 20,3 10,3 10,10 0,10"/>"#,
            "0,0 1,0 2,0",
        ),
    ] {
        assert_eq!(
            walls(&tmx(&objects(&format!("<object {object}</object>"))), "layer:a"),
            wanted,
            "{object}"
        );
    }
}

#[test]
fn no_polygon_across_the_map_leaves_a_way_through() {
    let mut random = Random(5);
    for _ in 0..300 {
        // A zigzag from the top to the bottom, of any width up to a cell and a half.
        let (width, bends) = (1 + random.below(15), [0, 1 + random.below(19), 20 + random.below(20), 40]);
        let left = bends.map(|y| (10 + random.below(25), y));
        let outline = left.into_iter().chain(left.into_iter().rev().map(|(x, y)| (x + width, y)));
        let points: String = outline.map(|(x, y)| format!("{x},{y} ")).collect();
        let map = tmx(&objects(&format!(r#"<object><polygon points="{points}"/></object>"#)));
        let world = load(&map, "blocked: layer:a", &[]).unwrap();
        let terrain = &world.rules.maps[0].terrain;
        let ends = [5.0, 15.0, 25.0, 35.0].map(|y| [[5.0, y].into(), [55.0, y].into()]);
        let is_open = |&[from, to]: &[_; 2]| terrain.can_reach(from, to, 0.0);
        assert!(!ends.iter().any(is_open), "{points}\n{}", rows(grid(&world)).join("\n"));
    }
}

#[test]
fn no_size_or_offset_of_a_tile_panics_the_loader() {
    let pattern = r#"<map orientation="@" width="6" height="4" tilewidth="?" tileheight="?">
      <tileset firstgid="1" tilewidth="?" tileheight="?" tilerendersize="@"><tileoffset x="?" y="?"/>
      <grid orientation="@" width="?" height="?"/><tile id="0"><objectgroup>
      <object x="?" y="?" width="?" height="?" rotation="?"/><object><polygon points="?,? ?,? ?,?"/></object>
      </objectgroup></tile></tileset>
      <layer name="a" x="2" y="2" width="1" height="1" offsetx="?"><data encoding="csv">1</data></layer>
      <objectgroup name="a"><object gid="1" x="?" y="?" width="?" height="?" rotation="?"/></objectgroup></map>"#;
    let numbers = ["1", "1", "10", "10", "25", "0", "0.001", "-7", "4294967295", "-4294967295"];
    let words = ["orthogonal", "isometric", "grid"];
    let (mut random, mut accepted) = (Random(7), 0);
    for _ in 0..3_000 {
        let mut map = String::new();
        for letter in pattern.chars() {
            match letter {
                '?' => map += numbers[random.below(numbers.len())],
                '@' => map += words[random.below(words.len())],
                _ => map.push(letter),
            }
        }
        accepted += usize::from(load(&map, "blocked: [layer:a, tile-shapes]", &[]).is_ok());
    }
    assert!(accepted > 300, "{accepted}");
}

fn route_of(world: &World, spawner: usize) -> &str {
    let Placement::Route(route) = world.rules.spawners[spawner].placement else { panic!("it has no route") };
    &world.rules.routes[route].name
}

#[test]
fn an_object_reference_names_a_route_or_an_area() {
    let example = std::fs::read_to_string(fixture("object-ref.tmx")).unwrap();
    assert_eq!(route_of(&load(&example, "archetypes: { wolf }", &[]).unwrap(), 0), "beat");

    let referring = |kind: &str, key: &str, id: u32| {
        let property = format!(r#"<property name="{key}" type="object" value="{id}"/>"#);
        format!(
            r#"<object name="wolf" type="{kind}" x="5" y="5"><properties>{property}</properties></object>"#
        )
    };
    let line = |attributes: &str| {
        format!(r#"<object {attributes} x="5" y="5"><polyline points="0,0 20,0"/></object>"#)
    };
    let body = [
        referring("mob", "path", 13),
        referring("spawner", "route", 12),
        referring("spawner", "area", 14),
        referring("spawner", "route", 0),
        line(r#"id="11" name="12" type="route""#),
        line(r#"id="12" name="12" type="route""#),
        line(r#"id="13""#),
        r#"<object id="14" x="20" y="20" width="10" height="10"/>"#.to_owned(),
    ];
    let keys = "archetypes: { wolf }\nobjects: [{ take: objects:mob, as: spawner, with: { route: $path } }]";
    let world = load(&tmx(&objects(&body.concat())), keys, &[]).unwrap();
    assert_eq!([route_of(&world, 0), route_of(&world, 1)], ["route#13", "12#12"]);
    assert!(matches!(world.rules.spawners[2].placement, Placement::Area(area) if area.rect.min.x == 20.0));
    assert!(matches!(world.rules.spawners[3].placement, Placement::Area(area) if area.rect.min.x == 5.0));

    let problem =
        load(&tmx(&objects(&referring("spawner", "route", 9))), "archetypes: { wolf }", &[]).err().unwrap();
    assert!(
        problem.contains("object 1 `wolf`: `route` refers to object 9, which is not in the map"),
        "{problem}"
    );
}

#[test]
fn a_stored_world_compiles_whatever_walls_are_found_in_it() {
    let yaml = "map: a\ncell: 10m\nblocked: [layer:gone, layer:a]\narchetypes: { rat }
routes: { r: { waypoints: [[5, 5], [35, 25]] } }
spawners: [{ archetype: rat, area: [35, 25] }, { archetype: rat, route: r }]";
    let map = tmx(&(tileset(r#"tilewidth="20""#, "") + &painted(1)));
    let files = Files::from_contents(
        [("world.yaml", yaml), ("a", &map)].map(|(path, text)| (path.to_owned(), text.into())),
    );
    let (refusal, world) =
        (World::compile(&files).err().unwrap().to_string(), World::compile_stored(&files).unwrap());
    for problem in ["matches nothing", "this spawner is in a wall", "`r` cannot be walked"] {
        assert!(refusal.contains(problem) && world.warnings.concat().contains(problem), "{problem}");
    }
    assert_eq!(listed(&rows(grid(&world))), "2,2 3,2");
}

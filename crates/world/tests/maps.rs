//! Maps written in the world file.

use throng_sim::Placement;
use throng_spatial::{SpaceId, Vec2};
use throng_terrain::{Cell, Grid};
use throng_world::World;

use crate::harness::{assert_refused, compile, compile_with};

pub fn rows(grid: &Grid) -> Vec<String> {
    let letter = |cell: &Cell| match cell {
        Cell::Open => '.',
        Cell::Wall => '#',
        Cell::Pit => '~',
        Cell::Screen => '%',
    };
    grid.cells.chunks(grid.width as usize).map(|row| row.iter().map(letter).collect()).collect()
}

pub fn grid(world: &World) -> &Grid {
    world.rules.maps[0].terrain.grid().unwrap()
}

#[test]
fn shapes_become_cells() {
    let world = compile(
        "size: [24, 12]
cell: 2m
walls:
  - { from: [1, 0], to: [4, 2] }
  - { line: [[1, 5], [5, 9]] }
  - { polygon: [[18, 0], [24, 0], [24, 7]] }
  - [23, 11]
pits: [{ from: [10, 0], to: [14, 12] }]
screens: [{ from: [12, 10], to: [18, 12] }]
clear: [{ from: [10, 4], to: [14, 6] }]",
    );
    #[rustfmt::skip]
    assert_eq!(rows(grid(&world.unwrap())), [
        "##...~~..###",
        ".....~~...##",
        "##.........#",
        ".##..~~.....",
        "..#..~~.....",
        ".....~#%%..#",
    ]);
}

#[test]
fn a_box_on_the_lines_between_small_cells_takes_no_more_of_them() {
    let world =
        compile("size: 1200m\ncell: 0.3m\nwalls: [{ from: [0.9, 1197.3], to: [2.1, 1197.9] }]").unwrap();
    assert_eq!(grid(&world).cells.iter().filter(|cell| cell.stops_walking()).count(), 8);
}

#[test]
fn rows_of_text_become_cells_and_a_door_carves_its_own() {
    let doors = "cell: 4m\ndoors: { gate: { from: [4, 0], to: [8, 4] }, back: { from: [12, 4], to: [12, 4], open: yes } }";
    for written in ["|\n  ##@#\n  .~%#", "['####', '.~%#']"] {
        let world = compile(&format!("grid: {written}\n{doors}")).unwrap();
        assert_eq!(rows(grid(&world)), ["#.##", ".~%."]);
        let doors: Vec<_> =
            grid(&world).doors.iter().map(|it| (&*it.name, it.x, it.y, it.width, it.open)).collect();
        assert_eq!(doors, [("gate", 1, 0, 1, false), ("back", 3, 1, 1, true)]);
    }
}

#[test]
fn heights_are_stretched_over_the_map_from_rows_or_an_image() {
    let png = |depth, colour, pixels: &[u8]| {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
        encoder.set_depth(depth);
        encoder.set_color(colour);
        encoder.write_header().unwrap().write_image_data(pixels).unwrap();
        bytes
    };
    let images = [
        b"P2 # made by a test\r\n2 1 10\n0 10".to_vec(),
        b"P5 2 1 255\n\x00\xff".to_vec(),
        b"P5 2 1 1000\n\x00\x00\x03\xe8".to_vec(),
        png(png::BitDepth::One, png::ColorType::Grayscale, &[0b0100_0000]),
        png(png::BitDepth::Sixteen, png::ColorType::Grayscale, &[0, 0, 255, 255]),
        png(png::BitDepth::Eight, png::ColorType::Rgb, &[0, 0, 0, 255, 255, 255]),
    ];
    let map = "size: [12, 8]\ncell: 4m\nheights: ";
    for image in images {
        let yaml = format!("{map}{{ image: hills, low: -2m, high: 6m }}");
        assert_eq!(
            grid(&compile_with(&yaml, &[("hills", &image)]).unwrap()).heights,
            [-2.0, 2.0, 6.0].repeat(2)
        );
        let cut = compile_with(&yaml, &[("hills", &image[..image.len() * 6 / 10])]).err().unwrap();
        assert!(cut.contains("`hills`") && cut.contains("cut short"), "{cut}");
    }
    assert_eq!(
        grid(&compile(&format!("{map}[[0, 2], [4, 10]]")).unwrap()).heights,
        [0.0, 1.0, 2.0, 4.0, 7.0, 10.0]
    );
    let huge =
        compile_with(&format!("{map}{{ image: hills, high: 1m }}"), &[("hills", b"P5 90000 90000 255\n")]);
    assert!(huge.err().unwrap().contains("90000 by 90000 pixels; the limit"));
}

const SEVERAL: &str = "size: 100m
regions: { columns: 2, rows: 1 }
archetypes: { rat: {} }
routes: { round: { waypoints: [[1, 1], [9, 9]] } }
maps:
  crypt: { instanced: true, size: 30m, spawners: [{ archetype: rat }] }
  cellar:
    size: [40, 80]
    regions: { columns: 1, rows: 2 }
    walls: [[20, 20]]
    areas: { start: [3, 3] }
    routes: { round: { waypoints: [[2, 2], [5, 5]] } }
    spawners: [{ name: rats, archetype: rat, route: round }]";

#[test]
fn each_map_is_a_space_with_its_own_regions_places_and_spawners() {
    let world = compile(SEVERAL).unwrap();
    let maps: Vec<_> =
        world.rules.maps.iter().map(|map| (&*map.name, map.instanced, map.areas.len())).collect();
    assert_eq!(maps, [("main", false, 0), ("cellar", false, 1), ("crypt", true, 0)]);
    let regions: Vec<_> = world.regions.shapes().iter().map(|it| (it.id.0, it.space.0, it.map)).collect();
    assert_eq!(regions, [(0, 0, 0), (1, 0, 0), (2, 1, 1), (3, 1, 1)]);
    assert_eq!(world.regions.locate(SpaceId(1), Vec2::new(5.0, 70.0)).unwrap().0, 3);
    let [rats, crypt_rats] = &world.rules.spawners[..] else { panic!() };
    assert_eq!((rats.map, crypt_rats.map, &*crypt_rats.name), (1, 2, "rat@crypt/world"));
    assert!(
        matches!(rats.placement, Placement::Route(route) if world.rules.routes[route].name == "cellar/round")
    );
}

#[test]
fn a_push_may_change_walls_and_doors_but_not_the_size_of_a_map() {
    let change = |from, to| {
        let (old, new) = (compile(SEVERAL).unwrap(), compile(&SEVERAL.replace(from, to)).unwrap());
        assert_ne!(old.rules.fingerprint, new.rules.fingerprint, "{to}");
        new.update_from(&old, Default::default())?.check_live()
    };
    for to in [
        "[[21, 20]]",
        "[[20, 20]]\n    heights: [[1]]",
        "[[20, 20]]\n    doors: { a: { from: [9, 9], to: [9, 9] } }",
    ] {
        assert_eq!(change("[[20, 20]]", to), Ok(()));
    }
    assert!(change("[40, 80]", "[40, 90]").unwrap_err().contains("the size of `cellar` would change"));
}

#[test]
fn settings_of_the_world_reach_their_readers() {
    let world =
        compile("size: 9m\nvisibility: Sight\npath_budget: 5_000\ngame: { Mode: arcade, lives: 3 }").unwrap();
    assert_eq!((world.walls_hide, world.rules.path_steps_per_tick), (true, 5_000));
    assert_eq!(world.game_settings, [("Mode".into(), "arcade".into()), ("lives".into(), "3".into())]);
}

#[test]
fn a_mistake_in_a_map_is_shown_where_it_is() {
    for (marked, cause) in [
        ("size: 9m\ngrid: §['.']", "`size` or `grid`, not both"),
        ("grid: §['..', '..']", "2m by 2m, outside the limits"),
        ("cell: 8m\ngrid: ['..', §'.']", "row 2 has 1 cells, but the first has 2"),
        ("cell: 8m\ngrid: [§'.x']", "row 1 has `x`"),
        ("size: §5km\nwalls: []", "5000 by 5000 cells, over the limit of 4096"),
        ("size: 9m\nwalls: [[§10, 1]]", "outside the world"),
        ("size: 9m\nwalls: [{ polygon: §[[1, 1], [2, 2]] }]", "at least three points"),
        ("size: 9m\nblocked: §layer:walls", "picks parts of a Tiled `map`"),
        ("size: 9m\nheights: [[1, 2], §[3]]", "this row has 1 heights"),
        ("size: 9m\ngame: { lives: §[1] }", "text or a number"),
        ("size: 9m\nmaps: { §Main: { size: 9m } }", "already a map named"),
        ("size: 9m\nmaps: { a: { size: 9m, instanced: yes, regions: §{} } }", "each instance is one region"),
        (
            "map: §lost.tmx\narchetypes: { a }\nspawners: [{ archetype: a, area: den }]",
            "lost.tmx is not among",
        ),
        ("map: §https://maps.invalid/a.tmx", "nothing is ever downloaded"),
    ] {
        assert_refused(marked, cause);
    }
}

const ROOMS: &str = "grid: ['##########', '#....#...#', '#....#...#', '#....#...#', '#....#...#', '##########', '#........#', '##########']
archetypes: { rat: {} }
";

#[test]
fn a_spawner_in_a_wall_or_a_route_that_cannot_be_walked_is_shown_where_it_is() {
    for (marked, cause) in [
        (
            "spawners: [{ archetype: rat, area: §[5.5, 2] }]",
            "in a wall: no ground at [5.5, 2] is free for `rat`",
        ),
        ("spawners: [{ archetype: rat, area: §{ from: [5, 1], to: [6, 5] } }]", "in a wall"),
        (
            "routes: { r: { waypoints: [[2, 2], §[5.5, 2]] } }",
            "`r` cannot be walked: the waypoint [5.5, 2] is in a wall",
        ),
        ("routes: { r: { waypoints: [[2, 2], [3, 4], §[7, 2]] } }", "no way leads from [3, 4] to [7, 2]"),
    ] {
        assert_refused(&format!("{ROOMS}{marked}"), cause);
    }
}

#[test]
fn a_spawner_beside_a_wall_and_a_route_through_a_shut_door_are_good() {
    let rest = "doors: { hatch: { from: [5, 2], to: [6, 3] } }
routes: { r: { waypoints: [[2, 2], [7, 2]] } }
spawners: [{ archetype: rat, area: [1.05, 1.05] }, { archetype: rat, area: { from: [0, 0], to: [1.5, 1.5] } }, { archetype: rat, route: r }]";
    assert!(!compile(&format!("{ROOMS}{rest}")).unwrap().rules.maps[0].terrain.is_open(0));
}

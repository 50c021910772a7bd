//! The levels and helpers that the tests share.

use std::fmt::Write;
use std::sync::LazyLock;

use glam::{Vec3, vec3};
use throng_level::{
    Axes, Box3, Door, Filter, Format, Kind, Level, LevelError, Link, Path, Pathfinder, Settings, Source,
    Surface, Walker,
};
use throng_spatial::Engine;

pub const WEST: Vec3 = vec3(10.0, 12.0, 0.0);
pub const EAST: Vec3 = vec3(23.0, 15.0, 0.0);
/// Straight above `EAST`.
pub const UPSTAIRS: Vec3 = vec3(23.0, 15.0, 3.25);
/// Only a ladder leads up here.
pub const PLATFORM: Vec3 = vec3(4.0, 16.0, 2.5);
pub const SHUT: Filter = Filter { shut: &[true], ..Filter::OPEN };

pub fn solid(min: [f32; 3], max: [f32; 3]) -> Box3 {
    Box3::between(min.into(), max.into())
}

/// A yard of 30 by 20 m. A wall with a doorway divides it. The west has a platform, and the east has stairs to a floor.
pub fn yard_boxes() -> Vec<Box3> {
    let mut boxes = vec![
        solid([0.0, 0.0, -0.5], [30.0, 20.0, 0.0]),
        solid([15.0, 0.0, 0.0], [15.4, 4.0, 6.0]),
        solid([15.0, 6.0, 0.0], [15.4, 20.0, 6.0]),
        solid([20.0, 10.0, 3.0], [30.0, 20.0, 3.25]),
        solid([2.0, 14.0, 2.25], [6.0, 18.0, 2.5]),
    ];
    let step = |n: f32| solid([27.0, 3.5 + 0.5 * n, 0.0], [30.0, 4.0 + 0.5 * n, 0.25 * (n + 1.0)]);
    boxes.extend((0..13).map(|number| step(number as f32)));
    boxes
}

/// A door in the doorway, a ladder to the platform, a drop from the upper floor, and a pond in the west.
pub fn yard_settings() -> Settings {
    Settings {
        doors: vec![Door {
            name: "gate".into(),
            bounds: solid([15.0, 4.0, 0.0], [15.4, 6.0, 2.5]),
            open: true,
        }],
        links: vec![
            Link {
                from: vec3(6.5, 16.0, 0.0),
                to: vec3(5.3, 16.0, 2.5),
                both_ways: true,
                action: "climb".into(),
            },
            Link {
                from: vec3(20.8, 18.0, 3.25),
                to: vec3(19.0, 18.0, 0.0),
                both_ways: false,
                action: "drop".into(),
            },
        ],
        surfaces: vec![Surface {
            name: "pond".into(),
            boxes: vec![solid([4.0, 2.0, -1.0], [8.0, 8.0, 0.0])],
            parts: vec![],
        }],
        ..Settings::default()
    }
}

pub fn yard() -> &'static Level {
    static YARD: LazyLock<Level> =
        LazyLock::new(|| Level::from_boxes(&yard_boxes(), &yard_settings()).unwrap());
    &YARD
}

pub fn hill_height(x: f32, y: f32) -> f32 {
    3.0 * (x / 9.0).sin() * (y / 7.0).cos()
}

/// Hills 60 m across, which span several tiles, as right-handed `y`-up OBJ.
pub fn hills_obj() -> String {
    let mut text = String::new();
    for (row, column) in (0..=60).flat_map(|row| (0..=60).map(move |column| (row, column))) {
        writeln!(text, "v {column} {} {row}", hill_height(column as f32, row as f32)).unwrap();
    }
    for first in (0..60).flat_map(|row| (1..=60).map(move |column| row * 61 + column)) {
        writeln!(text, "f {first} {} {} {}", first + 61, first + 62, first + 1).unwrap();
    }
    text
}

pub fn hills() -> &'static Level {
    static HILLS: LazyLock<Level> =
        LazyLock::new(|| bake(&obj(&hills_obj(), Kind::Geometry).unwrap(), &Settings::default()));
    &HILLS
}

/// A level's triangles as OBJ in other axes.
pub fn export(level: &Level, axes: Axes, is_reversed: bool) -> String {
    let mut text = String::new();
    for Vec3 { x, y, z } in level.vertices().iter().map(|&vertex| axes.from_native(vertex)) {
        writeln!(text, "v {x} {y} {z}").unwrap();
    }
    for [a, b, c] in level.triangles().map(|triangle| triangle.map(|index| index + 1)) {
        let (b, c) = if is_reversed { (c, b) } else { (b, c) };
        writeln!(text, "f {a} {b} {c}").unwrap();
    }
    text
}

pub fn y_up() -> Axes {
    Axes::usual(Engine::Godot, Format::Obj)
}

pub fn read(bytes: &[u8], format: Format, kind: Kind, axes: Axes) -> Result<Source, LevelError> {
    Source::read(bytes, format, kind, axes, &mut |path| panic!("{path} was fetched"))
}

pub fn obj(text: &str, kind: Kind) -> Result<Source, LevelError> {
    read(text.as_bytes(), Format::Obj, kind, y_up())
}

pub fn bake(source: &Source, settings: &Settings) -> Level {
    Level::bake(source, settings, &|_, _| {}).unwrap()
}

pub fn find(walker: Walker, from: Vec3, to: Vec3) -> Path {
    Pathfinder::default().find(walker, from, to, u32::MAX)
}

pub fn length_m(from: Vec3, path: &Path) -> f32 {
    path.corners.iter().fold((0.0, from), |(sum, last), corner| (sum + last.distance(corner.at), corner.at)).0
}

/// Rounds a point as NPC positions are rounded.
pub fn snapped(point: Vec3) -> Vec3 {
    (point * 16.0).round() / 16.0
}

/// A point on the mesh. Many are on its very edge.
pub fn random_point(level: &Level, rng: &mut fastrand::Rng) -> Vec3 {
    let at = level.bounds().min + level.bounds().size() * vec3(rng.f32(), rng.f32(), rng.f32());
    level.walker(0.4, Filter::OPEN).nearest(at, 100.0).unwrap()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, LevelError>, words: &str) {
    let message = result.err().unwrap_or_else(|| panic!("accepted, instead of: {words}")).to_string();
    assert!(message.contains(words), "{message}");
}

/// The surface at `at`, found by forbidding each surface in turn.
pub fn surface_at(level: &Level, at: Vec3) -> Option<usize> {
    assert!(level.walker(0.4, Filter::OPEN).is_free(at), "{at}");
    (0..level.surfaces().len()).find(|&surface| {
        let costs = [vec![1.0; surface], vec![f32::INFINITY]].concat();
        !level.walker(0.4, Filter { costs: &costs, ..Filter::OPEN }).is_free(at)
    })
}

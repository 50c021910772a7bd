//! A level's `.queries.json` file, which says how to read and bake the level.

use glam::Vec3;
use serde_json::Value;
use throng_level::{Axes, BodySize, Format, Kind, LevelError, Settings, Source};
use throng_spatial::Engine;

fn axes(head: &Value) -> Axes {
    Axes::usual(Engine::Godot, Format::Obj).with_unit(number(&head["scale"]))
}

pub fn source(head: &Value, bytes: &[u8], format: Format) -> Result<Source, LevelError> {
    let kind = if head["kind"] == "geometry" { Kind::Geometry } else { Kind::Navmesh };
    Source::read(bytes, format, kind, axes(head), &mut |_| Err("it is not embedded".into()))
}

pub fn settings(head: &Value) -> Settings {
    let [radius_m, height_m, climb_m, slope_degrees] =
        ["radius", "height", "climb", "slope"].map(|key| number(&head["agent"][key]));
    Settings { sizes: vec![BodySize { radius_m, height_m }], climb_m, slope_degrees, ..Settings::default() }
}

/// One of the file's points, in Throng's coordinates.
pub fn point(head: &Value, point: &Value) -> Vec3 {
    axes(head).to_native(Vec3::from([0, 1, 2].map(|axis| number(&point[axis]))))
}

fn number(value: &Value) -> f32 {
    value.as_f64().expect("a number") as f32
}

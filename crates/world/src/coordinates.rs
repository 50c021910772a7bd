//! Reads points and boxes in the coordinates of a world's engine, and writes points for messages and scenario files.

use throng_spatial::{Area, Engine, Rect, Vec2, Vec3};

use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits};

pub const ENGINES: [(&str, Engine); 4] = [
    ("unity", Engine::Unity),
    ("unreal", Engine::Unreal),
    ("godot", Engine::Godot),
    ("blender", Engine::Blender),
];
/// Every point that a level may hold.
pub const ANYWHERE: Rect =
    Rect { min: Vec2::splat(-limits::WORLD_SIDE_M as f32), max: Vec2::splat(limits::WORLD_SIDE_M as f32) };

/// How the points of one map are written, and where they may lie.
#[derive(Clone, Copy)]
pub struct Coordinates {
    /// `None` if an error hides the engine. Points of either length are then accepted, so that no more errors follow.
    pub engine: Option<Engine>,
    pub bounds: Rect,
    /// Whether a height picks a floor, as on a level. Otherwise heights are dropped.
    pub has_floors: bool,
}

impl Coordinates {
    pub const UNKNOWN: Coordinates = Coordinates { engine: None, bounds: ANYWHERE, has_floors: true };

    pub fn point(self, value: Value) -> Option<Vec3> {
        let (point, Rect { min, max }) = (self.vector(value, "a point")?, self.bounds);
        let is_inside = |axis: usize| (min[axis]..=max[axis]).contains(&point[axis]);
        let engine = self.engine_of(value);
        let mut outside = (0..2).filter(|&axis| !is_inside(axis)).peekable();
        if outside.peek().is_none() {
            return Some(point);
        }
        for axis in outside {
            let written_axis = engine.from_native(Vec3::AXES[axis]).abs().max_position();
            let [from, to] = [min, max].map(|it| engine.from_native(it.extend(0.0))[written_axis]);
            let unit = if engine == Engine::Unreal { "cm" } else { "m" };
            value.as_list()?[written_axis].report(format!(
                "this lies outside the world, which runs from {}{unit} to {}{unit}",
                from.min(to),
                from.max(to)
            ));
        }
        None
    }

    /// A box between two opposite corners, or a single point.
    pub fn area(self, value: Value) -> Option<Area> {
        if value.as_list().is_some() {
            return self.point(value).map(|point| self.between(point, point));
        }
        self.corners(&value.fields(keys::AREA)?)
    }

    /// The box between `from` and `to`.
    pub fn corners(self, fields: &Fields) -> Option<Area> {
        let corner = |key| self.point(fields.require(key)?);
        corner("from").zip(corner("to")).map(|(from, to)| self.between(from, to))
    }

    pub fn between(self, from: Vec3, to: Vec3) -> Area {
        let (min, max) = (from.min(to), from.max(to));
        let rect = Rect::new(min.truncate(), max.truncate());
        if self.has_floors { Area { rect, low_m: min.z, high_m: max.z } } else { rect.into() }
    }

    /// A unit vector over the ground.
    pub fn heading(self, value: Value) -> Option<Vec2> {
        let direction = self.read(value, "a direction", |part, _| {
            part.amount(Unit::Number, Unit::Number.limits()).map(|part| part as f32)
        })?;
        direction.truncate().try_normalize().or_else(|| match self.engine_of(value) {
            Engine::Native => value.fail("a direction cannot be `[0, 0]`"),
            _ => value.fail("a direction must point over the ground, and not straight up or down"),
        })
    }

    /// A point or an offset, which may lie outside the map. `what` is for error messages.
    pub fn vector(self, value: Value, what: &str) -> Option<Vec3> {
        let vector = self.read(value, what, read_coordinate)?;
        if vector.z.abs() > limits::HEIGHT_M as f32 {
            return value
                .fail(format!("this height is outside the limit of {}m up or down", limits::HEIGHT_M));
        }
        Some(if self.has_floors { vector } else { vector.with_z(0.0) })
    }

    fn read(self, value: Value, what: &str, part: impl Fn(Value, Engine) -> Option<f32>) -> Option<Vec3> {
        let engine = self.engine_of(value);
        let part = |value| part(value, engine);
        let written = match (engine, value.as_list().as_deref()) {
            (Engine::Native, Some(&[x, y])) => Vec2::from(part(x).zip(part(y))?).extend(0.0),
            (Engine::Native, _) => return value.mismatch(&format!("{what} `[x, y]`")),
            (_, Some(&[x, y, z])) => {
                part(x).zip(part(y)).zip(part(z)).map(|((x, y), z)| Vec3::new(x, y, z))?
            }
            _ => return value.mismatch(&format!("{what} `[x, y, z]`, as the engine's editor shows it")),
        };
        Some(engine.to_native(written))
    }

    /// The points of Tiled objects are in Throng's own coordinates, whatever the engine.
    fn engine_of(self, value: Value) -> Engine {
        let has_height = || value.as_list().is_some_and(|parts| parts.len() == 3);
        match self.engine {
            Some(_) if value.is_synthetic() && !has_height() => Engine::Native,
            Some(engine) => engine,
            None if has_height() => Engine::Godot,
            None => Engine::Native,
        }
    }

    /// The point as a message shows it.
    pub fn write(self, point: Vec3) -> String {
        write_point(self.engine.unwrap_or_default(), point)
    }
}

/// A coordinate in the engine's own unit. A bare number is in that unit, and may have an exponent, as editors print.
fn read_coordinate(value: Value, engine: Engine) -> Option<f32> {
    let bare = value.as_text().and_then(|text| text.replace('_', "").parse::<f32>().ok());
    match bare.filter(|number| engine != Engine::Native && number.is_finite()) {
        Some(number) => Some(number),
        None => Some(value.metres(f64::NEG_INFINITY..=f64::INFINITY)? * engine.units_per_metre()),
    }
}

/// A native point as it is written in the files of a world that has `engine`, to the nearest millimetre.
pub fn write_point(engine: Engine, point: Vec3) -> String {
    let steps = f64::from(1000.0 / engine.units_per_metre());
    // Adding zero turns -0 into 0.
    let [x, y, z] =
        engine.from_native(point).to_array().map(|it| (f64::from(it) * steps).round() / steps + 0.0);
    if engine == Engine::Native { format!("[{x}, {y}]") } else { format!("[{x}, {y}, {z}]") }
}

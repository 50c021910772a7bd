//! The shape of an object, whether it is on an object layer or is a tile's collision shape.

use std::f64::consts::TAU;

use super::document::Element;
use crate::map::raster::{Point, Shape};
use crate::syntax::quoted;

/// The number of corners of the polygon that approximates an ellipse.
const ELLIPSE_POINTS: usize = 64;
const SHAPE_KEYS: [&str; 5] = ["polygon", "polyline", "point", "ellipse", "capsule"];

/// An object together with the template that it overrides.
pub struct TemplatedObject<'a> {
    pub own: Element<'a>,
    pub base: Element<'a>,
}

impl<'a> TemplatedObject<'a> {
    pub fn source_of(&self, key: &str) -> Element<'a> {
        if self.own.get(key).is_some() { self.own } else { self.base }
    }

    pub fn number(&self, key: &str) -> Result<f64, String> {
        self.source_of(key).number(key)
    }

    pub fn size(&self) -> Result<Point, String> {
        Ok([self.number("width")?, self.number("height")?])
    }

    /// The shape in pixels from the object's position, before rotation.
    pub fn outline(&self) -> Result<Shape, String> {
        let has_own_shape = SHAPE_KEYS.iter().any(|key| self.own.get(key).is_some());
        let (size, source_of) = (self.size()?, if has_own_shape { self.own } else { self.base });
        if let Some(points) = source_of.get("polygon") {
            read_points(points).map(Shape::Polygon)
        } else if let Some(points) = source_of.get("polyline") {
            read_points(points).map(Shape::Line)
        } else if source_of.flag("point") {
            Ok(Shape::Point([0.0; 2]))
        } else if source_of.flag("ellipse") {
            Ok(rounded(size, size.map(|side| side / 2.0)))
        } else if source_of.flag("capsule") {
            Ok(rounded(size, [size[0].min(size[1]) / 2.0; 2]))
        } else {
            Ok(Shape::axis_aligned([0.0; 2], size))
        }
    }
}

/// A box of `size` with corners of these radii.
fn rounded(size: Point, radii: Point) -> Shape {
    let point = |step: usize| {
        let (sin, cos) = libm::sincos(TAU * (step as f64 + 0.5) / ELLIPSE_POINTS as f64);
        let along = |axis: usize, lean: f64| {
            radii[axis] * lean + if lean > 0.0 { size[axis] - radii[axis] } else { radii[axis] }
        };
        [along(0, cos), along(1, sin)]
    };
    Shape::Polygon((0..ELLIPSE_POINTS).map(point).collect())
}

/// Reads a list of points. XML has `0,0 5,5`, and JSON a list of `x` and `y`.
fn read_points(points: Element) -> Result<Vec<Point>, String> {
    let pair = |text: &str| {
        let number = |it: &str| it.parse().ok().filter(|number: &f64| number.abs() <= f64::from(u32::MAX));
        let point = text.split_once(',').and_then(|(x, y)| Some([number(x)?, number(y)?]));
        point.ok_or_else(|| format!("{} is not a point", quoted(text)))
    };
    let listed = points.items().map(|point| point.pair("x", "y"));
    let points: Vec<Point> =
        listed.chain(points.as_str().split_whitespace().map(pair)).collect::<Result<_, _>>()?;
    if points.is_empty() { Err("it has no points".to_owned()) } else { Ok(points) }
}

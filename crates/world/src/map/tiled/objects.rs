//! The objects of an object layer, with what they take from templates and tiles.

use std::f64::consts::TAU;
use std::rc::Rc;

use super::document::Element;
use super::library::{Tileset, locate};
use super::tile_data::GID_BITS;
use super::{Projection, Properties, Reader, short};
use crate::limits;
use crate::map::raster::{Point, Shape};
use crate::syntax::quoted;

/// The corners of the polygon that stands for an ellipse.
const ELLIPSE_POINTS: usize = 64;

#[derive(Clone)]
pub struct Object {
    /// What finds it in the editor, such as `object 12`.
    pub label: String,
    /// Its number, or its cell if it is a tile of a layer.
    pub id: String,
    pub name: Rc<str>,
    pub kind: Rc<str>,
    pub properties: Properties,
    /// In the editor's cells.
    pub shape: Shape,
}

impl Reader<'_> {
    pub(super) fn read_objects(&mut self, layer: Element, offset_px: Point) -> Result<Vec<Object>, String> {
        let read = |(place, object): (u32, Element)| {
            // Maps from before Tiled 0.11 give objects no number.
            let id = object.whole("id").ok().filter(|&id| id != 0).unwrap_or(place);
            self.read_object(object, id, offset_px).map_err(|cause| format!("object {id}: {cause}"))
        };
        (1..).zip(layer.list("objects")).map(read).collect()
    }

    fn read_object(&mut self, own: Element, id: u32, offset_px: Point) -> Result<Object, String> {
        let template = match own.text("template") {
            "" => None,
            source => {
                let template = self.library.template(self.path, source);
                Some(template.map_err(|cause| format!("template {}: {cause}", quoted(source)))?)
            }
        };
        let object = Overlay { own, base: template.as_ref().map_or(own, |it| Element(&it.object)) };
        let gid = object.giver("gid").whole::<i64>("gid")? as u32 & GID_BITS;
        let tilesets = match &template {
            Some(template) if own.get("gid").is_none() => &template.tilesets,
            _ => &self.tilesets,
        };
        let placed = locate(tilesets, gid).filter(|_| gid != 0);
        let tile = placed.and_then(|(tileset, number)| tileset.tiles.get(&number));

        let mut properties = Properties::of(own, &Properties::default())?;
        for inherited in template.iter().map(|it| &it.properties).chain(tile.map(|it| &it.properties)) {
            properties = properties.then(inherited);
        }
        let kinds = [own.kind(), object.base.kind(), tile.map_or("", |tile| &tile.kind)];
        let kind = short(kinds.into_iter().find(|kind| !kind.is_empty()).unwrap_or_default());

        let projection = self.projection;
        let outline = match placed {
            Some((tileset, _)) => tile_outline(object.size()?, tileset, projection),
            None => object.outline()?,
        };
        self.points_left = self.points_left.checked_sub(outline.points().len()).ok_or_else(|| {
            format!("the objects together have more corners than the limit of {}", limits::MAP_POINTS)
        })?;
        let (at, degrees) = ([own.number("x")?, own.number("y")?], object.number("rotation")?);
        let shape = outline.moved(|point| {
            let [x, y] = turn(point, degrees, projection);
            projection.in_cells([at[0] + offset_px[0] + x, at[1] + offset_px[1] + y])
        });
        let name = short(object.giver("name").text("name"));
        Ok(Object { label: format!("object {id}"), id: id.to_string(), name, kind, properties, shape })
    }
}

/// An object over its template.
struct Overlay<'a> {
    own: Element<'a>,
    base: Element<'a>,
}

impl<'a> Overlay<'a> {
    fn giver(&self, key: &str) -> Element<'a> {
        if self.own.get(key).is_some() { self.own } else { self.base }
    }

    fn number(&self, key: &str) -> Result<f64, String> {
        self.giver(key).number(key)
    }

    fn size(&self) -> Result<Point, String> {
        Ok([self.number("width")?, self.number("height")?])
    }

    /// In pixels from the object's position, before it is turned.
    fn outline(&self) -> Result<Shape, String> {
        let (size, is) = (self.size()?, |key| self.giver(key).flag(key));
        if let Some(points) = self.giver("polygon").get("polygon") {
            read_points(points).map(Shape::Polygon)
        } else if let Some(points) = self.giver("polyline").get("polyline") {
            read_points(points).map(Shape::Line)
        } else if is("point") {
            Ok(Shape::Point([0.0; 2]))
        } else if is("ellipse") {
            Ok(rounded(size, size.map(|side| side / 2.0)))
        } else if is("capsule") {
            Ok(rounded(size, [size[0].min(size[1]) / 2.0; 2]))
        } else {
            Ok(Shape::upright([0.0; 2], size))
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

fn tile_outline(size: Point, tileset: &Tileset, projection: Projection) -> Shape {
    if projection.is_isometric {
        // The picture stands upright, on the cell whose nearest corner is the object's position.
        return Shape::upright([-projection.tile_px[1]; 2], [0.0; 2]);
    }
    let [across, down] = match tileset.alignment.as_str() {
        "topleft" => [0.0, 0.0],
        "top" => [0.5, 0.0],
        "topright" => [1.0, 0.0],
        "left" => [0.0, 0.5],
        "center" => [0.5, 0.5],
        "right" => [1.0, 0.5],
        "bottom" => [0.5, 1.0],
        "bottomright" => [1.0, 1.0],
        _ => [0.0, 1.0],
    };
    // Old maps leave the size of a tile object out.
    let [width, height] = if size == [0.0; 2] { projection.tile_px } else { size };
    Shape::upright([-across * width, -down * height], [(1.0 - across) * width, (1.0 - down) * height])
}

/// Clockwise on the screen. Every node must get the same cells, hence `libm`.
fn turn([x, y]: Point, degrees: f64, projection: Projection) -> Point {
    if degrees == 0.0 {
        return [x, y];
    }
    let (sin, cos) = libm::sincos(degrees.to_radians());
    let turned = |x: f64, y: f64| [x * cos - y * sin, x * sin + y * cos];
    if !projection.is_isometric {
        return turned(x, y);
    }
    let stretch = projection.tile_px[0] / projection.tile_px[1];
    let [across, down] = turned((x - y) * stretch, x + y);
    [(down + across / stretch) / 2.0, (down - across / stretch) / 2.0]
}

/// XML has `0,0 5,5`, and JSON a list of `x` and `y`.
fn read_points(points: Element) -> Result<Vec<Point>, String> {
    let pair = |text: &str| {
        let number = |it: &str| it.parse().ok().filter(|number: &f64| number.abs() <= f64::from(u32::MAX));
        let point = text.split_once(',').and_then(|(x, y)| Some([number(x)?, number(y)?]));
        point.ok_or_else(|| format!("{} is not a point", quoted(text)))
    };
    let points: Result<Vec<Point>, String> = match points.0.as_array() {
        Some(items) => items.iter().map(Element).map(|it| Ok([it.number("x")?, it.number("y")?])).collect(),
        None => points.written().split_whitespace().map(pair).collect(),
    };
    Some(points?).filter(|points| !points.is_empty()).ok_or_else(|| "it has no points".to_owned())
}

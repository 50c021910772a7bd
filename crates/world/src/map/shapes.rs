//! Reads the shapes of walls and doors from a world file.

use throng_spatial::Vec2;
use throng_terrain::{Door, Grid};

use super::raster::{Point, Shape};
use crate::coordinates::Coordinates;
use crate::syntax::Value;
use crate::{keys, limits};

/// Converts metres to cells, rounded to a hundredth of a cell so that `0.3m` is exactly three cells of `0.1m`.
pub fn in_cells(point: Vec2, cell_m: f32) -> Point {
    point.to_array().map(|metres| (f64::from(metres) / f64::from(cell_m) * 100.0).round() / 100.0)
}

pub fn read(written: Value, coordinates: Coordinates, cell_m: f32) -> Option<Shape> {
    let point = |value: Value| coordinates.point(value).map(|point| in_cells(point.truncate(), cell_m));
    if written.as_list().is_some() {
        return point(written).map(|point| Shape::Line(vec![point; 2]));
    }
    let fields = written.fields(keys::SHAPE)?;
    let Some((key, list)) = fields.one_of(&["line", "polygon"])? else {
        let area = coordinates.corners(&fields)?.rect;
        let [min, max] = [area.min, area.max].map(|corner| in_cells(corner, cell_m));
        let is_thin = min[0] == max[0] || min[1] == max[1];
        return Some(if is_thin { Shape::Line(vec![min, max]) } else { Shape::axis_aligned(min, max) });
    };
    fields.forbid(["from", "to"], &format!("a `{key}`"));
    let points: Vec<_> = list.list("points", limits::WAYPOINTS).into_iter().map(point).collect();
    let points: Vec<Point> = points.into_iter().collect::<Option<_>>()?;
    match (key, points.len()) {
        ("line", 2..) => Some(Shape::Line(points)),
        ("line", _) => list.fail("a line needs at least two points"),
        (_, 3..) => Some(Shape::Polygon(points)),
        _ => list.fail("a polygon needs at least three points"),
    }
}

/// A door takes every cell that its box overlaps, and is at least one cell wide and high.
pub fn read_door(name: &str, written: Value, grid: &Grid, coordinates: Coordinates) -> Option<Door> {
    let (fields, sides) = (written.fields(keys::DOOR)?, [grid.width, grid.height]);
    let open = fields.or("open", false, Value::flag);
    let area = coordinates.corners(&fields)?.rect;
    let [min, max] = [area.min, area.max].map(|corner| in_cells(corner, grid.cell_m));
    let [(x, width), (y, height)] = [0, 1].map(|axis| {
        let start = (min[axis] as u32).min(sides[axis] - 1);
        (start, (max[axis].ceil() as u32).clamp(start + 1, sides[axis]) - start)
    });
    if width.max(height) > limits::DOOR_SIDE_CELLS {
        let limit = limits::DOOR_SIDE_CELLS;
        return written
            .fail(format!("this door is {width} by {height} cells, over the limit of {limit} a side"));
    }
    Some(Door { name: name.to_owned(), x, y, width, height, open })
}

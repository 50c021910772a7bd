//! Reads points, areas and routes.

use throng_sim::Route;
use throng_spatial::{Rect, TickRate, Vec2};

use crate::quantities::read_delay;
use crate::syntax::{Fields, SymbolTable, Value};
use crate::{keys, limits};

/// The named areas and routes of one map.
pub struct Places<'a> {
    pub bounds: Rect,
    pub areas: SymbolTable<Rect>,
    /// Each route, with the YAML values of its waypoints for reporting problems.
    pub routes: SymbolTable<(Route, Vec<Value<'a>>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Loop,
    ThereAndBack,
}

impl<'a> Places<'a> {
    /// Each value of `areas` and `routes` is a mapping by name.
    pub fn read(areas: &[Value], routes: &[Value<'a>], bounds: Rect, rate: TickRate) -> Places<'a> {
        let mut places =
            Places { bounds, areas: SymbolTable::new("area"), routes: SymbolTable::new("route") };
        for &areas in areas {
            places.areas.read(Some(areas), limits::AREAS, |_, value| read_area(value, bounds));
        }
        for &routes in routes {
            places.routes.read(Some(routes), limits::ROUTES, |name, it| read_route(name, it, bounds, rate));
        }
        places
    }
}

/// A box between two opposite corners, or a single point.
pub fn read_area(value: Value, bounds: Rect) -> Option<Rect> {
    if value.as_list().is_some() {
        return read_point(value, bounds).map(|point| Rect::new(point, point));
    }
    read_corners(&value.fields(keys::AREA)?, bounds)
}

/// The box between `from` and `to`.
pub fn read_corners(fields: &Fields, bounds: Rect) -> Option<Rect> {
    let corner = |key| read_point(fields.require(key)?, bounds);
    let (from, to) = corner("from").zip(corner("to"))?;
    Some(Rect::new(from.min(to), from.max(to)))
}

pub fn read_point(value: Value, bounds: Rect) -> Option<Vec2> {
    let Some(&[x, y]) = value.as_list().as_deref() else { return value.mismatch("a point `[x, y]`") };
    let coordinate = |value: Value, side_m: f32| match value.metres(f64::NEG_INFINITY..=f64::INFINITY)? {
        metres if (0.0..=side_m).contains(&metres) => Some(metres),
        _ => value.fail(format!("this lies outside the world, which runs from 0m to {side_m}m")),
    };
    coordinate(x, bounds.max.x).zip(coordinate(y, bounds.max.y)).map(Vec2::from)
}

fn read_route<'a>(
    name: &str,
    value: Value<'a>,
    bounds: Rect,
    rate: TickRate,
) -> Option<(Route, Vec<Value<'a>>)> {
    let fields = value.fields(keys::ROUTE)?;
    let shapes = [("loop", Shape::Loop), ("there_and_back", Shape::ThereAndBack)];
    let shape = fields.or("shape", Shape::Loop, |shape| shape.keyword("shape", &shapes));
    let pause_ticks = fields.or("pause", 0, |pause| read_delay(pause, rate));

    let list = fields.require("waypoints")?;
    let written = list.list("waypoints", limits::WAYPOINTS);
    let points: Vec<_> = written.iter().map(|&point| read_point(point, bounds)).collect();
    let mut waypoints: Vec<Vec2> = points.into_iter().collect::<Option<_>>()?;
    let too_close = |from: Vec2, to: Vec2| from.distance(to) < limits::MIN_LEG_M;
    if waypoints.len() < 2 {
        return list.fail("a route needs at least two waypoints");
    } else if let Some(leg) = waypoints.windows(2).position(|leg| too_close(leg[0], leg[1])) {
        return written[leg + 1]
            .fail(format!("this is less than {}m from the waypoint before", limits::MIN_LEG_M));
    }
    match shape {
        Shape::Loop => {
            // An author may close the loop by repeating its start.
            while waypoints.len() > 2 && too_close(waypoints[0], waypoints[waypoints.len() - 1]) {
                waypoints.pop();
            }
        }
        Shape::ThereAndBack => {
            let back: Vec<Vec2> = waypoints[1..waypoints.len() - 1].iter().rev().copied().collect();
            waypoints.extend(back);
        }
    }
    Some((Route { name: name.to_owned(), waypoints, pause_ticks, corners: Vec::new() }, written))
}

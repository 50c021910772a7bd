//! Reads areas and routes.

use std::sync::Arc;

use throng_sim::{NameHash, Route, WaypointAction};
use throng_spatial::{Area, TickRate, Vec3};

use crate::coordinates::Coordinates;
use crate::quantities::read_delay;
use crate::syntax::{SymbolTable, Value};
use crate::{keys, limits};

/// The named areas and routes of one map.
pub struct Places<'a> {
    pub coordinates: Coordinates,
    pub areas: SymbolTable<Area>,
    pub routes: SymbolTable<WrittenRoute<'a>>,
}

/// A route that has no map and no animations yet.
#[derive(Clone)]
pub struct WrittenRoute<'a> {
    pub route: Route,
    /// The YAML values of the waypoints, for reporting problems.
    pub waypoints: Vec<Value<'a>>,
    /// The `plays` of each of the route's actions.
    pub plays: Vec<Option<Value<'a>>>,
}

#[derive(Clone)]
struct Waypoint<'a> {
    at: Vec3,
    /// The action, and the value of its `plays`.
    action: Option<(WaypointAction, Option<Value<'a>>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Loop,
    ThereAndBack,
    OneWay,
}

impl<'a> Places<'a> {
    /// Each value of `areas` and `routes` is a mapping by name.
    pub fn read(
        areas: &[Value],
        routes: &[Value<'a>],
        coordinates: Coordinates,
        rate: TickRate,
    ) -> Places<'a> {
        let mut places =
            Places { coordinates, areas: SymbolTable::new("area"), routes: SymbolTable::new("route") };
        for &areas in areas {
            places.areas.read(Some(areas), limits::AREAS, |_, value| coordinates.area(value));
        }
        for &routes in routes {
            places
                .routes
                .read(Some(routes), limits::ROUTES, |name, it| read_route(name, it, coordinates, rate));
        }
        places
    }
}

fn read_route<'a>(
    name: &str,
    value: Value<'a>,
    coordinates: Coordinates,
    rate: TickRate,
) -> Option<WrittenRoute<'a>> {
    let fields = value.fields(keys::ROUTE)?;
    let shapes = [("loop", Shape::Loop), ("there_and_back", Shape::ThereAndBack), ("one_way", Shape::OneWay)];
    let shape = fields.or("shape", Shape::Loop, |shape| shape.keyword("shape", &shapes));
    let pause_ticks = fields.or("pause", 0, |pause| read_delay(pause, rate));

    let list = fields.require("waypoints")?;
    let written = list.list("waypoints", limits::WAYPOINTS);
    let points: Vec<_> = written.iter().map(|&waypoint| read_waypoint(waypoint, coordinates, rate)).collect();
    let mut waypoints: Vec<Waypoint> = points.into_iter().collect::<Option<_>>()?;
    let too_close = |from: &Waypoint, to: &Waypoint| from.at.distance(to.at) < limits::MIN_LEG_M;
    if waypoints.len() < 2 {
        return list.fail("a route needs at least two waypoints");
    } else if let Some(leg) = waypoints.windows(2).position(|leg| too_close(&leg[0], &leg[1])) {
        return written[leg + 1]
            .fail(format!("this is less than {}m from the waypoint before", limits::MIN_LEG_M));
    }
    match shape {
        Shape::Loop => {
            // An author may close the loop by repeating its start.
            while waypoints.len() > 2 && too_close(&waypoints[0], &waypoints[waypoints.len() - 1]) {
                let repeated = waypoints.pop()?;
                waypoints[0].action = waypoints[0].action.take().or(repeated.action);
            }
        }
        Shape::ThereAndBack => {
            let back: Vec<_> = waypoints[1..waypoints.len() - 1].iter().rev().cloned().collect();
            waypoints.extend(back);
        }
        Shape::OneWay => {}
    }
    let (actions, plays) = (0..)
        .zip(&waypoints)
        .filter_map(|(index, waypoint)| {
            waypoint.action.clone().map(|(action, plays)| ((index, action), plays))
        })
        .unzip();
    let route = Route {
        name: name.to_owned(),
        name_hash: NameHash::of(name),
        map: 0,
        waypoints: waypoints.iter().map(|waypoint| waypoint.at).collect(),
        is_one_way: shape == Shape::OneWay,
        pause_ticks,
        corners: Vec::new(),
        actions,
    };
    Some(WrittenRoute { route, waypoints: written, plays })
}

fn read_waypoint(value: Value, coordinates: Coordinates, rate: TickRate) -> Option<Waypoint> {
    if !value.is_map() {
        return Some(Waypoint { at: coordinates.point(value)?, action: None });
    }
    let fields = value.fields(keys::WAYPOINT)?;
    let action = WaypointAction {
        pause_ticks: fields.get("pause").and_then(|pause| read_delay(pause, rate)),
        animation: None,
        heading: fields.get("heading").and_then(|heading| coordinates.heading(heading)),
        signal: fields.get("signal").and_then(Value::name).map(Arc::from),
    };
    let plays = fields.get("plays");
    let action = (action != WaypointAction::default() || plays.is_some()).then_some((action, plays));
    Some(Waypoint { at: coordinates.point(fields.require("at")?)?, action })
}

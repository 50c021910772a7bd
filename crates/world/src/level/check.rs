//! Finds spawners, waypoints and links that are off a level's navigation mesh. All doors count as open.

use throng_level::{Filter, Level, Walker};
use throng_sim::{Archetype, Placement};
use throng_spatial::{Area, Vec2, Vec3};

use super::keys::WrittenLevel;
use super::misfit::{self, Marker};
use crate::coordinates::Coordinates;
use crate::map::{CompiledMap, SpawnSite};
use crate::places::WrittenRoute;
use crate::syntax::Value;
use crate::{Files, limits};

/// A point may be this much more than a body's radius from the mesh, because the NPC steps clear of a wall.
const STEP_CLEAR_M: f32 = 0.5;
/// How far a link's end may be from the mesh.
const LINK_END_M: f32 = 1.5;
/// A message names the nearest point of the mesh within this distance.
const HINT_M: f32 = 20.0;
/// An area is searched for ground at points this far apart, or farther if its side would need too many.
const SAMPLE_M: f32 = 0.5;
const SAMPLES_A_SIDE: f32 = 256.0;

/// Checks the map `map`, whose level is `written`, and calls `report` with the location and message of each problem.
pub fn check_level(
    (map, written): (&CompiledMap, &WrittenLevel),
    sites: &[&SpawnSite],
    files: &Files,
    report: fn(Value, String),
) {
    let Some(level) = map.terrain.as_ref().and_then(|terrain| terrain.level()) else { return };
    let mut check = LevelCheck {
        level,
        coordinates: map.places.coordinates,
        report,
        markers: Vec::new(),
        samples_left: limits::PLACEMENT_CHECK_SAMPLES,
    };
    let mut walkers: Vec<Vec<&SpawnSite>> = vec![Vec::new(); map.places.routes.len()];
    for &site in sites {
        match site.placement {
            Placement::Area(area) => check.check_spawner(area, site),
            Placement::Route(route) => {
                let walkers = &mut walkers[route - map.first_route];
                if !walkers.iter().any(|it| std::ptr::eq(it.archetype, site.archetype)) {
                    walkers.push(site);
                }
            }
        }
    }
    for (index, walkers) in walkers.into_iter().enumerate() {
        let Some(route) = map.places.routes.get(index) else { continue };
        if walkers.is_empty() {
            check.check_route(route, None);
        }
        _ = walkers.into_iter().all(|site| check.check_route(route, Some(site)));
    }
    check.check_links(written);
    misfit::report_misfit(written, level, &check.markers, files, report);
    misfit::warn_of_pieces(written, level, &check.markers, check.coordinates);
    warn_of_unused(written, level);
}

struct LevelCheck<'a> {
    level: &'a Level,
    coordinates: Coordinates,
    report: fn(Value, String),
    /// Every point that the world file puts on the ground.
    markers: Vec<Marker>,
    /// Once this runs out, every area is assumed to have room.
    samples_left: usize,
}

impl<'a> LevelCheck<'a> {
    fn walker(&self, site: Option<&SpawnSite<'a>>) -> Walker<'a> {
        let Some(&SpawnSite { map, archetype, .. }) = site else {
            return self.level.walker(0.0, Filter::OPEN);
        };
        let costs = archetype.costs.get(usize::from(map)).map_or(&[][..], Vec::as_slice);
        self.level.walker(archetype.radius_m, Filter { costs, links: archetype.uses_links, ..Filter::OPEN })
    }

    fn check_spawner(&mut self, area: Area, site: &SpawnSite<'a>) {
        let (walker, Archetype { name, radius_m, .. }) = (self.walker(Some(site)), site.archetype);
        let found = self.find_ground(walker, area, *radius_m);
        let [min, max] = [area.rect.min.extend(area.low_m), area.rect.max.extend(area.high_m)];
        let is_point = area.rect.min == area.rect.max;
        let at = if is_point { max } else { area.rect.centre().extend(area.low_m.midpoint(area.high_m)) };
        // The area of a spawner that may use the whole map has no heights.
        self.markers.extend(at.is_finite().then_some(Marker { at, found }));
        if found.is_none() {
            let [from, to] = [min, max].map(|corner| self.coordinates.write(corner));
            let place = match is_point {
                true => format!("at {to}"),
                false if at.is_finite() => format!("from {from} to {to}"),
                false => "on the level".to_owned(),
            };
            let hint = if at.is_finite() { self.hint(walker, at) } else { String::new() };
            (self.report)(
                site.written,
                format!(
                    "this spawner is off the navigation mesh: no ground {place} is free for `{name}`, \
                     whose radius is {radius_m}m{hint}"
                ),
            );
        }
    }

    /// Some ground in `area` that `walker` may stand on.
    fn find_ground(&mut self, walker: Walker, area: Area, radius_m: f32) -> Option<Vec3> {
        let (bounds, step_m) = (self.level.bounds(), radius_m + STEP_CLEAR_M);
        let padded = Area { rect: area.rect.padded(step_m), ..area };
        let (min, max) = (area.rect.min.max(bounds.min.truncate()), area.rect.max.min(bounds.max.truncate()));
        let (size, top_m) = ((max - min).max(Vec2::ZERO), area.high_m.min(bounds.max.z));
        let counts = (size / SAMPLE_M).ceil().clamp(Vec2::ONE, Vec2::splat(SAMPLES_A_SIDE));
        let cells = (0..counts.y as u32).flat_map(|y| (0..counts.x as u32).map(move |x| [x, y]));
        for cell in cells {
            let mut at = (min + (Vec2::from(cell.map(|it| it as f32)) + 0.5) * size / counts).extend(top_m);
            self.samples_left = self.samples_left.saturating_sub(1);
            if self.samples_left == 0 {
                return Some(at);
            }
            while let Some(floor) = walker.floor(at).filter(|floor| floor.z >= area.low_m - STEP_CLEAR_M) {
                if padded.contains(floor) && walker.is_free(floor) {
                    return Some(floor);
                }
                // `floor` looks from a metre above its argument. The result may lie above the mesh, on a low block,
                // so each probe must also be lower than the last.
                at.z = (floor.z - 1.0).min(at.z) - STEP_CLEAR_M;
            }
        }
        let middle = area.rect.centre().extend(area.low_m.midpoint(area.high_m));
        let within_m = (area.rect.size().length() / 2.0).min(HINT_M) + step_m;
        Some(middle)
            .filter(|it| it.is_finite())
            .and_then(|it| walker.nearest(it, within_m))
            .filter(|&it| padded.contains(it))
    }

    /// Returns whether the route can be walked by the archetype of `site`, or else by the smallest body.
    fn check_route(&mut self, written: &WrittenRoute, site: Option<&SpawnSite<'a>>) -> bool {
        let (WrittenRoute { route, waypoints: values, .. }, walker) = (written, self.walker(site));
        let within_m = site.map_or(self.level.sizes()[0].radius_m, |it| it.archetype.radius_m) + STEP_CLEAR_M;
        let by =
            site.map(|it| format!(" by `{}`, whose radius is {}m", it.archetype.name, it.archetype.radius_m));
        let (by, coordinates, report) = (by.unwrap_or_default(), self.coordinates, self.report);
        let refuse =
            |value, cause| report(value, format!("the route `{}` cannot be walked{by}: {cause}", route.name));
        let stops: Vec<_> =
            route.waypoints.iter().map(|&at| Marker { at, found: walker.nearest(at, within_m) }).collect();
        for (&stop, &value) in stops.iter().zip(values) {
            self.markers.push(stop);
            if stop.found.is_none() {
                let (at, hint) = (coordinates.write(stop.at), self.hint(walker, stop.at));
                refuse(value, format!("the waypoint {at} is off the navigation mesh{hint}"));
            }
        }
        let Some(places) = stops.iter().map(|it| it.found).collect::<Option<Vec<_>>>() else { return false };
        // A link may be one-way, so the way back counts too.
        let ends =
            (1..places.len() + usize::from(!route.is_one_way)).map(|end| (end - 1, end % places.len()));
        let broken = ends.into_iter().find(|&(from, to)| !walker.can_reach(places[from], places[to]));
        if let Some((from, to)) = broken {
            let value = values[if to < values.len() { to } else { places.len() - to }];
            let [from, to] = [from, to].map(|stop| coordinates.write(stops[stop].at));
            refuse(
                value,
                format!("no way leads from {from} to {to}; join the two with a link, or widen the way"),
            );
        }
        broken.is_none()
    }

    fn check_links(&mut self, written: &WrittenLevel) {
        let walker = self.walker(None);
        let loose = walker.loose_links();
        for (index, (link, values)) in self.level.links().iter().zip(&written.links).enumerate() {
            let ends = [link.from, link.to].map(|at| Marker { at, found: walker.nearest(at, LINK_END_M) });
            self.markers.extend(ends);
            if loose.binary_search(&index).is_ok() {
                let gap_m = |end: Marker| end.found.map_or(f32::INFINITY, |it| it.distance(end.at));
                let farther = usize::from(gap_m(ends[1]) > gap_m(ends[0]));
                let hint = self.hint(walker, ends[farther].at);
                (self.report)(
                    values.ends[farther],
                    format!("this end of the link is off the navigation mesh{hint}"),
                );
            }
        }
    }

    fn hint(&self, walker: Walker, at: Vec3) -> String {
        let nearest = walker.nearest(at, HINT_M).map(|it| self.coordinates.write((it * 10.0).round() / 10.0));
        nearest.map(|nearest| format!("; the nearest ground is at {nearest}")).unwrap_or_default()
    }
}

/// Warns of each door and each surface that covers no part of the mesh.
fn warn_of_unused(written: &WrittenLevel, level: &Level) {
    let mut doors: Vec<_> = written.doors.iter().copied().map(Some).collect();
    // The first surface is the ground.
    let mut surfaces: Vec<_> =
        [None].into_iter().chain(written.surfaces.iter().map(|it| Some(it.value))).collect();
    for polygon in level.walker(0.0, Filter::OPEN).polygons() {
        for &door in polygon.doors {
            doors.get_mut(usize::from(door)).and_then(Option::take);
        }
        polygon.surface.and_then(|surface| surfaces.get_mut(surface)?.take());
    }
    for door in doors.into_iter().flatten() {
        door.warn(
            "no walkable ground lies in this door; leave the doorway open in the level's file".to_owned(),
        );
    }
    for surface in surfaces.into_iter().flatten() {
        surface.warn("no walkable ground lies on this surface".to_owned());
    }
}

//! Finds spawners in walls and routes that cannot be walked. Any door may be opened, so all doors count as open.

use throng_sim::{Archetype, Placement};
use throng_spatial::{Area, Rect, Vec2, Vec3};
use throng_terrain::{Grid, Terrain};

use super::CompiledMap;
use crate::coordinates::Coordinates;
use crate::level::check_level;
use crate::places::WrittenRoute;
use crate::syntax::Value;
use crate::{Files, limits};

/// Where a spawner places its widest archetype, and the value in the world file to report problems at.
pub struct SpawnSite<'a> {
    pub map: u16,
    pub placement: Placement,
    pub archetype: &'a Archetype,
    pub written: Value<'a>,
}

/// Checks every spawn site and route, and calls `report` with the location and message of each problem.
pub fn check_placements(
    maps: &[CompiledMap],
    spawn_sites: &[SpawnSite],
    files: &Files,
    report: fn(Value, String),
) {
    let mut cells_left = limits::PLACEMENT_CHECK_CELLS;
    let mut sites_by_map = vec![Vec::new(); maps.len()];
    spawn_sites.iter().for_each(|site| sites_by_map[usize::from(site.map)].push(site));
    for (compiled_map, sites) in maps.iter().zip(sites_by_map) {
        // The checks of a level give only warnings for a stored world, and would slow down every node's start.
        if let Some(level) = compiled_map.level.as_ref().filter(|_| !files.is_stored()) {
            check_level((compiled_map, level), &sites, files, report);
        }
        let Some((terrain, grid)) = compiled_map.terrain.as_ref().and_then(|it| Some((it, it.grid()?)))
        else {
            continue;
        };
        let mut terrain = terrain.clone();
        (0..grid.doors.len()).for_each(|door| _ = terrain.set_door(door, true));
        let check = PlacementCheck { terrain, grid, coordinates: compiled_map.places.coordinates, report };
        let mut widest: Vec<Option<&Archetype>> = vec![None; compiled_map.places.routes.len()];
        for SpawnSite { placement, archetype, written, .. } in sites {
            match *placement {
                Placement::Area(Area { rect: area, .. })
                    if !check.has_room(area, archetype.radius_m, &mut cells_left) =>
                {
                    let Archetype { name, radius_m, .. } = archetype;
                    let place = match area.min == area.max {
                        true => format!("at {}", check.point(area.min)),
                        false => format!("from {} to {}", check.point(area.min), check.point(area.max)),
                    };
                    report(
                        *written,
                        format!(
                            "this spawner is in a wall: no ground {place} is free for `{name}`, whose radius is {radius_m}m"
                        ),
                    );
                }
                Placement::Route(route) => {
                    let widest = &mut widest[route - compiled_map.first_route];
                    *widest = widest.filter(|it| it.radius_m >= archetype.radius_m).or(Some(archetype));
                }
                _ => {}
            }
        }
        for (index, walker) in widest.into_iter().enumerate() {
            if let Some(WrittenRoute { route, waypoints: written, .. }) =
                compiled_map.places.routes.get(index)
            {
                check.check_route(&route.name, &route.waypoints, written, walker);
            }
        }
    }
}

struct PlacementCheck<'a> {
    terrain: Terrain,
    grid: &'a Grid,
    coordinates: Coordinates,
    report: fn(Value, String),
}

impl PlacementCheck<'_> {
    fn cell(&self, at: Vec2) -> [usize; 2] {
        let Grid { width, height, cell_m, .. } = *self.grid;
        [(at.x, width), (at.y, height)]
            .map(|(metres, cells)| ((metres / cell_m) as usize).min(cells as usize - 1))
    }

    /// Whether an NPC can spawn at `at`. Open ground that is too near a wall counts, because the NPC steps clear.
    fn can_spawn_at(&self, at: Vec2, radius_m: f32) -> bool {
        let ([x, y], step_m) = (self.cell(at), radius_m + self.grid.cell_m / 2.0);
        let is_near = |free: Vec2| (free - at).abs().max_element() <= step_m;
        !self.grid.cells[y * self.grid.width as usize + x].stops_walking()
            && self.terrain.nearest_free(at, radius_m, 1.5 * step_m).is_some_and(is_near)
    }

    /// Whether an NPC can spawn anywhere in `area`. Once `cells_left` runs out, every area is assumed to have room.
    fn has_room(&self, area: Rect, radius_m: f32, cells_left: &mut usize) -> bool {
        let cell_m = self.grid.cell_m;
        // A box that ends on the line between two cells does not include the second cell.
        let last = (area.max - cell_m / 100.0).max(area.min);
        let ([left, top], [right, bottom]) = (self.cell(area.min), self.cell(last));
        let stride = ((radius_m / cell_m) as usize).max(1);
        let mut cells =
            (top..=bottom).step_by(stride).flat_map(|y| (left..=right).step_by(stride).map(move |x| (x, y)));
        cells.any(|(x, y)| {
            *cells_left = cells_left.saturating_sub(stride * stride);
            *cells_left == 0
                || self.can_spawn_at(area.clamp((Vec2::new(x as f32, y as f32) + 0.5) * cell_m), radius_m)
        })
    }

    fn check_route(&self, name: &str, waypoints: &[Vec3], written: &[Value], walker: Option<&Archetype>) {
        let radius_m = walker.map_or(0.0, |walker| walker.radius_m);
        let by =
            walker.map(|it| format!(" by `{}`, whose radius is {radius_m}m", it.name)).unwrap_or_default();
        let mut before: Option<Vec2> = None;
        for (at, written) in waypoints.iter().map(|it| it.truncate()).zip(written) {
            let cause = match before {
                _ if !self.can_spawn_at(at, radius_m) => {
                    format!("the waypoint {} is in a wall", self.point(at))
                }
                Some(from) if !self.terrain.can_reach(from, at, radius_m) => {
                    format!("no way leads from {} to {}", self.point(from), self.point(at))
                }
                _ => {
                    before = Some(at);
                    continue;
                }
            };
            return (self.report)(*written, format!("the route `{name}` cannot be walked{by}: {cause}"));
        }
    }

    fn point(&self, at: Vec2) -> String {
        self.coordinates.write(at.extend(0.0))
    }
}

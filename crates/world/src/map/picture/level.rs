//! Draws a 3D level from above, with a panel for each floor. The mesh is that of the smallest body.

use std::collections::BTreeMap;
use std::fmt::Write;

use throng_level::{Filter, Level, Polygon, Walker};
use throng_sim::{Placement, Spawner};
use throng_spatial::{Rect, Vec2, Vec3};

use super::{MAX_HOMES, OPEN_DOOR, Picture, SHUT_DOOR, SIDE_PX};
use crate::World;

/// The last panel also holds every floor above its own.
const MAX_PANELS: usize = 6;
const PANEL_GAP_PX: f32 = 26.0;
const BACKGROUND: &str = "#dedad0";
const FLOORS_BELOW: &str = "#c4c0b6";
const LARGEST_ISLAND: &str = "#a9c98b";
const OTHER_ISLANDS: [&str; 4] = ["#eab676", "#e39b8a", "#e3cf7a", "#d4a5c9"];
/// A world's first surface is plain ground.
const SURFACES: [&str; 6] = [LARGEST_ISLAND, "#b8a07e", "#79b4d6", "#7fc4b4", "#a39ad6", "#6f9a5c"];
const LINK: &str = "#5b2c8f";
const OFF_MESH: &str = "#e00000";

/// A spawner whose first group has its home where the group's archetype cannot stand.
pub struct OffMeshSpawn<'a> {
    pub spawner: &'a str,
    pub at: Vec3,
}

/// Draws a level's floors, islands, surfaces, doors and links.
pub fn level_picture(level: &Level, title: &str) -> String {
    Panels::new(level).finish(title)
}

impl World {
    /// For the map at `index` in [`throng_sim::Rules::maps`].
    pub fn spawns_off_mesh(&self, index: usize) -> Vec<OffMeshSpawn<'_>> {
        let (rules, terrain) = (&*self.rules, self.rules.maps[index].terrain.with_doors_open());
        let off_mesh = self.spawners_on(index).filter_map(|(number, spawner)| {
            let at = rules.home_in_place((number, 0));
            let walker = rules.archetypes[usize::from(spawner.archetype)].walker(&terrain, spawner.map);
            let written = match spawner.placement {
                // A point's area reaches down from the height that was written.
                Placement::Area(area) if area.rect.min == area.rect.max => at.with_z(area.high_m),
                _ => at,
            };
            (!walker.is_free(at)).then_some(OffMeshSpawn { spawner: &spawner.name, at: written })
        });
        off_mesh.collect()
    }

    fn spawners_on(&self, index: usize) -> impl Iterator<Item = (u32, &Spawner)> {
        (0..).zip(&self.rules.spawners).filter(move |(_, it)| usize::from(it.map) == index && it.groups > 0)
    }

    pub(super) fn level_picture(&self, index: usize, level: &Level) -> String {
        let (rules, map, mut panels) = (&*self.rules, &self.rules.maps[index], Panels::new(level));
        for (name, area) in &map.areas {
            let offset = panels.offset_at(area.centre());
            let rect = Rect::new(area.rect.min + offset, area.rect.max + offset);
            panels
                .picture
                .rect(rect, "rx='5' fill='#fff' fill-opacity='.1' stroke='#fff' stroke-width='1.5'");
            panels.picture.label(rect.min, name);
        }
        for route in rules.routes.iter().filter(|route| self.map_of_route(route) == index) {
            let ends = route.waypoints.iter().cycle().skip(1);
            for (&from, &to) in route.waypoints.iter().zip(ends) {
                panels.line(from, to, "stroke='#8a5a19' stroke-width='2' stroke-opacity='.8'");
                panels.picture.dot(panels.place(from), 3.0, "#f7f5ec", "#8a5a19");
            }
            panels.picture.label(panels.place(route.waypoints[0]), &route.name);
        }
        let mut colours = BTreeMap::new();
        let mut npcs = vec![0; rules.archetypes.len()];
        self.spawners_on(index).for_each(|(_, it)| npcs[usize::from(it.archetype)] += it.npc_count());
        let groups = || {
            self.spawners_on(index).flat_map(|(at, it)| (0..it.groups).map(move |number| (at, it, number)))
        };
        for (at, spawner, number) in groups().step_by(groups().count().div_ceil(MAX_HOMES).max(1)) {
            let archetype = usize::from(spawner.archetype);
            let colour = *colours.entry(archetype).or_insert_with(|| {
                panels.picture.add_to_legend(&rules.archetypes[archetype].name, npcs[archetype])
            });
            let home = panels.place(rules.home_in_place((at, number)));
            panels.picture.dot(home, 2.0 + f32::from(spawner.size.min(25)).sqrt(), colour, "#fff");
        }
        for OffMeshSpawn { spawner, at } in self.spawns_off_mesh(index).into_iter().take(MAX_HOMES) {
            let place = panels.place(at);
            panels.picture.dot(place, 9.0, "#e0000055", OFF_MESH);
            panels.picture.label(place, &format!("{spawner}: off the mesh"));
        }
        panels.finish(&format!("{}: {}", self.name, map.name))
    }
}

struct Panels<'a> {
    level: &'a Level,
    walker: Walker<'a>,
    picture: Picture,
    /// What to add to a point of the level to place it in each panel, in metres.
    offsets: Vec<Vec2>,
}

impl Panels<'_> {
    fn new(level: &Level) -> Panels<'_> {
        let walker = level.walker(0.0, Filter::OPEN);
        let polygons: Vec<Polygon> = walker.polygons().collect();
        let count = polygons.iter().map(|polygon| polygon.floor + 1).max().unwrap_or(1).min(MAX_PANELS);
        let (min, size) = (level.bounds().min.truncate(), level.bounds().size().truncate().max(Vec2::ONE));
        let columns = if size.x > 2.0 * size.y { 1 } else { count.min(2) };
        let grid = Vec2::new(columns as f32, count.div_ceil(columns) as f32);
        let scale = ((SIDE_PX / grid.x - PANEL_GAP_PX) / size.x).min(SIDE_PX / size.y);
        let gap_m = PANEL_GAP_PX / scale;
        let offset = |panel: usize| {
            Vec2::new((panel % columns) as f32, (panel / columns) as f32) * (size + gap_m) + Vec2::Y * gap_m
                - min
        };
        let (drawing, labels, legend) = Default::default();
        let picture = Picture { size_px: grid * (size + gap_m) * scale, scale, drawing, labels, legend };
        let mut panels = Panels { level, walker, picture, offsets: (0..count).map(offset).collect() };
        for panel in 0..count {
            let corner = min + offset(panel);
            panels.picture.rect(Rect::new(corner, corner + size), &format!("fill='{BACKGROUND}'"));
            panels.picture.label(corner - Vec2::Y * (gap_m * 0.85), &format!("Floor {}", panel + 1));
            panels.draw_floor(panel, &polygons);
        }
        for link in level.links() {
            panels.line(
                link.from,
                link.to,
                &format!("stroke='{LINK}' stroke-width='2' stroke-dasharray='4 3'"),
            );
            panels.picture.dot(panels.place(link.from), 4.0, LINK, "#fff");
            panels.picture.dot(panels.place(link.to), 4.0, if link.both_ways { LINK } else { "#fff" }, LINK);
        }
        panels
    }

    /// Draws one path for each colour, over the largest island's floors below.
    fn draw_floor(&mut self, panel: usize, polygons: &[Polygon]) {
        let mut paths: BTreeMap<(bool, &str), String> = BTreeMap::new();
        for polygon in polygons {
            let floor = polygon.floor.min(self.offsets.len() - 1);
            if floor > panel || (floor < panel && polygon.island > 0) {
                continue;
            }
            let colour = if floor < panel { FLOORS_BELOW } else { self.colour(polygon) };
            let path = paths.entry((floor == panel, colour)).or_default();
            path.push('M');
            for corner in polygon.corners {
                let Vec2 { x, y } = (corner.truncate() + self.offsets[panel]) * self.picture.scale;
                _ = write!(path, " {x:.1},{y:.1}");
            }
            path.push('z');
        }
        for ((is_own, colour), path) in paths {
            let rim = if is_own { "#0003" } else { colour };
            _ = writeln!(
                self.picture.drawing,
                "<path d='{path}' fill='{colour}' stroke='{rim}' stroke-width='.5'/>"
            );
        }
    }

    fn colour(&self, polygon: &Polygon) -> &'static str {
        match (polygon.doors.first(), polygon.island, polygon.surface) {
            (Some(_), ..) if polygon.doors.iter().all(|&door| self.level.doors()[usize::from(door)].open) => {
                OPEN_DOOR
            }
            (Some(_), ..) => SHUT_DOOR,
            (None, 0, Some(surface)) => SURFACES[surface % SURFACES.len()],
            (None, 0, None) => LARGEST_ISLAND,
            (None, island, _) => OTHER_ISLANDS[(island - 1) % OTHER_ISLANDS.len()],
        }
    }

    /// The offset of the panel for the floor that is nearest to a point.
    fn offset_at(&self, at: Vec3) -> Vec2 {
        let floor = self.walker.nearest(at, 3.0).and_then(|near| self.walker.floor_number(near)).unwrap_or(0);
        self.offsets[floor.min(self.offsets.len() - 1)]
    }

    fn place(&self, at: Vec3) -> Vec2 {
        at.truncate() + self.offset_at(at)
    }

    /// Draws a line in the panel of each of its ends.
    fn line(&mut self, from: Vec3, to: Vec3, style: &str) {
        let mut offsets = vec![self.offset_at(from), self.offset_at(to)];
        offsets.dedup();
        for offset in offsets {
            self.picture.line([from, to].into_iter().map(|end| end.truncate() + offset), style);
        }
    }

    fn finish(self, title: &str) -> String {
        let mut key = vec![("largest island", LARGEST_ISLAND), ("other islands", OTHER_ISLANDS[0])];
        key.extend((self.offsets.len() > 1).then_some(("floors below", FLOORS_BELOW)));
        let mut is_drawn = vec![false; self.level.surfaces().len()];
        self.walker
            .polygons()
            .filter_map(|polygon| polygon.surface)
            .for_each(|surface| is_drawn[surface] = true);
        let surfaces = self.level.surfaces().iter().zip(SURFACES.into_iter().cycle()).zip(is_drawn);
        key.extend(
            surfaces
                .skip(1)
                .filter(|(_, is_drawn)| *is_drawn)
                .map(|((name, colour), _)| (name.as_str(), colour)),
        );
        if !self.level.doors().is_empty() {
            key.extend([("open door", OPEN_DOOR), ("shut door", SHUT_DOOR)]);
        }
        key.extend((!self.level.links().is_empty()).then_some(("link", LINK)));
        let size = self.level.bounds().size();
        self.picture.finish(&format!("{title}, {:.0} m by {:.0} m", size.x, size.y), &key)
    }
}

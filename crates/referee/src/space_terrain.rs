//! The ground of one space: where players start, what they can use, and what they can strike.
//!
//! A *place* is a point on which a player stands. On a level it has its height, because floors are stacked. A grid and
//! open ground have one floor, and there a place is at height 0.

use glam::{Vec2, Vec3};
use throng_level::Filter;
use throng_proto::game::{Vector, map};
use throng_spatial::{Area, Rect};
use throng_terrain::Terrain;

const DOOR_REACH_M: f32 = 3.0;
const LINK_REACH_M: f32 = 2.0;
/// Strikes are dealt, and doors are used, from this far above a place.
const CHEST: Vec3 = Vec3::Z;
/// A door's box must come this close to the height of a player's chest.
const DOOR_HEIGHT_REACH_M: f32 = 1.0;
/// On a level, how far from a wanted point a place is looked for.
const SEARCH_M: f32 = 32.0;

/// One space's walls, doors, obstacles and heights.
#[derive(Clone)]
pub struct SpaceTerrain {
    pub terrain: Terrain,
    pub map: String,
    /// The box in which players start.
    start: Area,
    /// On a level, a place from which every start can be reached, so that nobody starts on a roof.
    start_anchor: Option<Vec3>,
}

/// What the use button acts on.
pub enum Usable<'a> {
    Door {
        name: &'a str,
        is_open: bool,
    },
    /// A link of a level, with the place at which the link ends.
    Link(Vec3),
}

impl SpaceTerrain {
    pub fn new(map: String, terrain: Terrain, areas: &[map::Area]) -> SpaceTerrain {
        let named = areas.iter().find(|area| area.name.eq_ignore_ascii_case("start")).map(|area| {
            let (min, max) = (to_vec3(area.min), to_vec3(area.max));
            Area { rect: Rect::new(min.truncate(), max.truncate()), low_m: min.z, high_m: max.z }
        });
        let start_anchor = terrain.level().and_then(|level| {
            let walker = level.walker(0.0, Filter::OPEN);
            let in_area = named.and_then(|area| walker.nearest(area.centre(), SEARCH_M));
            in_area.or_else(|| walker.islands().first().map(|largest| largest.point))
        });
        let (min, size) = (terrain.bounds().min, terrain.bounds().size());
        let start = named.unwrap_or(Rect::new(min + 0.05 * size, min + 0.95 * size).into());
        SpaceTerrain { terrain, map, start, start_anchor }
    }

    /// The free place nearest to the point that is `fraction` of the way across the starting area.
    pub fn start(&self, fraction: Vec2, radius_m: f32) -> Vec3 {
        let at = self.start.rect.min + self.start.rect.size() * fraction;
        let Some(anchor) = self.start_anchor else { return self.free_near(at.extend(0.0), radius_m) };
        let (walker, anchor) = (self.terrain.walker(radius_m), self.free_near(anchor, radius_m));
        let floor = walker.place_in(self.start, at);
        let reachable = floor.filter(|&floor| walker.can_reach(anchor, floor));
        reachable
            .or_else(|| walker.nearest_reachable(anchor, floor.unwrap_or(at.extend(anchor.z)), SEARCH_M))
            .unwrap_or(anchor)
    }

    /// The corners of the part of the map that is within `within_m` of the starting area's middle, along both axes.
    pub fn box_round_start(&self, within_m: f32) -> (Vec3, Vec3) {
        let (bounds, centre) = (self.terrain.bounds(), self.start.rect.centre());
        let (low_m, high_m) =
            self.terrain.level().map_or((0.0, 0.0), |it| (it.bounds().min.z, it.bounds().max.z));
        (bounds.clamp(centre - within_m).extend(low_m), bounds.clamp(centre + within_m).extend(high_m))
    }

    pub fn free_near(&self, at: Vec3, radius_m: f32) -> Vec3 {
        let within_m = if self.terrain.is_level() { SEARCH_M } else { self.terrain.bounds().size().length() };
        self.terrain.walker(radius_m).nearest_free(at, within_m).or(self.start_anchor).unwrap_or(at)
    }

    /// The nearest door or link within reach of a place.
    pub fn usable_at(&self, at: Vec3, radius_m: f32) -> Option<Usable<'_>> {
        let (terrain, chest_m) = (&self.terrain, (at + CHEST).z);
        let doors = (0..terrain.door_count()).filter_map(|door| {
            let Area { rect, low_m, high_m } = terrain.doorway(door);
            let distance_m = rect.clamp(at.truncate()).distance(at.truncate());
            let is_in_reach =
                distance_m <= DOOR_REACH_M && (low_m - chest_m).max(chest_m - high_m) <= DOOR_HEIGHT_REACH_M;
            is_in_reach.then(|| {
                (distance_m, Usable::Door { name: terrain.door_name(door), is_open: terrain.is_open(door) })
            })
        });
        let links = terrain.level().into_iter().flat_map(|level| level.links());
        let ways = links.flat_map(|link| {
            [(link.from, link.to)].into_iter().chain(link.both_ways.then_some((link.to, link.from)))
        });
        let links =
            ways.filter(|(entry, _)| entry.distance(at) <= LINK_REACH_M).filter_map(|(entry, exit)| {
                let exit = terrain.walker(radius_m).nearest_free(exit, LINK_REACH_M)?;
                self.has_nothing_between(at, entry).then_some((entry.distance(at), Usable::Link(exit)))
            });
        doors.chain(links).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, usable)| usable)
    }

    /// The distance from a place to an NPC. Heights count only on a level.
    pub fn distance_m(&self, from: Vec3, to: Vec3) -> f32 {
        if self.terrain.is_level() { from.distance(to) } else { from.truncate().distance(to.truncate()) }
    }

    /// Whether no wall, floor, shut door or obstacle that blocks sight lies between two bodies.
    pub fn has_nothing_between(&self, from: Vec3, to: Vec3) -> bool {
        if self.terrain.is_level() {
            return self.terrain.sees(from + CHEST, to + CHEST);
        }
        self.terrain.sight_towards(from.truncate(), to.truncate()) == to.truncate()
    }

    /// A place with its height.
    pub fn point(&self, at: Vec3) -> Vec3 {
        if self.terrain.is_level() { at } else { at.with_z(self.terrain.height(at.truncate())) }
    }

    pub fn set_door(&mut self, name: &str, open: bool) {
        if let Some(door) = self.terrain.find_door(name) {
            self.terrain.set_door(door, open);
        }
    }
}

pub fn to_vec3(point: Option<Vector>) -> Vec3 {
    point.unwrap_or_default().into()
}

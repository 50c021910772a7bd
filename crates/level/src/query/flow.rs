//! The ways to one goal area, for any number of bodies.

use glam::{Vec2, Vec3};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use throng_spatial::{Area, Rect};

use super::funnel::{self, Turn};
use super::outward::{OutwardSearch, nearest_on};
use super::walk::Line;
use super::walker::Walker;
use crate::carve::shape::Shape;
use crate::geometry::{Box3, Corners, centre};
use crate::mesh::{Crossing, MeshPoint, SAME_FLOOR_M};

/// Ways end this far inside the goal area, so that a rounded position is inside too.
const INSET_M: f32 = 0.125;
/// How far rounding moves a position. It is half of a walk's tolerance, which leaves the other half for a leg's end.
const ROUNDING_M: f32 = 0.05;
/// A body this near to a corner stands at it.
const AT_CORNER_M: f32 = 0.08;
/// A body this near to the start of a link may take the link.
const AT_LINK_M: f32 = 0.25;
/// A leg looks this many polygons ahead, and tries to skip this many corners.
const LEG_POLYGONS: usize = 48;
const LEG_SHORTCUTS: usize = 8;
/// The most polygons that a field holds, which take about 40 MB.
const MAX_NODES: usize = 1 << 18;

/// One search outwards from a goal area. Each call must be given a walker with the same size, filter and breach costs.
///
/// Obstacles and doors may change between calls. A leg is then still clear, but may not be the best, and a body on a
/// polygon that is newer than the search may get none.
#[derive(Debug)]
pub struct FlowSearch {
    /// The first leads into the goal area. Each other leads as near as some bodies can get that are cut off from it.
    searches: Vec<OutwardSearch>,
    /// A point of the goal area in each of its zones.
    entries: Vec<Vec3>,
    /// The point that a body which is cut off tries to get near.
    centre: Vec3,
    dead_ends: Vec<DeadEnd>,
}

/// Where the bodies of one zone go, because they cannot reach the goal area.
#[derive(Debug)]
struct DeadEnd {
    /// A point in the zone. Unlike the zone's number, it outlasts changes to obstacles.
    from: Vec3,
    to: Vec3,
    search: usize,
}

/// One straight move along a way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leg {
    pub to: Vec3,
    pub end: LegEnd,
    /// Of the whole way that is left.
    pub cost_m: f32,
    /// Whether the way ends short of the goal area, because none leads into it.
    pub is_sealed: bool,
}

/// What is at the end of a leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LegEnd {
    /// The way goes on.
    Corner,
    /// The far end of the link with this index. The leg crosses the link.
    Link(u32),
    /// The obstacle with this id, which must be broken.
    Obstacle(u64),
    /// The goal area, or the nearest point to it if the goal is sealed.
    Finish,
}

impl FlowSearch {
    pub fn new(walker: Walker, goal: Area) -> FlowSearch {
        let half = (goal.rect.size() / 2.0 - INSET_M).max(Vec2::splat(ROUNDING_M));
        let shape = Shape::of_rect(Rect::new(goal.rect.centre() - half, goal.rect.centre() + half));
        let (mut goals, mut entries, mut zones) = (Vec::new(), Vec::new(), FxHashSet::default());
        walker.mesh.each_near(shape.bounds, |polygon| {
            let on_mesh = |point: Vec3| walker.mesh.point(polygon, point.truncate()).at;
            if let Some(part) = shape.overlap(walker.mesh.corners(polygon)).filter(|_| walker.allows(polygon))
                && goal.contains_height(on_mesh(centre(&part)).z)
            {
                entries.extend(zones.insert(walker.zones().of(polygon)).then(|| on_mesh(centre(&part))));
                goals.push((polygon, part.into_iter().map(on_mesh).collect::<Corners>()));
            }
        });
        let mut centre = goal.centre();
        if !goal.has_heights() {
            let lowest_m = entries.iter().map(|entry| entry.z).reduce(f32::min);
            centre.z = lowest_m.or_else(|| Some(walker.nearest(centre, f32::INFINITY)?.z)).unwrap_or(0.0);
        }
        FlowSearch {
            searches: vec![OutwardSearch::new(walker, goals, None)],
            entries,
            centre,
            dead_ends: Vec::new(),
        }
    }

    /// Searches on until the way from `from` is known. Returns the steps used, which never exceed `max_steps`.
    pub fn extend(&mut self, walker: Walker, from: Vec3, max_steps: u32) -> u32 {
        let Some(start) = walker.walk_start(from, from.truncate()).filter(|_| max_steps > 0) else {
            return 0;
        };
        let room = MAX_NODES.saturating_sub(self.node_count()) as u32;
        let near = polygons_at(walker, start);
        let search =
            self.search_for(walker, start, &near).unwrap_or_else(|| self.add_dead_end(walker, start));
        self.searches[search].run(walker, &near, max_steps.min(room))
    }

    /// Whether the search has used all the memory that it may.
    pub fn is_full(&self) -> bool {
        self.node_count() >= MAX_NODES
    }

    /// Contains every polygon that a known way depends on. `None` if a change anywhere may let a body nearer.
    pub fn bounds(&self) -> Option<Rect> {
        let Box3 { min, max } = self.searches[0].bounds;
        (self.dead_ends.is_empty() && !self.entries.is_empty())
            .then(|| Rect::new(min.truncate(), max.truncate()))
    }

    /// The next leg from `from`, and the steps used. There is none if the way is not yet known, or is blocked now.
    pub fn leg(&self, walker: Walker, from: Vec3) -> (Option<Leg>, u32) {
        let Some(start) = walker.walk_start(from, from.truncate()) else {
            return (Some(Leg { to: from, end: LegEnd::Finish, cost_m: 0.0, is_sealed: true }), 1);
        };
        let near = polygons_at(walker, start);
        let Some(number) = self.search_for(walker, start, &near) else { return (None, 1) };
        let search = &self.searches[number];
        // A corner belongs to several polygons. Starting from the farthest along makes every leg lead to a lower rank.
        let settled = near.iter().filter_map(|&polygon| search.settled(walker, polygon));
        let Some(first) = settled.min_by_key(|&index| search.node(index).rank) else { return (None, 1) };
        let ahead = WayAhead::new(walker, search, first, start.at);
        let (target, steps) = ahead.farthest_target(walker, start);
        let cost_m = search.cost_from(first, start.at);
        (target.map(|(to, end)| Leg { to, end, cost_m, is_sealed: number != 0 }), steps)
    }

    fn node_count(&self) -> usize {
        self.searches.iter().map(OutwardSearch::node_count).sum()
    }

    /// The index of the search that serves a body, unless the body is the first in its zone to be cut off.
    fn search_for(&self, walker: Walker, start: MeshPoint, near: &[u32]) -> Option<usize> {
        let connects =
            |&entry: &Vec3| walker.goal(entry).is_some_and(|it| walker.connects(start.polygon, it.polygon));
        if near.iter().any(|&polygon| self.searches[0].settled(walker, polygon).is_some())
            || self.entries.iter().any(connects)
        {
            return Some(0);
        }
        let zone = |polygon: u32| walker.zones().of(polygon).ok_or(polygon);
        let is_in_zone =
            |at: Vec3| walker.start(at).is_some_and(|it| zone(it.polygon) == zone(start.polygon));
        self.dead_ends.iter().find(|it| is_in_zone(it.from)).map(|it| it.search)
    }

    fn add_dead_end(&mut self, walker: Walker, start: MeshPoint) -> usize {
        let to = walker.nearest_connected(start.polygon, self.centre, f32::INFINITY).unwrap_or(start);
        let search =
            self.dead_ends.iter().find(|it| it.to == to.at).map_or(self.searches.len(), |it| it.search);
        if search == self.searches.len() {
            self.searches.push(OutwardSearch::new(walker, vec![(to.polygon, smallvec![to.at])], None));
        }
        self.dead_ends.push(DeadEnd { from: start.at, to: to.at, search });
        search
    }
}

/// The polygons that a body may be on, given that its position is rounded.
fn polygons_at(walker: Walker, start: MeshPoint) -> SmallVec<[u32; 32]> {
    let at = start.at.truncate();
    walker.flood(start.polygon, Line::new(at, at, ROUNDING_M)).polygons
}

/// The next few corners of a way.
struct WayAhead {
    /// The corners, and then the end. Their polygons may be gone.
    turns: Vec<Turn>,
    end: LegEnd,
    /// The link that starts at the end: its index, and its far end.
    link: Option<(u32, Vec3)>,
    /// Of a metre on the cheapest polygon up to each corner.
    least_costs: Vec<f32>,
}

impl WayAhead {
    fn new(walker: Walker, search: &OutwardSearch, first: u32, from: Vec3) -> WayAhead {
        let (mut corridor, mut costs) = (Vec::new(), Vec::new());
        let (mut last, mut end, mut link) = (from, LegEnd::Corner, None);
        for index in search.way(first) {
            let node = search.node(index);
            costs.push((
                node.polygon,
                costs.last().map_or(f32::INFINITY, |&(_, least)| least).min(node.cost_per_m),
            ));
            let Some(exit) = node.exit else {
                last = search.goal_point(index, from);
                end = LegEnd::Finish;
                break;
            };
            if let Crossing::Link(number) = exit.portal.crossing {
                (last, link) = (exit.portal.start, Some((number.into(), exit.portal.end)));
            } else if let Some(id) = exit.obstacle {
                (last, end) = (nearest_on(&exit.portal, from), LegEnd::Obstacle(id));
            } else if corridor.len() == LEG_POLYGONS {
                last = exit.nearest.at;
            } else {
                corridor.push((node.polygon, exit.portal));
                continue;
            }
            break;
        }
        let polygon = search.node(first).polygon;
        let start = walker.mesh.point(polygon, walker.mesh.nearest_in(polygon, from.truncate()));
        let (last_polygon, least_cost) = costs[costs.len() - 1];
        let mut turns = Vec::new();
        funnel::pull(start, &corridor, MeshPoint { polygon: last_polygon, at: last }, &mut turns);
        turns.remove(0);
        let cost_at =
            |turn: &Turn| costs.iter().find(|it| it.0 == turn.point.polygon).map_or(least_cost, |it| it.1);
        WayAhead { least_costs: turns.iter().map(cost_at).collect(), turns, end, link }
    }

    /// The end of the longest leg that is clear on today's mesh, and the steps used.
    fn farthest_target(&self, walker: Walker, start: MeshPoint) -> (Option<(Vec3, LegEnd)>, u32) {
        let (last, point) = (self.turns.len() - 1, |turn: usize| self.turns[turn].point.at);
        let gap_m = |turn: usize| point(turn).truncate().distance(start.at.truncate());
        if let Some((link, landing)) = self.link.filter(|_| (0..=last).all(|turn| gap_m(turn) <= AT_LINK_M)) {
            return (walker.is_free(landing).then_some((landing, LegEnd::Link(link))), 1);
        }
        let mut steps = 1;
        let mut arrival = |turn: usize, tolerance_m: f32, max_cost: f32| {
            let to = point(turn);
            let flood =
                walker.flood(start.polygon, Line::new(start.at.truncate(), to.truncate(), tolerance_m));
            steps += flood.polygons.len() as u32;
            let end = walker.mesh.point(flood.arrival?, to.truncate());
            let is_as_cheap = flood.polygons.iter().all(|&polygon| walker.cost(polygon) <= max_cost);
            (is_as_cheap && (end.at.z - to.z).abs() <= SAME_FLOOR_M).then_some((turn, end))
        };
        let next = (0..last).find(|&turn| gap_m(turn) > AT_CORNER_M).unwrap_or(last);
        // The search may pass on the wrong side of a vertex in open ground, so later corners may be in a straight line too.
        let shortcuts = (next + 1..=last).take(LEG_SHORTCUTS);
        let target = shortcuts.map_while(|turn| arrival(turn, ROUNDING_M, self.least_costs[turn])).last();
        let target = target.or_else(|| arrival(next, super::TOLERANCE_M, f32::INFINITY));
        let target = target.or_else(|| arrival(0, super::TOLERANCE_M, f32::INFINITY));
        let end = |turn: usize| if turn == last { self.end } else { LegEnd::Corner };
        (target.map(|(turn, point)| (walker.on_ground(point), end(turn))), steps)
    }
}

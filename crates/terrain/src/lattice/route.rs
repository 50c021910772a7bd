//! Turns a chain of patches into straight legs, up to the first obstacle that must be broken.

use glam::IVec2;
use throng_spatial::{Obstacle, Vec2};

use super::patch::Patch;
use super::{Lattice, PatchSearch};

/// A body stands at an obstacle if it is at most this far beyond its clearance, which allows for a step of the lattice.
const STANDING_M: f64 = 0.22;

struct Waypoint {
    patch: Patch,
    at: IVec2,
    cost_m: f64,
}

/// A chain of patches, and how far along it a body has got.
pub(crate) struct Route {
    waypoints: Vec<Waypoint>,
    /// The obstacle at which the route ends.
    pub breach: Option<Obstacle>,
    /// Where the body is, its anchor, and the waypoint whose patch contains the anchor.
    position: Vec2,
    point: IVec2,
    index: usize,
}

impl Route {
    /// `visits` lead from the patch that contains `anchor`. `end` is a point of the last patch, if not the search's own.
    pub fn new(
        lattice: &mut Lattice,
        search: &PatchSearch,
        visits: impl Iterator<Item = u32>,
        (position, anchor): (Vec2, IVec2),
        end: Option<IVec2>,
    ) -> Route {
        let mut route = Route { waypoints: Vec::new(), breach: None, position, point: anchor, index: 0 };
        for index in visits {
            let (visit, patch) = (search.visit(index), search.patch(index));
            // An old search may list obstacles that have fallen since.
            let standing = search.cover(index).iter().filter_map(|&id| lattice.walker.terrain.obstacle(id));
            if standing.clone().next().is_some() {
                let stand = route.end_before(&patch).map_or(position, |point| lattice.raster.position(point));
                route.breach = standing.min_by_key(|obstacle| obstacle.distance_m(stand).to_bits()).copied();
                break;
            }
            route.waypoints.push(Waypoint { patch, at: visit.at, cost_m: visit.cost_m });
        }
        if let (Some(last), Some(end), None) = (route.waypoints.last_mut(), end, route.breach) {
            last.at = end;
        }
        lattice.spend(route.waypoints.len() as u32 / 4);
        route
    }

    /// Moves the last waypoint to the edge of its patch, next to `covered`, and returns it.
    fn end_before(&mut self, covered: &Patch) -> Option<IVec2> {
        let last = self.waypoints.last_mut()?;
        let exits = last.patch.crossings(covered, last.at).into_iter().map(|(exit, _)| exit);
        last.at = exits.min_by_key(|exit| exit.distance_squared(last.at))?;
        Some(last.at)
    }

    /// The obstacle to strike, if the body has come near enough to it.
    pub fn reached_breach(&self, lattice: &Lattice) -> Option<u64> {
        let within_m = lattice.raster.clearance_m + STANDING_M;
        let is_near = |obstacle: &Obstacle| f64::from(obstacle.distance_m(self.position)) <= within_m;
        self.breach.filter(|it| it.health.is_some() && is_near(it)).map(|it| it.id)
    }

    /// The position of the route's last point, unless the route starts at its obstacle.
    pub fn end(&self, lattice: &Lattice) -> Option<Vec2> {
        self.waypoints.last().map(|last| lattice.raster.position(last.at))
    }

    /// The search's cost for the patch that the body is in.
    pub fn cost_m(&self) -> f64 {
        self.waypoints.get(self.index).map_or(0.0, |waypoint| waypoint.cost_m)
    }

    /// Moves the body by the longest straight walk that is found, and returns where that ends. `None` at the route's
    /// end, or if the terrain has changed and blocks the route.
    pub fn next_leg(&mut self, lattice: &mut Lattice) -> Option<Vec2> {
        if self.end(lattice)? == self.position {
            return None;
        }
        let (point, index) = (self.farthest_waypoint(lattice))
            .or_else(|| self.farthest_point(lattice))
            // A body that does not fit where it is gets clear by a move to its anchor.
            .or_else(|| {
                (lattice.raster.position(self.point) != self.position).then_some((self.point, self.index))
            })?;
        (self.position, self.point, self.index) = (lattice.raster.position(point), point, index);
        Some(self.position)
    }

    /// Tries the last waypoint, then waypoints at doubling distances, and then bisects.
    fn farthest_waypoint(&self, lattice: &mut Lattice) -> Option<(IVec2, usize)> {
        let last = self.waypoints.len() - 1;
        let mut is_clear =
            |index: usize| lattice.is_clear(self.position, lattice.raster.position(self.waypoints[index].at));
        if is_clear(last) {
            return Some((self.waypoints[last].at, last));
        }
        // One waypoint behind a post should not end the leg, so the doubling stops only at a second failure.
        let (mut clear, mut failures, mut stride) = (self.index, Vec::new(), 1);
        while self.index + stride < last && failures.len() < 2 {
            if is_clear(self.index + stride) {
                clear = self.index + stride;
                failures.clear();
            } else {
                failures.push(self.index + stride);
            }
            stride *= 2;
        }
        let mut blocked = failures.first().copied().unwrap_or(last);
        while clear + 1 < blocked {
            let middle = clear.midpoint(blocked);
            *(if is_clear(middle) { &mut clear } else { &mut blocked }) = middle;
        }
        (clear > self.index).then(|| (self.waypoints[clear].at, clear))
    }

    /// Follows the lattice itself, into the next patch or to the end of the last.
    fn farthest_point(&self, lattice: &mut Lattice) -> Option<(IVec2, usize)> {
        let Waypoint { patch, at, .. } = self.waypoints[self.index];
        let next = self.waypoints.get(self.index + 1);
        let crossings = next.map_or_else(|| vec![(at, at)], |next| patch.crossings(&next.patch, self.point));
        let walk = patch.walk(self.point, crossings.iter().map(|&(exit, _)| exit));
        let exit = walk.last().copied().unwrap_or(self.point);
        let entry =
            crossings.iter().find(|it| it.0 == exit && next.is_some()).map(|it| (it.1, self.index + 1));
        let mut points = entry.into_iter().chain(walk.into_iter().rev().map(|point| (point, self.index)));
        points.find(|&(point, _)| lattice.is_clear(self.position, lattice.raster.position(point)))
    }
}

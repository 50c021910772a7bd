//! Anchors: the lattice points by which a position joins the lattice.

use glam::IVec2;
use throng_spatial::Vec2;

use super::{Lattice, PITCH_M, point_at};
use crate::obstacles::points_between;
use crate::reachability::MAX_DOOR_DEPTH;

/// A body that fits in a gap too narrow for the lattice looks this far for a point.
const MAX_GAP_M: f64 = 4.0;
/// Further anchors are looked for this much farther away than the first, plus the body's width.
const FURTHER_M: f64 = 1.5;
const MAX_ANCHORS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    /// May be caught in an obstacle or a shut door, and then leaves on any side.
    Start,
    Goal,
}

impl Lattice<'_> {
    /// The anchors of a path between two positions, or `None` if no path exists.
    pub fn ends(&mut self, from: Vec2, to: Vec2) -> Option<(IVec2, IVec2)> {
        let (start, goal) = (self.anchor(from, End::Start)?, self.anchor(to, End::Goal)?);
        if self.are_connected(start, goal) {
            return Some((start, goal));
        }
        let (starts, goals) = (self.anchors(from, start, End::Start), self.anchors(to, goal, End::Goal));
        let mut pairs = starts.iter().flat_map(|&start| goals.iter().map(move |&goal| (start, goal)));
        pairs.find(|&(start, goal)| self.are_connected(start, goal))
    }

    /// The nearest free point that a body at `at` can get to. For a walker that breaches, a position with no such point
    /// has a covered point instead, as in a hut that is too small for the walker.
    pub fn anchor(&mut self, at: Vec2, end: End) -> Option<IVec2> {
        let bounds = self.walker.terrain.bounds();
        let at =
            Some(at).filter(|at| at.is_finite() && (bounds.contains(*at) || self.is_on_open_ground()))?;
        let at = bounds.clamp(at);
        self.free_anchor(at, end).or_else(|| {
            let point = point_at(at);
            (self.walker.can_breach() && self.patch_at(point)?.cover != 0).then_some(point)
        })
    }

    fn is_on_open_ground(&self) -> bool {
        self.walker.terrain.grid().is_none()
    }

    fn free_anchor(&mut self, at: Vec2, end: End) -> Option<IVec2> {
        let (raster, low) = (self.raster, point_at(at - (PITCH_M / 2.0) as f32));
        for point in [point_at(at)].into_iter().chain(points_between(low, low + 1)) {
            if self.is_free(point) && self.is_clear(at, raster.position(point)) {
                return Some(point);
            }
        }
        if self.is_clear(at, at) {
            return self.nearest(at, MAX_GAP_M, |_, _| true, |lattice, to| lattice.is_clear(at, to));
        }
        let within_m = match (end, self.caught_depth_m(at)) {
            (End::Goal, Some(_)) => return None,
            // Far enough to get out of a corner.
            (End::Goal, None) => 1.5 * raster.clearance_m + 0.75,
            (End::Start, depth_m) => depth_m.unwrap_or(0.0) + 2.0 * raster.clearance_m + MAX_GAP_M,
        };
        self.nearest(at, within_m, |_, _| true, |lattice, to| lattice.can_escape(at, to))
    }

    /// `first`, and an anchor in each other component nearby. The tip of a wedge may have points that are connected to
    /// nothing, and a caught body has a component on each side.
    pub fn anchors(&mut self, at: Vec2, first: IVec2, end: End) -> Vec<IVec2> {
        let at = self.walker.terrain.bounds().clamp(at);
        let is_caught = end == End::Start && self.caught_depth_m(at).is_some();
        let first_m = f64::from(self.raster.position(first).distance(at));
        let within_m = first_m + 2.0 * self.raster.clearance_m + FURTHER_M;
        let mut anchors = vec![first];
        while anchors.len() < MAX_ANCHORS {
            let known: Vec<_> = anchors.iter().map(|&anchor| self.component_at(anchor)).collect();
            let is_new = |lattice: &mut Self, point| !known.contains(&lattice.component_at(point));
            let can_go = |lattice: &mut Self, to| {
                if is_caught { lattice.can_escape(at, to) } else { lattice.is_clear(at, to) }
            };
            let Some(next) = self.nearest(at, within_m, is_new, can_go) else { break };
            anchors.push(next);
        }
        anchors
    }

    /// At most how deep the body's centre is inside an obstacle or a shut door, if it is inside one.
    fn caught_depth_m(&self, at: Vec2) -> Option<f64> {
        let terrain = self.walker.terrain;
        let in_door = terrain.body(0.0).filter(|body| body.shut_doors_at(at).next().is_some());
        let in_obstacle = || terrain.ground_obstacles()?.nearest(at, 0.0, |_| true);
        (in_door.map(|body| MAX_DOOR_DEPTH * body.map.cell_m))
            .or_else(|| in_obstacle().map(|(distance_m, _)| -distance_m))
    }

    fn can_escape(&self, from: Vec2, to: Vec2) -> bool {
        let (terrain, radius_m) = (self.walker.terrain, self.walker.radius_m());
        terrain
            .body(radius_m)
            .is_none_or(|body| body.leaving_doors(from, |body| body.centre_can_pass(from, to)))
            && terrain.ground_obstacles().is_none_or(|obstacles| obstacles.can_escape(from, to, radius_m))
    }
}

//! Where a body can get to. These queries look at zones, and need no search for a path.

use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::walker::Walker;
use crate::limits::MAX_SIDE_M;
use crate::mesh::{MeshPoint, SAME_FLOOR_M, separation_squared};

impl Walker<'_> {
    /// Whether a search with unlimited steps would find a complete path.
    pub fn can_reach(self, from: Vec3, to: Vec3) -> bool {
        self.start(from).zip(self.goal(to)).is_some_and(|(from, to)| self.connects(from.polygon, to.polygon))
    }

    /// The nearest point where the body may stand. The first metre of height does not count as distance.
    pub fn nearest(self, at: Vec3, within_m: f32) -> Option<Vec3> {
        self.nearest_accepted(at, within_m, |_| true).map(|point| self.on_ground(point))
    }

    /// The point nearest to `at` that a body at `from` can reach.
    pub fn nearest_reachable(self, from: Vec3, at: Vec3, within_m: f32) -> Option<Vec3> {
        self.nearest_connected(self.start(from)?.polygon, at, within_m).map(|point| self.on_ground(point))
    }

    pub(super) fn nearest_connected(self, start: u32, at: Vec3, within_m: f32) -> Option<MeshPoint> {
        let mut known: SmallVec<[(Option<u32>, bool); 8]> = SmallVec::new();
        self.nearest_accepted(at, within_m, |polygon| {
            let zone = self.zones().of(polygon);
            known.iter().find(|it| it.0 == zone).map(|it| it.1).unwrap_or_else(|| {
                known.push((zone, self.connects(start, polygon)));
                known[known.len() - 1].1
            })
        })
    }

    /// Looks in growing circles, so that the work depends on the distance found and not on `within_m`.
    fn nearest_accepted(
        self,
        at: Vec3,
        within_m: f32,
        mut accepts: impl FnMut(u32) -> bool,
    ) -> Option<MeshPoint> {
        if !at.is_finite() || within_m.is_nan() {
            return None;
        }
        let (within_m, mut radius_m) = (within_m.clamp(0.0, 16.0 * MAX_SIDE_M), 2.0_f32);
        loop {
            radius_m = radius_m.min(within_m);
            let is_wanted = |polygon| self.allows(polygon) && accepts(polygon);
            let found = self.mesh.nearest(at, radius_m, radius_m + SAME_FLOOR_M, is_wanted);
            match found.filter(|point| separation_squared(at, point.at).sqrt() <= radius_m + 0.01) {
                None if radius_m < within_m => radius_m *= 4.0,
                found => return found,
            }
        }
    }

    /// Whether any way leads from one polygon to another, which no obstacle may cover.
    pub(super) fn connects(self, from: u32, to: u32) -> bool {
        let Some(goal) = self.zones().of(to) else { return false };
        match self.zones().of(from) {
            Some(start) => self.zones_connect([start, goal]),
            None => self.zones_around(from).into_iter().any(|start| self.zones_connect([start, goal])),
        }
    }

    /// The zones that a body can get out into, from a polygon under an obstacle.
    fn zones_around(self, start: u32) -> FxHashSet<u32> {
        let (mut stack, mut seen, mut around) =
            (vec![start], FxHashSet::from_iter([start]), FxHashSet::default());
        while let Some(polygon) = stack.pop() {
            for portal in self.mesh.portals(polygon) {
                if self.may_pass(polygon, portal) && seen.insert(portal.to) {
                    match self.zones().of(portal.to) {
                        Some(zone) => _ = around.insert(zone),
                        None => stack.push(portal.to),
                    }
                }
            }
        }
        around
    }

    fn zones_connect(self, ends: [u32; 2]) -> bool {
        let [start, goal] = ends.map(|zone| self.mesh.base.zones.get(self.zones().base(zone)));
        if ends[0] == ends[1] || start.island != goal.island {
            return ends[0] == ends[1];
        }
        let is_all_open = || {
            self.mesh.carving.is_none()
                && !self.filter.shut.contains(&true)
                && self.filter.costs.iter().all(|cost| cost.is_finite())
        };
        (start.walking_group == goal.walking_group && is_all_open()) || self.floods_meet(ends)
    }

    /// Floods forwards from the start's zone and backwards from the goal's, in turn. So a shut room costs only as
    /// much as the room has zones, however large the rest of the level is.
    fn floods_meet(self, ends: [u32; 2]) -> bool {
        let (zones, own) = (self.zones(), &self.mesh.base.zones);
        let mut queues: [SmallVec<[u32; 16]>; 2] = ends.map(|zone| smallvec![zone]);
        let mut sides: FxHashMap<u32, usize> = ends.into_iter().zip(0..).collect();
        for turn in 0.. {
            let side = turn % 2;
            let Some(&zone) = queues[side].get(turn / 2) else { break };
            for passage in zones.passages(zone, side) {
                let polygons = [zone, passage.zone].map(|zone| own.get(zones.base(zone)).polygon);
                if (passage.is_link && !self.filter.links)
                    || !self.may_enter(polygons[side], polygons[1 - side])
                {
                    continue;
                }
                match sides.insert(passage.zone, side) {
                    None => queues[side].push(passage.zone),
                    Some(other) if other != side => return true,
                    Some(_) => {}
                }
            }
        }
        false
    }
}

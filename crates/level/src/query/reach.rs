//! Where a body can get to. These queries look at zones, and never search among polygons.

use glam::Vec3;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::walker::Walker;
use crate::limits::MAX_SIDE_M;
use crate::mesh::{SAME_FLOOR_M, separation_squared};

impl Walker<'_> {
    /// Whether a search with unlimited steps would find a complete path.
    pub fn can_reach(self, from: Vec3, to: Vec3) -> bool {
        self.start(from).zip(self.goal(to)).is_some_and(|(from, to)| self.connects(from.polygon, to.polygon))
    }

    /// The nearest point where the body may stand. The first metre of height does not count as distance.
    pub fn nearest(self, at: Vec3, within_m: f32) -> Option<Vec3> {
        self.nearest_accepted(at, within_m, |_| true)
    }

    /// The point nearest to `at` that a body at `from` can reach.
    pub fn nearest_reachable(self, from: Vec3, at: Vec3, within_m: f32) -> Option<Vec3> {
        let start = self.start(from)?.polygon;
        let mut known: SmallVec<[(u32, bool); 8]> = SmallVec::new();
        self.nearest_accepted(at, within_m, |polygon| {
            let zone = self.mesh.zones.of(polygon);
            known.iter().find(|it| it.0 == zone).map(|it| it.1).unwrap_or_else(|| {
                known.push((zone, self.connects(start, polygon)));
                known[known.len() - 1].1
            })
        })
    }

    /// Looks in growing circles, so that the work depends on the distance found and not on `within_m`.
    fn nearest_accepted(self, at: Vec3, within_m: f32, mut accepts: impl FnMut(u32) -> bool) -> Option<Vec3> {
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
                found => return found.map(|point| self.on_ground(point)),
            }
        }
    }

    /// Whether any way leads from one polygon to another.
    pub(super) fn connects(self, from: u32, to: u32) -> bool {
        let zones = &self.mesh.zones;
        let ends = [from, to].map(|polygon| zones.of(polygon));
        let [start, goal] = ends.map(|zone| zones.get(zone));
        if ends[0] == ends[1] || start.island != goal.island {
            return ends[0] == ends[1];
        }
        let is_all_open =
            || !self.filter.shut.contains(&true) && self.filter.costs.iter().all(|cost| cost.is_finite());
        (start.walking_group == goal.walking_group && is_all_open()) || self.floods_meet(ends)
    }

    /// Floods forwards from the start's zone and backwards from the goal's, in turn. So a shut room costs only as
    /// much as the room has zones, however large the rest of the level is.
    fn floods_meet(self, ends: [u32; 2]) -> bool {
        let zones = &self.mesh.zones;
        let mut queues: [SmallVec<[u32; 16]>; 2] = ends.map(|zone| smallvec![zone]);
        let mut sides: FxHashMap<u32, usize> = ends.into_iter().zip(0..).collect();
        for turn in 0.. {
            let side = turn % 2;
            let Some(&zone) = queues[side].get(turn / 2) else { break };
            for passage in [&zones.exits, &zones.entrances][side].get(zone) {
                let polygons = [zone, passage.zone].map(|zone| zones.get(zone).polygon);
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

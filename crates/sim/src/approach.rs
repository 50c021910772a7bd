//! Finds the cheapest place from which an NPC could strike a target, and judges whether the way there is worth taking.

use std::f32::consts::TAU;

use throng_spatial::{Vec2, Vec3};
use throng_terrain::Pathfinder;

use crate::nav::{FoundPath, Nav, SCAN_STEPS};
use crate::state::path::PathStatus;

/// Places are tried in this many directions round the target.
const DIRECTIONS: u8 = 16;
/// A path may be longer than the straight line by this many times the leash.
const DETOUR_PER_LEASH: f32 = 1.5;
/// With no place to strike from, the NPC looks this far from the target for the nearest place that it can reach.
const NEAREST_WITHIN_M: f32 = 128.0;

/// An NPC's way to one target.
#[derive(Clone, Copy)]
pub struct Approach {
    /// The NPC's feet.
    pub from: Vec3,
    pub radius_m: f32,
    /// The target's feet.
    pub target: Vec3,
    pub reach_m: f32,
    pub home: Vec2,
    /// May be infinite.
    pub leash_m: f32,
    /// Whether a way that leaves the leash is acceptable when there is no other. An NPC goes after its own target as it
    /// would on open ground, until the leash ends the fight. It starts no fight that needs such a way.
    pub may_leave_leash: bool,
}

impl Approach {
    /// Whether the NPC could strike the target if it stood at `place`, on its own floor.
    #[inline]
    pub fn can_strike_from(&self, nav: &Nav, place: Vec2) -> bool {
        let feet = place.extend(nav.height(place) + nav.above_ground_m(self.from));
        nav.can_strike(feet, self.target, self.reach_m)
    }

    /// Where a straight walk towards the target ends, if the NPC could strike from there. This needs no search.
    #[inline]
    pub fn straight_place(&self, nav: &Nav) -> Option<Vec2> {
        Some(self.straight_end(nav)).filter(|&end| self.can_strike_from(nav, end))
    }

    pub fn straight_end(&self, nav: &Nav) -> Vec2 {
        nav.walk_towards(self.from.truncate(), self.target.truncate(), self.radius_m)
    }

    /// The cheapest acceptable path to a place to strike from. Without such a path, the result leads as near to the target
    /// as possible, and its status is `Near` or `Blocked`.
    pub fn plan(&self, nav: &Nav, pathfinder: &mut Pathfinder, max_steps: u32) -> FoundPath {
        let (from, target, mut steps) = (self.from.truncate(), self.target.truncate(), SCAN_STEPS);
        let mut search = |goal: Vec2| {
            let found =
                nav.find_exact_path(pathfinder, from, goal, self.radius_m, max_steps.saturating_sub(steps));
            steps += found.steps;
            found
        };
        let nearest = nav.nearest_reachable(from, target, self.radius_m, NEAREST_WITHIN_M);
        let ring = self.places_on_rings(nav);
        let straight = ring.iter().find(|&&place| nav.can_walk(from, place, self.radius_m));
        let straight =
            straight.map(|&place| FoundPath { status: PathStatus::Complete, corners: vec![place], steps: 0 });
        let mut best = straight.and_then(|path| Some((self.cost_m(nav, &path)?, path)));
        let close = nearest.filter(|&place| self.can_strike_from(nav, place));
        // The way to the target itself passes some place to strike from, and stays good while the target moves.
        for goal in close.into_iter().chain(ring.first().copied()) {
            let cheapest_m = ring.first().map_or(0.0, |place| place.distance(from));
            if best.as_ref().is_none_or(|&(cost_m, _)| cost_m > 1.2 * cheapest_m + 1.0) {
                let path = search(goal);
                if let Some(cost_m) =
                    self.cost_m(nav, &path).filter(|&it| best.as_ref().is_none_or(|best| it < best.0))
                {
                    best = Some((cost_m, path));
                }
            }
        }
        let path = best.map(|(_, path)| path).unwrap_or_else(|| {
            let near = nearest.filter(|_| close.is_none() && ring.is_empty()).map(&mut search);
            let straight =
                || FoundPath { status: PathStatus::Near, corners: vec![self.straight_end(nav)], steps: 0 };
            near.filter(|path| self.cost_m(nav, path).is_some()).unwrap_or_else(straight).falling_short(0)
        });
        FoundPath { steps: steps.min(max_steps), ..path }
    }

    /// Reachable places round the target from which the NPC could strike, nearest to the NPC first.
    fn places_on_rings(&self, nav: &Nav) -> Vec<Vec2> {
        let (from, target) = (self.from.truncate(), self.target.truncate());
        let rise_m = nav.above_ground_m(self.target) - nav.above_ground_m(self.from);
        let ring_m = (self.reach_m * self.reach_m - rise_m * rise_m).max(0.0).sqrt();
        let towards_npc = (from - target).normalize_or(Vec2::X);
        let directions = (0..DIRECTIONS)
            .map(|it| Vec2::from_angle(TAU * f32::from(it) / f32::from(DIRECTIONS)).rotate(towards_npc));
        let mut places: Vec<Vec2> =
            directions.flat_map(|it| [0.97, 0.6].map(|share| target + it * ring_m * share)).collect();
        places.retain(|&place| {
            nav.is_free(place, self.radius_m)
                && self.can_strike_from(nav, place)
                && nav.can_reach(from, place, self.radius_m)
        });
        places.sort_by(|a, b| a.distance_squared(from).total_cmp(&b.distance_squared(from)));
        places
    }

    /// The length of a path up to the first place to strike from, with a penalty if that much of the path leaves the
    /// leash. `None` if the path is not acceptable.
    fn cost_m(&self, nav: &Nav, path: &FoundPath) -> Option<f32> {
        let (start, target) = (self.from.truncate(), self.target.truncate());
        let (mut at, mut length_m, mut leaves_leash) = (start, 0.0, false);
        for &corner in &path.corners {
            let samples = (at.distance(corner) / (self.reach_m / 8.0).max(1.0)).ceil().max(1.0) as u32;
            let mut points = (1..=samples).map(|sample| at.lerp(corner, sample as f32 / samples as f32));
            let strike_place = points.find(|&point| self.can_strike_from(nav, point));
            let next = strike_place.unwrap_or(corner);
            (length_m, at) = (length_m + at.distance(next), next);
            leaves_leash |= at.distance(self.home) > self.leash_m;
            if strike_place.is_some() {
                break;
            }
        }
        length_m += (at.distance(target) - self.reach_m).max(0.0);
        let (detour_m, max_detour_m) = (length_m - start.distance(target), DETOUR_PER_LEASH * self.leash_m);
        // With this penalty, every acceptable way within the leash is cheaper.
        let penalty_m = if leaves_leash { max_detour_m } else { 0.0 };
        (path.status != PathStatus::Blocked
            && detour_m <= max_detour_m
            && (self.may_leave_leash || !leaves_leash))
            .then_some(length_m + penalty_m)
    }
}

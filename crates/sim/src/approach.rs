//! Finds the cheapest place from which an NPC could strike a target, and judges whether the way there is worth taking.

use std::f32::consts::TAU;

use throng_spatial::{Vec2, Vec3};
use throng_terrain::{Corner, Pathfinder, Walker};

use crate::nav::{FoundPath, Nav, SCAN_STEPS, find_exact_path, is_same_floor};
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
    /// The target's feet.
    pub target: Vec3,
    /// The place under the target.
    pub target_place: Vec3,
    pub reach_m: f32,
    pub home: Vec3,
    /// May be infinite.
    pub leash_m: f32,
    /// Whether a way that leaves the leash is acceptable when there is no other. An NPC goes after its own target as it
    /// would on open ground, until the leash ends the fight. It starts no fight that needs such a way.
    pub may_leave_leash: bool,
}

impl Approach {
    /// Whether the NPC could strike the target if it stood at `place`, on its own floor.
    #[inline]
    pub fn can_strike_from(&self, nav: &Nav, place: Vec3) -> bool {
        nav.can_strike(nav.feet_at(place, self.from), self.target, self.reach_m)
    }

    /// Where a straight walk towards the target ends, if the NPC could strike from there. This needs no search.
    #[inline]
    pub fn straight_place(&self, nav: &Nav, walker: Walker) -> Option<Vec3> {
        let end = walker.walk_towards(self.from, self.target.truncate());
        let is_cheap = || !nav.is_level() || walker.should_walk_straight(self.from, end);
        (self.can_strike_from(nav, end) && is_cheap()).then_some(end)
    }

    /// The cheapest acceptable path to a place to strike from. Without such a path, the result leads as near to the target
    /// as possible, and its status is `Near` or `Blocked`.
    pub fn plan(&self, nav: &Nav, walker: Walker, pathfinder: &mut Pathfinder, max_steps: u32) -> FoundPath {
        let (from, mut steps) = (nav.place_of(self.from), SCAN_STEPS);
        let mut search = |goal: Vec3| {
            let found = find_exact_path(walker, pathfinder, from, goal, max_steps.saturating_sub(steps));
            steps += found.steps;
            found
        };
        let straight_to = |place: Vec3, status| FoundPath { status, corners: vec![place.into()], steps: 0 };
        let nearest = walker.nearest_reachable(from, self.target_place, NEAREST_WITHIN_M);
        let nearest = nearest.filter(|&place| walker.can_return(from, place));
        let ring = self.places_on_rings(nav, walker);
        let straight = ring.iter().find(|&&place| walker.should_walk_straight(from, place));
        let straight = straight.map(|&place| straight_to(place, PathStatus::Complete));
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
                || straight_to(walker.walk_towards(from, self.target.truncate()), PathStatus::Near);
            near.filter(|path| self.cost_m(nav, path).is_some()).unwrap_or_else(straight).falling_short(0)
        });
        FoundPath { steps: steps.min(max_steps), ..path }
    }

    /// Places round the target that the NPC could reach, strike from and leave again, nearest to the NPC first.
    fn places_on_rings(&self, nav: &Nav, walker: Walker) -> Vec<Vec3> {
        let (from, target) = (nav.place_of(self.from), self.target_place);
        let towards_npc = (from - target).truncate().normalize_or(Vec2::X);
        let directions = (0..DIRECTIONS)
            .map(|it| Vec2::from_angle(TAU * f32::from(it) / f32::from(DIRECTIONS)).rotate(towards_npc));
        // An NPC may also strike from its own floor, as at a target on a balcony.
        let floors = [Some(target.z), (!is_same_floor(from, target)).then_some(from.z)];
        let mut places = Vec::new();
        for floor_m in floors.into_iter().flatten() {
            let rise_m = match nav.is_level() {
                true => self.target.z - floor_m,
                false => nav.above_ground_m(self.target) - nav.above_ground_m(self.from),
            };
            let ring_m = (self.reach_m * self.reach_m - rise_m * rise_m).max(0.0).sqrt();
            let ring = directions
                .clone()
                .flat_map(|it| [0.97, 0.6].map(|share| target.truncate() + it * ring_m * share));
            places.extend(ring.filter_map(|point| walker.nearest_floor(point.extend(floor_m))));
        }
        places.retain(|&place| {
            self.can_strike_from(nav, place)
                && walker.can_reach(from, place)
                && walker.can_return(from, place)
        });
        places.sort_by(|a, b| a.distance_squared(from).total_cmp(&b.distance_squared(from)));
        places
    }

    /// The length of a path up to the first place to strike from, with a penalty if that much of the path leaves the
    /// leash. `None` if the path is not acceptable.
    fn cost_m(&self, nav: &Nav, path: &FoundPath) -> Option<f32> {
        let (start, target) = (nav.place_of(self.from), self.target_place);
        let (mut at, mut length_m, mut leaves_leash) = (start, 0.0, false);
        for &Corner { at: corner, link } in &path.corners {
            let samples = (at.distance(corner) / (self.reach_m / 8.0).max(1.0)).ceil().max(1.0) as u32;
            // No NPC strikes from a link.
            let first = if link.is_some() { samples } else { 1 };
            let mut points = (first..=samples).map(|sample| at.lerp(corner, sample as f32 / samples as f32));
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

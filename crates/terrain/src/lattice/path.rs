//! Paths among obstacles.

use glam::IVec2;
use throng_spatial::Vec2;

use super::{End, Lattice, PatchSearch, Route};
use crate::body::snap;
use crate::{Outcome, Path};

/// A long path round a grid's walls is left this far before an obstacle, and joined again this far after it.
const DETOUR_M: f32 = 24.0;
/// The spacing of the places at which such a path may be left or joined, and how many are tried for joining it.
const SAMPLE_M: f32 = 8.0;
const MAX_SAMPLES: usize = 32;
/// How many components ahead along a coarse route each short search aims.
const COMPONENTS_PER_SEARCH: usize = 4;
/// How many times the distance that a corner may move is halved.
const BISECTIONS: u32 = 5;

impl Lattice<'_> {
    /// Finds a path. `among_walls` searches as if there were no obstacles, within the steps that it is given. That search
    /// is faster and goes farther, so its path is taken if no obstacle is in the way.
    pub fn find_path(
        &mut self,
        (from, to): (Vec2, Vec2),
        max_steps: u32,
        among_walls: impl FnOnce(u32) -> Path,
    ) -> Path {
        let none = Path { outcome: Outcome::None, points: Vec::new(), steps: 0 };
        let plain = among_walls(max_steps / 2);
        if plain.outcome == Outcome::None {
            return none;
        }
        let Some(ends) = self.ends(from, to) else { return none };
        self.spend(plain.steps);
        let (outcome, points) = match self.first_blocked_m(from, &plain.points) {
            None => (plain.outcome, plain.points),
            Some(blocked_m) => match self.search((from, to), ends, max_steps / 4 * 3) {
                (Outcome::Partial, greedy) => (self.follow_coarse_route((from, to), ends, max_steps))
                    .or_else(|| self.detour(from, &plain.points, blocked_m, max_steps))
                    .unwrap_or((Outcome::Partial, greedy)),
                found => found,
            },
        };
        Path { outcome, points, steps: self.steps.min(max_steps) }
    }

    /// The distance along a path at which an obstacle first blocks it.
    fn first_blocked_m(&mut self, from: Vec2, points: &[Vec2]) -> Option<f32> {
        let (obstacles, mut walked_m) = (self.walker.terrain.ground_obstacles()?, 0.0);
        self.spend(4 * points.len() as u32);
        legs(from, points).find_map(|(from, to)| {
            let stop = obstacles.walk_stop(from, to, self.walker.radius_m());
            walked_m += from.distance(to) * stop.unwrap_or(1.0) as f32;
            stop.map(|_| walked_m)
        })
    }

    /// Follows the coarse route by short searches, for as long as the steps last.
    fn follow_coarse_route(
        &mut self,
        (from, to): (Vec2, Vec2),
        (mut start, goal): (IVec2, IVec2),
        limit: u32,
    ) -> Option<(Outcome, Vec<Vec2>)> {
        let route = self.coarse_route(start, goal, limit - limit.saturating_sub(self.steps) / 2)?;
        let (mut outcome, mut points) = (Outcome::Partial, Vec::new());
        // Repeated partial paths arrive only if each leaves its first component, so the first search is the shortest.
        for &end in route.iter().step_by(COMPONENTS_PER_SEARCH).filter(|&&end| end != goal).chain([&goal]) {
            let at = points.last().copied().unwrap_or(from);
            let target = if end == goal { to } else { self.raster.position(end) };
            match self.search((at, target), (start, end), limit) {
                (Outcome::Partial, _) => break,
                (Outcome::Complete, more) if end != goal => points.extend(more),
                (last, more) => {
                    outcome = last;
                    points.extend(more);
                    break;
                }
            }
            start = end;
        }
        (!points.is_empty()).then_some((outcome, points))
    }

    /// Part of a path on a grid that is too long even for a coarse route: as far as a place beyond its first obstacle. The
    /// path among walls leads out of dead ends, which the searched point nearest to the goal may not.
    fn detour(
        &mut self,
        from: Vec2,
        plain: &[Vec2],
        blocked_m: f32,
        limit: u32,
    ) -> Option<(Outcome, Vec<Vec2>)> {
        self.walker.terrain.grid()?;
        if blocked_m > DETOUR_M + SAMPLE_M {
            let mut points = prefix(from, plain, blocked_m - DETOUR_M);
            let last = points.pop()?;
            let (start, end) = (points.last().copied().unwrap_or(from), self.anchor(last, End::Goal)?);
            points.push(
                Some(self.raster.position(end)).filter(|&end| self.is_clear(start, end)).unwrap_or(last),
            );
            return Some((Outcome::Partial, points));
        }
        let (to, ends) = (0..MAX_SAMPLES).find_map(|sample| {
            let beyond = *prefix(from, plain, blocked_m + DETOUR_M + SAMPLE_M * sample as f32).last()?;
            self.ends(from, beyond).map(|ends| (self.raster.position(ends.1), ends))
        })?;
        match self.search((from, to), ends, limit) {
            (Outcome::Complete, points) => Some((Outcome::Partial, points)),
            (Outcome::Breach(id), points) => Some((Outcome::Breach(id), points)),
            _ => None,
        }
    }

    /// Searches until `self.steps` reaches `limit`.
    fn search(&mut self, (from, to): (Vec2, Vec2), ends: (IVec2, IVec2), limit: u32) -> (Outcome, Vec<Vec2>) {
        let search_limit = limit - limit.saturating_sub(self.steps) / 8;
        let Some((mut route, is_whole)) = self.find_route(from, ends, search_limit) else {
            return (Outcome::Partial, Vec::new());
        };
        let (terrain, radius_m) = (self.walker.terrain, self.walker.radius_m());
        let goal = (is_whole && route.breach.is_none() && terrain.is_free(to, radius_m)).then_some(to);
        let mut points = Vec::new();
        let outcome = loop {
            let at = points.last().copied().unwrap_or(from);
            // A search that ran out of steps has not shown that its obstacle is worth breaking. The obstacle is named
            // only if the body is there already, and so can get no nearer.
            if let Some(id) = route.reached_breach(self) {
                if !is_whole && !points.is_empty() {
                    break Outcome::Partial;
                }
                break Outcome::Breach(id);
            }
            if goal.is_some_and(|goal| self.is_clear(at, goal)) {
                points.push(to);
                break Outcome::Complete;
            }
            let has_steps = points.is_empty() || self.steps < limit;
            match has_steps.then(|| route.next_leg(self)).flatten() {
                Some(corner) => points.push(corner),
                None if is_whole && route.end(self) == Some(at) => break Outcome::Complete,
                None => break Outcome::Partial,
            }
        };
        if points.is_empty() && outcome != Outcome::Partial {
            points.push(from);
        }
        self.tighten(from, &mut points, limit);
        (outcome, points)
    }

    /// The route, and whether it goes all the way. Searches from both ends, and always advances the search with the
    /// shorter queue. A search from inside a base is soon over, while one from outside would first try every other way.
    fn find_route(&mut self, from: Vec2, (start, goal): (IVec2, IVec2), limit: u32) -> Option<(Route, bool)> {
        let mut searches = [PatchSearch::between(self, start, goal), PatchSearch::between(self, goal, start)];
        while self.steps < limit && !searches.iter().any(PatchSearch::is_full) {
            let is_backwards = searches[1].open_count() < searches[0].open_count();
            let (search, target) =
                (&mut searches[usize::from(is_backwards)], if is_backwards { start } else { goal });
            if search.open_count() == 0 {
                break;
            }
            if let Some(last) = search.advance(self).filter(|&index| search.patch(index).contains(target)) {
                let mut visits: Vec<u32> = search.chain(last).collect();
                if !is_backwards {
                    visits.reverse();
                }
                return Some((Route::new(self, search, visits.into_iter(), (from, start), Some(goal)), true));
            }
        }
        let visits: Vec<u32> = searches[0].chain(searches[0].nearest_visit(goal)?).collect();
        Some((Route::new(self, &searches[0], visits.into_iter().rev(), (from, start), None), false))
    }

    /// Drops needless corners, and moves each other corner back along its first leg and on along its second.
    fn tighten(&mut self, from: Vec2, points: &mut Vec<Vec2>, limit: u32) {
        let (mut before, mut index) = (from, 0);
        while index + 1 < points.len() && self.steps < limit {
            let after = points[index + 1];
            if self.is_clear(before, after) {
                points.remove(index);
                continue;
            }
            for towards in [before, after] {
                let (corner, mut share, mut stride) = (points[index], 0.0, 0.5);
                for _ in 0..BISECTIONS {
                    let moved = snap(corner.lerp(towards, share + stride).as_dvec2());
                    let fits = self.walker.terrain.is_free(moved, self.raster.clearance_m as f32);
                    if fits && self.is_clear(before, moved) && self.is_clear(moved, after) {
                        (points[index], share) = (moved, share + stride);
                    }
                    stride /= 2.0;
                }
            }
            (before, index) = (points[index], index + 1);
        }
    }
}

fn legs(from: Vec2, points: &[Vec2]) -> impl Iterator<Item = (Vec2, Vec2)> {
    [from].into_iter().chain(points.iter().copied()).zip(points.iter().copied())
}

/// The first `length_m` of a path.
fn prefix(from: Vec2, points: &[Vec2], mut length_m: f32) -> Vec<Vec2> {
    let shortened = |(from, to): (Vec2, Vec2)| {
        let end = (length_m > 0.0).then(|| from.move_towards(to, length_m));
        length_m -= from.distance(to);
        end
    };
    legs(from, points).map_while(shortened).collect()
}

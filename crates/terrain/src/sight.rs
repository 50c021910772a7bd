//! Line of sight.

use glam::IVec2;
use throng_spatial::{Vec2, Vec3};

use crate::Terrain;
use crate::doors::DoorState;
use crate::sweep::{POINT_HALF, Sweep, cell_at};
use crate::terrain::Map;
use crate::walking::advance;

/// A ray on a level ends this far short of what stops it, so that rounding cannot take its end through.
const RAY_MARGIN_M: f32 = 0.15;

impl Terrain {
    /// Whether no wall, screen, shut door, obstacle, hill or floor is between two eye positions. The result is symmetric.
    ///
    /// An agent that stands in a screen cell can see out of it, and can be seen.
    #[inline]
    pub fn sees(&self, from: Vec3, to: Vec3) -> bool {
        self.map.as_ref().is_none_or(|(map, doors)| map.sees(doors, from, to))
            && self.level.as_ref().is_none_or(|state| state.level.sees(from, to))
            && (self.obstacles.is_none() && self.level.is_none() || {
                let (from, to) = sorted(from, to);
                self.blocker_stop(from, to).is_none()
            })
    }

    /// Where a ray stops, just short of the first obstacle. A grid ignores heights.
    pub fn ray_end(&self, from: Vec3, to: Vec3) -> Vec3 {
        let Some(level) = self.level() else {
            return self.sight_towards(from.truncate(), to.truncate()).extend(to.z);
        };
        let stops = [level.ray(from, to), self.blocker_stop(from, to).map(|fraction| fraction as f32)];
        match stops.into_iter().flatten().reduce(f32::min) {
            Some(fraction) => from.move_towards(to, (fraction * from.distance(to) - RAY_MARGIN_M).max(0.0)),
            None => to,
        }
    }

    /// The fraction of a ray at which an obstacle, or a shut door of a level, stops it.
    fn blocker_stop(&self, from: Vec3, to: Vec3) -> Option<f64> {
        let obstacle = self.obstacles.as_ref().and_then(|it| it.sight_stop(from, to, self.is_level()));
        obstacle.into_iter().chain(self.level.as_ref().and_then(|it| it.door_stop(from, to))).reduce(f64::min)
    }

    /// Where a ray stops, just short of the first wall, screen, shut door or obstacle. Heights are ignored.
    #[inline]
    pub fn sight_towards(&self, from: Vec2, to: Vec2) -> Vec2 {
        let end = self.map.as_ref().map_or(to, |(map, doors)| map.sight_towards(doors, from, to));
        self.ground_obstacles().map_or(end, |obstacles| {
            advance(from, end, |from, to| obstacles.sight_stop(from.extend(0.0), to.extend(0.0), false))
        })
    }
}

/// The ends of a line of sight in a fixed order, so that both directions are rounded alike.
fn sorted(from: Vec3, to: Vec3) -> (Vec3, Vec3) {
    if from.to_array() <= to.to_array() { (from, to) } else { (to, from) }
}

impl Map {
    fn sees(&self, doors: &DoorState, from: Vec3, to: Vec3) -> bool {
        let (from, to) = sorted(from, to);
        self.sight_stop(doors, from.truncate(), to.truncate()).is_none() && !self.ground_hides(from, to)
    }

    fn sight_towards(&self, doors: &DoorState, from: Vec2, to: Vec2) -> Vec2 {
        advance(from, to, |from, end| {
            // A ray that stops short of `to` must not end in a screen or on the face of a wall, although an eye may
            // be there.
            let [first, last] = [from, end].map(|at| cell_at(self.in_cells(at)));
            let is_stuck = end != to
                && last != first
                && self.opaque.contains(last)
                && self.opaque.is_blocked(doors, last);
            self.sight_stop(doors, from, end).or(is_stuck.then_some(1.0))
        })
    }

    fn sight_stop(&self, doors: &DoorState, from: Vec2, to: Vec2) -> Option<f64> {
        let (from, to) = (self.in_cells(from), self.in_cells(to));
        // An eye on the face of a wall is not inside the wall, and the edge of the map hides nothing.
        let low = cell_at(from.min(to));
        let high = cell_at(from.max(to) - POINT_HALF).max(low).min(self.opaque.size() - 1);
        let ends = [cell_at(from), cell_at(to)];
        let is_screen_at_an_end = |cell| ends.contains(&cell) && !self.walls.is_blocked(doors, cell);
        let sweep = Sweep { from, to, half: POINT_HALF, low: low.max(IVec2::ZERO), high };
        sweep.first_contact(&self.opaque, doors, is_screen_at_an_end)
    }
}

//! A flow field's search on a 3D level.

use throng_level::{FlowSearch, Leg, LegEnd};
use throng_spatial::{Area, Rect, Vec3};

use super::{Flow, rounded_health};
use crate::{Corner, Walker};

/// A body this near to the end of its way stands there.
const AT_END_M: f32 = 0.1;
/// A body this near to touching an obstacle can strike it.
const STRIKE_M: f32 = 0.25;
/// A body this near to the nearest place to a sealed goal need go no nearer.
const NEAR_ENOUGH_M: f32 = 0.5;

pub(super) struct LevelSearch {
    goal: Area,
    search: FlowSearch,
    level_bounds: Rect,
    /// The farthest that an obstacle keeps the body from its footprint.
    clearance_m: f32,
}

impl LevelSearch {
    /// `None` unless the walker is on a level.
    pub fn new(walker: Walker, goal: Area) -> Option<LevelSearch> {
        Some(LevelSearch {
            goal,
            search: walker.search_level(rounded_health, |walker| FlowSearch::new(walker, goal))?,
            level_bounds: walker.terrain.bounds(),
            clearance_m: walker.terrain.level()?.clearance_m(walker.radius_m()),
        })
    }

    pub fn extend(&mut self, walker: Walker, from: Vec3, max_steps: u32) -> u32 {
        walker.search_level(rounded_health, |walker| self.search.extend(walker, from, max_steps)).unwrap_or(0)
    }

    pub fn flow(&self, walker: Walker, from: Vec3) -> (Flow, u32) {
        if self.goal.contains(from) {
            return (Flow::Arrived, 0);
        }
        let (leg, steps) =
            walker.search_level(rounded_health, |walker| self.search.leg(walker, from)).unwrap_or_default();
        let unknown = if self.search.is_full() { Flow::TooFar } else { Flow::Pending };
        (leg.map_or(unknown, |leg| self.along(walker, from, leg)), steps)
    }

    pub fn bounds(&self) -> Rect {
        self.search.bounds().unwrap_or(self.level_bounds).padded(self.clearance_m)
    }

    fn along(&self, walker: Walker, from: Vec3, Leg { to, end, cost_m, is_sealed }: Leg) -> Flow {
        let length_m = from.truncate().distance(to.truncate());
        let walk = |link, breach| Flow::Walk { to: Corner { at: to, link }, cost_m, breach, is_sealed };
        match end {
            LegEnd::Finish if is_sealed && length_m <= NEAR_ENOUGH_M => Flow::Nearest,
            LegEnd::Finish if length_m <= AT_END_M => Flow::Arrived,
            LegEnd::Corner | LegEnd::Finish => walk(None, None),
            LegEnd::Link(link) => walk(Some(link), None),
            LegEnd::Obstacle(id) => {
                // The search may be older than the obstacle's fall or move.
                let obstacle = walker.terrain.obstacle(id).filter(|it| it.health.is_some());
                let gap_m = |at: Vec3| obstacle.map_or(f32::INFINITY, |it| it.distance_m(at.truncate()));
                if gap_m(to) > self.clearance_m + AT_END_M {
                    Flow::Pending
                } else if length_m <= AT_END_M || gap_m(from) <= walker.radius_m() + STRIKE_M {
                    Flow::Strike(id)
                } else {
                    walk(None, Some(id))
                }
            }
        }
    }
}

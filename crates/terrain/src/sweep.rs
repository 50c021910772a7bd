//! Moves a square along a line through obstacles. Coordinates are in cells.

use crate::Grid;
use crate::doors::DoorState;
use crate::obstacles::Obstacles;
use crate::pair::{DVec2, IVec2};

/// The half side of a point: enough that it cannot slip between two cells that touch at a corner.
pub(crate) const POINT_HALF: f64 = 1e-6;

/// Rounds down without a library call. What is well outside any map, or NaN, ends up just outside.
#[inline(always)]
pub(crate) fn floor(coordinate: f64) -> i32 {
    ((coordinate + 2.0) as i32).clamp(0, Grid::MAX_SIDE as i32 + 4) - 2
}

#[inline(always)]
pub(crate) fn cell_at(point: DVec2) -> IVec2 {
    point.map(floor)
}

#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    pub from: DVec2,
    pub to: DVec2,
    pub half: f64,
    /// Only the cells from `low` to `high` count.
    pub low: IVec2,
    pub high: IVec2,
}

impl Sweep {
    #[inline]
    pub fn new(from: DVec2, to: DVec2, half: f64) -> Sweep {
        Sweep { from, to, half, low: cell_at(from.min(to) - half), high: cell_at(from.max(to) + half) }
    }

    /// Leaves out the cells that are `gap` or more from the start along an axis on which they come no nearer.
    pub fn leaving_behind(self, gap: f64) -> Sweep {
        let (way, low, high) = (self.to - self.from, cell_at(self.from - gap), cell_at(self.from + gap));
        let pick = |is_behind, near, far| if is_behind { near } else { far };
        Sweep {
            low: IVec2::new(pick(way.x >= 0.0, low.x, self.low.x), pick(way.y >= 0.0, low.y, self.low.y)),
            high: IVec2::new(
                pick(way.x <= 0.0, high.x, self.high.x),
                pick(way.y <= 0.0, high.y, self.high.y),
            ),
            ..self
        }
    }

    /// The share of the way at which it first touches a blocked cell, other than those that it `passes`.
    #[inline]
    pub fn contact(
        self,
        obstacles: &Obstacles,
        doors: &DoorState,
        passes: impl Fn(IVec2) -> bool,
    ) -> Option<f64> {
        let Sweep { mut from, to, half, mut low, mut high } = self;
        let mut way = to - from;
        if !way.is_finite() {
            return Some(0.0);
        }
        // From here on x runs along the lines, whichever way round needs fewer of them.
        let is_turned = way.y.abs() > way.x.abs();
        let plane = if is_turned { &obstacles.columns } else { &obstacles.rows };
        (low, high) = (low.max(IVec2::new(-1, -1)), high.min(obstacles.size()));
        if is_turned {
            (from, way, low, high) = (from.yx(), way.yx(), low.yx(), high.yx());
        }
        let is_level = way.y.abs() < 1e-12;
        let (per_line, is_forward) = (1.0 / way.y, way.x >= 0.0);
        let (near_side, far_side) = if way.y > 0.0 { (-half, 1.0 + half) } else { (1.0 + half, -half) };

        let mut first = f64::INFINITY;
        for index in 0..high.y - low.y + 1 {
            let line = if way.y > 0.0 { low.y + index } else { high.y - index };
            let ahead = f64::from(line) - from.y;
            let (enters, leaves) = match is_level {
                true => (0.0, 1.0),
                false => {
                    (((ahead + near_side) * per_line).max(0.0), ((ahead + far_side) * per_line).min(1.0))
                }
            };
            if enters >= first {
                break;
            }
            let (least, most) = if is_forward { (enters, leaves) } else { (leaves, enters) };
            let mut cells = (
                floor(from.x + way.x * least - half).max(low.x),
                floor(from.x + way.x * most + half).min(high.x),
            );
            while let Some(cell) = plane.blocked_between(doors, line, cells, is_forward) {
                if !passes(if is_turned { IVec2::new(line, cell) } else { IVec2::new(cell, line) }) {
                    let side = f64::from(cell) + if is_forward { -half } else { 1.0 + half };
                    let touches = if way.x == 0.0 { 0.0 } else { (side - from.x) / way.x };
                    first = first.min(touches.max(enters).min(1.0));
                    break;
                }
                cells = if is_forward { (cell + 1, cells.1) } else { (cells.0, cell - 1) };
            }
        }
        first.is_finite().then_some(first)
    }
}

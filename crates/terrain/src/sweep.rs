//! Moves a square along a line through blocked cells. Coordinates are in cells.

use glam::{DVec2, IVec2, Vec2Swizzles};

use crate::Grid;
use crate::blocked::BlockedCells;
use crate::doors::DoorState;

/// The half side given to a point, so that it cannot slip between two cells that touch at a corner.
pub(crate) const POINT_HALF: f64 = 1e-6;

/// Rounds down without a library call. NaN, and coordinates far outside any map, are clamped to just outside the
/// largest map.
#[inline(always)]
pub(crate) fn floor(coordinate: f64) -> i32 {
    ((coordinate + 2.0) as i32).clamp(0, Grid::MAX_SIDE as i32 + 4) - 2
}

#[inline(always)]
pub(crate) fn cell_at(point: DVec2) -> IVec2 {
    IVec2::new(floor(point.x), floor(point.y))
}

#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    pub from: DVec2,
    pub to: DVec2,
    pub half: f64,
    /// Only the cells from `low` to `high` are tested.
    pub low: IVec2,
    pub high: IVec2,
}

impl Sweep {
    #[inline]
    pub fn new(from: DVec2, to: DVec2, half: f64) -> Sweep {
        Sweep { from, to, half, low: cell_at(from.min(to) - half), high: cell_at(from.max(to) + half) }
    }

    /// Excludes the cells that are `gap` or more from the start along an axis on which the sweep does not approach
    /// them.
    pub fn excluding_cells_behind(self, gap: f64) -> Sweep {
        let (delta, low, high) = (self.to - self.from, cell_at(self.from - gap), cell_at(self.from + gap));
        let pick = |is_behind, near, far| if is_behind { near } else { far };
        Sweep {
            low: IVec2::new(pick(delta.x >= 0.0, low.x, self.low.x), pick(delta.y >= 0.0, low.y, self.low.y)),
            high: IVec2::new(
                pick(delta.x <= 0.0, high.x, self.high.x),
                pick(delta.y <= 0.0, high.y, self.high.y),
            ),
            ..self
        }
    }

    /// The fraction of the sweep at which the square first touches a blocked cell. Cells for which `is_ignored` is
    /// true are skipped.
    #[inline]
    pub fn first_contact(
        self,
        blocked: &BlockedCells,
        doors: &DoorState,
        is_ignored: impl Fn(IVec2) -> bool,
    ) -> Option<f64> {
        let Sweep { mut from, to, half, mut low, mut high } = self;
        let mut delta = to - from;
        if !delta.is_finite() {
            return Some(0.0);
        }
        // Scan by rows or by columns, whichever needs fewer lines. From here on, x runs along the lines.
        let is_transposed = delta.y.abs() > delta.x.abs();
        let layer = if is_transposed { &blocked.columns } else { &blocked.rows };
        (low, high) = (low.max(IVec2::new(-1, -1)), high.min(blocked.size()));
        if is_transposed {
            (from, delta, low, high) = (from.yx(), delta.yx(), low.yx(), high.yx());
        }
        let is_level = delta.y.abs() < 1e-12;
        let (per_line, is_forward) = (1.0 / delta.y, delta.x >= 0.0);
        let (near_side, far_side) = if delta.y > 0.0 { (-half, 1.0 + half) } else { (1.0 + half, -half) };

        let mut first = f64::INFINITY;
        for index in 0..high.y - low.y + 1 {
            let line = if delta.y > 0.0 { low.y + index } else { high.y - index };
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
                floor(from.x + delta.x * least - half).max(low.x),
                floor(from.x + delta.x * most + half).min(high.x),
            );
            while let Some(cell) = layer.blocked_between(doors, line, cells, is_forward) {
                if !is_ignored(if is_transposed { IVec2::new(line, cell) } else { IVec2::new(cell, line) }) {
                    let side = f64::from(cell) + if is_forward { -half } else { 1.0 + half };
                    let touches = if delta.x == 0.0 { 0.0 } else { (side - from.x) / delta.x };
                    first = first.min(touches.max(enters).min(1.0));
                    break;
                }
                cells = if is_forward { (cell + 1, cells.1) } else { (cells.0, cell - 1) };
            }
        }
        first.is_finite().then_some(first)
    }
}

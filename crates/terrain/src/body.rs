//! An agent of one size on one map.
//!
//! A body needs a square of `span` cells. A *node* is such a square, named by its lowest cell. The body is always
//! wider than `span - 1` cells, so it can move exactly where nodes that share a side are free.

use glam::{DVec2, IVec2};
use throng_spatial::{STEPS_PER_METRE, Vec2};

use crate::areas::Areas;
use crate::blocked::BlockedCells;
use crate::doors::DoorState;
use crate::sweep::{POINT_HALF, Sweep, cell_at};
use crate::terrain::Map;

/// The largest span. Larger bodies are treated as this many cells across, which is 32 m on the finest map.
pub(crate) const MAX_SPAN: i32 = 128;

/// The spacing of the grid that NPCs move on.
pub(crate) const STEP_M: f64 = 1.0 / STEPS_PER_METRE as f64;

/// How far rounding can push an NPC into its clearance: half a step at the end of a walk, and half on stopping.
pub(crate) const SLACK_M: f64 = STEP_M;

/// Subtracted from every radius, so that a body that just touches a wall fits however its position was rounded.
pub(crate) const TOUCH_M: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(crate) struct Body<'a> {
    pub map: &'a Map,
    pub doors: &'a DoorState,
    pub span: i32,
    /// Half the side of the body's square, in cells.
    pub half: f64,
}

impl<'a> Body<'a> {
    #[inline]
    pub fn new(map: &'a Map, doors: &'a DoorState, radius_m: f32) -> Body<'a> {
        let wanted = ((f64::from(radius_m) - TOUCH_M) * map.cells_per_m).max(POINT_HALF);
        let span = ((2.0 * (wanted + map.node_rounding)) as i32).min(MAX_SPAN - 1) + 1;
        let half = match span {
            1 => wanted,
            // The body must not fit a gap that is one cell too narrow, even when `SLACK_M` is subtracted.
            _ => (f64::from(span - 1) / 2.0 + (SLACK_M + TOUCH_M) * map.cells_per_m)
                .max(wanted.min(f64::from(span) / 2.0 - map.node_rounding - POINT_HALF)),
        };
        Body { map, doors, span, half }
    }

    pub fn nodes(self) -> &'a BlockedCells {
        self.map.nodes(self.span)
    }

    pub fn areas(self) -> &'a Areas {
        self.map.areas(self.span)
    }

    pub fn nearest_node(self, at: Vec2) -> IVec2 {
        cell_at(self.map.in_cells(at) - f64::from(self.span - 1) / 2.0)
    }

    pub fn centre(self, node: IVec2) -> Vec2 {
        snap((node.as_dvec2() + f64::from(self.span) / 2.0) * self.map.cell_m)
    }

    pub fn sweep(self, from: Vec2, to: Vec2) -> Sweep {
        Sweep::new(self.map.in_cells(from), self.map.in_cells(to), self.half)
    }

    pub fn first_contact(self, sweep: Sweep) -> Option<f64> {
        if !(sweep.from.cmpge(DVec2::ZERO) & sweep.from.cmplt(self.map.walls.size().as_dvec2())).all() {
            return Some(0.0);
        }
        sweep.first_contact(&self.map.walls, self.doors, |_| false)
    }

    pub fn fits(self, at: Vec2) -> bool {
        self.first_contact(self.sweep(at, at)).is_none()
    }

    /// The fraction of a straight walk at which an obstacle stops the body, or `None` if the walk is clear.
    ///
    /// A body that rounding has pushed into a wall's clearance may keep walking, as long as it gets no nearer to that
    /// wall. Rounding along such a walk brings it no nearer either, so the error never accumulates.
    pub fn blocked_at(self, from: Vec2, to: Vec2) -> Option<f64> {
        let sweep = self.sweep(from, to);
        match self.first_contact(sweep)? {
            0.0 if !self.fits(from) => {
                let gap = (self.half - SLACK_M * self.map.cells_per_m).max(POINT_HALF);
                self.first_contact(sweep.excluding_cells_behind(gap))
            }
            fraction => Some(fraction),
        }
    }
}

/// The nearest point of the grid that NPCs move on. `metres` must not be negative.
pub(crate) fn snap(metres: DVec2) -> Vec2 {
    ((metres * (1.0 / STEP_M) + 0.5).as_ivec2().as_dvec2() * STEP_M).as_vec2()
}

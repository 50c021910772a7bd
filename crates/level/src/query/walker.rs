//! `Walker`, its filter, and putting points on the mesh.

use glam::Vec3;

use crate::geometry::Box3;
use crate::mesh::{Mesh, MeshPoint, SAME_FLOOR_M};
use crate::sight::Sight;

/// How far a straight walk may stray off the mesh, so that points which are rounded to the NPCs' grid still work.
pub const TOLERANCE_M: f32 = 0.1;
/// How far off the mesh a body may stand: at the end of a walk that strayed, rounded once more.
const STANDING_TOLERANCE_M: f32 = TOLERANCE_M + 0.05;
/// How far to the side the start or the goal of a query may be from the mesh.
const SNAP_M: f32 = 0.5;
/// The cost of a forbidden surface to a body that is already on it.
const ESCAPE_COST: f32 = 10.0;

/// What a body may use.
#[derive(Clone, Copy, Debug)]
pub struct Filter<'a> {
    /// By door. A door with no entry is open.
    pub shut: &'a [bool],
    /// By surface, a positive number that multiplies distance. Infinity forbids the surface, and no entry means 1.
    /// On a level with no surfaces, the first entry holds for all the ground.
    pub costs: &'a [f32],
    pub links: bool,
}

impl Filter<'_> {
    pub const OPEN: Filter<'static> = Filter { shut: &[], costs: &[], links: true };
}

/// Answers questions for one size of body and one filter.
///
/// The start of a query is first moved to the nearest point of the mesh, within 0.5 m to the side and 1 m up or down. A
/// body that starts in a shut door or on a forbidden surface may walk out of it.
#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub(crate) mesh: &'a Mesh,
    /// The triangles that give exact heights, unless the mesh is ready-made.
    pub(crate) ground: Option<&'a Sight>,
    pub(crate) height_m: f32,
    pub(crate) has_surfaces: bool,
    pub(crate) filter: Filter<'a>,
}

impl Walker<'_> {
    /// The point of the highest floor that is at most 1 m above `at`. Ignores the filter.
    pub fn floor(self, at: Vec3) -> Option<Vec3> {
        let (flat, top) = (at.truncate(), at.z + SAME_FLOOR_M);
        let column = Box3 { min: at.with_z(f32::NEG_INFINITY), max: at.with_z(top) };
        let mut best: Option<(f32, MeshPoint)> = None;
        self.mesh.index.each_overlapping(column.grown(STANDING_TOLERANCE_M, 0.0), |polygon| {
            let off_m = self.mesh.outline(polygon).nearest(flat).distance(flat);
            if off_m <= STANDING_TOLERANCE_M {
                let point = self.mesh.point(polygon, flat);
                // On one floor, the polygon under the point wins over a higher polygon beside it.
                let rank = point.at.z - if off_m > 0.0 { SAME_FLOOR_M } else { 0.0 };
                if point.at.z <= top && best.is_none_or(|(highest, _)| rank > highest) {
                    best = Some((rank, point));
                }
            }
        });
        best.map(|(_, point)| self.on_ground(point))
    }

    /// Whether a body may stand at `at`.
    pub fn is_free(self, at: Vec3) -> bool {
        self.mesh.nearest(at, STANDING_TOLERANCE_M, SAME_FLOOR_M, |polygon| self.allows(polygon)).is_some()
    }

    /// Prefers an allowed polygon, so that rounding a position into a shut door does not let the body through.
    pub(super) fn start(self, at: Vec3) -> Option<MeshPoint> {
        self.goal(at).or_else(|| self.locate(at))
    }

    pub(super) fn goal(self, at: Vec3) -> Option<MeshPoint> {
        self.mesh.nearest(at, SNAP_M, SAME_FLOOR_M, |polygon| self.allows(polygon))
    }

    /// Ignores the filter.
    pub(super) fn locate(self, at: Vec3) -> Option<MeshPoint> {
        self.mesh.nearest(at, SNAP_M, SAME_FLOOR_M, |_| true)
    }

    pub(super) fn on_ground(self, point: MeshPoint) -> Vec3 {
        self.ground.map_or(point.at, |ground| ground.settle(point.at, self.height_m))
    }

    #[inline]
    pub(super) fn allows(self, polygon: u32) -> bool {
        let outline = self.mesh.outline(polygon);
        !outline.doors.iter().any(|&door| self.is_shut(door))
            && self.surface_cost(outline.surface).is_finite()
    }

    /// Whether a body on the polygon `from` may move to the polygon `to`.
    #[inline]
    pub(super) fn may_enter(self, from: u32, to: u32) -> bool {
        if self.filter.shut.is_empty() && self.filter.costs.is_empty() {
            return true;
        }
        let (from, to) = (self.mesh.outline(from), self.mesh.outline(to));
        to.doors.iter().all(|&door| !self.is_shut(door) || from.doors.contains(&door))
            && (to.surface == from.surface || self.surface_cost(to.surface).is_finite())
    }

    /// The cost of a metre on the polygon.
    #[inline]
    pub(super) fn cost(self, polygon: u32) -> f32 {
        if self.filter.costs.is_empty() {
            return 1.0;
        }
        let cost = self.surface_cost(self.mesh.outline(polygon).surface);
        if cost.is_finite() { cost } else { ESCAPE_COST }
    }

    #[inline]
    fn is_shut(self, door: u16) -> bool {
        self.filter.shut.get(usize::from(door)) == Some(&true)
    }

    #[inline]
    fn surface_cost(self, surface: Option<u8>) -> f32 {
        let surface = if self.has_surfaces { surface } else { Some(0) };
        surface.and_then(|surface| self.filter.costs.get(usize::from(surface))).copied().unwrap_or(1.0)
    }
}

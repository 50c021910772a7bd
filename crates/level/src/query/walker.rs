//! `Walker`, its filter, and putting points on the mesh.

use glam::Vec3;

use crate::blocking::Blocker;
use crate::carve::view::{CarvedMesh, ZoneGraph};
use crate::geometry::{Box3, nearest_in};
use crate::mesh::{Crossing, MeshPoint, Portal, SAME_FLOOR_M};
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

/// The cost in metres of breaking the obstacle with an id. It must be infinite exactly if the obstacle has no health.
pub type BreachCosts<'a> = &'a (dyn Fn(u64) -> f32 + Sync);

/// Answers questions for one size of body and one filter.
///
/// The start of a query is first moved to the nearest point of the mesh, within 0.5 m to the side and 1 m up or down. A
/// body that starts in a shut door, in an obstacle or on a forbidden surface may walk out of it.
#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub(crate) mesh: CarvedMesh<'a>,
    /// The triangles that give exact heights, unless the mesh is ready-made.
    pub(crate) ground: Option<&'a Sight>,
    pub(crate) height_m: f32,
    pub(crate) has_surfaces: bool,
    pub(crate) filter: Filter<'a>,
    pub(crate) breach: Option<BreachCosts<'a>>,
}

impl<'a> Walker<'a> {
    /// With costs, searches and reachability pass the obstacles that have health. Straight walks never do.
    pub fn with_breach(self, breach: Option<BreachCosts<'a>>) -> Walker<'a> {
        Walker { breach, ..self }
    }

    /// The point of the highest floor that is at most 1 m above `at`. Ignores the filter and obstacles.
    pub fn floor(self, at: Vec3) -> Option<Vec3> {
        let (flat, top) = (at.truncate(), at.z + SAME_FLOOR_M);
        let column = Box3 { min: at.with_z(f32::NEG_INFINITY), max: at.with_z(top) };
        let mut best: Option<(f32, MeshPoint)> = None;
        self.mesh.base.index.each_overlapping(column.grown(STANDING_TOLERANCE_M, 0.0), |polygon| {
            let off_m = nearest_in(&self.mesh.base.outline(polygon).corners, flat).distance(flat);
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

    /// Prefers an allowed polygon, so that rounding a position into a shut door or an obstacle does not let the body through.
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

    /// The shut doors and the obstacles that keep bodies off a polygon.
    #[inline]
    fn blockers(self, polygon: u32) -> impl Iterator<Item = Blocker> {
        let shut = self.filter.shut;
        let doors = self.mesh.base_outline(polygon).doors.iter().copied();
        let doors = doors.filter(move |&door| shut.get(usize::from(door)) == Some(&true)).map(Blocker::Door);
        doors.chain(self.mesh.obstacles(polygon).iter().copied().map(Blocker::Obstacle))
    }

    /// The blockers that a move between polygons runs into. A body is not stopped by a blocker that it is already in.
    #[inline]
    pub(super) fn entered(self, from: u32, to: u32) -> impl Iterator<Item = Blocker> {
        self.blockers(to).filter(move |&blocker| self.blockers(from).all(|own| own != blocker))
    }

    /// The first obstacle that a move between polygons runs into.
    pub(super) fn obstacle_entered(self, from: u32, to: u32) -> Option<u64> {
        self.entered(from, to).find_map(|blocker| match blocker {
            Blocker::Obstacle(id) => Some(id),
            Blocker::Door(_) => None,
        })
    }

    #[inline]
    fn allows_all(self) -> bool {
        self.filter.shut.is_empty() && self.filter.costs.is_empty() && self.mesh.carving.is_none()
    }

    #[inline]
    pub(super) fn allows(self, polygon: u32) -> bool {
        self.allows_all()
            || (self.blockers(polygon).next().is_none()
                && self.surface_cost(self.mesh.base_outline(polygon).surface).is_finite())
    }

    /// Whether a body on the polygon `from` may walk onto the polygon `to`.
    #[inline]
    pub(super) fn may_enter(self, from: u32, to: u32) -> bool {
        self.allows_all() || (self.entered(from, to).next().is_none() && self.may_use_surface(from, to))
    }

    /// Whether a search may take a portal out of the polygon `from`. Unlike a walk, a search uses links and breaches.
    #[inline]
    pub(super) fn may_pass(self, from: u32, portal: &Portal) -> bool {
        let can_break = |blocker| self.breach_cost(blocker).is_finite();
        (portal.crossing == Crossing::Edge || (self.filter.links && self.mesh.can_land_on(portal.to)))
            && (self.allows_all()
                || (self.entered(from, portal.to).all(can_break) && self.may_use_surface(from, portal.to)))
    }

    #[inline]
    fn may_use_surface(self, from: u32, to: u32) -> bool {
        let surface = self.mesh.base_outline(to).surface;
        self.surface_cost(surface).is_finite() || surface == self.mesh.base_outline(from).surface
    }

    /// The cost of a metre on the polygon.
    #[inline]
    pub(super) fn cost(self, polygon: u32) -> f32 {
        if self.filter.costs.is_empty() {
            return 1.0;
        }
        let cost = self.surface_cost(self.mesh.base_outline(polygon).surface);
        if cost.is_finite() { cost } else { ESCAPE_COST }
    }

    /// The cost of a metre on the cheapest surface.
    pub(super) fn least_cost(self) -> f32 {
        self.filter.costs.iter().copied().fold(1.0, f32::min).max(0.0)
    }

    /// Infinite if the body cannot break the blocker.
    pub(super) fn breach_cost(self, blocker: Blocker) -> f32 {
        match (blocker, self.breach) {
            (Blocker::Obstacle(id), Some(costs)) => costs(id),
            _ => f32::INFINITY,
        }
    }

    #[inline]
    pub(super) fn zones(self) -> ZoneGraph<'a> {
        self.mesh.zones(self.breach.is_some())
    }

    #[inline]
    fn surface_cost(self, surface: Option<u8>) -> f32 {
        let surface = if self.has_surfaces { surface } else { Some(0) };
        surface.and_then(|surface| self.filter.costs.get(usize::from(surface))).copied().unwrap_or(1.0)
    }
}

//! A mesh with its obstacles, as queries see it.

use glam::{Vec2, Vec3};

use super::zones::CarvedZones;
use super::{Carving, Piece};
use crate::geometry::{Box3, contains, nearest_in};
use crate::mesh::outline::Outline;
use crate::mesh::zones::Passage;
use crate::mesh::{Mesh, MeshPoint, Portal, separation_squared};

/// A point this far above or below a polygon stands on it. No two floors are so close.
const STANDING_M: f32 = 0.25;

/// Its polygons are the pieces, and the base polygons that are not cut.
#[derive(Clone, Copy)]
pub(crate) struct CarvedMesh<'a> {
    pub base: &'a Mesh,
    pub carving: Option<&'a Carving>,
}

impl<'a> CarvedMesh<'a> {
    /// Every polygon's number is less than this.
    pub fn polygon_limit(self) -> usize {
        self.base.outlines.polygons.len() + self.carving.map_or(0, |carving| carving.pieces.capacity())
    }

    /// Tells a polygon from others that have had its number. `None` if no polygon has the number now.
    pub fn serial(self, polygon: u32) -> Option<u64> {
        if polygon as usize >= self.polygon_limit() {
            return None;
        }
        match self.piece(polygon) {
            Some(piece) => Some(piece.serial).filter(|&serial| serial != 0),
            None => self.carving.is_none_or(|carving| !carving.roots.contains_key(&polygon)).then_some(0),
        }
    }

    #[inline]
    pub(super) fn piece(self, polygon: u32) -> Option<&'a Piece> {
        self.carving?.piece(polygon)
    }

    #[inline]
    pub fn base_of(self, polygon: u32) -> u32 {
        self.piece(polygon).map_or(polygon, |piece| piece.base)
    }

    /// The outline of the base polygon, which has the surface and the doors.
    #[inline]
    pub fn base_outline(self, polygon: u32) -> &'a Outline {
        self.base.outline(self.base_of(polygon))
    }

    #[inline]
    pub fn corners(self, polygon: u32) -> &'a [Vec3] {
        self.piece(polygon).map_or_else(|| &self.base.outline(polygon).corners, |piece| &piece.corners)
    }

    /// The bounds of the base polygon.
    #[inline]
    pub fn base_bounds(self, polygon: u32) -> Box3 {
        self.base.index.bounds(self.base_of(polygon))
    }

    /// The ids of the obstacles that keep bodies off a polygon.
    #[inline]
    pub fn obstacles(self, polygon: u32) -> &'a [u64] {
        self.piece(polygon).map_or(&[], |piece| &piece.cover.ids)
    }

    /// Whether a link that ends on the polygon is open. Nobody can strike an obstacle from the far end of a link.
    #[inline]
    pub fn can_land_on(self, polygon: u32) -> bool {
        self.obstacles(polygon).is_empty()
    }

    #[inline]
    pub fn portals(self, polygon: u32) -> &'a [Portal] {
        self.ways(polygon).map_or_else(|| self.base.portals(polygon), |ways| &ways.portals)
    }

    /// As `Mesh::arrivals`.
    pub fn arrivals(self, polygon: u32) -> &'a [Portal] {
        self.ways(polygon).map_or_else(|| self.base.arrivals(polygon), |ways| &ways.arrivals)
    }

    #[inline]
    fn ways(self, polygon: u32) -> Option<&'a super::Ways> {
        let carving = self.carving?;
        carving.piece(polygon).map(|piece| &piece.ways).or_else(|| carving.rejoined.get(&polygon))
    }

    #[inline]
    pub fn point(self, polygon: u32, at: Vec2) -> MeshPoint {
        MeshPoint { polygon, ..self.base.point(self.base_of(polygon), at) }
    }

    /// The point of the polygon that is nearest to `at`, seen from above.
    #[inline]
    pub fn nearest_in(self, polygon: u32, at: Vec2) -> Vec2 {
        nearest_in(self.corners(polygon), at)
    }

    /// Visits each polygon that overlaps `query`, and some that are only near it.
    #[inline]
    pub fn each_near(self, query: Box3, mut visit: impl FnMut(u32)) {
        self.base.index.each_overlapping(query, |base| match self.carving {
            None => visit(base),
            Some(carving) => carving.each_piece(base, query, &mut visit),
        });
    }

    /// The nearest point of an accepted polygon, within a cylinder around `at`.
    pub fn nearest(
        self,
        at: Vec3,
        across_m: f32,
        up_and_down_m: f32,
        mut accepts: impl FnMut(u32) -> bool,
    ) -> Option<MeshPoint> {
        let (flat, only_at) = (at.truncate(), Box3 { min: at, max: at });
        let mut best: Option<MeshPoint> = None;
        // Most points stand on a polygon, which is quicker to find.
        self.each_near(only_at.grown(0.0, STANDING_M), |polygon| {
            if best.is_none() && contains(self.corners(polygon), flat) {
                let point = self.point(polygon, flat);
                best = ((point.at.z - at.z).abs() <= STANDING_M && accepts(polygon)).then_some(point);
            }
        });
        if best.is_some() {
            return best;
        }
        let mut least = f32::INFINITY;
        self.each_near(only_at.grown(across_m, up_and_down_m), |polygon| {
            let nearest = self.nearest_in(polygon, flat);
            if nearest.distance_squared(flat) <= least.min(across_m * across_m) {
                let point = self.point(polygon, nearest);
                let distance = separation_squared(at, point.at);
                if distance < least && (point.at.z - at.z).abs() <= up_and_down_m && accepts(polygon) {
                    (least, best) = (distance, Some(point));
                }
            }
        });
        best
    }

    /// The zones for a body that breaches obstacles, or for one that does not.
    #[inline]
    pub fn zones(self, breaches: bool) -> ZoneGraph<'a> {
        ZoneGraph { mesh: self, carved: self.carving.map(|carving| &carving.zones[usize::from(breaches)]) }
    }
}

/// The zones of a carved mesh, and the passages between them.
#[derive(Clone, Copy)]
pub(crate) struct ZoneGraph<'a> {
    mesh: CarvedMesh<'a>,
    carved: Option<&'a CarvedZones>,
}

impl ZoneGraph<'_> {
    /// `None` if an obstacle blocks the polygon.
    #[inline]
    pub fn of(self, polygon: u32) -> Option<u32> {
        self.carved.map_or_else(|| Some(self.mesh.base.zones.of(polygon)), |it| it.of(self.mesh, polygon))
    }

    /// The mesh's own zone, of which this zone is a part.
    #[inline]
    pub fn base(self, zone: u32) -> u32 {
        self.carved.and_then(|carved| carved.changed(zone)).map_or(zone, |changed| changed.base)
    }

    /// The exits of a zone if `side` is 0, and its entrances if `side` is 1.
    pub fn passages(self, zone: u32, side: usize) -> impl Iterator<Item = Passage> {
        let changed = self.carved.and_then(|carved| carved.changed(zone));
        let own = if changed.is_some() { &[] } else { self.mesh.base.zones.passages[side].get(zone) };
        let changed = changed.into_iter().flat_map(move |changed| changed.passages[side].keys().copied());
        own.iter().map(|&(passage, _)| passage).chain(changed)
    }
}

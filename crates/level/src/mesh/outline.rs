//! The polygons of a navigation mesh before they are joined. This is the form that is baked and stored.

use glam::{Vec2, Vec3};
use smallvec::SmallVec;

use crate::geometry::{Box3, Corners, centre, edges, nearest_fraction, signed_area};

/// Recast makes up to six corners, and cutting by boxes adds a few.
pub(crate) const MAX_CORNERS: usize = 16;
/// A polygon needs no `Ground` if the ground is this near its plane.
const FLAT_M: f32 = 0.02;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outlines {
    pub polygons: Vec<Outline>,
    pub grounds: Vec<Ground>,
    /// Edges that meet when seen from above are joined if their heights differ by no more than this.
    pub join_height_m: f32,
}

/// A convex polygon with a `signed_area` that is not negative.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub corners: Corners,
    /// Bit `i` is set if edge `i` must not be joined to another polygon.
    pub walls: u16,
    /// An index into `Outlines::grounds`, unless the polygon is flat.
    pub ground: Option<u32>,
    pub surface: Option<u8>,
    /// Every door that closes the polygon. A door whose own box holds the polygon comes first.
    pub doors: SmallVec<[u16; 4]>,
}

/// Triangles that give the heights within a polygon. Recast calls them the detail mesh.
#[derive(Clone, Debug)]
pub(crate) struct Ground {
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[u8; 3]>,
}

impl Outlines {
    /// Adds a polygon of either winding. Keeps its ground only if the polygon is not flat.
    pub fn push(&mut self, mut outline: Outline, ground: Option<Ground>) {
        if signed_area(&outline.corners) < 0.0 {
            // Keeping the first corner in place turns edge `i` into edge `count - 1 - i`.
            outline.corners[1..].reverse();
            outline.walls = outline.walls.reverse_bits() >> (MAX_CORNERS - outline.corners.len());
        }
        if let Some(ground) = ground.filter(|it| !it.triangles.is_empty() && !outline.is_flat(it)) {
            outline.ground = Some(self.grounds.len() as u32);
            self.grounds.push(ground);
        }
        self.polygons.push(outline);
    }

    /// The height at a point in or near the polygon.
    pub fn height(&self, outline: &Outline, at: Vec2) -> f32 {
        match outline.ground {
            Some(ground) => {
                let Ground { vertices, triangles } = &self.grounds[ground as usize];
                let corners = |triangle: &[u8; 3]| triangle.map(|vertex| vertices[usize::from(vertex)]);
                height_among(triangles.iter().map(corners), at)
            }
            None => {
                let corners = &outline.corners[..];
                height_among(corners[1..].array_windows().map(|&[b, c]| [corners[0], b, c]), at)
            }
        }
        .unwrap_or_else(|| outline.centre().z)
    }

    /// The bounds of each polygon with its ground.
    pub fn bounds(&self) -> Vec<Box3> {
        let grounds: Vec<Box3> =
            self.grounds.iter().map(|ground| Box3::around(ground.vertices.iter().copied())).collect();
        let bounds = |outline: &Outline| {
            let own = Box3::around(outline.corners.iter().copied());
            let Box3 { min, max } = outline.ground.map_or(own, |at| own.union(grounds[at as usize]));
            Box3 { min: own.min.with_z(min.z), max: own.max.with_z(max.z) }
        };
        self.polygons.iter().map(bounds).collect()
    }
}

impl Outline {
    #[inline]
    pub fn is_wall(&self, edge: usize) -> bool {
        self.walls >> edge & 1 == 1
    }

    pub fn centre(&self) -> Vec3 {
        centre(&self.corners)
    }

    fn is_flat(&self, ground: &Ground) -> bool {
        let first = self.corners[0];
        let normal: Vec3 = edges(&self.corners).map(|(start, end)| (start - first).cross(end - first)).sum();
        ground.vertices.iter().all(|&vertex| (vertex - first).dot(normal).abs() <= FLAT_M * normal.z)
    }
}

/// The height of the triangle under `at`, or else of the nearest point of any triangle.
#[inline]
fn height_among(triangles: impl Iterator<Item = [Vec3; 3]> + Clone, at: Vec2) -> Option<f32> {
    for corners in triangles.clone() {
        let [a, b, c] = corners.map(|corner| corner.truncate() - at);
        let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
        let total = areas.element_sum();
        if total.abs() > 1e-6 && (areas * total).min_element() >= 0.0 {
            let heights = Vec3::from(corners.map(|corner| corner.z));
            return Some(heights.x + areas.dot(heights - heights.x) / total);
        }
    }
    let mut best = (f32::INFINITY, None);
    for (start, end) in triangles.flat_map(|[a, b, c]| [(a, b), (b, c), (c, a)]) {
        let point = start + (end - start) * nearest_fraction(start.truncate(), end.truncate(), at);
        if point.truncate().distance_squared(at) < best.0 {
            best = (point.truncate().distance_squared(at), Some(point.z));
        }
    }
    best.1
}

//! Rays against a level's triangles.

use glam::Vec3;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use obvhs::ray::{Ray, RayHit};

use crate::geometry::{Box3, quantized};
use crate::triangles::Triangles;

/// The tree's boxes are grown by at least this much, so that the tree only ever skips triangles which a ray clearly misses.
/// The tree is built with SIMD and may differ between platforms, but the hits then do not.
const BOX_MARGIN_M: f32 = 0.02;
/// Triangles are grown by this share of their size, so that no ray slips between two of them.
const EDGE_MARGIN: f32 = 1e-5;
/// How far the baked mesh may be above the triangles.
const MAX_SETTLE_M: f32 = 1.0;
/// A ray that ends this far below the baked mesh may have gone through a crack, such as one between planks.
const CRACK_DEPTH_M: f32 = 0.25;
/// The ground beside a crack is looked for this far to each side. Few cracks run in this direction.
const BESIDE_CRACK: Vec3 = Vec3::new(0.12, 0.08, 0.0);

pub(crate) struct Sight {
    pub triangles: Triangles,
    tree: Bvh2,
}

pub(crate) struct Hit {
    /// Of the ray's length.
    pub fraction: f32,
    pub triangle: usize,
}

impl Sight {
    pub fn new(triangles: Triangles) -> Sight {
        // The builder merges neighbours that prefer each other. Among equal boxes it would merge only one pair in each
        // pass, and take quadratic time, so the margins are varied.
        let mut rng = fastrand::Rng::with_seed(0);
        let grown = |corners| {
            let margin_m = BOX_MARGIN_M * (1.0 + rng.f32());
            let Box3 { min, max } = Box3::around(corners).grown(margin_m, margin_m);
            Aabb::new(min.into(), max.into())
        };
        let boxes: Vec<Aabb> = triangles.iter().map(grown).collect();
        let numbers = (0..boxes.len() as u32).collect();
        let mut builder = PlocBuilder::with_capacity(boxes.len());
        Sight {
            tree: builder.build(PlocSearchDistance::Minimum, &boxes, numbers, SortPrecision::U64, 0),
            triangles,
        }
    }

    pub fn first_hit(&self, from: Vec3, delta: Vec3) -> Option<Hit> {
        let mut hit = RayHit::none();
        let test = |_: &Ray, leaf| self.intersect(leaf, from, delta);
        self.tree.ray_traverse(ray(from, delta)?, &mut hit, test).then(|| Hit {
            fraction: hit.t,
            triangle: self.tree.primitive_indices[hit.primitive_id as usize] as usize,
        })
    }

    pub fn is_clear(&self, from: Vec3, delta: Vec3) -> bool {
        let test = |_: &Ray, leaf| self.intersect(leaf, from, delta);
        ray(from, delta).is_some_and(|ray| self.tree.ray_traverse_miss(ray, test))
    }

    /// Moves a point of a baked mesh to the triangle that it stands for. The ray starts at half the body's height,
    /// which is below any ceiling.
    pub fn settle(&self, at: Vec3, body_height_m: f32) -> Vec3 {
        let above_m = (body_height_m / 2.0).min(MAX_SETTLE_M);
        let height_at = |at: Vec3| {
            let (from, delta) = (at + Vec3::Z * above_m, Vec3::NEG_Z * (above_m + MAX_SETTLE_M));
            self.first_hit(from, delta).map(|hit| quantized(from + delta * hit.fraction).z)
        };
        let Some(height_m) = height_at(at) else { return at };
        if height_m >= at.z - CRACK_DEPTH_M {
            return at.with_z(height_m);
        }
        let sides = height_at(at + BESIDE_CRACK).zip(height_at(at - BESIDE_CRACK));
        let bridged_m = sides.map(|(one, other)| one.min(other)).filter(|&it| it > height_m + CRACK_DEPTH_M);
        at.with_z(bridged_m.unwrap_or(height_m))
    }

    /// The fraction of `delta` at which the ray meets either side of a triangle, or infinity (Möller and Trumbore).
    /// A ray that starts or ends on the triangle does not meet it.
    #[inline]
    fn intersect(&self, leaf: usize, from: Vec3, delta: Vec3) -> f32 {
        let [a, b, c] = self.triangles.corners(self.tree.primitive_indices[leaf] as usize);
        let (first, second, offset) = (b - a, c - a, from - a);
        let (across, turned) = (delta.cross(second), offset.cross(first));
        let scale = 1.0 / first.dot(across);
        let (u, v, fraction) =
            (offset.dot(across) * scale, delta.dot(turned) * scale, second.dot(turned) * scale);
        let is_inside = u >= -EDGE_MARGIN && v >= -EDGE_MARGIN && u + v <= 1.0 + EDGE_MARGIN;
        if is_inside && fraction > 1e-6 && fraction < 1.0 - 1e-6 { fraction } else { f32::INFINITY }
    }
}

fn ray(from: Vec3, delta: Vec3) -> Option<Ray> {
    (from.is_finite() && delta.is_finite()).then(|| Ray::new(from.into(), delta.into(), 0.0, 1.0))
}

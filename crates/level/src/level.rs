//! `Level`, and sight within it.

use std::fmt;
use std::sync::OnceLock;

use glam::Vec3;

use crate::carve::Overlay;
use crate::carve::shape::max_clearance_m;
use crate::carve::view::CarvedMesh;
use crate::encoding;
use crate::error::Result;
use crate::geometry::Box3;
use crate::mesh::Mesh;
use crate::mesh::index::BoxIndex;
use crate::mesh::outline::Outlines;
use crate::query::{Filter, Walker};
use crate::settings::{BodySize, Door, Link};
use crate::sight::Sight;

/// A baked level. It never changes, so the state of doors and obstacles is passed to each query.
pub struct Level {
    pub(crate) description: Description,
    pub(crate) sight: Sight,
    /// One for each size, or one for all sizes if the mesh is ready-made.
    pub(crate) meshes: Vec<Mesh>,
    pub(crate) fingerprint: OnceLock<u64>,
    doors: BoxIndex,
    bounds: Box3,
}

/// The parts of a level that are not geometry.
pub(crate) struct Description {
    pub is_ready_made: bool,
    pub sizes: Vec<BodySize>,
    pub links: Vec<Link>,
    pub surfaces: Vec<String>,
    pub doors: Vec<Door>,
}

impl Level {
    /// Builds everything that is not stored. A bake and `decode` both end here, so they give the same level.
    pub(crate) fn new(description: Description, sight: Sight, outlines: Vec<Outlines>) -> Result<Level> {
        let meshes = outlines.into_iter().map(|outlines| Mesh::new(outlines, &description.links));
        Ok(Level {
            meshes: meshes.collect::<Result<_>>()?,
            doors: BoxIndex::new(description.doors.iter().map(|door| door.bounds).collect()),
            bounds: sight.triangles.bounds(),
            fingerprint: OnceLock::new(),
            description,
            sight,
        })
    }

    /// A hash of the encoded level, which is the same on every platform.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| encoding::checksum(&self.encode_body()))
    }

    pub fn bounds(&self) -> Box3 {
        self.bounds
    }

    /// By ascending radius. A ready-made mesh serves them all.
    pub fn sizes(&self) -> &[BodySize] {
        &self.description.sizes
    }

    /// The settings' links, and then those of a Detour file.
    pub fn links(&self) -> &[Link] {
        &self.description.links
    }

    pub fn surfaces(&self) -> &[String] {
        &self.description.surfaces
    }

    pub fn doors(&self) -> &[Door] {
        &self.description.doors
    }

    pub fn vertices(&self) -> &[Vec3] {
        &self.sight.triangles.vertices
    }

    /// The triangles that stop sight, as indexes into `vertices`.
    pub fn triangles(&self) -> impl ExactSizeIterator<Item = [u32; 3]> {
        self.sight.triangles.indices.iter().copied()
    }

    pub fn triangle_count(&self) -> usize {
        self.sight.triangles.indices.len()
    }

    /// Uses the mesh of the smallest size that is wide enough, or else of the largest size.
    #[inline]
    pub fn walker<'a>(&'a self, radius_m: f32, filter: Filter<'a>) -> Walker<'a> {
        self.walker_among(Overlay::EMPTY, radius_m, filter)
    }

    /// As `walker`, for a body that the overlay's obstacles stop.
    #[inline]
    pub fn walker_among<'a>(&'a self, overlay: &'a Overlay, radius_m: f32, filter: Filter<'a>) -> Walker<'a> {
        let size = self.size_for(radius_m);
        Walker {
            has_surfaces: !self.description.surfaces.is_empty(),
            mesh: CarvedMesh { base: self.mesh(size), carving: overlay.carving(size) },
            ground: (!self.description.is_ready_made).then_some(&self.sight),
            height_m: self.sizes()[size].height_m,
            filter,
            breach: None,
        }
    }

    /// The farthest that an obstacle keeps the centre of a body from its footprint.
    pub fn clearance_m(&self, radius_m: f32) -> f32 {
        max_clearance_m(self.sizes()[self.size_for(radius_m)].radius_m)
    }

    #[inline]
    fn size_for(&self, radius_m: f32) -> usize {
        let sizes = self.sizes();
        sizes.iter().position(|size| size.radius_m + 1e-3 >= radius_m).unwrap_or(sizes.len() - 1)
    }

    #[inline]
    pub(crate) fn mesh(&self, size: usize) -> &Mesh {
        &self.meshes[size.min(self.meshes.len() - 1)]
    }

    /// Whether no triangle is between two points. The result is symmetric.
    pub fn sees(&self, from: Vec3, to: Vec3) -> bool {
        // Sort the ends, so that both directions are rounded alike.
        let (from, to) = if from.to_array() <= to.to_array() { (from, to) } else { (to, from) };
        self.sight.is_clear(from, to - from)
    }

    /// The fraction of the way at which a ray first meets a triangle.
    pub fn ray(&self, from: Vec3, to: Vec3) -> Option<f32> {
        self.sight.first_hit(from, to - from).map(|hit| hit.fraction)
    }

    /// The height of the first triangle under a point half a metre above `at`, whether or not a body may stand there.
    pub fn ground_below(&self, at: Vec3) -> Option<f32> {
        let from = at.with_z((at.z + 0.5).min(self.bounds.max.z + 1.0));
        let drop_m = (from.z - self.bounds.min.z).max(0.0) + 1.0;
        self.sight.first_hit(from, Vec3::NEG_Z * drop_m).map(|hit| from.z - drop_m * hit.fraction)
    }

    /// Visits the index of each door whose box overlaps `bounds`.
    pub fn each_door_near(&self, bounds: Box3, mut visit: impl FnMut(usize)) {
        if !self.doors().is_empty() {
            self.doors.each_overlapping(bounds, |door| visit(door as usize));
        }
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Level"))
            .field("bounds", &self.bounds)
            .field("triangles", &self.triangle_count())
            .field("sizes", &self.sizes())
            .finish()
    }
}

//! Reads a level file into a `Source`.

mod builder;
pub(crate) mod cursor;
mod detour;
mod gltf;
mod gltf_buffers;
mod obj;

use glam::Vec3;
use smallvec::SmallVec;
use throng_spatial::Engine;

use self::builder::Builder;
pub use self::gltf::fetch_gltf_buffers;
use crate::axes::{Axes, Format};
use crate::error::{Result, ensure};
use crate::geometry::Box3;
use crate::limits::MAX_FILE_BYTES;
use crate::mesh::outline::Outlines;
use crate::settings::Link;
use crate::triangles::Triangles;

/// What the triangles of an OBJ or glTF file are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Floors, walls and everything else, to be baked.
    Geometry,
    /// An engine's navigation mesh, walkable as it stands.
    Navmesh,
}

/// Gives the bytes of a file that a glTF refers to, or says why it cannot.
type Fetch<'a> = &'a mut dyn FnMut(&str) -> std::result::Result<Vec<u8>, String>;

/// A parsed and checked level file, in Throng's coordinates.
#[derive(Debug)]
pub struct Source {
    pub(crate) triangles: Triangles,
    /// Each triangle's index into `groups`.
    pub(crate) triangle_groups: Vec<u32>,
    /// The parts that the triangles of each group belong to, as indexes into `parts`.
    pub(crate) groups: Vec<SmallVec<[u32; 3]>>,
    pub(crate) parts: Vec<String>,
    pub(crate) content: Content,
}

#[derive(Debug)]
pub(crate) enum Content {
    Triangles(Kind),
    Detour {
        outlines: Outlines,
        /// Each polygon's index into `Source::groups`.
        groups: Vec<u32>,
        links: Vec<Link>,
    },
}

impl Source {
    /// A Detour file ignores `kind`.
    ///
    /// `fetch` is given the relative path of each external glTF buffer, and must confine it: the path may contain `..`.
    /// Absolute paths and URLs never reach `fetch`, and images are never fetched.
    pub fn read(bytes: &[u8], format: Format, kind: Kind, axes: Axes, fetch: Fetch) -> Result<Source> {
        ensure!(bytes.len() <= MAX_FILE_BYTES, "the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
        ensure!(
            (1e-6..=1e6).contains(&axes.unit_m()),
            "the file's unit must be from 0.000001 to 1,000,000 m"
        );
        let mut builder = Builder::new(axes);
        let content = match format {
            Format::Obj => obj::read(bytes, &mut builder).map(|()| Content::Triangles(kind)),
            Format::Gltf => gltf::read(bytes, fetch, &mut builder).map(|()| Content::Triangles(kind)),
            Format::Detour => detour::read(bytes, &mut builder),
        }?;
        builder.finish(content)
    }

    /// Solid boxes, in Throng's coordinates.
    pub(crate) fn from_boxes(boxes: &[Box3]) -> Result<Source> {
        const FACES: [[u32; 4]; 6] =
            [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
        let mut builder = Builder::new(Axes::usual(Engine::Native, Format::Obj).with_directions(Vec3::AXES));
        let group = builder.group([])?;
        for &Box3 { min, max } in boxes {
            let corner = |bits: u8| Vec3::select([bits & 1 > 0, bits & 2 > 0, bits & 4 > 0].into(), max, min);
            let mut corners: Vec<Vec3> = (0..8).map(corner).collect();
            builder.add(
                group,
                &mut corners,
                FACES.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]),
            )?;
        }
        builder.finish(Content::Triangles(Kind::Geometry))
    }

    pub fn bounds(&self) -> Box3 {
        self.triangles.bounds()
    }

    /// The names of the file's objects and materials. For a Detour file, its area ids, such as `0`.
    pub fn parts(&self) -> &[String] {
        &self.parts
    }
}

//! The limits on a level and its settings.

/// Of a level file, of all a glTF's buffers together, and of an encoded level.
pub const MAX_FILE_BYTES: usize = 256 << 20;
pub const MAX_TRIANGLES: usize = 4_000_000;
pub(crate) const MAX_VERTICES: usize = 3 * MAX_TRIANGLES;
/// The longest side of a level's bounds.
pub const MAX_SIDE_M: f32 = 16_384.0;
/// Objects and materials in one file.
pub(crate) const MAX_PARTS: usize = 500_000;
/// In the navigation mesh for one size of body.
pub(crate) const MAX_POLYGONS: usize = 2_000_000;

pub const MAX_SIZES: usize = 8;
/// Recast has 63 area ids, and each surface takes one.
pub const MAX_SURFACES: usize = 60;
/// The boxes of all surfaces together.
pub(crate) const MAX_SURFACE_BOXES: usize = 8192;
pub const MAX_DOORS: usize = 4096;
/// The doors that close one polygon.
pub(crate) const MAX_OVERLAPPING_DOORS: usize = 64;
pub const MAX_LINKS: usize = 65_536;

//! Takes an engine's navigation mesh as it stands.

use glam::Vec3;
use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::geometry::{Box3, UNITS_PER_METRE};
use crate::mesh::index::BoxIndex;
use crate::mesh::outline::{Outline, Outlines};
use crate::read::Source;

/// Vertices within a millimetre of each other are at most two units apart once they are rounded.
const WELD_M: f32 = 2.0 / UNITS_PER_METRE;
/// An engine's tiles may meet at T-junctions whose heights differ by a voxel or two.
const JOIN_HEIGHT_M: f32 = 0.3;

/// Makes a polygon of each triangle. A triangle that is written twice, as for a two-sided mesh, counts once.
pub(super) fn outlines(source: &Source, group_surfaces: &[Option<u8>]) -> Result<Outlines> {
    let vertices = &source.triangles.vertices;
    let welded = weld(vertices)?;
    let mut outlines = Outlines { join_height_m: JOIN_HEIGHT_M, ..Outlines::default() };
    let mut seen = FxHashSet::default();
    for (triangle, &group) in source.triangles.indices.iter().zip(&source.triangle_groups) {
        let indices = triangle.map(|vertex| welded[vertex as usize]);
        let mut sorted = indices;
        sorted.sort_unstable();
        if sorted[0] != sorted[1] && sorted[1] != sorted[2] && seen.insert(sorted) {
            let corners = indices.into_iter().map(|vertex| vertices[vertex as usize]).collect();
            outlines.push(
                Outline { corners, surface: group_surfaces[group as usize], ..Outline::default() },
                None,
            );
        }
    }
    Ok(outlines)
}

/// For each vertex, the first vertex near it.
fn weld(vertices: &[Vec3]) -> Result<Vec<u32>> {
    let index = BoxIndex::new(vertices.iter().map(|&vertex| Box3::between(vertex, vertex)).collect());
    index.check_crowding()?;
    let mut welded: Vec<u32> = Vec::with_capacity(vertices.len());
    for (number, &vertex) in (0..).zip(vertices) {
        let mut first = number;
        index.each_overlapping(Box3::between(vertex, vertex).grown(WELD_M, WELD_M), |other| {
            if other < first && welded[other as usize] == other {
                first = other;
            }
        });
        welded.push(first);
    }
    Ok(welded)
}

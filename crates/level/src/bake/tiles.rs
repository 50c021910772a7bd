//! Splits a level into tiles, and bakes them in parallel.

use std::sync::atomic::{AtomicUsize, Ordering};

use glam::{UVec2, Vec2, Vec3};
use navmesh_rs::recast::NULL_AREA;
use rayon::prelude::*;

use super::ground;
use super::recast::{self, Voxels};
use crate::error::{Result, ensure, error};
use crate::geometry::Box3;
use crate::mesh::outline::Outlines;
use crate::read::Source;
use crate::settings::{BodySize, Settings};
use crate::sight::Sight;
use crate::triangles::{Triangles, normal};

/// The default cell grows so that a level has about this many columns of voxels at most.
const USUAL_COLUMNS: f32 = 1e8;
const MAX_COLUMNS: f32 = 2e9;
/// Limits the work of drawing triangles into voxels, as the columns under the triangles' bounds.
const MAX_DRAWN_COLUMNS: f64 = 2e10;
const MAX_RADIUS_CELLS: f32 = 64.0;

/// The mesh for each size.
pub(super) fn bake(
    source: &Source,
    sight: &Sight,
    settings: &Settings,
    group_surfaces: &[Option<u8>],
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<Vec<Outlines>> {
    let areas = areas(source, settings.slope_degrees, group_surfaces);
    let tilings =
        settings.distinct_sizes().into_iter().map(|size| Tiling::new(&source.triangles, settings, size));
    let tilings = tilings.collect::<Result<Vec<_>>>()?;
    let (done, total) =
        (AtomicUsize::new(0), tilings.iter().map(|it| it.count.element_product() as usize).sum());
    let bake_size = |tiling: &Tiling| {
        let bake_tile = |(number, members): (usize, Vec<u32>)| {
            let origin = tiling.tile_origin(number as u32);
            let triangles =
                members.iter().map(|&it| (source.triangles.corners(it as usize), areas[it as usize]));
            let mut tile = recast::bake_tile(&tiling.voxels, origin, triangles)
                .map_err(|cause| error!("Recast cannot bake the tile at {origin:.0}: {cause}"))?;
            for (outline, heights) in &mut tile {
                ground::fit(heights, |point| sight.settle(point, tiling.size.height_m));
                // A ground starts with its polygon's corners.
                outline.corners = heights.vertices[..outline.corners.len()].into();
            }
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            Ok(tile)
        };
        let tiles: Vec<Result<_>> =
            tiling.members(&source.triangles).into_par_iter().enumerate().map(bake_tile).collect();
        let join_height_m = settings.climb_m.max(tiling.size.height_m / 2.0);
        let mut outlines = Outlines { join_height_m, ..Outlines::default() };
        for tile in tiles {
            tile?.into_iter().for_each(|(outline, ground)| outlines.push(outline, Some(ground)));
        }
        Ok(outlines)
    };
    tilings.iter().map(bake_size).collect()
}

/// Recast's area id for each triangle.
fn areas(source: &Source, slope_degrees: f32, group_surfaces: &[Option<u8>]) -> Vec<u8> {
    let least_upness = libm::cosf(slope_degrees.to_radians());
    let is_one_sided = source.triangles.is_walked_on_the_front();
    let area = |(corners, &group): ([Vec3; 3], &u32)| {
        let upness = normal(corners).normalize_or_zero().z;
        let is_walkable = if is_one_sided { upness } else { upness.abs() } >= least_upness;
        if is_walkable { recast::area_id(group_surfaces[group as usize]) } else { NULL_AREA }
    };
    source.triangles.iter().zip(&source.triangle_groups).map(area).collect()
}

/// The tiles for one size of body.
struct Tiling {
    size: BodySize,
    voxels: Voxels,
    origin: Vec2,
    count: UVec2,
}

impl Tiling {
    fn new(triangles: &Triangles, settings: &Settings, size: BodySize) -> Result<Tiling> {
        let bounds = triangles.bounds();
        let extent = bounds.size().truncate();
        let usual_cell_m =
            (size.radius_m / 2.0).clamp(0.05, 0.3).max((extent.element_product() / USUAL_COLUMNS).sqrt());
        let cell_m = settings.cell_m.unwrap_or(usual_cell_m).max(size.radius_m / MAX_RADIUS_CELLS);
        let voxels = Voxels::new(cell_m, size, settings);
        let count = (extent / voxels.tile_m()).as_uvec2() + 1;
        let columns = |extent: Vec2| (extent / cell_m + 1.0).element_product();
        let drawn: f64 =
            triangles.iter().map(|it| f64::from(columns(Box3::around(it).size().truncate()))).sum();
        ensure!(
            columns(extent) <= MAX_COLUMNS && drawn <= MAX_DRAWN_COLUMNS,
            "the level is {:.0} by {:.0} m, and would take hours to bake with cells of {cell_m} m; use a larger cell",
            extent.x,
            extent.y
        );
        Ok(Tiling { size, voxels, origin: bounds.min.truncate(), count })
    }

    fn tile_origin(&self, number: u32) -> Vec2 {
        self.origin
            + UVec2::new(number % self.count.x, number / self.count.x).as_vec2() * self.voxels.tile_m()
    }

    /// The triangles that may touch each tile or its border.
    fn members(&self, triangles: &Triangles) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.count.element_product() as usize];
        for (number, corners) in (0..).zip(triangles.iter()) {
            let Box3 { min, max } = Box3::around(corners).grown(self.voxels.border_m(), 0.0);
            let [low, high] = [min, max].map(|corner| {
                ((corner.truncate() - self.origin) / self.voxels.tile_m()).as_uvec2().min(self.count - 1)
            });
            for y in low.y..=high.y {
                (low.x..=high.x).for_each(|x| members[(y * self.count.x + x) as usize].push(number));
            }
        }
        members
    }
}

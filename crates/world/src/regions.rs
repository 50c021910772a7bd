//! Divides maps into regions.

use throng_spatial::{Rect, RegionId, RegionMap, RegionShape, SpaceId, Vec2};

use crate::syntax::Fields;
use crate::{keys, limits};

const DEFAULT_REGION_SIDE_M: f32 = 500.0;

/// A map's bounds, and its columns and rows of regions.
#[derive(Clone, Copy)]
pub struct RegionGrid {
    pub bounds: Rect,
    pub columns: u32,
    pub rows: u32,
}

impl RegionGrid {
    pub fn new(bounds: Rect, columns: u32, rows: u32) -> Result<RegionGrid, String> {
        let (grid, size) = (RegionGrid { bounds, columns, rows }, bounds.size());
        if f64::from(size.max_element()) > limits::WORLD_SIDE_M {
            Err(format!("a side of {}m is over the limit of {}m", size.max_element(), limits::WORLD_SIDE_M))
        } else if grid.count() > limits::REGIONS {
            Err(format!("{} regions are more than the limit of {}", grid.count(), limits::REGIONS))
        } else if f64::from(grid.shorter_side_m()) < limits::MIN_SIDE_M {
            Err(format!("regions would be narrower than the limit of {}m", limits::MIN_SIDE_M))
        } else {
            Ok(grid)
        }
    }

    pub fn read(map: &Fields, bounds: Option<Rect>) -> Option<RegionGrid> {
        let size = bounds.map(Rect::size);
        let (columns, rows) = match map.get("regions") {
            Some(regions) => {
                let fields = regions.fields(keys::REGIONS)?;
                let count = |key| Some(fields.require(key)?.whole(1..=limits::REGIONS)? as u32);
                count("columns").zip(count("rows"))?
            }
            None => {
                let count = |side_m: f32| {
                    ((side_m / DEFAULT_REGION_SIDE_M).ceil() as u64).min(limits::REGIONS.isqrt())
                };
                (count(size?.x) as u32, count(size?.y) as u32)
            }
        };
        map.error_site(&["regions"]).check(RegionGrid::new(bounds?, columns, rows))
    }

    pub fn count(self) -> u64 {
        u64::from(self.columns) * u64::from(self.rows)
    }

    fn shorter_side_m(self) -> f32 {
        (self.bounds.size() / Vec2::new(self.columns as f32, self.rows as f32)).min_element()
    }
}

/// The shortest side of a region of the main map, or of another map that has borders.
pub fn shortest_side_m(grids: &[RegionGrid]) -> f32 {
    let counted = grids.iter().enumerate().filter(|(space, grid)| *space == 0 || grid.count() > 1);
    counted.map(|(_, grid)| grid.shorter_side_m()).fold(f32::INFINITY, f32::min)
}

/// Builds the regions of `grids`, which are indexed by space. Regions are numbered space by space, and row by row
/// in each.
pub fn region_map(grids: &[RegionGrid]) -> RegionMap {
    let shapes = (0..).zip(grids).flat_map(|(space, grid)| {
        RegionMap::grid(SpaceId(space), grid.bounds, grid.columns, grid.rows).shapes().to_vec()
    });
    RegionMap::new((0..).zip(shapes).map(|(id, shape)| RegionShape { id: RegionId(id), ..shape }).collect())
}

use std::sync::Arc;

use throng_spatial::{Rect, Vec2};

use crate::Grid;

#[derive(Clone, Debug)]
pub struct Terrain {
    bounds: Rect,
    grid: Option<Arc<Grid>>,
}

impl Terrain {
    /// Flat ground with nothing on it.
    pub fn open(size: Vec2) -> Terrain {
        Terrain { bounds: Rect::new(Vec2::ZERO, size), grid: None }
    }

    /// `grid` must have as many cells as it says, and doors that lie within it.
    pub fn new(grid: Grid) -> Terrain {
        let size = Vec2::new(grid.width as f32, grid.height as f32) * grid.cell_m;
        Terrain { bounds: Rect::new(Vec2::ZERO, size), grid: Some(Arc::new(grid)) }
    }

    #[inline]
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// `None` on open ground.
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.as_deref()
    }
}

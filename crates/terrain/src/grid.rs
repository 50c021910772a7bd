//! A map as plain data.

use throng_spatial::Vec2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cell {
    #[default]
    Open,
    /// Stops walking but not sight, as water or a chasm does.
    Pit,
    /// Stops sight but not walking, as foliage does.
    Screen,
    Wall,
}

impl Cell {
    pub fn new(stops_walking: bool, stops_sight: bool) -> Cell {
        [Cell::Open, Cell::Pit, Cell::Screen, Cell::Wall]
            [usize::from(stops_walking) + 2 * usize::from(stops_sight)]
    }

    pub fn stops_walking(self) -> bool {
        matches!(self, Cell::Pit | Cell::Wall)
    }

    pub fn stops_sight(self) -> bool {
        matches!(self, Cell::Screen | Cell::Wall)
    }
}

/// A box of cells that is a wall while it is shut.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Door {
    pub name: String,
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
    /// Whether the door starts open.
    pub open: bool,
}

/// Cell (x, y) covers the square from (x, y) to (x + 1, y + 1), times `cell_m`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub width: u32,
    pub height: u32,
    pub cell_m: f32,
    /// The cells, row by row.
    pub cells: Vec<Cell>,
    /// The height of each cell's centre in metres, row by row. Empty on a flat map.
    pub heights: Vec<f32>,
    pub doors: Vec<Door>,
}

impl Grid {
    /// The most cells along either side.
    pub const MAX_SIDE: u32 = 4096;

    pub fn size_m(&self) -> Vec2 {
        Vec2::new(self.width as f32, self.height as f32) * self.cell_m
    }
}

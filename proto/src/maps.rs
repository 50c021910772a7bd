//! Conversions between the game API's [`Map`] and a terrain [`Grid`].

use throng_terrain::{Cell, Door, Grid};

use crate::game::{Map, map};

impl From<&Grid> for Map {
    /// The caller fills in the heading and the areas.
    fn from(grid: &Grid) -> Map {
        let run = |cells: &[Cell]| {
            4 * cells.len() as u32
                + u32::from(cells[0].stops_walking())
                + 2 * u32::from(cells[0].stops_sight())
        };
        let door = |Door { name, x, y, width, height, open }| map::Door { name, x, y, width, height, open };
        Map {
            width: grid.width,
            height: grid.height,
            cell_m: grid.cell_m,
            runs: grid.cells.chunk_by(|a, b| a == b).map(run).collect(),
            heights: grid.heights.clone(),
            doors: grid.doors.iter().cloned().map(door).collect(),
            ..Map::default()
        }
    }
}

impl Map {
    /// The map's grid. `None` for open ground, and for a map whose fields are inconsistent.
    pub fn grid(&self) -> Option<Grid> {
        let count = u64::from(self.width) * u64::from(self.height);
        let fits = |door: &map::Door| {
            door.x.saturating_add(door.width) <= self.width
                && door.y.saturating_add(door.height) <= self.height
        };
        let is_sound = count > 0
            && self.width.max(self.height) <= Grid::MAX_SIDE
            && self.cell_m.is_normal()
            && self.cell_m > 0.0
            && self.runs.iter().map(|&run| u64::from(run / 4)).sum::<u64>() == count
            && [0, count].contains(&(self.heights.len() as u64))
            && self.doors.iter().all(fits);
        let run = |&run: &u32| std::iter::repeat_n(Cell::new(run & 1 != 0, run & 2 != 0), run as usize / 4);
        let door = |map::Door { name, x, y, width, height, open }| Door { name, x, y, width, height, open };
        is_sound.then(|| Grid {
            width: self.width,
            height: self.height,
            cell_m: self.cell_m,
            cells: self.runs.iter().flat_map(run).collect(),
            heights: self.heights.clone(),
            doors: self.doors.iter().cloned().map(door).collect(),
        })
    }
}

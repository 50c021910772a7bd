//! Conversions between the game API's [`Map`] and a terrain [`Grid`], and a map's bounds.

use throng_spatial::{Rect, Vec3};
use throng_terrain::{Cell, Door, Grid};

use crate::game::{Map, MapHeading, map};

impl MapHeading {
    /// `level` is a level's fingerprint, which must not be 0, or 0 for any other map.
    pub fn new(name: String, min: Vec3, max: Vec3, instanced: bool, level: u64) -> MapHeading {
        let [size, min, max] = [max - min, min, max].map(|vector| Some(vector.into()));
        MapHeading { name, size, instanced, min, max, level }
    }

    /// The least and greatest corners. An older release gives only a size.
    pub fn corners(&self) -> (Vec3, Vec3) {
        (self.min.unwrap_or_default().into(), self.max.or(self.size).unwrap_or_default().into())
    }

    /// The heading must be in Throng's own coordinates.
    pub fn bounds(&self) -> Rect {
        let (min, max) = self.corners();
        Rect::new(min.truncate(), max.truncate())
    }
}

impl From<&Grid> for Map {
    /// The caller fills in the heading and the areas.
    fn from(grid: &Grid) -> Map {
        let run = |cells: &[Cell]| {
            4 * cells.len() as u32
                + u32::from(cells[0].stops_walking())
                + 2 * u32::from(cells[0].stops_sight())
        };
        let door = |Door { name, x, y, width, height, open }| map::Door {
            name,
            x,
            y,
            width,
            height,
            open,
            min: None,
            max: None,
        };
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
        let door =
            |map::Door { name, x, y, width, height, open, .. }| Door { name, x, y, width, height, open };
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

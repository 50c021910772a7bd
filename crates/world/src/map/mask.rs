//! A mask of the cells that rules and shapes select, and the limit on the work of painting it.

use std::ops::Range;

use super::raster::Shape;
use crate::limits;

/// A flag for each cell, row by row.
#[derive(Clone)]
pub struct Mask {
    pub columns: usize,
    pub rows: usize,
    pub cells: Vec<bool>,
    pub steps: StepCounter,
}

/// Adjacent cells of one row, which may lie off the map.
#[derive(PartialEq)]
pub struct Run {
    pub row: i64,
    pub columns: Range<i64>,
}

/// Counts work towards [`limits::PAINT_STEPS`].
#[derive(Clone, Default)]
pub struct StepCounter(usize);

impl StepCounter {
    pub fn spend(&mut self, steps: usize) -> Result<(), String> {
        self.0 += steps;
        if self.0 > limits::PAINT_STEPS { Err(too_many_steps()) } else { Ok(()) }
    }
}

pub fn too_many_steps() -> String {
    "the shapes cover the map too many times over; merge or simplify them".to_owned()
}

impl Mask {
    pub fn new(columns: usize, rows: usize) -> Mask {
        Mask { columns, rows, cells: vec![false; columns * rows], steps: StepCounter::default() }
    }

    pub fn add(&mut self, other: &Mask) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, other)| *cell |= other);
    }

    pub fn remove(&mut self, other: &Mask) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, other)| *cell &= !other);
    }

    pub fn paint(&mut self, shape: &Shape) -> Result<(), String> {
        let Mask { columns: width, rows, cells, steps } = self;
        shape.cover([*width, *rows], steps, &mut |row, columns| cells[row * *width..][columns].fill(true))
    }

    /// Marks `runs`, moved by `[x, y]`. Cells off the map are ignored.
    pub fn paint_runs(&mut self, runs: &[Run], [x, y]: [i64; 2]) -> Result<(), String> {
        // The first run is not counted, since the limit on a map's tiles already bounds that work.
        let mut steps = runs.len().saturating_sub(1);
        for Run { row, columns } in runs {
            if (0..self.rows as i64).contains(&(row + y)) {
                let on_map = |column: i64| (column + x).clamp(0, self.columns as i64) as usize;
                let (start, end) = (on_map(columns.start), on_map(columns.end));
                self.cells[(row + y) as usize * self.columns..][start..end].fill(true);
                steps += (end - start) / limits::CELLS_PER_PAINT_STEP;
            }
        }
        self.steps.spend(steps)
    }
}

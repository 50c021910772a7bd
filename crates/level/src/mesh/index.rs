//! A grid that finds the boxes which overlap a given box.

use glam::{UVec2, Vec2};

use crate::error::{Result, ensure};
use crate::geometry::Box3;

/// The cells grow until a box is listed in no more than this many of them on average.
const MAX_CELLS_PER_BOX: u64 = 12;

#[derive(Debug)]
pub(crate) struct BoxIndex {
    boxes: Vec<Box3>,
    origin: Vec2,
    cells_per_m: f32,
    last_cell: UVec2,
    /// Where each cell's run of `entries` starts, row by row, and then where the last run ends.
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    item: u32,
    /// Whether this cell is in the box's first column, and in its first row.
    is_first: [bool; 2],
}

impl BoxIndex {
    pub fn new(boxes: Vec<Box3>) -> BoxIndex {
        let all = boxes.iter().copied().fold(Box3::EMPTY, Box3::union);
        let size = all.size().truncate().max(Vec2::ONE);
        let count = boxes.len().max(1);
        let mut index = BoxIndex {
            boxes,
            origin: all.min.truncate(),
            cells_per_m: (count as f32 / size.element_product()).sqrt(),
            last_cell: UVec2::ZERO,
            starts: Vec::new(),
            entries: Vec::new(),
        };
        loop {
            index.last_cell = (size * index.cells_per_m).as_uvec2();
            let spans = index.boxes.iter().map(|&bounds| index.cells(bounds));
            let entries: u64 = spans.map(|[low, high]| u64::from((high - low + 1).element_product())).sum();
            if entries <= MAX_CELLS_PER_BOX * count as u64 {
                index.fill();
                return index;
            }
            index.cells_per_m /= 2.0;
        }
    }

    fn fill(&mut self) {
        let mut ends = vec![0; (self.last_cell + 1).element_product() as usize + 1];
        for &bounds in &self.boxes {
            self.each_cell(bounds, |cell, _| ends[cell] += 1);
        }
        for cell in 1..ends.len() {
            ends[cell] += ends[cell - 1];
        }
        let mut entries = vec![Entry::default(); ends[ends.len() - 1] as usize];
        for (item, &bounds) in self.boxes.iter().enumerate().rev() {
            self.each_cell(bounds, |cell, is_first| {
                ends[cell] -= 1;
                entries[ends[cell] as usize] = Entry { item: item as u32, is_first };
            });
        }
        (self.starts, self.entries) = (ends, entries);
    }

    #[inline]
    pub fn bounds(&self, item: u32) -> Box3 {
        self.boxes[item as usize]
    }

    /// Fails if so many boxes share cells that finding every overlap would take minutes.
    pub fn check_crowding(&self) -> Result<()> {
        let pairs: u64 = self.starts.array_windows().map(|[start, end]| u64::from(end - start).pow(2)).sum();
        ensure!(
            pairs <= 200_000_000 + 2_000 * self.boxes.len() as u64,
            "too much of the navigation mesh is crowded into one place; is a stray object far from the rest?"
        );
        Ok(())
    }

    /// Visits each box that overlaps `query`, once.
    #[inline]
    pub fn each_overlapping(&self, query: Box3, mut visit: impl FnMut(u32)) {
        self.each_cell(query, |cell, is_first| {
            for entry in &self.entries[self.starts[cell] as usize..self.starts[cell + 1] as usize] {
                let is_first_shared = (is_first[0] | entry.is_first[0]) & (is_first[1] | entry.is_first[1]);
                if is_first_shared && self.bounds(entry.item).overlaps(query) {
                    visit(entry.item);
                }
            }
        });
    }

    #[inline]
    fn each_cell(&self, bounds: Box3, mut visit: impl FnMut(usize, [bool; 2])) {
        let [low, high] = self.cells(bounds);
        for y in low.y..high.y + 1 {
            for x in low.x..high.x + 1 {
                visit((y * (self.last_cell.x + 1) + x) as usize, [x == low.x, y == low.y]);
            }
        }
    }

    #[inline]
    fn cells(&self, bounds: Box3) -> [UVec2; 2] {
        [bounds.min, bounds.max].map(|corner| {
            ((corner.truncate() - self.origin) * self.cells_per_m).as_uvec2().min(self.last_cell)
        })
    }
}

use std::ops::Range;

use glam::Vec2;

use crate::Rect;

/// A cell with more points than this is split.
const LEAF_POINTS: usize = 24;
/// Sorting this few would cost more than their queries could save.
const UNSORTED_POINTS: usize = 64;
const LEVELS: u32 = 16;

/// A quadtree of points, rebuilt whole rather than updated.
///
/// Points are sorted along the Morton curve, so every cell is one run of a flat array: building is a sort, and
/// a query that covers a cell reads it straight through. Its buffers are reused from one build to the next.
#[derive(Default)]
pub struct Quadtree {
    points: Vec<Point>,
    /// Depth first, so a cell's descendants follow it.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub position: Vec2,
    pub key: u32,
}

struct Cell {
    /// Tight round the points, which prunes better than the cell's own square.
    bounds: Rect,
    first_point: u32,
    end_point: u32,
    /// The first cell that is not a descendant.
    next_cell: u32,
}

impl Quadtree {
    pub fn rebuild(&mut self, points: impl Iterator<Item = (u32, Vec2)>) {
        self.points.clear();
        self.cells.clear();
        self.points.reserve_exact(points.size_hint().1.unwrap_or(0));
        self.points.extend(points.map(|(key, position)| Point { position, key }));
        if self.points.len() > UNSORTED_POINTS {
            let order = self.sort();
            self.split(&order, 0..self.points.len(), LEVELS);
        } else if !self.points.is_empty() {
            self.split(&[], 0..self.points.len(), 0);
        }
    }

    /// Returns each point's Morton code, above its former place.
    fn sort(&mut self) -> Vec<u64> {
        let bounds = bounds_of(&self.points);
        let scale = f32::from(u16::MAX) / bounds.size().max_element().max(1.0);
        let coded = (0..).zip(&self.points).map(|(place, point)| {
            let cell = (point.position - bounds.min) * scale;
            u64::from(spread(cell.x as u16) | spread(cell.y as u16) << 1) << 32 | place
        });
        let (mut order, unsorted): (Vec<u64>, _) = (coded.collect(), self.points.clone());
        order.sort_unstable();
        self.points.iter_mut().zip(&order).for_each(|(point, &code)| *point = unsorted[code as u32 as usize]);
        order
    }

    fn split(&mut self, order: &[u64], Range { start: first, end }: Range<usize>, levels_left: u32) -> Rect {
        let index = self.cells.len();
        let (first_point, end_point) = (first as u32, end as u32);
        if index == self.cells.capacity() {
            // A world has thousands of trees, and each stays much the same size.
            self.cells.reserve_exact(index / 8 + 8);
        }
        self.cells.push(Cell { bounds: Rect::EMPTY, first_point, end_point, next_cell: 0 });
        let mut bounds = Rect::EMPTY;
        if end - first <= LEAF_POINTS || levels_left == 0 {
            bounds = bounds_of(&self.points[first..end]);
        } else {
            let shift = 32 + 2 * (levels_left - 1);
            let mut start = first;
            while start < end {
                let count = order[start..end].partition_point(|code| code >> shift == order[start] >> shift);
                bounds = bounds.union(self.split(order, start..start + count, levels_left - 1));
                start += count;
            }
        }
        self.cells[index].bounds = bounds;
        self.cells[index].next_cell = self.cells.len() as u32;
        bounds
    }

    /// The bounds of the points of each cell that is not split.
    pub fn leaves(&self) -> impl Iterator<Item = Rect> {
        (1..).zip(&self.cells).filter(|(next, cell)| cell.next_cell == *next).map(|(_, cell)| cell.bounds)
    }

    /// Calls `visit` with the key and position of every point in `area`.
    #[inline]
    pub fn query(&self, area: Rect, mut visit: impl FnMut(u32, Vec2)) {
        for run in self.runs(area) {
            for point in run.iter().filter(|point| area.contains(point.position)) {
                visit(point.key, point.position);
            }
        }
    }

    /// Runs of points that hold all those in `area`, and some that are near it.
    #[inline]
    pub fn runs(&self, area: Rect) -> impl Iterator<Item = &[Point]> {
        let mut index = 0;
        std::iter::from_fn(move || {
            loop {
                let cell = self.cells.get(index)?;
                let (next_cell, is_leaf) = (cell.next_cell as usize, cell.next_cell as usize == index + 1);
                if !area.overlaps(cell.bounds) {
                    index = next_cell;
                } else if is_leaf || area.covers(cell.bounds) {
                    index = next_cell;
                    return Some(&self.points[cell.first_point as usize..cell.end_point as usize]);
                } else {
                    index += 1;
                }
            }
        })
    }
}

fn bounds_of(points: &[Point]) -> Rect {
    points.iter().fold(Rect::EMPTY, |bounds, point| bounds.including(point.position))
}

/// Moves bit `n` to bit `2n`.
fn spread(value: u16) -> u32 {
    [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
        .into_iter()
        .fold(u32::from(value), |bits, (shift, mask)| (bits | bits << shift) & mask)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_query_finds_what_a_scan_finds(
            // Few distinct values, so that points coincide and lie on the query's edge.
            points in prop::collection::vec((-20..20, -20..20), 0..600),
            stacked in 0..60_usize,
            (x, y, half) in (-25..25, -25..25, 0..30),
        ) {
            let mut points: Vec<Vec2> = points.iter().map(|&(x, y)| Vec2::new(x as f32, y as f32)).collect();
            points.extend(std::iter::repeat_n(Vec2::ONE, stacked));
            let area = Rect::around(Vec2::new(x as f32, y as f32), half as f32);
            let mut tree = Quadtree::default();
            tree.rebuild((0..).zip(points.iter().copied()));
            let mut found = Vec::new();
            tree.query(area, |key, _| found.push(key));
            found.sort_unstable();
            let scanned: Vec<u32> = (0..points.len() as u32).filter(|&i| area.contains(points[i as usize])).collect();
            prop_assert_eq!(found, scanned);
        }
    }
}

//! A spatial index of points.

use std::ops::Range;

use glam::Vec2;
use smallvec::SmallVec;

use crate::{Rect, prefetch};

/// A cell with more points than this is split.
const LEAF_POINTS: usize = 24;
/// A tree with this many points or fewer is one unsorted cell, because sorting would cost more than queries could
/// save.
const UNSORTED_POINTS: usize = 64;
const LEVELS: u32 = 16;
const LEVELS_PER_BYTE: u32 = 4;

/// A quadtree of points, rebuilt whole rather than updated.
///
/// Points are sorted along the Morton curve, so every cell is one run of a flat array: building is a sort, and
/// a query that covers a cell reads it straight through. Its buffers are reused from one build to the next.
#[derive(Default)]
pub struct Quadtree {
    points: Vec<Point>,
    /// The cells in depth-first order, so a cell's descendants follow it.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub position: Vec2,
    pub key: u32,
}

struct Cell {
    /// The bounding box of the cell's points, which prunes better than the cell's own square.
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
            let mut codes = self.morton_codes();
            self.split(&mut codes, 0..self.points.len(), LEVELS);
        } else if !self.points.is_empty() {
            self.split(&mut [], 0..self.points.len(), 0);
        }
    }

    fn morton_codes(&self) -> Vec<u32> {
        let bounds = bounds_of(&self.points);
        let scale = f32::from(u16::MAX) / bounds.size().max_element().max(1.0);
        let cells = self.points.iter().map(|point| (point.position - bounds.min) * scale);
        cells.map(|cell| spread_bits(cell.x as u16) | spread_bits(cell.y as u16) << 1).collect()
    }

    fn split(
        &mut self,
        codes: &mut [u32],
        Range { start: first, end }: Range<usize>,
        levels_left: u32,
    ) -> Rect {
        let index = self.cells.len();
        let (first_point, end_point) = (first as u32, end as u32);
        if index == self.cells.capacity() {
            // Grow by an eighth instead of doubling: a world has thousands of trees, and each stays about the same
            // size.
            self.cells.reserve_exact(index / 8 + 8);
        }
        self.cells.push(Cell { bounds: Rect::EMPTY, first_point, end_point, next_cell: 0 });
        let mut bounds = Rect::EMPTY;
        if end - first <= LEAF_POINTS || levels_left == 0 {
            bounds = bounds_of(&self.points[first..end]);
        } else {
            if levels_left.is_multiple_of(LEVELS_PER_BYTE) {
                let shift = 2 * (levels_left - LEVELS_PER_BYTE);
                sort_by_byte(&mut codes[first..end], &mut self.points[first..end], shift);
            }
            let shift = 2 * (levels_left - 1);
            let mut start = first;
            while start < end {
                let count = codes[start..end].partition_point(|code| code >> shift == codes[start] >> shift);
                bounds = bounds.union(self.split(codes, start..start + count, levels_left - 1));
                start += count;
            }
        }
        self.cells[index].bounds = bounds;
        self.cells[index].next_cell = self.cells.len() as u32;
        bounds
    }

    pub fn prefetch_cells(&self) {
        prefetch(&*self.cells);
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

    /// Slices that hold every point in `area`, and some points near it. Each slice has been prefetched.
    #[inline]
    pub fn prefetched_runs(&self, area: Rect) -> SmallVec<[&[Point]; 32]> {
        let mut runs = SmallVec::new();
        for run in self.runs(area) {
            prefetch(run);
            runs.push(run);
        }
        runs
    }

    #[inline]
    fn runs(&self, area: Rect) -> impl Iterator<Item = &[Point]> {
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

/// Sorts by one byte of the Morton code with a counting sort, which has no branch to mispredict. Only cells that are
/// still too full are sorted by the next byte.
fn sort_by_byte(codes: &mut [u32], points: &mut [Point], shift: u32) {
    let (byte, mut offsets) = (|code: u32| usize::from((code >> shift) as u8), [0_u32; 256]);
    codes.iter().for_each(|&code| offsets[byte(code)] += 1);
    offsets.iter_mut().fold(0, |before, offset| before + std::mem::replace(offset, before));
    let unsorted: Vec<_> = codes.iter().copied().zip(points.iter().copied()).collect();
    for (code, point) in unsorted {
        let offset = &mut offsets[byte(code)];
        (codes[*offset as usize], points[*offset as usize]) = (code, point);
        *offset += 1;
    }
}

fn bounds_of(points: &[Point]) -> Rect {
    points.iter().fold(Rect::EMPTY, |bounds, point| bounds.including(point.position))
}

/// Moves bit `n` to bit `2n`.
fn spread_bits(value: u16) -> u32 {
    [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
        .into_iter()
        .fold(u32::from(value), |bits, (shift, mask)| (bits | bits << shift) & mask)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_crowd_is_split_as_finely_when_one_point_is_far_away() {
        // The points are out of order, and so close together that the first two bytes of their Morton codes are
        // equal.
        let crowd =
            (0..1024).map(|index| index * 389 % 1024).map(|at| Vec2::new((at % 32) as f32, (at / 32) as f32));
        let mut tree = Quadtree::default();
        tree.rebuild((0..).zip(crowd.chain([Vec2::splat(f32::from(u16::MAX))])));
        let sides: Vec<Vec2> = tree.leaves().map(|leaf| leaf.size()).collect();
        assert_eq!(sides, [vec![Vec2::splat(3.0); 64], vec![Vec2::ZERO]].concat());
    }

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

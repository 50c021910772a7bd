//! Bitmaps of blocked cells. Shut doors are added at read time, so every clone of a terrain shares the bitmaps.

use std::ops::Range;

use glam::IVec2;

use crate::Door;
use crate::bitmap::Bitmap;
use crate::doors::DoorState;

/// Blocked cells, stored both by row and by column, so that a scan along either axis reads 64 cells at once.
pub(crate) struct BlockedCells {
    pub rows: BlockedLines,
    pub columns: BlockedLines,
}

impl BlockedCells {
    /// Marks each cell at which a square of `span` cells cannot have its lowest corner. `cells` holds the blocked
    /// cells by row.
    pub fn new(cells: Bitmap, doors: &[Door], span: i32) -> BlockedCells {
        let columns = cells.dilated(span as usize).transposed().dilated(span as usize);
        let widened = |start: u32, count: u32| (start as i32 + 1 - span).max(0)..(start + count) as i32;
        let boxes = doors.iter().map(|door| (widened(door.x, door.width), widened(door.y, door.height)));
        BlockedCells {
            rows: BlockedLines::new(columns.transposed(), boxes.clone()),
            columns: BlockedLines::new(columns, boxes.map(|(across, down)| (down, across))),
        }
    }

    pub fn size(&self) -> IVec2 {
        IVec2::new(self.rows.fixed.length(), self.rows.fixed.line_count())
    }

    #[inline]
    pub fn contains(&self, cell: IVec2) -> bool {
        cell.cmpge(IVec2::ZERO).all() && cell.cmplt(self.size()).all()
    }

    #[inline]
    pub fn is_blocked(&self, doors: &DoorState, cell: IVec2) -> bool {
        !self.contains(cell) || self.rows.window(doors, cell.y, cell.x) & 1 == 1
    }
}

pub(crate) struct BlockedLines {
    /// The blocked cells when every door is open.
    pub fixed: Bitmap,
    /// The doors on each line, with one line of padding at either end. Empty on a map without doors.
    doorways: Vec<Doorways>,
}

#[derive(Clone, Default)]
struct Doorways {
    /// A quick filter: one bit per 64 window starts, set if a window that starts there may contain a door.
    near: u64,
    all: Vec<Doorway>,
}

/// The part of a line that a door takes up.
#[derive(Clone)]
pub(crate) struct Doorway {
    pub cells: Range<i32>,
    pub door: u32,
}

impl BlockedLines {
    fn new(fixed: Bitmap, boxes: impl Iterator<Item = (Range<i32>, Range<i32>)>) -> BlockedLines {
        let mut doorways = Vec::new();
        for ((cells, lines), door) in boxes.zip(0..) {
            doorways.resize(fixed.line_count() as usize + 2, Doorways::default());
            let near = (cells.start - 63..cells.end).fold(0, |near, start| near | near_bit(start));
            for line in lines {
                let line = &mut doorways[line as usize + 1];
                line.near |= near;
                line.all.push(Doorway { cells: cells.clone(), door });
            }
        }
        BlockedLines { fixed, doorways }
    }

    pub fn doorways(&self, line: i32) -> &[Doorway] {
        self.doorways.get((line + 1) as usize).map_or(&[], |line| &line.all)
    }

    /// Like `Bitmap::window`, with the cells of shut doors blocked too.
    #[inline(always)]
    pub fn window(&self, doors: &DoorState, line: i32, start: i32) -> u64 {
        let fixed = self.fixed.window(line, start);
        match self.doorways.get((line + 1) as usize) {
            Some(line) if line.near & near_bit(start) != 0 => fixed | shut_bits(&line.all, doors, start),
            _ => fixed,
        }
    }

    /// The lowest blocked cell from `low` to `high`, or the highest if `lowest` is false. Either bound may be one
    /// cell outside the grid.
    #[inline(always)]
    pub fn blocked_between(
        &self,
        doors: &DoorState,
        line: i32,
        (mut low, mut high): (i32, i32),
        lowest: bool,
    ) -> Option<i32> {
        while low <= high {
            let count = (high - low + 1).min(64);
            let start = if lowest { low } else { high + 1 - count };
            let bits = self.window(doors, line, start) & !0 >> (64 - count);
            if bits != 0 {
                return Some(start + if lowest { bits.trailing_zeros() } else { bits.ilog2() } as i32);
            }
            (low, high) = if lowest { (low + 64, high) } else { (low, high - 64) };
        }
        None
    }
}

#[inline(always)]
fn near_bit(start: i32) -> u64 {
    1 << (start >> 6 & 63)
}

#[inline(never)]
fn shut_bits(doorways: &[Doorway], doors: &DoorState, start: i32) -> u64 {
    let mut bits = 0;
    for Doorway { cells, door } in doorways {
        let (low, high) = ((cells.start - start).max(0), (cells.end - start).min(64));
        if low < high && doors.is_shut(*door) {
            bits |= !0 >> (64 - (high - low)) << low;
        }
    }
    bits
}

//! Tiles: squares of the lattice, each divided into patches.

use std::ops::Range;

use glam::IVec2;

use super::patch::{BLOCK_SIDE, Patch, bit_of, block_of, grown};
use crate::areas::UnionFind;
use crate::obstacles::points_between;

/// The lattice points along a side of a tile.
pub(crate) const TILE_SIDE: i32 = 64;
const TILE_BLOCKS: i32 = TILE_SIDE / BLOCK_SIDE;

/// A bit for each point of a tile, with a word for each row.
pub(super) type Rows = [u64; TILE_SIDE as usize];

/// Coordinates in a tile are relative to its lowest corner, so that equal tiles can be shared.
pub(crate) struct Tile {
    pub patches: Vec<Patch>,
    /// The patches in each block, row by row.
    blocks: [Range<u16>; 64],
    /// The distinct sets of breakable obstacles that cover a patch, each sorted. Set 0 is empty.
    pub covers: Vec<Vec<u64>>,
    pub components: Vec<Component>,
}

/// Patches that are connected within a tile.
#[derive(Clone, Copy)]
pub(crate) struct Component {
    /// Whether covered patches count.
    pub breaches: bool,
    /// The component's points along each edge of the tile, in the order of `SIDES`.
    pub edges: [u64; 4],
}

/// The tile that contains a point.
pub(crate) fn tile_of(point: IVec2) -> IVec2 {
    point >> 6
}

fn block_index(block: IVec2) -> usize {
    ((block.y & 7) * TILE_BLOCKS + (block.x & 7)) as usize
}

fn block_mask(rows: &Rows, block: IVec2) -> u64 {
    let rows = &rows[(block.y * BLOCK_SIDE) as usize..][..BLOCK_SIDE as usize];
    rows.iter().rfold(0, |mask, row| mask << 8 | row >> (block.x * BLOCK_SIDE) & 0xff)
}

impl Tile {
    /// `open` has the points that only breakable obstacles can block. `breakable` is sorted by id.
    pub(super) fn new(open: &Rows, breakable: &[(u64, Rows)]) -> Tile {
        let blocks = std::array::from_fn(|_| 0..0);
        let mut tile = Tile { patches: Vec::new(), blocks, covers: vec![Vec::new()], components: Vec::new() };
        let mut free = *open;
        for (_, rows) in breakable {
            free.iter_mut().zip(rows).for_each(|(free, covered)| *free &= !covered);
        }
        let mut squares = vec![(IVec2::ZERO, TILE_BLOCKS)];
        while let Some((low, count)) = squares.pop() {
            let columns = !0 >> (TILE_SIDE - count * BLOCK_SIDE) << (low.x * BLOCK_SIDE);
            let rows = &free[(low.y * BLOCK_SIDE) as usize..][..(count * BLOCK_SIDE) as usize];
            let first = tile.patches.len() as u16;
            if rows.iter().all(|row| row & columns == columns) {
                tile.patches.push(Patch::new(low, count as u8, !0, 0));
            } else if count == 1 {
                tile.divide_block(low, block_mask(open, low), breakable);
            } else {
                let quarters = points_between(IVec2::ZERO, IVec2::ONE);
                squares.extend(quarters.map(|quarter| (low + quarter * (count / 2), count / 2)));
                continue;
            }
            for block in points_between(low, low + count - 1) {
                tile.blocks[block_index(block)] = first..tile.patches.len() as u16;
            }
        }
        tile.label(false);
        tile.label(true);
        tile
    }

    /// Adds a patch for each connected set of the block's `open` points that the same obstacles cover.
    fn divide_block(&mut self, block: IVec2, mut open: u64, breakable: &[(u64, Rows)]) {
        let masks = breakable.iter().map(|(id, rows)| (*id, block_mask(rows, block)));
        let masks: Vec<_> = masks.filter(|(_, mask)| mask & open != 0).collect();
        while open != 0 {
            let mut mask = open & open.wrapping_neg();
            let alike =
                masks.iter().fold(open, |alike, (_, it)| alike & if it & mask != 0 { *it } else { !it });
            let ids = masks.iter().filter(move |(_, it)| it & mask != 0).map(|&(id, _)| id);
            let cover = self.covers.iter().position(|cover| cover.iter().copied().eq(ids.clone()));
            let cover = cover.unwrap_or_else(|| {
                self.covers.push(ids.collect());
                self.covers.len() - 1
            });
            while grown(mask) & alike != mask {
                mask = grown(mask) & alike;
            }
            self.patches.push(Patch::new(block, 1, mask, cover as u16));
            open &= !mask;
        }
    }

    fn label(&mut self, breaches: bool) {
        let counts = |patch: &Patch| breaches || patch.cover == 0;
        let mut sets = UnionFind::new(self.patches.len());
        let mut edges = vec![[0; 4]; self.patches.len()];
        for (index, patch) in self.patches.iter().enumerate().filter(|(_, patch)| counts(patch)) {
            patch.probe_neighbours(|block, points| {
                let column =
                    |bit: i32| (0..8).fold(0, |bits, row| bits | (points >> (row * 8 + bit) & 1) << row);
                let (side, bits, along) = match (block.x, block.y) {
                    (TILE_BLOCKS, y) => (0, column(0), y),
                    (x, TILE_BLOCKS) => (1, points, x),
                    (-1, y) => (2, column(7), y),
                    (x, -1) => (3, points >> 56, x),
                    _ => {
                        for other in self.patches_at(block, points).filter(|&it| counts(&self.patches[it])) {
                            sets.join(index as u32, other as u32);
                        }
                        return self.side_blocks_at(block);
                    }
                };
                edges[index][side] |= bits << (along * BLOCK_SIDE);
                1
            });
        }
        let mut numbers = vec![None; self.patches.len()];
        for (index, patch) in self.patches.iter_mut().enumerate().filter(|(_, patch)| counts(patch)) {
            let number = *numbers[sets.root(index as u32) as usize].get_or_insert_with(|| {
                self.components.push(Component { breaches, edges: [0; 4] });
                self.components.len() - 1
            });
            patch.components[usize::from(breaches)] = number as u16;
            self.components[number].edges.iter_mut().zip(edges[index]).for_each(|(all, own)| *all |= own);
        }
    }

    /// The patches that have any of `points` in a block. The block's coordinates need not be relative to the tile.
    #[inline]
    pub(super) fn patches_at(&self, block: IVec2, points: u64) -> impl Iterator<Item = usize> {
        let indexes = self.blocks[block_index(block)].clone().map(usize::from);
        indexes.filter(move |&index| self.patches[index].mask & points != 0)
    }

    #[inline]
    pub(super) fn patch_at(&self, point: IVec2) -> Option<usize> {
        self.patches_at(block_of(point), bit_of(point)).next()
    }

    /// The side of the square that a block is part of.
    #[inline]
    pub(super) fn side_blocks_at(&self, block: IVec2) -> u8 {
        self.patches_at(block, !0).next().map_or(1, |index| self.patches[index].side_blocks)
    }
}

//! Patches: the connected sets of lattice points that searches move between.

use glam::IVec2;

/// The lattice points along a side of a *block*, whose 64 points are the bits of one word, row by row.
pub(super) const BLOCK_SIDE: i32 = 8;
pub(super) const SIDES: [IVec2; 4] = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y];

const FIRST_COLUMN: u64 = 0x0101_0101_0101_0101;
const LAST_COLUMN: u64 = FIRST_COLUMN << 7;

/// Either a square of free blocks, or connected points of one block that the same obstacles cover.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patch {
    /// The lowest corner of the square.
    pub low: IVec2,
    /// The patch's point nearest to the mean of its points.
    pub centre: IVec2,
    /// The patch's points in each of its blocks.
    pub mask: u64,
    pub side_blocks: u8,
    /// An index into the tile's `covers`. 0 for free ground.
    pub cover: u16,
    /// Indexes into the tile's `components`: for a body that cannot breach, and for one that can.
    pub components: [u16; 2],
}

/// The points from `low` to `high`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PointBox {
    pub low: IVec2,
    pub high: IVec2,
}

impl From<IVec2> for PointBox {
    fn from(point: IVec2) -> PointBox {
        PointBox { low: point, high: point }
    }
}

impl PointBox {
    pub fn clamp(self, point: IVec2) -> IVec2 {
        point.max(self.low).min(self.high)
    }

    pub fn distance_squared(self, point: IVec2) -> f64 {
        (self.clamp(point) - point).as_dvec2().length_squared()
    }
}

/// `mask` with the points that are next to it in the same block.
pub(super) fn grown(mask: u64) -> u64 {
    mask | (mask & !LAST_COLUMN) << 1 | (mask & !FIRST_COLUMN) >> 1 | mask << 8 | mask >> 8
}

pub(super) fn bit_of(point: IVec2) -> u64 {
    1 << ((point.y & 7) * BLOCK_SIDE + (point.x & 7))
}

pub(super) fn block_of(point: IVec2) -> IVec2 {
    point >> 3
}

fn points_of(low: IVec2, mut mask: u64) -> impl Iterator<Item = IVec2> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as i32)?;
        mask &= mask - 1;
        Some(low + IVec2::new(bit % BLOCK_SIDE, bit / BLOCK_SIDE))
    })
}

impl Patch {
    pub(super) fn new(block: IVec2, side_blocks: u8, mask: u64, cover: u16) -> Patch {
        let low = block * BLOCK_SIDE;
        let centre = low + i32::from(side_blocks) * BLOCK_SIDE / 2;
        let patch = Patch { low, centre, mask, side_blocks, cover, components: [0; 2] };
        if patch.is_square() {
            return patch;
        }
        let mean = points_of(low, mask).sum::<IVec2>() / mask.count_ones() as i32;
        Patch { centre: if patch.contains(mean) { mean } else { patch.nearest(mean.into()) }, ..patch }
    }

    pub(super) fn moved(self, by: IVec2) -> Patch {
        Patch { low: self.low + by, centre: self.centre + by, ..self }
    }

    pub(super) fn is_square(&self) -> bool {
        self.mask == !0
    }

    pub(super) fn square(&self) -> PointBox {
        PointBox { low: self.low, high: self.low + i32::from(self.side_blocks) * BLOCK_SIDE - 1 }
    }

    pub fn contains(&self, point: IVec2) -> bool {
        self.square().clamp(point) == point && self.mask & bit_of(point) != 0
    }

    /// The patch's point nearest to `target`. Ties go to the point nearest to the centre.
    pub fn nearest(&self, target: PointBox) -> IVec2 {
        let in_square = self.square().clamp(target.clamp(self.centre));
        if self.contains(in_square) {
            return in_square;
        }
        let key =
            |&point: &IVec2| (target.distance_squared(point) as u64, point.distance_squared(self.centre));
        points_of(self.low, self.mask).min_by_key(key).unwrap_or(self.centre)
    }

    /// Calls `probe` with each block that has points next to the patch, and with those points. `probe` returns the
    /// side of the square that it found there, in blocks, so that each square is probed once.
    #[inline]
    pub(super) fn probe_neighbours(&self, mut probe: impl FnMut(IVec2, u64) -> u8) {
        let (low, count, mask) = (block_of(self.low), i32::from(self.side_blocks), self.mask);
        let sides = [
            (low + IVec2::X * count, IVec2::Y, (mask & LAST_COLUMN) >> 7),
            (low + IVec2::Y * count, IVec2::X, mask >> 56),
            (low - IVec2::X, IVec2::Y, (mask & FIRST_COLUMN) << 7),
            (low - IVec2::Y, IVec2::X, mask << 56),
            (low, IVec2::X, grown(mask) & !mask),
        ];
        for (first, along, points) in sides {
            let mut index = 0;
            while points != 0 && index < count {
                index += i32::from(probe(first + along * index, points));
            }
        }
    }

    /// The pairs of points by which a body can cross to a neighbour, with the point of this patch first. Between two
    /// squares, only the pair nearest to `from`.
    pub(super) fn crossings(&self, next: &Patch, from: IVec2) -> Vec<(IVec2, IVec2)> {
        let touching = |one: Patch, other: Patch| {
            let pairs =
                points_of(one.low, one.mask).flat_map(|point| SIDES.map(|side| (point, point + side)));
            pairs.filter(move |&(_, beside)| other.contains(beside))
        };
        let mut pairs: Vec<_> = match (self.is_square(), next.is_square()) {
            (false, _) => touching(*self, *next).collect(),
            (true, false) => touching(*next, *self).map(|(entry, exit)| (exit, entry)).collect(),
            (true, true) => Vec::new(),
        };
        // This also covers patches that meet only at a corner.
        if pairs.is_empty() {
            let entry = next.square().clamp(from);
            pairs.push((self.square().clamp(entry), entry));
        }
        pairs
    }

    /// A shortest walk within the patch to any of `ends`, without `from` itself. A body can walk straight from each
    /// point to the next.
    pub(super) fn walk(&self, from: IVec2, ends: impl Iterator<Item = IVec2>) -> Vec<IVec2> {
        if self.is_square() {
            return ends
                .min_by_key(|end| end.distance_squared(from))
                .filter(|&end| end != from)
                .into_iter()
                .collect();
        }
        let (mut reached, mut layers) = (ends.fold(0, |mask, end| mask | bit_of(end)), Vec::new());
        while reached & bit_of(from) == 0 && layers.last() != Some(&reached) {
            layers.push(reached);
            reached = grown(reached) & self.mask;
        }
        let step = |at: &mut IVec2, layer: u64| {
            *at = points_of(self.low, grown(bit_of(*at)) & layer).next()?;
            Some(*at)
        };
        layers.into_iter().rev().scan(from, step).collect()
    }
}

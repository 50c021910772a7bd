//! The free lattice point nearest to a position.

use std::sync::Arc;

use glam::IVec2;
use throng_spatial::Vec2;

use super::tile::{TILE_SIDE, tile_of};
use super::{End, Lattice, PITCH_M, PointBox, point_at};
use crate::obstacles::points_between;

/// No point is looked for more than this many tiles away, which is about 1 km.
const MAX_RINGS: i32 = 128;

/// The points on the edge of the box from `low` to `high`.
pub(crate) fn ring(low: IVec2, high: IVec2) -> impl Iterator<Item = IVec2> {
    let rows = [low.y, high.y].into_iter().take(1 + usize::from(high.y > low.y));
    let columns = [low.x, high.x].into_iter().take(1 + usize::from(high.x > low.x));
    (rows.flat_map(move |y| points_between(low.with_y(y), high.with_y(y))))
        .chain(columns.flat_map(move |x| points_between(IVec2::new(x, low.y + 1), IVec2::new(x, high.y - 1))))
}

impl Lattice<'_> {
    /// The free point nearest to `at` to which a path leads from `from`.
    pub fn nearest_reachable(&mut self, from: Vec2, at: Vec2, within_m: f32) -> Option<Vec2> {
        let first = self.anchor(from, End::Start)?;
        let starts = self.anchors(from, first, End::Start);
        let is_reachable =
            |lattice: &mut Self, point| starts.iter().any(|&start| lattice.are_connected(start, point));
        let point = self.nearest(at, within_m.into(), is_reachable, |_, _| true)?;
        Some(self.raster.position(point))
    }

    /// Tries the nearest point of each free patch, from the nearest tiles outwards. `wants` is asked once for each
    /// component, with any point of it, and `accepts` is asked about each point that would be the best so far.
    pub fn nearest(
        &mut self,
        at: Vec2,
        mut within_m: f64,
        mut wants: impl FnMut(&mut Self, IVec2) -> bool,
        mut accepts: impl FnMut(&mut Self, Vec2) -> bool,
    ) -> Option<IVec2> {
        if !at.is_finite() || within_m.is_nan() {
            return None;
        }
        let bounds = self.walker.terrain.bounds();
        let target = point_at(bounds.clamp(at));
        let tiles = PointBox { low: IVec2::ZERO, high: tile_of(point_at(bounds.max)) };
        let least_m = |square: PointBox| (square.distance_squared(target).sqrt() - 2.0) * PITCH_M;
        let (middle, mut best) = (tile_of(target), None);
        for offset in 0..=MAX_RINGS.min(tiles.high.max_element()) {
            if f64::from((offset - 1) * TILE_SIDE) * PITCH_M > within_m {
                break;
            }
            for key in ring(middle - offset, middle + offset).filter(|&key| tiles.clamp(key) == key) {
                let origin = key * TILE_SIDE;
                if least_m(PointBox { low: origin, high: origin + TILE_SIDE - 1 }) > within_m {
                    continue;
                }
                let tile = Arc::clone(self.tile(key));
                let (mut wanted, mut candidates) = (vec![None; tile.components.len()], Vec::new());
                for patch in tile.patches.iter().filter(|it| it.cover == 0).map(|it| it.moved(origin)) {
                    if least_m(patch.square()) <= within_m
                        && *wanted[usize::from(patch.components[0])]
                            .get_or_insert_with(|| wants(self, patch.centre))
                    {
                        let point = patch.nearest(target.into());
                        candidates
                            .push((self.raster.position(point).as_dvec2().distance(at.as_dvec2()), point));
                    }
                }
                candidates.sort_by(|one, other| one.0.total_cmp(&other.0));
                for (distance_m, point) in candidates {
                    let position = self.raster.position(point);
                    if (distance_m < within_m || distance_m == within_m && best.is_none())
                        && accepts(self, position)
                    {
                        (best, within_m) = (Some(point), distance_m);
                    }
                }
            }
        }
        best
    }
}

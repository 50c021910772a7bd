//! The ground between the centres of four cells is a bilinear patch, so along a line it is a parabola.

use throng_spatial::{Vec2, Vec3};

use crate::Terrain;
use crate::body::{STEP_M, snap};
use crate::pair::DVec2;
use crate::terrain::Map;

/// How far a walk may be from the ground at a sample. The rest of 0.25 m is for `MAX_SAG_M` and for rounding.
const MAX_GAP_M: f64 = 0.2;
/// How far the ground may be from the straight line between two samples.
const MAX_SAG_M: f64 = 0.015;
const MAX_SAMPLE_SPACING_M: f64 = 1.0;
const MAX_SAMPLES_PER_PATCH: u32 = 256;
/// A shorter leg might round to no walk at all.
const MIN_LEG_M: f64 = 1.5 * STEP_M;
/// Lets an eye that is on the ground see along it.
const GRAZE_M: f64 = 1e-3;

impl Terrain {
    #[inline]
    pub fn has_heights(&self) -> bool {
        self.hills().is_some()
    }

    /// The height of the ground. Beyond the map it is that of the edge.
    #[inline]
    pub fn height(&self, at: Vec2) -> f32 {
        self.hills().map_or(0.0, |map| map.height(DVec2::of(at)) as f32)
    }

    /// The farthest point on the way to which a straight line stays within 0.25 m of the ground.
    ///
    /// It is `to`, or else the point of the NPCs' grid that is best in line. On a cliff it is still a step ahead.
    #[inline]
    pub fn bends(&self, from: Vec2, to: Vec2) -> Vec2 {
        self.hills().and_then(|map| map.bend(DVec2::of(from), DVec2::of(to))).unwrap_or(to)
    }

    #[inline]
    fn hills(&self) -> Option<&Map> {
        self.map.as_ref().map(|(map, _)| &**map).filter(|map| !map.grid.heights.is_empty())
    }
}

impl Map {
    fn last_centre(&self) -> DVec2 {
        (self.walls.size() - 1).as_dvec2()
    }

    fn height(&self, at: DVec2) -> f64 {
        let at = (at * self.cells_per_m - 0.5).max(DVec2::ZERO).min(self.last_centre());
        let low = at.as_ivec2();
        let (high, share) = ((low + 1).min(self.walls.size() - 1), at - low.as_dvec2());
        let along = |y: i32| {
            let row = &self.grid.heights[y as usize * self.grid.width as usize..];
            mix(row[low.x as usize].into(), row[high.x as usize].into(), share.x)
        };
        mix(along(low.y), along(high.y), share.y)
    }

    /// The shares of the way at which it leaves each patch, in order. The last is 1.
    fn patch_ends(&self, from: DVec2, to: DVec2) -> impl Iterator<Item = f64> {
        let last = self.last_centre();
        let [mut across, mut down] =
            [(from.x, to.x, last.x), (from.y, to.y, last.y)].map(|(from, to, last)| {
                let [from, to] = [from, to].map(|at| at * self.cells_per_m - 0.5);
                let first = (from.min(to) + 1.0).max(0.0) as i32;
                let last = (from.max(to).min(last) + 1.0).max(0.0) as i32 - 1;
                (first..=last)
                    .map(move |line| if from < to { line } else { first + last - line })
                    .map(move |line| (f64::from(line) - from) / (to - from))
                    .peekable()
            });
        let crossings = std::iter::from_fn(move || match (across.peek(), down.peek()) {
            (Some(one), Some(other)) if other < one => down.next(),
            _ => across.next().or_else(|| down.next()),
        });
        crossings.filter(|&share| share > 0.0 && share < 1.0).chain([1.0])
    }

    pub fn ground_hides(&self, from: Vec3, to: Vec3) -> bool {
        if from.z.min(to.z) >= self.highest_m {
            return false;
        }
        let (from_z, to_z) = (f64::from(from.z), f64::from(to.z));
        let (from, to) = (DVec2::of(from.truncate()), DVec2::of(to.truncate()));
        let excess_m =
            |share: f64| self.height(from + (to - from) * share) - mix(from_z, to_z, share) - GRAZE_M;
        let (mut start, mut at_start) = (0.0, excess_m(0.0));
        self.patch_ends(from, to).any(|end| {
            let at_end = excess_m(end);
            let bulge = 4.0 * excess_m((start + end) / 2.0) - 2.0 * (at_start + at_end);
            let slope = at_end - at_start + bulge;
            let has_peak = slope > 0.0 && slope < 2.0 * bulge;
            let highest =
                if has_peak { at_start + slope * slope / (4.0 * bulge) } else { at_start.max(at_end) };
            (start, at_start) = (end, at_end);
            highest > 0.0
        })
    }

    /// Shares of the way, close enough that the ground is all but straight from each to the next.
    fn samples(&self, from: DVec2, to: DVec2) -> impl Iterator<Item = f64> {
        let height = move |share: f64| self.height(from + (to - from) * share);
        let length_m = (to - from).length();
        let mut previous = 0.0;
        self.patch_ends(from, to).flat_map(move |end| {
            let start = std::mem::replace(&mut previous, end);
            let sag_m = (height((start + end) / 2.0) - (height(start) + height(end)) / 2.0).abs();
            let needed = (sag_m / MAX_SAG_M).sqrt().max(length_m * (end - start) / MAX_SAMPLE_SPACING_M);
            let count = (needed as u32).min(MAX_SAMPLES_PER_PATCH) + 1;
            (0..count).rev().map(move |left| mix(end, start, f64::from(left) / f64::from(count)))
        })
    }

    /// Narrows the range of slopes that pass near every sample so far, until none is left.
    fn bend(&self, from: DVec2, to: DVec2) -> Option<Vec2> {
        let (way, base_m) = (to - from, self.height(from));
        let least_share = MIN_LEG_M / way.length();
        if !way.is_finite() || least_share >= 0.5 {
            return None;
        }
        let rise_m = |at: DVec2| self.height(at) - base_m;
        let mut slopes = f64::NEG_INFINITY..=f64::INFINITY;
        let mut farthest = (least_share, slopes.clone());
        for share in self.samples(from, to) {
            let (slope, leeway) = (rise_m(from + way * share) / share, MAX_GAP_M / share);
            if slopes.contains(&slope) && share > least_share {
                farthest = (share, slopes.clone());
            }
            slopes = slopes.start().max(slope - leeway)..=slopes.end().min(slope + leeway);
            if slopes.is_empty() {
                break;
            }
        }
        let (share, slopes) = farthest;
        if share == 1.0 {
            return None;
        }
        // A leg that ends off the line sends the next one off it too, so look back for a grid point that is on it.
        let share_per_step = STEP_M / way.abs().max_element();
        let on_grid = |share: f64| DVec2::of(snap((from + way * share).max(DVec2::ZERO)));
        let miss = |point: &DVec2| way.perp_dot(*point - from).abs();
        let best = (0..16)
            .map(|back| share - f64::from(back) * share_per_step)
            .take_while(|&shorter| shorter >= least_share.max(share / 2.0))
            .map(on_grid)
            .filter(|&point| slopes.contains(&(rise_m(point) * way.dot(way) / way.dot(point - from))))
            .min_by(|one, other| miss(one).total_cmp(&miss(other)));
        Some(best.unwrap_or_else(|| on_grid(share)).as_vec2())
    }
}

fn mix(from: f64, to: f64, share: f64) -> f64 {
    from + (to - from) * share
}

//! Ground height. The ground between the centres of four cells is a bilinear patch, so its height along a line is a
//! parabola.

use glam::DVec2;
use throng_spatial::{Vec2, Vec3};

use crate::Terrain;
use crate::body::{STEP_M, snap};
use crate::terrain::Map;

/// How far a walk may be from the ground at a sample. The overall limit is 0.25 m, and the remainder covers
/// `MAX_SAG_M` and rounding.
const MAX_GAP_M: f64 = 0.2;
/// How far the ground may be from the straight line between two samples.
const MAX_SAG_M: f64 = 0.015;
const MAX_SAMPLE_SPACING_M: f64 = 1.0;
const MAX_SAMPLES_PER_PATCH: u32 = 256;
/// The shortest straight move. A shorter move might round to no movement.
const MIN_LEG_M: f64 = 1.5 * STEP_M;
/// The ground must rise this far above a line of sight to block it, so that an eye at ground level sees along the
/// ground.
const GRAZE_M: f64 = 1e-3;

impl Terrain {
    #[inline]
    pub fn has_heights(&self) -> bool {
        self.height_map().is_some() | self.is_level()
    }

    /// The height of the ground. Outside the map, this is the height at the nearest edge.
    #[inline]
    pub fn height(&self, at: Vec2) -> f32 {
        self.height_map().map_or(0.0, |map| map.height(at.as_dvec2()) as f32)
    }

    /// The height of the ground under a point. On a level, that of the floor which a body there stands on or would land on.
    #[inline]
    pub fn floor_m(&self, point: Vec3) -> f32 {
        self.level.as_ref().map_or_else(|| self.height(point.truncate()), |level| level.floor_m(point))
    }

    /// The [place](crate::Walker) of a body that may be in the air or beside a wall.
    #[inline]
    pub fn place_under(&self, point: Vec3) -> Vec3 {
        point.with_z(self.level.as_ref().map_or(0.0, |level| level.floor_m(point)))
    }

    /// The farthest point towards `to` that a straight 3D line can reach while staying within 0.25 m of the ground.
    ///
    /// The result is `to`, or else the point of the NPCs' grid that is closest to the line. Even on a cliff it is at
    /// least one grid step from `from`.
    #[inline]
    pub fn next_slope_change(&self, from: Vec2, to: Vec2) -> Vec2 {
        self.height_map().and_then(|map| map.slope_change(from.as_dvec2(), to.as_dvec2())).unwrap_or(to)
    }

    #[inline]
    fn height_map(&self) -> Option<&Map> {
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
        let (high, fraction) = ((low + 1).min(self.walls.size() - 1), at - low.as_dvec2());
        let along = |y: i32| {
            let row = &self.grid.heights[y as usize * self.grid.width as usize..];
            lerp(row[low.x as usize].into(), row[high.x as usize].into(), fraction.x)
        };
        lerp(along(low.y), along(high.y), fraction.y)
    }

    /// The fractions of the line at which it leaves each patch, in order. The last is 1.
    fn patch_ends(&self, from: DVec2, to: DVec2) -> impl Iterator<Item = f64> {
        let last = self.last_centre();
        let [mut x_crossings, mut y_crossings] =
            [(from.x, to.x, last.x), (from.y, to.y, last.y)].map(|(from, to, last)| {
                let [from, to] = [from, to].map(|at| at * self.cells_per_m - 0.5);
                let first = (from.min(to) + 1.0).max(0.0) as i32;
                let last = (from.max(to).min(last) + 1.0).max(0.0) as i32 - 1;
                (first..=last)
                    .map(move |line| if from < to { line } else { first + last - line })
                    .map(move |line| (f64::from(line) - from) / (to - from))
                    .peekable()
            });
        let crossings = std::iter::from_fn(move || match (x_crossings.peek(), y_crossings.peek()) {
            (Some(one), Some(other)) if other < one => y_crossings.next(),
            _ => x_crossings.next().or_else(|| y_crossings.next()),
        });
        crossings.filter(|&fraction| fraction > 0.0 && fraction < 1.0).chain([1.0])
    }

    pub fn ground_hides(&self, from: Vec3, to: Vec3) -> bool {
        if from.z.min(to.z) >= self.highest_m {
            return false;
        }
        let (from_z, to_z) = (f64::from(from.z), f64::from(to.z));
        let (from, to) = (from.truncate().as_dvec2(), to.truncate().as_dvec2());
        let excess_m = |fraction: f64| {
            self.height(from + (to - from) * fraction) - lerp(from_z, to_z, fraction) - GRAZE_M
        };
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

    /// Fractions of the line, spaced so that the ground is almost straight from each to the next.
    fn samples(&self, from: DVec2, to: DVec2) -> impl Iterator<Item = f64> {
        let height = move |fraction: f64| self.height(from + (to - from) * fraction);
        let length_m = (to - from).length();
        let mut previous = 0.0;
        self.patch_ends(from, to).flat_map(move |end| {
            let start = std::mem::replace(&mut previous, end);
            let sag_m = (height((start + end) / 2.0) - (height(start) + height(end)) / 2.0).abs();
            let needed = (sag_m / MAX_SAG_M).sqrt().max(length_m * (end - start) / MAX_SAMPLE_SPACING_M);
            let count = (needed as u32).min(MAX_SAMPLES_PER_PATCH) + 1;
            (0..count).rev().map(move |left| lerp(end, start, f64::from(left) / f64::from(count)))
        })
    }

    /// Implements `Terrain::next_slope_change`, with `None` for `to`. Narrows the range of slopes that pass near
    /// every sample so far, until the range is empty.
    fn slope_change(&self, from: DVec2, to: DVec2) -> Option<Vec2> {
        let (delta, base_m) = (to - from, self.height(from));
        let min_fraction = MIN_LEG_M / delta.length();
        if !delta.is_finite() || min_fraction >= 0.5 {
            return None;
        }
        let rise_m = |at: DVec2| self.height(at) - base_m;
        let mut slopes = f64::NEG_INFINITY..=f64::INFINITY;
        let mut farthest = (min_fraction, slopes.clone());
        for fraction in self.samples(from, to) {
            let (slope, leeway) = (rise_m(from + delta * fraction) / fraction, MAX_GAP_M / fraction);
            if slopes.contains(&slope) && fraction > min_fraction {
                farthest = (fraction, slopes.clone());
            }
            slopes = slopes.start().max(slope - leeway)..=slopes.end().min(slope + leeway);
            if slopes.is_empty() {
                break;
            }
        }
        let (fraction, slopes) = farthest;
        if fraction == 1.0 {
            return None;
        }
        // A move that ends off the line makes the next move start off it too, so search backwards for the grid point
        // closest to the line.
        let fraction_per_step = STEP_M / delta.abs().max_element();
        let on_grid = |fraction: f64| snap((from + delta * fraction).max(DVec2::ZERO)).as_dvec2();
        let off_line = |point: &DVec2| delta.perp_dot(*point - from).abs();
        let best = (0..16)
            .map(|back| fraction - f64::from(back) * fraction_per_step)
            .take_while(|&shorter| shorter >= min_fraction.max(fraction / 2.0))
            .map(on_grid)
            .filter(|&point| slopes.contains(&(rise_m(point) * delta.dot(delta) / delta.dot(point - from))))
            .min_by(|one, other| off_line(one).total_cmp(&off_line(other)));
        Some(best.unwrap_or_else(|| on_grid(fraction)).as_vec2())
    }
}

fn lerp(from: f64, to: f64, fraction: f64) -> f64 {
    from + (to - from) * fraction
}

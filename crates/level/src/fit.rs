//! Finds the axes or units that a level should have been read with, from points that ought to be on its ground.

use glam::Vec3;

use crate::axes::Axes;
use crate::level::Level;
use crate::limits::MAX_SIDE_M;
use crate::mesh::SAME_FLOOR_M;
use crate::query::Filter;
use crate::triangles::normal;

/// Metres, centimetres, decimetres, millimetres, inches and feet.
const UNITS_M: [f32; 6] = [1.0, 0.01, 0.1, 0.001, 0.0254, 0.3048];
const MAX_SPAWNS: usize = 200;

/// Other axes or units, under which most spawns are on the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    pub problem: Misfit,
    pub axes: Axes,
    pub spawns_on_ground: usize,
}

/// What is wrong with the level as it was read. If several explanations fit equally well, the first is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    Mirrored,
    /// By a quarter or half turn, about the vertical.
    Turned,
    UpsideDown,
    OnItsSide,
    Units,
}

impl Level {
    /// `axes` are those that the level was read with. Gives `None` unless other axes or units put at least three
    /// quarters of the spawns on the ground, and at least a quarter more of them than are on the mesh now.
    pub fn better_fit(&self, axes: Axes, spawns: &[Vec3]) -> Option<Fit> {
        let sample: Vec<Vec3> =
            spawns.iter().copied().step_by(spawns.len().div_ceil(MAX_SPAWNS).max(1)).collect();
        let walker = self.walker(0.0, Filter::OPEN);
        let on_mesh = sample.iter().filter(|&&spawn| walker.nearest(spawn, 0.5).is_some()).count();
        let count = |other: Axes, spawns: &[Vec3]| {
            let as_read = |point| axes.to_native(other.from_native(point));
            let frame = Vec3::AXES.map(as_read);
            spawns.iter().filter(|&&spawn| self.is_on_open_ground(as_read(spawn), frame)).count()
        };
        let units = UNITS_M.into_iter().filter(|&unit_m| self.is_plausible(unit_m / axes.unit_m(), &sample));
        let candidates = [axes.unit_m()].into_iter().chain(units).flat_map(|unit_m| {
            all_directions().map(move |directions| axes.with_directions(directions).with_unit(unit_m))
        });
        // Among equals, prefer the explanation that changes the fewest axes.
        let rank = |other: Axes| {
            let changed = (0..3).filter(|&axis| other.directions[axis] != axes.directions[axis]).count();
            (
                sample.len() - count(other, &sample),
                other.unit_m() != axes.unit_m(),
                changed,
                misfit(axes, other),
            )
        };
        let best = candidates.min_by_key(|&other| rank(other))?;
        let fitting = count(best, &sample);
        let is_better = best != axes && fitting > on_mesh && 4 * (fitting - on_mesh) >= sample.len();
        (is_better && 4 * fitting >= 3 * sample.len()).then(|| Fit {
            problem: misfit(axes, best),
            axes: best,
            spawns_on_ground: count(best, spawns),
        })
    }

    /// Enlarging a level enough would bring any spawns onto whatever lies at its origin. So a scale is believed only
    /// if the spawns then spread over a fair part of the level, or the level is too small as it is.
    fn is_plausible(&self, scale: f32, spawns: &[Vec3]) -> bool {
        let side_m = self.bounds().size().max_element();
        let spread_m = spawns.iter().map(|spawn| spawn.distance(spawns[0])).fold(0.0, f32::max);
        (4.0..=MAX_SIDE_M).contains(&(side_m * scale))
            && (scale < 1.0 || side_m < 8.0 || spread_m > 0.2 * side_m * scale)
    }

    /// Whether level ground is near `at`, which is not inside a solid. `frame` holds a metre along x, y and z.
    fn is_on_open_ground(&self, at: Vec3, [x, y, up]: [Vec3; 3]) -> bool {
        let facing = |from: Vec3, delta: Vec3| {
            let hit = self.sight.first_hit(from, delta)?;
            Some(
                normal(self.sight.triangles.corners(hit.triangle))
                    .normalize_or_zero()
                    .dot(delta.normalize_or_zero()),
            )
        };
        let head = at + up * SAME_FLOOR_M;
        let meets_a_back =
            |direction: Vec3| facing(head, direction * 50.0).is_some_and(|facing| facing > 0.0);
        facing(head, up * (-2.0 * SAME_FLOOR_M)).is_some_and(|facing| facing.abs() > 0.5)
            && ![x, y, -x, -y].into_iter().all(meets_a_back)
    }
}

/// The 48 ways to give each of a file's axes a different native axis or its opposite.
fn all_directions() -> impl Iterator<Item = [Vec3; 3]> {
    [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]].into_iter().flat_map(
        |order: [usize; 3]| {
            (0..8).map(move |signs: u8| {
                let direction = |axis: usize| Vec3::AXES[order[axis]];
                [0, 1, 2].map(|axis| {
                    if signs >> axis & 1 == 1 { Vec3::ZERO - direction(axis) } else { direction(axis) }
                })
            })
        },
    )
}

fn misfit(used: Axes, right: Axes) -> Misfit {
    let up_as_read = used.to_native(right.from_native(Vec3::Z)).z;
    if used.unit_m() != right.unit_m() {
        Misfit::Units
    } else if up_as_read < -0.5 {
        Misfit::UpsideDown
    } else if up_as_read < 0.5 {
        Misfit::OnItsSide
    } else if used.is_reflection() != right.is_reflection() {
        Misfit::Mirrored
    } else {
        Misfit::Turned
    }
}

//! String pulling: pulls a bend in a path tight round the wall corners inside the bend.

use glam::{DVec2, IVec2};
use throng_spatial::Vec2;

use super::budget::Budget;
use crate::body::{Body, snap};
use crate::sweep::{cell_at, floor};

/// Extra clearance beyond the radius, where there is room, so that rounding does not make a leg hit the wall.
const MARGIN_M: f64 = 0.125;

struct Corner {
    /// The body's centre when it touches the corner, in cells.
    touching: DVec2,
    outwards: DVec2,
}

/// The corners of the shortest path from the bend's first point to its last that passes every wall on the same side
/// as the bend does. `None` if the steps run out.
pub(super) fn pull_string(body: Body, bend: [Vec2; 3], budget: &mut Budget) -> Option<Vec<Vec2>> {
    let bend = bend.map(|point| body.map.in_cells(point));
    let [mut at, middle, end] = bend;
    let side = (end - at).perp_dot(middle - at).signum();
    let margin = (MARGIN_M * body.map.cells_per_m).min(f64::from(body.span) / 2.0 - body.half);
    let mut corners = corners_within(body, bend, budget)?;
    let mut chain = Vec::new();
    loop {
        budget.spend(corners.len() as u32 / 8).then_some(())?;
        let is_beyond = |corner: &Corner, aim: DVec2| side * (aim - at).perp_dot(corner.touching - at) > 0.0;
        corners.retain(|corner| is_beyond(corner, end));
        let outermost = corners
            .iter()
            .reduce(|best, corner| if is_beyond(corner, best.touching) { corner } else { best });
        let Some(outermost) = outermost else { return Some(chain) };
        at = outermost.touching;
        chain.push(snap((at + outermost.outwards * margin) * body.map.cell_m));
    }
}

fn corners_within(body: Body, triangle: [DVec2; 3], budget: &mut Budget) -> Option<Vec<Corner>> {
    let (walls, half) = (&body.map.walls, body.half);
    let [one, two, three] = triangle;
    let low = cell_at(one.min(two).min(three) - half).max(IVec2::ZERO);
    let high = cell_at(one.max(two).max(three) + half).min(walls.size() - 1);
    let size = high - low + 1;
    budget.spend((size.y * (4 + size.x / 64) / 4) as u32).then_some(())?;

    let mut corners = Vec::new();
    for (y, up_or_down) in (low.y - 1..=high.y + 1).flat_map(|y| [(y, -1), (y, 1)]) {
        let level = f64::from(y) + 0.5 + f64::from(up_or_down) * (0.5 + half);
        let (left, right) = x_range_at(triangle, level);
        if left > right || !(0..walls.size().y).contains(&y) {
            continue;
        }
        // The lowest and highest bits of each window serve only as neighbours of the 62 bits between them.
        let (first, last) = (floor(left - half).max(0), floor(right + half).min(walls.size().x - 1));
        for start in (first - 1..last).step_by(62) {
            let solid = walls.rows.window(body.doors, y, start);
            let beside = walls.rows.window(body.doors, y + up_or_down, start);
            let bare = solid & !beside & (!0 >> 2 << 1);
            for (left_or_right, next) in [(-1, (solid | beside) << 1), (1, (solid | beside) >> 1)] {
                let outwards = IVec2::new(left_or_right, up_or_down).as_dvec2();
                let found = set_bits(bare & !next)
                    .map(|bit| DVec2::new(f64::from(start + bit) + 0.5 + outwards.x * (0.5 + half), level))
                    .filter(|touching| (left..=right).contains(&touching.x));
                corners.extend(found.map(|touching| Corner { touching, outwards }));
            }
        }
    }
    Some(corners)
}

/// The minimum and maximum x of the triangle at `y`. If `y` misses the triangle, the minimum exceeds the maximum.
fn x_range_at([one, two, three]: [DVec2; 3], y: f64) -> (f64, f64) {
    ([(one, two), (two, three), (three, one)].into_iter())
        .filter(|(from, to)| (from.y <= y) != (to.y <= y))
        .map(|(from, to)| from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y))
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), x| (least.min(x), most.max(x)))
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = i32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as i32)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

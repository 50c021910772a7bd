//! Turns a chain of nodes into a few straight legs. When the steps run out, the rest stays as it was.

use throng_spatial::Vec2;

use super::budget::Budget;
use super::wrap::wrapped;
use crate::body::Body;
use crate::pair::DVec2;

/// Moving one corner can free those beside it, but little is gained after this many rounds.
const MAX_ROUNDS: usize = 3;

/// A corner this near to what it goes round stays where it is.
const NEAR_ENOUGH_M: f32 = 0.75;

/// Each corner is a message to every client that watches, so a change must save this much for each that it makes.
const WORTH_A_CORNER_M: f32 = 0.4;

/// Whether the body can walk straight there. False if the steps to find out are lacking.
pub(super) fn is_clear(body: Body, from: Vec2, to: Vec2, budget: &mut Budget) -> bool {
    let cells = body.map.in_cells(to - from).abs().as_ivec2();
    let reads = cells.min_element() + body.span * (1 + cells.max_element() / 64);
    budget.pay(1 + reads as u32 / 4) && body.stop(from, to).is_none()
}

/// `points` must lead from `from` by legs that can be walked.
pub(super) fn smooth(body: Body, from: Vec2, points: &mut Vec<Vec2>, budget: &mut Budget) {
    drop_corners(body, from, points, budget);
    for _ in 0..MAX_ROUNDS {
        if !tighten_corners(body, from, points, budget) {
            break;
        }
        drop_corners(body, from, points, budget);
    }
}

fn drop_corners(body: Body, from: Vec2, points: &mut Vec<Vec2>, budget: &mut Budget) {
    let (mut anchor, mut kept) = (from, 0);
    for index in 0..points.len() {
        let point = points[index];
        let is_needless = points.get(index + 1).is_some_and(|&next| {
            // The first leg may be a step clear of a wall, which is kept apart.
            let is_in_line = kept > 0 && DVec2::of(point - anchor).perp_dot(DVec2::of(next - point)) == 0.0;
            point == anchor || point == next || is_in_line || is_clear(body, anchor, next, budget)
        });
        if !is_needless {
            (points[kept], anchor) = (point, point);
            kept += 1;
        }
    }
    points.truncate(kept);
}

/// Returns whether any moved.
fn tighten_corners(body: Body, from: Vec2, points: &mut Vec<Vec2>, budget: &mut Budget) -> bool {
    let (mut anchor, mut index, mut has_moved) = (from, 0, false);
    while index + 1 < points.len() && budget.pay(1) {
        if let Some(corners) = tightened(body, [anchor, points[index], points[index + 1]], budget) {
            let count = corners.len();
            anchor = corners.last().copied().unwrap_or(anchor);
            points.splice(index..=index, corners);
            (index, has_moved) = (index + count, true);
        } else {
            (anchor, index) = (points[index], index + 1);
        }
    }
    has_moved
}

/// What to put in place of the middle one of three points, if anything is better.
fn tightened(body: Body, [from, corner, to]: [Vec2; 3], budget: &mut Budget) -> Option<Vec<Vec2>> {
    let inwards =
        ((from - corner).normalize_or_zero() + (to - corner).normalize_or_zero()).try_normalize()?;
    let length_m = from.distance(corner) + corner.distance(to);
    if length_m - from.distance(to) < WORTH_A_CORNER_M
        || body.stop(corner, corner + inwards * NEAR_ENOUGH_M).is_some()
    {
        return None;
    }
    let corners = wrapped(body, [from, corner, to], budget)?;
    let legs = || [from].into_iter().chain(corners.iter().copied()).zip(corners.iter().copied().chain([to]));
    let saving_m = length_m - legs().map(|(from, to)| from.distance(to)).sum::<f32>();
    let is_better = saving_m >= WORTH_A_CORNER_M * corners.len() as f32
        && legs().all(|(from, to)| is_clear(body, from, to, budget));
    is_better.then_some(corners)
}

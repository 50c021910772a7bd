//! Turns a chain of nodes into a few straight legs. When the steps run out, the rest of the chain is left unsmoothed.

use throng_spatial::Vec2;

use super::budget::Budget;
use super::string_pull::pull_string;
use crate::body::Body;

/// Moving one corner can let its neighbours move, but little is gained after this many rounds.
const MAX_ROUNDS: usize = 3;

/// A corner this near to the obstacle that it goes round is not moved.
const NEAR_ENOUGH_M: f32 = 0.75;

/// Each corner costs a message to every watching client, so a change must save this distance for each corner that it
/// makes.
const MIN_SAVING_PER_CORNER_M: f32 = 0.4;

/// Whether the body can walk straight from `from` to `to`. False if the budget cannot pay for the check.
pub(super) fn is_clear(body: Body, from: Vec2, to: Vec2, budget: &mut Budget) -> bool {
    let cells = body.map.in_cells(to - from).abs().as_ivec2();
    let reads = cells.min_element() + body.span * (1 + cells.max_element() / 64);
    budget.spend(1 + reads as u32 / 4) && body.blocked_at(from, to).is_none()
}

/// Smooths `points` in place. They must lead from `from` by walkable legs.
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
            // The first leg may be a move clear of a wall, so it is never merged just for being collinear.
            let is_in_line =
                kept > 0 && (point - anchor).as_dvec2().perp_dot((next - point).as_dvec2()) == 0.0;
            point == anchor || point == next || is_in_line || is_clear(body, anchor, next, budget)
        });
        if !is_needless {
            (points[kept], anchor) = (point, point);
            kept += 1;
        }
    }
    points.truncate(kept);
}

/// Moves corners closer to the obstacles that they go round. Returns whether any corner moved.
fn tighten_corners(body: Body, from: Vec2, points: &mut Vec<Vec2>, budget: &mut Budget) -> bool {
    let (mut anchor, mut index, mut has_moved) = (from, 0, false);
    while index + 1 < points.len() && budget.spend(1) {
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

/// The corners that should replace `corner`, or `None` if there is no worthwhile improvement.
fn tightened(body: Body, [from, corner, to]: [Vec2; 3], budget: &mut Budget) -> Option<Vec<Vec2>> {
    let inwards =
        ((from - corner).normalize_or_zero() + (to - corner).normalize_or_zero()).try_normalize()?;
    let length_m = from.distance(corner) + corner.distance(to);
    if length_m - from.distance(to) < MIN_SAVING_PER_CORNER_M
        || body.blocked_at(corner, corner + inwards * NEAR_ENOUGH_M).is_some()
    {
        return None;
    }
    let corners = pull_string(body, [from, corner, to], budget)?;
    let legs = || [from].into_iter().chain(corners.iter().copied()).zip(corners.iter().copied().chain([to]));
    let saving_m = length_m - legs().map(|(from, to)| from.distance(to)).sum::<f32>();
    let is_better = saving_m >= MIN_SAVING_PER_CORNER_M * corners.len() as f32
        && legs().all(|(from, to)| is_clear(body, from, to, budget));
    is_better.then_some(corners)
}

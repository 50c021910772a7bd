use throng_spatial::Vec2;

use super::budget::Budget;
use crate::body::Body;

/// Whether the body can walk straight there. False if the steps to find out are lacking.
pub(super) fn is_clear(body: Body, from: Vec2, to: Vec2, budget: &mut Budget) -> bool {
    let cells = body.map.in_cells(to - from).abs().map(|cells| cells as u32);
    let lines = cells.x.min(cells.y) + body.span as u32;
    budget.pay(1 + (lines + cells.x.max(cells.y) / 64 * body.span as u32) / 4)
        && body.stop(from, to).is_none()
}

/// Leaves out each point of `rough` that the walk can do without.
pub(super) fn straightened(
    body: Body,
    from: Vec2,
    rough: impl Iterator<Item = Vec2>,
    budget: &mut Budget,
) -> Vec<Vec2> {
    let (mut points, mut anchor) = (Vec::new(), from);
    let mut rough = rough.peekable();
    while let Some(point) = rough.next() {
        if rough
            .peek()
            .is_none_or(|&next| point != anchor && point != next && !is_clear(body, anchor, next, budget))
        {
            points.push(point);
            anchor = point;
        }
    }
    points
}

//! A short search for a way round standing bodies.
//!
//! It leads an NPC along the edge of a crowd to a place that is nearer to its goal. So a queue fans out in front of a doorway,
//! and an attacker walks round to the free side of its target.

use smallvec::SmallVec;
use throng_spatial::{IVec2, Rect, Vec2, Vec3};

use crate::rng::RngStream;
use crate::state::crowd::Detour;
use crate::store::bodies::{Bodies, Body, GAP_M, Neighbours};
use crate::think::context::ThinkCtx;
use crate::think::steering::{has_line, place_after, start_point, waiting_distance_m};

/// The search runs on a lattice of points one body apart, and visits at most this many.
const MAX_VISITS: usize = 40;
/// A way has to gain this many radii on the goal, and this fraction of its own length besides.
const LEAST_GAIN_RADII: f32 = 1.25;
const GAIN_PER_M: f32 = 0.04;
/// How much a metre already walked counts against a point, beside a metre still to go.
const WALKED_WEIGHT: f32 = 0.4;
/// A gap is narrow if the goal cannot be seen from this far to the side of the NPC.
const SIDE_M: f32 = 3.0;
const GAP_HALVINGS: u32 = 7;
const NEIGHBOURS: [[i32; 2]; 8] = [[1, 0], [1, -1], [1, 1], [0, -1], [0, 1], [-1, -1], [-1, 1], [-1, 0]];

#[derive(Clone, Copy)]
struct Point {
    cell: IVec2,
    place: Vec3,
    walked_m: f32,
    /// An index into the search's points.
    previous: usize,
}

/// The corners of a way to a place that is nearer to the detour's end, in reverse order. A straight walk leads on from there.
pub fn find_way_round(
    ctx: &ThinkCtx,
    bodies: &Bodies,
    own: &Body,
    detour: &Detour,
    in_way: &Body,
) -> Option<Vec<Vec3>> {
    let (goal, clear_m) = (detour.end, waiting_distance_m(ctx, own, detour, in_way));
    let (start, spacing_m) = (start_point(ctx), 2.0 * own.radius_m + GAP_M);
    // Each search turns the lattice differently, so a later search may find a gap that this one misses.
    let turn = Vec2::from_angle(ctx.rng(RngStream::Crowd).in_square().x - 0.5);
    let axis = turn.rotate((goal.truncate() - start).try_normalize()?) * spacing_m;
    let mut points = vec![Point { cell: IVec2::ZERO, place: ctx.place(), walked_m: 0.0, previous: 0 }];
    let (mut open, mut aim) = (SmallVec::<[usize; 64]>::from_slice(&[0]), None::<Vec3>);
    for _ in 0..MAX_VISITS {
        let cost = |index: usize| {
            let Point { place, walked_m, .. } = points[index];
            aim.map_or(0.0, |aim| place.truncate().distance(aim.truncate())) + WALKED_WEIGHT * walked_m
        };
        let best = (0..open.len()).min_by(|&a, &b| cost(open[a]).total_cmp(&cost(open[b])))?;
        let index = open.swap_remove(best);
        let Point { cell, place, walked_m, .. } = points[index];
        let (from, others) =
            (place.truncate(), standing_in(bodies, own, Rect::around(place.truncate(), 2.0 * spacing_m)));
        if let Some(aim) = aim {
            let left_m = from.distance(aim.truncate());
            let run_m = own.free_m(
                from,
                (aim.truncate() - from).normalize_or_zero(),
                (left_m - clear_m).min(2.0 * spacing_m),
                &others,
            );
            let gain_m = start.distance(aim.truncate()) - left_m + run_m;
            if left_m >= clear_m
                && gain_m >= LEAST_GAIN_RADII * own.radius_m + GAIN_PER_M * walked_m
                && has_line(ctx, place, aim)
            {
                let gap = Some(aim).filter(|_| !has_line(ctx, place, goal));
                return Some(gap.into_iter().chain(corners_to(ctx, bodies, own, &points, index)).collect());
            }
        }
        for cell in NEIGHBOURS.map(|step| cell + IVec2::from(step)) {
            let to = start + axis.rotate(cell.as_vec2());
            if points.iter().all(|point| point.cell != cell)
                && is_free(own, from, to, &others)
                && let Some(place) = place_after(ctx, place, to)
            {
                open.push(points.len());
                points.push(Point { cell, place, walked_m: walked_m + from.distance(to), previous: index });
            }
        }
        // Most NPCs in a crowd have no room at all, and need no aim.
        if aim.is_none() && !open.is_empty() {
            aim = Some(first_gap(ctx, goal));
        }
    }
    None
}

fn standing_in<'b>(bodies: &'b Bodies, own: &Body, area: Rect) -> Neighbours<'b> {
    let mut others = bodies.near(own, area);
    others.retain(|other| !other.is_moving());
    others
}

fn is_free(own: &Body, from: Vec2, to: Vec2, others: &[&Body]) -> bool {
    let length_m = from.distance(to);
    own.free_m(from, (to - from).normalize_or_zero(), length_m, others) >= length_m
}

/// The mouth of the first narrow gap on the straight way to `goal`, or else the goal. A crowd gathers round that place, since
/// the goal itself would draw it along the wall.
fn first_gap(ctx: &ThinkCtx, goal: Vec3) -> Vec3 {
    let (walker, place) = (ctx.walker(), ctx.place());
    let side = (goal - place).truncate().normalize_or_zero().perp() * SIDE_M;
    let mut sides = [side, -side].into_iter().map(|side| walker.walk_towards(place, ctx.position + side));
    let Some(beside) = sides.find(|&beside| !has_line(ctx, beside, goal)) else { return goal };
    let (mut seen, mut hidden) = (place, goal);
    for _ in 0..GAP_HALVINGS {
        let middle = walker.follow_floor(seen, seen.truncate().midpoint(hidden.truncate()));
        *(if has_line(ctx, beside, middle) { &mut seen } else { &mut hidden }) = middle;
    }
    // The NPC is at the gap already.
    if seen.distance(place) <= SIDE_M / 2.0 { goal } else { seen }
}

/// The points that lead to the point at `last`, in reverse order, without those that a straight walk can leave out.
fn corners_to(ctx: &ThinkCtx, bodies: &Bodies, own: &Body, points: &[Point], last: usize) -> Vec<Vec3> {
    let (mut corners, mut index) = (vec![points[last].place], points[last].previous);
    while index != 0 {
        let (to, from) = (corners[corners.len() - 1], points[points[index].previous].place);
        let others = standing_in(bodies, own, Rect::around(from.truncate(), 0.0).including(to.truncate()));
        if !(is_free(own, from.truncate(), to.truncate(), &others) && has_line(ctx, from, to)) {
            corners.push(points[index].place);
        }
        index = points[index].previous;
    }
    corners
}

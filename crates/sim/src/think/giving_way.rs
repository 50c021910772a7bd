//! Decides who makes way when standing bodies block each other, and makes way.
//!
//! An NPC at the head of a queue pushes: it asks the bodies in front of it to move. A body that has no room passes the push on,
//! until it reaches the edge of the crowd. Each NPC reads its neighbours' pushes and moves only itself, so this works across
//! borders. Of two crowds that want to go opposite ways, one has priority and the other stays back until it has passed.

use throng_spatial::{Rect, Vec2};

use crate::defs::task::Pace;
use crate::rng::RngStream;
use crate::state::crowd::Push;
use crate::store::bodies::{Bodies, Body, GAP_M, OVERLAP_M, time_to_meet};
use crate::think::context::ThinkCtx;
use crate::think::home::spawn_position;
use crate::think::locomotion::speed_at;
use crate::think::steering::{Step, start_point, step_to};

/// A push reaches the bodies that the pusher would meet within this many of its radii.
pub const PUSH_RADII: f32 = 1.5;
/// A push is passed on at most this often, so that it cannot go round a ring of bodies for ever.
const MAX_DEPTH: u8 = 40;
/// An NPC that waits behind its own crowd for this long gives up its priority.
const PATIENCE_S: f32 = 3.0;
/// The turns from the push's direction that an NPC tries, in radians towards the side that it is on.
const TURNS: [f32; 9] = [1.57, 1.05, 0.5, 0.0, 2.1, -0.5, -1.05, -1.57, 2.6];
/// The lengths of a step out of the way, in radii.
const STEP_RADII: [f32; 3] = [1.25, 2.5, 4.0];
/// A step has to give the pusher this many of the NPC's radii of room. More room than the second number counts for nothing.
const ROOM_RADII: (f32, f32) = (0.5, 6.0);
/// An NPC stays back while a body that has priority moves within this many of its radii.
const STAYING_BACK_RADII: f32 = 7.0;
/// An NPC within this distance of its spawn point is at its post.
const AT_POST_M: f32 = 1.0;
/// A post with walls this near on both sides is in a passage.
const PASSAGE_M: f32 = 3.0;

/// How far `pusher` could go along `direction` before it met `body`, if less than `most_m`. A body that the pusher would only
/// just miss counts too, since the rounding of a step's end can bring the two together.
fn room_before(body: &Body, pusher: &Body, direction: Vec2, most_m: f32) -> Option<f32> {
    let apart_m = pusher.radius_m + body.radius_m + GAP_M / 2.0;
    time_to_meet(body.position() - pusher.position(), direction, apart_m, most_m)
}

pub fn is_pushed_by(body: &Body, pusher: &Body, direction: Vec2) -> bool {
    room_before(body, pusher, direction, PUSH_RADII * pusher.radius_m).is_some()
}

/// The push of an NPC that cannot go on along `heading`. `None` if it has to wait its turn, or if pushing would not help.
pub fn own_push(own: &Body, heading: Vec2, others: &[&Body]) -> Option<Push> {
    let mut in_way = others.iter().filter(|other| is_pushed_by(other, own, heading)).peekable();
    let may_yield = |other: &&Body| match other.intent.heading {
        _ if other.is_moving() => false,
        None => !other.intent.holds_place,
        Some(_) if own.opposes(heading, other) => true,
        // Two NPCs are wedged side by side, and the one that is farther back has to let the other through.
        Some(theirs) => {
            let lead = (theirs + heading).dot(own.position() - other.position());
            lead > 0.0 || lead == 0.0 && own.entity < other.entity
        }
    };
    (in_way.peek().is_some() && in_way.all(may_yield)).then_some(Push { direction: heading, depth: 0 })
}

/// The neighbour that the standing NPC has to make way for, with its push. A body that overlaps the NPC counts as pushing.
pub fn find_pusher<'b>(ctx: &ThinkCtx, own: &Body, others: &[&'b Body]) -> Option<(&'b Body, Push)> {
    let overlapping = others.iter().filter(|it| !it.is_moving() && own.gap_m(it) < -OVERLAP_M);
    if let Some(&other) = overlapping.min_by(|a, b| own.gap_m(a).total_cmp(&own.gap_m(b))) {
        let any_way = || ctx.rng(RngStream::Crowd).in_circle(1.0).normalize_or(Vec2::X);
        let direction = (own.position() - other.position()).try_normalize().unwrap_or_else(any_way);
        return Some((other, Push { direction, depth: 0 }));
    }
    let pushes = others.iter().filter_map(|&other| Some((other, other.intent.push?)));
    pushes
        .filter(|&(other, push)| {
            !other.is_moving() && is_pushed_by(own, other, push.direction) && yields_to(ctx, own, other, push)
        })
        .min_by_key(|(other, push)| (push.depth, other.entity))
}

fn yields_to(ctx: &ThinkCtx, own: &Body, other: &Body, push: Push) -> bool {
    let Some(heading) = own.intent.heading else {
        let are_enemies =
            ctx.rules.is_enemy(own.faction, other.faction) || ctx.rules.is_enemy(other.faction, own.faction);
        return !own.intent.holds_place && !are_enemies && !guards_passage(ctx, push.direction);
    };
    let has_lost_patience = || {
        own.intent.push.is_none()
            && ctx.npc().held_up_ticks(ctx.now) >= ctx.rules.rate.ticks(PATIENCE_S).into()
    };
    push.depth > 0 || !own.opposes(heading, other) || other.goes_before(own) || has_lost_patience()
}

/// Whether a designer has put the NPC in a doorway or a corridor, where it is meant to be in the way.
fn guards_passage(ctx: &ThinkCtx, direction: Vec2) -> bool {
    let is_walled = |side: Vec2| ctx.walker().walk_to(ctx.place(), ctx.position + side * PASSAGE_M).is_none();
    ctx.spawner().is_some()
        && spawn_position(ctx).distance(ctx.place()) <= AT_POST_M
        && [direction.perp(), Vec2::X, Vec2::Y].into_iter().any(|side| is_walled(side) && is_walled(-side))
}

/// The directions in which an NPC might get out of the way of a push.
fn ways_out(own: &Body, pusher: &Body, push: Push) -> [Vec2; TURNS.len()] {
    let side = if push.direction.perp_dot(own.position() - pusher.position()) >= 0.0 { 1.0 } else { -1.0 };
    TURNS.map(|turn| Vec2::from_angle(side * turn).rotate(push.direction))
}

/// The shortest step that gives the pusher the most room.
pub fn step_out_of_way(
    ctx: &ThinkCtx,
    bodies: &Bodies,
    own: &Body,
    pusher: &Body,
    push: Push,
) -> Option<Step> {
    let (from, radius_m) = (start_point(ctx), own.radius_m);
    let is_overlap = own.gap_m(pusher) < -OVERLAP_M;
    let longest_m = STEP_RADII[STEP_RADII.len() - 1] * radius_m;
    let others = bodies.near(own, Rect::around(from, longest_m));
    let room_m = |point: Vec2| {
        let mut moved = *own;
        moved.course.from = point;
        if is_overlap {
            moved.gap_m(pusher).min(2.0 * GAP_M)
        } else {
            let most_m = ROOM_RADII.1 * radius_m.max(pusher.radius_m);
            room_before(&moved, pusher, push.direction, most_m).unwrap_or(most_m)
        }
    };
    let least_m = room_m(from) + if is_overlap { GAP_M } else { ROOM_RADII.0 * radius_m };
    let mut candidates = Vec::new();
    for direction in ways_out(own, pusher, push) {
        let free_m = own.free_m(from, direction, longest_m, &others);
        let points = STEP_RADII.map(|radii| from + direction * free_m.min(radii * radius_m));
        let scored = points.into_iter().map(|point| (room_m(point), point)).filter(|it| it.0 >= least_m);
        candidates.extend(scored.map(|(room_m, point)| (room_m - point.distance(from) / 4.0, point)));
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    candidates.dedup_by_key(|candidate| candidate.1);
    let speed = speed_at(ctx, Pace::Run).max(speed_at(ctx, Pace::Walk));
    candidates.into_iter().find_map(|(_, point)| step_to(ctx, own, point, speed, &others))
}

/// The push of an NPC that has no room to get out of the way. It leads away from the pusher, or else along a wall.
pub fn pass_push_on(ctx: &ThinkCtx, own: &Body, pusher: &Body, push: Push, others: &[&Body]) -> Option<Push> {
    let away = (own.position() - pusher.position()).normalize_or(push.direction);
    let is_open = |direction: &Vec2| {
        ctx.walker().walk_to(ctx.place(), ctx.position + *direction * PUSH_RADII * own.radius_m).is_some()
            && !others.iter().any(|it| it.intent.holds_place && is_pushed_by(it, own, *direction))
    };
    let mut ways = ways_out(own, pusher, push);
    // A way is cleared sooner by moving to its side than by moving along it.
    let best = away + ways[0] / 2.0;
    ways.sort_by(|a, b| b.dot(best).total_cmp(&a.dot(best)));
    let direction = ways.into_iter().filter(|way| way.dot(away) > 0.0).find(is_open)?;
    (push.depth < MAX_DEPTH).then_some(Push { direction, depth: push.depth + 1 })
}

/// Whether an NPC that has made way should still stay back, because a crowd that has priority is passing.
pub fn is_still_in_way(ctx: &ThinkCtx, bodies: &Bodies, own: &Body) -> bool {
    let Some(heading) = own.intent.heading else { return false };
    let others = bodies.near(own, Rect::around(own.position(), STAYING_BACK_RADII * own.radius_m));
    others.iter().any(|other| {
        let is_active = other.intent.push.is_some()
            || ctx.now.since(other.stops_at) < ctx.rules.rate.ticks(PATIENCE_S).into();
        let has_passed = other.course.per_tick.dot(other.position() - own.position()) > 0.0;
        other.entity.player().is_none()
            && is_active
            && !has_passed
            && own.opposes(heading, other)
            && other.goes_before(own)
    })
}

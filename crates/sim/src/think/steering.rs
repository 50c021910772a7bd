//! Chooses the next segment of an NPC that has bodies in its way.
//!
//! A candidate segment is tested against its neighbours' segments for about a second ahead, and is then kept until it ends or
//! meets a body. A segment that leads up to a standing body ends there, so stopping costs no second segment.

use smallvec::SmallVec;
use throng_spatial::{Rect, Segment, Speed, Vec2, Vec3};

use crate::defs::task::Pace;
use crate::nav::is_within;
use crate::state::crowd::Detour;
use crate::store::bodies::{Bodies, Body, Course, GAP_M, time_to_meet};
use crate::think::context::ThinkCtx;
use crate::think::locomotion::{SAME_PLACE_M, speed_at, start_segment, walk_straight};

/// A new segment has to be free for this long, but for no less and no more than these distances.
const LOOK_AHEAD_S: f32 = 1.0;
const LOOK_AHEAD_M: (f32, f32) = (2.5, 8.0);
/// A segment is given up once it meets a body within this fraction of the look-ahead. The difference keeps an NPC from
/// changing its mind on every tick.
const KEEPING_SHARE: f32 = 0.4;
/// The turns that an NPC tries, in radians. The right comes first, so two NPCs that meet head on pass each other.
const TURNS: [f32; 9] = [0.0, -0.2, 0.2, -0.45, 0.45, -0.8, 0.8, -1.2, 1.2];
/// An NPC that falls in behind another keeps that segment for up to this many look-aheads.
const FOLLOWING_LOOK_AHEADS: f32 = 3.0;
/// A body is followed only if it makes at least this fraction of the NPC's own speed along the NPC's way.
const FOLLOWING_SHARE: f32 = 0.25;
/// An NPC moves only to gain this fraction of its radius.
const LEAST_GAIN_SHARE: f32 = 0.75;
/// A short step is taken more slowly, down to a walk, so that it lasts this long.
const SHORTEST_STEP_S: f32 = 0.3;
/// NPCs wait this many radii from a corner that they cannot get to.
const CLEAR_RADII: f32 = 2.5;
/// How many of the best candidates are tested against the walls. A step straight ahead needs no test.
const TRIES: usize = 4;

/// A segment that is free of walls and bodies.
#[derive(Clone, Copy)]
pub struct Step {
    pub end: Vec3,
    pub speed: Speed,
}

fn look_ahead_ticks(ctx: &ThinkCtx, speed: Speed) -> f32 {
    let look_m = (speed.metres_per_second() * LOOK_AHEAD_S).clamp(LOOK_AHEAD_M.0, LOOK_AHEAD_M.1);
    (look_m / speed.metres_per_tick(ctx.rules.rate)).max(1.0 / KEEPING_SHARE)
}

/// Where a segment that starts now would start.
pub fn start_point(ctx: &ThinkCtx) -> Vec2 {
    Segment::standing(ctx.feet(), Speed(0), ctx.now).to().truncate()
}

fn course_to(ctx: &ThinkCtx, end: Vec3, speed: Speed) -> Course {
    Course::between(start_point(ctx), end.truncate(), speed.metres_per_tick(ctx.rules.rate))
}

/// The first of `others` that the NPC would meet on a course, and after how many ticks.
fn first_met<'b>(own: &Body, course: Course, others: &[&'b Body], gap_m: f32) -> Option<(&'b Body, f32)> {
    let met = others.iter().filter_map(|&other| Some((other, own.meets(course, other, gap_m)?)));
    met.min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The first body in the way of a straight walk. A chaser heads for its target's feet, so it minds the target only at the
/// last moment.
fn body_in_way<'b>(
    ctx: &ThinkCtx,
    own: &Body,
    course: Course,
    others: &[&'b Body],
    gap_m: f32,
) -> Option<&'b Body> {
    let target = ctx.npc().target();
    let met = others.iter().filter_map(|&other| {
        let course = if Some(other.entity) == target { course.until(1.0) } else { course };
        Some((other, own.meets(course, other, gap_m)?))
    });
    met.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(other, _)| other)
}

/// Whether the NPC's segment is about to meet a body.
pub fn is_segment_blocked(ctx: &ThinkCtx, bodies: &Bodies, own: &Body) -> bool {
    let course = own.course.until(KEEPING_SHARE * look_ahead_ticks(ctx, ctx.npc().motion.speed()));
    body_in_way(ctx, own, course, &bodies.along(own, course), 0.0).is_some()
}

/// The place at the end of a straight walk, if no wall is in the way.
pub fn place_after(ctx: &ThinkCtx, from: Vec3, to: Vec2) -> Option<Vec3> {
    let to = Segment::standing(to.extend(0.0), Speed(0), ctx.now).to().truncate();
    let end = ctx.env.nav.step(ctx.walker(), from, to)?;
    (ctx.env.nav.is_level() || has_line(ctx, from, end)).then_some(end)
}

/// Whether no wall is in the way of a straight walk. Snapping to the grid may have moved its start a little towards a wall.
pub fn has_line(ctx: &ThinkCtx, from: Vec3, to: Vec3) -> bool {
    let slack_m = if ctx.env.nav.is_level() { 0.0 } else { SAME_PLACE_M / 2.0 };
    ctx.walker().with_radius(ctx.archetype.radius_m - slack_m).can_walk(from, to)
}

/// The step to a point at up to `speed`, if it meets no wall, and no body for as long as a segment is kept.
pub fn step_to(ctx: &ThinkCtx, own: &Body, point: Vec2, speed: Speed, others: &[&Body]) -> Option<Step> {
    step_to_place(ctx, own, place_after(ctx, ctx.place(), point)?, speed, others)
}

/// As [`step_to`], where no wall is in the way.
fn step_to_place(ctx: &ThinkCtx, own: &Body, end: Vec3, speed: Speed, others: &[&Body]) -> Option<Step> {
    let end = Segment::standing(end, speed, ctx.now).to();
    let unhurried = Speed::from_metres_per_second(end.truncate().distance(ctx.position) / SHORTEST_STEP_S);
    let speed = unhurried.max(speed_at(ctx, Pace::Walk)).min(speed);
    let course = course_to(ctx, end, speed).until(KEEPING_SHARE * look_ahead_ticks(ctx, speed));
    let is_free = course.ticks > 0.0
        && first_met(own, course, others, 0.0).is_none()
        && !others.iter().any(|other| own.must_wait_for(course, other, ctx.now));
    is_free.then_some(Step { end, speed })
}

/// What an NPC with a detour can do next.
pub enum Choice<'b> {
    /// The straight walk to the detour's end is free.
    Resume,
    Step(Step),
    /// This body is in the way, and no step gains anything.
    Wait(&'b Body),
}

/// Chooses how to go on, and drops the corners that the detour no longer needs.
pub fn choose_step<'b>(ctx: &ThinkCtx, bodies: &'b Bodies, own: &Body, detour: &mut Detour) -> Choice<'b> {
    let (speed, ticks) = (detour.speed, look_ahead_ticks(ctx, detour.speed));
    let in_way_to = |place: Vec3| {
        let course = course_to(ctx, place, speed).until(ticks);
        let others = bodies.along(own, course);
        body_in_way(ctx, own, course, &others, GAP_M)
            .or_else(|| others.iter().copied().find(|other| own.must_wait_for(course, other, ctx.now)))
    };
    while let Some((&corner, later)) = detour.corners.split_last() {
        let next = later.last().copied().unwrap_or(detour.end);
        let is_needless = || {
            (in_way_to(corner).is_some_and(|it| !it.is_moving())
                || later.is_empty() && in_way_to(next).is_none())
                && has_line(ctx, ctx.place(), next)
        };
        if !(is_within(corner, ctx.place(), SAME_PLACE_M) || is_needless()) {
            break;
        }
        detour.corners.pop();
    }
    let goal = detour.next_place();
    match in_way_to(goal) {
        None if detour.corners.is_empty() => Choice::Resume,
        None => Choice::Step(Step { end: goal, speed }),
        Some(body) => best_step(ctx, bodies, own, detour, body).map_or(Choice::Wait(body), Choice::Step),
    }
}

/// How far from the end of its walk an NPC has to wait behind `in_way`. A crowd keeps a corner clear for whoever can walk
/// right up to it, because two NPCs that crept up to it from different sides would wedge each other.
pub fn waiting_distance_m(ctx: &ThinkCtx, own: &Body, detour: &Detour, in_way: &Body) -> f32 {
    let (to_end, clear_m) = (detour.end.truncate() - ctx.position, CLEAR_RADII * own.radius_m);
    let queues_for_corner = ctx.npc().path.as_ref().is_some_and(|path| !path.is_on_last_leg())
        && detour.corners.is_empty()
        && to_end.length() > clear_m - SAME_PLACE_M
        && (in_way.is_moving() || in_way.intent.heading.is_some())
        && !own.opposes(to_end.normalize_or_zero(), in_way);
    if queues_for_corner { clear_m } else { 0.0 }
}

/// The step that gains most on the goal within the look-ahead: up to `in_way`, past it, or behind it at its speed.
fn best_step(ctx: &ThinkCtx, bodies: &Bodies, own: &Body, detour: &Detour, in_way: &Body) -> Option<Step> {
    let (goal, speed, clear_m) =
        (detour.next_place(), detour.speed, waiting_distance_m(ctx, own, detour, in_way));
    let (from, rate, look_ticks) = (start_point(ctx), ctx.rules.rate, look_ahead_ticks(ctx, speed));
    let (to_goal, top_m) = (goal.truncate() - from, speed.metres_per_tick(rate));
    let (heading, left_m) = (to_goal.normalize_or_zero(), to_goal.length());
    let look_m = left_m.min(top_m * look_ticks);
    let others = bodies.near(own, Rect::around(from + heading * look_m / 2.0, 0.75 * look_m));

    let mut ways: SmallVec<[_; 12]> =
        TURNS.iter().map(|&turn| (Vec2::from_angle(turn).rotate(heading), top_m, look_ticks)).collect();
    let ahead = in_way.course.per_tick;
    if ahead.dot(heading) >= FOLLOWING_SHARE * top_m {
        let ticks = FOLLOWING_LOOK_AHEADS * look_ticks;
        ways.insert(0, (ahead.normalize(), ahead.length().min(top_m), ticks));
        ways.insert(0, (heading, ahead.dot(heading).min(top_m), ticks));
    } else if in_way.is_moving() {
        ways.push((heading, top_m / 2.0, look_ticks));
    }
    // A chaser has to get right up to its target, since its reach may be very short.
    let is_at_target = Some(in_way.entity) == ctx.npc().target();
    let least_m = if is_at_target { SAME_PLACE_M / 2.0 } else { LEAST_GAIN_SHARE * own.radius_m };
    let mut candidates: SmallVec<[_; 12]> = (ways.into_iter())
        .filter_map(|(direction, m_per_tick, ticks)| {
            let length_m =
                time_to_meet(to_goal, direction, clear_m, left_m).unwrap_or(direction.dot(to_goal));
            let course = Course::between(from, from + direction * length_m, m_per_tick).until(ticks);
            let met = first_met(own, course, &others, GAP_M);
            let course = course.until(met.map_or(ticks, |(_, ticks)| (ticks - GAP_M / m_per_tick).max(0.0)));
            let gain_m = left_m - course.until(look_ticks).end().distance(goal.truncate());
            (gain_m >= least_m).then_some((gain_m, course.end(), m_per_tick, direction == heading))
        })
        .collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut tried = (0..).zip(candidates).filter(|&(rank, (.., is_straight))| rank < TRIES || is_straight);
    tried.find_map(|(_, (_, point, m_per_tick, is_straight))| {
        let slower = Speed::from_metres_per_second(m_per_tick * rate.hz() as f32).min(speed);
        if is_straight {
            return step_to_place(ctx, own, ctx.walker().follow_floor(ctx.place(), point), slower, &others);
        }
        step_to(ctx, own, point, slower, &others).filter(|step| has_line(ctx, step.end, goal))
    })
}

/// Aims the detour at the next corner of the NPC's path, if a straight walk leads there. Otherwise a whole crowd would pass
/// over each corner in single file. Returns whether a corner was skipped.
pub fn skip_corner(ctx: &mut ThinkCtx, detour: &mut Detour) -> bool {
    let Some(path) = ctx.npc().path.as_deref() else { return false };
    let ends_at_corner = (path.corners.last())
        .is_some_and(|it| it.link.is_none() && is_within(it.at, detour.end, 2.0 * SAME_PLACE_M));
    let kept = path.corners.len() - usize::from(ends_at_corner);
    if let Some(&next) = path.corners[..kept].last()
        && next.link.is_none()
        && ctx.walker().should_walk_straight(ctx.place(), next.at)
    {
        ctx.npc_mut().path.iter_mut().for_each(|path| path.corners.truncate(kept));
        detour.redirect(ctx.position, next.at, detour.speed);
        return ends_at_corner;
    }
    false
}

/// Gives the walk back to the NPC's think.
pub fn resume(ctx: &mut ThinkCtx, Detour { end, speed, .. }: Detour) {
    if ctx.npc().path.is_some() {
        start_segment(ctx, end, speed);
    } else {
        walk_straight(ctx, end, speed);
    }
    ctx.wake_by(ctx.now.after(1));
}

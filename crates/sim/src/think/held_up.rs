//! What an NPC does about the bodies round it in one tick: it keeps its segment, steers, waits, makes way or ends its walk.

use throng_spatial::{Facing, Rect, Segment, Shape, Vec2};

use crate::defs::ability::Dash;
use crate::defs::task::Movement;
use crate::nav::is_within;
use crate::state::crowd::{CrowdState, Detour, Push};
use crate::state::extras::OwnHome;
use crate::state::path::{NavPath, PathStatus};
use crate::state::shapes::Aim;
use crate::store::bodies::{Bodies, Body, GAP_M, OVERLAP_M};
use crate::think::area_filling::{head_for_room, timeout_inside_s};
use crate::think::casting::current_cast;
use crate::think::context::ThinkCtx;
use crate::think::facing::{end_walk, set_facing};
use crate::think::giving_way::{
    PUSH_RADII, find_pusher, is_pushed_by, is_still_in_way, own_push, pass_push_on, step_out_of_way,
};
use crate::think::home::{on_floor, own_home};
use crate::think::locomotion::{
    GOAL_SLACK_M, is_carried, is_immobilized, new_path, pause, repair_path, request_path, start_segment,
    walk_straight,
};
use crate::think::steering::{
    Choice, Step, choose_step, has_line, is_segment_blocked, resume, skip_corner, waiting_distance_m,
};
use crate::think::way_round::find_way_round;

/// How often a standing NPC looks at its neighbours. A waiting NPC then tries again only if one of them has moved.
const LOOK_EVERY_S: f32 = 0.2;
/// How often a waiting NPC tries again anyway, and searches for a way round.
const SEARCH_EVERY_S: f32 = 1.3;
/// A shorter wait reads as part of the walk, so clients are not shown another animation.
const IDLE_AFTER_S: f32 = 0.8;
/// How long an NPC stays back after it last had a reason to.
const STAY_BACK_S: f32 = 0.8;
/// An idle NPC stands for this long before it makes way again, or its animation would flicker in a crowd.
const REST_S: f32 = 0.6;
/// How long an NPC waits at a crowd that stands on its goal, before it stops where it is.
const SETTLE_AFTER_S: f32 = 0.5;
/// A marcher's area is full if a crowd stands from the marcher to this far inside, and has not let it in for this long.
const FULL_AREA_DEPTH_M: f32 = 6.0;
const FULL_AREA_WAIT_S: f32 = 8.0;
/// A fleeing NPC that bodies hold up for this long is cornered.
const CORNERED_AFTER_S: f32 = 0.5;
/// A wanderer can as well go somewhere else, and waits only this long.
const WANDERER_WAITS_S: f32 = 2.0;
/// How long an NPC that has stopped short of its goal counts as there, unless it gets another goal.
const CROWDED_OUT_S: f32 = 4.0;
/// The widest crowd that counts as standing on a goal, in bodies from its edge to the goal.
const MAX_CROWD_BODIES: f32 = 128.0;

/// Keeps the NPC's segment free of other bodies.
pub fn mind_bodies(ctx: &mut ThinkCtx, bodies: &Bodies, own: &Body) {
    let is_outdated = ctx.npc().detour().is_some_and(|detour| detour.is_outdated);
    if is_carried(ctx) {
        stop_at_body(ctx, bodies, own);
    } else if !own.is_moving() {
        mind_neighbours(ctx, bodies, own, is_outdated);
    } else if is_outdated || is_segment_blocked(ctx, bodies, own) {
        if ctx.npc().detour().is_none() && ctx.npc().is_stepping_aside() {
            hold_up(ctx);
        } else {
            go_on(ctx, bodies, own, true);
        }
    }
}

/// Stops a walking NPC at once. It goes on when there is room.
pub fn hold_up(ctx: &mut ThinkCtx) {
    if ctx.npc().detour().is_none() && ctx.npc().is_stepping_aside() {
        let (facing, has_set_off) = (ctx.npc().facing, ctx.npc().motion.start() < ctx.now);
        pause(ctx);
        if !has_set_off {
            // The NPC would otherwise turn to each step that it tries and cannot take.
            ctx.npc_mut().facing = facing;
        }
        ctx.combat_mut().yielding_until = ctx.now;
        return ctx.wake_by(ctx.now.after(1));
    }
    let detour = take_detour(ctx);
    pause(ctx);
    let waiting_since = detour.waiting_since.or(Some(ctx.now));
    keep_detour(ctx, Detour { is_outdated: true, waiting_since, ..detour }, None);
}

/// Ends a knockback or a charge at the first body in its way. A leap passes over bodies.
fn stop_at_body(ctx: &mut ThinkCtx, bodies: &Bodies, own: &Body) {
    let is_leap = current_cast(ctx).is_some_and(|it| matches!(it.dash(), Some(Dash::Leap(_))));
    let course = own.course.until(1.0);
    let met = bodies.along(own, course).into_iter().filter_map(|other| own.meets(course, other, 0.0));
    let Some(ticks) = met.reduce(f32::min).filter(|_| !is_leap) else { return };
    let end = ctx.walker().follow_floor(ctx.place(), course.until(ticks).end());
    let motion =
        Segment::new(ctx.feet(), on_floor(ctx, end), ctx.npc().motion.speed(), ctx.now, ctx.rules.rate);
    ctx.npc_mut().path = None;
    ctx.set_motion(motion);
    let end = ctx.env.nav.place_of(motion.to());
    let radius_m = ctx.archetype.radius_m;
    if let Some(Aim { area, dash: Some(dash), .. }) = ctx.combat_mut().aim.as_deref_mut() {
        dash.end = end;
        // The telegraph must not promise a hit on those beyond the body.
        if let Shape::Line { length_m, .. } = &mut area.shape {
            *length_m = length_m.min(area.origin.truncate().distance(end.truncate()) + radius_m);
        }
    }
}

fn is_due(ctx: &ThinkCtx, period_s: f32) -> bool {
    ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(period_s).max(1)) == ctx.now
}

fn edit_crowd_state(ctx: &mut ThinkCtx, edit: impl FnOnce(&mut CrowdState)) {
    ctx.edit_extras(|extras| edit(&mut extras.crowd));
}

/// Takes the detour out of the NPC, so that locomotion starts real segments. An NPC that has none gets one for its segment.
fn take_detour(ctx: &mut ThinkCtx) -> Detour {
    let motion = ctx.npc().motion;
    let detour = ctx.npc_mut().extras.as_mut().and_then(|extras| extras.crowd.detour.take());
    detour.unwrap_or_else(|| Detour::new(ctx.env.nav.place_of(motion.to()), motion.speed()))
}

fn keep_detour(ctx: &mut ThinkCtx, detour: Detour, push: Option<Push>) {
    edit_crowd_state(ctx, |crowd| (crowd.detour, crowd.push) = (Some(detour), push));
}

fn take_step(ctx: &mut ThinkCtx, detour: Detour, Step { end, speed }: Step) {
    start_segment(ctx, end, speed);
    keep_detour(
        ctx,
        Detour { is_outdated: false, has_strayed: true, waiting_since: None, is_idle: false, ..detour },
        None,
    );
}

/// The turn of an NPC that stands.
fn mind_neighbours(ctx: &mut ThinkCtx, bodies: &Bodies, own: &Body, is_outdated: bool) {
    let has_just_stopped = ctx.npc().detour().is_some_and(|detour| detour.waiting_since.is_none());
    if has_just_stopped && (!own.intent.is_giving_way || has_passed_corner(ctx)) {
        edit_crowd_state(ctx, |crowd| crowd.gives_way_until = None);
        return go_on(ctx, bodies, own, true);
    }
    let may_search = own.intent.heading.is_some() && is_due(ctx, SEARCH_EVERY_S);
    // An NPC that has not waited long is in a queue that moves, and any delay would add up along the queue.
    let is_eager = ctx.npc().detour().is_some_and(|detour| !detour.is_idle) || own.intent.push.is_some();
    if !(may_search || is_outdated || is_eager || is_due(ctx, LOOK_EVERY_S)) {
        return;
    }
    let others = bodies.near(own, Rect::around(own.position(), PUSH_RADII * own.radius_m));
    let may_move = ctx.archetype.can_move() && !ctx.combat().is_some_and(is_immobilized);
    let is_resting =
        ctx.npc().detour().is_none() && ctx.now.since(own.stops_at) < ctx.rules.rate.ticks(REST_S).into();
    if let Some((pusher, push)) = find_pusher(ctx, own, &others)
        && may_move
        && (!is_resting || own.gap_m(pusher) < -OVERLAP_M)
    {
        return make_way(ctx, bodies, own, (pusher, push), &others);
    }
    let gives_way_until = ctx.npc().extras.as_ref().and_then(|extras| extras.crowd.gives_way_until);
    if let Some(until) = gives_way_until {
        let until = if is_still_in_way(ctx, bodies, own) { ctx.after(STAY_BACK_S) } else { until };
        let until = Some(until).filter(|&until| ctx.now < until);
        edit_crowd_state(ctx, |crowd| (crowd.gives_way_until, crowd.push) = (until, None));
        if until.is_some() {
            return wait_if_held_up(ctx, None);
        }
    }
    let Some(detour) = ctx.npc().detour() else { return };
    // A ghost shows a move a tick late.
    let lately = u64::from(ctx.rules.rate.ticks(LOOK_EVERY_S)) + 1;
    let has_stirred = others.iter().any(|other| ctx.now.since(other.stops_at) <= lately);
    let has_just_come = detour.waiting_since.is_some_and(|since| ctx.now.since(since) <= lately);
    if may_search || is_outdated || has_stirred || has_just_come || gives_way_until.is_some() {
        go_on(ctx, bodies, own, may_search);
    } else if !detour.is_idle {
        wait_if_held_up(ctx, own.intent.push);
    }
}

/// Whether a step out of another's way has taken the NPC round the corner that it was making for.
fn has_passed_corner(ctx: &mut ThinkCtx) -> bool {
    let mut detour = take_detour(ctx);
    let has_passed = skip_corner(ctx, &mut detour);
    keep_detour(ctx, detour, None);
    has_passed
}

/// Steps out of the way of a push, or passes the push on.
fn make_way(
    ctx: &mut ThinkCtx,
    bodies: &Bodies,
    own: &Body,
    (pusher, push): (&Body, Push),
    others: &[&Body],
) {
    // A push that has been passed on takes longer to clear the way of the NPC that began it.
    let until = ctx.after(if push.depth == 0 { STAY_BACK_S / 2.0 } else { STAY_BACK_S });
    edit_crowd_state(ctx, |crowd| (crowd.gives_way_until, crowd.push) = (Some(until), None));
    match step_out_of_way(ctx, bodies, own, pusher, push) {
        Some(step) if ctx.npc().detour().is_some() => {
            let detour = take_detour(ctx);
            take_step(ctx, detour, step);
        }
        Some(Step { end, speed }) => {
            // A path that is over may say that the NPC has got as near to its goal as it can.
            if ctx.npc().path.is_some() {
                _ = start_segment(ctx, end, speed)
            } else {
                walk_straight(ctx, end, speed)
            }
            // An NPC that has made its home where it stopped would otherwise walk back into the way.
            let place = ctx.place();
            if matches!(own_home(ctx), Some(OwnHome::At(home)) if is_within(home, place, 2.0 * own.radius_m))
            {
                ctx.edit_extras(|extras| extras.own_home = Some(OwnHome::At(end)));
            }
            // The brain would otherwise stop the NPC again.
            ctx.combat_mut().yielding_until = ctx.npc().motion.arrival();
            ctx.wake_by(ctx.now.after(1));
        }
        None => {
            let push = pass_push_on(ctx, own, pusher, push, others);
            edit_crowd_state(ctx, |crowd| crowd.push = push);
            wait_if_held_up(ctx, push);
        }
    }
}

fn wait_if_held_up(ctx: &mut ThinkCtx, push: Option<Push>) {
    if ctx.npc().detour().is_some() {
        let detour = take_detour(ctx);
        wait(ctx, detour, push);
    }
}

/// Finds the NPC's next segment towards the end of its walk, or else waits.
fn go_on(ctx: &mut ThinkCtx, bodies: &Bodies, own: &Body, may_search: bool) {
    let mut detour = take_detour(ctx);
    if detour.waiting_since.is_none() || detour.is_outdated || detour.has_strayed {
        skip_corner(ctx, &mut detour);
        leave_shared_legs(ctx);
    }
    if may_search {
        review_way(ctx, &mut detour);
    }
    if detour.has_strayed && !has_line(ctx, ctx.place(), detour.next_place()) {
        keep_detour(ctx, detour, None);
        return find_new_path(ctx);
    }
    detour.has_strayed = false;
    let mut choice = choose_step(ctx, bodies, own, &mut detour);
    if may_search
        && detour.corners.is_empty()
        && let Choice::Wait(in_way) = choice
        && !in_way.is_moving()
        && Some(in_way.entity) != ctx.npc().target()
        && let Some(corners) = find_way_round(ctx, bodies, own, &detour, in_way)
    {
        detour.corners = corners;
        choice = choose_step(ctx, bodies, own, &mut detour);
    }
    if matches!(choice, Choice::Wait(_)) && head_for_room(ctx, bodies, own, &mut detour) {
        choice = choose_step(ctx, bodies, own, &mut detour);
    }
    match choice {
        Choice::Resume => {
            edit_crowd_state(ctx, |crowd| *crowd = CrowdState::default());
            resume(ctx, detour);
        }
        Choice::Step(step) => take_step(ctx, detour, step),
        Choice::Wait(in_way) => {
            let timeout_s = timeout_s(ctx, bodies, own, &detour, in_way);
            let waited = detour.waiting_since.map_or(0, |since| ctx.now.since(since));
            if timeout_s.is_some_and(|seconds| waited >= ctx.rules.rate.ticks(seconds).into()) {
                return stop_short(ctx, &detour);
            }
            let heading = (detour.next_place().truncate() - ctx.position).normalize_or_zero();
            let others = bodies.near(own, Rect::around(own.position(), PUSH_RADII * own.radius_m));
            // An NPC that is about to give up has no reason to move others.
            let is_giving_up = timeout_s.is_some_and(|seconds| seconds < FULL_AREA_WAIT_S);
            let awaits_turn =
                waiting_distance_m(ctx, own, &detour, in_way) > 0.0 && !is_pushed_by(in_way, own, heading);
            wait(ctx, detour, own_push(own, heading, &others).filter(|_| !is_giving_up && !awaits_turn));
        }
    }
}

/// Has a marcher that is in its area ask for the way to its own place, since the corners ahead of it are the whole crowd's.
fn leave_shared_legs(ctx: &mut ThinkCtx) {
    let is_in_area =
        ctx.npc().march().and_then(|march| march.area).is_some_and(|area| area.contains(ctx.place()));
    if let Some(path) = ctx.npc().path.as_deref().filter(|_| is_in_area)
        && path.beyond_m.is_some()
        && path.corners.len() > 1
        && !matches!(path.status, PathStatus::Requested(_))
    {
        request_path(ctx, NavPath { corners: Vec::new(), ..*path });
        ctx.wake_by(ctx.now.after(1));
    }
}

/// Once in each long wait, chooses the NPC's way again from where it now stands. Its corners were chosen from somewhere
/// else, and it could wait for ever for a corner that another body stands on, with open ground beside it.
fn review_way(ctx: &mut ThinkCtx, detour: &mut Detour) {
    let period = u64::from(ctx.rules.rate.ticks(SEARCH_EVERY_S).max(1));
    if detour.waiting_since.is_none_or(|since| ctx.now.since(since) / period != 1) {
        return;
    }
    detour.has_strayed |= !std::mem::take(&mut detour.corners).is_empty();
    if let Some(path) = ctx.npc().path.as_deref()
        && !path.is_on_last_leg()
        && matches!(path.status, PathStatus::Complete | PathStatus::Partial)
    {
        request_path(ctx, NavPath { corners: Vec::new(), ..*path });
        ctx.wake_by(ctx.now.after(1));
    }
}

fn find_new_path(ctx: &mut ThinkCtx) {
    repair_path(ctx);
    // The new segment has not been tested against other bodies.
    if ctx.now < ctx.npc().motion.arrival() || ctx.npc().detour().is_some() {
        hold_up(ctx);
    }
}

fn wait(ctx: &mut ThinkCtx, mut detour: Detour, push: Option<Push>) {
    pause(ctx);
    let since = *detour.waiting_since.get_or_insert(ctx.now);
    if !detour.is_idle && ctx.now.since(since) >= ctx.rules.rate.ticks(IDLE_AFTER_S).into() {
        detour.is_idle = true;
        let heading = (detour.next_place().truncate() - ctx.position).normalize_or(Vec2::X);
        set_facing(ctx, Facing::towards(heading));
    }
    keep_detour(ctx, Detour { is_outdated: false, ..detour }, push);
}

/// How long the NPC waits behind `in_way` before it has got as near to its goal as it is going to. `None` for no limit.
fn timeout_s(ctx: &ThinkCtx, bodies: &Bodies, own: &Body, detour: &Detour, in_way: &Body) -> Option<f32> {
    let npc = ctx.npc();
    let area = npc.march().and_then(|march| march.area).map(|area| area.rect);
    let is_ordered_to_go = npc.order_kind().is_some() && npc.ordered_victim().is_none();
    if npc.breached_obstacle().is_some() || in_way.is_moving() {
        None
    } else if npc.is_engaged() && !is_ordered_to_go {
        is_fleeing(ctx).then_some(CORNERED_AFTER_S)
    } else if own.intent.is_patrolling && ctx.route().is_none() {
        Some(WANDERER_WAITS_S)
    } else if let Some(timeout_s) = timeout_inside_s(ctx) {
        Some(timeout_s)
    } else if ctx.movement() == Movement::Fly && !is_ordered_to_go {
        None
    } else if in_way.intent.heading.is_some() {
        // NPCs that stand on each other's goals would wait for each other for ever.
        let is_nearly_there = match area {
            Some(area) => area.contains(ctx.position),
            None => {
                npc.path.as_deref().is_none_or(NavPath::is_on_last_leg)
                    && is_within(detour.end, ctx.place(), GOAL_SLACK_M)
            }
        };
        is_nearly_there.then_some(FULL_AREA_WAIT_S)
    } else if npc.path.as_deref().is_none_or(NavPath::is_on_last_leg)
        && area.is_none_or(|area| area.contains(ctx.position))
        && is_filled(bodies, own, detour.end.truncate())
    {
        Some(SETTLE_AFTER_S)
    } else {
        let area = area?;
        let inside = area.clamp(ctx.position).move_towards(area.centre(), FULL_AREA_DEPTH_M);
        is_filled(bodies, own, inside).then_some(FULL_AREA_WAIT_S)
    }
}

fn is_fleeing(ctx: &ThinkCtx) -> bool {
    ctx.movement() == Movement::Escape && ctx.npc().is_engaged() && ctx.npc().order_kind().is_none()
}

/// Whether bodies that are going nowhere fill the whole way from the NPC to `goal`.
fn is_filled(bodies: &Bodies, own: &Body, goal: Vec2) -> bool {
    let samples = (goal.distance(own.position()) / (2.0 * own.radius_m)).ceil().max(1.0);
    let is_taken = |sample: u16| {
        let point = own.position().lerp(goal, f32::from(sample) / samples);
        // A hole that is hardly wider than the NPC is of no use to it.
        let within_m = own.radius_m + 2.0 * GAP_M;
        bodies.near(own, Rect::around(point, own.radius_m)).iter().any(|other| {
            !other.is_moving()
                && other.intent.heading.is_none()
                && other.position().distance(point) <= within_m + other.radius_m
        })
    };
    samples <= MAX_CROWD_BODIES && (1..=samples as u16).all(is_taken)
}

/// Ends the NPC's walk where it stands, and leaves it a path that says why.
fn stop_short(ctx: &mut ThinkCtx, detour: &Detour) {
    let goal = ctx.npc().path.as_ref().map_or(detour.end, |path| path.goal);
    let path = NavPath {
        status: PathStatus::CrowdedOut,
        beyond_m: ctx.npc().path.as_ref().and_then(|path| path.beyond_m),
        retry_at: ctx.after(CROWDED_OUT_S),
        ..new_path(goal, detour.speed)
    };
    ctx.npc_mut().path = Some(Box::new(path));
    if is_fleeing(ctx) {
        ctx.combat_mut().cornered = true;
    }
    edit_crowd_state(ctx, |crowd| *crowd = CrowdState::default());
    end_walk(ctx);
    ctx.mark_changed();
    ctx.wake_by(ctx.now.after(1));
}

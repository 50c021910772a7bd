//! Locomotion: moves an NPC by one segment where that is enough, and otherwise along a [`NavPath`].

use throng_spatial::{Segment, Speed, Tick, TickRate, Vec2, Vec3};
use throng_terrain::Corner;

use crate::defs::modifier::Stat;
use crate::defs::task::Pace;
use crate::nav::{is_same_floor, is_within};
use crate::output::Placing;
use crate::state::combat::CombatState;
use crate::state::path::{NavPath, PathStatus};
use crate::think::context::ThinkCtx;
use crate::think::home::{halt_route, on_floor};
use crate::think::links::{forget_crossing, start_crossing};

/// A chaser keeps its segment until it is this far from the curve that steering on every tick would give.
const STEERING_ERROR_M: f32 = 0.25;
/// Allows for a point's snap to the nearest grid point.
pub const SAME_PLACE_M: f32 = 0.1;
/// How near an NPC must get to a goal that it cannot stand on.
pub const GOAL_SLACK_M: f32 = 2.0;
/// A chaser's path is reused until the goal has moved by this fraction of the distance to it.
const STALE_PATH_SHARE: f32 = 0.25;
/// Modifiers leave an NPC at least this fraction of its speed. At zero speed the NPC would stop, and lose its destination.
const SLOWEST_SHARE: f32 = 0.05;
/// Modifiers raise no speed above this, which is also the limit in world files.
const FASTEST_M_PER_S: f32 = 2_000.0;
/// How far a body may be moved to get it out of a wall.
pub const ESCAPE_M: f32 = 1_000.0;
/// A walk over slopes and steps stays this near to the ground.
const ON_GROUND_M: f32 = 0.5;

pub fn current_speed(ctx: &ThinkCtx) -> Speed {
    speed_at(ctx, ctx.pace)
}

#[inline]
pub fn speed_at(ctx: &ThinkCtx, pace: Pace) -> Speed {
    let speed = ctx.archetype.speed(pace);
    if ctx.npc().modifier_stacks().is_empty() || speed.0 == 0 {
        return speed;
    }
    let base = speed.metres_per_second();
    let modified = ctx.stat(Stat::Speed, base).max(SLOWEST_SHARE * base).min(FASTEST_M_PER_S);
    Speed::from_metres_per_second(modified).max(Speed(1))
}

#[inline]
pub fn has_arrived(ctx: &ThinkCtx) -> bool {
    ctx.now >= ctx.npc().walk_ends_at() && ctx.npc().path.as_deref().is_none_or(NavPath::is_over)
}

/// Whether the NPC has stopped short of its goal because other bodies stand there. That counts as arriving.
pub fn is_crowded_out(ctx: &ThinkCtx) -> bool {
    ctx.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::CrowdedOut)
}

pub fn stand(ctx: &mut ThinkCtx) {
    ctx.npc_mut().path = None;
    pause(ctx);
}

/// Stops the NPC, and keeps its path for later. An NPC on a link stops at the far end.
pub fn pause(ctx: &mut ThinkCtx) {
    ctx.drop_detour();
    let motion = ctx.npc().motion;
    if ctx.now < motion.arrival() && !ctx.npc().is_crossing() {
        let standing = Segment::standing(motion.position(ctx.now), motion.speed(), ctx.now);
        ctx.set_motion(standing);
    }
}

/// Teleports the NPC to the nearest free ground. The placement pass then keeps it off other bodies.
pub fn jump_to(ctx: &mut ThinkCtx, point: Vec3) {
    let (speed, point) = (ctx.npc().motion.speed(), ctx.env.nav.clamp(point));
    let point = ctx.walker().nearest_free(point, ESCAPE_M).unwrap_or(point);
    forget_crossing(ctx);
    ctx.request_placement(Placing::Jump);
    ctx.npc_mut().path = None;
    ctx.set_motion(Segment::standing(on_floor(ctx, point), speed, ctx.now));
    ctx.position = ctx.npc().motion.ground(ctx.now);
    ctx.group.invalidate_chases();
    ctx.out.layout_changed = true;
}

/// An NPC whose centre is on the very face of a wall counts as in the wall.
fn is_in_wall(ctx: &ThinkCtx) -> bool {
    let radius_m = if ctx.env.nav.is_level() { ctx.archetype.radius_m } else { SAME_PLACE_M / 4.0 };
    !ctx.walker().with_radius(radius_m).is_free(ctx.place())
}

/// Whether the NPC is in the air or under the ground. Only on a level does every NPC belong on the ground.
pub fn is_off_ground(ctx: &ThinkCtx) -> bool {
    ctx.env.nav.is_level() && ctx.env.nav.above_ground_m(ctx.place()).abs() > ON_GROUND_M
}

/// Moves the NPC to free ground if a new world has put a wall where it stands, or moved the floor.
pub fn step_out_of_walls(ctx: &mut ThinkCtx) {
    if is_in_wall(ctx) || is_off_ground(ctx) {
        jump_out_of_wall(ctx);
    }
}

fn jump_out_of_wall(ctx: &mut ThinkCtx) {
    jump_to(ctx, ctx.place());
    ctx.request_placement(Placing::OutOfWall);
}

/// Moves the NPC clear of a door or an obstacle that has just appeared over any part of its body. Most straight walks from
/// there would be blocked.
pub fn step_clear_of_new_wall(ctx: &mut ThinkCtx) {
    // A walk of no length is blocked only by an overlap that is deeper than rounding.
    let overlaps =
        is_in_wall(ctx) || !ctx.env.nav.is_level() && !ctx.walker().can_walk(ctx.place(), ctx.place());
    if overlaps && !ctx.npc().is_dashing(ctx.now) {
        restart_walk(ctx, jump_out_of_wall);
    }
}

/// Starts moving to `goal`, round any walls.
pub fn go_to(ctx: &mut ThinkCtx, goal: Vec3, speed: Speed) {
    let goal = ctx.env.nav.clamp(goal);
    if ctx.walker().should_walk_straight(ctx.place(), goal) {
        walk_straight(ctx, goal, speed);
    } else {
        stand(ctx);
        request_path(ctx, new_path(goal, speed));
    }
}

/// As [`go_to`], unless the NPC is already moving to `goal` or has only just tried.
pub fn move_to(ctx: &mut ThinkCtx, goal: Vec3, speed: Speed) {
    let is_under_way = match ctx.npc().path.as_deref() {
        Some(path) => is_within(path.goal, goal, SAME_PLACE_M),
        None => segment_ends_at(ctx, goal),
    };
    if !is_under_way {
        go_to(ctx, goal, speed);
    }
}

/// Whether the NPC's segment, or else its detour, is a walk to `place`.
#[inline]
pub fn segment_ends_at(ctx: &ThinkCtx, place: Vec3) -> bool {
    if let Some(detour) = ctx.npc().detour() {
        return is_within(detour.end, place, SAME_PLACE_M);
    }
    let motion = &ctx.npc().motion;
    motion.ends_at(place.truncate()) && is_same_floor(ctx.env.nav.place_of(motion.to()), place)
}

/// The straight line to `goal` must be clear.
pub fn walk_straight(ctx: &mut ThinkCtx, goal: Vec3, speed: Speed) {
    let end = start_segment(ctx, goal, speed);
    ctx.npc_mut().path = (end.truncate() != goal.truncate())
        .then(|| Box::new(NavPath { corners: vec![goal.into()], ..new_path(goal, speed) }));
}

/// Starts a segment towards `corner` and returns its end, which is short of `corner` if the slope changes on the
/// way. An NPC on a link keeps its segment. So does an NPC with a detour, which then leads to `corner`.
pub fn start_segment(ctx: &mut ThinkCtx, corner: Vec3, speed: Speed) -> Vec3 {
    if ctx.env.nav.is_level() && ctx.npc().is_crossing() {
        return ctx.place();
    }
    let position = ctx.position;
    if let Some(detour) =
        ctx.npc_mut().extras.as_mut().and_then(|it| it.crowd.detour.as_mut()).filter(|_| speed.0 > 0)
    {
        detour.redirect(position, corner, speed);
        return corner;
    }
    let end =
        if ctx.env.nav.has_heights() { ctx.walker().next_slope_change(ctx.place(), corner) } else { corner };
    ctx.set_motion(Segment::new(ctx.feet(), on_floor(ctx, end), speed, ctx.now, ctx.rules.rate));
    end
}

/// A path to `goal` with no corners yet.
pub fn new_path(goal: Vec3, speed: Speed) -> NavPath {
    let (status, retry_at) = (PathStatus::Complete, Tick(0));
    NavPath {
        goal,
        slack_m: GOAL_SLACK_M,
        target_height_m: None,
        speed,
        corners: Vec::new(),
        status,
        retry_at,
        beyond_m: None,
    }
}

/// Requests a search for `path`, which runs after all thinks. Meanwhile the NPC follows the corners that it has.
pub fn request_path(ctx: &mut ThinkCtx, path: NavPath) {
    let now = ctx.now;
    let (corners, status) = match ctx.npc_mut().path.take().map(|path| *path) {
        Some(NavPath { corners, status: waiting @ PathStatus::Requested(_), .. }) => (corners, waiting),
        old => (old.map(|path| path.corners).unwrap_or_default(), PathStatus::Requested(now)),
    };
    ctx.npc_mut().path = Some(Box::new(NavPath { corners, status, retry_at: now, ..path }));
    ctx.out.path_requests.push(ctx.slot());
}

/// Starts the next segment of the path, if the current segment has ended.
pub fn follow_path(ctx: &mut ThinkCtx) {
    let (place, now, is_resting) = (ctx.place(), ctx.now, ctx.now >= ctx.npc().walk_ends_at());
    let may_walk = is_resting && !is_movement_blocked(ctx);
    let Some(path) = &mut ctx.npc_mut().path else { return };
    let is_reached = |corner: &mut Corner| corner.link.is_none() && is_within(corner.at, place, SAME_PLACE_M);
    while is_resting && path.corners.pop_if(is_reached).is_some() {}
    let (request, next) = (NavPath { corners: Vec::new(), ..**path }, path.corners.last().copied());
    let NavPath { speed, status, retry_at, .. } = request;
    if let PathStatus::Requested(_) = status {
        ctx.out.path_requests.push(ctx.slot());
    }
    match next {
        _ if !may_walk => {}
        Some(Corner { at, link: Some(link) }) => {
            ctx.npc_mut().path.iter_mut().for_each(|path| _ = path.corners.pop());
            start_crossing(ctx, link, at, speed);
        }
        Some(Corner { at, .. }) if ctx.walker().can_walk(place, at) => _ = start_segment(ctx, at, speed),
        Some(_) => {
            ctx.npc_mut().path.iter_mut().for_each(|path| path.corners.clear());
            request_path(ctx, request);
        }
        None if status == PathStatus::Partial => request_path(ctx, request),
        None if now >= retry_at && request.is_over() => ctx.npc_mut().path = None,
        None => {}
    }
}

pub fn path_deadline(ctx: &ThinkCtx) -> Tick {
    match ctx.npc().path.as_deref() {
        None => Tick::NEVER,
        Some(NavPath { status: PathStatus::Requested(_), .. }) => ctx.now.after(1),
        Some(NavPath { status: PathStatus::Breaching(_), corners, .. }) if corners.is_empty() => Tick::NEVER,
        Some(path) if path.is_over() && has_arrived(ctx) => path.retry_at.max(ctx.now.after(1)),
        Some(_) => ctx.npc().walk_ends_at().max(ctx.now.after(1)),
    }
}

/// Moves to a goal that is itself moving, with as few path searches as possible.
pub fn move_to_moving_goal(ctx: &mut ThinkCtx, goal: Vec3, slack_m: f32) {
    let (goal, speed) = (ctx.env.nav.clamp(goal), current_speed(ctx));
    if speed.0 == 0 || ctx.walker().should_walk_straight(ctx.place(), goal) {
        steer(ctx, goal, speed);
    } else {
        keep_path_fresh(ctx, NavPath { slack_m, ..new_path(goal, speed) });
    }
}

/// Requests `wanted`, unless the current path leads near enough to the same goal.
pub fn keep_path_fresh(ctx: &mut ThinkCtx, wanted: NavPath) {
    let serves = ctx.npc().path.as_deref().is_some_and(|path| {
        let is_fresh =
            path.goal.distance(wanted.goal) <= STALE_PATH_SHARE * wanted.goal.distance(ctx.place());
        path.speed == wanted.speed
            && path.target_height_m.is_some() == wanted.target_height_m.is_some()
            && (is_fresh || ctx.now < path.retry_at && !has_arrived(ctx))
    });
    if !serves {
        request_path(ctx, wanted);
    }
}

/// Heads straight for a moving goal, with as few new segments as possible.
pub fn steer(ctx: &mut ThinkCtx, goal: Vec3, speed: Speed) {
    ctx.npc_mut().path = None;
    let (goal, motion) = (ctx.env.nav.clamp(goal), &ctx.npc().motion);
    if speed.0 == 0 {
        stand(ctx);
    } else if motion.speed() != speed
        || ctx.npc().detour().is_some()
        || !segment_still_valid(motion, ctx.position, goal.truncate(), ctx.now, ctx.rules.rate)
    {
        start_segment(ctx, goal, speed);
    }
}

/// Continues to the same destination at the NPC's current speed for `pace`.
pub fn update_speed(ctx: &mut ThinkCtx, pace: Pace) {
    let speed = speed_at(ctx, pace);
    if is_carried(ctx) {
        return;
    }
    ctx.npc_mut().path.iter_mut().for_each(|path| path.speed = speed);
    if ctx.now < ctx.npc().walk_ends_at() && ctx.npc().walk_speed() != speed {
        start_segment(ctx, ctx.env.nav.place_of(ctx.npc().walk_end()), speed);
    }
}

/// Finds another path if a door or an obstacle now blocks the current path.
pub fn repair_path(ctx: &mut ThinkCtx) {
    let (npc, walker, mut from) = (ctx.npc(), ctx.walker(), ctx.place());
    let corners = npc.path.iter().flat_map(|path| path.corners.iter().rev().copied());
    let detour = npc.detour().into_iter().flat_map(|it| it.corners.iter().rev().copied().chain([it.end]));
    let mut corners = std::iter::once(npc.motion.to()).chain(detour).map(Corner::from).chain(corners);
    let is_clear = corners.all(|Corner { at, link }| {
        let from = std::mem::replace(&mut from, at);
        if link.is_some() { walker.is_free(at) } else { walker.can_walk(from, at) }
    });
    if is_clear && !is_in_wall(ctx) {
        return;
    } else if ctx.npc().is_dashing(ctx.now) {
        // The dash checks its way again at the next think.
        return stand(ctx);
    }
    restart_walk(ctx, |_| ());
}

/// Stops the NPC, lets `relocate` move it, and has it set off again for the same destination.
pub fn restart_walk(ctx: &mut ThinkCtx, relocate: impl FnOnce(&mut ThinkCtx)) {
    let (goal, was_walking) = (ctx.destination(), !has_arrived(ctx));
    let speed = ctx.npc().path.as_ref().map_or(ctx.npc().walk_speed(), |path| path.speed);
    stand(ctx);
    relocate(ctx);
    if was_walking && (!is_movement_blocked(ctx) || ctx.npc().is_crossing()) {
        go_to(ctx, goal, speed);
    }
    ctx.wake_by(ctx.now);
}

/// Whether `motion`, which has brought an NPC to `position`, still leads close enough to `goal`.
#[inline]
pub fn segment_still_valid(motion: &Segment, position: Vec2, goal: Vec2, now: Tick, rate: TickRate) -> bool {
    let (heading, wanted) = (motion.to().truncate() - position, goal - position);
    let step_m = motion.speed().metres_per_tick(rate);
    // The angle between the two directions has grown from zero along the segment, so its mean is half the current
    // angle.
    let half_travelled_m = now.since(motion.start()) as f32 * step_m / 2.0;
    let lengths_squared = heading.length_squared() * wanted.length_squared();
    let is_on_track = (heading.length_squared() > step_m * step_m)
        & (heading.dot(wanted) > 0.0)
        & ((half_travelled_m * heading.perp_dot(wanted)).powi(2)
            <= STEERING_ERROR_M.powi(2) * lengths_squared);
    is_on_track || motion.ends_at(goal)
}

/// Whether crowd control, a cast, avoidance or a link stops the NPC from walking.
#[inline]
pub fn is_movement_blocked(ctx: &ThinkCtx) -> bool {
    ctx.combat().is_some_and(|combat| is_immobilized(combat) || ctx.now < combat.yielding_until)
        || ctx.npc().is_crossing()
}

pub fn is_movement_overridden(ctx: &ThinkCtx) -> bool {
    is_movement_blocked(ctx) || is_heading_for_post(ctx) || ctx.npc().order_kind().is_some()
}

pub fn is_immobilized(combat: &CombatState) -> bool {
    combat.status.is_incapacitated() || combat.status.rooted.is_some() || combat.cast.is_some()
}

/// Whether a knockback, a dash or a link decides the NPC's segment.
pub fn is_carried(ctx: &ThinkCtx) -> bool {
    ctx.combat().is_some_and(|combat| combat.status.knocked_back.is_some())
        || ctx.npc().is_dashing(ctx.now)
        || ctx.npc().is_crossing()
}

pub fn hold_still(ctx: &mut ThinkCtx) {
    if !is_carried(ctx) {
        halt_route(ctx);
        stand(ctx);
    }
}

/// Whether the NPC is evading, or is on its way back after a fight.
pub fn is_heading_for_post(ctx: &ThinkCtx) -> bool {
    ctx.combat().is_some_and(|combat| combat.evading.is_some() || combat.returning)
}

//! Travel: facing a place, going to a place, and taking a route.
//!
//! A calm NPC that travels takes its home along. So it can fight anywhere on the way, comes back to where it left off,
//! and afterwards wanders round the place that it went to.

use std::sync::Arc;

use throng_spatial::{Facing, Speed, Tick, Vec2, Vec3};

use crate::defs::anchor::Anchor;
use crate::defs::task::Task;
use crate::output::GameEvent;
use crate::rng::{Rng, RngStream};
use crate::state::extras::{OwnHome, RouteProgress};
use crate::state::layer::Status;
use crate::think::anchors::{anchor_position, find_area, is_fixed_place, middle_of};
use crate::think::context::ThinkCtx;
use crate::think::facing::{current_facing, direction_to, end_walk};
use crate::think::hearing::remember_noise;
use crate::think::home::own_home;
use crate::think::locomotion::{
    GOAL_SLACK_M, SAME_PLACE_M, current_speed, has_arrived, is_crowded_out, move_to, move_to_moving_goal,
    stand,
};

/// How many points of an area are tried for free ground.
const AREA_TRIES: usize = 16;
/// An NPC that has arrived stays there while others push it this far aside.
const CROWD_M: f32 = 4.0;
/// An NPC stops this far from a body or from the scene of an event.
const BESIDE_M: f32 = 1.5;

/// Pins the home where the NPC is, and ends the pause at a waypoint. Each starts again in this think if the NPC is still
/// travelling, so nothing else has to end them. Returns whether the NPC was pausing.
#[inline]
pub fn suspend_travel(ctx: &mut ThinkCtx) -> bool {
    if ctx.npc().extras.is_none() {
        return false;
    }
    let place = ctx.place();
    let Some(extras) = &mut ctx.npc_mut().extras else { return false };
    if extras.own_home == Some(OwnHome::Travelling) {
        extras.own_home = Some(OwnHome::At(place));
    }
    extras.route_progress.as_mut().is_some_and(|progress| std::mem::take(&mut progress.is_pausing))
}

fn move_own_home(ctx: &mut ThinkCtx, home: Option<OwnHome>) {
    if !ctx.npc().is_engaged() {
        ctx.edit_extras(|extras| extras.own_home = home);
        ctx.mark_unsaved();
    }
}

/// Free ground at or beside `point`, if the NPC can get there.
fn reachable_goal(ctx: &ThinkCtx, point: Vec3) -> Option<Vec3> {
    let (walker, within_m) = (ctx.breaching_walker(), GOAL_SLACK_M + ctx.archetype.radius_m);
    walker
        .nearest_free(ctx.env.nav.clamp(point), within_m)
        .filter(|&goal| walker.can_reach(ctx.place(), goal))
}

/// Where `go_to` leads. In an area each NPC has a point of its own, which is the same on every visit.
fn goal_of(ctx: &ThinkCtx, task: &Task) -> Option<Vec3> {
    let Anchor::Area(name_hash) = task.anchor else {
        return reachable_goal(ctx, anchor_position(ctx, task.anchor)?);
    };
    let (area, walker) = (find_area(ctx, name_hash)?, ctx.breaching_walker());
    let (rect, margin) = (area.rect, (area.rect.size() / 2.0).min(Vec2::splat(ctx.archetype.radius_m)));
    let mut rng = Rng::new(ctx.rules.seed, ctx.npc().id, Tick(0), RngStream::Place).keyed(name_hash.0);
    let points =
        std::iter::repeat_with(|| rect.min + margin + (rect.size() - 2.0 * margin) * rng.in_square());
    let mut places = points.take(AREA_TRIES).filter_map(|point| walker.place_in(area, point));
    places
        .find(|&place| walker.can_reach(ctx.place(), place))
        .or_else(|| reachable_goal(ctx, middle_of(ctx, area)))
}

/// How near `go_to` takes the NPC to its goal.
fn stopping_distance_m(ctx: &ThinkCtx, task: &Task) -> f32 {
    let least_m =
        if is_fixed_place(ctx, task.anchor) { SAME_PLACE_M } else { BESIDE_M + ctx.archetype.radius_m };
    task.distance_m.max(least_m)
}

/// The home that the NPC has once it has arrived at a fixed place.
fn home_on_arrival(task: &Task, goal: Vec3) -> Option<OwnHome> {
    (task.anchor != Anchor::Spawn).then_some(OwnHome::At(goal))
}

fn is_crowded_out_of(ctx: &ThinkCtx, goal: Vec3) -> bool {
    is_crowded_out(ctx)
        && ctx.npc().path.as_ref().is_some_and(|path| path.goal.distance(goal) <= GOAL_SLACK_M)
}

fn is_at(ctx: &ThinkCtx, task: &Task, goal: Vec3) -> bool {
    let distance_m = goal.truncate().distance(ctx.position);
    let has_settled = || is_fixed_place(ctx, task.anchor) && own_home(ctx) == home_on_arrival(task, goal);
    (distance_m <= stopping_distance_m(ctx, task) || distance_m <= CROWD_M && has_settled())
        && ctx.env.nav.is_way_open(ctx.place(), goal)
        || is_crowded_out_of(ctx, goal)
}

/// `go_to` fails while its place is unknown, or no path leads there.
pub fn go_to_status(ctx: &ThinkCtx, task: &Task, controls_movement: bool) -> Status {
    // The action has to run once to move the home, even if the NPC is there already.
    let must_run = |goal| {
        is_fixed_place(ctx, task.anchor)
            && !ctx.npc().is_engaged()
            && own_home(ctx) != home_on_arrival(task, goal)
    };
    match goal_of(ctx, task) {
        Some(goal) if is_at(ctx, task, goal) => Status::success_if(controls_movement || !must_run(goal)),
        Some(_) if ctx.archetype.speed(task.pace) > Speed(0) => Status::Running,
        _ => Status::Failure,
    }
}

pub fn go_to_place(ctx: &mut ThinkCtx) {
    let Some((task, goal)) = ctx.task.and_then(|task| Some((task, goal_of(ctx, task)?))) else {
        return stand(ctx);
    };
    if is_fixed_place(ctx, task.anchor) {
        move_to(ctx, goal, current_speed(ctx));
        move_own_home(ctx, Some(OwnHome::Travelling));
    } else {
        move_to_moving_goal(ctx, goal, GOAL_SLACK_M);
    }
    if task.anchor == Anchor::Noise {
        remember_noise(ctx);
    }
}

/// The first tick at which `go_to` could be near enough.
pub fn go_to_deadline(ctx: &ThinkCtx, task: &Task) -> Tick {
    let (npc, next) = (ctx.npc(), ctx.now.after(1));
    let Some(goal) = goal_of(ctx, task).filter(|_| !has_arrived(ctx)) else { return next };
    let left_m = goal.truncate().distance(ctx.position) - stopping_distance_m(ctx, task);
    let ticks = (left_m / npc.walk_speed().metres_per_tick(ctx.rules.rate)).ceil() as u32;
    ctx.now.after(ticks).min(npc.walk_ends_at()).max(next)
}

pub fn stop_going_to(ctx: &mut ThinkCtx, task: &Task) {
    if let Some(goal) =
        goal_of(ctx, task).filter(|&goal| is_fixed_place(ctx, task.anchor) && is_at(ctx, task, goal))
    {
        move_own_home(ctx, home_on_arrival(task, goal));
    }
}

pub fn route_progress(ctx: &ThinkCtx) -> Option<RouteProgress> {
    ctx.npc().extras.as_ref()?.route_progress
}

#[inline]
pub fn is_pausing(ctx: &ThinkCtx) -> bool {
    route_progress(ctx).is_some_and(|progress| progress.is_pausing)
}

pub fn forget_route(ctx: &mut ThinkCtx) {
    if route_progress(ctx).is_some() {
        ctx.edit_extras(|extras| extras.route_progress = None);
        ctx.mark_changed();
    }
}

/// The heading of the waypoint that the NPC is pausing at.
#[inline]
pub fn waypoint_heading(ctx: &ThinkCtx) -> Option<Vec2> {
    let progress = route_progress(ctx).filter(|progress| progress.is_pausing)?;
    ctx.rules.routes[progress.route as usize].action_at(progress.waypoint)?.heading
}

/// Where the NPC left off on a route. Otherwise it starts a one-way route at the first waypoint, and a loop at the nearest.
fn progress_on(ctx: &ThinkCtx, index: u32) -> RouteProgress {
    route_progress(ctx).filter(|progress| progress.route == index).unwrap_or_else(|| {
        let route = &ctx.rules.routes[index as usize];
        let stops = (0..).zip(&route.waypoints).filter(|&(it, _)| !route.is_one_way && !route.is_corner(it));
        let distance = |point: &Vec3| point.distance_squared(ctx.place());
        let nearest = stops.min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
        RouteProgress {
            route: index,
            waypoint: nearest.map_or(0, |it| it.0),
            arrived_at: None,
            is_pausing: false,
        }
    })
}

/// [`Tick::NEVER`] while the NPC is on its way.
fn pause_end(ctx: &ThinkCtx, progress: RouteProgress) -> Tick {
    let ticks = ctx.rules.routes[progress.route as usize].pause_ticks_at(progress.waypoint);
    progress.arrived_at.map_or(Tick::NEVER, |at| at.after(ticks))
}

fn waypoint_goal(ctx: &ThinkCtx, progress: RouteProgress) -> Option<Vec3> {
    reachable_goal(ctx, ctx.rules.routes[progress.route as usize].waypoints[progress.waypoint as usize])
}

/// A route succeeds after the pause at the last waypoint of a one-way route, and fails while no path leads to the next.
pub fn route_status(ctx: &ThinkCtx, index: u32) -> Status {
    let progress = progress_on(ctx, index);
    if progress.arrived_at.is_none() && waypoint_goal(ctx, progress).is_none() {
        return Status::Failure;
    }
    let is_last = ctx.rules.routes[index as usize].waypoint_after(progress.waypoint).is_none();
    Status::success_if(is_last && ctx.now >= pause_end(ctx, progress))
}

/// Moves the NPC along a route by itself, whatever its group does.
pub fn walk_route(ctx: &mut ThinkCtx, index: u32) {
    let (route, mut progress) = (&ctx.rules.routes[index as usize], progress_on(ctx, index));
    move_own_home(ctx, Some(OwnHome::Travelling));
    // A waypoint with no pause is reached and left in one think.
    for _ in 0..2 {
        if ctx.now >= pause_end(ctx, progress)
            && let Some(waypoint) = route.waypoint_after(progress.waypoint)
        {
            progress = RouteProgress { waypoint, arrived_at: None, is_pausing: false, ..progress };
        }
        if progress.arrived_at.is_none() {
            let Some(goal) = waypoint_goal(ctx, progress) else {
                stand(ctx);
                break;
            };
            move_to(ctx, goal, current_speed(ctx));
            let is_near = goal.distance(ctx.place()) <= GOAL_SLACK_M + ctx.archetype.radius_m;
            if !has_arrived(ctx) || !(is_near || is_crowded_out(ctx)) {
                break;
            }
        }
        progress = pause_at_waypoint(ctx, progress, true);
    }
    ctx.edit_extras(|extras| extras.route_progress = Some(progress));
}

/// Has the NPC stand at its waypoint. If the NPC has only now arrived and `signals`, sends the waypoint's signal.
pub fn pause_at_waypoint(ctx: &mut ThinkCtx, progress: RouteProgress, signals: bool) -> RouteProgress {
    let action = ctx.rules.routes[progress.route as usize].action_at(progress.waypoint);
    if let Some(signal) =
        action.and_then(|it| it.signal.as_ref()).filter(|_| signals && progress.arrived_at.is_none())
    {
        ctx.emit(GameEvent::Signal(Arc::clone(signal)));
    }
    let progress = RouteProgress { arrived_at: progress.arrived_at.or(Some(ctx.now)), ..progress };
    let is_pausing = ctx.now < pause_end(ctx, progress);
    if is_pausing {
        stand(ctx);
        end_walk(ctx);
    }
    RouteProgress { is_pausing, ..progress }
}

/// When an NPC on a route next has something to do.
pub fn route_deadline(ctx: &ThinkCtx) -> Tick {
    let pause_end = route_progress(ctx).filter(|it| it.arrived_at.is_some()).map(|it| pause_end(ctx, it));
    pause_end.unwrap_or(ctx.npc().walk_ends_at()).max(ctx.now.after(1))
}

/// The route of the action `take_route`. `None` if the NPC's map has no such route, or the NPC cannot move.
pub fn task_route(ctx: &ThinkCtx, task: &Task) -> Option<u32> {
    ctx.rules.find_route(ctx.env.shape.map, task.route?).filter(|_| ctx.archetype.speed(task.pace) > Speed(0))
}

/// Forgets a one-way route that is over, so that the NPC next takes it from the start.
pub fn stop_taking_route(ctx: &mut ThinkCtx, task: &Task) {
    if task_route(ctx, task).is_some_and(|route| route_status(ctx, route) == Status::Success) {
        forget_route(ctx);
    }
}

/// The direction of the action `face`.
pub fn face_direction(ctx: &ThinkCtx, task: &Task) -> Option<Vec2> {
    direction_to(ctx, anchor_position(ctx, task.anchor)?.truncate())
}

/// The action `face` fails if its place is unknown. With a duration, it runs for that long.
pub fn face_status(ctx: &ThinkCtx, task: &Task) -> Status {
    let Some(place) = anchor_position(ctx, task.anchor) else { return Status::Failure };
    let is_facing = |direction| current_facing(ctx).steps_to(Facing::towards(direction)) <= 1;
    Status::success_if(
        task.lasts.is_none() && has_arrived(ctx) && direction_to(ctx, place.truncate()).is_none_or(is_facing),
    )
}

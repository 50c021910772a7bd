//! Groups on routes. The group's home moves along the route while the leader patrols, and members keep their offsets
//! from the home. So the leash moves too, and after combat the group resumes the route where it left off.

use throng_spatial::{Segment, Speed, Tick, Vec3};

use crate::defs::route::Route;
use crate::defs::spawner::{Formation, Placement};
use crate::defs::task::Pace;
use crate::nav::is_same_floor;
use crate::state::extras::RouteProgress;
use crate::think::context::ThinkCtx;
use crate::think::home::{
    forget_own_home, formation_position, group_home_at, halt_route, move_home, on_floor,
};
use crate::think::locomotion::{current_speed, has_arrived, move_to, speed_at, walk_straight};
use crate::think::travel::{forget_route, pause_at_waypoint, route_progress};

/// How often a waiting group checks whether a door on its route has opened.
const WAIT_AT_DOOR_S: f32 = 1.0;
/// A member of a formation may be this far from its position.
const OUT_OF_PLACE_M: f32 = 1.0;

pub fn follow_route(ctx: &mut ThinkCtx, route: &Route) {
    forget_own_home(ctx);
    let leads = ctx.is_leader();
    if leads {
        lead_route(ctx, route);
    }
    if leads || !join_formation(ctx) {
        keep_formation(ctx);
    }
    if leads && has_arrived(ctx) && ctx.shared().depart_at == Tick::NEVER {
        // The leader starts on its waypoint, so no arrival will wake it.
        pause_route(ctx, route.pause_ticks_at(ctx.shared().waypoint).max(1));
    }
    if !route.actions.is_empty() {
        act_at_waypoint(ctx, route);
    }
}

/// Has each member that has arrived do the waypoint's action. Only the leader sends its signal.
fn act_at_waypoint(ctx: &mut ThinkCtx, route: &Route) {
    let (waypoint, home) = (ctx.shared().waypoint, ctx.shared().home);
    let is_there = is_home_bound_for(ctx, route.waypoints[waypoint as usize])
        && ctx.now >= home.arrival()
        && has_arrived(ctx);
    match ctx.spawner().map(|spawner| spawner.placement) {
        Some(Placement::Route(index)) if is_there && route.action_at(waypoint).is_some() => {
            let fresh = RouteProgress { route: index as u32, waypoint, arrived_at: None, is_pausing: false };
            let known = route_progress(ctx).filter(|it| (it.route, it.waypoint) == (fresh.route, waypoint));
            let progress = pause_at_waypoint(ctx, known.unwrap_or(fresh), ctx.is_leader());
            ctx.edit_extras(|extras| extras.route_progress = Some(progress));
        }
        // A member that steps aside at the waypoint does not arrive there a second time.
        _ if route_progress(ctx).is_some_and(|it| it.waypoint == waypoint) => {}
        _ => forget_route(ctx),
    }
}

fn lead_route(ctx: &mut ThinkCtx, route: &Route) {
    let group = ctx.shared();
    let mut waypoint = group.waypoint as usize;
    let can_reach = |ctx: &ThinkCtx, to: Vec3| ctx.walker().can_reach(ctx.place(), to);
    let is_cut_off = ctx.now < group.home.arrival() && !can_reach(ctx, route.waypoints[waypoint]);
    if is_home_bound_for(ctx, route.waypoints[waypoint]) && !is_cut_off {
        if group.depart_at == Tick::NEVER && has_arrived(ctx) {
            let has_action = route.action_at(group.waypoint).is_some();
            pause_route(ctx, route.pause_ticks_at(group.waypoint).max(has_action.into()));
        }
        if ctx.now < ctx.shared().depart_at {
            return;
        }
        waypoint = (waypoint + 1) % route.waypoints.len();
    }
    // On a level, a corner may lie on a surface that only another archetype on the route can use.
    let is_forbidden =
        |at: Vec3| ctx.env.nav.is_level() && ctx.env.nav.is_open_ground(at) && !ctx.walker().is_free(at);
    while route.is_corner(waypoint as u32) && is_forbidden(route.waypoints[waypoint]) {
        waypoint = (waypoint + 1) % route.waypoints.len();
    }
    let (from, to) = (ctx.shared().home.position(ctx.now), route.waypoints[waypoint]);
    if !can_reach(ctx, to) {
        halt_route(ctx);
        return pause_route(ctx, ctx.rules.rate.ticks(WAIT_AT_DOOR_S));
    }
    let leg = Segment::new(from, on_floor(ctx, to), current_speed(ctx), ctx.now, ctx.rules.rate);
    // A segment cannot go straight up a ladder, so the home then jumps to the other end.
    let is_upright = leg.ends_at(to.truncate()) && !is_same_floor(ctx.env.nav.place_of(leg.to()), to);
    move_home(ctx, if is_upright { Segment::standing(to, leg.speed(), ctx.now) } else { leg });
    let group = ctx.shared_mut();
    (group.waypoint, group.depart_at) = (waypoint as u32, Tick::NEVER);
}

/// Whether the segment of the group's home ends at a waypoint.
fn is_home_bound_for(ctx: &ThinkCtx, waypoint: Vec3) -> bool {
    let home = &ctx.shared().home;
    home.ends_at(waypoint.truncate()) && is_same_floor(ctx.env.nav.place_of(home.to()), waypoint)
}

fn pause_route(ctx: &mut ThinkCtx, ticks: u32) {
    let (now, group) = (ctx.now, ctx.shared_mut());
    // A leader that is ahead after combat waits for the home, because the other members arrive with the home.
    group.depart_at = now.max(group.home.arrival()).after(ticks);
}

/// Runs to rejoin the formation after a corner or combat. Returns false if the NPC need not, or cannot.
fn join_formation(ctx: &mut ThinkCtx) -> bool {
    let (home, motion) = (ctx.shared().home, ctx.npc().motion);
    let run = speed_at(ctx, Pace::Run);
    let gain_m_per_s = run.metres_per_second() - home.speed().metres_per_second();
    let gap_m = |place: Vec3, at: Tick| place.distance(formation_position(ctx, group_home_at(ctx, at)));
    if ctx.spawner().is_none_or(|spawner| spawner.options.formation == Formation::Scatter)
        || gain_m_per_s <= 0.0
    {
        return false;
    } else if ctx.now < motion.arrival()
        && motion.arrival() < home.arrival()
        && gap_m(ctx.env.nav.place_of(motion.to()), motion.arrival()) <= OUT_OF_PLACE_M
    {
        return true;
    }
    let gap_m = gap_m(ctx.place(), ctx.now);
    let meet_at = ctx.after(gap_m / gain_m_per_s);
    let place = formation_position(ctx, group_home_at(ctx, meet_at));
    // A member that has got ahead on its way to the waypoint would otherwise keep running back.
    let is_ahead = ctx.now < motion.arrival()
        && (place.truncate() - ctx.position).dot(home.direction()) < 0.0
        && motion.direction().dot(home.direction()) > 0.0;
    let can_meet = gap_m > OUT_OF_PLACE_M
        && !is_ahead
        && meet_at < home.arrival()
        && ctx.walker().can_walk(ctx.place(), place);
    if can_meet {
        let seconds = meet_at.since(ctx.now) as f32 / ctx.rules.rate.hz() as f32;
        let needed = Speed::from_metres_per_second(place.distance(ctx.place()) / seconds);
        walk_straight(ctx, place, Speed(needed.min(run).0.max(1)));
    }
    can_meet
}

/// Moves to the NPC's position at the end of the home's segment, faster if the NPC is behind.
fn keep_formation(ctx: &mut ThinkCtx) {
    let home = ctx.shared().home;
    let place = formation_position(ctx, ctx.env.nav.place_of(home.to()));
    let is_beside_place = place.distance(ctx.place()) <= OUT_OF_PLACE_M + 2.0 * ctx.archetype.radius_m;
    if is_beside_place
        && ctx.archetype.keeps_apart
        && has_arrived(ctx)
        && ctx.npc().motion.start() > home.start()
    {
        // Another body may have the place.
        return;
    }
    let (pace, seconds_left) =
        (current_speed(ctx), home.arrival().since(ctx.now) as f32 / ctx.rules.rate.hz() as f32);
    let needed = Speed::from_metres_per_second(place.distance(ctx.place()) / (seconds_left + 0.5));
    move_to(ctx, place, needed.min(speed_at(ctx, Pace::Run)).max(pace));
}

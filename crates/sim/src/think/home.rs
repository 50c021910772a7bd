//! Where an NPC's home is, and how the home of a group moves.

use throng_spatial::{Segment, Tick, Vec2, Vec3};

use crate::defs::route::Route;
use crate::defs::spawner::Formation;
use crate::nav::Nav;
use crate::state::extras::OwnHome;
use crate::think::context::ThinkCtx;

#[inline]
pub fn home_position(ctx: &ThinkCtx) -> Vec3 {
    match own_home(ctx) {
        None => spawn_position(ctx),
        Some(OwnHome::Travelling) => ctx.place(),
        Some(OwnHome::At(place)) => place,
    }
}

/// A marcher takes its home along, in fights too, so that no brain sends it back to where it set off.
#[inline]
pub fn own_home(ctx: &ThinkCtx) -> Option<OwnHome> {
    let own = ctx.npc().extras.as_ref()?.own_home;
    if ctx.npc().march().is_some() { Some(OwnHome::Travelling) } else { own }
}

/// The NPC's place in its group's home.
pub fn spawn_position(ctx: &ThinkCtx) -> Vec3 {
    formation_position(ctx, group_home_at(ctx, ctx.now))
}

/// The place of the group's home at a tick.
#[inline]
pub fn group_home_at(ctx: &ThinkCtx, at: Tick) -> Vec3 {
    let (home, nav) = (&ctx.shared().home, &ctx.env.nav);
    if home.is_standing() {
        nav.place_of(home.to())
    } else if nav.is_level() {
        home_on_level(nav, home, at)
    } else {
        home.ground(at).extend(0.0)
    }
}

/// A leg of a route runs straight over hills and dips. On a link, the home waits at the edge.
#[inline(never)]
fn home_on_level(nav: &Nav, home: &Segment, at: Tick) -> Vec3 {
    if at < home.arrival() {
        nav.terrain().walker(0.0).follow_floor(home.from(), home.ground(at))
    } else {
        home.to()
    }
}

/// The NPC's position when its group is at `middle`. On a route, a formation faces its direction of travel.
#[inline]
pub fn formation_position(ctx: &ThinkCtx, middle: Vec3) -> Vec3 {
    if ctx.env.nav.has_walls() || ctx.route().is_some() {
        return walk_to_formation_position(ctx, middle);
    }
    ctx.env.nav.bounds().clamp(middle.truncate() + ctx.npc().offset).extend(0.0)
}

/// Not inlined, so that finding a standing home on open ground stays short.
#[inline(never)]
fn walk_to_formation_position(ctx: &ThinkCtx, middle: Vec3) -> Vec3 {
    let mut offset = ctx.npc().offset;
    if ctx.spawner().is_some_and(|spawner| spawner.options.formation != Formation::Scatter)
        && let Some(Route { waypoints, .. }) = ctx.route()
    {
        let next = ctx.shared().waypoint as usize;
        let leg = waypoints[next] - waypoints[(next + waypoints.len() - 1) % waypoints.len()];
        offset = leg.truncate().normalize_or(Vec2::X).rotate(offset);
    }
    ctx.walker().walk_towards(middle, middle.truncate() + offset)
}

/// Stops the group's home where it is, if this NPC was leading the group along a route.
pub fn halt_route(ctx: &mut ThinkCtx) {
    let home = &ctx.shared().home;
    if ctx.now < home.arrival() && ctx.is_leader() {
        // A leg of a route runs straight over hills and dips, so the home is put back on its floor.
        move_home(ctx, Segment::standing(on_floor(ctx, group_home_at(ctx, ctx.now)), home.speed(), ctx.now));
    }
}

pub fn move_home(ctx: &mut ThinkCtx, home: Segment) {
    ctx.shared_mut().home = home;
    ctx.mark_unsaved();
    ctx.wake_group();
}

pub fn set_home(ctx: &mut ThinkCtx, place: Vec3) {
    forget_own_home(ctx);
    let home = Segment::standing(on_floor(ctx, place), ctx.archetype.walk, ctx.now);
    ctx.shared_mut().home = home;
    ctx.group.invalidate_chases();
    ctx.mark_unsaved();
}

/// Makes the NPC's place in its group's home its home again.
pub fn forget_own_home(ctx: &mut ThinkCtx) {
    if own_home(ctx).is_some() {
        ctx.edit_extras(|extras| extras.own_home = None);
    }
}

/// The NPC's feet at a place. On a grid with heights they are as high above the ground as the group's home is, and on a map
/// without heights they keep their height.
#[inline]
pub fn on_floor(ctx: &ThinkCtx, place: Vec3) -> Vec3 {
    let nav = &ctx.env.nav;
    if !nav.has_heights() {
        return place.with_z(ctx.npc().motion.to().z);
    } else if nav.is_level() {
        return place;
    }
    let home = ctx.shared().home.to();
    place.with_z(nav.height(place) + home.z - nav.height(home))
}

/// Whether a door or a wall blocks every path to the NPC's home, or covers the home itself.
pub fn is_cut_off_from_home(ctx: &ThinkCtx) -> bool {
    let nav = &ctx.env.nav;
    nav.has_walls() && {
        let home = home_position(ctx);
        !(nav.is_open_ground(home) && ctx.walker().can_reach(ctx.place(), home))
    }
}

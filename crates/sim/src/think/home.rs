//! Where an NPC's home is, and how the home of a group moves.

use throng_spatial::{Segment, Vec2, Vec3};

use crate::defs::route::Route;
use crate::defs::spawner::Formation;
use crate::state::extras::OwnHome;
use crate::think::context::ThinkCtx;

#[inline]
pub fn home_position(ctx: &ThinkCtx) -> Vec2 {
    match own_home(ctx) {
        None => spawn_position(ctx),
        Some(OwnHome::Travelling) => ctx.position,
        Some(OwnHome::At(place)) => place,
    }
}

#[inline]
pub fn own_home(ctx: &ThinkCtx) -> Option<OwnHome> {
    ctx.npc().extras.as_ref()?.own_home
}

/// The NPC's place in its group's home.
pub fn spawn_position(ctx: &ThinkCtx) -> Vec2 {
    formation_position(ctx, ctx.shared().home.ground(ctx.now))
}

/// The NPC's position when its group is at `middle`. On a route, a formation faces its direction of travel.
#[inline]
pub fn formation_position(ctx: &ThinkCtx, middle: Vec2) -> Vec2 {
    let mut offset = ctx.npc().offset;
    if ctx.spawner().is_some_and(|spawner| spawner.options.formation != Formation::Scatter)
        && let Some(Route { waypoints, .. }) = ctx.route()
    {
        let next = ctx.shared().waypoint as usize;
        let leg = waypoints[next] - waypoints[(next + waypoints.len() - 1) % waypoints.len()];
        offset = leg.normalize_or(Vec2::X).rotate(offset);
    }
    ctx.env.nav.walk_towards(middle, middle + offset, ctx.archetype.radius_m)
}

/// Stops the group's home where it is, if this NPC was leading the group along a route.
pub fn halt_route(ctx: &mut ThinkCtx) {
    let home = &ctx.shared().home;
    if ctx.now < home.arrival() && ctx.is_leader() {
        // A leg of a route runs straight over hills and dips, so the home is put back on its floor.
        move_home(ctx, Segment::standing(on_floor(ctx, home.ground(ctx.now)), home.speed(), ctx.now));
    }
}

pub fn move_home(ctx: &mut ThinkCtx, home: Segment) {
    ctx.shared_mut().home = home;
    ctx.mark_unsaved();
    ctx.wake_group();
}

pub fn set_home(ctx: &mut ThinkCtx, place: Vec2) {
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

/// `point` as high above the ground as the group's home is. On a map without heights, at the NPC's own height.
#[inline]
pub fn on_floor(ctx: &ThinkCtx, point: Vec2) -> Vec3 {
    let nav = &ctx.env.nav;
    if !nav.has_heights() {
        return point.extend(ctx.npc().motion.to().z);
    }
    let home = ctx.shared().home.to();
    point.extend(nav.height(point) + home.z - nav.height(home.truncate()))
}

/// Whether a door or a wall blocks every path to the NPC's home, or covers the home itself.
pub fn is_cut_off_from_home(ctx: &ThinkCtx) -> bool {
    let nav = &ctx.env.nav;
    nav.has_walls() && {
        let home = home_position(ctx);
        !(nav.is_free(home, 0.0) && nav.can_reach(ctx.position, home, ctx.archetype.radius_m))
    }
}

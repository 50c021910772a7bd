//! Flight in a straight line, by projectiles and by the action `fly`.

use throng_spatial::{Segment, Vec2};

use crate::think::context::ThinkCtx;
use crate::think::locomotion::{current_speed, walk_straight};

pub fn flight_heading(ctx: &ThinkCtx) -> Vec2 {
    let own = ctx.npc().extras.as_ref().and_then(|extras| extras.heading.try_normalize());
    own.or_else(|| ctx.spawner()?.options.heading.try_normalize()).unwrap_or(Vec2::X)
}

/// The point at which the NPC's heading leaves the map.
pub fn map_exit_point(ctx: &ThinkCtx) -> Vec2 {
    let (heading, bounds) = (flight_heading(ctx), ctx.env.nav.bounds());
    let edges = Vec2::select(heading.cmpgt(Vec2::ZERO), bounds.max, bounds.min);
    let distances = Vec2::select(heading.cmpeq(Vec2::ZERO), Vec2::INFINITY, (edges - ctx.position) / heading);
    bounds.clamp(ctx.position + heading * distances.min_element())
}

pub fn fly(ctx: &mut ThinkCtx) {
    let end = ctx.env.nav.walk_towards(ctx.position, map_exit_point(ctx), ctx.archetype.radius_m);
    walk_straight(ctx, end, current_speed(ctx));
}

/// Starts a projectile's segment, which ends at a wall or the edge of the map.
pub fn start_flight(ctx: &mut ThinkCtx) {
    let from = ctx.npc().motion.position(ctx.now);
    let end = ctx.env.nav.sight_towards(ctx.position, map_exit_point(ctx));
    let z = from.z + ctx.env.nav.height(end) - ctx.env.nav.height(ctx.position);
    ctx.set_motion(Segment::new(from, end.extend(z), ctx.archetype.run, ctx.now, ctx.rules.rate));
    ctx.set_wake(ctx.now.after(1));
}

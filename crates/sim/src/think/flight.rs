//! Flight in a straight line, by projectiles and by the action `fly`.

use throng_spatial::{Segment, Vec2};

use crate::think::context::ThinkCtx;
use crate::think::locomotion::{current_speed, walk_straight};

/// Ghosts arrive a little after a projectile is fired. For this long, the projectile is swept against other NPCs from the
/// start of its flight, if it could not know of them then.
pub const GHOST_DELAY_S: f32 = 0.4;

pub fn flight_heading(ctx: &ThinkCtx) -> Vec2 {
    let own = ctx.npc().extras.as_ref().and_then(|extras| extras.heading.try_normalize());
    own.or_else(|| ctx.spawner()?.options.heading.try_normalize()).unwrap_or(Vec2::X)
}

pub fn fly(ctx: &mut ThinkCtx) {
    let end =
        ctx.walker().walk_towards(ctx.place(), ctx.env.nav.bounds().exit(ctx.position, flight_heading(ctx)));
    walk_straight(ctx, end, current_speed(ctx));
}

/// Starts a projectile's segment, which ends at a wall, a floor or the edge of the map.
pub fn start_flight(ctx: &mut ThinkCtx) {
    let climb = ctx.npc().extras.as_ref().and_then(|extras| extras.projectile.as_ref()?.climb);
    let (from, end) = (ctx.feet(), ctx.env.nav.shot_end(ctx.feet(), flight_heading(ctx), climb));
    ctx.set_motion(Segment::new(from, end, ctx.archetype.run, ctx.now, ctx.rules.rate));
    ctx.set_wake(ctx.now.after(1));
}

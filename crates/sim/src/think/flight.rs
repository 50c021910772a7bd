//! Flight in a straight line, by projectiles and by the action `fly`.

use throng_spatial::{Segment, Vec2, Vec3};

use crate::think::context::ThinkCtx;
use crate::think::locomotion::{current_speed, walk_straight};

/// Ghosts arrive a little after a projectile is fired. For this long, the projectile is swept against other NPCs from the
/// start of its flight, if it could not know of them then.
pub const GHOST_DELAY_S: f32 = 0.4;

/// Two ends of one flight may differ by this much, because a segment's ends are rounded.
const SAME_END_M: f32 = 0.15;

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
    ctx.set_motion(Segment::new(ctx.feet(), flight_end(ctx), ctx.archetype.run, ctx.now, ctx.rules.rate));
    ctx.set_wake(ctx.now.after(1));
}

/// Starts a new segment if a door or an obstacle has changed where a projectile's flight ends.
pub fn update_flight(ctx: &mut ThinkCtx) {
    let motion = ctx.npc().motion;
    if ctx.now < motion.arrival() && flight_end(ctx).distance(motion.to()) > SAME_END_M {
        start_flight(ctx);
    }
}

fn flight_end(ctx: &ThinkCtx) -> Vec3 {
    let climb = ctx.npc().extras.as_ref().and_then(|extras| extras.projectile.as_ref()?.climb);
    ctx.env.nav.shot_end(ctx.feet(), flight_heading(ctx), climb)
}

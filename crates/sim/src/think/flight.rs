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
    let end = ctx.env.nav.walk_towards(
        ctx.position,
        ctx.env.nav.bounds().exit(ctx.position, flight_heading(ctx)),
        ctx.archetype.radius_m,
    );
    walk_straight(ctx, end, current_speed(ctx));
}

/// Starts a projectile's segment, which ends at a wall or the edge of the map.
pub fn start_flight(ctx: &mut ThinkCtx) {
    let (nav, from) = (&ctx.env.nav, ctx.feet());
    let end = nav.shot_end(ctx.position, nav.bounds().exit(ctx.position, flight_heading(ctx)));
    let climb = ctx.npc().extras.as_ref().and_then(|extras| extras.projectile.as_ref()?.climb);
    let rise_m =
        climb.map_or(nav.height(end) - nav.height(ctx.position), |climb| climb * end.distance(ctx.position));
    ctx.set_motion(Segment::new(
        from,
        end.extend(from.z + rise_m),
        ctx.archetype.run,
        ctx.now,
        ctx.rules.rate,
    ));
    ctx.set_wake(ctx.now.after(1));
}

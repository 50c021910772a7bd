//! After a takeover, moves an NPC from its position in the region's log to the position that clients were shown.

use throng_spatial::{Facing, Segment};

use crate::defs::task::Pace;
use crate::outcome::Outcome;
use crate::think::context::ThinkCtx;
use crate::think::links::forget_crossing;
use crate::think::locomotion::speed_at;

/// An NPC that is already this near to the position that clients were shown is left alone.
const NEAR_ENOUGH_M: f32 = 0.25;

/// Puts the NPC on the segment that clients were `shown`, unless the NPC is there already.
///
/// The NPC's brain is as old as the log, so the NPC thinks at once and checks its path, as it does after a push.
pub fn resume_shown_motion(ctx: &mut ThinkCtx, shown: &Segment) -> Outcome {
    let (archetype, now, position) = (ctx.archetype, ctx.now, shown.position(ctx.now));
    // No brain chooses the segment of a projectile or a dash, and the stored segment is exact.
    if !ctx.npc().is_alive()
        || archetype.projectile.is_some()
        || ctx.npc().is_dashing(now)
        || ctx.npc().motion.position(now).distance(position) <= NEAR_ENOUGH_M
    {
        return Outcome::NotTaken;
    }
    let bounds = ctx.env.nav.bounds();
    // An NPC that was shown on a link, which the log knows nothing of, goes to the link's end.
    let is_on_link = ctx.env.nav.is_level() && !ctx.env.nav.is_way_open(position, shown.to());
    let position = if is_on_link { shown.to() } else { position };
    let [from, to] = [position, shown.to()].map(|point| bounds.clamp(point.truncate()).extend(point.z));
    let speed = shown.speed().min(speed_at(ctx, Pace::Walk).max(speed_at(ctx, Pace::Run)));
    forget_crossing(ctx);
    ctx.set_motion(Segment::new(from, to, speed, now, ctx.rules.rate));
    if !shown.is_standing() {
        ctx.npc_mut().facing = Facing::towards(shown.direction());
    }
    let npc = ctx.npc_mut();
    (npc.path, npc.outdated) = (None, true);
    ctx.wake_by(now);
    ctx.out.layout_changed = true;
    Outcome::Applied(vec![ctx.group.key])
}

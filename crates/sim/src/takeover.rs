//! After a takeover, moves an NPC from its position in the region's log to the position that clients were shown.

use throng_spatial::Segment;

use crate::outcome::Outcome;
use crate::think::context::ThinkCtx;
use crate::think::locomotion::face;

/// An NPC that is already this near to the position that clients were shown is left alone.
const NEAR_ENOUGH_M: f32 = 0.25;

/// Puts the NPC on the segment that clients were `shown`, unless the NPC is there already.
///
/// The NPC's brain is as old as the log, so the NPC thinks at once and checks its path, as it does after a push.
pub fn resume_shown_motion(ctx: &mut ThinkCtx, shown: &Segment) -> Outcome {
    let (archetype, now, position) = (ctx.archetype, ctx.now, shown.position(ctx.now));
    // A projectile's brain cannot choose a new segment, and its stored flight is exact.
    if !ctx.npc().is_alive()
        || archetype.projectile.is_some()
        || ctx.npc().motion.position(now).distance(position) <= NEAR_ENOUGH_M
    {
        return Outcome::NotTaken;
    }
    let bounds = ctx.env.nav.bounds();
    let [from, to] = [position, shown.to()].map(|point| bounds.clamp(point.truncate()).extend(point.z));
    let speed = shown.speed().min(archetype.walk.max(archetype.run));
    ctx.set_motion(Segment::new(from, to, speed, now, ctx.rules.rate));
    if archetype.cone.is_some()
        && let Some(direction) = (shown.to() - shown.from()).truncate().try_normalize()
    {
        face(ctx, direction);
    }
    let npc = ctx.npc_mut();
    (npc.path, npc.outdated) = (None, true);
    ctx.wake_by(now);
    ctx.out.layout_changed = true;
    Outcome::Applied(vec![ctx.group.key])
}

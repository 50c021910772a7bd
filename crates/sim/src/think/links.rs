//! Crosses a level's links: jumps, drops and ladders.
//!
//! A crossing is one segment, and only death or a teleport cuts it short. Meanwhile the brain does not run, and walking
//! queries take the NPC to be at the far end already. So a stun or a new goal takes hold on firm ground.

use throng_spatial::{STEPS_PER_METRE, Segment, Speed, Vec3};

use crate::state::extras::Crossing;
use crate::think::context::ThinkCtx;

/// Starts to cross the link with this index, which ends at `end`. `speed` applies if the link has none of its own.
pub fn start_crossing(ctx: &mut ThinkCtx, link: u32, end: Vec3, speed: Speed) {
    let [from, mut end] = [ctx.feet(), end].map(|point| Segment::standing(point, speed, ctx.now).to());
    if from.truncate() == end.truncate() {
        // A segment's speed is over the ground, so even a ladder has to cover one step of the grid that segments end on.
        end.x += 1.0 / STEPS_PER_METRE;
    }
    let crossing = Crossing { map: ctx.env.shape.map, link };
    let motion = crossing.motion(ctx.rules);
    let along_m_per_s = motion.and_then(|it| it.speed).unwrap_or(speed).metres_per_second();
    let ground_share = end.truncate().distance(from.truncate()) / end.distance(from);
    let speed = Speed::from_metres_per_second(along_m_per_s * ground_share).max(Speed(1));
    ctx.set_motion(Segment::new(from, end, speed, ctx.now, ctx.rules.rate));

    ctx.edit_extras(|extras| extras.crossing = Some(crossing));
    ctx.mark_unsaved();
}

/// Ends a crossing that is over.
#[inline]
pub fn finish_crossing(ctx: &mut ThinkCtx) {
    if ctx.npc().is_crossing() && ctx.now >= ctx.npc().motion.arrival() {
        forget_crossing(ctx);
    }
}

/// The caller must give an NPC that is still on its link a new segment.
pub fn forget_crossing(ctx: &mut ThinkCtx) {
    if ctx.npc().is_crossing() {
        ctx.edit_extras(|extras| extras.crossing = None);
        ctx.mark_changed();
    }
}

/// Puts an NPC that is on a link at the link's lower end.
pub fn fall_off_link(ctx: &mut ThinkCtx) {
    finish_crossing(ctx);
    if ctx.npc().is_crossing() {
        let motion = ctx.npc().motion;
        let lower_end = if motion.from().z < motion.to().z { motion.from() } else { motion.to() };
        forget_crossing(ctx);
        ctx.set_motion(Segment::standing(lower_end, motion.speed(), ctx.now));
        ctx.position = lower_end.truncate();
        ctx.out.layout_changed = true;
    }
}

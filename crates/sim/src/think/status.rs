//! Applies crowd control, and ends it.

use throng_spatial::{Segment, Speed, Tick, Vec2, Vec3};

use crate::defs::control::CrowdControl;
use crate::think::casting::{break_cast, current_cast, interrupt_cast};
use crate::think::context::ThinkCtx;
use crate::think::facing::{current_facing, end_walk};
use crate::think::fleeing::away_from;
use crate::think::home::{halt_route, on_floor};
use crate::think::layers::halt_tasks;
use crate::think::leash::schedule_return;
use crate::think::locomotion::{hold_still, walk_straight};

/// How long a knockback takes, whatever its distance.
const KNOCKBACK_S: f32 = 0.3;

pub fn apply_crowd_control(ctx: &mut ThinkCtx, control: CrowdControl) {
    let now = ctx.now;
    let prolong = |end: &mut Option<Tick>, ticks| {
        *end = if ticks == 0 { end.map(|_| now) } else { (*end).max(Some(now.after(ticks))) };
    };
    let controls = &mut ctx.combat_mut().status;
    match control {
        CrowdControl::Stun { ticks } => prolong(&mut controls.stunned, ticks),
        CrowdControl::Root { ticks } => prolong(&mut controls.rooted, ticks),
        CrowdControl::Silence { ticks } => prolong(&mut controls.silenced, ticks),
        CrowdControl::Knockback { from, distance_m } => knock_back(ctx, from, distance_m),
        CrowdControl::Interrupt => {}
    }
    match control {
        CrowdControl::Stun { ticks: 1.. } => {
            break_cast(ctx);
            halt_tasks(ctx);
            hold_still(ctx);
        }
        CrowdControl::Root { ticks: 1.. } => {
            if current_cast(ctx).is_some_and(|ability| ability.dash().is_some()) {
                break_cast(ctx);
            }
            hold_still(ctx);
        }
        CrowdControl::Silence { ticks: 1.. }
            if current_cast(ctx).is_some_and(|ability| !ability.is_plain) =>
        {
            interrupt_cast(ctx);
        }

        CrowdControl::Interrupt => interrupt_cast(ctx),
        _ => {}
    }
    ctx.mark_changed();
    ctx.wake_by(now);
}

fn knock_back(ctx: &mut ThinkCtx, from: Vec2, distance_m: f32) {
    if ctx.npc().is_crossing() {
        return;
    }
    break_cast(ctx);
    let away = (away_from(ctx, from) - ctx.position).normalize_or(Vec2::X);
    let end = ctx.walker().walk_towards(ctx.place(), ctx.position + away * distance_m);
    halt_tasks(ctx);
    halt_route(ctx);
    ctx.drop_detour();
    ctx.npc_mut().path = None;
    ctx.npc_mut().facing = current_facing(ctx);
    throw(ctx, end, Speed::from_metres_per_second(distance_m / KNOCKBACK_S));
}

/// Starts a knockback's next segment. On a level a knockback follows the ground, and keeps its end as a path meanwhile.
fn throw(ctx: &mut ThinkCtx, end: Vec3, speed: Speed) {
    if ctx.env.nav.is_level() && speed.0 > 0 {
        walk_straight(ctx, end, speed);
    } else {
        ctx.set_motion(Segment::new(ctx.feet(), on_floor(ctx, end), speed, ctx.now, ctx.rules.rate));
    }
    ctx.combat_mut().status.knocked_back = Some(ctx.npc().motion.arrival().max(ctx.now.after(1)));
}

/// Ends the crowd control that has expired.
#[inline]
pub fn update_status(ctx: &mut ThinkCtx) {
    let (now, before) = (ctx.now, ctx.combat_mut().status);
    if before.next_end().is_none_or(|end| end > now) {
        return;
    }
    let mut has_landed = before.knocked_back.is_some_and(|end| end <= now);
    if has_landed
        && ctx.env.nav.is_level()
        && let Some(rest) = ctx.npc_mut().path.take()
        && ctx.walker().can_walk(ctx.place(), rest.goal)
    {
        throw(ctx, rest.goal, rest.speed);
        has_landed = false;
    }
    if has_landed {
        // Otherwise the NPC would face the way that it was thrown.
        end_walk(ctx);
    }
    ctx.combat_mut().status.expire(now);
    if has_landed && !ctx.npc().is_engaged() {
        schedule_return(ctx);
    }
    ctx.mark_changed();
}

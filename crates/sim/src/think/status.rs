//! Applies crowd control, and ends it.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use crate::defs::control::CrowdControl;
use crate::defs::task::Pace;
use crate::think::casting::{break_cast, current_cast, interrupt_cast};
use crate::think::context::ThinkCtx;
use crate::think::fleeing::away_from;
use crate::think::home::{halt_route, on_floor};
use crate::think::layers::halt_tasks;
use crate::think::locomotion::{hold_still, update_speed};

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
        CrowdControl::Slow { ticks, strength } => {
            prolong(&mut controls.slowed, ticks);
            // Cap the slow. At zero speed the NPC would stop, and lose its destination.
            controls.slow = controls.slow.max(if ticks == 0 { 0.0 } else { strength.clamp(0.0, 0.95) });
        }
        CrowdControl::Knockback { from, distance_m } => knock_back(ctx, from, distance_m),
        CrowdControl::Interrupt => {}
    }
    match control {
        CrowdControl::Stun { ticks: 1.. } => {
            break_cast(ctx);
            halt_tasks(ctx);
            hold_still(ctx);
        }
        CrowdControl::Root { ticks: 1.. } => hold_still(ctx),
        CrowdControl::Silence { ticks: 1.. }
            if current_cast(ctx).is_some_and(|ability| !ability.is_plain) =>
        {
            interrupt_cast(ctx);
        }
        CrowdControl::Slow { ticks: 1.., .. } => slow_down(ctx),
        CrowdControl::Interrupt => interrupt_cast(ctx),
        _ => {}
    }
    ctx.mark_changed();
    ctx.wake_by(now);
}

/// Keeps the NPC's destination, and lowers its speed to the slowed walk or run, whatever set the old speed.
fn slow_down(ctx: &mut ThinkCtx) {
    let was_running = ctx.npc().motion.speed() > ctx.archetype.walk;
    ctx.pace = if was_running { Pace::Run } else { Pace::Walk };
    update_speed(ctx);
}

fn knock_back(ctx: &mut ThinkCtx, from: Vec2, distance_m: f32) {
    let away = (away_from(ctx, from) - ctx.position).normalize_or(Vec2::X);
    let end =
        ctx.env.nav.walk_towards(ctx.position, ctx.position + away * distance_m, ctx.archetype.radius_m);
    break_cast(ctx);
    halt_tasks(ctx);
    halt_route(ctx);
    ctx.npc_mut().path = None;
    let (start, speed) =
        (ctx.npc().motion.position(ctx.now), Speed::from_metres_per_second(distance_m / KNOCKBACK_S));
    let flight = Segment::new(start, on_floor(ctx, end), speed, ctx.now, ctx.rules.rate);
    ctx.set_motion(flight);
    ctx.combat_mut().status.knocked_back = Some(flight.arrival().max(ctx.now.after(1)));
}

/// Ends the crowd control that has expired. Returns whether the NPC's speed has changed.
#[inline]
pub fn update_status(ctx: &mut ThinkCtx) -> bool {
    let now = ctx.now;
    let combat = ctx.combat_mut();
    let before = combat.status;
    if before.next_end().is_none_or(|end| end > now) {
        return false;
    }
    combat.status.expire(now);
    let pace_changed = combat.status.slow != before.slow;
    ctx.mark_changed();
    pace_changed
}

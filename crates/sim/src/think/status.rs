//! Applies crowd control, and ends it.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use crate::defs::control::CrowdControl;
use crate::defs::task::Pace;
use crate::state::combat::CombatState;
use crate::think::casting::{break_cast, current_cast, interrupt_cast};
use crate::think::context::ThinkCtx;
use crate::think::fleeing::away_from;
use crate::think::home::{halt_route, on_floor};
use crate::think::layers::halt_tasks;
use crate::think::leash::schedule_return;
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
        CrowdControl::Slow { ticks: 0, .. } => {
            prolong(&mut controls.slowed, 0);
            ctx.combat_mut().weaker_slows.clear();
        }
        // Cap the slow. At zero speed the NPC would stop, and lose its destination.
        CrowdControl::Slow { ticks, strength } => {
            update_slows(ctx.combat_mut(), now, Some((now.after(ticks), strength.clamp(0.0, 0.95))))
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
    let (start, speed) = (ctx.feet(), Speed::from_metres_per_second(distance_m / KNOCKBACK_S));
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
    update_slows(combat, now, None);
    let pace_changed = combat.status.slow != before.slow;
    if before.knocked_back.is_some() && combat.status.knocked_back.is_none() && !combat.engaged {
        schedule_return(ctx);
    }
    ctx.mark_changed();
    pace_changed
}

/// Adds a slow, drops the slows that can no longer matter, and puts the strongest in force.
fn update_slows(combat: &mut CombatState, now: Tick, new: Option<(Tick, f32)>) {
    let (slows, status) = (&mut combat.weaker_slows, &mut combat.status);
    slows.extend(status.slowed.map(|end| (end, status.slow)).into_iter().chain(new));
    slows.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    let mut latest = now;
    slows.retain(|&(end, _)| end > latest && std::mem::replace(&mut latest, end) < end);
    slows.truncate(CombatState::MAX_REMEMBERED);
    let strongest = (!slows.is_empty()).then(|| slows.remove(0));
    (status.slowed, status.slow) =
        (strongest.map(|(end, _)| end), strongest.map_or(0.0, |(_, strength)| strength));
}

//! How combat ends: disengaging, evading and resetting.

use crate::output::{CancelReason, Event, GameEvent, OrderResult};
use crate::state::combat::CombatState;
use crate::state::npc::Npc;
use crate::think::casting::cancel_cast;
use crate::think::context::ThinkCtx;
use crate::think::engagement::is_leashed;
use crate::think::home::halt_route;
use crate::think::homing::is_home;
use crate::think::lifecycle::{despawn, dismiss_summons};
use crate::think::locomotion::{stand, update_speed};
use crate::think::orders::end_order;
use crate::think::script::apply_effects;
use crate::think::threat::clear_threats;
use crate::think::variables::write_variable;

/// An NPC with no opponent left is reset after this long, so that a brief loss of sight does not undo a fight.
const RESET_DELAY_S: f32 = 3.0;
/// An evade takes at least this long, even at home.
const MIN_EVADE_S: f32 = 2.0;

pub fn disengage(ctx: &mut ThinkCtx, evaded: bool) {
    cancel_cast(ctx, CancelReason::TargetLost);
    let reset_at = (ctx.archetype.leash.resets && !evaded).then(|| ctx.after(RESET_DELAY_S));
    let (timers, combat) = (&ctx.archetype.script.timers, ctx.combat_mut());
    combat.cooldowns.retain(|(name_hash, _)| timers.iter().all(|timer| timer.name_hash != *name_hash));
    combat.queued.clear();
    (combat.reset_at, combat.is_helper, combat.unreachable_deadline) = (reset_at, false, None);
    if std::mem::take(&mut combat.engaged) {
        ctx.emit(GameEvent::CombatLeft { evaded });
    }
}

pub fn update_leash(ctx: &mut ThinkCtx) {
    let Some(&CombatState { engaged, evading, reset_at, unreachable_deadline, .. }) = ctx.combat() else {
        return;
    };
    let allies =
        || ctx.members().iter().filter(|_| ctx.archetype.leash.shared).filter(|npc| npc.is_engaged());
    let is_target_unreachable =
        |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
    if evading.is_some_and(|until| ctx.now >= until && is_home(ctx)) {
        ctx.combat_mut().evading = None;
        stand(ctx);
        ctx.mark_changed();
    } else if engaged && is_leashed(ctx)
        || unreachable_deadline.is_some_and(|at| ctx.now >= at && allies().all(is_target_unreachable))
    {
        abort_combat(ctx);
    } else if reset_at.is_some_and(|at| ctx.now >= at) {
        match allies().next() {
            Some(_) => ctx.combat_mut().reset_at = Some(ctx.after(RESET_DELAY_S)),
            None => reset(ctx),
        }
    }
}

fn abort_combat(ctx: &mut ThinkCtx) {
    end_order(ctx, OrderResult::Unreachable);
    let is_shared = ctx.archetype.leash.shared;
    for member in ctx.other_members().filter(|_| is_shared) {
        let npc = &ctx.members()[member];
        if npc.is_alive() && !npc.is_evading() && npc.combat.is_some() && npc.order_kind().is_none() {
            ctx.with_member(member, |other| {
                evade(other);
                other.wake_by(other.now.after(1));
            });
        }
    }
    evade(ctx);
}

fn evade(ctx: &mut ThinkCtx) {
    // The summoner's reset may have despawned this NPC.
    if !ctx.npc().is_alive() {
        return;
    }
    clear_threats(ctx);
    disengage(ctx, true);
    let until = if ctx.archetype.leash.resets { ctx.after(MIN_EVADE_S) } else { ctx.now };
    if ctx.archetype.leash.resets {
        reset(ctx);
    }
    if ctx.npc().is_alive() {
        ctx.combat_mut().evading = Some(until);
        halt_route(ctx);
        stand(ctx);
        ctx.mark_changed();
    }
}

/// Restores health, cooldowns, crowd control, the phase and the variables that effects wrote. Despawns summoned
/// NPCs.
fn reset(ctx: &mut ThinkCtx) {
    if ctx.npc().extras.as_ref().is_some_and(|extras| extras.summoner.is_some()) {
        return despawn(ctx);
    }
    dismiss_summons(ctx);
    let (archetype, npc) = (ctx.archetype, ctx.npc_mut());
    let was_hurt = std::mem::replace(&mut npc.health, archetype.health) < archetype.health;
    let was_slowed = std::mem::take(ctx.combat_mut()).status.slowed.is_some();
    ctx.target = None;
    if was_slowed {
        update_speed(ctx);
    }
    for &index in &archetype.script.written {
        write_variable(ctx, index.into(), archetype.variables[usize::from(index)].initial);
    }
    apply_effects(ctx, &archetype.script.on_reset);
    ctx.mark_changed();
    if was_hurt {
        ctx.out.events.push(Event::NeedsSave { slot: ctx.slot() });
    }
}

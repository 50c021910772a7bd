//! How combat ends: disengaging, evading, resetting, and returning to the NPC's post.

use crate::defs::task::{Movement, Precondition, SpotArea, Task};
use crate::output::{CancelReason, Event, GameEvent, OrderResult};
use crate::state::combat::CombatState;
use crate::state::npc::Npc;
use crate::think::casting::cancel_cast;
use crate::think::context::ThinkCtx;
use crate::think::engagement::{is_leashed, is_running_away};
use crate::think::home::halt_route;
use crate::think::homing::{has_fixed_post, is_home};
use crate::think::lifecycle::{despawn, dismiss_summons};
use crate::think::locomotion::{has_arrived, hold_still, is_heading_for_post, stand};
use crate::think::modifiers::reset_modifiers;
use crate::think::orders::end_order;
use crate::think::script::apply_effects;
use crate::think::spawn_details::first_value;
use crate::think::threat::clear_threats;
use crate::think::variables::write_variable;

/// An NPC with no opponent left is reset after this long, so that a brief loss of sight does not undo a fight.
const RESET_DELAY_S: f32 = 3.0;
/// An evade takes at least this long, even at home.
const MIN_EVADE_S: f32 = 2.0;

pub fn disengage(ctx: &mut ThinkCtx, evaded: bool) {
    cancel_cast(ctx, CancelReason::TargetLost);
    let (now, reset_at) =
        (ctx.now, (ctx.archetype.leash.resets && !evaded).then(|| ctx.after(RESET_DELAY_S)));
    let combat = ctx.combat_mut();
    combat.queued.clear();
    (combat.reset_at, combat.is_helper, combat.cornered, combat.unreachable_deadline) =
        (reset_at, false, false, None);
    if std::mem::take(&mut combat.engaged) {
        combat.paused_at = Some(now);
        ctx.emit(GameEvent::CombatLeft { evaded });
        ctx.mark_changed();
    }
    if !evaded {
        schedule_return(ctx);
    }
}

/// Has the NPC go back to its post shortly, if it will need to.
pub fn schedule_return(ctx: &mut ThinkCtx) {
    if needs_return(ctx) {
        ctx.combat_mut().return_at = Some(ctx.after(RESET_DELAY_S));
    }
}

/// Whether the NPC has a post (a home that it must go back to), is away from it, and is not already going there at
/// its leash's pace or faster.
fn needs_return(ctx: &ThinkCtx) -> bool {
    let (archetype, npc) = (ctx.archetype, ctx.npc());
    let has_somewhere_else_to_be = ctx.route().is_some()
        || npc.order_kind().is_some()
        || npc.owner(ctx.rules).is_some()
        || ctx.task.is_some_and(|task| {
            task.action.needs == Precondition::Anchor
                || matches!(task.action.movement, Movement::Fly | Movement::Travel)
        });
    let is_on_its_way = |task: &Task| {
        task.action.spot_area == Some(SpotArea::Home)
            && archetype.speed(task.pace) >= archetype.speed(archetype.leash.pace)
    };
    let roams = archetype.leash_m.is_infinite() || is_running_away(ctx);
    !has_somewhere_else_to_be
        && !(archetype.can_move() && (roams || ctx.task.is_some_and(is_on_its_way)))
        && !is_home(ctx)
}

pub fn update_leash(ctx: &mut ThinkCtx) {
    let Some(&CombatState { engaged, evading, returning, return_at, reset_at, unreachable_deadline, .. }) =
        ctx.combat()
    else {
        return;
    };
    if return_at.is_some_and(|at| ctx.now >= at) {
        (ctx.combat_mut().return_at, ctx.combat_mut().returning) = (None, needs_return(ctx));
        if is_heading_for_post(ctx) {
            hold_still(ctx);
            ctx.mark_changed();
        }
    }
    let is_back = || is_home(ctx) && (has_arrived(ctx) || !has_fixed_post(ctx));
    let allies =
        || ctx.members().iter().filter(|_| ctx.archetype.leash.shared).filter(|npc| npc.is_engaged());
    let is_target_unreachable =
        |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
    if (returning || evading.is_some_and(|until| ctx.now >= until)) && is_back() {
        (ctx.combat_mut().evading, ctx.combat_mut().returning) = (None, false);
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
    if ctx.npc().march().is_some() {
        // A marcher has no post to go back to, so it gives up the fight and goes on.
        clear_threats(ctx);
        return disengage(ctx, false);
    } else if ctx.npc().order_kind().is_some() {
        end_order(ctx, OrderResult::Unreachable);
    }
    let is_shared = ctx.archetype.leash.shared;
    for member in ctx.other_members().filter(|_| is_shared) {
        let npc = &ctx.members()[member];
        if npc.is_alive()
            && !npc.is_evading()
            && npc.combat.is_some()
            && npc.order_kind().is_none()
            && npc.march().is_none()
        {
            ctx.with_member(member, |other| {
                if !is_running_away(other) {
                    evade(other);
                    other.wake_by(other.now.after(1));
                }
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

/// Restores health, cooldowns, crowd control, modifiers, the phase and the variables that effects wrote. Despawns the NPC's
/// summons. An NPC that is itself a summon despawns instead of resetting.
fn reset(ctx: &mut ThinkCtx) {
    if ctx.npc().extras.as_ref().is_some_and(|extras| extras.summoner.is_some()) {
        return despawn(ctx);
    }
    dismiss_summons(ctx);
    let (archetype, full_health) = (ctx.archetype, ctx.full_health());
    let was_hurt = std::mem::replace(&mut ctx.npc_mut().health, full_health) < full_health;
    cancel_cast(ctx, CancelReason::TargetLost);
    let CombatState { returning, return_at, access, .. } = std::mem::take(ctx.combat_mut());
    *ctx.combat_mut() = CombatState { returning, return_at, access, ..CombatState::default() };
    ctx.target = None;
    reset_modifiers(ctx);
    for &index in &archetype.script.written {
        write_variable(ctx, index.into(), first_value(ctx, index.into()));
    }
    apply_effects(ctx, &archetype.script.on_reset);
    ctx.mark_changed();
    if was_hurt {
        ctx.out.events.push(Event::NeedsSave { slot: ctx.slot() });
    }
}

//! One NPC's think. The runtime runs before and after the brain, so no brain can ignore threat, the leash, a stun or a
//! cast.

pub(crate) mod actions;
pub(crate) mod aiming;
pub(crate) mod casting;
pub(crate) mod conditions;
pub(crate) mod context;
pub(crate) mod damage;
pub(crate) mod engagement;
pub(crate) mod fleeing;
pub(crate) mod flight;
pub(crate) mod homing;
pub(crate) mod layers;
pub(crate) mod lifecycle;
pub(crate) mod locomotion;
pub(crate) mod orders;
pub(crate) mod patrol;
pub(crate) mod perception;
pub(crate) mod positioning;
pub(crate) mod pursuit;
pub(crate) mod script;
pub(crate) mod status;
pub(crate) mod threat;
pub(crate) mod variables;

use throng_spatial::{Segment, Tick, Vec2};

use crate::defs::machine::Transition;
use crate::defs::predicate::{InChase, Predicate, StateIndex};
use crate::defs::task::{Movement, Pace, Stance};
use crate::passes::avoidance::keep_apart;
use crate::passes::chase::cache_chase;
use crate::passes::wake::{DISTANT_PERIOD, NEAR_PERIOD, RETURNING_PERIOD};
use crate::rng::RngStream;
use crate::state::combat::CombatState;
use crate::state::layer::Decision;
use crate::think::actions::action_row;
use crate::think::casting::{interrupt_cast, update_cast};
use crate::think::conditions::measure;
use crate::think::context::ThinkCtx;
use crate::think::engagement::{
    call_for_help, check_attacker_reachable, clear_unreachable, disengage, engage, update_leash,
};
use crate::think::homing::home_no_sooner_than;
use crate::think::layers::{layers_sleep_hint, think_in_layers, with_layers};
use crate::think::lifecycle::{despawn, tick_dead, tick_projectile};
use crate::think::locomotion::{
    current_speed, follow_path, go_to, has_arrived, keep_within_reach, path_deadline, stand,
    step_out_of_walls, update_speed,
};
use crate::think::orders::update_extras;
use crate::think::patrol::{formation_position, halt_route};
use crate::think::script::update_script;
use crate::think::status::{is_movement_overridden, override_movement, update_status};
use crate::think::threat::{clear_threats, find_target};
use crate::think::variables::edit_brain;

pub fn home_position(ctx: &ThinkCtx) -> Vec2 {
    formation_position(ctx, ctx.shared().home.ground(ctx.now))
}

pub fn think(ctx: &mut ThinkCtx) {
    if ctx.npc().outdated {
        apply_new_rules(ctx);
    }
    if !ctx.npc().is_alive() {
        ctx.out.stats.distant += 1;
        return tick_dead(ctx);
    } else if ctx.archetype.projectile.is_some() {
        return tick_projectile(ctx);
    } else if (ctx.npc().extras.is_some() || ctx.archetype.owner.is_some()) && !update_extras(ctx) {
        return;
    }
    keep_within_reach(ctx);
    let stance = ctx.npc().stance(ctx.rules);
    let waiting_for_target = !find_target(ctx, stance);
    let (is_engaged, stats) = (ctx.npc().is_engaged(), &mut ctx.out.stats);
    *match stance {
        Stance::Combat => &mut stats.combat,
        Stance::Returning => &mut stats.returning,
        Stance::Calm if is_engaged => &mut stats.combat,
        Stance::Calm if ctx.target.is_some() => &mut stats.near,
        Stance::Calm => &mut stats.distant,
    } += 1;
    if waiting_for_target {
        return ctx.set_wake(ctx.now.after(1));
    }

    let (previous_segment, was_active) = (ctx.npc().motion, ctx.combat().is_some_and(CombatState::is_active));
    let pace_changed = ctx.combat().is_some() && update_status(ctx);
    if ctx.combat().is_some() && !before_brain(ctx) {
        return;
    }
    if ctx.npc().path.is_some() {
        follow_path(ctx);
    }
    let is_incapacitated = ctx.combat().is_some_and(|combat| combat.status.is_incapacitated());
    let just_entered = !is_incapacitated && run_brain(ctx, stance);
    if pace_changed {
        update_speed(ctx);
    }
    if ctx.movement() == Movement::Fly && has_arrived(ctx) && !is_movement_overridden(ctx) {
        return despawn(ctx);
    }
    if ctx.combat().is_some() {
        after_brain(ctx, previous_segment);
    }
    if was_active
        || stance != Stance::Calm
        || ctx.npc().stance(ctx.rules) != Stance::Calm
        || (ctx.npc().motion != previous_segment || ctx.npc().path.is_some()) && travels(ctx)
    {
        ctx.mark_unsaved();
    }
    sleep(ctx, just_entered);
    cache_chase(ctx);
}

/// Whether a route, an order or an owner can lead the NPC any distance from where it was last stored.
fn travels(ctx: &ThinkCtx) -> bool {
    ctx.route().is_some() || ctx.npc().order_kind().is_some() || ctx.npc().owner(ctx.rules).is_some()
}

/// Updates engagement, the leash, the cast and the script. Returns false if the NPC has despawned.
fn before_brain(ctx: &mut ThinkCtx) -> bool {
    if ctx.combat().is_some_and(|combat| combat.threats.iter().any(|it| it.aggro_until > Tick(0))) {
        engage(ctx);
    }
    check_attacker_reachable(ctx);
    update_leash(ctx);
    if ctx.npc().is_alive() {
        update_cast(ctx);
        update_script(ctx);
    }
    ctx.npc().is_alive()
}

/// Runs the brain and its chosen action. Returns whether a plain machine has just changed state.
pub fn run_brain(ctx: &mut ThinkCtx, stance: Stance) -> bool {
    if ctx.npc().brain.is_some() {
        think_in_layers(ctx);
        return false;
    }
    let chosen = choose_transition(ctx);
    clear_one_shot_flags(ctx);
    let Some(&Transition { to, guard, .. }) = chosen else {
        run_action(ctx, false);
        return false;
    };
    enter_state(ctx, to);
    if stance != Stance::Calm || ctx.state().stance != Stance::Calm {
        ctx.record(0, Decision::Entered { state: to, because: Some(guard) });
    }
    true
}

/// Clears the flags that only one run of the brain may see.
pub fn clear_one_shot_flags(ctx: &mut ThinkCtx) {
    if let Some(combat) = &mut ctx.npc_mut().combat {
        (combat.heaviest_hit, combat.newly_alerted, combat.landed) = (0.0, false, None);
    }
}

fn after_brain(ctx: &mut ThinkCtx, previous_segment: Segment) {
    if ctx.target.is_some() && ctx.npc().stance(ctx.rules) == Stance::Combat {
        engage(ctx);
    }
    if ctx.combat().is_some_and(|combat| combat.engaged && combat.threats.is_empty()) {
        disengage(ctx, false);
    }
    if ctx.npc().is_engaged() {
        clear_unreachable(ctx);
        call_for_help(ctx);
        keep_apart(ctx, previous_segment);
    }
    let now = ctx.now;
    ctx.npc_mut().combat.take_if(|combat| combat.is_over(now));
}

/// Whether no transition would fire while the target stays in sight and out of range, and the NPC within its leash.
pub fn no_transition_fires_during_chase(ctx: &ThinkCtx) -> bool {
    let (machine, state) = (&ctx.archetype.machine, ctx.npc().state);
    let evaluate_state = machine.evaluate_state(state, |predicate| match predicate.in_chase() {
        InChase::Always(holds) => holds,
        _ => evaluate_predicate(ctx, predicate),
    });
    machine.fired(state, evaluate_state).is_none()
}

fn choose_transition<'a>(ctx: &ThinkCtx<'a>) -> Option<&'a Transition> {
    let (machine, state) = (&ctx.archetype.machine, ctx.npc().state);
    let evaluate = |predicate| evaluate_predicate(ctx, predicate);
    let out_of_combat = ctx.combat().is_none() && ctx.target.is_none();
    machine.fired(
        state,
        if out_of_combat {
            machine.evaluate_out_of_combat(state, evaluate)
        } else {
            machine.evaluate_state(state, evaluate)
        },
    )
}

/// Adapts the NPC to changed rules. No NPC may move faster than the new rules allow, or stand in a new wall.
#[cold]
fn apply_new_rules(ctx: &mut ThinkCtx) {
    ctx.npc_mut().outdated = false;
    ctx.mark_changed();
    halt_route(ctx);
    edit_brain(ctx, |brain| {
        for layer in &mut brain.layers {
            layer.request_replan();
            // The task that regains control of movement starts a new segment.
            layer.running.iter_mut().for_each(|running_task| running_task.controls_movement = false);
        }
    });
    let (goal, was_walking) = (ctx.npc().destination(), !has_arrived(ctx));
    stand(ctx);
    if ctx.npc().is_alive() && ctx.archetype.projectile.is_none() {
        step_out_of_walls(ctx);
        if was_walking && ctx.route().is_none() && ctx.npc().brain.is_none() && !is_movement_overridden(ctx) {
            go_to(ctx, goal, current_speed(ctx));
        }
    }
}

/// Changes state and starts the new state's action.
pub fn enter_state(ctx: &mut ThinkCtx, index: StateIndex) {
    let (now, state) = (ctx.now, ctx.archetype.machine.state(index));
    if let Some(task) = ctx.task {
        (action_row(task).stop)(ctx, task);
    }
    ctx.task = state.task.map(|task| ctx.archetype.machine.task(task));
    ctx.pace = ctx.task.map_or(Pace::Walk, |task| task.pace);
    let done_at =
        state.lasts.map_or(Tick::NEVER, |lasts| now.after(ctx.rng(RngStream::Duration).ticks(lasts)));
    let npc = ctx.npc_mut();
    (npc.previous_state, npc.state, npc.entered_at, npc.done_at) = (npc.state, index, now, done_at);
    if state.stance == Stance::Returning {
        clear_threats(ctx);
    }
    if !state.allows_combat {
        interrupt_cast(ctx);
    }
    ctx.mark_changed();
    run_action(ctx, true);
}

/// Sets the wake time to the first tick at which the brain or the runtime could do anything new.
pub fn sleep(ctx: &mut ThinkCtx, just_entered: bool) {
    let (npc, next) = (ctx.npc(), ctx.now.after(1));
    let stance = npc.stance(ctx.rules);
    if stance == Stance::Combat || ctx.combat().is_some_and(CombatState::needs_think_every_tick) {
        return ctx.set_wake(next);
    }
    let polls_often = npc.target().is_some() || npc.order_kind().is_some() || npc.owner(ctx.rules).is_some();
    let mut period = if polls_often { NEAR_PERIOD } else { DISTANT_PERIOD };
    let mut needs_polling = polls_often || ctx.archetype.hunts_npcs;
    let mut deadlines = [
        ctx.task.map_or(Tick::NEVER, |task| (action_row(task).deadline)(ctx)),
        path_deadline(ctx),
        Tick::NEVER,
        Tick::NEVER,
        Tick::NEVER,
    ];
    if let Some(combat) = &npc.combat {
        deadlines[2] = combat.alerted_until;
        deadlines[3] = combat.next_deadline().map_or(Tick::NEVER, |at| at.max(next));
    }
    if let Some(expires_at) = npc.extras.as_ref().and_then(|extras| extras.expires_at) {
        deadlines[4] = expires_at.max(next);
    }
    let brain_deadline = if npc.brain.is_some() {
        let hint = with_layers(ctx, layers_sleep_hint);
        needs_polling |= hint.needs_polling;
        period = if hint.follows_player { NEAR_PERIOD } else { period };
        hint.until
    } else {
        // Only one transition fires in a think, so another that already holds needs the next think.
        needs_polling = needs_polling
            || ctx.archetype.machine.state_predicates(npc.state).needs_polling
            || just_entered && choose_transition(ctx).is_some();
        npc.done_at
    };
    let period = if stance == Stance::Returning { RETURNING_PERIOD } else { period };
    let turn = if needs_polling {
        ctx.npc().next_staggered_tick(next, period)
    } else if ctx.npc().is_evading() {
        ctx.npc().next_staggered_tick(home_no_sooner_than(ctx).max(next), period)
    } else {
        Tick::NEVER
    };
    let wake_at =
        deadlines.into_iter().chain([brain_deadline]).filter(|&at| at >= next).fold(turn, Tick::min);
    ctx.set_wake(wake_at);
}

/// Starts or continues the action of a plain state machine.
fn run_action(ctx: &mut ThinkCtx, starting: bool) {
    let Some(task) = ctx.task else { return };
    if starting {
        (action_row(task).start)(ctx);
    }
    (action_row(task).attack)(ctx, task);
    if !override_movement(ctx) {
        (action_row(task).update)(ctx, starting);
    }
}

/// Evaluates a predicate of a plain state machine.
#[inline]
pub fn evaluate_predicate(ctx: &ThinkCtx, predicate: Predicate) -> bool {
    match predicate {
        Predicate::Done => {
            ctx.now >= ctx.npc().done_at
                || ctx.task.is_some_and(|task| (action_row(task).finished)(ctx, task, true))
        }
        Predicate::Previous(state) => ctx.npc().previous_state == state,
        Predicate::Compare(operand, comparison, threshold) => {
            comparison.holds(measure(ctx, &operand), threshold)
        }
        _ => false,
    }
}

//! One NPC's think. Its stages run before and after the brain, so no brain can ignore threat, the leash, a stun or a
//! cast. Each stage is a free function of a [`ThinkCtx`].

pub(crate) mod acquisition;
pub(crate) mod actions;
pub(crate) mod aiming;
pub(crate) mod anchors;
pub(crate) mod area_filling;
pub(crate) mod avoidance;
pub(crate) mod brain;
pub(crate) mod breach;
pub(crate) mod casting;
pub(crate) mod chase;
pub(crate) mod conditions;
pub(crate) mod context;
pub(crate) mod damage;
pub(crate) mod dash;
pub(crate) mod demand;
pub(crate) mod engagement;
pub(crate) mod facing;
pub(crate) mod fleeing;
pub(crate) mod flight;
pub(crate) mod giving_way;
pub(crate) mod health;
pub(crate) mod hearing;
pub(crate) mod held_up;
pub(crate) mod hits;
pub(crate) mod home;
pub(crate) mod homing;
pub(crate) mod layers;
pub(crate) mod leash;
pub(crate) mod lifecycle;
pub(crate) mod links;
pub(crate) mod locomotion;
pub(crate) mod march;
pub(crate) mod modifier_timers;
pub(crate) mod modifiers;
pub(crate) mod new_rules;
pub(crate) mod orders;
pub(crate) mod overrides;
pub(crate) mod patrol;
pub(crate) mod perception;
pub(crate) mod pets;
pub(crate) mod positioning;
pub(crate) mod pursuit;
pub(crate) mod reach;
pub(crate) mod reachability;
pub(crate) mod script;
pub(crate) mod shapes;
pub(crate) mod sleep;
pub(crate) mod spawn_details;
pub(crate) mod status;
pub(crate) mod steering;
pub(crate) mod threat;
pub(crate) mod travel;
pub(crate) mod turning;
pub(crate) mod variables;
pub(crate) mod victims;
pub(crate) mod way_round;

use throng_spatial::Segment;

use crate::defs::task::{Movement, Stance};
use crate::output::Output;
use crate::state::combat::{CombatState, Threat};
use crate::store::population::Population;
use crate::think::avoidance::{finish_step_aside, keep_apart, request_room};
use crate::think::brain::run_brain;
use crate::think::breach::update_breach;
use crate::think::casting::update_cast;
use crate::think::chase::cache_chase;
use crate::think::context::{Env, ThinkCtx};
use crate::think::engagement::{call_for_help, engage};
use crate::think::hearing::forget_old_noise;
use crate::think::leash::{disengage, update_leash};
use crate::think::lifecycle::{despawn, tick_dead, tick_projectile};
use crate::think::links::finish_crossing;
use crate::think::locomotion::{follow_path, has_arrived, is_movement_overridden};
use crate::think::modifier_timers::update_modifiers;
use crate::think::new_rules::apply_new_rules;
use crate::think::orders::check_order;
use crate::think::pets::{follow_owner, keep_within_reach};
use crate::think::reachability::check_target_reachable;
use crate::think::script::{apply_queued_effects, update_phases, update_script};
use crate::think::shapes::update_lingering_shapes;
use crate::think::sleep::sleep;
use crate::think::status::update_status;
use crate::think::threat::find_target;
use crate::think::travel::{is_pausing, suspend_travel};
use crate::think::turning::update_facing;

/// Calls `run` with the context of a present NPC, applies the effects that it queues, and updates the slot sets.
#[inline]
pub fn with_npc<T>(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    slot: usize,
    run: impl FnOnce(&mut ThinkCtx) -> T,
) -> T {
    let ctx = &mut ThinkCtx::at(env, population, out, slot);
    ctx.group.invalidate_chases();
    let result = run(ctx);
    apply_queued_effects(ctx);
    let changed = ctx.changed_slots();
    changed.for_each(|slot| population.update_slot_sets(&env.rules, slot));
    result
}

pub fn think(ctx: &mut ThinkCtx) {
    finish_crossing(ctx);
    if ctx.npc().outdated && !ctx.npc().is_crossing() {
        apply_new_rules(ctx);
    }
    if !ctx.npc().is_alive() {
        ctx.out.stats.distant += 1;
        return tick_dead(ctx);
    } else if ctx.archetype.projectile.is_some() {
        return tick_projectile(ctx);
    } else if ctx.npc().extras.as_ref().and_then(|extras| extras.expires_at).is_some_and(|at| ctx.now >= at) {
        return despawn(ctx);
    } else if ctx.npc().extras.is_some() || ctx.archetype.owner.is_some() {
        update_modifiers(ctx);
        if !ctx.npc().is_alive() {
            return;
        }
        check_order(ctx);
        follow_owner(ctx);
    }
    let was_pausing = suspend_travel(ctx);
    keep_within_reach(ctx);
    let stance = ctx.npc().stance(ctx.rules);
    let old_target = ctx.npc().shown_target();
    let waiting_for_target = !find_target(ctx, stance);
    if ctx.npc().shown_target() != old_target {
        ctx.mark_changed();
    }
    let (is_engaged, stats) = (ctx.npc().is_engaged(), &mut ctx.out.stats);
    *match stance {
        Stance::Combat => &mut stats.combat,
        Stance::Returning => &mut stats.returning,
        Stance::Calm if is_engaged => &mut stats.combat,
        Stance::Calm if ctx.target.is_some() => &mut stats.near,
        Stance::Calm => &mut stats.distant,
    } += 1;
    if waiting_for_target {
        if was_pausing {
            ctx.mark_changed();
        }
        return ctx.set_wake(ctx.now.after(1));
    }

    let (previous_segment, was_active) = (ctx.npc().motion, ctx.combat().is_some_and(CombatState::is_active));

    if ctx.combat().is_some() && !before_brain(ctx) {
        return;
    }
    if let Some(breach) = ctx.archetype.breach {
        update_breach(ctx, breach);
    }
    if ctx.npc().path.is_some() {
        follow_path(ctx);
    }
    let is_incapacitated = ctx.combat().is_some_and(|combat| combat.status.is_incapacitated());
    if !is_incapacitated && !ctx.npc().is_crossing() {
        run_brain(ctx);
    }
    if is_pausing(ctx) != was_pausing {
        ctx.mark_changed();
    }
    if ctx.movement() == Movement::Fly && has_arrived(ctx) && !is_movement_overridden(ctx) {
        return despawn(ctx);
    }
    if ctx.combat().is_some() {
        after_brain(ctx, previous_segment);
    }
    request_room(ctx);
    let has_turned = update_facing(ctx);
    if was_active
        || stance != Stance::Calm
        || ctx.npc().stance(ctx.rules) != Stance::Calm
        || (ctx.npc().motion != previous_segment || ctx.npc().path.is_some()) && travels(ctx)
    {
        ctx.mark_unsaved();
    }
    sleep(ctx);
    if has_turned {
        ctx.wake_by(ctx.now.after(1));
    }
    cache_chase(ctx);
}

/// Whether its brain, a route, an order or an owner can lead the NPC any distance from where it was last stored.
fn travels(ctx: &ThinkCtx) -> bool {
    ctx.movement() == Movement::Travel
        || ctx.route().is_some()
        || ctx.npc().order_kind().is_some() && !ctx.npc().march().is_some_and(|march| march.is_waiting)
        || ctx.npc().owner(ctx.rules).is_some()
}

/// Updates crowd control, engagement, the leash, the cast and the script. Returns false if the NPC has despawned.
fn before_brain(ctx: &mut ThinkCtx) -> bool {
    update_status(ctx);
    forget_old_noise(ctx);
    if ctx.combat().is_some_and(|combat| combat.threats.iter().any(Threat::is_provoked)) {
        engage(ctx);
        apply_queued_effects(ctx);
    }
    check_target_reachable(ctx);
    update_leash(ctx);
    if ctx.npc().is_alive() {
        update_lingering_shapes(ctx);
        update_cast(ctx);
        update_script(ctx);
    }
    ctx.npc().is_alive()
}

fn after_brain(ctx: &mut ThinkCtx, previous_segment: Segment) {
    if ctx.target.is_some() && ctx.npc().stance(ctx.rules) == Stance::Combat {
        engage(ctx);
    }
    apply_queued_effects(ctx);
    update_phases(ctx);
    // A shape that has been aimed lands even if its victim has got away.
    if ctx.combat().is_some_and(|combat| combat.engaged && combat.threats.is_empty() && combat.aim.is_none())
    {
        disengage(ctx, false);
    }
    if ctx.npc().is_engaged() {
        call_for_help(ctx);
        keep_apart(ctx, previous_segment);
    }
    finish_step_aside(ctx);
    let now = ctx.now;
    ctx.npc_mut().combat.take_if(|combat| combat.is_over(now));
}

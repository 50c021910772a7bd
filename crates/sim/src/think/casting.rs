//! Abilities, from the wind-up to the landing.

use std::sync::Arc;

use crate::defs::ability::{Ability, Dash};
use crate::defs::name_hash::NameHash;
use crate::output::{CancelReason, GameEvent};
use crate::rng::RngStream;
use crate::state::combat::{AbilityAnimation, Cast, CombatState};
use crate::state::ids::EntityRef;
use crate::state::shapes::Aim;
use crate::think::aiming::choose_victim;
use crate::think::avoidance::leave_time_to_unstack;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::dash::{abort_dash, continue_dash, landing_tick};
use crate::think::engagement::engage;
use crate::think::facing::face_victim;
use crate::think::hits::{help_member, hurt, shoot};
use crate::think::locomotion::has_arrived;
use crate::think::modifiers::modified_cooldown;
use crate::think::perception::{TargetLookup, has_line_to, locate};
use crate::think::reach::{REACH_SLACK_M, can_reach};
use crate::think::shapes::{aim_at, start_lingering, strike_area};
use crate::think::threat::extend_group_aggro;
use crate::think::victims::find_victims;

/// Clients are shown an ability for this long after it lands.
const FOLLOW_THROUGH_S: f32 = 0.5;

pub fn current_cast<'a>(ctx: &ThinkCtx<'a>) -> Option<&'a Ability> {
    ctx.archetype.ability(ctx.combat()?.cast?.ability)
}

pub fn is_ready(ctx: &ThinkCtx, ability: &Ability) -> bool {
    (ability.first_ticks == 0 || ctx.npc().is_engaged())
        && ctx.combat().is_none_or(|combat| combat.is_ready(ability.name_hash, ctx.now))
}

/// The victim that the NPC could start the ability on now, ignoring the cooldown.
fn cast_target(ctx: &ThinkCtx, ability: &Ability) -> Option<TargetInfo> {
    let is_free = ctx.combat().is_none_or(|combat| {
        combat.cast.is_none()
            && combat.evading.is_none()
            && !combat.status.is_incapacitated()
            && (ability.is_plain || combat.status.silenced.is_none())
            && (ability.dash().is_none() || combat.status.rooted.is_none())
    });
    if is_free && !ctx.npc().is_crossing() && ctx.npc().health < ability.below * ctx.full_health() {
        choose_victim(ctx, ability)
    } else {
        None
    }
}

pub fn can_use(ctx: &ThinkCtx, name_hash: NameHash) -> bool {
    let is_using = |combat: &CombatState| {
        combat.landed == Some(name_hash) || combat.cast.is_some_and(|it| it.ability == name_hash)
    };
    ctx.combat().is_some_and(is_using)
        || ctx
            .archetype
            .ability(name_hash)
            .is_some_and(|it| is_ready(ctx, it) && cast_target(ctx, it).is_some())
}

pub fn use_ability(ctx: &mut ThinkCtx, name_hash: NameHash) {
    if let Some(ability) = ctx.archetype.ability(name_hash).filter(|ability| is_ready(ctx, ability))
        && let Some(victim) = cast_target(ctx, ability)
    {
        begin_cast(ctx, ability, victim);
    }
}

/// Starts the first usable ability of the current phase, or else the plain attack if `with_plain`.
pub fn use_any_ability(ctx: &mut ThinkCtx, with_plain: bool) {
    let (abilities, script) = (&ctx.archetype.abilities, &ctx.archetype.script);
    if ctx.target.is_none() || abilities.first().is_none_or(|first| first.is_plain && !with_plain) {
        return;
    }
    engage(ctx);
    let phase = script.phases.get(script.phase(ctx.combat().and_then(|combat| combat.phase)));
    for (index, ability) in abilities.iter().enumerate() {
        let is_listed = phase.map_or(ability.automatic, |phase| phase.abilities >> index & 1 == 1);
        if (if ability.is_plain { with_plain } else { is_listed })
            && is_ready(ctx, ability)
            && let Some(victim) = cast_target(ctx, ability)
        {
            return begin_cast(ctx, ability, victim);
        }
    }
}

fn begin_cast<'a>(ctx: &mut ThinkCtx<'a>, ability: &'a Ability, victim: TargetInfo) {
    if victim.entity != ctx.npc().entity_ref() && ability.selector.is_hostile() {
        engage(ctx);
    }
    let aim = ability.shaped.and_then(|shaped| aim_at(ctx, ability, shaped, &victim));
    let (now, lands_at) = (ctx.now, landing_tick(ctx, ability, aim.as_ref()));
    let until = ability.animation.map(|_| lands_at.after(ctx.rules.rate.ticks(FOLLOW_THROUGH_S)));
    let combat = ctx.combat_mut();
    (combat.animation, combat.unreachable_deadline) =
        (Some(AbilityAnimation { ability: ability.name_hash, since: now, until }), None);
    ctx.mark_changed();
    if ability.is_plain {
        start_cooldown(ctx, ability);
    }
    if ability.windup_ticks == 0 && ability.dash().is_none() {
        return match aim {
            Some(aim) => land_shape(ctx, ability, victim.entity, &aim),
            None => land_on(ctx, ability, victim),
        };
    }
    let (cast, combat) =
        (Cast { ability: ability.name_hash, victim: victim.entity, lands_at }, ctx.combat_mut());
    (combat.cast, combat.aim) = (Some(cast), aim.map(Box::new));
    ctx.emit(GameEvent::AbilityStarted {
        ability: Arc::clone(&ability.name),
        victim: victim.entity,
        lands_at,
    });
    if ability.windup_ticks == 0 {
        continue_shaped_cast(ctx, ability, cast);
    }
}

fn start_cooldown(ctx: &mut ThinkCtx, ability: &Ability) {
    let ticks = ctx.rng(RngStream::Cooldown).keyed(ability.name_hash.0).ticks(ability.cooldown);
    let ready_at = ctx.now.after(modified_cooldown(ctx, ticks));
    ctx.combat_mut().set_cooldown_end(ability.name_hash, ready_at);
}

/// Lands or cancels the current cast, and then starts an ability that a script effect has queued.
#[inline]
pub fn update_cast(ctx: &mut ThinkCtx) {
    let (now, combat) = (ctx.now, ctx.combat_mut());
    if let Some(animation) =
        combat.animation.as_mut().filter(|animation| animation.until.is_some_and(|until| until <= now))
    {
        (animation.since, animation.until) = (now, None);
        ctx.mark_changed();
    }
    if let Some(cast) = ctx.combat().and_then(|combat| combat.cast) {
        continue_cast(ctx, cast);
    }
    for index in 0..ctx.combat().map_or(0, |combat| combat.queued.len()) {
        let name_hash = ctx.combat_mut().queued[index];
        if let Some(ability) = ctx.archetype.ability(name_hash)
            && let Some(victim) = cast_target(ctx, ability)
        {
            ctx.combat_mut().queued.remove(index);
            return begin_cast(ctx, ability, victim);
        }
    }
}

fn continue_cast(ctx: &mut ThinkCtx, cast: Cast) {
    let is_aimed = ctx.combat().is_some_and(|combat| combat.aim.is_some());
    // A push may have removed the ability, or its shape.
    let Some(ability) = current_cast(ctx).filter(|ability| ability.shaped.is_some() == is_aimed) else {
        return cancel_cast(ctx, CancelReason::Interrupted);
    };
    if is_aimed {
        return continue_shaped_cast(ctx, ability, cast);
    }
    let threats = ctx.combat().into_iter().flat_map(|combat| &combat.threats);
    let since = threats.filter(|threat| threat.entity == cast.victim).map(|threat| threat.since).next();
    let victim = match locate(ctx, cast.victim, since.unwrap_or(ctx.now)) {
        _ if since.is_none() && ability.selector.is_hostile() => {
            return cancel_cast(ctx, CancelReason::TargetLost);
        }
        TargetLookup::Known(victim) => victim,
        TargetLookup::Unknown => return,
        TargetLookup::Gone | TargetLookup::Dead => return cancel_cast(ctx, CancelReason::TargetLost),
    };
    if !has_line_to(ctx, victim.position) {
        // A level's triangles do not say whether they are a wall or a steep rise.
        let nav = &ctx.env.nav;
        let is_glimpsed = ctx.target.is_some_and(|it| it.in_sight && it.info.entity == cast.victim)
            && (nav.is_level() || nav.is_way_open(ctx.place(), nav.place_under(victim.position)));
        if !is_glimpsed || ctx.now >= cast.lands_at {
            cancel_cast(ctx, CancelReason::OutOfSight);
        }
    } else if !can_reach(ctx, ability, &victim, REACH_SLACK_M) {
        cancel_cast(ctx, CancelReason::OutOfRange);
    } else if ctx.now >= cast.lands_at {
        ctx.combat_mut().cast = None;
        land_on(ctx, ability, victim);
    }
}

/// A shaped cast lands where it was aimed, whatever has become of its victim.
fn continue_shaped_cast<'a>(ctx: &mut ThinkCtx<'a>, ability: &'a Ability, cast: Cast) {
    let is_dashing = ctx.npc().is_dashing(ctx.now);
    if is_dashing && !continue_dash(ctx, ability) {
        start_cooldown(ctx, ability);
        cancel_cast(ctx, CancelReason::OutOfSight);
    } else if ctx.now >= cast.lands_at
        && (!is_dashing || has_arrived(ctx))
        && let Some(aim) = ctx.combat_mut().aim.take()
    {
        ctx.combat_mut().cast = None;
        land_shape(ctx, ability, cast.victim, &aim);
    }
}

pub fn interrupt_cast(ctx: &mut ThinkCtx) {
    if current_cast(ctx).is_some_and(|ability| ability.interruptible) {
        break_cast(ctx);
    }
}

/// Interrupts any cast. Unlike cancelling, this starts the ability's cooldown.
pub fn break_cast(ctx: &mut ThinkCtx) {
    if let Some(ability) = current_cast(ctx) {
        start_cooldown(ctx, ability);
        cancel_cast(ctx, CancelReason::Interrupted);
    }
}

pub fn cancel_cast(ctx: &mut ThinkCtx, why: CancelReason) {
    let (ability, now) = (current_cast(ctx), ctx.now);
    let Some(combat) = &mut ctx.npc_mut().combat else { return };
    let (cast, aim) = (combat.cast.take(), combat.aim.take());
    if let Some(aim) = aim {
        aim.dash.iter().for_each(|state| abort_dash(ctx, state, ability.and_then(Ability::dash)));
        ctx.mark_changed();
    }
    let Some((Cast { victim, .. }, ability)) = cast.zip(ability) else { return };
    let combat = ctx.combat_mut();
    combat.animation = Some(AbilityAnimation { ability: ability.name_hash, since: now, until: None });
    if ability.is_plain && why != CancelReason::Interrupted {
        // The plain attack's cooldown began with its wind-up, and a blow that is dodged costs none.
        combat.set_cooldown_end(ability.name_hash, now);
    }
    ctx.emit(GameEvent::AbilityCancelled { ability: Arc::clone(&ability.name), victim, why });
    ctx.mark_changed();
}

/// The part of a landing that does not depend on who is hit.
fn finish_cast<'a>(ctx: &mut ThinkCtx<'a>, ability: &'a Ability, victim: EntityRef) {
    if !ability.is_plain {
        start_cooldown(ctx, ability);
    }
    if ability.windup_ticks > 0 {
        leave_time_to_unstack(ctx, ability);
    }
    ctx.combat_mut().landed = Some(ability.name_hash);
    // For an instant plain attack on a player, `Event::AttackedPlayer` already reports everything.
    if !(ability.is_plain && ability.windup_ticks == 0 && victim.player().is_some()) {
        ctx.emit(GameEvent::AbilityLanded { ability: Arc::clone(&ability.name), victim });
    }
    ctx.queue_effects(&ability.effects);
}

fn land_on<'a>(ctx: &mut ThinkCtx<'a>, ability: &'a Ability, victim: TargetInfo) {
    finish_cast(ctx, ability, victim.entity);
    face_victim(ctx, &victim);
    extend_group_aggro(ctx, victim.entity);
    if let Some(projectile) = ability.projectile {
        shoot(ctx, ability, projectile, victim);
    } else {
        find_victims(ctx, ability, victim)
            .into_iter()
            .for_each(|entity| hurt(ctx, ability, entity, ctx.position));
    }
    help_chosen_member(ctx, ability, victim.entity);
}

fn land_shape<'a>(ctx: &mut ThinkCtx<'a>, ability: &'a Ability, victim: EntityRef, aim: &Aim) {
    finish_cast(ctx, ability, victim);
    // A charge has hit its victims on the way.
    if !matches!(ability.dash(), Some(Dash::Charge(_))) {
        strike_area(ctx, ability, &aim.area);
    }
    if !ability.has_helpful_shape() {
        help_chosen_member(ctx, ability, victim);
    }
    if let Some(linger) = ability.shaped.and_then(|shaped| shaped.linger) {
        start_lingering(ctx, ability, linger, aim);
    }
    ctx.mark_changed();
}

fn help_chosen_member(ctx: &mut ThinkCtx, ability: &Ability, chosen: EntityRef) {
    if !ability.selector.is_hostile()
        && let Some(member) = ctx.members().iter().position(|npc| npc.entity_ref() == chosen)
    {
        help_member(ctx, ability, member);
    }
}

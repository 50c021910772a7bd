//! Abilities, from the wind-up to the landing.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId};

use crate::defs::ability::Ability;
use crate::defs::control::CrowdControl;
use crate::defs::name_hash::NameHash;
use crate::output::{CancelReason, Event, GameEvent, ProjectileRequest};
use crate::rng::RngStream;
use crate::state::combat::{AbilityAnimation, Cast, CombatState};
use crate::state::extras::ProjectileState;
use crate::state::ids::EntityRef;
use crate::store::ghosts::NpcHit;
use crate::think::aiming::{choose_victim, find_victims};
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::engagement::engage;
use crate::think::flight::flight_heading;
use crate::think::health::heal;
use crate::think::perception::{TargetLookup, has_line_to, locate};
use crate::think::reach::{REACH_SLACK_M, can_reach};
use crate::think::threat::extend_group_aggro;

/// Clients are shown an ability for this long after it lands.
const FOLLOW_THROUGH_S: f32 = 0.5;
/// A hit that has not reached its victim in this long is dropped.
const HIT_EXPIRY_S: f32 = 2.0;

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
    });
    if is_free && ctx.npc().health < ability.below * ctx.full_health() {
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
    let (now, lands_at) = (ctx.now, ctx.now.after(ability.windup_ticks));
    let until = ability.animation.map(|_| lands_at.after(ctx.rules.rate.ticks(FOLLOW_THROUGH_S)));
    let combat = ctx.combat_mut();
    (combat.animation, combat.unreachable_deadline) =
        (Some(AbilityAnimation { ability: ability.name_hash, since: now, until }), None);
    ctx.mark_changed();
    if ability.is_plain {
        start_cooldown(ctx, ability);
    }
    if ability.windup_ticks == 0 {
        return land(ctx, ability, victim);
    }
    ctx.combat_mut().cast = Some(Cast { ability: ability.name_hash, victim: victim.entity, lands_at });
    ctx.emit(GameEvent::AbilityStarted {
        ability: Arc::clone(&ability.name),
        victim: victim.entity,
        lands_at,
    });
}

fn start_cooldown(ctx: &mut ThinkCtx, ability: &Ability) {
    let ready_at =
        ctx.now.after(ctx.rng(RngStream::Cooldown).keyed(ability.name_hash.0).ticks(ability.cooldown));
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
    let Some(ability) = current_cast(ctx) else {
        ctx.combat_mut().cast = None;
        return;
    };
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
        let is_glimpsed = ctx.target.is_some_and(|it| it.in_sight && it.info.entity == cast.victim)
            && ctx.env.nav.can_walk(ctx.position, victim.position.truncate(), 0.0);
        if !is_glimpsed || ctx.now >= cast.lands_at {
            cancel_cast(ctx, CancelReason::OutOfSight);
        }
    } else if !can_reach(ctx, ability, &victim, REACH_SLACK_M) {
        cancel_cast(ctx, CancelReason::OutOfRange);
    } else if ctx.now >= cast.lands_at {
        ctx.combat_mut().cast = None;
        land(ctx, ability, victim);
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
    let Some((Cast { victim, .. }, ability)) = combat.cast.take().zip(ability) else { return };
    combat.animation = Some(AbilityAnimation { ability: ability.name_hash, since: now, until: None });
    if ability.is_plain && why != CancelReason::Interrupted {
        // The plain attack's cooldown began with its wind-up, and a blow that is dodged costs none.
        combat.set_cooldown_end(ability.name_hash, now);
    }
    ctx.emit(GameEvent::AbilityCancelled { ability: Arc::clone(&ability.name), victim, why });
    ctx.mark_changed();
}

fn land<'a>(ctx: &mut ThinkCtx<'a>, ability: &'a Ability, victim: TargetInfo) {
    if !ability.is_plain {
        start_cooldown(ctx, ability);
    }
    ctx.combat_mut().landed = Some(ability.name_hash);
    extend_group_aggro(ctx, victim.entity);
    // For an instant plain attack on a player, `Event::AttackedPlayer` already reports everything.
    if !(ability.is_plain && ability.windup_ticks == 0 && victim.entity.player().is_some()) {
        ctx.emit(GameEvent::AbilityLanded { ability: Arc::clone(&ability.name), victim: victim.entity });
    }
    if let Some(projectile) = ability.projectile {
        shoot(ctx, ability, projectile, victim);
    } else {
        find_victims(ctx, ability, victim).into_iter().for_each(|entity| hurt(ctx, ability, entity));
    }
    if let (true, EntityRef::Npc(id, _)) =
        (ability.heal > 0.0 && !ability.selector.is_hostile(), victim.entity)
        && let Some(member) = ctx.members().iter().position(|npc| npc.id == id)
    {
        ctx.with_member(member, |ally| heal(ally, ability.heal * ally.full_health()));
    }
    ctx.queue_effects(&ability.effects);
}

fn hurt(ctx: &mut ThinkCtx, ability: &Ability, victim: EntityRef) {
    let (by, damage) = (ctx.npc().entity_ref(), ability.damage);
    match victim {
        EntityRef::Player(player) => {
            let (slot, ability) = (ctx.slot(), Arc::clone(&ability.name));
            ctx.out.events.push(Event::AttackedPlayer { slot, by, player, damage, ability });
        }
        EntityRef::Npc(id, life) => {
            let owner = ctx.npc().owner(ctx.rules);
            queue_hit(ctx, (id, life), damage, (Some(by), owner), controls_of(ctx, ability));
        }
    }
}

/// The ability's crowd control, with knockbacks directed away from the caster.
fn controls_of(ctx: &ThinkCtx, ability: &Ability) -> Vec<CrowdControl> {
    let from_caster = |&control: &CrowdControl| match control {
        CrowdControl::Knockback { distance_m, .. } => {
            CrowdControl::Knockback { from: ctx.position, distance_m }
        }
        other => other,
    };
    ability.controls.iter().map(from_caster).collect()
}

fn shoot(ctx: &mut ThinkCtx, ability: &Ability, archetype: u16, victim: TargetInfo) {
    let npc = ctx.npc();
    let projectile = ProjectileState {
        shooter: Some(npc.entity_ref()),
        credit: npc.owner(ctx.rules),
        aimed_at: Some(victim.entity),
        side: npc.archetype,
        ability: Arc::clone(&ability.name),
        damage: ability.damage,
        controls: controls_of(ctx, ability),
        climb: Some(
            (victim.position.z - ctx.feet().z) / victim.position.truncate().distance(ctx.position).max(0.1),
        ),
        swept_to: None,
    };
    let heading = (victim.position.truncate() - ctx.position).try_normalize().unwrap_or(flight_heading(ctx));
    let from = npc.motion.position(ctx.now);
    ctx.out.projectiles.push(ProjectileRequest { archetype, from, heading, projectile });
}

/// Queues a hit, which the hit pass numbers. `blamed` gains the victim's threat, and `owner` is the player who is credited.
pub fn queue_hit(
    ctx: &mut ThinkCtx,
    victim: (NpcId, u32),
    damage: f32,
    (blamed, owner): (Option<EntityRef>, Option<PlayerId>),
    controls: Vec<CrowdControl>,
) {
    let (attacker, expires_at) = ((ctx.npc().id, ctx.npc().life), ctx.after(HIT_EXPIRY_S));

    ctx.out.hits.push(NpcHit { attacker, number: 0, expires_at, victim, damage, owner, blamed, controls });
}

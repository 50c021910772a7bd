//! Hits and healing, and the threat and alerts that they raise.

use throng_spatial::{PlayerId, Tick};

use crate::actions::Stance;
use crate::defs::archetype::{Archetype, Leash};
use crate::outcome::Refusal;
use crate::state::ids::EntityRef;
use crate::think::context::ThinkCtx;
use crate::think::engagement::is_unkillable;
use crate::think::lifecycle::die;

pub fn check_vulnerable(ctx: &ThinkCtx) -> Result<(), Refusal> {
    match ctx.archetype {
        Archetype { projectile: Some(_), .. } => Err(Refusal::Immune("it is a projectile")),
        Archetype { leash: Leash { resets: true, .. }, .. } if ctx.npc().is_evading() => {
            Err(Refusal::Immune("it is evading"))
        }
        _ => Ok(()),
    }
}

/// Adds to an opponent's threat, which never falls below 0, and keeps the opponent at any distance for a while.
pub fn add_threat(ctx: &mut ThinkCtx, entity: EntityRef, more: f32) {
    let (now, until) = (ctx.now, ctx.now.after(ctx.archetype.alert_ticks));
    let is_own = entity == ctx.npc().entity_ref()
        || entity.player().is_some_and(|it| Some(it) == ctx.npc().owner(ctx.rules));
    if is_own || ctx.npc().stance(ctx.rules) == Stance::Returning {
        return;
    }
    let threat = ctx.combat_mut().threat(entity, now);
    threat.amount = (threat.amount + more).clamp(0.0, f32::MAX);
    threat.aggro_until = threat.aggro_until.max(until);
}

/// Alerts the group to an opponent. The members' brains decide what follows, so this cancels no stun and no fleeing.
pub fn alert(ctx: &mut ThinkCtx, entity: EntityRef, wake_at: Tick) {
    for member in 0..ctx.members().len() {
        let (npc, now) = (&ctx.members()[member], ctx.now);
        if npc.is_alive() && npc.stance(ctx.rules) != Stance::Returning {
            ctx.with_member(member, |ally| {
                let (alerted_until, combat) = (now.after(ally.archetype.alert_ticks), ally.combat_mut());
                combat.newly_alerted |= now >= std::mem::replace(&mut combat.alerted_until, alerted_until);
                add_threat(ally, entity, 0.0);
                ally.wake_by(wake_at);
            });
        }
    }
}

/// Alerts the group to `attacker`, and renews every member's leash.
pub fn alert_group(ctx: &mut ThinkCtx, attacker: EntityRef) {
    let (now, rules) = (ctx.now, ctx.rules);
    alert(ctx, attacker, now);
    for npc in ctx.members_mut() {
        let renewed_until = now.after(npc.archetype(rules).leash.renew_ticks);
        if let Some(combat) = &mut npc.combat {
            (combat.renewed_until, combat.is_helper) = (renewed_until, false);
        }
    }
}

/// Applies damage and its threat. `credit` is the attacking player, or the attacker's owner.
pub fn apply_damage(
    ctx: &mut ThinkCtx,
    damage: f32,
    threat: f32,
    attacker: Option<EntityRef>,
    credit: Option<PlayerId>,
) {
    let health = ctx.npc().health;
    let is_unkillable = attacker.is_some() && is_unkillable(ctx) || ctx.env.deaths_blocked;
    let left = if damage < health {
        health - damage
    } else if is_unkillable {
        health.min(1.0)
    } else {
        0.0
    };
    let (combat, owner) =
        (ctx.combat_mut(), credit.filter(|&player| attacker != Some(EntityRef::Player(player))));
    combat.heaviest_hit = combat.heaviest_hit.max(damage);
    if left < health {
        combat.credit(attacker, owner, health - left);
    }
    if let Some(attacker) = attacker {
        add_threat(ctx, attacker, threat);
        alert_group(ctx, attacker);
    }
    if left == 0.0 {
        return die(ctx, attacker, credit);
    }
    ctx.npc_mut().health = left;
    ctx.mark_changed();
    ctx.wake_by(ctx.now);
}

pub fn heal(ctx: &mut ThinkCtx, amount: f32) {
    let (full, npc) = (ctx.archetype.health, ctx.npc_mut());
    if npc.is_alive() {
        npc.health = (npc.health + amount).min(full);
        if let Some(combat) = npc.combat.as_mut().filter(|_| npc.health == full) {
            combat.damage_shares.clear();
        }
        ctx.mark_changed();
        ctx.wake_by(ctx.now.after(1));
    }
}

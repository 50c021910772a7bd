//! Hits and healing, and the threat and alerts that they raise.

use throng_spatial::PlayerId;

use crate::defs::archetype::{Archetype, Leash};
use crate::outcome::Refusal;
use crate::state::ids::EntityRef;
use crate::think::context::ThinkCtx;
use crate::think::engagement::is_unkillable;
use crate::think::lifecycle::die;
use crate::think::threat::{add_threat, alert};

pub fn check_vulnerable(ctx: &ThinkCtx) -> Result<(), Refusal> {
    match ctx.archetype {
        Archetype { projectile: Some(_), .. } => Err(Refusal::Immune("it is a projectile")),
        Archetype { leash: Leash { resets: true, .. }, .. } if ctx.npc().is_evading() => {
            Err(Refusal::Immune("it is evading"))
        }
        _ => Ok(()),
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

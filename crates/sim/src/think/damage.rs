//! Damage, the threat and alerts that it raises, and death.

use throng_spatial::PlayerId;

use crate::defs::modifier::Stat;
use crate::output::Event;
use crate::state::ids::EntityRef;
use crate::think::context::ThinkCtx;
use crate::think::lifecycle::{dismiss_summons, end_life};
use crate::think::links::fall_off_link;
use crate::think::locomotion::stand;
use crate::think::reachability::is_unkillable;
use crate::think::script::apply_effects;
use crate::think::threat::{add_threat, alert};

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
    let (health, protection) = (ctx.npc().health, ctx.npc().protection(ctx.rules));
    let damage = if protection.invulnerable { 0.0 } else { ctx.stat(Stat::DamageTaken, damage) };
    let is_unkillable = attacker.is_some() && is_unkillable(ctx) || ctx.env.deaths_blocked;
    let left = if damage < health {
        health - damage
    } else if is_unkillable {
        health.min(1.0)
    } else {
        0.0
    };
    let left = left.max(health.min(protection.health_floor * ctx.full_health()));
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

/// `credit` is the killer, or the killer's owner.
pub fn die(ctx: &mut ThinkCtx, killer: Option<EntityRef>, credit: Option<PlayerId>) {
    fall_off_link(ctx);
    stand(ctx);
    let before = ctx.npc().replicated_state(ctx.rules);
    let mut damage_shares = std::mem::take(&mut ctx.combat_mut().damage_shares);
    damage_shares.sort_by(|a, b| b.damage.total_cmp(&a.damage));
    ctx.out.events.push(Event::Died { slot: ctx.slot(), killer, credit, damage_shares, before });
    ctx.npc_mut().health = 0.0;
    dismiss_summons(ctx);
    apply_effects(ctx, &ctx.archetype.script.on_death);
    end_life(ctx);
    for member in 0..ctx.members().len() {
        let npc = &ctx.members()[member];
        if npc.is_alive() && !npc.archetype(ctx.rules).script.on_ally_death.is_empty() {
            ctx.with_member(member, |ally| apply_effects(ally, &ally.archetype.script.on_ally_death));
        }
    }
}

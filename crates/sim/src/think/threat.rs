//! Threat: which opponents an NPC keeps, and which of them is its target.

use throng_spatial::Tick;

use crate::defs::task::Stance;
use crate::state::combat::Threat;
use crate::state::ids::EntityRef;
use crate::think::aiming::is_beyond_range;
use crate::think::context::{CurrentTarget, TargetInfo, ThinkCtx};
use crate::think::perception::{TargetLookup, find_nearest_enemy, has_line_to, is_in_sight_range, locate};

/// How long an NPC keeps an opponent that is unknown to the region, as opponents are just after a handoff or takeover.
pub const UNKNOWN_TARGET_GRACE_S: f32 = 1.0;
/// How far chasing extends `aggro_until`. It outlasts a pause in a chase, and is short enough that a new hit gives a
/// later deadline.
const CHASE_AGGRO_S: f32 = 2.5;
/// `aggro_until` is extended only when this much is left, so that most ticks of a chase change nothing.
const CHASE_AGGRO_RENEW_S: f32 = 1.5;

/// Updates the threats and chooses a target. Returns false while the NPC should wait for a target that is unknown
/// to the region.
#[inline]
pub fn find_target(ctx: &mut ThinkCtx, stance: Stance) -> bool {
    if stance == Stance::Returning {
        return true;
    }
    if ctx.combat().is_some_and(|combat| !combat.threats.is_empty()) {
        update_threats(ctx);
        let is_free = ctx.archetype.prefers_nearest
            && ctx.npc().order_kind().is_none()
            && ctx.combat().is_some_and(|combat| ctx.now >= combat.taunted_until);
        if let Some(combat) = ctx.combat().filter(|combat| combat.target.is_some() && !is_free) {
            return ctx.target.is_some() || combat.heaviest_hit > 0.0 || combat.status.next_end().is_some();
        }
    }
    if let Some(info) = find_nearest_enemy(ctx) {
        let (now, combat) = (ctx.now, ctx.combat_mut());
        (combat.threat(info.entity, now).seen_until, combat.target) = (Tick::NEVER, Some(info.entity));
        ctx.target = Some(CurrentTarget { info, in_sight: true });
    }
    true
}

/// Keeps a target that provoked the NPC a little longer, so that the alert does not expire during a long detour.
pub fn extend_aggro(ctx: &mut ThinkCtx) {
    let target =
        ctx.combat().and_then(|it| it.threats.iter().find(|threat| Some(threat.entity) == it.target));
    if target.is_some_and(|threat| ctx.now >= aggro_renewal_at(ctx, threat)) {
        let until = ctx.after(CHASE_AGGRO_S);
        ctx.combat_mut().extend_target_aggro(until);
    }
}

pub fn aggro_renewal_at(ctx: &ThinkCtx, threat: &Threat) -> Tick {
    Tick(threat.aggro_until.0.saturating_sub(ctx.rules.rate.ticks(CHASE_AGGRO_RENEW_S).into()))
}

/// Extends the other members' aggro on `victim`, so that a member held up far behind keeps the target being
/// attacked.
pub fn extend_group_aggro(ctx: &mut ThinkCtx, victim: EntityRef) {
    let until = ctx.now.after(ctx.archetype.alert_ticks);
    for member in ctx.other_members() {
        let combat = ctx.members_mut()[member].combat.as_mut();
        if let Some(combat) = combat.filter(|combat| combat.target == Some(victim)) {
            combat.extend_target_aggro(until);
        }
    }
}

/// Drops the opponents that the NPC has lost, and chooses a target among the rest.
fn update_threats(ctx: &mut ThinkCtx) {
    let (now, combat) = (ctx.now, ctx.combat_mut());
    let (mut threats, old, is_taunted) =
        (std::mem::take(&mut combat.threats), combat.target, now < combat.taunted_until);
    let ordered = ctx.npc().ordered_victim();
    let (mut kept, mut best) = (None, None::<(Threat, Option<TargetInfo>)>);
    threats.retain(|threat| {
        let Some(info) = check_threat(ctx, threat) else { return false };
        if Some(threat.entity) == ordered.or(old) {
            kept = Some((*threat, info));
        } else if best.is_none_or(|(best, _)| outranks(threat, &best, 0.0, now)) {
            best = Some((*threat, info));
        }
        true
    });
    let chosen = match (kept, best) {
        (Some((kept, _)), Some((rival, Some(_))))
            if ordered.is_none()
                && !is_taunted
                && outranks(&rival, &kept, ctx.archetype.threat_margin, now) =>
        {
            best
        }
        _ => kept.or(best),
    };
    let info = chosen.and_then(|(_, info)| info);
    ctx.target = info.map(|info| CurrentTarget { info, in_sight: has_line_to(ctx, info.position) });
    let combat = ctx.combat_mut();
    (combat.threats, combat.target) = (threats, chosen.map(|(threat, _)| threat.entity));
    if kept.is_none() {
        combat.taunted_until = Tick(0);
    }
}

/// `None` if the threat is to be dropped, and `Some(None)` while the opponent is unknown to the region.
fn check_threat(ctx: &ThinkCtx, threat: &mut Threat) -> Option<Option<TargetInfo>> {
    let info = match locate(ctx, threat.entity, threat.since) {
        TargetLookup::Known(info)
            if info.entity.player().is_none_or(|it| Some(it) != ctx.npc().owner(ctx.rules)) =>
        {
            info
        }
        TargetLookup::Unknown => {
            return (ctx.now < *threat.unknown_deadline.get_or_insert(ctx.after(UNKNOWN_TARGET_GRACE_S)))
                .then_some(None);
        }
        TargetLookup::Known(_) | TargetLookup::Gone | TargetLookup::Dead => return None,
    };
    threat.unknown_deadline = None;
    let is_near = is_in_sight_range(ctx.archetype, ctx.position, &info);
    let is_kept = if threat.aggro_until > Tick(0) {
        let is_in_reach = |ability| !is_beyond_range(ability, ctx.position, info.position);
        ctx.now < threat.aggro_until || is_near || ctx.archetype.main_ability().is_some_and(is_in_reach)
    } else {
        threat.seen_until = if has_line_to(ctx, info.position) {
            Tick::NEVER
        } else {
            threat.seen_until.min(ctx.now.after(ctx.archetype.alert_ticks.saturating_sub(1)))
        };
        is_near && ctx.now < threat.seen_until
    };
    is_kept.then_some(Some(info))
}

/// Whether `rival` replaces `holder` as the target. If neither has threat, the one that provoked the NPC last wins.
fn outranks(rival: &Threat, holder: &Threat, margin: f32, now: Tick) -> bool {
    match (now < rival.deprioritized_until, now < holder.deprioritized_until) {
        (false, true) => true,
        (true, false) => false,
        _ if rival.amount == 0.0 && holder.amount == 0.0 => rival.aggro_until > holder.aggro_until,
        _ => rival.amount > holder.amount * (1.0 + margin),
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

pub fn clear_threats(ctx: &mut ThinkCtx) {
    ctx.target = None;
    if let Some(combat) = &mut ctx.npc_mut().combat {
        combat.clear_threats();
    }
}

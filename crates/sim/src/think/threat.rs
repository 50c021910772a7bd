//! Threat: which opponents an NPC keeps, and which of them is its target.

use throng_spatial::Tick;

use crate::defs::task::{Movement, Stance};
use crate::state::combat::{CombatState, Sighting, Threat};
use crate::state::ids::EntityRef;
use crate::think::acquisition::{find_enemy, find_enemy_heavier_than};
use crate::think::context::{CurrentTarget, TargetInfo, ThinkCtx};
use crate::think::perception::{
    TargetLookup, has_line_to, is_in_keeping_range, last_seen_position, locate, perceives,
};
use crate::think::reach::{REACH_SLACK_M, is_in_range, is_melee, main_reach_m};
use crate::think::reachability::{can_get_at, request_access};

/// How long an NPC keeps an opponent that is unknown to the region, as opponents are just after a handoff or takeover.
pub const UNKNOWN_TARGET_GRACE_S: f32 = 1.0;
/// How far chasing extends `aggro_until`. It outlasts a pause in a chase, and is short enough that a new hit gives a
/// later deadline.
const CHASE_AGGRO_S: f32 = 2.5;
/// `aggro_until` is extended only when this much is left, so that most ticks of a chase change nothing.
const CHASE_AGGRO_RENEW_S: f32 = 1.5;
/// How often an NPC that is kept from its target looks for another enemy.
const SWITCH_EVERY_S: f32 = 0.5;
/// How long the target that an NPC gave up then ranks below other opponents.
const SWITCHED_FOR_S: f32 = 10.0;
/// An opponent with no threat replaces another only by provoking the NPC this much later, so that two attackers who take
/// turns do not spin the NPC round.
const LATEST_MARGIN_S: f32 = 1.5;
/// Weights compare opponents as if each had this fraction of the NPC's full health as further threat. Otherwise any
/// scratch would outweigh an enemy that has yet to strike.
const BASE_THREAT_SHARE: f32 = 0.1;
/// A target in range stays in sight for this long behind a screen or a rise, since a target that walks along a hedge is
/// hidden and shown several times a second. A shooter allows as long for a wall, or it would edge round a corner, and
/// raise its bow at each step. No blow lands without a line of sight.
const GLIMPSE_S: f32 = 0.5;

/// Updates the threats and chooses a target. Returns false while the NPC should wait for a target that is unknown
/// to the region.
#[inline]
pub fn find_target(ctx: &mut ThinkCtx, stance: Stance) -> bool {
    if stance == Stance::Returning {
        return true;
    }
    let old_target = ctx.npc().target();
    if ctx.combat().is_some_and(|combat| !combat.threats.is_empty()) {
        update_threats(ctx);
    }
    let is_held =
        ctx.npc().order_kind().is_some() || ctx.combat().is_some_and(|combat| ctx.now < combat.taunted_until);
    match (ctx.npc().target(), ctx.target) {
        (None, _) => {
            if let Some(enemy) = find_enemy(ctx, None) {
                acquire(ctx, enemy);
                old_target.into_iter().for_each(|old| remember_both_hunters(ctx, old, enemy.entity));
            }
        }
        _ if is_held => {}
        (_, Some(target)) if is_kept_from(ctx, &target) => switch_to_reachable_enemy(ctx, &target.info),
        (_, Some(target)) if !ctx.archetype.target_weights.is_empty() && is_time_to_switch(ctx) => {
            switch_to_heavier_enemy(ctx, &target.info)
        }
        _ if ctx.archetype.prefers_nearest => switch_to_nearest_enemy(ctx),
        _ => {}
    }
    let Some(combat) = ctx.combat() else { return true };
    let is_waiting = combat.target.is_some()
        && ctx.target.is_none()
        && combat.heaviest_hit == 0.0
        && combat.status.next_end().is_none()
        && combat.shapes().next().is_none();
    let was_in_range = combat.in_range && combat.target == old_target;
    let in_range =
        ctx.target.is_some_and(|target| target.in_sight && is_in_range(ctx, &target.info, was_in_range));
    ctx.target.iter_mut().for_each(|target| target.in_range = in_range);
    ctx.combat_mut().in_range = in_range;
    !is_waiting
}

/// Makes an enemy the target. An enemy that the NPC knows of without seeing it, as a pet knows of its owner's attacker,
/// counts as having provoked the NPC.
fn acquire(ctx: &mut ThinkCtx, enemy: TargetInfo) {
    let (now, was_enemy) = (ctx.now, ctx.rules.is_enemy(ctx.archetype.faction, enemy.faction));
    if ctx.npc().owner(ctx.rules).is_some() && !perceives(ctx, enemy) {
        add_threat(ctx, enemy.entity, 0.0);
    }
    let (in_sight, combat) = (has_line_to(ctx, enemy.position), ctx.combat_mut());
    let threat = combat.threat(enemy.entity, now);
    (threat.seen_until, threat.was_enemy, threat.deprioritized_until) = (Tick::NEVER, was_enemy, Tick(0));
    threat.sighting = if in_sight { Sighting::Seen } else { Sighting::Revealed };
    combat.target = Some(enemy.entity);
    ctx.target = Some(CurrentTarget { info: enemy, in_sight, in_range: false });
}

/// Keeps both enemies of an NPC that has outrun one only to meet another, or it would run to and fro between the two.
fn remember_both_hunters(ctx: &mut ThinkCtx, old: EntityRef, new: EntityRef) {
    if ctx.movement() == Movement::Escape
        && let TargetLookup::Known(info) = locate(ctx, old, ctx.now)
        && ctx.rules.is_enemy(ctx.archetype.faction, info.faction)
        && has_line_to(ctx, info.position)
    {
        add_threat(ctx, old, 0.0);
        add_threat(ctx, new, 0.0);
    }
}

/// Switches to a nearer enemy, unless the two are about as near as each other.
fn switch_to_nearest_enemy(ctx: &mut ThinkCtx) {
    let (seen, position) = (ctx.target.filter(|target| target.in_sight), ctx.feet());
    let limit_m = seen.map_or(f32::INFINITY, |it| {
        it.info.position.distance(position) / (1.0 + ctx.archetype.threat_margin)
    });
    let (archetype, least) =
        (ctx.archetype, seen.map_or(0.0, |it| ctx.archetype.target_weight(it.info.faction)));
    let is_better = |it: &TargetInfo| {
        it.position.distance(position) < limit_m && archetype.target_weight(it.faction) >= least
    };
    if let Some(enemy) = find_enemy(ctx, ctx.npc().target()).filter(is_better) {
        acquire(ctx, enemy);
    }
}

/// Switches to an enemy whose weight alone outranks the target.
fn switch_to_heavier_enemy(ctx: &mut ThinkCtx, target: &TargetInfo) {
    let (archetype, base) = (ctx.archetype, BASE_THREAT_SHARE * ctx.full_health());
    let threat = ctx.combat().and_then(CombatState::target_threat).map_or(0.0, |threat| threat.amount);
    let least =
        archetype.target_weight(target.faction) * (1.0 + threat / base) * (1.0 + archetype.threat_margin);
    if let Some(enemy) =
        find_enemy_heavier_than(ctx, Some(target.entity), least).filter(|it| !was_given_up(ctx, it))
    {
        acquire(ctx, enemy);
    }
}

fn was_given_up(ctx: &ThinkCtx, enemy: &TargetInfo) -> bool {
    let mut threats = ctx.combat().into_iter().flat_map(|combat| &combat.threats);
    threats.any(|threat| threat.entity == enemy.entity && ctx.now < threat.deprioritized_until)
}

fn is_time_to_switch(ctx: &ThinkCtx) -> bool {
    ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(SWITCH_EVERY_S)) == ctx.now
}

/// Whether the NPC should look for another enemy now, because a crowd, a gap or a wall keeps it from its target.
fn is_kept_from(ctx: &ThinkCtx, target: &CurrentTarget) -> bool {
    let is_kept = |combat: &CombatState| {
        !combat.in_range
            && (!target.in_sight
                && combat
                    .target_threat()
                    .is_some_and(|it| !it.is_provoked() || matches!(it.sighting, Sighting::Searching(_)))
                || ctx.now <= combat.yielding_until
                || combat.target_threat().is_some_and(|threat| ctx.now < threat.deprioritized_until))
    };
    ctx.combat().is_some_and(is_kept) && is_time_to_switch(ctx)
}

fn switch_to_reachable_enemy(ctx: &mut ThinkCtx, target: &TargetInfo) {
    let Some(enemy) = find_enemy(ctx, Some(target.entity)) else { return };
    let is_queuing = ctx.combat().is_some_and(|combat| ctx.now <= combat.yielding_until);
    let ring_m = main_reach_m(ctx.rules, ctx.archetype, &enemy);

    let is_farther = enemy.position.distance(ctx.feet()) >= target.position.distance(ctx.feet());
    let is_running_away = ctx.movement() == Movement::Escape;
    if is_running_away && is_farther
        || was_given_up(ctx, &enemy) && (is_running_away || ctx.target.is_some_and(|it| it.in_sight))
    {
        return;
    }
    if !is_queuing
        || ctx.env.avoidance.has_room_round(
            enemy.entity,
            ctx.env.nav.place_under(enemy.position),
            ring_m,
            ctx.archetype.radius_m,
        )
    {
        let until = ctx.after(SWITCHED_FOR_S);
        ctx.combat_mut()
            .target_threat_mut()
            .into_iter()
            .for_each(|threat| threat.deprioritized_until = until);
        acquire(ctx, enemy);
        if is_running_away {
            // Otherwise the NPC would forget this enemy after a few steps, and run straight back to it.
            add_threat(ctx, enemy.entity, 0.0);
        }
    }
}

/// Keeps a target that provoked the NPC a little longer, so that the alert does not expire during a long detour.
pub fn extend_aggro(ctx: &mut ThinkCtx) {
    let target = ctx.combat().and_then(CombatState::target_threat);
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
            combat.target_threat_mut().into_iter().for_each(Threat::reveal);
        }
    }
}

/// Drops the opponents that the NPC has lost, and chooses a target among the rest.
fn update_threats(ctx: &mut ThinkCtx) {
    let (now, combat) = (ctx.now, ctx.combat_mut());
    let (mut threats, old, is_taunted) =
        (std::mem::take(&mut combat.threats), combat.target, now < combat.taunted_until);
    let ordered = ctx.npc().ordered_victim();
    let was_in_range = ctx.combat().is_some_and(|combat| combat.in_range);
    let (mut kept, mut best) = (None, None::<(Threat, Option<CurrentTarget>)>);
    threats.retain(|threat| {
        if is_taunted && Some(threat.entity) == old {
            threat.reveal();
        }
        let Some(info) = check_threat(ctx, threat, Some(threat.entity) == old) else { return false };
        if Some(threat.entity) == ordered.or(old) {
            kept = Some((*threat, info));
        } else if best.is_none_or(|best| outranks(ctx, (*threat, info), best, (0.0, 0))) {
            best = Some((*threat, info));
        }
        true
    });
    let margins = (ctx.archetype.threat_margin, ctx.rules.rate.ticks(LATEST_MARGIN_S));
    let may_switch =
        |(kept, current): (Threat, Option<CurrentTarget>), rival: Threat, other: CurrentTarget| {
            let sees_current = current.is_some_and(|it| it.in_sight);
            // An NPC that is striking its target leaves it only for more threat, more weight or a later provocation.
            let is_busy = was_in_range
                && rival.amount <= kept.amount
                && rival.aggro_until <= kept.aggro_until
                && weight_of(ctx, Some(other)) <= weight_of(ctx, current);
            let is_drawn_away =
                !sees_current || !ctx.archetype.prefers_nearest && (other.in_sight || rival.amount > 0.0);
            // Otherwise an NPC that can get at neither opponent would turn from one to the other.
            let was_given_up = sees_current && now < rival.deprioritized_until;
            ordered.is_none()
                && !is_taunted
                && !is_busy
                && !was_given_up
                && is_drawn_away
                && outranks(ctx, (rival, Some(other)), (kept, current), margins)
        };
    let chosen = match (kept, best) {
        (Some(kept), Some((rival, Some(other))))
            if may_switch(kept, rival, other) && may_return_to(ctx, &rival, &other.info) =>
        {
            best
        }
        _ => kept.or(best),
    };
    ctx.target = chosen.and_then(|(_, target)| target);
    let combat = ctx.combat_mut();
    (combat.threats, combat.target) = (threats, chosen.map(|(threat, _)| threat.entity));
    if kept.is_none() {
        combat.taunted_until = Tick(0);
    }
}

/// Whether the NPC may turn to a rival. A rival that the NPC has given up before must first be found reachable, or the NPC
/// would turn round every few seconds only to find out again that it is not.
fn may_return_to(ctx: &mut ThinkCtx, rival: &Threat, info: &TargetInfo) -> bool {
    let is_target_reachable = ctx.combat().is_some_and(|combat| combat.unreachable_deadline.is_none());
    if rival.deprioritized_until == Tick(0) || !is_target_reachable {
        return true;
    }
    can_get_at(ctx, info).unwrap_or_else(|| {
        request_access(ctx, info);
        false
    })
}

/// Updates what the NPC knows of an opponent. `None` if the threat is to be dropped, and `Some(None)` while the opponent
/// is unknown to the region.
fn check_threat(ctx: &ThinkCtx, threat: &mut Threat, is_target: bool) -> Option<Option<CurrentTarget>> {
    let mut info = match locate(ctx, threat.entity, threat.since) {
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
    let is_enemy = ctx.rules.is_enemy(ctx.archetype.faction, info.faction);
    if std::mem::replace(&mut threat.was_enemy, is_enemy) && !is_enemy && threat.amount == 0.0 {
        return None;
    }
    let is_being_struck = || {
        is_target
            && ctx.combat().is_some_and(|combat| combat.in_range)
            && info.stealth == 0.0
            && info.position.distance(ctx.feet())
                <= main_reach_m(ctx.rules, ctx.archetype, &info) + REACH_SLACK_M
    };
    let is_near = is_in_keeping_range(ctx.sight_m(), ctx.feet(), &info) || is_being_struck();
    let is_on_detour =
        || is_target && ctx.npc().path.as_ref().is_some_and(|path| path.target_height_m.is_some());
    if !is_near && !threat.is_provoked() && threat.sighting == Sighting::Seen && !is_on_detour() {
        return None;
    }
    let has_line = (is_near || threat.is_provoked()) && has_line_to(ctx, info.position);
    let in_sight = has_line
        || threat.sighting == Sighting::Seen
            && ctx.now < threat.seen_until
            && is_being_struck()
            && (ctx.archetype.main_ability().is_some_and(|ability| !is_melee(ability))
                || ctx.env.nav.is_way_open(ctx.place(), ctx.env.nav.place_under(info.position)));
    if has_line {
        (threat.sighting, threat.seen_until) = (Sighting::Seen, Tick::NEVER);
    } else if in_sight {
        threat.seen_until = threat.seen_until.min(ctx.after(GLIMPSE_S));
    } else if let Sighting::Lost(position) | Sighting::Searching(position) = threat.sighting {
        info.position = position;
    } else {
        if threat.sighting == Sighting::Seen {
            info.position = last_seen_position(ctx, &info);
        }
        (threat.sighting, threat.seen_until) =
            (Sighting::Lost(info.position), ctx.now.after(ctx.archetype.alert_ticks));
    }
    let is_within_reach =
        || info.position.distance(ctx.feet()) <= main_reach_m(ctx.rules, ctx.archetype, &info);
    let is_kept = ctx.now < threat.aggro_until
        || if in_sight { is_near || is_within_reach() } else { ctx.now < threat.seen_until };
    is_kept.then_some(Some(CurrentTarget { info, in_sight, in_range: false }))
}

/// Whether `rival` replaces `holder` as the target. If neither has threat, the latest to provoke the NPC wins. The rival
/// must lead by a margin: a fraction of the holder's threat, or a number of ticks.
fn outranks(
    ctx: &ThinkCtx,
    (rival, rival_info): (Threat, Option<CurrentTarget>),
    (holder, holder_info): (Threat, Option<CurrentTarget>),
    (margin, margin_ticks): (f32, u32),
) -> bool {
    let (rival_weight, holder_weight) = (weight_of(ctx, rival_info), weight_of(ctx, holder_info));
    match (ctx.now < rival.deprioritized_until, ctx.now < holder.deprioritized_until) {
        (false, true) => true,
        (true, false) => false,
        _ if rival_weight != holder_weight && holder_info.is_some() => {
            let base = BASE_THREAT_SHARE * ctx.full_health();
            rival_weight * (rival.amount + base) > holder_weight * (holder.amount + base) * (1.0 + margin)
        }
        _ if rival.amount == 0.0 && holder.amount == 0.0 => {
            rival.aggro_until > holder.aggro_until.after(margin_ticks)
        }
        _ => rival.amount > holder.amount * (1.0 + margin),
    }
}

fn weight_of(ctx: &ThinkCtx, opponent: Option<CurrentTarget>) -> f32 {
    opponent.map_or(1.0, |opponent| ctx.archetype.target_weight(opponent.info.faction))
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
    threat.reveal();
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

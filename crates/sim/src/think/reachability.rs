//! Whether an NPC can get at an enemy: whether an acceptable path leads to a place from which it could strike.

use throng_spatial::Vec3;

use crate::approach::Approach;
use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;
use crate::state::combat::{Access, CombatState, Sighting};
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::engagement::{has_leash, is_past_leash};
use crate::think::home::home_position;
use crate::think::locomotion::is_movement_blocked;
use crate::think::perception::{floors_apart_m, is_on_same_level};
use crate::think::reach::{REACH_SLACK_M, main_reach_m};

/// How long an unreachable target ranks below other opponents.
const DEPRIORITIZE_S: f32 = 2.0;
/// How long the answer of a path search about an enemy is trusted.
const ACCESS_TRUSTED_S: f32 = 3.0;
/// An NPC aims for a place this much inside its reach, which allows for the rounding of positions.
const REACH_MARGIN_M: f32 = 0.15;

/// The NPC's way to within `reach_m` of a target.
pub fn approach_to(ctx: &ThinkCtx, target: Vec3, reach_m: f32) -> Approach {
    let leash_m = if has_leash(ctx) { ctx.archetype.leash_m } else { f32::INFINITY };
    Approach {
        from: ctx.npc().footing(ctx.now),
        target,
        target_place: ctx.env.nav.place_under(target),
        reach_m,
        home: home_position(ctx),
        leash_m,
        may_leave_leash: true,
    }
}

/// How near the NPC tries to get to an enemy.
#[inline]
pub fn approach_reach_m(rules: &Rules, archetype: &Archetype, enemy: &TargetInfo) -> f32 {
    main_reach_m(rules, archetype, enemy) - REACH_MARGIN_M
}

/// Whether an enemy's height alone keeps the NPC from striking it.
pub fn is_too_high_or_low(ctx: &ThinkCtx, enemy: &TargetInfo) -> bool {
    !is_on_same_level(ctx, enemy.position)
        || floors_apart_m(ctx, enemy.position).min(enemy.position.distance(ctx.feet()))
            > main_reach_m(ctx.rules, ctx.archetype, enemy)
}

/// Whether the NPC can get at an enemy. `None` until a search has been made, which [`request_access`] asks for. An NPC
/// that never goes after anyone, such as a deer or a turret, has nothing to find out.
pub fn can_get_at(ctx: &ThinkCtx, enemy: &TargetInfo) -> Option<bool> {
    let (archetype, nav) = (ctx.archetype, &ctx.env.nav);
    if !archetype.role.pursues || archetype.run.0 == 0 || !archetype.is_armed() {
        return Some(true);
    } else if is_too_high_or_low(ctx, enemy) {
        return Some(false);
    }
    let approach = approach_to(ctx, enemy.position, approach_reach_m(ctx.rules, archetype, enemy));
    if nav.can_strike(ctx.feet(), enemy.position, approach.reach_m + REACH_MARGIN_M)
        || approach.straight_place(nav, ctx.walker()).is_some()
    {
        return Some(true);
    } else if !nav.has_walls() {
        return Some(false);
    }
    let known =
        ctx.combat()?.access.iter().find(|access| access.entity == enemy.entity && ctx.now < access.until);
    known.map(|access| access.is_open)
}

/// As [`can_get_at`], for an enemy that has not provoked the NPC. The NPC then has to stay within its leash.
pub fn is_worth_attacking(ctx: &ThinkCtx, enemy: &TargetInfo) -> Option<bool> {
    let reach_m = main_reach_m(ctx.rules, ctx.archetype, enemy);
    let is_too_far = ctx.archetype.role.pursues
        && ctx.archetype.is_armed()
        && (ctx.env.nav.place_under(enemy.position).distance(home_position(ctx))
            > ctx.archetype.leash_m + reach_m - REACH_SLACK_M
            || is_past_leash(ctx.archetype, home_position(ctx), ctx.place()))
        && has_leash(ctx);
    if is_too_far { Some(false) } else { can_get_at(ctx, enemy) }
}

pub fn request_access(ctx: &mut ThinkCtx, enemy: &TargetInfo) {
    let approach = approach_to(ctx, enemy.position, approach_reach_m(ctx.rules, ctx.archetype, enemy));
    let may_leave_leash = ctx.npc().target() == Some(enemy.entity);
    ctx.out.access_checks.push((ctx.slot(), enemy.entity, Approach { may_leave_leash, ..approach }));
}

pub fn remember_access(ctx: &mut ThinkCtx, entity: EntityRef, is_open: bool) {
    let (now, until, known) = (ctx.now, ctx.after(ACCESS_TRUSTED_S), &mut ctx.combat_mut().access);
    known.retain(|access| access.entity != entity && now < access.until);
    known.truncate(CombatState::MAX_REMEMBERED - 1);
    known.insert(0, Access { entity, is_open, until });
    ctx.wake_by(now.after(1));
}

/// Updates the unreachable timer of an NPC that is under attack and is not going after its target, as when it is stunned
/// or fleeing. A chase finds out for itself.
pub fn check_target_reachable(ctx: &mut ThinkCtx) {
    let (Some(target), Some(combat)) = (ctx.target, ctx.combat()) else { return };
    let is_chasing =
        (ctx.movement().is_pursuit() || ctx.npc().ordered_victim().is_some()) && !is_movement_blocked(ctx);
    let matters = combat.heaviest_hit > 0.0
        || !is_chasing && (combat.unreachable_deadline.is_some() || ctx.now < combat.alerted_until);
    if combat.engaged && matters {
        match can_get_at(ctx, &target.info) {
            Some(is_reachable) if !is_chasing || !is_reachable => set_target_reachable(ctx, is_reachable),
            None if !is_chasing => request_access(ctx, &target.info),
            _ => {}
        }
    }
}

pub fn set_target_reachable(ctx: &mut ThinkCtx, is_reachable: bool) {
    let (now, deprioritized_until) = (ctx.now, ctx.after(DEPRIORITIZE_S));
    let give_up_at = ctx.archetype.leash.unreachable_ticks.map(|ticks| now.after(ticks));
    let combat = ctx.combat_mut();
    combat.unreachable_deadline = combat.unreachable_deadline.or(give_up_at).filter(|_| !is_reachable);
    if let Some(threat) = combat.target_threat_mut().filter(|_| !is_reachable) {
        threat.deprioritized_until = deprioritized_until;
        // An earlier search may have found a way to where the target was then.
        let target = threat.entity;
        combat.access.retain(|access| access.entity != target || !access.is_open);
    }
}

/// Whether attackers cannot kill the NPC, because it cannot reach its target, and no other member of its group sees a
/// target that it can reach. This stops players from winning by standing out of reach.
pub fn is_unkillable(ctx: &ThinkCtx) -> bool {
    let is_target_unreachable =
        |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
    let sees_target = |npc: &&Npc| {
        let threat = npc.combat.as_deref().and_then(CombatState::target_threat);
        npc.is_engaged() && threat.is_some_and(|it| it.sighting == Sighting::Seen)
    };
    ctx.archetype.leash.resets
        && is_target_unreachable(ctx.npc())
        && ctx.members().iter().filter(sees_target).all(is_target_unreachable)
}

//! Tracks whether an NPC can get at its target.

use throng_spatial::Vec3;

use crate::state::combat::CombatState;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::state::path::PathStatus;
use crate::think::aiming::is_target_in_range;
use crate::think::context::ThinkCtx;
use crate::think::locomotion::{has_arrived, is_movement_blocked};
use crate::think::perception::is_on_same_level;

/// How long an unreachable target ranks below other opponents.
const DEPRIORITIZE_S: f32 = 2.0;
/// The longest range for which to look for a reachable attack position. That lookup is outside the path budget, so
/// longer ranges are left to a chase's path search.
const MAX_LOOK_M: f32 = 32.0;

/// Starts or clears the unreachable timer from the status of the path. Call it after a chaser has chosen its
/// segment.
pub fn check_path_to_target(ctx: &mut ThinkCtx) {
    let Some(target) = ctx.target else { return };
    let status = ctx.npc().path.as_ref().map(|path| path.status);
    let is_target_unreachable = match status {
        _ if is_target_in_range(ctx) || ctx.archetype.run.0 == 0 => false,
        _ if !is_on_same_level(ctx, target.info.position) => true,
        Some(PathStatus::Blocked) => true,
        Some(PathStatus::Requested(_)) => return,
        Some(PathStatus::Near | PathStatus::Complete) if has_arrived(ctx) => true,
        Some(PathStatus::Near) => return,
        Some(PathStatus::Complete | PathStatus::Partial) | None => false,
    };
    set_target_unreachable(ctx, target.info.entity, is_target_unreachable);
}

/// Starts the unreachable timer if the NPC was just hit and cannot reach its target. A stunned or fleeing NPC would
/// not discover that by chasing.
pub fn check_attacker_reachable(ctx: &mut ThinkCtx) {
    let was_just_hit = |combat: &CombatState| {
        combat.engaged && combat.heaviest_hit > 0.0 && combat.unreachable_deadline.is_none()
    };
    let Some(target) =
        ctx.target.filter(|_| ctx.combat().is_some_and(was_just_hit)).map(|target| target.info)
    else {
        return;
    };
    // An NPC that never chases, such as a deer, may be killed from anywhere.
    if ctx.archetype.run.0 == 0
        || could_reach(ctx, target.position)
        || !ctx.archetype.has_action(|action| action.movement.is_pursuit())
    {
        return;
    }
    let range_m = ctx.archetype.main_ability().map_or(0.0, |ability| ability.range_m);
    let (goal, radius_m) = (target.position.truncate(), ctx.archetype.radius_m);
    if !is_on_same_level(ctx, target.position)
        || range_m <= MAX_LOOK_M
            && ctx.env.nav.nearest_reachable(ctx.position, goal, radius_m, range_m).is_none()
    {
        set_target_unreachable(ctx, target.entity, true);
    }
}

/// Clears the unreachable timer if the NPC is not chasing and its target can be reached again. Call it after the
/// brain has run.
pub fn clear_unreachable(ctx: &mut ThinkCtx) {
    if let Some(target) =
        ctx.target.filter(|_| ctx.combat().is_some_and(|combat| combat.unreachable_deadline.is_some()))
        && (is_movement_blocked(ctx) || !ctx.movement().is_pursuit() && ctx.npc().order_kind().is_none())
        && could_reach(ctx, target.info.position)
    {
        set_target_unreachable(ctx, target.info.entity, false);
    }
}

/// Whether the target, which is at `position`, is in range or can be walked to.
fn could_reach(ctx: &ThinkCtx, position: Vec3) -> bool {
    let (nav, radius_m) = (&ctx.env.nav, ctx.archetype.radius_m);
    is_target_in_range(ctx)
        || is_on_same_level(ctx, position)
            && (!nav.has_walls() || nav.can_reach(ctx.position, position.truncate(), radius_m))
}

fn set_target_unreachable(ctx: &mut ThinkCtx, target: EntityRef, is_target_unreachable: bool) {
    let (now, deprioritized_until) = (ctx.now, ctx.after(DEPRIORITIZE_S));
    let give_up_at = ctx.archetype.leash.unreachable_ticks.map(|ticks| now.after(ticks));
    let combat = ctx.combat_mut();
    combat.unreachable_deadline =
        combat.unreachable_deadline.or(give_up_at).filter(|_| is_target_unreachable);
    if is_target_unreachable {
        combat.threat(target, now).deprioritized_until = deprioritized_until;
    }
}

/// Whether attackers cannot kill the NPC, because no engaged member of its group can reach a target. This stops
/// players from winning by standing out of reach.
pub fn is_unkillable(ctx: &ThinkCtx) -> bool {
    let is_target_unreachable =
        |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
    ctx.archetype.leash.resets
        && is_target_unreachable(ctx.npc())
        && ctx.members().iter().filter(|npc| npc.is_engaged()).all(is_target_unreachable)
}

//! Keeps pets with their owners, and members with their leaders.

use throng_spatial::{PlayerId, Vec2};

use crate::output::{HandoffCandidate, OrderResult};
use crate::state::extras::OrderKind;
use crate::state::path::PathStatus;
use crate::store::players::Player;
use crate::think::context::ThinkCtx;
use crate::think::home::set_home;
use crate::think::locomotion::{jump_to, step_out_of_walls};
use crate::think::orders::{FOLLOW_DISTANCE_M, end_order, find_player};
use crate::think::threat::clear_threats;

/// A pet's home moves to its owner once the owner is this far from the home.
const HOME_DRIFT_M: f32 = 4.0;

/// Keeps the group of a pet near its owner, unless an order holds it elsewhere.
pub fn follow_owner(ctx: &mut ThinkCtx) {
    if let Some(owner) = ctx.npc().owner(ctx.rules).and_then(|owner| find_player(ctx, owner))
        && matches!(ctx.npc().order_kind(), None | Some(OrderKind::Follow(_) | OrderKind::Attack(_)))
        && ctx.is_leader()
        && ctx.route().is_none()
    {
        stay_with(ctx, owner);
    }
}

/// Keeps a pet's home near its owner, and teleports the pet if it is too far away or has no path.
fn stay_with(ctx: &mut ThinkCtx, owner: &Player) {
    let shape = ctx.env.shape;
    let is_lost = owner.position.distance(ctx.position) > ctx.archetype.leash_m.min(ctx.rules.reach_m)
        || ctx.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Blocked)
            && !ctx.npc().is_engaged();
    let nav = &ctx.env.nav;
    let beside = owner.position + ctx.npc().offset.normalize_or(Vec2::X);
    if owner.space != shape.space || is_lost && !ctx.env.territory.contains(owner.position) {
        // An instance may end at any moment, so no handoff leads into one or out of one.
        if !(owner.space.is_instance() || shape.space.is_instance()) {
            end_order_on_teleport(ctx, owner.id);
            let candidate = HandoffCandidate {
                group: ctx.group.key,
                space: owner.space,
                anchor: owner.position,
                is_teleport: true,
            };
            ctx.out.teleport_handoffs.retain(|other| other.group != candidate.group);
            ctx.out.teleport_handoffs.push(candidate);
        }
        return;
    }
    let radius_m = ctx.archetype.radius_m;
    if !is_lost && ctx.shared().home.ground(ctx.now).distance(owner.position) <= HOME_DRIFT_M {
        return;
    }
    let Some(place) = nav.nearest_free(owner.position, radius_m, FOLLOW_DISTANCE_M) else { return };
    let beside = nav.walk_towards(place, beside, radius_m);
    if is_lost {
        end_order_on_teleport(ctx, owner.id);
        clear_threats(ctx);
        jump_to(ctx, beside);
    }
    set_home(ctx, place);
}

/// Ends any order but following the owner, or a teleported pet would at once set off back.
fn end_order_on_teleport(ctx: &mut ThinkCtx, owner: PlayerId) {
    if ctx.npc().order_kind() != Some(OrderKind::Follow(owner)) {
        end_order(ctx, OrderResult::Unreachable);
    }
}

/// Teleports a member that is too far from its leader, so that a group and its region's bounds cannot grow without
/// limit.
pub fn keep_within_reach(ctx: &mut ThinkCtx) {
    let leader = ctx.leader().motion.ground(ctx.now);
    if leader.distance_squared(ctx.position) > ctx.rules.reach_m * ctx.rules.reach_m {
        end_order(ctx, OrderResult::Unreachable);
        let place = leader + ctx.npc().offset.clamp_length_max(ctx.rules.reach_m / 2.0);
        jump_to(ctx, ctx.env.nav.walk_towards(leader, place, ctx.archetype.radius_m));
        step_out_of_walls(ctx);
    }
}

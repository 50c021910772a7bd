//! Pets, orders and lifetimes.

use throng_spatial::{PlayerId, Segment, Vec2};

use crate::defs::task::Pace;
use crate::output::{GameEvent, HandoffCandidate, OrderResult};
use crate::state::extras::{ActiveOrder, OrderKind};
use crate::state::ids::EntityRef;
use crate::state::path::PathStatus;
use crate::store::players::Player;
use crate::think::aiming::is_target_in_range;
use crate::think::casting::use_any_ability;
use crate::think::context::ThinkCtx;
use crate::think::lifecycle::despawn;
use crate::think::locomotion::{
    GOAL_SLACK_M, current_speed, has_arrived, jump_to, move_to, move_to_moving_goal, on_floor, stand,
};
use crate::think::perception::{TargetLookup, locate, player_info};
use crate::think::pursuit::chase;
use crate::think::status::is_movement_blocked;
use crate::think::threat::{add_threat, clear_threats};

/// An NPC that is ordered to follow stops at this distance.
const FOLLOW_DISTANCE_M: f32 = 3.0;
/// A pet's home moves to its owner once the owner is this far from the home.
const HOME_DRIFT_M: f32 = 4.0;
/// How long an order waits for a target that is unknown to the region.
const UNKNOWN_TARGET_TIMEOUT_S: f32 = 3.0;

/// Updates the NPC's lifetime, order and following of its owner. Returns false if the NPC has despawned.
pub fn update_extras(ctx: &mut ThinkCtx) -> bool {
    if ctx.npc().extras.as_ref().and_then(|extras| extras.expires_at).is_some_and(|at| ctx.now >= at) {
        despawn(ctx);
        return false;
    }
    if let Some(order) = ctx.npc().extras.as_ref().and_then(|extras| extras.order) {
        check_order(ctx, order);
    }
    let is_free = matches!(ctx.npc().order_kind(), None | Some(OrderKind::Follow(_) | OrderKind::Attack(_)));
    if let Some(owner) = ctx.npc().owner(ctx.rules).and_then(|owner| find_player(ctx, owner))
        && is_free
        && ctx.is_leader()
        && ctx.route().is_none()
    {
        stay_with(ctx, owner);
    }
    true
}

fn find_player<'a>(ctx: &ThinkCtx<'a>, id: PlayerId) -> Option<&'a Player> {
    ctx.players?.get(id)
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

fn set_home(ctx: &mut ThinkCtx, place: Vec2) {
    let home = Segment::standing(on_floor(ctx, place), ctx.archetype.walk, ctx.now);
    ctx.shared_mut().home = home;
    ctx.invalidate_chases();
    ctx.mark_unsaved();
}

fn check_order(ctx: &mut ThinkCtx, order: ActiveOrder) {
    let lookup = match order.order_kind {
        _ if order.fail_at.is_some_and(|at| ctx.now >= at) => {
            return end_order(ctx, OrderResult::TimedOut);
        }
        OrderKind::Stay | OrderKind::GoTo(_) => return,
        OrderKind::Attack(victim) => locate(ctx, victim, ctx.now),
        OrderKind::Follow(player) => match find_player(ctx, player) {
            Some(player) if player.space != ctx.env.shape.space => TargetLookup::Gone,
            Some(player) => TargetLookup::Known(player_info(ctx, player)),
            None => TargetLookup::Unknown,
        },
    };
    let unknown_deadline = match (lookup, order.order_kind) {
        (TargetLookup::Known(_), _) => None,
        (TargetLookup::Gone, OrderKind::Attack(victim)) if is_dead(ctx, victim) => {
            return end_order(ctx, OrderResult::Done);
        }
        (TargetLookup::Unknown, _) if order.unknown_deadline.is_none_or(|at| ctx.now < at) => {
            order.unknown_deadline.or(Some(ctx.after(UNKNOWN_TARGET_TIMEOUT_S)))
        }
        (TargetLookup::Gone | TargetLookup::Unknown, _) => {
            return end_order(ctx, OrderResult::TargetLost);
        }
    };
    ctx.npc_mut()
        .extras
        .iter_mut()
        .for_each(|extras| extras.order = Some(ActiveOrder { unknown_deadline, ..order }));
    if let OrderKind::Attack(victim) = order.order_kind {
        add_threat(ctx, victim, 0.0);
    }
}

fn is_dead(ctx: &ThinkCtx, entity: EntityRef) -> bool {
    match entity {
        EntityRef::Player(id) => find_player(ctx, id).is_some_and(|player| player.health == 0.0),
        EntityRef::Npc(id, life) => {
            match ctx.group.population.find_present(id).map(|slot| &ctx.group.population.npcs[slot]) {
                Some(npc) => npc.life != life || !npc.is_alive(),
                None => {
                    ctx.env.ghosts.get(id).is_some_and(|(ghost, _)| ghost.life != life || ghost.health == 0.0)
                }
            }
        }
    }
}

/// Moves the NPC as its order says. The brain still decides when to attack, unless the order is to attack.
pub fn execute_order(ctx: &mut ThinkCtx) {
    ctx.pace = Pace::Run;
    match ctx.npc().order_kind() {
        None | Some(OrderKind::Stay) => stand(ctx),
        Some(OrderKind::Attack(_)) => {
            use_any_ability(ctx, true);
            if ctx.archetype.main_ability().is_none() {
                return end_order(ctx, OrderResult::Unreachable);
            }
            if is_target_in_range(ctx) || is_movement_blocked(ctx) {
                stand(ctx)
            } else {
                chase(ctx)
            }
            return;
        }
        Some(OrderKind::Follow(player)) => match find_player(ctx, player).map(|player| player.position) {
            Some(place) if place.distance(ctx.position) > FOLLOW_DISTANCE_M => {
                move_to_moving_goal(ctx, place, FOLLOW_DISTANCE_M)
            }
            _ => stand(ctx),
        },
        Some(OrderKind::GoTo(goal)) => {
            let is_near = goal.distance(ctx.position) <= GOAL_SLACK_M + ctx.archetype.radius_m;
            move_to(ctx, goal, current_speed(ctx));
            if has_arrived(ctx) || ctx.archetype.run.0 == 0 {
                return end_order(ctx, if is_near { OrderResult::Done } else { OrderResult::Unreachable });
            }
        }
    }
    if ctx.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Blocked) {
        end_order(ctx, OrderResult::Unreachable);
    }
}

pub fn end_order(ctx: &mut ThinkCtx, result: OrderResult) {
    let Some(order) = ctx.npc_mut().extras.as_mut().and_then(|extras| extras.order.take()) else {
        return;
    };
    ctx.npc_mut().extras.take_if(|extras| **extras == Default::default());
    ctx.emit(GameEvent::OrderEnded(order.command, result));
    if ctx.combat().is_none_or(|combat| combat.status.knocked_back.is_none()) {
        stand(ctx);
    }
    // A group with no spawner makes its home wherever its last order ended.
    if ctx.spawner().is_none() && ctx.is_leader() {
        set_home(ctx, ctx.position);
    }
    ctx.wake_by(ctx.now);
}

//! A game server's orders: checking, executing and ending them.

use throng_spatial::{PlayerId, Segment};

use crate::defs::task::Pace;
use crate::output::{GameEvent, OrderResult, Placing};
use crate::state::extras::{ActiveOrder, OrderKind, OwnHome};
use crate::state::layer::Status;
use crate::state::march::March;
use crate::state::npc::Npc;
use crate::state::path::PathStatus;
use crate::store::players::Player;
use crate::think::casting::use_any_ability;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::home::set_home;
use crate::think::locomotion::{
    GOAL_SLACK_M, current_speed, has_arrived, is_carried, is_crowded_out, is_movement_blocked, move_to,
    move_to_moving_goal, stand, steer,
};
use crate::think::march::{continue_march, edit_march};
use crate::think::perception::{TargetLookup, locate, player_info};
use crate::think::pursuit::{chase, keep_pace, matching_speed};
use crate::think::reach::{STANDING_M_PER_S, is_target_in_range, retreat_speed};
use crate::think::threat::add_threat;
use crate::think::travel::{forget_route, route_status, walk_route};

/// An NPC that is ordered to follow stops at this distance.
pub const FOLLOW_DISTANCE_M: f32 = 3.0;
/// A follower in a fight may step aside by this much more, and does not walk back while its player stands.
const STEP_ASIDE_M: f32 = 2.0;
/// An NPC this near to the goal of its order takes a place of its own there, since others may have the same goal.
const SHARE_GOAL_M: f32 = 12.0;
/// How long an order waits for a target that is unknown to the region.
const UNKNOWN_TARGET_TIMEOUT_S: f32 = 3.0;

pub fn find_player<'a>(ctx: &ThinkCtx<'a>, id: PlayerId) -> Option<&'a Player> {
    ctx.players?.get(id)
}

/// Ends the order if it has timed out or lost its target.
pub fn check_order(ctx: &mut ThinkCtx) {
    if ctx.npc().order_kind().is_none() {
        // A fight takes a marcher away from where it waited.
        edit_march(ctx.npc_mut(), |march| march.is_waiting = false);
    }
    let Some(order) = ctx.npc().extras.as_ref().and_then(|extras| extras.order) else { return };
    let lookup = match order.order_kind {
        _ if order.fail_at.is_some_and(|at| ctx.now >= at) => {
            return end_order(ctx, OrderResult::TimedOut);
        }
        OrderKind::Stay
        | OrderKind::GoTo(_)
        | OrderKind::Route(_)
        | OrderKind::March(March { player: None, .. }) => return,
        OrderKind::Attack(victim) => locate(ctx, victim, ctx.now),
        OrderKind::Follow(player) | OrderKind::March(March { player: Some(player), .. }) => {
            match find_player(ctx, player) {
                Some(player) if player.space != ctx.env.shape.space => TargetLookup::Gone,
                Some(player) if player.health == 0.0 && ctx.npc().march().is_some() => TargetLookup::Dead,
                Some(player) => TargetLookup::Known(player_info(ctx, player)),
                None => TargetLookup::Unknown,
            }
        }
    };
    let unknown_deadline = match (lookup, order.order_kind) {
        (TargetLookup::Known(_), _) => None,
        (TargetLookup::Dead, _) => {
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
                keep_pace(ctx, ctx.archetype.main_ability())
            } else {
                chase(ctx)
            }
            return;
        }
        Some(OrderKind::Follow(player)) => match find_player(ctx, player) {
            Some(player) => follow(ctx, &player_info(ctx, player)),
            None => stand(ctx),
        },
        Some(OrderKind::March(march)) => {
            if continue_march(ctx, march) {
                end_order(ctx, OrderResult::Done);
            }
            return;
        }
        Some(OrderKind::Route(route)) => {
            ctx.pace = if ctx.archetype.walk.0 > 0 { Pace::Walk } else { Pace::Run };
            walk_route(ctx, route);
            match route_status(ctx, route) {
                Status::Running => {}
                Status::Success => return end_order(ctx, OrderResult::Done),
                Status::Failure => return end_order(ctx, OrderResult::Unreachable),
            }
        }
        Some(OrderKind::GoTo(goal)) => {
            let (nav, goal) = (&ctx.env.nav, ctx.env.nav.place_of(goal));
            let distance_m = goal.distance(ctx.place());
            // A goal on free ground is not reached from the other side of a wall, however near.
            let is_near = distance_m <= GOAL_SLACK_M + ctx.archetype.radius_m
                && (!nav.is_open_ground(goal) || nav.is_way_open(ctx.place(), goal));
            move_to(ctx, goal, current_speed(ctx));
            if distance_m <= SHARE_GOAL_M {
                ctx.request_placement(Placing::Walk);
            }
            if has_arrived(ctx) || ctx.archetype.run.0 == 0 {
                let is_near = is_near || is_crowded_out(ctx);
                return end_order(ctx, if is_near { OrderResult::Done } else { OrderResult::Unreachable });
            }
        }
    }
    if ctx.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Blocked) {
        end_order(ctx, OrderResult::Unreachable);
    }
}

/// Runs to a player, and then matches the player's speed rather than stop and start.
fn follow(ctx: &mut ThinkCtx, player: &TargetInfo) {
    let (nav, walker, place) =
        (&ctx.env.nav, ctx.breaching_walker(), ctx.env.nav.place_under(player.position));
    let (distance_m, retreat) = (place.distance(ctx.place()), retreat_speed(ctx, player));
    let is_behind_wall = || !nav.is_way_open(ctx.place(), place) && walker.can_reach(ctx.place(), place);
    let keeps_its_place = ctx.npc().is_engaged() && has_arrived(ctx) && retreat < STANDING_M_PER_S;
    // A step aside may lead round a corner, too.
    let has_stepped_aside =
        keeps_its_place && ctx.combat().is_some_and(|it| it.yielding_until >= ctx.npc().motion.arrival());
    if distance_m > FOLLOW_DISTANCE_M + if keeps_its_place { STEP_ASIDE_M } else { 0.0 }
        || !has_stepped_aside && is_behind_wall()
    {
        move_to_moving_goal(ctx, place, FOLLOW_DISTANCE_M);
    } else if retreat < STANDING_M_PER_S || has_arrived(ctx) || distance_m <= FOLLOW_DISTANCE_M / 2.0 {
        stand(ctx);
        // A walk that has ended would still count as the order's, and the NPC would walk on the spot.
        let motion = ctx.npc().motion;
        if motion.arrival() > motion.start() {
            ctx.set_motion(Segment::standing(motion.to(), motion.speed(), ctx.now));
        }
    } else if walker.can_walk(ctx.place(), place) {
        steer(ctx, place, matching_speed(ctx, retreat));
    }
}

pub fn end_order(ctx: &mut ThinkCtx, result: OrderResult) {
    let Some(order) = ctx.npc().extras.as_ref().and_then(|extras| extras.order) else { return };
    ctx.edit_extras(|extras| extras.order = None);
    forget_route(ctx);
    if is_end_reported(ctx, order, result) {
        ctx.emit(GameEvent::OrderEnded(order.command, result));
    }
    if !is_carried(ctx) {
        stand(ctx);
    }
    ctx.request_placement(Placing::Walk);
    ctx.mark_changed();
    // A group with no spawner makes its home wherever its last order ended.
    if ctx.spawner().is_none() && ctx.is_leader() {
        set_home(ctx, ctx.place());
    }
    if let OrderKind::March(_) = order.order_kind {
        let home = Some(OwnHome::At(ctx.place()));
        ctx.edit_extras(|extras| extras.own_home = home);
        ctx.mark_unsaved();
    }
    ctx.wake_by(ctx.now);
}

/// A group reports the end of a march once, if at all: when its first member is done, or else when its last member stops.
fn is_end_reported(ctx: &mut ThinkCtx, order: ActiveOrder, result: OrderResult) -> bool {
    let OrderKind::March(March { reports_end, .. }) = order.order_kind else { return true };
    if !reports_end {
        return false;
    }
    let has_order = |npc: &&mut Npc| {
        npc.extras.as_ref().and_then(|it| it.order).is_some_and(|it| it.command == order.command)
    };
    let mut others = ctx.members_mut().iter_mut().filter(has_order);
    if result != OrderResult::Done {
        return others.next().is_none();
    }
    others.for_each(|npc| edit_march(npc, |march| march.reports_end = false));
    true
}

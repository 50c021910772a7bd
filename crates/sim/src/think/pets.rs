//! Keeps pets with their owners, and members with their leaders.

use throng_spatial::{PlayerId, Vec2, Vec3};
use throng_terrain::Walker;

use crate::nav::is_same_floor;
use crate::output::{HandoffCandidate, OrderResult};
use crate::state::extras::{OrderKind, OwnHome};
use crate::store::players::Player;
use crate::think::context::ThinkCtx;
use crate::think::home::{home_position, set_home};
use crate::think::locomotion::jump_to;
use crate::think::orders::{FOLLOW_DISTANCE_M, end_order, find_player};
use crate::think::threat::clear_threats;

/// A pet's home moves to its owner once the owner is this far from the home.
const HOME_DRIFT_M: f32 = 4.0;
/// An owner whose feet are this far above a level's ground is jumping or flying.
const AIRBORNE_M: f32 = 0.5;
/// A pet waits within this distance of an owner who is in the air over ground that the pet cannot reach.
const UNDER_OWNER_M: f32 = 20.0;
/// A pet waits within this distance of an owner who is on a ledge.
const BESIDE_LEDGE_M: f32 = 8.0;

/// Keeps a pet near its owner, unless an order holds the pet elsewhere.
pub fn follow_owner(ctx: &mut ThinkCtx) {
    if let Some(owner) = ctx.npc().owner(ctx.rules).and_then(|owner| find_player(ctx, owner))
        && matches!(ctx.npc().order_kind(), None | Some(OrderKind::Follow(_) | OrderKind::Attack(_)))
        && ctx.npc().march().is_none()
        && ctx.route().is_none()
    {
        stay_with(ctx, owner);
    }
}

/// Keeps a pet's home near its owner, and teleports the pet if it is too far away or has no path. The pet stays where it
/// is while there is no ground near its owner.
fn stay_with(ctx: &mut ThinkCtx, owner: &Player) {
    let (nav, space, radius_m) = (&ctx.env.nav, ctx.env.shape.space, ctx.archetype.radius_m);
    // An instance may end at any moment, so no handoff leads into an instance or out of an instance.
    let other_map = || ctx.rules.maps.get(owner.space.0 as usize).filter(|_| !space.is_instance());
    let owners_map = match owner.space == space {
        true => Some((nav.terrain(), ctx.env.shape.map)),
        false => other_map().map(|map| (&map.terrain, owner.space.0 as u16)),
    };
    let Some((terrain, map)) = owners_map else { return };
    let owner_place = terrain.place_under(owner.position.extend(owner.height_m));
    let walker = ctx.archetype.walker(terrain, map);
    let Some(place) = walker.nearest_free(owner_place, FOLLOW_DISTANCE_M + radius_m) else {
        return;
    };
    let is_airborne = nav.is_level() && owner.height_m - owner_place.z > AIRBORNE_M;
    let pet = (owner.space == space).then(|| ctx.place());
    let (owner_place, place) = beside_ledge(walker, place, pet).map_or((owner_place, place), |it| (it, it));
    let distance_m = owner_place.distance(ctx.place());
    let is_far = owner.space != space || distance_m > ctx.archetype.leash_m.min(ctx.rules.reach_m);
    let has_path = || ctx.walker().can_reach(ctx.place(), place);
    // An owner in the air may be passing over a pit or a roof.
    if !is_far && is_airborne && distance_m <= UNDER_OWNER_M && !has_path() {
        return;
    }
    let is_away = |from: Vec3| from.distance(owner_place) > HOME_DRIFT_M;
    let is_cut_off = || is_away(ctx.place()) && !ctx.npc().is_engaged() && !has_path();
    let (is_lost, is_here) =
        (is_far || is_cut_off(), owner.space == space && ctx.env.territory.contains(place.truncate()));
    // A member that went beyond its leader's reach would be teleported back, so the leader then goes first.
    let within_m = (ctx.rules.reach_m - 2.0 * HOME_DRIFT_M).max(2.0 * HOME_DRIFT_M);
    let may_go = ctx.is_leader() || owner.space == space && ctx.leader_place().distance(place) <= within_m;
    if is_lost && may_go {
        end_order_on_teleport(ctx, owner.id);
        if ctx.is_leader() && !is_here && !space.is_instance() {
            let candidate = HandoffCandidate {
                group: ctx.group.key,
                space: owner.space,
                anchor: place,
                is_teleport: true,
            };
            ctx.out.teleport_handoffs.retain(|other| other.group != candidate.group);
            return ctx.out.teleport_handoffs.push(candidate);
        }
        clear_threats(ctx);
        jump_to(
            ctx,
            ctx.walker().walk_towards(place, owner.position + ctx.npc().offset.normalize_or(Vec2::X)),
        );
        ctx.wake_group();
    }
    let home = nav.place_of(ctx.shared().home.position(ctx.now));
    if ctx.is_leader() && (is_lost || is_away(home) || !is_same_floor(home, place)) {
        set_home(ctx, place);
    }
}

/// Where a pet waits while its owner is on a ledge, which has no room for pets. `None` if `place` is on no ledge, or if there
/// is no other ground near. `pet` is the pet's place, if the pet is on the same map.
fn beside_ledge(walker: Walker, place: Vec3, pet: Option<Vec3>) -> Option<Vec3> {
    if !walker.is_on_ledge(place) {
        return None;
    }
    let reachable = pet.and_then(|pet| walker.nearest_reachable(pet, place, BESIDE_LEDGE_M));
    let offsets = [0.5, 0.9]
        .into_iter()
        .flat_map(|share| [Vec3::X, Vec3::Y, -Vec3::X, -Vec3::Y].map(|it| it * share * BESIDE_LEDGE_M));
    let around = offsets.filter_map(|offset| walker.nearest_floor(place + offset));
    // A follower would not go to the ground far below a high ledge.
    let around = around.filter(|ground| ground.distance(place) <= BESIDE_LEDGE_M);
    reachable.into_iter().chain(around).find(|&ground| !walker.is_on_ledge(ground))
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
        if ctx.npc().march().is_none() || ctx.leader().march().is_none() {
            end_order(ctx, OrderResult::Unreachable);
        }
        let place = leader + ctx.npc().offset.clamp_length_max(ctx.rules.reach_m / 2.0);
        jump_to(ctx, ctx.walker().walk_towards(ctx.leader_place(), place));
        if home_position(ctx).truncate().distance(leader) > ctx.rules.reach_m {
            // The member would otherwise walk home, and be teleported again. It lives where its leader does.
            let has_moved =
                ctx.leader().extras.as_ref().is_some_and(|it| matches!(it.own_home, Some(OwnHome::At(_))));
            let home = (has_moved || ctx.leader().march().is_some()).then_some(OwnHome::At(ctx.place()));
            ctx.edit_extras(|extras| extras.own_home = home);
        }
    }
}

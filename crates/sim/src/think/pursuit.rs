//! Going after a target: closing in, keeping pace, and searching for a target that is out of sight.

use throng_spatial::{Speed, Vec2, Vec3};

use crate::defs::ability::Ability;
use crate::defs::archetype::Archetype;
use crate::defs::task::Pace;
use crate::nav::is_within;
use crate::rng::RngStream;
use crate::state::combat::{CombatState, Sighting, Threat};
use crate::state::path::{NavPath, PathStatus};
use crate::think::avoidance::{RING_APPROACH_M, is_in_crowd};
use crate::think::context::{CurrentTarget, TargetInfo, ThinkCtx};
use crate::think::facing::must_turn_first;
use crate::think::fleeing::flee;
use crate::think::home::{home_position, on_floor};
use crate::think::locomotion::{
    SAME_PLACE_M, current_speed, has_arrived, keep_path_fresh, new_path, speed_at, stand, steer,
    walk_straight,
};
use crate::think::perception::{is_on_same_level, velocity_of};
use crate::think::reach::{
    REACH_SLACK_M, STANDING_M_PER_S, attack_ready_at, follows_victim, is_too_close, main_reach_m, reach_m,
    retreat_speed, target_distance_m,
};
use crate::think::reachability::{approach_reach_m, approach_to, is_too_high_or_low, set_target_reachable};
use crate::think::threat::extend_aggro;

/// An NPC looks for a lost target within this distance of its last known position.
const SEARCH_M: f32 = 6.0;
/// An NPC has reached a last known position within this distance.
const ARRIVED_M: f32 = 0.5;
/// An NPC that keeps pace with its target stays between these fractions of its range.
const PACING_SHARES: (f32, f32) = (0.3, 0.85);
/// An NPC that keeps pace changes speed only by at least this, since each change costs a segment.
const PACING_STEP_M_PER_S: f32 = 0.5;
/// A chaser that matches its target's speed may fall this far behind before it runs again.
const MATCHING_SLACK_M: f32 = 0.5;
/// An NPC with nothing to aim at its target, such as a healer, stays this far from the target.
const SUPPORT_M: f32 = 8.0;
/// A chaser waits this far out from a target that is too high or too low.
const WAITING_M: f32 = 1.0;

pub fn chase(ctx: &mut ThinkCtx) {
    let (Some(target), Some(&Threat { sighting, .. })) =
        (ctx.target, ctx.combat().and_then(CombatState::target_threat))
    else {
        return stand(ctx);
    };
    let is_reachable = match sighting {
        Sighting::Searching(position) => return search_round(ctx, position.truncate()),
        Sighting::Lost(position) if has_reached(ctx, position) => {
            ctx.combat_mut()
                .target_threat_mut()
                .into_iter()
                .for_each(|it| it.sighting = Sighting::Searching(position));
            return stand(ctx);
        }
        _ if target.in_sight
            && ctx.archetype.main_ability().is_some_and(|it| is_too_close(ctx, it, &target.info)) =>
        {
            return flee(ctx);
        }
        _ if target.in_sight && match_speed_of_target(ctx, &target.info) => Some(true),
        _ if target.in_sight
            && target_distance_m(ctx) <= stopping_distance_m(ctx.archetype, &target.info) =>
        {
            stand(ctx);
            Some(true)
        }
        _ if target.in_sight && is_as_near_as_height_allows(ctx, &target.info) => {
            stand(ctx);
            Some(false)
        }
        _ => close_in(ctx, &target.info),
    };
    if let Some(is_reachable) = is_reachable {
        set_target_reachable(ctx, is_reachable || target.in_range || ctx.archetype.run.0 == 0);
    }
    let range_m =
        ctx.archetype.leash_m.min(ctx.rules.reach_m) + main_reach_m(ctx.rules, ctx.archetype, &target.info);
    let is_on_its_way = ctx.archetype.run.0 > 0 && (target.in_sight || is_reachable == Some(true));
    if is_on_its_way
        && target.in_sight
        && ctx.env.nav.place_under(target.info.position).distance(home_position(ctx)) <= range_m
    {
        extend_aggro(ctx);
    } else if is_on_its_way && !target.in_sight && !has_arrived(ctx) {
        // The search starts on arrival, however long the way is.
        extend_aggro(ctx);
        let until = ctx.now.after(ctx.archetype.alert_ticks);
        ctx.combat_mut().target_threat_mut().into_iter().for_each(|threat| threat.seen_until = until);
    }
}

/// How near a chase takes an NPC to its target's feet.
#[inline]
pub fn stopping_distance_m(archetype: &Archetype, target: &TargetInfo) -> f32 {
    let bodies_m = archetype.radius_m + target.radius_m;
    match archetype.main_ability() {
        _ if archetype.touch.is_some() => 0.0,
        Some(_) => bodies_m,
        None if archetype.abilities.is_empty() => bodies_m,
        None => {
            let radii =
                archetype.abilities.iter().map(|ability| ability.radius_m).filter(|&radius_m| radius_m > 0.0);
            bodies_m + radii.map(|radius_m| radius_m / 2.0).fold(SUPPORT_M, f32::min)
        }
    }
}

/// Has a chaser that has caught up with a retreating target walk on at the target's speed, rather than stop and start.
/// Returns whether the chaser did.
fn match_speed_of_target(ctx: &mut ThinkCtx, target: &TargetInfo) -> bool {
    let (stopping_m, top_speed) = (stopping_distance_m(ctx.archetype, target), current_speed(ctx));
    let slack_m = if ctx.npc().motion.speed() < top_speed { MATCHING_SLACK_M } else { 0.0 };
    if has_arrived(ctx) || !(stopping_m / 2.0..=stopping_m + slack_m).contains(&target_distance_m(ctx)) {
        return false;
    }
    let (goal, retreat) =
        (ctx.env.nav.clamp(ctx.env.nav.place_under(target.position)), retreat_speed(ctx, target));
    let can_match = retreat >= STANDING_M_PER_S && ctx.walker().can_walk(ctx.place(), goal);
    if can_match {
        steer(ctx, goal, matching_speed(ctx, retreat).min(top_speed));
    }
    can_match
}

/// Whether the NPC is below or above a target that is out of its reach. Otherwise every chaser would make for the one
/// point under the target, and be moved off it again. The margin covers those steps aside.
fn is_as_near_as_height_allows(ctx: &ThinkCtx, target: &TargetInfo) -> bool {
    let near_m = stopping_distance_m(ctx.archetype, target) + WAITING_M;
    let beyond_m = target.position.truncate().distance(ctx.position) - near_m;
    let margin_m = if has_arrived(ctx) { RING_APPROACH_M } else { 0.0 };
    beyond_m <= margin_m && is_too_high_or_low(ctx, target) && (beyond_m <= WAITING_M || is_in_crowd(ctx))
}

/// Moves towards the cheapest place from which to strike. Returns whether there is such a place, if that is known yet.
fn close_in(ctx: &mut ThinkCtx, target: &TargetInfo) -> Option<bool> {
    let (nav, speed) = (&ctx.env.nav, current_speed(ctx));
    let (goal, reach_m) =
        (nav.clamp(nav.place_under(target.position)), approach_reach_m(ctx.rules, ctx.archetype, target));
    let is_level = is_on_same_level(ctx, target.position);
    // On rough ground a straight way may come and go with each step, so an NPC stays on a path that it has begun.
    let path =
        ctx.npc().path.as_deref().filter(|it| it.target_height_m.is_some() && !it.status.falls_short());
    let is_on_path = !has_arrived(ctx) && path.is_some();
    // From a path's first corner, a straight walk may graze the side of a ramp, and end beside the ramp again.
    let is_path_new = nav.is_level() && is_on_path && path.is_some_and(|it| ctx.now < it.retry_at);
    if speed.0 == 0 || !is_path_new && ctx.walker().should_walk_straight(ctx.place(), goal) {
        if must_turn_first(ctx) {
            stand(ctx)
        } else {
            steer(ctx, goal, speed)
        }
        return Some(is_level && nav.can_strike(on_floor(ctx, goal), target.position, reach_m));
    }
    if !is_on_path
        && let Some(place) = approach_to(ctx, target.position, reach_m).straight_place(nav, ctx.walker())
    {
        if is_within(place, ctx.place(), 2.0 * SAME_PLACE_M) {
            stand(ctx);
        } else if !ctx.npc().motion.to().truncate().abs_diff_eq(place.truncate(), SAME_PLACE_M)
            || ctx.npc().motion.speed() != speed
            || ctx.npc().path.is_some()
        {
            steer(ctx, place, speed);
        }
        return Some(is_level);
    }
    keep_path_fresh(
        ctx,
        NavPath { slack_m: reach_m, target_height_m: Some(target.position.z), ..new_path(goal, speed) },
    );
    match ctx.npc().path.as_ref()?.status {
        PathStatus::Requested(_) => None,
        // The path may date from before the target climbed.
        status => Some(!status.falls_short() && !is_too_high_or_low(ctx, target)),
    }
}

/// Whether the NPC has got as near to a last known position as it is going to.
fn has_reached(ctx: &ThinkCtx, position: Vec3) -> bool {
    let is_path_over = |path: &NavPath| path.target_height_m.is_some() && path.status == PathStatus::Complete;
    let (nav, place) = (&ctx.env.nav, ctx.place());
    let is_blocked = || {
        is_within(ctx.walker().walk_towards(place, position.truncate()), place, 2.0 * SAME_PLACE_M)
            && ctx.target.is_some_and(|it| {
                nav.can_strike(ctx.feet(), position, main_reach_m(ctx.rules, ctx.archetype, &it.info))
            })
    };
    is_within(nav.place_under(position), place, ARRIVED_M)
        || has_arrived(ctx) && (ctx.npc().path.as_deref().is_some_and(is_path_over) || is_blocked())
}

/// Walks from one random point near `centre` to the next.
fn search_round(ctx: &mut ThinkCtx, centre: Vec2) {
    if has_arrived(ctx) {
        let wanted = centre + ctx.rng(RngStream::Search).in_circle(SEARCH_M);
        let place = ctx.walker().walk_towards(ctx.place(), wanted);
        if place.truncate().distance(ctx.position) >= SEARCH_M / 3.0 {
            walk_straight(ctx, place, current_speed(ctx).min(speed_at(ctx, Pace::Walk).max(Speed(100))));
        }
    }
}

/// Stands within reach of the target, and matches the speed of a target that is walking away. So an NPC lands its blows on
/// the move, and does not stop and start between them.
pub fn keep_pace(ctx: &mut ThinkCtx, ability: Option<&Ability>) {
    let both = ctx.target.filter(|target| target.in_sight).zip(ability.filter(|it| follows_victim(ctx, it)));
    let Some((CurrentTarget { info, .. }, ability)) = both else { return stand(ctx) };
    let [near_m, far_m, reach_m] = [PACING_SHARES.0, PACING_SHARES.1, 1.0]
        .map(|share| reach_m(ctx.rules, ctx.archetype, share * ability.range_m, &info));
    let (distance_m, retreat, run) =
        (target_distance_m(ctx), retreat_speed(ctx, &info), speed_at(ctx, Pace::Run));
    let (is_walking, motion) = (!has_arrived(ctx), ctx.npc().motion);
    let is_catching_up = is_walking && motion.speed() == run && distance_m > (near_m + far_m) / 2.0;
    let is_casting = ctx.combat().is_some_and(|combat| combat.cast.is_some());
    let is_needed = match velocity_of(ctx, info.entity).length() >= STANDING_M_PER_S {
        false => distance_m > reach_m,
        true if is_walking => {
            is_catching_up || distance_m > reach_m || retreat >= STANDING_M_PER_S && distance_m > near_m
        }
        true if is_casting => distance_m > reach_m || retreat >= STANDING_M_PER_S && distance_m > far_m,
        // Between blows the NPC lets a target circle it.
        true if ctx.now < attack_ready_at(ctx) => distance_m > reach_m + REACH_SLACK_M / 2.0,
        true => distance_m > reach_m,
    };
    let goal = ctx.env.nav.clamp(ctx.env.nav.place_under(info.position));
    if !is_needed || distance_m > reach_m + REACH_SLACK_M || must_turn_first(ctx) {
        return stand(ctx);
    } else if !ctx.walker().can_walk(ctx.place(), goal) {
        return if is_casting || distance_m <= reach_m { stand(ctx) } else { _ = close_in(ctx, &info) };
    }
    steer(ctx, goal, if distance_m > far_m || is_catching_up { run } else { matching_speed(ctx, retreat) });
}

/// The speed at which the NPC keeps its distance from an entity that is moving away at `retreat` metres a second.
pub fn matching_speed(ctx: &ThinkCtx, retreat: f32) -> Speed {
    let speed = ctx.npc().motion.speed();
    let is_close_enough =
        !has_arrived(ctx) && (speed.metres_per_second() - retreat).abs() < PACING_STEP_M_PER_S;
    (if is_close_enough { speed } else { Speed::from_metres_per_second(retreat) })
        .min(speed_at(ctx, Pace::Run))
}

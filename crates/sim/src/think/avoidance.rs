//! Local avoidance: keeps NPCs in combat apart, and spreads them round their target. They may still pass through each
//! other. Bodies that may not are kept apart by the crowd pass.
//!
//! The NPC that is nearer to its own target has priority. That is a strict order, so the first NPC is never held up,
//! and no cycle of NPCs can deadlock.

use std::f32::consts::TAU;

use throng_spatial::{Segment, Vec2, Vec3};

use crate::defs::ability::Ability;
use crate::defs::task::{Movement, Pace};
use crate::nav::is_same_floor;
use crate::output::Placing;
use crate::rng::RngStream;
use crate::state::extras::OrderKind;
use crate::state::npc::{BUCKETS, DISTANT_PERIOD};
use crate::store::avoidance::{AvoidanceAgent, YIELD_S};
use crate::think::context::{CurrentTarget, ThinkCtx};
use crate::think::home::on_floor;
use crate::think::locomotion::{
    has_arrived, is_immobilized, is_movement_blocked, pause, speed_at, walk_straight,
};
use crate::think::reach::{is_target_in_range, main_reach_m, reach_m};

const CHECK_EVERY_S: f32 = 0.2;
/// Attackers stand on a ring round the target, at this fraction of their range.
const RING_SHARE: f32 = 0.8;
/// An NPC looks for a place on the ring once it is this near to being in range.
pub const RING_APPROACH_M: f32 = 4.0;
/// Farther than this from its target an NPC only drops back, and never waits twice in a row. Otherwise a horde would
/// jam at each corner.
const CROWD_M: f32 = 12.0;
/// An NPC is in a crowd if the gap to another fighter is less than this.
const CROWD_GAP_M: f32 = 1.9;
const PLACES: usize = 16;
/// The brain takes over again after this long, even if a slow has made a step aside take longer.
const LONGEST_STEP_S: f32 = 3.0;
/// Two NPCs overlap when they are nearer than this fraction of the sum of their radii.
const TOLERANCE: f32 = 0.85;
/// Two NPCs look like one when they are nearer than this fraction of the sum of their radii.
pub const STACKED_SHARE: f32 = TOLERANCE / 2.0;
/// How often a fighter that stands still checks whether it is stacked. Usual attack periods are not multiples of this,
/// so the check does not always fall in a wind-up.
const STACKED_CHECK_S: f32 = 0.7;

/// Waits or steps aside if another NPC has priority. `previous_segment` is the segment from before this think.
pub fn keep_apart(ctx: &mut ThinkCtx, previous_segment: Segment) {
    let motion = ctx.npc().motion;
    if !ctx.archetype.keeps_apart
        || ctx.archetype.is_solid
        || ctx.npc().detour().is_some()
        || matches!(ctx.movement(), Movement::Escape | Movement::Fly)
        || is_movement_blocked(ctx)
        || matches!(
            ctx.npc().order_kind(),
            Some(OrderKind::GoTo(_) | OrderKind::Follow(_) | OrderKind::March(_))
        ) && !has_arrived(ctx)
        || ctx.archetype.run.0 == 0
        || motion == previous_segment
            && ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(CHECK_EVERY_S)) != ctx.now
    {
        return;
    }
    let (Some(target), avoidance) = (ctx.target.map(|target| target.info), &ctx.env.avoidance) else {
        return;
    };
    let (entity, radius_m, target_position) =
        (ctx.npc().entity_ref(), ctx.archetype.radius_m, target.position.truncate());
    let rank = (ctx.position.distance(target_position), entity);
    let has_priority = |other: &AvoidanceAgent| {
        other.entity != entity && other.entity != target.entity && (other.distance_m, other.entity) < rank
    };
    let is_walking = ctx.now < motion.arrival();
    // An NPC that stopped on another fight or on a shooter in a narrow place could only step back, and would never get past.
    let is_passing = is_walking && ctx.destination().distance(ctx.place()) > RING_APPROACH_M;
    let is_crowded = avoidance.overlaps(ctx.place(), radius_m, TOLERANCE, |it| {
        has_priority(it) && !(is_passing && it.is_standing && !(it.is_queuing && it.target == target.entity))
    });
    let is_blocked = is_walking && {
        let ahead = ctx.env.nav.place_of(motion.position(ctx.after(YIELD_S)));
        avoidance.overlaps(ahead, radius_m, TOLERANCE, |it| {
            it.is_standing && it.is_queuing && it.target == target.entity && has_priority(it)
        })
    };
    let (was_standing, is_on_the_way) =
        (ctx.now >= previous_segment.arrival(), is_walking && rank.0 > CROWD_M);
    if !(is_crowded || is_blocked) || is_on_the_way && (was_standing || !is_crowded) {
        return;
    }
    // Step forward where there is room, or waiting NPCs would form a line rather than a crowd.
    // Before a corner, a place that is nearer to the target may be farther back along the path.
    let is_before_corner = ctx.npc().path.as_ref().is_some_and(|path| path.corners.len() > 1);
    let gains = |place: &Vec3| {
        is_blocked
            && !is_before_corner
            && place.truncate().distance(target_position) < rank.0 - radius_m
            && ctx.target.is_some_and(|target| target.in_sight)
    };
    let is_stacked = || avoidance.overlaps(ctx.place(), radius_m, STACKED_SHARE, has_priority);
    // Among walls, and in a level's narrow places, the only room may be behind the NPC, which would then walk back into the crowd.
    let is_retreat = |place: &Vec3| {
        let is_farther = place.truncate().distance(target_position) > rank.0;
        let is_narrow = || ctx.npc().path.is_some() || ctx.env.nav.is_level() && !is_stacked();
        !is_target_in_range(ctx) && (is_before_corner || is_farther && is_narrow())
    };
    let is_useful = |place: &Vec3| is_crowded && was_standing && !is_retreat(place) || gains(place);
    let aside = || place_aside(ctx, target_position).filter(is_useful);
    let has_failed = was_step_cancelled(ctx, previous_segment);
    let place =
        if is_on_the_way || has_failed { None } else { place_on_ring(ctx, target_position).or_else(aside) };
    // A short step that gains nothing would be chosen again on every tick, each time in another direction.
    let is_pointless = |place: &Vec3| {
        let reach_m = main_reach_m(ctx.rules, ctx.archetype, &target);
        !is_crowded
            && place.truncate().distance(ctx.position) < radius_m
            && (is_target_in_range(ctx)
                || !ctx.env.nav.can_strike(on_floor(ctx, *place), target.position, reach_m))
    };
    let place = place.filter(|place| !is_pointless(place));
    let stays_stacked = place.is_none() && was_standing && (has_failed || is_stacked());
    match place {
        Some(place) => walk_straight(ctx, place, speed_at(ctx, Pace::Run)),
        // Restore the old segment, so that clients are sent no update.
        None if was_standing => {
            ctx.npc_mut().motion = previous_segment;
            if stays_stacked {
                ctx.request_placement(Placing::Unstack);
            }
        }
        None => pause(ctx),
    }
    ctx.combat_mut().yielding_until =
        place.map_or(ctx.after(YIELD_S), |_| ctx.npc().motion.arrival().min(ctx.after(LONGEST_STEP_S)));
}

/// Delays the next use of an ability that has just landed, if the NPC is stacked. An NPC cannot move in a wind-up, so it
/// would otherwise never step aside if one wind-up followed another.
pub fn leave_time_to_unstack(ctx: &mut ThinkCtx, ability: &Ability) {
    let (entity, free_at) = (ctx.npc().entity_ref(), ctx.after(STACKED_CHECK_S));
    let is_other = |other: &AvoidanceAgent| other.entity != entity && other.is_standing;
    if ctx.archetype.keeps_apart
        && ctx.archetype.run.0 > 0
        && ctx.combat().is_some_and(|combat| combat.is_ready(ability.name_hash, ctx.after(CHECK_EVERY_S)))
        && ctx.env.avoidance.overlaps(ctx.place(), ctx.archetype.radius_m, STACKED_SHARE, is_other)
    {
        ctx.combat_mut().set_cooldown_end(ability.name_hash, free_at);
    }
}

/// Ends the step aside of an idle NPC that has arrived, which would otherwise be shown walking on the spot.
#[inline]
pub fn finish_step_aside(ctx: &mut ThinkCtx) {
    let motion = ctx.npc().motion;
    if matches!(ctx.movement(), Movement::Idle | Movement::Turn)
        && ctx.npc().is_stepping_aside()
        && ctx.now >= motion.arrival()
    {
        ctx.set_motion(Segment::standing(motion.to(), motion.speed(), ctx.now));
    }
}

/// Whether `place` is no farther than a step aside, and another fighter stands there.
pub fn is_taken_nearby(ctx: &ThinkCtx, place: Vec3) -> bool {
    let (entity, radius_m) = (ctx.npc().entity_ref(), ctx.archetype.radius_m);
    ctx.archetype.keeps_apart
        && place.distance(ctx.place()) <= 4.0 * radius_m
        && ctx.env.avoidance.overlaps(place, radius_m, TOLERANCE, |it| it.entity != entity && it.is_standing)
}

/// Whether another fighter is near enough to have made the NPC step aside.
pub fn is_in_crowd(ctx: &ThinkCtx) -> bool {
    let entity = ctx.npc().entity_ref();
    ctx.env
        .avoidance
        .overlaps(ctx.place(), ctx.archetype.radius_m + CROWD_GAP_M, 1.0, |it| it.entity != entity)
}

/// The nearest free place from which the NPC could attack.
fn place_on_ring(ctx: &ThinkCtx, target_position: Vec2) -> Option<Vec3> {
    let (target, range_m) = (ctx.target?, ctx.archetype.main_ability()?.range_m);
    let [ring_m, reach_m] = [RING_SHARE * range_m, range_m]
        .map(|range_m| reach_m(ctx.rules, ctx.archetype, range_m, &target.info));
    let distance_m = ctx.position.distance(target_position);
    if distance_m > reach_m + RING_APPROACH_M || range_m > 2.0 * RING_APPROACH_M || !target.in_sight {
        return None;
    }
    if (ctx.env.nav.place_under(target.info.position).z - ctx.place().z).abs() > reach_m {
        // The ring is on another floor.
        return None;
    }
    // Reach is measured in 3D, so the ring round a target above or below the NPC is smaller.
    let height_m = target.info.position.z - ctx.feet().z;
    let ring_m = (ring_m * ring_m - height_m * height_m).max(0.0).sqrt();
    // On a steep slope, part of the ring is too far below or above the target.
    let can_strike =
        |place| !ctx.env.nav.is_level() || ctx.env.nav.can_strike(place, target.info.position, reach_m);
    let ring_m = ring_m.max(ctx.archetype.radius_m + target.info.radius_m);
    nearest_free_of(ctx, target_position, ring_m, ctx.position, can_strike)
}

/// A free place beside the NPC: as near to the target as possible, or no nearer if the target is already in range.
fn place_aside(ctx: &ThinkCtx, target_position: Vec2) -> Option<Vec3> {
    let ideal =
        if is_target_in_range(ctx) { ctx.position.lerp(target_position, 0.01) } else { target_position };
    let step_m = 2.0 * ctx.archetype.radius_m;
    [step_m, 2.0 * step_m, 4.0 * step_m].into_iter().find_map(|ring_m| {
        nearest_free_of(ctx, ctx.position, ring_m, ideal, |place| is_same_floor(place, ctx.place()))
    })
}

/// Samples a circle, and returns the free and accepted place nearest to `ideal` that the NPC can walk straight to.
fn nearest_free_of(
    ctx: &ThinkCtx,
    centre: Vec2,
    ring_m: f32,
    ideal: Vec2,
    accepts: impl Fn(Vec3) -> bool,
) -> Option<Vec3> {
    let (entity, radius_m, turn) =
        (ctx.npc().entity_ref(), ctx.archetype.radius_m, ctx.rng(RngStream::Crowd).in_square().x);
    let mut points: [Vec2; PLACES] = std::array::from_fn(|index| {
        centre + Vec2::from_angle(TAU * (index as f32 + turn) / PLACES as f32) * ring_m
    });
    points.sort_by(|a, b| a.distance_squared(ideal).total_cmp(&b.distance_squared(ideal)));
    let (from, is_in_the_way) =
        (ctx.place(), |other: &AvoidanceAgent| other.entity != entity && other.is_standing);
    let is_taken = |place: Vec3| ctx.env.avoidance.overlaps(place, radius_m, 1.0, is_in_the_way);
    let untaken = points.into_iter().filter(|point| !is_taken(point.extend(from.z)));
    untaken
        .filter_map(|point| ctx.env.nav.step(ctx.walker(), from, point))
        .find(|&place| (place.z == from.z || !is_taken(place)) && accepts(place))
}

/// Asks the placement pass for room, for a standing NPC that [`keep_apart`] does not move: a calm NPC that has just
/// stopped, a pet, an NPC that is cornered, or an NPC that stands on its own target. Any other fighter that stays where
/// it is asks not to be stacked, so that no two bodies stay on one spot, whatever their targets and regions.
#[inline]
pub fn request_room(ctx: &mut ThinkCtx) {
    if !ctx.archetype.keeps_apart {
        return;
    } else if !has_arrived(ctx) || is_movement_blocked(ctx) {
        // A fighter that waits its turn has a path, and may wait for long.
        if is_stacked_check_due(ctx)
            && ctx.npc().detour().is_none()
            && !ctx.combat().is_some_and(is_immobilized)
            && ctx.npc().order_kind() != Some(OrderKind::Stay)
        {
            ctx.request_placement(Placing::Unstack);
        }
        return;
    }
    let is_on = |target: CurrentTarget| {
        target.info.entity.player().is_none()
            && target.info.position.distance(ctx.feet())
                < TOLERANCE * (ctx.archetype.radius_m + target.info.radius_m)
    };
    let needs_room = if ctx.npc().is_engaged() {
        (ctx.movement() == Movement::Escape || ctx.target.is_some_and(is_on))
            && ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(YIELD_S)) == ctx.now
    } else {
        ctx.now.since(ctx.npc().motion.arrival()) <= DISTANT_PERIOD.into()
            || ctx.combat().is_some()
            || ctx.npc().owner(ctx.rules).is_some()
                && ctx.npc().next_staggered_tick(ctx.now, BUCKETS) == ctx.now
    };
    if (needs_room || is_stacked_check_due(ctx) || was_step_cancelled(ctx, ctx.npc().motion))
        && ctx.npc().order_kind() != Some(OrderKind::Stay)
    {
        ctx.request_placement(if needs_room { Placing::Walk } else { Placing::Unstack });
    }
}

/// Whether a fighter's step aside ended as it began, on the last tick, and left it with `motion`. The crowd pass cancels a step
/// that leads through a solid body. The same step would fail again, but the placement pass knows of those bodies.
#[inline]
fn was_step_cancelled(ctx: &ThinkCtx, motion: Segment) -> bool {
    ctx.now == motion.start().after(1)
        && motion.is_standing()
        && ctx.combat().is_some_and(|it| it.engaged && it.yielding_until == motion.start())
}

#[inline]
fn is_stacked_check_due(ctx: &ThinkCtx) -> bool {
    let (npc, period) = (ctx.npc(), || ctx.rules.rate.ticks(STACKED_CHECK_S));
    npc.is_engaged()
        && ctx.now >= npc.motion.arrival()
        && ctx.now.since(npc.motion.arrival()) >= period().into()
        && npc.next_staggered_tick(ctx.now, period()) == ctx.now
}

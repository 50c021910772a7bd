//! Running from a target.

use std::f32::consts::FRAC_PI_8;

use throng_spatial::{Vec2, Vec3};

use crate::rng::RngStream;
use crate::state::combat::Sighting;
use crate::think::context::ThinkCtx;
use crate::think::locomotion::{current_speed, has_arrived, stand, steer, walk_straight};
use crate::think::perception::{TargetLookup, locate};

/// The length of each segment that a fleeing NPC plans.
pub const FLEE_DISTANCE_M: f32 = 16.0;
/// The angles from directly away that a fleeing NPC tries at a wall, in eighths of a half turn.
const FLEE_TURNS: [f32; 9] = [0.0, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 5.0, -5.0];
/// The angles that a cornered NPC tries, to slip past its target.
const SLIP_TURNS: [f32; 9] = [6.0, -6.0, 6.5, -6.5, 7.0, -7.0, 7.5, -7.5, 8.0];
/// A cornered NPC slips past a target that has come this near.
const SLIP_WITHIN_M: f32 = 6.0;
/// A run must take the NPC this much farther from its target.
const MIN_GAIN_M: f32 = 1.0;
/// A cornered NPC does not run for less than this, so that a herd does not fight over the very corner.
const CORNER_M: f32 = 4.0;
/// An NPC with several opponents keeps each course for this long. Otherwise it would veer from one to the next on every tick.
const KEEP_COURSE_S: f32 = 0.7;

pub fn flee(ctx: &mut ThinkCtx) {
    let Some(threat) = ctx.target_position() else { return stand(ctx) };
    let (away, radius_m, nav, speed) =
        (away_from(ctx, threat), ctx.archetype.radius_m, &ctx.env.nav, current_speed(ctx));
    let (going, distance_m) = (ctx.npc().destination().truncate(), ctx.position.distance(threat));
    let clear_run = |end: Vec2| {
        (speed.0 > 0 && nav.bounds().contains(end)).then(|| ctx.walker().walk_to(ctx.place(), end))?
    };
    let is_running_away = !has_arrived(ctx)
        && ctx.npc().motion.speed() == speed
        && going.distance(threat) > distance_m + radius_m;
    let keeps_course = ctx.combat().is_some_and(|combat| combat.threats.len() > 1)
        && ctx.now < ctx.npc().motion.start().after(ctx.rules.rate.ticks(KEEP_COURSE_S));
    if is_running_away && keeps_course {
        return;
    } else if let Some(end) = past_other_opponent(ctx, away).into_iter().chain([away]).find_map(clear_run) {
        return steer(ctx, end, speed);
    } else if is_running_away {
        return;
    }
    let farthest = |turns, gain_m| farthest_run(ctx, threat, legs_from(ctx, threat, turns), gain_m);
    // The only way out of a corner may lie along a wall, between the angles that are tried first.
    let any_way = || {
        let is_due = ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(KEEP_COURSE_S)) == ctx.now;
        let legs = (0..16_u8).map(|turn| Vec2::from_angle(f32::from(turn) * FRAC_PI_8) * FLEE_DISTANCE_M);
        is_due.then(|| farthest_run(ctx, threat, legs, MIN_GAIN_M))?
    };
    let is_in_corner = has_arrived(ctx) && ctx.combat().is_some_and(|combat| combat.cornered);
    let way_out = farthest(FLEE_TURNS, if is_in_corner { CORNER_M } else { MIN_GAIN_M });
    let slip = || farthest(SLIP_TURNS, MIN_GAIN_M).or_else(any_way);
    let end = way_out.or_else(|| (distance_m <= SLIP_WITHIN_M + radius_m).then(slip)?);
    match end {
        Some(end) => walk_straight(ctx, end, speed),
        None if has_arrived(ctx) || going.distance(threat) <= distance_m => stand(ctx),
        None => return,
    }
    ctx.combat_mut().cornered |= way_out.is_none();
}

/// Makes one run away from a point, or stands if there is no way.
pub fn run_from(ctx: &mut ThinkCtx, threat: Vec2) {
    match farthest_run(ctx, threat, legs_from(ctx, threat, FLEE_TURNS), MIN_GAIN_M) {
        Some(end) => walk_straight(ctx, short_of(ctx, end), current_speed(ctx)),
        None => stand(ctx),
    }
}

/// A place of the NPC's own on the way to `end`. A level's edges lead many runs to one corner, where calm NPCs of different
/// regions would stand on one spot.
fn short_of(ctx: &ThinkCtx, end: Vec3) -> Vec3 {
    if !ctx.env.nav.is_level() {
        return end;
    }
    let most_m = CORNER_M.min(end.truncate().distance(ctx.position) / 2.0);
    let short_m = most_m * ctx.rng(RngStream::Flee).in_square().x;
    ctx.walker().follow_floor(ctx.place(), end.truncate().move_towards(ctx.position, short_m))
}

/// The runs at these angles from directly away.
fn legs_from(ctx: &ThinkCtx, threat: Vec2, turns: [f32; 9]) -> impl DoubleEndedIterator<Item = Vec2> + use<> {
    let away = away_from(ctx, threat) - ctx.position;
    turns.into_iter().map(move |turn| Vec2::from_angle(turn * FRAC_PI_8).rotate(away))
}

/// The end of the straight run that leads farthest from `threat`, if it gains at least `gain_m`.
fn farthest_run(
    ctx: &ThinkCtx,
    threat: Vec2,
    legs: impl DoubleEndedIterator<Item = Vec2>,
    gain_m: f32,
) -> Option<Vec3> {
    let radius_m = ctx.archetype.radius_m;
    let ends = legs.map(|leg| ctx.walker().walk_towards(ctx.place(), ctx.position + leg));
    let distance_m = |end: &Vec3| end.truncate().distance(threat);
    let best = ends.rev().max_by(|a, b| distance_m(a).total_cmp(&distance_m(b)));
    let least_m = ctx.position.distance(threat) + gain_m.max(radius_m);
    best.filter(|end| current_speed(ctx).0 > 0 && distance_m(end) > least_m)
}

/// The end of a run that veers off, if the run to `away` leads towards another opponent that the NPC sees.
fn past_other_opponent(ctx: &ThinkCtx, away: Vec2) -> Option<Vec2> {
    let (combat, heading) =
        (ctx.combat().filter(|it| it.threats.len() > 1)?, (away - ctx.position) / FLEE_DISTANCE_M);
    let others =
        combat.threats.iter().filter(|it| Some(it.entity) != combat.target && it.sighting == Sighting::Seen);
    let offsets = others.filter_map(|threat| match locate(ctx, threat.entity, threat.since) {
        TargetLookup::Known(info) => Some(info.position.truncate() - ctx.position),
        _ => None,
    });
    let ahead =
        offsets.filter(|offset| offset.dot(heading) > 0.0 && offset.length() <= 2.0 * FLEE_DISTANCE_M);
    let towards = ahead.min_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?.normalize();
    // The nearer the opponent is to straight ahead, the sharper the turn, up to a right angle.
    let side = if heading.perp_dot(towards) > 0.0 { -heading.perp() } else { heading.perp() };
    let share = heading.dot(towards);
    Some(ctx.position + heading.lerp(side, share).normalize() * FLEE_DISTANCE_M)
}

pub fn away_from(ctx: &ThinkCtx, threat: Vec2) -> Vec2 {
    let away = (ctx.position - threat).try_normalize();
    let away = away.unwrap_or_else(|| ctx.rng(RngStream::Flee).in_circle(1.0).normalize_or(Vec2::X));
    ctx.position + away * FLEE_DISTANCE_M
}

//! Chooses where to stand. The task that controls movement gives an area, and spots are sampled in it. The main and
//! combat layers veto or score each spot, and one is drawn by weight.

use throng_spatial::Vec3;

use crate::defs::anchor::Anchor;
use crate::defs::task::{Exposure, SpotArea, SpotRule, Task};
use crate::nav::is_same_floor;
use crate::output::Placing;
use crate::rng::RngStream;
use crate::state::brain::Pathing;
use crate::state::layer::Layer;
use crate::think::anchors::anchor_position;
use crate::think::context::ThinkCtx;
use crate::think::fleeing::{FLEE_DISTANCE_M, away_from};
use crate::think::home::{home_position, on_floor};
use crate::think::locomotion::{current_speed, go_to, has_arrived, move_to, stand};

const SAMPLES: usize = 16;
/// Allows for a spot's snap to the nearest grid point.
const SLACK_M: f32 = 0.1;
/// The factor by which each degree of preference multiplies the worst spot's weight.
const WORST_SCORE: f32 = 0.1;
/// How far from an anchor that it cannot reach a follower looks for a place to wait.
const NEAREST_WITHIN_M: f32 = 8.0;

/// A rule, with its anchor's position.
type AnchoredRule = (SpotRule, Vec3);

/// Moves to a new spot, unless the current spot is acceptable. `None` if the task does not use spots.
pub fn take_position(
    ctx: &mut ThinkCtx,
    task: &Task,
    layers: &[impl Layer],
    starting: bool,
) -> Option<Pathing> {
    let (mut rules, mut main_rules, mut afresh) = (Vec::new(), 0, starting);
    for (index, layer) in layers.iter().enumerate() {
        for running_task in layer.tasks() {
            let spots = &ctx.archetype.layer(index).task(running_task.task).spots;
            rules.extend(spots.iter().filter_map(|&rule| Some((rule, anchor_position(ctx, rule.from)?))));
            afresh |= !spots.is_empty() && running_task.started_at == ctx.now;
        }
        if index == 0 {
            main_rules = rules.len();
        }
    }
    let (centre, radius_m) = spot_area(ctx, task, !rules.is_empty())?;
    let (goal, follows) = (ctx.destination(), task.action.spot_area == Some(SpotArea::Anchor));
    // A follower that is near enough stays put when it starts. A patrol always starts by walking somewhere new.
    let stays_put = task.action.spot_area == Some(SpotArea::Cover) || follows && rules.is_empty();
    // Spots are sampled in a circle on the map, and a follower's spot has to be on its anchor's floor too.
    let is_on_floor = || !follows || is_same_floor(goal, centre) || ctx.env.nav.is_way_open(goal, centre);
    let may_stay = (stays_put || !afresh)
        && goal.truncate().distance(centre.truncate()) <= radius_m + SLACK_M
        && is_on_floor();
    let was_walking = !has_arrived(ctx);
    if may_stay && rules_allow(ctx, &rules, goal, SLACK_M) {
        let pathing = ctx.npc().brain.as_ref().map(|brain| brain.pathing);
        return Some(match pathing {
            _ if !was_walking => Pathing::None,
            Some(Pathing::Repathing) => Pathing::Repathing,
            _ => Pathing::Pathing,
        });
    }
    let mut rng = ctx.rng(RngStream::Spot);
    let spots: [Vec3; SAMPLES] = std::array::from_fn(|_| {
        let spot = centre.truncate() + rng.in_circle(radius_m);
        // A follower stays on its anchor's side of a wall. Cover may well lie round a corner.
        if follows {
            ctx.walker().walk_towards(centre, spot)
        } else {
            let spot = ctx.env.nav.clamp(spot.extend(centre.z));
            ctx.walker().nearest_floor(spot).unwrap_or(spot)
        }
    });
    let sample = rng.in_square().x;
    if let Some(spot) = draw_spot(ctx, &spots, &rules, sample) {
        go_to(ctx, spot, current_speed(ctx));
        if ctx.target.is_none() {
            ctx.request_placement(Placing::Walk);
        }
        return Some(if was_walking && !starting { Pathing::Repathing } else { Pathing::Pathing });
    }
    let main_rules = &rules[..main_rules];
    if !(may_stay && rules_allow(ctx, main_rules, goal, SLACK_M)) {
        match draw_spot(ctx, &spots, main_rules, sample) {
            Some(spot) => go_to(ctx, spot, current_speed(ctx)),
            // Request a path to the anchor, to find out whether it can be reached at all.
            None if follows && main_rules.is_empty() => move_to(ctx, centre, current_speed(ctx)),
            None => stand(ctx),
        }
    }
    Some(Pathing::Searching)
}

/// The circle in which a task samples spots, as (centre, radius).
fn spot_area(ctx: &ThinkCtx, task: &Task, has_rules: bool) -> Option<(Vec3, f32)> {
    match task.action.spot_area? {
        // Moving to the leader's destination lets a follower sleep until the leader starts a new segment.
        SpotArea::Anchor if task.anchor == Anchor::Leader => {
            (!ctx.is_leader()).then(|| (ctx.env.nav.place_of(ctx.leader().destination()), task.distance_m))
        }
        SpotArea::Anchor => Some((place_to_follow(ctx, anchor_position(ctx, task.anchor)?), task.distance_m)),
        SpotArea::Cover if has_rules => Some((ctx.place(), task.distance_m)),
        SpotArea::Home if has_rules && ctx.route().is_none() => {
            Some((home_position(ctx), ctx.archetype.wander_m))
        }
        SpotArea::AwayFromTarget if has_rules => {
            let away = away_from(ctx, ctx.target_position()?).extend(ctx.place().z);
            Some((ctx.env.nav.clamp(away), FLEE_DISTANCE_M / 2.0))
        }
        _ => None,
    }
}

/// On a level, a follower that has no way to its anchor, as on a ledge, goes as near as it can.
fn place_to_follow(ctx: &ThinkCtx, anchor: Vec3) -> Vec3 {
    let (walker, from) = (ctx.walker(), ctx.place());
    if !ctx.env.nav.is_level() || walker.can_reach(from, anchor) {
        return anchor;
    }
    walker.nearest_reachable(from, anchor, NEAREST_WITHIN_M).unwrap_or(anchor)
}

fn exposure_of(ctx: &ThinkCtx, spot: Vec3, place: Vec3) -> Exposure {
    let is_exposed = ctx.env.nav.sees(on_floor(ctx, spot), on_floor(ctx, place));
    if is_exposed { Exposure::LineOfFire } else { Exposure::Cover }
}

fn rules_allow(ctx: &ThinkCtx, rules: &[AnchoredRule], spot: Vec3, slack_m: f32) -> bool {
    rules.iter().all(|&(rule, place)| {
        (rule.at_least_m - slack_m..=rule.at_most_m + slack_m).contains(&spot.distance(place))
            && rule.needs.is_none_or(|needed| exposure_of(ctx, spot, place) == needed)
    })
}

/// Draws a spot by weight. `sample` is a random number from 0 up to 1.
fn draw_spot(ctx: &ThinkCtx, spots: &[Vec3; SAMPLES], rules: &[AnchoredRule], sample: f32) -> Option<Vec3> {
    let walker = ctx.walker();
    let is_open = |spot| walker.is_free(spot) && walker.can_reach(ctx.place(), spot);
    let mut weights = spots.map(|spot| f64::from(is_open(spot) && rules_allow(ctx, rules, spot, 0.0)));
    for &(rule, place) in rules.iter().filter(|(rule, _)| rule.preference != 0) {
        let distances = spots.map(|spot| spot.distance(place));
        let nearest = distances.into_iter().fold(f32::INFINITY, f32::min);
        let span = distances.into_iter().fold(0.0, f32::max) - nearest;
        for ((weight, distance), &spot) in weights.iter_mut().zip(distances).zip(spots) {
            let farness = (distance - nearest) / span.max(SLACK_M);
            let merit = match rule.prefers {
                Some(preferred) => f32::from(exposure_of(ctx, spot, place) == preferred),
                None if rule.preference > 0 => farness,
                None => 1.0 - farness,
            };
            let score = f64::from(WORST_SCORE + (1.0 - WORST_SCORE) * merit);
            // Multiplied out, since `powi` may round differently from one platform to the next.
            *weight *= std::iter::repeat_n(score, rule.preference.unsigned_abs().into()).product::<f64>();
        }
    }
    let mut left = f64::from(sample) * weights.iter().sum::<f64>();
    spots.iter().zip(weights).find_map(|(&spot, weight)| {
        left -= weight;
        (left < 0.0).then_some(spot)
    })
}

//! Path searches and the legs of marches, which share one budget per tick.

use std::collections::BTreeSet;

use throng_spatial::{Tick, Vec2, Vec3};
use throng_terrain::Pathfinder;

use crate::nav::{FoundPath, MIN_SEARCH_STEPS, find_path, is_within};
use crate::output::Output;
use crate::passes::breaches::places_along_wall;
use crate::passes::marches::{Legs, next_legs, waiting_neighbours};
use crate::state::path::{NavPath, PathStatus};
use crate::store::flow_fields::FlowFields;
use crate::store::population::Population;
use crate::think::avoidance::{RING_APPROACH_M, is_taken_nearby};
use crate::think::breach::{BREACH_RETRY_S, has_just_struck, is_in_reach, may_breach};
use crate::think::context::{Env, ThinkCtx};
use crate::think::locomotion::{SAME_PLACE_M, is_movement_blocked, pause, start_segment};
use crate::think::reachability::{approach_to, remember_access};
use crate::think::with_npc;

/// One search gets the tick's budget divided by this, but at least [`MIN_SEARCH_STEPS`].
const SEARCHES_PER_BUDGET: u32 = 4;
/// How long a search that could not reach its goal waits to be repeated. Other searches wait half as long.
const RETRY_S: f32 = 1.0;
/// How long a chaser keeps a path that has turned it back. A target that steps to and fro would otherwise spin it round.
const TURNED_BACK_S: f32 = 1.5;
/// A path turns an NPC back if the cosine of the turn is below this.
const TURNED_BACK_COSINE: f32 = -0.5;

/// Serves the oldest path requests first, and then the checks of access. NPCs left over request again on the next tick.
pub fn search_paths(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    pathfinder: &mut Pathfinder,
    fields: &mut FlowFields,
) {
    let requests = out.path_requests.drain(..).filter_map(|slot| {
        let (slot, npc) = (slot as usize, &population.npcs[slot as usize]);
        let PathStatus::Requested(since) = npc.path.as_ref()?.status else { return None };
        population.is_present(slot).then_some((since, npc.id, slot))
    });
    let share = (env.rules.path_steps_per_tick / SEARCHES_PER_BUDGET).max(MIN_SEARCH_STEPS);
    let mut left = env.rules.path_steps_per_tick;
    for (_, _, slot) in requests.collect::<BTreeSet<_>>() {
        if left < MIN_SEARCH_STEPS {
            out.stats.paths_waiting += 1;
            continue;
        }
        let waiting = waiting_neighbours(env, population, slot);
        let steps = search_path(
            &mut ThinkCtx::at(env, population, out, slot),
            &waiting,
            pathfinder,
            fields,
            left.min(share),
        );
        left -= steps;
        out.stats.path_steps += u64::from(steps);
    }
    // An NPC whose check is left over asks again at its next think.
    let mut checks = std::mem::take(&mut out.access_checks);
    checks.retain(|&(slot, ..)| {
        population.is_present(slot as usize) && population.npcs[slot as usize].is_alive()
    });
    checks.sort_by_key(|&(slot, entity, _)| (population.npcs[slot as usize].id, entity));
    checks.dedup_by_key(|&mut (slot, entity, _)| (slot, entity));
    for (slot, entity, approach) in checks {
        if left < MIN_SEARCH_STEPS {
            break;
        }
        let walker = ThinkCtx::at(env, population, out, slot as usize).breaching_walker();
        let found = approach.plan(&env.nav, walker, pathfinder, left.min(share));
        with_npc(env, population, out, slot as usize, |ctx| {
            remember_access(ctx, entity, !found.status.falls_short())
        });
        left -= found.steps;
        out.stats.path_steps += u64::from(found.steps);
    }
}

/// Searches for the NPC's path. Returns the steps used, which are at most `max_steps`.
fn search_path(
    ctx: &mut ThinkCtx,
    waiting: &[Vec2],
    pathfinder: &mut Pathfinder,
    fields: &mut FlowFields,
    max_steps: u32,
) -> u32 {
    let Some(mut request) = ctx.npc_mut().path.take() else { return 0 };
    let walker = if may_breach(ctx, &request) { ctx.breaching_walker() } else { ctx.walker() };
    let (nav, place) = (&ctx.env.nav, ctx.place());
    let area = request.beyond_m.and(ctx.npc().march()).and_then(|march| march.area);
    let FoundPath { mut status, mut corners, steps } = match (area, request.target_height_m) {
        (Some(area), _) => {
            let Legs { path: leg, beyond_m, .. } =
                next_legs(ctx, area, waiting, (fields, pathfinder), max_steps);
            if let PathStatus::Requested(_) = leg.status {
                ctx.npc_mut().path = Some(request);
                ctx.out.stats.paths_waiting += 1;
                return leg.steps.min(max_steps);
            }
            (request.goal, request.beyond_m) =
                (leg.corners.last().map_or(place, |end| end.at), Some(beyond_m));
            leg
        }
        (None, Some(height_m)) => approach_to(ctx, request.goal.with_z(height_m), request.slack_m)
            .plan(nav, walker, pathfinder, max_steps),
        (None, None) => find_path(walker, pathfinder, place, &request, max_steps),
    };
    if let PathStatus::Breaching(chosen) = status
        && let Some(obstacle) = obstacle_being_struck(ctx, chosen, corners.last().map_or(place, |end| end.at))
    {
        (status, corners) = (PathStatus::Breaching(obstacle), Vec::new());
    }
    // Chasers that cannot reach a target share one nearest place, and would walk back to it after each step aside. So do
    // chasers on a level that have one place to strike from, as beside a ramp, and members of a patrol at a shut door.
    if (request.target_height_m.is_some() || status.falls_short() && ctx.route().is_some())
        && (status.falls_short()
            || ctx.env.nav.is_level() && corners.last().is_some_and(|end| is_taken_nearby(ctx, end.at)))
        && ctx.now >= ctx.npc().walk_ends_at()
        && corners.iter().all(|corner| corner.at.distance(place) <= RING_APPROACH_M)
    {
        corners.clear();
    }
    let is_chase = request.target_height_m.is_some()
        || area.and(ctx.npc().march()).is_some_and(|it| it.player.is_some());
    let turns_back = is_chase
        && ctx.now < ctx.npc().motion.arrival()
        && corners.iter().find(|corner| !is_within(corner.at, place, SAME_PLACE_M)).is_some_and(|corner| {
            let heading = (corner.at - place).truncate().normalize_or_zero();
            heading.dot(ctx.npc().motion.direction()) < TURNED_BACK_COSINE
        });
    corners.reverse();
    match corners.last() {
        _ if is_movement_blocked(ctx) => {}
        Some(corner) if corner.link.is_some() => pause(ctx),
        // The first segment is not checked, since it may lead out of a gap that is too narrow for the NPC. Even the
        // shortest step to a corner is taken, since the next segment may be clear only from the corner itself.
        Some(&corner) if corners.len() > 1 || !is_within(corner.at, place, SAME_PLACE_M) => {
            _ = start_segment(ctx, corner.at, request.speed)
        }
        _ => pause(ctx),
    }
    let retry_at = match status {
        PathStatus::Breaching(_) => ctx.after(BREACH_RETRY_S),
        // The march itself decides what follows its last leg.
        _ if area.is_some() && status != PathStatus::Partial => Tick::NEVER,
        _ if turns_back => ctx.after(TURNED_BACK_S),
        _ => ctx.after(if status.falls_short() { RETRY_S } else { RETRY_S / 2.0 }),
    };
    ctx.npc_mut().path = Some(Box::new(NavPath { corners, status, retry_at, ..*request }));
    steps.min(max_steps)
}

/// The obstacle that the NPC has just struck, if it is in one wall with the obstacle that a search has now `chosen`.
/// Otherwise each search would call the breachers back from along the wall to the one best place, at `end`.
fn obstacle_being_struck(ctx: &ThinkCtx, chosen: u64, end: Vec3) -> Option<u64> {
    let terrain = ctx.env.nav.terrain();
    let mut places = places_along_wall(ctx, terrain.obstacle(chosen).filter(|_| has_just_struck(ctx))?, end);
    places.sort_by(|a, b| a.0.distance_squared(ctx.place()).total_cmp(&b.0.distance_squared(ctx.place())));
    places
        .first()
        .map(|&(_, id)| id)
        .filter(|&id| terrain.obstacle(id).is_some_and(|it| is_in_reach(ctx, it)))
}

//! Path searches, which share one budget per tick, and doors, which invalidate paths.

use std::collections::BTreeSet;

use throng_terrain::Pathfinder;

use crate::nav::{FoundPath, find_path, is_within};
use crate::output::Output;
use crate::state::path::{NavPath, PathStatus};
use crate::store::population::Population;
use crate::think::avoidance::{RING_APPROACH_M, is_taken_nearby};
use crate::think::context::{Env, ThinkCtx};
use crate::think::locomotion::{SAME_PLACE_M, is_movement_blocked, pause, start_segment};
use crate::think::reachability::{approach_to, remember_access};
use crate::think::with_npc;

/// The smallest budget for one search, since a shorter search may lead nowhere. A world's budget is at least this.
pub const MIN_SEARCH_STEPS: u32 = 4_000;
/// One search gets the tick's budget divided by this, but at least [`MIN_SEARCH_STEPS`].
const SEARCHES_PER_BUDGET: u32 = 4;
/// How long a search that could not reach its goal waits to be repeated. Other searches wait half as long.
const RETRY_S: f32 = 1.0;

/// Serves the oldest path requests first, and then the checks of access. NPCs left over request again on the next tick.
pub fn search_paths(env: &Env, population: &mut Population, out: &mut Output, pathfinder: &mut Pathfinder) {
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
        let steps = search_path(&mut ThinkCtx::at(env, population, out, slot), pathfinder, left.min(share));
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
        let walker = env.nav.walker(population.npcs[slot as usize].archetype(&env.rules));
        let found = approach.plan(&env.nav, walker, pathfinder, left.min(share));
        with_npc(env, population, out, slot as usize, |ctx| {
            remember_access(ctx, entity, !found.status.falls_short())
        });
        left -= found.steps;
        out.stats.path_steps += u64::from(found.steps);
    }
}

/// Searches for the NPC's path. Returns the steps used, which are at most `max_steps`.
fn search_path(ctx: &mut ThinkCtx, pathfinder: &mut Pathfinder, max_steps: u32) -> u32 {
    let Some(request) = ctx.npc_mut().path.take() else { return 0 };
    let (nav, walker, place) = (&ctx.env.nav, ctx.walker(), ctx.place());
    let FoundPath { status, mut corners, steps } = match request.target_height_m {
        Some(height_m) => approach_to(ctx, request.goal.with_z(height_m), request.slack_m)
            .plan(nav, walker, pathfinder, max_steps),
        None => find_path(walker, pathfinder, place, &request, max_steps),
    };
    // Chasers that cannot reach a target share one nearest place, and would walk back to it after each step aside. So do
    // chasers on a level that have one place to strike from, as beside a ramp, and members of a patrol at a shut door.
    if (request.target_height_m.is_some() || status.falls_short() && ctx.route().is_some())
        && (status.falls_short()
            || ctx.env.nav.is_level() && corners.last().is_some_and(|end| is_taken_nearby(ctx, end.at)))
        && ctx.now >= ctx.npc().motion.arrival()
        && corners.iter().all(|corner| corner.at.distance(place) <= RING_APPROACH_M)
    {
        corners.clear();
    }
    corners.reverse();
    match corners.last() {
        _ if is_movement_blocked(ctx) => {}
        // The first segment is not checked, since it may lead out of a gap that is too narrow for the NPC. Even the
        // shortest step to a corner is taken, since the next segment may be clear only from the corner itself.
        Some(&corner) if corners.len() > 1 || !is_within(corner.at, place, SAME_PLACE_M) => {
            _ = start_segment(ctx, corner.at, request.speed)
        }
        _ => pause(ctx),
    }
    let retry_at = ctx.after(if status.falls_short() { RETRY_S } else { RETRY_S / 2.0 });
    ctx.npc_mut().path = Some(Box::new(NavPath { corners, status, retry_at, ..*request }));
    steps.min(max_steps)
}

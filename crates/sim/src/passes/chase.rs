//! Checks the chase cache, and turns the chasers that need nothing more.

use throng_spatial::{Vec3, prefetch};

use crate::input::LoadShedding;
use crate::output::Output;
use crate::store::chase::ChaseCache;
use crate::store::players::Players;
use crate::store::population::Population;
use crate::store::wake::WakeTime;
use crate::think::context::{Env, ThinkCtx};
use crate::think::engagement::is_past_leash;
use crate::think::locomotion::{segment_still_valid, start_segment};
use crate::think::perception::{TargetLookup, is_in_keeping_range, locate_player};
use crate::think::pursuit::stopping_distance_m;
use crate::think::reach::main_reach_m;

/// This many checks take about as long as one read from memory.
const PREFETCH_LEAD: usize = 8;

/// Checks every entry, and wakes the chasers that need a full think or a turn. Returns how many need neither.
pub fn check_cached_chases(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    players: &Players,
    shedding: LoadShedding,
) -> u64 {
    let (mut index, mut turning) = (0, 0);
    while let Some(chase) = out.chases.get(index) {
        out.chases.get(index + PREFETCH_LEAD).into_iter().for_each(prefetch);
        let slot = chase.slot as usize;
        if population.wake_times[slot] == WakeTime::chase_straight(index) {
            if let Some((position, goal)) = check_cached_chase(env, population, chase, players, shedding) {
                let turns = !segment_still_valid(
                    &chase.motion,
                    position.truncate(),
                    goal.truncate(),
                    env.now,
                    env.rules.rate,
                );
                population.wake_times[slot] =
                    if turns { WakeTime::chase_turn(index) } else { WakeTime::chase_straight(index) };
                out.chases[index].goal = goal;
                (index, turning) = (index + 1, turning + usize::from(turns));
                continue;
            }
            population.wake_times[slot].invalidate_chase();
        }
        out.chases.swap_remove(index);
        if let Some(moved) = out.chases.get(index).map(|moved| moved.slot as usize)
            && population.wake_times[moved] == WakeTime::chase_straight(out.chases.len())
        {
            population.wake_times[moved] = WakeTime::chase_straight(index);
        }
    }
    if out.chases.capacity() > 4 * out.chases.len() {
        // Players move on, and each of thousands of regions would otherwise keep room for its largest fight.
        out.chases.shrink_to(2 * out.chases.len());
    }
    (index - turning) as u64
}

/// The chaser's position and goal. `None` if a full think might do more than steer.
#[inline]
fn check_cached_chase(
    env: &Env,
    population: &Population,
    chase: &ChaseCache,
    players: &Players,
    shedding: LoadShedding,
) -> Option<(Vec3, Vec3)> {
    let (archetype, nav, now) = (&env.rules.archetypes[usize::from(chase.archetype)], &env.nav, env.now);
    let TargetLookup::Known(target) = locate_player(env, players, chase.target, chase.since) else {
        return None;
    };
    let feet = chase.motion.position(now);
    let (position, goal) = (nav.place_of(feet), nav.clamp(nav.place_under(target.position)));
    let (reach_m, floor) = (main_reach_m(&env.rules, archetype, &target), nav.feet_at(goal, feet));
    let still_valid = (now < chase.until)
        & (target.faction == chase.faction)
        & (target.position.distance_squared(feet)
            > reach_m.max(stopping_distance_m(archetype, &target)).powi(2))
        & is_in_keeping_range(archetype.sight_m, feet, &target)
        & !is_past_leash(archetype, chase.home, position)
        & !(archetype.minion && shedding >= LoadShedding::PauseMinions)
        && nav.can_strike(floor, target.position, reach_m / 2.0)
        && (!nav.has_walls()
            || nav.sees(feet, target.position) && nav.walker(archetype).should_walk_straight(position, goal))
        && !(archetype.keeps_apart
            && env.avoidance.is_near(population.npcs[chase.slot as usize].entity_ref(), position, archetype));
    still_valid.then_some((position, goal))
}

/// Steers the cached chaser whose entry has this index.
pub fn turn_chaser(ctx: &mut ThinkCtx, index: usize) {
    start_segment(ctx, ctx.out.chases[index].goal, ctx.npc().motion.speed());
    ctx.mark_unsaved();
    ctx.out.chases[index].motion = ctx.npc().motion;
    // Starting a segment invalidated the entry, which is now up to date again.
    ctx.group.wake_times[ctx.member] = WakeTime::chase_straight(index);
}

//! The think pass: runs the NPCs that are due, in slot order.

use throng_spatial::Tick;

use crate::input::{LoadShedding, TickInput};
use crate::output::Output;
use crate::passes::chase::turn_chaser;
use crate::passes::wake::defer_think;
use crate::store::due_scan::{DueList, LISTED_SLOTS};
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::think;

/// Cached chasers turn at their place in the order, so that other NPCs see the same state as without the cache.
pub fn think_due_npcs(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    first_tick: Tick,
    input: TickInput,
) {
    let (TickInput { now, players, shedding, .. }, mut buffer): (_, DueList) = (input, [0; _]);
    for start in (0..population.npcs.len()).step_by(LISTED_SLOTS) {
        let slots = start..population.npcs.len().min(start + LISTED_SLOTS);
        let mut due = population.list_due(slots.clone(), now, &mut buffer);
        population.prefetch_first_due(start, due);
        while let Some(slot) = due.split_off_first().map(|&gap| start + usize::from(gap)) {
            population.prefetch_upcoming(start, due);
            let wake_time = population.wake_times[slot];
            if let Some(index) = wake_time.chase_index() {
                out.stats.combat += 1;
                turn_chaser(env, population, out, index);
            } else if wake_time.is_due(population.wake_time_at(now)) {
                let ctx = &mut ThinkCtx::new(env, population, out, slot);
                if shedding == LoadShedding::Nothing || !defer_think(ctx, shedding, first_tick) {
                    ctx.players = Some(players);
                    think(ctx);
                }
                population.update_slot_sets(&env.rules, slot);
            }
            if population.earliest_wake <= now {
                let all = population.list_due(slots.clone(), now, &mut buffer);
                due = &all[all.partition_point(|&gap| start + usize::from(gap) <= slot)..];
            }
        }
    }
}

//! The think pass: runs the NPCs that are due. A think is one update of one NPC.
//!
//! A think reads nothing that another group's think writes, so the order of groups changes nothing. They run in slot
//! order, which is the order of memory. The members of one group always run in order.

use throng_spatial::Tick;

use crate::defs::task::Stance;
use crate::input::{LoadShedding, TickInput};
use crate::output::Output;
use crate::passes::chase::turn_chaser;
use crate::state::npc::DISTANT_PERIOD;
use crate::store::due_scan::{DueList, LISTED_SLOTS};
use crate::store::population::Population;
use crate::store::wake::WakeTime;
use crate::think::context::{Env, ThinkCtx};
use crate::think::home::halt_route;
use crate::think::locomotion::stand;
use crate::think::script::apply_queued_effects;
use crate::think::think;

pub fn think_due_npcs(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    first_tick: Tick,
    input: TickInput,
) {
    let (now, mut buffer): (_, DueList) = (population.wake_time_at(input.now), [0; _]);
    let (first_event, mut next_group) = (out.events.len(), 0);
    for start in (0..population.npcs.len()).step_by(LISTED_SLOTS) {
        let slots = start..population.npcs.len().min(start + LISTED_SLOTS);
        let mut due = population.list_due(slots, input.now, &mut buffer);
        population.prefetch_first_due(start, due);
        while let Some(first) = due.split_off_first().map(|&gap| start + usize::from(gap)) {
            population.prefetch_upcoming(start, due);
            if first < next_group {
                continue;
            }
            // Check the rest of the group too: a think may wake later members, which are not in `due`.
            next_group = population.entry(population.group_of(first)).slots().end;
            // A cached chaser has been counted already, and must not count twice if another member wakes it.
            let is_cached = |wake_time: &&WakeTime| wake_time.is_chasing_straight();
            out.stats.combat -=
                population.wake_times[first..next_group].iter().filter(is_cached).count() as u64;
            for slot in first..next_group {
                if population.wake_times[slot].is_due(now) {
                    run_due_npc(env, population, out, slot, first_tick, input);
                } else {
                    out.stats.combat += u64::from(population.wake_times[slot].is_chasing_straight());
                }
            }
        }
    }
    out.events[first_event..]
        .sort_by_key(|event| population.entry(population.group_of(event.slot() as usize)).group.id);
}

#[inline]
fn run_due_npc(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    slot: usize,
    first_tick: Tick,
    input: TickInput,
) {
    let chase_index = population.wake_times[slot].chase_index();
    let ctx = &mut ThinkCtx::at(env, population, out, slot);
    if let Some(index) = chase_index {
        ctx.out.stats.combat += 1;
        return turn_chaser(ctx, index);
    } else if input.shedding == LoadShedding::Nothing || !defer_think(ctx, input.shedding, first_tick) {
        ctx.players = Some(input.players);
        think(ctx);
        apply_queued_effects(ctx);
    }
    let changed = ctx.changed_slots();
    changed.for_each(|slot| population.update_slot_sets(&env.rules, slot));
}

/// Defers the think if `shedding` requires, and returns whether it did. An NPC that was just hit or alerted counts
/// as in combat, whatever its state.
fn defer_think(ctx: &mut ThinkCtx, shedding: LoadShedding, first_tick: Tick) -> bool {
    let npc = ctx.npc();
    let paused = shedding >= LoadShedding::PauseMinions && ctx.archetype.minion;
    let provoked = npc.outdated
        || ctx.archetype.projectile.is_some()
        // A deferred wave would be missed.
        || ctx.spawner().is_some_and(|spawner| spawner.options.waves.is_some())
        || ctx.combat()
            .is_some_and(|combat| combat.engaged || combat.newly_alerted || combat.heaviest_hit > 0.0);
    let should_think = match npc.stance(ctx.rules) {
        _ if paused => false,
        _ if provoked => true,
        Stance::Combat if npc.is_alive() => true,
        _ if shedding == LoadShedding::CombatOnly => false,
        Stance::Returning => true,
        Stance::Calm | Stance::Combat => npc.next_staggered_tick(first_tick, DISTANT_PERIOD) <= ctx.now,
    };
    if !should_think {
        let next_tick = npc.next_staggered_tick(ctx.now.after(1), DISTANT_PERIOD);
        if paused {
            stand(ctx);
            halt_route(ctx);
        }
        ctx.set_wake(next_tick);
    }
    !should_think
}

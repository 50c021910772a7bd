//! Wakes calm NPCs near players.

use smallvec::SmallVec;
use throng_spatial::{Rect, Tick};

use crate::bits::set_bits;
use crate::defs::task::Stance;
use crate::input::{LoadShedding, TickInput};
use crate::output::Output;
use crate::state::npc::{BUCKETS, DISTANT_PERIOD, NEAR_PERIOD};
use crate::store::players::Player;
use crate::store::population::Population;
use crate::store::slot_set::Slot;
use crate::think::context::Env;

/// Wakes the calm NPCs whose turn it is to check for players, and that have an enemy player within sight range.
pub fn wake_near_players(
    env: &Env,
    population: &mut Population,
    out: &Output,
    first_tick: Tick,
    input: TickInput,
) {
    let TickInput { now, players, shedding, .. } = input;
    let period = match shedding {
        LoadShedding::Nothing => NEAR_PERIOD,
        LoadShedding::SlowCalm | LoadShedding::PauseMinions => DISTANT_PERIOD,
        LoadShedding::CombatOnly => return,
    };
    // A bit for each bucket whose turn has come.
    let due_buckets = (first_tick.0..=now.0).take(period as usize).fold(0, |due_buckets, tick| {
        let first = (tick % u64::from(period)) as u32;
        (first..BUCKETS)
            .step_by(period as usize)
            .fold(due_buckets, |due_buckets, bucket| due_buckets | 1 << bucket)
    });
    let mut near = SmallVec::<[(Slot, &Player); 128]>::new();
    for player in players.targetable().filter(|player| player.space == env.shape.space) {
        let around = Rect::around(player.position, env.longest_sight_m);
        if out.outside_groups.is_empty() && !around.overlaps(env.territory) {
            continue;
        }
        let max_drift_m = population.index.refresh(&population.npcs, now);
        let reach_squared = (env.longest_sight_m + max_drift_m).powi(2);
        // This loop has no branch that depends on an NPC, since such a branch would be mispredicted.
        for run in population.index.tree().prefetched_runs(around.padded(max_drift_m)) {
            for points in run.chunks(u64::BITS as usize) {
                let nearby = (0..).zip(points).fold(0, |nearby, (bit, point)| {
                    let slot = point.key as usize;
                    let is_nearby = (point.position.distance_squared(player.position) <= reach_squared)
                        & (due_buckets >> population.buckets[slot] & 1_u32 == 1);
                    nearby | u64::from(is_nearby) << bit
                });
                near.extend(set_bits(nearby).map(|bit| (points[bit].key, player)));
            }
        }
    }
    // As `retain`, without a branch that would be mispredicted.
    let (candidates, mut count) = (near.as_mut_slice(), 0);
    for index in 0..candidates.len() {
        candidates[count] = candidates[index];
        count += usize::from(population.wake_times[candidates[index].0 as usize].chase_index().is_none());
    }
    near.truncate(count);
    near.iter().for_each(|&(slot, _)| population.prefetch_slot(slot as usize));
    for (slot, player) in near {
        let (npc, rules) = (&population.npcs[slot as usize], &*env.rules);
        if npc.wake_at > now
            && npc.motion.ground(now).distance_squared(player.position)
                <= npc.sight_m(rules, npc.archetype(rules)).powi(2)
            && npc.is_alive()
            && npc.stance(rules) == Stance::Calm
            && rules.is_enemy(npc.archetype(rules).faction, player.faction)
            && population.is_present(slot as usize)
        {
            population.wake(slot as usize, now);
        }
    }
}

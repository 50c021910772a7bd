//! Wakes calm NPCs near players, and defers thinks when the node sheds load.

use smallvec::SmallVec;
use throng_spatial::{Rect, Tick};

use crate::state::npc::BUCKETS;
use crate::think::ThinkCtx;
use crate::{Player, Players, PredicateBits, Simulation, Slot, Stance};

/// A calm NPC checks for players on one tick in this many.
pub const NEAR_PERIOD: u32 = 4;
/// A calm NPC that sees nobody polls its predicates on one tick in this many.
pub const DISTANT_PERIOD: u32 = 10;
pub const RETURNING_PERIOD: u32 = 2;
const _: () = assert!(BUCKETS.is_multiple_of(NEAR_PERIOD) && BUCKETS.is_multiple_of(DISTANT_PERIOD));

/// Which thinks an overloaded node skips. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoadShedding {
    #[default]
    Nothing,
    /// Calm NPCs think on every tenth tick at most.
    SlowCalm,
    /// Minions stand still.
    PauseMinions,
    /// Only NPCs in combat think.
    CombatOnly,
}

/// How many NPCs thought, by tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThinkStats {
    pub combat: u64,
    pub returning: u64,
    /// Calm, with a player in sight.
    pub near: u64,
    pub distant: u64,
    /// The steps that path searches used.
    pub path_steps: u64,
    /// The path searches that had to wait for another tick.
    pub paths_waiting: u64,
}

impl std::ops::AddAssign for ThinkStats {
    fn add_assign(&mut self, other: ThinkStats) {
        self.combat += other.combat;
        self.returning += other.returning;
        self.near += other.near;
        self.distant += other.distant;
        self.path_steps += other.path_steps;
        self.paths_waiting += other.paths_waiting;
    }
}

impl Simulation {
    /// Wakes the calm NPCs whose turn it is to check for players, and that have an enemy player within sight range.
    pub(crate) fn wake_near_players(
        &mut self,
        first_tick: Tick,
        now: Tick,
        players: &Players,
        shedding: LoadShedding,
    ) {
        let period = match shedding {
            LoadShedding::Nothing => NEAR_PERIOD,
            LoadShedding::SlowCalm | LoadShedding::PauseMinions => DISTANT_PERIOD,
            LoadShedding::CombatOnly => return,
        };
        // A bit for each bucket whose turn has come.
        let turns = (first_tick.0..=now.0).take(period as usize).fold(0, |turns, tick| {
            let first = (tick % u64::from(period)) as u32;
            (first..BUCKETS).step_by(period as usize).fold(turns, |turns, bucket| turns | 1 << bucket)
        });
        let mut near = SmallVec::<[(Slot, &Player); 128]>::new();
        for player in players.targetable().filter(|player| player.space == self.shape.space) {
            let around = Rect::around(player.position, self.longest_sight_m);
            if self.outside_groups.is_empty() && !around.overlaps(self.territory) {
                continue;
            }
            let (max_drift_m, population) =
                (self.index.refresh(&self.population.npcs, now), &self.population);
            let reach_squared = (self.longest_sight_m + max_drift_m).powi(2);
            // This loop has no branch that depends on an NPC, since such a branch would be mispredicted.
            for run in self.index.tree().prefetched_runs(around.padded(max_drift_m)) {
                for points in run.chunks(u64::BITS as usize) {
                    let looking = (0..).zip(points).fold(0, |looking, (bit, point)| {
                        let slot = point.key as usize;
                        let looks = (point.position.distance_squared(player.position) <= reach_squared)
                            & (turns >> population.buckets[slot] & 1_u32 == 1);
                        looking | u64::from(looks) << bit
                    });
                    near.extend(PredicateBits(looking).indexes().map(|bit| (points[bit].key, player)));
                }
            }
        }
        near.retain(|&mut (slot, _)| self.population.wake_times[slot as usize].chase_index().is_none());
        near.iter().for_each(|&(slot, _)| self.population.prefetch_slot(slot as usize));
        for (slot, player) in near {
            let (npc, rules) = (self.npc(slot), &*self.rules);
            if npc.wake_at > now
                && npc.motion.ground(now).distance_squared(player.position)
                    <= npc.archetype(rules).sight_m.powi(2)
                && npc.is_alive()
                && npc.stance(rules) == Stance::Calm
                && rules.is_enemy(npc.archetype(rules).faction, player.faction)
                && self.is_present(self.group_of(slot))
            {
                self.population.wake(slot as usize, now);
            }
        }
    }
}

impl ThinkCtx<'_> {
    /// Defers the think if `shedding` requires, and returns whether it did. An NPC that was just hit or alerted counts
    /// as in combat, whatever its state.
    pub(crate) fn defer_think(&mut self, shedding: LoadShedding, first_tick: Tick) -> bool {
        let npc = self.npc();
        let paused = shedding >= LoadShedding::PauseMinions && self.archetype.minion;
        let provoked = npc.outdated
            || self.archetype.projectile.is_some()
            // A deferred wave would be missed.
            || self.spawner().is_some_and(|spawner| spawner.options.waves.is_some())
            || self
                .combat()
                .is_some_and(|combat| combat.engaged || combat.newly_alerted || combat.heaviest_hit > 0.0);
        let should_think = match npc.stance(self.rules) {
            _ if paused => false,
            _ if provoked => true,
            Stance::Combat if npc.is_alive() => true,
            _ if shedding == LoadShedding::CombatOnly => false,
            Stance::Returning => true,
            Stance::Calm | Stance::Combat => npc.turn(first_tick, DISTANT_PERIOD) <= self.now,
        };
        if !should_think {
            let next_turn = npc.turn(self.now.after(1), DISTANT_PERIOD);
            if paused {
                self.stand();
                self.halt_route();
            }
            self.sim.population.wake(self.slot, next_turn);
        }
        !should_think
    }
}

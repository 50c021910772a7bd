//! Who thinks in a tick.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use throng_spatial::{Rect, Tick};

use super::due::{DueList, LISTED_SLOTS};
use super::think::Mind;
use crate::npc::BUCKETS;
use crate::{Facts, Player, Players, Rules, Simulation, Slot, Stance};

/// A calm NPC looks round for players on one tick in this many.
pub const NEAR_PERIOD: u32 = 4;
/// A calm NPC that sees nobody asks drifting questions on one tick in this many.
pub const DISTANT_PERIOD: u32 = 10;
pub const RETURNING_PERIOD: u32 = 2;
const _: () = assert!(BUCKETS.is_multiple_of(NEAR_PERIOD) && BUCKETS.is_multiple_of(DISTANT_PERIOD));

/// How much thought an overloaded node goes without. Each step includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shedding {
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
pub struct Thinks {
    pub combat: u64,
    pub returning: u64,
    /// Calm, with a player in sight.
    pub near: u64,
    pub distant: u64,
    /// What the searches for paths spent.
    pub path_steps: u64,
    /// The searches that had to wait for another tick.
    pub paths_waiting: u64,
}

impl std::ops::AddAssign for Thinks {
    fn add_assign(&mut self, other: Thinks) {
        self.combat += other.combat;
        self.returning += other.returning;
        self.near += other.near;
        self.distant += other.distant;
        self.path_steps += other.path_steps;
        self.paths_waiting += other.paths_waiting;
    }
}

impl Simulation {
    /// Runs tick `now`. Ticks may be skipped but never repeated.
    ///
    /// Motion and cooldowns need no pass, being functions of time. What has moved collides; then the NPCs that are
    /// due think, which is also when they spawn, leave the map and expire; then their blows land, their shots are
    /// fired and their paths are found.
    pub fn step(&mut self, now: Tick, players: &Players, shedding: Shedding) -> Thinks {
        // An overloaded node skips ticks. A turn that fell on one of those is taken now, or it might never come.
        let turns_from = self.stepped_at.replace(now).map_or(now, |last| last.after(1));
        let rules = Arc::clone(&self.rules);
        self.population.renew_alarms(now);
        self.index.expire(now);
        self.ghosts.refresh(now);
        self.rearranged_in_step = Some(false);
        self.collide(&rules, (Tick(turns_from.0.saturating_sub(1)), now), players);
        self.answer_ghosts(&rules, now);
        self.notice(turns_from, now, players, shedding);
        self.survey_fray(&rules, now, players);
        let mut thinks =
            Thinks { combat: self.review_pursuits(&rules, now, players, shedding), ..Thinks::default() };
        for start in (0..self.slot_count()).step_by(LISTED_SLOTS) {
            let slots = start..self.slot_count().min(start + LISTED_SLOTS);
            self.think_where_due(&rules, slots, (turns_from, now), players, shedding, &mut thinks);
        }
        self.land_blows(&rules, now);
        self.launch_projectiles(&rules, now);
        self.search(&rules, now, &mut thinks);
        if self.rearranged_in_step.take() == Some(true) {
            self.index.invalidate();
        }
        thinks
    }

    /// In order of slot. Pursuers turn where they would have thought, so the others see them as they would have.
    fn think_where_due(
        &mut self,
        rules: &Rules,
        slots: Range<usize>,
        (turns_from, now): (Tick, Tick),
        players: &Players,
        shedding: Shedding,
        thinks: &mut Thinks,
    ) {
        let mut buffer: DueList = [0; _];
        let mut due = self.list_due(slots.clone(), now, &mut buffer);
        self.prefetch_first_thinkers(slots.start, due);
        while let Some(slot) = due.split_off_first().map(|&gap| slots.start + usize::from(gap)) {
            self.prefetch_thinkers(slots.start, due);
            let alarm = self.population.alarms[slot];
            if let Some(place) = alarm.place_in_pursuit() {
                thinks.combat += 1;
                self.turn_pursuer(rules, now, place);
            } else if alarm.is_due(self.population.alarm_at(now)) {
                let mut mind = Mind::new(self, rules, slot, now);
                if shedding == Shedding::Nothing || !mind.put_off(shedding, turns_from) {
                    mind.think(players, thinks);
                }
                self.refile(slot);
            }
            if self.population.earliest_waking <= now {
                let all = self.list_due(slots.clone(), now, &mut buffer);
                due = &all[all.partition_point(|&gap| slots.start + usize::from(gap) <= slot)..];
            }
        }
    }

    /// Wakes the calm NPCs whose turn it is to look round, and who would see a player.
    fn notice(&mut self, turns_from: Tick, now: Tick, players: &Players, shedding: Shedding) {
        let period = match shedding {
            Shedding::Nothing => NEAR_PERIOD,
            Shedding::SlowCalm | Shedding::PauseMinions => DISTANT_PERIOD,
            Shedding::CombatOnly => return,
        };
        // A bit for each bucket whose turn has come.
        let turns = (turns_from.0..=now.0).take(period as usize).fold(0, |turns, tick| {
            let first = (tick % u64::from(period)) as u32;
            (first..BUCKETS).step_by(period as usize).fold(turns, |turns, bucket| turns | 1 << bucket)
        });
        let mut near = SmallVec::<[(Slot, &Player); 128]>::new();
        for player in players.targetable().filter(|player| player.space == self.shape.space) {
            let around = Rect::around(player.position, self.longest_sight_m);
            if self.strays.is_empty() && !around.overlaps(self.territory) {
                continue;
            }
            let (doubt_m, population) = (self.index.refresh(&self.population.npcs, now), &self.population);
            let reach_squared = (self.longest_sight_m + doubt_m).powi(2);
            // No branch here depends on an NPC, as none could be predicted.
            for run in self.index.tree().prefetched_runs(around.padded(doubt_m)) {
                for points in run.chunks(u64::BITS as usize) {
                    let looking = (0..).zip(points).fold(0, |looking, (bit, point)| {
                        let slot = point.key as usize;
                        let looks = (point.position.distance_squared(player.position) <= reach_squared)
                            & (turns >> population.buckets[slot] & 1_u32 == 1);
                        looking | u64::from(looks) << bit
                    });
                    near.extend(Facts(looking).indexes().map(|bit| (points[bit].key, player)));
                }
            }
        }
        near.retain(|&mut (slot, _)| self.population.alarms[slot as usize].place_in_pursuit().is_none());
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

impl Mind<'_> {
    /// Postpones the think if `shedding` says so. One that was just hit or alerted is in combat, whatever its state.
    fn put_off(&mut self, shedding: Shedding, turns_from: Tick) -> bool {
        let npc = self.npc();
        let paused = shedding >= Shedding::PauseMinions && self.archetype.minion;
        let provoked = npc.outdated
            || self.archetype.projectile.is_some()
            // A wave that is put off is missed.
            || self.spawner().is_some_and(|spawner| spawner.manner.waves.is_some())
            || self
                .fight()
                .is_some_and(|fight| fight.engaged || fight.newly_alerted || fight.heaviest_hit > 0.0);
        let goes_on = match npc.stance(self.rules) {
            _ if paused => false,
            _ if provoked => true,
            Stance::Combat if npc.is_alive() => true,
            _ if shedding == Shedding::CombatOnly => false,
            Stance::Returning => true,
            Stance::Calm | Stance::Combat => npc.turn(turns_from, DISTANT_PERIOD) <= self.now,
        };
        if !goes_on {
            let next_turn = npc.turn(self.now.after(1), DISTANT_PERIOD);
            if paused {
                self.stand();
                self.halt_route();
            }
            self.sim.population.wake(self.slot, next_turn);
        }
        !goes_on
    }
}

//! Who thinks in a tick.

use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use throng_spatial::{Rect, Tick};

use super::think::Mind;
use crate::{Players, Simulation, Stance};

/// A calm NPC looks round for players on one tick in this many.
pub const NEAR_PERIOD: u32 = 4;
/// A calm NPC that sees nobody asks drifting questions on one tick in this many.
pub const DISTANT_PERIOD: u32 = 10;
pub const RETURNING_PERIOD: u32 = 2;
/// So few that all their data stays in the cache from [`Simulation::warm`] until they have thought.
const WARM_SLOTS: usize = 256;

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
        self.ghosts.refresh(now);
        self.rearranged_in_step = Some(false);
        self.collide(&rules, (Tick(turns_from.0.saturating_sub(1)), now), players);
        self.answer_ghosts(&rules, now);
        self.notice(turns_from, now, players, shedding);
        self.survey_fray(&rules, now, players);
        let mut thinks = Thinks::default();
        for start in (0..self.slot_count()).step_by(WARM_SLOTS) {
            let (mut from, end) = (start, self.slot_count().min(start + WARM_SLOTS));
            self.warm(start..end, now);
            while let Some(gap) = self.population.alarms[from..end].iter().position(|&alarm| alarm <= now) {
                let slot = from + gap;
                from = slot + 1;
                let mut mind = Mind::new(self, &rules, slot, now);
                if shedding == Shedding::Nothing || !mind.put_off(shedding, turns_from) {
                    mind.think(players, &mut thinks);
                }
                self.refile(slot);
            }
        }
        self.land_blows(&rules, now);
        self.launch_projectiles(&rules, now);
        self.search(&rules, now, &mut thinks);
        if self.rearranged_in_step.take() == Some(true) {
            self.index.invalidate();
        }
        thinks
    }

    /// Reads what the NPCs that are due will need. A think waits for each cache miss in turn, but these overlap.
    fn warm(&self, slots: Range<usize>, now: Tick) {
        let (population, mut due, mut count) = (&self.population, [0; WARM_SLOTS], 0);
        for (slot, &alarm) in slots.clone().zip(&population.alarms[slots]) {
            due[count % WARM_SLOTS] = slot as u32;
            count += usize::from(alarm <= now);
        }
        let due = || due[..count].iter().map(|&slot| slot as usize);
        for slot in due() {
            let (npc, entry) = (&population.npcs[slot], population.entry(population.group_of(slot)));
            black_box((npc.motion.start(), npc.health, npc.wake_at, npc.fight.is_some()));
            black_box((entry.group.home.start(), entry.group.spawner, entry.group.leader, entry.unsaved));
        }
        for slot in due() {
            let entry = population.entry(population.group_of(slot));
            black_box(population.npcs[entry.slots().start + usize::from(entry.group.leader)].motion.start());
            if let Some(fight) = &population.npcs[slot].fight {
                black_box((fight.target, fight.threats.first().map(|it| it.since), fight.controls.slow));
                black_box((fight.controls.stunned, fight.thwarted, fight.evading, fight.cast.is_some()));
                black_box((fight.shown.is_some(), fight.queued.len(), fight.clocks.len(), fight.engaged));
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
        let (rules, population) = (&*self.rules, &mut self.population);
        let mut woken = Vec::new();
        for player in players.targetable().filter(|player| player.space == self.shape.space) {
            let around = Rect::around(player.position, self.longest_sight_m);
            if self.strays.is_empty() && !around.overlaps(self.territory) {
                continue;
            }
            self.index.query(&population.npcs, now, around, around, |slot, _| {
                let npc = &population.npcs[slot as usize];
                if npc.wake_at > now
                    && npc.turn(turns_from, period) <= now
                    && npc.is_alive()
                    && npc.stance(rules) == Stance::Calm
                    && rules.is_enemy(npc.archetype(rules).faction, player.faction)
                    && npc.motion.ground(now).distance_squared(player.position)
                        <= npc.archetype(rules).sight_m.powi(2)
                {
                    woken.push(slot);
                }
            });
        }
        for slot in woken {
            if self.is_present(self.group_of(slot)) {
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

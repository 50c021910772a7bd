//! The short think of an NPC that is only running after a player, which is most of what fighters do.
//!
//! A full think that finds nothing else going on notes what would have to change for the next to find more. While
//! none of that does, a tick checks the note and steers, and never reads the NPC's fight or its group. Notes are
//! not state: without them the run is the same, only slower.

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use super::leash::CALL_EVERY_S;
use super::legs::keeps_course;
use super::targets::{figure_of, has_line};
use super::think::Mind;
use crate::alarm::Alarm;
use crate::{Action, Fight, Players, Rules, Shedding, Simulation, Slot, Stance, Who};

/// How far a course may move an NPC by starting on the grid, in each tick.
const ROUNDING_M: f32 = 0.1;

pub struct Pursuit {
    motion: Segment,
    quarry: PlayerId,
    /// When it first knew of its quarry.
    since: Tick,
    /// When something next falls due that only a full think can see to.
    until: Tick,
    home: Vec2,
    /// Where its quarry was at the last review.
    goal: Vec2,
    slot: Slot,
    archetype: u16,
}

impl Simulation {
    /// Makes due the pursuers that need a full think, and those that only have to turn. Returns how many need neither.
    pub(super) fn review_pursuits(
        &mut self,
        rules: &Rules,
        now: Tick,
        players: &Players,
        shedding: Shedding,
    ) -> u64 {
        let (mut place, mut turning) = (0, 0);
        while let Some(pursuit) = self.pursuits.get(place) {
            let slot = pursuit.slot as usize;
            if self.population.alarms[slot] == Alarm::running_on(place) {
                if let Some((here, goal)) = self.goes_on(pursuit, rules, now, players, shedding) {
                    let turns = !keeps_course(&pursuit.motion, here, goal, now, rules.rate);
                    self.population.alarms[slot] =
                        if turns { Alarm::turning(place) } else { Alarm::running_on(place) };
                    self.pursuits[place].goal = goal;
                    (place, turning) = (place + 1, turning + usize::from(turns));
                    continue;
                }
                self.population.end_pursuit(slot);
            }
            self.pursuits.swap_remove(place);
            if let Some(moved) = self.pursuits.get(place).map(|moved| moved.slot as usize)
                && self.population.alarms[moved] == Alarm::running_on(self.pursuits.len())
            {
                self.population.alarms[moved] = Alarm::running_on(place);
            }
        }
        (place - turning) as u64
    }

    /// Where the pursuer is and where it makes for, unless a full think might do more than steer.
    #[inline]
    fn goes_on(
        &self,
        pursuit: &Pursuit,
        rules: &Rules,
        now: Tick,
        players: &Players,
        shedding: Shedding,
    ) -> Option<(Vec2, Vec2)> {
        let (archetype, terrain) = (&rules.archetypes[usize::from(pursuit.archetype)], &self.terrain);
        let (player, position) = (players.get(pursuit.quarry)?, pursuit.motion.position(now));
        let (here, goal) = (position.truncate(), terrain.bounds().clamp(player.position));
        let range_m = archetype.main_ability().map_or(0.0, |ability| ability.range_m);
        let (distance_squared, sight_m) =
            (player.position.distance_squared(here), archetype.sight_m * (1.0 - player.stealth));
        let goes_on = (now < pursuit.until)
            & player.targetable
            & (player.space == self.shape.space)
            & (player.joined_at <= pursuit.since)
            & (distance_squared > range_m * range_m)
            & (distance_squared < sight_m * sight_m)
            & (pursuit.home.distance_squared(here) <= archetype.leash_m * archetype.leash_m)
            & !(archetype.minion && shedding >= Shedding::PauseMinions)
            && (!terrain.has_walls()
                || has_line(terrain, position, figure_of(terrain, player).position)
                    && terrain.can_walk(here, goal, archetype.radius_m))
            && !(archetype.keeps_apart && self.fray.is_near(self.npc(pursuit.slot).who(), here, archetype));
        goes_on.then_some((here, goal))
    }

    pub(super) fn turn_pursuer(&mut self, rules: &Rules, now: Tick, place: usize) {
        let (slot, goal) = (self.pursuits[place].slot as usize, self.pursuits[place].goal);
        let earliest_waking = self.population.earliest_waking;
        let mut mind = Mind::new(self, rules, slot, now);
        mind.start_leg(goal, mind.npc().motion.speed());
        self.mark_unsaved(self.population.group_of(slot));
        self.pursuits[place].motion = self.population.npcs[slot].motion;
        // The new course has voided the note, which is now true again.
        (self.population.alarms[slot], self.population.earliest_waking) =
            (Alarm::running_on(place), earliest_waking);
    }
}

impl Mind<'_> {
    /// To be called last in a full think.
    pub fn note_pursuit(&mut self) {
        if self.action != Action::Chase {
            return;
        }
        if let Some(pursuit) = self.as_pursuit() {
            // Without its note it is due at any time.
            self.npc_mut().wake_at = Tick(0);
            self.sim.population.alarms[self.slot] = Alarm::running_on(self.sim.pursuits.len());
            self.sim.pursuits.push(pursuit);
        }
    }

    fn as_pursuit(&self) -> Option<Pursuit> {
        let (npc, archetype, fight) = (self.npc(), self.archetype, self.fight()?);
        let ([threat], Some(Who::Player(quarry))) = (&fight.threats[..], fight.target) else { return None };
        let is_plain = npc.memory.is_none()
            && npc.duty.is_none()
            && self.state().stance == Stance::Combat
            && archetype.machine.questions(npc.state).rest_in_pursuit
            && archetype.abilities.iter().all(|ability| ability.is_plain)
            && archetype.script.timers.is_empty()
            && archetype.script.phases.is_empty()
            && archetype.sight_height_m.is_none()
            && !archetype.prefers_nearest
            && self.route().is_none();
        let is_steady = npc.way.is_none()
            && is_quiet(fight, self.now)
            && npc.motion.speed() == self.speed()
            && self.speed().0 > 0
            && (threat.provoked_until > Tick(0) || threat.seen_until == Tick::NEVER)
            && threat.unheard.is_none();
        if !(is_plain && is_steady && self.has_nothing_to_choose()) {
            return None;
        }
        let next = self.now.after(1);
        let call_at = (archetype.help_m > 0.0).then(|| npc.turn(next, self.rules.rate.ticks(CALL_EVERY_S)));
        let deadlines = [
            Some(npc.done_at),
            Some(fight.alerted_until).filter(|&at| at > self.now),
            (threat.provoked_until > Tick(0)).then(|| self.prolongs_at(threat)),
            call_at,
        ];
        Some(Pursuit {
            motion: npc.motion,
            quarry,
            since: threat.since,
            until: deadlines.into_iter().flatten().fold(self.within_reach_until(), Tick::min),
            home: self.home(),
            goal: self.here,
            slot: self.slot as Slot,
            archetype: npc.archetype,
        })
    }

    /// The first tick at which it could be too far from its leader.
    fn within_reach_until(&self) -> Tick {
        if self.leader_slot() == self.slot {
            return Tick::NEVER;
        }
        let leader = self.sim.population.npcs[self.leader_slot()].motion.ground(self.now);
        let parting_m = 2.0 * (self.sim.top_speed_m_per_tick() + ROUNDING_M);
        self.now.after(((self.rules.reach_m - leader.distance(self.here)) / parting_m) as u32)
    }
}

fn is_quiet(fight: &Fight, now: Tick) -> bool {
    fight.engaged
        && !fight.newly_alerted
        && fight.heaviest_hit == 0.0
        && fight.yielding_until <= now
        && fight.thwarted.is_none()
        && fight.evading.is_none()
        && fight.cast.is_none()
        && fight.landed.is_none()
        && fight.queued.is_empty()
        && fight.next_deadline().is_none()
}

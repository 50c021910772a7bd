//! The chase cache: a short think for an NPC that is only chasing a player, which is most of what NPCs in combat do.
//!
//! When a full think finds nothing else going on, it caches what would have to change for the next think to do more.
//! Until then each tick only checks the entry and steers, and never reads the NPC's combat state or its group. The
//! cache is not state: without it the run is the same, only slower.

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use crate::store::wake::WakeTime;
use crate::think::ThinkCtx;
use crate::think::engagement::HELP_CALL_EVERY_S;
use crate::think::locomotion::segment_still_valid;
use crate::think::perception::{has_line_of_sight, player_target_info};
use crate::{Action, CombatState, EntityRef, LoadShedding, Players, Rules, Simulation, Slot, Stance};

/// How far snapping a new segment to the grid may move an NPC, in each tick.
const ROUNDING_M: f32 = 0.1;

pub struct ChaseCache {
    motion: Segment,
    target: PlayerId,
    /// When the target was added to the NPC's threats.
    since: Tick,
    /// The next deadline that needs a full think.
    until: Tick,
    home: Vec2,
    /// The target's position at the last check.
    goal: Vec2,
    slot: Slot,
    archetype: u16,
}

impl Simulation {
    /// Checks every entry, and wakes the chasers that need a full think or a turn. Returns how many need neither.
    pub(crate) fn check_cached_chases(
        &mut self,
        rules: &Rules,
        now: Tick,
        players: &Players,
        shedding: LoadShedding,
    ) -> u64 {
        let (mut index, mut turning) = (0, 0);
        while let Some(chase) = self.chases.get(index) {
            let slot = chase.slot as usize;
            if self.population.wake_times[slot] == WakeTime::chase_straight(index) {
                if let Some((position, goal)) = self.check_cached_chase(chase, rules, now, players, shedding)
                {
                    let turns = !segment_still_valid(&chase.motion, position, goal, now, rules.rate);
                    self.population.wake_times[slot] =
                        if turns { WakeTime::chase_turn(index) } else { WakeTime::chase_straight(index) };
                    self.chases[index].goal = goal;
                    (index, turning) = (index + 1, turning + usize::from(turns));
                    continue;
                }
                self.population.invalidate_chase(slot);
            }
            self.chases.swap_remove(index);
            if let Some(moved) = self.chases.get(index).map(|moved| moved.slot as usize)
                && self.population.wake_times[moved] == WakeTime::chase_straight(self.chases.len())
            {
                self.population.wake_times[moved] = WakeTime::chase_straight(index);
            }
        }
        (index - turning) as u64
    }

    /// The chaser's position and goal. `None` if a full think might do more than steer.
    #[inline]
    fn check_cached_chase(
        &self,
        chase: &ChaseCache,
        rules: &Rules,
        now: Tick,
        players: &Players,
        shedding: LoadShedding,
    ) -> Option<(Vec2, Vec2)> {
        let (archetype, terrain) = (&rules.archetypes[usize::from(chase.archetype)], &self.terrain);
        let (player, position_3d) = (players.get(chase.target)?, chase.motion.position(now));
        let (position, goal) = (position_3d.truncate(), terrain.bounds().clamp(player.position));
        let range_m = archetype.main_ability().map_or(0.0, |ability| ability.range_m);
        let (distance_squared, sight_m) =
            (player.position.distance_squared(position), archetype.sight_m * (1.0 - player.stealth));
        let still_valid = (now < chase.until)
            & player.targetable
            & (player.space == self.shape.space)
            & (player.joined_at <= chase.since)
            & (distance_squared > range_m * range_m)
            & (distance_squared < sight_m * sight_m)
            & (chase.home.distance_squared(position) <= archetype.leash_m * archetype.leash_m)
            & !(archetype.minion && shedding >= LoadShedding::PauseMinions)
            && (!terrain.has_walls()
                || has_line_of_sight(terrain, position_3d, player_target_info(terrain, player).position)
                    && terrain.can_walk(position, goal, archetype.radius_m))
            && !(archetype.keeps_apart
                && self.avoidance.is_near(self.npc(chase.slot).entity_ref(), position, archetype));
        still_valid.then_some((position, goal))
    }

    pub(crate) fn turn_chaser(&mut self, rules: &Rules, now: Tick, index: usize) {
        let (slot, goal) = (self.chases[index].slot as usize, self.chases[index].goal);
        let earliest_wake = self.population.earliest_wake;
        let mut ctx = ThinkCtx::new(self, rules, slot, now);
        ctx.start_segment(goal, ctx.npc().motion.speed());
        self.mark_unsaved(self.population.group_of(slot));
        self.chases[index].motion = self.population.npcs[slot].motion;
        // Starting a segment invalidated the entry, which is now up to date again.
        (self.population.wake_times[slot], self.population.earliest_wake) =
            (WakeTime::chase_straight(index), earliest_wake);
    }
}

impl ThinkCtx<'_> {
    /// Caches the NPC's chase, if chasing is all that it is doing. Call it last in a full think.
    pub fn cache_chase(&mut self) {
        if self.action != Action::Chase {
            return;
        }
        if let Some(chase) = self.as_cached_chase() {
            // If the entry is lost, as at a handoff, the NPC is due at once.
            self.npc_mut().wake_at = Tick(0);
            self.sim.population.wake_times[self.slot] = WakeTime::chase_straight(self.sim.chases.len());
            self.sim.chases.push(chase);
        }
    }

    fn as_cached_chase(&self) -> Option<ChaseCache> {
        let (npc, archetype, combat) = (self.npc(), self.archetype, self.combat()?);
        let ([threat], Some(EntityRef::Player(target))) = (&combat.threats[..], combat.target) else {
            return None;
        };
        let is_plain = npc.brain.is_none()
            && npc.extras.is_none()
            && self.state().stance == Stance::Combat
            && archetype.machine.state_predicates(npc.state).stable_during_chase
            && archetype.abilities.iter().all(|ability| ability.is_plain)
            && archetype.script.timers.is_empty()
            && archetype.script.phases.is_empty()
            && archetype.sight_height_m.is_none()
            && !archetype.prefers_nearest
            && self.route().is_none();
        let is_steady = npc.path.is_none()
            && is_quiet(combat, self.now)
            && npc.motion.speed() == self.speed()
            && self.speed().0 > 0
            && (threat.aggro_until > Tick(0) || threat.seen_until == Tick::NEVER)
            && threat.unknown_deadline.is_none();
        if !(is_plain && is_steady && self.no_transition_fires_during_chase()) {
            return None;
        }
        let next = self.now.after(1);
        let call_at =
            (archetype.help_m > 0.0).then(|| npc.turn(next, self.rules.rate.ticks(HELP_CALL_EVERY_S)));
        let deadlines = [
            Some(npc.done_at),
            Some(combat.alerted_until).filter(|&at| at > self.now),
            (threat.aggro_until > Tick(0)).then(|| self.aggro_renewal_at(threat)),
            call_at,
        ];
        Some(ChaseCache {
            motion: npc.motion,
            target,
            since: threat.since,
            until: deadlines.into_iter().flatten().fold(self.within_reach_until(), Tick::min),
            home: self.home(),
            goal: self.position,
            slot: self.slot as Slot,
            archetype: npc.archetype,
        })
    }

    /// The first tick at which the NPC could be too far from its leader.
    fn within_reach_until(&self) -> Tick {
        if self.leader_slot() == self.slot {
            return Tick::NEVER;
        }
        let leader = self.sim.population.npcs[self.leader_slot()].motion.ground(self.now);
        let parting_m = 2.0 * (self.sim.top_speed_m_per_tick() + ROUNDING_M);
        self.now.after(((self.rules.reach_m - leader.distance(self.position)) / parting_m) as u32)
    }
}

fn is_quiet(combat: &CombatState, now: Tick) -> bool {
    combat.engaged
        && !combat.newly_alerted
        && combat.heaviest_hit == 0.0
        && combat.yielding_until <= now
        && combat.unreachable_deadline.is_none()
        && combat.evading.is_none()
        && combat.cast.is_none()
        && combat.landed.is_none()
        && combat.queued.is_empty()
        && combat.next_deadline().is_none()
}

//! Local avoidance: keeps NPCs in combat apart, and spreads them round their target.
//!
//! The NPC that is nearer to its own target has priority. That is a strict order, so the first NPC is never held up,
//! and no cycle of NPCs can deadlock.

use std::f32::consts::TAU;

use throng_spatial::{Quadtree, Rect, Segment, Tick, Vec2};

use crate::rng::RngStream;
use crate::think::ThinkCtx;
use crate::think::perception::TargetLookup;
use crate::{Action, Archetype, EntityRef, Flag, Players, Rules, Simulation};

const LOOK_EVERY_S: f32 = 0.2;
/// How far ahead in time an NPC checks for others, and how long it then waits.
const YIELD_S: f32 = 0.3;
/// Attackers stand on a ring round the target, at this fraction of their range.
const RING_SHARE: f32 = 0.8;
/// An NPC looks for a place on the ring once it is this near to being in range.
const RING_APPROACH_M: f32 = 4.0;
/// Farther than this from its target an NPC only drops back, and never waits twice in a row. Otherwise a horde would
/// jam at each corner.
const CROWD_M: f32 = 12.0;
/// Allows for a new segment's snap to the nearest grid point.
const SLACK_M: f32 = 0.1;
const PLACES: usize = 16;
/// Two NPCs overlap when they are nearer than this fraction of the sum of their radii.
const TOLERANCE: f32 = 0.85;

#[derive(Clone, Copy)]
struct AvoidanceAgent {
    entity: EntityRef,
    target: EntityRef,
    /// Where the NPC stands, or is about to stand.
    place: Vec2,
    radius_m: f32,
    is_standing: bool,
    /// The NPC is at the ring or waiting for a place on it, rather than rooted or shooting from afar.
    is_queuing: bool,
    distance_m: f32,
}

/// A snapshot of the NPCs in combat, taken at the start of the tick.
pub struct Avoidance {
    is_needed: bool,
    widest_m: f32,
    /// [`YIELD_S`], rounded to whole ticks.
    yield_s: f32,
    agents: Vec<AvoidanceAgent>,
    /// Keyed by index in `agents`.
    index: Quadtree,
}

impl Avoidance {
    pub fn new(rules: &Rules) -> Avoidance {
        let radii = rules.archetypes.iter().filter(|kind| kind.keeps_apart).map(|kind| kind.radius_m);
        let widest_m = radii.reduce(f32::max);
        let (agents, index) = Default::default();
        let yield_s = rules.rate.ticks(YIELD_S) as f32 / rules.rate.hz() as f32;
        Avoidance { is_needed: widest_m.is_some(), widest_m: widest_m.unwrap_or(0.0), yield_s, agents, index }
    }

    /// Whether an NPC of this archetype at `place` could have to make room for another, whichever way it runs.
    pub fn is_near(&self, entity: EntityRef, place: Vec2, kind: &Archetype) -> bool {
        let ahead_m = kind.walk.max(kind.run).metres_per_second() * self.yield_s + SLACK_M;
        self.overlaps(place, kind.radius_m + ahead_m, 1.0, |other| other.entity != entity)
    }

    /// Whether any agent that passes `counts` would overlap a body at `place`.
    fn overlaps(
        &self,
        place: Vec2,
        radius_m: f32,
        share: f32,
        counts: impl Fn(&AvoidanceAgent) -> bool,
    ) -> bool {
        let mut found = false;
        self.index.query(Rect::around(place, radius_m + self.widest_m), |key, _| {
            let other = &self.agents[key as usize];
            found =
                found || other.place.distance(place) < share * (radius_m + other.radius_m) && counts(other);
        });
        found
    }
}

impl Simulation {
    pub(crate) fn snapshot_avoidance(&mut self, rules: &Rules, now: Tick, players: &Players) {
        if !self.avoidance.is_needed {
            return;
        }
        let mut agents = std::mem::take(&mut self.avoidance.agents);
        agents.clear();
        for slot in self.keeps_region_awake.slots().collect::<Vec<_>>() {
            let mut ctx = ThinkCtx::new(self, rules, slot, now);
            ctx.players = Some(players);
            agents.extend(ctx.as_avoidance_agent());
        }
        for (ghost, _) in self.ghosts.all().iter().filter(|(ghost, _)| now >= ghost.motion.arrival()) {
            let (entity, archetype) =
                (EntityRef::Npc(ghost.id, ghost.life), &rules.archetypes[usize::from(ghost.archetype)]);
            if let Some(EntityRef::Player(player)) = ghost.target
                && let Some(player) = players.get(player).filter(|_| self.find(ghost.id).is_none())
            {
                let (target, place, radius_m) =
                    (EntityRef::Player(player.id), ghost.motion.ground(now), archetype.radius_m);
                let distance_m = place.distance(player.position);
                agents.push(AvoidanceAgent {
                    entity,
                    target,
                    place,
                    radius_m,
                    is_standing: true,
                    is_queuing: distance_m <= RING_APPROACH_M,
                    distance_m,
                });
            }
        }
        self.avoidance.index.rebuild((0..).zip(agents.iter().map(|agent| agent.place)));
        self.avoidance.agents = agents;
    }
}

impl ThinkCtx<'_> {
    fn as_avoidance_agent(&self) -> Option<AvoidanceAgent> {
        let (npc, combat) =
            (self.npc(), self.combat().filter(|combat| combat.engaged && self.archetype.keeps_apart)?);
        let TargetLookup::Known(target) = self.locate(combat.target?, self.now) else { return None };
        let is_standing = self.now >= npc.motion.arrival() || self.now < combat.yielding_until;
        let place = if is_standing { npc.motion.to().truncate() } else { self.position };
        let (radius_m, distance_m) = (self.archetype.radius_m, place.distance(target.position.truncate()));
        let is_queuing = distance_m <= RING_APPROACH_M || self.now <= combat.yielding_until;
        Some(AvoidanceAgent {
            entity: npc.entity_ref(),
            target: target.entity,
            place,
            radius_m,
            is_standing,
            is_queuing,
            distance_m,
        })
    }

    /// Waits or steps aside if another NPC has priority. `previous_segment` is the segment from before this think.
    pub fn keep_apart(&mut self, previous_segment: Segment) {
        let motion = self.npc().motion;
        if !self.archetype.keeps_apart
            || matches!(self.action, Action::Flee | Action::KeepAway | Action::Fly)
            || self.is_movement_blocked()
            || self.archetype.run.0 == 0
            || motion == previous_segment
                && self.npc().turn(self.now, self.rules.rate.ticks(LOOK_EVERY_S)) != self.now
        {
            return;
        }
        let (Some(target), avoidance) = (self.target.map(|target| target.info), &self.sim.avoidance) else {
            return;
        };
        let (entity, radius_m, target_position) =
            (self.npc().entity_ref(), self.archetype.radius_m, target.position.truncate());
        let rank = (self.position.distance(target_position), entity);
        let has_priority = |other: &AvoidanceAgent| {
            other.entity != entity && other.entity != target.entity && (other.distance_m, other.entity) < rank
        };
        let is_walking = self.now < motion.arrival();
        let is_crowded = avoidance.overlaps(self.position, radius_m, TOLERANCE, has_priority);
        let is_blocked = is_walking && {
            let ahead = motion.ground(self.after(YIELD_S));
            avoidance.overlaps(ahead, radius_m, TOLERANCE, |it| {
                it.is_standing && it.is_queuing && it.target == target.entity && has_priority(it)
            })
        };
        let (was_standing, is_on_the_way) =
            (self.now >= previous_segment.arrival(), is_walking && rank.0 > CROWD_M);
        if !(is_crowded || is_blocked) || is_on_the_way && (was_standing || !is_crowded) {
            return;
        }
        // Step forward where there is room, or waiting NPCs would form a line rather than a crowd.
        let gains = |place: &Vec2| {
            is_blocked
                && place.distance(target_position) < rank.0 - radius_m
                && self.target.is_some_and(|target| target.in_sight)
        };
        let aside =
            || self.place_aside(target_position).filter(|place| is_crowded && was_standing || gains(place));
        let place = if is_on_the_way { None } else { self.place_on_ring(target_position).or_else(aside) };
        match place {
            Some(place) => self.walk_straight(place, self.speed_at(crate::Pace::Run)),
            // Restore the old segment, so that clients are sent no update.
            None if was_standing => self.npc_mut().motion = previous_segment,
            None => self.pause(),
        }
        self.combat_mut().yielding_until = place.map_or(self.after(YIELD_S), |_| self.npc().motion.arrival());
    }

    /// The nearest free place from which the NPC could attack.
    fn place_on_ring(&self, target_position: Vec2) -> Option<Vec2> {
        let range_m = self.archetype.main_ability()?.range_m;
        let distance_m = self.position.distance(target_position);
        if distance_m > range_m + RING_APPROACH_M || range_m > 2.0 * RING_APPROACH_M || !self.target?.in_sight
        {
            return None;
        }
        self.nearest_free_of(target_position, RING_SHARE * range_m, self.position)
    }

    /// A free place beside the NPC: as near to the target as possible, or no nearer if the target is already in range.
    fn place_aside(&self, target_position: Vec2) -> Option<Vec2> {
        let ideal = if self.flag(Flag::TargetInRange) {
            self.position.lerp(target_position, 0.01)
        } else {
            target_position
        };
        let step_m = 2.0 * self.archetype.radius_m;
        [step_m, 2.0 * step_m, 4.0 * step_m]
            .into_iter()
            .find_map(|ring_m| self.nearest_free_of(self.position, ring_m, ideal))
    }

    /// Samples a circle, and returns the free place nearest to `ideal` that the NPC can walk straight to.
    fn nearest_free_of(&self, centre: Vec2, ring_m: f32, ideal: Vec2) -> Option<Vec2> {
        let (entity, radius_m, turn) =
            (self.npc().entity_ref(), self.archetype.radius_m, self.rng(RngStream::Crowd).in_square().x);
        let mut places: [Vec2; PLACES] = std::array::from_fn(|index| {
            centre + Vec2::from_angle(TAU * (index as f32 + turn) / PLACES as f32) * ring_m
        });
        places.sort_by(|a, b| a.distance_squared(ideal).total_cmp(&b.distance_squared(ideal)));
        places.into_iter().find(|&place| {
            self.sim.terrain.bounds().contains(place)
                && !self
                    .sim
                    .avoidance
                    .overlaps(place, radius_m, 1.0, |other| other.entity != entity && other.is_standing)
                && self.sim.terrain.can_walk(self.position, place, radius_m)
        })
    }
}

//! How NPCs in combat keep out of one another's way, and spread round a victim.
//!
//! Whoever is nearer to its own target has the right of way. That is a strict order, so the first is never held up
//! and no ring of NPCs can wait on itself.

use std::f32::consts::TAU;

use throng_spatial::{Quadtree, Rect, Segment, Tick, Vec2};

use super::targets::Whereabouts;
use super::think::Mind;
use crate::random::Purpose;
use crate::{Action, Archetype, Flag, Players, Rules, Simulation, Who};

const LOOK_EVERY_S: f32 = 0.2;
/// How far ahead it looks, and how long it then waits.
const YIELD_S: f32 = 0.3;
/// Attackers stand at this share of their range.
const RING_SHARE: f32 = 0.8;
/// It considers a place on the ring once it is this near to that.
const RING_APPROACH_M: f32 = 4.0;
/// Farther from its target it only drops back, and never waits twice in a row, or a horde would jam at each corner.
const CROWD_M: f32 = 12.0;
/// Covers a new course's move to the nearest grid point.
const SLACK_M: f32 = 0.1;
const PLACES: usize = 16;
/// Bodies may overlap by the rest before either moves.
const TOLERANCE: f32 = 0.85;

#[derive(Clone, Copy)]
struct Fighter {
    who: Who,
    target: Who,
    /// Where it stands, or is about to.
    place: Vec2,
    radius_m: f32,
    is_standing: bool,
    /// It is at the ring or waiting its turn, unlike one that is rooted or shoots from afar.
    is_queuing: bool,
    distance_m: f32,
}

/// The NPCs in combat, as they stood when the tick began.
pub struct Fray {
    is_needed: bool,
    widest_m: f32,
    /// [`YIELD_S`], as it is in whole ticks.
    yield_s: f32,
    fighters: Vec<Fighter>,
    /// Keyed by place in `fighters`.
    index: Quadtree,
}

impl Fray {
    pub fn new(rules: &Rules) -> Fray {
        let radii = rules.archetypes.iter().filter(|kind| kind.keeps_apart).map(|kind| kind.radius_m);
        let widest_m = radii.reduce(f32::max);
        let (fighters, index) = Default::default();
        let yield_s = rules.rate.ticks(YIELD_S) as f32 / rules.rate.hz() as f32;
        Fray { is_needed: widest_m.is_some(), widest_m: widest_m.unwrap_or(0.0), yield_s, fighters, index }
    }

    /// Whether one of this kind that is at `place` could have to make room for another, whichever way it runs.
    pub fn is_near(&self, who: Who, place: Vec2, kind: &Archetype) -> bool {
        let ahead_m = kind.walk.max(kind.run).metres_per_second() * self.yield_s + SLACK_M;
        self.overlaps(place, kind.radius_m + ahead_m, 1.0, |other| other.who != who)
    }

    /// Whether any fighter that `counts` would overlap a body at `place`.
    fn overlaps(&self, place: Vec2, radius_m: f32, share: f32, counts: impl Fn(&Fighter) -> bool) -> bool {
        let mut found = false;
        self.index.query(Rect::around(place, radius_m + self.widest_m), |key, _| {
            let other = &self.fighters[key as usize];
            found =
                found || other.place.distance(place) < share * (radius_m + other.radius_m) && counts(other);
        });
        found
    }
}

impl Simulation {
    pub(super) fn survey_fray(&mut self, rules: &Rules, now: Tick, players: &Players) {
        if !self.fray.is_needed {
            return;
        }
        let mut fighters = std::mem::take(&mut self.fray.fighters);
        fighters.clear();
        for slot in self.restless.slots().collect::<Vec<_>>() {
            let mut mind = Mind::new(self, rules, slot, now);
            mind.players = Some(players);
            fighters.extend(mind.as_fighter());
        }
        for (ghost, _) in self.ghosts.all().iter().filter(|(ghost, _)| now >= ghost.motion.arrival()) {
            let (who, archetype) =
                (Who::Npc(ghost.id, ghost.life), &rules.archetypes[usize::from(ghost.archetype)]);
            if let Some(Who::Player(player)) = ghost.target
                && let Some(player) = players.get(player).filter(|_| self.find(ghost.id).is_none())
            {
                let (target, place, radius_m) =
                    (Who::Player(player.id), ghost.motion.ground(now), archetype.radius_m);
                let distance_m = place.distance(player.position);
                fighters.push(Fighter {
                    who,
                    target,
                    place,
                    radius_m,
                    is_standing: true,
                    is_queuing: distance_m <= RING_APPROACH_M,
                    distance_m,
                });
            }
        }
        self.fray.index.rebuild((0..).zip(fighters.iter().map(|fighter| fighter.place)));
        self.fray.fighters = fighters;
    }
}

impl Mind<'_> {
    fn as_fighter(&self) -> Option<Fighter> {
        let (npc, fight) =
            (self.npc(), self.fight().filter(|fight| fight.engaged && self.archetype.keeps_apart)?);
        let Whereabouts::Known(foe) = self.locate(fight.target?, self.now) else { return None };
        let is_standing = self.now >= npc.motion.arrival() || self.now < fight.yielding_until;
        let place = if is_standing { npc.motion.to().truncate() } else { self.here };
        let (radius_m, distance_m) = (self.archetype.radius_m, place.distance(foe.position.truncate()));
        let is_queuing = distance_m <= RING_APPROACH_M || self.now <= fight.yielding_until;
        Some(Fighter {
            who: npc.who(),
            target: foe.who,
            place,
            radius_m,
            is_standing,
            is_queuing,
            distance_m,
        })
    }

    /// Waits or steps aside if another has the right of way. `course` is what it had before this think.
    pub fn keep_apart(&mut self, course: Segment) {
        let motion = self.npc().motion;
        if !self.archetype.keeps_apart
            || matches!(self.action, Action::Flee | Action::KeepAway | Action::Fly)
            || self.is_held()
            || self.archetype.run.0 == 0
            || motion == course && self.npc().turn(self.now, self.rules.rate.ticks(LOOK_EVERY_S)) != self.now
        {
            return;
        }
        let (Some(foe), fray) = (self.foe.map(|foe| foe.figure), &self.sim.fray) else { return };
        let (who, radius_m, quarry) = (self.npc().who(), self.archetype.radius_m, foe.position.truncate());
        let rank = (self.here.distance(quarry), who);
        let has_way = |other: &Fighter| {
            other.who != who && other.who != foe.who && (other.distance_m, other.who) < rank
        };
        let is_walking = self.now < motion.arrival();
        let is_crowded = fray.overlaps(self.here, radius_m, TOLERANCE, has_way);
        let is_barred = is_walking && {
            let ahead = motion.ground(self.after(YIELD_S));
            fray.overlaps(ahead, radius_m, TOLERANCE, |it| {
                it.is_standing && it.is_queuing && it.target == foe.who && has_way(it)
            })
        };
        let (was_standing, is_on_the_way) = (self.now >= course.arrival(), is_walking && rank.0 > CROWD_M);
        if !(is_crowded || is_barred) || is_on_the_way && (was_standing || !is_crowded) {
            return;
        }
        // Without a step forward where there is room, those who wait would form a line rather than a crowd.
        let gains = |place: &Vec2| {
            is_barred
                && place.distance(quarry) < rank.0 - radius_m
                && self.foe.is_some_and(|foe| foe.in_sight)
        };
        let aside = || self.place_aside(quarry).filter(|place| is_crowded && was_standing || gains(place));
        let place = if is_on_the_way { None } else { self.place_on_ring(quarry).or_else(aside) };
        match place {
            Some(place) => self.walk_straight(place, self.speed_at(crate::Pace::Run)),
            // As it was, so that clients are told nothing.
            None if was_standing => self.npc_mut().motion = course,
            None => self.pause(),
        }
        self.fight_mut().yielding_until = place.map_or(self.after(YIELD_S), |_| self.npc().motion.arrival());
    }

    /// The nearest free place from which it could strike.
    fn place_on_ring(&self, quarry: Vec2) -> Option<Vec2> {
        let range_m = self.archetype.main_ability()?.range_m;
        let distance_m = self.here.distance(quarry);
        if distance_m > range_m + RING_APPROACH_M || range_m > 2.0 * RING_APPROACH_M || !self.foe?.in_sight {
            return None;
        }
        self.nearest_free_of(quarry, RING_SHARE * range_m, self.here)
    }

    /// A free place beside it, as near to its target as can be, and no nearer if that is already in range.
    fn place_aside(&self, quarry: Vec2) -> Option<Vec2> {
        let ideal = if self.flag(Flag::TargetInRange) { self.here.lerp(quarry, 0.01) } else { quarry };
        let step_m = 2.0 * self.archetype.radius_m;
        [step_m, 2.0 * step_m, 4.0 * step_m]
            .into_iter()
            .find_map(|ring_m| self.nearest_free_of(self.here, ring_m, ideal))
    }

    /// Of some places on a circle, the nearest to `ideal` that is free and that it can walk straight to.
    fn nearest_free_of(&self, centre: Vec2, ring_m: f32, ideal: Vec2) -> Option<Vec2> {
        let (who, radius_m, turn) =
            (self.npc().who(), self.archetype.radius_m, self.dice(Purpose::Crowd).in_square().x);
        let mut places: [Vec2; PLACES] = std::array::from_fn(|index| {
            centre + Vec2::from_angle(TAU * (index as f32 + turn) / PLACES as f32) * ring_m
        });
        places.sort_by(|a, b| a.distance_squared(ideal).total_cmp(&b.distance_squared(ideal)));
        places.into_iter().find(|&place| {
            self.sim.terrain.bounds().contains(place)
                && !self
                    .sim
                    .fray
                    .overlaps(place, radius_m, 1.0, |other| other.who != who && other.is_standing)
                && self.sim.terrain.can_walk(self.here, place, radius_m)
        })
    }
}

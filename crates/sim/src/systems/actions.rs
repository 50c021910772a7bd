//! What each [`Action`] does.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use super::think::Mind;
use crate::random::Purpose;
use crate::{Action, Event, Flag, Pace, Slot};

/// A pursuer keeps its course until that has taken it this far from the curve that steering on every tick would.
const COURSE_ERROR_M: f32 = 0.25;
/// How far ahead a fleeing NPC plans.
pub const FLIGHT_LEG_M: f32 = 16.0;
/// Home counts as reached this near to it, since it may be on the move.
const AT_HOME_M: f32 = 1.0;

impl Mind<'_> {
    /// Starts or continues the action that has its legs.
    pub fn act(&mut self, starting: bool) {
        match self.action {
            // A follower comes here only when it has nobody to follow.
            Action::Stand | Action::Follow | Action::Strike | Action::Wait | Action::External => self.stand(),
            Action::Patrol => match self.route() {
                Some(route) => self.follow(route),
                None if starting => {
                    let offset = self.dice(Purpose::Wander).in_circle(self.archetype.wander_m);
                    self.go_to(self.home() + offset, self.speed());
                }
                None => {}
            },
            Action::Chase => self.steer(|_, quarry| quarry),
            Action::Flee | Action::KeepAway => self.steer(Self::away_from),
            Action::Attack => {
                self.stand();
                self.strike();
            }
            Action::Rally => {
                self.stand();
                if starting {
                    self.rally();
                }
            }
            Action::GoHome => {
                if (starting || self.has_arrived()) && !self.is_home() {
                    self.go_home();
                } else if starting {
                    self.stand();
                }
            }
        }
    }

    pub fn rally(&mut self) {
        if let Some(target) = self.npc().target() {
            self.sim.alert(self.key, target, self.now, self.now.after(1));
        }
    }

    pub fn away_from(&self, threat: Vec2) -> Vec2 {
        let away = (self.here - threat).try_normalize();
        let away = away.unwrap_or_else(|| self.dice(Purpose::Flight).in_circle(1.0).normalize_or(Vec2::X));
        self.here + away * FLIGHT_LEG_M
    }

    pub fn action_is_finished(&self, action: Action) -> bool {
        match action {
            Action::Patrol => self.has_arrived() && self.route().is_none(),
            Action::GoHome => self.is_home(),
            _ => false,
        }
    }

    /// When the action next needs its NPC awake. Past ticks mean never.
    pub fn action_deadline(&self) -> Tick {
        let arrival = self.npc().motion.arrival();
        match self.action {
            Action::Patrol if arrival <= self.now && self.route().is_some() => self.entry().group.depart_at,
            Action::Patrol | Action::GoHome => arrival,
            Action::Attack => self.npc().attack_ready_at,
            _ => Tick::NEVER,
        }
    }

    pub fn speed(&self) -> Speed {
        match self.pace {
            Pace::Walk => self.archetype.walk,
            Pace::Run => self.archetype.run,
        }
    }

    pub fn has_arrived(&self) -> bool {
        self.now >= self.npc().motion.arrival()
    }

    pub fn stand(&mut self) {
        let motion = self.npc().motion;
        if !self.has_arrived() {
            self.sim.set_motion(
                self.slot,
                Segment::standing(motion.position(self.now), motion.speed(), self.now),
            );
        }
    }

    pub fn go_to(&mut self, goal: Vec2, speed: Speed) {
        let from = self.npc().motion.position(self.now);
        let to = self.sim.terrain.bounds().clamp(goal).extend(from.z);
        self.sim.set_motion(self.slot, Segment::new(from, to, speed, self.now, self.rules.rate));
    }

    /// Moves it at once, without crossing the ground between.
    pub fn jump_to(&mut self, point: Vec2) {
        let (motion, point) = (self.npc().motion, self.sim.terrain.bounds().clamp(point));
        self.sim
            .set_motion(self.slot, Segment::standing(point.extend(motion.to().z), motion.speed(), self.now));
        self.here = self.npc().motion.ground(self.now);
        self.sim.rearrange();
    }

    /// Makes for a goal that moves with the target, changing course no more often than it has to.
    fn steer(&mut self, goal: impl FnOnce(&Self, Vec2) -> Vec2) {
        let Some(quarry) = self.quarry else { return self.stand() };
        let (goal, speed, motion) =
            (self.sim.terrain.bounds().clamp(goal(self, quarry)), self.speed(), &self.npc().motion);
        let (heading, wanted) = (motion.to().truncate() - self.here, goal - self.here);
        let step_m = speed.metres_per_tick(self.rules.rate);
        // The angle between them has grown from nothing over the way travelled, so half of it is the mean.
        let half_travelled_m = self.now.since(motion.start()) as f32 * step_m / 2.0;
        let sine_squared =
            heading.perp_dot(wanted).powi(2) / (heading.length_squared() * wanted.length_squared());
        let on_course = heading.length_squared() > step_m * step_m
            && heading.dot(wanted) > 0.0
            && half_travelled_m * half_travelled_m * sine_squared <= COURSE_ERROR_M * COURSE_ERROR_M;
        if speed.0 == 0 {
            self.stand();
        } else if motion.speed() != speed || !(on_course || motion.ends_at(goal)) {
            self.go_to(goal, speed);
        }
    }

    pub fn strike(&mut self) {
        let Some(player) = self.npc().target() else { return };
        if self.now >= self.npc().attack_ready_at && self.flag(Flag::TargetInRange) {
            let (slot, attack) = (self.slot as Slot, self.archetype.attack);
            self.npc_mut().attack_ready_at = self.now.after(attack.every_ticks);
            self.sim.events.push(Event::Struck { slot, player, damage: attack.damage });
            self.sim.changed.push(slot);
        }
    }

    fn is_home(&self) -> bool {
        self.home().distance(self.here) <= self.archetype.wander_m + AT_HOME_M
    }

    fn go_home(&mut self) {
        let home = self.home();
        let edge = home + (self.here - home).clamp_length_max(self.archetype.wander_m);
        // A home on a route may be walking away, and walking would never catch it.
        self.go_to(edge, if self.route().is_some() { self.archetype.run } else { self.speed() });
    }
}

//! How an NPC gets about: one segment where that will do, and a [`Way`] where it will not.

use throng_spatial::{Segment, Speed, Tick, TickRate, Vec2, Vec3};

use super::think::Mind;
use crate::{Pace, Progress, Slot, Way};

/// A pursuer keeps its course until that has taken it this far from the curve that steering on every tick would.
const COURSE_ERROR_M: f32 = 0.25;
/// Covers a point's move to the nearest grid point.
const SAME_PLACE_M: f32 = 0.1;
/// How near to a goal that it cannot reach will do, for any but a pursuer.
pub const GOAL_SLACK_M: f32 = 2.0;
/// A pursuer's way serves until its quarry has moved this share of the distance between them.
const STALE_WAY_SHARE: f32 = 0.25;
/// How far it is moved to get it out of a wall, before it is put back at home instead.
const ESCAPE_M: f32 = 16.0;

impl Mind<'_> {
    pub fn speed(&self) -> Speed {
        self.speed_at(self.pace)
    }

    #[inline]
    pub fn speed_at(&self, pace: Pace) -> Speed {
        let speed = self.archetype.speed(pace);
        match self.fight().filter(|fight| fight.controls.slowed.is_some()) {
            Some(fight) => Speed((speed.0 as f32 * (1.0 - fight.controls.slow)).round() as u32),
            None => speed,
        }
    }

    #[inline]
    pub fn has_arrived(&self) -> bool {
        self.now >= self.npc().motion.arrival() && self.npc().way.as_deref().is_none_or(Way::is_over)
    }

    /// The point of its floor above `point`.
    #[inline]
    pub fn on_floor(&self, point: Vec2) -> Vec3 {
        let terrain = &self.sim.terrain;
        if !terrain.has_heights() {
            return point.extend(self.npc().motion.to().z);
        }
        let home = self.entry().group.home.to();
        point.extend(terrain.height(point) + home.z - terrain.height(home.truncate()))
    }

    pub fn stand(&mut self) {
        self.npc_mut().way = None;
        self.pause();
    }

    /// Stands, and keeps its way for later.
    pub fn pause(&mut self) {
        let motion = self.npc().motion;
        if self.now < motion.arrival() {
            let standing = Segment::standing(motion.position(self.now), motion.speed(), self.now);
            self.sim.set_motion(self.slot, standing);
        }
    }

    /// Moves it at once, without crossing the ground between.
    pub fn jump_to(&mut self, point: Vec2) {
        let (speed, point) = (self.npc().motion.speed(), self.sim.terrain.bounds().clamp(point));
        self.npc_mut().way = None;
        self.sim.set_motion(self.slot, Segment::standing(self.on_floor(point), speed, self.now));
        self.here = self.npc().motion.ground(self.now);
        self.sim.population.end_pursuits(self.key);
        self.sim.rearrange();
    }

    /// For an NPC that a door has shut on, or a new world has built on.
    pub fn step_out_of_walls(&mut self) {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        if !terrain.is_free(self.here, 0.0) {
            let free = |point| terrain.nearest_free(point, radius_m, ESCAPE_M);
            if let Some(place) = free(self.here).or_else(|| free(self.home())) {
                self.jump_to(place);
            }
        }
    }

    /// Sets off for `goal`, round any walls.
    pub fn go_to(&mut self, goal: Vec2, speed: Speed) {
        let goal = self.sim.terrain.bounds().clamp(goal);
        if self.sim.terrain.can_walk(self.here, goal, self.archetype.radius_m) {
            self.walk_straight(goal, speed);
        } else {
            self.stand();
            self.seek(goal, GOAL_SLACK_M, speed);
        }
    }

    /// As [`Self::go_to`], unless it is on its way there or has only just tried.
    pub fn make_for(&mut self, goal: Vec2, speed: Speed) {
        let is_under_way = match self.npc().way.as_deref() {
            Some(way) => way.goal.distance(goal) <= SAME_PLACE_M,
            None => self.npc().motion.ends_at(goal),
        };
        if !is_under_way {
            self.go_to(goal, speed);
        }
    }

    /// The way to `goal` must be clear.
    pub fn walk_straight(&mut self, goal: Vec2, speed: Speed) {
        let end = self.start_leg(goal, speed);
        self.npc_mut().way = (end != goal).then(|| {
            let (progress, retry_at) = (Progress::Complete, self.now);
            Box::new(Way { goal, slack_m: GOAL_SLACK_M, speed, corners: vec![goal], progress, retry_at })
        });
    }

    /// Returns where the segment ends, which is short of `corner` if the ground rises or falls on the way.
    pub fn start_leg(&mut self, corner: Vec2, speed: Speed) -> Vec2 {
        let (from, end) = (self.npc().motion.position(self.now), self.sim.terrain.bends(self.here, corner));
        if self.archetype.cone.is_some()
            && let Some(direction) = (end - self.here).try_normalize()
        {
            self.face(direction);
        }
        self.sim
            .set_motion(self.slot, Segment::new(from, self.on_floor(end), speed, self.now, self.rules.rate));
        end
    }

    pub fn face(&mut self, direction: Vec2) {
        self.npc_mut().facing = direction.to_array().map(|part| (part * f32::from(i8::MAX)) as i8);
    }

    /// Asks for a search, which is made once all have thought.
    fn seek(&mut self, goal: Vec2, slack_m: f32, speed: Speed) {
        let now = self.now;
        let (corners, progress) = match self.npc_mut().way.take().map(|way| *way) {
            Some(Way { corners, progress: waiting @ Progress::Seeking(_), .. }) => (corners, waiting),
            old => (old.map(|way| way.corners).unwrap_or_default(), Progress::Seeking(now)),
        };
        self.npc_mut().way = Some(Box::new(Way { goal, slack_m, speed, corners, progress, retry_at: now }));
        self.sim.seekers.push(self.slot as Slot);
    }

    /// Takes the next leg of its way, if it has come to the end of one.
    pub fn follow_way(&mut self) {
        let (here, now, is_resting) = (self.here, self.now, self.now >= self.npc().motion.arrival());
        let may_walk = is_resting && !self.is_held();
        let Some(way) = &mut self.npc_mut().way else { return };
        while is_resting && way.corners.pop_if(|corner| corner.distance(here) <= SAME_PLACE_M).is_some() {}
        let (&Way { goal, slack_m, speed, progress, retry_at, .. }, next) =
            (&**way, way.corners.last().copied());
        if let Progress::Seeking(_) = progress {
            self.sim.seekers.push(self.slot as Slot);
        }
        match next {
            _ if !may_walk => {}
            Some(corner) if self.sim.terrain.can_walk(here, corner, self.archetype.radius_m) => {
                self.start_leg(corner, speed);
            }
            Some(_) => {
                self.npc_mut().way.iter_mut().for_each(|way| way.corners.clear());
                self.seek(goal, slack_m, speed);
            }
            None if progress == Progress::Partial => self.seek(goal, slack_m, speed),
            None if now >= retry_at && !matches!(progress, Progress::Seeking(_)) => self.npc_mut().way = None,
            None => {}
        }
    }

    pub fn way_deadline(&self) -> Tick {
        match self.npc().way.as_deref() {
            None => Tick::NEVER,
            Some(Way { progress: Progress::Seeking(_), .. }) => self.now.after(1),
            Some(way) if way.is_over() && self.has_arrived() => way.retry_at.max(self.now.after(1)),
            Some(_) => self.npc().motion.arrival().max(self.now.after(1)),
        }
    }

    /// Makes for a goal that moves, searching no more often than it has to.
    pub fn pursue(&mut self, goal: Vec2, slack_m: f32) {
        let (goal, speed) = (self.sim.terrain.bounds().clamp(goal), self.speed());
        if speed.0 == 0 || self.sim.terrain.can_walk(self.here, goal, self.archetype.radius_m) {
            return self.steer(goal);
        }
        let serves = self.npc().way.as_deref().is_some_and(|way| {
            let is_fresh = way.goal.distance(goal) <= STALE_WAY_SHARE * goal.distance(self.here);
            way.speed == speed && (is_fresh || self.now < way.retry_at && !self.has_arrived())
        });
        if !serves {
            self.seek(goal, slack_m, speed);
        }
    }

    /// Heads straight for a goal that moves, changing course no more often than it has to.
    pub fn steer(&mut self, goal: Vec2) {
        self.npc_mut().way = None;
        let (goal, speed, motion) = (self.sim.terrain.bounds().clamp(goal), self.speed(), &self.npc().motion);
        if speed.0 == 0 {
            self.stand();
        } else if motion.speed() != speed || !keeps_course(motion, self.here, goal, self.now, self.rules.rate)
        {
            self.start_leg(goal, speed);
        }
    }

    /// Goes on as it was, at the speed that it now has.
    pub fn retime(&mut self) {
        let (speed, motion) = (self.speed(), self.npc().motion);
        if self.fight().is_some_and(|fight| fight.controls.thrown.is_some()) {
            return;
        }
        self.npc_mut().way.iter_mut().for_each(|way| way.speed = speed);
        if motion.start() < self.now && self.now < motion.arrival() && motion.speed() != speed {
            self.start_leg(motion.to().truncate(), speed);
        }
    }

    /// Finds another way if a door has shut across its own.
    pub fn repair_way(&mut self) {
        let (npc, terrain) = (self.npc(), &self.sim.terrain);
        let corners = npc.way.iter().flat_map(|way| way.corners.iter().rev().copied());
        let mut from = self.here;
        let is_clear = std::iter::once(npc.motion.to().truncate())
            .chain(corners)
            .all(|to| terrain.can_walk(std::mem::replace(&mut from, to), to, self.archetype.radius_m));
        if is_clear {
            return;
        }
        let (goal, was_walking) = (npc.destination(), !self.has_arrived());
        let speed = npc.way.as_ref().map_or(npc.motion.speed(), |way| way.speed);
        self.stand();
        self.step_out_of_walls();
        if was_walking && !self.is_held() {
            self.go_to(goal, speed);
        }
        self.wake_by(self.now);
    }
}

/// Whether `motion`, which has brought an NPC `here`, still serves to get to `goal`.
#[inline]
pub fn keeps_course(motion: &Segment, here: Vec2, goal: Vec2, now: Tick, rate: TickRate) -> bool {
    let (heading, wanted) = (motion.to().truncate() - here, goal - here);
    let step_m = motion.speed().metres_per_tick(rate);
    // The angle between them has grown from nothing over the way travelled, so half of it is the mean.
    let half_travelled_m = now.since(motion.start()) as f32 * step_m / 2.0;
    let lengths_squared = heading.length_squared() * wanted.length_squared();
    let on_course = (heading.length_squared() > step_m * step_m)
        & (heading.dot(wanted) > 0.0)
        & ((half_travelled_m * heading.perp_dot(wanted)).powi(2) <= COURSE_ERROR_M.powi(2) * lengths_squared);
    on_course || motion.ends_at(goal)
}

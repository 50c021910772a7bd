//! Locomotion: moves an NPC by one segment where that is enough, and otherwise along a [`NavPath`].

use throng_spatial::{Segment, Speed, Tick, TickRate, Vec2, Vec3};

use crate::think::ThinkCtx;
use crate::{NavPath, Pace, PathStatus, Slot};

/// A chaser keeps its segment until it is this far from the curve that steering on every tick would give.
const STEERING_ERROR_M: f32 = 0.25;
/// Allows for a point's snap to the nearest grid point.
const SAME_PLACE_M: f32 = 0.1;
/// How near an NPC must get to an unreachable goal. A chaser uses its attack range instead.
pub const GOAL_SLACK_M: f32 = 2.0;
/// A chaser's path is reused until the goal has moved by this fraction of the distance to it.
const STALE_PATH_SHARE: f32 = 0.25;
/// How far an NPC may be moved to get it out of a wall. With no free ground that near, it is moved home.
const ESCAPE_M: f32 = 16.0;

impl ThinkCtx<'_> {
    pub fn speed(&self) -> Speed {
        self.speed_at(self.pace)
    }

    #[inline]
    pub fn speed_at(&self, pace: Pace) -> Speed {
        let speed = self.archetype.speed(pace);
        match self.combat().filter(|combat| combat.status.slowed.is_some()) {
            Some(combat) => Speed((speed.0 as f32 * (1.0 - combat.status.slow)).round() as u32),
            None => speed,
        }
    }

    #[inline]
    pub fn has_arrived(&self) -> bool {
        self.now >= self.npc().motion.arrival() && self.npc().path.as_deref().is_none_or(NavPath::is_over)
    }

    /// `point` at the height of the NPC's floor.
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
        self.npc_mut().path = None;
        self.pause();
    }

    /// Stops the NPC, and keeps its path for later.
    pub fn pause(&mut self) {
        let motion = self.npc().motion;
        if self.now < motion.arrival() {
            let standing = Segment::standing(motion.position(self.now), motion.speed(), self.now);
            self.sim.set_motion(self.slot, standing);
        }
    }

    /// Teleports the NPC.
    pub fn jump_to(&mut self, point: Vec2) {
        let (speed, point) = (self.npc().motion.speed(), self.sim.terrain.bounds().clamp(point));
        self.npc_mut().path = None;
        self.sim.set_motion(self.slot, Segment::standing(self.on_floor(point), speed, self.now));
        self.position = self.npc().motion.ground(self.now);
        self.sim.population.invalidate_group_chases(self.key);
        self.sim.invalidate_layout();
    }

    /// Moves the NPC to free ground if a door has shut on it, or a new world has put a wall there.
    pub fn step_out_of_walls(&mut self) {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        if !terrain.is_free(self.position, 0.0) {
            let free = |point| terrain.nearest_free(point, radius_m, ESCAPE_M);
            if let Some(place) = free(self.position).or_else(|| free(self.home())) {
                self.jump_to(place);
            }
        }
    }

    /// Starts moving to `goal`, round any walls.
    pub fn go_to(&mut self, goal: Vec2, speed: Speed) {
        let goal = self.sim.terrain.bounds().clamp(goal);
        if self.sim.terrain.can_walk(self.position, goal, self.archetype.radius_m) {
            self.walk_straight(goal, speed);
        } else {
            self.stand();
            self.request_path(goal, GOAL_SLACK_M, speed);
        }
    }

    /// As [`Self::go_to`], unless the NPC is already moving to `goal` or has only just tried.
    pub fn move_to(&mut self, goal: Vec2, speed: Speed) {
        let is_under_way = match self.npc().path.as_deref() {
            Some(path) => path.goal.distance(goal) <= SAME_PLACE_M,
            None => self.npc().motion.ends_at(goal),
        };
        if !is_under_way {
            self.go_to(goal, speed);
        }
    }

    /// The straight line to `goal` must be clear.
    pub fn walk_straight(&mut self, goal: Vec2, speed: Speed) {
        let end = self.start_segment(goal, speed);
        self.npc_mut().path = (end != goal).then(|| {
            let (status, retry_at) = (PathStatus::Complete, self.now);
            Box::new(NavPath { goal, slack_m: GOAL_SLACK_M, speed, corners: vec![goal], status, retry_at })
        });
    }

    /// Starts a segment towards `corner` and returns its end, which is short of `corner` if the slope changes on the
    /// way.
    pub fn start_segment(&mut self, corner: Vec2, speed: Speed) -> Vec2 {
        let (from, end) =
            (self.npc().motion.position(self.now), self.sim.terrain.next_slope_change(self.position, corner));
        if self.archetype.cone.is_some()
            && let Some(direction) = (end - self.position).try_normalize()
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

    /// Requests a path search, which runs after all thinks.
    fn request_path(&mut self, goal: Vec2, slack_m: f32, speed: Speed) {
        let now = self.now;
        let (corners, status) = match self.npc_mut().path.take().map(|path| *path) {
            Some(NavPath { corners, status: waiting @ PathStatus::Requested(_), .. }) => (corners, waiting),
            old => (old.map(|path| path.corners).unwrap_or_default(), PathStatus::Requested(now)),
        };
        self.npc_mut().path =
            Some(Box::new(NavPath { goal, slack_m, speed, corners, status, retry_at: now }));
        self.sim.path_requests.push(self.slot as Slot);
    }

    /// Starts the next segment of the path, if the current segment has ended.
    pub fn follow_path(&mut self) {
        let (position, now, is_resting) = (self.position, self.now, self.now >= self.npc().motion.arrival());
        let may_walk = is_resting && !self.is_movement_blocked();
        let Some(path) = &mut self.npc_mut().path else { return };
        while is_resting && path.corners.pop_if(|corner| corner.distance(position) <= SAME_PLACE_M).is_some()
        {
        }
        let (&NavPath { goal, slack_m, speed, status, retry_at, .. }, next) =
            (&**path, path.corners.last().copied());
        if let PathStatus::Requested(_) = status {
            self.sim.path_requests.push(self.slot as Slot);
        }
        match next {
            _ if !may_walk => {}
            Some(corner) if self.sim.terrain.can_walk(position, corner, self.archetype.radius_m) => {
                self.start_segment(corner, speed);
            }
            Some(_) => {
                self.npc_mut().path.iter_mut().for_each(|path| path.corners.clear());
                self.request_path(goal, slack_m, speed);
            }
            None if status == PathStatus::Partial => self.request_path(goal, slack_m, speed),
            None if now >= retry_at && !matches!(status, PathStatus::Requested(_)) => {
                self.npc_mut().path = None
            }
            None => {}
        }
    }

    pub fn path_deadline(&self) -> Tick {
        match self.npc().path.as_deref() {
            None => Tick::NEVER,
            Some(NavPath { status: PathStatus::Requested(_), .. }) => self.now.after(1),
            Some(path) if path.is_over() && self.has_arrived() => path.retry_at.max(self.now.after(1)),
            Some(_) => self.npc().motion.arrival().max(self.now.after(1)),
        }
    }

    /// Moves to a goal that is itself moving, with as few path searches as possible.
    pub fn move_to_moving_goal(&mut self, goal: Vec2, slack_m: f32) {
        let (goal, speed) = (self.sim.terrain.bounds().clamp(goal), self.speed());
        if speed.0 == 0 || self.sim.terrain.can_walk(self.position, goal, self.archetype.radius_m) {
            return self.steer(goal);
        }
        let serves = self.npc().path.as_deref().is_some_and(|path| {
            let is_fresh = path.goal.distance(goal) <= STALE_PATH_SHARE * goal.distance(self.position);
            path.speed == speed && (is_fresh || self.now < path.retry_at && !self.has_arrived())
        });
        if !serves {
            self.request_path(goal, slack_m, speed);
        }
    }

    /// Heads straight for a moving goal, with as few new segments as possible.
    pub fn steer(&mut self, goal: Vec2) {
        self.npc_mut().path = None;
        let (goal, speed, motion) = (self.sim.terrain.bounds().clamp(goal), self.speed(), &self.npc().motion);
        if speed.0 == 0 {
            self.stand();
        } else if motion.speed() != speed
            || !segment_still_valid(motion, self.position, goal, self.now, self.rules.rate)
        {
            self.start_segment(goal, speed);
        }
    }

    /// Continues to the same destination at the NPC's current speed.
    pub fn update_speed(&mut self) {
        let (speed, motion) = (self.speed(), self.npc().motion);
        if self.combat().is_some_and(|combat| combat.status.knocked_back.is_some()) {
            return;
        }
        self.npc_mut().path.iter_mut().for_each(|path| path.speed = speed);
        if motion.start() < self.now && self.now < motion.arrival() && motion.speed() != speed {
            self.start_segment(motion.to().truncate(), speed);
        }
    }

    /// Finds another path if a door has shut across the current path.
    pub fn repair_path(&mut self) {
        let (npc, terrain) = (self.npc(), &self.sim.terrain);
        let corners = npc.path.iter().flat_map(|path| path.corners.iter().rev().copied());
        let mut from = self.position;
        let is_clear = std::iter::once(npc.motion.to().truncate())
            .chain(corners)
            .all(|to| terrain.can_walk(std::mem::replace(&mut from, to), to, self.archetype.radius_m));
        if is_clear {
            return;
        }
        let (goal, was_walking) = (npc.destination(), !self.has_arrived());
        let speed = npc.path.as_ref().map_or(npc.motion.speed(), |path| path.speed);
        self.stand();
        self.step_out_of_walls();
        if was_walking && !self.is_movement_blocked() {
            self.go_to(goal, speed);
        }
        self.wake_by(self.now);
    }
}

/// Whether `motion`, which has brought an NPC to `position`, still leads close enough to `goal`.
#[inline]
pub fn segment_still_valid(motion: &Segment, position: Vec2, goal: Vec2, now: Tick, rate: TickRate) -> bool {
    let (heading, wanted) = (motion.to().truncate() - position, goal - position);
    let step_m = motion.speed().metres_per_tick(rate);
    // The angle between the two directions has grown from zero along the segment, so its mean is half the current
    // angle.
    let half_travelled_m = now.since(motion.start()) as f32 * step_m / 2.0;
    let lengths_squared = heading.length_squared() * wanted.length_squared();
    let is_on_track = (heading.length_squared() > step_m * step_m)
        & (heading.dot(wanted) > 0.0)
        & ((half_travelled_m * heading.perp_dot(wanted)).powi(2)
            <= STEERING_ERROR_M.powi(2) * lengths_squared);
    is_on_track || motion.ends_at(goal)
}

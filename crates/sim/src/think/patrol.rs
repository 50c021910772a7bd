//! Groups on routes. The group's home moves along the route while the leader patrols, and members keep their offsets
//! from the home. So the leash moves too, and after combat the group resumes the route where it left off.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use crate::think::ThinkCtx;
use crate::{Formation, Pace, Placement, Route};

/// How often a waiting group checks whether a door on its route has opened.
const WAIT_AT_DOOR_S: f32 = 1.0;
/// A member of a formation may be this far from its position.
const OUT_OF_PLACE_M: f32 = 1.0;

impl<'a> ThinkCtx<'a> {
    pub fn route(&self) -> Option<&'a Route> {
        match self.spawner()?.placement {
            Placement::Route(route) => Some(&self.rules.routes[route]),
            Placement::Area(_) => None,
        }
    }

    /// The NPC's position when its group is at `middle`. On a route, a formation faces its direction of travel.
    #[inline]
    pub fn formation_position(&self, middle: Vec2) -> Vec2 {
        let mut offset = self.npc().offset;
        if self.spawner().is_some_and(|spawner| spawner.options.formation != Formation::Scatter)
            && let Some(Route { waypoints, .. }) = self.route()
        {
            let next = self.entry().group.waypoint as usize;
            let leg = waypoints[next] - waypoints[(next + waypoints.len() - 1) % waypoints.len()];
            offset = leg.normalize_or(Vec2::X).rotate(offset);
        }
        self.sim.terrain.walk_towards(middle, middle + offset, self.archetype.radius_m)
    }

    pub fn follow_route(&mut self, route: &Route) {
        let leads = self.leader_slot() == self.slot;
        if leads {
            self.lead(route);
        }
        if leads || !self.join_formation() {
            self.keep_formation();
        }
        if leads && self.has_arrived() && self.entry().group.depart_at == Tick::NEVER {
            // The leader starts on its waypoint, so no arrival will wake it.
            self.pause_route(route.pause_ticks.max(1));
        }
    }

    fn lead(&mut self, route: &Route) {
        let group = &self.entry().group;
        let mut waypoint = group.waypoint as usize;
        if group.home.ends_at(route.waypoints[waypoint]) {
            if group.depart_at == Tick::NEVER && self.has_arrived() {
                self.pause_route(if route.corners.binary_search(&group.waypoint).is_ok() {
                    0
                } else {
                    route.pause_ticks
                });
            }
            if self.now < self.entry().group.depart_at {
                return;
            }
            waypoint = (waypoint + 1) % route.waypoints.len();
        }
        let (from, to) = (self.entry().group.home.position(self.now), route.waypoints[waypoint]);
        if !self.sim.terrain.can_reach(self.position, to, self.archetype.radius_m) {
            self.halt_route();
            return self.pause_route(self.rules.rate.ticks(WAIT_AT_DOOR_S));
        }
        self.move_home(Segment::new(from, self.on_floor(to), self.speed(), self.now, self.rules.rate));
        let group = &mut self.sim.population.entry_mut(self.key).group;
        (group.waypoint, group.depart_at) = (waypoint as u32, Tick::NEVER);
    }

    fn pause_route(&mut self, ticks: u32) {
        let group = &mut self.sim.population.entry_mut(self.key).group;
        // A leader that is ahead after combat waits for the home, because the other members arrive with the home.
        group.depart_at = self.now.max(group.home.arrival()).after(ticks);
    }

    /// Runs to rejoin the formation after a corner or combat. Returns false if the NPC need not, or cannot.
    fn join_formation(&mut self) -> bool {
        let (home, motion) = (self.entry().group.home, self.npc().motion);
        let run = self.speed_at(Pace::Run);
        let gain_m_per_s = run.metres_per_second() - home.speed().metres_per_second();
        let gap_m = |place: Vec2, at: Tick| place.distance(self.formation_position(home.ground(at)));
        if self.spawner().is_none_or(|spawner| spawner.options.formation == Formation::Scatter)
            || gain_m_per_s <= 0.0
        {
            return false;
        } else if self.now < motion.arrival()
            && motion.arrival() < home.arrival()
            && gap_m(motion.to().truncate(), motion.arrival()) <= OUT_OF_PLACE_M
        {
            return true;
        }
        let gap_m = gap_m(self.position, self.now);
        let meet_at = self.after(gap_m / gain_m_per_s);
        let place = self.formation_position(home.ground(meet_at));
        let can_meet = gap_m > OUT_OF_PLACE_M
            && meet_at < home.arrival()
            && self.sim.terrain.can_walk(self.position, place, self.archetype.radius_m);
        if can_meet {
            let seconds = meet_at.since(self.now) as f32 / self.rules.rate.hz() as f32;
            let needed = Speed::from_metres_per_second(place.distance(self.position) / seconds);
            self.walk_straight(place, Speed(needed.min(run).0.max(1)));
        }
        can_meet
    }

    /// Moves to the NPC's position at the end of the home's segment, faster if the NPC is behind.
    fn keep_formation(&mut self) {
        let home = self.entry().group.home;
        let place = self.formation_position(home.to().truncate());
        let (pace, seconds_left) =
            (self.speed(), home.arrival().since(self.now) as f32 / self.rules.rate.hz() as f32);
        let needed = Speed::from_metres_per_second(place.distance(self.position) / (seconds_left + 0.5));
        self.move_to(place, needed.min(self.speed_at(Pace::Run)).max(pace));
    }

    /// Stops the group's home where it is, if this NPC was leading the group along a route.
    pub fn halt_route(&mut self) {
        let home = &self.entry().group.home;
        if self.now < home.arrival() && self.leader_slot() == self.slot {
            self.move_home(Segment::standing(home.position(self.now), home.speed(), self.now));
        }
    }

    fn move_home(&mut self, home: Segment) {
        self.sim.population.entry_mut(self.key).group.home = home;
        self.sim.mark_unsaved(self.key);
        self.wake_group();
    }
}

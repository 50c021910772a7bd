//! Groups on routes. The group's home walks the route while its leader patrols, and members keep their places
//! round it. So the leash travels too, and a fight ends with the group taking up the route where it left off.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use super::think::Mind;
use crate::{Formation, Pace, Placement, Route};

/// How often a group looks whether a door on its route has opened.
const WAIT_AT_DOOR_S: f32 = 1.0;
/// A member of a formation may be this far from its place.
const OUT_OF_PLACE_M: f32 = 1.0;

impl<'a> Mind<'a> {
    pub fn route(&self) -> Option<&'a Route> {
        match self.spawner()?.placement {
            Placement::Route(route) => Some(&self.rules.routes[route]),
            Placement::Area(_) => None,
        }
    }

    /// Its own place when its group is at `middle`. On a route a formation faces the way that it is going.
    #[inline]
    pub fn place_round(&self, middle: Vec2) -> Vec2 {
        let mut offset = self.npc().offset;
        if self.spawner().is_some_and(|spawner| spawner.manner.formation != Formation::Scatter)
            && let Some(Route { waypoints, .. }) = self.route()
        {
            let next = self.entry().group.waypoint as usize;
            let leg = waypoints[next] - waypoints[(next + waypoints.len() - 1) % waypoints.len()];
            offset = leg.normalize_or(Vec2::X).rotate(offset);
        }
        self.sim.terrain.walk_towards(middle, middle + offset, self.archetype.radius_m)
    }

    pub fn follow(&mut self, route: &Route) {
        let leads = self.leader_slot() == self.slot;
        if leads {
            self.lead(route);
        }
        if leads || !self.fall_in() {
            self.keep_place();
        }
        if leads && self.has_arrived() && self.entry().group.depart_at == Tick::NEVER {
            // It starts on its waypoint, so no arrival will wake it.
            self.rest(route.pause_ticks.max(1));
        }
    }

    fn lead(&mut self, route: &Route) {
        let group = &self.entry().group;
        let mut waypoint = group.waypoint as usize;
        if group.home.ends_at(route.waypoints[waypoint]) {
            if group.depart_at == Tick::NEVER && self.has_arrived() {
                self.rest(if route.corners.binary_search(&group.waypoint).is_ok() {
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
        if !self.sim.terrain.can_reach(self.here, to, self.archetype.radius_m) {
            self.halt_route();
            return self.rest(self.rules.rate.ticks(WAIT_AT_DOOR_S));
        }
        self.move_home(Segment::new(from, self.on_floor(to), self.speed(), self.now, self.rules.rate));
        let group = &mut self.sim.population.entry_mut(self.key).group;
        (group.waypoint, group.depart_at) = (waypoint as u32, Tick::NEVER);
    }

    fn rest(&mut self, ticks: u32) {
        let group = &mut self.sim.population.entry_mut(self.key).group;
        // A leader that a fight has left ahead waits for the home, which the others arrive with.
        group.depart_at = self.now.max(group.home.arrival()).after(ticks);
    }

    /// Runs to meet its place in a formation, which a corner or a fight has left it out of. False if it need not.
    fn fall_in(&mut self) -> bool {
        let (home, motion) = (self.entry().group.home, self.npc().motion);
        let run = self.speed_at(Pace::Run);
        let gain_m_per_s = run.metres_per_second() - home.speed().metres_per_second();
        let gap_m = |place: Vec2, at: Tick| place.distance(self.place_round(home.ground(at)));
        if self.spawner().is_none_or(|spawner| spawner.manner.formation == Formation::Scatter)
            || gain_m_per_s <= 0.0
        {
            return false;
        } else if self.now < motion.arrival()
            && motion.arrival() < home.arrival()
            && gap_m(motion.to().truncate(), motion.arrival()) <= OUT_OF_PLACE_M
        {
            return true;
        }
        let gap_m = gap_m(self.here, self.now);
        let meet_at = self.after(gap_m / gain_m_per_s);
        let place = self.place_round(home.ground(meet_at));
        let can_meet = gap_m > OUT_OF_PLACE_M
            && meet_at < home.arrival()
            && self.sim.terrain.can_walk(self.here, place, self.archetype.radius_m);
        if can_meet {
            let seconds = meet_at.since(self.now) as f32 / self.rules.rate.hz() as f32;
            let needed = Speed::from_metres_per_second(place.distance(self.here) / seconds);
            self.walk_straight(place, Speed(needed.min(run).0.max(1)));
        }
        can_meet
    }

    /// Heads for its place at the end of the home's walk, hurrying if it is behind.
    fn keep_place(&mut self) {
        let home = self.entry().group.home;
        let place = self.place_round(home.to().truncate());
        let (pace, seconds_left) =
            (self.speed(), home.arrival().since(self.now) as f32 / self.rules.rate.hz() as f32);
        let needed = Speed::from_metres_per_second(place.distance(self.here) / (seconds_left + 0.5));
        self.make_for(place, needed.min(self.speed_at(Pace::Run)).max(pace));
    }

    /// Stops the group's home where it is, if this NPC was leading it along a route.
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

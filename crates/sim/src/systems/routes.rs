//! Groups on routes. The group's home walks the route while its leader patrols, and members keep their places
//! round it. So the leash travels too, and a fight ends with the group taking up the route where it left off.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use super::think::Mind;
use crate::{Formation, Pace, Placement, Route};

/// How often a group looks whether a door on its route has opened.
const WAIT_AT_DOOR_S: f32 = 1.0;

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
        self.keep_place();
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

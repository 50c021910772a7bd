//! What each [`Action`] does.

use throng_spatial::{Rect, Tick, Vec2};

use super::think::Mind;
use crate::random::Purpose;
use crate::{Action, Flag, Pace, Progress};

/// How far ahead a fleeing NPC plans.
pub const FLIGHT_LEG_M: f32 = 16.0;
/// Home counts as reached this near to it, since it may be on the move.
const AT_HOME_M: f32 = 1.0;
/// How many places a wanderer considers before it stays where it is.
const WANDER_TRIES: usize = 6;
/// The turns from straight away that a fleeing NPC considers at a wall, in eighths of a half turn.
const FLIGHT_TURNS: [f32; 9] = [0.0, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 5.0, -5.0];

impl Mind<'_> {
    /// Starts or continues the action that has its legs.
    pub fn act(&mut self, starting: bool) {
        if starting && self.action == Action::Rally {
            self.rally();
        }
        self.use_hands(self.action);
        if !self.overrule() {
            self.use_legs(starting);
        }
    }

    #[inline]
    pub fn use_hands(&mut self, action: Action) {
        match action {
            Action::Attack | Action::Strike => self.use_any_ability(true),
            Action::Chase => self.use_any_ability(false),
            Action::Use(ability) => self.use_ability(ability),
            _ => {}
        }
    }

    pub fn use_legs(&mut self, starting: bool) {
        match self.action {
            // These two come here only when there is nobody to follow or hide from.
            Action::Follow | Action::TakeCover => self.stand(),
            Action::Stand | Action::Strike | Action::Wait | Action::External => self.stand(),
            Action::Attack | Action::Rally | Action::Use(_) => self.stand(),
            Action::Patrol => match self.route() {
                Some(route) => self.follow(route),
                None if starting => self.wander(),
                None => {}
            },
            Action::FindLineOfFire if self.flag(Flag::TargetInRange) => self.stand(),
            Action::Chase | Action::FindLineOfFire => self.chase(),
            Action::Flee | Action::KeepAway => self.flee(),
            Action::GoHome => self.go_home(starting),
            Action::Fly if starting || self.has_arrived() => self.fly(),
            Action::Fly => {}
        }
    }

    pub fn rally(&mut self) {
        if let Some(target) = self.npc().target() {
            self.sim.alert(self.key, target, self.now, self.now.after(1));
        }
    }

    fn wander(&mut self) {
        let (home, mut dice, mut fallback) = (self.home(), self.dice(Purpose::Wander), None);
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        // A door may have shut on its home, or between the two.
        let is_cut_off = terrain.has_walls()
            && !(terrain.is_free(home, 0.0) && terrain.can_reach(self.here, home, radius_m));
        let from = if is_cut_off { self.here } else { home };
        for _ in 0..WANDER_TRIES {
            let goal = self.sim.terrain.bounds().clamp(home + dice.in_circle(self.archetype.wander_m));
            // Only what is in a straight line from home, so that it never sets off round a building.
            if self.sim.terrain.can_walk(from, goal, radius_m) {
                fallback = Some(goal);
                if !self.is_taken(goal) {
                    break;
                }
            }
        }
        self.go_to(fallback.unwrap_or(from), self.speed());
    }

    /// Whether another NPC is at `place`, or one of its group is making for it.
    fn is_taken(&mut self, place: Vec2) -> bool {
        if !self.archetype.keeps_apart || self.players.is_none() {
            return false;
        }
        let (room_m, id) = (2.0 * self.archetype.radius_m, self.npc().id);
        let mut is_taken = self
            .members()
            .iter()
            .any(|npc| npc.id != id && !npc.hidden && npc.destination().distance(place) < room_m);
        let (around, own) = (Rect::around(place, room_m), self.slot);
        self.sim.query(self.now, around, around, |slot, _| is_taken |= slot as usize != own);
        is_taken
    }

    pub fn chase(&mut self) {
        let Some(quarry) = self.quarry() else { return self.stand() };
        let ability = self.archetype.main_ability();
        if ability.is_some_and(|ability| quarry.distance(self.here) < ability.min_range_m) {
            return self.flee();
        }
        let range_m = ability.map_or(0.0, |ability| ability.range_m);
        self.pursue(quarry, range_m);
        self.note_whether_thwarted();
        let is_within_leash =
            quarry.distance(self.home()) <= self.archetype.leash_m.min(self.rules.reach_m) + range_m;
        if is_within_leash && self.archetype.run.0 > 0 {
            self.keep_target_in_mind();
        }
    }

    fn flee(&mut self) {
        let Some(threat) = self.quarry() else { return self.stand() };
        let (away, radius_m) = (self.away_from(threat), self.archetype.radius_m);
        let terrain = &self.sim.terrain;
        if terrain.can_walk(self.here, away, radius_m) {
            return self.steer(away);
        }
        let going = self.npc().motion.to().truncate();
        if !self.has_arrived()
            && self.npc().way.is_none()
            && going.distance(threat) > self.here.distance(threat)
        {
            return self.steer(going);
        }
        let ends = FLIGHT_TURNS.map(|turn| {
            let leg = Vec2::from_angle(turn * std::f32::consts::FRAC_PI_8).rotate(away - self.here);
            terrain.walk_towards(self.here, self.here + leg, radius_m)
        });
        let best = ends.into_iter().rev().max_by(|a, b| a.distance(threat).total_cmp(&b.distance(threat)));
        match best.filter(|end| end.distance(threat) > self.here.distance(threat) + radius_m) {
            Some(end) => self.walk_straight(end, self.speed()),
            None => self.stand(),
        }
    }

    pub fn away_from(&self, threat: Vec2) -> Vec2 {
        let away = (self.here - threat).try_normalize();
        let away = away.unwrap_or_else(|| self.dice(Purpose::Flight).in_circle(1.0).normalize_or(Vec2::X));
        self.here + away * FLIGHT_LEG_M
    }

    pub fn heading(&self) -> Vec2 {
        let own = self.npc().duty.as_ref().and_then(|duty| duty.heading.try_normalize());
        own.or_else(|| self.spawner()?.manner.heading.try_normalize()).unwrap_or(Vec2::X)
    }

    /// Where its heading leaves the map.
    pub fn horizon(&self) -> Vec2 {
        let (heading, bounds) = (self.heading(), self.sim.terrain.bounds());
        let edges = Vec2::select(heading.cmpgt(Vec2::ZERO), bounds.max, bounds.min);
        let distances =
            Vec2::select(heading.cmpeq(Vec2::ZERO), Vec2::INFINITY, (edges - self.here) / heading);
        bounds.clamp(self.here + heading * distances.min_element())
    }

    fn fly(&mut self) {
        let end = self.sim.terrain.walk_towards(self.here, self.horizon(), self.archetype.radius_m);
        self.walk_straight(end, self.speed());
    }

    pub fn action_is_finished(&self, action: Action) -> bool {
        match action {
            Action::Patrol => self.has_arrived() && self.route().is_none() && !self.is_overruled(),
            Action::GoHome => self.is_home(),
            Action::Use(ability) => self.fight().is_some_and(|fight| fight.landed == Some(ability)),
            _ => false,
        }
    }

    /// When the action next needs its NPC awake. Past ticks mean never.
    pub fn action_deadline(&self) -> Tick {
        let arrival = self.npc().motion.arrival();
        match self.action {
            Action::Patrol if arrival <= self.now && self.route().is_some() => self.entry().group.depart_at,
            Action::Patrol | Action::GoHome | Action::Fly => arrival,
            Action::Attack => self.attack_ready_at(),
            _ => Tick::NEVER,
        }
    }

    pub fn is_home(&self) -> bool {
        let home = self.home();
        if !self.sim.terrain.is_free(home, 0.0) {
            // A door has shut on it, so there is nowhere to go.
            return true;
        }
        home.distance(self.here) <= self.archetype.wander_m + AT_HOME_M
            && (home.distance(self.here) <= AT_HOME_M || self.sim.terrain.can_walk(self.here, home, 0.0))
    }

    /// Until then [`Self::is_home`] cannot hold, if it keeps to its course.
    pub fn home_no_sooner_than(&self) -> Tick {
        // A home on a route may come to meet it, and a door may shut on one.
        if self.route().is_some() || self.sim.terrain.has_walls() || self.has_arrived() {
            return self.now;
        }
        let left_m = self.home().distance(self.here) - self.archetype.wander_m - 2.0 * AT_HOME_M;
        let motion = &self.npc().motion;
        self.now
            .after((left_m / motion.speed().metres_per_tick(self.rules.rate)) as u32)
            .min(motion.arrival())
    }

    pub fn go_home(&mut self, starting: bool) {
        let way =
            self.npc().way.as_ref().filter(|way| {
                matches!(way.progress, Progress::Blocked | Progress::Near) && self.has_arrived()
            });
        let is_blocked = way.is_some_and(|way| way.goal.distance(self.home()) <= AT_HOME_M);
        if self.is_home() {
            if starting {
                self.stand();
            }
        } else if self.speed().0 == 0 || is_blocked {
            // Walled off or unable to walk, it would otherwise be going home for ever.
            self.jump_to(self.home());
        } else if starting || self.has_arrived() {
            let home = self.home();
            let edge = home + (self.here - home).clamp_length_max(self.archetype.wander_m);
            let is_clear = self.sim.terrain.can_walk(self.here, home, self.archetype.radius_m);
            // A home on a route may be walking away, and walking would never catch it.
            let speed = if self.route().is_some() { self.speed_at(Pace::Run) } else { self.speed() };
            self.go_to(if is_clear { edge } else { home }, speed);
        }
    }
}

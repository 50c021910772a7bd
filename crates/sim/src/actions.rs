//! The actions and tasks that a brain can choose, and what each action does.

use throng_spatial::{Rect, Tick, Vec2};

use crate::rng::RngStream;
use crate::think::ThinkCtx;
use crate::{Assignment, Flag, NameHash, PathStatus, TickRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Stands still. Never finishes.
    Stand,
    /// Walks to a random point near home and finishes there. On a route, follows the route and never finishes.
    Patrol,
    /// Chases the target. Never finishes.
    Chase,
    /// Stands, and strikes the target whenever it is in range and the attack is ready. Never finishes.
    Attack,
    /// Alerts the group to the NPC's target, then stands. Never finishes.
    Rally,
    /// Moves away from the target. Never finishes.
    Flee,
    /// Goes home, and finishes within wandering range of home.
    GoHome,
    /// Moves away from the target, and finishes at the task's distance.
    KeepAway,
    /// Stays within the task's distance of the task's anchor. Never finishes.
    Follow,
    /// As [`Self::Attack`], but leaves movement to another task.
    Strike,
    /// Does nothing, and leaves movement to another task. Never finishes.
    Wait,
    /// Executed by the game server. Finishes with the server's reply.
    External,
    /// Stands and uses this ability, and finishes when it lands.
    Use(NameHash),
    /// Chases the target until it is in range and in sight, and then stands. Never finishes.
    FindLineOfFire,
    /// Moves to a spot that the target cannot see, within the task's distance. Never finishes.
    TakeCover,
    /// Moves straight along the NPC's heading, and despawns the NPC where it can go no farther.
    Fly,
}

impl Action {
    /// Whether the action decides where the NPC goes. Only one such action controls movement at a time.
    pub fn needs_movement(self) -> bool {
        !matches!(self, Action::Rally | Action::Strike | Action::Wait | Action::External)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Walk,
    Run,
}

/// How often an NPC thinks, and what it reacts to. If several stances apply, the last listed here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    /// Sleeps until a timer, a hit or a player in sight wakes the NPC.
    Calm,
    /// Thinks on every tick.
    Combat,
    /// Ignores players and alerts.
    Returning,
}

/// Something that distances are measured from. Its position may be unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Itself,
    Target,
    Home,
    Leader,
    /// The player that this variable holds.
    Entity(u8),
}

/// An action with its parameters.
#[derive(Clone, Debug)]
pub struct Task {
    /// The name that game servers and plans use for the task.
    pub name: String,
    pub action: Action,
    pub pace: Pace,
    pub stance: Stance,
    /// An index into the world's action names. With `None`, clients are shown another task's or the state's animation.
    pub animation: Option<u16>,
    /// The task succeeds after this long.
    pub lasts: Option<TickRange>,
    /// The task fails after this long.
    pub timeout_ticks: Option<u32>,
    pub anchor: Anchor,
    pub distance_m: f32,
    /// Applied when the task succeeds.
    pub assignments: Vec<Assignment>,
    pub spots: Vec<SpotRule>,
}

/// A task's constraint or preference on where to stand. It is ignored while its anchor's position is unknown.
#[derive(Clone, Copy, Debug)]
pub struct SpotRule {
    pub from: Anchor,
    /// Nearer spots are vetoed.
    pub at_least_m: f32,
    /// Farther spots are vetoed.
    pub at_most_m: f32,
    /// Spots with the other exposure are vetoed.
    pub needs: Option<Exposure>,
    /// The exposure that `preference` favours. With `None`, `preference` applies to distance.
    pub prefers: Option<Exposure>,
    /// How strongly the rule favours far spots, or near spots if negative.
    pub preference: i8,
}

/// Whether a spot and an anchor are in sight of each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    Cover,
    LineOfFire,
}

/// The length of each segment that a fleeing NPC plans.
pub const FLEE_DISTANCE_M: f32 = 16.0;
/// Home counts as reached within this distance, since a home may be moving.
const AT_HOME_M: f32 = 1.0;
/// How many destinations a wandering NPC samples.
const WANDER_TRIES: usize = 6;
/// The angles from directly away that a fleeing NPC tries at a wall, in eighths of a half turn.
const FLEE_TURNS: [f32; 9] = [0.0, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 5.0, -5.0];

impl ThinkCtx<'_> {
    /// Starts or continues the action that controls movement.
    pub fn act(&mut self, starting: bool) {
        if starting && self.action == Action::Rally {
            self.rally();
        }
        self.apply_attack(self.action);
        if !self.override_movement() {
            self.apply_movement(starting);
        }
    }

    #[inline]
    pub fn apply_attack(&mut self, action: Action) {
        match action {
            Action::Attack | Action::Strike => self.use_any_ability(true),
            Action::Chase => self.use_any_ability(false),
            Action::Use(ability) => self.use_ability(ability),
            _ => {}
        }
    }

    pub fn apply_movement(&mut self, starting: bool) {
        match self.action {
            // These two actions get here only when there is nobody to follow or hide from.
            Action::Follow | Action::TakeCover => self.stand(),
            Action::Stand | Action::Strike | Action::Wait | Action::External => self.stand(),
            Action::Attack | Action::Rally | Action::Use(_) => self.stand(),
            Action::Patrol => match self.route() {
                Some(route) => self.follow_route(route),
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
        let (home, mut rng, mut fallback) = (self.home(), self.rng(RngStream::Wander), None);
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        // A door may have shut on the NPC's home, or between the NPC and its home.
        let is_cut_off = terrain.has_walls()
            && !(terrain.is_free(home, 0.0) && terrain.can_reach(self.position, home, radius_m));
        let from = if is_cut_off { self.position } else { home };
        for _ in 0..WANDER_TRIES {
            let goal = self.sim.terrain.bounds().clamp(home + rng.in_circle(self.archetype.wander_m));
            // Accept only goals in a straight line from home, so that the NPC never wanders round a building.
            if self.sim.terrain.can_walk(from, goal, radius_m) {
                fallback = Some(goal);
                if !self.is_taken(goal) {
                    break;
                }
            }
        }
        self.go_to(fallback.unwrap_or(from), self.speed());
    }

    /// Whether another NPC is at `place`, or a member of the group is moving there.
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
        let Some(target_position) = self.target_position() else { return self.stand() };
        let ability = self.archetype.main_ability();
        if ability.is_some_and(|ability| target_position.distance(self.position) < ability.min_range_m) {
            return self.flee();
        }
        let range_m = ability.map_or(0.0, |ability| ability.range_m);
        self.move_to_moving_goal(target_position, range_m);
        self.check_path_to_target();
        let is_within_leash =
            target_position.distance(self.home()) <= self.archetype.leash_m.min(self.rules.reach_m) + range_m;
        if is_within_leash && self.archetype.run.0 > 0 {
            self.extend_aggro();
        }
    }

    fn flee(&mut self) {
        let Some(threat) = self.target_position() else { return self.stand() };
        let (away, radius_m) = (self.away_from(threat), self.archetype.radius_m);
        let terrain = &self.sim.terrain;
        if terrain.can_walk(self.position, away, radius_m) {
            return self.steer(away);
        }
        let going = self.npc().motion.to().truncate();
        if !self.has_arrived()
            && self.npc().path.is_none()
            && going.distance(threat) > self.position.distance(threat)
        {
            return self.steer(going);
        }
        let ends = FLEE_TURNS.map(|turn| {
            let leg = Vec2::from_angle(turn * std::f32::consts::FRAC_PI_8).rotate(away - self.position);
            terrain.walk_towards(self.position, self.position + leg, radius_m)
        });
        let best = ends.into_iter().rev().max_by(|a, b| a.distance(threat).total_cmp(&b.distance(threat)));
        match best.filter(|end| end.distance(threat) > self.position.distance(threat) + radius_m) {
            Some(end) => self.walk_straight(end, self.speed()),
            None => self.stand(),
        }
    }

    pub fn away_from(&self, threat: Vec2) -> Vec2 {
        let away = (self.position - threat).try_normalize();
        let away = away.unwrap_or_else(|| self.rng(RngStream::Flee).in_circle(1.0).normalize_or(Vec2::X));
        self.position + away * FLEE_DISTANCE_M
    }

    pub fn heading(&self) -> Vec2 {
        let own = self.npc().extras.as_ref().and_then(|extras| extras.heading.try_normalize());
        own.or_else(|| self.spawner()?.options.heading.try_normalize()).unwrap_or(Vec2::X)
    }

    /// The point at which the NPC's heading leaves the map.
    pub fn map_exit_point(&self) -> Vec2 {
        let (heading, bounds) = (self.heading(), self.sim.terrain.bounds());
        let edges = Vec2::select(heading.cmpgt(Vec2::ZERO), bounds.max, bounds.min);
        let distances =
            Vec2::select(heading.cmpeq(Vec2::ZERO), Vec2::INFINITY, (edges - self.position) / heading);
        bounds.clamp(self.position + heading * distances.min_element())
    }

    fn fly(&mut self) {
        let end =
            self.sim.terrain.walk_towards(self.position, self.map_exit_point(), self.archetype.radius_m);
        self.walk_straight(end, self.speed());
    }

    pub fn action_is_finished(&self, action: Action) -> bool {
        match action {
            Action::Patrol => self.has_arrived() && self.route().is_none() && !self.is_movement_overridden(),
            Action::GoHome => self.is_home(),
            Action::Use(ability) => self.combat().is_some_and(|combat| combat.landed == Some(ability)),
            _ => false,
        }
    }

    /// When the action next needs a think. A past tick means never.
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
            // A door has shut on the home, so there is nowhere to go.
            return true;
        }
        home.distance(self.position) <= self.archetype.wander_m + AT_HOME_M
            && (home.distance(self.position) <= AT_HOME_M
                || self.sim.terrain.can_walk(self.position, home, 0.0))
    }

    /// The earliest tick at which [`Self::is_home`] can hold, if the NPC keeps its segment.
    pub fn home_no_sooner_than(&self) -> Tick {
        // A home on a route may move towards the NPC, and a door may shut on a home.
        if self.route().is_some() || self.sim.terrain.has_walls() || self.has_arrived() {
            return self.now;
        }
        let left_m = self.home().distance(self.position) - self.archetype.wander_m - 2.0 * AT_HOME_M;
        let motion = &self.npc().motion;
        self.now
            .after((left_m / motion.speed().metres_per_tick(self.rules.rate)) as u32)
            .min(motion.arrival())
    }

    pub fn go_home(&mut self, starting: bool) {
        let path = self.npc().path.as_ref().filter(|path| {
            matches!(path.status, PathStatus::Blocked | PathStatus::Near) && self.has_arrived()
        });
        let is_blocked = path.is_some_and(|path| path.goal.distance(self.home()) <= AT_HOME_M);
        if self.is_home() {
            if starting {
                self.stand();
            }
        } else if self.speed().0 == 0 || is_blocked {
            // Teleport an NPC that is walled off or cannot walk, or it would be going home for ever.
            self.jump_to(self.home());
        } else if starting || self.has_arrived() {
            let home = self.home();
            let edge = home + (self.position - home).clamp_length_max(self.archetype.wander_m);
            let is_clear = self.sim.terrain.can_walk(self.position, home, self.archetype.radius_m);
            // A home on a route may be walking away, and walking would never catch it.
            let speed = if self.route().is_some() { self.speed_at(Pace::Run) } else { self.speed() };
            self.go_to(if is_clear { edge } else { home }, speed);
        }
    }
}

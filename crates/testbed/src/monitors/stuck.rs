//! Finds NPCs that have a goal and make no progress, and NPCs that sleep with work to do.

use throng_sim::{EntityRef, Route};
use throng_spatial::{Rect, Tick, Vec2, Vec3};

use super::scene::{Body, Scene, Track};

/// An NPC that has had a goal and made no progress for this long is stuck. Path searches, yielding and a new order all
/// take well under a second.
const STUCK_S: u32 = 5;
/// Going this far counts as progress, so that an NPC that only shakes on the spot makes none. A slow NPC need go only
/// as far as it goes in a second.
const PROGRESS_M: f32 = 1.0;
const MIN_PROGRESS_M: f32 = 0.05;
/// With less `wander` than this, an NPC is meant to stand on its post.
const MIN_WANDER_M: f32 = 1.0;
/// An NPC this far beyond where it may stand is clearly not at its place.
const OUT_OF_PLACE_M: f32 = 5.0;
/// No follower is meant to stay this far behind. The stock companion stays within 4 m.
const LEFT_BEHIND_M: f32 = 15.0;
/// An NPC whose hunter is this near has to run or fight.
const CORNERED_M: f32 = 3.0;
/// A target this far beyond an attack's range is clearly out of range.
const OUT_OF_RANGE_M: f32 = 1.0;
/// A target within this fraction of an attack's range is clearly in range.
const IN_RANGE_FRACTION: f32 = 0.7;
/// An NPC that could walk this much nearer to a target is not as near as it can get.
const COULD_GAIN_M: f32 = 4.0;
/// For this long after a hit, an NPC knows where the attacker is.
const KNOWS_ATTACKER_S: f32 = 3.0;
/// An NPC may need this many thinks to act on being woken.
const WAKING_TICKS: u64 = 3;
/// An NPC whose next think is farther off than this is asleep, and not merely polling.
const ASLEEP_S: f32 = 2.0;
/// A new fact takes up to this long to reach every region.
const FACTS_ARRIVE_S: f32 = 2.0;
/// A marcher that waits at a sealed area may take this long to notice a distant opening.
const NOTICES_OPENING_S: f32 = 10.0;
/// Two bodies this near to each other are touching.
const TOUCHING_M: f32 = 0.7;
/// How far ahead the cause of a queue may be.
const QUEUE_M: f32 = 16.0;

#[derive(Default)]
pub struct ProgressMonitor {
    /// Where and when the NPC last made progress.
    anchor: (Vec3, Tick),
    /// For how many whole seconds in a row since then the NPC has had a goal in `action`.
    seconds_with_goal: u32,
    action: &'static str,
    cast_at: Tick,
}

impl ProgressMonitor {
    pub fn check(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        let (npc, now) = (&track.npc, scene.now);
        self.cast_at = if npc.is_casting { now } else { self.cast_at.max(track.landed_at) };
        if npc.place.distance(self.anchor.0) > npc.m_per_s.clamp(MIN_PROGRESS_M, PROGRESS_M)
            || track.held_at == now
            || self.cast_at == now
            || !scene.walls.is_settled(now)
        {
            (self.anchor, self.seconds_with_goal) = ((npc.place, now), 0);
        }
        if !scene.is_whole_second() || scene.seconds_since(self.anchor.1) < 1.0 {
            return None;
        }
        if std::mem::replace(&mut self.action, npc.action) != npc.action {
            self.seconds_with_goal = 0;
        }
        let goal = self.unmet_goal(scene, track);
        self.seconds_with_goal = if goal.is_some() { self.seconds_with_goal + 1 } else { 0 };
        goal.filter(|_| self.seconds_with_goal > STUCK_S)
            .map(|goal| format!("got nowhere for {STUCK_S} s {goal}"))
    }

    /// What the NPC should be getting on with. `None` if it has a good reason to stay where it is.
    fn unmet_goal(&self, scene: &Scene, track: &Track) -> Option<String> {
        let npc = &track.npc;
        let target = npc.target.and_then(|target| scene.body(target)).filter(|body| body.is_present);
        match npc.action {
            _ if npc.is_breaching => self.breach(scene, track),
            "attack" if self.withholds_blow(scene, track, target?) => {
                Some("with its target in reach, and never struck".to_owned())
            }
            _ if !scene.is_mobile(track) => None,
            "chase" | "find_line_of_fire" | "attack" => approach(scene, track, target?),
            "flee" | "keep_away"
                if (scene.archetype(track).abilities.is_empty() || scene.archetype(track).role.is_prey)
                    && (is_hemmed_in(scene, track) || is_walled_in(scene, track, target?)) =>
            {
                None
            }
            "flee" | "keep_away" => (scene.gap_m(track, target?) < CORNERED_M && scene.sees(track, target?))
                .then(|| "while fleeing, and neither got past its hunter nor fought back".to_owned()),
            "patrol" if track.has_moved() => None,
            "patrol" | "go_home" | "follow" if is_in_queue(scene, track) => None,
            "patrol" if npc.route.is_some() => follow_route(scene, track),
            "patrol" => (scene.archetype(track).wander_m >= MIN_WANDER_M
                && scene.seconds_since(track.moved_at) >= 1.0)
                .then(|| "in the middle of a patrol".to_owned()),
            "march" => march(scene, track),
            "go_home" => go_home(scene, track),
            "follow" => follow(scene, track),
            "go_to" | "investigate" | "bolt" | "take_route" if is_in_queue(scene, track) => None,
            "go_to" if npc.is_ordered => Some("under an order to go somewhere, which did not end".to_owned()),
            "take_route" => take_route(scene, track),
            "go_to" | "investigate" | "bolt" => {
                (!is_turning(scene, track)).then(|| format!("in `{}`", npc.action))
            }
            _ => None,
        }
    }

    fn breach(&self, scene: &Scene, track: &Track) -> Option<String> {
        let every_s = scene.archetype(track).breach?.every_ticks as f32 * scene.tick_s();
        let is_excused = scene.seconds_since(self.cast_at) <= every_s
            || track.npc.has_long_cooldowns
            || is_turning(scene, track)
            || is_in_queue(scene, track);
        (!is_excused).then(|| "with an obstacle to break, and never struck it".to_owned())
    }

    fn withholds_blow(&self, scene: &Scene, track: &Track, target: Body) -> bool {
        let archetype = scene.archetype(track);
        archetype.abilities.iter().find(|ability| ability.is_plain).is_some_and(|attack| {
            let height_m = (target.position().z - track.npc.position.z).abs();
            scene.gap_m(track, target) < IN_RANGE_FRACTION * attack.range_m
                && attack.min_range_m == 0.0
                && !track.npc.has_long_cooldowns
                && !is_turning(scene, track)
                && track.npc.link.is_none()
                && archetype.sight_height_m.is_none_or(|limit_m| height_m < IN_RANGE_FRACTION * limit_m)
                && scene.seconds_since(self.cast_at) > attack.cooldown.max as f32 * scene.tick_s()
                && scene.sees(track, target)
        })
    }
}

/// An NPC that turns slowly may need all its time to face a victim that circles it.
fn is_turning(scene: &Scene, track: &Track) -> bool {
    scene.seconds_since(track.turned_at) < 1.0 && scene.seconds_since(track.moved_at) >= 1.0
}

/// Whether a body that the NPC cannot pass through stands right next to it.
fn is_hemmed_in(scene: &Scene, track: &Track) -> bool {
    let blocks = |other: &Track| scene.archetype(track).is_solid || scene.archetype(other).is_solid;
    scene.find_neighbour(track, TOUCHING_M, blocks).is_some()
        || scene.blocking_players(track).any(|body| scene.gap_m(track, body) < TOUCHING_M)
}

/// Whether obstacles have been built round the NPC, and leave it no straight run that gets clear of its hunter.
fn is_walled_in(scene: &Scene, track: &Track, hunter: Body) -> bool {
    let (place, run_m) = (track.npc.place, 2.0 * OUT_OF_PLACE_M);
    let gets_clear = |turn: u8| {
        let direction = Vec2::from_angle(f32::from(turn) * std::f32::consts::FRAC_PI_8);
        let end = scene.walker(track).walk_towards(place, place.truncate() + direction * run_m);
        end.distance(hunter.position()) > OUT_OF_PLACE_M
    };
    !scene.terrain.obstacles_in(Rect::around(place.truncate(), OUT_OF_PLACE_M)).is_empty()
        && !(0..16).any(gets_clear)
}

/// Whether the NPC waits in a queue that has a cause. A crowd in which all want to go on, and none does, is stuck.
fn is_in_queue(scene: &Scene, track: &Track) -> bool {
    let is_cause = |it: &Track| {
        let wants_to_go_on = it.npc.is_breaching
            || ["go_to", "take_route"].contains(&it.npc.action)
            || it.npc.action == "patrol" && it.npc.route.is_some() && follow_route(scene, it).is_some()
            || it.npc.action == "go_home" && go_home(scene, it).is_some()
            || it.npc.action == "march" && has_way_to_march(scene, it);
        !wants_to_go_on || scene.seconds_since(it.moved_at.max(it.landed_at).max(it.held_at)) < STUCK_S as f32
    };
    scene.is_crowded(track)
        && (scene.is_near_player(track, QUEUE_M) || scene.find_neighbour(track, QUEUE_M, is_cause).is_some())
}

fn march(scene: &Scene, track: &Track) -> Option<String> {
    (scene.seconds_since(scene.walls.settled_at()) > NOTICES_OPENING_S
        && has_way_to_march(scene, track)
        && !is_in_queue(scene, track))
    .then(|| "on a march, with a way to its goal".to_owned())
}

/// Whether the marcher is clearly short of its goal, and could walk or break its way there.
fn has_way_to_march(scene: &Scene, track: &Track) -> bool {
    let (npc, walker) = (&track.npc, scene.breaching_walker(track));
    let goal = match (npc.march_player, npc.march_area) {
        (Some(player), _) => scene.body(EntityRef::Player(player)).map(|body| scene.place_of(body)),
        (None, area) => area.and_then(|area| walker.place_in(area, area.rect.clamp(npc.ground()))),
    };
    goal.is_some_and(|goal| {
        goal.distance(npc.place) > OUT_OF_PLACE_M && walker.is_free(goal) && walker.can_reach(npc.place, goal)
    })
}

/// The longest pause that a route has for an NPC at `place`.
fn pause_s(scene: &Scene, route: &Route, place: Vec3) -> f32 {
    let is_near = |waypoint: u32| route.waypoints[waypoint as usize].distance(place) <= OUT_OF_PLACE_M;
    let own =
        route.actions.iter().filter(|(waypoint, _)| is_near(*waypoint)).filter_map(|it| it.1.pause_ticks);
    own.fold(route.pause_ticks, u32::max) as f32 * scene.tick_s()
}

fn take_route(scene: &Scene, track: &Track) -> Option<String> {
    let route = &scene.world.rules.routes[track.npc.own_route?];
    let paused_s = scene.seconds_since(track.moved_at.max(track.goal_changed_at).max(track.held_at));
    (track.has_moved() || paused_s > pause_s(scene, route, track.npc.place))
        .then(|| "in `take_route`, with its pause over".to_owned())
}

fn approach(scene: &Scene, track: &Track, target: Body) -> Option<String> {
    let (npc, archetype, place) = (&track.npc, scene.archetype(track), scene.place_of(target));
    let hostile = archetype.abilities.iter().filter(|ability| ability.selector.is_hostile());
    let range_m = hostile.map(|ability| ability.range_m).fold(0.0, f32::max);
    let distance_m = npc.place.distance(place);
    let was_hit_by_target = track.hit.is_some_and(|(player, at)| {
        npc.target == Some(EntityRef::Player(player)) && scene.seconds_since(at) < KNOWS_ATTACKER_S
    });
    // An unseen target is a last known position, where the NPC may well stand and look round.
    if distance_m - archetype.radius_m - target.radius_m <= range_m + OUT_OF_RANGE_M
        || !(was_hit_by_target || scene.sees(track, target))
        || scene.is_crowded(track)
    {
        return None;
    }
    let gain_m = scene.walker(track).walk_towards(npc.place, place.truncate()).distance(npc.place);
    let has_way =
        gain_m >= COULD_GAIN_M || scene.path_m(track, place).is_some_and(|it| it < archetype.leash_m);
    has_way.then(|| {
        format!("in `{}`, with its target {distance_m:.0} m away and room to get nearer", npc.action)
    })
}

fn follow_route(scene: &Scene, track: &Track) -> Option<String> {
    let (npc, route) = (&track.npc, &scene.world.rules.routes[track.npc.route?]);
    let behind_m = npc.place.distance(npc.home);
    if behind_m > npc.offset_m + OUT_OF_PLACE_M {
        // A member that is ahead waits for its group.
        let is_waiting = behind_m < npc.place.distance(track.before.home);
        return (!is_waiting && scene.can_reach(track, npc.home))
            .then(|| format!("on its route, {behind_m:.0} m from its group"));
    }
    // The pause begins once both the leader and the group's home have arrived.
    let paused_s = scene.seconds_since(track.moved_at.max(track.goal_changed_at).max(track.held_at));
    let is_overdue = npc.is_leader
        && paused_s > pause_s(scene, route, npc.home)
        && scene.allies(track).all(|ally| ally.npc.action == "patrol" && !ally.has_moved())
        && route.waypoints.iter().all(|&waypoint| scene.can_reach(track, waypoint));
    is_overdue.then(|| "on its route, with the way open and its pause over".to_owned())
}

fn go_home(scene: &Scene, track: &Track) -> Option<String> {
    let (npc, distance_m) = (&track.npc, track.npc.place.distance(track.npc.home));
    let is_away = distance_m > scene.archetype(track).wander_m + npc.offset_m + OUT_OF_PLACE_M;
    ((is_away || npc.is_evading) && scene.can_reach(track, npc.home))
        .then(|| format!("on its way home, which is {distance_m:.0} m off"))
}

fn follow(scene: &Scene, track: &Track) -> Option<String> {
    let npc = &track.npc;
    let player = scene.body(EntityRef::Player(npc.followed.or(npc.owner)?)).filter(|body| body.is_present)?;
    let place = scene.place_of(player);
    let distance_m = place.distance(npc.place);
    // A pet with no path to its owner is put beside the owner, unless the pet is fighting.
    let can_join = scene.can_reach(track, place)
        || !npc.is_ordered && !npc.is_engaged && scene.walker(track).is_free(place);
    (distance_m > LEFT_BEHIND_M + npc.offset_m && can_join)
        .then(|| format!("while following a player who is {distance_m:.0} m away"))
}

/// Finds an NPC that is woken early, and at once goes for a walk. Nothing has changed for that NPC, so the walk was due
/// while it slept.
#[derive(Default)]
pub struct SleepMonitor {
    /// The first and last tick of the NPC's latest undisturbed sleep.
    sleep: Option<(Tick, Tick)>,
}

impl SleepMonitor {
    pub fn check(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        let (npc, now) = (&track.npc, scene.now);
        let is_asleep =
            npc.wake_at.since(now) > WAKING_TICKS + u64::from(scene.world.rules.rate.ticks(ASLEEP_S));
        if !is_asleep && self.sleep.is_none() {
            return None;
        }
        let has_cause_to_act = npc.target.is_some()
            || npc.is_ordered
            || npc.is_held_up
            || npc.is_evading
            || npc.owner.is_some()
            || npc.route.is_some()
            || npc.is_leader != track.before.is_leader
            || npc.health != track.before.health
            || track.held_at == now
            || !scene.walls.is_settled(now)
            || scene.seconds_since_facts_changed() < FACTS_ARRIVE_S;
        self.sleep = self.sleep.filter(|&(_, until)| !has_cause_to_act && now.since(until) <= WAKING_TICKS);
        if is_asleep && !track.has_moved() && !has_cause_to_act {
            self.sleep = Some((self.sleep.map_or(now, |(since, _)| since), now));
        }
        let slept_s = scene.seconds_since(self.sleep?.0);
        (track.has_moved() && npc.action == "patrol" && slept_s > STUCK_S as f32).then(|| {
            format!("slept for {slept_s:.0} s with a walk to take, and set off only when something woke it")
        })
    }
}

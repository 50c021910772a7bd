//! The actions and tasks that a brain can choose, and what each action does.

use throng_spatial::{Rect, Tick, Vec2};

use crate::brain::variables::Assignment;
use crate::conditions::{Flag, evaluate_flag};
use crate::defs::rules::TickRange;
use crate::rng::RngStream;
use crate::state::ids::NameHash;
use crate::state::path::PathStatus;
use crate::think::casting::{attack_ready_at, use_ability, use_any_ability};
use crate::think::context::ThinkCtx;
use crate::think::damage::alert;
use crate::think::engagement::check_path_to_target;
use crate::think::home_position;
use crate::think::locomotion::{
    current_speed, go_to, has_arrived, jump_to, move_to_moving_goal, speed_at, stand, steer, walk_straight,
};
use crate::think::patrol::follow_route;
use crate::think::status::{is_movement_overridden, override_movement};
use crate::think::threat::extend_aggro;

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

/// Starts or continues the action that controls movement.
pub fn run_action(ctx: &mut ThinkCtx, starting: bool) {
    if starting && ctx.action == Action::Rally {
        rally(ctx);
    }
    apply_attack(ctx, ctx.action);
    if !override_movement(ctx) {
        apply_movement(ctx, starting);
    }
}

#[inline]
pub fn apply_attack(ctx: &mut ThinkCtx, action: Action) {
    match action {
        Action::Attack | Action::Strike => use_any_ability(ctx, true),
        Action::Chase => use_any_ability(ctx, false),
        Action::Use(ability) => use_ability(ctx, ability),
        _ => {}
    }
}

pub fn apply_movement(ctx: &mut ThinkCtx, starting: bool) {
    match ctx.action {
        // These two actions get here only when there is nobody to follow or hide from.
        Action::Follow | Action::TakeCover => stand(ctx),
        Action::Stand | Action::Strike | Action::Wait | Action::External => stand(ctx),
        Action::Attack | Action::Rally | Action::Use(_) => stand(ctx),
        Action::Patrol => match ctx.route() {
            Some(route) => follow_route(ctx, route),
            None if starting => wander(ctx),
            None => {}
        },
        Action::FindLineOfFire if evaluate_flag(ctx, Flag::TargetInRange) => stand(ctx),
        Action::Chase | Action::FindLineOfFire => chase(ctx),
        Action::Flee | Action::KeepAway => flee(ctx),
        Action::GoHome => go_home(ctx, starting),
        Action::Fly if starting || has_arrived(ctx) => fly(ctx),
        Action::Fly => {}
    }
}

pub fn rally(ctx: &mut ThinkCtx) {
    if let Some(target) = ctx.npc().target() {
        alert(ctx, target, ctx.now.after(1));
    }
}

fn wander(ctx: &mut ThinkCtx) {
    let (home, mut rng, mut fallback) = (home_position(ctx), ctx.rng(RngStream::Wander), None);
    let (nav, radius_m) = (&ctx.env.nav, ctx.archetype.radius_m);
    // A door may have shut on the NPC's home, or between the NPC and its home.
    let is_cut_off =
        nav.has_walls() && !(nav.is_free(home, 0.0) && nav.can_reach(ctx.position, home, radius_m));
    let from = if is_cut_off { ctx.position } else { home };
    for _ in 0..WANDER_TRIES {
        let goal = ctx.env.nav.bounds().clamp(home + rng.in_circle(ctx.archetype.wander_m));
        // Accept only goals in a straight line from home, so that the NPC never wanders round a building.
        if ctx.env.nav.can_walk(from, goal, radius_m) {
            fallback = Some(goal);
            if !is_taken(ctx, goal) {
                break;
            }
        }
    }
    go_to(ctx, fallback.unwrap_or(from), current_speed(ctx));
}

/// Whether another NPC is at `place`, or a member of the group is moving there.
fn is_taken(ctx: &mut ThinkCtx, place: Vec2) -> bool {
    if !ctx.archetype.keeps_apart || ctx.players.is_none() {
        return false;
    }
    let (room_m, id) = (2.0 * ctx.archetype.radius_m, ctx.npc().id);
    let mut is_taken = ctx
        .members()
        .iter()
        .any(|npc| npc.id != id && !npc.hidden && npc.destination().distance(place) < room_m);
    let (around, own, population) = (Rect::around(place, room_m), ctx.slot(), &mut *ctx.group.population);
    population.index.query(&population.npcs, ctx.env.now, around, around, |slot, _| is_taken |= slot != own);
    is_taken
}

pub fn chase(ctx: &mut ThinkCtx) {
    let Some(target_position) = ctx.target_position() else { return stand(ctx) };
    let ability = ctx.archetype.main_ability();
    if ability.is_some_and(|ability| target_position.distance(ctx.position) < ability.min_range_m) {
        return flee(ctx);
    }
    let range_m = ability.map_or(0.0, |ability| ability.range_m);
    move_to_moving_goal(ctx, target_position, range_m);
    check_path_to_target(ctx);
    let is_within_leash = target_position.distance(home_position(ctx))
        <= ctx.archetype.leash_m.min(ctx.rules.reach_m) + range_m;
    if is_within_leash && ctx.archetype.run.0 > 0 {
        extend_aggro(ctx);
    }
}

fn flee(ctx: &mut ThinkCtx) {
    let Some(threat) = ctx.target_position() else { return stand(ctx) };
    let (away, radius_m) = (away_from(ctx, threat), ctx.archetype.radius_m);
    let nav = &ctx.env.nav;
    if nav.can_walk(ctx.position, away, radius_m) {
        return steer(ctx, away);
    }
    let going = ctx.npc().motion.to().truncate();
    if !has_arrived(ctx) && ctx.npc().path.is_none() && going.distance(threat) > ctx.position.distance(threat)
    {
        return steer(ctx, going);
    }
    let ends = FLEE_TURNS.map(|turn| {
        let leg = Vec2::from_angle(turn * std::f32::consts::FRAC_PI_8).rotate(away - ctx.position);
        nav.walk_towards(ctx.position, ctx.position + leg, radius_m)
    });
    let best = ends.into_iter().rev().max_by(|a, b| a.distance(threat).total_cmp(&b.distance(threat)));
    match best.filter(|end| end.distance(threat) > ctx.position.distance(threat) + radius_m) {
        Some(end) => walk_straight(ctx, end, current_speed(ctx)),
        None => stand(ctx),
    }
}

pub fn away_from(ctx: &ThinkCtx, threat: Vec2) -> Vec2 {
    let away = (ctx.position - threat).try_normalize();
    let away = away.unwrap_or_else(|| ctx.rng(RngStream::Flee).in_circle(1.0).normalize_or(Vec2::X));
    ctx.position + away * FLEE_DISTANCE_M
}

pub fn flight_heading(ctx: &ThinkCtx) -> Vec2 {
    let own = ctx.npc().extras.as_ref().and_then(|extras| extras.heading.try_normalize());
    own.or_else(|| ctx.spawner()?.options.heading.try_normalize()).unwrap_or(Vec2::X)
}

/// The point at which the NPC's heading leaves the map.
pub fn map_exit_point(ctx: &ThinkCtx) -> Vec2 {
    let (heading, bounds) = (flight_heading(ctx), ctx.env.nav.bounds());
    let edges = Vec2::select(heading.cmpgt(Vec2::ZERO), bounds.max, bounds.min);
    let distances = Vec2::select(heading.cmpeq(Vec2::ZERO), Vec2::INFINITY, (edges - ctx.position) / heading);
    bounds.clamp(ctx.position + heading * distances.min_element())
}

fn fly(ctx: &mut ThinkCtx) {
    let end = ctx.env.nav.walk_towards(ctx.position, map_exit_point(ctx), ctx.archetype.radius_m);
    walk_straight(ctx, end, current_speed(ctx));
}

pub fn action_is_finished(ctx: &ThinkCtx, action: Action) -> bool {
    match action {
        Action::Patrol => has_arrived(ctx) && ctx.route().is_none() && !is_movement_overridden(ctx),
        Action::GoHome => is_home(ctx),
        Action::Use(ability) => ctx.combat().is_some_and(|combat| combat.landed == Some(ability)),
        _ => false,
    }
}

/// When the action next needs a think. A past tick means never.
pub fn action_deadline(ctx: &ThinkCtx) -> Tick {
    let arrival = ctx.npc().motion.arrival();
    match ctx.action {
        Action::Patrol if arrival <= ctx.now && ctx.route().is_some() => ctx.shared().depart_at,
        Action::Patrol | Action::GoHome | Action::Fly => arrival,
        Action::Attack => attack_ready_at(ctx),
        _ => Tick::NEVER,
    }
}

pub fn is_home(ctx: &ThinkCtx) -> bool {
    let home = home_position(ctx);
    if !ctx.env.nav.is_free(home, 0.0) {
        // A door has shut on the home, so there is nowhere to go.
        return true;
    }
    home.distance(ctx.position) <= ctx.archetype.wander_m + AT_HOME_M
        && (home.distance(ctx.position) <= AT_HOME_M || ctx.env.nav.can_walk(ctx.position, home, 0.0))
}

/// The earliest tick at which [`is_home`] can hold, if the NPC keeps its segment.
pub fn home_no_sooner_than(ctx: &ThinkCtx) -> Tick {
    // A home on a route may move towards the NPC, and a door may shut on a home.
    if ctx.route().is_some() || ctx.env.nav.has_walls() || has_arrived(ctx) {
        return ctx.now;
    }
    let left_m = home_position(ctx).distance(ctx.position) - ctx.archetype.wander_m - 2.0 * AT_HOME_M;
    let motion = &ctx.npc().motion;
    ctx.now.after((left_m / motion.speed().metres_per_tick(ctx.rules.rate)) as u32).min(motion.arrival())
}

pub fn go_home(ctx: &mut ThinkCtx, starting: bool) {
    let path = ctx
        .npc()
        .path
        .as_ref()
        .filter(|path| matches!(path.status, PathStatus::Blocked | PathStatus::Near) && has_arrived(ctx));
    let is_blocked = path.is_some_and(|path| path.goal.distance(home_position(ctx)) <= AT_HOME_M);
    if is_home(ctx) {
        if starting {
            stand(ctx);
        }
    } else if current_speed(ctx).0 == 0 || is_blocked {
        // Teleport an NPC that is walled off or cannot walk, or it would be going home for ever.
        jump_to(ctx, home_position(ctx));
    } else if starting || has_arrived(ctx) {
        let home = home_position(ctx);
        let edge = home + (ctx.position - home).clamp_length_max(ctx.archetype.wander_m);
        let is_clear = ctx.env.nav.can_walk(ctx.position, home, ctx.archetype.radius_m);
        // A home on a route may be walking away, and walking would never catch it.
        let speed = if ctx.route().is_some() { speed_at(ctx, Pace::Run) } else { current_speed(ctx) };
        go_to(ctx, if is_clear { edge } else { home }, speed);
    }
}

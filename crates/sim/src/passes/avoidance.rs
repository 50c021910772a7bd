//! Local avoidance: keeps NPCs in combat apart, and spreads them round their target.
//!
//! The NPC that is nearer to its own target has priority. That is a strict order, so the first NPC is never held up,
//! and no cycle of NPCs can deadlock.

use std::f32::consts::TAU;

use throng_spatial::{Quadtree, Rect, Segment, Vec2};

use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;
use crate::defs::task::{Movement, Pace};
use crate::output::Output;
use crate::rng::RngStream;
use crate::state::ids::EntityRef;
use crate::store::players::Players;
use crate::store::population::Population;
use crate::think::aiming::is_target_in_range;
use crate::think::context::{Env, ThinkCtx};
use crate::think::locomotion::{pause, speed_at, walk_straight};
use crate::think::perception::{TargetLookup, locate};
use crate::think::status::is_movement_blocked;

const CHECK_EVERY_S: f32 = 0.2;
/// How far ahead in time an NPC checks for others, and how long it then waits.
const YIELD_S: f32 = 0.3;
/// Attackers stand on a ring round the target, at this fraction of their range.
const RING_SHARE: f32 = 0.8;
/// An NPC looks for a place on the ring once it is this near to being in range.
const RING_APPROACH_M: f32 = 4.0;
/// Farther than this from its target an NPC only drops back, and never waits twice in a row. Otherwise a horde would
/// jam at each corner.
const CROWD_M: f32 = 12.0;
/// Allows for a new segment's snap to the nearest grid point.
const SLACK_M: f32 = 0.1;
const PLACES: usize = 16;
/// Two NPCs overlap when they are nearer than this fraction of the sum of their radii.
const TOLERANCE: f32 = 0.85;

#[derive(Clone, Copy)]
struct AvoidanceAgent {
    entity: EntityRef,
    target: EntityRef,
    /// Where the NPC stands, or is about to stand.
    place: Vec2,
    radius_m: f32,
    is_standing: bool,
    /// The NPC is at the ring or waiting for a place on it, rather than rooted or shooting from afar.
    is_queuing: bool,
    distance_m: f32,
}

/// A snapshot of the NPCs in combat, taken at the start of the tick.
pub struct Avoidance {
    is_needed: bool,
    widest_m: f32,
    /// [`YIELD_S`], rounded to whole ticks.
    yield_s: f32,
    agents: Vec<AvoidanceAgent>,
    /// Keyed by index in `agents`.
    index: Quadtree,
}

impl Avoidance {
    pub fn new(rules: &Rules) -> Avoidance {
        let radii = rules.archetypes.iter().filter(|kind| kind.keeps_apart).map(|kind| kind.radius_m);
        let widest_m = radii.reduce(f32::max);
        let (agents, index) = Default::default();
        let yield_s = rules.rate.ticks(YIELD_S) as f32 / rules.rate.hz() as f32;
        Avoidance { is_needed: widest_m.is_some(), widest_m: widest_m.unwrap_or(0.0), yield_s, agents, index }
    }

    /// Whether an NPC of this archetype at `place` could have to make room for another, whichever way it runs.
    pub fn is_near(&self, entity: EntityRef, place: Vec2, kind: &Archetype) -> bool {
        let ahead_m = kind.walk.max(kind.run).metres_per_second() * self.yield_s + SLACK_M;
        self.overlaps(place, kind.radius_m + ahead_m, 1.0, |other| other.entity != entity)
    }

    /// Whether any agent that passes `counts` would overlap a body at `place`.
    fn overlaps(
        &self,
        place: Vec2,
        radius_m: f32,
        share: f32,
        counts: impl Fn(&AvoidanceAgent) -> bool,
    ) -> bool {
        let mut found = false;
        self.index.query(Rect::around(place, radius_m + self.widest_m), |key, _| {
            let other = &self.agents[key as usize];
            found =
                found || other.place.distance(place) < share * (radius_m + other.radius_m) && counts(other);
        });
        found
    }
}

fn as_avoidance_agent(ctx: &ThinkCtx) -> Option<AvoidanceAgent> {
    let (npc, combat) =
        (ctx.npc(), ctx.combat().filter(|combat| combat.engaged && ctx.archetype.keeps_apart)?);
    let TargetLookup::Known(target) = locate(ctx, combat.target?, ctx.now) else { return None };
    let is_standing = ctx.now >= npc.motion.arrival() || ctx.now < combat.yielding_until;
    let place = if is_standing { npc.motion.to().truncate() } else { ctx.position };
    let (radius_m, distance_m) = (ctx.archetype.radius_m, place.distance(target.position.truncate()));
    let is_queuing = distance_m <= RING_APPROACH_M || ctx.now <= combat.yielding_until;
    Some(AvoidanceAgent {
        entity: npc.entity_ref(),
        target: target.entity,
        place,
        radius_m,
        is_standing,
        is_queuing,
        distance_m,
    })
}

/// Waits or steps aside if another NPC has priority. `previous_segment` is the segment from before this think.
pub fn keep_apart(ctx: &mut ThinkCtx, previous_segment: Segment) {
    let motion = ctx.npc().motion;
    if !ctx.archetype.keeps_apart
        || matches!(ctx.movement(), Movement::Escape | Movement::Fly)
        || is_movement_blocked(ctx)
        || ctx.archetype.run.0 == 0
        || motion == previous_segment
            && ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(CHECK_EVERY_S)) != ctx.now
    {
        return;
    }
    let (Some(target), avoidance) = (ctx.target.map(|target| target.info), &ctx.env.avoidance) else {
        return;
    };
    let (entity, radius_m, target_position) =
        (ctx.npc().entity_ref(), ctx.archetype.radius_m, target.position.truncate());
    let rank = (ctx.position.distance(target_position), entity);
    let has_priority = |other: &AvoidanceAgent| {
        other.entity != entity && other.entity != target.entity && (other.distance_m, other.entity) < rank
    };
    let is_walking = ctx.now < motion.arrival();
    let is_crowded = avoidance.overlaps(ctx.position, radius_m, TOLERANCE, has_priority);
    let is_blocked = is_walking && {
        let ahead = motion.ground(ctx.after(YIELD_S));
        avoidance.overlaps(ahead, radius_m, TOLERANCE, |it| {
            it.is_standing && it.is_queuing && it.target == target.entity && has_priority(it)
        })
    };
    let (was_standing, is_on_the_way) =
        (ctx.now >= previous_segment.arrival(), is_walking && rank.0 > CROWD_M);
    if !(is_crowded || is_blocked) || is_on_the_way && (was_standing || !is_crowded) {
        return;
    }
    // Step forward where there is room, or waiting NPCs would form a line rather than a crowd.
    let gains = |place: &Vec2| {
        is_blocked
            && place.distance(target_position) < rank.0 - radius_m
            && ctx.target.is_some_and(|target| target.in_sight)
    };
    let aside =
        || place_aside(ctx, target_position).filter(|place| is_crowded && was_standing || gains(place));
    let place = if is_on_the_way { None } else { place_on_ring(ctx, target_position).or_else(aside) };
    match place {
        Some(place) => walk_straight(ctx, place, speed_at(ctx, Pace::Run)),
        // Restore the old segment, so that clients are sent no update.
        None if was_standing => ctx.npc_mut().motion = previous_segment,
        None => pause(ctx),
    }
    ctx.combat_mut().yielding_until = place.map_or(ctx.after(YIELD_S), |_| ctx.npc().motion.arrival());
}

/// The nearest free place from which the NPC could attack.
fn place_on_ring(ctx: &ThinkCtx, target_position: Vec2) -> Option<Vec2> {
    let range_m = ctx.archetype.main_ability()?.range_m;
    let distance_m = ctx.position.distance(target_position);
    if distance_m > range_m + RING_APPROACH_M || range_m > 2.0 * RING_APPROACH_M || !ctx.target?.in_sight {
        return None;
    }
    nearest_free_of(ctx, target_position, RING_SHARE * range_m, ctx.position)
}

/// A free place beside the NPC: as near to the target as possible, or no nearer if the target is already in range.
fn place_aside(ctx: &ThinkCtx, target_position: Vec2) -> Option<Vec2> {
    let ideal =
        if is_target_in_range(ctx) { ctx.position.lerp(target_position, 0.01) } else { target_position };
    let step_m = 2.0 * ctx.archetype.radius_m;
    [step_m, 2.0 * step_m, 4.0 * step_m]
        .into_iter()
        .find_map(|ring_m| nearest_free_of(ctx, ctx.position, ring_m, ideal))
}

/// Samples a circle, and returns the free place nearest to `ideal` that the NPC can walk straight to.
fn nearest_free_of(ctx: &ThinkCtx, centre: Vec2, ring_m: f32, ideal: Vec2) -> Option<Vec2> {
    let (entity, radius_m, turn) =
        (ctx.npc().entity_ref(), ctx.archetype.radius_m, ctx.rng(RngStream::Crowd).in_square().x);
    let mut places: [Vec2; PLACES] = std::array::from_fn(|index| {
        centre + Vec2::from_angle(TAU * (index as f32 + turn) / PLACES as f32) * ring_m
    });
    places.sort_by(|a, b| a.distance_squared(ideal).total_cmp(&b.distance_squared(ideal)));
    places.into_iter().find(|&place| {
        ctx.env.nav.bounds().contains(place)
            && !ctx
                .env
                .avoidance
                .overlaps(place, radius_m, 1.0, |other| other.entity != entity && other.is_standing)
            && ctx.env.nav.can_walk(ctx.position, place, radius_m)
    })
}

/// Takes the snapshot that this tick's thinks keep apart from.
pub fn snapshot_avoidance(env: &mut Env, population: &mut Population, out: &mut Output, players: &Players) {
    if !env.avoidance.is_needed {
        return;
    }
    let (mut agents, rules, now) = (std::mem::take(&mut env.avoidance.agents), &*env.rules, env.now);
    agents.clear();
    for slot in population.keeps_region_awake.slots().collect::<Vec<_>>() {
        let ctx = &mut ThinkCtx::new(env, population, out, slot);
        ctx.players = Some(players);
        agents.extend(as_avoidance_agent(ctx));
    }
    for (ghost, _) in env.ghosts.all().iter().filter(|(ghost, _)| now >= ghost.motion.arrival()) {
        let (entity, archetype) =
            (EntityRef::Npc(ghost.id, ghost.life), &rules.archetypes[usize::from(ghost.archetype)]);
        if let Some(EntityRef::Player(player)) = ghost.target
            && let Some(player) = players.get(player).filter(|_| population.find_present(ghost.id).is_none())
        {
            let (target, place, radius_m) =
                (EntityRef::Player(player.id), ghost.motion.ground(now), archetype.radius_m);
            let distance_m = place.distance(player.position);
            agents.push(AvoidanceAgent {
                entity,
                target,
                place,
                radius_m,
                is_standing: true,
                is_queuing: distance_m <= RING_APPROACH_M,
                distance_m,
            });
        }
    }
    env.avoidance.index.rebuild((0..).zip(agents.iter().map(|agent| agent.place)));
    env.avoidance.agents = agents;
}

//! Spreads breachers along a wall, so that they do not all wait for one place, and has those that queue for a gap make
//! another.
//!
//! This is a pass because a think cannot see where other groups' NPCs mean to stand.

use throng_spatial::{Area, NpcId, Obstacle, Rect, Vec2, Vec3};

use crate::nav::is_within;
use crate::output::Output;
use crate::state::path::{NavPath, PathStatus};
use crate::store::population::Population;
use crate::think::breach::{
    AT_WALL_M, breached_obstacle, can_strike_from, is_in_reach, is_on_floor, may_breach, put_off_search,
    search_again,
};
use crate::think::context::{Env, ThinkCtx};
use crate::think::locomotion::{is_movement_blocked, start_segment};

/// How many places are tried on each side of the place that a breacher's path ends at.
const PLACES_EACH_WAY: usize = 12;
/// The gap between a breacher's body and the wall, and between two breachers' bodies.
const GAP_M: f32 = 0.2;
/// A place at another obstacle than the one that the search chose counts as this much farther away, and any
/// more health that the obstacle has counts too.
const OTHER_OBSTACLE_M: f32 = 3.0;
/// A queue is long once this many breachers within [`QUEUE_M`] are held up.
const LONG_QUEUE: usize = 16;
const QUEUE_M: f32 = 48.0;
/// Each NPC in a queue is taken to make it last this much longer.
const WAIT_PER_NPC_S: f32 = 1.0;
/// A breacher that has been held up for this long in a long queue strikes a wall within [`BESIDE_QUEUE_M`] instead.
const PATIENCE_S: f32 = 2.0;
const BESIDE_QUEUE_M: f32 = 3.0;

/// A place at a wall that an NPC stands at or is going to.
struct Claim {
    npc: NpcId,
    place: Vec3,
    radius_m: f32,
    /// From the NPC to the place. Of two NPCs that want one place, the nearer gets it.
    distance_m: f32,
}

pub fn spread_breachers(env: &Env, population: &mut Population, out: &mut Output) {
    if out.breach_requests.is_empty()
        && (population.crowd.is_empty() || env.nav.terrain().obstacle_count() == 0)
    {
        return;
    }
    let rate = env.rules.rate;
    let is_queuing = |&slot: &usize| {
        let npc = &population.npcs[slot];
        // A marcher that is in its area waits for no gap.
        let is_inside = |area: Area| area.contains(env.nav.place_of(npc.footing(env.now)));
        npc.held_up_ticks(env.now) > 0
            && npc.archetype(&env.rules).breach.is_some()
            && (npc.is_engaged() || !npc.march().and_then(|march| march.area).is_some_and(is_inside))
    };
    let queue: Vec<usize> = population.crowd.slots().filter(is_queuing).collect();
    let impatient = queue.iter().copied().filter(|&slot| {
        let npc = &population.npcs[slot];
        npc.breached_obstacle().is_none()
            && npc.held_up_ticks(env.now) >= rate.ticks(PATIENCE_S).into()
            && npc.next_staggered_tick(env.now, rate.ticks(PATIENCE_S)) == env.now
    });
    let requests =
        population.in_id_order(out.breach_requests.drain(..).map(|slot| slot as usize).chain(impatient));
    let queue: Vec<Vec2> =
        queue.into_iter().map(|slot| population.npcs[slot].motion.ground(env.now)).collect();
    let mut claims = if requests.is_empty() { Vec::new() } else { find_claims(env, population) };
    for slot in requests {
        if !population.is_present(slot) {
            continue;
        }
        let ctx = &mut ThinkCtx::at(env, population, out, slot);
        let wall = match breached_obstacle(ctx) {
            Some(obstacle) if is_in_reach(ctx, obstacle) && ctx.now >= ctx.npc().motion.arrival() => {
                // Another way would only lead to the end of the queue.
                if is_worth_breaking(ctx, obstacle, &queue) {
                    put_off_search(ctx)
                } else {
                    search_again(ctx)
                }
                continue;
            }
            Some(obstacle) => ctx.npc().path.as_deref().map(|path| (obstacle, end_of(path, ctx.place()))),
            None => wall_in_the_way(ctx).filter(|&(wall, _)| is_worth_breaking(ctx, wall, &queue)),
        };
        if let Some((place, obstacle)) = wall.and_then(|wall| choose_place(ctx, wall, &claims)) {
            take_place(ctx, place, obstacle);
            let (npc, distance_m) = (ctx.npc().id, place.distance(ctx.place()));
            claims.retain(|claim| claim.npc != npc);
            claims.push(Claim { npc, place, radius_m: ctx.archetype.radius_m, distance_m });
        }
    }
}

/// Whether the queue round the NPC is long, and would outlast the obstacle. NPCs at a wall that they cannot break in time only
/// stand in the queue's way.
fn is_worth_breaking(ctx: &ThinkCtx, obstacle: &Obstacle, queue: &[Vec2]) -> bool {
    let break_m = obstacle.health.map_or(0.0, |it| it.current) * ctx.archetype.breach_m_per_health();
    let break_s = break_m / ctx.archetype.run.max(ctx.archetype.walk).metres_per_second();
    let mut near = queue.iter().filter(|it| it.distance_squared(ctx.position) <= QUEUE_M * QUEUE_M);
    near.nth(LONG_QUEUE.max((break_s / WAIT_PER_NPC_S) as usize) - 1).is_some()
}

fn take_place(ctx: &mut ThinkCtx, place: Vec3, obstacle: u64) {
    let Some(path) = ctx.npc_mut().path.as_deref_mut() else { return };
    (path.corners, path.status) = (vec![place.into()], PathStatus::Breaching(obstacle));
    let speed = path.speed;
    put_off_search(ctx);
    if !is_movement_blocked(ctx) {
        start_segment(ctx, place, speed);
    }
    ctx.wake_by(ctx.now.after(1));
}

/// The breakable obstacle that stands close by between a queuing NPC and its goal, and the place in front of it.
fn wall_in_the_way<'a>(ctx: &ThinkCtx<'a>) -> Option<(&'a Obstacle, Vec3)> {
    let path = ctx.npc().path.as_deref().filter(|path| may_breach(ctx, path))?;
    let area = path.beyond_m.and(ctx.npc().march()).and_then(|march| march.area);
    let goal = area.map_or(path.goal.truncate(), |area| area.rect.centre());
    let ahead = ctx.position.move_towards(goal, BESIDE_QUEUE_M);
    let end = ctx.walker().walk_towards(ctx.place(), ahead);
    let around = Rect::around(end.truncate(), ctx.archetype.radius_m + GAP_M);
    let obstacles = ctx.env.nav.terrain().obstacles_in(around).into_iter();
    let nearest =
        obstacles.min_by(|a, b| a.distance_m(end.truncate()).total_cmp(&b.distance_m(end.truncate())))?;
    (end.truncate().distance(ahead) > GAP_M && nearest.health.is_some() && can_strike_from(ctx, end, nearest))
        .then_some((nearest, end))
}

/// The end of a path, which is the NPC's own place once no corner is left.
fn end_of(path: &NavPath, place: Vec3) -> Vec3 {
    path.corners.first().map_or(place, |corner| corner.at)
}

fn find_claims(env: &Env, population: &Population) -> Vec<Claim> {
    let local = population.npcs.iter().filter_map(|npc| {
        let obstacle = env.nav.terrain().obstacle(npc.breached_obstacle()?)?;
        let (from, radius_m) = (env.nav.place_of(npc.footing(env.now)), npc.archetype(&env.rules).radius_m);
        let place = end_of(npc.path.as_deref()?, from);
        let distance_m = place.distance(from);
        let is_at_wall = obstacle.distance_m(place.truncate()) <= 2.0 * radius_m + GAP_M;
        (is_at_wall && distance_m <= AT_WALL_M && !npc.hidden).then_some(Claim {
            npc: npc.id,
            place,
            radius_m,
            distance_m,
        })
    });
    // A ghost has no path, so it holds a place only once it stands there.
    let ghosts = env.ghosts.all().iter().filter_map(|(ghost, _)| {
        let archetype = &env.rules.archetypes[usize::from(ghost.archetype)];
        let (place, radius_m) = (env.nav.place_of(ghost.motion.to()), archetype.radius_m);
        (archetype.breach.is_some() && ghost.health > 0.0 && env.now >= ghost.motion.arrival())
            .then_some(Claim { npc: ghost.id, place, radius_m, distance_m: 0.0 })
    });
    local.chain(ghosts).collect()
}

/// The cheapest free place along the wall from `end`, with the obstacle to strike there. `None` if the NPC is walking to a free
/// place already, or if there is none.
fn choose_place(ctx: &ThinkCtx, (obstacle, end): (&Obstacle, Vec3), claims: &[Claim]) -> Option<(Vec3, u64)> {
    let (from, radius_m) = (ctx.place(), ctx.archetype.radius_m);
    let around_m = AT_WALL_M + PLACES_EACH_WAY as f32 * (2.0 * radius_m + GAP_M);
    let near: Vec<&Claim> = claims
        .iter()
        .filter(|it| it.npc != ctx.npc().id && is_within(it.place, end, 2.0 * around_m))
        .collect();
    let is_free = |place: Vec3| {
        let rank = (place.distance(from), ctx.npc().id);
        !near
            .iter()
            .any(|it| is_within(it.place, place, it.radius_m + radius_m) && (it.distance_m, it.npc) < rank)
    };
    let is_walking = ctx.now < ctx.npc().motion.arrival();
    if is_walking && can_strike_from(ctx, end, obstacle) && is_free(end) {
        return None;
    }
    let health_of =
        |id| ctx.env.nav.terrain().obstacle(id).and_then(|it| it.health).map_or(0.0, |it| it.current);
    let extra_m = |id| match id == obstacle.id {
        true => 0.0,
        false => {
            OTHER_OBSTACLE_M
                + (health_of(id) - health_of(obstacle.id)).max(0.0) * ctx.archetype.breach_m_per_health()
        }
    };
    let cost_m = |&(place, id): &(Vec3, u64)| place.distance(from) + extra_m(id);
    let mut places = places_along_wall(ctx, obstacle, end);
    places.retain(|&(place, _)| is_free(place));
    places.sort_by(|a, b| cost_m(a).total_cmp(&cost_m(b)));
    // The best place may be round a corner. A walker keeps to its path until then, rather than settle for a strong wall.
    let limit_m = if is_walking { cost_m(places.first()?) + AT_WALL_M } else { f32::INFINITY };
    places
        .into_iter()
        .take_while(|it| cost_m(it) <= limit_m)
        .find(|&(place, _)| ctx.walker().can_walk(from, place))
}

/// The places to strike from, a body apart, along `first` and the breakable obstacles that continue it without a gap.
/// They start at the side of `first` that is nearest to `start`.
pub fn places_along_wall(ctx: &ThinkCtx, first: &Obstacle, start: Vec3) -> Vec<(Vec3, u64)> {
    let (walker, radius_m) = (ctx.walker(), ctx.archetype.radius_m);
    let (away_m, step_m) = (radius_m + GAP_M, 2.0 * radius_m + GAP_M);
    let beside = |obstacle: &Obstacle, point: Vec2| {
        let face = obstacle.nearest_point(point);
        (point - face).try_normalize().map(|normal| (face + normal * away_m, normal))
    };
    let Some((point, normal)) = beside(first, start.truncate()) else { return Vec::new() };
    let Some(middle) = walker.nearest_floor(point.extend(start.z)) else { return Vec::new() };
    let mut wall =
        ctx.env.nav.terrain().obstacles_in(Rect::around(point, (PLACES_EACH_WAY + 1) as f32 * step_m));
    wall.retain(|obstacle| is_on_floor(ctx, middle, obstacle));
    let mut places = vec![(middle, first.id)];
    for side in [1.0, -1.0] {
        let (mut at, mut normal) = (middle, normal);
        for _ in 0..PLACES_EACH_WAY {
            let ahead = at.truncate() + normal.perp() * side * step_m;
            let nearest = wall.iter().min_by(|a, b| a.distance_m(ahead).total_cmp(&b.distance_m(ahead)));
            let Some(obstacle) = nearest.filter(|it| it.health.is_some()) else { break };
            let Some((point, next_normal)) = beside(obstacle, ahead) else { break };
            let Some(next) = walker.walk_to(at, point) else { break };
            (at, normal) = (next, next_normal);
            places.push((at, obstacle.id));
        }
    }
    places
}

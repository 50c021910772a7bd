//! Places bodies: gives each NPC that has spawned, teleported or chosen where to stand free ground that no other body has.
//!
//! This is a pass because a think cannot see other groups' bodies. Each NPC sees the choices of those with lower ids.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use throng_spatial::{Rect, Speed, Tick, Vec2, Vec3};

use crate::borders::{may_be_stacked, stacked_with_ghosts};
use crate::defs::task::Pace;
use crate::nav::is_same_floor;
use crate::output::{Output, Placing};
use crate::rng::{Rng, RngStream};
use crate::state::extras::{ActiveOrder, OrderKind};
use crate::state::npc::Npc;
use crate::store::bodies::{GAP_M, time_to_meet};
use crate::store::population::{GroupKey, Population};
use crate::store::slot_set::Slot;
use crate::think::avoidance::STACKED_SHARE;
use crate::think::context::{Env, ThinkCtx};
use crate::think::locomotion::{
    SAME_PLACE_M, go_to, has_arrived, is_carried, is_immobilized, jump_to, restart_walk, speed_at,
    start_segment, walk_straight,
};
use crate::think::with_npc;

/// How many places are tried round a taken place, in each round. A later round needs a wider query.
const PLACES: [u16; 3] = [12, 100, 1_000];
/// The angle between one place and the next, which spreads them evenly over a disc.
const GOLDEN_ANGLE: f32 = 2.399_963;
/// An NPC on its way to a place may be this far from that place, and still hold it against other groups.
const ARRIVING_M: f32 = 4.0;
/// A standing NPC hurries if it needs to, so that stepping aside takes no longer than this.
const STEP_ASIDE_S: f32 = 1.0;
/// With no free place, a stacked NPC moves to one that is at least this fraction of two radii from every other body.
const LEAST_ROOM_SHARE: f32 = 0.55;

const _: () =
    assert!(LEAST_ROOM_SHARE > STACKED_SHARE, "the NPC would otherwise be stacked at its new place");

pub fn place_bodies(env: &Env, population: &mut Population, out: &mut Output) {
    let mut requests = std::mem::take(&mut out.placements);
    for (slot, ghost, _) in stacked_with_ghosts(env, population) {
        // Both regions judge alike, so that only one of the two NPCs moves.
        let npc = &population.npcs[slot];
        let came_last = (npc.motion.arrival(), npc.id) > (ghost.motion.arrival(), ghost.id);
        let must_move = !npc.intent(&env.rules).holds_place && (came_last || ghost.intent.holds_place);
        requests.extend(must_move.then_some((slot as Slot, Placing::Unstack)));
    }
    requests.retain(|&(slot, placing)| {
        let npc = &population.npcs[slot as usize];
        let has_set_off = placing == Placing::Unstack && env.now < npc.walk_ends_at();
        population.is_present(slot as usize) && npc.is_alive() && !has_set_off
    });
    requests.sort_unstable_by_key(|&(slot, placing)| (population.npcs[slot as usize].id, placing));
    requests.dedup_by_key(|&mut (slot, _)| slot);
    let mut requests_at = BTreeMap::<[u32; 3], u32>::new();
    for (slot, placing) in requests {
        // Once every place round a point is taken, a search would only cost time.
        let wanted = wanted_place(env, &population.npcs[slot as usize], placing);
        let count = requests_at.entry(wanted.to_array().map(f32::to_bits)).or_default();
        *count += 1;
        if *count > PLACES[PLACES.len() - 1].into() {
            continue;
        }
        if let Some(place) = find_room(env, population, slot as usize, placing) {
            with_npc(env, population, out, slot as usize, |ctx| move_to_room(ctx, place, placing));
        }
    }
    // Each jump has asked for a place again.
    out.placements.clear();
}

/// Asks for room for the idle members of a group from another region, which may not have known of the NPCs that stand here.
pub fn unstack_arrivals(env: &Env, population: &Population, out: &mut Output, key: GroupKey) {
    let idle = population.entry(key).slots().filter(|&slot| {
        let npc = &population.npcs[slot];
        may_be_stacked(npc.archetype(&env.rules), &npc.motion, env.now) && !npc.intent(&env.rules).holds_place
    });
    out.placements.extend(idle.map(|slot| (slot as Slot, Placing::Unstack)));
}

/// The place at which the NPC needs room.
fn wanted_place(env: &Env, npc: &Npc, placing: Placing) -> Vec3 {
    env.nav.place_of(match placing {
        Placing::OutOfWall | Placing::Unstack => npc.footing(env.now),
        Placing::Settle | Placing::Jump | Placing::Walk => npc.destination(),
    })
}

/// A free place near the [`wanted_place`]. `None` if that place is free, or if there is no room at all.
fn find_room(env: &Env, population: &mut Population, slot: usize, placing: Placing) -> Option<Vec3> {
    let npc = &population.npcs[slot];
    let (destination, walker) = (wanted_place(env, npc, placing), env.nav.walker(npc.archetype(&env.rules)));
    let (wanted, radius_m) = (destination.truncate(), walker.radius_m());
    let walks = placing.walks();
    let steps_aside = walks && env.now >= npc.walk_ends_at();
    let is_travelling = npc.is_travelling(npc.archetype(&env.rules));
    // A calm NPC that already stands somewhere leaves it to any newcomer to find another place.
    let has_priority = placing == Placing::Unstack && !npc.is_engaged();
    // Two NPCs of different regions may leave one spot at the same moment, and must not both go the same way.
    let any_side =
        || Rng::new(env.rules.seed, npc.id, env.now, RngStream::Crowd).in_circle(1.0).normalize_or(Vec2::X);
    let own_side = (npc.motion.ground(env.now) - wanted)
        .try_normalize()
        .unwrap_or_else(|| if walks { any_side() } else { Vec2::X });
    let needed_m = |place: Vec2, bodies_m: f32| match placing {
        _ if place != wanted => bodies_m,
        Placing::Unstack => STACKED_SHARE * bodies_m,
        _ => bodies_m - SAME_PLACE_M,
    };
    let place_at = |index: u16| {
        let direction = Vec2::from_angle((f32::from(index) - 1.0) * GOLDEN_ANGLE).rotate(own_side);
        wanted
            + direction
                * 1.1
                * radius_m
                * (4.0 * f32::from(index)).sqrt().min((3.0 + f32::from(index)).sqrt())
    };
    // An NPC that only wanders or steps aside asks often, and has no reason to go far.
    let rounds = PLACES.len() - usize::from(walks && npc.order_kind().is_none());
    let place = PLACES.into_iter().take(rounds).find_map(|count| {
        let around = Rect::around(wanted, place_at(count).distance(wanted) + env.widest_box_m + ARRIVING_M);
        let others = population
            .query(env.now, around)
            .into_iter()
            .chain(population.entry(population.group_of(slot)).slots());
        let others = others.filter(|&other| other != slot).map(|other| &population.npcs[other]);
        let bodies = others.filter(|npc| npc.is_alive() && npc.archetype(&env.rules).keeps_apart);
        let (mut taken, mut blocking) = (SmallVec::<[_; 16]>::new(), SmallVec::<[_; 16]>::new());
        for other in bodies {
            let archetype = other.archetype(&env.rules);
            let is_on_its_way = env.now < other.walk_ends_at() && !other.is_stepping_aside();
            if !(is_pursuing(other, env.now) || has_priority && is_on_its_way) {
                taken.push((other.destination(), archetype.radius_m));
            }
            // An NPC that is held up or waits its turn may stay where it is for long, wherever it is going.
            let is_waiting = || env.now >= other.motion.arrival() || other.is_stepping_aside();
            if other.detour().is_some() || other.path.is_some() && is_waiting() {
                taken.push((other.motion.to(), archetype.radius_m));
            }
            if placing == Placing::OutOfWall {
                taken.push((other.motion.position(env.now), archetype.radius_m));
            }
            if steps_aside && (archetype.is_solid || is_travelling && other.is_travelling(archetype)) {
                blocking.push((other.motion.position(env.now), archetype.radius_m));
            }
        }
        env.ghosts.query(around, |ghost| {
            let archetype = &env.rules.archetypes[usize::from(ghost.archetype)];
            // A ghost does not say whether it is only stepping aside, but such a step ends soon.
            let is_pursuing = ghost.target.is_some()
                && env.now.after(env.rules.rate.ticks(STEP_ASIDE_S)) < ghost.motion.arrival();
            if archetype.keeps_apart
                && ghost.health > 0.0
                && !is_pursuing
                && population.find_present(ghost.id).is_none()
            {
                taken.push((ghost.motion.to(), archetype.radius_m));
                if steps_aside && (archetype.is_solid || is_travelling && ghost.intent.is_travelling) {
                    blocking.push((ghost.motion.position(env.now), archetype.radius_m));
                }
            }
        });
        let is_untaken = |place: Vec3| {
            taken.iter().all(|&(other, other_m)| {
                let needed_m = needed_m(place.truncate(), radius_m + other_m).max(0.0);
                other.truncate().distance_squared(place.truncate()) >= needed_m * needed_m
                    || !is_same_floor(env.nav.place_of(other), place)
            })
        };
        // The crowd pass would cancel a step that leads through a body which blocks the NPC.
        let is_way_free = |point: Vec2| {
            blocking.iter().all(|&(other, other_m)| {
                time_to_meet(other.truncate() - wanted, point - wanted, radius_m + other_m + GAP_M / 2.0, 1.0)
                    .is_none()
                    || !is_same_floor(env.nav.place_of(other), destination)
            })
        };
        let step_to = |point: Vec2| {
            if point == wanted { Some(destination) } else { env.nav.step(walker, destination, point) }
        };
        let points = (0..count)
            .map(place_at)
            .filter(|&point| is_untaken(point.extend(destination.z)) && is_way_free(point));
        let free = points.filter_map(step_to).find(|&place| place.z == destination.z || is_untaken(place));
        let room_at = |place: Vec3| room_share(env, &taken, place, radius_m);
        let is_there = steps_aside || !walks;
        if free.is_some() || count < PLACES[rounds - 1] || !is_there || room_at(destination) >= STACKED_SHARE
        {
            return free;
        }
        // The NPC is stacked, and the points are all taken or miss the narrow ground that it is on. It makes do with the most
        // room that a walk towards any of them gives.
        let ends = (1..PLACES[1])
            .map(place_at)
            .flat_map(|point| [walker.walk_towards(destination, point), walker.slide(destination, point)]);
        let mut ends: Vec<_> = ends.map(|end| (room_at(end), end.truncate())).collect();
        ends.retain(|&(share, end)| share >= LEAST_ROOM_SHARE && is_way_free(end));
        ends.sort_by(|a, b| b.0.total_cmp(&a.0));
        ends.into_iter().find_map(|(_, end)| step_to(end))
    });
    place.filter(|&place| place != destination)
}

/// How far a body at `place` is from the nearest of the `taken` places, as a fraction of their two radii together, up to 1.
fn room_share(env: &Env, taken: &[(Vec3, f32)], place: Vec3, radius_m: f32) -> f32 {
    let on_floor = taken.iter().filter(|&&(other, _)| is_same_floor(env.nav.place_of(other), place));
    on_floor
        .map(|&(other, other_m)| other.truncate().distance(place.truncate()) / (radius_m + other_m))
        .fold(1.0, f32::min)
}

/// A pursuer heads for its target's feet and will stop short of them, so it holds no place.
fn is_pursuing(npc: &Npc, now: Tick) -> bool {
    now < npc.walk_ends_at()
        && npc
            .combat
            .as_ref()
            .is_some_and(|it| it.target.is_some() && !it.cornered && it.yielding_until <= now)
        && !matches!(npc.order_kind(), Some(OrderKind::GoTo(_)))
}

fn move_to_room(ctx: &mut ThinkCtx, place: Vec3, placing: Placing) {
    let (is_standing, shift) =
        (has_arrived(ctx) || placing == Placing::Unstack, place.truncate() - ctx.position);
    // A step aside would turn the NPC's back on its victim. If the NPC stays stacked, it asks again.
    let has_stopped_for_blow = is_standing
        && ctx.combat().is_some_and(|combat| combat.landed.is_some() && ctx.now < combat.yielding_until);
    if placing == Placing::OutOfWall && !is_standing {
        // Clients have already been shown an NPC that set off in an earlier tick.
        if ctx.npc().motion.start() == ctx.now && !is_carried(ctx) {
            restart_walk(ctx, |ctx| jump_to(ctx, place));
        }
    } else if is_standing && !placing.walks() {
        jump_to(ctx, place);
        if placing == Placing::Settle && ctx.route().is_none() {
            ctx.npc_mut().offset += shift;
        }
    } else if ctx.archetype.can_move() && !ctx.combat().is_some_and(is_immobilized) && !has_stopped_for_blow {
        let speed = if is_standing {
            let (walk, run) = (speed_at(ctx, Pace::Walk), speed_at(ctx, Pace::Run));
            Speed::from_metres_per_second(shift.length() / STEP_ASIDE_S).min(run).max(walk)
        } else {
            ctx.npc().path.as_ref().map_or(ctx.npc().walk_speed(), |path| path.speed)
        };
        if has_arrived(ctx) {
            walk_straight(ctx, place, speed)
        } else if is_standing {
            _ = start_segment(ctx, place, speed)
        } else {
            go_to(ctx, place, speed)
        }
        let order = ctx.npc_mut().extras.as_mut().and_then(|extras| extras.order.as_mut());
        if let Some(ActiveOrder { order_kind: OrderKind::GoTo(goal), .. }) = order.filter(|_| !is_standing) {
            *goal = place;
        } else if is_standing {
            // The brain would otherwise stop the NPC again.
            ctx.combat_mut().yielding_until = ctx.npc().motion.arrival();
        }
        ctx.wake_by(ctx.now.after(1));
    }
}

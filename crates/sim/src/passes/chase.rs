//! The chase cache: a short think for an NPC that is only chasing a player, which is most of what NPCs in combat do.
//!
//! When a full think finds nothing else going on, it caches what would have to change for the next think to do more.
//! Until then each tick only checks the entry and steers, and never reads the NPC's combat state or its group. The
//! cache is not state: without it the run is the same, only slower.

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use crate::defs::task::{Movement, Stance};
use crate::input::LoadShedding;
use crate::output::Output;
use crate::state::combat::CombatState;
use crate::state::ids::EntityRef;
use crate::store::players::Players;
use crate::store::population::{Population, Slot};
use crate::store::wake::WakeTime;
use crate::think::context::{Env, ThinkCtx};
use crate::think::engagement::HELP_CALL_EVERY_S;
use crate::think::locomotion::{current_speed, segment_still_valid, start_segment};
use crate::think::perception::player_target_info;
use crate::think::threat::aggro_renewal_at;
use crate::think::{home_position, no_transition_fires_during_chase};

/// How far snapping a new segment to the grid may move an NPC, in each tick.
const ROUNDING_M: f32 = 0.1;

pub struct ChaseCache {
    motion: Segment,
    target: PlayerId,
    /// When the target was added to the NPC's threats.
    since: Tick,
    /// The next deadline that needs a full think.
    until: Tick,
    home: Vec2,
    /// The target's position at the last check.
    goal: Vec2,
    slot: Slot,
    archetype: u16,
}

/// Checks every entry, and wakes the chasers that need a full think or a turn. Returns how many need neither.
pub fn check_cached_chases(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    players: &Players,
    shedding: LoadShedding,
) -> u64 {
    let (mut index, mut turning) = (0, 0);
    while let Some(chase) = out.chases.get(index) {
        let slot = chase.slot as usize;
        if population.wake_times[slot] == WakeTime::chase_straight(index) {
            if let Some((position, goal)) = check_cached_chase(env, population, chase, players, shedding) {
                let turns = !segment_still_valid(&chase.motion, position, goal, env.now, env.rules.rate);
                population.wake_times[slot] =
                    if turns { WakeTime::chase_turn(index) } else { WakeTime::chase_straight(index) };
                out.chases[index].goal = goal;
                (index, turning) = (index + 1, turning + usize::from(turns));
                continue;
            }
            population.invalidate_chase(slot);
        }
        out.chases.swap_remove(index);
        if let Some(moved) = out.chases.get(index).map(|moved| moved.slot as usize)
            && population.wake_times[moved] == WakeTime::chase_straight(out.chases.len())
        {
            population.wake_times[moved] = WakeTime::chase_straight(index);
        }
    }
    (index - turning) as u64
}

/// The chaser's position and goal. `None` if a full think might do more than steer.
#[inline]
fn check_cached_chase(
    env: &Env,
    population: &Population,
    chase: &ChaseCache,
    players: &Players,
    shedding: LoadShedding,
) -> Option<(Vec2, Vec2)> {
    let (archetype, nav, now) = (&env.rules.archetypes[usize::from(chase.archetype)], &env.nav, env.now);
    let (player, position_3d) = (players.get(chase.target)?, chase.motion.position(now));
    let (position, goal) = (position_3d.truncate(), nav.bounds().clamp(player.position));
    let range_m = archetype.main_ability().map_or(0.0, |ability| ability.range_m);
    let (distance_squared, sight_m) =
        (player.position.distance_squared(position), archetype.sight_m * (1.0 - player.stealth));
    let still_valid = (now < chase.until)
        & player.targetable
        & (player.space == env.shape.space)
        & (player.joined_at <= chase.since)
        & (distance_squared > range_m * range_m)
        & (distance_squared < sight_m * sight_m)
        & (chase.home.distance_squared(position) <= archetype.leash_m * archetype.leash_m)
        & !(archetype.minion && shedding >= LoadShedding::PauseMinions)
        && (!nav.has_walls()
            || nav.sees(position_3d, player_target_info(nav, player).position)
                && nav.can_walk(position, goal, archetype.radius_m))
        && !(archetype.keeps_apart
            && env.avoidance.is_near(population.npcs[chase.slot as usize].entity_ref(), position, archetype));
    still_valid.then_some((position, goal))
}

pub fn turn_chaser(env: &Env, population: &mut Population, out: &mut Output, index: usize) {
    let (slot, goal) = (out.chases[index].slot as usize, out.chases[index].goal);
    let earliest_wake = population.earliest_wake;
    let ctx = &mut ThinkCtx::new(env, population, out, slot);
    start_segment(ctx, goal, ctx.npc().motion.speed());
    ctx.mark_unsaved();
    out.chases[index].motion = population.npcs[slot].motion;
    // Starting a segment invalidated the entry, which is now up to date again.
    (population.wake_times[slot], population.earliest_wake) =
        (WakeTime::chase_straight(index), earliest_wake);
}

/// Caches the NPC's chase, if chasing is all that it is doing. Call it last in a full think.
pub fn cache_chase(ctx: &mut ThinkCtx) {
    if ctx.movement() != Movement::Chase {
        return;
    }
    if let Some(chase) = as_cached_chase(ctx) {
        // If the entry is lost, as at a handoff, the NPC is due at once.
        ctx.npc_mut().wake_at = Tick(0);
        let slot = ctx.slot() as usize;
        ctx.group.population.wake_times[slot] = WakeTime::chase_straight(ctx.out.chases.len());
        ctx.out.chases.push(chase);
    }
}

fn as_cached_chase(ctx: &ThinkCtx) -> Option<ChaseCache> {
    let (npc, archetype, combat) = (ctx.npc(), ctx.archetype, ctx.combat()?);
    let ([threat], Some(EntityRef::Player(target))) = (&combat.threats[..], combat.target) else {
        return None;
    };
    let is_plain = npc.brain.is_none()
        && npc.extras.is_none()
        && ctx.state().stance == Stance::Combat
        && archetype.machine.state_predicates(npc.state).stable_during_chase
        && archetype.abilities.iter().all(|ability| ability.is_plain)
        && archetype.script.timers.is_empty()
        && archetype.script.phases.is_empty()
        && archetype.sight_height_m.is_none()
        && !archetype.prefers_nearest
        && ctx.route().is_none();
    let is_steady = npc.path.is_none()
        && is_quiet(combat, ctx.now)
        && npc.motion.speed() == current_speed(ctx)
        && current_speed(ctx).0 > 0
        && (threat.aggro_until > Tick(0) || threat.seen_until == Tick::NEVER)
        && threat.unknown_deadline.is_none();
    if !(is_plain && is_steady && no_transition_fires_during_chase(ctx)) {
        return None;
    }
    let next = ctx.now.after(1);
    let call_at = (archetype.help_m > 0.0)
        .then(|| npc.next_staggered_tick(next, ctx.rules.rate.ticks(HELP_CALL_EVERY_S)));
    let deadlines = [
        Some(npc.done_at),
        Some(combat.alerted_until).filter(|&at| at > ctx.now),
        (threat.aggro_until > Tick(0)).then(|| aggro_renewal_at(ctx, threat)),
        call_at,
    ];
    Some(ChaseCache {
        motion: npc.motion,
        target,
        since: threat.since,
        until: deadlines.into_iter().flatten().fold(within_reach_until(ctx), Tick::min),
        home: home_position(ctx),
        goal: ctx.position,
        slot: ctx.slot(),
        archetype: npc.archetype,
    })
}

/// The first tick at which the NPC could be too far from its leader.
fn within_reach_until(ctx: &ThinkCtx) -> Tick {
    if ctx.is_leader() {
        return Tick::NEVER;
    }
    let leader = ctx.leader().motion.ground(ctx.now);
    let parting_m = 2.0 * (ctx.group.population.index.top_speed_m_per_tick() + ROUNDING_M);
    ctx.now.after(((ctx.rules.reach_m - leader.distance(ctx.position)) / parting_m) as u32)
}

fn is_quiet(combat: &CombatState, now: Tick) -> bool {
    combat.engaged
        && !combat.newly_alerted
        && combat.heaviest_hit == 0.0
        && combat.yielding_until <= now
        && combat.unreachable_deadline.is_none()
        && combat.evading.is_none()
        && combat.cast.is_none()
        && combat.landed.is_none()
        && combat.queued.is_empty()
        && combat.next_deadline().is_none()
}

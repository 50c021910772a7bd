//! Decides whether an NPC's chase can be cached, and until when.

use throng_spatial::Tick;

use crate::defs::predicate::{InChase, Predicate};
use crate::defs::task::{Movement, Stance};
use crate::state::combat::{CombatState, Sighting};
use crate::state::ids::EntityRef;
use crate::state::npc::PlainTask;
use crate::store::chase::ChaseCache;
use crate::store::wake::WakeTime;
use crate::think::conditions::measure;
use crate::think::context::ThinkCtx;
use crate::think::engagement::HELP_CALL_EVERY_S;
use crate::think::facing::turns_freely;
use crate::think::home::home_position;
use crate::think::locomotion::current_speed;
use crate::think::threat::aggro_renewal_at;

/// How far snapping a new segment to the grid may move an NPC, in each tick.
const ROUNDING_M: f32 = 0.1;

/// Caches the NPC's chase, if chasing is all that it is doing. Call it last in a full think.
pub fn cache_chase(ctx: &mut ThinkCtx) {
    if ctx.movement() != Movement::Chase {
        return;
    }
    if let Some(chase) = as_cached_chase(ctx) {
        // If the entry is lost, as at a handoff, the NPC is due at once.
        ctx.npc_mut().wake_at = Tick(0);
        ctx.group.wake_times[ctx.member] = WakeTime::chase_straight(ctx.out.chases.len());
        ctx.out.chases.push(chase);
    }
}

fn as_cached_chase(ctx: &ThinkCtx) -> Option<ChaseCache> {
    let (npc, archetype, combat) = (ctx.npc(), ctx.archetype, ctx.combat()?);
    let ([threat], Some(EntityRef::Player(target))) = (&combat.threats[..], combat.target) else {
        return None;
    };
    let is_plain = npc.brain.is_none()
        && npc.extras.as_ref().is_none_or(|extras| extras.is_only_health())
        && npc.plain_task == PlainTask::Moving
        && ctx.state().stance == Stance::Combat
        && archetype.machine.state_predicates(npc.state).stable_during_chase
        && archetype.abilities.iter().all(|ability| ability.is_plain)
        && archetype.script.timers.is_empty()
        && archetype.script.phases.is_empty()
        && archetype.sight_height_m.is_none()
        && turns_freely(archetype)
        && !archetype.prefers_nearest
        && archetype.target_weights.is_empty()
        && ctx.route().is_none();
    let is_steady = npc.path.is_none()
        && is_quiet(combat, ctx.now)
        && npc.motion.speed() == current_speed(ctx)
        && current_speed(ctx).0 > 0
        && threat.sighting == Sighting::Seen
        && threat.seen_until == Tick::NEVER
        && threat.deprioritized_until <= ctx.now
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
        threat.is_provoked().then(|| aggro_renewal_at(ctx, threat)),
        call_at,
    ];
    Some(ChaseCache {
        motion: npc.motion,
        target,
        since: threat.since,
        until: deadlines.into_iter().flatten().fold(within_reach_until(ctx), Tick::min),
        home: home_position(ctx),
        goal: ctx.place(),
        slot: ctx.slot(),
        archetype: npc.archetype,
        faction: ctx.target?.info.faction,
    })
}

/// The first tick at which the NPC could be too far from its leader.
fn within_reach_until(ctx: &ThinkCtx) -> Tick {
    if ctx.is_leader() {
        return Tick::NEVER;
    }
    let leader = ctx.leader().motion.ground(ctx.now);
    // A leader that has been knocked back moves faster than any NPC runs.
    let top_speed = ctx.env.top_speed.max(ctx.leader().motion.speed());
    let parting_m = 2.0 * (top_speed.metres_per_tick(ctx.rules.rate) + ROUNDING_M);
    ctx.now.after(((ctx.rules.reach_m - leader.distance(ctx.position)) / parting_m) as u32)
}

fn is_quiet(combat: &CombatState, now: Tick) -> bool {
    combat.engaged
        && !combat.newly_alerted
        && combat.heaviest_hit == 0.0
        && !combat.in_range
        && combat.yielding_until < now
        && combat.unreachable_deadline.is_none()
        && combat.evading.is_none()
        && combat.cast.is_none()
        && combat.landed.is_none()
        && combat.queued.is_empty()
        && combat.next_deadline().is_none()
}

/// Whether no transition would fire while the target stays in sight and out of range, and the NPC within its leash.
fn no_transition_fires_during_chase(ctx: &ThinkCtx) -> bool {
    let (machine, npc) = (&ctx.archetype.machine, ctx.npc());
    let holds = |predicate: Predicate| match (predicate.in_chase(), predicate) {
        (InChase::Always(holds), _) => holds,
        (_, Predicate::Compare(operand, comparison, threshold)) => {
            comparison.holds(measure(ctx, &operand), threshold)
        }
        (_, Predicate::Previous(state)) => npc.previous_state == state,
        _ => predicate == Predicate::Done && ctx.now >= npc.done_at,
    };
    machine.choose(npc.state, holds).is_none()
}

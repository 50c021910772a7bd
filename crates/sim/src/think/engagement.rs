//! How combat begins and ends: engaging, calling for help, the leash, evading and resetting.

use throng_spatial::Vec3;

use crate::defs::rules::Rules;
use crate::output::{CancelReason, Event, GameEvent, OrderResult};
use crate::passes::help::answer_help_call;
use crate::state::combat::CombatState;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::state::path::PathStatus;
use crate::think::aiming::is_target_in_range;
use crate::think::casting::cancel_cast;
use crate::think::context::ThinkCtx;
use crate::think::home_position;
use crate::think::homing::is_home;
use crate::think::lifecycle::{despawn, dismiss_summons};
use crate::think::locomotion::{has_arrived, stand, update_speed};
use crate::think::orders::end_order;
use crate::think::patrol::halt_route;
use crate::think::perception::is_on_same_level;
use crate::think::script::{apply_effects, begin_script};
use crate::think::status::is_movement_blocked;
use crate::think::threat::clear_threats;
use crate::think::variables::write_variable;

/// An NPC with no opponent left is reset after this long, so that a brief loss of sight does not undo a fight.
const RESET_DELAY_S: f32 = 3.0;
/// An evade takes at least this long, even at home.
const MIN_EVADE_S: f32 = 2.0;
/// How long an unreachable target ranks below other opponents.
const DEPRIORITIZE_S: f32 = 2.0;
pub const HELP_CALL_EVERY_S: f32 = 1.0;
/// The longest range for which to look for a reachable attack position. That lookup is outside the path budget, so
/// longer ranges are left to a chase's path search.
const MAX_LOOK_M: f32 = 32.0;

/// One NPC's call for help against an opponent.
pub struct HelpCall {
    pub from: Vec3,
    pub range_m: f32,
    pub faction: u8,
    pub against: EntityRef,
}

#[inline]
pub fn engage(ctx: &mut ThinkCtx) {
    if !ctx.npc().is_engaged() {
        let combat = ctx.combat_mut();
        (combat.engaged, combat.reset_at) = (true, None);
        ctx.emit(GameEvent::CombatEntered { opponent: ctx.npc().target() });
        begin_script(ctx);
        send_help_call(ctx);
    }
}

pub fn disengage(ctx: &mut ThinkCtx, evaded: bool) {
    cancel_cast(ctx, CancelReason::TargetLost);
    let reset_at = (ctx.archetype.leash.resets && !evaded).then(|| ctx.after(RESET_DELAY_S));
    let (timers, combat) = (&ctx.archetype.script.timers, ctx.combat_mut());
    combat.cooldowns.retain(|(name_hash, _)| timers.iter().all(|timer| timer.name_hash != *name_hash));
    combat.queued.clear();
    (combat.reset_at, combat.is_helper, combat.unreachable_deadline) = (reset_at, false, None);
    if std::mem::take(&mut combat.engaged) {
        ctx.emit(GameEvent::CombatLeft { evaded });
    }
}

pub fn is_leashed(ctx: &ThinkCtx) -> bool {
    let leash_m = ctx.archetype.leash_m;
    ctx.npc().is_evading()
        || home_position(ctx).distance_squared(ctx.position) > leash_m * leash_m
            && ctx.combat().is_none_or(|combat| ctx.now >= combat.renewed_until)
            && ctx.npc().order_kind().is_none()
            && !has_fighting_summoner(ctx)
}

/// While the summoner fights, only its leash applies. Otherwise a summoned NPC's shorter leash would reset a boss.
fn has_fighting_summoner(ctx: &ThinkCtx) -> bool {
    let summoner = ctx.npc().extras.as_ref().and_then(|extras| extras.summoner);
    let summoner = summoner.and_then(|member| ctx.members().get(usize::from(member)));
    summoner.is_some_and(|npc| npc.is_engaged() && npc.id != ctx.npc().id)
}

pub fn update_leash(ctx: &mut ThinkCtx) {
    let Some(&CombatState { engaged, evading, reset_at, unreachable_deadline, .. }) = ctx.combat() else {
        return;
    };
    let allies =
        || ctx.members().iter().filter(|_| ctx.archetype.leash.shared).filter(|npc| npc.is_engaged());
    let is_target_unreachable =
        |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
    if evading.is_some_and(|until| ctx.now >= until && is_home(ctx)) {
        ctx.combat_mut().evading = None;
        stand(ctx);
        ctx.mark_changed();
    } else if engaged && is_leashed(ctx)
        || unreachable_deadline.is_some_and(|at| ctx.now >= at && allies().all(is_target_unreachable))
    {
        abort_combat(ctx);
    } else if reset_at.is_some_and(|at| ctx.now >= at) {
        match allies().next() {
            Some(_) => ctx.combat_mut().reset_at = Some(ctx.after(RESET_DELAY_S)),
            None => reset(ctx),
        }
    }
}

/// Starts or clears the unreachable timer from the status of the path. Call it after a chaser has chosen its
/// segment.
pub fn check_path_to_target(ctx: &mut ThinkCtx) {
    let Some(target) = ctx.target else { return };
    let status = ctx.npc().path.as_ref().map(|path| path.status);
    let is_target_unreachable = match status {
        _ if is_target_in_range(ctx) || ctx.archetype.run.0 == 0 => false,
        _ if !is_on_same_level(ctx, target.info.position) => true,
        Some(PathStatus::Blocked) => true,
        Some(PathStatus::Requested(_)) => return,
        Some(PathStatus::Near | PathStatus::Complete) if has_arrived(ctx) => true,
        Some(PathStatus::Near) => return,
        Some(PathStatus::Complete | PathStatus::Partial) | None => false,
    };
    set_target_unreachable(ctx, target.info.entity, is_target_unreachable);
}

/// Starts the unreachable timer if the NPC was just hit and cannot reach its target. A stunned or fleeing NPC would
/// not discover that by chasing.
pub fn check_attacker_reachable(ctx: &mut ThinkCtx) {
    let was_just_hit = |combat: &CombatState| {
        combat.engaged && combat.heaviest_hit > 0.0 && combat.unreachable_deadline.is_none()
    };
    let Some(target) =
        ctx.target.filter(|_| ctx.combat().is_some_and(was_just_hit)).map(|target| target.info)
    else {
        return;
    };
    // An NPC that never chases, such as a deer, may be killed from anywhere.
    if ctx.archetype.run.0 == 0
        || could_reach(ctx, target.position)
        || !ctx.archetype.has_action(|action| action.movement.is_pursuit())
    {
        return;
    }
    let range_m = ctx.archetype.main_ability().map_or(0.0, |ability| ability.range_m);
    let (goal, radius_m) = (target.position.truncate(), ctx.archetype.radius_m);
    if !is_on_same_level(ctx, target.position)
        || range_m <= MAX_LOOK_M
            && ctx.env.nav.nearest_reachable(ctx.position, goal, radius_m, range_m).is_none()
    {
        set_target_unreachable(ctx, target.entity, true);
    }
}

/// Clears the unreachable timer if the NPC is not chasing and its target can be reached again. Call it after the
/// brain has run.
pub fn clear_unreachable(ctx: &mut ThinkCtx) {
    if let Some(target) =
        ctx.target.filter(|_| ctx.combat().is_some_and(|combat| combat.unreachable_deadline.is_some()))
        && (is_movement_blocked(ctx) || !ctx.movement().is_pursuit() && ctx.npc().order_kind().is_none())
        && could_reach(ctx, target.info.position)
    {
        set_target_unreachable(ctx, target.info.entity, false);
    }
}

/// Whether the target, which is at `position`, is in range or can be walked to.
fn could_reach(ctx: &ThinkCtx, position: Vec3) -> bool {
    let (nav, radius_m) = (&ctx.env.nav, ctx.archetype.radius_m);
    is_target_in_range(ctx)
        || is_on_same_level(ctx, position)
            && (!nav.has_walls() || nav.can_reach(ctx.position, position.truncate(), radius_m))
}

fn set_target_unreachable(ctx: &mut ThinkCtx, target: EntityRef, is_target_unreachable: bool) {
    let (now, deprioritized_until) = (ctx.now, ctx.after(DEPRIORITIZE_S));
    let give_up_at = ctx.archetype.leash.unreachable_ticks.map(|ticks| now.after(ticks));
    let combat = ctx.combat_mut();
    combat.unreachable_deadline =
        combat.unreachable_deadline.or(give_up_at).filter(|_| is_target_unreachable);
    if is_target_unreachable {
        combat.threat(target, now).deprioritized_until = deprioritized_until;
    }
}

fn abort_combat(ctx: &mut ThinkCtx) {
    end_order(ctx, OrderResult::Unreachable);
    let is_shared = ctx.archetype.leash.shared;
    for member in ctx.other_members().filter(|_| is_shared) {
        let npc = &ctx.members()[member];
        if npc.is_alive() && !npc.is_evading() && npc.combat.is_some() && npc.order_kind().is_none() {
            ctx.with_member(member, |other| {
                evade(other);
                other.wake_by(other.now.after(1));
            });
        }
    }
    evade(ctx);
}

fn evade(ctx: &mut ThinkCtx) {
    // The summoner's reset may have despawned this NPC.
    if !ctx.npc().is_alive() {
        return;
    }
    clear_threats(ctx);
    disengage(ctx, true);
    let until = if ctx.archetype.leash.resets { ctx.after(MIN_EVADE_S) } else { ctx.now };
    if ctx.archetype.leash.resets {
        reset(ctx);
    }
    if ctx.npc().is_alive() {
        ctx.combat_mut().evading = Some(until);
        halt_route(ctx);
        stand(ctx);
        ctx.mark_changed();
    }
}

/// Restores health, cooldowns, crowd control, the phase and the variables that effects wrote. Despawns summoned
/// NPCs.
fn reset(ctx: &mut ThinkCtx) {
    if ctx.npc().extras.as_ref().is_some_and(|extras| extras.summoner.is_some()) {
        return despawn(ctx);
    }
    dismiss_summons(ctx);
    let (archetype, npc) = (ctx.archetype, ctx.npc_mut());
    let was_hurt = std::mem::replace(&mut npc.health, archetype.health) < archetype.health;
    let was_slowed = std::mem::take(ctx.combat_mut()).status.slowed.is_some();
    ctx.target = None;
    if was_slowed {
        update_speed(ctx);
    }
    for &index in &archetype.script.written {
        write_variable(ctx, index.into(), archetype.variables[usize::from(index)].initial);
    }
    apply_effects(ctx, &archetype.script.on_reset);
    ctx.mark_changed();
    if was_hurt {
        ctx.out.events.push(Event::NeedsSave { slot: ctx.slot() });
    }
}

/// Whether attackers cannot kill the NPC, because no engaged member of its group can reach a target. This stops
/// players from winning by standing out of reach.
pub fn is_unkillable(ctx: &ThinkCtx) -> bool {
    let is_target_unreachable =
        |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
    ctx.archetype.leash.resets
        && is_target_unreachable(ctx.npc())
        && ctx.members().iter().filter(|npc| npc.is_engaged()).all(is_target_unreachable)
}

pub fn call_for_help(ctx: &mut ThinkCtx) {
    if ctx.archetype.help_m > 0.0
        && ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(HELP_CALL_EVERY_S)) == ctx.now
    {
        send_help_call(ctx);
    }
}

fn send_help_call(ctx: &mut ThinkCtx) {
    let (archetype, npc) = (ctx.archetype, ctx.npc());
    if let Some(against) = npc.target().filter(|_| npc.calls_for_help(ctx.rules)) {
        let from = npc.motion.position(ctx.now);
        let call = HelpCall { from, range_m: archetype.help_m, faction: archetype.faction, against };
        answer_help_call(ctx.env, ctx.group.population, ctx.out, &call);
    }
}

impl Npc {
    pub(crate) fn calls_for_help(&self, rules: &Rules) -> bool {
        self.archetype(rules).help_m > 0.0
            && self.combat.as_ref().is_some_and(|it| it.engaged && !it.is_helper)
    }
}

//! How combat begins, and how far from home it may go.

use throng_spatial::Vec3;

use crate::defs::archetype::Archetype;
use crate::defs::name_hash::NameHash;
use crate::defs::task::Movement;
use crate::output::{GameEvent, HelpCall};
use crate::think::context::ThinkCtx;
use crate::think::home::{home_position, is_cut_off_from_home};

pub const HELP_CALL_EVERY_S: f32 = 1.0;

/// Begins a fight, or resumes the last fight if the NPC has been neither reset nor healed since.
#[inline]
pub fn engage(ctx: &mut ThinkCtx) {
    if ctx.npc().is_engaged() {
        return;
    }
    let (is_hurt, combat) = (ctx.npc().health < ctx.full_health(), ctx.combat_mut());
    let paused_at = combat.paused_at.take().filter(|_| is_hurt || combat.reset_at.is_some());
    (combat.engaged, combat.returning) = (true, false);
    (combat.reset_at, combat.return_at, combat.noise) = (None, None, None);
    ctx.mark_changed();
    ctx.emit(GameEvent::CombatEntered { opponent: ctx.npc().target() });
    let (now, timers) = (ctx.now, &ctx.archetype.script.timers);
    let is_timer = |name_hash: NameHash| timers.iter().any(|timer| timer.name_hash == name_hash);
    let cooldowns = &mut ctx.combat_mut().cooldowns;
    if let Some(paused_at) = paused_at {
        let due = cooldowns.iter_mut().filter(|(name_hash, _)| is_timer(*name_hash));
        due.for_each(|(_, due_at)| due_at.0 = due_at.0.saturating_add(now.since(paused_at)));
    } else {
        cooldowns.retain(|(name_hash, _)| !is_timer(*name_hash));
        begin_script(ctx);
    }
    send_help_call(ctx);
}

#[inline]
pub fn is_past_leash(archetype: &Archetype, home: Vec3, position: Vec3) -> bool {
    home.distance_squared(position) > archetype.leash_m * archetype.leash_m
}

/// Whether the leash applies to the NPC at all.
pub fn has_leash(ctx: &ThinkCtx) -> bool {
    ctx.npc().order_kind().is_none()
        && ctx.npc().march().is_none()
        && ctx.movement() != Movement::Travel
        && !has_fighting_summoner(ctx)
        && !is_cut_off_from_home(ctx)
}

/// An NPC that is running away is never leashed, or it would turn round and go home through its hunter.
pub fn is_leashed(ctx: &ThinkCtx) -> bool {
    ctx.npc().is_evading()
        || is_past_leash(ctx.archetype, home_position(ctx), ctx.place())
            && ctx.combat().is_none_or(|combat| ctx.now >= combat.renewed_until)
            && !is_running_away(ctx)
            && has_leash(ctx)
}

pub fn is_running_away(ctx: &ThinkCtx) -> bool {
    ctx.archetype.role.is_prey || ctx.movement() == Movement::Escape
}

/// While the summoner fights, only its leash applies. Otherwise a summoned NPC's shorter leash would reset a boss.
fn has_fighting_summoner(ctx: &ThinkCtx) -> bool {
    let summoner = ctx.npc().extras.as_ref().and_then(|extras| extras.summoner);
    let summoner = summoner.and_then(|member| ctx.members().get(usize::from(member)));
    summoner.is_some_and(|npc| npc.is_engaged() && npc.id != ctx.npc().id)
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
        let call =
            HelpCall { caller: npc.id, from, range_m: archetype.help_m, faction: archetype.faction, against };
        ctx.out.help_calls.push(call);
    }
}

fn begin_script(ctx: &mut ThinkCtx) {
    let archetype = ctx.archetype;
    for ability in archetype.abilities.iter().filter(|ability| ability.first_ticks > 0) {
        let ready_at = ctx.now.after(ability.first_ticks);
        let combat = ctx.combat_mut();
        combat.set_cooldown_end(
            ability.name_hash,
            combat.cooldown_end(ability.name_hash).map_or(ready_at, |at| at.max(ready_at)),
        );
    }
    ctx.queue_effects(&archetype.script.on_engage);
}

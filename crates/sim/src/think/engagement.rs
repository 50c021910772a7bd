//! How combat begins, and how far from home it may go.

use throng_spatial::Vec2;

use crate::defs::archetype::Archetype;
use crate::output::{GameEvent, HelpCall};
use crate::think::context::ThinkCtx;
use crate::think::home::home_position;

pub const HELP_CALL_EVERY_S: f32 = 1.0;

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

#[inline]
pub fn is_past_leash(archetype: &Archetype, home: Vec2, position: Vec2) -> bool {
    home.distance_squared(position) > archetype.leash_m * archetype.leash_m
}

pub fn is_leashed(ctx: &ThinkCtx) -> bool {
    ctx.npc().is_evading()
        || is_past_leash(ctx.archetype, home_position(ctx), ctx.position)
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

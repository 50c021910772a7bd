//! Runs phases and timers, and applies effects.

use std::sync::Arc;

use throng_spatial::Tick;

use crate::brain::host::apply_assignments;
use crate::defs::script::Effect;
use crate::output::GameEvent;
use crate::rng::RngStream;
use crate::state::modifiers::StackCause;
use crate::think::context::ThinkCtx;
use crate::think::health::heal;
use crate::think::layers::LayerCtx;
use crate::think::lifecycle::{dismiss_summons, summon};
use crate::think::modifiers::{StackOrigin, change_modifier};

/// The most abilities that one NPC can have queued.
const MAX_QUEUED: usize = 8;

#[inline]
pub fn update_script(ctx: &mut ThinkCtx) {
    apply_queued_effects(ctx);
    update_phases(ctx);
    let script = &ctx.archetype.script;
    let Some(combat) = ctx.combat().filter(|combat| combat.engaged && !script.timers.is_empty()) else {
        return;
    };
    let (phase, is_incapacitated) = (script.phase(combat.phase), combat.status.is_incapacitated());
    for timer in script.timers.iter().filter(|timer| timer.phase.is_none_or(|its| its == phase)) {
        let (now, mut rng) = (ctx.now, ctx.rng(RngStream::Cooldown).keyed(timer.name_hash.0));
        let mut after = |range| now.after(rng.ticks(range));
        match ctx.combat_mut().cooldown_end(timer.name_hash) {
            None => ctx.combat_mut().set_cooldown_end(timer.name_hash, after(timer.first)),
            Some(due_at) if now >= due_at && !is_incapacitated => {
                ctx.combat_mut().set_cooldown_end(timer.name_hash, timer.every.map_or(Tick::NEVER, after));
                apply_effects(ctx, &timer.effects);
            }
            Some(_) => {}
        }
    }
}

/// Begins, in order, each phase whose threshold the NPC's health has passed, even if one hit passed several.
pub fn update_phases(ctx: &mut ThinkCtx) {
    let script = &ctx.archetype.script;
    let Some(combat) = ctx.combat().filter(|combat| combat.engaged && !script.phases.is_empty()) else {
        return;
    };
    let next = combat.phase.map_or(0, |name_hash| script.phase(Some(name_hash)) + 1);
    for phase in &script.phases[next..] {
        if ctx.npc().health >= phase.below * ctx.full_health() {
            break;
        }
        ctx.combat_mut().phase = Some(phase.name_hash);
        ctx.emit(GameEvent::Phase(Arc::clone(&phase.name)));
        apply_effects(ctx, &phase.on_entry);
    }
}

/// Applies the effects that members have queued, and any that those cause. A life that has ended has no effects.
#[inline]
pub fn apply_queued_effects(ctx: &mut ThinkCtx) {
    while !ctx.queued_effects.is_empty() {
        let (member, life, effects) = ctx.queued_effects.remove(0);
        match &ctx.members()[member] {
            npc if npc.life != life || !npc.is_alive() => {}
            _ if member == ctx.member => apply_effects(ctx, effects),
            _ => ctx.with_member(member, |other| apply_effects(other, effects)),
        }
    }
}

pub fn apply_effects(ctx: &mut ThinkCtx, effects: &[Effect]) {
    for effect in effects {
        match *effect {
            Effect::Signal(ref name) => ctx.emit(GameEvent::Signal(Arc::clone(name))),
            Effect::Summon { archetype, count } => summon(ctx, archetype, count),
            Effect::Dismiss => dismiss_summons(ctx),
            Effect::Use(ability) => {
                let queued = &mut ctx.combat_mut().queued;
                if queued.len() < MAX_QUEUED && !queued.contains(&ability) {
                    queued.push(ability);
                }
            }
            Effect::Assign(ref assignments) => {
                apply_assignments(&mut LayerCtx { ctx, layer: 0 }, assignments);
            }
            Effect::Heal(share) => heal(ctx, share * ctx.full_health()),
            Effect::Modify(change) => change_modifier(ctx, change, StackOrigin::of(ctx, StackCause::Effect)),
        }
    }
}

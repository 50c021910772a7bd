//! Converts an NPC's stacks of modifiers to and from their stored form.

use throng_proto::log::{self, modifier_stack::Cause};
use throng_sim::{Modifier, ModifierStack, ModifierStacks, Rules, StackCause};
use throng_spatial::Tick;

use super::{load_deadline, save_deadline};
use crate::convert::{modifier_name, modifier_strength, player, read_who, slow_strength, write_who};

pub fn save(rules: &Rules, stack: &ModifierStack) -> log::ModifierStack {
    let cause = match stack.cause {
        StackCause::Effect => Cause::Unspecified,
        StackCause::Command => Cause::Command,
        StackCause::Condition => Cause::Condition,
        StackCause::Aura => Cause::Aura,
    };
    log::ModifierStack {
        modifier: modifier_name(rules, stack.modifier),
        cause: cause.into(),
        source: stack.source.map(write_who),
        credit: stack.credit.unwrap_or_default().0,
        strength: stack.strength,
        end_tick: save_deadline(stack.until),
        next_change_tick: save_deadline(stack.next_change_at),
    }
}

/// Leaves out the stacks of modifiers that the world lacks. The slows of earlier logs become stacks of `slow`.
pub fn load(rules: &Rules, npc: &log::Npc) -> ModifierStacks {
    let stored = npc.extras.iter().flat_map(|extras| &extras.modifiers);
    let slows = npc.combat.iter().flat_map(|combat| {
        let weaker = combat.weaker_slows.iter().map(|slow| (slow.end_tick, slow.strength));
        combat.slowed_tick.map(|end_tick| (end_tick, combat.slow)).into_iter().chain(weaker)
    });
    let all = stored.filter_map(|stack| load_stack(rules, stack)).chain(slows.map(slow_stack));
    let mut stacks = ModifierStacks(all.take(ModifierStacks::LIMIT).collect());
    // A push may have reordered the world's modifiers.
    stacks.sort();
    stacks
}

fn load_stack(rules: &Rules, stored: &log::ModifierStack) -> Option<ModifierStack> {
    Some(ModifierStack {
        modifier: rules.find_modifier(&stored.modifier)?,
        cause: match stored.cause() {
            Cause::Unspecified => StackCause::Effect,
            Cause::Command => StackCause::Command,
            Cause::Condition => StackCause::Condition,
            Cause::Aura => StackCause::Aura,
        },
        source: read_who(stored.source),
        credit: player(stored.credit),
        strength: modifier_strength(stored.strength),
        until: load_deadline(stored.end_tick),
        next_change_at: load_deadline(stored.next_change_tick),
    })
}

fn slow_stack((end_tick, share): (u64, f32)) -> ModifierStack {
    ModifierStack {
        modifier: Modifier::SLOW,
        cause: StackCause::Command,
        source: None,
        credit: None,
        strength: slow_strength(share),
        until: Tick(end_tick),
        next_change_at: Tick::NEVER,
    }
}

//! Applies modifiers, and removes them.

use throng_spatial::{PlayerId, Tick};

use crate::defs::modifier::{Modifier, ModifierChange, Stat};
use crate::defs::task::Pace;
use crate::defs::variable::SensorOutput;
use crate::state::ids::EntityRef;
use crate::state::modifiers::{ModifierStack, ModifierStacks, StackCause};
use crate::think::context::ThinkCtx;
use crate::think::locomotion::{speed_at, update_speed};

/// The fields of [`ModifierStack`] that say where a new stack comes from.
#[derive(Clone, Copy)]
pub struct StackOrigin {
    pub cause: StackCause,
    pub source: Option<EntityRef>,
    pub credit: Option<PlayerId>,
}

impl StackOrigin {
    /// A stack that the NPC of `ctx` applies, to itself or to an ally.
    pub fn of(ctx: &ThinkCtx, cause: StackCause) -> StackOrigin {
        StackOrigin { cause, source: Some(ctx.npc().entity_ref()), credit: ctx.npc().owner(ctx.rules) }
    }
}

/// Does nothing to a dead NPC.
pub fn change_modifier(ctx: &mut ThinkCtx, change: ModifierChange, origin: StackOrigin) {
    match change {
        _ if !ctx.npc().is_alive() => {}
        ModifierChange::Apply { modifier: Modifier::SLOW, .. }
            if ctx.archetype.immunities.against_slows().is_some() => {}
        ModifierChange::Apply { modifier, ticks, strength } => {
            let (rules, now, StackOrigin { cause, source, credit }) = (ctx.rules, ctx.now, origin);
            let every_ticks = rules.modifiers[usize::from(modifier)].health_change.map(|it| it.every_ticks);
            let [until, next_change_at] =
                [ticks, every_ticks].map(|ticks| ticks.map_or(Tick::NEVER, |ticks| now.after(ticks)));
            let stack = ModifierStack { modifier, cause, source, credit, strength, until, next_change_at };
            edit_stacks(ctx, |stacks| stacks.add(stack, rules));
            if cause != StackCause::Aura {
                ctx.mark_unsaved();
            }
        }
        ModifierChange::Remove(modifier) => remove_stacks(ctx, |stack| stack.modifier == modifier),
    }
}

/// Removes the stacks that `is_removed` accepts, except those that a condition keeps.
pub fn remove_stacks(ctx: &mut ThinkCtx, is_removed: impl Fn(&ModifierStack) -> bool) {
    retain_stacks(ctx, |stack| stack.cause == StackCause::Condition || !is_removed(stack));
}

pub fn retain_stacks(ctx: &mut ThinkCtx, is_kept: impl Fn(&ModifierStack) -> bool) {
    if !ctx.npc().modifier_stacks().iter().all(&is_kept) {
        edit_stacks(ctx, |stacks| stacks.0.retain(is_kept));
        ctx.mark_unsaved();
    }
}

/// Edits the stacks, and passes any change on to the NPC's speed, its brain and its viewers.
fn edit_stacks(ctx: &mut ThinkCtx, edit: impl FnOnce(&mut ModifierStacks)) {
    let speeds = |ctx: &ThinkCtx| [Pace::Walk, Pace::Run].map(|pace| speed_at(ctx, pace));
    let modifiers = |ctx: &ThinkCtx| ctx.npc().modifiers(ctx.rules).collect::<Vec<_>>();
    let (old_speeds, old_modifiers) = (speeds(ctx), modifiers(ctx));
    ctx.edit_extras(|extras| edit(&mut extras.modifiers));
    if speeds(ctx) != old_speeds {
        let was_running = ctx.npc().motion.speed() > old_speeds[0];
        update_speed(ctx, if was_running { Pace::Run } else { Pace::Walk });
    }
    if modifiers(ctx) != old_modifiers {
        ctx.mark_changed();
        ctx.wake_by(ctx.now.after(1));
    }
}

/// Whether the archetype's condition for a modifier held when it was last tested.
pub fn has_conditional_modifier(ctx: &ThinkCtx, modifier: u16) -> bool {
    ctx.npc().modifier_stacks().iter().any(|it| it.modifier == modifier && it.cause == StackCause::Condition)
}

pub fn set_conditional_modifier(ctx: &mut ThinkCtx, modifier: u16, holds: bool) {
    if !holds {
        retain_stacks(ctx, |stack| stack.modifier != modifier || stack.cause != StackCause::Condition);
    } else if !has_conditional_modifier(ctx, modifier) {
        let change = ModifierChange::Apply { modifier, ticks: None, strength: 1.0 };
        change_modifier(ctx, change, StackOrigin::of(ctx, StackCause::Condition));
    }
}

/// After a change of archetype or of world, drops the stacks whose condition is gone, and starts any new change to health.
pub fn adapt_modifiers(ctx: &mut ThinkCtx) {
    let (rules, now, sensors) = (ctx.rules, ctx.now, &ctx.archetype.machine.tables().sensors);
    let has_condition = |modifier| sensors.iter().any(|it| it.output == SensorOutput::Modifier(modifier));
    retain_stacks(ctx, |stack| stack.cause != StackCause::Condition || has_condition(stack.modifier));
    for stack in ctx.npc_mut().extras.iter_mut().flat_map(|extras| &mut extras.modifiers.0) {
        let change = rules.modifiers[usize::from(stack.modifier)].health_change;
        stack.next_change_at =
            change.map_or(Tick::NEVER, |change| stack.next_change_at.min(now.after(change.every_ticks)));
    }
}

/// When a stack next ends, or changes the NPC's health.
pub fn modifier_deadline(ctx: &ThinkCtx) -> Tick {
    let is_hurt = ctx.npc().health < ctx.full_health();
    let due_at = |stack: &ModifierStack| match ctx.rules.modifiers[usize::from(stack.modifier)].health_change
    {
        Some(change) if is_hurt || change.points.min(change.share) < 0.0 => {
            stack.next_change_at.min(stack.until)
        }
        _ => stack.until,
    };
    ctx.npc().modifier_stacks().iter().map(due_at).min().unwrap_or(Tick::NEVER)
}

/// Removes the stacks that a fight has left on the NPC.
pub fn reset_modifiers(ctx: &mut ThinkCtx) {
    remove_stacks(ctx, |stack| match stack.cause {
        StackCause::Effect => true,
        StackCause::Command => stack.until != Tick::NEVER,
        StackCause::Condition | StackCause::Aura => false,
    });
}

pub fn modified_cooldown(ctx: &ThinkCtx, ticks: u32) -> u32 {
    if ctx.npc().modifier_stacks().is_empty() {
        return ticks;
    }
    let hz = ctx.rules.rate.hz() as f32;
    ((ctx.stat(Stat::Cooldowns, ticks as f32 / hz) * hz).round() as u32).max(ticks.min(1))
}

//! Runs modifiers' changes to health, and ends the stacks whose time is up.

use crate::state::modifiers::ModifierStack;
use crate::think::context::ThinkCtx;
use crate::think::damage::apply_damage;
use crate::think::health::{check_vulnerable, heal};
use crate::think::modifiers::retain_stacks;

/// Runs the changes to health that are due, which may kill the NPC, and then ends the stacks whose time is up.
pub fn update_modifiers(ctx: &mut ThinkCtx) {
    let (rules, now) = (ctx.rules, ctx.now);
    let mut index = 0;
    while let Some(&stack) = ctx.npc().modifier_stacks().get(index) {
        let change = rules.modifiers[usize::from(stack.modifier)].health_change;
        if let Some(change) = change.filter(|_| stack.next_change_at <= now.min(stack.until)) {
            let next_at = stack.next_change_at.after(change.every_ticks);
            let counts = ctx.edit_extras(|extras| {
                let is_late = next_at <= now;
                extras.modifiers.0[index].next_change_at =
                    if is_late { now.after(change.every_ticks) } else { next_at };
                extras.modifiers.counts(index, rules)
            });
            let amount = (change.points + change.share * ctx.full_health()) * stack.strength;
            // An NPC at full health sleeps through its healing, and is not owed that healing when it is next hit.
            if counts && (amount < 0.0 || now < next_at) {
                change_health(ctx, amount, &stack);
            }
        }
        index += 1;
    }
    retain_stacks(ctx, |stack| now < stack.until);
}

fn change_health(ctx: &mut ThinkCtx, amount: f32, stack: &ModifierStack) {
    if amount > 0.0 && ctx.npc().health < ctx.full_health() {
        heal(ctx, amount);
        ctx.mark_unsaved();
    } else if amount < 0.0 && check_vulnerable(ctx).is_ok() {
        let attacker = stack.source.filter(|&source| source != ctx.npc().entity_ref());
        apply_damage(ctx, -amount, -amount, attacker, attacker.and(stack.credit));
        ctx.mark_unsaved();
    }
}

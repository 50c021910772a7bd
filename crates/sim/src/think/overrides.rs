//! Lets crowd control, casts, evades and orders override the brain's movement.

use crate::defs::task::Movement;
use crate::think::context::ThinkCtx;
use crate::think::home::halt_route;
use crate::think::homing::go_home;
use crate::think::locomotion::{hold_still, is_immobilized, is_movement_blocked, is_movement_overridden};
use crate::think::orders::execute_order;

/// Moves or holds the NPC if crowd control, a cast, an evade or an order overrides its brain. Returns whether one
/// did.
#[inline]
pub fn override_movement(ctx: &mut ThinkCtx) -> bool {
    if !is_movement_overridden(ctx) {
        return false;
    }
    let is_stunned_by_brain = ctx.movement() == Movement::Idle && !ctx.state().allows_combat;
    if ctx.combat().is_some_and(is_immobilized) || is_stunned_by_brain {
        hold_still(ctx);
    } else if ctx.npc().is_evading() {
        ctx.pace = ctx.archetype.leash.pace;
        go_home(ctx, false);
    } else if !is_movement_blocked(ctx) {
        halt_route(ctx);
        execute_order(ctx);
    }
    true
}

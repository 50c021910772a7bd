//! Lets crowd control, casts, evades and orders override the brain's movement.

use crate::defs::task::{Movement, Stance};
use crate::think::casting::current_cast;
use crate::think::context::ThinkCtx;
use crate::think::home::halt_route;
use crate::think::homing::go_home;
use crate::think::locomotion::{
    hold_still, is_heading_for_post, is_immobilized, is_movement_blocked, is_movement_overridden,
};
use crate::think::orders::execute_order;
use crate::think::pursuit::keep_pace;
use crate::think::reach::follows_victim;

/// Moves or holds the NPC if crowd control, a cast, an evade or an order overrides its brain. Returns whether one
/// did.
#[inline]
pub fn override_movement(ctx: &mut ThinkCtx) -> bool {
    if !is_movement_overridden(ctx) {
        return false;
    }
    let is_stunned_by_brain = ctx.movement() == Movement::Idle
        && !ctx.state().allows_combat
        && !ctx.combat().is_some_and(|combat| combat.returning && ctx.state().stance == Stance::Calm);
    let blow = current_cast(ctx).filter(|_| {
        ctx.combat().is_some_and(|it| it.aim.is_none() && it.cast.map(|cast| cast.victim) == it.target)
    });
    if blow.is_some_and(|ability| follows_victim(ctx, ability)) {
        halt_route(ctx);
        keep_pace(ctx, blow);
    } else if ctx.combat().is_some_and(is_immobilized) || is_stunned_by_brain {
        hold_still(ctx);
    } else if is_heading_for_post(ctx) {
        ctx.pace = ctx.archetype.leash.pace;
        go_home(ctx, false);
    } else if !is_movement_blocked(ctx) {
        halt_route(ctx);
        execute_order(ctx);
    }
    true
}

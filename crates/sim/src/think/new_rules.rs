//! Adapts an NPC to a world that has changed since its last think.

use throng_spatial::Tick;

use crate::output::Placing;
use crate::state::extras::OwnHome;
use crate::state::layer::LayerState;
use crate::think::context::ThinkCtx;
use crate::think::flight::start_flight;
use crate::think::home::{forget_own_home, halt_route, own_home, set_home};
use crate::think::lifecycle::next_life;
use crate::think::locomotion::{
    ESCAPE_M, current_speed, go_to, has_arrived, is_movement_overridden, stand, step_out_of_walls,
};
use crate::think::modifiers::adapt_modifiers;
use crate::think::variables::edit_brain;

/// Adapts the NPC to changed rules. No NPC may move faster than the new rules allow, or stand or respawn in a new wall.
#[cold]
pub fn apply_new_rules(ctx: &mut ThinkCtx) {
    ctx.npc_mut().outdated = false;
    ctx.mark_changed();
    if ctx.archetype.projectile.is_some() && ctx.npc().is_alive() {
        return start_flight(ctx);
    }
    adapt_modifiers(ctx);
    halt_route(ctx);
    move_home_out_of_walls(ctx);
    edit_brain(ctx, |brain| brain.layers.iter_mut().for_each(LayerState::request_replan));
    let (goal, was_walking) = (ctx.destination(), !has_arrived(ctx));
    stand(ctx);
    if ctx.npc().is_alive() {
        if !ctx.npc().is_dashing(ctx.now) {
            step_out_of_walls(ctx);
        }
        if was_walking && ctx.route().is_none() && !is_movement_overridden(ctx) {
            go_to(ctx, goal, current_speed(ctx));
        } else if ctx.npc().owner(ctx.rules).is_some() {
            // The members of a pet's group arrive from another region on one spot.
            ctx.request_placement(Placing::Jump);
        }
    } else {
        update_respawn(ctx);
    }
}

/// A dead NPC keeps its respawn time, unless its spawner now respawns sooner, or never.
fn update_respawn(ctx: &mut ThinkCtx) {
    let (npc, next) = (ctx.npc(), next_life(ctx, ctx.now));
    let spawner = ctx.spawner().filter(|_| !ctx.is_in_reserve());
    ctx.npc_mut().done_at = match spawner.map(|spawner| (spawner.options.waves, spawner.respawn)) {
        // The NPC was waiting for its first wave, and there are no waves now.
        Some((None, _)) if npc.life == 0 => ctx.now,
        // The NPC was withdrawn, and not killed.
        Some((None, _)) if npc.done_at <= npc.entered_at => npc.done_at,
        Some((None, Some(range))) => npc.done_at.min(npc.entered_at.after(range.max)),
        // A wave that is due may be the last.
        Some((Some(_), _)) if next != Tick::NEVER || npc.done_at <= ctx.now => npc.done_at.min(next),
        _ => Tick::NEVER,
    };
}

/// Moves the group's home to the nearest free ground, if a new world has put a wall there.
fn move_home_out_of_walls(ctx: &mut ThinkCtx) {
    let (map, nav) = (ctx.env.shape.map, &ctx.env.nav);
    let (terrain, home) = (&ctx.rules.maps[usize::from(map)].terrain, ctx.shared().home.position(ctx.now));
    let is_free = |place| terrain.walker(0.0).is_free(place);
    if ctx.route().is_none()
        && !ctx.shared().is_spare(ctx.members(), ctx.rules)
        && !is_free(home)
        && let Some(place) = ctx.archetype.walker(terrain, map).nearest_free(home, ESCAPE_M)
    {
        set_home(ctx, place);
    }
    if matches!(own_home(ctx), Some(OwnHome::At(place)) if !(nav.clamp(place) == place && is_free(place))) {
        forget_own_home(ctx);
    }
}

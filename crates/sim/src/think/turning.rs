//! Turns a standing NPC. A walker needs no turning, because it faces along its segment.

use throng_spatial::{Facing, Vec2};

use crate::think::actions::action_row;
use crate::think::breach::direction_to_obstacle;
use crate::think::context::ThinkCtx;
use crate::think::facing::{AHEAD_STEPS, current_facing, direction_to, set_facing};
use crate::think::flight::flight_heading;
use crate::think::home::own_home;
use crate::think::homing::{has_fixed_post, is_home};
use crate::think::locomotion::has_arrived;
use crate::think::perception::{TargetLookup, locate};
use crate::think::travel::waypoint_heading;

/// Turns a standing NPC by one tick's worth. Returns whether it turned.
#[inline]
pub fn update_facing(ctx: &mut ThinkCtx) -> bool {
    let at_obstacle = || Some((direction_to_obstacle(ctx)?, AHEAD_STEPS));
    let Some((direction, tolerance)) =
        wanted_direction(ctx).filter(|_| has_arrived(ctx)).or_else(at_obstacle)
    else {
        return false;
    };
    let (facing, wanted) = (current_facing(ctx), Facing::towards(direction));
    if facing.steps_to(wanted) <= tolerance || ctx.combat().is_some_and(|it| it.status.is_incapacitated()) {
        return false;
    }
    // A tick's share of the rate need not be a whole number of steps.
    let (hz, rate) = (u64::from(ctx.rules.rate.hz()), u64::from(ctx.archetype.turn_steps_per_s));
    let steps = (ctx.now.0 % hz + 1) * rate / hz - ctx.now.0 % hz * rate / hz;
    set_facing(ctx, facing.turned_towards(wanted, steps.min(u8::MAX.into()) as u8));
    true
}

/// The direction in which the NPC would face if it stood, and by how many steps it may be off.
#[inline]
fn wanted_direction(ctx: &ThinkCtx) -> Option<(Vec2, u8)> {
    if let Some(aim) = ctx.combat().and_then(|combat| combat.aim.as_deref()) {
        return Some((aim.area.direction, 0));
    }
    if let Some(direction) = direction_to_cast_victim(ctx) {
        return Some((direction, AHEAD_STEPS));
    }
    let chosen = ctx.task.and_then(|task| Some(action_row(task).faces?(ctx, task))).flatten();
    if let Some(direction) = chosen.or_else(|| waypoint_heading(ctx)) {
        return Some((direction, 0));
    } else if ctx.npc().is_engaged() {
        return Some((
            direction_to(ctx, ctx.target.filter(|it| it.in_sight)?.info.position.truncate())?,
            AHEAD_STEPS,
        ));
    }
    let is_at_post = has_fixed_post(ctx) && ctx.target.is_none() && own_home(ctx).is_none();
    (is_at_post && !ctx.archetype.role.turns && is_home(ctx)).then(|| (flight_heading(ctx), 0))
}

#[inline]
fn direction_to_cast_victim(ctx: &ThinkCtx) -> Option<Vec2> {
    let victim = ctx.combat()?.cast?.victim;
    let TargetLookup::Known(victim) = locate(ctx, victim, ctx.now) else { return None };
    direction_to(ctx, victim.position.truncate())
}

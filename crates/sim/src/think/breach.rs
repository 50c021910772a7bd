//! Breaching: striking the obstacle at the end of a path, and going on once it has fallen.

use throng_spatial::{Facing, Obstacle, Tick, Vec2, Vec3};

use crate::defs::archetype::Breach;
use crate::defs::modifier::Stat;
use crate::defs::task::Movement;
use crate::output::Event;
use crate::state::combat::AbilityAnimation;
use crate::state::path::{NavPath, PathStatus};
use crate::think::context::ThinkCtx;
use crate::think::facing::{current_facing, direction_to, end_walk};
use crate::think::locomotion::{is_heading_for_post, pause, request_path};
use crate::think::modifiers::modified_cooldown;

/// An NPC strikes an obstacle from this far beyond its own body.
const REACH_M: f32 = 0.6;
/// On a level, an NPC reaches this far above its feet.
const REACH_UP_M: f32 = 2.0;
/// An NPC strikes once it faces the obstacle to within this many steps.
const FACING_STEPS: u8 = 32;
/// An NPC this near to its obstacle looks for a place of its own along the wall.
pub const AT_WALL_M: f32 = 8.0;
/// How often an NPC that is not striking yet looks for a free place.
const PLACE_CHECK_S: f32 = 0.5;
/// The same, while other bodies hold the NPC up.
const HELD_UP_CHECK_S: f32 = 2.0;
/// How long an NPC stays at an obstacle before it checks whether another way has become cheaper.
pub const BREACH_RETRY_S: f32 = 3.0;

/// An NPC breaches on its way to a target, under an order, or when its brain sends it to a place. It does not breach to
/// wander, flee or go home.
pub fn may_breach(ctx: &ThinkCtx, path: &NavPath) -> bool {
    (path.target_height_m.is_some() || ctx.npc().order_kind().is_some() || ctx.movement() == Movement::Travel)
        && !is_heading_for_post(ctx)
}

pub fn search_again(ctx: &mut ThinkCtx) {
    if let Some(path) = ctx.npc().path.as_deref() {
        request_path(ctx, NavPath { corners: Vec::new(), ..*path });
        ctx.wake_by(ctx.now.after(1));
    }
}

pub fn put_off_search(ctx: &mut ThinkCtx) {
    let retry_at = ctx.after(BREACH_RETRY_S);
    ctx.npc_mut().path.iter_mut().for_each(|path| path.retry_at = retry_at);
}

fn place_check_ticks(ctx: &ThinkCtx) -> u32 {
    ctx.rules.rate.ticks(if ctx.npc().held_up_ticks(ctx.now) > 0 { HELD_UP_CHECK_S } else { PLACE_CHECK_S })
}

/// Strikes the obstacle in the NPC's way, waits for a place at it, or asks for a new path if it has gone.
pub fn update_breach(ctx: &mut ThinkCtx, breach: Breach) {
    let (now, is_standing) = (ctx.now, ctx.now >= ctx.npc().motion.arrival());
    let mut is_striking = false;
    if ctx.npc().breached_obstacle().is_some() {
        let is_stale = is_standing && ctx.npc().path.as_ref().is_some_and(|path| now >= path.retry_at);
        match breached_obstacle(ctx) {
            Some(obstacle) if is_standing && is_in_reach(ctx, obstacle) => {
                is_striking = true;
                strike(ctx, breach, obstacle);
                ctx.out.breach_requests.extend(is_stale.then_some(ctx.slot()));
            }
            Some(obstacle) if !is_stale => {
                let is_due = ctx.npc().next_staggered_tick(now, place_check_ticks(ctx)) == now;
                let is_at_wall = obstacle.distance_m(ctx.position) <= AT_WALL_M;
                ctx.out.breach_requests.extend((is_due && is_at_wall).then_some(ctx.slot()));
            }
            _ => search_again(ctx),
        }
    }
    let is_asking_again = is_standing
        && ctx.npc().path.as_ref().is_some_and(|it| matches!(it.status, PathStatus::Requested(_)));
    if !is_striking && !is_asking_again && has_just_struck(ctx) {
        ctx.combat_mut().animation =
            Some(AbilityAnimation { ability: Breach::NAME, since: now, until: None });
        ctx.mark_changed();
    }
}

fn strike(ctx: &mut ThinkCtx, breach: Breach, obstacle: &Obstacle) {
    ctx.npc_mut().path.iter_mut().for_each(|path| path.corners.clear());
    pause(ctx);
    end_walk(ctx);
    let is_able = ctx.combat().is_none_or(|combat| {
        !combat.status.is_incapacitated() && combat.cast.is_none() && combat.is_ready(Breach::NAME, ctx.now)
    });
    let is_facing = direction_to_obstacle(ctx)
        .is_none_or(|direction| current_facing(ctx).steps_to(Facing::towards(direction)) <= FACING_STEPS);
    if !(is_able && is_facing) {
        return;
    }
    let (now, ready_at) = (ctx.now, ctx.now.after(modified_cooldown(ctx, breach.every_ticks)));
    let combat = ctx.combat_mut();
    combat.set_cooldown_end(Breach::NAME, ready_at);
    combat.animation =
        Some(AbilityAnimation { ability: Breach::NAME, since: now, until: Some(ready_at.after(1)) });
    ctx.mark_changed();
    let damage = ctx.stat(Stat::DamageDealt, breach.damage);
    ctx.out.events.push(Event::HitObstacle { slot: ctx.slot(), obstacle: obstacle.id, damage });
}

/// The obstacle at the end of the NPC's path, if it still stands and can be broken.
pub fn breached_obstacle<'a>(ctx: &ThinkCtx<'a>) -> Option<&'a Obstacle> {
    ctx.env.nav.terrain().obstacle(ctx.npc().breached_obstacle()?).filter(|it| it.health.is_some())
}

/// Whether clients are being shown a hit on an obstacle.
pub fn has_just_struck(ctx: &ThinkCtx) -> bool {
    let animation = ctx.combat().and_then(|combat| combat.animation);
    animation.is_some_and(|it| it.ability == Breach::NAME && it.until.is_some())
}

pub fn is_in_reach(ctx: &ThinkCtx, obstacle: &Obstacle) -> bool {
    can_strike_from(ctx, ctx.place(), obstacle)
}

pub fn can_strike_from(ctx: &ThinkCtx, place: Vec3, obstacle: &Obstacle) -> bool {
    obstacle.distance_m(place.truncate()) <= ctx.archetype.radius_m + REACH_M
        && is_on_floor(ctx, place, obstacle)
}

pub fn is_on_floor(ctx: &ThinkCtx, place: Vec3, obstacle: &Obstacle) -> bool {
    !ctx.env.nav.is_level() || obstacle.low_m <= place.z + REACH_UP_M && obstacle.high_m >= place.z
}

/// `None` unless the NPC stands at an obstacle that it is to strike.
pub fn direction_to_obstacle(ctx: &ThinkCtx) -> Option<Vec2> {
    let obstacle =
        breached_obstacle(ctx).filter(|it| ctx.now >= ctx.npc().motion.arrival() && is_in_reach(ctx, it))?;
    direction_to(ctx, obstacle.nearest_point(ctx.position))
}

/// When a breaching NPC next strikes, looks for a place or searches again.
pub fn breach_deadline(ctx: &ThinkCtx) -> Tick {
    let (npc, next, rate) = (ctx.npc(), ctx.now.after(1), ctx.rules.rate);
    let Some(path) = npc.path.as_deref().filter(|_| npc.breached_obstacle().is_some()) else {
        return Tick::NEVER;
    };
    let Some(obstacle) = breached_obstacle(ctx) else { return next };
    if ctx.now >= npc.motion.arrival() && is_in_reach(ctx, obstacle) {
        let ready_at = ctx.combat().and_then(|combat| combat.cooldown_end(Breach::NAME));
        return ready_at.unwrap_or(next).min(path.retry_at).max(next);
    }
    let far_m = (obstacle.distance_m(ctx.position) - AT_WALL_M).max(0.0);
    let near_at = ctx.now.after((far_m / path.speed.metres_per_tick(rate)) as u32);
    npc.next_staggered_tick(near_at.max(next), place_check_ticks(ctx))
}

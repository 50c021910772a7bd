//! Hearing: remembering a noise, and going towards it or away from it.

use throng_spatial::{Facing, Tick, Vec2, Vec3};

use crate::defs::task::Stance;
use crate::nav::is_within;
use crate::rng::RngStream;
use crate::state::combat::HeardNoise;
use crate::state::layer::Status;
use crate::think::context::ThinkCtx;
use crate::think::engagement::has_leash;
use crate::think::facing::{current_facing, direction_to};
use crate::think::fleeing::run_from;
use crate::think::home::home_position;
use crate::think::locomotion::{current_speed, go_to, has_arrived, stand};

/// Each NPC goes to a point of its own within this distance of a noise, so that a crowd does not meet on one spot.
const SCATTER_M: f32 = 2.5;
/// How far from a noise the NPC looks for ground that it can reach.
const NEAREST_WITHIN_M: f32 = 16.0;
/// An NPC investigates within this fraction of its leash, which leaves it room for a fight.
const LEASH_SHARE: f32 = 0.75;

/// Only a calm NPC takes notice, and only of the latest noise.
pub fn hear(ctx: &mut ThinkCtx, position: Vec3) {
    let npc = ctx.npc();
    if npc.is_alive() && !npc.is_engaged() && npc.stance(ctx.rules) == Stance::Calm {
        let (distance_m, until) = (position.distance(ctx.place()), ctx.now.after(ctx.archetype.alert_ticks));
        ctx.combat_mut().noise =
            Some(Box::new(HeardNoise { position, distance_m, until, is_answered: false }));
        ctx.wake_by(ctx.now);
    }
}

pub fn heard_noise(ctx: &ThinkCtx) -> Option<HeardNoise> {
    ctx.combat()?.noise.as_deref().copied()
}

#[inline]
pub fn forget_old_noise(ctx: &mut ThinkCtx) {
    let now = ctx.now;
    ctx.combat_mut().noise.take_if(|noise| noise.until <= now);
}

/// Keeps the noise in mind beyond the end of the NPC's segment.
pub fn remember_noise(ctx: &mut ThinkCtx) {
    let until = ctx.npc().motion.arrival().max(ctx.now).after(ctx.archetype.alert_ticks.max(2));
    ctx.combat_mut().noise.iter_mut().for_each(|noise| noise.until = until);
}

/// Runs `set_off` once for each noise, and again if the action has lost control of movement since.
fn answer_noise(ctx: &mut ThinkCtx, starting: bool, set_off: fn(&mut ThinkCtx, Vec3)) {
    let Some(noise) = heard_noise(ctx) else { return stand(ctx) };
    if starting || !noise.is_answered {
        set_off(ctx, noise.position);
        ctx.combat_mut().noise.iter_mut().for_each(|noise| noise.is_answered = true);
    }
    if !has_arrived(ctx) {
        remember_noise(ctx);
    }
}

pub fn investigate(ctx: &mut ThinkCtx, starting: bool) {
    answer_noise(ctx, starting, |ctx, noise| {
        let (walker, home) = (ctx.walker(), home_position(ctx));
        let range_m = if has_leash(ctx) { LEASH_SHARE * ctx.archetype.leash_m } else { f32::INFINITY };
        let point = ctx.env.nav.clamp(home + (noise - home).clamp_length_max(range_m));
        let scatter = ctx.rng(RngStream::Search).in_circle(SCATTER_M);
        match walker.nearest_reachable(ctx.place(), point, NEAREST_WITHIN_M) {
            Some(near)
                if !is_within(near, ctx.place(), SCATTER_M) && walker.can_return(ctx.place(), near) =>
            {
                go_to(ctx, walker.walk_towards(near, near.truncate() + scatter), current_speed(ctx))
            }
            _ => stand(ctx),
        }
    });
}

pub fn bolt(ctx: &mut ThinkCtx, starting: bool) {
    answer_noise(ctx, starting, |ctx, noise| run_from(ctx, noise.truncate()));
}

/// The direction of the noise, for an NPC that investigates without leaving its spot.
pub fn noise_direction(ctx: &ThinkCtx) -> Option<Vec2> {
    direction_to(ctx, heard_noise(ctx).filter(|_| ctx.npc().motion.is_standing())?.position.truncate())
}

/// `investigate` and `bolt` fail without a noise.
pub fn noise_status(ctx: &ThinkCtx, controls_movement: bool) -> Status {
    heard_noise(ctx).map_or(Status::Failure, |noise| {
        Status::success_if(controls_movement && noise.is_answered && has_arrived(ctx))
    })
}

pub fn investigate_status(ctx: &ThinkCtx, controls_movement: bool) -> Status {
    let is_turning = noise_direction(ctx).is_some_and(|it| current_facing(ctx) != Facing::towards(it));
    noise_status(ctx, controls_movement && !is_turning)
}

pub fn noise_deadline(ctx: &ThinkCtx) -> Tick {
    ctx.npc().motion.arrival().max(ctx.now.after(1))
}

/// Forgets a noise that the NPC has dealt with.
pub fn stop_answering_noise(ctx: &mut ThinkCtx) {
    if noise_status(ctx, true) == Status::Success {
        ctx.combat_mut().noise = None;
    }
}

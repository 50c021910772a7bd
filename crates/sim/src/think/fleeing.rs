//! Running from a target.

use throng_spatial::Vec2;

use crate::rng::RngStream;
use crate::think::context::ThinkCtx;
use crate::think::locomotion::{current_speed, has_arrived, stand, steer, walk_straight};

/// The length of each segment that a fleeing NPC plans.
pub const FLEE_DISTANCE_M: f32 = 16.0;
/// The angles from directly away that a fleeing NPC tries at a wall, in eighths of a half turn.
const FLEE_TURNS: [f32; 9] = [0.0, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 5.0, -5.0];

pub fn flee(ctx: &mut ThinkCtx) {
    let Some(threat) = ctx.target_position() else { return stand(ctx) };
    let (away, radius_m) = (away_from(ctx, threat), ctx.archetype.radius_m);
    let nav = &ctx.env.nav;
    if nav.can_walk(ctx.position, away, radius_m) {
        return steer(ctx, away);
    }
    let going = ctx.npc().motion.to().truncate();
    if !has_arrived(ctx) && ctx.npc().path.is_none() && going.distance(threat) > ctx.position.distance(threat)
    {
        return steer(ctx, going);
    }
    let ends = FLEE_TURNS.map(|turn| {
        let leg = Vec2::from_angle(turn * std::f32::consts::FRAC_PI_8).rotate(away - ctx.position);
        nav.walk_towards(ctx.position, ctx.position + leg, radius_m)
    });
    let best = ends.into_iter().rev().max_by(|a, b| a.distance(threat).total_cmp(&b.distance(threat)));
    match best.filter(|end| end.distance(threat) > ctx.position.distance(threat) + radius_m) {
        Some(end) => walk_straight(ctx, end, current_speed(ctx)),
        None => stand(ctx),
    }
}

pub fn away_from(ctx: &ThinkCtx, threat: Vec2) -> Vec2 {
    let away = (ctx.position - threat).try_normalize();
    let away = away.unwrap_or_else(|| ctx.rng(RngStream::Flee).in_circle(1.0).normalize_or(Vec2::X));
    ctx.position + away * FLEE_DISTANCE_M
}

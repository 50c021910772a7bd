//! Going home, and wandering near home.

use throng_spatial::Tick;

use crate::defs::task::Pace;
use crate::rng::RngStream;
use crate::state::path::PathStatus;
use crate::think::context::ThinkCtx;
use crate::think::home::home_position;
use crate::think::locomotion::{current_speed, go_to, has_arrived, jump_to, speed_at, stand};

/// Home counts as reached within this distance, since a home may be moving.
const AT_HOME_M: f32 = 1.0;
/// How many destinations a wandering NPC samples.
const WANDER_TRIES: usize = 6;

pub fn wander(ctx: &mut ThinkCtx) {
    let (home, mut rng) = (home_position(ctx), ctx.rng(RngStream::Wander));
    let (nav, radius_m) = (&ctx.env.nav, ctx.archetype.radius_m);
    // A door may have shut on the NPC's home, or between the NPC and its home.
    let is_cut_off =
        nav.has_walls() && !(nav.is_free(home, 0.0) && nav.can_reach(ctx.position, home, radius_m));
    let from = if is_cut_off { ctx.position } else { home };
    let goals = std::iter::repeat_with(|| nav.bounds().clamp(home + rng.in_circle(ctx.archetype.wander_m)));
    // Accept only goals in a straight line from home, so that the NPC never wanders round a building.
    let goal = goals.take(WANDER_TRIES).find(|&goal| nav.can_walk(from, goal, radius_m));
    go_to(ctx, goal.unwrap_or(from), current_speed(ctx));
    if ctx.archetype.keeps_apart {
        ctx.out.placements.push(ctx.slot());
    }
}

pub fn is_home(ctx: &ThinkCtx) -> bool {
    let home = home_position(ctx);
    if !ctx.env.nav.is_free(home, 0.0) {
        // A door has shut on the home, so there is nowhere to go.
        return true;
    }
    home.distance(ctx.position) <= ctx.archetype.wander_m + AT_HOME_M
        && (home.distance(ctx.position) <= AT_HOME_M || ctx.env.nav.can_walk(ctx.position, home, 0.0))
}

/// The earliest tick at which [`is_home`] can hold, if the NPC keeps its segment.
pub fn home_no_sooner_than(ctx: &ThinkCtx) -> Tick {
    // A home on a route may move towards the NPC, and a door may shut on a home.
    if ctx.route().is_some() || ctx.env.nav.has_walls() || has_arrived(ctx) {
        return ctx.now;
    }
    let left_m = home_position(ctx).distance(ctx.position) - ctx.archetype.wander_m - 2.0 * AT_HOME_M;
    let motion = &ctx.npc().motion;
    ctx.now.after((left_m / motion.speed().metres_per_tick(ctx.rules.rate)) as u32).min(motion.arrival())
}

pub fn go_home(ctx: &mut ThinkCtx, starting: bool) {
    let path = ctx
        .npc()
        .path
        .as_ref()
        .filter(|path| matches!(path.status, PathStatus::Blocked | PathStatus::Near) && has_arrived(ctx));
    let is_blocked = path.is_some_and(|path| path.goal.distance(home_position(ctx)) <= AT_HOME_M);
    if is_home(ctx) {
        if starting {
            stand(ctx);
        }
    } else if current_speed(ctx).0 == 0 || is_blocked {
        // Teleport an NPC that is walled off or cannot walk, or it would be going home for ever.
        jump_to(ctx, home_position(ctx));
    } else if starting || has_arrived(ctx) {
        let home = home_position(ctx);
        let edge = home + (ctx.position - home).clamp_length_max(ctx.archetype.wander_m);
        let is_clear = ctx.env.nav.can_walk(ctx.position, home, ctx.archetype.radius_m);
        // A home on a route may be walking away, and walking would never catch it.
        let speed = if ctx.route().is_some() { speed_at(ctx, Pace::Run) } else { current_speed(ctx) };
        go_to(ctx, if is_clear { edge } else { home }, speed);
    }
}

//! Going home, and wandering near home.

use throng_spatial::Tick;

use crate::defs::task::Pace;
use crate::nav::is_within;
use crate::output::Placing;
use crate::rng::RngStream;
use crate::think::context::ThinkCtx;
use crate::think::home::{home_position, is_cut_off_from_home};
use crate::think::locomotion::{current_speed, go_to, has_arrived, is_crowded_out, jump_to, speed_at, stand};

/// Home counts as reached within this distance, since a home may be moving.
pub const AT_HOME_M: f32 = 1.0;
/// How many destinations a wandering NPC samples.
const WANDER_TRIES: usize = 6;

pub fn wander(ctx: &mut ThinkCtx) {
    let (home, mut rng) = (home_position(ctx), ctx.rng(RngStream::Wander));
    let (bounds, walker) = (ctx.env.nav.bounds(), ctx.walker());
    let from = if is_cut_off_from_home(ctx) { ctx.place() } else { home };
    let goals =
        std::iter::repeat_with(|| bounds.clamp(home.truncate() + rng.in_circle(ctx.archetype.wander_m)));
    // Accept only goals in a straight line from home, so that the NPC never wanders round a building.
    let goal = goals.take(WANDER_TRIES).find_map(|goal| walker.walk_to(from, goal));
    go_to(ctx, goal.unwrap_or(from), current_speed(ctx));
    ctx.request_placement(Placing::Walk);
}

/// An NPC that is shut away from its home counts as at home, because it has nowhere to go.
pub fn is_home(ctx: &ThinkCtx) -> bool {
    let (home, nav) = (home_position(ctx), &ctx.env.nav);
    let distance_m = home.truncate().distance(ctx.position);
    let range_m = ctx.archetype.wander_m + AT_HOME_M;
    is_within(home, ctx.place(), AT_HOME_M)
        || distance_m <= range_m && nav.is_way_open(ctx.place(), home)
        || is_cut_off_from_home(ctx)
        || is_crowded_out(ctx) && ctx.npc().path.as_ref().is_some_and(|it| is_within(it.goal, home, range_m))
        || has_arrived(ctx) && ctx.npc().path.as_ref().is_some_and(|it| is_within(it.goal, home, AT_HOME_M))
}

/// Whether the NPC belongs on one spot, rather than in an area or on a route.
pub fn has_fixed_post(ctx: &ThinkCtx) -> bool {
    ctx.archetype.wander_m <= AT_HOME_M && ctx.route().is_none()
}

/// The earliest tick at which [`is_home`] can hold, if the NPC keeps its segment.
pub fn home_no_sooner_than(ctx: &ThinkCtx) -> Tick {
    // A home on a route may move towards the NPC, and a door may shut on a home.
    if ctx.route().is_some() || ctx.env.nav.has_walls() || has_arrived(ctx) || ctx.npc().detour().is_some() {
        return ctx.now;
    }
    let left_m = home_position(ctx).distance(ctx.place()) - ctx.archetype.wander_m - 2.0 * AT_HOME_M;
    let motion = &ctx.npc().motion;
    ctx.now.after((left_m / motion.speed().metres_per_tick(ctx.rules.rate)) as u32).min(motion.arrival())
}

pub fn go_home(ctx: &mut ThinkCtx, starting: bool) {
    if is_home(ctx) {
        if starting {
            stand(ctx);
        }
    } else if !ctx.archetype.can_move() {
        // Only a knockback can have moved this NPC.
        jump_to(ctx, home_position(ctx));
    } else if starting || has_arrived(ctx) {
        let home = home_position(ctx);
        let edge =
            home.truncate() + (ctx.position - home.truncate()).clamp_length_max(ctx.archetype.wander_m);
        let (walker, place) = (ctx.walker(), ctx.place());
        let goal = if walker.can_walk(place, home) { walker.follow_floor(place, edge) } else { home };
        // A home on a route may be walking away, and walking would never catch it.
        let speed = if ctx.route().is_some() || current_speed(ctx).0 == 0 {
            speed_at(ctx, Pace::Run).max(speed_at(ctx, Pace::Walk))
        } else {
            current_speed(ctx)
        };
        go_to(ctx, goal, speed);
    }
}

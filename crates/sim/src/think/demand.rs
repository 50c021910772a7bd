//! Whether play calls for a group that has its home in its spawner's place.

use throng_spatial::Rect;

use crate::defs::spawn_plan::SpawnPlan;
use crate::defs::spawner::{Placement, Spawner};
use crate::state::group::Group;
use crate::store::players::Players;
use crate::think::context::{Env, ThinkCtx};

/// Whether the group is to be alive. Groups come in order of number as players arrive, and each group counts the players
/// near its own home, so regions need not agree on anything.
pub fn is_wanted(
    env: &Env,
    players: &Players,
    (spawner, plan): (&Spawner, &SpawnPlan),
    group: &Group,
) -> bool {
    plan.is_on(&env.world_values)
        && (plan.per_player == 0
            || spawner.options.waves.is_some()
            || group.number < plan.grown(plan.min_groups, players_near(env, players, (spawner, plan), group)))
}

/// Whether a dead NPC whose time has come may respawn.
pub fn may_respawn(ctx: &ThinkCtx) -> bool {
    let (env, group) = (ctx.env, ctx.shared());
    let Some(((spawner, plan), players)) = group.plan(ctx.rules).zip(ctx.players) else { return true };
    let is_in_wave = spawner.options.waves.filter(|_| plan.per_player > 0).is_none_or(|waves| {
        let rank = waves.rank(group.origin, ctx.npc().done_at, group.number, spawner.groups);
        // The first member to come has given the group a new home, which may have fewer players near it.
        let has_begun = || ctx.members().iter().any(|npc| npc.is_alive() && npc.entered_at == ctx.now);
        rank < plan.grown(waves.groups, players_near(env, players, (spawner, plan), group)) || has_begun()
    });
    !plan.is_directed() && is_in_wave && is_wanted(env, players, (spawner, plan), group)
}

/// The players near the group's home. In a large place a player is near only a share of the homes, and counts for so many
/// more that those homes have about `per_player` groups.
fn players_near(
    env: &Env,
    players: &Players,
    (spawner, plan): (&Spawner, &SpawnPlan),
    group: &Group,
) -> usize {
    let (home, mut count) = (group.home.ground(env.now), 0);
    players.query(Rect::around(home, plan.near_m), |player| {
        count +=
            usize::from(player.space == env.shape.space && player.position.distance(home) <= plan.near_m);
    });
    if count == 0 { 0 } else { (count as f32 / share_near(env, spawner, plan.near_m)).round() as usize }
}

/// About what share of the spawner's place lies within `near_m` of a player in that place.
fn share_near(env: &Env, spawner: &Spawner, near_m: f32) -> f32 {
    let share_of = |length_m: f32, near_length_m: f32| {
        if near_length_m < length_m { near_length_m / length_m } else { 1.0 }
    };
    match spawner.placement {
        Placement::Area(area) => {
            // The side of a square as large as the circle round the player.
            let (size, side_m) = (area.rect.size(), near_m * std::f32::consts::PI.sqrt());
            share_of(size.x, side_m) * share_of(size.y, side_m)
        }
        Placement::Route(route) => {
            let legs = env.rules.routes[route].waypoints.windows(2);
            share_of(legs.map(|leg| leg[0].distance(leg[1])).sum(), 2.0 * near_m)
        }
    }
}

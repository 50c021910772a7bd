//! Whether play calls for a group that has its home in its spawner's place.

use throng_spatial::Rect;

use crate::defs::spawn_plan::SpawnPlan;
use crate::defs::spawner::Spawner;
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
            || group.number < plan.grown(plan.min_groups, players_near(env, players, plan, group)))
}

/// Whether a dead NPC whose time has come may respawn.
pub fn may_respawn(ctx: &ThinkCtx) -> bool {
    let (env, group) = (ctx.env, ctx.shared());
    let Some(((spawner, plan), players)) = group.plan(ctx.rules).zip(ctx.players) else { return true };
    let is_in_wave = spawner.options.waves.filter(|_| plan.per_player > 0).is_none_or(|waves| {
        let rank = waves.rank(group.origin, ctx.npc().done_at, group.number, spawner.groups);
        // The first member to come has given the group a new home, which may have fewer players near it.
        let has_begun = || ctx.members().iter().any(|npc| npc.is_alive() && npc.entered_at == ctx.now);
        rank < plan.grown(waves.groups, players_near(env, players, plan, group)) || has_begun()
    });
    !plan.is_directed() && is_in_wave && is_wanted(env, players, (spawner, plan), group)
}

fn players_near(env: &Env, players: &Players, plan: &SpawnPlan, group: &Group) -> usize {
    let (home, mut count) = (group.home.ground(env.now), 0);
    players.query(Rect::around(home, plan.near_m), |player| {
        count +=
            usize::from(player.space == env.shape.space && player.position.distance(home) <= plan.near_m);
    });
    count
}

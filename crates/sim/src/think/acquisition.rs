//! Finds an enemy for an NPC that has no target, or that cannot get at its target.

use smallvec::SmallVec;
use throng_spatial::Rect;

use crate::state::ids::EntityRef;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::perception::{find_member, ghost_info, perceives, player_info};
use crate::think::reach::reach_m;
use crate::think::reachability::{is_worth_attacking, request_access};

/// An NPC checks whether it perceives only this many of the nearest enemy NPCs.
const MAX_SIGHT_CHECKS: usize = 8;

/// The nearest enemy of the heaviest weight, other than `except`, that the NPC perceives and can get at.
#[inline]
pub fn find_enemy(ctx: &mut ThinkCtx, except: Option<EntityRef>) -> Option<TargetInfo> {
    match &*ctx.archetype.target_weights {
        [] => find_nearest_enemy(ctx, except, u64::MAX),
        _ => find_enemy_heavier_than(ctx, except, 0.0),
    }
}

pub fn find_enemy_heavier_than(
    ctx: &mut ThinkCtx,
    except: Option<EntityRef>,
    least: f32,
) -> Option<TargetInfo> {
    let mut heavier = ctx.archetype.target_weights.iter().take_while(|&&(weight, _)| weight > least);
    heavier.find_map(|&(_, factions)| find_nearest_enemy(ctx, except, factions))
}

/// `factions` has a bit for each faction to look for. If it takes a path search to know whether the NPC can get at the
/// enemy, this requests the search and returns `None`.
#[inline]
fn find_nearest_enemy(ctx: &mut ThinkCtx, except: Option<EntityRef>, factions: u64) -> Option<TargetInfo> {
    let is_wanted = |faction: u8| factions >> (faction % 64) & 1 == 1;
    let (archetype, owner) = (ctx.archetype, ctx.npc().owner(ctx.rules));
    let is_candidate =
        |info: &TargetInfo| Some(info.entity) != except && is_worth_attacking(ctx, info) != Some(false);
    let player = ctx.players?.nearest(ctx.position, ctx.sight_m(), |player| {
        is_wanted(player.faction)
            && Some(player.id) != owner
            && player.space == ctx.env.shape.space
            && ctx.rules.is_enemy(archetype.faction, player.faction)
            && Some(player_info(ctx, player)).is_some_and(|info| perceives(ctx, info) && is_candidate(&info))
    });
    let mut nearest = player.map(|player| player_info(ctx, player));
    if ctx.npc().looks_for_npcs(ctx.rules) {
        let distance = |info: &TargetInfo| info.position.truncate().distance_squared(ctx.position);
        let mut npcs = SmallVec::<[(TargetInfo, bool); 8]>::new();
        visit_enemy_npcs(
            ctx,
            Rect::around(ctx.position, ctx.npc().notice_m(ctx.rules)),
            |info, hits_owner| {
                if is_wanted(info.faction) && nearest.is_none_or(|player| distance(&info) < distance(&player))
                {
                    npcs.push((info, hits_owner));
                }
            },
        );
        npcs.sort_unstable_by(|(a, _), (b, _)| {
            distance(a).total_cmp(&distance(b)).then(a.entity.cmp(&b.entity))
        });
        let mut checked = npcs.into_iter().take(MAX_SIGHT_CHECKS);
        let noticed =
            checked.find(|(info, hits_owner)| (*hits_owner || perceives(ctx, *info)) && is_candidate(info));
        nearest = noticed.map(|(info, _)| info).or(nearest);
    }
    let enemy = nearest?;
    if ctx.env.nav.has_walls() && is_worth_attacking(ctx, &enemy).is_none() {
        request_access(ctx, &enemy);
        return None;
    }
    Some(enemy)
}

/// Visits the enemy NPCs in `area`, each with whether it is striking at the NPC's owner. A pet also counts an NPC that is fighting
/// its owner, but not an NPC that only flees, such as a rabbit.
pub fn visit_enemy_npcs(ctx: &ThinkCtx, area: Rect, mut visit: impl FnMut(TargetInfo, bool)) {
    let owner = ctx.npc().owner(ctx.rules);
    let owner_info = owner.and_then(|id| Some(player_info(ctx, ctx.players?.get(id)?)));
    ctx.env.others.query(area, |ghost| {
        let (archetype, info) = (&ctx.rules.archetypes[usize::from(ghost.archetype)], ghost_info(ctx, ghost));
        let fought_owner = owner_info
            .filter(|it| ghost.target == Some(it.entity) && (ghost.health < 1.0 || archetype.role.attacks));
        let hits_owner = fought_owner.is_some_and(|owner| {
            let range_m = archetype.abilities.iter().map(|ability| ability.range_m).fold(0.0, f32::max);
            ctx.env.nav.can_strike(
                info.position,
                owner.position,
                reach_m(ctx.rules, archetype, range_m, &owner),
            )
        });
        if ghost.health > 0.0
            && !ghost.evading
            && archetype.projectile.is_none()
            && !archetype.protection.invulnerable
            && (owner.is_none() || ghost.owner != owner)
            && (ctx.rules.is_enemy(ctx.archetype.faction, archetype.faction) || fought_owner.is_some())
            && find_member(ctx, ghost.id).is_none()
        {
            visit(info, hits_owner);
        }
    });
}

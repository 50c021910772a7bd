//! Finds an enemy for an NPC that has no target, or that cannot get at its target.

use smallvec::SmallVec;
use throng_spatial::{PlayerId, Rect};

use crate::state::ids::EntityRef;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::perception::{find_member, ghost_info, perceives, player_info};
use crate::think::reach::reach_m;
use crate::think::reachability::{is_worth_attacking, request_access};

/// An NPC checks whether it perceives only this many of the nearest enemy NPCs.
const MAX_SIGHT_CHECKS: usize = 8;

/// The nearest enemy, other than the current target, that the NPC perceives and can get at. If that takes a path search to
/// know, this requests the search and returns `None`.
#[inline]
pub fn find_enemy(ctx: &mut ThinkCtx, except: Option<EntityRef>) -> Option<TargetInfo> {
    let (archetype, owner) = (ctx.archetype, ctx.npc().owner(ctx.rules));
    let is_candidate =
        |info: &TargetInfo| Some(info.entity) != except && is_worth_attacking(ctx, info) != Some(false);
    let player = ctx.players?.nearest(ctx.position, archetype.sight_m, |player| {
        Some(player.id) != owner
            && player.space == ctx.env.shape.space
            && ctx.rules.is_enemy(archetype.faction, player.faction)
            && Some(player_info(ctx, player)).is_some_and(|info| perceives(ctx, info) && is_candidate(&info))
    });
    let mut nearest = player.map(|player| player_info(ctx, player));
    if ctx.npc().looks_for_npcs(ctx.rules) {
        let distance = |info: &TargetInfo| info.position.truncate().distance_squared(ctx.position);
        let mut npcs = enemy_npcs(ctx, owner);
        npcs.retain(|(info, _)| nearest.is_none_or(|player| distance(info) < distance(&player)));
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

/// The enemy NPCs nearby, each with whether it is striking at the NPC's owner. A pet also counts an NPC that is fighting
/// its owner, but not an NPC that only flees, such as a rabbit.
fn enemy_npcs(ctx: &ThinkCtx, owner: Option<PlayerId>) -> SmallVec<[(TargetInfo, bool); 8]> {
    let (mut enemies, owner_info) =
        (SmallVec::new(), owner.and_then(|id| Some(player_info(ctx, ctx.players?.get(id)?))));
    ctx.env.others.query(Rect::around(ctx.position, ctx.npc().notice_m(ctx.rules)), |ghost| {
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
            && (owner.is_none() || ghost.owner != owner)
            && (ctx.rules.is_enemy(ctx.archetype.faction, archetype.faction) || fought_owner.is_some())
            && find_member(ctx, ghost.id).is_none()
        {
            enemies.push((info, hits_owner));
        }
    });
    enemies
}

//! Perception: where a possible target is, and whether an NPC can see it.

use smallvec::SmallVec;
use throng_spatial::{NpcId, PlayerId, Rect, Tick, Vec2, Vec3};

use crate::defs::archetype::Archetype;
use crate::nav::Nav;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::store::ghosts::Ghost;
use crate::store::players::{Player, Players};
use crate::think::context::{Env, TargetInfo, ThinkCtx};

/// An NPC checks whether it perceives only this many of the nearest candidates.
const MAX_SIGHT_CHECKS: usize = 8;

pub enum TargetLookup {
    Known(TargetInfo),
    Unknown,
    Dead,
    /// The entity may not be attacked.
    Gone,
}

pub fn player_info(ctx: &ThinkCtx, player: &Player) -> TargetInfo {
    player_target_info(&ctx.env.nav, player)
}

pub fn npc_info(ctx: &ThinkCtx, npc: &Npc) -> TargetInfo {
    let (&Archetype { health, faction, .. }, position) =
        (npc.archetype(ctx.rules), npc.motion.position(ctx.now));
    TargetInfo { entity: npc.entity_ref(), position, health: npc.health / health, stealth: 0.0, faction }
}

pub fn ghost_info(ctx: &ThinkCtx, ghost: &Ghost) -> TargetInfo {
    let entity = EntityRef::Npc(ghost.id, ghost.life);
    TargetInfo {
        entity,
        position: ghost.motion.position(ctx.now),
        health: ghost.health,
        stealth: 0.0,
        faction: ctx.rules.archetypes[usize::from(ghost.archetype)].faction,
    }
}

/// Looks up an entity that the NPC has known since `since`.
#[inline]
pub fn locate(ctx: &ThinkCtx, entity: EntityRef, since: Tick) -> TargetLookup {
    let (id, life) = match entity {
        EntityRef::Player(id) => {
            return ctx.players.map_or(TargetLookup::Unknown, |it| locate_player(ctx.env, it, id, since));
        }
        EntityRef::Npc(id, life) => (id, life),
    };
    let (info, is_evading) = match (find_member(ctx, id), ctx.env.others.get(id)) {
        (Some(npc), _) => (npc_info(ctx, npc), npc.is_evading()),
        (None, Some(ghost)) if ghost.life >= life => (ghost_info(ctx, ghost), ghost.evading),
        (None, _) => return TargetLookup::Unknown,
    };
    match info {
        _ if info.entity != entity || info.health == 0.0 => TargetLookup::Dead,
        _ if is_evading => TargetLookup::Gone,
        _ => TargetLookup::Known(info),
    }
}

/// Looks up a player that an NPC has known since `since`. A player who joined later counts as gone.
#[inline]
pub fn locate_player(env: &Env, players: &Players, id: PlayerId, since: Tick) -> TargetLookup {
    match players.get(id) {
        None => TargetLookup::Unknown,
        Some(player)
            if player.targetable & (player.space == env.shape.space) & (player.joined_at <= since) =>
        {
            TargetLookup::Known(player_target_info(&env.nav, player))
        }
        Some(player) if player.health == 0.0 => TargetLookup::Dead,
        Some(_) => TargetLookup::Gone,
    }
}

/// The member of the NPC's own group that has this id.
fn find_member<'c>(ctx: &'c ThinkCtx, id: NpcId) -> Option<&'c Npc> {
    ctx.members().get(usize::try_from(id.0.checked_sub(ctx.shared().id.0)?).ok()?)
}

/// Whether an entity is within an archetype's sight range, which stealth shortens.
#[inline]
pub fn is_in_sight_range(archetype: &Archetype, from: Vec2, info: &TargetInfo) -> bool {
    info.position.truncate().distance_squared(from) <= (archetype.sight_m * (1.0 - info.stealth)).powi(2)
}

#[inline]
pub fn has_line_between(ctx: &ThinkCtx, from: Vec3, to: Vec3) -> bool {
    ctx.env.nav.sees(from, to)
}

#[inline]
pub fn has_line_to(ctx: &ThinkCtx, position: Vec3) -> bool {
    !ctx.env.nav.has_walls() || has_line_between(ctx, ctx.npc().motion.position(ctx.now), position)
}

/// The difference between the heights of `position` and of the NPC, each measured above the ground.
pub fn floors_apart_m(ctx: &ThinkCtx, position: Vec3) -> f32 {
    let above_ground = |point: Vec3| point.z - ctx.env.nav.height(point.truncate());
    (above_ground(position) - above_ground(ctx.npc().motion.position(ctx.now))).abs()
}

pub fn is_on_same_level(ctx: &ThinkCtx, position: Vec3) -> bool {
    ctx.archetype.sight_height_m.is_none_or(|height_m| floors_apart_m(ctx, position) <= height_m)
}

/// Whether the NPC would notice an entity that is not yet its opponent.
fn perceives(ctx: &ThinkCtx, info: TargetInfo) -> bool {
    let towards = info.position.truncate() - ctx.position;
    let in_cone = ctx.archetype.cone.is_none_or(|cone| {
        let facing = ctx.npc().facing.direction();
        towards.length() <= cone.near_m || facing.dot(towards.normalize_or_zero()) >= cone.cosine
    });
    is_in_sight_range(ctx.archetype, ctx.position, &info)
        && in_cone
        && is_on_same_level(ctx, info.position)
        && has_line_to(ctx, info.position)
        && could_attack_at(ctx, info.position.truncate())
}

/// Whether `place` is in range or reachable. Stops an NPC from targeting someone across a chasm and evading
/// repeatedly.
fn could_attack_at(ctx: &ThinkCtx, place: Vec2) -> bool {
    let (nav, radius_m) = (&ctx.env.nav, ctx.archetype.radius_m);
    !nav.has_walls()
        || ctx.archetype.main_ability().is_none_or(|ability| place.distance(ctx.position) <= ability.range_m)
        || nav.can_reach(ctx.position, place, radius_m)
}

/// The nearest enemy that the NPC perceives.
#[inline]
pub fn find_nearest_enemy(ctx: &ThinkCtx) -> Option<TargetInfo> {
    let (archetype, owner) = (ctx.archetype, ctx.npc().owner(ctx.rules));
    let player = ctx.players?.nearest(ctx.position, archetype.sight_m, |player| {
        Some(player.id) != owner
            && player.space == ctx.env.shape.space
            && ctx.rules.is_enemy(archetype.faction, player.faction)
            && perceives(ctx, player_info(ctx, player))
    });
    let player = player.map(|player| player_info(ctx, player));
    if ctx.npc().looks_for_npcs(ctx.rules) { find_nearest_with_npcs(ctx, player, owner) } else { player }
}

/// The nearest of `player` and the enemy NPCs that this NPC perceives. A pet also targets an NPC that is fighting
/// its owner, but not one that only flees, such as a rabbit.
fn find_nearest_with_npcs(
    ctx: &ThinkCtx,
    player: Option<TargetInfo>,
    owner: Option<PlayerId>,
) -> Option<TargetInfo> {
    let mut seen: SmallVec<[TargetInfo; 8]> = player.into_iter().collect();
    ctx.env.others.query(Rect::around(ctx.position, ctx.archetype.sight_m), |ghost| {
        let archetype = &ctx.rules.archetypes[usize::from(ghost.archetype)];
        let fights_owner = || {
            owner.is_some()
                && ghost.target == owner.map(EntityRef::Player)
                && (ghost.health < 1.0 || archetype.has_action(|action| action.attacks))
        };
        if ghost.health > 0.0
            && !ghost.evading
            && archetype.projectile.is_none()
            && (owner.is_none() || ghost.owner != owner)
            && (ctx.rules.is_enemy(ctx.archetype.faction, archetype.faction) || fights_owner())
            && find_member(ctx, ghost.id).is_none()
        {
            seen.push(ghost_info(ctx, ghost));
        }
    });
    let distance = |info: &TargetInfo| info.position.truncate().distance_squared(ctx.position);
    seen.sort_unstable_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.entity.cmp(&b.entity)));
    seen.into_iter().take(MAX_SIGHT_CHECKS).find(|&info| perceives(ctx, info)).or(player)
}

pub fn player_target_info(nav: &Nav, player: &Player) -> TargetInfo {
    // A game server may send no heights, so its players are raised to the ground.
    let floor_m = if nav.has_heights() { nav.height(player.position) } else { f32::NEG_INFINITY };
    TargetInfo {
        entity: EntityRef::Player(player.id),
        position: player.position.extend(player.height_m.max(floor_m)),
        health: player.health,
        stealth: player.stealth,
        faction: player.faction,
    }
}

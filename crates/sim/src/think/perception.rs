//! Perception: where a possible target is, and whether an NPC can see it.

use smallvec::SmallVec;
use throng_spatial::{PlayerId, Rect, Tick, Vec2, Vec3};

use crate::defs::archetype::Archetype;
use crate::nav::Nav;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::store::ghosts::Ghost;
use crate::store::players::Player;
use crate::think::context::ThinkCtx;

/// An NPC checks whether it perceives only this many of the nearest candidates.
const MAX_SIGHT_CHECKS: usize = 8;

/// The position and health of a possible target, which is a player or an NPC.
#[derive(Clone, Copy)]
pub struct TargetInfo {
    pub entity: EntityRef,
    pub position: Vec3,
    /// From 0 to 1.
    pub health: f32,
    pub stealth: f32,
    /// An index into [`Rules::factions`].
    pub faction: u8,
}

#[derive(Clone, Copy)]
pub struct CurrentTarget {
    pub info: TargetInfo,
    /// No wall is between the NPC and the target.
    pub in_sight: bool,
}

pub enum TargetLookup {
    Known(TargetInfo),
    Unknown,
    /// The entity is dead, or may not be attacked.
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

/// Looks up an entity that the NPC has known since `since`. A player who joined later counts as gone.
#[inline]
pub fn locate(ctx: &ThinkCtx, entity: EntityRef, since: Tick) -> TargetLookup {
    let (info, is_targetable) = match entity {
        EntityRef::Player(id) => {
            let Some(player) = ctx.players.and_then(|players| players.get(id)) else {
                return TargetLookup::Unknown;
            };
            let is_here = player.space == ctx.env.shape.space && player.joined_at <= since;
            (player_info(ctx, player), player.targetable && is_here)
        }
        EntityRef::Npc(id, life) => match (ctx.group.population.find_present(id), ctx.env.ghosts.get(id)) {
            (Some(slot), _) => {
                let npc = &ctx.group.population.npcs[slot];
                (npc_info(ctx, npc), npc.life == life && npc.is_alive() && !npc.is_evading())
            }
            (None, Some((ghost, _))) if ghost.life >= life => {
                (ghost_info(ctx, ghost), ghost.life == life && ghost.health > 0.0 && !ghost.evading)
            }
            (None, _) => return TargetLookup::Unknown,
        },
    };
    if is_targetable { TargetLookup::Known(info) } else { TargetLookup::Gone }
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
        let facing = Vec2::from_array(ctx.npc().facing.map(f32::from)).normalize_or(Vec2::X);
        towards.length() <= cone.near_m || facing.dot(towards.normalize_or_zero()) >= cone.cosine
    });
    towards.length_squared() <= (ctx.archetype.sight_m * (1.0 - info.stealth)).powi(2)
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
pub fn find_nearest_enemy(ctx: &mut ThinkCtx) -> Option<TargetInfo> {
    let (archetype, owner) = (ctx.archetype, ctx.npc().owner(ctx.rules));
    let player = ctx.players?.nearest(ctx.position, archetype.sight_m, |player| {
        Some(player.id) != owner
            && player.space == ctx.env.shape.space
            && ctx.rules.is_enemy(archetype.faction, player.faction)
            && perceives(ctx, player_info(ctx, player))
    });
    let player = player.map(|player| player_info(ctx, player));
    if archetype.hunts_npcs || owner.is_some() { find_nearest_with_npcs(ctx, player, owner) } else { player }
}

/// The nearest of `player` and the enemy NPCs that this NPC perceives. A pet also targets an NPC that is fighting
/// its owner, but not one that only flees, such as a rabbit.
fn find_nearest_with_npcs(
    ctx: &mut ThinkCtx,
    player: Option<TargetInfo>,
    owner: Option<PlayerId>,
) -> Option<TargetInfo> {
    let around = Rect::around(ctx.position, ctx.archetype.sight_m);
    let slots = ctx.group.population.query(ctx.now, around);
    let is_valid_target =
        |archetype: u16, target: Option<EntityRef>, its_owner: Option<PlayerId>, is_hurt: bool| {
            let archetype = &ctx.rules.archetypes[usize::from(archetype)];
            archetype.projectile.is_none()
                && (owner.is_none() || its_owner != owner)
                && (ctx.rules.is_enemy(ctx.archetype.faction, archetype.faction)
                    || owner.is_some()
                        && target == owner.map(EntityRef::Player)
                        && (is_hurt || archetype.has_action(|action| action.attacks)))
        };
    let mut seen: SmallVec<[TargetInfo; 8]> = player.into_iter().collect();
    for slot in slots {
        let (npc, key) = (&ctx.group.population.npcs[slot], ctx.group.population.group_of(slot));
        let target = npc.target().filter(|_| npc.is_engaged());
        if npc.is_alive()
            && !npc.is_evading()
            && key != ctx.group.key
            && is_valid_target(
                npc.archetype,
                target,
                npc.owner(ctx.rules),
                npc.health < npc.archetype(ctx.rules).health,
            )
        {
            seen.push(npc_info(ctx, npc));
        }
    }
    ctx.env.ghosts.query(around, |ghost| {
        if ghost.health > 0.0
            && !ghost.evading
            && ctx.group.population.find_present(ghost.id).is_none()
            && is_valid_target(ghost.archetype, ghost.target, ghost.owner, ghost.health < 1.0)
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

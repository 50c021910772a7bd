//! Perception: where a possible target is, and whether an NPC can see it.

use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec2, Vec3};

use crate::defs::archetype::Archetype;
use crate::nav::Nav;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::store::ghosts::Ghost;
use crate::store::players::{Player, Players};
use crate::think::context::{Env, TargetInfo, ThinkCtx};

/// A target is kept up to this multiple of the range at which it is noticed.
const KEEPING_RANGE: f32 = 1.1;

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
    let (archetype, position) = (npc.archetype(ctx.rules), npc.motion.position(ctx.now));
    let Archetype { faction, radius_m, .. } = *archetype;
    TargetInfo {
        entity: npc.entity_ref(),
        position,
        radius_m,
        health: npc.health / npc.full_health(archetype),
        stealth: 0.0,
        faction,
    }
}

pub fn ghost_info(ctx: &ThinkCtx, ghost: &Ghost) -> TargetInfo {
    let Archetype { faction, radius_m, .. } = ctx.rules.archetypes[usize::from(ghost.archetype)];
    let (entity, position) = (EntityRef::Npc(ghost.id, ghost.life), ghost.motion.position(ctx.now));
    TargetInfo { entity, position, radius_m, health: ghost.health, stealth: 0.0, faction }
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
#[inline(always)]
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
pub fn find_member<'c>(ctx: &'c ThinkCtx, id: NpcId) -> Option<&'c Npc> {
    let (members, offset) = (ctx.members(), id.0.wrapping_sub(ctx.shared().id.0));
    // Ids are consecutive, unless a push has resized the group.
    if members[members.len() - 1].id.0 == ctx.shared().id.0 + members.len() as u64 - 1 {
        members.get(usize::try_from(offset).ok()?).filter(|npc| npc.id == id)
    } else {
        members.iter().find(|npc| npc.id == id)
    }
}

/// How far an NPC sees an entity, which stealth shortens.
#[inline]
fn sight_against_m(sight_m: f32, info: &TargetInfo) -> f32 {
    sight_m * (1.0 - info.stealth)
}

/// Whether an NPC still sees an entity that it has already noticed, if no wall is between. The range is longer than that
/// for noticing, so that an entity at the edge does not come and go.
#[inline]
pub fn is_in_keeping_range(sight_m: f32, from: Vec3, info: &TargetInfo) -> bool {
    info.position.distance_squared(from) <= (KEEPING_RANGE * sight_against_m(sight_m, info)).powi(2)
}

#[inline]
pub fn has_line_to(ctx: &ThinkCtx, position: Vec3) -> bool {
    !ctx.env.nav.has_walls() || ctx.env.nav.sees(ctx.feet(), position)
}

/// The difference between the heights of `position` and of the NPC, each measured above the ground.
pub fn floors_apart_m(ctx: &ThinkCtx, position: Vec3) -> f32 {
    (ctx.env.nav.above_ground_m(position) - ctx.env.nav.above_ground_m(ctx.feet())).abs()
}

pub fn is_on_same_level(ctx: &ThinkCtx, position: Vec3) -> bool {
    ctx.archetype.sight_height_m.is_none_or(|height_m| floors_apart_m(ctx, position) <= height_m)
}

/// Whether the NPC would notice an entity that is not yet its opponent.
pub fn perceives(ctx: &ThinkCtx, info: TargetInfo) -> bool {
    let towards = info.position.truncate() - ctx.position;
    let in_cone = ctx.archetype.cone.is_none_or(|cone| {
        let facing = ctx.npc().facing_direction();
        towards.length() <= cone.near_m || facing.dot(towards.normalize_or_zero()) >= cone.cosine
    });
    info.position.distance(ctx.feet()) <= sight_against_m(ctx.sight_m(), &info)
        && in_cone
        && is_on_same_level(ctx, info.position)
        && has_line_to(ctx, info.position)
}

#[inline(always)]
fn player_target_info(nav: &Nav, player: &Player) -> TargetInfo {
    let Player { id, position, height_m, health, stealth, faction, box_m, .. } = *player;
    let (entity, radius_m) = (EntityRef::Player(id), box_m.max_element() / 2.0);
    TargetInfo { entity, position: nav.player_feet(position, height_m), radius_m, health, stealth, faction }
}

/// The velocity of an entity, in metres a second.
pub fn velocity_of(ctx: &ThinkCtx, entity: EntityRef) -> Vec2 {
    let (now, rate) = (ctx.now, ctx.rules.rate);
    let of_segment = |motion: &Segment| (motion.ground(now.after(1)) - motion.ground(now)) * rate.hz() as f32;
    let velocity = match entity {
        EntityRef::Player(id) => {
            ctx.players.and_then(|players| players.last_move(id)).map(|it| it.velocity(now, rate))
        }
        EntityRef::Npc(id, _) => ctx.env.others.get(id).map(|ghost| of_segment(&ghost.motion)),
    };
    velocity.unwrap_or_default()
}

/// Where the NPC last saw an entity that has just gone out of sight.
pub fn last_seen_position(ctx: &ThinkCtx, info: &TargetInfo) -> Vec3 {
    let last_move = info.entity.player().and_then(|id| ctx.players?.last_move(id));
    let before = last_move
        .filter(|it| it.is_recent(ctx.now, ctx.rules.rate))
        .map(|it| ctx.env.nav.player_feet(it.from.truncate(), it.from.z));
    let stood_at = ctx.npc().motion.position(Tick(ctx.now.0.saturating_sub(1)));
    before.filter(|&before| ctx.env.nav.sees(stood_at, before)).unwrap_or(info.position)
}

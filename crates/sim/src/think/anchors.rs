//! Where an anchor is: the places that a brain can name.

use throng_spatial::{Area, Rect, Vec3};

use crate::defs::anchor::Anchor;
use crate::defs::name_hash::NameHash;
use crate::defs::variable::Value;
use crate::think::context::ThinkCtx;
use crate::think::hearing::heard_noise;
use crate::think::home::{home_position, spawn_position};
use crate::think::variables::read_variable;

/// The anchor's place. `None` while that is unknown.
pub fn anchor_position(ctx: &ThinkCtx, anchor: Anchor) -> Option<Vec3> {
    let nav = &ctx.env.nav;
    match anchor {
        Anchor::Itself => Some(ctx.place()),
        Anchor::Target => ctx.target_place(),
        Anchor::Home => Some(home_position(ctx)),
        Anchor::Leader => Some(ctx.leader_place()),
        Anchor::Variable(_) | Anchor::World(_) => match anchor_value(ctx, anchor)? {
            Value::Place(point) => point.map(|point| nav.place_under(point)),
            value => {
                let player = ctx.players?.get(value.entity()?)?;
                (player.space == ctx.env.shape.space)
                    .then(|| nav.place_under(player.position.extend(player.height_m)))
            }
        },
        Anchor::Area(name_hash) => find_area(ctx, name_hash).map(|area| middle_of(ctx, area)),
        Anchor::Point(point) => Some(nav.place_under(point)),
        Anchor::Spawn => Some(spawn_position(ctx)),
        Anchor::LastSeen => ctx.target_place().or(ctx.npc().brain.as_ref()?.last_seen),
        Anchor::Noise => heard_noise(ctx).map(|noise| noise.position),
        Anchor::Nearest(faction) => nearest_npc(ctx, faction),
    }
}

/// The value of the variable or the world fact that the anchor names.
fn anchor_value(ctx: &ThinkCtx, anchor: Anchor) -> Option<Value> {
    match anchor {
        Anchor::Variable(index) => Some(read_variable(ctx, index)),
        Anchor::World(index) => Some(ctx.env.world_values[usize::from(index)]),
        _ => None,
    }
}

/// Whether the anchor is a place that belongs to the world, rather than to a body or an event.
pub fn is_fixed_place(ctx: &ThinkCtx, anchor: Anchor) -> bool {
    matches!(anchor, Anchor::Area(_) | Anchor::Point(_) | Anchor::Spawn)
        || matches!(anchor_value(ctx, anchor), Some(Value::Place(_)))
}

/// Whether the anchor can move without waking the NPC.
#[inline]
pub fn moves_unnoticed(ctx: &ThinkCtx, anchor: Anchor) -> bool {
    matches!(anchor, Anchor::Nearest(_)) || anchor_value(ctx, anchor).and_then(Value::entity).is_some()
}

pub fn find_area(ctx: &ThinkCtx, name_hash: NameHash) -> Option<Area> {
    ctx.rules.maps[usize::from(ctx.env.shape.map)].area(name_hash)
}

/// The place in the middle of an area, on one of its floors if there is one.
pub fn middle_of(ctx: &ThinkCtx, area: Area) -> Vec3 {
    let on_floor = ctx.walker().place_in(area, area.rect.centre());
    on_floor.unwrap_or_else(|| ctx.env.nav.place_under(area.centre()))
}

fn nearest_npc(ctx: &ThinkCtx, faction: u8) -> Option<Vec3> {
    let (sight_m, mut nearest) = (ctx.sight_m(), None);
    ctx.env.others.query(Rect::around(ctx.position, sight_m), |ghost| {
        let (archetype, position) = (
            &ctx.rules.archetypes[usize::from(ghost.archetype)],
            ctx.env.nav.place_of(ghost.motion.position(ctx.now)),
        );
        let rank = (position.distance(ctx.place()), ghost.id);
        if archetype.faction == faction
            && archetype.projectile.is_none()
            && ghost.health > 0.0
            && ghost.id != ctx.npc().id
            && nearest.map_or(rank.0 <= sight_m, |(best, _)| rank < best)
        {
            nearest = Some((rank, position));
        }
    });
    nearest.map(|(_, position)| position)
}

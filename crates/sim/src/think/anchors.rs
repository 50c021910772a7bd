//! Where an anchor is: the places that a brain can name.

use throng_spatial::{Rect, Vec2};

use crate::defs::anchor::Anchor;
use crate::defs::name_hash::NameHash;
use crate::defs::variable::Value;
use crate::think::context::ThinkCtx;
use crate::think::hearing::heard_noise;
use crate::think::home::{home_position, spawn_position};
use crate::think::variables::read_variable;

/// `None` while the position is unknown.
pub fn anchor_position(ctx: &ThinkCtx, anchor: Anchor) -> Option<Vec2> {
    match anchor {
        Anchor::Itself => Some(ctx.position),
        Anchor::Target => ctx.target_position(),
        Anchor::Home => Some(home_position(ctx)),
        Anchor::Leader => Some(ctx.leader().motion.ground(ctx.now)),
        Anchor::Variable(_) | Anchor::World(_) => match anchor_value(ctx, anchor)? {
            Value::Place(place) => place,
            value => {
                let player = ctx.players?.get(value.entity()?)?;
                (player.space == ctx.env.shape.space).then_some(player.position)
            }
        },
        Anchor::Area(name_hash) => find_area(ctx, name_hash).map(|area| area.min.midpoint(area.max)),
        Anchor::Point(point) => Some(point),
        Anchor::Spawn => Some(spawn_position(ctx)),
        Anchor::LastSeen => ctx.target_position().or(ctx.npc().brain.as_ref()?.last_seen),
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

pub fn find_area(ctx: &ThinkCtx, name_hash: NameHash) -> Option<Rect> {
    ctx.rules.maps[usize::from(ctx.env.shape.map)].area(name_hash)
}

fn nearest_npc(ctx: &ThinkCtx, faction: u8) -> Option<Vec2> {
    let (sight_m, mut nearest) = (ctx.sight_m(), None);
    ctx.env.others.query(Rect::around(ctx.position, sight_m), |ghost| {
        let (archetype, position) =
            (&ctx.rules.archetypes[usize::from(ghost.archetype)], ghost.motion.ground(ctx.now));
        let rank = (position.distance(ctx.position), ghost.id);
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

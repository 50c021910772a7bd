//! Shaped attacks: aiming a shape, hitting whoever is inside, and shapes that linger.

use smallvec::SmallVec;
use throng_spatial::{AimedShape, Shape};

use crate::defs::ability::{Ability, Linger, Shaped};
use crate::state::shapes::{Aim, LingeringShape};
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::dash::aim_dash;
use crate::think::facing::direction_to;
use crate::think::hits::help_member;
use crate::think::perception::npc_info;
use crate::think::reach::reach_m;
use crate::think::victims::{is_inside, strike, victims_in};

/// The aim that a shaped ability would have if it began now. `None` if the NPC has no room for the ability's dash.
pub fn aim_at(ctx: &ThinkCtx, ability: &Ability, shaped: Shaped, victim: &TargetInfo) -> Option<Aim> {
    let direction = direction_to(ctx, victim.position.truncate()).unwrap_or(ctx.npc().facing_direction());
    let length_m = reach_m(ctx.rules, ctx.archetype, ability.range_m, victim) - victim.radius_m;
    let (shape, origin) = match shaped.shape {
        Shape::Cone { angle, .. } => (Shape::Cone { length_m, angle }, ctx.feet()),
        Shape::Line { width_m, .. } => (Shape::Line { length_m, width_m }, ctx.feet()),
        circle @ Shape::Circle { .. } => (circle, victim.position),
    };
    let aim = Aim { area: AimedShape { shape, origin, direction }, starts_at: ctx.now, dash: None };
    match shaped.dash {
        Some(dash) => aim_dash(ctx, ability, dash, aim, victim),
        None => Some(aim),
    }
}

/// Hits every enemy inside the shape, or helps every member of the group if the shape is helpful.
pub fn strike_area(ctx: &mut ThinkCtx, ability: &Ability, area: &AimedShape) {
    if ability.has_helpful_shape() {
        let members = ctx.members().iter().enumerate();
        let inside = members.filter(|(_, npc)| npc.is_alive() && is_inside(ctx, area, &npc_info(ctx, npc)));
        let inside: SmallVec<[usize; 8]> = inside.map(|(member, _)| member).collect();
        inside.into_iter().for_each(|member| help_member(ctx, ability, member));
    } else {
        let from = area.origin.truncate();
        victims_in(ctx, area).into_iter().for_each(|victim| strike(ctx, ability, victim, from));
    }
}

/// Leaves the shape of an ability that has just landed on the ground.
pub fn start_lingering(ctx: &mut ThinkCtx, ability: &Ability, linger: Linger, aim: &Aim) {
    let (now, lingering) = (ctx.now, &mut ctx.combat_mut().lingering);
    if lingering.len() >= LingeringShape::LIMIT {
        lingering.remove(0);
    }
    lingering.push(LingeringShape {
        ability: ability.name_hash,
        area: aim.area,
        starts_at: aim.starts_at,
        landed_at: now,
        next_hit_at: now.after(linger.every_ticks),
        ends_at: now.after(linger.ticks),
    });
}

/// Hits with each lingering shape that is due, and removes the shapes that have ended. A stun stops neither.
#[inline]
pub fn update_lingering_shapes(ctx: &mut ThinkCtx) {
    for index in (0..ctx.combat_mut().lingering.len()).rev() {
        let (now, shape) = (ctx.now, ctx.combat_mut().lingering[index]);
        // A push may have changed the ability.
        let ability = ctx.archetype.ability(shape.ability);
        match ability.and_then(|ability| Some((ability, ability.shaped?.linger?))) {
            Some((ability, linger)) if now < shape.ends_at => {
                if now >= shape.next_hit_at {
                    let next_at = shape.next_hit_at.after(linger.every_ticks);
                    ctx.combat_mut().lingering[index].next_hit_at = next_at.max(now.after(1));
                    strike_area(ctx, ability, &shape.area);
                }
            }
            _ => {
                ctx.combat_mut().lingering.remove(index);
                ctx.mark_changed();
            }
        }
    }
}

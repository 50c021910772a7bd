//! Whom an ability hits when it lands.

use smallvec::SmallVec;
use throng_spatial::{AimedShape, Rect, Vec2, Vec3};

use crate::defs::ability::Ability;
use crate::state::ids::EntityRef;
use crate::think::acquisition::visit_enemy_npcs;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::hits::hurt;
use crate::think::perception::{TargetLookup, is_on_same_level, locate, player_info};
use crate::think::reach::{REACH_SLACK_M, reach_m};
use crate::think::threat::extend_group_aggro;

/// The most victims of one use of an ability.
const MAX_VICTIMS: usize = 64;

/// In order of id.
pub type Victims = SmallVec<[EntityRef; 4]>;

/// Each opponent that is known to the region, with its threat.
pub fn known_opponents(ctx: &ThinkCtx) -> impl Iterator<Item = (f32, TargetInfo)> {
    let threats = ctx.combat().into_iter().flat_map(|combat| &combat.threats);
    threats.filter_map(|threat| match locate(ctx, threat.entity, threat.since) {
        TargetLookup::Known(info) => Some((threat.amount, info)),
        TargetLookup::Unknown | TargetLookup::Gone | TargetLookup::Dead => None,
    })
}

/// The entities that an ability with no shape hurts when it lands: `victim`, and the opponents and enemy players in its
/// radius.
pub fn find_victims(ctx: &ThinkCtx, ability: &Ability, victim: TargetInfo) -> Victims {
    let (chosen, radius_m) =
        (ability.selector.is_hostile().then_some(victim.entity), victim.radius_m + ability.radius_m);
    if ability.radius_m == 0.0 {
        return chosen.into_iter().collect();
    }
    let is_hit = |body: &TargetInfo| {
        Some(body.entity) != chosen && is_within_strike(ctx, victim.position, radius_m, body)
    };
    let mut victims = enemies_in(ctx, Rect::around(victim.position.truncate(), radius_m), false, is_hit);
    victims.truncate(MAX_VICTIMS - chosen.iter().len());
    victims.extend(chosen);
    victims.sort_unstable();
    victims
}

/// The opponents and enemy players that `is_hit` accepts, and the enemy NPCs too if `with_npcs`. `bounds` must touch
/// every body that could be hit.
fn enemies_in(
    ctx: &ThinkCtx,
    bounds: Rect,
    with_npcs: bool,
    is_hit: impl Fn(&TargetInfo) -> bool,
) -> Victims {
    let (owner, mut opponents, mut others) = (ctx.npc().owner(ctx.rules), Victims::new(), Victims::new());
    opponents.extend(known_opponents(ctx).filter(|(_, info)| is_hit(info)).map(|(_, info)| info.entity));
    let mut consider = |info: TargetInfo| {
        if !opponents.contains(&info.entity) && is_hit(&info) {
            others.push(info.entity);
        }
    };
    if let Some(players) = ctx.players {
        players.query(bounds.padded(players.widest_box_m()), |player| {
            if player.space == ctx.env.shape.space
                && Some(player.id) != owner
                && ctx.rules.is_enemy(ctx.archetype.faction, player.faction)
            {
                consider(player_info(ctx, player));
            }
        });
    }
    if with_npcs && ctx.npc().looks_for_npcs(ctx.rules) {
        visit_enemy_npcs(ctx, bounds.padded(ctx.env.widest_radius_m), |info, _| consider(info));
    }
    // At the limit, opponents come first.
    others.sort_unstable();
    opponents.extend(others);
    opponents.truncate(MAX_VICTIMS);
    opponents.sort_unstable();
    opponents
}

/// Whether an area attack that extends `extent_m` from `origin` can reach a body.
pub fn is_within_strike(ctx: &ThinkCtx, origin: Vec3, extent_m: f32, body: &TargetInfo) -> bool {
    let is_caster_shown = body.position.distance(ctx.feet())
        <= reach_m(ctx.rules, ctx.archetype, f32::INFINITY, body) + REACH_SLACK_M;
    ctx.env.nav.can_strike(origin, body.position, extent_m + body.radius_m)
        && is_on_same_level(ctx, body.position)
        && is_caster_shown
}

/// Whether a body touches the shape, with no wall between the body and the shape's origin.
pub fn is_inside(ctx: &ThinkCtx, area: &AimedShape, body: &TargetInfo) -> bool {
    area.distance_m(body.position.truncate()) <= body.radius_m
        && is_within_strike(ctx, area.origin, area.shape.extent_m(), body)
}

pub fn victims_in(ctx: &ThinkCtx, area: &AimedShape) -> Victims {
    enemies_in(ctx, area.bounds(), true, |body| is_inside(ctx, area, body))
}

pub fn strike(ctx: &mut ThinkCtx, ability: &Ability, victim: EntityRef, from: Vec2) {
    extend_group_aggro(ctx, victim);
    hurt(ctx, ability, victim, from);
}

//! Aiming: an ability's range, its chosen victim, and the others that it hits.

use smallvec::SmallVec;
use throng_spatial::{Rect, Vec2, Vec3};

use crate::defs::ability::{Ability, TargetSelector};
use crate::rng::RngStream;
use crate::state::ids::EntityRef;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::perception::{
    TargetLookup, has_line_between, has_line_to, is_on_same_level, locate, npc_info, player_info,
};

/// The most victims of one use of an ability.
const MAX_VICTIMS: usize = 64;

#[inline]
pub fn is_beyond_range(ability: &Ability, from: Vec2, to: Vec3) -> bool {
    to.truncate().distance_squared(from) > ability.range_m * ability.range_m
}

#[inline]
pub fn is_in_range(ctx: &ThinkCtx, ability: &Ability, position: Vec3) -> bool {
    !is_beyond_range(ability, ctx.position, position)
        && position.truncate().distance_squared(ctx.position) >= ability.min_range_m * ability.min_range_m
        && is_on_same_level(ctx, position)
}

/// The victim that the ability would be used on now, if any.
pub fn choose_victim(ctx: &ThinkCtx, ability: &Ability) -> Option<TargetInfo> {
    let reaches =
        |info: &TargetInfo| is_in_range(ctx, ability, info.position) && has_line_to(ctx, info.position);
    let opponents = || known_opponents(ctx).filter(|(_, info)| reaches(info));
    let distance = |info: &TargetInfo| info.position.truncate().distance(ctx.position);
    let least = |measure: &dyn Fn(f32, &TargetInfo) -> f32| {
        let measured = opponents().map(|(threat, info)| (measure(threat, &info), info));
        measured.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, info)| info)
    };
    match ability.selector {
        TargetSelector::Target => ctx
            .target
            .filter(|target| target.in_sight && is_in_range(ctx, ability, target.info.position))
            .map(|target| target.info),
        TargetSelector::Second => least(&|threat, info| {
            if Some(info.entity) == ctx.npc().target() { f32::INFINITY } else { -threat }
        }),
        TargetSelector::Nearest => least(&|_, info| distance(info)),
        TargetSelector::Farthest => least(&|_, info| -distance(info)),
        TargetSelector::Weakest => least(&|_, info| info.health),
        TargetSelector::Random => {
            let count = opponents().count().max(1) as u64;
            opponents().nth(ctx.rng(RngStream::Targeting).below(count) as usize).map(|(_, info)| info)
        }
        TargetSelector::Itself => {
            let is_near = |(_, info): (f32, TargetInfo)| distance(&info) <= ability.radius_m;
            let is_worthwhile = (ability.radius_m == 0.0 || known_opponents(ctx).any(is_near))
                && (ability.heal == 0.0 || ctx.npc().health < ctx.archetype.health);
            is_worthwhile.then(|| npc_info(ctx, ctx.npc()))
        }
        TargetSelector::Ally => {
            let living = ctx.members().iter().filter(|npc| npc.is_alive()).map(|npc| npc_info(ctx, npc));
            let hurt = living.filter(|info| info.health < 1.0 && reaches(info));
            hurt.min_by(|a, b| a.health.total_cmp(&b.health))
        }
    }
}

/// Each opponent that is known to the region, with its threat.
fn known_opponents(ctx: &ThinkCtx) -> impl Iterator<Item = (f32, TargetInfo)> {
    let threats = ctx.combat().into_iter().flat_map(|combat| &combat.threats);
    threats.filter_map(|threat| match locate(ctx, threat.entity, threat.since) {
        TargetLookup::Known(info) => Some((threat.amount, info)),
        TargetLookup::Unknown | TargetLookup::Gone | TargetLookup::Dead => None,
    })
}

/// The entities that an ability hurts when it lands: `victim`, and the opponents and enemy players in its radius.
pub fn find_victims(ctx: &ThinkCtx, ability: &Ability, victim: TargetInfo) -> SmallVec<[EntityRef; 4]> {
    let mut victims: SmallVec<_> =
        ability.selector.is_hostile().then_some(victim.entity).into_iter().collect();
    if ability.radius_m == 0.0 {
        return victims;
    }
    let (centre, owner) = (victim.position, ctx.npc().owner(ctx.rules));
    let mut consider = |info: TargetInfo| {
        if info.position.truncate().distance(centre.truncate()) <= ability.radius_m
            && victims.len() < MAX_VICTIMS
            && !victims.contains(&info.entity)
            && is_on_same_level(ctx, info.position)
            && has_line_between(ctx, centre, info.position)
        {
            victims.push(info.entity);
        }
    };
    known_opponents(ctx).for_each(|(_, info)| consider(info));
    ctx.players.into_iter().for_each(|players| {
        players.query(Rect::around(centre.truncate(), ability.radius_m), |player| {
            if player.space == ctx.env.shape.space
                && Some(player.id) != owner
                && ctx.rules.is_enemy(ctx.archetype.faction, player.faction)
            {
                consider(player_info(ctx, player));
            }
        });
    });
    victims.sort_unstable();
    victims
}

/// Whether the target is in sight, and within the range of the main ability.
pub fn is_target_in_range(ctx: &ThinkCtx) -> bool {
    let both = ctx.target.zip(ctx.archetype.main_ability());
    both.is_some_and(|(target, ability)| target.in_sight && is_in_range(ctx, ability, target.info.position))
}

/// Infinite with no target.
pub fn target_distance_m(ctx: &ThinkCtx) -> f32 {
    ctx.target_position().map_or(f32::INFINITY, |position| position.distance(ctx.position))
}

//! Aiming: an ability's chosen victim, and the others that it hits.

use smallvec::SmallVec;
use throng_spatial::Rect;

use crate::defs::ability::{Ability, TargetSelector};
use crate::rng::RngStream;
use crate::state::ids::EntityRef;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::perception::{TargetLookup, is_on_same_level, locate, npc_info, player_info};
use crate::think::reach::{REACH_SLACK_M, can_begin_on, reach_m};

/// The most victims of one use of an ability.
const MAX_VICTIMS: usize = 64;

/// The victim that the ability would be used on now, if any.
pub fn choose_victim(ctx: &ThinkCtx, ability: &Ability) -> Option<TargetInfo> {
    let reaches = |info: &TargetInfo| can_begin_on(ctx, ability, info);
    let opponents = || known_opponents(ctx).filter(|(_, info)| reaches(info));
    let distance = |info: &TargetInfo| info.position.truncate().distance(ctx.position);
    let least = |measure: &dyn Fn(f32, &TargetInfo) -> f32| {
        let measured = opponents().map(|(threat, info)| (measure(threat, &info), info));
        measured.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, info)| info)
    };
    match ability.selector {
        TargetSelector::Target => {
            ctx.target.filter(|target| target.in_sight && reaches(&target.info)).map(|target| target.info)
        }
        TargetSelector::Second => least(&|threat, info| {
            if Some(info.entity) == ctx.npc().target() { f32::INFINITY } else { -threat }
        }),
        TargetSelector::Nearest => least(&|_, info| distance(info)),
        TargetSelector::Farthest => least(&|_, info| -distance(info)),
        TargetSelector::Weakest => least(&|_, info| info.health),
        TargetSelector::Random => {
            let count = opponents().count().max(1) as u64;
            opponents()
                .nth(ctx.rng(RngStream::Targeting).keyed(ability.name_hash.0).below(count) as usize)
                .map(|(_, info)| info)
        }
        TargetSelector::Itself => {
            let is_near =
                |(_, info): (f32, TargetInfo)| is_in_blast(ctx, ability, &npc_info(ctx, ctx.npc()), &info);
            let is_worthwhile = (ability.radius_m == 0.0 || known_opponents(ctx).any(is_near))
                && (ability.heal == 0.0 || ctx.npc().health < ctx.full_health());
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
        if victims.len() < MAX_VICTIMS
            && !victims.contains(&info.entity)
            && is_in_blast(ctx, ability, &victim, &info)
        {
            victims.push(info.entity);
        }
    };
    known_opponents(ctx).for_each(|(_, info)| consider(info));
    ctx.players.into_iter().for_each(|players| {
        players.query(
            Rect::around(centre.truncate(), ability.radius_m + victim.radius_m + players.widest_box_m()),
            |player| {
                if player.space == ctx.env.shape.space
                    && Some(player.id) != owner
                    && ctx.rules.is_enemy(ctx.archetype.faction, player.faction)
                {
                    consider(player_info(ctx, player));
                }
            },
        );
    });
    victims.sort_unstable();
    victims
}

/// Whether the ability's radius round the body of `centre` reaches `other`.
fn is_in_blast(ctx: &ThinkCtx, ability: &Ability, centre: &TargetInfo, other: &TargetInfo) -> bool {
    let is_caster_shown = other.position.distance(ctx.feet())
        <= reach_m(ctx.rules, ctx.archetype, f32::INFINITY, other) + REACH_SLACK_M;
    ctx.env.nav.can_strike(
        centre.position,
        other.position,
        centre.radius_m + ability.radius_m + other.radius_m,
    ) && is_on_same_level(ctx, other.position)
        && is_caster_shown
}

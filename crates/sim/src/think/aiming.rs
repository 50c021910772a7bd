//! Chooses an ability's victim.

use crate::defs::ability::{Ability, TargetSelector};
use crate::defs::modifier::{ModifierChange, Stacking};
use crate::rng::RngStream;
use crate::state::npc::Npc;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::facing::can_turn_to;
use crate::think::perception::npc_info;
use crate::think::reach::can_begin_on;
use crate::think::shapes::aim_at;
use crate::think::victims::{is_inside, is_within_strike, known_opponents};

/// The victim that the ability would be used on now, if any.
pub fn choose_victim(ctx: &ThinkCtx, ability: &Ability) -> Option<TargetInfo> {
    let reaches = |info: &TargetInfo| {
        can_begin_on(ctx, ability, info)
            && (!ability.selector.is_hostile() || can_turn_to(ctx, ability, info))
            && ability.shaped.is_none_or(|shaped| aim_at(ctx, ability, shaped, info).is_some())
    };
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
            let itself = npc_info(ctx, ctx.npc());
            let aim = ability.shaped.and_then(|shaped| aim_at(ctx, ability, shaped, &itself));
            let is_hit = |(_, info): (f32, TargetInfo)| match &aim {
                Some(aim) => is_inside(ctx, &aim.area, &info),
                None => is_within_strike(ctx, itself.position, itself.radius_m + ability.radius_m, &info),
            };
            let is_worthwhile = if ability.hits_opponents() {
                known_opponents(ctx).any(is_hit) && (ability.heal == 0.0 || itself.health < 1.0)
            } else {
                ability.heal == 0.0 && !ability.effects.is_empty()
                    || would_help(ctx, ability, ctx.npc()).unwrap_or(true)
            };
            is_worthwhile.then_some(itself)
        }
        TargetSelector::Ally => {
            let needy = ctx.members().iter().filter(|npc| npc.is_alive());
            let needy = needy.map(|npc| (npc, npc_info(ctx, npc)));
            let needy = needy.filter(|(npc, info)| {
                would_help(ctx, ability, npc).unwrap_or(info.health < 1.0) && reaches(info)
            });
            // Among the unhurt, a caster helps the others before itself.
            let rank = |info: &TargetInfo| (info.health, info.entity == ctx.npc().entity_ref());
            needy
                .map(|(_, info)| info)
                .reduce(|best, info| if rank(&info) < rank(&best) { info } else { best })
        }
    }
}

/// Whether the ability's healing, or else its modifiers, would change a member of the group. `None` if it has neither.
fn would_help(ctx: &ThinkCtx, ability: &Ability, npc: &Npc) -> Option<bool> {
    let changes = |change: &ModifierChange| match *change {
        ModifierChange::Apply { modifier, .. } => match ctx.rules.modifiers[usize::from(modifier)].stacking {
            Stacking::Strongest(room) => npc.stack_count(ctx.rules, modifier) < room,
            Stacking::PerSource => {
                let source = Some(ctx.npc().entity_ref());
                !npc.modifier_stacks()
                    .iter()
                    .any(|stack| (stack.modifier, stack.source) == (modifier, source))
            }
        },
        ModifierChange::Remove(modifier) => npc.stack_count(ctx.rules, modifier) > 0,
    };
    if ability.heal > 0.0 {
        Some(npc.health < npc.full_health(npc.archetype(ctx.rules)))
    } else {
        (!ability.modifiers.is_empty()).then(|| ability.modifiers.iter().any(changes))
    }
}

//! Calls for help, which alert idle groups of the caller's faction.

use throng_spatial::Rect;

use crate::defs::archetype::Archetype;
use crate::defs::task::Stance;
use crate::output::{HelpCall, Output};
use crate::state::ids::EntityRef;
use crate::store::players::Players;
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::engagement::HELP_CALL_EVERY_S;
use crate::think::perception::{TargetLookup, floors_apart_m, has_line_to, locate};
use crate::think::reachability::{is_worth_attacking, request_access};
use crate::think::threat::alert;

/// A call for help reaches no NPC that is more than this above or below the caller.
const SAME_FLOOR_M: f32 = 2.5;

/// Answers this tick's calls, local and from ghosts, in order of the caller's id.
pub fn answer_help_calls(env: &Env, population: &mut Population, out: &mut Output, players: &Players) {
    let mut calls = std::mem::take(&mut out.help_calls);
    // Twice the rate of local calls, because a ghost's first call is not sent at once as a local call is.
    if !env.ghosts.all().is_empty()
        && env.now.0.is_multiple_of(env.rules.rate.ticks(HELP_CALL_EVERY_S / 2.0).into())
    {
        calls.extend(env.ghosts.all().iter().filter_map(|(ghost, _)| {
            let Archetype { help_m: range_m, faction, .. } =
                env.rules.archetypes[usize::from(ghost.archetype)];
            let against = ghost.target.filter(|_| ghost.calls_for_help)?;
            Some(HelpCall {
                caller: ghost.id,
                from: ghost.motion.position(env.now),
                range_m,
                faction,
                against,
            })
        }));
    }
    calls.sort_by_key(|call| call.caller);
    calls.iter().for_each(|call| answer_help_call(env, population, out, players, call));
}

/// Alerts each group of the caller's faction that has an idle member in range and in sight of the call.
fn answer_help_call(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    players: &Players,
    call: &HelpCall,
) {
    let (rules, now) = (&*env.rules, env.now);
    let mut slots = population.query(now, Rect::around(call.from.truncate(), call.range_m));
    // The first member that can come alerts its group, so the order must not depend on the index's history.
    slots.sort_unstable();
    for slot in slots {
        let npc = &population.npcs[slot];
        let is_free = npc.is_alive()
            && npc.combat.as_ref().is_none_or(|combat| !combat.engaged && !combat.newly_alerted)
            && npc.stance(rules) != Stance::Returning
            && npc.owner(rules).is_none()
            && npc.archetype(rules).faction == call.faction
            && npc.archetype(rules).help_m > 0.0
            && env.nav.place_of(npc.motion.position(now)).distance(env.nav.place_of(call.from))
                <= call.range_m;
        if is_free {
            let ctx = &mut ThinkCtx::at(env, population, out, slot);
            ctx.players = Some(players);
            if floors_apart_m(ctx, call.from) <= SAME_FLOOR_M
                && has_line_to(ctx, call.from)
                && can_come(ctx, call.against)
            {
                alert(ctx, call.against, now.after(1));
                let fights = ctx.members_mut().iter_mut().filter_map(|npc| npc.combat.as_mut());
                fights.for_each(|combat| combat.is_helper |= !combat.engaged);
            }
            let changed = ctx.changed_slots();
            changed.for_each(|slot| population.update_slot_sets(rules, slot));
        }
    }
}

/// Whether the NPC can get at the caller's opponent. If that takes a search, the NPC answers the next call.
fn can_come(ctx: &mut ThinkCtx, opponent: EntityRef) -> bool {
    match locate(ctx, opponent, ctx.now) {
        TargetLookup::Known(enemy) => is_worth_attacking(ctx, &enemy).unwrap_or_else(|| {
            request_access(ctx, &enemy);
            false
        }),
        TargetLookup::Unknown => true,
        TargetLookup::Dead | TargetLookup::Gone => false,
    }
}

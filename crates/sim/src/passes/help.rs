//! Calls for help, which alert idle groups of the caller's faction.

use throng_spatial::Rect;

use crate::defs::archetype::Archetype;
use crate::defs::task::Stance;
use crate::output::Output;
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::engagement::{HELP_CALL_EVERY_S, HelpCall};
use crate::think::perception::{floors_apart_m, has_line_to};
use crate::think::threat::alert;

/// A call for help reaches no NPC that is more than this above or below the caller.
const SAME_FLOOR_M: f32 = 2.5;

/// Lets this region's NPCs answer the ghosts' calls for help.
pub fn answer_ghost_help_calls(env: &Env, population: &mut Population, out: &mut Output) {
    // Twice the rate of local calls, because a ghost's first call is not sent at once as a local call is.
    if !env.now.0.is_multiple_of(env.rules.rate.ticks(HELP_CALL_EVERY_S / 2.0).into()) {
        return;
    }
    for (ghost, _) in env.ghosts.all() {
        if let Some(against) = ghost.target.filter(|_| ghost.calls_for_help) {
            let Archetype { help_m: range_m, faction, .. } =
                env.rules.archetypes[usize::from(ghost.archetype)];
            let call = HelpCall { from: ghost.motion.position(env.now), range_m, faction, against };
            answer_help_call(env, population, out, &call);
        }
    }
}

/// Alerts each group of the caller's faction that has an idle member in range and in sight of the call.
pub fn answer_help_call(env: &Env, population: &mut Population, out: &mut Output, call: &HelpCall) {
    let (rules, now) = (&*env.rules, env.now);
    for slot in population.query(now, Rect::around(call.from.truncate(), call.range_m)) {
        let npc = &population.npcs[slot];
        let is_free = npc.is_alive()
            && npc.combat.as_ref().is_none_or(|combat| !combat.engaged && !combat.newly_alerted)
            && npc.stance(rules) != Stance::Returning
            && npc.owner(rules).is_none()
            && npc.archetype(rules).faction == call.faction
            && npc.archetype(rules).help_m > 0.0
            && npc.motion.ground(now).distance(call.from.truncate()) <= call.range_m;
        let ctx = &mut ThinkCtx::new(env, population, out, slot);
        if is_free && floors_apart_m(ctx, call.from) <= SAME_FLOOR_M && has_line_to(ctx, call.from) {
            alert(ctx, call.against, now.after(1));
            for combat in ctx.members_mut().iter_mut().filter_map(|npc| npc.combat.as_mut()) {
                combat.is_helper |= !combat.engaged;
            }
        }
    }
}

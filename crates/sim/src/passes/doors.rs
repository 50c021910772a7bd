//! Opens and shuts doors, and tells the NPCs that this affects.

use throng_spatial::Rect;

use crate::output::Output;
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::flight::start_flight;
use crate::think::home::is_cut_off_from_home;
use crate::think::leash::schedule_return;
use crate::think::locomotion::repair_path;
use crate::think::with_npc;

pub fn move_door(env: &mut Env, population: &mut Population, out: &mut Output, name: &str, open: bool) {
    let slots = if open { 0..population.npcs.len() } else { 0..0 };
    let is_cut_off = |slot: &usize| {
        let npc = &population.npcs[*slot];
        population.is_present(*slot)
            && npc.is_alive()
            && !npc.is_engaged()
            && is_cut_off_from_home(&ThinkCtx::at(env, population, out, *slot))
    };
    let cut_off: Vec<usize> = slots.filter(is_cut_off).collect();
    let Some(doorway) = env.nav.set_door(name, open) else { return };
    population.wake_times.iter_mut().for_each(|wake_time| wake_time.invalidate_chase());
    if !open {
        repair_paths(env, population, out, doorway);
    }
    for slot in cut_off {
        with_npc(env, population, out, slot, |ctx| {
            schedule_return(ctx);
            if let Some(return_at) = ctx.combat().and_then(|combat| combat.return_at) {
                ctx.mark_unsaved();
                ctx.wake_by(return_at);
            }
        });
    }
}

/// Finds new paths for the NPCs whose paths a shut door blocks.
fn repair_paths(env: &Env, population: &mut Population, out: &mut Output, doorway: Rect) {
    for slot in 0..population.npcs.len() {
        let npc = &population.npcs[slot];
        let (archetype, position) = (npc.archetype(&env.rules), npc.motion.ground(env.now));
        let corners = npc.path.iter().flat_map(|path| &path.corners);
        let span = Rect::new(position, position).including(npc.motion.to().truncate());
        let span = corners.fold(span, |span, corner| span.including(corner.at.truncate()));
        if npc.is_alive() && span.padded(archetype.radius_m).overlaps(doorway) && population.is_present(slot)
        {
            let ctx = &mut ThinkCtx::at(env, population, out, slot);
            if archetype.projectile.is_some() { start_flight(ctx) } else { repair_path(ctx) }
        }
    }
}

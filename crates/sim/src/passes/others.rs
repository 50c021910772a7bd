//! Copies what this tick's thinks may see of other groups.

use throng_spatial::Rect;

use crate::state::ids::EntityRef;
use crate::store::ghosts::Ghost;
use crate::store::population::Population;
use crate::store::slot_set::SlotSet;
use crate::think::context::Env;

/// Only an NPC in `cross_group` reads other groups: its opponents, the victim of its order, and, if it looks for enemy
/// NPCs, everything in sight or in its shapes.
pub fn copy_other_npcs(env: &mut Env, population: &mut Population) {
    if population.cross_group.is_empty() && env.others.is_empty() {
        return;
    }
    let (rules, now, mut wanted) = (&*env.rules, env.now, SlotSet::default());
    let slots: Vec<_> =
        population.cross_group.slots().map(|slot| (population.group_of(slot), slot)).collect();
    for members in slots.chunk_by(|a, b| a.0 == b.0) {
        // A think can wake the other members of its group, so one due member is enough.
        if population.group(members[0].0).1.iter().all(|npc| npc.wake_at > now) {
            continue;
        }
        let mut in_sight = None::<Rect>;
        for npc in members.iter().map(|&(_, slot)| &population.npcs[slot]) {
            let threats = npc.combat.iter().flat_map(|combat| &combat.threats).map(|threat| threat.entity);
            for opponent in threats.chain(npc.ordered_victim()) {
                if let EntityRef::Npc(id, _) = opponent
                    && let Some(slot) = population.find_present(id)
                {
                    wanted.set(slot, true);
                }
            }
            if npc.looks_for_npcs(rules) {
                let shapes = npc.combat.iter().flat_map(|combat| combat.shapes());
                let shapes = shapes.map(|shape| shape.bounds().padded(env.widest_radius_m));
                for around in shapes.chain([Rect::around(npc.motion.ground(now), npc.notice_m(rules))]) {
                    in_sight = Some(in_sight.unwrap_or(around).including(around.min).including(around.max));
                }
            }
        }
        in_sight
            .into_iter()
            .flat_map(|area| population.query(now, area))
            .for_each(|slot| wanted.set(slot, true));
    }
    let local = wanted.slots().map(|slot| population.ghost_of(rules, slot));
    let remote = env
        .ghosts
        .all()
        .iter()
        .map(|&(ghost, _)| ghost)
        .filter(|it| population.find_present(it.id).is_none());
    env.others.replace(local.chain(remote), now);
}

/// Copies of the NPCs in `area` as they are now, whether local or a neighbour's, in no particular order.
pub fn npcs_in(env: &Env, population: &mut Population, area: Rect) -> Vec<Ghost> {
    let slots = population.query(env.now, area);
    let mut copies: Vec<_> = slots.into_iter().map(|slot| population.ghost_of(&env.rules, slot)).collect();
    env.ghosts
        .query(area, |ghost| copies.extend(population.find_present(ghost.id).is_none().then_some(*ghost)));
    copies
}

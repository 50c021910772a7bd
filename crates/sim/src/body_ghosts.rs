//! The ghosts that keep bodies of different regions from walking through each other.

use smallvec::SmallVec;
use throng_spatial::{IVec2, Rect, RegionId, Tick};

use crate::store::ghosts::Ghost;
use crate::store::population::{GroupKey, GroupStatus, Population};
use crate::think::context::Env;

/// How long before two bodies of different regions could meet each region needs the ghost of the other.
const BODY_LEAD_S: f32 = 0.3;

fn is_solid(env: &Env, ghost: &Ghost) -> bool {
    env.rules.archetypes[usize::from(ghost.archetype)].is_solid
}

fn blocking_ghosts(env: &Env) -> impl Iterator<Item = &Ghost> {
    let ghosts = env.ghosts.all().iter().map(|(ghost, _)| ghost);
    ghosts.filter(|ghost| is_solid(env, ghost) || ghost.intent.is_travelling)
}

/// Whether any body in or near the region can block another.
pub fn has_blockers(env: &Env, population: &Population) -> bool {
    !population.crowd.is_empty() || blocking_ghosts(env).next().is_some()
}

/// Whether the NPC's group has been handed off, or soon will be. The notice lets a third region send its bodies in time.
pub fn is_leaving(env: &Env, population: &Population, slot: usize, now: Tick) -> bool {
    let key = population.group_of(slot);
    let (entry, (group, members)) = (population.entry(key), population.group(key));
    let is_outside_at = |tick| !env.territory.contains(group.anchor(members).ground(tick));
    entry.status == GroupStatus::Departed
        || entry.may_be_outside
            && (is_outside_at(now) || is_outside_at(now.after(env.rules.rate.ticks(BODY_LEAD_S))))
}

/// Adds the NPCs that may block a neighbour's NPCs, or be blocked by them.
///
/// One NPC from each cell of a crowd is sent unprompted, and the others only to a region that has sent a ghost from near that
/// cell. So the traffic grows with the line along which two regions' crowds meet, and not with their size. The bodies near a
/// leaving NPC go to every region nearby, since the NPC's new region needs them on its first tick.
pub fn export_bodies<R: Iterator<Item = RegionId>>(
    env: &Env,
    population: &mut Population,
    now: Tick,
    mut near: impl FnMut(Rect) -> R,
    exports: &mut Vec<(RegionId, usize)>,
) {
    if !has_blockers(env, population) {
        return;
    }
    let bodies = env.rules.archetypes.iter().filter(|archetype| archetype.projectile.is_none());
    let widest_m = bodies.map(|archetype| archetype.radius_m).fold(0.0, f32::max);
    let cell_m = 2.0 * (widest_m + env.top_speed.metres_per_second() * BODY_LEAD_S).max(1.0);
    // A group that has been handed off is sent too, since its new region does not send it yet.
    let slots = population.crowd_and_bystanders(
        now,
        blocking_ghosts(env).map(|ghost| Rect::around(ghost.motion.ground(now), 2.0 * cell_m)),
    );
    let mut cells: Vec<_> = (slots.into_iter().map(|slot| (&population.npcs[slot], slot)))
        .filter(|(npc, _)| npc.has_body(&env.rules))
        .map(|(npc, slot)| {
            let cell = (npc.motion.ground(now) / cell_m).floor().as_ivec2().to_array();
            (
                cell,
                !npc.archetype(&env.rules).is_solid,
                !npc.is_in_crowd(npc.archetype(&env.rules)),
                npc.id,
                slot,
            )
        })
        .collect();
    cells.sort_unstable();
    let leaving = cells.iter().map(|it| it.4).filter(|&slot| is_leaving(env, population, slot, now));
    let leaving: Vec<_> = leaving.map(|slot| population.npcs[slot].motion.ground(now)).collect();
    for members in cells.chunk_by(|a, b| a.0 == b.0) {
        let (cell, _, is_bystander, _, first) = members[0];
        let corner = IVec2::from(cell).as_vec2() * cell_m;
        let around = Rect::new(corner, corner + cell_m).padded(2.0 * cell_m);
        if !is_bystander {
            exports.extend(near(around).map(|region| (region, first)));
        }
        let mut regions = SmallVec::<[RegionId; 4]>::new();
        let mut is_near_handoff = leaving.iter().any(|&position| around.contains(position));
        env.ghosts.query_with_regions(around, |ghost, region| {
            is_near_handoff |= ghost.is_leaving;
            if (!is_bystander || is_solid(env, ghost)) && !regions.contains(&region) {
                regions.push(region);
            }
        });
        if is_near_handoff {
            regions.extend(near(around));
        }
        exports.extend(
            regions.into_iter().flat_map(|region| members.iter().map(move |member| (region, member.4))),
        );
    }
}

/// Keeps the members of a group that region `to` has accepted as ghosts, if they can block a body here or be blocked.
pub fn keep_departed_bodies(env: &mut Env, population: &Population, key: GroupKey, to: RegionId) {
    let has_blockers = has_blockers(env, population);
    let rules = &*env.rules;
    let slots = population.entry(key).slots().filter(|&slot| {
        let npc = &population.npcs[slot];
        npc.has_body(rules) && (has_blockers || npc.is_in_crowd(npc.archetype(rules)))
    });
    let ghosts = slots.map(|slot| Ghost { is_leaving: true, ..population.ghost_of(rules, slot) });
    env.ghosts.keep_through_handoff(to, ghosts, env.now, rules.rate);
}

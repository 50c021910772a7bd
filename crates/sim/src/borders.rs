//! Region borders: finding the groups to hand off, and exporting ghosts to neighbouring regions.

use std::collections::BTreeMap;

use throng_spatial::{Rect, RegionId, Segment, Tick, Vec2};

use crate::body_ghosts::{export_bodies, has_blockers, is_leaving};
use crate::defs::archetype::Archetype;
use crate::nav::is_within;
use crate::output::{HandoffCandidate, Output};
use crate::state::group::Group;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::store::ghosts::Ghost;
use crate::store::population::{GroupStatus, Population};
use crate::think::avoidance::STACKED_SHARE;
use crate::think::context::Env;

pub struct BorderScan {
    /// Contains the territory and every NPC that is not hidden.
    pub bounds: Rect,
    /// In order of group id.
    pub candidates: Vec<HandoffCandidate>,
}

/// Allows for how far two NPCs can approach each other while their ghosts are in transit.
const LEAD_M: f32 = 8.0;
/// How far ahead of a projectile, in flight time, its region needs ghosts.
const PROJECTILE_LEAD_S: f32 = 0.6;
/// How long before it stops an NPC on a route is sent to the regions that may have NPCs at that place.
const STOPPING_LEAD_S: f32 = 0.5;
/// How often a region sends the NPCs that stand at or beyond its border, so that none stays on another region's NPC.
const STANDING_EVERY_S: f32 = 1.5;

impl Archetype {
    /// The distance within which other NPCs can matter to an NPC of this archetype.
    fn interest_m(&self, is_pet: bool) -> f32 {
        let flight_m = self.projectile.map_or(0.0, |_| self.run.metres_per_second() * PROJECTILE_LEAD_S);

        LEAD_M
            + flight_m
            + self.max_sight_m.max(self.ability_extent_m()).max(self.help_m).max(if is_pet {
                self.defence_m()
            } else {
                0.0
            })
    }
}

/// Finds the handoff candidates. It reads only groups whose segments reach outside, so a quiet region costs little.
pub fn scan_borders(env: &Env, population: &mut Population, out: &mut Output, now: Tick) -> BorderScan {
    let mut scan =
        BorderScan { bounds: env.territory, candidates: std::mem::take(&mut out.teleport_handoffs) };
    scan.candidates.retain(|candidate| population.entry(candidate.group).status == GroupStatus::Present);
    let mut outside_groups = std::mem::take(&mut out.outside_groups);
    outside_groups.retain(|&key| {
        let may_be_outside = population.entry(key).status != GroupStatus::Removed
            && env.reaches_outside(population.group(key));
        population.entry_mut(key).may_be_outside = may_be_outside;
        may_be_outside
    });
    for &key in &outside_groups {
        let (group, members) = population.group(key);
        for npc in members.iter().filter(|npc| !npc.hidden) {
            scan.bounds = scan.bounds.including(npc.motion.ground(now));
        }
        let anchor = group.anchor(members).ground(now);
        if population.entry(key).status == GroupStatus::Present && !env.territory.contains(anchor) {
            scan.candidates.push(HandoffCandidate {
                group: key,
                space: env.shape.space,
                anchor: anchor.extend(0.0),
                is_teleport: false,
            });
        }
    }
    out.outside_groups = outside_groups;
    scan.candidates.sort_by_key(|candidate| population.group(candidate.group).0.id);
    scan.candidates.dedup_by_key(|candidate| candidate.group);
    scan
}

/// A copy of a pet's group, standing at its owner's position with its threats cleared.
pub fn teleported_group(
    env: &Env,
    population: &Population,
    candidate: &HandoffCandidate,
    now: Tick,
) -> (Group, Vec<Npc>) {
    let (group, members) = population.group(candidate.group);
    let terrain =
        &env.rules.maps.get(candidate.space.0 as usize).map_or(env.nav.terrain(), |map| &map.terrain);
    let home = Segment::standing(
        candidate.anchor.with_z(terrain.floor_m(candidate.anchor)),
        group.home.speed(),
        now,
    );
    let mut members = members.to_vec();
    for npc in &mut members {
        (npc.motion, npc.path) = (home, None);
        npc.extras.iter_mut().for_each(|extras| (extras.own_home, extras.crossing) = (None, None));
        npc.extras.iter_mut().for_each(|extras| extras.crowd = Default::default());
        npc.combat.iter_mut().for_each(|combat| combat.clear_threats());
        npc.mark_outdated();
    }
    (Group { home, ..group.clone() }, members)
}

/// The ghosts to send to each neighbour. `near` lists the regions whose NPCs may stand in a box.
///
/// Only NPCs in `cross_group`, and NPCs that stop on a route or to watch a player, are sent unprompted on every tick. A
/// neighbour replies with the NPCs that stand near those, so that traffic grows with the amount of fighting and not with the
/// population.
pub fn export_ghosts<R: Iterator<Item = RegionId>>(
    env: &Env,
    population: &mut Population,
    now: Tick,
    mut near: impl FnMut(Rect) -> R,
) -> BTreeMap<RegionId, Vec<Ghost>> {
    let mut exports = Vec::<(RegionId, usize)>::new();
    for slot in population.cross_group.slots() {
        let npc = &population.npcs[slot];
        let aura_m = env.rules.auras_in(npc.auras(&env.rules)).map(|aura| LEAD_M + aura.radius_m);
        let interest_m = npc.archetype(&env.rules).interest_m(npc.owner(&env.rules).is_some());
        let around = Rect::around(npc.motion.ground(now), aura_m.fold(interest_m, f32::max));
        exports.extend(near(around).map(|region| (region, slot)));
        // An opponent's region needs this NPC's ghost, however far away the opponent is.
        let opponents =
            npc.combat.iter().flat_map(|combat| &combat.threats).filter_map(|threat| match threat.entity {
                EntityRef::Npc(id, _) => env.ghosts.get(id),
                EntityRef::Player(_) => None,
            });
        exports.extend(opponents.map(|&(_, region)| (region, slot)));
    }
    // Groups on one route stop at the same places, and an NPC that watches a player stands for long. So those of different
    // regions must know of each other to stand apart.
    let soon = now.after(env.rules.rate.ticks(STOPPING_LEAD_S));
    for slot in population.long_stops.slots().filter(|&slot| population.npcs[slot].motion.arrival() <= soon) {
        let around = Rect::around(population.npcs[slot].motion.to().truncate(), env.widest_box_m);
        exports.extend(near(around).map(|region| (region, slot)));
    }
    for (ghost, from) in env.ghosts.all().iter().copied() {
        let archetype = &env.rules.archetypes[usize::from(ghost.archetype)];
        let scans_for_npcs = archetype.scans_npcs || archetype.projectile.is_some() || ghost.owner.is_some();
        let around = Rect::around(ghost.motion.ground(now), archetype.interest_m(ghost.owner.is_some()));
        if let Some(EntityRef::Npc(id, _)) = ghost.target {
            exports.extend(population.find_present(id).map(|slot| (from, slot)));
        }
        if scans_for_npcs && ghost.health > 0.0 {
            exports.extend(population.query(now, around).into_iter().map(|slot| (from, slot)));
        }
    }
    export_standing(env, population, now, &mut near, &mut exports);
    export_bodies(env, population, now, near, &mut exports);
    exports.sort_unstable();
    exports.dedup();
    let (mut by_region, has_blockers) = (BTreeMap::<_, Vec<_>>::new(), has_blockers(env, population));
    for (region, slot) in exports.into_iter().filter(|&(region, _)| region != env.shape.id) {
        let is_leaving = has_blockers && is_leaving(env, population, slot, now);
        by_region
            .entry(region)
            .or_default()
            .push(Ghost { is_leaving, ..population.ghost_of(&env.rules, slot) });
    }
    by_region
}

/// Whether an NPC stands, and relies on the placement pass to keep it off other bodies.
pub fn may_be_stacked(archetype: &Archetype, motion: &Segment, now: Tick) -> bool {
    archetype.keeps_apart && !archetype.is_solid && now >= motion.arrival()
}

fn is_standing_check_due(env: &Env, now: Tick) -> bool {
    (now.0 + u64::from(env.shape.id.0)).is_multiple_of(env.rules.rate.ticks(STANDING_EVERY_S).into())
}

/// The part of the region in which an NPC can be stacked only with one that is outside its own region.
fn interior(env: &Env) -> Rect {
    env.shape.rect.padded(-env.widest_radius_m)
}

/// The slot of each standing NPC that is nearly on top of a standing ghost, with that ghost and its region.
pub fn stacked_with_ghosts(env: &Env, population: &mut Population) -> Vec<(usize, Ghost, RegionId)> {
    let (rules, now, mut stacked) = (&*env.rules, env.now, Vec::new());
    for &(ghost, from) in env.ghosts.all() {
        let kind = &rules.archetypes[usize::from(ghost.archetype)];
        // A fighter's ghost comes on every tick, and need not be checked so often.
        let is_due = ghost.target.is_none() || is_standing_check_due(env, now);
        if !(is_due && ghost.health > 0.0 && may_be_stacked(kind, &ghost.motion, now))
            || population.find_present(ghost.id).is_some()
        {
            continue;
        }
        let feet = ghost.motion.to();
        for slot in population.query(now, Rect::around(feet.truncate(), env.widest_radius_m)) {
            let (npc, archetype) = (&population.npcs[slot], population.npcs[slot].archetype(rules));
            let within_m = STACKED_SHARE * (archetype.radius_m + kind.radius_m);
            if npc.is_alive()
                && npc.detour().is_none()
                && may_be_stacked(archetype, &npc.motion, now)
                && is_within(env.nav.place_of(npc.motion.to()), env.nav.place_of(feet), within_m)
            {
                stacked.push((slot, ghost, from));
            }
        }
    }
    stacked
}

/// Now and then adds the NPCs that stand outside the region's [`interior`]. Answers such a ghost with any NPC of the interior
/// that it stands on.
fn export_standing<R: Iterator<Item = RegionId>>(
    env: &Env,
    population: &mut Population,
    now: Tick,
    mut near: impl FnMut(Rect) -> R,
    exports: &mut Vec<(RegionId, usize)>,
) {
    if !env.avoidance.is_needed {
        return;
    }
    let (own, inner, map) = (env.shape.rect, interior(env), env.nav.bounds());
    for (slot, _, from) in stacked_with_ghosts(env, population) {
        exports.extend(inner.contains(population.npcs[slot].motion.ground(now)).then_some((from, slot)));
    }
    if !is_standing_check_due(env, now) {
        return;
    }
    let strips = [
        (own.min.x > map.min.x).then(|| Rect::new(map.min, Vec2::new(inner.min.x, map.max.y))),
        (own.min.y > map.min.y).then(|| Rect::new(map.min, Vec2::new(map.max.x, inner.min.y))),
        (own.max.x < map.max.x).then(|| Rect::new(Vec2::new(inner.max.x, map.min.y), map.max)),
        (own.max.y < map.max.y).then(|| Rect::new(Vec2::new(map.min.x, inner.max.y), map.max)),
    ];
    for strip in strips.into_iter().flatten() {
        for slot in population.query(now, strip) {
            let npc = &population.npcs[slot];
            if npc.is_alive() && may_be_stacked(npc.archetype(&env.rules), &npc.motion, now) {
                let around = Rect::around(npc.motion.to().truncate(), env.widest_radius_m);
                exports.extend(near(around).map(|region| (region, slot)));
            }
        }
    }
}

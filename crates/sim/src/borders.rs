//! Region borders: finding the groups to hand off, and exporting ghosts to neighbouring regions.

use std::collections::{BTreeMap, BTreeSet};

use throng_spatial::{PlayerId, Rect, RegionId, Segment, SpaceId, Tick, Vec2};

use crate::store::population::GroupStatus;
use crate::think::ThinkCtx;
use crate::think::engagement::{HELP_CALL_EVERY_S, HelpCall};
use crate::{Archetype, EntityRef, Ghost, Group, GroupKey, Npc, OrderKind, Rules, Simulation, Slot};

pub struct BorderScan {
    /// Contains the territory and every NPC that is not hidden.
    pub bounds: Rect,
    /// In order of group id.
    pub candidates: Vec<HandoffCandidate>,
}

/// A group that belongs in the region that contains `anchor`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HandoffCandidate {
    pub group: GroupKey,
    pub space: SpaceId,
    pub anchor: Vec2,
    /// The group is not at `anchor` yet, and must be sent as [`Simulation::teleported_group`] returns it.
    pub is_teleport: bool,
}

/// The segment that decides a group's region: its leader's, or its home once all members are dead.
fn anchor<'a>(group: &'a Group, members: &'a [Npc]) -> &'a Segment {
    let leader = &members[usize::from(group.leader)];
    if leader.is_alive() { &leader.motion } else { &group.home }
}

impl Simulation {
    /// Finds the handoff candidates. It reads only groups whose segments reach outside, so a quiet region costs little.
    pub fn scan_borders(&mut self, now: Tick) -> BorderScan {
        let mut scan =
            BorderScan { bounds: self.territory, candidates: std::mem::take(&mut self.teleport_handoffs) };
        scan.candidates.retain(|candidate| self.is_present(candidate.group));
        let mut outside_groups = std::mem::take(&mut self.outside_groups);
        outside_groups.retain(|&key| {
            let may_be_outside =
                self.population.entry(key).status != GroupStatus::Removed && self.touches_outside(key);
            self.population.entry_mut(key).may_be_outside = may_be_outside;
            may_be_outside
        });
        for &key in &outside_groups {
            let (group, members) = self.group(key);
            for npc in members.iter().filter(|npc| !npc.hidden) {
                scan.bounds = scan.bounds.including(npc.motion.ground(now));
            }
            let anchor = anchor(group, members).ground(now);
            if self.is_present(key) && !self.territory.contains(anchor) {
                scan.candidates.push(HandoffCandidate {
                    group: key,
                    space: self.shape.space,
                    anchor,
                    is_teleport: false,
                });
            }
        }
        self.outside_groups = outside_groups;
        scan.candidates.sort_by_key(|candidate| self.group(candidate.group).0.id);
        scan.candidates.dedup_by_key(|candidate| candidate.group);
        scan
    }

    /// A copy of a pet's group, standing at its owner's position with its threats cleared.
    pub fn teleported_group(&self, candidate: &HandoffCandidate, now: Tick) -> (Group, Vec<Npc>) {
        let (group, members) = self.group(candidate.group);
        let terrain =
            &self.rules.maps.get(candidate.space.0 as usize).map_or(&self.terrain, |map| &map.terrain);
        let home = Segment::standing(
            candidate.anchor.extend(terrain.height(candidate.anchor)),
            group.home.speed(),
            now,
        );
        let mut members = members.to_vec();
        for npc in &mut members {
            (npc.motion, npc.path) = (home, None);
            npc.combat.iter_mut().for_each(|combat| combat.clear_threats());
            npc.mark_outdated();
        }
        (Group { home, ..group.clone() }, members)
    }

    pub(crate) fn within_territory(&self, motion: &Segment) -> bool {
        self.territory.contains(motion.from().truncate()) & self.territory.contains(motion.to().truncate())
    }

    pub(crate) fn touches_outside(&self, key: GroupKey) -> bool {
        let (group, members) = self.group(key);
        let visible = members.iter().filter(|npc| !npc.hidden).map(|npc| &npc.motion);
        visible.chain([anchor(group, members)]).any(|motion| !self.within_territory(motion))
    }

    pub(crate) fn mark_maybe_outside(&mut self, key: GroupKey) {
        if !std::mem::replace(&mut self.population.entry_mut(key).may_be_outside, true) {
            self.outside_groups.push(key);
        }
    }
}

impl ThinkCtx<'_> {
    /// Teleports a member that is too far from its leader, so that a group and its region's bounds cannot grow without
    /// limit.
    pub fn keep_within_reach(&mut self) {
        let leader = self.sim.population.npcs[self.leader_slot()].motion.ground(self.now);
        if leader.distance_squared(self.position) > self.rules.reach_m * self.rules.reach_m {
            self.end_order(crate::OrderResult::Unreachable);
            let place = leader + self.npc().offset.clamp_length_max(self.rules.reach_m / 2.0);
            self.jump_to(self.sim.terrain.walk_towards(leader, place, self.archetype.radius_m));
            self.step_out_of_walls();
        }
    }
}

/// Ghosts that are not renewed go after this long.
const STALE_S: f32 = 1.0;
/// Allows for how far two NPCs can approach each other while their ghosts are in transit.
const LEAD_M: f32 = 8.0;
/// How far ahead of a projectile, in flight time, its region needs ghosts.
const PROJECTILE_LEAD_S: f32 = 0.6;

impl Archetype {
    /// The distance within which other NPCs can matter to an NPC of this archetype.
    fn interest_m(&self) -> f32 {
        let flight_m = self.projectile.map_or(0.0, |_| self.run.metres_per_second() * PROJECTILE_LEAD_S);
        let range_m = self.abilities.iter().map(|ability| ability.range_m).fold(0.0, f32::max);
        LEAD_M + flight_m + self.sight_m.max(range_m).max(self.help_m)
    }
}

impl Simulation {
    /// Replaces all the ghosts from region `from`. Their archetype indexes must be valid under these rules.
    pub fn receive_ghosts(&mut self, now: Tick, from: RegionId, ghosts: Vec<Ghost>) {
        self.ghosts.receive(from, ghosts, now.after(self.rules.rate.ticks(STALE_S)));
    }

    /// The ghosts to send to each neighbour. `near` lists the regions whose NPCs may stand in a box.
    ///
    /// Only NPCs in `cross_group` are sent unprompted. A neighbour replies with the NPCs that stand near those, so the
    /// traffic grows with the amount of fighting and not with the population.
    pub fn ghosts_for_neighbours<R: Iterator<Item = RegionId>>(
        &mut self,
        now: Tick,
        mut near: impl FnMut(Rect) -> R,
    ) -> BTreeMap<RegionId, Vec<Ghost>> {
        let mut exports = BTreeSet::<(RegionId, Slot)>::new();
        for slot in self.cross_group.slots() {
            let npc = &self.population.npcs[slot];
            let around = Rect::around(npc.motion.ground(now), npc.archetype(&self.rules).interest_m());
            exports.extend(near(around).map(|region| (region, slot as Slot)));
            // An opponent's region needs this NPC's ghost, however far away the opponent is.
            let opponents = npc.combat.iter().flat_map(|combat| &combat.threats).filter_map(|threat| {
                match threat.entity {
                    EntityRef::Npc(id, _) => self.ghosts.get(id),
                    EntityRef::Player(_) => None,
                }
            });
            exports.extend(opponents.map(|&(_, region)| (region, slot as Slot)));
        }
        for (ghost, from) in self.ghosts.all().to_vec() {
            let archetype = &self.rules.archetypes[usize::from(ghost.archetype)];
            let scans_for_npcs =
                archetype.hunts_npcs || archetype.projectile.is_some() || ghost.owner.is_some();
            let around = Rect::around(ghost.motion.ground(now), archetype.interest_m());
            if let Some(EntityRef::Npc(id, _)) = ghost.target {
                exports.extend(self.find(id).map(|slot| (from, slot)));
            }
            if scans_for_npcs && ghost.health > 0.0 {
                self.query(now, around, around, |slot, _| _ = exports.insert((from, slot)));
            }
        }
        let mut by_region = BTreeMap::<_, Vec<_>>::new();
        for (region, slot) in exports {
            if region != self.shape.id && self.is_present(self.group_of(slot)) {
                by_region.entry(region).or_default().push(self.ghost_of(slot));
            }
        }
        by_region
    }

    pub(crate) fn ghost_of(&self, slot: Slot) -> Ghost {
        let (npc, rules) = (self.npc(slot), &*self.rules);
        Ghost {
            id: npc.id,
            life: npc.life,
            generation: self.group(self.group_of(slot)).0.generation,
            archetype: npc.archetype,
            motion: npc.motion,
            health: npc.health / npc.archetype(rules).health,
            owner: npc.owner(rules),
            // An NPC ordered to attack across a border is not engaged yet. Naming its target brings the target's ghost.
            target: npc.target().filter(|_| npc.is_engaged() || npc.order_kind().is_some()),
            calls_for_help: npc.calls_for_help(rules),
            evading: npc.is_evading(),
        }
    }

    /// Lets this region's NPCs answer the ghosts' calls for help.
    pub(crate) fn answer_ghost_help_calls(&mut self, rules: &Rules, now: Tick) {
        // Twice the rate of local calls, because a ghost's first call is not sent at once as a local call is.
        let period = u64::from(rules.rate.ticks(HELP_CALL_EVERY_S / 2.0));
        let calls = self.ghosts.all().iter().filter_map(|(ghost, _)| {
            let archetype = &rules.archetypes[usize::from(ghost.archetype)];
            let against = ghost.target.filter(|_| ghost.calls_for_help && now.0.is_multiple_of(period))?;
            let (from, range_m) = (ghost.motion.position(now), archetype.help_m);
            Some(HelpCall { from, range_m, faction: archetype.faction, against })
        });
        for call in calls.collect::<Vec<_>>() {
            self.answer_help_call(rules, now, &call);
        }
    }

    /// The sorted ids of the players that the region needs at any distance: pets' owners, and players to be followed.
    pub fn followed_players(&self) -> Vec<PlayerId> {
        let followed = |npc: &Npc| match npc.order_kind() {
            Some(OrderKind::Follow(player)) => [Some(player), npc.owner(&self.rules)],
            _ => [None, npc.owner(&self.rules)],
        };
        let all = self.cross_group.slots().flat_map(|slot| followed(&self.population.npcs[slot])).flatten();
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

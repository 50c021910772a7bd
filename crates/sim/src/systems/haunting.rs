//! Which NPCs a region shows its neighbours.
//!
//! Only the few that have dealings with other groups go out unasked. A neighbour answers with whatever stands
//! near those, so the traffic follows the fighting and not the population.

use std::collections::{BTreeMap, BTreeSet};

use throng_spatial::{PlayerId, Rect, RegionId, Tick};

use super::leash::{CALL_EVERY_S, Call};
use crate::{Archetype, Ghost, Instruction, Npc, Rules, Simulation, Slot, Who};

/// Ghosts that are not renewed go after this long.
const STALE_S: f32 = 1.0;
/// Covers how far two NPCs close on each other while word of them travels.
const LEAD_M: f32 = 8.0;
/// How far ahead of a projectile its region wants to know.
const PROJECTILE_LEAD_S: f32 = 0.6;

impl Archetype {
    /// How far from one of its kind another NPC may matter to it.
    fn interest_m(&self) -> f32 {
        let flight_m = self.projectile.map_or(0.0, |_| self.run.metres_per_second() * PROJECTILE_LEAD_S);
        let range_m = self.abilities.iter().map(|ability| ability.range_m).fold(0.0, f32::max);
        LEAD_M + flight_m + self.sight_m.max(range_m).max(self.help_m)
    }
}

impl Simulation {
    /// Replaces all that `from` said before. Their archetypes must be of these rules.
    pub fn hear_ghosts(&mut self, now: Tick, from: RegionId, ghosts: Vec<Ghost>) {
        self.ghosts.hear(from, ghosts, now.after(self.rules.rate.ticks(STALE_S)));
    }

    /// What each neighbour should be shown. `near` lists the regions whose NPCs may stand in a box.
    pub fn ghosts_for_neighbours<R: Iterator<Item = RegionId>>(
        &mut self,
        now: Tick,
        mut near: impl FnMut(Rect) -> R,
    ) -> BTreeMap<RegionId, Vec<Ghost>> {
        let mut shown = BTreeSet::<(RegionId, Slot)>::new();
        for slot in self.outgoing.slots() {
            let npc = &self.population.npcs[slot];
            let around = Rect::around(npc.motion.ground(now), npc.archetype(&self.rules).interest_m());
            shown.extend(near(around).map(|region| (region, slot as Slot)));
            // An opponent's region needs to hear of it, however far that has strayed.
            let opponents =
                npc.fight.iter().flat_map(|fight| &fight.threats).filter_map(|threat| match threat.who {
                    Who::Npc(id, _) => self.ghosts.get(id),
                    Who::Player(_) => None,
                });
            shown.extend(opponents.map(|&(_, region)| (region, slot as Slot)));
        }
        for (ghost, from) in self.ghosts.all().to_vec() {
            let archetype = &self.rules.archetypes[usize::from(ghost.archetype)];
            let looks_round = archetype.hunts || archetype.projectile.is_some() || ghost.owner.is_some();
            let around = Rect::around(ghost.motion.ground(now), archetype.interest_m());
            if let Some(Who::Npc(id, _)) = ghost.target {
                shown.extend(self.find(id).map(|slot| (from, slot)));
            }
            if looks_round && ghost.health > 0.0 {
                self.query(now, around, around, |slot, _| _ = shown.insert((from, slot)));
            }
        }
        let mut by_region = BTreeMap::<_, Vec<_>>::new();
        for (region, slot) in shown {
            if region != self.shape.id && self.is_present(self.group_of(slot)) {
                by_region.entry(region).or_default().push(self.ghost_of(slot));
            }
        }
        by_region
    }

    pub(super) fn ghost_of(&self, slot: Slot) -> Ghost {
        let (npc, rules) = (self.npc(slot), &*self.rules);
        Ghost {
            id: npc.id,
            life: npc.life,
            generation: self.group(self.group_of(slot)).0.generation,
            archetype: npc.archetype,
            motion: npc.motion,
            health: npc.health / npc.archetype(rules).health,
            owner: npc.owner(rules),
            // One that is told to attack across a border has yet to be shown its victim.
            target: npc.target().filter(|_| npc.is_engaged() || npc.instruction().is_some()),
            calls_for_help: npc.calls_for_help(rules),
            evading: npc.is_evading(),
        }
    }

    /// Has the NPCs here answer the calls of those next door.
    pub(super) fn answer_ghosts(&mut self, rules: &Rules, now: Tick) {
        // Twice as often as they call at home, since the first call has no special turn here.
        let period = u64::from(rules.rate.ticks(CALL_EVERY_S / 2.0));
        let calls = self.ghosts.all().iter().filter_map(|(ghost, _)| {
            let archetype = &rules.archetypes[usize::from(ghost.archetype)];
            let against = ghost.target.filter(|_| ghost.calls_for_help && now.0.is_multiple_of(period))?;
            let (from, range_m) = (ghost.motion.position(now), archetype.help_m);
            Some(Call { from, range_m, faction: archetype.faction, against })
        });
        for call in calls.collect::<Vec<_>>() {
            self.answer(rules, now, &call);
        }
    }

    /// The players that it needs to hear of wherever they are, in order: owners, and those to be followed.
    pub fn followed_players(&self) -> Vec<PlayerId> {
        let followed = |npc: &Npc| match npc.instruction() {
            Some(Instruction::Follow(player)) => [Some(player), npc.owner(&self.rules)],
            _ => [None, npc.owner(&self.rules)],
        };
        let all = self.outgoing.slots().flat_map(|slot| followed(&self.population.npcs[slot])).flatten();
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

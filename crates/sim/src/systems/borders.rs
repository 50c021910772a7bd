//! Which groups have left the region, and how far its NPCs reach.

use throng_spatial::{Rect, Segment, SpaceId, Tick, Vec2};

use super::think::Mind;
use crate::population::Residence;
use crate::{Group, GroupKey, Npc, Simulation};

pub struct Survey {
    /// Holds the territory and every NPC on show.
    pub bounds: Rect,
    /// In order of id.
    pub leavers: Vec<Leaver>,
}

/// A group that belongs in the region that holds `anchor`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leaver {
    pub group: GroupKey,
    pub space: SpaceId,
    pub anchor: Vec2,
    /// It is not there yet, and is to arrive as [`Simulation::moved`] has it.
    pub is_moved: bool,
}

/// A group belongs where its leader is, or its home once all are dead.
fn anchor<'a>(group: &'a Group, members: &'a [Npc]) -> &'a Segment {
    let leader = &members[usize::from(group.leader)];
    if leader.is_alive() { &leader.motion } else { &group.home }
}

impl Simulation {
    /// Looks only at the groups whose courses touch the outside, so it costs little in a quiet region.
    pub fn survey(&mut self, now: Tick) -> Survey {
        let mut survey = Survey { bounds: self.territory, leavers: std::mem::take(&mut self.emigrants) };
        survey.leavers.retain(|leaver| self.is_present(leaver.group));
        let mut strays = std::mem::take(&mut self.strays);
        strays.retain(|&key| {
            let straying =
                self.population.entry(key).residence != Residence::Removed && self.touches_outside(key);
            self.population.entry_mut(key).straying = straying;
            straying
        });
        for &key in &strays {
            let (group, members) = self.group(key);
            for npc in members.iter().filter(|npc| !npc.hidden) {
                survey.bounds = survey.bounds.including(npc.motion.ground(now));
            }
            let anchor = anchor(group, members).ground(now);
            if self.is_present(key) && !self.territory.contains(anchor) {
                survey.leavers.push(Leaver { group: key, space: self.shape.space, anchor, is_moved: false });
            }
        }
        self.strays = strays;
        survey.leavers.sort_by_key(|leaver| self.group(leaver.group).0.id);
        survey.leavers.dedup_by_key(|leaver| leaver.group);
        survey
    }

    /// A copy of a pet's group, standing at its owner's place and done with any fight.
    pub fn moved(&self, leaver: &Leaver, now: Tick) -> (Group, Vec<Npc>) {
        let (group, members) = self.group(leaver.group);
        let terrain = &self.rules.maps.get(leaver.space.0 as usize).map_or(&self.terrain, |map| &map.terrain);
        let home =
            Segment::standing(leaver.anchor.extend(terrain.height(leaver.anchor)), group.home.speed(), now);
        let mut members = members.to_vec();
        for npc in &mut members {
            (npc.motion, npc.way) = (home, None);
            npc.fight.iter_mut().for_each(|fight| fight.forget_opponents());
            npc.outdate();
        }
        (Group { home, ..group.clone() }, members)
    }

    pub(crate) fn within_territory(&self, motion: &Segment) -> bool {
        self.territory.contains(motion.from().truncate()) & self.territory.contains(motion.to().truncate())
    }

    pub(crate) fn touches_outside(&self, key: GroupKey) -> bool {
        let (group, members) = self.group(key);
        let shown = members.iter().filter(|npc| !npc.hidden).map(|npc| &npc.motion);
        shown.chain([anchor(group, members)]).any(|motion| !self.within_territory(motion))
    }

    pub(crate) fn mark_straying(&mut self, key: GroupKey) {
        if !std::mem::replace(&mut self.population.entry_mut(key).straying, true) {
            self.strays.push(key);
        }
    }
}

impl Mind<'_> {
    /// Keeps a group, and so its region's bounds, from stretching without limit.
    pub fn keep_within_reach(&mut self) {
        let leader = self.sim.population.npcs[self.leader_slot()].motion.ground(self.now);
        if leader.distance_squared(self.here) > self.rules.reach_m * self.rules.reach_m {
            self.end_errand(crate::Ending::Unreachable);
            let place = leader + self.npc().offset.clamp_length_max(self.rules.reach_m / 2.0);
            self.jump_to(self.sim.terrain.walk_towards(leader, place, self.archetype.radius_m));
            self.step_out_of_walls();
        }
    }
}

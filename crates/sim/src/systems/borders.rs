//! Which groups have left the region, and how far its NPCs reach.

use throng_spatial::{Rect, Segment, Tick, Vec2};

use super::think::Mind;
use crate::population::Residence;
use crate::{Group, GroupKey, Npc, Simulation};

pub struct Survey {
    /// Holds the territory and every NPC on show.
    pub bounds: Rect,
    /// The groups whose anchors are outside the territory, with where those are, in order of id.
    pub leavers: Vec<(GroupKey, Vec2)>,
}

/// A group belongs where its leader is, or its home once all are dead.
fn anchor<'a>(group: &'a Group, members: &'a [Npc]) -> &'a Segment {
    let leader = &members[usize::from(group.leader)];
    if leader.is_alive() { &leader.motion } else { &group.home }
}

impl Simulation {
    /// Looks only at the groups whose courses touch the outside, so it costs little in a quiet region.
    pub fn survey(&mut self, now: Tick) -> Survey {
        let mut survey = Survey { bounds: self.territory, leavers: Vec::new() };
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
                survey.leavers.push((key, anchor));
            }
        }
        self.strays = strays;
        survey.leavers.sort_by_key(|&(key, _)| self.group(key).0.id);
        survey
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
            self.jump_to(leader + self.npc().offset.clamp_length_max(self.rules.reach_m / 2.0));
        }
    }
}

//! The present groups whose spawners have a [`crate::SpawnPlan`], in the order in which they are reviewed.

use std::collections::BTreeSet;
use std::ops::Range;

use throng_spatial::NpcId;

use crate::rng::mix;

/// Each group has one of this many phases, from its id. So reviews are spread over ticks, and a handoff changes nothing.
const PHASES: u32 = 1 << 16;

#[derive(Default)]
pub struct PlannedGroups {
    by_phase: BTreeSet<(u32, NpcId)>,
    /// The groups that the region has to keep running for.
    busy: BTreeSet<NpcId>,
}

impl PlannedGroups {
    pub fn insert(&mut self, group: NpcId, is_busy: bool) {
        self.by_phase.insert((phase(group), group));
        self.set_busy(group, is_busy);
    }

    pub fn remove(&mut self, group: NpcId) {
        self.by_phase.remove(&(phase(group), group));
        self.busy.remove(&group);
    }

    pub fn set_busy(&mut self, group: NpcId, is_busy: bool) {
        _ = if is_busy { self.busy.insert(group) } else { self.busy.remove(&group) };
    }

    pub fn is_empty(&self) -> bool {
        self.by_phase.is_empty()
    }

    pub fn busy(&self) -> impl Iterator<Item = NpcId> {
        self.busy.iter().copied()
    }

    pub fn all(&self) -> impl Iterator<Item = NpcId> {
        self.by_phase.iter().map(|&(_, group)| group)
    }

    /// The groups whose turn comes in these ticks, if each has one turn in every `period` ticks.
    pub fn due(&self, ticks: Range<u64>, period: u32) -> impl Iterator<Item = NpcId> {
        ticks.take(period as usize).flat_map(move |tick| {
            let turn = (tick % u64::from(period)) as u32;
            let [from, to] = [turn, turn + 1].map(|turn| (turn * PHASES / period, NpcId(0)));
            self.by_phase.range(from..to).map(|&(_, group)| group)
        })
    }
}

fn phase(group: NpcId) -> u32 {
    mix(group.0) as u32 % PHASES
}

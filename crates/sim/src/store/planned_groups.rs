//! The present groups whose spawners have a [`crate::SpawnPlan`], in the order in which they are reviewed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use throng_spatial::NpcId;

use crate::defs::rules::Rules;
use crate::rng::mix;
use crate::state::group::Group;
use crate::state::npc::Npc;

/// Each group has one of this many phases, from its id. So reviews are spread over ticks, and a handoff changes nothing.
const PHASES: u32 = 1 << 16;

#[derive(Default)]
pub struct PlannedGroups {
    /// Every group that is not in `spare`.
    by_phase: BTreeSet<(u32, NpcId)>,
    /// The groups that the region has to keep running for.
    busy: BTreeSet<NpcId>,
    /// The spare groups, by their spawner's index and their number. They are never reviewed, and so cost no time.
    spare: BTreeMap<(u32, u32), NpcId>,
}

impl PlannedGroups {
    /// Adds a group whose spawner has a plan, or moves it to the sets that it now belongs in.
    pub fn update(&mut self, rules: &Rules, (group, members): (&Group, &[Npc])) {
        let Some(spawner) = group.spawner.filter(|_| group.plan(rules).is_some()) else { return };
        let (id, is_busy) = (group.id, group.needs_review(members, rules));
        _ = if is_busy { self.busy.insert(id) } else { self.busy.remove(&id) };
        if !is_busy && group.is_spare(members, rules) {
            self.by_phase.remove(&(phase(id), id));
            self.spare.insert((spawner, group.number), id);
        } else {
            self.by_phase.insert((phase(id), id));
            self.spare.remove(&(spawner, group.number));
        }
    }

    pub fn remove(&mut self, group: &Group) {
        self.by_phase.remove(&(phase(group.id), group.id));
        self.busy.remove(&group.id);
        group.spawner.into_iter().for_each(|spawner| _ = self.spare.remove(&(spawner, group.number)));
    }

    /// The spare groups of the spawner at this index, in order of number.
    pub fn spare(&self, spawner: u32) -> impl Iterator<Item = NpcId> {
        self.spare.range((spawner, 0)..=(spawner, u32::MAX)).map(|(_, &group)| group)
    }

    pub fn is_spare(&self, listed: (u32, u32)) -> bool {
        self.spare.contains_key(&listed)
    }

    /// Whether no group has to be reviewed.
    pub fn is_empty(&self) -> bool {
        self.by_phase.is_empty()
    }

    pub fn busy(&self) -> impl Iterator<Item = NpcId> {
        self.busy.iter().copied()
    }

    /// The groups that have to be reviewed.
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

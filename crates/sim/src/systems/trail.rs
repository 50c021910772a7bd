//! A region's latest decisions, kept only to be shown. Nothing in the run reads them.

use std::collections::VecDeque;

use throng_spatial::{NpcId, Tick};

use super::think::Mind;
use crate::{Decision, Machine, Rules, Status};

/// For all of a region's NPCs together.
const CAPACITY: usize = 1_024;

struct Entry {
    npc: NpcId,
    tick: Tick,
    archetype: u16,
    layer: u8,
    decision: Decision,
}

#[derive(Default)]
pub struct Trail(VecDeque<Entry>);

impl Trail {
    /// An NPC's decisions in words, with their ticks and layers, oldest first.
    pub fn of(&self, npc: NpcId, rules: &Rules) -> Vec<(Tick, usize, String)> {
        let told = self.0.iter().filter(|entry| entry.npc == npc).map(|entry| {
            let layer = usize::from(entry.layer);
            (
                entry.tick,
                layer,
                tell(rules.archetypes[usize::from(entry.archetype)].layer(layer), entry.decision),
            )
        });
        told.collect()
    }
}

fn tell(machine: &Machine, decision: Decision) -> String {
    match decision {
        Decision::Entered { state, because: None } => format!("entered {}", machine.state(state).name),
        Decision::Entered { state, because: Some(guard) } => {
            format!("entered {} because {}", machine.state(state).name, machine.guard(guard).text)
        }
        Decision::Started(activity) => format!("started {}", machine.task(activity.task).name),
        Decision::Ended(activity, status) => {
            let verb = match status {
                Status::Running => "halted",
                Status::Success => "finished",
                Status::Failure => "failed",
            };
            format!("{verb} {}", machine.task(activity.task).name)
        }
        Decision::Planned { goal: None, .. } => "dropped its plan".to_owned(),
        Decision::Planned { planner, goal: Some(goal) } => {
            format!(
                "planned for {}",
                machine.tables.planners[usize::from(planner)].goals[usize::from(goal)].name
            )
        }
    }
}

impl Mind<'_> {
    pub fn record(&mut self, layer: usize, decision: Decision) {
        let (npc, archetype) = (self.npc().id, self.npc().archetype);
        let trail = &mut self.sim.trail.0;
        if trail.len() == CAPACITY {
            trail.pop_front();
        }
        trail.push_back(Entry { npc, tick: self.now, archetype, layer: layer as u8, decision });
    }
}

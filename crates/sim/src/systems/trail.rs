//! A region's latest decisions, kept only to be shown. Nothing in the run reads them.

use std::collections::VecDeque;

use throng_spatial::{NpcId, Tick};

use super::think::Mind;
use crate::{Decision, Machine, Rules, StateIndex, Status};

/// For all of a region's NPCs together.
const CAPACITY: usize = 1_024;

struct Entry {
    npc: NpcId,
    tick: Tick,
    archetype: u16,
    layer: u8,
    decision: Note,
}

/// What is worth showing of a [`Decision`].
#[derive(Clone, Copy)]
enum Note {
    Entered { state: StateIndex, because: Option<u16> },
    Started { task: u16 },
    Ended { task: u16, status: Status },
    Planned { planner: u16, goal: Option<u8> },
}

const _: () = assert!(size_of::<Entry>() <= 32, "each of thousands of regions keeps a trail");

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

fn tell(machine: &Machine, decision: Note) -> String {
    match decision {
        Note::Entered { state, because: None } => format!("entered {}", machine.state(state).name),
        Note::Entered { state, because: Some(guard) } => {
            format!("entered {} because {}", machine.state(state).name, machine.guard(guard).text)
        }
        Note::Started { task } => format!("started {}", machine.task(task).name),
        Note::Ended { task, status } => {
            let verb = match status {
                Status::Running => "halted",
                Status::Success => "finished",
                Status::Failure => "failed",
            };
            format!("{verb} {}", machine.task(task).name)
        }
        Note::Planned { goal: None, .. } => "dropped its plan".to_owned(),
        Note::Planned { planner, goal: Some(goal) } => {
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
        let decision = match decision {
            Decision::Entered { state, because } => Note::Entered { state, because },
            Decision::Started(activity) => Note::Started { task: activity.task },
            Decision::Ended(activity, status) => Note::Ended { task: activity.task, status },
            Decision::Planned { planner, goal } => Note::Planned { planner, goal },
        };
        let trail = &mut self.sim.trail.0;
        if trail.len() == CAPACITY {
            trail.pop_front();
        }
        trail.push_back(Entry { npc, tick: self.now, archetype, layer: layer as u8, decision });
    }
}

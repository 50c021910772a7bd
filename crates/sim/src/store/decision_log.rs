//! A region's latest decisions, kept only for explanations. The simulation never reads them.

use std::collections::VecDeque;

use throng_spatial::{NpcId, Tick};

use crate::defs::machine::StateMachine;
use crate::defs::predicate::StateIndex;
use crate::defs::rules::Rules;
use crate::state::layer::{Decision, Status};
use crate::state::npc::Npc;

/// How many of the latest records are kept, for all of a region's NPCs together.
const CAPACITY: usize = 1_024;
const BLOCK_RECORDS: usize = 32;

struct DecisionRecord {
    npc: NpcId,
    tick: Tick,
    archetype: u16,
    layer: u8,
    decision: DecisionKind,
}

/// The part of a [`Decision`] that an explanation shows.
#[derive(Clone, Copy)]
enum DecisionKind {
    Entered { state: StateIndex },
    EnteredBecause { state: StateIndex, guard: u16 },
    Started { task: u16 },
    Ended { task: u16, status: Status },
    Planned { planner: u16, goal: u8 },
    DroppedPlan,
}

const _: () = assert!(size_of::<DecisionRecord>() <= 24, "each of thousands of regions keeps a decision log");

/// The records, oldest first, in blocks of one size. A single buffer that doubled would leave a third of its room unused.
#[derive(Default)]
pub struct DecisionLog(VecDeque<Vec<DecisionRecord>>);

impl DecisionLog {
    pub fn record(&mut self, npc: &Npc, tick: Tick, layer: usize, decision: Decision) {
        let decision = match decision {
            Decision::Entered { state, because: None } => DecisionKind::Entered { state },
            Decision::Entered { state, because: Some(guard) } => {
                DecisionKind::EnteredBecause { state, guard }
            }
            Decision::Started(running_task) => DecisionKind::Started { task: running_task.task },
            Decision::Ended(running_task, status) => DecisionKind::Ended { task: running_task.task, status },
            Decision::Planned { planner, goal: Some(goal) } => DecisionKind::Planned { planner, goal },
            Decision::Planned { goal: None, .. } => DecisionKind::DroppedPlan,
        };
        let record =
            DecisionRecord { npc: npc.id, tick, archetype: npc.archetype, layer: layer as u8, decision };
        if let Some(block) = self.0.back_mut().filter(|block| block.len() < BLOCK_RECORDS) {
            return block.push(record);
        }
        if self.0.len() > CAPACITY / BLOCK_RECORDS {
            self.0.pop_front();
        }
        let mut block = Vec::with_capacity(BLOCK_RECORDS);
        block.push(record);
        self.0.push_back(block);
    }

    /// An NPC's decisions in words, with their ticks and layers, oldest first.
    pub fn for_npc(&self, npc: NpcId, rules: &Rules) -> Vec<(Tick, usize, String)> {
        let excess = self.0.iter().map(Vec::len).sum::<usize>().saturating_sub(CAPACITY);
        let described = self.0.iter().flatten().skip(excess).filter(|entry| entry.npc == npc).map(|entry| {
            let layer = usize::from(entry.layer);
            (
                entry.tick,
                layer,
                describe(rules.archetypes[usize::from(entry.archetype)].layer(layer), entry.decision),
            )
        });
        described.collect()
    }
}

fn describe(machine: &StateMachine, decision: DecisionKind) -> String {
    match decision {
        DecisionKind::Entered { state } => format!("entered {}", machine.state(state).name),
        DecisionKind::EnteredBecause { state, guard } => {
            format!("entered {} because {}", machine.state(state).name, machine.guard(guard).text)
        }
        DecisionKind::Started { task } => format!("started {}", machine.task(task).name),
        DecisionKind::Ended { task, status } => {
            let verb = match status {
                Status::Running => "halted",
                Status::Success => "finished",
                Status::Failure => "failed",
            };
            format!("{verb} {}", machine.task(task).name)
        }
        DecisionKind::DroppedPlan => "dropped its plan".to_owned(),
        DecisionKind::Planned { planner, goal } => {
            format!(
                "planned for {}",
                machine.tables.planners[usize::from(planner)].goals[usize::from(goal)].name
            )
        }
    }
}

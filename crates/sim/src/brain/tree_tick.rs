//! One tick of a tree: what its nodes and its planners share.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, apply_assignments};
use crate::brain::predicates::evaluate_predicates;
use crate::brain::tasks::{begin_task, end_tasks};
use crate::defs::machine::StateMachine;
use crate::defs::predicate::PredicateBits;
use crate::defs::variable::Assignment;
use crate::state::layer::{LayerState, Status};

/// One tick of a state's tree.
pub struct TreeTick<'a, A> {
    pub layer: &'a mut LayerState,
    pub machine: &'a StateMachine,
    pub host: &'a mut A,
    pub bits: PredicateBits,
    pub due_at: Tick,
    /// Nothing has changed so far in this tick.
    pub steady: bool,
    pub skipped_task: Option<Status>,
    pub failed_chances_before: Vec<u16>,
}

impl<A: BrainHost> TreeTick<'_, A> {
    pub fn begin(&mut self, node: u16, task: u16) {
        begin_task(self.layer, self.machine, self.host, node, task);
        self.steady = false;
    }

    pub fn finish(&mut self, node: u16, task: u16, status: Status) {
        end_tasks(self.layer, self.host, node..node + 1, status);
        self.layer.failed_chances.clear();
        self.failed_chances_before.clear();
        self.assign(if status == Status::Success { &self.machine.task(task).assignments } else { &[] });
    }

    pub fn halt(&mut self, nodes: std::ops::Range<u16>) {
        end_tasks(self.layer, self.host, nodes, Status::Running);
        self.steady = false;
    }

    pub fn assign(&mut self, assignments: &[Assignment]) {
        self.steady = false;
        if !assignments.is_empty() {
            apply_assignments(self.host, assignments);
            let bits = evaluate_predicates(self.layer, self.machine, self.host);
            if std::mem::replace(&mut self.bits, bits) != bits {
                // Checks earlier in this tick saw the old values.
                self.wake_at(self.host.now().after(1));
            }
        }
    }

    pub fn allows(&self, guard: Option<u16>) -> bool {
        guard.is_none_or(|guard| self.machine.guard(guard).holds(self.bits))
    }

    pub fn counter(&mut self, counter: u16) -> &mut u64 {
        &mut self.layer.counters[usize::from(counter)]
    }

    pub fn wake_at(&mut self, tick: Tick) {
        self.due_at = self.due_at.min(tick);
    }
}

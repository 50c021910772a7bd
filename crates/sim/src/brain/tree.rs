//! Ticks the nodes of a behaviour tree.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, draw_deadline};
use crate::brain::tree_tick::TreeTick;
use crate::defs::machine::StateMachine;
use crate::defs::predicate::PredicateBits;
use crate::defs::tree::{Node, NodeKind};
use crate::state::layer::{LayerState, MachineState, Status, TreeCache};

impl<'a, A: BrainHost> TreeTick<'a, A> {
    /// Returns whether the tree has just finished for good.
    pub fn run(
        layer: &'a mut LayerState,
        machine: &'a StateMachine,
        host: &'a mut A,
        bits: PredicateBits,
    ) -> bool {
        let failed_chances_before = std::mem::take(&mut layer.failed_chances);
        let mut tree_tick = TreeTick {
            layer,
            machine,
            host,
            bits,
            due_at: Tick::NEVER,
            steady: true,
            skipped_task: None,
            failed_chances_before,
        };
        let finished = tree_tick.state();
        let TreeTick { bits, due_at, steady, skipped_task, .. } = tree_tick;
        tree_tick.layer.tree_cache = TreeCache { bits, due_at, steady, skipped_task };
        finished
    }

    fn state(&mut self) -> bool {
        let Some(machine_state) =
            self.layer.machine_state.filter(|machine_state| machine_state.outcome.is_none())
        else {
            return false;
        };
        let state = self.machine.state(machine_state.state);
        let was_running = !self.layer.running.is_empty();
        let status = self.node(state.root);
        if status == Status::Running {
            return false;
        } else if state.repeats {
            if was_running {
                self.node(state.root);
            }
            return false;
        }
        self.layer.machine_state =
            Some(MachineState { outcome: Some(status == Status::Success), ..machine_state });
        self.steady = false;
        true
    }

    fn node(&mut self, index: u16) -> Status {
        let node = self.machine.node(index);
        let running = self.layer.running.iter().map(|running_task| running_task.node).find(|&at| at >= index);
        let running = running.filter(|&at| at < node.end);
        let status = if self.allows(node.guard) { self.visit(index, node, running) } else { Status::Failure };
        if running.is_some() && status != Status::Running {
            self.halt(index..node.end);
            if status == Status::Failure {
                // Nodes before this one were not visited as if it had ended, so they have yet to report their timers.
                self.wake_at(self.host.now().after(1));
            }
        }
        status
    }

    /// `running` is the first running leaf under the node.
    #[inline]
    fn visit(&mut self, index: u16, node: &Node, running: Option<u16>) -> Status {
        let (now, child, is_running) = (self.host.now(), index + 1, running.is_some());
        match node.kind {
            NodeKind::Check => Status::Success,
            NodeKind::Assign(ref assignments) => {
                self.assign(assignments);
                Status::Success
            }
            NodeKind::Task(task) => self.task(index, task),
            NodeKind::Plan(planner) => self.plan(index, planner),
            NodeKind::Sequence { reactive } => {
                self.series(index, running, Status::Success, |child| reactive && child.is_check)
            }
            NodeKind::Selector { reactive } => self.series(index, running, Status::Failure, |_| reactive),
            NodeKind::Parallel { race } => self.parallel(index, is_running, race),
            NodeKind::Invert => match self.node(child) {
                Status::Running => Status::Running,
                Status::Success => Status::Failure,
                Status::Failure => Status::Success,
            },
            NodeKind::Repeat { times, counter } => {
                let status = self.node(child);
                let rounds = self.counter(counter);
                *rounds =
                    if is_running { rounds.saturating_add((status == Status::Success).into()) } else { 0 };
                let repeats = times.is_none_or(|times| *rounds < u64::from(times));
                if is_running && status == Status::Success && repeats { self.node(child) } else { status }
            }
            NodeKind::Timeout { ticks, counter } => {
                // A counter of 0 under a running child means that a new world has added the timeout.
                let is_set = is_running && *self.counter(counter) != 0;
                let fail_at = if is_set { Tick(*self.counter(counter)) } else { now.after(ticks) };
                let status = if now < fail_at { self.node(child) } else { Status::Failure };
                if status == Status::Running {
                    *self.counter(counter) = fail_at.0;
                    self.wake_at(fail_at);
                }
                status
            }
            NodeKind::Cooldown { ticks, counter } => {
                let ready_at = Tick(*self.counter(counter));
                if !is_running && now < ready_at {
                    self.wake_at(ready_at);
                    return Status::Failure;
                }
                let status = self.node(child);
                if !is_running && status != Status::Failure {
                    let ready_at = draw_deadline(self.host, Some(ticks), index.into());
                    (*self.counter(counter), self.steady) = (ready_at.0, false);
                    self.wake_at(ready_at);
                }
                status
            }
            NodeKind::Chance(_) if is_running => self.node(child),
            NodeKind::Chance(share) => {
                let passed = !self.failed_chances_before.contains(&index)
                    && self.host.random(now, index.into()) < share;
                let status = if passed { self.node(child) } else { Status::Failure };
                if status == Status::Failure && !self.layer.failed_chances.contains(&index) {
                    self.layer.failed_chances.push(index);
                }
                self.steady &= !passed;
                status
            }
        }
    }

    /// Visits children while they return `continue_on`. Skips those before the running child unless `reevaluates`.
    #[inline]
    fn series(
        &mut self,
        index: u16,
        running: Option<u16>,
        continue_on: Status,
        reevaluates: impl Fn(&Node) -> bool,
    ) -> Status {
        for (child, node) in self.machine.children(index) {
            let is_before_running = running.is_some_and(|running| node.end <= running);
            if is_before_running && !reevaluates(node) {
                continue;
            }
            let status = self.node(child);
            if status != continue_on {
                if is_before_running {
                    self.halt(node.end..self.machine.node(index).end);
                }
                return status;
            }
        }
        continue_on
    }

    fn parallel(&mut self, index: u16, is_running: bool, race: bool) -> Status {
        let mut result = Status::Success;
        for (child, node) in self.machine.children(index) {
            let runs =
                self.layer.running.iter().any(|running_task| (child..node.end).contains(&running_task.node));
            if is_running && !runs && !node.is_check {
                continue;
            }
            match self.node(child) {
                Status::Running => result = Status::Running,
                Status::Success if !race => {}
                status => {
                    self.halt(index..self.machine.node(index).end);
                    return status;
                }
            }
        }
        result
    }

    fn task(&mut self, node: u16, index: u16) -> Status {
        let task = self.machine.task(index);
        let status = match self.layer.running.iter().find(|running_task| running_task.node == node) {
            Some(running_task) => running_task.status(task, self.host),
            None => match self.host.action_status(task, false) {
                Status::Running => {
                    self.begin(node, index);
                    Status::Running
                }
                Status::Success => {
                    self.skipped_task.get_or_insert(Status::Success);
                    if !task.assignments.is_empty() {
                        self.assign(&task.assignments);
                    }
                    return Status::Success;
                }
                Status::Failure => return *self.skipped_task.insert(Status::Failure),
            },
        };
        if status != Status::Running {
            self.finish(node, index, status);
        }
        status
    }
}

//! Behaviour trees, as flat tables that every NPC of an archetype shares.
//!
//! Nodes are stored in pre-order, each before its children. So a node is running exactly if a running leaf lies between
//! its index and its `end`, and an NPC needs no cursor for any sequence or selector.

use throng_spatial::Tick;

use crate::brain::machine::StateMachine;
use crate::brain::runtime::{
    BrainHost, LayerState, MachineState, Status, TreeCache, apply_assignments, deadline,
};
use crate::brain::variables::Assignment;
use crate::conditions::PredicateBits;
use crate::defs::rules::TickRange;

#[derive(Clone, Debug)]
pub struct Node {
    /// Identifies the node in the log. A decorator has its child's path.
    pub path: String,
    pub kind: NodeKind,
    /// The index after the node's last descendant.
    pub end: u16,
    /// Evaluated whenever the node is reached, running or not. The node fails if the guard does not hold.
    pub guard: Option<u16>,
    /// The node only evaluates conditions, so visiting it again has no side effects.
    pub is_check: bool,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// Always succeeds, so the node's guard decides the result.
    Check,
    /// Writes variables and succeeds.
    Assign(Vec<Assignment>),
    /// Runs until the task finishes.
    Task(u16),
    /// Runs while the planner has a plan. Succeeds when the plan ends, and fails if there is no plan.
    Plan(u16),
    /// Continues when a child succeeds, and stops when one fails. If reactive, it re-evaluates earlier checks.
    Sequence { reactive: bool },
    /// Continues when a child fails, and stops when one succeeds. If reactive, it retries earlier children.
    Selector { reactive: bool },
    /// Runs all its children. The first failure ends it, and so does the first success in a race.
    Parallel { race: bool },
    /// Swaps success and failure.
    Invert,
    /// Restarts its child at each success, `times` in all. A failure, or a round that takes no time, ends the repeat.
    Repeat { times: Option<u32>, counter: u16 },
    /// Fails once its child has run this long.
    Timeout { ticks: u32, counter: u16 },
    /// Fails for this long after its child last started.
    Cooldown { ticks: TickRange, counter: u16 },
    /// Runs its child in this fraction of attempts, and fails in the rest. An attempt lasts while the node is reached
    /// and no task finishes.
    Chance(f32),
}

impl Node {
    /// The most nodes in one layer.
    pub const LIMIT: usize = 4_096;
}

/// One tick of a state's tree.
pub(super) struct TreeTick<'a, A> {
    pub layer: &'a mut LayerState,
    pub machine: &'a StateMachine,
    pub host: &'a mut A,
    pub bits: PredicateBits,
    due_at: Tick,
    /// Nothing has changed so far in this tick.
    pub steady: bool,
    failed_chances_before: Vec<u16>,
}

impl<'a, A: BrainHost> TreeTick<'a, A> {
    /// Returns whether the tree has just finished for good.
    pub fn run(
        layer: &'a mut LayerState,
        machine: &'a StateMachine,
        host: &'a mut A,
        bits: PredicateBits,
    ) -> bool {
        let failed_chances_before = std::mem::take(&mut layer.failed_chances);
        let mut tree_tick =
            TreeTick { layer, machine, host, bits, due_at: Tick::NEVER, steady: true, failed_chances_before };
        let finished = tree_tick.state();
        tree_tick.layer.tree_cache =
            TreeCache { bits: tree_tick.bits, due_at: tree_tick.due_at, steady: tree_tick.steady };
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
                    let ready_at = deadline(self.host, Some(ticks), index.into());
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
            None if self.host.has_finished(task, false) => {
                self.assign(&task.assignments);
                return Status::Success;
            }
            None => {
                self.begin(node, index);
                Status::Running
            }
        };
        if status != Status::Running {
            self.finish(node, index, status);
        }
        status
    }

    pub fn begin(&mut self, node: u16, task: u16) {
        self.layer.begin(self.machine, self.host, node, task);
        self.steady = false;
    }

    pub fn finish(&mut self, node: u16, task: u16, status: Status) {
        self.layer.end(self.host, node..node + 1, status);
        self.layer.failed_chances.clear();
        self.failed_chances_before.clear();
        self.assign(if status == Status::Success { &self.machine.task(task).assignments } else { &[] });
    }

    pub fn halt(&mut self, nodes: std::ops::Range<u16>) {
        self.layer.end(self.host, nodes, Status::Running);
        self.steady = false;
    }

    fn assign(&mut self, assignments: &[Assignment]) {
        self.steady = false;
        if !assignments.is_empty() {
            apply_assignments(self.host, assignments);
            let bits = self.layer.evaluate_predicates(self.machine, self.host);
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

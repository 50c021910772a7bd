//! Behaviour trees, as flat tables that every NPC of an archetype shares.
//!
//! Nodes lie in the order in which they are written, each before its children. So a node is running exactly if a
//! running leaf lies between it and its `end`, and an NPC needs no cursor for any sequence or selector.

use throng_spatial::Tick;

use super::layer::{Cursor, Findings, apply, deadline};
use crate::{Agent, Change, Facts, Layer, Machine, Status, TickRange};

#[derive(Clone, Debug)]
pub struct Node {
    /// Names it in the log. A decorator shares its child's.
    pub path: String,
    pub kind: NodeKind,
    /// The index after its last descendant.
    pub end: u16,
    /// Asked whenever the node is reached, running or not. The node fails if it does not hold.
    pub guard: Option<u16>,
    /// It only asks questions, so asking again is harmless.
    pub is_check: bool,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// Succeeds, which leaves the result to its guard.
    Check,
    /// Writes variables and succeeds.
    Change(Vec<Change>),
    /// Runs until the task finishes.
    Task(u16),
    /// Runs while the planner has a plan. Succeeds at the end of one, and fails with none.
    Plan(u16),
    /// Goes on at a child's success and stops at a failure. If reactive, it asks earlier checks again.
    Sequence { reactive: bool },
    /// Goes on at a child's failure and stops at a success. If reactive, it tries earlier children again.
    Selector { reactive: bool },
    /// Runs all its children. The first failure ends it, and so does the first success in a race.
    Parallel { race: bool },
    /// Swaps success and failure.
    Invert,
    /// Starts its child again at each success, `times` in all. A failure, or a round that takes no time, ends it.
    Repeat { times: Option<u32>, mark: u16 },
    /// Fails once its child has run this long.
    Timeout { ticks: u32, mark: u16 },
    /// Fails for this long after its child last started.
    Cooldown { ticks: TickRange, mark: u16 },
    /// Fails, except in this share of attempts. An attempt lasts while the node is reached and no task finishes.
    Chance(f32),
}

impl Node {
    /// The most nodes in one layer.
    pub const LIMIT: usize = 4_096;
}

/// One pass over a state's tree.
pub(super) struct Walk<'a, A> {
    pub layer: &'a mut Layer,
    pub machine: &'a Machine,
    pub agent: &'a mut A,
    pub facts: Facts,
    due_at: Tick,
    /// Nothing has changed so far.
    pub steady: bool,
    refused_before: Vec<u16>,
}

impl<'a, A: Agent> Walk<'a, A> {
    /// Returns whether the tree has just finished for good.
    pub fn run(layer: &'a mut Layer, machine: &'a Machine, agent: &'a mut A, facts: Facts) -> bool {
        let refused_before = std::mem::take(&mut layer.refused);
        let mut walk =
            Walk { layer, machine, agent, facts, due_at: Tick::NEVER, steady: true, refused_before };
        let finished = walk.state();
        walk.layer.findings = Findings { facts: walk.facts, due_at: walk.due_at, steady: walk.steady };
        finished
    }

    fn state(&mut self) -> bool {
        let Some(cursor) = self.layer.cursor.filter(|cursor| cursor.outcome.is_none()) else { return false };
        let state = self.machine.state(cursor.state);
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
        self.layer.cursor = Some(Cursor { outcome: Some(status == Status::Success), ..cursor });
        self.steady = false;
        true
    }

    fn node(&mut self, index: u16) -> Status {
        let node = self.machine.node(index);
        let running = self.layer.running.iter().map(|activity| activity.node).find(|&at| at >= index);
        let running = running.filter(|&at| at < node.end);
        let status = if self.allows(node.guard) { self.visit(index, node, running) } else { Status::Failure };
        if running.is_some() && status != Status::Running {
            self.halt(index..node.end);
        }
        status
    }

    /// `running` is the first leaf under the node that runs.
    #[inline]
    fn visit(&mut self, index: u16, node: &Node, running: Option<u16>) -> Status {
        let (now, child, is_running) = (self.agent.now(), index + 1, running.is_some());
        match node.kind {
            NodeKind::Check => Status::Success,
            NodeKind::Change(ref changes) => {
                self.change(changes);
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
            NodeKind::Repeat { times, mark } => {
                let status = self.node(child);
                let rounds = self.mark(mark);
                *rounds =
                    if is_running { rounds.saturating_add((status == Status::Success).into()) } else { 0 };
                let goes_on = times.is_none_or(|times| *rounds < u64::from(times));
                if is_running && status == Status::Success && goes_on { self.node(child) } else { status }
            }
            NodeKind::Timeout { ticks, mark } => {
                // A mark of 0 under a running child is a timeout that a new world has added.
                let is_set = is_running && *self.mark(mark) != 0;
                let fail_at = if is_set { Tick(*self.mark(mark)) } else { now.after(ticks) };
                let status = if now < fail_at { self.node(child) } else { Status::Failure };
                if status == Status::Running {
                    *self.mark(mark) = fail_at.0;
                    self.wake_at(fail_at);
                }
                status
            }
            NodeKind::Cooldown { ticks, mark } => {
                let ready_at = Tick(*self.mark(mark));
                if !is_running && now < ready_at {
                    self.wake_at(ready_at);
                    return Status::Failure;
                }
                let status = self.node(child);
                if !is_running && status != Status::Failure {
                    let ready_at = deadline(self.agent, Some(ticks), index.into());
                    (*self.mark(mark), self.steady) = (ready_at.0, false);
                    self.wake_at(ready_at);
                }
                status
            }
            NodeKind::Chance(_) if is_running => self.node(child),
            NodeKind::Chance(share) => {
                let lucky =
                    !self.refused_before.contains(&index) && self.agent.roll(now, index.into()) < share;
                let status = if lucky { self.node(child) } else { Status::Failure };
                if status == Status::Failure && !self.layer.refused.contains(&index) {
                    self.layer.refused.push(index);
                }
                self.steady &= !lucky;
                status
            }
        }
    }

    /// Visits children while they yield `goes_on`, skipping those before the running one unless `asks_again`.
    #[inline]
    fn series(
        &mut self,
        index: u16,
        running: Option<u16>,
        goes_on: Status,
        asks_again: impl Fn(&Node) -> bool,
    ) -> Status {
        for (child, node) in self.machine.children(index) {
            let is_before_running = running.is_some_and(|running| node.end <= running);
            if is_before_running && !asks_again(node) {
                continue;
            }
            let status = self.node(child);
            if status != goes_on {
                if is_before_running {
                    self.halt(node.end..self.machine.node(index).end);
                }
                return status;
            }
        }
        goes_on
    }

    fn parallel(&mut self, index: u16, is_running: bool, race: bool) -> Status {
        let mut result = Status::Success;
        for (child, node) in self.machine.children(index) {
            let runs = self.layer.running.iter().any(|activity| (child..node.end).contains(&activity.node));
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
        let status = match self.layer.running.iter().find(|activity| activity.node == node) {
            Some(activity) => activity.status(task, self.agent),
            None if self.agent.has_finished(task, false) => {
                self.change(&task.changes);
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
        self.layer.begin(self.machine, self.agent, node, task);
        self.steady = false;
    }

    pub fn finish(&mut self, node: u16, task: u16, status: Status) {
        self.layer.end(self.agent, node..node + 1, status);
        self.layer.refused.clear();
        self.refused_before.clear();
        self.change(if status == Status::Success { &self.machine.task(task).changes } else { &[] });
    }

    pub fn halt(&mut self, nodes: std::ops::Range<u16>) {
        self.layer.end(self.agent, nodes, Status::Running);
        self.steady = false;
    }

    fn change(&mut self, changes: &[Change]) {
        self.steady = false;
        if !changes.is_empty() {
            apply(self.agent, changes);
            let facts = self.layer.observe(self.machine, self.agent);
            if std::mem::replace(&mut self.facts, facts) != facts {
                // Checks that came earlier in this walk were asked of the old values.
                self.wake_at(self.agent.now().after(1));
            }
        }
    }

    pub fn allows(&self, guard: Option<u16>) -> bool {
        guard.is_none_or(|guard| self.machine.guard(guard).holds(self.facts))
    }

    pub fn mark(&mut self, mark: u16) -> &mut u64 {
        &mut self.layer.marks[usize::from(mark)]
    }

    pub fn wake_at(&mut self, tick: Tick) {
        self.due_at = self.due_at.min(tick);
    }
}

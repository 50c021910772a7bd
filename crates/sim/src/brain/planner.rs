//! Goal planning: when to plan, for which goal, and when to leave a running step alone.

use std::cmp::Reverse;

use throng_spatial::Tick;

use super::search::search;
use super::tree::Walk;
use crate::{Activity, Agent, Condition, Decision, Facts, Status};

#[derive(Clone, Debug)]
pub struct Planner {
    /// The path of its leaf.
    pub path: String,
    pub goals: Vec<Goal>,
    pub steps: Vec<Step>,
    /// The tests that its goals and steps make.
    pub relevant: Facts,
    /// The variables that its steps change. At most [`Self::MAX_VARIABLES`].
    pub variables: Vec<u8>,
    /// A step runs at least this long, unless it ends by itself.
    pub hold_ticks: u32,
    /// A goal must outrank the present one by more than this.
    pub margin: u32,
    /// A step that failed is left out of plans for this long.
    pub retry_ticks: u32,
    /// It plans again after this long, even if nothing has changed.
    pub review_ticks: u32,
    /// The most situations that one search expands.
    pub search_limit: u32,
}

impl Planner {
    pub const MAX_VARIABLES: usize = 8;
    /// The most steps in one plan.
    pub const MAX_LENGTH: usize = 16;
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub name: String,
    pub priority: u32,
    /// The guard under which it is worth pursuing.
    pub when: Option<u16>,
    /// The guard that a plan must bring about.
    pub want: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub task: u16,
    pub needs: Option<u16>,
    /// What it is expected to bring about, besides its task's changes. It succeeds as soon as this holds.
    pub gives: Condition,
    /// At least 1.
    pub cost: u32,
    /// Holds when it may be tried again.
    pub mark: u16,
}

/// What one NPC remembers of one planner.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Plan {
    pub goal: Option<u8>,
    /// Those left, the running one first.
    pub steps: Vec<u8>,
    /// The relevant facts when it was made.
    pub facts: Facts,
    pub review_at: Tick,
}

impl<A: Agent> Walk<'_, A> {
    pub fn plan(&mut self, node: u16, index: u16) -> Status {
        let (planner, now) = (&self.machine.tables.planners[usize::from(index)], self.agent.now());
        let mut running = self.layer.running.iter().find(|activity| activity.node == node).copied();
        if let Some(activity) = running {
            let Some(step) = planner.steps.iter().find(|step| step.task == activity.task) else {
                return Status::Failure;
            };
            let held_until = activity.started_at.after(planner.hold_ticks);
            let has_given = step.gives != Condition::default() && step.gives.holds(self.facts);
            match activity.status(self.machine.task(step.task), self.agent) {
                Status::Running if now < held_until => {
                    self.wake_at(held_until);
                    return Status::Running;
                }
                Status::Running if !has_given => {}
                Status::Running | Status::Success => {
                    running = None;
                    if self.complete_step(node, index, step.task) {
                        return Status::Success;
                    }
                }
                Status::Failure => {
                    running = None;
                    self.finish(node, step.task, Status::Failure);
                    *self.mark(step.mark) = now.after(planner.retry_ticks).0;
                }
            }
        }
        let plan = &self.layer.plans[usize::from(index)];
        let is_stalled = running.is_none() && plan.goal.is_some();
        if is_stalled || plan.facts.0 != self.facts.0 & planner.relevant.0 || now >= plan.review_at {
            self.replan(node, index, running);
        }
        let plan = &self.layer.plans[usize::from(index)];
        let status = if plan.steps.is_empty() { Status::Failure } else { Status::Running };
        self.wake_at(plan.review_at);
        status
    }

    /// Returns whether that ends the plan.
    fn complete_step(&mut self, node: u16, index: u16, task: u16) -> bool {
        self.finish(node, task, Status::Success);
        let goals = &self.machine.tables.planners[usize::from(index)].goals;
        let goal = self.layer.plans[usize::from(index)].goal;
        let is_met = self.allows(goal.map(|goal| goals[usize::from(goal)].want));
        let plan = &mut self.layer.plans[usize::from(index)];
        if is_met || plan.steps.len() <= 1 {
            *plan = Plan::default();
            return true;
        }
        plan.steps.remove(0);
        false
    }

    fn replan(&mut self, node: u16, index: u16, running: Option<Activity>) {
        let (planner, now) = (&self.machine.tables.planners[usize::from(index)], self.agent.now());
        let present = self.layer.plans[usize::from(index)].goal;
        let mut goals: Vec<_> = (0..)
            .zip(&planner.goals)
            .filter(|(_, goal)| self.allows(goal.when) && !self.allows(Some(goal.want)))
            .collect();
        goals.sort_by_key(|&(number, goal)| {
            let is_present = Some(number) == present;
            Reverse((goal.priority + if is_present { planner.margin } else { 0 }, is_present))
        });
        let found = goals.iter().find_map(|&(number, goal)| {
            Some((number, search(self.machine, planner, goal, self.facts, &self.layer.marks, self.agent)?))
        });
        let retries = planner.steps.iter().map(|step| Tick(self.layer.marks[usize::from(step.mark)]));
        // With nothing to want there is nothing to review, and a calm NPC can sleep.
        let review_at = match goals.is_empty() {
            true => Tick::NEVER,
            false => retries.filter(|&at| at > now).fold(now.after(planner.review_ticks), Tick::min),
        };
        let (goal, steps) = found.map_or((None, Vec::new()), |(goal, steps)| (Some(goal), steps));
        let first = steps.first().map(|&step| planner.steps[usize::from(step)].task);
        let keeps_task = first == running.map(|activity| activity.task);
        if !keeps_task {
            self.halt(node..node + 1);
        }
        let plan = &mut self.layer.plans[usize::from(index)];
        if (plan.goal, &plan.steps) != (goal, &steps) {
            self.agent.decided(Decision::Planned { planner: index, goal });
        }
        *plan = Plan { goal, steps, facts: Facts(self.facts.0 & planner.relevant.0), review_at };
        self.steady = false;
        if let Some(task) = first.filter(|_| !keeps_task) {
            self.begin(node, task);
        }
    }
}

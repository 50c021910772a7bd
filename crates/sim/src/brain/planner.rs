//! Goal planning: when to plan, for which goal, and when to keep the running step.

use std::cmp::Reverse;

use throng_spatial::Tick;

use crate::brain::host::BrainHost;
use crate::brain::plan_search::search_plan;
use crate::brain::tree_tick::TreeTick;
use crate::defs::predicate::{PredicateBits, PredicateMask};
use crate::state::layer::{Decision, Plan, RunningTask, Status};

impl<A: BrainHost> TreeTick<'_, A> {
    pub fn plan(&mut self, node: u16, index: u16) -> Status {
        let (planner, now) = (&self.machine.tables.planners[usize::from(index)], self.host.now());
        let mut running = self.layer.running.iter().find(|running_task| running_task.node == node).copied();
        if let Some(running_task) = running {
            let Some(step) = planner.steps.iter().find(|step| step.task == running_task.task) else {
                return Status::Failure;
            };
            let held_until = running_task.started_at.after(planner.hold_ticks);
            let has_given = step.gives != PredicateMask::default() && step.gives.holds(self.bits);
            match running_task.status(self.machine.task(step.task), self.host) {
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
                    *self.counter(step.counter) = now.after(planner.retry_ticks).0;
                }
            }
        }
        let plan = &self.layer.plans[usize::from(index)];
        let is_stalled = running.is_none() && plan.goal.is_some();
        if is_stalled || plan.bits.0 != self.bits.0 & planner.relevant.0 || now >= plan.replan_at {
            self.replan(node, index, running);
        }
        let plan = &self.layer.plans[usize::from(index)];
        let status = if plan.steps.is_empty() { Status::Failure } else { Status::Running };
        self.wake_at(plan.replan_at);
        status
    }

    /// Finishes the running step, and returns whether that ends the plan.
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

    fn replan(&mut self, node: u16, index: u16, running: Option<RunningTask>) {
        let (planner, now) = (&self.machine.tables.planners[usize::from(index)], self.host.now());
        let current = self.layer.plans[usize::from(index)].goal;
        let mut goals: Vec<_> = (0..)
            .zip(&planner.goals)
            .filter(|(_, goal)| self.allows(goal.when) && !self.allows(Some(goal.want)))
            .collect();
        goals.sort_by_key(|&(number, goal)| {
            let is_current = Some(number) == current;
            Reverse((goal.priority + if is_current { planner.margin } else { 0 }, is_current))
        });
        let found = goals.iter().find_map(|&(number, goal)| {
            Some((
                number,
                search_plan(self.machine, planner, goal, self.bits, &self.layer.counters, self.host)?,
            ))
        });
        let retries = planner.steps.iter().map(|step| Tick(self.layer.counters[usize::from(step.counter)]));
        // With no unmet goal there is no reason to replan, and a calm NPC can sleep.
        let replan_at = match goals.is_empty() {
            true => Tick::NEVER,
            false => retries.filter(|&at| at > now).fold(now.after(planner.review_ticks), Tick::min),
        };
        let (goal, steps) = found.map_or((None, Vec::new()), |(goal, steps)| (Some(goal), steps));
        let first = steps.first().map(|&step| planner.steps[usize::from(step)].task);
        let keeps_task = first == running.map(|running_task| running_task.task);
        if !keeps_task {
            self.halt(node..node + 1);
        }
        let plan = &mut self.layer.plans[usize::from(index)];
        if (plan.goal, &plan.steps) != (goal, &steps) {
            self.host.on_decision(Decision::Planned { planner: index, goal });
        }
        *plan = Plan { goal, steps, bits: PredicateBits(self.bits.0 & planner.relevant.0), replan_at };
        self.steady = false;
        if let Some(task) = first.filter(|_| !keeps_task) {
            self.begin(node, task);
        }
    }
}

//! Starts, checks and ends the running tasks of a layer.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, SALT_TASK, apply_assignments, draw_deadline};
use crate::defs::machine::{State, StateMachine};
use crate::defs::task::Task;
use crate::state::layer::{Decision, LayerState, MachineState, RunningTask, Status, TreeCache};

impl RunningTask {
    #[inline]
    pub(crate) fn status(&self, task: &Task, host: &impl BrainHost) -> Status {
        match self.reply {
            Some(true) => Status::Success,
            Some(false) => Status::Failure,
            None if host.now() >= self.done_at || host.has_finished(task, self.controls_movement) => {
                Status::Success
            }
            None if host.now() >= self.fail_at => Status::Failure,
            None => Status::Running,
        }
    }
}

impl LayerState {
    #[inline]
    pub(super) fn all_tasks_running(&self, machine: &StateMachine, host: &impl BrainHost) -> bool {
        self.running
            .iter()
            .all(|running_task| running_task.status(machine.task(running_task.task), host) == Status::Running)
    }

    /// Ticks a state that runs one action, as [`super::tree_tick::TreeTick::run`] ticks a tree. Returns whether the
    /// action has just finished for good.
    #[inline]
    pub(super) fn tick_action(
        &mut self,
        machine: &StateMachine,
        host: &mut impl BrainHost,
        state: &State,
        index: u16,
    ) -> bool {
        let Some(machine_state) = self.machine_state.filter(|it| it.outcome.is_none()) else { return false };
        let task = machine.task(index);
        loop {
            let running = self.running.first().map(|running_task| running_task.status(task, host));
            let status = running.unwrap_or_else(|| {
                if host.has_finished(task, false) { Status::Success } else { Status::Running }
            });
            if status == Status::Running {
                if running.is_none() {
                    self.begin(machine, host, state.root, index);
                }
                return false;
            }
            self.end(host, 0..u16::MAX, status);
            if status == Status::Success {
                apply_assignments(host, &task.assignments);
            }
            if !state.repeats {
                self.machine_state =
                    Some(MachineState { outcome: Some(status == Status::Success), ..machine_state });
                return true;
            } else if running.is_none() {
                return false;
            }
        }
    }

    /// Halts every task, even within its hold time. The next think starts from the initial state.
    pub(crate) fn interrupt(&mut self, host: &mut impl BrainHost) {
        self.end(host, 0..u16::MAX, Status::Running);
        self.failed_chances.clear();
        (self.machine_state, self.tree_cache) = (None, TreeCache::default());
    }

    /// Halts every task, even within its hold time, and stays in the current state.
    pub(crate) fn halt(&mut self, host: &mut impl BrainHost) {
        self.end(host, 0..u16::MAX, Status::Running);
        self.tree_cache = TreeCache::default();
    }

    /// Chooses a task, which starts when the think ends.
    pub(super) fn begin(&mut self, machine: &StateMachine, host: &impl BrainHost, node: u16, task: u16) {
        let (now, Task { lasts, timeout_ticks, .. }) = (host.now(), machine.task(task));
        let running_task = RunningTask {
            task,
            node,
            started: false,
            controls_movement: false,
            reply: None,
            serial: node,
            started_at: now,
            numbered_at: now,
            done_at: draw_deadline(host, *lasts, SALT_TASK | u32::from(task)),
            fail_at: timeout_ticks.map_or(Tick::NEVER, |ticks| now.after(ticks)),
        };
        self.running.insert(self.running.partition_point(|other| other.node < node), running_task);
    }

    /// Ends the tasks that run at `nodes`.
    pub(super) fn end(&mut self, host: &mut impl BrainHost, nodes: std::ops::Range<u16>, status: Status) {
        self.running.retain(|running_task| {
            let ends = nodes.contains(&running_task.node);
            if ends && running_task.started {
                host.on_decision(Decision::Ended(*running_task, status));
            }
            !ends
        });
    }
}

//! Starts, checks and ends the running tasks of a layer.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, SALT_TASK, draw_deadline};
use crate::defs::machine::StateMachine;
use crate::defs::task::Task;
use crate::state::layer::{Decision, LayerState, RunningTask, Status, TreeCache};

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

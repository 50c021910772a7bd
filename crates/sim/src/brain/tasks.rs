//! Starts, checks and ends the running tasks of a layer.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, SALT_TASK, apply_assignments, draw_deadline};
use crate::defs::machine::{State, StateMachine};
use crate::defs::task::Task;
use crate::state::layer::{Decision, Layer, MachineState, RunningTask, Status, TreeCache};

impl RunningTask {
    #[inline(always)]
    pub(crate) fn status(&self, task: &Task, host: &impl BrainHost) -> Status {
        match self.reply {
            Some(true) => Status::Success,
            Some(false) => Status::Failure,
            None if host.now() >= self.done_at => Status::Success,
            None => match host.action_status(task, self.controls_movement) {
                Status::Running if host.now() >= self.fail_at => Status::Failure,
                status => status,
            },
        }
    }
}

#[inline(always)]
pub fn all_tasks_running(layer: &impl Layer, machine: &StateMachine, host: &impl BrainHost) -> bool {
    layer
        .tasks()
        .all(|running_task| running_task.status(machine.task(running_task.task), host) == Status::Running)
}

/// Ticks a state that runs one action, as [`super::tree_tick::TreeTick::run`] ticks a tree. Returns whether the action has
/// just finished for good.
#[inline(always)]
pub fn tick_action(
    layer: &mut impl Layer,
    machine: &StateMachine,
    host: &mut impl BrainHost,
    state: &State,
    index: u16,
) -> bool {
    let Some(machine_state) = layer.machine_state().filter(|it| it.outcome.is_none()) else { return false };
    let task = machine.task(index);
    loop {
        let (was_running, status) = match layer.tasks().next() {
            Some(running_task) => (true, running_task.status(task, host)),
            None => (false, host.action_status(task, false)),
        };
        if status == Status::Running {
            if !was_running {
                begin_task(layer, machine, host, state.root, index);
            }
            return false;
        }
        end_tasks(layer, host, 0..u16::MAX, status);
        if status == Status::Success {
            apply_assignments(host, &task.assignments);
        }
        if !state.repeats {
            layer.set_machine_state(Some(MachineState {
                outcome: Some(status == Status::Success),
                ..machine_state
            }));
            return true;
        } else if !was_running {
            return false;
        }
    }
}

/// Halts every task, even within its hold time. The next think starts from the initial state.
#[inline(always)]
pub fn interrupt_layer(layer: &mut impl Layer, host: &mut impl BrainHost) {
    halt_layer(layer, host);
    layer.set_machine_state(None);
    if let Some(full) = layer.as_full() {
        full.failed_chances.clear();
    }
}

/// Halts every task, even within its hold time, and stays in the current state.
#[inline(always)]
pub fn halt_layer(layer: &mut impl Layer, host: &mut impl BrainHost) {
    end_tasks(layer, host, 0..u16::MAX, Status::Running);
    if let Some(full) = layer.as_full() {
        full.tree_cache = TreeCache::default();
    }
}

/// Chooses a task, which starts when the think ends.
#[inline(always)]
pub fn begin_task(
    layer: &mut impl Layer,
    machine: &StateMachine,
    host: &impl BrainHost,
    node: u16,
    task: u16,
) {
    let (now, Task { lasts, timeout_ticks, .. }) = (host.now(), machine.task(task));
    layer.add_task(RunningTask {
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
    });
}

/// Ends the tasks that run at `nodes`.
#[inline(always)]
pub fn end_tasks(
    layer: &mut impl Layer,
    host: &mut impl BrainHost,
    nodes: std::ops::Range<u16>,
    status: Status,
) {
    layer.retain_tasks(|running_task| {
        let ends = nodes.contains(&running_task.node);
        if ends && running_task.started {
            host.on_decision(Decision::Ended(*running_task, status));
        }
        !ends
    });
}

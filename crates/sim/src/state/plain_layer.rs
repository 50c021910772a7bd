//! Unpacks the layer of a plain state machine from its NPC, and packs it again. So one evaluator runs every brain, and
//! the NPCs of a plain machine still allocate nothing.

use throng_spatial::Tick;

use crate::defs::machine::{State, StateMachine};
use crate::state::layer::{Layer, LayerState, MachineState, RunningTask};
use crate::state::npc::{Npc, PlainTask};

/// The layer of a plain state machine, in which each state runs one action.
pub struct PlainLayer {
    machine_state: Option<MachineState>,
    running: Option<RunningTask>,
}

impl Layer for PlainLayer {
    #[inline]
    fn machine_state(&self) -> Option<MachineState> {
        self.machine_state
    }

    #[inline]
    fn set_machine_state(&mut self, machine_state: Option<MachineState>) {
        self.machine_state = machine_state;
    }

    #[inline]
    fn tasks(&self) -> impl Iterator<Item = &RunningTask> {
        self.running.iter()
    }

    #[inline]
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut RunningTask> {
        self.running.iter_mut()
    }

    #[inline]
    fn add_task(&mut self, running_task: RunningTask) {
        debug_assert!(self.running.is_none(), "a state ends its action before it starts another");
        self.running = Some(running_task);
    }

    #[inline(always)]
    fn retain_tasks(&mut self, mut keep: impl FnMut(&RunningTask) -> bool) {
        if let Some(running_task) = self.running
            && !keep(&running_task)
        {
            self.running = None;
        }
    }

    #[inline]
    fn as_full(&mut self) -> Option<&mut LayerState> {
        None
    }
}

impl From<PlainLayer> for LayerState {
    fn from(PlainLayer { machine_state, running }: PlainLayer) -> LayerState {
        LayerState { machine_state, running: running.into_iter().collect(), ..LayerState::default() }
    }
}

impl Npc {
    /// The layer of an NPC that has no [`crate::BrainState`].
    #[inline(always)]
    pub(crate) fn plain_layer(&self, machine: &StateMachine) -> PlainLayer {
        let Npc { state, previous_state: previous, entered_at, done_at, plain_task, .. } = *self;
        let outcome = (plain_task == PlainTask::Succeeded).then_some(true);
        let machine_state = MachineState { state, previous, entered_at, done_at, outcome };
        let &State { task, root: node, .. } = machine.state(state);
        let is_running = matches!(plain_task, PlainTask::Moving | PlainTask::Waiting);
        PlainLayer {
            machine_state: (plain_task != PlainTask::Interrupted).then_some(machine_state),
            running: task.filter(|_| is_running).map(|task| RunningTask {
                task,
                node,
                started: true,
                controls_movement: plain_task == PlainTask::Moving,
                reply: None,
                serial: node,
                started_at: entered_at,
                numbered_at: entered_at,
                done_at: Tick::NEVER,
                fail_at: Tick::NEVER,
            }),
        }
    }

    #[inline(always)]
    pub(crate) fn store_plain_layer(&mut self, PlainLayer { machine_state, running }: PlainLayer) {
        self.store_machine_state(machine_state);
        self.plain_task = match (machine_state, running) {
            (None, _) => PlainTask::Interrupted,
            (_, Some(RunningTask { controls_movement: true, .. })) => PlainTask::Moving,
            (_, Some(_)) => PlainTask::Waiting,
            (Some(MachineState { outcome: Some(_), .. }), None) => PlainTask::Succeeded,
            (Some(_), None) => PlainTask::Halted,
        };
    }

    /// Copies the main layer's state into the NPC.
    #[inline(always)]
    pub(crate) fn store_machine_state(&mut self, machine_state: Option<MachineState>) {
        if let Some(MachineState { state, previous, entered_at, done_at, .. }) = machine_state {
            (self.state, self.previous_state, self.entered_at, self.done_at) =
                (state, previous, entered_at, done_at);
        }
    }
}

//! Unpacks the layer of a plain state machine from its NPC, and packs it again. So one evaluator runs every brain, and
//! the NPCs of a plain machine still allocate nothing.

use throng_spatial::Tick;

use crate::defs::machine::{State, StateMachine};
use crate::state::layer::{LayerState, MachineState, RunningTask};
use crate::state::npc::{Npc, PlainTask};

impl Npc {
    /// Fills an empty `layer` for an NPC that has no [`crate::BrainState`].
    #[inline(always)]
    pub(crate) fn load_plain_layer(&self, machine: &StateMachine, layer: &mut LayerState) {
        let Npc { state, previous_state: previous, entered_at, done_at, plain_task, .. } = *self;
        let outcome = (plain_task == PlainTask::Succeeded).then_some(true);
        let machine_state = MachineState { state, previous, entered_at, done_at, outcome };
        layer.machine_state = (plain_task != PlainTask::Interrupted).then_some(machine_state);

        if let (PlainTask::Moving | PlainTask::Waiting, &State { task: Some(task), root: node, .. }) =
            (plain_task, machine.state(state))
        {
            layer.running.push(RunningTask {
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
            });
        }
    }

    /// Copies the main layer's state into the NPC.
    #[inline]
    pub(crate) fn store_main_layer(&mut self, layer: &LayerState) {
        if let Some(MachineState { state, previous, entered_at, done_at, .. }) = layer.machine_state {
            (self.state, self.previous_state, self.entered_at, self.done_at) =
                (state, previous, entered_at, done_at);
        }
        if self.brain.is_none() {
            self.plain_task = match (layer.machine_state, layer.running.first()) {
                (None, _) => PlainTask::Interrupted,
                (_, Some(RunningTask { controls_movement: true, .. })) => PlainTask::Moving,
                (_, Some(_)) => PlainTask::Waiting,
                (Some(MachineState { outcome: Some(_), .. }), None) => PlainTask::Succeeded,
                (Some(_), None) => PlainTask::Halted,
            };
        }
    }
}

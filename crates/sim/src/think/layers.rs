//! Connects the brain's evaluator to an NPC: what its layers read, and what their decisions do.

use throng_spatial::Tick;

use crate::brain::host::BrainHost;
use crate::brain::tasks::{halt_layer, interrupt_layer};
use crate::defs::predicate::{Operand, StateIndex};
use crate::defs::task::{Stance, Task};
use crate::defs::variable::{SensorOutput, Value, ValueSource};
use crate::output::Event;
use crate::rng::{Rng, RngStream};
use crate::state::layer::{Decision, Layer, LayerState, MachineState, Status};
use crate::state::plain_layer::PlainLayer;
use crate::think::actions::action_row;
use crate::think::casting::interrupt_cast;
use crate::think::conditions::{measure, read_source};
use crate::think::context::ThinkCtx;
use crate::think::modifiers::{has_conditional_modifier, set_conditional_modifier};
use crate::think::variables::{edit_brain, read_variable, write_variable};

/// A [`ThinkCtx`] as one brain layer sees it.
pub struct LayerCtx<'m, 'a> {
    pub ctx: &'m mut ThinkCtx<'a>,
    pub layer: usize,
}

impl BrainHost for LayerCtx<'_, '_> {
    #[inline]
    fn now(&self) -> Tick {
        self.ctx.now
    }

    #[inline]
    fn is_out_of_combat(&self) -> bool {
        self.ctx.combat().is_none()
    }

    #[inline]
    fn measure(&self, operand: &Operand) -> f32 {
        measure(self.ctx, operand)
    }

    fn read(&self, source: ValueSource) -> Value {
        read_source(self.ctx, source)
    }

    fn variable(&self, index: u8) -> Value {
        read_variable(self.ctx, index)
    }

    fn write(&mut self, index: u8, value: Value) {
        write_variable(self.ctx, index.into(), value);
    }

    fn sensed(&self, output: SensorOutput) -> Value {
        match output {
            SensorOutput::Variable(index) => self.variable(index),
            SensorOutput::Modifier(modifier) => Value::Flag(has_conditional_modifier(self.ctx, modifier)),
        }
    }

    fn write_sensed(&mut self, output: SensorOutput, value: Value) {
        match output {
            SensorOutput::Variable(index) => self.write(index, value),
            SensorOutput::Modifier(modifier) => {
                set_conditional_modifier(self.ctx, modifier, value == Value::Flag(true))
            }
        }
    }

    #[inline]
    fn random(&self, tick: Tick, salt: u32) -> f32 {
        let seed = self.ctx.rules.seed ^ (u64::from(salt) << 1 | self.layer as u64) << 32;
        Rng::new(seed, self.ctx.npc().id, tick, RngStream::Brain).in_square().x
    }

    #[inline]
    fn action_status(&self, task: &Task, controls_movement: bool) -> Status {
        (action_row(task).status)(self.ctx, task, controls_movement)
    }

    #[inline(always)]
    fn on_decision(&mut self, decision: Decision) {
        let (ctx, layer) = (&mut *self.ctx, self.layer);
        let (machine, slot, life) = (ctx.archetype.layer(layer), ctx.slot(), ctx.npc().life);
        // A plain machine's state says all that its task would, and its calm moves would flood the decision log.
        let is_worth_recording = ctx.npc().brain.is_some()
            || matches!(decision, Decision::Entered { state, because: Some(_) }
                if machine.state(state).stance.max(ctx.npc().stance(ctx.rules)) != Stance::Calm);
        if is_worth_recording {
            ctx.record(layer, decision);
        }
        if is_worth_recording || matches!(decision, Decision::Entered { .. }) {
            ctx.mark_changed();
        }
        match decision {
            Decision::Entered { state, .. } if layer == 0 && !machine.state(state).allows_combat => {
                interrupt_cast(ctx)
            }
            Decision::Entered { .. } => {}
            Decision::Planned { .. } => {
                edit_brain(ctx, |brain| brain.plan_generation = brain.plan_generation.wrapping_add(1));
                ctx.mark_unsaved();
            }
            Decision::Started(running_task) => {
                let task = machine.task(running_task.task);
                (action_row(task).start)(ctx);
                if task.action.is_external {
                    let (action, request) = (task.name.clone(), running_task.request_number(layer));
                    ctx.out.events.push(Event::Requested { slot, life, action, request });
                    ctx.mark_unsaved();
                }
            }
            Decision::Ended(running_task, _) => {
                let task = machine.task(running_task.task);
                if running_task.controls_movement || !task.action.moves {
                    (action_row(task).stop)(ctx, task);
                }
                if task.action.is_external && running_task.reply.is_none() {
                    let request = running_task.request_number(layer);
                    ctx.out.events.push(Event::Cancelled { slot, life, request });
                    ctx.mark_unsaved();
                }
            }
        }
    }
}

/// Takes the layers out of the NPC during some work, so that both can be borrowed mutably. Pass one generic function as
/// both `on_plain` and `on_full`, because a closure cannot be generic.
#[inline(always)]
pub fn with_layers<'a, T>(
    ctx: &mut ThinkCtx<'a>,
    on_plain: impl FnOnce(&mut ThinkCtx<'a>, &mut [PlainLayer]) -> T,
    on_full: impl FnOnce(&mut ThinkCtx<'a>, &mut [LayerState]) -> T,
) -> T {
    if ctx.npc().brain.is_some() {
        return with_full_layers(ctx, on_full);
    }
    let mut layer = ctx.npc().plain_layer(&ctx.archetype.machine);
    let result = on_plain(ctx, std::slice::from_mut(&mut layer));
    ctx.npc_mut().store_plain_layer(layer);
    result
}

#[inline(never)]
fn with_full_layers<'a, T>(
    ctx: &mut ThinkCtx<'a>,
    work: impl FnOnce(&mut ThinkCtx<'a>, &mut [LayerState]) -> T,
) -> T {
    let mut layers = Vec::new();
    edit_brain(ctx, |brain| layers = std::mem::take(&mut brain.layers));
    let result = work(ctx, &mut layers);
    ctx.npc_mut().store_machine_state(layers[0].machine_state);
    edit_brain(ctx, |brain| brain.layers = layers);
    result
}

/// Halts every task, even within its hold time, and restarts every layer.
pub fn restart_brain(ctx: &mut ThinkCtx) {
    fn restart(ctx: &mut ThinkCtx, layers: &mut [impl Layer]) {
        for (index, layer) in layers.iter_mut().enumerate() {
            interrupt_layer(layer, &mut LayerCtx { ctx, layer: index });
        }
    }
    with_layers(ctx, restart, restart);
}

/// Halts every task, even within its hold time. Each layer stays in its state.
pub fn halt_tasks(ctx: &mut ThinkCtx) {
    fn halt(ctx: &mut ThinkCtx, layers: &mut [impl Layer]) {
        for (index, layer) in layers.iter_mut().enumerate() {
            halt_layer(layer, &mut LayerCtx { ctx, layer: index });
        }
    }
    with_layers(ctx, halt, halt);
}

/// Sets the state that the main layer came from.
pub fn set_previous_state(ctx: &mut ThinkCtx, previous: StateIndex) {
    fn set(layer: &mut impl Layer, previous: StateIndex) {
        layer.set_machine_state(layer.machine_state().map(|it| MachineState { previous, ..it }));
    }
    with_layers(ctx, |_, layers| set(&mut layers[0], previous), |_, layers| set(&mut layers[0], previous));
}

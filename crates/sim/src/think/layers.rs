//! The think of an NPC with a [`BrainState`]: the main layer decides, then the combat layer, and then their tasks run.

use smallvec::SmallVec;
use throng_spatial::Tick;

use crate::brain::host::BrainHost;
use crate::defs::predicate::Operand;
use crate::defs::task::{Anchor, Stance, Task};
use crate::defs::variable::{Value, ValueSource};
use crate::output::Event;
use crate::rng::{Rng, RngStream};
use crate::state::brain::Pathing;
use crate::state::layer::{Decision, LayerState};
use crate::think::actions::action_row;
use crate::think::casting::interrupt_cast;
use crate::think::clear_one_shot_flags;
use crate::think::conditions::{measure, read_source};
use crate::think::context::ThinkCtx;
use crate::think::locomotion::{has_arrived, stand};
use crate::think::positioning::take_position;
use crate::think::status::override_movement;
use crate::think::threat::clear_threats;
use crate::think::variables::{edit_brain, read_variable, write_variable};

/// A [`ThinkCtx`] as one brain layer sees it.
pub struct LayerCtx<'m, 'a> {
    pub ctx: &'m mut ThinkCtx<'a>,
    pub layer: usize,
}

impl BrainHost for LayerCtx<'_, '_> {
    fn now(&self) -> Tick {
        self.ctx.now
    }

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

    fn random(&self, tick: Tick, salt: u32) -> f32 {
        let seed = self.ctx.rules.seed ^ (u64::from(salt) << 1 | self.layer as u64) << 32;
        Rng::new(seed, self.ctx.npc().id, tick, RngStream::Brain).in_square().x
    }

    fn has_finished(&self, task: &Task, controls_movement: bool) -> bool {
        (action_row(task).finished)(self.ctx, task, controls_movement)
    }

    fn on_decision(&mut self, decision: Decision) {
        let (ctx, layer) = (&mut *self.ctx, self.layer);
        let (machine, slot, life) = (ctx.archetype.layer(layer), ctx.slot(), ctx.npc().life);
        ctx.record(layer, decision);
        ctx.mark_changed();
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

/// Takes the layers out of the NPC during `work`, so that both can be borrowed mutably.
pub fn with_layers<T>(ctx: &mut ThinkCtx, work: impl FnOnce(&mut ThinkCtx, &mut [LayerState]) -> T) -> T {
    let mut layers = Vec::new();
    edit_brain(ctx, |brain| layers = std::mem::take(&mut brain.layers));
    let result = work(ctx, &mut layers);
    if let Some(machine_state) = layers.first().and_then(|main| main.machine_state) {
        let npc = ctx.npc_mut();
        (npc.state, npc.previous_state) = (machine_state.state, machine_state.previous);
        (npc.entered_at, npc.done_at) = (machine_state.entered_at, machine_state.done_at);
    }
    edit_brain(ctx, |brain| brain.layers = layers);
    result
}

/// Halts every task, even within its hold time, and restarts every layer.
pub fn restart_brain(ctx: &mut ThinkCtx) {
    with_layers(ctx, |ctx, layers| {
        for (index, layer) in layers.iter_mut().enumerate() {
            layer.interrupt(&mut LayerCtx { ctx, layer: index });
        }
    });
}

pub fn think_in_layers(ctx: &mut ThinkCtx) {
    let (previous_segment, machine) = (ctx.npc().motion, &ctx.archetype.machine);
    with_layers(ctx, |ctx, layers| {
        layers[0].think(machine, &mut LayerCtx { ctx, layer: 0 });
        if let ([main, combat], Some(combat_machine)) = (&mut *layers, &ctx.archetype.combat) {
            let mut tasks = main.running.iter().map(|running_task| machine.task(running_task.task));
            let allowed = main
                .machine_state
                .is_some_and(|machine_state| machine.state(machine_state.state).allows_combat)
                && tasks.all(|task| task.stance != Stance::Returning);
            let mut layer_ctx = LayerCtx { ctx, layer: 1 };
            if allowed {
                combat.think(combat_machine, &mut layer_ctx)
            } else {
                combat.interrupt(&mut layer_ctx)
            }
        }
        clear_one_shot_flags(ctx);
        run_tasks(ctx, layers);
    });
    if ctx.npc().motion != previous_segment
        && ctx.is_leader()
        && ctx.archetype.layers().any(|machine| machine.follows_leader())
    {
        ctx.wake_group();
    }
    if ctx.npc().stance(ctx.rules) == Stance::Returning {
        clear_threats(ctx);
    }
}

/// Gives movement to the first task that needs it, combat layer first, and lets any `strike` task attack.
fn run_tasks(ctx: &mut ThinkCtx, layers: &mut [LayerState]) {
    let (mut movement, mut others) = (None, SmallVec::<[&Task; 4]>::new());
    for (index, layer) in layers.iter_mut().enumerate().rev() {
        for running_task in &mut layer.running {
            let task = ctx.archetype.layer(index).task(running_task.task);
            let takes_movement = movement.is_none() && task.action.moves;
            let had_movement = std::mem::replace(&mut running_task.controls_movement, takes_movement);
            if takes_movement {
                movement = Some((task, !had_movement));
            } else if had_movement {
                (action_row(task).stop)(ctx, task);
            } else if !task.action.moves {
                others.push(task);
            }
        }
    }
    (ctx.task, ctx.pace) = movement.map_or((None, ctx.pace), |(task, _)| (Some(task), task.pace));
    for task in ctx.task.into_iter().chain(others) {
        (action_row(task).attack)(ctx, task);
    }
    let mut pathing = None;
    match movement {
        _ if override_movement(ctx) => {
            // The task starts a new segment when it regains control of movement.
            let running = layers.iter_mut().flat_map(|layer| &mut layer.running);
            running.for_each(|running_task| {
                running_task.controls_movement &= ctx.task.is_some_and(|task| task.ability.is_some())
            });
        }
        Some((task, starting)) => {
            pathing = take_position(ctx, task, layers, starting);
            if pathing.is_none() {
                (action_row(task).update)(ctx, starting);
            }
        }
        None => stand(ctx),
    }
    let pathing = pathing.unwrap_or(if has_arrived(ctx) { Pathing::None } else { Pathing::Pathing });
    edit_brain(ctx, |brain| brain.pathing = pathing);
}

pub fn layers_sleep_hint(ctx: &mut ThinkCtx, layers: &mut [LayerState]) -> SleepHint {
    let (archetype, next) = (ctx.archetype, ctx.now.after(1));
    let mut hint = SleepHint { until: Tick::NEVER, needs_polling: false, follows_player: false };
    for (index, layer) in layers.iter_mut().enumerate() {
        let machine = archetype.layer(index);
        hint.needs_polling |= layer
            .machine_state
            .is_some_and(|machine_state| machine.state_predicates(machine_state.state).needs_polling);
        let layer_ctx = LayerCtx { ctx, layer: index };
        match layer.due_at(machine, &layer_ctx) {
            due_at if due_at < next => hint.needs_polling = true,
            due_at => hint.until = hint.until.min(due_at),
        }
        for running_task in &layer.running {
            let task = machine.task(running_task.task);
            if let (false, at) = (task.action.moves, (action_row(task).deadline)(layer_ctx.ctx))
                && at >= next
            {
                hint.until = hint.until.min(at);
            }
            // A player moves without waking anyone.
            if matches!(task.anchor, Anchor::Entity(entity) if layer_ctx.variable(entity).entity().is_some())
            {
                (hint.needs_polling, hint.follows_player) = (true, true);
            }
        }
    }
    hint
}

/// How long an NPC's layers can do without a think.
pub struct SleepHint {
    pub until: Tick,
    /// Some predicate may change at any time.
    pub needs_polling: bool,
    pub follows_player: bool,
}

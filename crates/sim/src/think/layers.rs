//! The think of an NPC with a [`BrainState`]: the main layer decides, then the combat layer, and then their tasks run.

use throng_spatial::Tick;

use crate::rng::{Rng, RngStream};
use crate::think::ThinkCtx;
use crate::{
    Action, Anchor, BrainHost, BrainState, CancelReason, Decision, EntityRef, Event, LayerState, Node,
    Pathing, Predicate, Quantity, RunningTask, Slot, Stance, Task, Value, ValueSource,
};

/// A [`ThinkCtx`] as one brain layer sees it.
pub struct LayerCtx<'m, 'a> {
    pub ctx: &'m mut ThinkCtx<'a>,
    pub layer: usize,
}

/// The number of an external request. It is unique for one NPC, even after a crash has lost the latest ticks, and stays
/// below 2^53 for 36 years at 120 Hz.
pub fn request_number(layer: usize, running_task: &RunningTask) -> u64 {
    let serial = (layer * Node::LIMIT + usize::from(running_task.serial)) as u64;
    running_task.started_at.0.wrapping_mul(2 * Node::LIMIT as u64).wrapping_add(serial)
}

impl BrainHost for LayerCtx<'_, '_> {
    fn now(&self) -> Tick {
        self.ctx.now
    }

    fn evaluate(&self, predicate: Predicate) -> bool {
        self.ctx.evaluate(predicate)
    }

    fn read(&self, source: ValueSource) -> Value {
        match source {
            ValueSource::Constant(value) => value,
            ValueSource::Target => Value::Entity(self.ctx.npc().target().and_then(EntityRef::player)),
            ValueSource::Quantity(quantity, more) => {
                let scale =
                    if quantity == Quantity::StateTime { self.ctx.rules.rate.hz() as f32 } else { 1.0 };
                Value::Number((self.ctx.quantity(quantity) / scale + more).clamp(f32::MIN, f32::MAX))
            }
        }
    }

    fn variable(&self, index: u8) -> Value {
        self.ctx.variable(index)
    }

    fn write(&mut self, index: u8, value: Value) {
        self.ctx.write_variable(index.into(), value);
    }

    fn random(&self, tick: Tick, salt: u32) -> f32 {
        let seed = self.ctx.rules.seed ^ (u64::from(salt) << 1 | self.layer as u64) << 32;
        Rng::new(seed, self.ctx.npc().id, tick, RngStream::Brain).in_square().x
    }

    fn has_finished(&self, task: &Task, controls_movement: bool) -> bool {
        match task.action {
            Action::KeepAway => self.ctx.quantity(Quantity::TargetDistance) >= task.distance_m,
            Action::Patrol | Action::Use(_) if !controls_movement => false,
            action => self.ctx.action_is_finished(action),
        }
    }

    fn on_decision(&mut self, decision: Decision) {
        let (ctx, layer) = (&mut *self.ctx, self.layer);
        let (machine, slot, life) = (ctx.archetype.layer(layer), ctx.slot as Slot, ctx.npc().life);
        ctx.record(layer, decision);
        ctx.sim.changed.push(slot);
        match decision {
            Decision::Entered { state, .. } if layer == 0 && !machine.state(state).allows_combat => {
                ctx.interrupt_cast()
            }
            Decision::Entered { .. } => {}
            Decision::Planned { .. } => {
                ctx.edit_brain(|brain| brain.plan_generation = brain.plan_generation.wrapping_add(1));
                ctx.sim.mark_unsaved(ctx.key);
            }
            Decision::Started(running_task) => match machine.task(running_task.task) {
                Task { action: Action::Rally, .. } => ctx.rally(),
                Task { action: Action::External, name, .. } => {
                    let (action, request) = (name.clone(), request_number(layer, &running_task));
                    ctx.sim.events.push(Event::Requested { slot, life, action, request });
                    ctx.sim.mark_unsaved(ctx.key);
                }
                _ => {}
            },
            Decision::Ended(running_task, _) => match machine.task(running_task.task).action {
                Action::Patrol if running_task.controls_movement => ctx.halt_route(),
                Action::Use(name_hash)
                    if ctx.casting().is_some_and(|it| it.name_hash == name_hash && it.interruptible) =>
                {
                    ctx.cancel_cast(CancelReason::Interrupted);
                }
                Action::External if running_task.reply.is_none() => {
                    let request = request_number(layer, &running_task);
                    ctx.sim.events.push(Event::Cancelled { slot, life, request });
                    ctx.sim.mark_unsaved(ctx.key);
                }
                _ => {}
            },
        }
    }
}

impl<'a> ThinkCtx<'a> {
    pub fn edit_brain(&mut self, edit: impl FnOnce(&mut BrainState)) {
        if let Some(brain) = &mut self.npc_mut().brain {
            edit(brain);
        }
    }

    pub fn write_variable(&mut self, index: usize, value: Value) {
        if self.variable(index as u8) != value {
            self.edit_brain(|brain| brain.values[index] = value);
            self.sim.mark_unsaved(self.key);
            if self.archetype.variables[index].public {
                self.sim.changed.push(self.slot as Slot);
            }
        }
    }

    /// Takes the layers out of the NPC during `work`, so that both can be borrowed mutably.
    pub fn with_layers<T>(&mut self, work: impl FnOnce(&mut Self, &mut [LayerState]) -> T) -> T {
        let mut layers = Vec::new();
        self.edit_brain(|brain| layers = std::mem::take(&mut brain.layers));
        let result = work(self, &mut layers);
        if let Some(machine_state) = layers.first().and_then(|main| main.machine_state) {
            let npc = self.npc_mut();
            (npc.state, npc.previous_state) = (machine_state.state, machine_state.previous);
            (npc.entered_at, npc.done_at) = (machine_state.entered_at, machine_state.done_at);
        }
        self.edit_brain(|brain| brain.layers = layers);
        result
    }

    /// Halts every task, even within its hold time, and restarts every layer.
    pub fn interrupt(&mut self) {
        self.with_layers(|ctx, layers| {
            for (index, layer) in layers.iter_mut().enumerate() {
                layer.interrupt(&mut LayerCtx { ctx, layer: index });
            }
        });
    }

    pub fn think_in_layers(&mut self) {
        let (previous_segment, machine) = (self.npc().motion, &self.archetype.machine);
        self.with_layers(|ctx, layers| {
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
            ctx.clear_one_shot_flags();
            ctx.run_tasks(layers);
        });
        if self.npc().motion != previous_segment
            && self.leader_slot() == self.slot
            && self.archetype.layers().any(|machine| machine.follows_leader())
        {
            self.wake_group();
        }
        if self.npc().stance(self.rules) == Stance::Returning {
            self.clear_threats();
        }
    }

    /// Gives movement to the first task that needs it, combat layer first, and lets any `strike` task attack.
    fn run_tasks(&mut self, layers: &mut [LayerState]) {
        let (mut movement, mut strikes) = (None, false);
        for (index, layer) in layers.iter_mut().enumerate().rev() {
            for running_task in &mut layer.running {
                let task = self.archetype.layer(index).task(running_task.task);
                let takes_movement = movement.is_none() && task.action.needs_movement();
                let had_movement = std::mem::replace(&mut running_task.controls_movement, takes_movement);
                if takes_movement {
                    movement = Some((task, !had_movement));
                } else if had_movement && task.action == Action::Patrol {
                    self.halt_route();
                }
                strikes |= task.action == Action::Strike;
            }
        }
        (self.action, self.pace) =
            movement.map_or((Action::Stand, self.pace), |(task, _)| (task.action, task.pace));
        self.apply_attack(self.action);
        if strikes {
            self.apply_attack(Action::Strike);
        }
        let mut pathing = None;
        match movement {
            _ if self.override_movement() => {
                // The task starts a new segment when it regains control of movement.
                let running = layers.iter_mut().flat_map(|layer| &mut layer.running);
                running.for_each(|running_task| {
                    running_task.controls_movement &= matches!(self.action, Action::Use(_))
                });
            }
            Some((task, starting)) => {
                pathing = self.take_position(task, layers, starting);
                if pathing.is_none() {
                    self.apply_movement(starting);
                }
            }
            None => self.stand(),
        }
        let pathing = pathing.unwrap_or(if self.has_arrived() { Pathing::None } else { Pathing::Pathing });
        self.edit_brain(|brain| brain.pathing = pathing);
    }

    pub fn layers_sleep_hint(&mut self, layers: &mut [LayerState]) -> SleepHint {
        let (archetype, next) = (self.archetype, self.now.after(1));
        let mut hint = SleepHint { until: Tick::NEVER, needs_polling: false, follows_player: false };
        for (index, layer) in layers.iter_mut().enumerate() {
            let machine = archetype.layer(index);
            hint.needs_polling |= layer
                .machine_state
                .is_some_and(|machine_state| machine.state_predicates(machine_state.state).needs_polling);
            let layer_ctx = LayerCtx { ctx: self, layer: index };
            match layer.due_at(machine, &layer_ctx) {
                due_at if due_at < next => hint.needs_polling = true,
                due_at => hint.until = hint.until.min(due_at),
            }
            for running_task in &layer.running {
                let task = machine.task(running_task.task);
                match (task.action, task.anchor) {
                    (Action::Strike, _) if layer_ctx.ctx.attack_ready_at() >= next => {
                        hint.until = hint.until.min(layer_ctx.ctx.attack_ready_at());
                    }
                    // A player moves without waking anyone.
                    (Action::Follow, Anchor::Entity(entity))
                        if layer_ctx.variable(entity).entity().is_some() =>
                    {
                        (hint.needs_polling, hint.follows_player) = (true, true);
                    }
                    _ => {}
                }
            }
        }
        hint
    }
}

/// How long an NPC's layers can do without a think.
pub struct SleepHint {
    pub until: Tick,
    /// Some predicate may change at any time.
    pub needs_polling: bool,
    pub follows_player: bool,
}

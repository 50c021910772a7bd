//! The think of an NPC with a [`Memory`]: main decides, combat decides, and then the body obeys both.

use throng_spatial::Tick;

use super::think::Mind;
use crate::random::{Dice, Purpose};
use crate::{
    Action, Activity, Agent, Anchor, Cancellation, Decision, Event, Layer, Memory, Node, Pathing, Quantity,
    Slot, Source, Stance, Task, Test, Value, Who,
};

/// A mind, as one of its layers sees it.
pub struct Thinker<'m, 'a> {
    pub mind: &'m mut Mind<'a>,
    pub layer: usize,
}

/// Unique for one NPC, also after a crash has lost its latest ticks, and below 2^53 for 36 years at 120 Hz.
pub fn request_number(layer: usize, activity: &Activity) -> u64 {
    let serial = (layer * Node::LIMIT + usize::from(activity.serial)) as u64;
    activity.started_at.0.wrapping_mul(2 * Node::LIMIT as u64).wrapping_add(serial)
}

impl Agent for Thinker<'_, '_> {
    fn now(&self) -> Tick {
        self.mind.now
    }

    fn answer(&self, test: Test) -> bool {
        self.mind.answer(test)
    }

    fn read(&self, source: Source) -> Value {
        match source {
            Source::Constant(value) => value,
            Source::Target => Value::Entity(self.mind.npc().target().and_then(Who::player)),
            Source::Quantity(quantity, more) => {
                let scale =
                    if quantity == Quantity::StateTime { self.mind.rules.rate.hz() as f32 } else { 1.0 };
                Value::Number((self.mind.quantity(quantity) / scale + more).clamp(f32::MIN, f32::MAX))
            }
        }
    }

    fn variable(&self, index: u8) -> Value {
        self.mind.variable(index)
    }

    fn write(&mut self, index: u8, value: Value) {
        self.mind.write_variable(index.into(), value);
    }

    fn roll(&self, tick: Tick, salt: u32) -> f32 {
        let seed = self.mind.rules.seed ^ (u64::from(salt) << 1 | self.layer as u64) << 32;
        Dice::new(seed, self.mind.npc().id, tick, Purpose::Brain).in_square().x
    }

    fn has_finished(&self, task: &Task, has_legs: bool) -> bool {
        match task.action {
            Action::KeepAway => self.mind.quantity(Quantity::TargetDistance) >= task.distance_m,
            Action::Patrol | Action::Use(_) if !has_legs => false,
            action => self.mind.action_is_finished(action),
        }
    }

    fn decided(&mut self, decision: Decision) {
        let (mind, layer) = (&mut *self.mind, self.layer);
        let (machine, slot, life) = (mind.archetype.layer(layer), mind.slot as Slot, mind.npc().life);
        mind.record(layer, decision);
        mind.sim.changed.push(slot);
        match decision {
            Decision::Entered { state, .. } if layer == 0 && !machine.state(state).allows_combat => {
                mind.interrupt_cast()
            }
            Decision::Entered { .. } => {}
            Decision::Planned { .. } => {
                mind.edit_memory(|memory| memory.plan_generation = memory.plan_generation.wrapping_add(1));
                mind.sim.mark_unsaved(mind.key);
            }
            Decision::Started(activity) => match machine.task(activity.task) {
                Task { action: Action::Rally, .. } => mind.rally(),
                Task { action: Action::External, name, .. } => {
                    let (action, request) = (name.clone(), request_number(layer, &activity));
                    mind.sim.events.push(Event::Requested { slot, life, action, request });
                    mind.sim.mark_unsaved(mind.key);
                }
                _ => {}
            },
            Decision::Ended(activity, _) => match machine.task(activity.task).action {
                Action::Patrol if activity.has_legs => mind.halt_route(),
                Action::Use(key) if mind.casting().is_some_and(|it| it.key == key && it.interruptible) => {
                    mind.cancel_cast(Cancellation::Interrupted);
                }
                Action::External if activity.reply.is_none() => {
                    let request = request_number(layer, &activity);
                    mind.sim.events.push(Event::Cancelled { slot, life, request });
                    mind.sim.mark_unsaved(mind.key);
                }
                _ => {}
            },
        }
    }
}

impl<'a> Mind<'a> {
    pub fn edit_memory(&mut self, edit: impl FnOnce(&mut Memory)) {
        if let Some(memory) = &mut self.npc_mut().memory {
            edit(memory);
        }
    }

    pub fn write_variable(&mut self, index: usize, value: Value) {
        if self.variable(index as u8) != value {
            self.edit_memory(|memory| memory.values[index] = value);
            self.sim.mark_unsaved(self.key);
            if self.archetype.variables[index].public {
                self.sim.changed.push(self.slot as Slot);
            }
        }
    }

    /// Lends out the layers, so that they can be changed beside the rest of the NPC.
    pub fn with_layers<T>(&mut self, work: impl FnOnce(&mut Self, &mut [Layer]) -> T) -> T {
        let mut layers = Vec::new();
        self.edit_memory(|memory| layers = std::mem::take(&mut memory.layers));
        let result = work(self, &mut layers);
        if let Some(cursor) = layers.first().and_then(|main| main.cursor) {
            let npc = self.npc_mut();
            (npc.state, npc.previous_state) = (cursor.state, cursor.previous);
            (npc.entered_at, npc.done_at) = (cursor.entered_at, cursor.done_at);
        }
        self.edit_memory(|memory| memory.layers = layers);
        result
    }

    /// Halts every task, whatever hold it has.
    pub fn interrupt(&mut self) {
        self.with_layers(|mind, layers| {
            for (index, layer) in layers.iter_mut().enumerate() {
                layer.interrupt(&mut Thinker { mind, layer: index });
            }
        });
    }

    pub fn think_in_layers(&mut self) {
        let (course, machine) = (self.npc().motion, &self.archetype.machine);
        self.with_layers(|mind, layers| {
            layers[0].think(machine, &mut Thinker { mind, layer: 0 });
            if let ([main, combat], Some(combat_machine)) = (&mut *layers, &mind.archetype.combat) {
                let mut tasks = main.running.iter().map(|activity| machine.task(activity.task));
                let allowed = main.cursor.is_some_and(|cursor| machine.state(cursor.state).allows_combat)
                    && tasks.all(|task| task.stance != Stance::Returning);
                let mut thinker = Thinker { mind, layer: 1 };
                if allowed {
                    combat.think(combat_machine, &mut thinker)
                } else {
                    combat.interrupt(&mut thinker)
                }
            }
            mind.digest();
            mind.obey(layers);
        });
        if self.npc().motion != course
            && self.leader_slot() == self.slot
            && self.archetype.layers().any(|machine| machine.follows_leader())
        {
            self.wake_group();
        }
        if self.npc().stance(self.rules) == Stance::Returning {
            self.forget_opponents();
        }
    }

    /// Gives the legs to the first task that needs them, asking combat before main, and lets any task strike.
    fn obey(&mut self, layers: &mut [Layer]) {
        let (mut legs, mut strikes) = (None, false);
        for (index, layer) in layers.iter_mut().enumerate().rev() {
            for activity in &mut layer.running {
                let task = self.archetype.layer(index).task(activity.task);
                let takes_legs = legs.is_none() && task.action.needs_legs();
                let had_legs = std::mem::replace(&mut activity.has_legs, takes_legs);
                if takes_legs {
                    legs = Some((task, !had_legs));
                } else if had_legs && task.action == Action::Patrol {
                    self.halt_route();
                }
                strikes |= task.action == Action::Strike;
            }
        }
        (self.action, self.pace) =
            legs.map_or((Action::Stand, self.pace), |(task, _)| (task.action, task.pace));
        self.use_hands(self.action);
        if strikes {
            self.use_hands(Action::Strike);
        }
        let mut pathing = None;
        match legs {
            _ if self.overrule() => {
                // The task sets a new course once it has the legs again.
                let running = layers.iter_mut().flat_map(|layer| &mut layer.running);
                running.for_each(|activity| activity.has_legs &= matches!(self.action, Action::Use(_)));
            }
            Some((task, starting)) => {
                pathing = self.take_position(task, layers, starting);
                if pathing.is_none() {
                    self.use_legs(starting);
                }
            }
            None => self.stand(),
        }
        let pathing = pathing.unwrap_or(if self.has_arrived() { Pathing::None } else { Pathing::Pathing });
        self.edit_memory(|memory| memory.pathing = pathing);
    }

    pub fn rest_of_layers(&mut self, layers: &mut [Layer]) -> Rest {
        let (archetype, next) = (self.archetype, self.now.after(1));
        let mut rest = Rest { until: Tick::NEVER, keeps_asking: false, follows_player: false };
        for (index, layer) in layers.iter_mut().enumerate() {
            let machine = archetype.layer(index);
            rest.keeps_asking |=
                layer.cursor.is_some_and(|cursor| machine.questions(cursor.state).any_drifts);
            let thinker = Thinker { mind: self, layer: index };
            match layer.due_at(machine, &thinker) {
                due_at if due_at < next => rest.keeps_asking = true,
                due_at => rest.until = rest.until.min(due_at),
            }
            for activity in &layer.running {
                let task = machine.task(activity.task);
                match (task.action, task.anchor) {
                    (Action::Strike, _) if thinker.mind.attack_ready_at() >= next => {
                        rest.until = rest.until.min(thinker.mind.attack_ready_at());
                    }
                    // A player moves without waking anyone.
                    (Action::Follow, Anchor::Entity(who)) if thinker.variable(who).entity().is_some() => {
                        (rest.keeps_asking, rest.follows_player) = (true, true);
                    }
                    _ => {}
                }
            }
        }
        rest
    }
}

/// How long an NPC's layers can do without a think.
pub struct Rest {
    pub until: Tick,
    /// Some answer may change at any time.
    pub keeps_asking: bool,
    pub follows_player: bool,
}

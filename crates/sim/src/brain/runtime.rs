//! The evaluator of one layer of one NPC's brain.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, SALT_PREDICATE, SALT_STATE, apply_assignments, draw_deadline};
use crate::brain::predicates::{CHANCE_HORIZON_S, second_starts};
use crate::brain::tree_tick::TreeTick;
use crate::defs::machine::StateMachine;
use crate::defs::predicate::{Predicate, PredicateBits, StateIndex};
use crate::defs::variable::{Sensor, SensorInput, Value};
use crate::state::layer::{Decision, LayerState, MachineState};

impl LayerState {
    /// Samples sensors, fires at most one transition, and ticks the state's tree if anything can have changed.
    #[inline]
    pub fn think(&mut self, machine: &StateMachine, host: &mut impl BrainHost) {
        if !machine.tables.sensors.is_empty() {
            self.sample(machine, host);
        }
        let bits = self.evaluate_predicates(machine, host);
        if !(self.is_steady(machine, host.now(), bits) && self.all_tasks_running(machine, host)) {
            self.decide(machine, host, bits);
        }
    }

    /// Whether deciding again would change nothing, unless a task has ended.
    #[inline]
    fn is_steady(&self, machine: &StateMachine, now: Tick, bits: PredicateBits) -> bool {
        match self.machine_state {
            Some(MachineState { state, outcome, .. }) if machine.state(state).task.is_some() => {
                (outcome.is_some() || !self.running.is_empty()) && machine.fired(state, bits).is_none()
            }
            _ => {
                let cache = &self.tree_cache;
                cache.steady && !cache.skipped_task && bits == cache.bits && now < cache.due_at
            }
        }
    }

    /// Whether the state's tree has just run to its end with no task left running, and is to start again.
    fn has_ended_at_once(&self, machine: &StateMachine) -> bool {
        let repeats = |it: MachineState| {
            it.outcome.is_none() && (machine.state(it.state).task.is_some() || !self.tree_cache.steady)
        };
        self.running.is_empty() && self.machine_state.is_some_and(repeats)
    }

    fn decide(&mut self, machine: &StateMachine, host: &mut impl BrainHost, mut bits: PredicateBits) {
        let mut may_leave = true;
        // The second round leaves a state whose tree has just finished, without waiting for the next think.
        for _ in 0..2 {
            let next = match self.machine_state {
                None => Some((machine.initial(), None)),
                Some(machine_state) if may_leave => machine
                    .fired(machine_state.state, bits)
                    .map(|transition| (transition.to, Some(transition.guard))),
                Some(_) => None,
            };
            if let Some((state, because)) = next {
                self.enter(machine, host, state, because);
                may_leave = false;
            }
            let Some(state) = self.machine_state.map(|it| machine.state(it.state)) else { break };
            // Latches and held guards take note of a new state, and a tree has checks to answer.
            if next.is_some() && (state.task.is_none() || !self.counters.is_empty()) {
                bits = self.evaluate_predicates(machine, host);
            }
            let finished = match state.task {
                Some(task) => self.tick_action(machine, host, state, task),
                None => TreeTick::run(self, machine, host, bits),
            };
            self.tree_cache.steady &= may_leave;
            if !(finished && may_leave) {
                break;
            }
            bits = self.evaluate_predicates(machine, host);
        }
        for running_task in self.running.iter_mut().filter(|running_task| !running_task.started) {
            running_task.started = true;
            host.on_decision(Decision::Started(*running_task));
        }
    }

    fn enter(
        &mut self,
        machine: &StateMachine,
        host: &mut impl BrainHost,
        index: StateIndex,
        because: Option<u16>,
    ) {
        let (now, state) = (host.now(), machine.state(index));
        let previous = self.machine_state.map_or(index, |machine_state| machine_state.state);
        self.interrupt(host);
        let done_at = draw_deadline(host, state.lasts, SALT_STATE);
        self.machine_state =
            Some(MachineState { state: index, previous, entered_at: now, done_at, outcome: None });
        host.on_decision(Decision::Entered { state: index, because });
        apply_assignments(host, &state.on_entry);
    }

    fn sample(&mut self, machine: &StateMachine, host: &mut impl BrainHost) {
        let (now, mut bits) = (host.now(), None);
        for sensor in &machine.tables.sensors {
            if now.0 >= self.counters[usize::from(sensor.counter)] {
                let bits = *bits.get_or_insert_with(|| self.evaluate_predicates(machine, host));
                self.counters[usize::from(sensor.counter)] = now.after(sensor.every_ticks).0;
                host.write(sensor.variable, sense(sensor, machine, host, bits));
            }
        }
    }

    /// The first tick at which a think could change anything, if nothing happens to the NPC. It may be in the past.
    pub(crate) fn due_at(&mut self, machine: &StateMachine, host: &impl BrainHost) -> Tick {
        let (now, bits) = (host.now(), self.evaluate_predicates(machine, host));
        let Some(machine_state) = self.machine_state else { return Tick::NEVER };
        if machine.state(machine_state.state).task.is_none() && bits != self.tree_cache.bits
            || machine.fired(machine_state.state, bits).is_some()
            || !self.all_tasks_running(machine, host)
            || self.has_ended_at_once(machine)
        {
            return now;
        }
        let counter = |counter: u16| Tick(self.counters[usize::from(counter)]);
        let predicates =
            machine.state_predicates(machine_state.state).local.indexes().map(|bit| {
                match machine.tables.predicates[bit] {
                    Predicate::Held { counter: held, .. } => counter(held),
                    Predicate::ChancePerSecond { share, salt, hz } => {
                        let differs = |&start: &Tick| {
                            (host.random(start, SALT_PREDICATE | u32::from(salt)) < share) != bits.has(bit)
                        };
                        second_starts(host, hz)
                            .find(differs)
                            .unwrap_or(now.after(hz * CHANCE_HORIZON_S as u32))
                    }
                    _ => Tick::NEVER,
                }
            });
        // A sample that would change nothing is not worth waking for.
        let sensors = machine.tables.sensors.iter();
        let stale =
            sensors.filter(|sensor| sense(sensor, machine, host, bits) != host.variable(sensor.variable));
        let tasks = self.running.iter().map(|running_task| running_task.done_at.min(running_task.fail_at));
        let has_tree = machine.state(machine_state.state).task.is_none();
        let tree_due_at = if has_tree { self.tree_cache.due_at } else { Tick::NEVER };
        let deadlines = predicates.chain(stale.map(|sensor| counter(sensor.counter))).chain(tasks);
        deadlines
            .chain([machine_state.done_at, tree_due_at])
            .filter(|&at| at > now)
            .fold(Tick::NEVER, Tick::min)
    }
}

fn sense(sensor: &Sensor, machine: &StateMachine, host: &impl BrainHost, bits: PredicateBits) -> Value {
    match sensor.input {
        SensorInput::Holds(guard) => Value::Flag(machine.guard(guard).holds(bits)),
        SensorInput::Source(source) => host.read(source),
    }
}

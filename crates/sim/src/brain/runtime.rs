//! The evaluator of one layer of one NPC's brain.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, SALT_PREDICATE, SALT_STATE, apply_assignments, draw_deadline};
use crate::brain::predicates::{CHANCE_HORIZON_S, evaluate_predicates, second_starts};
use crate::brain::tasks::{all_tasks_running, interrupt_layer, tick_action};
use crate::brain::tree_tick::TreeTick;
use crate::defs::machine::StateMachine;
use crate::defs::predicate::{Predicate, PredicateBits, StateIndex};
use crate::defs::variable::{Sensor, SensorInput, Value};
use crate::state::layer::{Decision, Layer, LayerState, MachineState, TreeCache};

/// Samples sensors, fires at most one transition, and ticks the state's action, or its tree if anything can have changed.
#[inline(always)]
pub fn think_layer(layer: &mut impl Layer, machine: &StateMachine, host: &mut impl BrainHost) {
    if let Some(full) = layer.as_full().filter(|_| !machine.tables.sensors.is_empty()) {
        sample_sensors(full, machine, host);
    }
    let bits = evaluate_predicates(layer, machine, host);
    let is_steady = layer.as_full().is_some_and(|full| is_tree_steady(&full.tree_cache, host.now(), bits));
    if !(is_steady && all_tasks_running(layer, machine, host)) {
        decide(layer, machine, host, bits);
    }
}

/// Whether the state has a tree, and ticking the tree again would change nothing unless a task has ended.
#[inline]
fn is_tree_steady(cache: &TreeCache, now: Tick, bits: PredicateBits) -> bool {
    cache.steady && cache.skipped_task.is_none() && bits == cache.bits && now < cache.due_at
}

#[inline(always)]
fn decide(
    layer: &mut impl Layer,
    machine: &StateMachine,
    host: &mut impl BrainHost,
    mut bits: PredicateBits,
) {
    let mut may_leave = true;
    // The second round leaves a state whose tree has just finished, without waiting for the next think.
    for _ in 0..2 {
        let next = match layer.machine_state() {
            None => Some((machine.initial(), None)),
            Some(machine_state) => machine
                .fired(machine_state.state, bits)
                .map(|transition| (transition.to, Some(transition.guard))),
        };
        if let Some((state, because)) = next {
            enter(layer, machine, host, state, because);
            may_leave = false;
        }
        let Some(state) = layer.machine_state().map(|it| machine.state(it.state)) else { break };
        // Latches and held guards take note of a new state, and a tree has checks to answer.
        if let Some(full) = layer.as_full()
            && next.is_some()
            && (state.task.is_none() || !full.counters.is_empty())
        {
            bits = evaluate_predicates(full, machine, host);
        }
        let finished = match state.task {
            Some(task) => tick_action(layer, machine, host, state, task),
            None => layer.as_full().is_some_and(|full| {
                let finished = TreeTick::run(full, machine, host, bits);
                full.tree_cache.steady &= may_leave;
                finished
            }),
        };
        if !(finished && may_leave) {
            break;
        }
        bits = evaluate_predicates(layer, machine, host);
    }
    for running_task in layer.tasks_mut() {
        if !std::mem::replace(&mut running_task.started, true) {
            host.on_decision(Decision::Started(*running_task));
        }
    }
}

#[inline(always)]
fn enter(
    layer: &mut impl Layer,
    machine: &StateMachine,
    host: &mut impl BrainHost,
    index: StateIndex,
    because: Option<u16>,
) {
    let (entered_at, state) = (host.now(), machine.state(index));
    let previous = layer.machine_state().map_or(index, |machine_state| machine_state.state);
    interrupt_layer(layer, host);
    let done_at = draw_deadline(host, state.lasts, SALT_STATE);
    layer.set_machine_state(Some(MachineState {
        state: index,
        previous,
        entered_at,
        done_at,
        outcome: None,
    }));
    host.on_decision(Decision::Entered { state: index, because });
    apply_assignments(host, &state.on_entry);
}

fn sample_sensors(layer: &mut LayerState, machine: &StateMachine, host: &mut impl BrainHost) {
    let (now, mut bits) = (host.now(), None);
    for sensor in &machine.tables.sensors {
        if now.0 >= layer.counters[usize::from(sensor.counter)] {
            let bits = *bits.get_or_insert_with(|| evaluate_predicates(layer, machine, host));
            layer.counters[usize::from(sensor.counter)] = now.after(sensor.every_ticks).0;
            host.write_sensed(sensor.output, sense(sensor, machine, host, bits));
        }
    }
}

/// The first tick at which a think could change anything, if nothing happens to the NPC. It may be in the past.
#[inline(always)]
pub fn layer_due_at(layer: &mut impl Layer, machine: &StateMachine, host: &impl BrainHost) -> Tick {
    let (now, bits) = (host.now(), evaluate_predicates(layer, machine, host));
    let Some(MachineState { state, done_at, outcome, .. }) = layer.machine_state() else {
        return Tick::NEVER;
    };
    let has_tree = machine.state(state).task.is_none();
    let tree_cache = layer.as_full().filter(|_| has_tree).map(|full| full.tree_cache);
    // The state's action or tree has just run to its end with no task left running, and is to start again.
    let starts_again =
        layer.tasks().next().is_none() && outcome.is_none() && tree_cache.is_none_or(|cache| !cache.steady);
    if tree_cache.is_some_and(|cache| cache.bits != bits)
        || machine.fired(state, bits).is_some()
        || !all_tasks_running(layer, machine, host)
        || starts_again
    {
        return now;
    }
    let if_ahead = |at: Tick| if at > now { at } else { Tick::NEVER };
    let mut due_at = if_ahead(done_at).min(tree_cache.map_or(Tick::NEVER, |cache| if_ahead(cache.due_at)));
    for running_task in layer.tasks() {
        due_at = due_at.min(if_ahead(running_task.done_at.min(running_task.fail_at)));
    }
    layer.as_full().map_or(due_at, |full| {
        input_changes(full, machine, host, state, bits).map(if_ahead).fold(due_at, Tick::min)
    })
}

/// The ticks at which a held guard, a chance or a sensor of the layer will change.
fn input_changes(
    layer: &LayerState,
    machine: &StateMachine,
    host: &impl BrainHost,
    state: StateIndex,
    bits: PredicateBits,
) -> impl Iterator<Item = Tick> {
    let counter = move |counter: u16| Tick(layer.counters[usize::from(counter)]);
    let predicates = machine.state_predicates(state).local.indexes().map(move |bit| {
        match machine.tables.predicates[bit] {
            Predicate::Held { counter: held, .. } => counter(held),
            Predicate::ChancePerSecond { share, salt, hz } => {
                let differs = |&start: &Tick| {
                    (host.random(start, SALT_PREDICATE | u32::from(salt)) < share) != bits.has(bit)
                };
                second_starts(host, hz)
                    .find(differs)
                    .unwrap_or(host.now().after(hz * CHANCE_HORIZON_S as u32))
            }
            _ => Tick::NEVER,
        }
    });
    // A sample that would change nothing is not worth waking for.
    let sensors = machine.tables.sensors.iter();
    let stale =
        sensors.filter(move |sensor| sense(sensor, machine, host, bits) != host.sensed(sensor.output));
    predicates.chain(stale.map(move |sensor| counter(sensor.counter)))
}

fn sense(sensor: &Sensor, machine: &StateMachine, host: &impl BrainHost, bits: PredicateBits) -> Value {
    match sensor.input {
        SensorInput::Holds(guard) => Value::Flag(machine.guard(guard).holds(bits)),
        SensorInput::Source(source) => host.read(source),
    }
}

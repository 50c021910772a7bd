//! Evaluates the predicates of a layer.

use throng_spatial::Tick;

use crate::brain::host::{BrainHost, SALT_PREDICATE};
use crate::defs::machine::StateMachine;
use crate::defs::predicate::{Operand, Predicate, PredicateBits};
use crate::state::layer::{Layer, MachineState};

/// How many seconds ahead a sleeping NPC looks for a change in a per-second chance.
pub const CHANCE_HORIZON_S: u64 = 60;

/// Evaluates the predicates that can matter in the current state. Calling this twice in one tick is harmless.
#[inline(always)]
pub fn evaluate_predicates(
    layer: &mut impl Layer,
    machine: &StateMachine,
    host: &impl BrainHost,
) -> PredicateBits {
    let needed = machine.state_predicates(layer.machine_state().map_or(machine.initial(), |it| it.state));
    let (known, wanted) =
        if host.is_out_of_combat() { needed.out_of_combat } else { (PredicateBits(0), needed.bits) };
    evaluate(layer, machine, host, wanted, known)
}

/// Evaluates `wanted` in bit order, since a predicate may depend on earlier bits, and adds them to `known`.
#[inline(always)]
pub fn evaluate(
    layer: &mut impl Layer,
    machine: &StateMachine,
    host: &impl BrainHost,
    wanted: PredicateBits,
    known: PredicateBits,
) -> PredicateBits {
    let mut bits = known;
    for bit in wanted.indexes() {
        let holds = match &machine.tables.predicates[bit] {
            Predicate::Compare(operand, comparison, threshold) if !matches!(operand, Operand::StateTime) => {
                comparison.holds(host.measure(operand), *threshold)
            }
            Predicate::Done => {
                layer.machine_state().is_some_and(|at| host.now() >= at.done_at || at.outcome.is_some())
            }
            other => {
                let machine_state = layer.machine_state();
                let counters = layer.as_full().map_or(&mut [][..], |full| &mut full.counters);
                evaluate_local(machine_state, counters, machine, host, other, bits)
            }
        };
        bits.0 |= u64::from(holds) << bit;
    }
    bits
}

/// Evaluates a predicate that uses the layer's own state.
#[inline(never)]
fn evaluate_local(
    machine_state: Option<MachineState>,
    counters: &mut [u64],
    machine: &StateMachine,
    host: &impl BrainHost,
    predicate: &Predicate,
    bits: PredicateBits,
) -> bool {
    let now = host.now();
    match *predicate {
        Predicate::Done => unreachable!("`evaluate` does this, because every stock state tests it"),
        Predicate::Failed => machine_state.is_some_and(|at| at.outcome == Some(false)),
        Predicate::Previous(state) => machine_state.is_some_and(|at| at.previous == state),
        Predicate::Compare(_, comparison, ticks) => {
            comparison.holds(machine_state.map_or(0, |at| now.since(at.entered_at)) as f32, ticks)
        }
        Predicate::Latch { operand, comparison, on, off, counter } => {
            let latched = &mut counters[usize::from(counter)];
            let threshold = if *latched == 0 { on } else { off };
            *latched = comparison.holds(host.measure(&operand), threshold).into();
            *latched != 0
        }
        Predicate::Held { guard, ticks, counter } => {
            let holds_at = &mut counters[usize::from(counter)];
            if !machine.guard(guard).holds(bits) {
                *holds_at = 0;
            } else if *holds_at == 0 {
                *holds_at = now.after(ticks).0;
            }
            *holds_at != 0 && now.0 >= *holds_at
        }
        Predicate::ChancePerVisit { share, salt } => machine_state
            .is_some_and(|at| host.random(at.entered_at, SALT_PREDICATE | u32::from(salt)) < share),
        Predicate::ChancePerSecond { share, salt, hz } => {
            host.random(second_starts(host, hz).next().unwrap_or(now), SALT_PREDICATE | u32::from(salt))
                < share
        }
    }
}

/// The first tick of the current second and of each that follows. Each NPC's seconds start on a different tick.
pub fn second_starts(host: &impl BrainHost, hz: u32) -> impl Iterator<Item = Tick> {
    let (now, hz) = (host.now().0, u64::from(hz));
    let into_second = (now + (host.random(Tick(0), SALT_PREDICATE) * hz as f32) as u64) % hz;
    (0..=CHANCE_HORIZON_S).map(move |second| Tick((now + second * hz).saturating_sub(into_second)))
}

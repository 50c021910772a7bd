//! The bounded A* that finds a goal's cheapest plan.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::brain::host::BrainHost;
use crate::defs::machine::StateMachine;
use crate::defs::planner::{Goal, PlanAction, Planner};
use crate::defs::predicate::{Operand, Predicate, PredicateBits};
use crate::defs::variable::ValueSource;

/// The predicate bits, and the raw `f32` bits of each variable that the planner assigns.
type PlanState = (u64, [u32; Planner::MAX_VARIABLES]);

struct SearchNode {
    plan_state: PlanState,
    cost: u32,
    length: usize,
    /// The index of the parent node, and the step that leads from the parent to this node.
    via: Option<(usize, u8)>,
}

/// The steps of the cheapest plan, if there is one within the planner's limits. File order breaks ties.
pub(crate) fn search_plan(
    machine: &StateMachine,
    planner: &Planner,
    goal: &Goal,
    bits: PredicateBits,
    counters: &[u64],
    host: &impl BrainHost,
) -> Option<Vec<u8>> {
    let usable =
        (0..).zip(&planner.steps).filter(|(_, step)| host.now().0 >= counters[usize::from(step.counter)]);
    let usable: Vec<_> =
        usable.map(|(number, step)| (number, step, machine.tables.touched_by(step.task))).collect();
    let want = machine.guard(goal.want);
    let cheapest = usable.iter().map(|(_, step, _)| step.cost).min()?;
    let widest =
        usable.iter().map(|(_, step, touched)| (step.gives.used_bits().0 | touched.0).count_ones()).max()?;
    // No step fixes more than `widest` predicates or costs less than `cheapest`, so this never overestimates.
    let estimate = |bits: u64| {
        let unmet = want.alternatives.iter().map(|mask| mask.unmet(PredicateBits(bits)).0.count_ones());
        unmet.min().unwrap_or(0).div_ceil(widest.max(1)) * cheapest
    };

    let mut start: PlanState = (bits.0, [0; Planner::MAX_VARIABLES]);
    for (value_bits, &variable) in start.1.iter_mut().zip(&planner.variables) {
        *value_bits = host.variable(variable).number().to_bits();
    }
    let mut nodes = vec![SearchNode { plan_state: start, cost: 0, length: 0, via: None }];
    let mut best_costs = BTreeMap::from([(start, 0)]);
    let mut open = BinaryHeap::from([Reverse((0, 0))]);
    for _ in 0..planner.search_limit {
        let Reverse((_, at)) = open.pop()?;
        let SearchNode { plan_state, cost, length, .. } = nodes[at];
        if want.holds(PredicateBits(plan_state.0)) {
            let backtrack = std::iter::successors(nodes[at].via, |&(from, _)| nodes[from].via);
            let mut steps: Vec<u8> = backtrack.map(|(_, step)| step).collect();
            steps.reverse();
            return Some(steps);
        } else if length == Planner::MAX_LENGTH || best_costs[&plan_state] < cost {
            continue;
        }
        for &(number, step, touched) in &usable {
            if step.needs.is_some_and(|needs| !machine.guard(needs).holds(PredicateBits(plan_state.0))) {
                continue;
            }
            let (plan_state, cost) = (predict(machine, planner, step, touched, plan_state), cost + step.cost);
            if best_costs.get(&plan_state).is_none_or(|&best| cost < best) {
                best_costs.insert(plan_state, cost);
                open.push(Reverse((cost + estimate(plan_state.0), nodes.len())));
                nodes.push(SearchNode { plan_state, cost, length: length + 1, via: Some((at, number)) });
            }
        }
    }
    None
}

fn predict(
    machine: &StateMachine,
    planner: &Planner,
    step: &PlanAction,
    touched: PredicateBits,
    before: PlanState,
) -> PlanState {
    let (mut bits, mut values) = before;
    let index_of = |variable: u8| planner.variables.iter().position(|&tracked| tracked == variable);
    for assignment in &machine.task(step.task).assignments {
        let value = match assignment.source {
            ValueSource::Constant(value) => Some(value.number()),
            ValueSource::Target | ValueSource::Position(_) => Some(1.0),
            ValueSource::Operand(Operand::Variable(from), more) => {
                index_of(from).map(|from| f32::from_bits(values[from]) + more)
            }
            ValueSource::Operand(..) => None,
        };
        if let Some((index, value)) = index_of(assignment.variable).zip(value) {
            values[index] = value.to_bits();
        }
    }
    for bit in touched.indexes() {
        let (operand, comparison, threshold) = match machine.tables.predicates[bit] {
            Predicate::Compare(operand, comparison, threshold) => (operand, comparison, threshold),
            Predicate::Latch { operand, comparison, on, off, .. } => {
                (operand, comparison, if PredicateBits(bits).has(bit) { off } else { on })
            }
            _ => continue,
        };
        if let Operand::Variable(variable) = operand
            && let Some(index) = index_of(variable)
        {
            let holds = comparison.holds(f32::from_bits(values[index]), threshold);
            bits = bits & !(1 << bit) | u64::from(holds) << bit;
        }
    }
    ((bits | step.gives.required.0) & !step.gives.forbidden.0, values)
}

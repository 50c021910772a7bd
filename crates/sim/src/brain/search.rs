//! The bounded A* that finds a goal's cheapest plan.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::{Agent, Facts, Goal, Machine, Planner, Quantity, Source, Step, Test};

/// The facts, and the bits of each variable that the planner changes.
type Situation = (u64, [u32; Planner::MAX_VARIABLES]);

struct Reached {
    situation: Situation,
    cost: u32,
    length: usize,
    /// What it was reached from, and by which step.
    via: Option<(usize, u8)>,
}

/// The steps of the cheapest plan, if there is one within the planner's limits. File order settles ties.
pub(crate) fn search(
    machine: &Machine,
    planner: &Planner,
    goal: &Goal,
    facts: Facts,
    marks: &[u64],
    agent: &impl Agent,
) -> Option<Vec<u8>> {
    let usable = (0..).zip(&planner.steps).filter(|(_, step)| agent.now().0 >= marks[usize::from(step.mark)]);
    let usable: Vec<_> =
        usable.map(|(number, step)| (number, step, machine.tables.touched_by(step.task))).collect();
    let want = machine.guard(goal.want);
    let cheapest = usable.iter().map(|(_, step, _)| step.cost).min()?;
    let widest =
        usable.iter().map(|(_, step, touched)| (step.gives.asked().0 | touched.0).count_ones()).max()?;
    // No step mends more than `widest` facts or costs less than `cheapest`, so this never overestimates.
    let estimate = |facts: u64| {
        let unmet = want.alternatives.iter().map(|condition| condition.unmet(Facts(facts)).0.count_ones());
        unmet.min().unwrap_or(0).div_ceil(widest.max(1)) * cheapest
    };

    let mut start: Situation = (facts.0, [0; Planner::MAX_VARIABLES]);
    for (bits, &variable) in start.1.iter_mut().zip(&planner.variables) {
        *bits = agent.variable(variable).number().to_bits();
    }
    let mut reached = vec![Reached { situation: start, cost: 0, length: 0, via: None }];
    let mut best_costs = BTreeMap::from([(start, 0)]);
    let mut open = BinaryHeap::from([Reverse((0, 0))]);
    for _ in 0..planner.search_limit {
        let Reverse((_, at)) = open.pop()?;
        let Reached { situation, cost, length, .. } = reached[at];
        if want.holds(Facts(situation.0)) {
            let way_back = std::iter::successors(reached[at].via, |&(from, _)| reached[from].via);
            let mut steps: Vec<u8> = way_back.map(|(_, step)| step).collect();
            steps.reverse();
            return Some(steps);
        } else if length == Planner::MAX_LENGTH || best_costs[&situation] < cost {
            continue;
        }
        for &(number, step, touched) in &usable {
            if step.needs.is_some_and(|needs| !machine.guard(needs).holds(Facts(situation.0))) {
                continue;
            }
            let (situation, cost) = (predict(machine, planner, step, touched, situation), cost + step.cost);
            if best_costs.get(&situation).is_none_or(|&best| cost < best) {
                best_costs.insert(situation, cost);
                open.push(Reverse((cost + estimate(situation.0), reached.len())));
                reached.push(Reached { situation, cost, length: length + 1, via: Some((at, number)) });
            }
        }
    }
    None
}

fn predict(
    machine: &Machine,
    planner: &Planner,
    step: &Step,
    touched: Facts,
    before: Situation,
) -> Situation {
    let (mut facts, mut values) = before;
    let place = |variable: u8| planner.variables.iter().position(|&tracked| tracked == variable);
    for change in &machine.task(step.task).changes {
        let value = match change.source {
            Source::Constant(value) => Some(value.number()),
            Source::Target => Some(1.0),
            Source::Quantity(Quantity::Variable(from), more) => {
                place(from).map(|from| f32::from_bits(values[from]) + more)
            }
            Source::Quantity(..) => None,
        };
        if let Some((place, value)) = place(change.variable).zip(value) {
            values[place] = value.to_bits();
        }
    }
    for bit in touched.indexes() {
        let (quantity, comparison, threshold) = match machine.tables.tests[bit] {
            Test::Compare(quantity, comparison, threshold) => (quantity, comparison, threshold),
            Test::Latch { quantity, comparison, on, off, .. } => {
                (quantity, comparison, if Facts(facts).has(bit) { off } else { on })
            }
            _ => continue,
        };
        if let Quantity::Variable(variable) = quantity
            && let Some(place) = place(variable)
        {
            let holds = comparison.holds(f32::from_bits(values[place]), threshold);
            facts = facts & !(1 << bit) | u64::from(holds) << bit;
        }
    }
    ((facts | step.gives.required.0) & !step.gives.forbidden.0, values)
}

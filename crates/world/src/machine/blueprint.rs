use std::cmp::Reverse;

use throng_sim::{Action, Machine, Stance, State, StateIndex, Transition};
use throng_spatial::TickRate;

use super::condition::Scope;
use super::settings::{Amount, Settings};
use super::states::{ActionNames, StatePlan};
use super::vocabulary::Question;
use crate::limits;
use crate::syntax::{Fields, Interval, Names, Value};

const MAX_PRIORITY: u64 = 1_000_000;

/// A checked machine, lacking only the numbers that an archetype gives it.
pub struct Blueprint {
    settings: Settings,
    defaults: Vec<Interval>,
    states: Vec<StatePlan>,
    questions: Vec<Question>,
    initial: StateIndex,
    death: StateIndex,
}

/// One alternative of a written transition, out of one state.
struct Edge {
    from: usize,
    priority: u64,
    transition: Transition,
}

impl Blueprint {
    pub(super) fn read(value: Value, action_names: &mut ActionNames) -> Option<Blueprint> {
        let fields = value.fields(&["initial", "death", "settings", "states", "transitions"])?;
        let settings = Settings::read(fields.get("settings"));
        let mut states = Names::new("state");
        states.read(Some(fields.require("states")?), limits::STATES, |name, state| {
            StatePlan::read(name, state, &settings, action_names)
        });
        let death = read_death(&fields, &states);
        let initial = fields.require("initial").and_then(|initial| find_living(initial, &states, death));

        let mut scope = Scope { states: &states, settings: &settings, questions: Vec::new() };
        let mut edges = Vec::new();
        let written =
            fields.get("transitions").map(|list| list.list("transitions", limits::MACHINE_TRANSITIONS));
        for transition in written.unwrap_or_default() {
            edges.extend(read_transition(transition, &mut scope, death).unwrap_or_default());
            if edges.len() > limits::MACHINE_TRANSITIONS {
                let limit = limits::MACHINE_TRANSITIONS;
                return transition
                    .fail(format!("the machine's transitions multiply out past the limit of {limit}"));
            }
        }

        let (questions, mut states) = (scope.questions, states.all()?);
        // The sort is stable, so the order of the file settles ties.
        edges.sort_by_key(|edge| Reverse(edge.priority));
        for edge in edges {
            states[edge.from].state.transitions.push(edge.transition);
        }
        let (initial, death) = (initial? as StateIndex, death? as StateIndex);
        Some(Blueprint { defaults: settings.defaults()?, settings, states, questions, initial, death })
    }

    /// The machine of one archetype, whose `settings` key is `overrides`.
    pub fn build(&self, overrides: Option<Value>, sight_m: f32, rate: TickRate) -> Machine {
        let mut values = self.defaults.clone();
        for (name, value) in overrides.into_iter().flat_map(Value::entries) {
            let Some((index, interval)) = self.settings.read_override(name, value) else { continue };
            if interval.is_range() && self.compares_with(Amount::Setting(index)) {
                value.report("the machine uses this setting in a comparison, so it cannot be a range");
            }
            values[index] = interval;
        }
        let states = self.states.iter().map(|plan| State {
            lasts: plan.lasts.map(|lasts| lasts.resolve(&values).ticks(rate)),
            ..plan.state.clone()
        });
        let tests = self.questions.iter().map(|question| question.to_test(&values, sight_m, rate));
        Machine::new(states.collect(), tests.collect(), self.initial, self.death)
    }

    fn compares_with(&self, amount: Amount) -> bool {
        self.questions
            .iter()
            .any(|question| matches!(*question, Question::Compare(.., other) if other == amount))
    }
}

fn read_death(fields: &Fields, states: &Names<StatePlan>) -> Option<usize> {
    let name = fields.require("death")?;
    let index = states.find(name)?;
    if let Some(StatePlan { state, lasts }) = states.get(index)
        && (state.action != Action::Stand || state.stance != Stance::Calm || lasts.is_some())
    {
        name.report("the death state takes only `plays`: the dead lie still until their spawner's `respawn`");
    }
    Some(index)
}

fn find_living(name: Value, states: &Names<StatePlan>, death: Option<usize>) -> Option<usize> {
    match states.find(name)? {
        index if Some(index) == death => {
            name.fail("only a lethal hit enters the death state, and only a respawn leaves it")
        }
        index => Some(index),
    }
}

fn read_transition(value: Value, scope: &mut Scope, death: Option<usize>) -> Option<Vec<Edge>> {
    let (fields, states) = (value.fields(&["from", "to", "when", "priority"])?, scope.states);
    let priority = fields.or("priority", 0, |priority| priority.whole(0..=MAX_PRIORITY));
    let to = fields.require("to").and_then(|to| find_living(to, states, death));
    let alternatives = fields.require("when").and_then(|when| scope.compile(when));
    let from = fields.require("from")?;
    let mut origins: Vec<usize> = if from.is_word("any") {
        // Leaving out the destination keeps a lasting condition from restarting that state on every think.
        (0..states.len()).filter(|&state| Some(state) != death && Some(state) != to).collect()
    } else {
        let names = from.as_list().unwrap_or_else(|| vec![from]);
        if names.is_empty() {
            from.report("`from` needs at least one state, or `any`");
        }
        names.into_iter().filter_map(|name| find_living(name, states, death)).collect()
    };
    origins.sort_unstable();
    origins.dedup();
    let (to, alternatives) = (to? as StateIndex, alternatives?);
    let edges = origins.into_iter().flat_map(|from| {
        alternatives.iter().map(move |&when| Edge { from, priority, transition: Transition { when, to } })
    });
    Some(edges.collect())
}

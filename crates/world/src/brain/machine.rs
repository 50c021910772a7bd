//! Compiles state machines.

use std::cmp::Reverse;

use throng_sim::{Action, NodeKind, Predicate, Stance, State, StateIndex, StateMachine, Transition};

use super::scope::Scope;
use super::task::read_stance;
use super::variables::WrittenSensors;
use crate::syntax::{Fields, SymbolTable, Value};
use crate::{keys, limits};

#[derive(Clone, Copy, PartialEq)]
pub enum LayerKind {
    Main,
    Combat,
}

/// A `tree` or a `planner` that runs in the initial state of a built-in machine.
#[derive(Clone, Copy)]
pub struct EmbeddedBrain<'a> {
    pub kind: &'static str,
    pub value: Value<'a>,
}

/// A transition out of one state, for one alternative of its condition.
struct Edge {
    from: usize,
    priority: u64,
    transition: Transition,
}

impl<'a> Scope<'_, 'a> {
    pub fn machine(
        &mut self,
        value: Value<'a>,
        layer_kind: LayerKind,
        embedded: Option<EmbeddedBrain<'a>>,
        sensors: &WrittenSensors<'a>,
    ) -> Option<StateMachine> {
        self.spend(value, 1)?;
        let fields = value.fields(keys::MACHINE)?;
        self.with_settings(fields.get("settings"), None, |scope| {
            scope.states = SymbolTable::new("state");
            scope.states.read(Some(fields.require("states")?), limits::STATES, |_, state| Some(state));
            scope.tables.sensors = scope.sensors(sensors);
            scope.states_and_transitions(&fields, layer_kind, embedded)
        })
    }

    fn states_and_transitions(
        &mut self,
        fields: &Fields<'a>,
        layer_kind: LayerKind,
        embedded: Option<EmbeddedBrain<'a>>,
    ) -> Option<StateMachine> {
        let death_name =
            if layer_kind == LayerKind::Main { fields.require("death") } else { fields.get("death") };
        let death = death_name.and_then(|name| self.states.find(name));
        let initial = fields.require("initial").and_then(|initial| self.find_living(initial, death));
        let states: Vec<Option<State>> = (0..self.states.len())
            .map(|index| self.state(index, layer_kind, embedded.filter(|_| Some(index) == initial)))
            .collect();
        if let Some((name, Some(dead))) = death_name.zip(death.map(|death| &states[death]))
            && let action = dead.task.map_or("stand", |task| self.tables.tasks[usize::from(task)].action.name)
            && (action != "stand"
                || dead.stance != Stance::Calm
                || dead.lasts.is_some()
                || dead.task.is_none()
                || !dead.on_entry.is_empty())
            && (layer_kind == LayerKind::Main || action != "wait")
        {
            name.report(
                "the death state takes only `plays`: the dead lie still until their spawner's `respawn`",
            );
        }

        let mut edges = Vec::new();
        let written =
            fields.get("transitions").map(|list| list.list("transitions", limits::MACHINE_TRANSITIONS));
        for transition in written.unwrap_or_default() {
            let more = self.transition(transition, death).unwrap_or_default();
            self.spend(transition, more.len())?;
            edges.extend(more);
            if edges.len() > limits::MACHINE_TRANSITIONS {
                let limit = limits::MACHINE_TRANSITIONS;
                return transition
                    .fail(format!("the machine's transitions multiply out past the limit of {limit}"));
            }
        }

        let mut states: Vec<State> = states.into_iter().collect::<Option<_>>()?;
        // The sort is stable, so transitions of equal priority keep their order in the file.
        edges.sort_by_key(|edge| Reverse(edge.priority));
        for edge in edges {
            states[edge.from].transitions.push(edge.transition);
        }
        for state in &mut states {
            let awaits_end = self.is_tested(state, Predicate::Failed)
                || (state.lasts.is_none() || state.task.is_some()) && self.is_tested(state, Predicate::Done);
            state.repeats &= !awaits_end;
        }
        let (initial, death) =
            (initial?, if layer_kind == LayerKind::Main { death? } else { death.or(initial)? });
        self.warn_of_unreachable(&states, initial, death);
        Some(StateMachine::new(
            states,
            std::mem::take(&mut self.tables),
            initial as StateIndex,
            death as StateIndex,
        ))
    }

    fn state(
        &mut self,
        index: usize,
        layer_kind: LayerKind,
        embedded: Option<EmbeddedBrain<'a>>,
    ) -> Option<State> {
        let (name, value) = (self.states.name(index).to_owned(), *self.states.get(index)?);
        let fields = value.fields(keys::STATE)?;
        if name.eq_ignore_ascii_case("any") {
            value.report("a state cannot be named `any`, which stands for every state in a transition");
        }
        let state_brain = match fields.one_of(&["do", "tree", "planner"])? {
            Some((kind, value)) if kind != "do" => Some(EmbeddedBrain { kind, value }),
            _ => embedded,
        };
        let mut state = State {
            animation: if layer_kind == LayerKind::Main { self.plays(&fields, Some(&name))? } else { 0 },
            task: None,
            stance: read_stance(&fields, Stance::Calm),
            lasts: fields.get("for").and_then(|lasts| self.tick_range(lasts)),
            transitions: Vec::new(),
            root: self.tables.nodes.len() as u16,
            repeats: state_brain.is_some(),
            allows_combat: fields.or("combat", true, Value::flag),
            on_entry: self.changes(&fields),
            name,
        };
        if let Some(EmbeddedBrain { kind, value }) = state_brain {
            fields.forbid(
                ["pace", "timeout", "distance", "who", "to", "route", "spots"],
                &format!("a state with a `{kind}`"),
            );
            self.embed(kind, value, fields.get("with"), &state.name)?;
            return Some(state);
        }
        fields.forbid(["with"], "a state with no `tree` or `planner`");
        let mut task =
            self.task(&fields, Action::named(if layer_kind == LayerKind::Main { "stand" } else { "wait" }))?;
        // Asking the game server again and again could repeat a reward.
        (state.stance, state.repeats) = (task.stance, !task.action.is_external);
        // `for`, `set` and `add` were read into the state above, so the task must not apply them again.
        (task.lasts, task.assignments) = (None, Vec::new());
        if task.action.is_external {
            task.name.clone_from(&state.name);
        }
        if layer_kind == LayerKind::Combat {
            task.animation = self.plays(&fields, (task.action.name != "wait").then_some(&state.name));
        }
        let task = self.add_task(value, task)?;
        state.task = Some(task);
        self.leaf(value, &state.name, NodeKind::Task(task))?;
        Some(state)
    }

    fn find_living(&self, name: Value, death: Option<usize>) -> Option<usize> {
        match self.states.find(name)? {
            index if Some(index) == death => {
                name.fail("only a lethal hit enters the death state, and only a respawn leaves it")
            }
            index => Some(index),
        }
    }

    fn transition(&mut self, value: Value<'a>, death: Option<usize>) -> Option<Vec<Edge>> {
        let fields = value.fields(keys::TRANSITION)?;
        let priority = fields.or("priority", 0, |priority| priority.whole(0..=limits::PRIORITY));
        let to = fields.require("to").and_then(|to| self.find_living(to, death));
        self.in_transition = true;
        let guard = fields.require("when").and_then(|when| self.condition(when));
        self.in_transition = false;
        let from = fields.require("from")?;
        let mut origins: Vec<usize> = if from.is_word("any") {
            // `any` excludes the destination. Otherwise a condition that stays true would restart that state on
            // every think.
            (0..self.states.len()).filter(|&state| Some(state) != death && Some(state) != to).collect()
        } else {
            let names = from.as_list().unwrap_or_else(|| vec![from]);
            if names.is_empty() {
                from.report("`from` needs at least one state, or `any`");
            }
            names.into_iter().filter_map(|name| self.find_living(name, death)).collect()
        };
        origins.sort_unstable();
        origins.dedup();
        let (to, guard) = (to? as StateIndex, guard?);
        let alternatives = &self.tables.guards[usize::from(guard)].alternatives;
        let edges = origins.into_iter().flat_map(|from| {
            alternatives.iter().map(move |&when| Edge {
                from,
                priority,
                transition: Transition { when, to, guard },
            })
        });
        Some(edges.collect())
    }

    fn is_tested(&self, state: &State, wanted: Predicate) -> bool {
        let bit = self.tables.predicates.iter().position(|&predicate| predicate == wanted);
        bit.is_some_and(|bit| {
            state.transitions.iter().any(|transition| transition.when.used_bits().0 >> bit & 1 == 1)
        })
    }

    fn warn_of_unreachable(&self, states: &[State], initial: usize, death: usize) {
        let (mut reached, mut open) = (vec![false; states.len()], vec![initial, death]);
        while let Some(state) = open.pop() {
            if !std::mem::replace(&mut reached[state], true) {
                open.extend(states[state].transitions.iter().map(|transition| usize::from(transition.to)));
            }
        }
        for index in (0..states.len()).filter(|&index| !reached[index] && !self.is_unused_definition) {
            if let Some(state) = self.states.get(index) {
                let (name, initial) = (&states[index].name, &states[initial].name);
                state.warn(format!("the state `{name}` cannot be reached from `{initial}`"));
            }
        }
    }
}

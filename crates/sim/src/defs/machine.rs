//! State machines: the compiled form of one brain layer.

use crate::defs::anchor::Anchor;
use crate::defs::planner::Planner;
use crate::defs::predicate::{Guard, InChase, Operand, Predicate, PredicateBits, PredicateMask, StateIndex};
use crate::defs::task::{Precondition, Stance, Task};
use crate::defs::tree::{Node, NodeKind};
use crate::defs::variable::{Assignment, Sensor, SensorInput, ValueSource};
use crate::rng::TickRange;

/// One layer of a brain, shared by every NPC of an archetype: a state machine, with its states' trees and planners.
#[derive(Clone, Debug)]
pub struct StateMachine {
    states: Vec<State>,
    /// For each state, the predicates that it needs.
    state_predicates: Vec<StatePredicates>,
    pub(crate) tables: BrainTables,
    initial: StateIndex,
    dead: StateIndex,
    follows_leader: bool,
    waits_for_places: bool,
}

/// The tables that the parts of one layer refer to by index.
#[derive(Clone, Debug, Default)]
pub struct BrainTables {
    pub predicates: Vec<Predicate>,
    /// The source text of each predicate's first use, which identifies the predicate in the log.
    pub predicate_names: Vec<String>,
    pub guards: Vec<Guard>,
    pub tasks: Vec<Task>,
    pub nodes: Vec<Node>,
    pub planners: Vec<Planner>,
    pub sensors: Vec<Sensor>,
    /// The names of the counters that each NPC keeps for timers, repeat counts and latches. Each starts at 0.
    pub counters: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct StatePredicates {
    pub bits: PredicateBits,
    /// The predicates that a [`crate::LayerState`] evaluates from its own state.
    pub local: PredicateBits,
    pub needs_polling: bool,
    pub stable_during_chase: bool,
    /// For an NPC with no combat state: the predicates known to hold, and those that could still matter.
    pub out_of_combat: (PredicateBits, PredicateBits),
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    /// The animation that clients are shown, unless a task has one: an index into the world's action names.
    pub animation: u16,
    /// The state's task, if the state runs one action rather than a tree or a planner.
    pub task: Option<u16>,
    pub stance: Stance,
    /// After this long the state is done, whatever its action.
    pub lasts: Option<TickRange>,
    /// Highest priority first. The first that holds fires, and at most one fires in a think.
    pub transitions: Vec<Transition>,
    /// The root node of the state's tree, which may be a single task.
    pub root: u16,
    /// The tree starts again when it finishes. Otherwise the state is then done.
    pub repeats: bool,
    /// The combat layer may run during this state.
    pub allows_combat: bool,
    pub on_entry: Vec<Assignment>,
}

#[derive(Clone, Copy, Debug)]
pub struct Transition {
    /// One alternative of `guard`.
    pub when: PredicateMask,
    pub to: StateIndex,
    pub guard: u16,
}

impl BrainTables {
    /// The predicates that read a variable which the task assigns.
    pub fn touched_by(&self, task: u16) -> PredicateBits {
        let assignments = &self.tasks[usize::from(task)].assignments;
        self.predicates_where(|predicate| {
            assignments
                .iter()
                .any(|assignment| predicate.operand() == Some(Operand::Variable(assignment.variable)))
        })
    }

    pub fn bits_used_by(&self, guard: Option<u16>) -> PredicateBits {
        let alternatives = guard.iter().flat_map(|&guard| &self.guards[usize::from(guard)].alternatives);
        PredicateBits(alternatives.fold(0, |all, mask| all | mask.used_bits().0))
    }

    fn predicates_where(&self, wanted: impl Fn(Predicate) -> bool) -> PredicateBits {
        PredicateBits(
            self.predicates
                .iter()
                .enumerate()
                .fold(0, |all, (bit, &predicate)| all | u64::from(wanted(predicate)) << bit),
        )
    }

    /// The predicates evaluated in every state: latches, held guards, and those that sensors read.
    fn always_evaluated(&self) -> u64 {
        let stateful = self.predicates_where(|predicate| {
            matches!(predicate, Predicate::Latch { .. } | Predicate::Held { .. })
        });
        let held = self.predicates.iter().filter_map(|predicate| match *predicate {
            Predicate::Held { guard, .. } => Some(guard),
            _ => None,
        });
        let sensed = self.sensors.iter().filter_map(|sensor| match sensor.input {
            SensorInput::Holds(guard) => Some(guard),
            SensorInput::Source(_) => None,
        });
        held.chain(sensed).fold(stateful.0, |all, guard| all | self.bits_used_by(Some(guard)).0)
    }

    fn state_predicates(&self, state: &State, always: u64) -> StatePredicates {
        let mut bits = always;
        let root = usize::from(state.root);
        for node in &self.nodes[root..usize::from(self.nodes[root].end)] {
            bits |= self.bits_used_by(node.guard).0;
            if let NodeKind::Plan(planner) = node.kind {
                bits |= self.planners[usize::from(planner)].relevant.0;
            }
        }
        let sensors_need_polling = self.sensors.iter().any(|sensor| match sensor.input {
            SensorInput::Source(ValueSource::Operand(operand, _)) => operand.traits().needs_polling,
            SensorInput::Source(ValueSource::Position(_)) => true,
            _ => false,
        });
        let [known_true, known_false] = [true, false]
            .map(|evaluate| self.predicates_where(|predicate| predicate.out_of_combat() == Some(evaluate)).0);
        let possible = state.transitions.iter().map(|transition| transition.when);
        let possible =
            possible.filter(|when| when.required.0 & known_false == 0 && when.forbidden.0 & known_true == 0);
        let undecided =
            possible.fold(bits, |all, when| all | when.used_bits().0) & !(known_true | known_false);
        let bits = state.transitions.iter().fold(bits, |all, transition| all | transition.when.used_bits().0);
        StatePredicates {
            out_of_combat: (PredicateBits(known_true), PredicateBits(undecided)),
            bits: PredicateBits(bits),
            local: PredicateBits(bits & self.predicates_where(Predicate::is_layer_local).0),
            needs_polling: sensors_need_polling
                || bits & self.predicates_where(Predicate::needs_polling).0 != 0,
            stable_during_chase: bits & self.predicates_where(|it| it.in_chase() == InChase::Varies).0 == 0,
        }
    }
}

impl StateMachine {
    /// NPCs spawn in `initial`, and are in `dead` from a lethal hit until they respawn.
    ///
    /// # Panics
    /// If an index refers to a state, a node or a guard that does not exist.
    pub fn new(
        states: Vec<State>,
        tables: BrainTables,
        initial: StateIndex,
        dead: StateIndex,
    ) -> StateMachine {
        let targets = states.iter().flat_map(|state| &state.transitions).map(|transition| transition.to);
        assert!(targets.chain([initial, dead]).all(|index| usize::from(index) < states.len()));
        let always = tables.always_evaluated();
        let state_predicates = states.iter().map(|state| tables.state_predicates(state, always)).collect();
        let follows_leader = tables
            .tasks
            .iter()
            .any(|task| task.action.needs == Precondition::Anchor && task.anchor == Anchor::Leader);
        let waits_for_places = tables.tasks.iter().any(|task| task.action.argument.is_some());
        StateMachine { states, state_predicates, tables, initial, dead, follows_leader, waits_for_places }
    }

    pub fn tables(&self) -> &BrainTables {
        &self.tables
    }

    pub fn states(&self) -> &[State] {
        &self.states
    }

    #[inline]
    pub fn state(&self, index: StateIndex) -> &State {
        &self.states[usize::from(index)]
    }

    pub fn find(&self, name: &str) -> Option<StateIndex> {
        self.states
            .iter()
            .position(|state| state.name.eq_ignore_ascii_case(name))
            .map(|index| index as StateIndex)
    }

    #[inline]
    pub fn initial(&self) -> StateIndex {
        self.initial
    }

    pub fn dead(&self) -> StateIndex {
        self.dead
    }

    #[inline]
    pub fn task(&self, index: u16) -> &Task {
        &self.tables.tasks[usize::from(index)]
    }

    #[inline]
    pub(crate) fn node(&self, index: u16) -> &Node {
        &self.tables.nodes[usize::from(index)]
    }

    #[inline]
    pub(crate) fn children(&self, parent: u16) -> impl Iterator<Item = (u16, &Node)> {
        let (mut next, end) = (parent + 1, self.node(parent).end);
        std::iter::from_fn(move || {
            let node = (next < end).then(|| self.node(next))?;
            Some((std::mem::replace(&mut next, node.end), node))
        })
    }

    #[inline]
    pub(crate) fn guard(&self, index: u16) -> &Guard {
        &self.tables.guards[usize::from(index)]
    }

    #[inline]
    pub(crate) fn state_predicates(&self, state: StateIndex) -> &StatePredicates {
        &self.state_predicates[usize::from(state)]
    }

    pub(crate) fn follows_leader(&self) -> bool {
        self.follows_leader
    }

    /// Whether a task can fail because its place is unknown or cut off.
    pub(crate) fn waits_for_places(&self) -> bool {
        self.waits_for_places
    }

    pub(crate) fn reads_world_facts(&self) -> bool {
        let is_world = |operand| matches!(operand, Operand::World(_));
        self.tables.predicates.iter().filter_map(|predicate| predicate.operand()).any(is_world)
    || self.tables.tasks.iter().any(|task| matches!(task.anchor, Anchor::World(_)))
            || self.tables.sensors.iter().any(|sensor| {
                matches!(sensor.input, SensorInput::Source(ValueSource::Operand(operand, _)) if is_world(operand))
            })
    }

    /// The state to go to from `state`, given a function that evaluates predicates.
    pub fn choose(&self, state: StateIndex, evaluate: impl Fn(Predicate) -> bool) -> Option<StateIndex> {
        let bits =
            self.state_predicates(state).bits.indexes().filter(|&bit| evaluate(self.tables.predicates[bit]));
        self.fired(state, PredicateBits(bits.fold(0, |all, bit| all | 1 << bit)))
            .map(|transition| transition.to)
    }

    #[inline]
    pub(crate) fn fired(&self, state: StateIndex, bits: PredicateBits) -> Option<&Transition> {
        self.state(state).transitions.iter().find(|transition| transition.when.holds(bits))
    }
}

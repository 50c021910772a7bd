use crate::{Condition, Facts, Test, TickRange};

pub type StateIndex = u8;

/// A state machine, shared by every NPC of an archetype.
#[derive(Clone, Debug)]
pub struct Machine {
    states: Vec<State>,
    /// For each state, the tests that its transitions make.
    questions: Vec<Questions>,
    tests: Vec<Test>,
    initial: StateIndex,
    dead: StateIndex,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Questions {
    pub facts: Facts,
    pub any_drifts: bool,
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    /// What clients are told it is doing: an index into the world's action names.
    pub plays: u16,
    pub action: Action,
    pub pace: Pace,
    pub stance: Stance,
    /// After this long the state is done, whatever its action.
    pub lasts: Option<TickRange>,
    /// From the highest priority down. The first that holds fires, and one fires in a think.
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub when: Condition,
    pub to: StateIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Stands still. Never finishes.
    Stand,
    /// Walks to a random point near home and finishes there. On a route it follows that, and never finishes.
    Patrol,
    /// Goes after the target. Never finishes.
    Chase,
    /// Stands, and strikes the target whenever it is in range and the attack is ready. Never finishes.
    Attack,
    /// Alerts its group to its own target, then stands. Never finishes.
    Rally,
    /// Goes away from the target. Never finishes.
    Flee,
    /// Goes home, and finishes within its wandering range.
    GoHome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Walk,
    Run,
}

/// How much attention an NPC pays, and needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// Sleeps until a timer, a hit or a player in sight wakes it.
    Calm,
    /// Thinks on every tick.
    Combat,
    /// Ignores players and alerts.
    Returning,
}

impl Machine {
    /// NPCs spawn in `initial`, and lie in `dead` from a lethal hit until they respawn.
    ///
    /// # Panics
    /// If a state or a test is referred to that is not given.
    pub fn new(states: Vec<State>, tests: Vec<Test>, initial: StateIndex, dead: StateIndex) -> Machine {
        let targets = states.iter().flat_map(|state| &state.transitions).map(|transition| transition.to);
        assert!(targets.chain([initial, dead]).all(|index| usize::from(index) < states.len()));
        let questions = states
            .iter()
            .map(|state| {
                let conditions = state.transitions.iter().map(|transition| transition.when);
                let facts = Facts(conditions.fold(0, |all, when| all | when.required.0 | when.forbidden.0));
                Questions { facts, any_drifts: facts.indexes().any(|index| tests[index].drifts()) }
            })
            .collect();
        Machine { states, questions, tests, initial, dead }
    }

    pub fn states(&self) -> &[State] {
        &self.states
    }

    pub fn state(&self, index: StateIndex) -> &State {
        &self.states[usize::from(index)]
    }

    pub fn find(&self, name: &str) -> Option<StateIndex> {
        self.states.iter().position(|state| state.name == name).map(|index| index as StateIndex)
    }

    pub fn initial(&self) -> StateIndex {
        self.initial
    }

    pub fn dead(&self) -> StateIndex {
        self.dead
    }

    pub(crate) fn questions(&self, state: StateIndex) -> Questions {
        self.questions[usize::from(state)]
    }

    /// The state to go to from `state`, given a way to answer tests.
    pub fn choose(&self, state: StateIndex, answer: impl Fn(Test) -> bool) -> Option<StateIndex> {
        let asked = self.questions(state).facts.indexes();
        let facts =
            Facts(asked.fold(0, |facts, index| facts | u64::from(answer(self.tests[index])) << index));
        let transitions = &self.state(state).transitions;
        transitions.iter().find(|transition| transition.when.holds(facts)).map(|transition| transition.to)
    }
}

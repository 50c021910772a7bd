use crate::{
    Action, Anchor, Change, Condition, Facts, Guard, Node, NodeKind, Pace, Planner, Quantity, Reading,
    Sensor, Source, Stance, Task, Test, TickRange,
};

pub type StateIndex = u8;

/// One layer of a brain, shared by every NPC of an archetype: a state machine, and what its states hold.
#[derive(Clone, Debug)]
pub struct Machine {
    states: Vec<State>,
    /// For each state, the tests that matter in it.
    questions: Vec<Questions>,
    pub(crate) tables: Tables,
    initial: StateIndex,
    dead: StateIndex,
    follows_leader: bool,
}

/// What the parts of one layer refer to by index.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub tests: Vec<Test>,
    /// Each test as it was first written, which names it in the log.
    pub test_names: Vec<String>,
    pub guards: Vec<Guard>,
    pub tasks: Vec<Task>,
    pub nodes: Vec<Node>,
    pub planners: Vec<Planner>,
    pub sensors: Vec<Sensor>,
    /// The names of the numbers that each NPC keeps for timers, counts and latches. Each starts at 0.
    pub marks: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Questions {
    pub facts: Facts,
    /// Those that a [`crate::Layer`] answers itself.
    pub own: Facts,
    pub any_drifts: bool,
    pub rest_in_pursuit: bool,
    /// For an NPC with no fight: the tests that are sure to hold, and those that could still fire a transition.
    pub in_peace: (Facts, Facts),
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    /// What clients are told it is doing, unless a task says otherwise: an index into the world's action names.
    pub plays: u16,
    /// With `pace`, all that an NPC with no [`crate::Memory`] needs of `root`.
    pub action: Action,
    pub pace: Pace,
    pub stance: Stance,
    /// After this long the state is done, whatever its action.
    pub lasts: Option<TickRange>,
    /// From the highest priority down. The first that holds fires, and one fires in a think.
    pub transitions: Vec<Transition>,
    /// Its tree, which may be a single task.
    pub root: u16,
    /// The tree starts again when it finishes. Otherwise the state is then done.
    pub repeats: bool,
    /// The combat layer may run beside it.
    pub allows_combat: bool,
    pub on_entry: Vec<Change>,
}

#[derive(Clone, Copy, Debug)]
pub struct Transition {
    /// One alternative of `guard`.
    pub when: Condition,
    pub to: StateIndex,
    pub guard: u16,
}

impl Tables {
    /// The tests on the variables that a task changes.
    pub fn touched_by(&self, task: u16) -> Facts {
        let changes = &self.tasks[usize::from(task)].changes;
        self.tests_where(|test| {
            changes.iter().any(|change| test.quantity() == Some(Quantity::Variable(change.variable)))
        })
    }

    pub fn asked_by(&self, guard: Option<u16>) -> Facts {
        let alternatives = guard.iter().flat_map(|&guard| &self.guards[usize::from(guard)].alternatives);
        Facts(alternatives.fold(0, |all, condition| all | condition.asked().0))
    }

    fn tests_where(&self, wanted: impl Fn(Test) -> bool) -> Facts {
        Facts(self.tests.iter().enumerate().fold(0, |all, (bit, &test)| all | u64::from(wanted(test)) << bit))
    }

    /// Tests with a memory, and sensors, are kept up to date in every state.
    fn always_asked(&self) -> u64 {
        let remembering = self.tests_where(|test| matches!(test, Test::Latch { .. } | Test::Held { .. }));
        let held = self.tests.iter().filter_map(|test| match *test {
            Test::Held { guard, .. } => Some(guard),
            _ => None,
        });
        let sensed = self.sensors.iter().filter_map(|sensor| match sensor.reading {
            Reading::Holds(guard) => Some(guard),
            Reading::Source(_) => None,
        });
        held.chain(sensed).fold(remembering.0, |all, guard| all | self.asked_by(Some(guard)).0)
    }

    fn questions(&self, state: &State, always: u64) -> Questions {
        let mut facts =
            state.transitions.iter().fold(always, |all, transition| all | transition.when.asked().0);
        let root = usize::from(state.root);
        for node in &self.nodes[root..usize::from(self.nodes[root].end)] {
            facts |= self.asked_by(node.guard).0;
            if let NodeKind::Plan(planner) = node.kind {
                facts |= self.planners[usize::from(planner)].relevant.0;
            }
        }
        let senses_drift = self.sensors.iter().any(|sensor| {
            matches!(sensor.reading, Reading::Source(Source::Quantity(quantity, _)) if quantity.drifts())
        });
        let [sure, ruled_out] =
            [true, false].map(|answer| self.tests_where(|test| test.in_peace() == Some(answer)).0);
        let possible = state.transitions.iter().map(|transition| transition.when);
        let possible =
            possible.filter(|when| when.required.0 & ruled_out == 0 && when.forbidden.0 & sure == 0);
        let open = possible.fold(0, |all, when| all | when.asked().0) & !(sure | ruled_out);
        Questions {
            in_peace: (Facts(sure), Facts(open)),
            facts: Facts(facts),
            own: Facts(facts & self.tests_where(Test::is_layers_own).0),
            any_drifts: senses_drift || facts & self.tests_where(Test::drifts).0 != 0,
            rest_in_pursuit: facts & !self.tests_where(Test::rests_in_pursuit).0 == 0,
        }
    }
}

impl Machine {
    /// NPCs spawn in `initial`, and lie in `dead` from a lethal hit until they respawn.
    ///
    /// # Panics
    /// If a state, a node or a guard is referred to that is not given.
    pub fn new(states: Vec<State>, tables: Tables, initial: StateIndex, dead: StateIndex) -> Machine {
        let targets = states.iter().flat_map(|state| &state.transitions).map(|transition| transition.to);
        assert!(targets.chain([initial, dead]).all(|index| usize::from(index) < states.len()));
        let always = tables.always_asked();
        let questions = states.iter().map(|state| tables.questions(state, always)).collect();
        let follows_leader =
            tables.tasks.iter().any(|task| task.action == Action::Follow && task.anchor == Anchor::Leader);
        Machine { states, questions, tables, initial, dead, follows_leader }
    }

    pub fn tables(&self) -> &Tables {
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
    pub(crate) fn questions(&self, state: StateIndex) -> Questions {
        self.questions[usize::from(state)]
    }

    pub(crate) fn follows_leader(&self) -> bool {
        self.follows_leader
    }

    pub(crate) fn reads_world_facts(&self) -> bool {
        let is_world = |quantity| matches!(quantity, Quantity::World(_));
        self.tables.tests.iter().filter_map(|test| test.quantity()).any(is_world)
            || self.tables.sensors.iter().any(|sensor| {
                matches!(sensor.reading, Reading::Source(Source::Quantity(quantity, _)) if is_world(quantity))
            })
    }

    /// The state to go to from `state`, given a way to answer tests.
    pub fn choose(&self, state: StateIndex, answer: impl Fn(Test) -> bool) -> Option<StateIndex> {
        self.fired(state, self.answers(state, answer)).map(|transition| transition.to)
    }

    pub(crate) fn answers(&self, state: StateIndex, answer: impl Fn(Test) -> bool) -> Facts {
        self.ask(self.questions(state).facts, answer)
    }

    /// Enough answers for [`Self::fired`], for an NPC with no fight.
    #[inline]
    pub(crate) fn answers_in_peace(&self, state: StateIndex, answer: impl Fn(Test) -> bool) -> Facts {
        let (sure, open) = self.questions(state).in_peace;
        Facts(sure.0 | self.ask(open, answer).0)
    }

    #[inline]
    fn ask(&self, tests: Facts, answer: impl Fn(Test) -> bool) -> Facts {
        Facts(tests.indexes().fold(0, |facts, bit| facts | u64::from(answer(self.tables.tests[bit])) << bit))
    }

    #[inline]
    pub(crate) fn fired(&self, state: StateIndex, facts: Facts) -> Option<&Transition> {
        self.state(state).transitions.iter().find(|transition| transition.when.holds(facts))
    }
}

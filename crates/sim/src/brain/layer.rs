//! One layer of one NPC's brain: where it has got to, and how it takes a step.

use smallvec::SmallVec;
use throng_spatial::Tick;

use super::planner::Plan;
use super::tree::Walk;
use crate::{
    Change, Facts, Flag, Machine, Quantity, Reading, Sensor, Source, StateIndex, Task, Test, TickRange, Value,
};

/// How many seconds ahead a sleeper looks for one in which a chance comes up.
const CHANCE_HORIZON_S: u64 = 60;
/// Keep the draws of one tick apart. The low bits say whose draw it is.
const SALT_STATE: u32 = 1 << 16;
const SALT_TASK: u32 = 2 << 16;
const SALT_TEST: u32 = 3 << 16;

/// The NPC that a layer thinks for.
pub trait Agent {
    fn now(&self) -> Tick;
    /// Answers a [`Test::Flag`] or a [`Test::Compare`] about anything but the layer's own state.
    fn answer(&self, test: Test) -> bool;
    fn read(&self, source: Source) -> Value;
    fn variable(&self, index: u8) -> Value;
    fn write(&mut self, index: u8, value: Value);
    /// From 0 up to 1, and always the same for one NPC, `tick` and `salt`.
    fn roll(&self, tick: Tick, salt: u32) -> f32;
    /// Whether the action has reached its end. With `has_legs` false, the NPC's course is not this task's.
    fn has_finished(&self, task: &Task, has_legs: bool) -> bool;
    /// Is told of each decision as it takes effect.
    fn decided(&mut self, decision: Decision);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Success,
    Failure,
}

/// Every task that is started is ended exactly once, and before the one that takes its place is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Entered {
        state: StateIndex,
        /// The guard of the transition.
        because: Option<u16>,
    },
    Started(Activity),
    /// With [`Status::Running`], it was halted.
    Ended(Activity, Status),
    Planned {
        planner: u16,
        goal: Option<u8>,
    },
}

/// A running task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    pub task: u16,
    pub(crate) node: u16,
    /// False only within a think, from when it is chosen until all that it replaces have been halted.
    pub(crate) started: bool,
    pub(crate) has_legs: bool,
    /// The game server's word on an external task.
    pub(crate) reply: Option<bool>,
    /// Tells apart the tasks that one NPC started in one tick. It outlives `node`, which a new world may move.
    pub(crate) serial: u16,
    pub(crate) started_at: Tick,
    pub(crate) done_at: Tick,
    pub(crate) fail_at: Tick,
}

impl Activity {
    #[inline]
    pub(crate) fn status(&self, task: &Task, agent: &impl Agent) -> Status {
        match self.reply {
            Some(true) => Status::Success,
            Some(false) => Status::Failure,
            None if agent.now() >= self.done_at || agent.has_finished(task, self.has_legs) => Status::Success,
            None if agent.now() >= self.fail_at => Status::Failure,
            None => Status::Running,
        }
    }
}

/// Where a layer is in its machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cursor {
    pub state: StateIndex,
    pub previous: StateIndex,
    pub entered_at: Tick,
    pub done_at: Tick,
    /// Whether the state's tree succeeded, once it has finished for good.
    pub outcome: Option<bool>,
}

/// What the last walk of the tree found. Losing it costs one walk and changes nothing, so it is never saved.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    /// The facts that it ended with.
    pub facts: Facts,
    /// When a timer first matters.
    pub due_at: Tick,
    /// It changed nothing, and neither will another with the same facts before `due_at`.
    pub steady: bool,
}

impl PartialEq for Findings {
    fn eq(&self, _: &Findings) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// `None` until it first thinks, and after an interruption.
    pub(crate) cursor: Option<Cursor>,
    /// In order of node. They are all that a tree needs to find its place again. One that pre-empts another
    /// is here beside it for a moment, and with room for only one that would move them to the heap for good.
    pub(crate) running: SmallVec<[Activity; 2]>,
    pub(crate) findings: Findings,
    /// One number for each of [`crate::Tables::marks`].
    pub(crate) marks: Box<[u64]>,
    /// The chance nodes whose present attempt has failed.
    pub(crate) refused: Vec<u16>,
    pub(crate) plans: Box<[Plan]>,
}

impl Layer {
    pub fn new(machine: &Machine) -> Layer {
        Layer {
            cursor: None,
            running: SmallVec::new(),
            findings: Findings::default(),
            marks: vec![0; machine.tables.marks.len()].into(),
            refused: Vec::new(),
            plans: vec![Plan::default(); machine.tables.planners.len()].into(),
        }
    }

    pub fn running(&self) -> &[Activity] {
        &self.running
    }

    /// Samples sensors, fires at most one transition, and walks the state's tree if anything can have changed.
    #[inline]
    pub fn think(&mut self, machine: &Machine, agent: &mut impl Agent) {
        if !machine.tables.sensors.is_empty() {
            self.sample(machine, agent);
        }
        let facts = self.observe(machine, agent);
        let Findings { facts: before, due_at, steady } = self.findings;
        if !(steady && facts == before && agent.now() < due_at && self.all_run_on(machine, agent)) {
            self.decide(machine, agent, facts);
        }
    }

    #[inline]
    fn all_run_on(&self, machine: &Machine, agent: &impl Agent) -> bool {
        self.running
            .iter()
            .all(|activity| activity.status(machine.task(activity.task), agent) == Status::Running)
    }

    fn decide(&mut self, machine: &Machine, agent: &mut impl Agent, mut facts: Facts) {
        let mut may_leave = true;
        // A second round lets a state whose tree has just finished be left without a pause.
        for _ in 0..2 {
            let next = match self.cursor {
                None => Some((machine.initial(), None)),
                Some(cursor) if may_leave => machine
                    .fired(cursor.state, facts)
                    .map(|transition| (transition.to, Some(transition.guard))),
                Some(_) => None,
            };
            if let Some((state, because)) = next {
                self.enter(machine, agent, state, because);
                (may_leave, facts) = (false, self.observe(machine, agent));
            }
            let finished = Walk::run(self, machine, agent, facts);
            self.findings.steady &= may_leave;
            if !(finished && may_leave) {
                break;
            }
            facts = self.observe(machine, agent);
        }
        for activity in self.running.iter_mut().filter(|activity| !activity.started) {
            activity.started = true;
            agent.decided(Decision::Started(*activity));
        }
    }

    fn enter(&mut self, machine: &Machine, agent: &mut impl Agent, index: StateIndex, because: Option<u16>) {
        let (now, state) = (agent.now(), machine.state(index));
        let previous = self.cursor.map_or(index, |cursor| cursor.state);
        self.interrupt(agent);
        let done_at = deadline(agent, state.lasts, SALT_STATE);
        self.cursor = Some(Cursor { state: index, previous, entered_at: now, done_at, outcome: None });
        agent.decided(Decision::Entered { state: index, because });
        apply(agent, &state.on_entry);
    }

    /// Halts everything, whatever hold it has. The next think starts from the initial state.
    pub(crate) fn interrupt(&mut self, agent: &mut impl Agent) {
        self.end(agent, 0..u16::MAX, Status::Running);
        self.refused.clear();
        (self.cursor, self.findings) = (None, Findings::default());
    }

    /// Halts every task, whatever hold it has, and stays in its state.
    pub(crate) fn halt(&mut self, agent: &mut impl Agent) {
        self.end(agent, 0..u16::MAX, Status::Running);
        self.findings = Findings::default();
    }

    /// Chooses a task, which starts when the think ends.
    pub(super) fn begin(&mut self, machine: &Machine, agent: &impl Agent, node: u16, task: u16) {
        let (now, Task { lasts, timeout_ticks, .. }) = (agent.now(), machine.task(task));
        let activity = Activity {
            task,
            node,
            started: false,
            has_legs: false,
            reply: None,
            serial: node,
            started_at: now,
            done_at: deadline(agent, *lasts, SALT_TASK | u32::from(task)),
            fail_at: timeout_ticks.map_or(Tick::NEVER, |ticks| now.after(ticks)),
        };
        self.running.insert(self.running.partition_point(|other| other.node < node), activity);
    }

    /// Ends the tasks that run at `nodes`.
    pub(super) fn end(&mut self, agent: &mut impl Agent, nodes: std::ops::Range<u16>, status: Status) {
        self.running.retain(|activity| {
            let ends = nodes.contains(&activity.node);
            if ends && activity.started {
                agent.decided(Decision::Ended(*activity, status));
            }
            !ends
        });
    }

    /// Has every planner look again at its next think.
    pub(crate) fn request_replan(&mut self) {
        self.plans.iter_mut().for_each(|plan| plan.review_at = Tick(0));
        self.findings.steady = false;
    }

    /// Answers the tests that matter in the present state. Asking twice in one tick is harmless.
    #[inline]
    pub(crate) fn observe(&mut self, machine: &Machine, agent: &impl Agent) -> Facts {
        let state = self.cursor.map_or(machine.initial(), |cursor| cursor.state);
        let questions = machine.questions(state);
        let mut facts = 0;
        for bit in Facts(questions.facts.0 & !questions.own.0).indexes() {
            facts |= u64::from(agent.answer(machine.tables.tests[bit])) << bit;
        }
        if questions.own.0 == 0 {
            Facts(facts)
        } else {
            self.observe_own(machine, agent, questions.own, facts)
        }
    }

    /// In order of bit, since a test may rest on those before it.
    fn observe_own(&mut self, machine: &Machine, agent: &impl Agent, asked: Facts, mut facts: u64) -> Facts {
        let (now, cursor) = (agent.now(), self.cursor);
        for bit in asked.indexes() {
            let holds = match machine.tables.tests[bit] {
                Test::Flag(Flag::Failed) => cursor.is_some_and(|at| at.outcome == Some(false)),
                Test::Flag(_) => cursor.is_some_and(|at| now >= at.done_at || at.outcome.is_some()),
                Test::Previous(state) => cursor.is_some_and(|at| at.previous == state),
                Test::Compare(_, comparison, ticks) => {
                    comparison.holds(cursor.map_or(0, |at| now.since(at.entered_at)) as f32, ticks)
                }
                Test::Latch { quantity, comparison, on, off, mark } => {
                    let latched = &mut self.marks[usize::from(mark)];
                    let threshold = if *latched == 0 { on } else { off };
                    *latched = agent.answer(Test::Compare(quantity, comparison, threshold)).into();
                    *latched != 0
                }
                Test::Held { guard, ticks, mark } => {
                    let holds_at = &mut self.marks[usize::from(mark)];
                    if !machine.guard(guard).holds(Facts(facts)) {
                        *holds_at = 0;
                    } else if *holds_at == 0 {
                        *holds_at = now.after(ticks).0;
                    }
                    *holds_at != 0 && now.0 >= *holds_at
                }
                Test::ChancePerVisit { share, salt } => {
                    cursor.is_some_and(|at| agent.roll(at.entered_at, SALT_TEST | u32::from(salt)) < share)
                }
                Test::ChancePerSecond { share, salt, hz } => {
                    agent.roll(seconds(agent, hz).next().unwrap_or(now), SALT_TEST | u32::from(salt)) < share
                }
            };
            facts |= u64::from(holds) << bit;
        }
        Facts(facts)
    }

    fn sample(&mut self, machine: &Machine, agent: &mut impl Agent) {
        let (now, mut facts) = (agent.now(), None);
        for sensor in &machine.tables.sensors {
            if now.0 >= self.marks[usize::from(sensor.mark)] {
                let facts = *facts.get_or_insert_with(|| self.observe(machine, agent));
                self.marks[usize::from(sensor.mark)] = now.after(sensor.every_ticks).0;
                agent.write(sensor.variable, sense(sensor, machine, agent, facts));
            }
        }
    }

    /// The first tick at which a think could matter if nothing happens to the NPC. It may have passed.
    pub(crate) fn due_at(&mut self, machine: &Machine, agent: &impl Agent) -> Tick {
        let (now, facts) = (agent.now(), self.observe(machine, agent));
        let Some(cursor) = self.cursor else { return Tick::NEVER };
        if facts != self.findings.facts
            || machine.fired(cursor.state, facts).is_some()
            || !self.all_run_on(machine, agent)
        {
            return now;
        }
        let mark = |mark: u16| Tick(self.marks[usize::from(mark)]);
        let tests =
            machine.questions(cursor.state).own.indexes().map(|bit| match machine.tables.tests[bit] {
                Test::Held { mark: held, .. } => mark(held),
                Test::ChancePerSecond { share, salt, hz } => {
                    let differs = |&start: &Tick| {
                        (agent.roll(start, SALT_TEST | u32::from(salt)) < share) != facts.has(bit)
                    };
                    seconds(agent, hz).find(differs).unwrap_or(now.after(hz * CHANCE_HORIZON_S as u32))
                }
                _ => Tick::NEVER,
            });
        // A sample that would change nothing is not worth waking for.
        let sensors = machine.tables.sensors.iter();
        let stale =
            sensors.filter(|sensor| sense(sensor, machine, agent, facts) != agent.variable(sensor.variable));
        let tasks = self.running.iter().map(|activity| activity.done_at.min(activity.fail_at));
        let deadlines = tests.chain(stale.map(|sensor| mark(sensor.mark))).chain(tasks);
        deadlines
            .chain([cursor.done_at, self.findings.due_at])
            .filter(|&at| at > now)
            .fold(Tick::NEVER, Tick::min)
    }
}

fn sense(sensor: &Sensor, machine: &Machine, agent: &impl Agent, facts: Facts) -> Value {
    match sensor.reading {
        Reading::Holds(guard) => Value::Flag(machine.guard(guard).holds(facts)),
        Reading::Source(source) => agent.read(source),
    }
}

/// The first ticks of this second and those that follow. Each NPC's seconds start on a tick of its own.
fn seconds(agent: &impl Agent, hz: u32) -> impl Iterator<Item = Tick> {
    let (now, hz) = (agent.now().0, u64::from(hz));
    let into_second = (now + (agent.roll(Tick(0), SALT_TEST) * hz as f32) as u64) % hz;
    (0..=CHANCE_HORIZON_S).map(move |second| Tick((now + second * hz).saturating_sub(into_second)))
}

pub(super) fn deadline(agent: &impl Agent, lasts: Option<TickRange>, salt: u32) -> Tick {
    let Some(TickRange { min, max }) = lasts else { return Tick::NEVER };
    let extra = f64::from(agent.roll(agent.now(), salt)) * f64::from(max - min + 1);
    agent.now().after(min + extra as u32)
}

pub(super) fn apply(agent: &mut impl Agent, changes: &[Change]) {
    for change in changes {
        agent.write(change.variable, agent.read(change.source));
    }
}

impl Test {
    /// Whether a layer answers it from what it remembers, rather than ask the NPC.
    pub(super) fn is_layers_own(self) -> bool {
        match self {
            Test::Flag(flag) => matches!(flag, Flag::Done | Flag::Failed),
            Test::Compare(quantity, ..) => quantity == Quantity::StateTime,
            _ => true,
        }
    }
}

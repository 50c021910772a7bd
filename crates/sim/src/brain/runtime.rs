//! The evaluator of one layer of one NPC's brain, and the state that it keeps between thinks.

use smallvec::SmallVec;
use throng_spatial::Tick;

use crate::actions::Task;
use crate::brain::machine::{StateIndex, StateMachine};
use crate::brain::planner::Plan;
use crate::brain::tree::TreeTick;
use crate::brain::variables::{Assignment, Sensor, SensorInput, Value, ValueSource};
use crate::conditions::{Flag, Predicate, PredicateBits, Quantity};
use crate::defs::rules::TickRange;

/// How many seconds ahead a sleeping NPC looks for a change in a per-second chance.
const CHANCE_HORIZON_S: u64 = 60;
/// Salts that keep the random draws of one tick independent. The low bits identify the task or predicate.
const SALT_STATE: u32 = 1 << 16;
const SALT_TASK: u32 = 2 << 16;
const SALT_PREDICATE: u32 = 3 << 16;

/// What a brain layer may ask of the NPC that it controls.
pub trait BrainHost {
    fn now(&self) -> Tick;
    /// Evaluates a [`Predicate::Flag`] or a [`Predicate::Compare`] that does not depend on the layer's own state.
    fn evaluate(&self, predicate: Predicate) -> bool;
    fn read(&self, source: ValueSource) -> Value;
    fn variable(&self, index: u8) -> Value;
    fn write(&mut self, index: u8, value: Value);
    /// A random number from 0 up to 1, which is always the same for one NPC, `tick` and `salt`.
    fn random(&self, tick: Tick, salt: u32) -> f32;
    /// Whether the task's action has finished. Without `controls_movement`, the NPC's segment is not this task's.
    fn has_finished(&self, task: &Task, controls_movement: bool) -> bool;
    /// Called for each decision as it takes effect.
    fn on_decision(&mut self, decision: Decision);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Success,
    Failure,
}

/// A change that a layer makes. Every started task is ended exactly once, before its replacement is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Entered {
        state: StateIndex,
        /// The guard of the transition.
        because: Option<u16>,
    },
    Started(RunningTask),
    /// [`Status::Running`] means that the task was halted.
    Ended(RunningTask, Status),
    Planned {
        planner: u16,
        goal: Option<u8>,
    },
}

/// A task that a layer is running, with its deadlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunningTask {
    pub task: u16,
    pub(crate) node: u16,
    /// False only within a think, from when the task is chosen until the tasks that it replaces have been halted.
    pub(crate) started: bool,
    pub(crate) controls_movement: bool,
    /// The game server's reply to an external task.
    pub(crate) reply: Option<bool>,
    /// Distinguishes the tasks that one NPC started in one tick. Unlike `node`, a new world does not change it.
    pub(crate) serial: u16,
    pub(crate) started_at: Tick,
    pub(crate) done_at: Tick,
    pub(crate) fail_at: Tick,
}

impl RunningTask {
    #[inline]
    pub(crate) fn status(&self, task: &Task, host: &impl BrainHost) -> Status {
        match self.reply {
            Some(true) => Status::Success,
            Some(false) => Status::Failure,
            None if host.now() >= self.done_at || host.has_finished(task, self.controls_movement) => {
                Status::Success
            }
            None if host.now() >= self.fail_at => Status::Failure,
            None => Status::Running,
        }
    }
}

/// A layer's current state in its state machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MachineState {
    pub state: StateIndex,
    pub previous: StateIndex,
    pub entered_at: Tick,
    pub done_at: Tick,
    /// Whether the state's tree succeeded, once it has finished for good.
    pub outcome: Option<bool>,
}

/// The result of the last tick of the tree. Losing it costs one more tick and changes nothing, so it is never saved.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TreeCache {
    /// The predicate bits at the end of that tick.
    pub bits: PredicateBits,
    /// The earliest deadline of any timer in the tree.
    pub due_at: Tick,
    /// That tick changed nothing, and neither will another with the same bits before `due_at`.
    pub steady: bool,
}

impl PartialEq for TreeCache {
    fn eq(&self, _: &TreeCache) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LayerState {
    /// `None` before the layer's first think, and after an interruption.
    pub(crate) machine_state: Option<MachineState>,
    /// The running tasks, in node order. A tree needs nothing else to resume.
    /// There is inline room for two, because a task briefly sits beside the task that it pre-empts, and spilling would
    /// move the list to the heap for good.
    pub(crate) running: SmallVec<[RunningTask; 2]>,
    pub(crate) tree_cache: TreeCache,
    /// One number for each of [`crate::BrainTables::counters`].
    pub(crate) counters: Box<[u64]>,
    /// The chance nodes whose current attempt has failed.
    pub(crate) failed_chances: Vec<u16>,
    pub(crate) plans: Box<[Plan]>,
}

impl LayerState {
    pub fn new(machine: &StateMachine) -> LayerState {
        LayerState {
            machine_state: None,
            running: SmallVec::new(),
            tree_cache: TreeCache::default(),
            counters: vec![0; machine.tables.counters.len()].into(),
            failed_chances: Vec::new(),
            plans: vec![Plan::default(); machine.tables.planners.len()].into(),
        }
    }

    pub fn running(&self) -> &[RunningTask] {
        &self.running
    }

    /// Samples sensors, fires at most one transition, and ticks the state's tree if anything can have changed.
    #[inline]
    pub fn think(&mut self, machine: &StateMachine, host: &mut impl BrainHost) {
        if !machine.tables.sensors.is_empty() {
            self.sample(machine, host);
        }
        let bits = self.evaluate_predicates(machine, host);
        let TreeCache { bits: before, due_at, steady } = self.tree_cache;
        if !(steady && bits == before && host.now() < due_at && self.all_tasks_running(machine, host)) {
            self.decide(machine, host, bits);
        }
    }

    #[inline]
    fn all_tasks_running(&self, machine: &StateMachine, host: &impl BrainHost) -> bool {
        self.running
            .iter()
            .all(|running_task| running_task.status(machine.task(running_task.task), host) == Status::Running)
    }

    fn decide(&mut self, machine: &StateMachine, host: &mut impl BrainHost, mut bits: PredicateBits) {
        let mut may_leave = true;
        // The second round leaves a state whose tree has just finished, without waiting for the next think.
        for _ in 0..2 {
            let next = match self.machine_state {
                None => Some((machine.initial(), None)),
                Some(machine_state) if may_leave => machine
                    .fired(machine_state.state, bits)
                    .map(|transition| (transition.to, Some(transition.guard))),
                Some(_) => None,
            };
            if let Some((state, because)) = next {
                self.enter(machine, host, state, because);
                (may_leave, bits) = (false, self.evaluate_predicates(machine, host));
            }
            let finished = TreeTick::run(self, machine, host, bits);
            self.tree_cache.steady &= may_leave;
            if !(finished && may_leave) {
                break;
            }
            bits = self.evaluate_predicates(machine, host);
        }
        for running_task in self.running.iter_mut().filter(|running_task| !running_task.started) {
            running_task.started = true;
            host.on_decision(Decision::Started(*running_task));
        }
    }

    fn enter(
        &mut self,
        machine: &StateMachine,
        host: &mut impl BrainHost,
        index: StateIndex,
        because: Option<u16>,
    ) {
        let (now, state) = (host.now(), machine.state(index));
        let previous = self.machine_state.map_or(index, |machine_state| machine_state.state);
        self.interrupt(host);
        let done_at = deadline(host, state.lasts, SALT_STATE);
        self.machine_state =
            Some(MachineState { state: index, previous, entered_at: now, done_at, outcome: None });
        host.on_decision(Decision::Entered { state: index, because });
        apply_assignments(host, &state.on_entry);
    }

    /// Halts every task, even within its hold time. The next think starts from the initial state.
    pub(crate) fn interrupt(&mut self, host: &mut impl BrainHost) {
        self.end(host, 0..u16::MAX, Status::Running);
        self.failed_chances.clear();
        (self.machine_state, self.tree_cache) = (None, TreeCache::default());
    }

    /// Halts every task, even within its hold time, and stays in the current state.
    pub(crate) fn halt(&mut self, host: &mut impl BrainHost) {
        self.end(host, 0..u16::MAX, Status::Running);
        self.tree_cache = TreeCache::default();
    }

    /// Chooses a task, which starts when the think ends.
    pub(super) fn begin(&mut self, machine: &StateMachine, host: &impl BrainHost, node: u16, task: u16) {
        let (now, Task { lasts, timeout_ticks, .. }) = (host.now(), machine.task(task));
        let running_task = RunningTask {
            task,
            node,
            started: false,
            controls_movement: false,
            reply: None,
            serial: node,
            started_at: now,
            done_at: deadline(host, *lasts, SALT_TASK | u32::from(task)),
            fail_at: timeout_ticks.map_or(Tick::NEVER, |ticks| now.after(ticks)),
        };
        self.running.insert(self.running.partition_point(|other| other.node < node), running_task);
    }

    /// Ends the tasks that run at `nodes`.
    pub(super) fn end(&mut self, host: &mut impl BrainHost, nodes: std::ops::Range<u16>, status: Status) {
        self.running.retain(|running_task| {
            let ends = nodes.contains(&running_task.node);
            if ends && running_task.started {
                host.on_decision(Decision::Ended(*running_task, status));
            }
            !ends
        });
    }

    /// Makes every planner plan again at the next think.
    pub(crate) fn request_replan(&mut self) {
        self.plans.iter_mut().for_each(|plan| plan.replan_at = Tick(0));
        self.tree_cache.steady = false;
    }

    /// Evaluates the predicates that the current state needs. Calling this twice in one tick is harmless.
    #[inline]
    pub(crate) fn evaluate_predicates(
        &mut self,
        machine: &StateMachine,
        host: &impl BrainHost,
    ) -> PredicateBits {
        let state = self.machine_state.map_or(machine.initial(), |machine_state| machine_state.state);
        let state_predicates = machine.state_predicates(state);
        let mut bits = 0;
        for bit in PredicateBits(state_predicates.bits.0 & !state_predicates.local.0).indexes() {
            bits |= u64::from(host.evaluate(machine.tables.predicates[bit])) << bit;
        }
        if state_predicates.local.0 == 0 {
            PredicateBits(bits)
        } else {
            self.evaluate_local(machine, host, state_predicates.local, bits)
        }
    }

    /// Evaluates the predicates that use the layer's state, in bit order, since one may depend on earlier bits.
    fn evaluate_local(
        &mut self,
        machine: &StateMachine,
        host: &impl BrainHost,
        used_bits: PredicateBits,
        mut bits: u64,
    ) -> PredicateBits {
        let (now, machine_state) = (host.now(), self.machine_state);
        for bit in used_bits.indexes() {
            let holds = match machine.tables.predicates[bit] {
                Predicate::Flag(Flag::Failed) => machine_state.is_some_and(|at| at.outcome == Some(false)),
                Predicate::Flag(_) => {
                    machine_state.is_some_and(|at| now >= at.done_at || at.outcome.is_some())
                }
                Predicate::Previous(state) => machine_state.is_some_and(|at| at.previous == state),
                Predicate::Compare(_, comparison, ticks) => {
                    comparison.holds(machine_state.map_or(0, |at| now.since(at.entered_at)) as f32, ticks)
                }
                Predicate::Latch { quantity, comparison, on, off, counter } => {
                    let latched = &mut self.counters[usize::from(counter)];
                    let threshold = if *latched == 0 { on } else { off };
                    *latched = host.evaluate(Predicate::Compare(quantity, comparison, threshold)).into();
                    *latched != 0
                }
                Predicate::Held { guard, ticks, counter } => {
                    let holds_at = &mut self.counters[usize::from(counter)];
                    if !machine.guard(guard).holds(PredicateBits(bits)) {
                        *holds_at = 0;
                    } else if *holds_at == 0 {
                        *holds_at = now.after(ticks).0;
                    }
                    *holds_at != 0 && now.0 >= *holds_at
                }
                Predicate::ChancePerVisit { share, salt } => machine_state
                    .is_some_and(|at| host.random(at.entered_at, SALT_PREDICATE | u32::from(salt)) < share),
                Predicate::ChancePerSecond { share, salt, hz } => {
                    host.random(seconds(host, hz).next().unwrap_or(now), SALT_PREDICATE | u32::from(salt))
                        < share
                }
            };
            bits |= u64::from(holds) << bit;
        }
        PredicateBits(bits)
    }

    fn sample(&mut self, machine: &StateMachine, host: &mut impl BrainHost) {
        let (now, mut bits) = (host.now(), None);
        for sensor in &machine.tables.sensors {
            if now.0 >= self.counters[usize::from(sensor.counter)] {
                let bits = *bits.get_or_insert_with(|| self.evaluate_predicates(machine, host));
                self.counters[usize::from(sensor.counter)] = now.after(sensor.every_ticks).0;
                host.write(sensor.variable, sense(sensor, machine, host, bits));
            }
        }
    }

    /// The first tick at which a think could change anything, if nothing happens to the NPC. It may be in the past.
    pub(crate) fn due_at(&mut self, machine: &StateMachine, host: &impl BrainHost) -> Tick {
        let (now, bits) = (host.now(), self.evaluate_predicates(machine, host));
        let Some(machine_state) = self.machine_state else { return Tick::NEVER };
        if bits != self.tree_cache.bits
            || machine.fired(machine_state.state, bits).is_some()
            || !self.all_tasks_running(machine, host)
        {
            return now;
        }
        let counter = |counter: u16| Tick(self.counters[usize::from(counter)]);
        let predicates =
            machine.state_predicates(machine_state.state).local.indexes().map(|bit| {
                match machine.tables.predicates[bit] {
                    Predicate::Held { counter: held, .. } => counter(held),
                    Predicate::ChancePerSecond { share, salt, hz } => {
                        let differs = |&start: &Tick| {
                            (host.random(start, SALT_PREDICATE | u32::from(salt)) < share) != bits.has(bit)
                        };
                        seconds(host, hz).find(differs).unwrap_or(now.after(hz * CHANCE_HORIZON_S as u32))
                    }
                    _ => Tick::NEVER,
                }
            });
        // A sample that would change nothing is not worth waking for.
        let sensors = machine.tables.sensors.iter();
        let stale =
            sensors.filter(|sensor| sense(sensor, machine, host, bits) != host.variable(sensor.variable));
        let tasks = self.running.iter().map(|running_task| running_task.done_at.min(running_task.fail_at));
        let deadlines = predicates.chain(stale.map(|sensor| counter(sensor.counter))).chain(tasks);
        deadlines
            .chain([machine_state.done_at, self.tree_cache.due_at])
            .filter(|&at| at > now)
            .fold(Tick::NEVER, Tick::min)
    }
}

fn sense(sensor: &Sensor, machine: &StateMachine, host: &impl BrainHost, bits: PredicateBits) -> Value {
    match sensor.input {
        SensorInput::Holds(guard) => Value::Flag(machine.guard(guard).holds(bits)),
        SensorInput::Source(source) => host.read(source),
    }
}

/// The first tick of the current second and of each that follows. Each NPC's seconds start on a different tick.
fn seconds(host: &impl BrainHost, hz: u32) -> impl Iterator<Item = Tick> {
    let (now, hz) = (host.now().0, u64::from(hz));
    let into_second = (now + (host.random(Tick(0), SALT_PREDICATE) * hz as f32) as u64) % hz;
    (0..=CHANCE_HORIZON_S).map(move |second| Tick((now + second * hz).saturating_sub(into_second)))
}

pub(super) fn deadline(host: &impl BrainHost, lasts: Option<TickRange>, salt: u32) -> Tick {
    let Some(TickRange { min, max }) = lasts else { return Tick::NEVER };
    let extra = f64::from(host.random(host.now(), salt)) * f64::from(max - min + 1);
    host.now().after(min + extra as u32)
}

pub fn apply_assignments(host: &mut impl BrainHost, assignments: &[Assignment]) {
    for assignment in assignments {
        host.write(assignment.variable, host.read(assignment.source));
    }
}

impl Predicate {
    /// Whether the layer evaluates the predicate from its own state, rather than through its [`BrainHost`].
    pub(super) fn is_layer_local(self) -> bool {
        match self {
            Predicate::Flag(flag) => matches!(flag, Flag::Done | Flag::Failed),
            Predicate::Compare(quantity, ..) => quantity == Quantity::StateTime,
            _ => true,
        }
    }
}

//! The state that one layer of one NPC's brain keeps between thinks.

use smallvec::SmallVec;
use throng_spatial::Tick;

use crate::defs::machine::StateMachine;
use crate::defs::predicate::{PredicateBits, StateIndex};
use crate::defs::tree::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Success,
    Failure,
}

impl Status {
    /// The status of an action that cannot fail.
    #[inline]
    pub fn success_if(has_succeeded: bool) -> Status {
        if has_succeeded { Status::Success } else { Status::Running }
    }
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
    /// `started_at` at the tick rate that the task started under, so that a migration keeps the request's number.
    pub(crate) numbered_at: Tick,
    pub(crate) done_at: Tick,
    pub(crate) fail_at: Tick,
}

impl RunningTask {
    /// The number of an external request. It is unique for one NPC, even after a crash has lost the latest ticks, and
    /// stays below 2^53 for 36 years at 120 Hz.
    pub(crate) fn request_number(&self, layer: usize) -> u64 {
        let serial = (layer * Node::LIMIT + usize::from(self.serial)) as u64;
        self.numbered_at.0.wrapping_mul(2 * Node::LIMIT as u64).wrapping_add(serial)
    }
}

/// A layer's current state in its state machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MachineState {
    pub state: StateIndex,
    pub previous: StateIndex,
    pub entered_at: Tick,
    pub done_at: Tick,
    /// Whether the state's tree succeeded, once it has finished for good.
    pub outcome: Option<bool>,
}

/// The result of the last tick of the tree. Losing it costs one more tick and changes nothing, so it is never saved.
#[derive(Clone, Copy, Debug, Default)]
pub struct TreeCache {
    /// The predicate bits at the end of that tick.
    pub bits: PredicateBits,
    /// The earliest deadline of any timer in the tree.
    pub due_at: Tick,
    /// That tick changed nothing, and neither will another with the same bits before `due_at`.
    pub steady: bool,
    /// The worst result of a task that ended without starting, such as `go_home` at home, or `go_to` with no path. No
    /// predicate bit tells when that changes, so each think checks.
    pub skipped_task: Option<Status>,
}

impl PartialEq for TreeCache {
    fn eq(&self, _: &TreeCache) -> bool {
        true
    }
}

/// One NPC's current plan from one planner.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub goal: Option<u8>,
    /// The remaining steps, the running step first.
    pub steps: Vec<u8>,
    /// The relevant predicate bits when the plan was made.
    pub bits: PredicateBits,
    pub replan_at: Tick,
}

/// A layer's state, as the evaluator reads and writes it.
///
/// The evaluator is generic over this trait so that it compiles to short code for a plain state machine, whose layer
/// fits in registers. Filling a whole [`LayerState`] for each think of a plain machine is far slower.
pub trait Layer {
    fn machine_state(&self) -> Option<MachineState>;
    fn set_machine_state(&mut self, machine_state: Option<MachineState>);
    /// The running tasks, in node order.
    fn tasks(&self) -> impl Iterator<Item = &RunningTask>;
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut RunningTask>;
    fn add_task(&mut self, running_task: RunningTask);
    fn retain_tasks(&mut self, keep: impl FnMut(&RunningTask) -> bool);
    /// `None` for a plain state machine, which has no tree, planner, sensor or counter.
    fn as_full(&mut self) -> Option<&mut LayerState>;
}

/// The state of a layer that may use anything that a brain can have.
#[derive(Clone, Debug, Default, PartialEq)]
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
            counters: vec![0; machine.tables.counters.len()].into(),
            plans: vec![Plan::default(); machine.tables.planners.len()].into(),
            ..LayerState::default()
        }
    }

    pub fn running(&self) -> &[RunningTask] {
        &self.running
    }

    /// Makes every planner plan again at the next think.
    pub(crate) fn request_replan(&mut self) {
        self.plans.iter_mut().for_each(|plan| plan.replan_at = Tick(0));
        self.tree_cache.steady = false;
    }
}

impl Layer for LayerState {
    #[inline]
    fn machine_state(&self) -> Option<MachineState> {
        self.machine_state
    }

    #[inline]
    fn set_machine_state(&mut self, machine_state: Option<MachineState>) {
        self.machine_state = machine_state;
    }

    #[inline]
    fn tasks(&self) -> impl Iterator<Item = &RunningTask> {
        self.running.iter()
    }

    #[inline]
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut RunningTask> {
        self.running.iter_mut()
    }

    fn add_task(&mut self, running_task: RunningTask) {
        self.running
            .insert(self.running.partition_point(|other| other.node < running_task.node), running_task);
    }

    fn retain_tasks(&mut self, mut keep: impl FnMut(&RunningTask) -> bool) {
        self.running.retain(|running_task| keep(running_task));
    }

    #[inline]
    fn as_full(&mut self) -> Option<&mut LayerState> {
        Some(self)
    }
}

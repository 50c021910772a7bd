//! Brain state stored by name instead of by index, so that it can be restored after the world has changed.

use throng_spatial::{Tick, Vec3};

use crate::defs::archetype::Archetype;
use crate::defs::machine::StateMachine;
use crate::defs::planner::{PlanAction, Planner};
use crate::defs::predicate::{PredicateBits, StateIndex};
use crate::defs::tree::NodeKind;
use crate::defs::variable::{Value, Variable};
use crate::rng::TickRange;
use crate::state::brain::{BrainState, Pathing};
use crate::state::layer::{LayerState, MachineState, Plan, RunningTask};
use crate::state::npc::{Npc, PlainTask};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedBrain {
    pub variables: Vec<(String, Value)>,
    /// The main layer, then the combat layer.
    pub layers: Vec<SavedLayer>,
    pub pathing: Pathing,
    pub plan_generation: u32,
    pub replan_ready_at: Tick,
    pub last_seen: Option<Vec3>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedLayer {
    pub state: Option<SavedState>,
    pub running: Vec<SavedTask>,
    pub counters: Vec<(String, u64)>,
    /// The paths of the chance nodes whose current attempt has failed.
    pub failed_chances: Vec<String>,
    pub plans: Vec<SavedPlan>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedState {
    pub name: String,
    pub previous: String,
    pub entered_at: Tick,
    pub done_at: Tick,
    pub outcome: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedTask {
    pub path: String,
    pub task: String,
    pub is_external: bool,
    pub controls_movement: bool,
    pub reply: Option<bool>,
    pub serial: u16,
    pub started_at: Tick,
    pub numbered_at: Tick,
    pub done_at: Tick,
    pub fail_at: Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedPlan {
    pub path: String,
    pub goal: Option<String>,
    pub steps: Vec<String>,
    /// The names of the predicates that held when the plan was made.
    pub true_predicates: Vec<String>,
    pub replan_at: Tick,
}

impl BrainState {
    pub fn save(&self, archetype: &Archetype) -> SavedBrain {
        SavedBrain {
            variables: Variable::save(&archetype.variables, &self.values),
            layers: self
                .layers
                .iter()
                .zip(archetype.layers())
                .map(|(layer, machine)| layer.save(machine))
                .collect(),
            pathing: self.pathing,
            plan_generation: self.plan_generation,
            replan_ready_at: self.replan_ready_at,
            last_seen: self.last_seen,
        }
    }
}

impl Npc {
    /// Restores the states and brain state that these names stand for in `archetype`, which must be the NPC's.
    ///
    /// The result is exact under the archetype that they were saved from. Under another, whatever no longer exists
    /// falls back: a state to the initial state, a variable to its initial value, and a task or a plan is chosen again.
    pub fn restore_brain(&mut self, archetype: &Archetype, state: &str, previous: &str, saved: &SavedBrain) {
        let machine = &archetype.machine;
        let living = |name| machine.find(name).filter(|&state| state != machine.dead());
        let kept = if self.is_alive() { living(state) } else { Some(machine.dead()) };
        self.state = kept.unwrap_or(machine.initial());
        self.previous_state = machine.find(previous).unwrap_or(self.state);
        if self.is_alive() {
            self.done_at = clamp_deadline(self.done_at, self.entered_at, machine.state(self.state).lasts);
        }
        self.brain = BrainState::new(archetype);
        if self.brain.is_some() {
            self.plain_task = PlainTask::default();
        } else if kept.is_none() || !saved.layers.is_empty() {
            self.plain_task = PlainTask::Halted;
        }
        let is_alive = self.is_alive();
        let Some(brain) = &mut self.brain else { return };
        brain.values = Variable::restore(&archetype.variables, &saved.variables);
        (brain.pathing, brain.plan_generation) = (saved.pathing, saved.plan_generation);
        (brain.replan_ready_at, brain.last_seen) = (saved.replan_ready_at, saved.last_seen);
        let nothing = SavedLayer::default();
        for (index, (layer, machine)) in brain.layers.iter_mut().zip(archetype.layers()).enumerate() {
            layer.restore(machine, saved.layers.get(index).unwrap_or(&nothing), is_alive);
        }
        // A plain state machine that has gained a `BrainState` continues from its current state.
        if is_alive && kept.is_some() && saved.layers.is_empty() {
            let Npc { state, previous_state: previous, entered_at, done_at, .. } = *self;
            brain.layers[0].machine_state =
                Some(MachineState { state, previous, entered_at, done_at, outcome: None });
        }
    }
}

/// Shortens a deadline to the longest duration that `lasts` now allows.
fn clamp_deadline(deadline: Tick, since: Tick, lasts: Option<TickRange>) -> Tick {
    lasts.map_or(Tick::NEVER, |lasts| deadline.min(since.after(lasts.max)))
}

fn index_by_name<T>(items: &[T], name: &str, name_of: impl Fn(&T) -> &str) -> Option<usize> {
    items.iter().position(|item| name_of(item).eq_ignore_ascii_case(name))
}

impl LayerState {
    fn save(&self, machine: &StateMachine) -> SavedLayer {
        let name = |state: StateIndex| machine.state(state).name.clone();
        let state =
            self.machine_state.map(|MachineState { state, previous, entered_at, done_at, outcome }| {
                SavedState { name: name(state), previous: name(previous), entered_at, done_at, outcome }
            });
        let running = self.running.iter().map(|running_task| {
            let RunningTask {
                task,
                node,
                controls_movement,
                reply,
                serial,
                started_at,
                numbered_at,
                done_at,
                fail_at,
                ..
            } = *running_task;
            let (path, task) = (machine.node(node).path.clone(), machine.task(task));
            let (task, is_external) = (task.name.clone(), task.action.is_external);
            SavedTask {
                path,
                task,
                is_external,
                controls_movement,
                reply,
                serial,
                started_at,
                numbered_at,
                done_at,
                fail_at,
            }
        });
        let counters =
            machine.tables.counters.iter().zip(&self.counters).filter(|&(_, &counter)| counter != 0);
        let plans = self.plans.iter().zip(&machine.tables.planners).map(|(plan, planner)| SavedPlan {
            path: planner.path.clone(),
            goal: plan.goal.map(|goal| planner.goals[usize::from(goal)].name.clone()),
            steps: plan.step_names(machine, planner),
            true_predicates: plan
                .bits
                .indexes()
                .map(|bit| machine.tables.predicate_names[bit].clone())
                .collect(),
            replan_at: plan.replan_at,
        });
        SavedLayer {
            state,
            running: running.collect(),
            counters: counters.map(|(name, &counter)| (name.clone(), counter)).collect(),
            failed_chances: self.failed_chances.iter().map(|&node| machine.node(node).path.clone()).collect(),
            plans: plans.collect(),
        }
    }

    fn restore(&mut self, machine: &StateMachine, saved: &SavedLayer, is_alive: bool) {
        let tables = &machine.tables;
        for (name, value) in &saved.counters {
            if let Some(counter) = index_by_name(&tables.counters, name, String::as_str) {
                self.counters[counter] = *value;
            }
        }
        for plan in &saved.plans {
            if let Some(index) = index_by_name(&tables.planners, &plan.path, |planner| &planner.path) {
                self.plans[index] = Plan::restore(machine, &tables.planners[index], plan).unwrap_or_default();
            }
        }
        self.machine_state = saved.state.as_ref().filter(|_| is_alive).and_then(|saved| {
            // A combat layer has no death state, and reports its initial state as `dead`.
            let is_living = |&state: &StateIndex| state != machine.dead() || state == machine.initial();
            let state = machine.find(&saved.name).filter(is_living)?;
            Some(MachineState {
                state,
                previous: machine.find(&saved.previous).unwrap_or(state),
                entered_at: saved.entered_at,
                done_at: clamp_deadline(saved.done_at, saved.entered_at, machine.state(state).lasts),
                outcome: saved.outcome.filter(|_| !machine.state(state).repeats),
            })
        });
        let Some(machine_state) = self.machine_state.filter(|machine_state| machine_state.outcome.is_none())
        else {
            return;
        };
        let root = machine.state(machine_state.state).root;
        let nodes_at = |path: &str| -> Vec<u16> {
            let nodes = root..machine.node(root).end;
            nodes.filter(|&node| machine.node(node).path.eq_ignore_ascii_case(path)).collect()
        };
        let is_chance = |&node: &u16| matches!(machine.node(node).kind, NodeKind::Chance(_));
        self.failed_chances = saved
            .failed_chances
            .iter()
            .filter_map(|path| nodes_at(path).into_iter().find(is_chance))
            .collect();
        let running = saved.running.iter().filter_map(|saved| {
            nodes_at(&saved.path).into_iter().find_map(|node| self.restore_task(machine, node, saved))
        });
        self.running = running.collect();
        self.running.sort_by_key(|running_task| running_task.node);
        self.running.dedup_by_key(|running_task| running_task.node);
    }

    fn restore_task(&self, machine: &StateMachine, node: u16, saved: &SavedTask) -> Option<RunningTask> {
        let index = match machine.node(node).kind {
            NodeKind::Task(task) => task,
            NodeKind::Plan(planner) => {
                let first = *self.plans[usize::from(planner)].steps.first()?;
                machine.tables.planners[usize::from(planner)].steps[usize::from(first)].task
            }
            _ => return None,
        };
        let task = machine.task(index);
        let SavedTask { controls_movement, reply, serial, started_at, numbered_at, .. } = *saved;
        let timeout = task.timeout_ticks.map(|ticks| TickRange { min: ticks, max: ticks });
        let is_same =
            task.name.eq_ignore_ascii_case(&saved.task) && saved.is_external == task.action.is_external;
        is_same.then(|| RunningTask {
            task: index,
            node,
            started: true,
            controls_movement,
            reply,
            serial,
            started_at,
            numbered_at,
            done_at: clamp_deadline(saved.done_at, started_at, task.lasts),
            fail_at: clamp_deadline(saved.fail_at, started_at, timeout),
        })
    }
}

impl Plan {
    pub(crate) fn step_names(&self, machine: &StateMachine, planner: &Planner) -> Vec<String> {
        self.steps
            .iter()
            .map(|&step| machine.task(planner.steps[usize::from(step)].task).name.clone())
            .collect()
    }

    /// `None` if the plan's goal or one of its steps no longer exists.
    fn restore(machine: &StateMachine, planner: &Planner, saved: &SavedPlan) -> Option<Plan> {
        let goal = match &saved.goal {
            Some(name) => Some(index_by_name(&planner.goals, name, |goal| &goal.name)? as u8),
            None => None,
        };
        let step = |name: &String| {
            let is_named = |step: &PlanAction| machine.task(step.task).name.eq_ignore_ascii_case(name);
            planner.steps.iter().position(is_named).map(|step| step as u8)
        };
        let steps = saved.steps.iter().take(Planner::MAX_LENGTH).map(step).collect::<Option<Vec<u8>>>()?;
        let indexes = saved
            .true_predicates
            .iter()
            .filter_map(|name| index_by_name(&machine.tables.predicate_names, name, String::as_str));
        let bits = PredicateBits(indexes.fold(0, |bits, bit| bits | 1 << bit));
        (goal.is_some() != steps.is_empty()).then_some(Plan { goal, steps, bits, replan_at: saved.replan_at })
    }
}

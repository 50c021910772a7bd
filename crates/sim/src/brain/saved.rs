//! A memory by name instead of by index, so that it outlives the tables that it was made under.

use throng_spatial::Tick;

use super::layer::Cursor;
use super::planner::Plan;
use crate::{
    Action, Activity, Archetype, Facts, Layer, Machine, Memory, NodeKind, Npc, Pathing, Planner, StateIndex,
    TickRange, Value, Variable,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedMemory {
    pub variables: Vec<(String, Value)>,
    /// Main, then combat.
    pub layers: Vec<SavedLayer>,
    pub pathing: Pathing,
    pub plan_generation: u32,
    pub replan_ready_at: Tick,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedLayer {
    pub state: Option<SavedState>,
    pub running: Vec<SavedActivity>,
    pub marks: Vec<(String, u64)>,
    /// Paths of chance nodes.
    pub refused: Vec<String>,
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
pub struct SavedActivity {
    pub path: String,
    pub task: String,
    pub is_external: bool,
    pub has_legs: bool,
    pub reply: Option<bool>,
    pub serial: u16,
    pub started_at: Tick,
    pub done_at: Tick,
    pub fail_at: Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedPlan {
    pub path: String,
    pub goal: Option<String>,
    pub steps: Vec<String>,
    /// The tests that held when it was made.
    pub facts: Vec<String>,
    pub review_at: Tick,
}

impl Memory {
    pub fn save(&self, archetype: &Archetype) -> SavedMemory {
        SavedMemory {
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
        }
    }
}

impl Npc {
    /// Gives it the states and memory that these names stand for in `archetype`, which must be its own.
    ///
    /// Under the archetype that they were saved from this is exact. Under another, what is gone falls back: a state
    /// to the initial one, a variable to its initial value, and a task or a plan to being chosen afresh.
    pub fn restore_brain(&mut self, archetype: &Archetype, state: &str, previous: &str, saved: &SavedMemory) {
        let machine = &archetype.machine;
        let living = |name| machine.find(name).filter(|&state| state != machine.dead());
        let kept = if self.is_alive() { living(state) } else { Some(machine.dead()) };
        self.state = kept.unwrap_or(machine.initial());
        self.previous_state = machine.find(previous).unwrap_or(self.state);
        if self.is_alive() {
            self.done_at = within(self.done_at, self.entered_at, machine.state(self.state).lasts);
        }
        self.memory = Memory::new(archetype);
        let is_alive = self.is_alive();
        let Some(memory) = &mut self.memory else { return };
        memory.values = Variable::restore(&archetype.variables, &saved.variables);
        (memory.pathing, memory.plan_generation) = (saved.pathing, saved.plan_generation);
        memory.replan_ready_at = saved.replan_ready_at;
        let nothing = SavedLayer::default();
        for (index, (layer, machine)) in memory.layers.iter_mut().zip(archetype.layers()).enumerate() {
            layer.restore(machine, saved.layers.get(index).unwrap_or(&nothing), is_alive);
        }
        // A plain machine that has gained a memory goes on from its state.
        if is_alive && kept.is_some() && saved.layers.is_empty() {
            let Npc { state, previous_state: previous, entered_at, done_at, .. } = *self;
            memory.layers[0].cursor = Some(Cursor { state, previous, entered_at, done_at, outcome: None });
        }
    }
}

/// A deadline, cut to what `lasts` now allows.
fn within(deadline: Tick, since: Tick, lasts: Option<TickRange>) -> Tick {
    lasts.map_or(Tick::NEVER, |lasts| deadline.min(since.after(lasts.max)))
}

fn position<T>(items: &[T], name: &str, name_of: impl Fn(&T) -> &str) -> Option<usize> {
    items.iter().position(|item| name_of(item).eq_ignore_ascii_case(name))
}

impl Layer {
    fn save(&self, machine: &Machine) -> SavedLayer {
        let name = |state: StateIndex| machine.state(state).name.clone();
        let state = self.cursor.map(|Cursor { state, previous, entered_at, done_at, outcome }| SavedState {
            name: name(state),
            previous: name(previous),
            entered_at,
            done_at,
            outcome,
        });
        let running = self.running.iter().map(|activity| {
            let Activity { task, node, has_legs, reply, serial, started_at, done_at, fail_at, .. } =
                *activity;
            let (path, task) = (machine.node(node).path.clone(), machine.task(task));
            let (task, is_external) = (task.name.clone(), task.action == Action::External);
            SavedActivity { path, task, is_external, has_legs, reply, serial, started_at, done_at, fail_at }
        });
        let marks = machine.tables.marks.iter().zip(&self.marks).filter(|&(_, &mark)| mark != 0);
        let plans = self.plans.iter().zip(&machine.tables.planners).map(|(plan, planner)| SavedPlan {
            path: planner.path.clone(),
            goal: plan.goal.map(|goal| planner.goals[usize::from(goal)].name.clone()),
            steps: plan.step_names(machine, planner),
            facts: plan.facts.indexes().map(|bit| machine.tables.test_names[bit].clone()).collect(),
            review_at: plan.review_at,
        });
        SavedLayer {
            state,
            running: running.collect(),
            marks: marks.map(|(name, &mark)| (name.clone(), mark)).collect(),
            refused: self.refused.iter().map(|&node| machine.node(node).path.clone()).collect(),
            plans: plans.collect(),
        }
    }

    fn restore(&mut self, machine: &Machine, saved: &SavedLayer, is_alive: bool) {
        let tables = &machine.tables;
        for (name, value) in &saved.marks {
            if let Some(mark) = position(&tables.marks, name, String::as_str) {
                self.marks[mark] = *value;
            }
        }
        for plan in &saved.plans {
            if let Some(index) = position(&tables.planners, &plan.path, |planner| &planner.path) {
                self.plans[index] = Plan::restore(machine, &tables.planners[index], plan).unwrap_or_default();
            }
        }
        self.cursor = saved.state.as_ref().filter(|_| is_alive).and_then(|saved| {
            // A combat layer has no death state, and gives its initial one instead.
            let is_living = |&state: &StateIndex| state != machine.dead() || state == machine.initial();
            let state = machine.find(&saved.name).filter(is_living)?;
            Some(Cursor {
                state,
                previous: machine.find(&saved.previous).unwrap_or(state),
                entered_at: saved.entered_at,
                done_at: within(saved.done_at, saved.entered_at, machine.state(state).lasts),
                outcome: saved.outcome.filter(|_| !machine.state(state).repeats),
            })
        });
        let Some(cursor) = self.cursor.filter(|cursor| cursor.outcome.is_none()) else { return };
        let root = machine.state(cursor.state).root;
        let nodes_at = |path: &str| -> Vec<u16> {
            let nodes = root..machine.node(root).end;
            nodes.filter(|&node| machine.node(node).path.eq_ignore_ascii_case(path)).collect()
        };
        let is_chance = |&node: &u16| matches!(machine.node(node).kind, NodeKind::Chance(_));
        self.refused =
            saved.refused.iter().filter_map(|path| nodes_at(path).into_iter().find(is_chance)).collect();
        let running = saved.running.iter().filter_map(|saved| {
            nodes_at(&saved.path).into_iter().find_map(|node| self.restore_activity(machine, node, saved))
        });
        self.running = running.collect();
        self.running.sort_by_key(|activity| activity.node);
        self.running.dedup_by_key(|activity| activity.node);
    }

    fn restore_activity(&self, machine: &Machine, node: u16, saved: &SavedActivity) -> Option<Activity> {
        let index = match machine.node(node).kind {
            NodeKind::Task(task) => task,
            NodeKind::Plan(planner) => {
                let first = *self.plans[usize::from(planner)].steps.first()?;
                machine.tables.planners[usize::from(planner)].steps[usize::from(first)].task
            }
            _ => return None,
        };
        let task = machine.task(index);
        let SavedActivity { has_legs, reply, serial, started_at, .. } = *saved;
        let timeout = task.timeout_ticks.map(|ticks| TickRange { min: ticks, max: ticks });
        let is_same = task.name.eq_ignore_ascii_case(&saved.task)
            && saved.is_external == (task.action == Action::External);
        is_same.then(|| Activity {
            task: index,
            node,
            started: true,
            has_legs,
            reply,
            serial,
            started_at,
            done_at: within(saved.done_at, started_at, task.lasts),
            fail_at: within(saved.fail_at, started_at, timeout),
        })
    }
}

impl Plan {
    pub(crate) fn step_names(&self, machine: &Machine, planner: &Planner) -> Vec<String> {
        self.steps
            .iter()
            .map(|&step| machine.task(planner.steps[usize::from(step)].task).name.clone())
            .collect()
    }

    /// `None` if its goal or one of its steps is gone.
    fn restore(machine: &Machine, planner: &Planner, saved: &SavedPlan) -> Option<Plan> {
        let goal = match &saved.goal {
            Some(name) => Some(position(&planner.goals, name, |goal| &goal.name)? as u8),
            None => None,
        };
        let step = |name: &String| {
            let is_named = |step: &crate::Step| machine.task(step.task).name.eq_ignore_ascii_case(name);
            planner.steps.iter().position(is_named).map(|step| step as u8)
        };
        let steps = saved.steps.iter().take(Planner::MAX_LENGTH).map(step).collect::<Option<Vec<u8>>>()?;
        let bits =
            saved.facts.iter().filter_map(|name| position(&machine.tables.test_names, name, String::as_str));
        let facts = Facts(bits.fold(0, |facts, bit| facts | 1 << bit));
        (goal.is_some() != steps.is_empty()).then_some(Plan {
            goal,
            steps,
            facts,
            review_at: saved.review_at,
        })
    }
}

//! Compiles goal planners.

use throng_sim::{Action, Goal, NodeKind, PlanAction, Planner, PredicateBits, PredicateMask, TickRange};

use super::scope::Scope;
use crate::syntax::{Fields, SymbolTable, Value};
use crate::{keys, limits};

/// Each value of `dispatch`, with the action of a step that has no `do`.
const DISPATCHERS: &[(&str, &str)] = &[("self", "wait"), ("external", "external")];

impl<'a> Scope<'_, 'a> {
    /// Compiles a planner, and adds a leaf node that runs it.
    pub fn planner(&mut self, value: Value<'a>, with: Option<Value<'a>>, parent: &str) -> Option<()> {
        self.spend(value, 1)?;
        let (fields, path) = (value.fields(keys::PLANNER)?, format!("{parent}/planner"));
        let planner =
            self.with_settings(fields.get("settings"), with, |scope| scope.read_planner(&fields, &path))?;
        self.leaf(value, &path, NodeKind::Plan(self.tables.planners.len() as u16))?;
        self.tables.planners.push(planner);
        Some(())
    }

    fn read_planner(&mut self, fields: &Fields<'a>, path: &str) -> Option<Planner> {
        let default =
            Action::named(fields.or("dispatch", "wait", |word| word.keyword("dispatcher", DISPATCHERS)));
        let (mut steps, mut goals) = (SymbolTable::new("action"), SymbolTable::new("goal"));
        steps.read(fields.require("actions"), limits::PLANNER_ACTIONS, |name, step| {
            self.plan_action(name, step, default, path)
        });
        goals.read(fields.require("goals"), limits::GOALS, |name, goal| Some((self.goal(name, goal)?, goal)));
        let ticks =
            |key, default_s| fields.or(key, self.compiler.rate.ticks(default_s), |value| self.ticks(value));
        let (hold_ticks, retry_ticks, review_ticks) =
            (ticks("hold", 0.5), ticks("retry", 2.0), ticks("replan", 5.0));
        let margin = fields.or("margin", 0, |margin| margin.whole(0..=limits::PRIORITY)) as u32;
        let search_limit = fields.or("search", 256, |search| search.whole(2..=limits::SEARCH)) as u32;

        let (steps, goals) = steps.all().zip(goals.all())?;
        let changes = steps.iter().flat_map(|step| &self.tables.tasks[usize::from(step.task)].assignments);
        let mut variables: Vec<u8> = changes.map(|change| change.variable).collect();
        variables.sort_unstable();
        variables.dedup();
        if variables.len() > Planner::MAX_VARIABLES {
            let cause = format!("these change more variables than the limit of {}", Planner::MAX_VARIABLES);
            return fields.error_site(&["actions"]).fail(cause);
        }
        let goal_guards = goals.iter().flat_map(|(goal, _)| [goal.when, Some(goal.want)]);
        let guards = goal_guards.chain(steps.iter().map(|step| step.needs));
        let asked = guards
            .map(|guard| self.tables.bits_used_by(guard))
            .chain(steps.iter().map(|step| step.gives.used_bits()));
        let relevant = PredicateBits(asked.fold(0, |all, facts| all | facts.0));
        for (goal, at) in goals.iter().filter(|(goal, _)| !self.can_advance(goal, &steps)) {
            let (name, want) = (&goal.name, &self.tables.guards[usize::from(goal.want)].text);
            at.warn(format!("no plan can meet the goal `{name}`: no action brings about `{want}`"));
        }
        Some(Planner {
            path: path.to_owned(),
            goals: goals.into_iter().map(|(goal, _)| goal).collect(),
            steps,
            relevant,
            variables,
            hold_ticks,
            margin,
            retry_ticks,
            review_ticks,
            search_limit,
        })
    }

    fn goal(&mut self, name: &str, value: Value<'a>) -> Option<Goal> {
        let fields = value.fields(keys::GOAL)?;
        let priority = fields.or("priority", 0, |priority| priority.whole(0..=limits::PRIORITY)) as u32;
        let when = fields.get("when").and_then(|when| self.condition(when));
        Some(Goal { name: name.to_owned(), priority, when, want: self.condition(fields.require("want")?)? })
    }

    fn plan_action(
        &mut self,
        name: &str,
        value: Value<'a>,
        default: Action,
        path: &str,
    ) -> Option<PlanAction> {
        let fields = value.fields(keys::PLANNER_ACTION)?;
        let cost = fields.or("cost", 1, |cost| cost.whole(1..=limits::PRIORITY)) as u32;
        let needs = fields.get("needs").and_then(|needs| self.condition(needs));
        let gives = fields.get("gives").map_or(Some(PredicateMask::default()), |gives| self.effect(gives));
        let mut task = self.task(&fields, default)?;
        (task.name, task.animation) = (name.to_owned(), self.plays(&fields, Some(name)));
        if task.action.name == "wait" && task.lasts.is_none() && fields.get("gives").is_none() {
            // Nothing else would end an action that only writes variables.
            task.lasts = Some(TickRange { min: 1, max: 1 });
        }
        let task = self.add_task(value, task)?;
        let needs = self.add_precondition(fields.error_site(&["do"]), task, needs)?;
        self.spend(value, path.len() / limits::BYTES_PER_PART)?;
        Some(PlanAction {
            task,
            needs,
            gives: gives?,
            cost,
            counter: self.add_counter(format!("retry:{path}/{name}")),
        })
    }

    fn effect(&mut self, value: Value<'a>) -> Option<PredicateMask> {
        let guard = self.condition(value)?;
        match self.tables.guards[usize::from(guard)].alternatives[..] {
            [condition] => Some(condition),
            _ => value.fail("`gives` says what will be so, and cannot hold an `or`"),
        }
    }

    /// Whether some action makes any part of the goal true. Part is enough, because the game may bring about the
    /// rest.
    fn can_advance(&self, goal: &Goal, steps: &[PlanAction]) -> bool {
        let mut alternatives = self.tables.guards[usize::from(goal.want)].alternatives.iter();
        alternatives.any(|want| {
            steps.iter().any(|step| {
                let given =
                    step.gives.required.0 & want.required.0 | step.gives.forbidden.0 & want.forbidden.0;
                given | self.tables.touched_by(step.task).0 & want.used_bits().0 != 0
            })
        })
    }
}

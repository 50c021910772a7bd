//! Compiles tasks: `do` and the keys that go with it, which mean the same in a state, a tree and a planner.

use throng_sim::Pace::{Run, Walk};
use throng_sim::Stance::{Calm, Combat, Returning};
use throng_sim::{
    Action, ActionArgument, Anchor, Exposure, Movement, Operand, Pace, Precondition, Predicate, SpotArea,
    SpotRule, Stance, Task,
};

use super::scope::Scope;
use super::variables::OWNER;
use super::vocabulary::flag;
use crate::place_names::PlaceKind;
use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits};

const DEFAULT_EXTERNAL_TIMEOUT_S: f32 = 10.0;
const MAX_SPOT_WEIGHT: u64 = 8;

pub const PACES: &[(&str, Pace)] = &[("walk", Walk), ("run", Run)];
const EXPOSURES: [(&str, Exposure); 2] = [("cover", Exposure::Cover), ("line_of_fire", Exposure::LineOfFire)];
const OUT_OF_SIGHT: SpotRule = SpotRule {
    from: Anchor::Target,
    at_least_m: 0.0,
    at_most_m: f32::INFINITY,
    needs: Some(Exposure::Cover),
    prefers: None,
    preference: 0,
};
pub const STANCES: &[(&str, Stance)] = &[("calm", Calm), ("combat", Combat), ("returning", Returning)];

/// The actions that a bare word after `do` can name.
pub fn action_words() -> Vec<(&'static str, Action)> {
    Action::all()
        .filter(|action| action.needs != Precondition::Ability)
        .map(|action| (action.name, action))
        .collect()
}

pub fn read_stance(fields: &Fields, default: Stance) -> Stance {
    fields.or("stance", default, |stance| stance.keyword("stance", STANCES))
}

impl<'a> Scope<'_, 'a> {
    /// Reads a task. The task is named after its action and has no animation yet. Its action is `default` if there
    /// is no `do`.
    pub fn task(&mut self, fields: &Fields<'a>, default: Action) -> Option<Task> {
        let (action, ability) = match fields.get("do") {
            Some(action) if action.is_map() => (
                Action::named("use"),
                Some(self.reference_ability(action.fields(keys::USE)?.require("use")?)?),
            ),
            Some(action) => (action.keyword("action", &action_words())?, None),
            None => (default, None),
        };
        let follows = action.needs == Precondition::Anchor;
        let [takes_place, takes_route] =
            [ActionArgument::Place, ActionArgument::Route].map(|it| action.argument == Some(it));
        let taken = [
            ("who", follows),
            ("distance", action.distance_m.is_some()),
            ("to", takes_place),
            ("route", takes_route),
        ];
        let misplaced = taken.into_iter().filter(|&(_, takes)| !takes);
        fields.forbid(misplaced.map(|(key, _)| key), &format!("`{}`", action.name));
        let anchor = match (fields.get("who"), fields.get("to")) {
            (Some(who), _) if follows => self.followed(who)?,
            _ if follows => Anchor::Variable(self.entity(OWNER, fields.error_site(&["do"]))?),
            (_, Some(to)) if takes_place => self.anchor(to)?,
            _ if takes_place && action.movement == Movement::Travel => self.anchor(fields.require("to")?)?,
            _ => Anchor::Target,
        };
        let route = match takes_route {
            true => {
                let route = fields.require("route")?;
                Some(self.named_place(PlaceKind::Route, route.text()?, route)?)
            }
            false => None,
        };
        let default_timeout =
            action.is_external.then(|| self.compiler.rate.ticks(DEFAULT_EXTERNAL_TIMEOUT_S));
        let rules = fields.get("spots").map(|spots| spots.list("spot rules", limits::SPOT_RULES));
        let mut spots: Vec<_> = rules.into_iter().flatten().filter_map(|rule| self.spot_rule(rule)).collect();
        spots.extend((action.spot_area == Some(SpotArea::Cover)).then_some(OUT_OF_SIGHT));
        let ability_name = fields.get("do").and_then(|action| action.peek("use")?.as_text());
        Some(Task {
            name: ability_name.unwrap_or(action.name).to_owned(),
            action,
            ability,
            route,
            pace: fields.or("pace", action.pace, |pace| pace.keyword("pace", PACES)),
            stance: read_stance(fields, action.stance),
            animation: None,
            lasts: fields.get("for").and_then(|lasts| self.tick_range(lasts)),
            timeout_ticks: fields.get("timeout").and_then(|timeout| self.ticks(timeout)).or(default_timeout),
            anchor,
            distance_m: fields
                .or("distance", action.distance_m.unwrap_or(0.0), |distance| self.metres(distance)),
            assignments: self.changes(fields),
            spots,
        })
    }

    /// The index of the action name that the `plays` key gives, or else of `default`.
    pub fn plays(&mut self, fields: &Fields, default: Option<&str>) -> Option<u16> {
        let name = fields.get("plays").and_then(Value::name).or(default)?;
        fields.error_site(&["plays"]).check(self.compiler.action_names.index(name))
    }

    pub fn add_task(&mut self, at: Value, task: Task) -> Option<u16> {
        if self.tables.tasks.len() == limits::TASKS {
            return at.fail(format!(
                "this layer of the brain has more actions than the limit of {}",
                limits::TASKS
            ));
        }
        self.spend(at, 1 + task.spots.len())?;
        self.needs_brain_state |= task.action.is_external
            || task.action.argument.is_some()
            || task.action.spot_area == Some(SpotArea::Anchor)
            || task.timeout_ticks.is_some()
            || !task.spots.is_empty();
        self.tables.tasks.push(task);
        Some(self.tables.tasks.len() as u16 - 1)
    }

    /// Extends `guard` with the task's precondition, such as having a target. So losing the target fails a tree's
    /// branch and invalidates a plan.
    pub fn add_precondition(&mut self, at: Value, task: u16, guard: Option<u16>) -> Option<Option<u16>> {
        let Task { action, anchor, ability, ref name, .. } = self.tables.tasks[usize::from(task)];
        let (predicate, expected, text) = match (action.needs, anchor) {
            (Precondition::Nothing, _) => return Some(guard),
            (Precondition::Anchor, Anchor::Leader) => (flag("leader", None), false, "leader".to_owned()),
            (Precondition::Anchor, Anchor::Variable(who)) => {
                (Predicate::is_set(Operand::Variable(who)), true, self.variables.name(who.into()).to_owned())
            }
            (Precondition::Anchor | Precondition::Target, _) => {
                (flag("target", None), true, "target".to_owned())
            }
            (Precondition::Ability, _) => {
                (flag(".usable", Some(ability?.0)), true, format!("{name} can be used"))
            }
        };
        self.guard_with(at, guard, (predicate, expected, &text)).map(Some)
    }

    fn metres(&self, value: Value) -> Option<f32> {
        self.amount(value, Unit::Distance).map(|metres| metres as f32)
    }

    fn spot_rule(&mut self, value: Value<'a>) -> Option<SpotRule> {
        let fields = value.fields(keys::SPOT)?;
        let at_least_m = fields.or("at_least", 0.0, |metres| self.metres(metres));
        let at_most_m = fields.or("at_most", f32::INFINITY, |metres| self.metres(metres));
        if at_least_m > at_most_m {
            fields
                .error_site(&["at_most"])
                .report("`at_most` is less than `at_least`, so no spot could pass");
        }
        let [cover, line_of_fire] = EXPOSURES.map(|(word, exposure)| (word, (1, Some(exposure))));
        let preferences = [("near", (-1, None)), ("far", (1, None)), cover, line_of_fire];
        let (direction, prefers) =
            fields.or("prefer", (0, None), |prefer| prefer.keyword("preference", &preferences));
        let needs = fields.get("needs").and_then(|needs| needs.keyword("need", &EXPOSURES));
        if fields.get("prefer").is_none() {
            fields.forbid(["weight"], "a rule with no `prefer`");
        }
        let weight = fields.or("weight", 2, |weight| weight.whole(1..=MAX_SPOT_WEIGHT)) as i8;
        let from = self.anchor(fields.require("from")?)?;
        Some(SpotRule { from, at_least_m, at_most_m, needs, prefers, preference: direction * weight })
    }
}

//! Compiles tasks: `do` and the keys that go with it, which mean the same in a state, a tree and a planner.

use throng_sim::Action::*;
use throng_sim::Pace::{Run, Walk};
use throng_sim::Stance::{Calm, Combat, Returning};
use throng_sim::{
    Action, Anchor, Comparison, Exposure, Flag, Pace, Predicate, Quantity, SpotRule, Stance, Task,
};

use super::scope::Scope;
use super::variables::OWNER;
use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits};

const DEFAULT_EXTERNAL_TIMEOUT_S: f32 = 10.0;
const DEFAULT_KEEP_AWAY_M: f32 = 10.0;
const DEFAULT_FOLLOW_M: f32 = 3.0;
const MAX_SPOT_WEIGHT: u64 = 8;

/// An action with its default pace and stance, and the animation that it plays in a tree, if any.
pub type Defaults = (Action, Pace, Stance, Option<&'static str>);

pub const ACTIONS: &[(&str, Defaults)] = &[
    ("stand", (Stand, Walk, Calm, Some("idle"))),
    ("patrol", (Patrol, Walk, Calm, Some("patrol"))),
    ("chase", (Chase, Run, Combat, Some("chase"))),
    ("attack", (Attack, Run, Combat, Some("attack"))),
    ("rally", (Rally, Run, Combat, Some("rallying"))),
    ("flee", (Flee, Run, Combat, Some("fleeing"))),
    ("go_home", (GoHome, Walk, Returning, Some("returning"))),
    ("keep_away", (KeepAway, Run, Combat, Some("keep_away"))),
    ("follow", (Follow, Run, Calm, Some("follow"))),
    ("strike", (Strike, Run, Combat, Some("attack"))),
    ("find_line_of_fire", (FindLineOfFire, Run, Combat, Some("chase"))),
    ("take_cover", (TakeCover, Run, Combat, Some("take_cover"))),
    ("fly", (Fly, Run, Calm, Some("fly"))),
    ("wait", (Wait, Walk, Calm, None)),
    ("external", (External, Walk, Calm, None)),
];
pub const PACES: &[(&str, Pace)] = &[("walk", Walk), ("run", Run)];
const VANTAGES: [(&str, Exposure); 2] = [("cover", Exposure::Cover), ("line_of_fire", Exposure::LineOfFire)];
const OUT_OF_SIGHT: SpotRule = SpotRule {
    from: Anchor::Target,
    at_least_m: 0.0,
    at_most_m: f32::INFINITY,
    needs: Some(Exposure::Cover),
    prefers: None,
    preference: 0,
};
pub const STANCES: &[(&str, Stance)] = &[("calm", Calm), ("combat", Combat), ("returning", Returning)];

/// An action's keyword and defaults.
pub fn action_entry(action: Action) -> (&'static str, Defaults) {
    let listed = ACTIONS.iter().copied().find(|(_, defaults)| defaults.0 == action);
    listed.unwrap_or(("use", (action, Run, Combat, None)))
}

pub fn read_stance(fields: &Fields, default: Stance) -> Stance {
    fields.or("stance", default, |stance| stance.keyword("stance", STANCES))
}

impl<'a> Scope<'_, 'a> {
    /// Reads a task. The task is named after its action and has no animation yet. Its action is `default` if there
    /// is no `do`.
    pub fn task(&mut self, fields: &Fields<'a>, default: Action) -> Option<Task> {
        let (action, pace, stance, _) = match fields.get("do") {
            Some(action) if action.is_map() => {
                action_entry(Use(self.reference_ability(action.fields(keys::USE)?.require("use")?)?)).1
            }
            Some(action) => action.keyword("action", ACTIONS)?,
            None => action_entry(default).1,
        };
        let word = action_entry(action).0;
        let takes =
            |key: &str| action == Follow || matches!(action, KeepAway | TakeCover) && key == "distance";
        fields.forbid(["who", "distance"].into_iter().filter(|key| !takes(key)), &format!("`{word}`"));
        let anchor = match fields.get("who") {
            Some(who) if who.is_word("self") || who.is_word("home") => {
                return who.fail("`who` is `owner`, `leader`, `target` or a variable that holds a player");
            }
            Some(who) => self.anchor(who)?,
            None if action == Follow => Anchor::Entity(self.entity(OWNER, fields.error_site(&["do"]))?),
            None => Anchor::Target,
        };
        let default_m = if action == Follow { DEFAULT_FOLLOW_M } else { DEFAULT_KEEP_AWAY_M };
        let default_timeout =
            (action == External).then(|| self.compiler.rate.ticks(DEFAULT_EXTERNAL_TIMEOUT_S));
        let rules = fields.get("spots").map(|spots| spots.list("spot rules", limits::SPOT_RULES));
        let mut spots: Vec<_> = rules.into_iter().flatten().filter_map(|rule| self.spot_rule(rule)).collect();
        spots.extend((action == TakeCover).then_some(OUT_OF_SIGHT));
        let ability = fields.get("do").and_then(|action| action.peek("use")?.as_text());
        Some(Task {
            name: ability.unwrap_or(word).to_owned(),
            action,
            pace: fields.or("pace", pace, |pace| pace.keyword("pace", PACES)),
            stance: read_stance(fields, stance),
            animation: None,
            lasts: fields.get("for").and_then(|lasts| self.tick_range(lasts)),
            timeout_ticks: fields.get("timeout").and_then(|timeout| self.ticks(timeout)).or(default_timeout),
            anchor,
            distance_m: fields.or("distance", default_m, |distance| self.metres(distance)),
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
        self.needs_memory |= matches!(task.action, KeepAway | Follow | Strike | Wait | External | Use(_))
            || task.timeout_ticks.is_some()
            || !task.spots.is_empty();
        self.tables.tasks.push(task);
        Some(self.tables.tasks.len() as u16 - 1)
    }

    /// Extends `guard` with the task's precondition, such as having a target. So losing the target fails a tree's
    /// branch and invalidates a plan.
    pub fn add_precondition(&mut self, at: Value, task: u16, guard: Option<u16>) -> Option<Option<u16>> {
        let Task { action, anchor, .. } = self.tables.tasks[usize::from(task)];
        let (predicate, expected, text) = match (action, anchor) {
            (Follow, Anchor::Leader) => (Predicate::Flag(Flag::Leader), false, "leader".to_owned()),
            (Follow, Anchor::Entity(who)) => {
                let is_set = Predicate::Compare(Quantity::Variable(who), Comparison::Greater, 0.0);
                (is_set, true, self.variables.name(who.into()).to_owned())
            }
            (Use(key), _) => {
                let text = format!("{} can be used", self.tables.tasks[usize::from(task)].name);
                (Predicate::Flag(Flag::CanUse(key)), true, text)
            }
            (Chase | Attack | Rally | Flee | KeepAway | Strike | Follow | FindLineOfFire | TakeCover, _) => {
                (Predicate::Flag(Flag::Target), true, "target".to_owned())
            }
            (Stand | Patrol | GoHome | Wait | External | Fly, _) => return Some(guard),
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
        let [cover, line_of_fire] = VANTAGES.map(|(word, vantage)| (word, (1, Some(vantage))));
        let preferences = [("near", (-1, None)), ("far", (1, None)), cover, line_of_fire];
        let (direction, prefers) =
            fields.or("prefer", (0, None), |prefer| prefer.keyword("preference", &preferences));
        let needs = fields.get("needs").and_then(|needs| needs.keyword("need", &VANTAGES));
        if fields.get("prefer").is_none() {
            fields.forbid(["weight"], "a rule with no `prefer`");
        }
        let weight = fields.or("weight", 2, |weight| weight.whole(1..=MAX_SPOT_WEIGHT)) as i8;
        let from = self.anchor(fields.require("from")?)?;
        Some(SpotRule { from, at_least_m, at_most_m, needs, prefers, preference: direction * weight })
    }
}

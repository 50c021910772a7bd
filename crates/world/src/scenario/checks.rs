//! What can be expected of an NPC or a player.

use std::sync::Arc;

use throng_sim::{Archetype, Machine, Value as Held};
use throng_spatial::{PlayerId, Vec2};

use super::bound::unit_of;
use super::cast::{Cast, Role};
use super::{Bound, Place, choose};
use crate::places::read_point;
use crate::syntax::{Fields, Unit, Value, unknown};

pub(super) const NPC_KEYS: [&str; 16] = [
    "state",
    "combat_state",
    "plays",
    "running",
    "goal",
    "plan",
    "target",
    "health",
    "alive",
    "leader",
    "distance",
    "attacks",
    "deaths",
    "variables",
    "decisions",
    "trail",
];
const DISTANCE_KEYS: &[&str] = &["to", "is"];
/// In a `plan`, a `trail`, `decisions` or `variables`.
const MAX_ENTRIES: usize = 64;

/// With the index of whom it concerns among the scenario's NPCs or players.
pub enum Check {
    Npc(Arc<NpcCheck>, usize),
    AttacksOn(Bound, usize),
}

/// Names are spelt as the world spells them.
pub enum NpcCheck {
    State(String),
    CombatState(String),
    Plays(String),
    /// The end of a leaf's path, or a planner's action.
    Running(String),
    /// `None` for no plan.
    Goal(Option<String>),
    /// The steps that are left.
    Plan(Vec<String>),
    Target(Option<PlayerId>),
    Health(Bound),
    Alive(bool),
    Leader(bool),
    Distance(Landmark, Bound),
    Attacks(Bound),
    Deaths(Bound),
    Variable(String, Wanted),
    /// How often this was decided.
    Decisions(String, Bound),
    /// Decisions that came one straight after another.
    Trail(Vec<String>),
}

#[derive(Clone, Copy)]
pub enum Landmark {
    Home,
    Point(Vec2),
    Npc(usize),
    Player(usize),
}

pub enum Wanted {
    Exactly(Held),
    Within(Bound),
}

/// Whether `name` is `path`, or its last parts.
pub fn names_path(name: &str, path: &str) -> bool {
    path.rsplit('/')
        .map(str::to_ascii_lowercase)
        .take(name.split('/').count())
        .eq(name.rsplit('/').map(str::to_ascii_lowercase))
}

pub(super) fn read(
    cast: &Cast,
    archetype: Option<&Archetype>,
    fields: &Fields,
) -> Vec<(Arc<NpcCheck>, Place)> {
    let (asker, mut checks) = (Asker { cast, archetype }, Vec::new());
    for (key, value) in NPC_KEYS.into_iter().filter_map(|key| Some((key, fields.get(key)?))) {
        let read = match key {
            "variables" => each_entry(value, |name, value| asker.variable(name, value)),
            "decisions" => each_entry(value, |name, count| {
                let (decision, count) = asker.decision(name).zip(Bound::read(count, Unit::Plain))?;
                Some(NpcCheck::Decisions(decision, count))
            }),
            _ => asker.check(key, value).map(|check| (check, value)).into_iter().collect(),
        };
        checks.extend(read.into_iter().map(|(check, value)| (Arc::new(check), cast.reader.place(value))));
    }
    checks
}

fn each_entry<'a>(
    map: Value<'a>,
    read: impl Fn(Value, Value) -> Option<NpcCheck>,
) -> Vec<(NpcCheck, Value<'a>)> {
    let entries = map.entries();
    if !(1..=MAX_ENTRIES).contains(&entries.len()) {
        map.report(format!("this takes 1 to {MAX_ENTRIES} entries of `name: value`"));
        return Vec::new();
    }
    entries.into_iter().filter_map(|(name, value)| Some((read(name, value)?, value))).collect()
}

fn each_item(list: Value, what: &str, read: impl Fn(Value) -> Option<String>) -> Option<Vec<String>> {
    if list.is_empty() {
        return list.mismatch(&format!("a list of one or more {what}"));
    }
    let items: Vec<_> = list.list(what, MAX_ENTRIES).into_iter().map(read).collect();
    items.into_iter().collect()
}

fn one_of<'c>(value: Value, what: &str, choices: impl Iterator<Item = &'c str>) -> Option<String> {
    let mut choices: Vec<&str> = choices.collect();
    choices.sort_unstable();
    choices.dedup();
    choose(value, what, &choices).map(|index| choices[index].to_owned())
}

fn states(machine: &Machine) -> impl Iterator<Item = &str> {
    machine.states().iter().map(|state| state.name.as_str())
}

struct Asker<'a> {
    cast: &'a Cast<'a>,
    archetype: Option<&'a Archetype>,
}

impl<'a> Asker<'a> {
    fn check(&self, key: &str, value: Value) -> Option<NpcCheck> {
        Some(match key {
            "state" => NpcCheck::State(one_of(value, "state", states(&self.archetype?.machine))?),
            "combat_state" => NpcCheck::CombatState(one_of(
                value,
                "combat state",
                self.archetype?.combat.iter().flat_map(states),
            )?),
            "plays" => {
                let names = self.cast.reader.world?.action_names.iter().map(String::as_str);
                NpcCheck::Plays(one_of(value, "action name", names)?)
            }
            "running" => NpcCheck::Running(self.running(value)?),
            "goal" if value.is_word("none") => NpcCheck::Goal(None),
            "goal" => NpcCheck::Goal(Some(one_of(value, "goal", self.goals()?)?)),
            "plan" => {
                NpcCheck::Plan(each_item(value, "actions", |it| one_of(it, "action", self.plan_steps()?))?)
            }
            "target" => NpcCheck::Target(self.cast.player_or_nobody(value)?),
            "health" => NpcCheck::Health(Bound::read(value, Unit::Percentage)?),
            "alive" => NpcCheck::Alive(value.flag()?),
            "leader" => NpcCheck::Leader(value.flag()?),
            "distance" => {
                let fields = value.fields(DISTANCE_KEYS)?;
                let to = fields.require("to").and_then(|to| self.landmark(to));
                let is = fields.require("is").and_then(|is| Bound::read(is, Unit::Distance));
                NpcCheck::Distance(to?, is?)
            }
            "attacks" => NpcCheck::Attacks(Bound::read(value, Unit::Plain)?),
            "deaths" => NpcCheck::Deaths(Bound::read(value, Unit::Plain)?),
            _ => NpcCheck::Trail(each_item(value, "decisions", |it| self.decision(it))?),
        })
    }

    fn layers(&self) -> Option<impl Iterator<Item = &'a Machine> + use<'a>> {
        self.archetype.map(|archetype| std::iter::once(&archetype.machine).chain(&archetype.combat))
    }

    fn goals(&self) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        let planners = self.layers()?.flat_map(|layer| &layer.tables().planners);
        Some(planners.flat_map(|planner| &planner.goals).map(|goal| goal.name.as_str()))
    }

    fn plan_steps(&self) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        Some(self.layers()?.flat_map(|layer| {
            let steps = layer.tables().planners.iter().flat_map(|planner| &planner.steps);
            steps.map(|step| layer.task(step.task).name.as_str())
        }))
    }

    fn running(&self, value: Value) -> Option<String> {
        let (name, archetype) = (value.text()?, self.archetype?);
        if !archetype.needs_memory {
            return value.fail(format!("`{}` is a plain state machine; ask its `state`", archetype.name));
        }
        let nodes = self.layers()?.flat_map(|layer| layer.tables().nodes.iter().enumerate());
        let leaves = nodes.filter(|(index, node)| usize::from(node.end) == index + 1);
        let paths: Vec<&str> = leaves.map(|(_, node)| node.path.as_str()).chain(self.plan_steps()?).collect();
        if paths.iter().any(|path| names_path(name, path)) {
            return Some(name.to_owned());
        }
        let ends: Vec<&str> = paths.iter().filter_map(|path| path.rsplit('/').next()).collect();
        value.fail_with(|| unknown("leaf or action", name, if name.contains('/') { &paths } else { &ends }))
    }

    /// In the words of the trail.
    fn decision(&self, value: Value) -> Option<String> {
        let mut phrases = vec!["dropped its plan".to_owned()];
        phrases.extend(self.goals()?.map(|goal| format!("planned for {goal}")));
        phrases.extend(self.layers()?.flat_map(states).map(|state| format!("entered {state}")));
        if self.archetype?.needs_memory {
            for task in self.layers()?.flat_map(|layer| &layer.tables().tasks) {
                phrases.extend(
                    ["started", "finished", "failed", "halted"].map(|verb| format!("{verb} {}", task.name)),
                );
            }
        }
        one_of(value, "decision", phrases.iter().map(String::as_str))
    }

    fn variable(&self, name: Value, value: Value) -> Option<NpcCheck> {
        let variables = &self.archetype?.variables;
        let names: Vec<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
        let variable = &variables[choose(name, "variable", &names)?];
        let wanted = match variable.initial {
            Held::Flag(_) => Wanted::Exactly(Held::Flag(value.flag()?)),
            Held::Entity(_) => Wanted::Exactly(Held::Entity(self.cast.player_or_nobody(value)?)),
            Held::Number(_) => Wanted::Within(Bound::read(value, unit_of(value))?),
        };
        Some(NpcCheck::Variable(variable.name.clone(), wanted))
    }

    fn landmark(&self, value: Value) -> Option<Landmark> {
        match value.as_text() {
            None => read_point(value, self.cast.reader.bounds()).map(Landmark::Point),
            Some(_) if value.is_word("home") => Some(Landmark::Home),
            Some(_) => match self.cast.anyone(value)? {
                Role::Player(player) => Some(Landmark::Player(player)),
                Role::Npcs(members, _) => self.cast.single(value, members).map(Landmark::Npc),
            },
        }
    }
}

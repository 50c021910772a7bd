//! Parses the checks that an expectation makes of an NPC or a player.

use std::sync::Arc;

use throng_sim::{Archetype, StateMachine, Value as SimValue};
use throng_spatial::{Area, Vec3};

use super::actors::{Actor, Actors};
use super::bound::unit_of;
use super::commands::{Destination, read_destination};
use super::{Bound, FindingKind, ObstacleCheck, SourceLocation, choose, events, one_of};

use crate::quantities::read_degrees;
use crate::syntax::{Fields, Unit, Value, unknown};

pub(super) const NPC_KEYS: [&str; 37] = [
    "archetype",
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
    "threat",
    "phase",
    "casting",
    "controls",
    "in_combat",
    "evading",
    "summons",
    "speed",
    "stops",
    "action_changes",
    "sees",
    "copies",
    "events",
    "in_order",
    "death",
    "facing",
    "modifiers",
    "telegraphs",
    "inside",
    "heard",
];
/// The keys that `seen_by` allows, which check what a player is shown.
const SEEN_BY_KEYS: [&str; 10] = [
    "plays",
    "health",
    "alive",
    "distance",
    "speed",
    "copies",
    "facing",
    "target",
    "telegraphs",
    "modifiers",
];
const DEATH_KEYS: &[&str] = &["killer", "shares"];
/// The kinds of crowd control, in the order in which they are reported.
const CONTROLS: [&str; 5] = ["stun", "root", "silence", "slow", "knockback"];
const DISTANCE_KEYS: &[&str] = &["to", "is"];
const FACING_KEYS: &[&str] = &["to", "within"];
/// The most entries in any list or mapping of an expectation.
const MAX_ENTRIES: usize = 64;

/// A check, with the index of its subject among the scenario's NPCs or players.
pub enum Check {
    Npc(Arc<NpcCheck>, usize),
    /// A check of an NPC (the first index) as it appears in the relay view of a player (the second index).
    Shown(Arc<NpcCheck>, usize, usize),
    AttacksOn(Bound, usize),
    /// The summed damage of the attacks on a player.
    DamageTo(Bound, usize),
    /// A check of the obstacle with this id.
    Obstacle(ObstacleCheck, u64),
    /// The monitors have found a fault. `None` stands for any kind, or any archetype.
    Finding {
        kind: Option<FindingKind>,
        archetype: Option<String>,
    },
}

/// A check of one NPC. Names are spelt as the world spells them.
pub enum NpcCheck {
    Archetype(String),
    State(String),
    CombatState(String),
    Plays(String),
    /// The last segments of a running leaf's path, or the name of a planner's action.
    Running(String),
    /// `None` for no plan.
    Goal(Option<String>),
    /// The plan's remaining actions.
    Plan(Vec<String>),
    Target(String),
    Health(Bound),
    Alive(bool),
    Leader(bool),
    Distance(DistanceTo, Bound),
    Attacks(Bound),
    Deaths(Bound),
    Variable(String, Expected),
    /// How many times the NPC made this decision.
    Decisions(String, Bound),
    /// Consecutive decisions.
    Trail(Vec<String>),
    /// The threat from one attacker. `None` for no entry in the threat table.
    Threat(String, Option<Bound>),
    Phase(String),
    /// The name of an ability, or `none`.
    Casting(String),
    /// Every crowd control effect that is in force.
    Controls(Vec<String>),
    InCombat(bool),
    Evading(bool),
    Summons(Bound),
    Speed(Bound),
    /// How many times the NPC came to a standstill.
    Stops(Bound),
    /// How many times the action that clients are shown changed.
    ActionChanges(Bound),
    Sees(Actor, bool),
    Copies(Bound),
    /// How many times the game server received this event.
    Events(String, Bound),
    /// Events that came in this order, with any others in between.
    InOrder(Vec<String>),
    Killer(String),
    Share(String, Bound),
    /// The NPC faces a place, to within this many degrees either way.
    Facing(Destination, f32),
    /// How many stacks of this modifier count.
    Stacks(String, Bound),
    /// How many telegraphs the NPC has, of one shape or of any.
    Telegraphs(Option<ShapeKind>, Bound),
    /// The name of an area, and the area.
    Inside(String, Area),
    /// Whether the NPC has a noise in mind.
    Heard(bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShapeKind {
    Cone,
    Line,
    Circle,
}

impl ShapeKind {
    const ALL: [ShapeKind; 3] = [ShapeKind::Cone, ShapeKind::Line, ShapeKind::Circle];

    pub fn name(self) -> &'static str {
        match self {
            ShapeKind::Cone => "cone",
            ShapeKind::Line => "line",
            ShapeKind::Circle => "circle",
        }
    }
}

#[derive(Clone, Copy)]
pub enum DistanceTo {
    Home,
    /// The nearest other living NPC.
    Nearest,
    Point(Vec3),
    Actor(Actor),
}

pub enum Expected {
    Exactly(SimValue),
    Within(Bound),
    /// A place at about this point.
    Near(Vec3),
}

/// Whether `name` equals `path` or its last segments, ignoring letter case.
pub fn matches_path_suffix(name: &str, path: &str) -> bool {
    path.rsplit('/')
        .map(str::to_ascii_lowercase)
        .take(name.split('/').count())
        .eq(name.rsplit('/').map(str::to_ascii_lowercase))
}

pub(super) fn read(
    actors: &Actors,
    archetypes: Option<&[&Archetype]>,
    fields: &Fields,
) -> Vec<(Arc<NpcCheck>, SourceLocation)> {
    let (parser, mut checks) = (CheckParser { actors, archetypes }, Vec::new());
    if fields.get("seen_by").is_some() {
        fields.forbid(NPC_KEYS.into_iter().filter(|key| !SEEN_BY_KEYS.contains(key)), "`seen_by`");
    }
    for (key, value) in NPC_KEYS.into_iter().filter_map(|key| Some((key, fields.get(key)?))) {
        let read = match key {
            "variables" => each_entry(value, |name, value| parser.variable(name, value)),
            "decisions" => each_entry(value, |name, count| {
                let (decision, count) = parser.decision(name).zip(Bound::read(count, Unit::Plain))?;
                Some(NpcCheck::Decisions(decision, count))
            }),
            "events" => each_entry(value, |name, count| {
                let (event, count) = parser.event(name).zip(Bound::read(count, Unit::Plain))?;
                Some(NpcCheck::Events(event, count))
            }),
            "threat" => each_entry(value, |name, amount| {
                let bound =
                    if amount.is_word("none") { None } else { Some(Bound::read(amount, Unit::Plain)?) };
                Some(NpcCheck::Threat(actors.name_or_nobody(name)?, bound))
            }),
            "sees" => each_entry(value, |name, sees| Some(NpcCheck::Sees(actors.actor(name)?, sees.flag()?))),
            "modifiers" => each_entry(value, |name, stacks| {
                let (name, stacks) = actors.reader.modifier(name).zip(Bound::read_count(stacks))?;
                Some(NpcCheck::Stacks(name, stacks))
            }),
            "telegraphs" if value.is_map() => each_entry(value, |shape, count| {
                let shape = shape.keyword("shape", &ShapeKind::ALL.map(|kind| (kind.name(), kind)));
                shape.zip(Bound::read_count(count)).map(|(shape, it)| NpcCheck::Telegraphs(Some(shape), it))
            }),
            "death" => read_death(actors, value).unwrap_or_default(),
            _ => parser.check(key, value).map(|check| (check, value)).into_iter().collect(),
        };
        checks
            .extend(read.into_iter().map(|(check, value)| (Arc::new(check), actors.reader.location(value))));
    }
    checks
}

fn read_death<'a>(actors: &Actors, value: Value<'a>) -> Option<Vec<(NpcCheck, Value<'a>)>> {
    let fields = value.fields(DEATH_KEYS)?;
    if DEATH_KEYS.iter().all(|key| fields.get(key).is_none()) {
        return fields.fail_missing("say what to expect, with `killer` or `shares`");
    }
    let share = |name: Value, points: Value| {
        actors
            .name_or_nobody(name)
            .zip(Bound::read(points, Unit::Plain))
            .map(|(name, it)| NpcCheck::Share(name, it))
    };
    let killer = fields.get("killer").and_then(|it| Some((NpcCheck::Killer(actors.name_or_nobody(it)?), it)));
    Some(
        killer
            .into_iter()
            .chain(fields.get("shares").into_iter().flat_map(|it| each_entry(it, share)))
            .collect(),
    )
}

fn read_controls(value: Value) -> Option<Vec<String>> {
    if value.is_word("none") {
        return Some(Vec::new());
    }
    let listed = value.one_or_list("controls", CONTROLS.len()).into_iter();
    let listed: Vec<usize> = listed.map(|name| choose(name, "control", &CONTROLS)).collect::<Option<_>>()?;
    Some((0..CONTROLS.len()).filter(|it| listed.contains(it)).map(|it| CONTROLS[it].to_owned()).collect())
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

fn states(machine: &StateMachine) -> impl Iterator<Item = &str> {
    machine.states().iter().map(|state| state.name.as_str())
}

struct CheckParser<'a> {
    actors: &'a Actors<'a>,
    /// A name is valid if any of these archetypes has it.
    archetypes: Option<&'a [&'a Archetype]>,
}

impl<'a> CheckParser<'a> {
    fn check(&self, key: &str, value: Value) -> Option<NpcCheck> {
        Some(match key {
            "archetype" => NpcCheck::Archetype(one_of(value, "archetype", self.each()?.map(|it| &*it.name))?),
            "state" => {
                NpcCheck::State(one_of(value, "state", self.each()?.flat_map(|it| states(&it.machine)))?)
            }
            "combat_state" => NpcCheck::CombatState(one_of(
                value,
                "combat state",
                self.each()?.flat_map(|it| &it.combat).flat_map(states),
            )?),
            "plays" => {
                let names = self.actors.reader.world?.action_names.iter().map(String::as_str);
                NpcCheck::Plays(one_of(value, "action name", names)?)
            }
            "running" => NpcCheck::Running(self.running(value)?),
            "goal" if value.is_word("none") => NpcCheck::Goal(None),
            "goal" => NpcCheck::Goal(Some(one_of(value, "goal", self.goals()?)?)),
            "plan" => {
                NpcCheck::Plan(each_item(value, "actions", |it| one_of(it, "action", self.plan_steps()?))?)
            }
            "target" => NpcCheck::Target(self.actors.name_or_nobody(value)?),
            "phase" => NpcCheck::Phase(one_of(
                value,
                "phase",
                self.each()?.flat_map(|it| &it.script.phases).map(|it| &*it.name),
            )?),
            "casting" => {
                let abilities = self.each()?.flat_map(|it| &it.abilities).map(|ability| &*ability.name);
                NpcCheck::Casting(one_of(value, "ability", abilities.chain(["none"]))?)
            }
            "controls" => NpcCheck::Controls(read_controls(value)?),
            "in_combat" => NpcCheck::InCombat(value.flag()?),
            "evading" => NpcCheck::Evading(value.flag()?),
            "summons" => NpcCheck::Summons(Bound::read(value, Unit::Plain)?),
            "speed" => NpcCheck::Speed(Bound::read(value, Unit::Speed)?),
            "stops" => NpcCheck::Stops(Bound::read(value, Unit::Plain)?),
            "action_changes" => NpcCheck::ActionChanges(Bound::read(value, Unit::Plain)?),
            "copies" => NpcCheck::Copies(Bound::read(value, Unit::Plain)?),
            "in_order" => NpcCheck::InOrder(each_item(value, "events", |it| self.event(it))?),
            "health" => NpcCheck::Health(Bound::read(value, Unit::Percentage)?),
            "alive" => NpcCheck::Alive(value.flag()?),
            "leader" => NpcCheck::Leader(value.flag()?),
            "distance" => {
                let fields = value.fields(DISTANCE_KEYS)?;
                let to = fields.require("to").and_then(|to| self.distance_to(to));
                let is = fields.require("is").and_then(|is| Bound::read(is, Unit::Distance));
                NpcCheck::Distance(to?, is?)
            }
            "facing" => {
                let fields = value.fields(FACING_KEYS)?;
                let to = fields.require("to").and_then(|to| read_destination(self.actors, to));
                let within = fields.require("within").and_then(read_degrees);
                NpcCheck::Facing(to?, within?)
            }
            "telegraphs" => NpcCheck::Telegraphs(None, Bound::read_count(value)?),
            "inside" => self.actors.reader.area(value).map(|(name, area)| NpcCheck::Inside(name, area))?,
            "heard" => NpcCheck::Heard(value.flag()?),
            "attacks" => NpcCheck::Attacks(Bound::read(value, Unit::Plain)?),
            "deaths" => NpcCheck::Deaths(Bound::read(value, Unit::Plain)?),
            "trail" => NpcCheck::Trail(each_item(value, "decisions", |it| self.decision(it))?),
            _ => return value.fail(format!("`{key}` is not a check")),
        })
    }

    fn each(&self) -> Option<impl Iterator<Item = &'a Archetype> + use<'a>> {
        self.archetypes.map(|archetypes| archetypes.iter().copied())
    }

    fn layers(&self) -> Option<impl Iterator<Item = &'a StateMachine> + use<'a>> {
        Some(self.each()?.flat_map(|archetype| std::iter::once(&archetype.machine).chain(&archetype.combat)))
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
        let (name, archetype) = (value.text()?, self.each()?.next()?);
        if !self.each()?.any(|it| it.needs_brain_state) {
            return value.fail(format!("`{}` is a plain state machine; ask its `state`", archetype.name));
        }
        let nodes = self.layers()?.flat_map(|layer| layer.tables().nodes.iter().enumerate());
        let leaves = nodes.filter(|(index, node)| usize::from(node.end) == index + 1);
        let paths: Vec<&str> = leaves.map(|(_, node)| node.path.as_str()).chain(self.plan_steps()?).collect();
        if paths.iter().any(|path| matches_path_suffix(name, path)) {
            return Some(name.to_owned());
        }
        let ends: Vec<&str> = paths.iter().filter_map(|path| path.rsplit('/').next()).collect();
        value.fail_with(|| unknown("leaf or action", name, if name.contains('/') { &paths } else { &ends }))
    }

    /// Reads a decision, in the wording of the decision log.
    fn decision(&self, value: Value) -> Option<String> {
        let mut phrases = vec!["dropped its plan".to_owned()];
        phrases.extend(self.goals()?.map(|goal| format!("planned for {goal}")));
        phrases.extend(self.layers()?.flat_map(states).map(|state| format!("entered {state}")));
        if self.each()?.any(|it| it.needs_brain_state) {
            for task in self.layers()?.flat_map(|layer| &layer.tables().tasks) {
                phrases.extend(
                    ["started", "finished", "failed", "halted"].map(|verb| format!("{verb} {}", task.name)),
                );
            }
        }
        one_of(value, "decision", phrases.iter().map(String::as_str))
    }

    fn event(&self, value: Value) -> Option<String> {
        let (names, rules) = (self.actors.names(), &self.actors.reader.world?.rules);
        let mut phrases: Vec<_> =
            self.each()?.flat_map(|archetype| events::phrases(rules, archetype, &names)).collect();
        phrases
            .extend(self.actors.obstacles.iter().flat_map(|it| [format!("hit {it}"), format!("broke {it}")]));
        one_of(value, "event", phrases.iter().map(String::as_str))
    }

    fn variable(&self, name: Value, value: Value) -> Option<NpcCheck> {
        let variables: Vec<_> = self.each()?.flat_map(|it| &it.variables).collect();
        let names: Vec<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
        let variable = variables[choose(name, "variable", &names)?];
        let expected = match variable.initial {
            SimValue::Flag(_) => Expected::Exactly(SimValue::Flag(value.flag()?)),
            SimValue::Entity(_) => Expected::Exactly(SimValue::Entity(self.actors.player_or_nobody(value)?)),
            SimValue::Place(_) => self
                .actors
                .reader
                .place(value)?
                .map_or(Expected::Exactly(SimValue::Place(None)), Expected::Near),
            SimValue::Number(_) => Expected::Within(Bound::read(value, unit_of(value))?),
        };
        Some(NpcCheck::Variable(variable.name.clone(), expected))
    }

    fn distance_to(&self, value: Value) -> Option<DistanceTo> {
        match value.as_text() {
            None => self.actors.reader.coordinates().point(value).map(DistanceTo::Point),
            Some(_) if value.is_word("home") => Some(DistanceTo::Home),
            Some(_) if value.is_word("nearest") => Some(DistanceTo::Nearest),
            Some(_) => self.actors.actor(value).map(DistanceTo::Actor),
        }
    }
}

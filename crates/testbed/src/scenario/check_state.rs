//! Evaluates a scenario's checks against the simulation's current state.

use throng_sim::{LayerExplanation, Modifier, Npc, Rules, Value};
use throng_spatial::{Quadtree, Rect, Shape, Vec2, Vec3};
use throng_world::scenario::{
    Bound, Check, Destination, DistanceTo, Expected, FindingKind, NpcCheck, ShapeKind, matches_path_suffix,
};

use super::event_log::Attack;
use super::history::Decision;
use super::run::ScenarioRun;
use crate::monitors::Fault;
use crate::walls::as_place;

/// The same eye height as NPCs use.
const EYE_OFFSET: Vec3 = Vec3::new(0.0, 0.0, 1.5);

/// A variable holds an expected place if it holds a point this near.
const SAME_PLACE_M: f32 = 1.0;

pub struct CheckResult {
    pub holds: bool,
    /// What was checked, such as `health`.
    pub topic: String,
    pub expected: String,
    pub actual: String,
}

impl CheckResult {
    pub fn equal(topic: &str, expected: impl ToString, actual: impl ToString) -> CheckResult {
        let (expected, actual) = (expected.to_string(), actual.to_string());
        CheckResult { holds: expected == actual, topic: topic.to_owned(), expected, actual }
    }

    pub fn within(topic: &str, bound: &Bound, amount: f32) -> CheckResult {
        let (holds, actual) = bound.evaluate(amount);
        CheckResult { holds, topic: topic.to_owned(), expected: bound.to_string(), actual }
    }

    /// Passes if any of `actual` fits. For things that an NPC can have several of at once, such as goals.
    pub fn among(topic: &str, expected: &str, actual: &[String], fits: impl Fn(&str) -> bool) -> CheckResult {
        let shown = if actual.is_empty() { "none".to_owned() } else { actual.join(" and ") };
        CheckResult { holds: actual.iter().any(|it| fits(it)), ..CheckResult::equal(topic, expected, shown) }
    }
}

impl Decision {
    /// The decision's text without its `because` clause.
    fn phrase(&self) -> &str {
        self.what.split(" because ").next().unwrap_or_default()
    }
}

impl ScenarioRun<'_> {
    /// Evaluates one check, counting events from the tick `from`. Returns `None` if no region holds the NPC.
    pub fn evaluate_check(&mut self, check: &Check, from: u32) -> Option<CheckResult> {
        match check {
            Check::Npc(check, npc) if self.ids[*npc].is_none() => {
                let not_spawned = || CheckResult::equal("presence", "it spawned", "it yet to be spawned");
                Some(self.evaluate_event_check(check, *npc, from).unwrap_or_else(not_spawned))
            }
            Check::Npc(check, npc) => self
                .evaluate_event_check(check, *npc, from)
                .or_else(|| self.evaluate_state_check(check, *npc, from)),
            Check::Shown(check, npc, player) => Some(self.evaluate_view_check(check, *npc, *player)),
            Check::Obstacle(check, id) => Some(self.evaluate_obstacle_check(check, *id, from)),
            Check::Finding { kind, .. } => {
                let (expected, fault) = (kind.map_or("any", FindingKind::name), self.find_fault(check, from));
                let actual = fault.map_or("none", |fault| fault.kind.name());
                Some(CheckResult {
                    holds: fault.is_some(),
                    ..CheckResult::equal("finding", expected, actual)
                })
            }
            Check::AttacksOn(bound, player) => Some(CheckResult::within(
                "attacks taken",
                bound,
                self.attacks_on(*player, from).count() as f32,
            )),
            Check::DamageTo(bound, player) => {
                let damage = self.attacks_on(*player, from).fold(0.0, |sum, attack| sum + attack.damage);
                Some(CheckResult::within("damage taken", bound, damage))
            }
        }
    }

    fn attacks_on(&self, player: usize, from: u32) -> impl Iterator<Item = &Attack> {
        let id = self.scenario.players[player].id;
        self.event_log.attacks.iter().filter(move |attack| attack.player == id && attack.at >= from)
    }

    /// The first fault from the tick `from` on that `check` looks for.
    pub fn find_fault(&self, check: &Check, from: u32) -> Option<&Fault> {
        let Check::Finding { kind, archetype } = check else { return None };
        self.faults().filter(|&(at, _)| at >= from).map(|(_, fault)| fault).find(|fault| {
            kind.is_none_or(|kind| kind == fault.kind)
                && archetype.as_ref().is_none_or(|it| *it == fault.archetype)
        })
    }

    fn evaluate_state_check(&mut self, check: &NpcCheck, index: usize, from: u32) -> Option<CheckResult> {
        Some(match check {
            NpcCheck::CombatState(state) => {
                let layers = self.explain(index)?.layers;
                CheckResult::equal("combat state", state, layers.get(1).map_or("(suspended)", |it| &it.state))
            }
            NpcCheck::Running(name) => {
                let layers = self.explain(index)?.layers;
                let leaves = layers.iter().flat_map(|layer| layer.running.iter());
                let running: Vec<_> =
                    leaves.chain(plans(&layers).filter_map(|it| it.1.first())).cloned().collect();
                CheckResult::among("running", name, &running, |path| matches_path_suffix(name, path))
            }
            NpcCheck::Goal(wanted) => {
                let goals: Vec<_> =
                    plans(&self.explain(index)?.layers).map(|(goal, _)| goal.clone()).collect();
                match wanted {
                    Some(wanted) => CheckResult::among("goal", wanted, &goals, |goal| goal == wanted),
                    None => CheckResult {
                        holds: goals.is_empty(),
                        ..CheckResult::among("goal", "none", &goals, |_| false)
                    },
                }
            }
            NpcCheck::Plan(steps) => {
                let found: Vec<_> =
                    plans(&self.explain(index)?.layers).map(|(_, steps)| list(steps)).collect();
                CheckResult::among("plan", &list(steps), &found, |plan| plan == list(steps))
            }
            NpcCheck::Variable(name, wanted) => {
                let Some((_, value)) = self.explain(index)?.variables.into_iter().find(|(it, _)| it == name)
                else {
                    return Some(CheckResult::equal(name, "a variable", "an archetype that lacks it"));
                };
                match (wanted, value) {
                    (Expected::Within(bound), Value::Number(number)) => {
                        CheckResult::within(name, bound, number)
                    }
                    (Expected::Within(bound), _) => CheckResult::equal(name, bound, self.format_value(value)),
                    (&Expected::Near(point), _) => CheckResult {
                        holds: matches!(value, Value::Place(Some(it)) if it.distance(point) <= SAME_PLACE_M),
                        ..CheckResult::equal(
                            name,
                            self.format_value(Value::Place(Some(point))),
                            self.format_value(value),
                        )
                    },
                    (Expected::Exactly(wanted), _) => {
                        CheckResult::equal(name, self.format_value(*wanted), self.format_value(value))
                    }
                }
            }
            NpcCheck::Decisions(phrase, bound) => {
                let count = self.phrases(index, from).into_iter().filter(|it| it == phrase).count();
                CheckResult::within(&format!("count of `{phrase}`"), bound, count as f32)
            }
            NpcCheck::Trail(wanted) => {
                let holds = self.phrases(index, from).windows(wanted.len()).any(|run| run == wanted);
                let actual = if holds { "just that" } else { "no such run of decisions" };
                CheckResult { holds, ..CheckResult::equal("trail", list(wanted), actual) }
            }
            _ => return self.evaluate_sample_check(check, index),
        })
    }

    /// Evaluates the checks that need no explanation of the NPC's brain.
    fn evaluate_sample_check(&self, check: &NpcCheck, index: usize) -> Option<CheckResult> {
        let (sample, rules) = (self.sample_npc(index)?, &self.world.rules);
        let (npc, fight) = (sample.npc, sample.npc.combat.as_deref());
        Some(match check {
            NpcCheck::Archetype(name) => CheckResult::equal("archetype", name, &npc.archetype(rules).name),
            NpcCheck::State(state) => CheckResult::equal("state", state, &npc.state(rules).name),
            NpcCheck::Plays(name) => CheckResult::equal(
                "action played",
                name,
                &self.world.action_names[usize::from(npc.replicated_state(rules).animation)],
            ),
            NpcCheck::Target(target) => CheckResult::equal("target", target, self.name_of(npc.target())),
            NpcCheck::Health(bound) => {
                CheckResult::within("health", bound, npc.replicated_state(rules).health)
            }
            NpcCheck::Leader(is_leader) => CheckResult::equal("leader", is_leader, sample.is_leader()),
            NpcCheck::Distance(landmark, bound) => {
                self.check_distance(index, sample.position, *landmark, bound)
            }
            NpcCheck::Threat(name, bound) => {
                let topic = format!("threat of {name}");
                let entry = npc.threats().into_iter().find(|&(who, _)| self.name_of(Some(who)) == *name);
                match (bound, entry) {
                    (Some(bound), Some((_, amount))) => CheckResult::within(&topic, bound, amount),
                    (Some(bound), None) => CheckResult::equal(&topic, bound, "none"),
                    (None, _) => CheckResult::equal(
                        &topic,
                        "none",
                        entry.map_or("none".to_owned(), |it| it.1.to_string()),
                    ),
                }
            }
            NpcCheck::Phase(name) => CheckResult::equal("phase", name, npc.phase(rules).unwrap_or("none")),
            NpcCheck::Casting(name) => {
                let key = fight.and_then(|fight| fight.cast).map(|cast| cast.ability);
                let ability =
                    npc.archetype(rules).abilities.iter().find(|ability| Some(ability.name_hash) == key);
                CheckResult::equal("cast", name, ability.map_or("none", |ability| &*ability.name))
            }
            NpcCheck::Controls(names) => {
                CheckResult::equal("controls", list(names), list(&active_controls(npc, rules)))
            }
            NpcCheck::Facing(to, within_deg) => {
                self.check_facing((sample.position, npc.facing_direction()), *to, *within_deg)
            }
            NpcCheck::Stacks(name, bound) => {
                let stacks = rules.find_modifier(name).map_or(0, |modifier| npc.stack_count(rules, modifier));
                CheckResult::within(&format!("stacks of {name}"), bound, stacks.into())
            }
            NpcCheck::Telegraphs(kind, bound) => {
                let kinds = npc.telegraphs(rules).map(|telegraph| match telegraph.area.shape {
                    Shape::Cone { .. } => ShapeKind::Cone,
                    Shape::Line { .. } => ShapeKind::Line,
                    Shape::Circle { .. } => ShapeKind::Circle,
                });
                check_telegraphs(kinds, *kind, bound)
            }
            NpcCheck::Inside(name, area) => CheckResult {
                holds: area.rect.clamp(sample.position.truncate()) == sample.position.truncate()
                    && area.contains_height(sample.position.z),
                ..CheckResult::equal(
                    "place",
                    format!("inside {name}"),
                    self.format_value(Value::Place(Some(sample.position))),
                )
            },
            NpcCheck::Heard(wanted) => {
                CheckResult::equal("heard", wanted, fight.is_some_and(|fight| fight.noise.is_some()))
            }
            NpcCheck::InCombat(wanted) => CheckResult::equal("in combat", wanted, npc.is_engaged()),
            NpcCheck::Evading(wanted) => CheckResult::equal("evading", wanted, npc.is_evading()),
            NpcCheck::Summons(bound) => CheckResult::within("summons", bound, sample.summons() as f32),
            NpcCheck::Speed(bound) => {
                let is_moving = self.now() < npc.motion.arrival();
                CheckResult::within(
                    "speed",
                    bound,
                    if is_moving { npc.motion.speed().metres_per_second() } else { 0.0 },
                )
            }
            NpcCheck::Sees(actor, wanted) => {
                let eyes = npc.motion.position(self.now()) + EYE_OFFSET;
                let sees = self.point_of(*actor).is_some_and(|point| {
                    self.walls
                        .terrain
                        .sees(eyes, point.with_z(point.z.max(self.walls.terrain.floor_m(point))) + EYE_OFFSET)
                });
                CheckResult::equal("line of sight", wanted, sees)
            }
            _ => return None,
        })
    }

    /// Checks the distance from `position`, which stands for the NPC at `index`, to `landmark`.
    pub fn check_distance(
        &self,
        index: usize,
        position: Vec3,
        landmark: DistanceTo,
        bound: &Bound,
    ) -> CheckResult {
        let place = match landmark {
            DistanceTo::Home => self.sample_npc(index).map(|sample| self.inside_map(sample.home(self.now()))),
            DistanceTo::Point(point) => Some(point),
            DistanceTo::Actor(actor) => {
                self.point_of(actor).map(|point| as_place(&self.walls.terrain, point))
            }
            DistanceTo::Nearest => self.nearest_other(index, position),
        };
        match place {
            Some(place) => CheckResult::within("distance", bound, place.distance(position)),
            None => CheckResult::equal("distance", bound, "nobody there to measure to"),
        }
    }

    /// Checks that an NPC at `position` with the unit vector `facing` faces `to`.
    pub fn check_facing(
        &self,
        (position, facing): (Vec3, Vec2),
        to: Destination,
        within_deg: f32,
    ) -> CheckResult {
        let expected = format!("within {within_deg}deg");
        let Some(direction) =
            self.locate(to).ok().and_then(|place| (place - position).truncate().try_normalize())
        else {
            return CheckResult::equal("facing", expected, "nothing there to face");
        };
        let off_deg = (facing.angle_to(direction).abs().to_degrees() * 100.0).round() / 100.0;
        CheckResult {
            holds: off_deg <= within_deg,
            ..CheckResult::equal("facing", expected, format!("{off_deg}deg off"))
        }
    }

    /// The position of the living NPC nearest to `position`, other than the NPC at `index`.
    fn nearest_other(&self, index: usize, position: Vec3) -> Option<Vec3> {
        let living = self.living.get_or_init(|| {
            let alive = |npc| {
                Some((npc as u32, self.sample_npc(npc).filter(|it| it.npc.is_alive())?.position.truncate()))
            };
            let mut living = Quadtree::default();
            living.rebuild((0..self.ids.len()).filter_map(alive));
            living
        });
        let diagonal_m = self.world.rules.bounds().size().length();
        std::iter::successors(Some(1.0), |&within_m| (within_m < diagonal_m).then_some(2.0 * within_m))
            .find_map(|within_m| {
                let (mut nearest, mut nearest_m) = (None, within_m);
                living.query(Rect::around(position.truncate(), within_m), |other, _| {
                    let at = self
                        .sample_npc(other as usize)
                        .filter(|_| other as usize != index)
                        .map(|it| it.position);
                    if let Some(at) = at.filter(|at| at.distance(position) <= nearest_m) {
                        (nearest, nearest_m) = (Some(at), at.distance(position));
                    }
                });
                nearest
            })
    }

    fn phrases(&self, npc: usize, from: u32) -> Vec<&str> {
        self.histories[npc]
            .decisions
            .iter()
            .flatten()
            .filter(|decision| decision.at >= from)
            .map(Decision::phrase)
            .collect()
    }

    /// Formats a value, calling a player by its name in the scenario.
    pub fn format_value(&self, value: Value) -> String {
        let player = self.scenario.players.iter().find(|player| value == Value::Entity(Some(player.id)));
        player.map_or_else(
            || value.in_engine(self.world.rules.engine).to_string(),
            |player| player.name.clone(),
        )
    }
}

fn plans(layers: &[LayerExplanation]) -> impl Iterator<Item = &(String, Vec<String>)> {
    layers.iter().flat_map(|layer| &layer.plans)
}

/// Checks how many of the telegraphs with these shapes are of the kind `wanted`, or of any kind.
pub fn check_telegraphs(
    shapes: impl Iterator<Item = ShapeKind>,
    wanted: Option<ShapeKind>,
    bound: &Bound,
) -> CheckResult {
    let count = shapes.filter(|&shape| wanted.is_none_or(|wanted| wanted == shape)).count();
    let topic = wanted.map_or("telegraphs".to_owned(), |shape| format!("{} telegraphs", shape.name()));
    CheckResult::within(&topic, bound, count as f32)
}

fn active_controls(npc: &Npc, rules: &Rules) -> Vec<String> {
    let status = npc.combat.as_ref().map(|combat| combat.status).unwrap_or_default();
    let controls = [
        (status.stunned.is_some(), "stun"),
        (status.rooted.is_some(), "root"),
        (status.silenced.is_some(), "silence"),
        (npc.stack_count(rules, Modifier::SLOW) > 0, "slow"),
        (status.knocked_back.is_some(), "knockback"),
    ];
    controls.into_iter().filter(|&(is_active, _)| is_active).map(|(_, name)| name.to_owned()).collect()
}

pub fn list(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

//! Compares one check with what is so.

use throng_sim::{Controls, LayerExplanation, Value};
use throng_spatial::{Vec2, Vec3};
use throng_world::scenario::{Bound, Check, Landmark, NpcCheck, Wanted, names_path};

use super::stage::{Decision, Seen, Stage};

/// As NPCs have it.
const EYES: Vec3 = Vec3::new(0.0, 0.0, 1.5);

pub struct Finding {
    pub holds: bool,
    /// What was looked at, such as `health`.
    pub topic: String,
    pub expected: String,
    pub actual: String,
}

impl Finding {
    pub fn equal(topic: &str, expected: impl ToString, actual: impl ToString) -> Finding {
        let (expected, actual) = (expected.to_string(), actual.to_string());
        Finding { holds: expected == actual, topic: topic.to_owned(), expected, actual }
    }

    pub fn within(topic: &str, bound: &Bound, amount: f32) -> Finding {
        let (holds, actual) = bound.judge(amount);
        Finding { holds, topic: topic.to_owned(), expected: bound.to_string(), actual }
    }

    /// Of things that an NPC may have several of at once.
    pub fn among(topic: &str, expected: &str, actual: &[String], fits: impl Fn(&str) -> bool) -> Finding {
        let shown = if actual.is_empty() { "none".to_owned() } else { actual.join(" and ") };
        Finding { holds: actual.iter().any(|it| fits(it)), ..Finding::equal(topic, expected, shown) }
    }
}

impl Decision {
    /// Without the reason.
    fn phrase(&self) -> &str {
        self.what.split(" because ").next().unwrap_or_default()
    }
}

impl Stage<'_> {
    /// Counts begin at the tick `from`. `None` if no region holds the NPC.
    pub fn observe(&mut self, check: &Check, from: u32) -> Option<Finding> {
        match check {
            Check::Npc(check, npc) if self.ids[*npc].is_none() => {
                let unborn = || Finding::equal("presence", "it spawned", "it yet to be spawned");
                Some(self.observe_record(check, *npc, from).unwrap_or_else(unborn))
            }
            Check::Npc(check, npc) => {
                self.observe_record(check, *npc, from).or_else(|| self.observe_npc(check, *npc, from))
            }
            Check::Shown(check, npc, player) => Some(self.observe_shown(check, *npc, *player)),
            Check::AttacksOn(bound, player) => {
                let id = self.scenario.players[*player].id;
                let count = self
                    .heard
                    .attacks
                    .iter()
                    .filter(|attack| attack.player == id && attack.at >= from)
                    .count();
                Some(Finding::within("attacks taken", bound, count as f32))
            }
        }
    }

    fn observe_npc(&mut self, check: &NpcCheck, index: usize, from: u32) -> Option<Finding> {
        let (seen, world) = (self.look(index)?, self.world.clone());
        let (npc, looks) = (&seen.npc, seen.npc.appearance(&world.rules));
        Some(match check {
            NpcCheck::State(state) => Finding::equal("state", state, &npc.state(&world.rules).name),
            NpcCheck::CombatState(state) => {
                let layers = self.explain(index)?.layers;
                Finding::equal("combat state", state, layers.get(1).map_or("(suspended)", |it| &it.state))
            }
            NpcCheck::Plays(name) => {
                Finding::equal("action played", name, &world.action_names[usize::from(looks.plays)])
            }
            NpcCheck::Running(name) => {
                let layers = self.explain(index)?.layers;
                let leaves = layers.iter().flat_map(|layer| layer.running.iter());
                let running: Vec<_> =
                    leaves.chain(plans(&layers).filter_map(|it| it.1.first())).cloned().collect();
                Finding::among("running", name, &running, |path| names_path(name, path))
            }
            NpcCheck::Goal(wanted) => {
                let goals: Vec<_> =
                    plans(&self.explain(index)?.layers).map(|(goal, _)| goal.clone()).collect();
                match wanted {
                    Some(wanted) => Finding::among("goal", wanted, &goals, |goal| goal == wanted),
                    None => Finding {
                        holds: goals.is_empty(),
                        ..Finding::among("goal", "none", &goals, |_| false)
                    },
                }
            }
            NpcCheck::Plan(steps) => {
                let found: Vec<_> =
                    plans(&self.explain(index)?.layers).map(|(_, steps)| list(steps)).collect();
                Finding::among("plan", &list(steps), &found, |plan| plan == list(steps))
            }
            NpcCheck::Target(target) => Finding::equal("target", target, self.name_of(npc.target())),
            NpcCheck::Health(bound) => Finding::within("health", bound, looks.health),
            NpcCheck::Leader(leads) => Finding::equal("leader", leads, seen.leads),
            NpcCheck::Distance(landmark, bound) => self.measure(index, seen.position, *landmark, bound),
            NpcCheck::Variable(name, wanted) => {
                let (_, value) = self.explain(index)?.variables.into_iter().find(|(it, _)| it == name)?;
                match (wanted, value) {
                    (Wanted::Within(bound), Value::Number(number)) => Finding::within(name, bound, number),
                    (Wanted::Within(bound), _) => Finding::equal(name, bound, self.word(value)),
                    (Wanted::Exactly(wanted), _) => {
                        Finding::equal(name, self.word(*wanted), self.word(value))
                    }
                }
            }
            NpcCheck::Decisions(phrase, bound) => {
                let count = self.phrases(index, from).into_iter().filter(|it| it == phrase).count();
                Finding::within(&format!("count of `{phrase}`"), bound, count as f32)
            }
            NpcCheck::Trail(wanted) => {
                let holds = self.phrases(index, from).windows(wanted.len()).any(|run| run == wanted);
                let actual = if holds { "just that" } else { "no such run of decisions" };
                Finding { holds, ..Finding::equal("trail", list(wanted), actual) }
            }
            _ => return self.observe_fight(check, &seen),
        })
    }

    fn observe_fight(&self, check: &NpcCheck, seen: &Seen) -> Option<Finding> {
        let (npc, rules) = (&seen.npc, &self.world.rules);
        let fight = npc.fight.as_deref();
        Some(match check {
            NpcCheck::Threat(name, bound) => {
                let topic = format!("threat of {name}");
                let entry = npc.threats().into_iter().find(|&(who, _)| self.name_of(Some(who)) == *name);
                match (bound, entry) {
                    (Some(bound), Some((_, amount))) => Finding::within(&topic, bound, amount),
                    (Some(bound), None) => Finding::equal(&topic, bound, "none"),
                    (None, _) => {
                        Finding::equal(&topic, "none", entry.map_or("none".to_owned(), |it| it.1.to_string()))
                    }
                }
            }
            NpcCheck::Phase(name) => Finding::equal("phase", name, npc.phase(rules).unwrap_or("none")),
            NpcCheck::Casting(name) => {
                let key = fight.and_then(|fight| fight.cast).map(|cast| cast.ability);
                let ability = npc.archetype(rules).abilities.iter().find(|ability| Some(ability.key) == key);
                Finding::equal("cast", name, ability.map_or("none", |ability| &*ability.name))
            }
            NpcCheck::Controls(names) => {
                let controls = fight.map(|fight| fight.controls).unwrap_or_default();
                Finding::equal("controls", list(names), list(&in_force(controls)))
            }
            NpcCheck::InCombat(wanted) => Finding::equal("in combat", wanted, npc.is_engaged()),
            NpcCheck::Evading(wanted) => Finding::equal("evading", wanted, npc.is_evading()),
            NpcCheck::Summons(bound) => Finding::within("summons", bound, seen.summons as f32),
            NpcCheck::Speed(bound) => {
                let is_moving = self.now() < npc.motion.arrival();
                Finding::within(
                    "speed",
                    bound,
                    if is_moving { npc.motion.speed().metres_per_second() } else { 0.0 },
                )
            }
            NpcCheck::Sees(actor, wanted) => {
                let eyes = npc.motion.position(self.now()) + EYES;
                let sees = self.point_of(*actor).is_some_and(|point| {
                    self.ground.terrain.sees(
                        eyes,
                        point.with_z(point.z.max(self.ground.terrain.height(point.truncate()))) + EYES,
                    )
                });
                Finding::equal("line of sight", wanted, sees)
            }
            _ => return None,
        })
    }

    /// The distance of the NPC at `index`, taken to be at `position`.
    pub fn measure(&self, index: usize, position: Vec2, landmark: Landmark, bound: &Bound) -> Finding {
        let place = match landmark {
            Landmark::Home => self.look(index).map(|seen| seen.home),
            Landmark::Point(point) => Some(point),
            Landmark::Actor(actor) => self.point_of(actor).map(|point| point.truncate()),
            Landmark::Nearest => (0..self.ids.len())
                .filter(|&other| other != index)
                .filter_map(|other| Some(self.look(other).filter(|seen| seen.npc.is_alive())?.position))
                .min_by(|a, b| a.distance(position).total_cmp(&b.distance(position))),
        };
        match place {
            Some(place) => Finding::within("distance", bound, place.distance(position)),
            None => Finding::equal("distance", bound, "nobody there to measure to"),
        }
    }

    fn phrases(&self, npc: usize, from: u32) -> Vec<&str> {
        self.trails[npc].iter().filter(|decision| decision.at >= from).map(Decision::phrase).collect()
    }

    /// With a player called by its name in the scenario.
    pub fn word(&self, value: Value) -> String {
        let player = self.scenario.players.iter().find(|player| value == Value::Entity(Some(player.id)));
        player.map_or_else(|| value.to_string(), |player| player.name.clone())
    }
}

fn plans(layers: &[LayerExplanation]) -> impl Iterator<Item = &(String, Vec<String>)> {
    layers.iter().flat_map(|layer| &layer.plans)
}

fn in_force(Controls { stunned, rooted, silenced, slowed, thrown, .. }: Controls) -> Vec<String> {
    let ends =
        [(stunned, "stun"), (rooted, "root"), (silenced, "silence"), (slowed, "slow"), (thrown, "knockback")];
    ends.into_iter().filter_map(|(end, name)| end.map(|_| name.to_owned())).collect()
}

pub fn list(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

//! Compares one check with what is so.

use throng_sim::{LayerExplanation, Value};
use throng_spatial::Vec2;
use throng_world::scenario::{Bound, Check, Landmark, NpcCheck, Wanted, names_path};

use super::stage::{Decision, Seen, Stage};

pub struct Finding {
    pub holds: bool,
    /// What was looked at, such as `health`.
    pub topic: String,
    pub expected: String,
    pub actual: String,
}

impl Finding {
    fn equal(topic: &str, expected: impl ToString, actual: impl ToString) -> Finding {
        let (expected, actual) = (expected.to_string(), actual.to_string());
        Finding { holds: expected == actual, topic: topic.to_owned(), expected, actual }
    }

    fn within(topic: &str, bound: &Bound, amount: f32) -> Finding {
        let (holds, actual) = bound.judge(amount);
        Finding { holds, topic: topic.to_owned(), expected: bound.to_string(), actual }
    }

    /// Of things that an NPC may have several of at once.
    fn among(topic: &str, expected: &str, actual: &[String], fits: impl Fn(&str) -> bool) -> Finding {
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
            Check::Npc(check, npc) => self.observe_npc(check, *npc, from),
            Check::AttacksOn(bound, player) => {
                let id = self.scenario.players[*player].id;
                let count =
                    self.attacks.iter().filter(|attack| attack.player == id && attack.at >= from).count();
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
            NpcCheck::Target(target) => Finding::equal(
                "target",
                self.word(Value::Entity(*target)),
                self.word(Value::Entity(npc.target().and_then(throng_sim::Who::player))),
            ),
            NpcCheck::Health(bound) => Finding::within("health", bound, looks.health),
            NpcCheck::Alive(alive) => Finding::equal("alive", alive, npc.is_alive()),
            NpcCheck::Leader(leads) => Finding::equal("leader", leads, seen.leads),
            NpcCheck::Distance(landmark, bound) => match self.place_of(*landmark, &seen) {
                Some(place) => Finding::within("distance", bound, place.distance(seen.position)),
                None => Finding::equal("distance", bound, "nobody there to measure to"),
            },
            NpcCheck::Attacks(bound) => {
                let count =
                    self.attacks.iter().filter(|attack| attack.npc == npc.id && attack.at >= from).count();
                Finding::within("attacks made", bound, count as f32)
            }
            NpcCheck::Deaths(bound) => {
                let count = self.deaths.iter().filter(|&(life, &at)| life.0 == npc.id && at >= from).count();
                Finding::within("deaths", bound, count as f32)
            }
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
        })
    }

    fn phrases(&self, npc: usize, from: u32) -> Vec<&str> {
        self.trails[npc].iter().filter(|decision| decision.at >= from).map(Decision::phrase).collect()
    }

    fn place_of(&self, landmark: Landmark, seen: &Seen) -> Option<Vec2> {
        match landmark {
            Landmark::Home => Some(seen.home),
            Landmark::Point(point) => Some(point),
            Landmark::Npc(npc) => self.look(npc).map(|other| other.position),
            Landmark::Player(player) => self.puppets[player].as_ref().map(|puppet| puppet.position),
        }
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

fn list(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

//! Evaluates the checks that depend only on an NPC's past, or on whether an NPC exists.

use throng_sim::EntityRef;
use throng_spatial::{NpcId, PlayerId};
use throng_world::scenario::NpcCheck;

use super::check_state::{CheckResult, list};
use super::event_log::who_of;
use super::run::ScenarioRun;

impl ScenarioRun<'_> {
    /// Evaluates the checks that work even when no region holds the NPC. Returns `None` for any other check.
    pub fn evaluate_event_check(&self, check: &NpcCheck, index: usize, from: u32) -> Option<CheckResult> {
        let id = self.ids[index];
        let deaths = || self.log_of(index).deaths.iter().filter(|(at, _)| *at >= from);
        let count_since = |ticks: &[u32]| (ticks.len() - ticks.partition_point(|&at| at < from)) as f32;
        let no_death = |topic: &str, expected: &dyn ToString| {
            CheckResult::equal(topic, expected.to_string(), "no death")
        };
        Some(match check {
            NpcCheck::Alive(alive) => CheckResult::equal(
                "alive",
                alive,
                self.sample_npc(index).is_some_and(|sample| sample.npc.is_alive()),
            ),
            NpcCheck::Copies(bound) => {
                let copies = self.copies(id).filter(|sample| !sample.npc.hidden).count();
                CheckResult::within("copies", bound, copies as f32)
            }
            NpcCheck::Attacks(bound) => {
                CheckResult::within("attacks made", bound, count_since(&self.log_of(index).attacks))
            }
            NpcCheck::Stops(bound) => {
                CheckResult::within("stops", bound, count_since(&self.histories[index].stops))
            }
            NpcCheck::ActionChanges(bound) => CheckResult::within(
                "action changes",
                bound,
                count_since(&self.histories[index].action_changes),
            ),
            NpcCheck::Deaths(bound) => CheckResult::within("deaths", bound, deaths().count() as f32),
            NpcCheck::Killer(name) => deaths().next_back().map_or(no_death("killer", name), |(_, death)| {
                let npc = death.killer_npc.map(|it| EntityRef::Npc(NpcId(it.npc), it.life));
                let player = (death.killer != 0).then_some(EntityRef::Player(PlayerId(death.killer)));
                let mut killers: Vec<_> =
                    [npc, player].into_iter().flatten().map(|it| self.name_of(Some(it))).collect();
                killers.extend(killers.is_empty().then(|| self.name_of(None)));
                CheckResult::among("killer", name, &killers, |killer| killer == name)
            }),
            NpcCheck::Share(name, bound) => {
                let topic = format!("share of {name}");
                deaths().next_back().map_or(no_death(&topic, bound), |(_, death)| {
                    let own = death.shares.iter().filter(|share| self.name_of(who_of(share.who)) == *name);
                    CheckResult::within(&topic, bound, own.fold(0.0, |sum, share| sum + share.damage))
                })
            }
            NpcCheck::Events(phrase, bound) => {
                let count =
                    self.events_of(index, from).filter(|event| event.phrases.contains(phrase)).count();
                CheckResult::within(&format!("count of `{phrase}`"), bound, count as f32)
            }
            NpcCheck::InOrder(wanted) => {
                let mut events = self.events_of(index, from);
                let missing =
                    wanted.iter().find(|&phrase| !events.any(|event| event.phrases.contains(phrase)));
                let actual =
                    missing.map_or("just that".to_owned(), |phrase| format!("no `{phrase}` in its turn"));
                CheckResult { holds: missing.is_none(), ..CheckResult::equal("events", list(wanted), actual) }
            }
            _ => return None,
        })
    }
}

//! Compares one check with what the game server has heard, or with whether an NPC is there at all.

use throng_sim::Who;
use throng_spatial::{NpcId, PlayerId};
use throng_world::scenario::NpcCheck;

use super::hearing::who_of;
use super::observe::{Finding, list};
use super::stage::Stage;

impl Stage<'_> {
    /// The checks that can be made of an NPC that no region holds. `None` for the others.
    pub fn observe_record(&self, check: &NpcCheck, index: usize, from: u32) -> Option<Finding> {
        let id = self.ids[index];
        let deaths = || {
            self.heard
                .deaths
                .iter()
                .filter(|(at, it)| *at >= from && it.id.map(|it| it.npc) == id.map(|it| it.0))
        };
        let no_death =
            |topic: &str, expected: &dyn ToString| Finding::equal(topic, expected.to_string(), "no death");
        Some(match check {
            NpcCheck::Alive(alive) => {
                Finding::equal("alive", alive, self.look(index).is_some_and(|seen| seen.npc.is_alive()))
            }
            NpcCheck::Copies(bound) => {
                let copies = self.copies(id).filter(|seen| !seen.npc.hidden).count();
                Finding::within("copies", bound, copies as f32)
            }
            NpcCheck::Attacks(bound) => {
                let count =
                    self.heard.attacks.iter().filter(|it| Some(it.npc) == id && it.at >= from).count();
                Finding::within("attacks made", bound, count as f32)
            }
            NpcCheck::Deaths(bound) => Finding::within("deaths", bound, deaths().count() as f32),
            NpcCheck::Killer(name) => deaths().next_back().map_or(no_death("killer", name), |(_, death)| {
                let npc = death.killer_npc.map(|it| Who::Npc(NpcId(it.npc), it.life));
                let player = (death.killer != 0).then_some(Who::Player(PlayerId(death.killer)));
                let mut killers: Vec<_> =
                    [npc, player].into_iter().flatten().map(|it| self.name_of(Some(it))).collect();
                killers.extend(killers.is_empty().then(|| self.name_of(None)));
                Finding::among("killer", name, &killers, |killer| killer == name)
            }),
            NpcCheck::Share(name, bound) => {
                let topic = format!("share of {name}");
                deaths().next_back().map_or(no_death(&topic, bound), |(_, death)| {
                    let own = death.shares.iter().filter(|share| self.name_of(who_of(share.who)) == *name);
                    Finding::within(&topic, bound, own.fold(0.0, |sum, share| sum + share.damage))
                })
            }
            NpcCheck::Events(phrase, bound) => {
                let count =
                    self.events_of(index, from).filter(|event| event.phrases.contains(phrase)).count();
                Finding::within(&format!("count of `{phrase}`"), bound, count as f32)
            }
            NpcCheck::InOrder(wanted) => {
                let mut events = self.events_of(index, from);
                let missing =
                    wanted.iter().find(|&phrase| !events.any(|event| event.phrases.contains(phrase)));
                let actual =
                    missing.map_or("just that".to_owned(), |phrase| format!("no `{phrase}` in its turn"));
                Finding { holds: missing.is_none(), ..Finding::equal("events", list(wanted), actual) }
            }
            _ => return None,
        })
    }
}

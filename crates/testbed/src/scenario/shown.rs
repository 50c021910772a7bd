//! Compares one check with what a player is shown, going by the relay view alone.

use throng_spatial::Vec3;
use throng_world::scenario::NpcCheck;

use super::observe::Finding;
use super::stage::Stage;

impl Stage<'_> {
    pub fn observe_shown(&self, check: &NpcCheck, index: usize, player: usize) -> Finding {
        let view = self.heard.views.get(&self.scenario.players[player].id);
        let shown = view.zip(self.ids[index]).and_then(|(view, id)| view.get(&id));
        let (since, npc) = match (check, shown) {
            (NpcCheck::Copies(bound), _) => {
                return Finding::within("copies shown", bound, shown.is_some().into());
            }
            (_, None) => return Finding::equal("view", "it in view", "it out of view"),
            (_, Some(shown)) => shown,
        };
        let [from, to] =
            [npc.position, npc.destination].map(|it| Vec3::from(it.unwrap_or_default()).truncate());
        let seconds = self.now().0.saturating_sub(*since) as f32 / self.world.rules.rate.hz() as f32;
        let position = from.move_towards(to, npc.speed * seconds);
        match check {
            NpcCheck::Plays(name) => Finding::equal("action shown", name, &npc.action),
            NpcCheck::Health(bound) => Finding::within("health shown", bound, npc.health),
            NpcCheck::Alive(alive) => Finding::equal("shown alive", alive, npc.health > 0.0),
            NpcCheck::Distance(landmark, bound) => self.measure(index, position, *landmark, bound),
            NpcCheck::Speed(bound) => {
                Finding::within("speed shown", bound, if position == to { 0.0 } else { npc.speed })
            }
            _ => Finding::equal("view", "something that players are shown", "something that they are not"),
        }
    }
}

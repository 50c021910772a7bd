//! Evaluates checks of what a player sees, using only the player's relay view.

use throng_spatial::Vec3;
use throng_world::scenario::NpcCheck;

use super::check_state::CheckResult;
use super::run::ScenarioRun;

impl ScenarioRun<'_> {
    pub fn evaluate_view_check(&self, check: &NpcCheck, index: usize, player: usize) -> CheckResult {
        let view = self.event_log.views.get(&self.scenario.players[player].id);
        let shown = view.zip(self.ids[index]).and_then(|(view, id)| view.get(&id));
        let (since, npc) = match (check, shown) {
            (NpcCheck::Copies(bound), _) => {
                return CheckResult::within("copies shown", bound, shown.is_some().into());
            }
            (_, None) => return CheckResult::equal("view", "it in view", "it out of view"),
            (_, Some(shown)) => shown,
        };
        let [from, to] =
            [npc.position, npc.destination].map(|it| Vec3::from(it.unwrap_or_default()).truncate());
        let seconds = self.now().0.saturating_sub(*since) as f32 / self.world.rules.rate.hz() as f32;
        let position = from.move_towards(to, npc.speed * seconds);
        match check {
            NpcCheck::Plays(name) => CheckResult::equal("action shown", name, &npc.action),
            NpcCheck::Health(bound) => CheckResult::within("health shown", bound, npc.health),
            NpcCheck::Alive(alive) => CheckResult::equal("shown alive", alive, npc.health > 0.0),
            NpcCheck::Distance(landmark, bound) => self.check_distance(index, position, *landmark, bound),
            NpcCheck::Speed(bound) => {
                CheckResult::within("speed shown", bound, if position == to { 0.0 } else { npc.speed })
            }
            _ => {
                CheckResult::equal("view", "something that players are shown", "something that they are not")
            }
        }
    }
}

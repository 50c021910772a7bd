//! Evaluates checks of what a player sees, using only the player's relay view.

use throng_proto::game::telegraph::Shape;
use throng_spatial::Vec3;
use throng_world::scenario::{NpcCheck, ShapeKind};

use super::check_state::{CheckResult, check_telegraphs};
use super::event_log::who_of;
use super::run::ScenarioRun;
use crate::walls::as_place;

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
        let [from, to] = [npc.position, npc.destination]
            .map(|it| as_place(&self.walls.terrain, it.unwrap_or_default().into()));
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
            NpcCheck::Facing(to, within_deg) => {
                let facing = Vec3::from(npc.facing.unwrap_or_default()).truncate();
                self.check_facing((position, facing), *to, *within_deg)
            }
            NpcCheck::Target(target) => {
                CheckResult::equal("target shown", target, self.name_of(who_of(npc.target)))
            }
            NpcCheck::Stacks(name, bound) => {
                let stacks = npc.modifiers.iter().find(|it| it.name == *name).map_or(0, |it| it.stacks);
                CheckResult::within(&format!("stacks of {name} shown"), bound, stacks as f32)
            }
            NpcCheck::Telegraphs(kind, bound) => {
                let kinds = npc.telegraphs.iter().filter_map(|it| it.shape).map(|shape| match shape {
                    Shape::Cone(_) => ShapeKind::Cone,
                    Shape::Line(_) => ShapeKind::Line,
                    Shape::Circle(_) => ShapeKind::Circle,
                });
                check_telegraphs(kinds, *kind, bound)
            }
            _ => {
                CheckResult::equal("view", "something that players are shown", "something that they are not")
            }
        }
    }
}

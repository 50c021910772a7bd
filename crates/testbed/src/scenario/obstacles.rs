//! A scenario's obstacles: the commands that change them, what the game server hears of them, and their checks.

use throng_proto::game::command::Kind;
use throng_proto::game::{ObstacleChanges, ObstacleDamage, ObstacleState, event};
use throng_spatial::{NpcId, Obstacle, PlayerId};
use throng_world::scenario::ObstacleCheck;

use super::check_state::CheckResult;
use super::run::ScenarioRun;
use crate::monitors::GameEvent;

/// A hit on an obstacle, or its fall.
pub struct ObstacleEvent {
    at: u32,
    obstacle: u64,
    is_fall: bool,
    /// `None` for the game server's own damage.
    npc: Option<NpcId>,
}

impl ScenarioRun<'_> {
    pub fn place_obstacle(&mut self, obstacle: Obstacle) {
        self.walls.unsettle_obstacle(obstacle.id, self.now(), self.world.rules.rate);
        self.send(
            None,
            Kind::Obstacles(ObstacleChanges { place: vec![obstacle.into()], ..Default::default() }),
        );
    }

    pub fn remove_obstacle(&mut self, id: u64) {
        self.walls.unsettle_obstacle(id, self.now(), self.world.rules.rate);
        self.send(None, Kind::Obstacles(ObstacleChanges { remove: vec![id], ..Default::default() }));
    }

    pub fn damage_obstacle(&mut self, id: u64, amount: f32, by: Option<PlayerId>) {
        let damage = vec![ObstacleDamage { id, amount, attacker: by.unwrap_or_default().0 }];
        self.send(None, Kind::Obstacles(ObstacleChanges { damage, ..Default::default() }));
    }

    pub fn handle_obstacle_state(&mut self, state: &ObstacleState) -> Result<(), String> {
        let (reported, now, rate) = (state.obstacle.unwrap_or_default(), self.now(), self.world.rules.rate);
        if state.removed {
            self.walls.remove_obstacle(reported.id, now, rate);
        } else {
            let wrong = |error| format!("the gateway sent a wrong obstacle: {error}");
            self.walls.set_obstacle(Obstacle::try_from(&reported).map_err(wrong)?, now, rate);
        }
        Ok(())
    }

    /// Records a hit or a fall, and returns the phrase for it among the attacker's events.
    pub fn handle_obstacle_event(
        &mut self,
        npc: Option<NpcId>,
        hit: &event::ObstacleHit,
        is_fall: bool,
    ) -> String {
        self.event_log.obstacles.push(ObstacleEvent {
            at: self.elapsed,
            obstacle: hit.obstacle,
            is_fall,
            npc,
        });
        if is_fall {
            self.walls.unsettle_obstacle(hit.obstacle, self.now(), self.world.rules.rate);
        } else if let Some(npc) = npc {
            self.notify_monitors(|| GameEvent::HitObstacle { npc, obstacle: hit.obstacle });
        }
        format!("{} {}", if is_fall { "broke" } else { "hit" }, self.obstacle_name(hit.obstacle))
    }

    /// The playtester's obstacles have no names in the scenario that it starts with.
    pub fn obstacle_name(&self, id: u64) -> &str {
        self.scenario.obstacles.get((id as usize).wrapping_sub(1)).map_or("an obstacle", String::as_str)
    }

    /// The index of the NPC that last hit the obstacle.
    pub fn last_breacher(&self, id: u64) -> Option<usize> {
        self.index_of(
            self.event_log.obstacles.iter().rev().filter(|it| it.obstacle == id).find_map(|it| it.npc)?,
        )
    }

    pub fn evaluate_obstacle_check(&self, check: &ObstacleCheck, id: u64, from: u32) -> CheckResult {
        let count = |is_fall: bool| {
            let events = self.event_log.obstacles.iter();
            events.filter(|it| it.obstacle == id && it.is_fall == is_fall && it.at >= from).count() as f32
        };
        let standing = self.walls.terrain.obstacle(id);
        let (bound, is_share) = match check {
            ObstacleCheck::Stands(wanted) => return CheckResult::equal("stands", wanted, standing.is_some()),
            ObstacleCheck::Hits(bound) => return CheckResult::within("hits", bound, count(false)),
            ObstacleCheck::Falls(bound) => return CheckResult::within("falls", bound, count(true)),
            ObstacleCheck::HealthPoints(bound) => (bound, false),
            ObstacleCheck::HealthShare(bound) => (bound, true),
        };
        match standing.map(|obstacle| obstacle.health) {
            None => CheckResult::within("health", bound, 0.0),
            Some(None) => CheckResult::equal("health", bound, "an obstacle that cannot be broken"),
            Some(Some(it)) => {
                CheckResult::within("health", bound, it.current / if is_share { it.full } else { 1.0 })
            }
        }
    }
}

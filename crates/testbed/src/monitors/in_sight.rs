//! Finds a ring's NPC that appears in plain sight, and a spawner that withdraws an NPC in plain sight or in a fight.

use std::collections::BTreeMap;

use throng_spatial::{NpcId, PlayerId, Rect, Tick, Vec3};

use super::scene::{Scene, Track, Trail};
use super::{GameEvent, PlayerView};

/// A command takes effect within this long.
const COMMAND_S: f32 = 2.0;

#[derive(Default)]
pub struct InSightMonitor {
    /// The recent positions of each player who is in the world, dead and hidden players included.
    trails: BTreeMap<PlayerId, Trail>,
    /// When each NPC was last sent a command, which may have revived or despawned it.
    commanded_at: BTreeMap<NpcId, Tick>,
}

impl InSightMonitor {
    pub fn update(&mut self, scene: &Scene, players: &[PlayerView], events: &[GameEvent]) {
        self.trails.retain(|id, _| players.iter().any(|player| player.id == *id));
        for player in players {
            let trail = self.trails.entry(player.id).or_default();
            trail.push_front(player.position);
            trail.truncate(scene.lag_ticks() as usize);
        }
        for event in events {
            if let GameEvent::Commanded { npc, hit_by: None } = *event {
                self.commanded_at.insert(npc, scene.now);
            }
        }
    }

    /// Call it on the first tick of a life.
    pub fn check_appearance(&self, scene: &Scene, track: &Track) -> Option<String> {
        let is_seen = track.npc.is_in_ring && self.is_seen(scene, track.npc.position);
        (is_seen && !self.was_commanded(scene, track)).then(|| "appeared in plain sight".to_owned())
    }

    /// Call it when an NPC that was alive on the last tick is gone, with no corpse.
    pub fn check_vanishing(&self, scene: &Scene, track: &Track) -> Option<String> {
        if !track.npc.is_withdrawable || self.was_commanded(scene, track) {
            None
        } else if track.npc.is_engaged {
            Some("vanished in the middle of a fight".to_owned())
        } else {
            self.is_seen(scene, track.npc.position).then(|| "vanished in plain sight".to_owned())
        }
    }

    fn was_commanded(&self, scene: &Scene, track: &Track) -> bool {
        self.commanded_at.get(&track.npc.id).is_some_and(|&at| scene.seconds_since(at) <= COMMAND_S)
    }

    /// Whether a player has seen the point from every position that a region may have acted on.
    fn is_seen(&self, scene: &Scene, point: Vec3) -> bool {
        let sees = |&eye: &Vec3| {
            Rect::around(eye.truncate(), scene.world.view_m).contains(point.truncate())
                && scene.sees_between(eye, point)
        };
        let mut trails = self.trails.values().filter(|trail| trail.len() as u64 == scene.lag_ticks());
        scene.walls.is_settled(scene.now) && trails.any(|trail| trail.iter().all(sees))
    }
}

//! Finds NPCs that play an action which their motion contradicts.
//!
//! Only the stock names have a known meaning. A name that a designer invents is never a fault, and nor is an attack,
//! which an NPC may make on the move.

use super::scene::{Scene, Track};

const STANDING_NAMES: [&str; 2] = ["idle", "stunned"];
const MOVING_NAMES: [&str; 4] = ["patrol", "chase", "fleeing", "returning"];
/// Stepping aside for another NPC takes less than this.
const SLIDING_S: f32 = 2.0;
/// A pause shorter than this reads as part of the walk.
const TREADING_S: f32 = 5.0;
/// An NPC this near to the edge of its wandering range has arrived home.
const AT_HOME_M: f32 = 1.0;

#[derive(Default)]
pub struct AnimationMonitor {
    /// How long the present contradiction has lasted.
    seconds: f32,
}

impl AnimationMonitor {
    pub fn check(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        let (npc, plays) = (&track.npc, scene.plays(&track.npc));
        let (is_contradicted, limit_s, motion) = if track.has_moved() {
            (STANDING_NAMES.contains(&plays) && !npc.is_thrown, SLIDING_S, "moved")
        } else {
            (
                MOVING_NAMES.contains(&plays)
                    && track.held_at != scene.now
                    && has_nowhere_to_go(scene, track),
                TREADING_S,
                "stood",
            )
        };
        self.seconds = if is_contradicted && npc.plays == track.before.plays {
            self.seconds + scene.tick_s()
        } else {
            0.0
        };
        (self.seconds >= limit_s)
            .then(|| format!("played `{plays}` for {limit_s} s while it {motion} in `{}`", npc.action))
    }
}

/// Whether the NPC means to stand. An NPC that means to move may be waiting its turn, and is otherwise stuck.
fn has_nowhere_to_go(scene: &Scene, track: &Track) -> bool {
    let npc = &track.npc;
    match npc.action {
        "stand" | "wait" | "face" => true,
        "go_home" => {
            !npc.is_evading
                && npc.place.distance(npc.home) <= scene.archetype(track).wander_m + npc.offset_m + AT_HOME_M
                && scene.terrain.walker(0.0).can_walk(npc.place, npc.home)
        }
        _ => false,
    }
}

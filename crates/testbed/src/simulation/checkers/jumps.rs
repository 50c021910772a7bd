//! In a takeover, NPCs in view neither jump nor vanish.
//!
//! Lost frames and packets make NPCs jump too, so only the takeovers that follow the other faults are judged.

use std::collections::BTreeMap;

use throng_spatial::Rect;

use super::{Checker, Checkers};
use crate::simulation::game::GameServer;
use crate::simulation::world::{PETS, PROJECTILE};
use crate::simulation::{Count, Run};
use crate::{JumpMeter, Testbed};

/// An NPC that has left a view is still shown for 0.6 s, in which its last segment can lead this far back inside.
const EDGE_M: f32 = 5.0;

/// A meter for each player's client.
#[derive(Default)]
pub struct Jumps(BTreeMap<u64, JumpMeter>);

impl Jumps {
    /// Call it on every tick, while the players stand still.
    pub fn look(&mut self, testbed: &mut Testbed, game: &GameServer) {
        // The true time, since a client's clock can be off for long after a gateway's was.
        let (now, view_m) = (testbed.cluster.now(), testbed.cluster.world.view_m);
        // A pet that a chase leads past its leash is brought to its owner, with or without a takeover.
        let ignored = [&PETS[..], &[PROJECTILE]].concat();
        for player in &game.players {
            let Some(session) = player.client.map(|client| &*testbed.session(client)) else { continue };
            let area = Rect::around(player.position, view_m - EDGE_M);
            self.0.entry(player.id).or_default().look(session, now.into(), area, &ignored);
        }
    }

    pub fn judge(self, checkers: &Checkers, run: &mut Run) {
        for (player, mut meter) in self.0 {
            // A death can be stored just before a crash, and the corpse be gone before the takeover.
            meter.vanished.retain(|&(id, life)| {
                checkers.logs.npcs().any(|npc| (npc.id, npc.life) == (id.0, life) && npc.health > 0.0)
            });
            run.count(Count::NpcsWatchedThroughTakeovers, meter.npc_count());
            if !meter.is_within_limits() {
                run.fail(Checker::NoCrashShows, format!("client {player}: {meter}"));
            }
        }
    }
}

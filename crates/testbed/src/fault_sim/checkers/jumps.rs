//! Checks that NPCs in view neither jump nor vanish during a takeover.
//!
//! Lost frames and packets also make NPCs jump, so only the takeovers after the other faults have stopped are checked.

use std::collections::BTreeMap;

use throng_spatial::Rect;

use super::{Checker, Checkers};
use crate::fault_sim::game::GameServer;
use crate::fault_sim::world::{PETS, PROJECTILE};
use crate::fault_sim::{Counter, Run};
use crate::{JumpMeter, Testbed};

/// NPCs this close to the edge of a view are not measured. An NPC that has left a view is still shown for 0.6 s, during
/// which its last segment can lead this far back inside.
const EDGE_M: f32 = 5.0;

/// A meter for each player's client.
#[derive(Default)]
pub struct Jumps(BTreeMap<u64, JumpMeter>);

impl Jumps {
    /// Samples every client's view. Call this on every tick, while the players stand still.
    pub fn sample(&mut self, testbed: &mut Testbed, game: &GameServer) {
        // Use true time, because a client's clock can stay wrong long after its gateway's clock skew has ended.
        let (now, view_m) = (testbed.cluster.now(), testbed.cluster.world.view_m);
        // Pets are ignored because a pet that chases past its leash teleports to its owner, even without a takeover.
        let ignored = [&PETS[..], &[PROJECTILE]].concat();
        for player in &game.players {
            let Some(session) = player.client.map(|client| &*testbed.session(client)) else { continue };
            let area = Rect::around(player.position, view_m - EDGE_M);
            self.0.entry(player.id).or_default().sample(session, now.into(), area, &ignored);
        }
    }

    pub fn check(self, checkers: &Checkers, run: &mut Run) {
        for (player, mut meter) in self.0 {
            // Ignore NPCs that have died. A death can be stored just before a crash, and the corpse be gone before the
            // takeover.
            meter.vanished.retain(|&(id, life)| {
                checkers.logs.npcs().any(|npc| (npc.id, npc.life) == (id.0, life) && npc.health > 0.0)
            });
            run.count(Counter::NpcsWatchedThroughTakeovers, meter.npc_count());
            if !meter.is_within_limits() {
                run.fail(Checker::NoCrashShows, format!("client {player}: {meter}"));
            }
        }
    }
}

//! Rate-limits and forwards replan requests, the only command that a client may send to an NPC.

use throng_proto::Address;
use throng_proto::bus::{Commands, commands::Replan, envelope::Body};
use throng_spatial::NpcId;
use throng_wire::{EntityId, MAX_REPLANS_PER_SECOND};

use crate::effects::{Context, Rejection};
use crate::frame_merger::FrameMerger;
use crate::scene::ViewerKey;

/// Counts one client's replan requests.
#[derive(Default)]
pub struct ReplanLimiter {
    /// The second of world time whose requests `count` counts.
    second: u64,
    count: usize,
}

impl ReplanLimiter {
    /// Forwards a replan request to the NPC's node. A request for an NPC out of view is ignored and not counted as
    /// a rejection, because the NPC may have just left.
    pub fn request(&mut self, cx: &mut Context, merger: &FrameMerger, viewer: ViewerKey, npc: NpcId) {
        let second = cx.now_us / 1_000_000;
        (self.second, self.count) = (second, if self.second == second { self.count + 1 } else { 1 });
        if self.count > MAX_REPLANS_PER_SECOND {
            return cx.reject(Rejection::RateLimited);
        }
        let entities = &merger.scene.entities;
        let seen =
            entities.find(EntityId::Npc(npc)).map(|key| &entities[key]).filter(|it| it.is_seen_by(viewer));
        let Some(region) = seen.map(|entity| entity.region) else { return };
        if let Some(node) = merger.routing.node(region) {
            let replans = vec![Replan { region: region.0, npc: npc.0 }];
            cx.send(Address::Node(node), Body::Commands(Commands { replans, ..Commands::default() }));
        }
    }
}

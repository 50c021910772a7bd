//! The one thing that a client may ask of an NPC.

use throng_proto::Address;
use throng_proto::bus::{Commands, commands::Replan, envelope::Body};
use throng_spatial::NpcId;
use throng_wire::{EntityId, MAX_REPLANS_PER_SECOND};

use crate::effects::{Context, Rejection};
use crate::merge::Merge;
use crate::scene::ViewerKey;

/// One client's requests to replan.
#[derive(Default)]
pub struct Replans {
    /// A second of world time, and how many it has made in that.
    second: u64,
    count: usize,
}

impl Replans {
    /// Naming an NPC out of view is no offence, since it may just have left.
    pub fn request(&mut self, cx: &mut Context, merge: &Merge, viewer: ViewerKey, npc: NpcId) {
        let second = cx.now_us / 1_000_000;
        (self.second, self.count) = (second, if self.second == second { self.count + 1 } else { 1 });
        if self.count > MAX_REPLANS_PER_SECOND {
            return cx.reject(Rejection::RateLimited);
        }
        let seen = merge.scene.find(EntityId::Npc(npc)).filter(|&entity| merge.scene.sees(viewer, entity));
        let Some(region) = seen.map(|entity| merge.scene.entity(entity).region) else { return };
        if let Some(node) = merge.atlas.node(region) {
            let replans = vec![Replan { region: region.0, npc: npc.0 }];
            cx.send(Address::Node(node), Body::Commands(Commands { replans, ..Commands::default() }));
        }
    }
}

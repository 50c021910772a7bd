//! Removes duplicate events bound for game servers, and routes event acknowledgements back to regions.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use throng_proto::bus::{Commands, envelope::Body};
use throng_proto::{Address, EVENT_FALLBACK_REGION, event_origin};
use throng_spatial::RegionId;

use crate::effects::Context;
use crate::expiring_map::ExpiringMap;
use crate::routing::RoutingTable;

/// The bus is assumed never to duplicate a message after this long.
const RETENTION_S: f32 = 5.0;
const MAX_REMEMBERED: usize = 65_536;

/// Hashes of recent messages. The bus may duplicate a message, and a hit on an NPC or an event with no id must be delivered at
/// most once.
#[derive(Default)]
pub struct EventDedup(ExpiringMap<u64, (), MAX_REMEMBERED>);

impl EventDedup {
    pub fn is_new(&mut self, cx: &Context, payload: &[u8]) -> bool {
        self.0.insert(cx.now, FxBuildHasher.hash_one(payload), (), cx.after(RETENTION_S), 1)
    }
}

/// Sends event acknowledgements to their regions. If an acknowledgement is lost, the region repeats the event and
/// the game server acknowledges it again.
#[derive(Default)]
pub struct EventAcks {
    /// The regions that a migration has retired, and whose events [`EVENT_FALLBACK_REGION`] has announced. A push may have
    /// given the same ids to the regions of a new map, so both regions get the acknowledgement.
    retired_regions: BTreeSet<RegionId>,
}

impl EventAcks {
    pub fn handle_event(&mut self, sender: RegionId, id: u64) {
        if id != 0 && event_origin(id) != sender && self.retired_regions.len() < MAX_REMEMBERED {
            self.retired_regions.insert(event_origin(id));
        }
    }

    pub fn send(&self, cx: &mut Context, routing: &RoutingTable, ids: Vec<u64>) {
        let mut by_node = BTreeMap::<Address, Vec<u64>>::new();
        for id in ids.into_iter().filter(|&id| id != 0) {
            let fallback = self.retired_regions.contains(&event_origin(id)).then_some(EVENT_FALLBACK_REGION);
            for region in [event_origin(id)].into_iter().chain(fallback) {
                by_node.entry(routing.address(region, cx.now)).or_default().push(id);
            }
        }
        cx.send_batched(
            by_node,
            |_| 10,
            |event_acks| Body::Commands(Commands { event_acks, ..Commands::default() }),
        );
    }
}

//! Removes duplicate events bound for game servers, and routes event acknowledgements back to regions.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use throng_proto::Address;
use throng_proto::bus::{Commands, envelope::Body};
use throng_spatial::RegionId;

use crate::effects::Context;
use crate::expiring_map::ExpiringMap;
use crate::routing::RoutingTable;

/// The bus is assumed never to duplicate a message after this long.
const RETENTION_S: f32 = 5.0;
const MAX_REMEMBERED: usize = 65_536;

/// Hashes of recent event messages. The bus may duplicate a message, and an event with no id must be delivered at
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
pub fn acknowledge(cx: &mut Context, routing: &RoutingTable, ids: Vec<u64>) {
    let mut by_node = BTreeMap::<Address, Vec<u64>>::new();
    for id in ids.into_iter().filter(|&id| id != 0) {
        by_node.entry(routing.address(RegionId((id >> 32) as u32))).or_default().push(id);
    }
    cx.send_batched(
        by_node,
        |_| 10,
        |event_acks| Body::Commands(Commands { event_acks, ..Commands::default() }),
    );
}

//! Removes duplicate events bound for game servers, and routes event acknowledgements back to regions.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use throng_proto::bus::{Commands, envelope::Body};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::routing::RoutingTable;

/// The bus is assumed never to duplicate a message after this long.
const RETENTION_S: f32 = 5.0;
const MAX_REMEMBERED: usize = 65_536;

/// Hashes of recent event messages. The bus may duplicate a message, and an event with no id must be delivered at
/// most once.
#[derive(Default)]
pub struct EventDedup {
    hashes: FxHashSet<u64>,
    oldest_first: VecDeque<(Tick, u64)>,
}

impl EventDedup {
    pub fn is_new(&mut self, cx: &Context, payload: &[u8]) -> bool {
        while let Some((_, hash)) = self
            .oldest_first
            .pop_front_if(|&mut (expires_at, _)| expires_at <= cx.now || self.hashes.len() >= MAX_REMEMBERED)
        {
            self.hashes.remove(&hash);
        }
        let hash = FxBuildHasher.hash_one(payload);
        let is_new = self.hashes.insert(hash);
        self.oldest_first.extend(is_new.then_some((cx.after(RETENTION_S), hash)));
        is_new
    }
}

/// Sends event acknowledgements to their regions. If an acknowledgement is lost, the region repeats the event and
/// the game server acknowledges it again.
pub fn acknowledge(cx: &mut Context, routing: &RoutingTable, ids: Vec<u64>) {
    let mut by_node = BTreeMap::<Address, Vec<u64>>::new();
    for id in ids.into_iter().filter(|&id| id != 0) {
        by_node.entry(routing.address(RegionId((id >> 32) as u32))).or_default().push(id);
    }
    for (address, ids) in by_node {
        for event_acks in batches(ids, |_| 10) {
            cx.send(address, Body::Commands(Commands { event_acks, ..Commands::default() }));
        }
    }
}

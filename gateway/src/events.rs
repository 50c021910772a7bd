//! Events on their way to game servers, and acknowledgements on their way back.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use throng_proto::bus::{Commands, envelope::Body};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use crate::atlas::Atlas;
use crate::effects::Context;

/// The bus is taken to repeat no message later than this.
const REMEMBER_S: f32 = 5.0;
const MAX_REMEMBERED: usize = 65_536;

/// The messages of events lately heard. The bus may repeat one, and an event with no id must come at most once.
#[derive(Default)]
pub struct Echoes {
    hashes: FxHashSet<u64>,
    oldest_first: VecDeque<(Tick, u64)>,
}

impl Echoes {
    pub fn is_new(&mut self, cx: &Context, payload: &[u8]) -> bool {
        while let Some((_, hash)) = self
            .oldest_first
            .pop_front_if(|&mut (forget_at, _)| forget_at <= cx.now || self.hashes.len() >= MAX_REMEMBERED)
        {
            self.hashes.remove(&hash);
        }
        let hash = FxBuildHasher.hash_one(payload);
        let is_new = self.hashes.insert(hash);
        self.oldest_first.extend(is_new.then_some((cx.after(REMEMBER_S), hash)));
        is_new
    }
}

/// If one goes astray, the region repeats the event and the game server acknowledges it again.
pub fn acknowledge(cx: &mut Context, atlas: &Atlas, ids: Vec<u64>) {
    let mut by_node = BTreeMap::<Address, Vec<u64>>::new();
    for id in ids.into_iter().filter(|&id| id != 0) {
        by_node.entry(atlas.address(RegionId((id >> 32) as u32))).or_default().push(id);
    }
    for (address, ids) in by_node {
        for event_acks in batches(ids, |_| 10) {
            cx.send(address, Body::Commands(Commands { event_acks, ..Commands::default() }));
        }
    }
}

//! Lets each message of a neighbour's hits on obstacles count at most once, with nothing stored.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::bus::ObstacleHits;
use throng_spatial::Tick;

use crate::effects::Context;

/// A message that is older than this is dropped, and so need not be remembered. It exceeds any clock skew.
const MAX_AGE_S: f32 = 2.0;

/// A message is addressed to one epoch of its receiver, so no later owner can take it again.
#[derive(Default)]
pub struct HitDedup {
    /// The highest epoch of each sender. A replaced owner's NPCs no longer count.
    epochs: BTreeMap<u32, u64>,
    /// The tick and the sender of each recent message. Two owners of the sender may both have run one tick.
    received: BTreeSet<(u64, u32)>,
}

impl HitDedup {
    pub fn is_new(&mut self, cx: &Context, own_epoch: u64, message: &ObstacleHits) -> bool {
        let max_age = cx.world.rules.rate.ticks(MAX_AGE_S);
        while self.received.first().is_some_and(|&(tick, _)| cx.now > Tick(tick).after(max_age)) {
            self.received.pop_first();
        }
        let latest = self.epochs.entry(message.from).or_default();
        *latest = message.epoch.max(*latest);
        message.to_epoch == own_epoch
            && message.epoch == *latest
            && message.tick.abs_diff(cx.now.0) <= max_age.into()
            && self.received.insert((message.tick, message.from))
    }
}

//! Tells nodes how many of this gateway's streams take hits on NPCs.

use throng_proto::Address;
use throng_proto::bus::{HitStreams, envelope::Body};
use throng_spatial::Tick;

use crate::effects::Context;

/// Frequent, because nodes learn that a gateway has failed only from its silence.
const REPEAT_S: f32 = 0.2;

#[derive(Default)]
pub struct HitStreamAnnouncer {
    announced: HitStreams,
    repeat_at: Tick,
}

impl HitStreamAnnouncer {
    /// Sends nothing while the count stays 0.
    pub fn announce(&mut self, cx: &mut Context, count: u32) {
        if count != self.announced.count || count > 0 && cx.now >= self.repeat_at {
            self.announced = HitStreams { count, sequence: self.announced.sequence + 1 };
            self.repeat_at = cx.after(REPEAT_S);
            cx.send(Address::AllNodes, Body::HitStreams(self.announced));
        }
    }
}

//! Shares out hits on NPCs among the gateways whose game servers decide their damage.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::{HitStreams, NpcHits, envelope::Body};
use throng_proto::game::NpcHit;
use throng_proto::{Address, batches};
use throng_spatial::Tick;

use crate::effects::Context;

/// A gateway that has been silent for this long, and for [`MIN_SILENT_TICKS`], gets no more hits. It has by then missed
/// three of its announcements.
const SILENT_S: f32 = 0.7;
const MIN_SILENT_TICKS: u32 = 4;
const MAX_GATEWAYS: usize = 4_096;

#[derive(Default)]
pub struct HitDispatcher {
    /// Each gateway's latest announcement, and when that expires.
    gateways: BTreeMap<u64, (HitStreams, Tick)>,
    sequence: u64,
}

impl HitDispatcher {
    pub fn handle_streams(&mut self, cx: &Context, gateway: u64, streams: HitStreams) {
        self.remove_silent(cx.now);
        let known = self.gateways.get(&gateway);
        if known.map_or(self.gateways.len() < MAX_GATEWAYS, |(known, _)| known.sequence < streams.sequence) {
            self.gateways.insert(gateway, (streams, cx.after(SILENT_S).max(cx.now.after(MIN_SILENT_TICKS))));
        }
    }

    fn remove_silent(&mut self, now: Tick) {
        self.gateways.retain(|_, &mut (_, expires_at)| now < expires_at);
    }

    /// Sends each of the regions' hits to one gateway. A gateway's share is in proportion to its streams.
    pub fn flush(&mut self, cx: &mut Context) {
        if cx.effects.npc_hits.is_empty() {
            return;
        }
        self.remove_silent(cx.now);
        let (hits, mut total) = (std::mem::take(&mut cx.effects.npc_hits), 0);
        let running_totals = self.gateways.iter().map(|(&gateway, (streams, _))| {
            total += u64::from(streams.count);
            (total, gateway)
        });
        let running_totals: Vec<(u64, u64)> = running_totals.collect();
        if total == 0 {
            cx.effects.stats.npc_hits_dropped += hits.len() as u64;
            return;
        }
        let mut by_gateway = BTreeMap::<u64, Vec<NpcHit>>::new();
        for hit in hits {
            let stream = hit.receiver(0, total);
            let (_, gateway) = running_totals[running_totals.partition_point(|&(total, _)| total <= stream)];
            by_gateway.entry(gateway).or_default().push(hit);
        }
        for (gateway, hits) in by_gateway {
            for hits in batches(hits, |hit| 8 + hit.encoded_len()) {
                self.sequence += 1;
                cx.send(Address::Gateway(gateway), Body::NpcHits(NpcHits { sequence: self.sequence, hits }));
            }
        }
    }
}

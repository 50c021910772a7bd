//! The obstacle index's numbered outboxes. A delivery is offered only once it is stored, and until its region has stored it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use prost::Message;
use throng_proto::bus::{ObstacleOffer, envelope::Body};
use throng_proto::game::ObstacleChanges;
use throng_proto::log::{ObstacleDelivery, ObstacleIndexRecord, obstacle_index_record::Channel};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use super::index::CommandKey;
use crate::effects::Context;
use crate::region::staged::Staged;

const OFFER_RETRY_S: f32 = 0.3;

/// The deliveries to one region. Each counter is the sequence number of the last delivery to have got that far.
#[derive(Default)]
struct Outbox {
    /// The deliveries after `accepted`.
    queue: VecDeque<ObstacleDelivery>,
    sent: u64,
    written: u64,
    stored: u64,
    offered: u64,
    accepted: u64,
}

#[derive(Default)]
pub struct Deliveries {
    outboxes: BTreeMap<u32, Outbox>,
    /// The regions whose outboxes have changed.
    changed: Staged<BTreeSet<u32>>,
    /// The regions with offers that are not yet accepted, and when to repeat those offers.
    retry_at: BTreeMap<u32, Tick>,
    /// How many deliveries of each command are queued.
    by_command: BTreeMap<CommandKey, usize>,
    change_count: usize,
}

impl Deliveries {
    pub fn restore(
        channels: BTreeMap<u32, Channel>,
        queued: BTreeMap<(u32, u64), ObstacleDelivery>,
    ) -> Deliveries {
        let mut deliveries = Deliveries::default();
        for Channel { region, sent, accepted } in channels.into_values() {
            let outbox = Outbox { sent, written: sent, stored: sent, accepted, ..Outbox::default() };
            deliveries.outboxes.insert(region, outbox);
        }
        for delivery in queued.into_values() {
            deliveries.retry_at.insert(delivery.to, Tick(0));
            deliveries.enqueue(delivery);
        }
        deliveries
    }

    /// How many changes to obstacles are queued.
    pub fn change_count(&self) -> usize {
        self.change_count
    }

    /// Whether any region has yet to accept its share of the command.
    pub fn holds(&self, command: CommandKey) -> bool {
        self.by_command.contains_key(&command)
    }

    /// The ids that the deliveries queued for `region` place.
    pub fn placed_ids(&self, region: u32) -> impl Iterator<Item = u64> {
        let queue = self.outboxes.get(&region).into_iter().flat_map(|outbox| &outbox.queue);
        queue.flat_map(|delivery| &delivery.changes).flat_map(|changes| &changes.place).map(|it| it.id)
    }

    /// Numbers the delivery, and queues it for the next append.
    pub fn add(&mut self, delivery: ObstacleDelivery) {
        let outbox = self.outboxes.entry(delivery.to).or_default();
        outbox.sent += 1;
        let delivery = ObstacleDelivery { sequence: outbox.sent, ..delivery };
        self.changed.unwritten.insert(delivery.to);
        self.enqueue(delivery);
    }

    fn enqueue(&mut self, delivery: ObstacleDelivery) {
        self.change_count += change_count(&delivery);
        *self.by_command.entry((delivery.source, delivery.command)).or_default() += 1;
        self.outboxes.entry(delivery.to).or_default().queue.push_back(delivery);
    }

    /// Drops the deliveries that `region` has stored. Returns false if the region has since accepted later deliveries.
    pub fn accept(&mut self, cx: &mut Context, region: u32, sequence: u64) -> bool {
        let Some(outbox) = self.outboxes.get_mut(&region) else { return false };
        // A region is ahead of this log only if NATS has lost records of the log.
        let sequence = sequence.min(outbox.stored);
        if sequence <= outbox.accepted {
            return sequence == outbox.accepted;
        }
        outbox.accepted = sequence;
        let count = outbox.queue.partition_point(|delivery| delivery.sequence <= sequence);
        for delivery in outbox.queue.drain(..count) {
            self.change_count -= change_count(&delivery);
            let key = (delivery.source, delivery.command);
            if let Some(left @ 2..) = self.by_command.remove(&key) {
                self.by_command.insert(key, left - 1);
            }
        }
        // This starts no append. Until the next append, a new owner would only offer the deliveries again.
        self.changed.unwritten.insert(region);
        self.retry_at.remove(&region);
        self.offer(cx, region);
        true
    }

    /// Sends a region one message of the stored deliveries that it has not been offered.
    fn offer(&mut self, cx: &mut Context, region: u32) {
        let Some(outbox) = self.outboxes.get_mut(&region).filter(|it| it.accepted < it.stored) else {
            return;
        };
        self.retry_at.entry(region).or_insert(cx.after(OFFER_RETRY_S));
        let first = outbox.queue.partition_point(|delivery| delivery.sequence <= outbox.offered);
        let unoffered = outbox.queue.range(first..).take_while(|delivery| delivery.sequence <= outbox.stored);
        let Some(batch) = batches(unoffered, |delivery| 8 + delivery.encoded_len()).next() else { return };
        let deliveries: Vec<_> = batch.into_iter().cloned().collect();
        outbox.offered = deliveries[deliveries.len() - 1].sequence;
        let offer = ObstacleOffer { to: region, accepted: outbox.accepted, deliveries };
        cx.send(Address::Region(RegionId(region)), Body::ObstacleOffer(offer));
    }

    pub fn handle_timeout(&mut self, cx: &mut Context) {
        let due: Vec<_> = self.retry_at.extract_if(.., |_, retry_at| cx.now >= *retry_at).collect();
        for (region, _) in due {
            self.outboxes.entry(region).and_modify(|outbox| outbox.offered = 0);
            self.offer(cx, region);
        }
    }

    pub fn write(&mut self, record: &mut ObstacleIndexRecord, is_checkpoint: bool) {
        if is_checkpoint {
            self.changed.unwritten.extend(self.outboxes.keys());
        }
        for &region in &self.changed.unwritten {
            let Some(outbox) = self.outboxes.get_mut(&region) else { continue };
            let after = if is_checkpoint { 0 } else { outbox.written };
            let first = outbox.queue.partition_point(|delivery| delivery.sequence <= after);
            record.deliveries.extend(outbox.queue.range(first..).cloned());
            record.channels.push(Channel { region, sent: outbox.sent, accepted: outbox.accepted });
            outbox.written = outbox.sent;
        }
        self.changed.write();
    }

    pub fn commit(&mut self, cx: &mut Context) {
        for region in self.changed.commit() {
            self.outboxes.entry(region).and_modify(|outbox| outbox.stored = outbox.written);
            self.offer(cx, region);
        }
    }
}

fn change_count(delivery: &ObstacleDelivery) -> usize {
    delivery.changes.as_ref().map_or(0, ObstacleChanges::count)
}

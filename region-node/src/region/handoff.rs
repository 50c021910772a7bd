//! Hands groups between regions exactly once, through numbered outboxes.
//!
//! A group leaves its region by entering an outbox, and is offered to the receiver only once that is stored. The
//! receiver takes only the next sequence number, and acknowledges only what it has stored. So the two logs always place
//! the group exactly once.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use prost::Message;
use throng_proto::bus::{Accepted, Offer, envelope::Body};
use throng_proto::coordinator::Crossing;
use throng_proto::log::{self, Changes, Handoff};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::log::StoredRegion;

/// The limit for each receiver. When an outbox is full, groups stay in their region and are still simulated.
const MAX_OUTBOX_GROUPS: usize = 256;
const OFFER_RETRY_S: f32 = 0.3;

/// The sequence numbers of the handoffs with one peer, as in [`log::HandoffCounters`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct HandoffCounters {
    sent: u64,
    accepted: u64,
    taken: u64,
}

/// The handoffs in both directions between this region and one peer.
#[derive(Default)]
struct HandoffChannel {
    current: HandoffCounters,
    /// The counters as of the append in flight.
    writing: HandoffCounters,
    stored: HandoffCounters,
    /// Unaccepted handoffs, each with the time at which its group left.
    outbox: VecDeque<(Handoff, u64)>,
    offer_at: Tick,
}

pub struct HandoffChannels {
    region: RegionId,
    channels: BTreeMap<RegionId, HandoffChannel>,
    npcs_exported: i64,
}

impl HandoffChannels {
    pub fn restore(region: RegionId, stored: &mut StoredRegion, now_us: u64) -> HandoffChannels {
        let mut channels = BTreeMap::new();
        for &log::HandoffCounters { peer, sent, accepted, taken } in stored.handoff_counters.values() {
            let counters = HandoffCounters { sent, accepted, taken };
            channels.insert(
                RegionId(peer),
                HandoffChannel {
                    current: counters,
                    writing: counters,
                    stored: counters,
                    ..HandoffChannel::default()
                },
            );
        }
        for handoff in std::mem::take(&mut stored.outbox).into_values() {
            channels.entry(RegionId(handoff.to)).or_default().outbox.push_back((handoff, now_us));
        }
        HandoffChannels { region, channels, npcs_exported: stored.npcs_exported }
    }

    pub fn npcs_exported(&self) -> i64 {
        self.npcs_exported
    }

    /// When the oldest unaccepted handoff began.
    pub fn oldest_us(&self) -> Option<u64> {
        self.channels
            .values()
            .filter_map(|channel| channel.outbox.front())
            .map(|&(_, since_us)| since_us)
            .min()
    }

    /// The groups that have left, and that their receivers have not yet acknowledged.
    pub fn in_transit(&self) -> impl Iterator<Item = &log::Group> {
        self.channels
            .values()
            .flat_map(|channel| &channel.outbox)
            .filter_map(|(handoff, _)| handoff.group.as_ref())
    }

    pub fn has_room(&self, to: RegionId) -> bool {
        self.channels.get(&to).is_none_or(|channel| channel.outbox.len() < MAX_OUTBOX_GROUPS)
    }

    pub fn hand_off(&mut self, cx: &mut Context, to: RegionId, mut group: log::Group) {
        let leader = group.members.get(group.leader as usize).and_then(|leader| leader.motion);
        let [x, y] = leader.unwrap_or_default().at_rate(cx.world.rules.rate).ground(cx.now).to_array();
        let crossing = Crossing { group: group.id, from: self.region.0, to: to.0, x, y, tick: cx.now.0 };
        cx.effects.crossings.push(crossing);
        let channel = self.channels.entry(to).or_default();
        channel.current.sent += 1;
        group.generation += 1;
        self.npcs_exported += group.members.len() as i64;
        channel
            .outbox
            .push_back((Handoff { to: to.0, sequence: channel.current.sent, group: Some(group) }, cx.now_us));
        cx.effects.stats.handoffs_out += 1;
    }

    /// Calls `admit` with each group that is next in sequence, until `admit` refuses a group.
    pub fn handle_offer(
        &mut self,
        cx: &mut Context,
        offer: &Offer,
        mut admit: impl FnMut(&log::Group) -> bool,
    ) {
        let from = RegionId(offer.from);
        let channel = self.channels.entry(from).or_default();
        for handoff in offer.handoffs.iter().filter(|handoff| handoff.to == self.region.0) {
            if let Some(group) = &handoff.group
                && handoff.sequence == channel.current.taken + 1
                && admit(group)
            {
                channel.current.taken += 1;
                self.npcs_exported -= group.members.len() as i64;
                cx.effects.stats.handoffs_in += 1;
            }
        }
        // A repeated offer means that the last acknowledgement was lost.
        if offer.handoffs.first().is_some_and(|handoff| handoff.sequence <= channel.stored.taken) {
            channel.acknowledge(cx, self.region, from);
        }
    }

    /// Calls `arrived` with each group that its receiver has now stored.
    pub fn handle_accepted(
        &mut self,
        cx: &mut Context,
        accepted: &Accepted,
        mut arrived: impl FnMut(&log::Group),
    ) {
        let Some(channel) = self.channels.get_mut(&RegionId(accepted.by)) else { return };
        let through = accepted.sequence.min(channel.stored.sent);
        channel.current.accepted = channel.current.accepted.max(through);
        while let Some((handoff, since_us)) =
            channel.outbox.pop_front_if(|(handoff, _)| handoff.sequence <= through)
        {
            handoff.group.iter().for_each(&mut arrived);
            cx.effects.stats.handoff_times.push(Duration::from_micros(cx.now_us.saturating_sub(since_us)));
        }
    }

    /// Repeats the offers that are stored and not yet accepted. The receiver ignores a sequence number that it has
    /// already taken.
    pub fn handle_timeout(&mut self, cx: &mut Context) {
        for (&to, channel) in self.channels.iter_mut().filter(|(_, channel)| !channel.outbox.is_empty()) {
            if cx.now >= channel.offer_at {
                channel.offer(cx, self.region, to);
            }
        }
    }

    /// Whether an offer or an acknowledgement is waiting for an append.
    pub fn has_pending(&self) -> bool {
        self.channels.values().any(|channel| {
            (channel.current.sent, channel.current.taken) != (channel.writing.sent, channel.writing.taken)
        })
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        changes.npcs_exported = self.npcs_exported;
        for (peer, channel) in self
            .channels
            .iter_mut()
            .filter(|(_, channel)| is_checkpoint || channel.current != channel.writing)
        {
            let written = if is_checkpoint { 0 } else { channel.writing.sent };
            let handoffs = channel.outbox.iter().map(|(handoff, _)| handoff);
            changes.handoffs.extend(handoffs.filter(|handoff| handoff.sequence > written).cloned());
            let HandoffCounters { sent, accepted, taken } = channel.current;
            changes.handoff_counters.push(log::HandoffCounters { peer: peer.0, sent, accepted, taken });
            channel.writing = channel.current;
        }
    }

    /// Sends the offers and acknowledgements that the last append made safe. Call it when that append is stored.
    pub fn commit(&mut self, cx: &mut Context) {
        for (&peer, channel) in &mut self.channels {
            let before = std::mem::replace(&mut channel.stored, channel.writing);
            if channel.stored.sent > before.sent {
                channel.offer(cx, self.region, peer);
            }
            if channel.stored.taken > before.taken {
                channel.acknowledge(cx, self.region, peer);
            }
        }
    }
}

impl HandoffChannel {
    fn offer(&mut self, cx: &mut Context, from: RegionId, to: RegionId) {
        self.offer_at = cx.after(OFFER_RETRY_S);
        let handoffs = self.outbox.iter().map(|(handoff, _)| handoff);
        let stored = handoffs.take_while(|handoff| handoff.sequence <= self.stored.sent).cloned();
        // Send only one batch at a time, so that a receiver that is down is not flooded.
        if let Some(handoffs) = batches(stored, Message::encoded_len).next() {
            cx.send(
                Address::Region(to),
                Body::Offer(Offer { from: from.0, handoffs, world_version: cx.world_version }),
            );
        }
    }

    fn acknowledge(&self, cx: &mut Context, by: RegionId, from: RegionId) {
        let accepted = Accepted { by: by.0, from: from.0, sequence: self.stored.taken };
        cx.send(Address::Region(from), Body::Accepted(accepted));
    }
}

//! Numbered outboxes between this region and others.
//!
//! A group leaves for good by entering an outbox, and is offered only once that is stored. The receiver takes in
//! only the next number, and reports only what it has stored. So the two logs always place it exactly once.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use prost::Message;
use throng_proto::bus::{Accepted, Offer, envelope::Body};
use throng_proto::coordinator::Crossing;
use throng_proto::log::{self, Changes, Handoff};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::log::Stored;

/// For each receiver. Past it, groups stay with their region and go on being simulated.
const MAX_OUTBOX_GROUPS: usize = 256;
const OFFER_RETRY_S: f32 = 0.3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Counters {
    sent: u64,
    accepted: u64,
    taken: u64,
}

#[derive(Default)]
struct Link {
    current: Counters,
    /// As of the append in flight.
    writing: Counters,
    stored: Counters,
    /// With the time at which each left.
    outbox: VecDeque<(Handoff, u64)>,
    offer_at: Tick,
}

pub struct Links {
    region: RegionId,
    links: BTreeMap<RegionId, Link>,
    npcs_exported: i64,
}

impl Links {
    pub fn restore(region: RegionId, stored: &mut Stored, now_us: u64) -> Links {
        let mut links = BTreeMap::new();
        for &log::Link { peer, sent, accepted, taken } in stored.links.values() {
            let counters = Counters { sent, accepted, taken };
            links.insert(
                RegionId(peer),
                Link { current: counters, writing: counters, stored: counters, ..Link::default() },
            );
        }
        for handoff in std::mem::take(&mut stored.outbox).into_values() {
            links.entry(RegionId(handoff.to)).or_default().outbox.push_back((handoff, now_us));
        }
        Links { region, links, npcs_exported: stored.npcs_exported }
    }

    pub fn npcs_exported(&self) -> i64 {
        self.npcs_exported
    }

    /// When the handoff that has waited longest began.
    pub fn oldest_us(&self) -> Option<u64> {
        self.links.values().filter_map(|link| link.outbox.front()).map(|&(_, since_us)| since_us).min()
    }

    /// The groups that have left, and that their next regions are not yet known to have.
    pub fn under_way(&self) -> impl Iterator<Item = &log::Group> {
        self.links.values().flat_map(|link| &link.outbox).filter_map(|(handoff, _)| handoff.group.as_ref())
    }

    pub fn has_room(&self, to: RegionId) -> bool {
        self.links.get(&to).is_none_or(|link| link.outbox.len() < MAX_OUTBOX_GROUPS)
    }

    pub fn hand_off(&mut self, cx: &mut Context, to: RegionId, mut group: log::Group) {
        let leader = group.members.get(group.leader as usize).and_then(|leader| leader.motion);
        let [x, y] = leader.unwrap_or_default().at_rate(cx.world.rules.rate).ground(cx.now).to_array();
        let crossing = Crossing { group: group.id, from: self.region.0, to: to.0, x, y, tick: cx.now.0 };
        cx.effects.crossings.push(crossing);
        let link = self.links.entry(to).or_default();
        link.current.sent += 1;
        group.generation += 1;
        self.npcs_exported += group.members.len() as i64;
        link.outbox
            .push_back((Handoff { to: to.0, sequence: link.current.sent, group: Some(group) }, cx.now_us));
        cx.effects.stats.handoffs_out += 1;
    }

    /// Passes `admit` each group that is next in line, until it refuses one.
    pub fn handle_offer(
        &mut self,
        cx: &mut Context,
        offer: &Offer,
        mut admit: impl FnMut(&log::Group) -> bool,
    ) {
        let from = RegionId(offer.from);
        let link = self.links.entry(from).or_default();
        for handoff in offer.handoffs.iter().filter(|handoff| handoff.to == self.region.0) {
            if let Some(group) = &handoff.group
                && handoff.sequence == link.current.taken + 1
                && admit(group)
            {
                link.current.taken += 1;
                self.npcs_exported -= group.members.len() as i64;
                cx.effects.stats.handoffs_in += 1;
            }
        }
        // A repeat means that the last answer was lost.
        if offer.handoffs.first().is_some_and(|handoff| handoff.sequence <= link.stored.taken) {
            link.acknowledge(cx, self.region, from);
        }
    }

    /// Passes `arrived` each group that its next region has now stored.
    pub fn handle_accepted(
        &mut self,
        cx: &mut Context,
        accepted: &Accepted,
        mut arrived: impl FnMut(&log::Group),
    ) {
        let Some(link) = self.links.get_mut(&RegionId(accepted.by)) else { return };
        let through = accepted.sequence.min(link.stored.sent);
        link.current.accepted = link.current.accepted.max(through);
        while let Some((handoff, since_us)) =
            link.outbox.pop_front_if(|(handoff, _)| handoff.sequence <= through)
        {
            handoff.group.iter().for_each(&mut arrived);
            cx.effects.stats.handoff_times.push(Duration::from_micros(cx.now_us.saturating_sub(since_us)));
        }
    }

    /// Offers again whatever is stored and not yet accepted. The receiver ignores a number that it has taken.
    pub fn handle_timeout(&mut self, cx: &mut Context) {
        for (&to, link) in self.links.iter_mut().filter(|(_, link)| !link.outbox.is_empty()) {
            if cx.now >= link.offer_at {
                link.offer(cx, self.region, to);
            }
        }
    }

    /// Whether a handoff or an answer is waiting on the log.
    pub fn has_news(&self) -> bool {
        self.links
            .values()
            .any(|link| (link.current.sent, link.current.taken) != (link.writing.sent, link.writing.taken))
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        changes.npcs_exported = self.npcs_exported;
        for (peer, link) in
            self.links.iter_mut().filter(|(_, link)| is_checkpoint || link.current != link.writing)
        {
            let written = if is_checkpoint { 0 } else { link.writing.sent };
            let handoffs = link.outbox.iter().map(|(handoff, _)| handoff);
            changes.handoffs.extend(handoffs.filter(|handoff| handoff.sequence > written).cloned());
            let Counters { sent, accepted, taken } = link.current;
            changes.links.push(log::Link { peer: peer.0, sent, accepted, taken });
            link.writing = link.current;
        }
    }

    /// What was last written is now stored, so others may hear of it.
    pub fn commit(&mut self, cx: &mut Context) {
        for (&peer, link) in &mut self.links {
            let before = std::mem::replace(&mut link.stored, link.writing);
            if link.stored.sent > before.sent {
                link.offer(cx, self.region, peer);
            }
            if link.stored.taken > before.taken {
                link.acknowledge(cx, self.region, peer);
            }
        }
    }
}

impl Link {
    fn offer(&mut self, cx: &mut Context, from: RegionId, to: RegionId) {
        self.offer_at = cx.after(OFFER_RETRY_S);
        let handoffs = self.outbox.iter().map(|(handoff, _)| handoff);
        let stored = handoffs.take_while(|handoff| handoff.sequence <= self.stored.sent).cloned();
        // One message at a time, so that a receiver that is down is not buried.
        if let Some(handoffs) = batches(stored, Message::encoded_len).next() {
            cx.send(Address::Region(to), Body::Offer(Offer { from: from.0, handoffs }));
        }
    }

    fn acknowledge(&self, cx: &mut Context, by: RegionId, from: RegionId) {
        let accepted = Accepted { by: by.0, from: from.0, sequence: self.stored.taken };
        cx.send(Address::Region(from), Body::Accepted(accepted));
    }
}

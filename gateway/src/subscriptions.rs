//! Tells other gateways and nodes what this gateway wants to hear of.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::bus::{Subscription, envelope::Body};
use throng_proto::{Address, SUBSCRIPTION_LEASE_S, SUBSCRIPTION_REPEAT_S};
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::routing::RoutingTable;

/// The gateway still hears everything for this long after the last game server that needs it has gone, so that a game
/// server that reconnects misses nothing.
const EVERYTHING_LINGER_S: f32 = 10.0;

#[derive(Default)]
pub struct Subscriptions {
    everything_until: Tick,
    /// When the other gateways have certainly dropped that subscription.
    lapsed_at: Tick,
    repeat_at: Tick,
}

impl Subscriptions {
    pub fn has_everything(&self, now: Tick) -> bool {
        now < self.everything_until
    }

    /// Whether other gateways may still take the gateway for a subscriber to everything. They would not send it what it has
    /// missed if it subscribed again, so it must keep what they send.
    pub fn is_sent_everything(&self, now: Tick) -> bool {
        now < self.lapsed_at
    }

    /// Call this method on every tick while some game server needs to hear everything.
    pub fn want_everything(&mut self, cx: &Context) {
        if !self.has_everything(cx.now) {
            self.repeat_now();
        }
        self.everything_until = cx.after(EVERYTHING_LINGER_S);
        self.lapsed_at = cx.after(EVERYTHING_LINGER_S + SUBSCRIPTION_LEASE_S + 2.0 * SUBSCRIPTION_REPEAT_S);
    }

    pub fn repeat_now(&mut self) {
        self.repeat_at = Tick(0);
    }

    /// Sends the whole subscription if it is due, and otherwise only its new regions.
    pub fn flush(&mut self, cx: &mut Context, routing: &mut RoutingTable) {
        let (is_due, new_regions) = (cx.now >= self.repeat_at, routing.take_newly_present());
        if is_due {
            self.repeat_at = cx.after(SUBSCRIPTION_REPEAT_S);
        }
        if self.has_everything(cx.now) {
            for address in [Address::AllGateways, Address::AllNodes].into_iter().filter(|_| is_due) {
                cx.send(address, Body::Subscription(Subscription { everything: true, regions: Vec::new() }));
            }
        } else if is_due || !new_regions.is_empty() {
            let regions = if is_due { routing.present_in().to_vec() } else { new_regions };
            subscribe_to_regions(cx, routing, &regions);
        }
    }
}

/// Other gateways are asked for the players in `regions`. Nodes are also asked for the ownerships of the regions around
/// those, whose NPCs may overhang into a view.
fn subscribe_to_regions(cx: &mut Context, routing: &RoutingTable, regions: &[RegionId]) {
    let body = |regions| Body::Subscription(Subscription { everything: false, regions });
    cx.send(Address::AllGateways, body(regions.iter().map(|region| region.0).collect()));
    let around: BTreeSet<RegionId> = regions.iter().flat_map(|&region| routing.around(region)).collect();
    let mut by_node = BTreeMap::<Address, Vec<u32>>::new();
    for region in around {
        by_node.entry(routing.address(region, cx.now)).or_default().push(region.0);
    }
    cx.send_batched(by_node, |_| 5, body);
}

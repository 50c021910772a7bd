//! Sends regions' ownerships, deaths, events and requests to the gateways that need them.
//!
//! A gateway needs what happens in the regions where it has a presence, unless it has subscribed to everything. Whatever
//! must reach a game server is repeated, and the repeats go to all gateways, so a lapsed subscription only causes a delay.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::{Ownerships, Subscription, envelope::Body, ownerships::Ownership};
use throng_proto::{Address, BusMessage, Subscribers, batches};
use throng_spatial::{RegionId, Tick};

use crate::effects::{Context, Output};
use crate::region::{OwnedRegion, Region};

const OWNERSHIPS_EVERY_S: f32 = 1.0;

type Regions = BTreeMap<RegionId, Region>;

#[derive(Default)]
pub struct Announcer {
    /// Under `None`, the gateways that have subscribed to everything. Under a region, those that want its ownership.
    subscribers: Subscribers<Option<RegionId>>,
    unsent: BTreeMap<Address, Vec<Ownership>>,
    ownerships_at: Tick,
}

impl Announcer {
    /// Every renewal for a region is answered, which tells the gateway that its route still holds.
    pub fn handle_subscription(
        &mut self,
        cx: &Context,
        regions: &Regions,
        gateway: u64,
        wanted: &Subscription,
    ) {
        let rate = cx.world.rules.rate;
        let mut answer = |owned: &OwnedRegion| {
            self.unsent.entry(Address::Gateway(gateway)).or_default().extend(owned.ownership(cx))
        };
        if wanted.everything && self.subscribers.renew(None, gateway, cx.now, rate) {
            regions.values().filter_map(Region::owned).for_each(&mut answer);
        }
        for id in wanted.regions.iter().copied().map(RegionId) {
            if let Some(region) = regions.get(&id) {
                self.subscribers.renew(Some(id), gateway, cx.now, rate);
                region.owned().into_iter().for_each(&mut answer);
            }
        }
    }

    pub fn handle_timeout(&mut self, cx: &Context, regions: &Regions) {
        self.subscribers.expire(cx.now, cx.world.rules.rate);
        if cx.now >= self.ownerships_at {
            self.ownerships_at = cx.after(OWNERSHIPS_EVERY_S);
            for owned in regions.values().filter_map(Region::owned) {
                self.queue_ownership(cx, owned, None);
            }
        }
    }

    /// Queues a region's ownership for the gateways that subscribe to everything, and for those that subscribe to `also`.
    fn queue_ownership(&mut self, cx: &Context, owned: &OwnedRegion, also: Option<RegionId>) {
        let Some(ownership) = owned.ownership(cx) else { return };
        if owned.concerns_distant_gateways() {
            return self.unsent.entry(Address::AllGateways).or_default().push(ownership);
        }
        for gateway in self.subscribers.union([None, also], []) {
            self.unsent.entry(Address::Gateway(gateway)).or_default().push(ownership.clone());
        }
    }

    /// Sends what regions have announced since the last call. `next_tick` orders the ownerships of one epoch.
    pub fn flush(&mut self, cx: &mut Context, regions: &Regions, next_tick: Tick) {
        let owned = |region| regions.get(&region).and_then(Region::owned);
        for (region, body) in std::mem::take(&mut cx.effects.announcements) {
            let gateways =
                self.subscribers.union([None], owned(region).into_iter().flat_map(OwnedRegion::gateways));
            let payload = BusMessage::new(cx.node, Address::AllGateways, body).payload;
            let message = |gateway| BusMessage { to: Address::Gateway(gateway), payload: payload.clone() };
            cx.effects.outputs.extend(gateways.into_iter().map(message).map(Output::Send));
        }
        for region in std::mem::take(&mut cx.effects.changed_ownerships) {
            owned(region).into_iter().for_each(|owned| self.queue_ownership(cx, owned, Some(region)));
        }
        // A new owner has no subscribers yet.
        if !cx.effects.new_ownerships.is_empty() {
            self.unsent.entry(Address::AllGateways).or_default().append(&mut cx.effects.new_ownerships);
        }
        for (address, ownerships) in std::mem::take(&mut self.unsent) {
            for ownerships in batches(ownerships, |it| 8 + it.encoded_len()) {
                cx.send(address, Body::Ownerships(Ownerships { tick: next_tick.0, ownerships }));
            }
        }
    }
}

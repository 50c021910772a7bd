//! The other gateways, what each has subscribed to, and the state that is waiting to be sent to each.
//!
//! A gateway is sent the players in the regions where it has a presence, the players that its clients follow, and the
//! clients of the players that it reports. Those subscriptions cannot start themselves, so a new login, and a player that
//! is new to a gateway, are *introduced* to every gateway a few times.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::{Shared, Subscription, envelope::Body};
use throng_proto::{Address, Gateways, MAX_GATEWAYS, Subscribers, batches};
use throng_spatial::{PlayerId, RegionId, Tick};

use crate::effects::Context;

const PEER_TIMEOUT_S: f32 = 5.0;
/// Introductions are repeated after 1 s, 4 s, 16 s and so on.
const INTRODUCTION_BACKOFF: u64 = 4;

/// When a login or a player is next introduced. Repeats make up for lost messages, and their backoff keeps their number
/// small: seven in an hour.
pub struct Introductions {
    first: Tick,
    next: Tick,
}

impl Introductions {
    /// For something whose first introduction is due now.
    pub fn new(now: Tick) -> Introductions {
        Introductions { first: now, next: now }
    }

    /// For something that has just been introduced.
    pub fn after_first(cx: &Context) -> Introductions {
        Introductions { first: cx.now, next: cx.after(1.0) }
    }

    pub fn take_due(&mut self, cx: &Context) -> bool {
        let is_due = cx.now >= self.next;
        if is_due {
            self.next =
                Tick(self.first.0 + INTRODUCTION_BACKOFF * cx.now.since(self.first)).max(cx.after(1.0));
        }
        is_due
    }
}

/// What a gateway has just subscribed to, and so has yet to be sent.
#[derive(Default)]
pub struct NewSubscriptions {
    pub is_new_peer: bool,
    pub everything: bool,
    pub regions: Vec<RegionId>,
}

#[derive(Default)]
pub struct Peers {
    /// When each gateway times out.
    expiries: BTreeMap<u64, Tick>,
    /// Under `None`, the gateways that have subscribed to everything.
    by_region: Subscribers<Option<RegionId>>,
    /// The gateways that have a client whose view follows the player.
    by_player: Subscribers<PlayerId>,
    unsent: BTreeMap<u64, Shared>,
}

impl Peers {
    pub fn is_empty(&self) -> bool {
        self.expiries.is_empty()
    }

    pub fn handle_subscription(
        &mut self,
        cx: &Context,
        gateway: u64,
        wanted: &Subscription,
    ) -> NewSubscriptions {
        if self.expiries.len() >= MAX_GATEWAYS && !self.expiries.contains_key(&gateway) {
            return NewSubscriptions::default();
        }
        let mut is_new = |region| self.by_region.renew(region, gateway, cx.now, cx.world_info.rate);
        NewSubscriptions {
            is_new_peer: self.expiries.insert(gateway, cx.after(PEER_TIMEOUT_S)).is_none(),
            everything: wanted.everything && is_new(None),
            regions: wanted
                .regions
                .iter()
                .copied()
                .map(RegionId)
                .filter(|&region| is_new(Some(region)))
                .collect(),
        }
    }

    /// Records that a client of `gateway` follows `player`. Returns whether that is new.
    pub fn handle_follower(&mut self, cx: &Context, gateway: u64, player: PlayerId) -> bool {
        self.by_player.renew(player, gateway, cx.now, cx.world_info.rate)
    }

    pub fn expire(&mut self, cx: &Context) {
        self.expiries.retain(|_, &mut expires_at| cx.now < expires_at);
        self.by_region.expire(cx.now, cx.world_info.rate);
        self.by_player.expire(cx.now, cx.world_info.rate);
    }

    pub fn all(&self) -> Gateways {
        self.expiries.keys().copied().collect()
    }

    /// The gateways that subscribe to everything or to one of `regions`, and `others`, each once.
    pub fn subscribers(
        &self,
        regions: impl IntoIterator<Item = RegionId>,
        others: impl IntoIterator<Item = u64>,
    ) -> Gateways {
        self.by_region.union(regions.into_iter().map(Some).chain([None]), others)
    }

    pub fn followers(&self, player: PlayerId) -> impl Iterator<Item = u64> {
        self.by_player.of(&player)
    }

    /// Queues `item` for each of `gateways`, in the same list of each one's next message.
    pub fn send<T: Clone>(&mut self, gateways: &[u64], item: &T, list: fn(&mut Shared) -> &mut Vec<T>) {
        gateways.iter().for_each(|&gateway| list(self.unsent.entry(gateway).or_default()).push(item.clone()));
    }

    /// Everything goes to each gateway's own address, which keeps a game server's messages to a client in order.
    pub fn flush(&mut self, cx: &mut Context) {
        for (gateway, shared) in std::mem::take(&mut self.unsent) {
            let Shared {
                clients,
                players,
                introduced_players,
                known_players,
                removed_players,
                messages,
                settled_deaths,
            } = shared;
            let blank = Shared::default;
            let all_parts = (parts(clients).map(|clients| Shared { clients, ..blank() }))
                .chain(parts(removed_players).map(|removed_players| Shared { removed_players, ..blank() }))
                .chain(parts(known_players).map(|known_players| Shared { known_players, ..blank() }))
                .chain(
                    parts(introduced_players)
                        .map(|introduced_players| Shared { introduced_players, ..blank() }),
                )
                .chain(parts(players).map(|players| Shared { players, ..blank() }))
                .chain(parts(messages).map(|messages| Shared { messages, ..blank() }))
                .chain(parts(settled_deaths).map(|settled_deaths| Shared { settled_deaths, ..blank() }));
            all_parts.for_each(|part| cx.send(Address::Gateway(gateway), Body::Shared(part)));
        }
    }
}

fn parts<T: Message>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    batches(items, |item| 8 + item.encoded_len())
}

//! The table in which a node or a gateway keeps gateways' subscriptions.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_spatial::{Tick, TickRate};

/// How often a gateway repeats a [`Subscription`](crate::bus::Subscription).
pub const SUBSCRIPTION_REPEAT_S: f32 = 1.0;
/// A gateway that has no presence near a region still hears of an overhang that is greater than this.
pub const FAR_OVERHANG_M: f32 = 128.0;
/// A subscription lapses after this long. A client's record, which subscribes to its player, is renewed every 2 s, and may be
/// lost twice.
pub const SUBSCRIPTION_LEASE_S: f32 = 7.0;
const MAX_KEYS: usize = 1 << 20;
pub const MAX_GATEWAYS: usize = 1024;

/// A set of gateways.
pub type Gateways = SmallVec<[u64; 4]>;

/// For each key, the gateways that have subscribed to it. A subscription lapses unless it is renewed.
pub struct Subscribers<K> {
    by_key: FxHashMap<K, SmallVec<[(u64, Tick); 2]>>,
    expire_at: Tick,
}

impl<K> Default for Subscribers<K> {
    fn default() -> Subscribers<K> {
        Subscribers { by_key: FxHashMap::default(), expire_at: Tick(0) }
    }
}

impl<K: Eq + Hash> Subscribers<K> {
    /// Starts or renews a subscription. Returns whether it is new.
    pub fn renew(&mut self, key: K, gateway: u64, now: Tick, rate: TickRate) -> bool {
        if self.by_key.len() >= MAX_KEYS && !self.by_key.contains_key(&key) {
            return false;
        }
        let (gateways, until) =
            (self.by_key.entry(key).or_default(), now.after(rate.ticks(SUBSCRIPTION_LEASE_S)));
        if let Some(known) = gateways.iter_mut().find(|(known, _)| *known == gateway) {
            known.1 = until;
            return false;
        }
        let has_room = gateways.len() < MAX_GATEWAYS;
        gateways.extend(has_room.then_some((gateway, until)));
        has_room
    }

    pub fn of(&self, key: &K) -> impl Iterator<Item = u64> + use<'_, K> {
        self.by_key.get(key).into_iter().flatten().map(|&(gateway, _)| gateway)
    }

    /// The subscribers to any of `keys`, and `others`, each once.
    pub fn union(
        &self,
        keys: impl IntoIterator<Item = K>,
        others: impl IntoIterator<Item = u64>,
    ) -> Gateways {
        let mut gateways: Gateways = keys.into_iter().flat_map(|key| self.of(&key)).chain(others).collect();
        gateways.sort_unstable();
        gateways.dedup();
        gateways
    }

    /// Drops the subscriptions that have lapsed. Call this method on every tick: it does its work once a second.
    pub fn expire(&mut self, now: Tick, rate: TickRate) {
        if now >= self.expire_at {
            self.expire_at = now.after(rate.hz());
            self.by_key.retain(|_, gateways| {
                gateways.retain(|&mut (_, until)| now < until);
                !gateways.is_empty()
            });
        }
    }
}

#[test]
fn a_subscription_is_new_once_and_lapses_unless_renewed() {
    let (mut subscribers, rate) = (Subscribers::default(), TickRate::new(10).unwrap());
    let renewals = [(1, 0), (2, 0), (2, 30)];
    assert_eq!(
        renewals.map(|(gateway, now)| subscribers.renew('a', gateway, Tick(now), rate)),
        [true, true, false]
    );
    subscribers.expire(Tick(70), rate);
    assert_eq!((Vec::from_iter(subscribers.of(&'a')), subscribers.of(&'b').count()), (vec![2], 0));
}

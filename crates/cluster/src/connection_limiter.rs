//! Limits on who may connect, so that one address cannot crowd out the others.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use metrics::Counter;

use crate::{MetricFactory, lock};

const PRUNE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct ConnectionLimits {
    pub open: usize,
    pub open_per_address: usize,
    pub new_per_address: TokenBucket,
}

/// A rate limit: one token is added every `gap`, and the bucket holds up to `burst` tokens. The caller keeps the
/// bucket's state, which is the time at which it will be full.
#[derive(Clone, Copy)]
pub struct TokenBucket {
    pub gap: Duration,
    pub burst: u32,
}

impl TokenBucket {
    /// Takes a token. Returns the new time at which the bucket will be full, or `None` if the bucket is empty.
    pub fn take(&self, full_at: Option<Instant>, now: Instant) -> Option<Instant> {
        Some(full_at.unwrap_or(now).max(now) + self.gap).filter(|&at| at <= now + self.gap * self.burst)
    }
}

/// The key under which limits count `address`. For IPv6 it is the /64 prefix, because one customer has a whole /64.
pub fn address_key(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Grants a [`Permit`] to each connection within the limits, and counts refusals. Clones share the same state.
#[derive(Clone)]
pub struct ConnectionLimiter {
    limits: ConnectionLimits,
    state: Arc<Mutex<LimiterState>>,
    full: Counter,
    address_full: Counter,
    too_fast: Counter,
}

struct LimiterState {
    open: usize,
    by_address: HashMap<IpAddr, AddressState>,
    pruned_at: Instant,
}

#[derive(Default)]
struct AddressState {
    open: usize,
    full_at: Option<Instant>,
}

/// Counts as one open connection until it is dropped.
pub struct Permit {
    state: Arc<Mutex<LimiterState>>,
    address: IpAddr,
}

impl ConnectionLimiter {
    pub fn new(listener: &str, limits: ConnectionLimits) -> ConnectionLimiter {
        let refused = |reason| {
            let series = MetricFactory::default().with("listener", listener).with("reason", reason);
            series.counter("throng_connections_refused_total", "Connections turned away at a limit.")
        };
        let state = LimiterState { open: 0, by_address: HashMap::new(), pruned_at: Instant::now() };
        ConnectionLimiter {
            limits,
            state: Arc::new(Mutex::new(state)),
            full: refused("full"),
            address_full: refused("address_full"),
            too_fast: refused("too_fast"),
        }
    }

    pub fn try_acquire(&self, address: IpAddr, now: Instant) -> Option<Permit> {
        let (address, state) = (address_key(address), &mut *lock(&self.state));
        if now >= state.pruned_at + PRUNE_INTERVAL {
            state.pruned_at = now;
            state.by_address.retain(|_, entry| entry.open > 0 || entry.full_at > Some(now));
        }
        if state.open >= self.limits.open {
            self.full.increment(1);
            return None;
        }
        let entry = state.by_address.entry(address).or_default();
        if entry.open >= self.limits.open_per_address {
            self.address_full.increment(1);
            return None;
        }
        let Some(full_at) = self.limits.new_per_address.take(entry.full_at, now) else {
            self.too_fast.increment(1);
            return None;
        };
        *entry = AddressState { open: entry.open + 1, full_at: Some(full_at) };
        state.open += 1;
        Some(Permit { state: Arc::clone(&self.state), address })
    }

    pub fn open_count(&self) -> usize {
        lock(&self.state).open
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        state.open -= 1;
        state.by_address.entry(self.address).and_modify(|entry| entry.open -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limiter() -> ConnectionLimiter {
        let new_per_address = TokenBucket { gap: Duration::from_secs(1), burst: 5 };
        ConnectionLimiter::new("test", ConnectionLimits { open: 4, open_per_address: 3, new_per_address })
    }

    #[test]
    fn one_network_cannot_take_every_permit() {
        let (limiter, now) = (limiter(), Instant::now());
        let in_network = |host| IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, host]);
        let mut permits =
            Vec::from_iter((0..100).filter_map(|host| limiter.try_acquire(in_network(host), now)));
        assert_eq!(permits.len(), 3);
        permits.extend((0..100).filter_map(|host| limiter.try_acquire([192, 0, 2, host].into(), now)));
        assert_eq!(permits.len(), 4);
        permits.swap_remove(0);
        assert!(limiter.try_acquire(in_network(0), now).is_some());
    }

    #[test]
    fn reconnecting_address_is_rate_limited_and_later_pruned() {
        let (limiter, now) = (limiter(), Instant::now());
        let accepted =
            |host, at| (0..100).filter_map(|_| limiter.try_acquire([192, 0, 2, host].into(), at)).count();
        assert_eq!(
            [accepted(1, now), accepted(2, now), accepted(1, now + Duration::from_secs(2))],
            [5, 5, 2]
        );
        assert_eq!(accepted(3, now + Duration::from_secs(60)), 5);
        assert_eq!((limiter.open_count(), lock(&limiter.state).by_address.len()), (0, 1));
    }
}

//! Limits on who may connect, so that one address cannot crowd out the others.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use metrics::Counter;

use crate::{Instruments, lock};

const PRUNE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct GateLimits {
    pub open: usize,
    pub open_per_address: usize,
    pub new_per_address: Rate,
}

/// One each `gap`, and up to `burst` saved up.
#[derive(Clone, Copy)]
pub struct Rate {
    pub gap: Duration,
    pub burst: u32,
}

impl Rate {
    /// When the savings will be whole again if one is taken now, or `None` if there is none to take.
    pub fn take(&self, whole_at: Option<Instant>, now: Instant) -> Option<Instant> {
        Some(whole_at.unwrap_or(now).max(now) + self.gap).filter(|&at| at <= now + self.gap * self.burst)
    }
}

/// What limits count as one address. In IPv6 one subscriber has a whole /64.
pub fn subscriber_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Hands out places within its limits, and counts those that it refuses. Clones share them.
#[derive(Clone)]
pub struct Gate {
    limits: GateLimits,
    visitors: Arc<Mutex<Visitors>>,
    full: Counter,
    address_full: Counter,
    too_fast: Counter,
}

struct Visitors {
    open: usize,
    by_address: HashMap<IpAddr, Visitor>,
    pruned_at: Instant,
}

#[derive(Default)]
struct Visitor {
    open: usize,
    whole_at: Option<Instant>,
}

/// Given back when it is dropped.
pub struct Place {
    visitors: Arc<Mutex<Visitors>>,
    address: IpAddr,
}

impl Gate {
    pub fn new(listener: &str, limits: GateLimits) -> Gate {
        let refused = |reason| {
            let series = Instruments::default().with("listener", listener).with("reason", reason);
            series.counter("throng_connections_refused_total", "Connections turned away at a limit.")
        };
        let visitors = Visitors { open: 0, by_address: HashMap::new(), pruned_at: Instant::now() };
        Gate {
            limits,
            visitors: Arc::new(Mutex::new(visitors)),
            full: refused("full"),
            address_full: refused("address_full"),
            too_fast: refused("too_fast"),
        }
    }

    pub fn enter(&self, address: IpAddr, now: Instant) -> Option<Place> {
        let (address, visitors) = (subscriber_of(address), &mut *lock(&self.visitors));
        if now >= visitors.pruned_at + PRUNE_INTERVAL {
            visitors.pruned_at = now;
            visitors.by_address.retain(|_, visitor| visitor.open > 0 || visitor.whole_at > Some(now));
        }
        if visitors.open >= self.limits.open {
            self.full.increment(1);
            return None;
        }
        let visitor = visitors.by_address.entry(address).or_default();
        if visitor.open >= self.limits.open_per_address {
            self.address_full.increment(1);
            return None;
        }
        let Some(whole_at) = self.limits.new_per_address.take(visitor.whole_at, now) else {
            self.too_fast.increment(1);
            return None;
        };
        *visitor = Visitor { open: visitor.open + 1, whole_at: Some(whole_at) };
        visitors.open += 1;
        Some(Place { visitors: Arc::clone(&self.visitors), address })
    }

    pub fn places_taken(&self) -> usize {
        lock(&self.visitors).open
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut visitors = lock(&self.visitors);
        visitors.open -= 1;
        visitors.by_address.entry(self.address).and_modify(|visitor| visitor.open -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gate() -> Gate {
        let new_per_address = Rate { gap: Duration::from_secs(1), burst: 5 };
        Gate::new("test", GateLimits { open: 4, open_per_address: 3, new_per_address })
    }

    #[test]
    fn one_network_cannot_take_every_place() {
        let (gate, now) = (gate(), Instant::now());
        let in_network = |host| IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, host]);
        let mut places = Vec::from_iter((0..100).filter_map(|host| gate.enter(in_network(host), now)));
        assert_eq!(places.len(), 3);
        places.extend((0..100).filter_map(|host| gate.enter([192, 0, 2, host].into(), now)));
        assert_eq!(places.len(), 4);
        places.swap_remove(0);
        assert!(gate.enter(in_network(0), now).is_some());
    }

    #[test]
    fn address_that_comes_and_goes_is_slowed_down_and_then_forgotten() {
        let (gate, now) = (gate(), Instant::now());
        let let_in = |host, at| (0..100).filter_map(|_| gate.enter([192, 0, 2, host].into(), at)).count();
        assert_eq!([let_in(1, now), let_in(2, now), let_in(1, now + Duration::from_secs(2))], [5, 5, 2]);
        assert_eq!(let_in(3, now + Duration::from_secs(60)), 5);
        assert_eq!((gate.places_taken(), lock(&gate.visitors).by_address.len()), (0, 1));
    }
}

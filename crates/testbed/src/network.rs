//! A simulated network that delays, loses, repeats and reorders messages.

use std::collections::BTreeMap;

use crate::rng::Rng;

/// The faults that a network applies to each message. The default delivers every message once, with no delay.
#[derive(Clone, Copy, Debug, Default)]
pub struct NetworkFaults {
    pub loss: f32,
    pub repeat: f32,
    pub delay_us: u64,
    /// The maximum random extra delay, which reorders messages.
    pub jitter_us: u64,
}

/// How many faults a network has injected so far.
#[derive(Clone, Copy, Default)]
pub struct FaultCounts {
    pub lost: u64,
    pub repeated: u64,
    /// Appends that were stored, but whose replies were lost.
    pub lost_append_acks: u64,
    /// Requests that reached the store after they had timed out.
    pub late_requests: u64,
}

/// Messages in flight, ordered by arrival time and then by the order of sending.
pub struct SimNetwork<T> {
    in_flight: BTreeMap<(u64, u64), T>,
    sent: u64,
    rng: Rng,
    pub fault_counts: FaultCounts,
}

impl<T> SimNetwork<T> {
    pub fn new(seed: u64) -> SimNetwork<T> {
        SimNetwork {
            in_flight: BTreeMap::new(),
            sent: 0,
            rng: Rng(seed),
            fault_counts: FaultCounts::default(),
        }
    }

    pub fn deliver_at(&mut self, at_us: u64, message: T) {
        self.sent += 1;
        self.in_flight.insert((at_us, self.sent), message);
    }

    pub fn arrival_us(&mut self, now_us: u64, faults: NetworkFaults) -> u64 {
        now_us + faults.delay_us + (self.rng.unit() * faults.jitter_us as f32) as u64
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.rng.chance(probability)
    }

    /// Sends zero, one or two copies of `message()`, as `faults` decides.
    pub fn send(&mut self, now_us: u64, faults: NetworkFaults, message: impl Fn() -> T) {
        let copies = if self.chance(faults.loss) { 0 } else { 1 + u32::from(self.chance(faults.repeat)) };
        self.fault_counts.lost += u64::from(copies == 0);
        self.fault_counts.repeated += u64::from(copies == 2);
        for _ in 0..copies {
            let at_us = self.arrival_us(now_us, faults);
            self.deliver_at(at_us, message());
        }
    }

    /// Replaces each message in flight with the result of `change`, or drops the message if that is `None`.
    pub fn change_all(&mut self, mut change: impl FnMut(T) -> Option<T>) {
        let in_flight = std::mem::take(&mut self.in_flight).into_iter();
        self.in_flight = in_flight.filter_map(|(key, message)| Some((key, change(message)?))).collect();
    }

    pub fn next_us(&self) -> u64 {
        self.in_flight.first_key_value().map_or(u64::MAX, |(&(at_us, _), _)| at_us)
    }

    pub fn receive(&mut self, now_us: u64) -> Option<T> {
        self.in_flight.first_entry().filter(|entry| entry.key().0 <= now_us).map(|entry| entry.remove())
    }
}

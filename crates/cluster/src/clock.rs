//! A service's copy of the cluster's clock, synchronised with the coordinator.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

/// A coordinator reading that trails the local clock by no more than this is put down to network delay.
const TOLERATED_LEAD_US: u64 = 50_000;
/// How long, and over how many readings, the local clock must be ahead before it is slowed down.
const WINDOW: Duration = Duration::from_secs(10);
const WINDOW_READINGS: u32 = 5;
/// While slewing, the clock loses one microsecond in this many.
const SLEW_RATIO: u64 = 50;

/// World time: microseconds since the cluster's origin. Never runs backwards, and clones share one clock.
///
/// It is the local monotonic clock plus an offset learnt from the coordinator, so machines need not agree on
/// the time of day.
#[derive(Clone)]
pub struct WorldClock(Arc<Mutex<ClockState>>);

impl WorldClock {
    pub fn starting_at(world_us: u64) -> WorldClock {
        WorldClock(Arc::new(Mutex::new(ClockState::new(Instant::now(), world_us))))
    }

    pub fn now_us(&self) -> u64 {
        // The instant is taken under the lock, so no thread can see time step back across an `observe`.
        lock(&self.0).at(Instant::now())
    }

    /// Applies a coordinator reading that has just arrived, and so is late by an unknown delay. The clock steps
    /// forward if it is behind the reading. It slows down if all readings for `WINDOW` show it well ahead.
    pub fn observe(&self, world_us: u64) {
        lock(&self.0).observe(Instant::now(), world_us);
    }
}

struct ClockState {
    anchor: Instant,
    anchor_us: u64,
    /// The total time to lose by slewing, counted from `anchor`.
    slew_us: u64,
    ahead: Option<AheadRun>,
}

/// Consecutive readings that all showed the local clock more than `TOLERATED_LEAD_US` ahead.
struct AheadRun {
    since: Instant,
    readings: u32,
    min_lead_us: u64,
}

impl ClockState {
    fn new(anchor: Instant, anchor_us: u64) -> ClockState {
        ClockState { anchor, anchor_us, slew_us: 0, ahead: None }
    }

    fn at(&self, now: Instant) -> u64 {
        let elapsed_us = now.duration_since(self.anchor).as_micros() as u64;
        self.anchor_us.saturating_add(elapsed_us - self.slew_us.min(elapsed_us / SLEW_RATIO))
    }

    fn observe(&mut self, now: Instant, reading_us: u64) {
        let local_us = self.at(now);
        let lead_us = local_us.saturating_sub(reading_us);
        if lead_us <= TOLERATED_LEAD_US {
            *self = ClockState::new(now, local_us.max(reading_us));
            return;
        }
        let ahead = self.ahead.get_or_insert(AheadRun { since: now, readings: 0, min_lead_us: lead_us });
        ahead.readings = ahead.readings.saturating_add(1);
        ahead.min_lead_us = ahead.min_lead_us.min(lead_us);
        if ahead.readings >= WINDOW_READINGS && now.duration_since(ahead.since) >= WINDOW {
            *self = ClockState { slew_us: ahead.min_lead_us, ..ClockState::new(now, local_us) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND_US: u64 = 1_000_000;

    /// Runs a clock that starts `lead_us` ahead of the coordinator and gets a reading once a second. Returns the
    /// clock's time after each reading.
    fn follow(lead_us: u64, seconds: u64, delay_us: impl Fn(u64) -> u64) -> Vec<u64> {
        let start = Instant::now();
        let mut state = ClockState::new(start, lead_us);
        let observe = |second| {
            let now = start + Duration::from_secs(second);
            let before_us = state.at(now);
            state.observe(now, second * SECOND_US - delay_us(second));
            assert!(state.at(now) >= before_us);
            state.at(now)
        };
        (1..=seconds).map(observe).collect()
    }

    #[test]
    fn clock_that_is_behind_steps_forward_for_every_clone() {
        let clock = WorldClock::starting_at(5);
        clock.clone().observe(3600 * SECOND_US);
        assert!(clock.now_us() >= 3600 * SECOND_US);
    }

    #[test]
    fn late_readings_do_not_slow_the_clock() {
        let times = follow(0, 60, |second| if second % 8 == 0 { 1000 } else { 900_000 });
        assert_eq!(times.last(), Some(&(60 * SECOND_US)));
    }

    #[test]
    fn clock_that_is_ahead_slews_back() {
        let times = follow(SECOND_US, 90, |_| 1000);
        assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= SECOND_US - SECOND_US / SLEW_RATIO));
        assert!(times[89].abs_diff(90 * SECOND_US) <= TOLERATED_LEAD_US);
    }

    #[test]
    fn absurd_reading_does_not_overflow() {
        let start = Instant::now();
        let mut state = ClockState::new(start, 0);
        state.observe(start, u64::MAX);
        assert_eq!(state.at(start + WINDOW), u64::MAX);
    }
}

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

/// A reading that trails us by no more than this may just have been slow to arrive.
const TOLERATED_LEAD_US: u64 = 50_000;
/// How long, and over how many readings, we must be ahead before we believe it.
const WINDOW: Duration = Duration::from_secs(10);
const WINDOW_READINGS: u32 = 5;
/// While slewing, the clock gives up one microsecond in this many.
const SLEW_RATIO: u64 = 50;

/// World time: microseconds since the cluster's origin. Never runs backwards, and clones share one clock.
///
/// It is the local monotonic clock plus an offset learnt from the coordinator, so machines need not agree on
/// the time of day.
#[derive(Clone)]
pub struct WorldClock(Arc<Mutex<Timeline>>);

impl WorldClock {
    pub fn starting_at(world_us: u64) -> WorldClock {
        WorldClock(Arc::new(Mutex::new(Timeline::new(Instant::now(), world_us))))
    }

    pub fn now_us(&self) -> u64 {
        // The instant is taken under the lock, so no thread can see time step back across an `observe`.
        lock(&self.0).at(Instant::now())
    }

    /// Takes in a coordinator reading that has just arrived, and so is late by an unknown delay.
    /// Steps forward if we are behind it. Slows down if every reading for a while says we are well ahead.
    pub fn observe(&self, world_us: u64) {
        lock(&self.0).observe(Instant::now(), world_us);
    }
}

struct Timeline {
    anchor: Instant,
    anchor_us: u64,
    /// How much to give up, counting from the anchor.
    slew_us: u64,
    lead: Option<Lead>,
}

/// An unbroken run of readings that put us well ahead.
struct Lead {
    since: Instant,
    readings: u32,
    least_us: u64,
}

impl Timeline {
    fn new(anchor: Instant, anchor_us: u64) -> Timeline {
        Timeline { anchor, anchor_us, slew_us: 0, lead: None }
    }

    fn at(&self, now: Instant) -> u64 {
        let elapsed_us = now.duration_since(self.anchor).as_micros() as u64;
        self.anchor_us.saturating_add(elapsed_us - self.slew_us.min(elapsed_us / SLEW_RATIO))
    }

    fn observe(&mut self, now: Instant, reading_us: u64) {
        let ours_us = self.at(now);
        let lead_us = ours_us.saturating_sub(reading_us);
        if lead_us <= TOLERATED_LEAD_US {
            *self = Timeline::new(now, ours_us.max(reading_us));
            return;
        }
        let lead = self.lead.get_or_insert(Lead { since: now, readings: 0, least_us: lead_us });
        lead.readings = lead.readings.saturating_add(1);
        lead.least_us = lead.least_us.min(lead_us);
        if lead.readings >= WINDOW_READINGS && now.duration_since(lead.since) >= WINDOW {
            *self = Timeline { slew_us: lead.least_us, ..Timeline::new(now, ours_us) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND_US: u64 = 1_000_000;

    /// Starts `lead_us` ahead of the coordinator, which it hears once a second. Returns its time each second.
    fn follow(lead_us: u64, seconds: u64, delay_us: impl Fn(u64) -> u64) -> Vec<u64> {
        let start = Instant::now();
        let mut timeline = Timeline::new(start, lead_us);
        let observe = |second| {
            let now = start + Duration::from_secs(second);
            let before_us = timeline.at(now);
            timeline.observe(now, second * SECOND_US - delay_us(second));
            assert!(timeline.at(now) >= before_us);
            timeline.at(now)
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
    fn clock_that_is_ahead_comes_back_gently() {
        let times = follow(SECOND_US, 90, |_| 1000);
        assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= SECOND_US - SECOND_US / SLEW_RATIO));
        assert!(times[89].abs_diff(90 * SECOND_US) <= TOLERATED_LEAD_US);
    }

    #[test]
    fn absurd_reading_does_not_overflow() {
        let start = Instant::now();
        let mut timeline = Timeline::new(start, 0);
        timeline.observe(start, u64::MAX);
        assert_eq!(timeline.at(start + WINDOW), u64::MAX);
    }
}

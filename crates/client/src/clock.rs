//! The client's estimate of world time. Sums are `i128`, so that no time a peer sends can overflow them.

use std::collections::VecDeque;

use throng_spatial::{Tick, TickRate};
use throng_wire::Welcome;

const MAX_SAMPLES: usize = 8;
/// Clocks drift by less than this over the life of a sample.
const DRIFT_US: i128 = 5_000;
/// An estimate that is more than this far behind jumps forward. An estimate that is ahead only slows down.
const STEP_US: i128 = 1_000_000;
/// An error too large for the slowest slew rate is corrected over this time.
const SLEW_US: i128 = 2_000_000;
const MIN_SLEW_PER_MILLE: i128 = 50;
const MAX_SLEW_PER_MILLE: i128 = 500;
/// Extra render delay for scheduling delays on both sides, which few pings measure.
const DELAY_MARGIN_US: i128 = 10_000;
const MAX_LATENCY_US: i128 = 1_000_000;

/// How many ticks' snapshots are judged for lateness. The latest of them is ignored, so that one stall adds no delay.
const LATENESS_SAMPLES: usize = 6;
const MAX_LATENESS_DELAY_US: i128 = 500_000;
const LATENESS_SLEW_PER_MILLE: i128 = 300;

const _: () = assert!(
    MAX_SLEW_PER_MILLE + MIN_SLEW_PER_MILLE + LATENESS_SLEW_PER_MILLE < 1000,
    "or render time could run backwards"
);

/// World time in ticks, with a fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct WorldTime(f64);

impl WorldTime {
    /// The time `ticks` after the world's origin.
    pub fn from_ticks(ticks: f64) -> WorldTime {
        WorldTime(ticks)
    }

    /// Ticks since the world's origin.
    pub fn ticks(self) -> f64 {
        self.0
    }

    /// The tick in which this time falls.
    pub fn tick(self) -> Tick {
        Tick(self.0 as u64)
    }
}

impl From<Tick> for WorldTime {
    fn from(tick: Tick) -> WorldTime {
        WorldTime(tick.0 as f64)
    }
}

pub(crate) struct Clock {
    rate: TickRate,
    /// The longest that a change waits at the gateway for a snapshot, with a margin.
    batching_us: i128,
    samples: VecDeque<Sample>,
    /// World time minus local time.
    offset: Slew,
    /// The render delay that suits a gateway which is on time.
    delay: Slew,
    /// The newest snapshots' ticks, each with the delay that its lateness calls for.
    lateness: VecDeque<(Tick, i128)>,
    /// Extra render delay while an overloaded gateway's snapshots are late, which pings do not show.
    lateness_delay: Slew,
}

#[derive(Clone, Copy)]
struct Sample {
    round_trip_us: i128,
    offset_us: i128,
}

impl Clock {
    /// The first estimate is behind by the welcome's one-way latency, so that the first correction is forwards.
    pub fn new(now_us: u64, welcome: &Welcome) -> Clock {
        let tick_us = i128::from(welcome.tick_rate.period_us());
        let batching_us = tick_us * i128::from(welcome.send_every) + tick_us / 2 + DELAY_MARGIN_US;
        Clock {
            rate: welcome.tick_rate,
            batching_us,
            samples: VecDeque::with_capacity(MAX_SAMPLES),
            offset: Slew::steady(i128::from(welcome.world_us) - i128::from(now_us)),
            delay: Slew::steady(batching_us),
            lateness: VecDeque::with_capacity(LATENESS_SAMPLES),
            lateness_delay: Slew::steady(0),
        }
    }

    pub fn handle_pong(&mut self, now_us: u64, client_us: u64, world_us: u64) {
        let Some(round_trip_us) = now_us.checked_sub(client_us).map(i128::from) else { return };
        let offset_us = i128::from(world_us) + round_trip_us / 2 - i128::from(now_us);
        // A sample is accurate to within half its round trip. Drop samples that the newest contradicts: they predate
        // a jump of either clock, such as a laptop's sleep.
        self.samples.retain(|old| {
            (old.offset_us - offset_us).abs() <= (old.round_trip_us + round_trip_us) / 2 + DRIFT_US
        });
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { round_trip_us, offset_us });

        let by_round_trip = self.by_round_trip();
        let (best, slow) = (by_round_trip[0], by_round_trip[by_round_trip.len() * 3 / 4]);
        let error_us = best.offset_us - self.offset.at(now_us);
        if error_us > STEP_US {
            self.offset = Slew::steady(best.offset_us);
        } else {
            let per_mille = (error_us.abs() * 1000 / SLEW_US).clamp(MIN_SLEW_PER_MILLE, MAX_SLEW_PER_MILLE);
            self.offset.set_target(now_us, best.offset_us, per_mille);
        }
        // Assume the worst case, in which all of the jitter is in the direction from gateway to client.
        let latency_us = (slow.round_trip_us - best.round_trip_us / 2).min(MAX_LATENCY_US);
        self.delay.set_target(now_us, self.batching_us + latency_us, MIN_SLEW_PER_MILLE);
    }

    pub fn handle_snapshot(&mut self, now_us: u64, tick: Tick, send_period_us: u64) {
        if self.samples.is_empty() || self.lateness.back().is_some_and(|&(newest, _)| newest == tick) {
            return;
        }
        // The usual delay has a send period to spare, and half of that is left for ordinary lateness.
        let due_us = i128::from(tick.0) * 1_000_000 / i128::from(self.rate.hz()) + self.delay.to_us
            - i128::from(send_period_us / 2);
        let late_us = i128::from(now_us) + self.offset.at(now_us) - due_us;
        if self.lateness.len() == LATENESS_SAMPLES {
            self.lateness.pop_front();
        }
        // A gateway that is late also starts its next send late, by about as much again.
        self.lateness.push_back((tick, (2 * late_us).clamp(0, MAX_LATENESS_DELAY_US)));
        let mut delays_us: Vec<_> = self.lateness.iter().map(|&(_, delay_us)| delay_us).collect();
        delays_us.sort_unstable();
        let wanted_us = delays_us.into_iter().nth_back(1).unwrap_or(0);
        let is_rising = wanted_us > self.lateness_delay.at(now_us);
        let per_mille = if is_rising { LATENESS_SLEW_PER_MILLE } else { MIN_SLEW_PER_MILLE };
        self.lateness_delay.set_target(now_us, wanted_us, per_mille);
    }

    pub fn world_time(&self, now_us: u64) -> WorldTime {
        self.in_ticks(i128::from(now_us) + self.offset.at(now_us))
    }

    pub fn render_time(&self, now_us: u64) -> WorldTime {
        self.in_ticks(i128::from(now_us) + self.offset.at(now_us) - self.render_delay_us(now_us))
    }

    pub fn render_delay_ms(&self, now_us: u64) -> u16 {
        u16::try_from(self.render_delay_us(now_us) / 1000).unwrap_or(u16::MAX)
    }

    fn render_delay_us(&self, now_us: u64) -> i128 {
        self.delay.at(now_us) + self.lateness_delay.at(now_us)
    }

    pub fn median_round_trip_us(&self) -> Option<u64> {
        self.by_round_trip().get(self.samples.len() / 2).map(|sample| sample.round_trip_us as u64)
    }

    fn by_round_trip(&self) -> Vec<Sample> {
        let mut samples: Vec<Sample> = self.samples.iter().rev().copied().collect();
        samples.sort_by_key(|sample| sample.round_trip_us);
        samples
    }

    fn in_ticks(&self, world_us: i128) -> WorldTime {
        WorldTime(world_us.max(0) as f64 * f64::from(self.rate.hz()) / 1e6)
    }
}

/// A duration that moves towards its target by a fixed fraction of the time that passes.
struct Slew {
    since_us: u64,
    from_us: i128,
    to_us: i128,
    per_mille: i128,
}

impl Slew {
    fn steady(value_us: i128) -> Slew {
        Slew { since_us: 0, from_us: value_us, to_us: value_us, per_mille: 0 }
    }

    fn set_target(&mut self, now_us: u64, to_us: i128, per_mille: i128) {
        *self = Slew { since_us: now_us, from_us: self.at(now_us), to_us, per_mille };
    }

    fn at(&self, now_us: u64) -> i128 {
        let reach_us = i128::from(now_us.saturating_sub(self.since_us)) * self.per_mille / 1000;
        self.to_us.clamp(self.from_us - reach_us, self.from_us + reach_us)
    }
}

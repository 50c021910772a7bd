//! Degradation levels: how much work a gateway sheds when it is busy for too much of the time.
//!
//! A node's level follows from the length of its tick. A gateway cannot let its ticks run long, because the NPCs that a
//! player is fighting would then be drawn late. So its level keeps rising for as long as it is too busy.

use std::time::Duration;

use throng_cluster::DegradationLevel;

/// The load is the mean of this many samples.
const WINDOW_SAMPLES: usize = 3;
/// A sample lasts from one send tick to a later one. This bound lets it be one tick at 10 Hz.
const SHORTEST_SAMPLE_US: u64 = 80_000;
/// The level rises at most this often, which gives each level time to take effect.
const RISE_GAP_US: u64 = 250_000;
const RISE_ABOVE: f32 = 0.8;
const FALL_BELOW: f32 = 0.6;
/// At this level, logins are refused.
pub const TOP_LEVEL: u8 = 3;
/// From level 1, only this often is a client sent the updates that are not near its player.
const FAR_UPDATES_EVERY_S: f32 = 0.5;
/// By level: the share of the world's `view` that clients get.
const VIEW_SHARES: [f32; 4] = [1.0, 1.0, 0.5, 0.2];
/// Shedding never narrows a view below this half-width, which is the default range of sight.
const LEAST_VIEW_M: f32 = 30.0;
/// The factor by which a view's half-width grows back in a second. Sudden growth would itself be a burst of work.
const VIEW_GROWTH_PER_S: f32 = 1.25;

pub struct Degradation {
    level: DegradationLevel,
    recent_loads: [f32; WINDOW_SAMPLES],
    may_rise_at_us: u64,
    sample_from_us: Option<u64>,
    /// How long the core's thread and the network's thread have been busy in the current sample.
    busy: [Duration; 2],
    view_share: f32,
}

impl Degradation {
    pub fn new() -> Degradation {
        let (level, recent_loads, busy) = Default::default();
        Degradation { level, recent_loads, may_rise_at_us: 0, sample_from_us: None, busy, view_share: 1.0 }
    }

    pub fn level(&self) -> u8 {
        self.level.get()
    }

    /// The share of the time that the busier thread has lately been busy.
    pub fn load(&self) -> f32 {
        self.recent_loads.iter().sum::<f32>() / WINDOW_SAMPLES as f32
    }

    /// How long an update that is not near a player may be left unranked. `None` if every send ranks every update.
    pub fn far_updates_every_s(&self) -> Option<f32> {
        (self.level() > 0).then_some(FAR_UPDATES_EVERY_S)
    }

    /// The half-width of a client's view, in a world whose `view` is `full_m`.
    pub fn view_m(&self, full_m: f32) -> f32 {
        (full_m * self.view_share).max(full_m.min(LEAST_VIEW_M))
    }

    pub fn record_busy(&mut self, core: Duration, network: Duration) {
        self.busy = [self.busy[0] + core, self.busy[1] + network];
    }

    /// Call this method on every send tick.
    pub fn sample(&mut self, now_us: u64) {
        let Some(elapsed_us) = self.sample_from_us.map(|from_us| now_us.saturating_sub(from_us)) else {
            return (self.sample_from_us, self.busy) = (Some(now_us), Default::default());
        };
        if elapsed_us < SHORTEST_SAMPLE_US {
            return;
        }
        let [core, network] = std::mem::take(&mut self.busy);
        self.sample_from_us = Some(now_us);
        self.recent_loads.rotate_left(1);
        self.recent_loads[WINDOW_SAMPLES - 1] =
            (core.max(network).as_micros() as f32 / elapsed_us as f32).min(1.0);

        let (level, wanted_share) = (self.level(), VIEW_SHARES[usize::from(self.level())]);
        if self.load() > RISE_ABOVE && now_us >= self.may_rise_at_us && level < TOP_LEVEL {
            self.may_rise_at_us = now_us + RISE_GAP_US;
            self.level.update(level + 1);
        } else if self.load() < FALL_BELOW && self.view_share >= wanted_share {
            // The load says what a level costs only once views have grown to its size.
            self.level.update(level.saturating_sub(1));
        } else {
            self.level.update(level);
        }
        // Views that grew on regardless of the load would bring the overload back.
        let growth_per_s = if self.load() < FALL_BELOW { VIEW_GROWTH_PER_S } else { 1.0 };
        self.view_share = wanted_share.min(self.view_share * growth_per_s.powf(elapsed_us as f32 / 1e6));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Run {
        degradation: Degradation,
        now_us: u64,
    }

    impl Run {
        fn new() -> Run {
            Run { degradation: Degradation::new(), now_us: 0 }
        }

        fn tick(&mut self, length_ms: u64, busy_ms: [u64; 2]) -> u8 {
            self.now_us += length_ms * 1000;
            self.degradation
                .record_busy(Duration::from_millis(busy_ms[0]), Duration::from_millis(busy_ms[1]));
            self.degradation.sample(self.now_us);
            self.degradation.level()
        }
    }

    #[test]
    fn either_thread_raises_the_level_for_as_long_as_it_is_too_busy() {
        for busy_ms in [[85, 0], [0, 85]] {
            let mut run = Run::new();
            assert_eq!([(); 13].map(|()| run.tick(100, busy_ms)), [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3]);
        }
        let mut run = Run::new();
        assert!((0..100).all(|_| run.tick(100, [75, 75]) == 0));
    }

    #[test]
    fn one_long_stall_sheds_nothing() {
        let mut run = Run::new();
        (0..10).for_each(|_| _ = run.tick(100, [40, 40]));
        assert_eq!([run.tick(5000, [5000, 40]), run.tick(100, [40, 40]), run.tick(100, [40, 40])], [0; 3]);
    }

    #[test]
    fn views_grow_only_as_far_as_the_load_allows() {
        let mut run = Run::new();
        (0..30).for_each(|_| _ = run.tick(100, [100, 0]));
        // Half of the whole view would take all of the time.
        let levels =
            [(); 600].map(|()| run.tick(100, [(run.degradation.view_m(150.0) * 4.0 / 3.0) as u64, 0]));
        assert!(levels[100..].iter().all(|&level| level == 2));
    }

    #[test]
    fn views_shrink_to_a_floor_and_have_grown_back_before_the_level_is_0() {
        let mut run = Run::new();
        (0..30).for_each(|_| _ = run.tick(100, [100, 0]));
        assert_eq!([400.0, 100.0, 20.0].map(|full_m| run.degradation.view_m(full_m)), [80.0, 30.0, 20.0]);
        assert!((0..200).any(|_| run.tick(100, [10, 10]) == 0));
        assert_eq!(run.degradation.view_m(150.0), 150.0);
    }
}

//! Degradation levels: how much work a node sheds when its ticks run long.

use std::time::Duration;

use throng_cluster::DegradationLevel;
use throng_sim::LoadShedding;
use throng_spatial::TickRate;

const WINDOW_TICKS: usize = 10;
/// Levels 1 to 3 begin when the mean tick exceeds these percentages of the tick period.
const THRESHOLDS_PERCENT: [u64; 3] = [80, 150, 250];

pub struct Degradation {
    period_us: u64,
    recent_us: [u64; WINDOW_TICKS],
    level: DegradationLevel,
}

impl Degradation {
    pub fn new(rate: TickRate) -> Degradation {
        Degradation { period_us: rate.period_us(), recent_us: [0; _], level: DegradationLevel::default() }
    }

    pub fn level(&self) -> u8 {
        self.level.get()
    }

    pub fn mean_us(&self) -> u64 {
        self.recent_us.iter().sum::<u64>() / WINDOW_TICKS as u64
    }

    pub fn shedding(&self) -> LoadShedding {
        [LoadShedding::Nothing, LoadShedding::SlowCalm, LoadShedding::PauseMinions, LoadShedding::CombatOnly]
            [usize::from(self.level())]
    }

    /// The factor by which the interval between frames of positions is stretched.
    pub fn frame_every(&self) -> u32 {
        [1, 1, 4, 6][usize::from(self.level())]
    }

    pub fn record(&mut self, tick: Duration) {
        self.recent_us.rotate_left(1);
        self.recent_us[WINDOW_TICKS - 1] = tick.as_micros().min(u32::MAX.into()) as u64;
        let passed = |percent: &&u64| self.mean_us() * 100 > **percent * self.period_us;
        self.level.update(THRESHOLDS_PERCENT.iter().filter(passed).count() as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONGEST_WAIT_TICKS: u32 = 640;
    const RELAPSE_TICKS: u32 = 100;

    fn degradation(hz: u32) -> Degradation {
        Degradation::new(TickRate::new(hz).unwrap())
    }

    fn feed(degradation: &mut Degradation, ticks: u32, micros: u64) -> u8 {
        (0..ticks).for_each(|_| degradation.record(Duration::from_micros(micros)));
        degradation.level()
    }

    #[test]
    fn each_level_begins_just_over_its_threshold_at_any_tick_rate() {
        for (hz, scale) in [(10, 1000), (50, 200)] {
            for (level, threshold) in (0..).zip([80, 150, 250]) {
                assert_eq!(feed(&mut degradation(hz), 10, threshold * scale), level);
                assert_eq!(feed(&mut degradation(hz), 10, threshold * scale + 1), level + 1);
            }
        }
    }

    #[test]
    fn level_rises_at_once_and_falls_by_one_for_every_ten_calm_ticks() {
        let mut degradation = degradation(10);
        assert_eq!(feed(&mut degradation, 1, 2_600_000), 3);
        // The long tick stays in the mean for nine more ticks.
        assert_eq!(feed(&mut degradation, 9 + 9, 0), 3);
        assert_eq!([1, 9, 1, 9, 1].map(|ticks| feed(&mut degradation, ticks, 0)), [2, 2, 1, 1, 0]);
    }

    #[test]
    fn stepping_down_is_tried_less_often_after_each_relapse() {
        let mut degradation = degradation(10);
        let mut steps_down = Vec::new();
        for tick in 0..4000 {
            let before = degradation.level();
            if feed(&mut degradation, 1, if before == 0 { 120_000 } else { 40_000 }) < before {
                steps_down.push(tick);
            }
        }
        let gaps: Vec<u32> = steps_down.windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!(gaps.is_sorted() && gaps[0] < 40, "{gaps:?}");
        assert!((LONGEST_WAIT_TICKS..LONGEST_WAIT_TICKS + 20).contains(gaps.last().unwrap()), "{gaps:?}");

        assert_eq!(feed(&mut degradation, LONGEST_WAIT_TICKS + RELAPSE_TICKS + 20, 1000), 0);
        assert_eq!(feed(&mut degradation, 1, 900_000), 1);
        assert_eq!(feed(&mut degradation, 9 + 10, 0), 0, "a lasting recovery restores the short wait");
    }
}

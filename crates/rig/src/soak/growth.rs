//! Detects leaks, by checking that a size stays flat through a run.

use crate::quantile;

/// With fewer samples in each third of the run, the rise and fall between checkpoints would hide the trend.
const MIN_SAMPLES_IN_A_THIRD: usize = 10;
const TOLERANCE: f64 = 0.1;

/// One size in megabytes, sampled at even intervals.
#[derive(Default)]
pub struct Series(pub Vec<f64>);

impl Series {
    /// The median of each third of the run.
    pub fn thirds(&self) -> [f64; 3] {
        let part = |third: usize| &self.0[self.0.len() * third / 3..self.0.len() * (third + 1) / 3];
        [0, 1, 2].map(|third| quantile(part(third), 0.5).unwrap_or(f64::NAN))
    }

    /// Whether the last third's median is at most 10% above the second's. The first third is warm-up. Returns `None` if
    /// the run was too short to tell.
    pub fn is_flat(&self) -> Option<bool> {
        let [_, middle, last] = self.thirds();
        (self.0.len() >= 3 * MIN_SAMPLES_IN_A_THIRD).then_some(last <= middle * (1.0 + TOLERANCE))
    }
}

#[cfg(test)]
mod tests {
    use super::Series;

    #[test]
    fn leak_is_caught_and_a_sawtooth_or_a_warm_up_is_not() {
        let is_flat = |size: fn(f64) -> f64| Series((0..60).map(f64::from).map(size).collect()).is_flat();
        assert_eq!(is_flat(|time| 20.0 + time / 5.0), Some(false));
        assert_eq!(is_flat(|time| 20.0 + 5.0 * (time % 4.0)), Some(true));
        assert_eq!(is_flat(|time| time.min(20.0)), Some(true));
        assert_eq!(Series(vec![1.0; 5]).is_flat(), None);
    }
}

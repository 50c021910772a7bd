//! The limit on a search's work.

/// The steps that a search has left. Work is paid for before it is done.
pub(super) struct Budget(u32);

impl Budget {
    pub fn new(steps: u32) -> Budget {
        Budget(steps)
    }

    pub fn left(&self) -> u32 {
        self.0
    }

    /// Spends `steps`. If too few are left, spends nothing and returns false.
    #[inline]
    pub fn spend(&mut self, steps: u32) -> bool {
        self.0.checked_sub(steps).map(|left| self.0 = left).is_some()
    }

    /// Runs `work` with a budget of `eighths` / 8 of the remaining steps.
    pub fn with_eighths<T>(&mut self, eighths: u32, work: impl FnOnce(&mut Budget) -> T) -> T {
        let kept = self.0 / 8 * (8 - eighths);
        self.0 -= kept;
        let result = work(self);
        self.0 += kept;
        result
    }
}

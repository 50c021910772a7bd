/// The steps that a search has left. Work is paid for before it is done.
pub(super) struct Budget(u32);

impl Budget {
    pub fn new(steps: u32) -> Budget {
        Budget(steps)
    }

    pub fn left(&self) -> u32 {
        self.0
    }

    /// Takes nothing, and returns false, if there are too few.
    #[inline]
    pub fn pay(&mut self, steps: u32) -> bool {
        self.0.checked_sub(steps).map(|left| self.0 = left).is_some()
    }

    /// Lets `work` spend up to so many eighths of what is left.
    pub fn with_eighths<T>(&mut self, eighths: u32, work: impl FnOnce(&mut Budget) -> T) -> T {
        let kept = self.0 / 8 * (8 - eighths);
        self.0 -= kept;
        let result = work(self);
        self.0 += kept;
        result
    }
}

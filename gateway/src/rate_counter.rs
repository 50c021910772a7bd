//! Counts what one client does in each second, for rate limits.

/// A counter that resets every second.
#[derive(Default)]
pub struct RateCounter {
    second: u64,
    count: u32,
}

impl RateCounter {
    /// Adds `amount`, and returns the total for `second`, which is the caller's clock in whole seconds.
    pub fn add(&mut self, second: u64, amount: u32) -> u32 {
        let before = if second == self.second { self.count } else { 0 };
        *self = RateCounter { second, count: before.saturating_add(amount) };
        self.count
    }
}

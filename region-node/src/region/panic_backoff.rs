//! How long a region that has panicked stays down.

use std::any::Any;

use throng_spatial::Tick;

use crate::effects::Context;

const FIRST_WAIT_S: f32 = 2.0;
const LONGEST_WAIT_S: f32 = 60.0;
/// The backoff resets after this long without a panic.
const RESET_AFTER_S: f32 = 300.0;

/// Doubles the wait after each consecutive panic, because the cause may be in the log and so return with each restart.
#[derive(Clone, Copy, Default)]
pub struct PanicBackoff {
    next_wait_s: f32,
    reset_at: Tick,
}

impl PanicBackoff {
    /// Records a panic, and returns how many seconds to wait. The first panic has no wait.
    pub fn add(&mut self, cx: &Context) -> f32 {
        let wait_s = if cx.now < self.reset_at { self.next_wait_s } else { 0.0 };
        self.next_wait_s = (2.0 * wait_s).clamp(FIRST_WAIT_S, LONGEST_WAIT_S);
        self.reset_at = cx.after(RESET_AFTER_S);
        wait_s
    }
}

pub fn message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or_default()
}

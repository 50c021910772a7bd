//! How long a region that has panicked stays down.

use std::any::Any;

use throng_spatial::Tick;

use crate::effects::Context;

const FIRST_WAIT_S: f32 = 2.0;
const LONGEST_WAIT_S: f32 = 60.0;
/// A panic after this long without one counts as a first.
const FORGIVEN_AFTER_S: f32 = 300.0;

/// The cause may be in the log, and so come back with each restart. Each panic in a row therefore waits twice as long.
#[derive(Clone, Copy, Default)]
pub struct Panics {
    next_wait_s: f32,
    forgiven_at: Tick,
}

impl Panics {
    /// Counts one, and returns how many seconds to wait. The first waits none.
    pub fn add(&mut self, cx: &Context) -> f32 {
        let wait_s = if cx.now < self.forgiven_at { self.next_wait_s } else { 0.0 };
        self.next_wait_s = (2.0 * wait_s).clamp(FIRST_WAIT_S, LONGEST_WAIT_S);
        self.forgiven_at = cx.after(FORGIVEN_AFTER_S);
        wait_s
    }
}

pub fn message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or_default()
}

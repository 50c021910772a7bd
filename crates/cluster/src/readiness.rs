use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

/// The least time between two log lines about the same trouble.
pub(crate) const REMINDER_INTERVAL: Duration = Duration::from_secs(5);

/// Whether a service can do its job and, if not, what it waits for. Clones share one state.
#[derive(Clone)]
pub struct Readiness(Arc<Mutex<Option<Wait>>>);

struct Wait {
    what: String,
    logged_at: Instant,
}

impl Wait {
    fn new(what: impl Into<String>) -> Wait {
        Wait { what: what.into(), logged_at: Instant::now() }
    }

    fn start_up() -> Wait {
        Wait::new("start-up")
    }
}

impl Default for Readiness {
    fn default() -> Readiness {
        Readiness(Arc::new(Mutex::new(Some(Wait::start_up()))))
    }
}

impl Readiness {
    /// Call on every retry: it logs when `what` changes, and otherwise at most every 5 s.
    pub fn waiting_for(&self, what: impl Into<String>) {
        let what = what.into();
        let mut state = lock(&self.0);
        if state
            .as_ref()
            .is_some_and(|wait| wait.what == what && wait.logged_at.elapsed() < REMINDER_INTERVAL)
        {
            return;
        }
        *state = Some(Wait::new(&what));
        drop(state);
        tracing::info!("waiting for {what}");
    }

    pub fn ready(&self) {
        *lock(&self.0) = None;
    }

    pub fn is_ready(&self) -> bool {
        lock(&self.0).is_none()
    }

    /// One wait is over, but only the service knows whether it was the last.
    pub(crate) fn resume_start_up(&self) {
        *lock(&self.0) = Some(Wait::start_up());
    }

    /// `None` once it is ready.
    pub fn awaited(&self) -> Option<String> {
        lock(&self.0).as_ref().map(|wait| wait.what.clone())
    }
}

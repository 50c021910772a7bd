use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

/// The least time between two log lines about the same trouble.
pub(crate) const REMINDER_INTERVAL: Duration = Duration::from_secs(5);

/// Whether a service can do its job and, if not, what it waits for. Clones share one state.
#[derive(Clone)]
pub struct Readiness(Arc<Mutex<State>>);

enum State {
    Waiting {
        what: String,
        logged_at: Instant,
    },
    /// It could do its job, but another is doing it.
    Standby,
    Ready,
}

impl State {
    fn waiting_for(what: impl Into<String>) -> State {
        State::Waiting { what: what.into(), logged_at: Instant::now() }
    }

    fn start_up() -> State {
        State::waiting_for("start-up")
    }
}

impl Default for Readiness {
    fn default() -> Readiness {
        Readiness(Arc::new(Mutex::new(State::start_up())))
    }
}

impl Readiness {
    /// Call on every retry: it logs when `what` changes, and otherwise at most every 5 s.
    pub fn waiting_for(&self, what: impl Into<String>) {
        let what = what.into();
        let mut state = lock(&self.0);
        if matches!(&*state, State::Waiting { what: before, logged_at }
            if *before == what && logged_at.elapsed() < REMINDER_INTERVAL)
        {
            return;
        }
        *state = State::waiting_for(&what);
        drop(state);
        tracing::info!("waiting for {what}");
    }

    pub fn ready(&self) {
        *lock(&self.0) = State::Ready;
    }

    /// A standby counts as ready, or an orchestrator would never finish rolling one out.
    pub fn stand_by(&self) {
        *lock(&self.0) = State::Standby;
    }

    pub fn is_ready(&self) -> bool {
        !matches!(*lock(&self.0), State::Waiting { .. })
    }

    pub(crate) fn is_standby(&self) -> bool {
        matches!(*lock(&self.0), State::Standby)
    }

    /// One wait is over, but only the service knows whether it was the last.
    pub(crate) fn resume_start_up(&self) {
        *lock(&self.0) = State::start_up();
    }

    /// `None` once it is ready.
    pub fn awaited(&self) -> Option<String> {
        match &*lock(&self.0) {
            State::Waiting { what, .. } => Some(what.clone()),
            State::Standby | State::Ready => None,
        }
    }
}

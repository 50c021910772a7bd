//! The state behind `/readyz`.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

/// The minimum time between two log lines about the same problem.
pub(crate) const REMINDER_INTERVAL: Duration = Duration::from_secs(5);

/// Whether a service can do its job and, if not, what it waits for. Clones share one state.
#[derive(Clone)]
pub struct Readiness(Arc<Mutex<State>>);

enum State {
    Waiting {
        what: String,
        logged_at: Instant,
    },
    /// The service is able to work, but another instance is the leader.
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

    /// Marks the service as a standby. A standby counts as ready, or an orchestrator's rollout would never finish.
    pub fn stand_by(&self) {
        *lock(&self.0) = State::Standby;
    }

    pub fn is_ready(&self) -> bool {
        !matches!(*lock(&self.0), State::Waiting { .. })
    }

    pub(crate) fn is_standby(&self) -> bool {
        matches!(*lock(&self.0), State::Standby)
    }

    /// Goes back to waiting for start-up after one wait has ended. Only the service knows when it is ready.
    pub(crate) fn resume_start_up(&self) {
        *lock(&self.0) = State::start_up();
    }

    /// What the service is waiting for, or `None` if it is ready.
    pub fn awaited(&self) -> Option<String> {
        match &*lock(&self.0) {
            State::Waiting { what, .. } => Some(what.clone()),
            State::Standby | State::Ready => None,
        }
    }
}

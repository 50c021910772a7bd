//! The state behind a `ThrongServer` handle.

use std::sync::{Mutex, MutexGuard};

use throng_server::{Error, Event, GameServer};

use crate::ThrongResult;
use crate::boundary::Failure;
use crate::memory::check_pointer;

/// A game server's connection to a cluster.
pub struct ThrongServer {
    state: Mutex<State>,
}

pub(super) struct State {
    pub server: GameServer,
    /// What the last poll gave.
    pub event: Option<Event>,
}

impl ThrongServer {
    pub(super) fn new(server: GameServer) -> ThrongServer {
        ThrongServer { state: Mutex::new(State { server, event: None }) }
    }
}

impl State {
    pub fn event(&self) -> Result<&Event, Failure> {
        self.event.as_ref().ok_or_else(|| ThrongResult::NotFound.because("the last poll gave no event"))
    }
}

/// # Safety
///
/// `server` is null, or came from `throng_server_start` and is not destroyed while the result is in use.
pub(super) unsafe fn lock<'a>(server: *const ThrongServer) -> Result<MutexGuard<'a, State>, Failure> {
    check_pointer(server, "server")?;
    // SAFETY: it is not null, so it is a live server. Only shared references to one are ever made.
    unsafe { &*server }.state.lock().map_err(|_| {
        ThrongResult::Panic.because("an earlier call on this server panicked, so it can only be destroyed")
    })
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let result = match error {
            Error::Full(_) => ThrongResult::Busy,
            Error::NotConnected => ThrongResult::NotConnected,
            Error::Thread(_) => ThrongResult::System,
            _ => ThrongResult::InvalidArgument,
        };
        result.because(error.to_string())
    }
}

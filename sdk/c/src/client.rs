//! What a handle points to.

use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use throng_client::{EntityId, Input, NpcId};

use crate::boundary::Failure;
use crate::connection::{Closure, Connection};
use crate::mirror::Mirror;
use crate::{ThrongFrame, ThrongResult, ThrongState};

/// The Rust client queues no more, so this only keeps a flood from holding an update up.
const MAX_EVENTS_TAKEN: usize = 4097;

/// One connection to a gateway.
pub struct ThrongClient {
    connection: Connection,
    state: RwLock<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub mirror: Mirror,
    /// Set before the login was accepted.
    early_input: Option<Input>,
}

impl ThrongClient {
    pub(crate) fn new(connection: Connection) -> ThrongClient {
        ThrongClient { connection, state: RwLock::default() }
    }

    pub(crate) fn leave(self) {
        self.connection.leave();
    }

    pub(crate) fn read(&self) -> Result<RwLockReadGuard<'_, State>, Failure> {
        self.state.read().map_err(poisoned)
    }

    pub(crate) fn write(&self) -> Result<RwLockWriteGuard<'_, State>, Failure> {
        self.state.write().map_err(poisoned)
    }

    pub(crate) fn update(&self) -> Result<ThrongFrame, Failure> {
        let State { mirror, early_input } = &mut *self.write()?;
        mirror.forget_events();
        match &mut *self.connection.outcome() {
            _ if mirror.closure.is_some() => {}
            None => {}
            Some(Err(closure)) => mirror.close(closure.clone()),
            Some(Ok(client)) => {
                early_input.take().map_or(Ok(()), |input| client.set_input(input)).map_err(invalid)?;
                // Read first, so that nothing that came before the close is missed.
                let closure = client.disconnect_reason().map(Closure::from);
                let events = std::iter::from_fn(|| client.poll_event()).take(MAX_EVENTS_TAKEN).collect();
                let now_us = client.now_us();
                mirror.follow(&client.session(), now_us, events);
                if let Some(closure) = closure {
                    mirror.close(closure);
                }
            }
        }
        Ok(mirror.frame())
    }

    pub(crate) fn set_input(&self, input: Input) -> Result<(), Failure> {
        let mut state = self.write()?;
        state.early_input = None;
        match &*self.connection.outcome() {
            Some(Ok(client)) => client.set_input(input).map_err(invalid)?,
            _ => state.early_input = Some(input),
        }
        Ok(())
    }

    pub(crate) fn request_replan(&self, npc: NpcId) -> Result<(), Failure> {
        let mirror = &self.read()?.mirror;
        let mut outcome = self.connection.outcome();
        let (Some(Ok(client)), ThrongState::Connected) = (&mut *outcome, mirror.frame().state) else {
            return Err(ThrongResult::NotConnected.because("the client is not connected"));
        };
        if client.request_replan(npc) {
            Ok(())
        } else if client.view().get(EntityId::Npc(npc)).is_some() {
            Err(ThrongResult::Busy.because("five requests to replan are still unsent"))
        } else {
            Err(ThrongResult::NotFound.because(format!("NPC {npc} is not in view")))
        }
    }
}

fn invalid(error: impl ToString) -> Failure {
    ThrongResult::InvalidArgument.because(error.to_string())
}

fn poisoned<T>(_: T) -> Failure {
    ThrongResult::Panic.because("an earlier call on this client panicked, so it can only be destroyed")
}

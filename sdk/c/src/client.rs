//! What a handle points to.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use throng_client::{EntityId, Input, NpcId};

use crate::boundary::Failure;
use crate::connection::{Closure, Connection, Destination};
use crate::mirror::Mirror;
use crate::{ThrongFrame, ThrongResult, ThrongState};

/// The Rust client queues no more, so this only keeps a flood from holding an update up.
const MAX_EVENTS_TAKEN: usize = 4097;

/// One player's connection to a gateway.
pub struct ThrongClient {
    state: RwLock<State>,
}

pub(crate) struct State {
    pub mirror: Mirror,
    connection: Connection,
    /// The mirror still shows the connection before this one.
    is_replaced: bool,
    /// The latest, for a connection whose login has yet to be accepted.
    input: Input,
}

impl ThrongClient {
    pub(crate) fn new(connection: Connection) -> ThrongClient {
        let state =
            State { mirror: Mirror::default(), connection, is_replaced: false, input: Input::default() };
        ThrongClient { state: RwLock::new(state) }
    }

    pub(crate) fn leave(self) {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).connection.leave();
    }

    pub(crate) fn reconnect(&self, destination: Destination, ticket: String) -> Result<(), Failure> {
        let state = &mut *self.write()?;
        std::mem::replace(&mut state.connection, Connection::start(destination, ticket)?).leave();
        state.is_replaced = true;
        Ok(())
    }

    pub(crate) fn read(&self) -> Result<RwLockReadGuard<'_, State>, Failure> {
        self.state.read().map_err(poisoned)
    }

    pub(crate) fn write(&self) -> Result<RwLockWriteGuard<'_, State>, Failure> {
        self.state.write().map_err(poisoned)
    }

    pub(crate) fn update(&self) -> Result<ThrongFrame, Failure> {
        let State { mirror, connection, is_replaced, input } = &mut *self.write()?;
        mirror.forget_events();
        match &mut *connection.outcome() {
            // A frame to itself, so that the old entities' names are never looked up in the new tables.
            _ if std::mem::take(is_replaced) => mirror.start_over(),
            _ if mirror.closure.is_some() => {}
            None => {}
            Some(Err(closure)) => mirror.close(closure.clone()),
            Some(Ok(client)) => {
                if mirror.frame().state == ThrongState::Connecting {
                    client.set_input(input.clone()).map_err(invalid)?;
                }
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
        if let Some(Ok(client)) = &*state.connection.outcome() {
            client.set_input(input.clone()).map_err(invalid)?;
        }
        state.input = input;
        Ok(())
    }

    pub(crate) fn request_replan(&self, npc: NpcId) -> Result<(), Failure> {
        let State { mirror, connection, .. } = &*self.read()?;
        let mut outcome = connection.outcome();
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

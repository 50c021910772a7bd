//! The state behind a `ThrongClient` handle.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use throng_client::{EntityId, Input, NpcId};

use crate::boundary::Failure;
use crate::connection::{CloseInfo, Connection, Destination};
use crate::frame_copy::FrameCopy;
use crate::{ThrongFrame, ThrongResult, ThrongState};

/// The most events that one update takes. The Rust client queues no more, so this only keeps a flood from stalling an
/// update.
const MAX_EVENTS_TAKEN: usize = 4097;

/// One player's connection to a gateway.
pub struct ThrongClient {
    state: RwLock<State>,
}

pub(crate) struct State {
    pub frame_copy: FrameCopy,
    connection: Connection,
    /// Set by a reconnect, while the frame copy still shows the previous connection.
    is_replaced: bool,
    /// The latest input, kept to be applied when a new connection's login is accepted.
    input: Input,
}

impl ThrongClient {
    pub(crate) fn new(connection: Connection) -> ThrongClient {
        let state = State {
            frame_copy: FrameCopy::default(),
            connection,
            is_replaced: false,
            input: Input::default(),
        };
        ThrongClient { state: RwLock::new(state) }
    }

    pub(crate) fn shut_down(self) {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).connection.shut_down();
    }

    pub(crate) fn reconnect(&self, destination: Destination, ticket: String) -> Result<(), Failure> {
        let state = &mut *self.write()?;
        std::mem::replace(&mut state.connection, Connection::start(destination, ticket)?).shut_down();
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
        let State { frame_copy, connection, is_replaced, input } = &mut *self.write()?;
        frame_copy.clear_events();
        match &mut *connection.outcome() {
            // The reset gets its own frame, so that the old entities' names are never looked up in the new tables.
            _ if std::mem::take(is_replaced) => frame_copy.reset(),
            _ if frame_copy.close_info.is_some() => {}
            None => {}
            Some(Err(close_info)) => frame_copy.close(close_info.clone()),
            Some(Ok(client)) => {
                if frame_copy.frame().state == ThrongState::Connecting {
                    client.set_input(input.clone()).map_err(invalid)?;
                }
                // Read the close reason before the events, so that no event from before the close is missed.
                let close_info = client.disconnect_reason().map(CloseInfo::from);
                let events = std::iter::from_fn(|| client.poll_event()).take(MAX_EVENTS_TAKEN).collect();
                let now_us = client.now_us();
                frame_copy.update_from(&client.session(), now_us, events);
                if let Some(close_info) = close_info {
                    frame_copy.close(close_info);
                }
            }
        }
        Ok(frame_copy.frame())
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
        let State { frame_copy, connection, .. } = &*self.read()?;
        let mut outcome = connection.outcome();
        let (Some(Ok(client)), ThrongState::Connected) = (&mut *outcome, frame_copy.frame().state) else {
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

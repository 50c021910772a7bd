//! `Client`, the handle that a game loop calls.

use std::ops::Deref;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use quinn::Endpoint;
use throng_spatial::NpcId;
use throng_wire::{CloseCode, Input, Welcome};

use crate::io_task::{IoTask, SharedSession};
use crate::{
    ConnectError, Connector, Disconnect, Event, GatewayAddress, InputError, Session, Stats, View, WorldTime,
};

const GOODBYE_WAIT: Duration = Duration::from_millis(500);

/// A connection to a gateway, driven by a task on the tokio runtime that created it.
///
/// Only connecting and closing are `async`. A game loop may call the other methods from any thread. Dropping the
/// client closes the connection, but only [`close`](Self::close) waits for the gateway to be notified.
#[derive(Debug)]
pub struct Client {
    shared: Arc<SharedSession>,
    endpoint: Endpoint,
    welcome: Welcome,
}

impl Client {
    /// Connects and logs in. A ticket works once, so get a new one before trying again.
    ///
    /// It gives up after 5 s of silence from each of the gateway's addresses, or 10 s with no answer to the login.
    pub async fn connect(gateway: &GatewayAddress, ticket: &str) -> Result<Client, ConnectError> {
        Connector::default().connect(gateway, ticket).await
    }

    pub(crate) fn start(endpoint: Endpoint, io_task: IoTask, welcome: Welcome) -> Client {
        let shared = io_task.shared.clone();
        tokio::spawn(io_task.run());
        Client { shared, endpoint, welcome }
    }

    pub(crate) fn shared(&self) -> Arc<SharedSession> {
        self.shared.clone()
    }

    /// What the gateway answered to the login. A push can add names after that: [`archetype_name`],
    /// [`action_name`] and [`fact_name`] have those too.
    ///
    /// [`archetype_name`]: Self::archetype_name
    /// [`action_name`]: Self::action_name
    /// [`fact_name`]: Self::fact_name
    pub fn welcome(&self) -> &Welcome {
        &self.welcome
    }

    /// The name that an NPC's [`Vitals::archetype`](crate::Vitals::archetype) stands for. It never changes.
    pub fn archetype_name(&self, index: u16) -> Option<String> {
        self.shared.session().welcome()?.archetypes.get(usize::from(index)).cloned()
    }

    /// The name that an NPC's [`Action::index`](crate::Action::index) stands for. It never changes.
    pub fn action_name(&self, index: u16) -> Option<String> {
        self.shared.session().welcome()?.actions.get(usize::from(index)).cloned()
    }

    /// The name that a [`Fact::index`](crate::Fact::index) stands for. It never changes.
    pub fn fact_name(&self, index: u16) -> Option<String> {
        self.shared.session().welcome()?.facts.get(usize::from(index)).cloned()
    }

    /// As [`Session::set_input`].
    pub fn set_input(&self, input: Input) -> Result<(), InputError> {
        let mut session = self.shared.session();
        let due_us = session.next_timeout_us();
        session.set_input(input)?;
        if session.next_timeout_us() < due_us {
            self.shared.has_more_to_send.notify_one();
        }
        Ok(())
    }

    /// As [`Session::request_replan`].
    pub fn request_replan(&self, npc: NpcId) -> bool {
        let is_queued = self.shared.session().request_replan(npc);
        if is_queued {
            self.shared.has_more_to_send.notify_one();
        }
        is_queued
    }

    /// As [`Session::poll_event`].
    pub fn poll_event(&self) -> Option<Event> {
        self.shared.session().poll_event()
    }

    /// The entities near the player. Nothing is received while the returned guard is held, so drop it within the
    /// frame and before any `await`.
    ///
    /// It borrows the client mutably so that a second call, which would deadlock, does not compile.
    pub fn view(&mut self) -> impl Deref<Target = View> {
        ViewGuard(self.shared.session())
    }

    /// The underlying [`Session`], for code that is written against one. Drop the guard as for [`view`](Self::view).
    pub fn session(&mut self) -> impl Deref<Target = Session> {
        self.shared.session()
    }

    /// The current time on the local clock that [`session`](Self::session) uses.
    pub fn now_us(&self) -> u64 {
        self.shared.now_us()
    }

    /// As [`Session::world_time`], now.
    pub fn world_time(&self) -> WorldTime {
        self.shared.session().world_time(self.now_us())
    }

    /// As [`Session::render_time`], now.
    pub fn render_time(&self) -> WorldTime {
        self.shared.session().render_time(self.now_us())
    }

    /// Totals so far.
    pub fn stats(&self) -> Stats {
        self.shared.session().stats()
    }

    /// Why the connection ended, or `None` while it lasts. The view and the unpolled events outlive it.
    pub fn disconnect_reason(&self) -> Option<&Disconnect> {
        self.shared.disconnect.get()
    }

    /// Closes the connection, and waits up to half a second for the close to be sent.
    pub async fn close(self) {
        let endpoint = self.endpoint.clone();
        drop(self);
        // A shared socket may never become idle, so a timeout is not a failure.
        let _ = tokio::time::timeout(GOODBYE_WAIT, endpoint.wait_idle()).await;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.shared.close(CloseCode::Goodbye, "goodbye");
    }
}

struct ViewGuard<'a>(MutexGuard<'a, Session>);

impl Deref for ViewGuard<'_> {
    type Target = View;

    fn deref(&self) -> &View {
        self.0.view()
    }
}

use std::ops::Deref;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use quinn::Endpoint;
use throng_spatial::NpcId;
use throng_wire::{CloseCode, Input, Welcome};

use crate::ferry::{Ferry, Link};
use crate::{
    ConnectError, Connector, Disconnect, Event, GatewayAddress, InputError, Session, Stats, View, WorldTime,
};

const GOODBYE_WAIT: Duration = Duration::from_millis(500);

/// A connection to a gateway, kept up by a task on the tokio runtime that made it.
///
/// Only connecting and closing are `async`. A game loop may call the rest from any thread.
/// Dropping it closes the connection, but only [`close`](Self::close) waits for the gateway to be told.
#[derive(Debug)]
pub struct Client {
    link: Arc<Link>,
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

    pub(crate) fn start(endpoint: Endpoint, ferry: Ferry, welcome: Welcome) -> Client {
        let link = ferry.link.clone();
        tokio::spawn(ferry.run());
        Client { link, endpoint, welcome }
    }

    pub(crate) fn link(&self) -> Arc<Link> {
        self.link.clone()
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
        self.link.session().welcome()?.archetypes.get(usize::from(index)).cloned()
    }

    /// The name that an NPC's [`Action::index`](crate::Action::index) stands for. It never changes.
    pub fn action_name(&self, index: u16) -> Option<String> {
        self.link.session().welcome()?.actions.get(usize::from(index)).cloned()
    }

    /// The name that a [`Fact::index`](crate::Fact::index) stands for. It never changes.
    pub fn fact_name(&self, index: u16) -> Option<String> {
        self.link.session().welcome()?.facts.get(usize::from(index)).cloned()
    }

    /// As [`Session::set_input`].
    pub fn set_input(&self, input: Input) -> Result<(), InputError> {
        let mut session = self.link.session();
        let due_us = session.next_timeout_us();
        session.set_input(input)?;
        if session.next_timeout_us() < due_us {
            self.link.has_more_to_send.notify_one();
        }
        Ok(())
    }

    /// As [`Session::request_replan`].
    pub fn request_replan(&self, npc: NpcId) -> bool {
        let is_taken = self.link.session().request_replan(npc);
        if is_taken {
            self.link.has_more_to_send.notify_one();
        }
        is_taken
    }

    /// As [`Session::poll_event`].
    pub fn poll_event(&self) -> Option<Event> {
        self.link.session().poll_event()
    }

    /// The entities near the player. Nothing is received while this is held, so let it go within the frame and
    /// before any `await`.
    ///
    /// It borrows the client mutably so that a second call, which would deadlock, does not compile.
    pub fn view(&mut self) -> impl Deref<Target = View> {
        ViewGuard(self.link.session())
    }

    /// The core, for code that is written against a [`Session`]. It is held as [`view`](Self::view) is.
    pub fn session(&mut self) -> impl Deref<Target = Session> {
        self.link.session()
    }

    /// The present, on the clock that [`session`](Self::session) is told.
    pub fn now_us(&self) -> u64 {
        self.link.now_us()
    }

    /// As [`Session::world_time`], now.
    pub fn world_time(&self) -> WorldTime {
        self.link.session().world_time(self.now_us())
    }

    /// As [`Session::render_time`], now.
    pub fn render_time(&self) -> WorldTime {
        self.link.session().render_time(self.now_us())
    }

    /// Totals so far.
    pub fn stats(&self) -> Stats {
        self.link.session().stats()
    }

    /// Why the connection ended, or `None` while it lasts. The view and the unpolled events outlive it.
    pub fn disconnect_reason(&self) -> Option<&Disconnect> {
        self.link.disconnect.get()
    }

    /// Says goodbye, and waits up to half a second for that to go out.
    pub async fn close(self) {
        let endpoint = self.endpoint.clone();
        drop(self);
        // A shared socket may never fall idle, so running out of time is no failure.
        let _ = tokio::time::timeout(GOODBYE_WAIT, endpoint.wait_idle()).await;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.link.close(CloseCode::Goodbye, "goodbye");
    }
}

struct ViewGuard<'a>(MutexGuard<'a, Session>);

impl Deref for ViewGuard<'_> {
    type Target = View;

    fn deref(&self) -> &View {
        self.0.view()
    }
}

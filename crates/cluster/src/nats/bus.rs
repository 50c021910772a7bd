//! The bus on core NATS.

use std::time::Instant;

use async_nats::Client;
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::layout::Layout;
use super::{NOT_CONNECTED, TIMEOUT, is_connected};
use crate::bus::{check_message, check_subject};
use crate::{Bus, BusError};

pub(super) struct NatsBus {
    client: Client,
    layout: Layout,
    /// The server has handled everything that this client sent before this instant.
    handled_until: Mutex<Instant>,
}

impl NatsBus {
    pub fn new(client: Client, layout: Layout) -> NatsBus {
        NatsBus { client, layout, handled_until: Mutex::new(Instant::now()) }
    }

    /// Returns once the server has handled everything sent so far. The client's `flush` only writes to the socket.
    ///
    /// Callers that wait together share one round trip, since a node may subscribe for thousands of regions at once.
    async fn round_trip(&self) -> Option<()> {
        let called_at = Instant::now();
        let mut handled_until = self.handled_until.lock().await;
        if called_at < *handled_until {
            return Some(());
        }
        let sent_at = Instant::now();
        let inbox = self.client.new_inbox();
        let mut echo = self.client.subscribe(inbox.clone()).await.ok()?;
        self.client.publish(inbox, Bytes::new()).await.ok()?;
        echo.next().await?;
        *handled_until = sent_at;
        Some(())
    }
}

#[async_trait]
impl Bus for NatsBus {
    async fn publish(&self, subject: &str, payload: Bytes) -> Result<(), BusError> {
        check_message(subject, &payload)?;
        if !self.is_connected() {
            return Err(unavailable(NOT_CONNECTED));
        }
        let queued = timeout(TIMEOUT, self.client.publish(self.layout.bus_subject(subject), payload)).await;
        queued.map_err(unavailable)?.map_err(unavailable)
    }

    async fn subscribe(&self, subject: &str) -> Result<BoxStream<'static, Bytes>, BusError> {
        check_subject(subject)?;
        let queued = timeout(TIMEOUT, self.client.subscribe(self.layout.bus_subject(subject))).await;
        let messages = queued.map_err(unavailable)?.map_err(unavailable)?;
        // Wait until the server has the subscription, so that messages published from now on are received. If the
        // wait fails the subscription still exists, and takes effect on reconnecting.
        if self.is_connected() {
            let _ = timeout(TIMEOUT, self.round_trip()).await;
        }
        Ok(messages.map(|message| message.payload).boxed())
    }

    fn is_connected(&self) -> bool {
        is_connected(&self.client)
    }
}

fn unavailable(cause: impl ToString) -> BusError {
    BusError::Unavailable(cause.to_string())
}

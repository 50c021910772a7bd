//! Connects to NATS, with retries.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use async_nats::{Client, ConnectError, ConnectErrorKind, Event, ServerError, jetstream};

use super::TIMEOUT;
use super::address::{Address, NatsAccess};
use super::bus::NatsBus;
use super::failure::Failure;
use super::layout::Layout;
use super::provision::{Provision, check_server, open_streams};
use super::store::NatsStore;
use crate::bus::SUBSCRIPTION_QUEUE;
use crate::readiness::REMINDER_INTERVAL;
use crate::tls::explain_failure;
use crate::{Backend, Readiness, lock};

const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// The client reconnects after the server has been silent for three of these intervals.
const PING_INTERVAL: Duration = Duration::from_secs(2);
/// JetStream's own limit.
const MAX_REPLICAS: usize = 5;

pub(crate) async fn connect_or_wait(
    access: &NatsAccess,
    replicas: Option<usize>,
    readiness: &Readiness,
) -> anyhow::Result<Backend> {
    if let Some(replicas) = replicas {
        let is_possible = (1..=MAX_REPLICAS).contains(&replicas);
        ensure!(is_possible, "NATS keeps 1 to {MAX_REPLICAS} replicas, not {replicas}");
    }
    let (address, layout) = (Address::new(access)?, Layout::new(access.cluster.as_ref()));
    let mut reported_at: Option<Instant> = None;
    loop {
        match open(&address, &layout, Provision::Create { replicas }).await {
            Ok(backend) => {
                tracing::info!(%address, "connected to NATS");
                if reported_at.is_some() {
                    readiness.resume_start_up();
                }
                return Ok(backend);
            }
            Err(Failure::Fatal(cause)) => bail!("cannot use NATS at {address}: {cause}"),
            // Log at most once per interval: with several servers the cause can differ on every attempt, and
            // `Readiness` logs each change.
            Err(Failure::Transient(_)) if reported_at.is_some_and(|at| at.elapsed() < REMINDER_INTERVAL) => {}
            Err(Failure::Transient(cause)) => {
                readiness.waiting_for(format!("NATS at {address}: {cause}"));
                reported_at = Some(Instant::now());
            }
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

pub(crate) async fn connect_to_existing(access: &NatsAccess) -> anyhow::Result<Backend> {
    let (address, layout) = (Address::new(access)?, Layout::new(access.cluster.as_ref()));
    open(&address, &layout, Provision::Nothing).await.map_err(|failure| match failure {
        Failure::Transient(cause) => anyhow!("cannot reach NATS at {address}: {cause}"),
        Failure::Fatal(cause) => anyhow!("cannot use NATS at {address}: {cause}"),
    })
}

/// The bus and the store get a connection each, so that frames never queue behind a checkpoint or a replay.
async fn open(address: &Address, layout: &Layout, provision: Provision) -> Result<Backend, Failure> {
    let events = Arc::new(Mutex::new(EventLog::default()));
    let client = dial(address, "store", Arc::clone(&events)).await?;
    check_server(&client)?;
    let mut jetstream = jetstream::new(client);
    jetstream.set_timeout(TIMEOUT);
    // NATS does not answer a request that the user lacks permission for, so the failure looks like a timeout. Report
    // the logged denial instead.
    open_streams(&jetstream, layout, provision).await.map_err(|failure| {
        match lock(&events).denial.take() {
            Some(denial) => Failure::Fatal(format!("{denial}; allow this user that subject")),
            None => failure,
        }
    })?;
    let store = NatsStore::new(jetstream, layout.clone(), provision).await?;
    let bus = NatsBus::new(dial(address, "bus", Arc::default()).await?, layout.clone());
    Ok(Backend { bus: Arc::new(bus), store: Arc::new(store) })
}

async fn dial(
    address: &Address,
    purpose: &'static str,
    events: Arc<Mutex<EventLog>>,
) -> Result<Client, Failure> {
    let options = address
        .options()
        .name(format!("throng {purpose}"))
        .connection_timeout(TIMEOUT)
        .ping_interval(PING_INTERVAL)
        .subscription_capacity(SUBSCRIPTION_QUEUE)
        .reconnect_delay_callback(|attempt| if attempt <= 1 { Duration::ZERO } else { RETRY_INTERVAL })
        .event_callback(move |event| {
            lock(&events).report(purpose, event);
            std::future::ready(())
        });
    options.connect(address.servers.clone()).await.map_err(|error| classify(&error))
}

fn classify(error: &ConnectError) -> Failure {
    if let Some(explanation) = explain_failure(error, "--nats-ca") {
        return Failure::Fatal(explanation);
    }
    match error.kind() {
        ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => Failure::Fatal(
            "it refused the credentials; give them as nats://USER:PASSWORD@HOST:PORT or nats://TOKEN@HOST:PORT, \
             or in the file that --nats-creds names"
                .to_owned(),
        ),
        ConnectErrorKind::ServerParse | ConnectErrorKind::Configuration | ConnectErrorKind::Tls => {
            Failure::Fatal(error.to_string())
        }
        _ => Failure::Transient(error.source().map_or_else(|| error.to_string(), ToString::to_string)),
    }
}

/// Logs what happens to a connection, without a line for every retry or lost message.
#[derive(Default)]
struct EventLog {
    is_lost: bool,
    warned_at: Option<Instant>,
    /// The text of the server's latest permissions violation error.
    denial: Option<String>,
}

impl EventLog {
    fn report(&mut self, connection: &str, event: Event) {
        if let Event::ServerError(ServerError::Other(text)) = &event
            && text.to_lowercase().contains("permissions violation")
        {
            self.denial = Some(text.clone());
        }
        match event {
            Event::Disconnected => {
                self.is_lost = true;
                tracing::warn!(connection, "lost NATS; reconnecting");
            }
            Event::Connected if self.is_lost => {
                self.is_lost = false;
                tracing::info!(connection, "reconnected to NATS");
            }
            Event::SlowConsumer(_) | Event::ServerError(_)
                if self.warned_at.is_none_or(|at| at.elapsed() >= REMINDER_INTERVAL) =>
            {
                self.warned_at = Some(Instant::now());
                tracing::warn!(connection, "NATS: {event}");
            }
            _ => {}
        }
    }
}

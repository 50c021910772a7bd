//! Reaching NATS, and telling what is worth waiting for from what an operator must put right.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use async_nats::jetstream::context::{CreateStreamErrorKind, GetStreamErrorKind};
use async_nats::jetstream::stream::{Config, Stream};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, ConnectError, ConnectErrorKind, Event};

use super::address::{Address, NatsAccess};
use super::bus::NatsBus;
use super::store::NatsStore;
use super::version::check_version;
use super::{TIMEOUT, layout, replay};
use crate::bus::SUBSCRIPTION_QUEUE;
use crate::readiness::REMINDER_INTERVAL;
use crate::tls::explain_failure;
use crate::{Backend, Readiness, lock};

const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// The client gives a silent server three of these before it reconnects.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const MIN_MAX_PAYLOAD_BYTES: usize = 1 << 20;
/// JetStream's own limit.
const MAX_REPLICAS: usize = 5;

enum Failure {
    /// May pass by itself.
    Transient(String),
    /// Says what is wrong and how to cure it.
    Fatal(String),
}

#[derive(Clone, Copy)]
enum IfAbsent {
    Create { replicas: usize },
    Refuse,
}

pub(crate) async fn connect_or_wait(
    access: &NatsAccess,
    replicas: usize,
    readiness: &Readiness,
) -> anyhow::Result<Backend> {
    ensure!(
        (1..=MAX_REPLICAS).contains(&replicas),
        "NATS keeps 1 to {MAX_REPLICAS} replicas, not {replicas}"
    );
    let address = Address::new(access)?;
    let mut reported_at: Option<Instant> = None;
    loop {
        match open(&address, IfAbsent::Create { replicas }).await {
            Ok(backend) => {
                tracing::info!(%address, "connected to NATS");
                if reported_at.is_some() {
                    readiness.resume_start_up();
                }
                return Ok(backend);
            }
            Err(Failure::Fatal(cause)) => bail!("cannot use NATS at {address}: {cause}"),
            // With several servers the cause can differ on every try, and each change would be logged.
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
    let address = Address::new(access)?;
    open(&address, IfAbsent::Refuse).await.map_err(|failure| match failure {
        Failure::Transient(cause) => anyhow!("cannot reach NATS at {address}: {cause}"),
        Failure::Fatal(cause) => anyhow!("cannot use NATS at {address}: {cause}"),
    })
}

/// The bus and the store get a connection each, so that frames never queue behind a checkpoint or a replay.
async fn open(address: &Address, if_absent: IfAbsent) -> Result<Backend, Failure> {
    let client = dial(address, "store", replay::INBOX_QUEUE).await?;
    check_server(&client)?;
    let mut jetstream = jetstream::new(client.clone());
    jetstream.set_timeout(TIMEOUT);
    let logs = open_stream(&jetstream, layout::LOG_STREAM, layout::log_stream, if_absent).await?;
    let bucket = open_stream(&jetstream, layout::BUCKET_STREAM, layout::bucket_stream, if_absent).await?;
    let bus = NatsBus::new(dial(address, "bus", SUBSCRIPTION_QUEUE).await?);
    Ok(Backend { bus: Arc::new(bus), store: Arc::new(NatsStore::new(jetstream, logs, bucket)) })
}

async fn dial(
    address: &Address,
    purpose: &'static str,
    subscription_queue: usize,
) -> Result<Client, Failure> {
    let events = Mutex::new(EventLog::default());
    let options = address
        .options()
        .name(format!("throng {purpose}"))
        .connection_timeout(TIMEOUT)
        .ping_interval(PING_INTERVAL)
        .subscription_capacity(subscription_queue)
        .reconnect_delay_callback(|attempt| if attempt <= 1 { Duration::ZERO } else { RETRY_INTERVAL })
        .event_callback(move |event| {
            lock(&events).report(purpose, event);
            std::future::ready(())
        });
    options.connect(address.servers.clone()).await.map_err(|error| judge(&error))
}

fn judge(error: &ConnectError) -> Failure {
    if let Some(trouble) = explain_failure(error, "--nats-ca") {
        return Failure::Fatal(trouble);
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

fn check_server(client: &Client) -> Result<(), Failure> {
    let server = client.server_info();
    check_fencing(client, 1)?;
    if !server.jetstream {
        return Err(Failure::Fatal("JetStream is off; start nats-server with --jetstream".to_owned()));
    }
    if server.max_payload < MIN_MAX_PAYLOAD_BYTES {
        return Err(Failure::Fatal(format!(
            "its max_payload is {} bytes; set max_payload to 1MB or more in its configuration",
            server.max_payload
        )));
    }
    Ok(())
}

fn check_fencing(client: &Client, replicas: usize) -> Result<(), Failure> {
    check_version(&client.server_info().version, replicas).map_err(|error| Failure::Fatal(error.to_string()))
}

async fn open_stream(
    jetstream: &Context,
    name: &str,
    config: fn(usize) -> Config,
    if_absent: IfAbsent,
) -> Result<Stream, Failure> {
    match jetstream.get_stream(name).await {
        Ok(stream) => {
            check_fencing(&jetstream.client(), stream.cached_info().config.num_replicas)?;
            layout::check_lossless(&stream.cached_info().config).map_err(Failure::Fatal)?;
            return Ok(stream);
        }
        Err(error) => match error.kind() {
            GetStreamErrorKind::JetStream(refusal) if refusal.error_code() == ErrorCode::STREAM_NOT_FOUND => {
            }
            GetStreamErrorKind::JetStream(refusal) => return Err(explain(&refusal)),
            _ => return Err(not_ready(error)),
        },
    }
    let IfAbsent::Create { replicas } = if_absent else {
        return Err(Failure::Fatal(format!("it holds no Throng cluster (there is no stream {name})")));
    };
    check_fencing(&jetstream.client(), replicas)?;
    // Of services that race here with different settings, the loser finds the stream on its next try.
    jetstream.create_stream(config(replicas)).await.map_err(|error| match error.kind() {
        CreateStreamErrorKind::JetStream(refusal) => explain(&refusal),
        _ => not_ready(error),
    })
}

fn explain(refusal: &jetstream::Error) -> Failure {
    let cure = match refusal.error_code() {
        ErrorCode::JETSTREAM_NOT_ENABLED | ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT => {
            "JetStream is off for this account; enable it in the server's configuration"
        }
        ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => {
            "a lone server cannot replicate; ask for 1 replica, or run a NATS cluster"
        }
        _ => return not_ready(refusal),
    };
    Failure::Fatal(cure.to_owned())
}

fn not_ready(cause: impl Error) -> Failure {
    Failure::Transient(format!("JetStream is not ready ({cause})"))
}

/// Logs what happens to a connection, without a line for every retry or lost message.
#[derive(Default)]
struct EventLog {
    is_lost: bool,
    warned_at: Option<Instant>,
}

impl EventLog {
    fn report(&mut self, connection: &str, event: Event) {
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

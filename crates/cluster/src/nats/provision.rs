//! Checks the NATS server's settings, and ensures that a cluster's two streams exist with enough copies.

use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind, GetStreamErrorKind};
use async_nats::jetstream::stream::{Config, Info};
use async_nats::jetstream::{Context, ErrorCode};

use super::failure::Failure;
use super::layout::{Layout, check_lossless};
use super::version::check_version;

const MIN_MAX_PAYLOAD_BYTES: usize = 1 << 20;
/// The fewest copies that survive the loss of a server, and the default when NATS runs as a cluster.
const CLUSTERED_REPLICAS: usize = 3;
const CATCH_UP_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How many times to poll for new copies to catch up. After that they keep catching up while the service starts.
const CATCH_UP_POLLS: usize = 300;

/// What a process may do to the streams.
#[derive(Clone, Copy)]
pub(super) enum Provision {
    /// A service creates a stream that is absent, and adds copies to a stream that has too few.
    Create { replicas: Option<usize> },
    /// A command-line tool uses the streams without changing them.
    Nothing,
}

pub(super) fn check_server(client: &Client) -> Result<(), Failure> {
    check_fencing(client, 1)?;
    if client.server_info().jetstream {
        Ok(())
    } else {
        Err(Failure::Fatal("JetStream is off; start nats-server with --jetstream".to_owned()))
    }
}

pub(super) async fn open_streams(
    jetstream: &Context,
    layout: &Layout,
    provision: Provision,
) -> Result<(), Failure> {
    for config in [layout.log_stream(), layout.bucket_stream()] {
        let found = look_up(jetstream, &config.name).await?;
        check_max_payload(&jetstream.client())?;
        if let Some(stream) = &found {
            check_fencing(&jetstream.client(), copies(stream))?;
            check_lossless(&stream.config).map_err(Failure::Fatal)?;
        }
        match (found, provision) {
            (Some(stream), Provision::Create { replicas }) => add_copies(jetstream, stream, replicas).await?,
            (Some(_), Provision::Nothing) => {}
            (None, Provision::Create { replicas }) => create(jetstream, config, replicas).await?,
            (None, Provision::Nothing) => {
                let name = config.name;
                return Err(Failure::Fatal(format!(
                    "it holds no Throng cluster by this name (there is no stream {name}); check --cluster"
                )));
            }
        }
    }
    Ok(())
}

/// How many servers hold the stream. A standalone server keeps one copy whatever the stream's configuration says.
pub(super) fn copies(stream: &Info) -> usize {
    if is_on_standalone_server(stream) { 1 } else { stream.config.num_replicas }
}

/// A standalone server reports no cluster or, if it is a leaf node, a cluster with the server's own name.
fn is_on_standalone_server(stream: &Info) -> bool {
    stream.cluster.as_ref().is_none_or(|cluster| {
        cluster.name.is_none() || (cluster.name == cluster.leader && cluster.replicas.is_empty())
    })
}

/// Call this only after the server has answered a request, because an account's own limit arrives after the
/// handshake.
fn check_max_payload(client: &Client) -> Result<(), Failure> {
    match client.server_info().max_payload {
        MIN_MAX_PAYLOAD_BYTES.. => Ok(()),
        bytes => Err(Failure::Fatal(format!(
            "its max_payload is {bytes} bytes; set max_payload to 1MB or more, for the server and for the account"
        ))),
    }
}

fn check_fencing(client: &Client, replicas: usize) -> Result<(), Failure> {
    check_version(&client.server_info().version, replicas).map_err(|error| Failure::Fatal(error.to_string()))
}

async fn look_up(jetstream: &Context, name: &str) -> Result<Option<Info>, Failure> {
    match jetstream.get_stream(name).await {
        Ok(stream) => Ok(Some(stream.cached_info().clone())),
        Err(error) => match error.kind() {
            GetStreamErrorKind::JetStream(refusal) if refusal.error_code() == ErrorCode::STREAM_NOT_FOUND => {
                Ok(None)
            }
            GetStreamErrorKind::JetStream(refusal) => Err(Failure::from_jetstream(&refusal, name)),
            _ => Err(Failure::not_ready(error)),
        },
    }
}

/// Creates a stream. If two services race with different settings, the loser finds the stream on its next attempt.
async fn create(jetstream: &Context, config: Config, replicas: Option<usize>) -> Result<(), Failure> {
    let client = jetstream.client();
    // A clustered server reports its cluster's name even before the other servers have started.
    let by_default = if client.server_info().cluster.is_some() { CLUSTERED_REPLICAS } else { 1 };
    let num_replicas = replicas.unwrap_or(by_default);
    check_fencing(&client, num_replicas)?;
    let mut created = jetstream.create_stream(Config { num_replicas, ..config.clone() }).await;
    let cannot_replicate = |error: &CreateStreamError| {
        matches!(error.kind(), CreateStreamErrorKind::JetStream(refusal)
            if refusal.error_code() == ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED)
    };
    // A standalone leaf node also reports a cluster name, so fall back to one copy.
    if replicas.is_none() && created.as_ref().is_err_and(cannot_replicate) {
        created = jetstream.create_stream(Config { num_replicas: 1, ..config.clone() }).await;
    }
    created.map(drop).map_err(|error| classify(&error, &config.name))
}

/// Raises a stream's replica count. Never lowers it, and changes no other setting.
async fn add_copies(jetstream: &Context, stream: Info, replicas: Option<usize>) -> Result<(), Failure> {
    let is_standalone = is_on_standalone_server(&stream);
    let num_replicas = replicas.unwrap_or(if is_standalone { 1 } else { CLUSTERED_REPLICAS });
    if copies(&stream) >= num_replicas {
        return Ok(());
    }
    // A standalone server would accept the update, but still keep one copy.
    if is_standalone {
        return Err(Failure::standalone_server());
    }
    check_fencing(&jetstream.client(), num_replicas)?;
    let (name, from) = (stream.config.name.clone(), stream.config.num_replicas);
    let config = Config { num_replicas, ..stream.config };
    jetstream.update_stream(config).await.map_err(|error| classify(&error, &name))?;
    tracing::info!(stream = name, from, to = num_replicas, "raising the number of copies");
    for _ in 0..CATCH_UP_POLLS {
        if let Ok(Some(stream)) = look_up(jetstream, &name).await
            && current_copies(&stream) >= num_replicas
        {
            return Ok(());
        }
        tokio::time::sleep(CATCH_UP_POLL_INTERVAL).await;
    }
    Err(Failure::not_ready(format!("the new copies of {name} are still being filled")))
}

/// Counts the leader's copy and the followers that have caught up with it.
fn current_copies(stream: &Info) -> usize {
    let led = stream.cluster.as_ref().filter(|cluster| cluster.leader.is_some());
    led.map_or(0, |cluster| 1 + cluster.replicas.iter().filter(|follower| follower.current).count())
}

fn classify(error: &CreateStreamError, stream: &str) -> Failure {
    match error.kind() {
        CreateStreamErrorKind::JetStream(refusal) => Failure::from_jetstream(&refusal, stream),
        _ => Failure::not_ready(error),
    }
}

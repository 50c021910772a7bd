//! Telling what is worth waiting for from what an operator must put right.

use std::fmt::Display;

use async_nats::jetstream::{self, ErrorCode};

/// The status with which JetStream says that it cannot serve a request just now.
const SERVICE_UNAVAILABLE: usize = 503;

/// Refusals with another status that pass all the same, as servers start or elect a leader, or as another service
/// finishes creating the same stream.
const PASSING: [ErrorCode; 7] = [
    ErrorCode::CLUSTER_NOT_ACTIVE,
    ErrorCode::CLUSTER_NOT_ASSIGNED,
    ErrorCode::CLUSTER_NOT_LEADER,
    ErrorCode::CLUSTER_PEER_NOT_MEMBER,
    ErrorCode::STREAM_OFFLINE,
    ErrorCode::STREAM_NAME_EXIST,
    ErrorCode::STREAM_NOT_FOUND,
];

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Failure {
    /// May pass by itself.
    #[error("{0}")]
    Transient(String),
    /// Says what is wrong and how to cure it.
    #[error("{0}")]
    Fatal(String),
}

impl Failure {
    pub fn not_ready(cause: impl Display) -> Failure {
        Failure::Transient(format!("JetStream is not ready ({cause})"))
    }

    pub fn lone_server() -> Failure {
        Failure::Fatal("a lone server cannot replicate; ask for 1 replica, or run a NATS cluster".to_owned())
    }

    /// A refusal that is not known to pass is fatal, so that none is retried for ever.
    pub fn of_refusal(refusal: &jetstream::Error, stream: &str) -> Failure {
        Failure::Fatal(match refusal.error_code() {
            ErrorCode::JETSTREAM_NOT_ENABLED | ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT => {
                "JetStream is off for this account; enable it in the server's configuration".to_owned()
            }
            ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => return Failure::lone_server(),
            ErrorCode::STREAM_MAX_BYTES_REQUIRED => format!(
                "the account has max_bytes_required; remove it, or make the stream {stream} yourself, \
                 with a max_bytes and with discard set to new"
            ),
            ErrorCode::CLUSTER_NO_PEERS => {
                return Failure::Transient(format!(
                    "too few servers can hold the copies of {stream}; start the others, restart any that has \
                     not joined, or ask for fewer with --replicas ({refusal})"
                ));
            }
            code if refusal.code() == SERVICE_UNAVAILABLE || PASSING.contains(&code) => {
                return Failure::not_ready(refusal);
            }
            _ => format!("it refuses the stream {stream}: {refusal}"),
        })
    }
}

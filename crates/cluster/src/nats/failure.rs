//! Classifies NATS errors as transient, or as needing an operator.

use std::fmt::Display;

use async_nats::jetstream::{self, ErrorCode};

/// The status with which JetStream says that it cannot serve a request just now.
const SERVICE_UNAVAILABLE: usize = 503;

/// Error codes that are transient although their status is not 503. They occur while servers start or elect a leader,
/// or while another service creates the same stream.
const TRANSIENT_CODES: [ErrorCode; 7] = [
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
    /// A retry may succeed.
    #[error("{0}")]
    Transient(String),
    /// A retry cannot succeed. The message says what is wrong and how to fix it.
    #[error("{0}")]
    Fatal(String),
}

impl Failure {
    pub fn not_ready(cause: impl Display) -> Failure {
        Failure::Transient(format!("JetStream is not ready ({cause})"))
    }

    pub fn standalone_server() -> Failure {
        Failure::Fatal("a lone server cannot replicate; ask for 1 replica, or run a NATS cluster".to_owned())
    }

    /// Classifies a JetStream error. An error that is not known to be transient is fatal, so that nothing is retried
    /// for ever.
    pub fn from_jetstream(refusal: &jetstream::Error, stream: &str) -> Failure {
        Failure::Fatal(match refusal.error_code() {
            ErrorCode::JETSTREAM_NOT_ENABLED | ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT => {
                "JetStream is off for this account; enable it in the server's configuration".to_owned()
            }
            ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => return Failure::standalone_server(),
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
            code if refusal.code() == SERVICE_UNAVAILABLE || TRANSIENT_CODES.contains(&code) => {
                return Failure::not_ready(refusal);
            }
            _ => format!("it refuses the stream {stream}: {refusal}"),
        })
    }
}

//! The message bus between services, and its limits.

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;

/// The largest message, log record or value. Leaves room for headers under NATS's default of 1 MiB.
pub const MAX_PAYLOAD_BYTES: usize = 1_000_000;

/// How many messages a subscriber may fall behind before it loses the newest.
pub(crate) const SUBSCRIPTION_QUEUE: usize = 8192;

const MAX_NAME_BYTES: usize = 256;

/// Publish and subscribe on literal subjects.
///
/// Delivery is at most once, in each publisher's order, and reaches the publisher's own process too.
#[async_trait]
pub trait Bus: Send + Sync + 'static {
    async fn publish(&self, subject: &str, payload: Bytes) -> Result<(), BusError>;

    /// Dropping the stream unsubscribes. A slow subscriber loses messages and never blocks a publisher.
    async fn subscribe(&self, subject: &str) -> Result<BoxStream<'static, Bytes>, BusError>;

    fn is_connected(&self) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BusError {
    /// The payload is over [`MAX_PAYLOAD_BYTES`].
    #[error("a message of {bytes} bytes is over the limit of {MAX_PAYLOAD_BYTES}")]
    TooLarge { bytes: usize },
    /// The subject is empty or too long, or holds a wildcard or white space.
    #[error("{0:?} is not a literal subject")]
    BadSubject(String),
    /// The connection is down or stalled, and nothing was sent.
    #[error("the bus is unavailable: {0}")]
    Unavailable(String),
}

/// Whether `name` is a valid NATS subject with no wildcard.
pub(crate) fn is_literal(name: &str) -> bool {
    let is_plain = |c: char| !(c.is_whitespace() || c.is_control() || c == '*' || c == '>');
    name.len() <= MAX_NAME_BYTES
        && name.split('.').all(|token| !token.is_empty() && token.chars().all(is_plain))
}

pub(crate) fn check_subject(subject: &str) -> Result<(), BusError> {
    if is_literal(subject) { Ok(()) } else { Err(BusError::BadSubject(subject.to_owned())) }
}

pub(crate) fn check_message(subject: &str, payload: &[u8]) -> Result<(), BusError> {
    if payload.len() > MAX_PAYLOAD_BYTES {
        return Err(BusError::TooLarge { bytes: payload.len() });
    }
    check_subject(subject)
}

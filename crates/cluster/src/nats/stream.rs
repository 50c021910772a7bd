//! Requests to the leader of one stream. A direct get or a consumer could be served by a stale copy.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{self, Info, InfoError, RawMessageError, RawMessageErrorKind};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, HeaderMap, Subject};
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::failure::Failure;
use super::layout::AFTER_HEADER;
use super::provision::copies;
use super::{NOT_CONNECTED, TIMEOUT, is_connected};
use crate::MAX_PAYLOAD_BYTES;

pub(super) const MAX_LOADS_AT_ONCE: usize = 48;
const _: () = assert!(
    MAX_LOADS_AT_ONCE * MAX_PAYLOAD_BYTES * 4 / 3 < 64 << 20,
    "records arrive in base64, and NATS drops a client with 64 MiB pending"
);
/// The most leader changes to request in search of an undamaged copy of one message. NATS picks each new leader.
const MAX_LEADER_CHANGES: usize = 16;
const ELECTION_PAUSE: Duration = Duration::from_millis(250);
/// A per-subject message limit too high to reach. With no limit, NATS's tools would not recognise the stream as a
/// bucket.
const UNREACHABLE_LIMIT: i64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub(super) enum RequestError {
    /// The stream may have to be created again.
    #[error("JetStream: nothing answers for the stream; NATS is electing a leader, or its disk is full")]
    NoStream,
    #[error("{0}")]
    Other(String),
}

impl RequestError {
    fn new(cause: impl std::fmt::Display) -> RequestError {
        RequestError::Other(format!("JetStream: {cause}"))
    }

    fn from_jetstream(refusal: &jetstream::Error) -> RequestError {
        // The server reports full storage only as "insufficient resources", so give a clearer message.
        match refusal.error_code() {
            ErrorCode::STREAM_NOT_FOUND => RequestError::NoStream,
            ErrorCode::INSUFFICIENT_RESOURCES => {
                RequestError::new("its storage is full; raise max_file_store")
            }
            ErrorCode::ACCOUNT_RESOURCES_EXCEEDED => {
                RequestError::new("its storage is full; raise the account's max_file")
            }
            _ => RequestError::new(refusal),
        }
    }

    fn of_client(error: impl Error) -> RequestError {
        let refusal = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
        refusal.map_or_else(|| RequestError::new(&error), RequestError::from_jetstream)
    }
}

/// A log's record or a key's value.
pub(super) struct Message {
    pub subject: Subject,
    pub sequence: u64,
    /// The sequence of the subject's previous message, as the writer's header claims. `None` if the writer was not
    /// Throng.
    pub after: Option<u64>,
    /// The same sequence, if the server verified it as the write's fence. The subject then has no message in between.
    pub fence: Option<u64>,
    /// `None` if the server holds the message but cannot load it.
    pub payload: Option<Bytes>,
}

impl Message {
    pub fn damaged(subject: &str, sequence: u64) -> Message {
        Message { subject: subject.into(), sequence, after: None, fence: None, payload: None }
    }
}

impl From<StreamMessage> for Message {
    fn from(StreamMessage { subject, sequence, headers, payload, .. }: StreamMessage) -> Message {
        let after = headers.get(AFTER_HEADER).and_then(|value| value.as_str().parse().ok());
        let fence =
            headers.get(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE).and_then(|value| value.as_str().parse().ok());
        // A write after a damaged message is fenced at 0, which says nothing about what came before.
        Message { subject, sequence, after, fence: fence.filter(|_| fence == after), payload: Some(payload) }
    }
}

/// Which message to load.
#[derive(Clone, Copy)]
pub(super) enum MessageQuery<'a> {
    At(u64),
    /// The first undamaged message on these subjects, at this sequence or later.
    From(&'a str, u64),
    LastOf(&'a str),
}

/// A stream's state, and the number of messages on each requested subject, damaged messages included.
pub(super) struct SubjectCounts {
    pub info: Info,
    pub counts: HashMap<String, usize>,
}

pub(super) enum WriteResult {
    At(u64),
    /// The subject's last sequence is not the expected one, or another write to the subject is in flight.
    Refused {
        last: Option<Message>,
    },
}

pub(super) struct Stream {
    name: String,
    client: Client,
    jetstream: Context,
    stream: stream::Stream<()>,
    loads: Semaphore,
    has_stopped_evicting: AtomicBool,
}

impl Stream {
    pub async fn new(jetstream: &Context, name: String) -> Result<Stream, Failure> {
        let stream = jetstream.get_stream_no_info(&name).await.map_err(Failure::not_ready)?;
        let loads = Semaphore::new(MAX_LOADS_AT_ONCE);
        Ok(Stream {
            name,
            client: jetstream.client(),
            jetstream: jetstream.clone(),
            stream,
            loads,
            has_stopped_evicting: AtomicBool::new(false),
        })
    }

    /// Makes one request with an overall limit of [`TIMEOUT`]. The client's own limit excludes time spent queueing.
    async fn with_timeout<T>(&self, request: impl Future<Output = T>) -> Result<T, RequestError> {
        if !is_connected(&self.client) {
            return Err(RequestError::Other(NOT_CONNECTED.to_owned()));
        }
        let late = |_| RequestError::Other(format!("JetStream did not answer within {TIMEOUT:?}"));
        timeout(TIMEOUT, request).await.map_err(late)
    }

    /// `None` if there is no such message, and also if it is damaged: NATS gives one answer for both.
    pub async fn load(&self, query: MessageQuery<'_>) -> Result<Option<Message>, RequestError> {
        let request = self.stream.raw_message_builder();
        let request = match query {
            MessageQuery::At(sequence) => request.sequence(sequence),
            MessageQuery::From(subjects, sequence) => request.sequence(sequence).next_by_subject(subjects),
            MessageQuery::LastOf(subject) => request.last_by_subject(subject),
        };
        let _permit = self.loads.acquire().await;
        let absent = |error: RawMessageError| match error.kind() {
            RawMessageErrorKind::NoMessageFound => Ok(None),
            RawMessageErrorKind::JetStream(refusal) => Err(RequestError::from_jetstream(&refusal)),
            _ => Err(RequestError::of_client(error)),
        };
        self.with_timeout(request.send()).await?.map_or_else(absent, |message| Ok(Some(message.into())))
    }

    pub async fn subject_counts(&self, subjects: &str) -> Result<SubjectCounts, RequestError> {
        let pages = async {
            let pages = self.stream.info_with_subjects(subjects).await?;
            Ok::<_, InfoError>(SubjectCounts { info: pages.info.clone(), counts: pages.try_collect().await? })
        };
        let subject_counts = self.with_timeout(pages).await?.map_err(RequestError::of_client)?;
        check_has_leader(&subject_counts.info)?;
        let has_stopped_evicting = subject_counts.info.config.max_messages_per_subject == UNREACHABLE_LIMIT;
        self.has_stopped_evicting.store(has_stopped_evicting, Ordering::Relaxed);
        Ok(subject_counts)
    }

    pub async fn last_sequence(&self) -> Result<u64, RequestError> {
        let info = self.with_timeout(self.stream.get_info()).await?.map_err(RequestError::of_client)?;
        check_has_leader(&info)?;
        Ok(info.state.last_sequence)
    }

    pub async fn count(&self, subject: &str) -> Result<usize, RequestError> {
        Ok(self.subject_counts(subject).await?.counts.into_values().sum())
    }

    /// The subject's last message, damaged or not.
    pub async fn last(&self, subject: &str) -> Result<Option<Message>, RequestError> {
        let query = MessageQuery::LastOf(subject);
        if let Some(last) = self.load(query).await? {
            return Ok(Some(last));
        }
        if self.count(subject).await? == 0 {
            return Ok(None);
        }
        if let Some(last) = self.load_from_any_copy(subject, query).await? {
            return Ok(Some(last));
        }
        let sequence = self.last_sequence_in_index(subject).await?;
        // Load again, because the sequence may belong to an undamaged message that was written meanwhile.
        Ok(self.load(query).await?.or_else(|| Some(Message::damaged(subject, sequence))))
    }

    /// Forces leader changes until a server can load the message. Returns `None` only after every server has failed.
    pub async fn load_from_any_copy(
        &self,
        subject: &str,
        query: MessageQuery<'_>,
    ) -> Result<Option<Message>, RequestError> {
        let mut failed = HashSet::new();
        for _ in 0..MAX_LEADER_CHANGES {
            let info = self.subject_counts(subject).await?.info;
            if let Some(message) = self.load(query).await? {
                return Ok(Some(message));
            }
            let (copies, leader) = (copies(&info), info.cluster.and_then(|cluster| cluster.leader));
            failed.insert(leader.clone());
            if failed.len() >= copies {
                return Ok(None);
            }
            tracing::warn!(
                subject,
                server = leader,
                "a NATS server cannot load a record; asking another to lead"
            );
            let step_down = format!("$JS.API.STREAM.LEADER.STEPDOWN.{}", self.name);
            self.with_timeout(self.client.request(step_down, Bytes::new()))
                .await?
                .map_err(RequestError::new)?;
            sleep(ELECTION_PAUSE).await;
        }
        Err(RequestError::new(format!("a record of {subject} is damaged on every server that is up")))
    }

    /// The subject's last sequence, even if that message is damaged. It is read from a temporary consumer's start
    /// position, which is the only answer that NATS gives from its index without loading the message.
    async fn last_sequence_in_index(&self, subject: &str) -> Result<u64, RequestError> {
        let config = pull::Config {
            filter_subject: subject.to_owned(),
            deliver_policy: DeliverPolicy::Last,
            ack_policy: AckPolicy::None,
            memory_storage: true,
            inactive_threshold: TIMEOUT,
            ..pull::Config::default()
        };
        let consumer =
            self.with_timeout(self.stream.create_consumer(config)).await?.map_err(RequestError::of_client)?;
        let consumer = consumer.cached_info();
        // If this fails, the server removes the consumer for being inactive.
        let _ = self.with_timeout(self.stream.delete_consumer(&consumer.name)).await;
        Ok(consumer.delivered.stream_sequence.saturating_add(1))
    }

    /// Writes a message, provided that the subject's last sequence is `after`.
    ///
    /// NATS checks the fence by loading the last message, so it treats a subject that ends in a damaged message as
    /// empty. Such a subject is written with a fence of 0, which only the first of several writers passes.
    pub async fn write(
        &self,
        subject: &str,
        after: u64,
        payload: Bytes,
    ) -> Result<WriteResult, RequestError> {
        let would_pass_wrongly = after == 0 && self.count(subject).await? > 0;
        if !would_pass_wrongly && let Some(sequence) = self.publish(subject, after, after, &payload).await? {
            return Ok(WriteResult::At(sequence));
        }
        let last = self.last(subject).await?;
        if !last.as_ref().is_some_and(|last| last.sequence == after && last.payload.is_none()) {
            return Ok(WriteResult::Refused { last });
        }
        self.stop_evicting(subject).await?;
        Ok(match self.publish(subject, after, 0, &payload).await? {
            Some(sequence) => WriteResult::At(sequence),
            None => WriteResult::Refused { last: self.last(subject).await? },
        })
    }

    /// Turns off the bucket's eviction of old values, before a damaged value is replaced. If NATS cannot load the
    /// value that it evicts, it truncates its file there, and loses every later write to any key.
    async fn stop_evicting(&self, subject: &str) -> Result<(), RequestError> {
        let config = self.subject_counts(subject).await?.info.config;
        if config.max_messages_per_subject == 1 {
            let config = stream::Config { max_messages_per_subject: UNREACHABLE_LIMIT, ..config };
            self.with_timeout(self.jetstream.update_stream(config))
                .await?
                .map_err(RequestError::of_client)?;
            self.has_stopped_evicting.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Whether writers must purge a subject's old messages themselves, as of the latest call to `subject_counts`.
    pub fn has_stopped_evicting(&self) -> bool {
        self.has_stopped_evicting.load(Ordering::Relaxed)
    }

    /// Publishes a message and returns its sequence, or `None` if the subject's last sequence is not `fence`.
    ///
    /// Sends no `Nats-Msg-Id`: a duplicate is acknowledged before the fence is checked, so a replaced
    /// writer would be told that it had succeeded.
    async fn publish(
        &self,
        subject: &str,
        after: u64,
        fence: u64,
        payload: &Bytes,
    ) -> Result<Option<u64>, RequestError> {
        let mut headers = HeaderMap::new();
        headers.insert(AFTER_HEADER, after.to_string());
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, fence.to_string());
        let acknowledgement = async {
            self.jetstream.publish_with_headers(subject.to_owned(), headers, payload.clone()).await?.await
        };
        let refused = |error: PublishError| match error.kind() {
            PublishErrorKind::WrongLastSequence => Ok(None),
            PublishErrorKind::StreamNotFound => Err(RequestError::NoStream),
            _ => Err(RequestError::of_client(error)),
        };
        self.with_timeout(acknowledgement).await?.map_or_else(refused, |ack| Ok(Some(ack.sequence)))
    }

    /// Publishes `payloads` and purges them again, which uses up space in the stream's files but leaves no message.
    pub async fn publish_and_purge(
        &self,
        subject: &str,
        payloads: impl Iterator<Item = Bytes>,
    ) -> Result<(), RequestError> {
        let publish = async {
            for payload in payloads {
                let acknowledgement =
                    async { self.jetstream.publish(subject.to_owned(), payload).await?.await };
                self.with_timeout(acknowledgement).await?.map_err(RequestError::of_client)?;
            }
            Ok(())
        };
        let published = publish.await;
        self.with_timeout(self.stream.purge().filter(subject).into_future())
            .await?
            .map_err(RequestError::of_client)?;
        published
    }

    /// Removes the subject's messages under `below`, but never its last. NATS cannot remove a damaged message.
    pub async fn purge(&self, subject: &str, below: u64) -> Result<(), RequestError> {
        let below = below.min(self.last(subject).await?.map_or(0, |last| last.sequence));
        // JetStream takes a sequence of 0 or 1 to mean everything.
        if below > 1 {
            let purge = self.stream.purge().filter(subject).sequence(below).into_future();
            self.with_timeout(purge).await?.map_err(RequestError::of_client)?;
        }
        Ok(())
    }
}

/// Rejects info from a stream with no leader, because any copy, even a stale one, may have supplied it.
fn check_has_leader(info: &Info) -> Result<(), RequestError> {
    match &info.cluster {
        Some(cluster) if cluster.leader.is_none() => Err(RequestError::new("the stream has no leader")),
        _ => Ok(()),
    }
}

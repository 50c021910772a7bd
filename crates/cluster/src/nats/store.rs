use std::error::Error;
use std::fmt::Display;

use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::stream::{LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, HeaderMap};
use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::layout::{AFTER_HEADER, key_subject, log_subject};
use super::replay::{self, Scope};
use super::{NOT_CONNECTED, TIMEOUT, is_connected};
use crate::store::{check_key, check_size};
use crate::{AppendError, Entry, PutError, Store, StoreError};

pub(super) struct NatsStore {
    pub client: Client,
    pub logs: Stream,
    jetstream: Context,
    bucket: Stream,
    replays: Semaphore,
}

impl NatsStore {
    pub fn new(jetstream: Context, logs: Stream, bucket: Stream) -> NatsStore {
        let replays = Semaphore::new(replay::MAX_AT_ONCE);
        NatsStore { client: jetstream.client(), logs, jetstream, bucket, replays }
    }

    /// Makes one request, within [`TIMEOUT`] in all: the client's own limit leaves out time spent queueing.
    pub async fn ask<T, E: Display>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T, StoreError> {
        if !is_connected(&self.client) {
            return Err(StoreError(NOT_CONNECTED.to_owned()));
        }
        match timeout(TIMEOUT, request).await {
            Ok(answer) => answer.map_err(|error| StoreError(format!("JetStream: {error}"))),
            Err(_) => Err(StoreError(format!("JetStream did not answer within {TIMEOUT:?}"))),
        }
    }

    /// The subject's last sequence and payload, from the leader. A direct get could come from a stale replica.
    pub async fn last(&self, stream: &Stream, subject: &str) -> Result<Option<(u64, Bytes)>, StoreError> {
        self.ask(async {
            match stream.get_last_raw_message_by_subject(subject).await {
                Ok(message) => Ok(Some((message.sequence, message.payload))),
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                Err(error) => Err(error),
            }
        })
        .await
    }

    /// Whether some log still has the record with this sequence.
    pub async fn holds(&self, sequence: u64) -> Result<bool, StoreError> {
        self.ask(async {
            match self.logs.get_raw_message(sequence).await {
                Ok(_) => Ok(true),
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(false),
                Err(error) => Err(error),
            }
        })
        .await
    }

    /// The new sequence, or `None` if the subject does not end at `after`.
    ///
    /// Sends no `Nats-Msg-Id`: a duplicate is acknowledged before the fence is checked, so a replaced
    /// writer would be told that it had succeeded.
    async fn write_fenced(
        &self,
        subject: String,
        after: u64,
        mut headers: HeaderMap,
        payload: Bytes,
    ) -> Result<Option<u64>, StoreError> {
        check_size(&payload)?;
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, after.to_string());
        self.ask(async {
            match self.jetstream.publish_with_headers(subject, headers, payload).await.map_err(explain)?.await
            {
                Ok(ack) => Ok(Some(ack.sequence)),
                Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
                Err(error) => Err(explain(error)),
            }
        })
        .await
    }

    async fn replay(&self, scope: Scope) -> Result<Vec<Entry>, StoreError> {
        let queued_replay = async {
            let _turn = self.replays.acquire().await;
            replay::read(self, scope).await
        };
        timeout(replay::TIME_LIMIT, queued_replay)
            .await
            .map_err(|_| StoreError(format!("could not read to the end within {:?}", replay::TIME_LIMIT)))?
    }
}

/// The server's own words for a full store are "insufficient resources".
fn explain(error: PublishError) -> String {
    let refusal = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
    match refusal.map(jetstream::Error::error_code) {
        Some(ErrorCode::INSUFFICIENT_RESOURCES) => "its storage is full; raise max_file_store".to_owned(),
        Some(ErrorCode::ACCOUNT_RESOURCES_EXCEEDED) => {
            "its storage is full; raise the account's max_file".to_owned()
        }
        _ if error.kind() == PublishErrorKind::StreamNotFound => {
            "nothing answers for the stream; NATS is electing a leader, or its disk is full".to_owned()
        }
        _ => error.to_string(),
    }
}

#[async_trait]
impl Store for NatsStore {
    async fn append(&self, log: u32, after: u64, record: Bytes) -> Result<u64, AppendError> {
        let mut headers = HeaderMap::new();
        headers.insert(AFTER_HEADER, after.to_string());
        if let Some(sequence) = self.write_fenced(log_subject(log), after, headers, record).await? {
            return Ok(sequence);
        }
        let last = self.last(&self.logs, &log_subject(log)).await?;
        // A replicated stream also refuses a write while an earlier one, perhaps ours, is being committed.
        if last.as_ref().map_or(0, |(sequence, _)| *sequence) == after {
            return Err(StoreError("another append to this log is in flight".to_owned()).into());
        }
        Err(AppendError::Conflict { last: last.map(|(sequence, record)| Entry { log, sequence, record }) })
    }

    async fn read(&self, log: u32) -> Result<Vec<Entry>, StoreError> {
        self.replay(Scope::Log(log)).await
    }

    async fn read_all(&self) -> Result<Vec<Entry>, StoreError> {
        self.replay(Scope::EveryLog).await
    }

    async fn purge(&self, log: u32, below: u64) -> Result<(), StoreError> {
        // JetStream takes a sequence of 0 or 1 to mean everything.
        if below <= 1 {
            return Ok(());
        }
        let subject = log_subject(log);
        let Some((last, _)) = self.last(&self.logs, &subject).await? else { return Ok(()) };
        if last > 1 {
            self.ask(self.logs.purge().filter(subject).sequence(below.min(last)).into_future()).await?;
        }
        Ok(())
    }

    async fn get(&self, key: &str) -> Result<Option<(u64, Bytes)>, StoreError> {
        check_key(key)?;
        self.last(&self.bucket, &key_subject(key)).await
    }

    async fn put(&self, key: &str, revision: u64, value: Bytes) -> Result<u64, PutError> {
        check_key(key)?;
        self.write_fenced(key_subject(key), revision, HeaderMap::new(), value)
            .await?
            .ok_or(PutError::Conflict)
    }
}

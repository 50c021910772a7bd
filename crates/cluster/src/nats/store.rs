//! The store on JetStream.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_nats::jetstream::Context;
use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::damaged_block::DamagedBlock;
use super::failure::Failure;
use super::layout::Layout;
use super::provision::{Provision, open_streams};
use super::replay;
use super::stream::{Message, RequestError, Stream, WriteResult};
use crate::store::{check_key, check_size};
use crate::{AppendError, Entry, PutError, Store, StoreError};

const READ_TIME_LIMIT: Duration = Duration::from_secs(60);
const READ_ALL_TIME_LIMIT: Duration = Duration::from_secs(600);

pub(super) struct NatsStore {
    jetstream: Context,
    layout: Layout,
    provision: Provision,
    logs: Stream,
    bucket: Stream,
    damaged_block: DamagedBlock,
    /// When the streams were last reopened, and the result. Requests that fail together share one reopening.
    reopened: Mutex<(Instant, Result<(), Failure>)>,
}

impl NatsStore {
    pub async fn new(jetstream: Context, layout: Layout, provision: Provision) -> Result<NatsStore, Failure> {
        let logs = Stream::new(&jetstream, layout.log_stream().name).await?;
        let bucket = Stream::new(&jetstream, layout.bucket_stream().name).await?;
        // Called for its side effect, which is to set `has_stopped_evicting`.
        bucket.subject_counts(&layout.key_subject(">")).await.map_err(Failure::not_ready)?;
        Ok(NatsStore {
            jetstream,
            layout,
            provision,
            logs,
            bucket,
            damaged_block: DamagedBlock::default(),
            reopened: Mutex::new((Instant::now(), Ok(()))),
        })
    }

    /// Runs `operation`. If its stream is missing, opens the streams as at start-up and runs `operation` once more.
    async fn on_streams<T, F>(&self, operation: impl Fn() -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, RequestError>>,
    {
        let mut result = operation().await;
        if let Err(error @ RequestError::NoStream) = &result {
            self.reopen().await.map_err(|cause| StoreError(format!("{error}: {cause}")))?;
            result = operation().await;
        }
        result.map_err(|error| StoreError(error.to_string()))
    }

    async fn reopen(&self) -> Result<(), Failure> {
        let failed_at = Instant::now();
        let mut reopened = self.reopened.lock().await;
        if reopened.0 < failed_at {
            let result = open_streams(&self.jetstream, &self.layout, self.provision).await;
            *reopened = (Instant::now(), result);
        }
        reopened.1.clone()
    }
}

fn entry(log: u32, message: Message) -> Entry {
    Entry { log, sequence: message.sequence, record: message.payload.unwrap_or_default() }
}

async fn within<T>(
    limit: Duration,
    read: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    timeout(limit, read)
        .await
        .map_err(|_| StoreError(format!("could not read to the end within {limit:?}")))?
}

#[async_trait]
impl Store for NatsStore {
    async fn append(&self, log: u32, after: u64, record: Bytes) -> Result<u64, AppendError> {
        check_size(&record)?;
        let subject = self.layout.log_subject(log);
        self.damaged_block.fill_if_damaged(&self.logs, || self.layout.filler_subject()).await;
        match self.on_streams(|| self.logs.write(&subject, after, record.clone())).await? {
            WriteResult::At(sequence) => Ok(sequence),
            // A replicated stream also refuses a write while an earlier one, perhaps ours, is being committed.
            WriteResult::Refused { last } if last.as_ref().map_or(0, |last| last.sequence) == after => {
                Err(StoreError("another append to this log is in flight".to_owned()).into())
            }
            WriteResult::Refused { last } => {
                Err(AppendError::Conflict { last: last.map(|last| entry(log, last)) })
            }
        }
    }

    async fn read(&self, log: u32) -> Result<Vec<Entry>, StoreError> {
        let subject = self.layout.log_subject(log);
        let records = within(READ_TIME_LIMIT, self.on_streams(|| replay::read(&self.logs, &subject))).await?;
        for damaged in records.iter().filter(|record| record.payload.is_none()) {
            self.damaged_block.record_damage(damaged.sequence);
        }
        Ok(records.into_iter().map(|record| entry(log, record)).collect())
    }

    async fn read_with_lost_start(&self, log: u32) -> Result<Vec<Entry>, StoreError> {
        let subject = self.layout.log_subject(log);
        let search = self.on_streams(|| replay::find_damage_before_first(&self.logs, &subject));
        if let Some(sequence) = within(READ_TIME_LIMIT, search).await? {
            self.damaged_block.record_damage(sequence);
        }
        self.read(log).await
    }

    async fn read_all(&self) -> Result<Vec<Entry>, StoreError> {
        let subjects = self.layout.every_log();
        let read = self.on_streams(|| replay::read_all(&self.logs, &subjects, &self.damaged_block));
        let identify = |record: Message| match self.layout.log_of(&record.subject) {
            Some(log) => Ok(entry(log, record)),
            None => Err(StoreError(format!("{} holds a record that is not Throng's", record.subject))),
        };
        let filler = self.layout.filler_subject();
        let records = within(READ_ALL_TIME_LIMIT, read).await?.into_iter();
        records.filter(|record| record.subject.as_str() != filler).map(identify).collect()
    }

    async fn purge(&self, log: u32, below: u64) -> Result<(), StoreError> {
        let subject = self.layout.log_subject(log);
        self.on_streams(|| self.logs.purge(&subject, below)).await
    }

    async fn get(&self, key: &str) -> Result<Option<(u64, Bytes)>, StoreError> {
        check_key(key)?;
        let subject = self.layout.key_subject(key);
        let value = self.on_streams(|| self.bucket.last(&subject)).await?;
        Ok(value.map(|value| (value.sequence, value.payload.unwrap_or_default())))
    }

    async fn put(&self, key: &str, revision: u64, value: Bytes) -> Result<u64, PutError> {
        check_key(key)?;
        check_size(&value)?;
        let subject = self.layout.key_subject(key);
        match self.on_streams(|| self.bucket.write(&subject, revision, value.clone())).await? {
            WriteResult::At(revision) => {
                if self.bucket.has_stopped_evicting() {
                    // If the purge fails, the key's next put removes the old values.
                    self.bucket.purge(&subject, revision).await.ok();
                }
                Ok(revision)
            }
            WriteResult::Refused { .. } => Err(PutError::Conflict),
        }
    }

    fn reconnections(&self) -> u64 {
        self.jetstream.client().statistics().connects.load(Ordering::Relaxed).saturating_sub(1)
    }
}

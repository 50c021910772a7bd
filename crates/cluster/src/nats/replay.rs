//! Reading logs while others append to them and purge them.
//!
//! A read goes in rounds. Each asks the leader where the logs end, then reads that far. Records that a purge
//! took before we reached them are made good by a checkpoint that was complete before the purge, so by one
//! that the next round covers. A round that skips nothing therefore ends the read. The count of pending
//! messages that comes with each delivery would be simpler, but a replica can lag and purges upset it.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::{Message, StatusCode, Subscriber};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, timeout};

use super::TIMEOUT;
use super::layout::{AFTER_HEADER, EVERY_LOG, LOG_STREAM, log_of, log_subject};
use super::store::NatsStore;
use crate::{Entry, MAX_PAYLOAD_BYTES, StoreError};

/// For a whole read, its wait for a turn included.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(60);
pub(super) const MAX_AT_ONCE: usize = 8;
const PULL_BYTES: usize = 4 << 20;
/// More messages than fit in a pull, since each counts its subjects and headers. So a pull ends by its bytes
/// or its time, which the server reports, and the client drops nothing.
pub(super) const INBOX_QUEUE: usize = PULL_BYTES / 32;
const PULL_EXPIRY: Duration = Duration::from_secs(1);
/// How long a read waits for its next record.
const STALL_LIMIT: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
/// The server removes the consumer of a read that was cancelled or cut off after this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);

const _: () = assert!(PULL_BYTES > 2 * MAX_PAYLOAD_BYTES, "any record must fit in a pull");
const _: () = assert!(MAX_AT_ONCE * PULL_BYTES <= 32 << 20, "NATS drops a client with 64 MiB pending");

#[derive(Clone, Copy)]
pub(super) enum Scope {
    Log(u32),
    EveryLog,
}

impl Scope {
    fn subject(self) -> String {
        match self {
            Scope::Log(log) => log_subject(log),
            Scope::EveryLog => EVERY_LOG.to_owned(),
        }
    }

    async fn end(self, store: &NatsStore) -> Result<u64, StoreError> {
        Ok(store.last(&store.logs, &self.subject()).await?.map_or(0, |(sequence, _)| sequence))
    }
}

pub(super) async fn read(store: &NatsStore, scope: Scope) -> Result<Vec<Entry>, StoreError> {
    let end = scope.end(store).await?;
    if end == 0 {
        return Ok(Vec::new());
    }
    let mut cursor = Cursor::open(store, scope).await?;
    let entries = read_in_rounds(&mut cursor, scope, end).await;
    cursor.close().await;
    entries
}

async fn read_in_rounds(
    cursor: &mut Cursor<'_>,
    scope: Scope,
    mut end: u64,
) -> Result<Vec<Entry>, StoreError> {
    let mut logs: HashMap<u32, Vec<Entry>> = HashMap::new();
    let mut position = 0;
    loop {
        let mut has_skipped = false;
        while position < end {
            let Delivery { entry, after } = cursor.next().await?;
            has_skipped |= match scope {
                Scope::Log(_) => after != Some(position),
                Scope::EveryLog => entry.sequence - 1 != position,
            };
            position = entry.sequence;
            let log = logs.entry(entry.log).or_default();
            // If a purge overtook us, all that we hold of this log is gone from the server too. If it is still there,
            // the server has lost a record, and whoever mends the log will want the rest.
            if let Some(last) = log.last().filter(|last| after != Some(last.sequence))
                && !cursor.store.holds(last.sequence).await?
            {
                log.clear();
            }
            log.push(entry);
        }
        if !has_skipped {
            let mut entries: Vec<Entry> = logs.into_values().flatten().collect();
            entries.sort_by_key(|entry| entry.sequence);
            return Ok(entries);
        }
        end = scope.end(cursor.store).await?;
    }
}

struct Delivery {
    entry: Entry,
    /// The sequence of the record before this one in its log. `None` if it is not Throng's, which replay will find.
    after: Option<u64>,
}

/// A short-lived consumer. The client's ordered consumer would hide a restart and leave its consumer behind.
struct Cursor<'a> {
    store: &'a NatsStore,
    consumer: String,
    inbox: String,
    messages: Subscriber,
    delivered: u64,
    is_pulling: bool,
}

impl<'a> Cursor<'a> {
    async fn open(store: &'a NatsStore, scope: Scope) -> Result<Cursor<'a>, StoreError> {
        let inbox = store.client.new_inbox();
        let messages = store.ask(store.client.subscribe(inbox.clone())).await?;
        let config = pull::Config {
            filter_subject: scope.subject(),
            ack_policy: AckPolicy::None,
            memory_storage: true,
            num_replicas: 1,
            inactive_threshold: ABANDONED_AFTER,
            ..pull::Config::default()
        };
        let consumer = store.ask(store.logs.create_consumer(config)).await?.cached_info().name.clone();
        Ok(Cursor { store, consumer, inbox, messages, delivered: 0, is_pulling: false })
    }

    async fn next(&mut self) -> Result<Delivery, StoreError> {
        let deadline = Instant::now() + STALL_LIMIT;
        let mut pause = FIRST_PAUSE;
        while Instant::now() < deadline {
            if !self.is_pulling {
                self.pull().await?;
            }
            // Silence is no failure yet: a pull that fills its bytes exactly ends without a word.
            let message = timeout(TIMEOUT, self.messages.next()).await.ok().flatten();
            match message {
                Some(message) if message.status.is_none() => return self.accept(message),
                // In a cluster, word of a new consumer may not have reached our own server yet.
                Some(message) if message.status == Some(StatusCode::NO_RESPONDERS) => {
                    sleep(pause).await;
                    pause = PULL_EXPIRY.min(pause * 2);
                }
                _ => {}
            }
            self.is_pulling = false;
        }
        Err(StoreError("JetStream stopped delivering in the middle of a read".to_owned()))
    }

    async fn pull(&mut self) -> Result<(), StoreError> {
        let subject = format!("$JS.API.CONSUMER.MSG.NEXT.{LOG_STREAM}.{}", self.consumer);
        let expires_ns = PULL_EXPIRY.as_nanos();
        let request = format!(r#"{{"batch":{INBOX_QUEUE},"max_bytes":{PULL_BYTES},"expires":{expires_ns}}}"#);
        self.store
            .ask(self.store.client.publish_with_reply(subject, self.inbox.clone(), request.into()))
            .await?;
        self.is_pulling = true;
        Ok(())
    }

    fn accept(&mut self, message: Message) -> Result<Delivery, StoreError> {
        let subject = message.subject.clone();
        let (count, delivery) = decode(message)
            .ok_or_else(|| StoreError(format!("{subject} holds a record that is not Throng's")))?;
        self.delivered += 1;
        // Otherwise a message lost on the way would pass for a purge.
        if count != self.delivered {
            return Err(StoreError("a record was lost on its way from JetStream".to_owned()));
        }
        Ok(delivery)
    }

    async fn close(self) {
        if let Err(error) = self.store.ask(self.store.logs.delete_consumer(&self.consumer)).await {
            tracing::debug!(%error, "left a consumer for the server to remove");
        }
    }
}

/// Also returns how many messages the consumer has sent, this one included.
fn decode(message: Message) -> Option<(u64, Delivery)> {
    // $JS.ACK.[domain.account.]stream.consumer.deliveries.sequence.count.time.pending[.more]
    let tokens: Vec<&str> = message.reply.as_ref()?.split('.').collect();
    let sequence_at = if tokens.len() == 9 { 5 } else { 7 };
    let sequence = tokens.get(sequence_at)?.parse().ok().filter(|sequence| *sequence > 0)?;
    let count = tokens.get(sequence_at + 1)?.parse().ok()?;
    let after = message.headers.as_ref().and_then(|headers| headers.get(AFTER_HEADER)?.as_str().parse().ok());
    let entry = Entry { log: log_of(&message.subject)?, sequence, record: message.payload };
    Some((count, Delivery { entry, after }))
}

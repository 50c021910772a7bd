//! The interface of the cluster's durable storage.

use async_trait::async_trait;
use bytes::Bytes;

use crate::bus::{MAX_PAYLOAD_BYTES, is_literal};

/// The cluster's only source of agreement: fenced logs, and values changed by compare-and-set.
///
/// A record or a value holds at most [`MAX_PAYLOAD_BYTES`].
///
/// A record or a value that the server holds but cannot load, because its file is damaged, is returned with its
/// sequence or revision and no bytes. It fences writers like any other, and can be appended after or replaced.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Tries once to append, provided that the log's last sequence is `after` (0 for an empty log).
    /// Returns the record's sequence.
    async fn append(&self, log: u32, after: u64, record: Bytes) -> Result<u64, AppendError>;

    /// The whole log in order. No record is missing between the first and the last, unless the server has lost it.
    ///
    /// Damaged records before the first undamaged record are left out, because they look the same as purged records.
    /// Of several consecutive damaged records, only the last is returned.
    async fn read(&self, log: u32) -> Result<Vec<Entry>, StoreError>;

    /// Like [`Self::read`], for a log whose first records are missing. If they are damaged, the store reads them from
    /// another copy, or else keeps later appends safe from the damage. This is slow, and may force an election.
    async fn read_with_lost_start(&self, log: u32) -> Result<Vec<Entry>, StoreError> {
        self.read(log).await
    }

    /// Every log as of the same moment, in sequence order, even while other processes append and purge. A log may
    /// start with records that were purged during the read, but never has a gap.
    async fn read_all(&self) -> Result<Vec<Entry>, StoreError>;

    /// Removes the log's records with a sequence under `below`.
    /// The last record always stays, because an emptied log would lose its fence.
    async fn purge(&self, log: u32, below: u64) -> Result<(), StoreError>;

    /// The key's revision and value. Never stale.
    async fn get(&self, key: &str) -> Result<Option<(u64, Bytes)>, StoreError>;

    /// Sets the key, provided that it is at `revision` (0 for a key that must not exist).
    /// Returns the new revision.
    async fn put(&self, key: &str, revision: u64, value: Bytes) -> Result<u64, PutError>;

    /// The number of reconnections so far. At each reconnection the server may have restarted and lost recent writes.
    fn reconnections(&self) -> u64;
}

/// One record of one log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub log: u32,
    /// Counts from 1 across all logs, so a log's own sequences rise but are not consecutive.
    pub sequence: u64,
    pub record: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AppendError {
    /// The log's last sequence is not `after`. If `last` holds the writer's own bytes, an earlier attempt succeeded.
    /// Otherwise the writer has been replaced.
    #[error("the log does not end at the expected record")]
    Conflict { last: Option<Entry> },
    /// The record may or may not have been stored: retry with the same bytes.
    #[error(transparent)]
    Unavailable(#[from] StoreError),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PutError {
    /// The key is not at the given revision.
    #[error("the value was changed by another writer")]
    Conflict,
    /// The value may or may not have been stored.
    #[error(transparent)]
    Unavailable(#[from] StoreError),
}

pub(crate) fn check_size(payload: &[u8]) -> Result<(), StoreError> {
    match payload.len() {
        ..=MAX_PAYLOAD_BYTES => Ok(()),
        bytes => Err(StoreError(format!("{bytes} bytes are over the store's limit of {MAX_PAYLOAD_BYTES}"))),
    }
}

pub(crate) fn check_key(key: &str) -> Result<(), StoreError> {
    if is_literal(key) { Ok(()) } else { Err(StoreError(format!("{key:?} is not a valid key"))) }
}

//! A store within one process.

use std::collections::HashMap;
use std::sync::Mutex;

use async_trait::async_trait;
use bytes::Bytes;

use crate::store::{check_key, check_size};
use crate::{AppendError, Entry, MemoryLogs, PutError, Store, StoreError, lock};

#[derive(Default)]
pub(crate) struct MemoryStore {
    logs: Mutex<MemoryLogs>,
    bucket: Mutex<Bucket>,
}

#[derive(Default)]
struct Bucket {
    values: HashMap<String, (u64, Bytes)>,
    last_revision: u64,
}

#[async_trait]
impl Store for MemoryStore {
    async fn append(&self, log: u32, after: u64, record: Bytes) -> Result<u64, AppendError> {
        lock(&self.logs).append(log, after, record)
    }

    async fn read(&self, log: u32) -> Result<Vec<Entry>, StoreError> {
        Ok(lock(&self.logs).read(log))
    }

    async fn read_all(&self) -> Result<Vec<Entry>, StoreError> {
        Ok(lock(&self.logs).read_all())
    }

    async fn purge(&self, log: u32, below: u64) -> Result<(), StoreError> {
        lock(&self.logs).purge(log, below);
        Ok(())
    }

    async fn get(&self, key: &str) -> Result<Option<(u64, Bytes)>, StoreError> {
        check_key(key)?;
        Ok(lock(&self.bucket).values.get(key).cloned())
    }

    async fn put(&self, key: &str, revision: u64, value: Bytes) -> Result<u64, PutError> {
        check_key(key)?;
        check_size(&value)?;
        let bucket = &mut *lock(&self.bucket);
        if bucket.values.get(key).map_or(0, |(current, _)| *current) != revision {
            return Err(PutError::Conflict);
        }
        bucket.last_revision += 1;
        bucket.values.insert(key.to_owned(), (bucket.last_revision, value));
        Ok(bucket.last_revision)
    }

    fn reconnections(&self) -> u64 {
        0
    }
}

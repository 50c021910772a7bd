//! Logs in memory. They are fenced: an append fails unless the writer knows the log's last sequence.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::store::check_size;
use crate::{AppendError, Entry};

/// The logs of a [`Store`](crate::Store) as plain data, for code that runs on virtual time. Each method has the
/// contract of the `Store` method of the same name.
#[derive(Clone, Debug, Default)]
pub struct MemoryLogs {
    logs: BTreeMap<u32, Vec<Entry>>,
    last_sequence: u64,
}

impl MemoryLogs {
    pub fn append(&mut self, log: u32, after: u64, record: Bytes) -> Result<u64, AppendError> {
        check_size(&record)?;
        let entries = self.logs.entry(log).or_default();
        if entries.last().map_or(0, |last| last.sequence) != after {
            return Err(AppendError::Conflict { last: entries.last().cloned() });
        }
        self.last_sequence += 1;
        entries.push(Entry { log, sequence: self.last_sequence, record });
        Ok(self.last_sequence)
    }

    pub fn read(&self, log: u32) -> Vec<Entry> {
        self.logs.get(&log).cloned().unwrap_or_default()
    }

    pub fn last(&self, log: u32) -> Option<Entry> {
        self.logs.get(&log)?.last().cloned()
    }

    pub fn read_all(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self.logs.values().flatten().cloned().collect();
        entries.sort_by_key(|entry| entry.sequence);
        entries
    }

    pub fn purge(&mut self, log: u32, below: u64) {
        let Some(entries) = self.logs.get_mut(&log) else { return };
        let Some((_last, earlier)) = entries.split_last() else { return };
        let purged = earlier.partition_point(|entry| entry.sequence < below);
        entries.drain(..purged);
    }
}

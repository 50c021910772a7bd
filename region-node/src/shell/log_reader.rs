//! Reads logs, but never from another cluster's store.
//!
//! A NATS that was restarted may hold another cluster. Every claim and every repair follows a read, so refusing the
//! read keeps the node from writing there.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use throng_cluster::{ClusterIdentity, Entry, Store, StoreError};
use throng_spatial::RegionId;

use crate::log::has_lost_start;

pub struct LogReader {
    store: Arc<dyn Store>,
    identity: ClusterIdentity,
    /// The store's count of reconnections when the store was last verified to be this cluster's.
    checked_at: AtomicU64,
}

impl LogReader {
    pub fn new(store: Arc<dyn Store>, identity: ClusterIdentity) -> LogReader {
        LogReader { store, identity, checked_at: AtomicU64::new(0) }
    }

    /// The outer error is fatal: the store is another cluster's.
    pub async fn read(&self, region: RegionId) -> anyhow::Result<Result<Vec<Entry>, StoreError>> {
        let log = match self.store.read(region.0).await {
            Ok(log) if has_lost_start(&log) => self.store.read_with_lost_start(region.0).await,
            log => log,
        };
        let reconnections = self.store.reconnections();
        if log.is_ok() && reconnections != self.checked_at.load(Ordering::Relaxed) {
            match self.identity.check_store(&*self.store).await {
                Ok(_) => self.checked_at.store(reconnections, Ordering::Relaxed),
                Err(error) => return error.downcast().map(Err),
            }
        }
        Ok(log)
    }
}

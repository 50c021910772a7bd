//! Which coordinator leads.
//!
//! The leader keeps rewriting one key, and a standby takes it once its revision has stood still for [`TERM_LAPSE`] by the
//! standby's own clock. So no clocks need agree, and nothing rests on a key's expiry, of which JetStream tells nobody.
//! The lease only says whose turn it is. What stops an old leader is that its successor rewrites the state, so that
//! every later write of the old one expects a revision that has gone.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use throng_cluster::{PutError, Store, StoreError};
use tokio::time::{Instant, sleep};

const KEY: &str = "leader";
const RENEW_INTERVAL: Duration = Duration::from_millis(500);
const WATCH_INTERVAL: Duration = Duration::from_millis(200);
/// Long enough for a renewal to time out and the next to land, as happens when NATS elects a leader of its own.
pub const TERM_LAPSE: Duration = Duration::from_secs(3);

/// The store no longer holds what this leader wrote.
#[derive(Debug, thiserror::Error)]
#[error("another coordinator has taken the lead, or NATS has lost writes")]
pub struct Deposed;

#[derive(Clone)]
pub struct Lease {
    store: Arc<dyn Store>,
    /// Tells this process from every other. An empty value in the store means that the last leader resigned.
    holder: Bytes,
}

impl Lease {
    pub fn new(store: Arc<dyn Store>) -> Lease {
        Lease { store, holder: format!("{:016x}", RandomState::new().hash_one(std::process::id())).into() }
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    async fn read(&self) -> Result<(u64, Bytes), StoreError> {
        Ok(self.store.get(KEY).await?.unwrap_or_default())
    }

    /// Returns once the lease is ours. Until then `report` hears whether each look at the store succeeded.
    pub async fn acquire(&self, report: impl Fn(Result<(), StoreError>)) {
        let mut unchanged: Option<(u64, Instant)> = None;
        loop {
            match self.read().await {
                Ok((revision, holder)) => {
                    unchanged.take_if(|(seen, _)| *seen != revision);
                    let (_, since) = unchanged.get_or_insert((revision, Instant::now()));
                    if !(holder.is_empty() || holder == self.holder || since.elapsed() >= TERM_LAPSE) {
                        report(Ok(()));
                    } else {
                        match self.store.put(KEY, revision, self.holder.clone()).await {
                            Ok(_) => return,
                            Err(PutError::Conflict) => {}
                            Err(PutError::Unavailable(error)) => report(Err(error)),
                        }
                    }
                }
                // While the store is down the leader cannot renew either, so that time is not held against it.
                Err(error) => {
                    unchanged = None;
                    report(Err(error));
                }
            }
            sleep(WATCH_INTERVAL).await;
        }
    }

    /// Renews the lease until another has it. An outage of the store, however long, does not end it.
    /// `report` hears whether each renewal succeeded.
    pub async fn keep(&self, report: impl Fn(anyhow::Result<u64>)) -> Deposed {
        loop {
            sleep(RENEW_INTERVAL).await;
            match self.replace(self.holder.clone()).await {
                Err(error) if error.is::<Deposed>() => return Deposed,
                renewed => report(renewed),
            }
        }
    }

    /// Lets a standby take over at once. If this fails, one does so when the lease lapses.
    pub async fn resign(&self) {
        self.replace(Bytes::new()).await.ok();
    }

    async fn replace(&self, holder: Bytes) -> anyhow::Result<u64> {
        Ok(self.store.put(KEY, self.confirm().await?, holder).await?)
    }

    /// Gives the lease's revision, or fails with [`Deposed`] or a [`StoreError`].
    ///
    /// Read a key, confirm, and write at the revision read: that can never overwrite what a later leader wrote.
    pub async fn confirm(&self) -> anyhow::Result<u64> {
        let (revision, holder) = self.read().await?;
        if holder == self.holder { Ok(revision) } else { Err(Deposed.into()) }
    }
}

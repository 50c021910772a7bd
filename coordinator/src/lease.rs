//! Leader election among coordinators.
//!
//! The leader keeps rewriting one key. A standby takes the key once its revision has not changed for [`TERM_LAPSE`] by
//! the standby's own clock. So clocks need not agree, and nothing depends on key expiry, which JetStream does not
//! announce. The lease only says who should lead. An old leader is fenced out when its successor rewrites the state,
//! because every later write by the old leader expects a revision that no longer exists.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use throng_cluster::{PutError, Store, StoreError};
use tokio::time::{Instant, sleep};

const KEY: &str = "leader";
const RENEW_INTERVAL: Duration = Duration::from_millis(500);
const WATCH_INTERVAL: Duration = Duration::from_millis(200);
/// Long enough for one renewal to time out and the next to succeed, as happens when NATS elects a leader of its own.
pub const TERM_LAPSE: Duration = Duration::from_secs(3);

/// The store no longer holds what this leader wrote.
#[derive(Debug, thiserror::Error)]
#[error("another coordinator has taken the lead, or NATS has lost writes")]
pub struct LeadershipLost;

#[derive(Clone)]
pub struct Lease {
    store: Arc<dyn Store>,
    /// A random id for this process. An empty value in the store means that the last leader resigned.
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

    /// Returns once this process holds the lease. Until then, `report` is called with the result of each poll of the
    /// store.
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
                // Restart the timer: while the store is down the leader cannot renew either.
                Err(error) => {
                    unchanged = None;
                    report(Err(error));
                }
            }
            sleep(WATCH_INTERVAL).await;
        }
    }

    /// Renews the lease until another coordinator takes it. An outage of the store, however long, does not end the
    /// lease. `report` is called with the result of each renewal.
    pub async fn keep(&self, report: impl Fn(anyhow::Result<u64>)) -> LeadershipLost {
        loop {
            sleep(RENEW_INTERVAL).await;
            match self.replace(self.holder.clone()).await {
                Err(error) if error.is::<LeadershipLost>() => return LeadershipLost,
                renewed => report(renewed),
            }
        }
    }

    /// Lets a standby take over at once. If this write fails, a standby takes over when the lease lapses.
    pub async fn resign(&self) {
        self.replace(Bytes::new()).await.ok();
    }

    async fn replace(&self, holder: Bytes) -> anyhow::Result<u64> {
        Ok(self.store.put(KEY, self.confirm().await?, holder).await?)
    }

    /// Returns the lease's revision, or fails with [`LeadershipLost`] or a [`StoreError`].
    ///
    /// To write a key safely: read the key, call this, and write at the revision that was read. Such a write can never
    /// overwrite a later leader's.
    pub async fn confirm(&self) -> anyhow::Result<u64> {
        let (revision, holder) = self.read().await?;
        if holder == self.holder { Ok(revision) } else { Err(LeadershipLost.into()) }
    }
}

//! Opens a cluster's bus and store, in memory or on NATS.

use std::sync::Arc;

use crate::memory::{MemoryBus, MemoryStore};
use crate::{Bus, NatsAccess, Readiness, Store, nats};

/// The bus and the store that one cluster shares.
#[derive(Clone)]
pub struct Backend {
    pub bus: Arc<dyn Bus>,
    pub store: Arc<dyn Store>,
}

impl Backend {
    /// A backend for a cluster within one process. Clones share the same bus and store.
    pub fn in_memory() -> Backend {
        Backend { bus: Arc::new(MemoryBus::default()), store: Arc::new(MemoryStore::default()) }
    }

    /// Connects to NATS, and reports to `readiness` why it is waiting. Ensures that the stream and the bucket exist
    /// with at least `replicas` copies: for `None`, 1 on a standalone server and 3 on a NATS cluster. Afterwards the
    /// backend reconnects for ever, and creates the stream and the bucket again if they vanish.
    ///
    /// Fails at once on errors that a retry cannot fix. Drop the future to stop waiting.
    pub async fn nats(
        access: impl Into<NatsAccess>,
        replicas: impl Into<Option<usize>>,
        readiness: &Readiness,
    ) -> anyhow::Result<Backend> {
        nats::connect_or_wait(&access.into(), replicas.into(), readiness).await
    }

    /// Joins a cluster that already exists: tries once and creates nothing.
    pub async fn existing_nats(access: impl Into<NatsAccess>) -> anyhow::Result<Backend> {
        nats::connect_to_existing(&access.into()).await
    }
}

//! Checks that a store belongs to this cluster and not to another.

use std::time::Duration;

use anyhow::ensure;
use prost::Message;
use ring::digest::{SHA256, digest};
use throng_proto::coordinator::StoredState;

use crate::{Role, Secret, Store, StoreError};

/// The key under which the coordinator stores its state.
pub const STATE_KEY: &str = "state";
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// The values that identify the cluster that a service belongs to.
#[derive(Clone)]
pub struct ClusterIdentity {
    /// A one-way hash of the secret.
    pub secret_fingerprint: Vec<u8>,
    /// When the cluster was created. `None` until the service has received that time.
    pub origin_unix_us: Option<u64>,
}

impl ClusterIdentity {
    pub fn new(secret: &Secret) -> ClusterIdentity {
        let secret_fingerprint = digest(&SHA256, secret.key(Role::Cluster).as_bytes()).as_ref().to_vec();
        ClusterIdentity { secret_fingerprint, origin_unix_us: None }
    }

    pub fn check_state(&self, state: &StoredState) -> anyhow::Result<()> {
        ensure!(
            state.secret_fingerprint.is_empty() || state.secret_fingerprint == self.secret_fingerprint,
            "the store in this NATS belongs to a cluster with another THRONG_SECRET. To share the NATS, give this \
             cluster a --cluster NAME of its own. If the store is this cluster's and the secret has been changed, stop \
             the cluster and run `throng rekey`"
        );
        ensure!(
            self.origin_unix_us.is_none_or(|origin| origin == state.origin_unix_us),
            "the store in this NATS belongs to another cluster than the one that this service has joined. Give every \
             service the same --nats and --cluster. If the cluster was started afresh, restart this service"
        );
        Ok(())
    }

    /// Checks the stored state, and returns whether there is one. An absent or unreadable state is not an error here,
    /// because the coordinator reports it. An error of type [`StoreError`] may be transient.
    pub async fn check_store(&self, store: &dyn Store) -> anyhow::Result<bool> {
        let stored = store.get(STATE_KEY).await?;
        let state =
            stored.and_then(|(_, value)| StoredState::decode(value).ok()).filter(|state| state.version > 0);
        state.map_or(Ok(false), |state| self.check_state(&state).map(|()| true))
    }

    /// Checks the store again after each reconnection, and returns only if it has become another cluster's.
    pub async fn watch_store(&self, store: &dyn Store) -> anyhow::Error {
        let mut checked_at = 0;
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let reconnections = store.reconnections();
            if reconnections != checked_at {
                match self.check_store(store).await {
                    Ok(_) => checked_at = reconnections,
                    Err(error) if error.is::<StoreError>() => {}
                    Err(error) => return error,
                }
            }
        }
    }
}

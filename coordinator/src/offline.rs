//! Changes that an operator makes to the stored state while no coordinator runs.

use std::sync::Arc;

use anyhow::{Context, bail};
use throng_cluster::{ClusterIdentity, Secret, Store};
use throng_proto::coordinator::StoredState;
use throng_world::Files;

use crate::lease::{Lease, TERM_LAPSE};
use crate::storage::{self, Damaged, StoredCluster};

/// Makes the store belong to the cluster whose secret is `secret`.
pub async fn rekey(store: Arc<dyn Store>, secret: &Secret) -> anyhow::Result<()> {
    replace_state(store, secret, async |store| {
        let state = storage::load_state(store).await?.context("this NATS holds no cluster")?;
        storage::load_cluster(store, state).await
    })
    .await
}

/// Replaces a world that NATS has lost with `files`, and a lost state with `from_logs`.
/// Returns whether the state was lost.
pub async fn rebuild_state(
    store: Arc<dyn Store>,
    secret: &Secret,
    files: &Files,
    from_logs: StoredState,
) -> anyhow::Result<bool> {
    let mut is_state_lost = false;
    replace_state(store, secret, async |store| {
        let mut cluster = StoredCluster::new(files);
        match storage::load_state(store).await {
            Ok(Some(state)) => {
                ClusterIdentity::new(secret).check_state(&state)?;
                match storage::load_cluster(store, state.clone()).await {
                    Ok(_) => {
                        bail!("the coordinator's state and world are sound, so there is nothing to recover")
                    }
                    Err(error) if error.is::<Damaged>() => {}
                    Err(error) => return Err(error),
                }
                Arc::make_mut(&mut cluster.world).version = state.world_version;
                cluster.state = state;
            }
            Err(error) if !error.is::<Damaged>() => return Err(error),
            Ok(None) | Err(_) => {
                cluster.state = StoredState { world_version: cluster.world.version, ..from_logs };
                is_state_lost = true;
            }
        }
        Ok(cluster)
    })
    .await?;
    Ok(is_state_lost)
}

/// Holds the lease for just long enough to store the cluster that `make` returns.
async fn replace_state(
    store: Arc<dyn Store>,
    secret: &Secret,
    make: impl AsyncFnOnce(&dyn Store) -> anyhow::Result<StoredCluster>,
) -> anyhow::Result<()> {
    let lease = Lease::new(store);
    let acquired = tokio::time::timeout(2 * TERM_LAPSE, lease.acquire(drop)).await;
    acquired
        .ok()
        .context("nothing was changed, as a coordinator is running on this store; stop the cluster first")?;
    let replace = async {
        let revision = storage::state_revision(lease.store()).await?;
        let mut cluster = make(lease.store()).await?;
        cluster.state.secret_fingerprint = ClusterIdentity::new(secret).secret_fingerprint;
        storage::begin_term(&lease, revision, &mut cluster).await.map(drop)
    };
    let result = replace.await;
    lease.resign().await;
    result
}

//! Changes that an operator makes to the stored state while no coordinator runs.

use std::sync::Arc;

use anyhow::{Context, bail};
use throng_cluster::{ClusterIdentity, Secret, Store};
use throng_proto::coordinator::{StoredState, StoredWorld, stored_state::Migration, world_files::File};
use throng_world::{Files, ID_FILE, World};

use crate::lease::{Lease, TERM_LAPSE};
use crate::storage::{self, Damaged, StoredCluster};
use crate::{WorldSource, directories, without_ids};

/// The cluster cannot start until `throng migrate` has run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NeedsMigration(pub(crate) String);

pub fn check_not_migrating(state: &StoredState) -> Result<(), NeedsMigration> {
    let why = "a migration of this cluster has begun and not finished. If it was interrupted, run `throng migrate` again";
    state.migration.map_or(Ok(()), |_| Err(NeedsMigration(why.to_owned())))
}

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
                check_not_migrating(&state)?;
                match storage::load_cluster(store, state.clone()).await {
                    Ok(_) => {
                        bail!("the coordinator's state and world are sound, so there is nothing to recover")
                    }
                    Err(error) if error.is::<Damaged>() => {}
                    Err(error) => return Err(error),
                }
                Arc::make_mut(&mut cluster.world).version = state.world_version;
                // The rebuilt world may have groups to create.
                cluster.state = StoredState { populated_version: 0, ..state };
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
    with_lease(store, async |lease| {
        let revision = storage::state_revision(lease.store()).await?;
        let mut cluster = make(lease.store()).await?;
        cluster.state.secret_fingerprint = ClusterIdentity::new(secret).secret_fingerprint;
        storage::begin_term(lease, revision, &mut cluster).await.map(drop)
    })
    .await
}

async fn with_lease<T>(
    store: Arc<dyn Store>,
    work: impl AsyncFnOnce(&Lease) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let lease = Lease::new(store);
    let acquired = tokio::time::timeout(2 * TERM_LAPSE, lease.acquire(drop)).await;
    acquired
        .ok()
        .context("nothing was changed, as a coordinator is running on this store; stop the cluster first")?;
    let result = tokio::select! {
        result = work(&lease) => result,
        lost = lease.keep(drop) => Err(lost.into()),
    };
    lease.resign().await;
    result
}

/// A stored cluster whose lease this process holds, so that no coordinator can lead it.
pub struct StoppedCluster {
    lease: Lease,
    /// The revision of the state's key.
    revision: u64,
    cluster: StoredCluster,
}

impl StoppedCluster {
    /// Runs `work` on the cluster in `store`. Fails if a coordinator is running.
    pub async fn open<T>(
        store: Arc<dyn Store>,
        work: impl AsyncFnOnce(&mut StoppedCluster) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        with_lease(store, async |lease| {
            let revision = storage::state_revision(lease.store()).await?;
            let state = storage::load_state(lease.store()).await?.context("this NATS holds no cluster")?;
            let cluster = storage::load_cluster(lease.store(), state).await?;
            work(&mut StoppedCluster { lease: lease.clone(), revision, cluster }).await
        })
        .await
    }

    pub fn state(&self) -> &StoredState {
        &self.cluster.state
    }

    /// The active world's files, with their ids.
    pub fn files(&self) -> Files {
        storage::decode_files(&self.cluster.world.files)
    }

    /// Whether `files` are the active world's own files.
    pub fn runs(&self, files: &Files) -> bool {
        storage::decode_files(&without_ids(&self.cluster.world.files)) == *files
    }

    /// Stores how far a migration has got.
    pub async fn store_progress(&mut self, migration: Option<Migration>) -> anyhow::Result<()> {
        self.cluster.state.migration = migration;
        self.revision = storage::begin_term(&self.lease, self.revision, &mut self.cluster).await?;
        Ok(())
    }

    /// Stores `world`, which was compiled from `source`. Then commits the migration at `epoch`, with one write of `state`.
    pub async fn commit_migration(
        &mut self,
        (source, world): (&WorldSource, &World),
        mut state: StoredState,
        epoch: u64,
    ) -> anyhow::Result<()> {
        let (mut files, active) = (storage::encode_files(&source.files).files, self.cluster.world.version);
        files.push(File { path: ID_FILE.to_owned(), contents: world.id_file() });
        let mut world = StoredWorld { files, version: active + 1, previous: 0 };
        storage::add_world(&self.lease, active, &mut world).await?;
        (state.world_version, state.migrated_version, state.serial) =
            (world.version, world.version, self.state().serial);
        source
            .directory()
            .into_iter()
            .for_each(|directory| directories::record(&mut state.directories, directory));
        self.cluster = StoredCluster { state, world: Arc::new(world) };
        self.store_progress(Some(Migration { epoch, is_committed: true })).await
    }
}

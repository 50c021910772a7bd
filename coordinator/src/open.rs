//! Decides which cluster a coordinator leads: the stored cluster, the cluster that it remembers, or a new cluster.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use throng_cluster::{ClusterIdentity, Secret, Store, StoreError};
use throng_world::World;

use crate::lease::{Lease, TERM_LAPSE};
use crate::storage::{self, Damaged, FORMAT_VERSION, StoredCluster};
use crate::{WorldSource, check_not_migrating};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// The first coordinator of this release to lead rewrites a state in an older format, well within this time.
const UPGRADE_TIMEOUT: Duration = TERM_LAPSE.saturating_mul(4);

/// How long a coordinator listens for existing nodes before it starts a new cluster. A running node calls every 200 ms.
const LISTEN_BEFORE_SEEDING: Duration = Duration::from_millis(600);

/// The latest cluster that this process has read or stored. It lets the coordinator detect that the store has lost
/// writes, and write them again.
pub struct KnownCluster {
    identity: ClusterIdentity,
    latest: Mutex<Option<StoredCluster>>,
    started: Instant,
    /// A node has sent a heartbeat, which shows that a cluster ran before.
    has_received_heartbeat: AtomicBool,
}

pub struct TermStart {
    pub cluster: StoredCluster,
    /// The revision of the state's key.
    pub revision: u64,
    /// The store had lost writes, and `cluster` comes from memory.
    pub is_repair: bool,
}

impl KnownCluster {
    pub fn new(secret: &Secret) -> KnownCluster {
        KnownCluster {
            identity: ClusterIdentity::new(secret),
            latest: Mutex::default(),
            started: Instant::now(),
            has_received_heartbeat: AtomicBool::new(false),
        }
    }

    pub fn record_heartbeat(&self) {
        self.has_received_heartbeat.store(true, Ordering::Relaxed);
    }

    fn latest(&self) -> MutexGuard<'_, Option<StoredCluster>> {
        self.latest.lock().expect("nothing that holds it can panic")
    }

    pub fn cluster(&self) -> Option<StoredCluster> {
        self.latest().clone()
    }

    pub fn remember(&self, cluster: StoredCluster) {
        *self.latest() = Some(cluster);
    }

    /// Reads the store, and remembers what the store holds unless memory is newer. Returns whether memory is newer.
    /// Fails if the store is another cluster's, or is damaged and there is nothing in memory.
    pub async fn refresh(&self, store: &dyn Store) -> anyhow::Result<bool> {
        let known = self.cluster();
        let origin_unix_us = known.as_ref().map(|known| known.state.origin_unix_us);
        let load = async {
            let Some(state) = storage::load_state(store).await? else { return Ok(None) };
            ClusterIdentity { origin_unix_us, ..self.identity.clone() }.check_state(&state)?;
            check_not_migrating(&state)?;
            match &known {
                Some(known) if state.serial < known.state.serial => Ok(None),
                Some(known) if state.world_version == known.world.version => {
                    Ok(Some(StoredCluster { state, ..known.clone() }))
                }
                _ => storage::load_cluster(store, state).await.map(Some),
            }
        };
        match load.await {
            Ok(Some(cluster)) => self.remember(cluster),
            Ok(None) => return Ok(known.is_some()),
            Err(error) if error.is::<Damaged>() && known.is_some() => return Ok(true),
            Err(error) => return Err(error),
        }
        Ok(false)
    }

    /// Whether the store holds all of the remembered cluster, including its world.
    pub async fn is_stored(&self, store: &dyn Store) -> anyhow::Result<bool> {
        let is_state_lost = self.refresh(store).await?;
        let Some(known) = self.cluster() else { return Ok(true) };
        Ok(!is_state_lost && storage::holds_world(store, &known.world).await?)
    }

    /// Keeps a standby's remembered cluster current. Returns only with an error that means this coordinator must never
    /// lead.
    pub async fn watch(&self, store: &dyn Store) -> anyhow::Error {
        let mut old_format_since = None;
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            match self.refresh(store).await {
                Err(error) if error.is::<StoreError>() => old_format_since = None,
                Err(error) => return error,
                // Format 1 does not say which cluster the store belongs to, so its leader may be another cluster's.
                Ok(_) if self.latest().as_ref().is_some_and(|it| it.state.version < FORMAT_VERSION) => {
                    if old_format_since.get_or_insert_with(Instant::now).elapsed() > UPGRADE_TIMEOUT {
                        return anyhow::anyhow!(
                            "a coordinator of an earlier release leads the cluster in this NATS. To upgrade that cluster, \
                             stop it first. To share the NATS, give this cluster a --cluster NAME of its own"
                        );
                    }
                }
                Ok(_) => {}
            }
        }
    }

    /// Starts a term for the holder of `lease`. `seed` is the world of a new cluster, which is started only in an empty
    /// store.
    pub async fn begin_term(&self, lease: &Lease, seed: Option<&WorldSource>) -> anyhow::Result<TermStart> {
        let revision = storage::state_revision(lease.store()).await?;
        let is_repair = !self.is_stored(lease.store()).await?;
        if is_repair {
            tracing::error!("NATS has lost part of the coordinator's state; repairing it from memory");
        }
        let known = self.cluster();
        let mut cluster = match known {
            Some(cluster) => cluster,
            None => {
                tokio::time::sleep_until((self.started + LISTEN_BEFORE_SEEDING).into()).await;
                ensure!(
                    !self.has_received_heartbeat.load(Ordering::Relaxed),
                    Damaged(
                        "state is gone, though its nodes still run. To start a new cluster, stop them first"
                    )
                );
                ensure!(
                    lease.store().read_all().await?.is_empty(),
                    Damaged("state is gone, though regions have logs")
                );
                let seed = seed.context("this NATS holds no cluster yet; give --world DIR to start one")?;
                let files = seed.files.clone();
                let compile =
                    move || World::compile(&files).and_then(|world| files.with_baked_levels(&world));
                let mut cluster = StoredCluster::new(&tokio::task::spawn_blocking(compile).await??);
                cluster.state.directories.extend(seed.directory());
                cluster
            }
        };
        cluster.state.secret_fingerprint.clone_from(&self.identity.secret_fingerprint);
        let revision = storage::begin_term(lease, revision, &mut cluster).await?;
        self.remember(cluster.clone());
        Ok(TermStart { cluster, revision, is_repair })
    }
}

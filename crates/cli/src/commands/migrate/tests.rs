//! Tests that a migration can be killed at any write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};

use async_trait::async_trait;
use prost::Message;
use prost::bytes::Bytes;
use throng_cluster::{PutError, Readiness, Secret, StoreError};
use throng_coordinator::{NeedsMigration, Server, stored_cluster};
use throng_proto::log::{Changes, Record};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::commands::audit::read_cluster;

/// A store whose process dies after some writes. The lease is spared, so that the next attempt need not wait for it to lapse.
struct DyingStore {
    store: Arc<dyn Store>,
    writes_left: AtomicI64,
}

impl DyingStore {
    fn count_write(&self) -> Result<(), StoreError> {
        if self.writes_left.fetch_sub(1, Ordering::Relaxed) > 0 {
            Ok(())
        } else {
            Err(StoreError("killed".to_owned()))
        }
    }
}

#[async_trait]
impl Store for DyingStore {
    async fn append(&self, log: u32, after: u64, record: Bytes) -> Result<u64, AppendError> {
        self.count_write()?;
        self.store.append(log, after, record).await
    }

    async fn read(&self, log: u32) -> Result<Vec<Entry>, StoreError> {
        self.store.read(log).await
    }

    async fn read_all(&self) -> Result<Vec<Entry>, StoreError> {
        self.store.read_all().await
    }

    async fn purge(&self, log: u32, below: u64) -> Result<(), StoreError> {
        self.count_write()?;
        self.store.purge(log, below).await
    }

    async fn get(&self, key: &str) -> Result<Option<(u64, Bytes)>, StoreError> {
        self.store.get(key).await
    }

    async fn put(&self, key: &str, revision: u64, value: Bytes) -> Result<u64, PutError> {
        if key != "leader" {
            self.count_write()?;
        }
        self.store.put(key, revision, value).await
    }

    fn reconnections(&self) -> u64 {
        0
    }
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/v1").join(path)
}

async fn store_of_version_1() -> Backend {
    let (backend, read) =
        (Backend::in_memory(), |path: String| Bytes::from(std::fs::read(fixture(&path)).unwrap()));
    for key in ["state", "world.1", "world.2"] {
        backend.store.put(key, 0, read(format!("coordinator/{key}"))).await.unwrap();
    }
    for region in [0, 1, 65536] {
        let (mut log, mut after) = (read(format!("logs/{region}")), 0);
        while let Ok(length) = prost::decode_length_delimiter(&mut log) {
            after = backend.store.append(region, after, log.split_to(length)).await.unwrap();
        }
    }
    backend
}

fn ford(columns: u32, hz: u32) -> WorldSource {
    let settings = format!("tick_rate: {hz}Hz\nregions: {{ columns: {columns},");
    let edit = |(path, bytes): (&str, &[u8])| match path {
        "world.yaml" => (
            path.to_owned(),
            String::from_utf8_lossy(bytes).replace("regions: { columns: 2,", &settings).into(),
        ),
        _ => (path.to_owned(), bytes.to_vec()),
    };
    let files = Files::from_contents(Files::read(&fixture("world")).unwrap().contents().map(edit));
    WorldSource { files, path: Some("/ford".to_owned()) }
}

/// Returns whether the migration finished within `writes`.
async fn migrate_within(backend: &Backend, source: &WorldSource, writes: i64) -> bool {
    let store = DyingStore { store: Arc::clone(&backend.store), writes_left: writes.into() };
    let result = migrate_store(Arc::new(store), None, source).await;
    result.inspect_err(|error| assert!(format!("{error:#}").contains("killed"), "{error:#}")).is_ok()
}

/// The audit's counts, the number of regions, and each log's deaths with their ticks.
async fn summary(backend: &Backend) -> ([u64; 2], usize, BTreeMap<u32, Vec<u64>>) {
    let (world, state, entries) = read_cluster(&*backend.store).await.unwrap();
    let audit = throng_region_node::audit(&world, &state, &entries);
    assert!(audit.is_clean(), "{audit:?}");
    let mut deaths = BTreeMap::new();
    for Entry { log, record, .. } in entries {
        let changes = Changes::decode(Record::decode(record).unwrap().body).unwrap();
        let ticks: Vec<u64> = changes.deaths.iter().map(|death| death.tick).collect();
        assert!(deaths.insert(log, ticks).is_none(), "log {log} has more than its checkpoint");
    }
    deaths.retain(|_, ticks| !ticks.is_empty());
    ([audit.npcs, audit.dead], world.regions.shapes().len(), deaths)
}

#[tokio::test]
async fn migration_that_is_killed_after_any_write_blocks_coordinators_and_can_be_run_again() {
    let (source, whole) = (ford(3, 20), store_of_version_1().await);
    assert!(migrate_within(&whole, &source, i64::MAX).await);
    let expected = summary(&whole).await;
    assert_eq!((expected.1, expected.2.len()), (3, 1));

    for writes in 1.. {
        let backend = store_of_version_1().await;
        if migrate_within(&backend, &source, writes).await {
            assert_eq!(
                writes, 12,
                "three states, one world, and an append and a purge for each of four logs"
            );
            break;
        }
        let coordinator = Server::new(&Secret::development(), Readiness::default());
        let refusal =
            coordinator.run(async { Ok(backend.clone()) }, None, CancellationToken::new()).await.unwrap_err();
        assert!(
            refusal.is::<NeedsMigration>() && refusal.to_string().contains("throng migrate"),
            "{refusal:#}"
        );
        // The second attempt is killed too.
        migrate_within(&backend, &source, 12 - writes).await;
        assert!(migrate_within(&backend, &source, i64::MAX).await);
        assert_eq!(summary(&backend).await, expected, "after {writes} writes");
    }
}

#[tokio::test]
async fn interrupted_migration_can_be_finished_with_another_world() {
    let (other, whole) = (ford(1, 20), store_of_version_1().await);
    assert!(migrate_within(&whole, &other, i64::MAX).await);
    for writes in 1..14 {
        let backend = store_of_version_1().await;
        assert!(!migrate_within(&backend, &ford(4, 20), writes).await);
        assert!(migrate_within(&backend, &other, i64::MAX).await);
        assert_eq!(summary(&backend).await, summary(&whole).await, "after {writes} writes");
    }
}

#[tokio::test]
async fn migration_fences_the_old_owners_and_is_done_only_once() {
    let (backend, source) = (store_of_version_1().await, ford(1, 10));
    let old_end = backend.store.read(1).await.unwrap().pop().unwrap().sequence;
    assert!(migrate_within(&backend, &source, i64::MAX).await);
    assert!(matches!(
        backend.store.append(1, old_end, "late".into()).await,
        Err(AppendError::Conflict { .. })
    ));
    assert!(migrate_within(&backend, &source, 0).await);
    assert_eq!(stored_cluster(&*backend.store).await.unwrap().0.world_version, 3);
}

//! The coordinator's keys in the store: its state, and the last few worlds.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use bytes::Bytes;
use prost::Message;
use throng_cluster::{MAX_GRPC_BYTES, MAX_PAYLOAD_BYTES, PutError, STATE_KEY, Store, StoreError};
use throng_proto::coordinator::{StoredState, StoredWorld, StoredWorldPart, WorldFiles, world_files::File};
use throng_world::Files;

use crate::lease::{LeadershipLost, Lease};

/// The format of the state that this release writes. The release reads this format and all earlier formats.
pub const FORMAT_VERSION: u32 = 2;
const FIRST_WORLD_VERSION: u64 = 1;
/// World versions rotate through this many keys, so that endless pushes do not fill the disk.
pub const WORLDS_KEPT: u64 = 32;

/// The most bytes of a world in one value. The rest of the store's limit is left for the part's other fields.
const PART_BYTES: usize = MAX_PAYLOAD_BYTES - 100;

/// The most that a world's summary takes without its levels, which is the most that a game server is sent of its maps.
const SUMMARY_BYTES: usize = 64 << 20;
const _: () = assert!(Files::MAX_BYTES + SUMMARY_BYTES < MAX_GRPC_BYTES, "a node joins with one response");

/// The stored state and the active world.
#[derive(Clone)]
pub struct StoredCluster {
    pub state: StoredState,
    pub world: Arc<StoredWorld>,
}

/// The store holds a cluster, but part of what the coordinator wrote is missing or unreadable.
#[derive(Debug, thiserror::Error)]
#[error("the coordinator's stored {0}. Restore NATS from a backup, or see `throng recover-state --help`")]
pub struct Damaged(pub &'static str);

pub fn unix_us() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

fn world_key(version: u64, part: usize) -> String {
    let place = version % WORLDS_KEPT;
    if part == 0 { format!("world.{place}") } else { format!("world.{place}.{part}") }
}

pub fn encode_files(files: &Files) -> WorldFiles {
    WorldFiles {
        files: files
            .contents()
            .map(|(path, bytes)| File { path: path.to_owned(), contents: bytes.into() })
            .collect(),
    }
}

/// `None` if the store holds no state. A [`StoreError`] may be temporary.
pub async fn load_state(store: &dyn Store) -> anyhow::Result<Option<StoredState>> {
    let Some((_, value)) = store.get(STATE_KEY).await? else { return Ok(None) };
    let state = StoredState::decode(value).ok().filter(|state| state.version > 0);
    let state = state.ok_or(Damaged("state is damaged"))?;
    ensure!(
        state.version <= FORMAT_VERSION,
        "the stored state is in format {}, and this release reads formats 1 to {FORMAT_VERSION}; run a later release",
        state.version
    );
    Ok(Some(state))
}

/// Adds the active world to `state`.
pub async fn load_cluster(store: &dyn Store, state: StoredState) -> anyhow::Result<StoredCluster> {
    let world = load_world(store, state.world_version).await?.ok_or(Damaged("world is missing"))?;
    Ok(StoredCluster { state, world: Arc::new(world) })
}

/// `None` if a later version has overwritten this version, even in part.
pub async fn load_world(store: &dyn Store, version: u64) -> anyhow::Result<Option<StoredWorld>> {
    let (_, first) = load_part(store, version, 0).await?;
    if first.version != version {
        return Ok(None);
    }
    let mut encoded = first.body;
    for index in 1..first.parts as usize {
        let (_, part) = load_part(store, version, index).await?;
        if (part.version, part.stamp) != (version, first.stamp) {
            return Ok(None);
        }
        encoded.extend(part.body);
    }
    Ok(Some(StoredWorld::decode(&encoded[..]).map_err(|_| Damaged("world is damaged"))?))
}

pub async fn holds_world(store: &dyn Store, world: &StoredWorld) -> anyhow::Result<bool> {
    match load_world(store, world.version).await {
        Err(error) if error.is::<Damaged>() => Ok(false),
        loaded => Ok(loaded?.as_ref() == Some(world)),
    }
}

/// The value at the key of one of `version`'s parts, with its revision. The part may belong to another version, and is
/// all zeros if nothing readable is there.
async fn load_part(store: &dyn Store, version: u64, index: usize) -> anyhow::Result<(u64, StoredWorldPart)> {
    let (revision, part) = store.get(&world_key(version, index)).await?.unwrap_or_default();
    Ok((revision, StoredWorldPart::decode(part).unwrap_or_default()))
}

/// Writes a world's parts. The first part is written last, and only if its key is still at `revision`. Until then no
/// reader finds the world.
async fn put_world(lease: &Lease, revision: u64, world: &StoredWorld) -> anyhow::Result<()> {
    let (encoded, version, stamp) = (world.encode_to_vec(), world.version, unix_us());
    let parts = encoded.len().div_ceil(PART_BYTES) as u32;
    empty_parts_from(lease, version, parts as usize).await?;
    let bodies = || encoded.chunks(PART_BYTES).enumerate();
    for (index, body) in bodies().skip(1).chain(bodies().take(1)) {
        let key = world_key(version, index);
        let revision =
            if index == 0 { revision } else { lease.store().get(&key).await?.unwrap_or_default().0 };
        let part = StoredWorldPart { version, stamp, parts, body: body.to_vec() };
        put_as_leader(lease, &key, revision, part.encode_to_vec().into()).await?;
    }
    Ok(())
}

/// Empties the parts from `first` on, which a larger world has left at the keys of `version`. Parts are written upwards
/// and emptied downwards, so even after an interruption no part lies beyond an empty key.
async fn empty_parts_from(lease: &Lease, version: u64, first: usize) -> anyhow::Result<()> {
    let mut stale = Vec::new();
    for key in (first..).map(|index| world_key(version, index)) {
        match lease.store().get(&key).await? {
            Some((revision, part)) if !part.is_empty() => stale.push((key, revision)),
            _ => break,
        }
    }
    for (key, revision) in stale.into_iter().rev() {
        put_as_leader(lease, &key, revision, Bytes::new()).await?;
    }
    Ok(())
}

/// `revision` must have been read before the call. A conflict is a [`StoreError`]: read again, and retry.
async fn put_as_leader(lease: &Lease, key: &str, revision: u64, value: Bytes) -> anyhow::Result<u64> {
    lease.confirm().await?;
    Ok(lease.store().put(key, revision, value).await.map_err(|error| StoreError(error.to_string()))?)
}

/// Stores `world` under its version, or under the first higher version that no earlier push has used.
pub async fn add_world(lease: &Lease, active: u64, world: &mut StoredWorld) -> anyhow::Result<()> {
    loop {
        let (revision, old) = load_part(lease.store(), world.version, 0).await?;
        if old.version < world.version && old.version != active {
            return put_world(lease, revision, world).await;
        }
        world.version = world.version.max(old.version) + 1;
    }
}

pub fn decode_files(files: &[File]) -> Files {
    Files::from_contents(files.iter().map(|file| (file.path.clone(), file.contents.clone()))).without_baking()
}

/// The coordinator's state, and the world that the cluster is running.
pub async fn stored_cluster(store: &dyn Store) -> anyhow::Result<(StoredState, Files)> {
    let state = load_state(store).await?.context("no coordinator has stored a world here yet")?;
    let StoredCluster { state, world } = load_cluster(store, state).await?;
    Ok((state, decode_files(&world.files)))
}

impl StoredCluster {
    /// A cluster that has never run, with world time at zero.
    pub fn new(files: &Files) -> StoredCluster {
        let version = FIRST_WORLD_VERSION;
        StoredCluster {
            state: StoredState { origin_unix_us: unix_us(), world_version: version, ..Default::default() },
            world: Arc::new(StoredWorld { files: encode_files(files).files, version, previous: 0 }),
        }
    }
}

/// The revision to pass to [`begin_term`]. Read the revision before reading the state.
pub async fn state_revision(store: &dyn Store) -> Result<u64, StoreError> {
    Ok(store.get(STATE_KEY).await?.unwrap_or_default().0)
}

/// Stores `cluster`, so that no earlier leader can store another state, and returns the state's new revision.
/// The state's new serial is the term's number.
pub async fn begin_term(lease: &Lease, revision: u64, cluster: &mut StoredCluster) -> anyhow::Result<u64> {
    let StoredCluster { state, world } = cluster;
    // Store the world first, so that no stored state ever names a missing world.
    if !holds_world(lease.store(), world).await? {
        put_world(lease, load_part(lease.store(), world.version, 0).await?.0, world).await?;
    }
    // Using the wall clock keeps terms rising even after the store has lost the last few writes.
    (state.version, state.serial) = (FORMAT_VERSION, unix_us().max(state.serial + 1));
    put_as_leader(lease, STATE_KEY, revision, state.encode_to_vec().into()).await
}

/// Stores `state` and returns its new revision, or fails with [`LeadershipLost`]. After a [`StoreError`], retry with
/// the same state.
pub async fn save(lease: &Lease, revision: u64, state: &StoredState) -> anyhow::Result<u64> {
    let value = Bytes::from(state.encode_to_vec());
    match lease.store().put(STATE_KEY, revision, value.clone()).await {
        Ok(revision) => Ok(revision),
        Err(PutError::Unavailable(error)) => Err(error.into()),
        Err(PutError::Conflict) => match lease.store().get(STATE_KEY).await? {
            // A replicated store also refuses a write while an earlier write, perhaps ours, is being committed.
            Some((current, _)) if current == revision => {
                Err(StoreError("a write is in flight".to_owned()).into())
            }
            // An earlier attempt succeeded and its reply was lost, unless a successor has written the same bytes.
            Some((current, stored)) if stored == value => lease.confirm().await.map(|_| current),
            _ => Err(LeadershipLost.into()),
        },
    }
}

#[cfg(test)]
mod tests {
    use throng_cluster::Backend;
    use throng_proto::coordinator::RecordId;
    use throng_proto::coordinator::stored_state::{Node, Receipt, Region};
    use throng_spatial::SpaceId;

    use super::*;

    fn world(bytes: usize, fill: u8) -> StoredWorld {
        let file = File { path: "big.map".to_owned(), contents: vec![fill; bytes] };
        StoredWorld { files: vec![file], version: 2, previous: 0 }
    }

    async fn leader(store: &Arc<dyn Store>) -> Lease {
        let lease = Lease::new(Arc::clone(store));
        lease.acquire(|_| {}).await;
        lease
    }

    /// Begins a term, and returns the state's revision and the stored cluster.
    async fn lead(lease: &Lease, mut cluster: StoredCluster) -> (u64, StoredCluster) {
        let revision = state_revision(lease.store()).await.unwrap();
        (begin_term(lease, revision, &mut cluster).await.unwrap(), cluster)
    }

    #[tokio::test]
    async fn a_replaced_leader_stores_nothing() {
        let store = Backend::in_memory().store;
        let old = leader(&store).await;
        let (old_revision, mut old_term) = lead(&old, StoredCluster::new(&Files::demo())).await;
        old.resign().await;
        let new = leader(&store).await;
        let (new_revision, new_term) = lead(&new, old_term.clone()).await;
        assert!(new_term.state.serial > old_term.state.serial);

        let changed = StoredState { instances_created: 1, ..old_term.state.clone() };
        // The second state is byte for byte what the successor wrote, so it looks like the old leader's own write with
        // a lost reply.
        for state in [&changed, &new_term.state] {
            assert!(save(&old, old_revision, state).await.unwrap_err().is::<LeadershipLost>());
        }
        assert!(add_world(&old, 1, &mut world(10, 1)).await.unwrap_err().is::<LeadershipLost>());
        assert!(begin_term(&old, old_revision, &mut old_term).await.is_err());
        old.resign().await;
        assert!(load_world(&*store, 2).await.unwrap().is_none());

        let revision = save(&new, new_revision, &changed).await.unwrap();
        assert_eq!(
            save(&new, new_revision, &changed).await.unwrap(),
            revision,
            "a repeat finds its own write"
        );
    }

    #[tokio::test]
    async fn a_world_of_any_size_is_read_back_as_it_was_stored() {
        let (store, mut active) = (Backend::in_memory().store, 1);
        let lease = leader(&store).await;
        // Go round the keys more than once, so that small worlds overwrite large worlds and the reverse.
        for (push, bytes) in [16_000_000, 10, PART_BYTES, 10, 10].into_iter().cycle().take(40).enumerate() {
            let mut world = world(bytes, push as u8);
            add_world(&lease, active, &mut world).await.unwrap();
            active = world.version;
            assert!(load_world(&*store, active).await.unwrap() == Some(world));
        }
        assert!(load_world(&*store, 2).await.unwrap().is_none());
    }

    #[tokio::test]
    async fn a_small_world_frees_the_parts_of_the_large_world_that_it_replaces() {
        let store = Backend::in_memory().store;
        let lease = leader(&store).await;
        for (round, (bytes, parts)) in
            (0..).zip([(4 * PART_BYTES, 5), (PART_BYTES, 2), (10, 1), (2 * PART_BYTES, 3)])
        {
            let mut world = StoredWorld { version: 2 + round * WORLDS_KEPT, ..world(bytes, 1) };
            add_world(&lease, 1, &mut world).await.unwrap();
            for index in 0..6 {
                let (_, part) = store.get(&world_key(2, index)).await.unwrap().unwrap_or_default();
                assert_eq!(part.is_empty(), index >= parts, "part {index} in round {round}");
            }
            assert!(holds_world(&*store, &world).await.unwrap());
        }
    }

    #[tokio::test]
    async fn a_world_that_was_half_written_is_never_read_nor_mixed_into_the_one_before() {
        let (store, mut old) = (Backend::in_memory().store, world(3_000_000, 1));
        let lease = leader(&store).await;
        add_world(&lease, 1, &mut old).await.unwrap();
        // At the wrong revision, every part is written except the first.
        let new = StoredWorld { version: 2 + WORLDS_KEPT, ..world(3_000_000, 2) };
        assert!(put_world(&lease, 0, &new).await.is_err());
        for version in [old.version, new.version] {
            assert!(load_world(&*store, version).await.unwrap().is_none());
        }
    }

    #[test]
    fn the_state_at_every_limit_fits_in_one_value() {
        let region = |region| Region {
            region,
            epoch: 16_000,
            existed: true,
            owner: 1,
            releasing: true,
            map: 0,
            ending: false,
            high_water_mark: Some(RecordId { epoch: 16_000, index: 1 << 34 }),
        };
        let instance = Region { map: 100, ending: true, ..region(SpaceId::LAST_INSTANCE.0) };
        let created = SpaceId::LAST_INSTANCE.0;
        let receipt = Receipt { source: 1, command: u64::MAX, expires_tick: 1 << 40, created, refusal: 0 };
        let state = StoredState {
            regions: (0..16_384).map(region).chain([instance; crate::MAX_INSTANCES]).collect(),
            nodes: vec![Node { incarnation: 1, name: "n".repeat(64), draining: true }; 1024],
            absent_drained_nodes: vec![1; 1024],
            receipts: vec![receipt; crate::instances::MAX_RECEIPTS],
            ..StoredState::default()
        };
        assert!(state.encoded_len() < MAX_PAYLOAD_BYTES, "{}", state.encoded_len());
    }
}

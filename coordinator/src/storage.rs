//! The coordinator's keys in the store: its state, and the last few worlds.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use bytes::Bytes;
use prost::Message;
use throng_cluster::{MAX_PAYLOAD_BYTES, PutError, Store, StoreError};
use throng_proto::coordinator::{StoredState, StoredWorld, StoredWorldPart, WorldFiles, world_files::File};
use throng_world::Files;

use crate::lease::{Deposed, Lease};

/// Of the state that this release writes. It reads these and all before.
const FORMAT_VERSION: u32 = 1;
const STATE_KEY: &str = "state";
const FIRST_WORLD_VERSION: u64 = 1;
/// Worlds take turns in this many keys, so pushing for ever fills no disk.
pub const WORLDS_KEPT: u64 = 32;

/// Of a world, in one value. The rest of the store's limit is room for the part's own fields.
const PART_BYTES: usize = MAX_PAYLOAD_BYTES - 100;

pub struct Cluster {
    pub revision: u64,
    pub state: StoredState,
    pub world: StoredWorld,
}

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

/// `None` if the store has never held a cluster. An error that is a [`StoreError`] may pass.
pub async fn load(store: &dyn Store) -> anyhow::Result<Option<Cluster>> {
    let Some((revision, state)) = store.get(STATE_KEY).await? else { return Ok(None) };
    let state = StoredState::decode(state).context("the coordinator's stored state is damaged")?;
    ensure!(
        (1..=FORMAT_VERSION).contains(&state.version),
        "the stored state is in format {}, and this release reads formats 1 to {FORMAT_VERSION}; run a later release",
        state.version
    );
    let world = load_world(store, state.world_version).await?.context("the stored world is missing")?;
    Ok(Some(Cluster { revision, state, world }))
}

/// `None` if a later version has taken its place, or has begun to.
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
    Ok(Some(StoredWorld::decode(&encoded[..]).context("a stored world is damaged")?))
}

/// Whatever is in the place of one of `version`'s parts, with its revision. All zeros if there is nothing.
async fn load_part(store: &dyn Store, version: u64, index: usize) -> anyhow::Result<(u64, StoredWorldPart)> {
    let (revision, part) = store.get(&world_key(version, index)).await?.unwrap_or_default();
    Ok((revision, StoredWorldPart::decode(part).context("a stored world is damaged")?))
}

/// The first part goes last, and only if its key is still at `revision`. Until then no reader finds the world.
async fn put_world(lease: &Lease, revision: u64, world: &StoredWorld) -> anyhow::Result<()> {
    let (encoded, version, stamp) = (world.encode_to_vec(), world.version, unix_us());
    let parts = encoded.len().div_ceil(PART_BYTES) as u32;
    for (index, body) in encoded.chunks(PART_BYTES).enumerate().rev() {
        let key = world_key(version, index);
        let revision =
            if index == 0 { revision } else { lease.store().get(&key).await?.unwrap_or_default().0 };
        let part = StoredWorldPart { version, stamp, parts, body: body.to_vec() };
        put_as_leader(lease, &key, revision, part.encode_to_vec().into()).await?;
    }
    Ok(())
}

/// `revision` must have been read before the call. A conflict is a [`StoreError`]: read again, and retry.
async fn put_as_leader(lease: &Lease, key: &str, revision: u64, value: Bytes) -> anyhow::Result<u64> {
    lease.confirm().await?;
    Ok(lease.store().put(key, revision, value).await.map_err(|error| StoreError(error.to_string()))?)
}

/// Gives `world` the first version above `active` that no earlier push has had, and stores it.
pub async fn add_world(lease: &Lease, active: u64, world: &mut StoredWorld) -> anyhow::Result<()> {
    world.version = active + 1;
    loop {
        let (revision, old) = load_part(lease.store(), world.version, 0).await?;
        if old.version < world.version && old.version != active {
            return put_world(lease, revision, world).await;
        }
        world.version = world.version.max(old.version) + 1;
    }
}

pub fn decode_files(files: &[File]) -> Files {
    Files::from_contents(files.iter().map(|file| (file.path.clone(), file.contents.clone())))
}

/// The world that a cluster is running.
pub async fn stored_world(store: &dyn Store) -> anyhow::Result<Files> {
    Ok(decode_files(&load(store).await?.context("no coordinator has stored a world here yet")?.world.files))
}

/// Starts a cluster in an empty store, with world time at zero.
pub async fn seed(lease: &Lease, files: &Files) -> anyhow::Result<()> {
    let state = StoredState {
        version: FORMAT_VERSION,
        origin_unix_us: unix_us(),
        world_version: FIRST_WORLD_VERSION,
        ..Default::default()
    };
    let world = StoredWorld { files: encode_files(files).files, version: FIRST_WORLD_VERSION, previous: 0 };
    // The world goes first, so that no state ever names one that is missing.
    if lease.store().get(&world_key(FIRST_WORLD_VERSION, 0)).await?.is_none() {
        put_world(lease, 0, &world).await?;
    }
    put_as_leader(lease, STATE_KEY, 0, state.encode_to_vec().into()).await.map(drop)
}

/// Stores the state again as it is, so that no earlier leader can store another. Its new revision is this term's number.
pub async fn fence(lease: &Lease, cluster: Cluster) -> anyhow::Result<Cluster> {
    let value = cluster.state.encode_to_vec().into();
    Ok(Cluster { revision: put_as_leader(lease, STATE_KEY, cluster.revision, value).await?, ..cluster })
}

/// Returns the new revision, or fails with [`Deposed`]. After a [`StoreError`], try the same state again.
pub async fn save(lease: &Lease, revision: u64, state: &StoredState) -> anyhow::Result<u64> {
    let value = Bytes::from(state.encode_to_vec());
    match lease.store().put(STATE_KEY, revision, value.clone()).await {
        Ok(revision) => Ok(revision),
        Err(PutError::Unavailable(error)) => Err(error.into()),
        Err(PutError::Conflict) => match lease.store().get(STATE_KEY).await? {
            // A replicated store also refuses a write while an earlier one, perhaps ours, is being committed.
            Some((current, _)) if current == revision => {
                Err(StoreError("a write is in flight".to_owned()).into())
            }
            // An earlier try landed and its answer was lost, unless a successor has written the same bytes.
            Some((current, stored)) if stored == value => lease.confirm().await.map(|_| current),
            _ => Err(Deposed.into()),
        },
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use throng_cluster::Backend;
    use throng_proto::coordinator::stored_state::{Node, Receipt, Region};
    use throng_spatial::SpaceId;

    use super::*;

    fn world(bytes: usize, fill: u8) -> StoredWorld {
        let file = File { path: "big.map".to_owned(), contents: vec![fill; bytes] };
        StoredWorld { files: vec![file], version: 0, previous: 0 }
    }

    async fn leader(store: &Arc<dyn Store>) -> Lease {
        let lease = Lease::new(Arc::clone(store));
        lease.acquire(|_| {}).await;
        lease
    }

    async fn begin_term(lease: &Lease) -> Cluster {
        fence(lease, load(lease.store()).await.unwrap().unwrap()).await.unwrap()
    }

    #[tokio::test]
    async fn a_replaced_leader_stores_nothing() {
        let store = Backend::in_memory().store;
        let old = leader(&store).await;
        seed(&old, &Files::demo()).await.unwrap();
        let old_term = begin_term(&old).await;
        let read_before_a_pause = load(&*store).await.unwrap().unwrap();
        old.resign().await;
        let new = leader(&store).await;
        let new_term = begin_term(&new).await;
        assert!(new_term.revision > old_term.revision);

        let changed = StoredState { instances_created: 1, ..old_term.state.clone() };
        // The second is byte for byte what its successor wrote, as if it were a lost answer to its own write.
        for state in [&changed, &old_term.state] {
            assert!(save(&old, old_term.revision, state).await.unwrap_err().is::<Deposed>());
        }
        assert!(add_world(&old, 1, &mut world(10, 1)).await.unwrap_err().is::<Deposed>());
        assert!(fence(&old, read_before_a_pause).await.is_err());
        old.resign().await;
        assert!(load_world(&*store, 2).await.unwrap().is_none());

        let revision = save(&new, new_term.revision, &changed).await.unwrap();
        assert_eq!(
            save(&new, new_term.revision, &changed).await.unwrap(),
            revision,
            "a repeat finds its own write"
        );
    }

    #[tokio::test]
    async fn a_world_of_any_size_is_read_back_as_it_was_stored() {
        let (store, mut active) = (Backend::in_memory().store, 1);
        let lease = leader(&store).await;
        // More than once round the keys, so that small worlds take the places of large ones and the other way about.
        for (push, bytes) in [16_000_000, 10, PART_BYTES, 10, 10].into_iter().cycle().take(40).enumerate() {
            let mut world = world(bytes, push as u8);
            add_world(&lease, active, &mut world).await.unwrap();
            active = world.version;
            assert!(load_world(&*store, active).await.unwrap() == Some(world));
        }
        assert!(load_world(&*store, 2).await.unwrap().is_none());
    }

    #[tokio::test]
    async fn a_world_that_was_half_written_is_never_read_nor_mixed_into_the_one_before() {
        let (store, mut old) = (Backend::in_memory().store, world(3_000_000, 1));
        let lease = leader(&store).await;
        add_world(&lease, 1, &mut old).await.unwrap();
        // At the wrong revision, every part lands but the first.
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
        };
        let instance = Region { map: 100, ending: true, ..region(SpaceId::LAST_INSTANCE.0) };
        let created = SpaceId::LAST_INSTANCE.0;
        let receipt = Receipt { source: 1, command: u64::MAX, expires_tick: 1 << 40, created, refusal: 0 };
        let state = StoredState {
            regions: (0..16_384).map(region).chain([instance; crate::MAX_INSTANCES]).collect(),
            nodes: vec![Node { incarnation: 1, name: "n".repeat(64), draining: true }; 1024],
            receipts: vec![receipt; crate::instances::MAX_RECEIPTS],
            ..StoredState::default()
        };
        assert!(state.encoded_len() < MAX_PAYLOAD_BYTES, "{}", state.encoded_len());
    }
}

//! The coordinator's keys in the store: its state, and the last few worlds.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use prost::Message;
use throng_cluster::{PutError, Store, StoreError};
use throng_proto::coordinator::{StoredState, StoredWorld, WorldFiles, world_files::File};
use throng_world::Files;

/// Of the state that this release writes. It reads these and all before.
const FORMAT_VERSION: u32 = 1;
const STATE_KEY: &str = "state";
const FIRST_WORLD_VERSION: u64 = 1;
/// Worlds take turns in this many keys, so pushing for ever fills no disk.
pub const WORLDS_KEPT: u64 = 32;

pub struct Cluster {
    pub revision: u64,
    pub state: StoredState,
    pub world: StoredWorld,
}

pub fn unix_us() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

fn world_key(version: u64) -> String {
    format!("world.{}", version % WORLDS_KEPT)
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

/// `None` if a later version has taken its place.
pub async fn load_world(store: &dyn Store, version: u64) -> anyhow::Result<Option<StoredWorld>> {
    Ok(world_in_place_of(store, version)
        .await?
        .map(|(_, world)| world)
        .filter(|world| world.version == version))
}

/// With its revision.
async fn world_in_place_of(store: &dyn Store, version: u64) -> anyhow::Result<Option<(u64, StoredWorld)>> {
    let Some((revision, world)) = store.get(&world_key(version)).await? else { return Ok(None) };
    Ok(Some((revision, StoredWorld::decode(world).context("a stored world is damaged")?)))
}

/// Gives `world` the first version above `active` that no earlier push has had, and stores it.
pub async fn add_world(store: &dyn Store, active: u64, world: &mut StoredWorld) -> anyhow::Result<()> {
    world.version = active + 1;
    loop {
        let (revision, old) = world_in_place_of(store, world.version).await?.unwrap_or_default();
        if old.version < world.version && old.version != active {
            store.put(&world_key(world.version), revision, world.encode_to_vec().into()).await?;
            return Ok(());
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

/// Starts a cluster in an empty store, with world time at zero. If another coordinator gets there first, it wins.
pub async fn seed(store: &dyn Store, files: &Files) -> Result<(), StoreError> {
    let state = StoredState {
        version: FORMAT_VERSION,
        origin_unix_us: unix_us(),
        world_version: FIRST_WORLD_VERSION,
        ..Default::default()
    };
    let world = StoredWorld { files: encode_files(files).files, version: FIRST_WORLD_VERSION, previous: 0 };
    // The world goes first, so that no state ever names one that is missing.
    let values = [
        (world_key(FIRST_WORLD_VERSION), world.encode_to_vec()),
        (STATE_KEY.to_owned(), state.encode_to_vec()),
    ];
    for (key, value) in values {
        if let Err(PutError::Unavailable(error)) = store.put(&key, 0, value.into()).await {
            return Err(error);
        }
    }
    Ok(())
}

/// Returns the new revision. After an error that is a [`StoreError`], try the same state again.
pub async fn save(store: &dyn Store, revision: u64, state: &StoredState) -> anyhow::Result<u64> {
    let value = Bytes::from(state.encode_to_vec());
    match store.put(STATE_KEY, revision, value.clone()).await {
        Ok(revision) => Ok(revision),
        Err(PutError::Unavailable(error)) => Err(error.into()),
        Err(PutError::Conflict) => match store.get(STATE_KEY).await? {
            // An earlier try landed, and only its answer was lost.
            Some((revision, stored)) if stored == value => Ok(revision),
            _ => bail!("the stored state was changed by someone else: run one coordinator for each NATS"),
        },
    }
}

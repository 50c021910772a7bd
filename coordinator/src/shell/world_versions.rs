//! Pushes and rollbacks: changing the world of a running cluster.
//!
//! A world is stored, then staged for every node and gateway to fetch, and activated only once all have fetched it. So
//! a push that fails at any step changes nothing.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use throng_proto::coordinator::{
    GetWorldResponse, PushResponse, RollbackResponse, StoredWorld, WorldFiles, WorldSummary,
};
use throng_world::World;
use tonic::Status;

use super::LeaderTerm;
use crate::storage::{self, WORLDS_KEPT};
use crate::summarize;

const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// Long enough for the largest node to migrate all its NPCs to the new world.
const SWITCH_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Errors are cut to this length, because a gRPC status travels in a header and a long header would be refused.
const MAX_ERROR_BYTES: usize = 2000;

/// [`World::compile`] for a new world, or [`World::compile_stored`] for a world that has been accepted before.
type Compiler = fn(&throng_world::Files) -> Result<World, throng_world::WorldError>;

/// One version of the world.
pub struct WorldVersion {
    pub stored: Arc<StoredWorld>,
    pub world: World,
    pub summary: WorldSummary,
}

impl WorldVersion {
    /// Compiles on a blocking thread, because a large map takes seconds and heartbeats must not wait.
    pub async fn compile(stored: Arc<StoredWorld>, compiler: Compiler) -> anyhow::Result<WorldVersion> {
        let compile = move || {
            let world = compiler(&storage::decode_files(&stored.files))?;
            Ok(WorldVersion { summary: summarize(&world, stored.version), world, stored })
        };
        tokio::task::spawn_blocking(compile).await?
    }

    pub fn describe(&self) -> GetWorldResponse {
        GetWorldResponse {
            files: Some(WorldFiles { files: self.stored.files.clone() }),
            summary: Some(self.summary.clone()),
        }
    }
}

pub struct WorldCache {
    /// The active version, followed by the version last staged if that is not active.
    held: Mutex<Vec<Arc<WorldVersion>>>,
    changing: tokio::sync::Mutex<()>,
}

impl WorldCache {
    pub fn new(active: WorldVersion) -> WorldCache {
        WorldCache { held: Mutex::new(vec![Arc::new(active)]), changing: tokio::sync::Mutex::default() }
    }

    fn held(&self) -> MutexGuard<'_, Vec<Arc<WorldVersion>>> {
        self.held.lock().expect("nothing that holds it can panic")
    }

    pub fn active(&self) -> Arc<WorldVersion> {
        Arc::clone(&self.held()[0])
    }

    pub fn find(&self, version: u64) -> Option<Arc<WorldVersion>> {
        self.held().iter().find(|world_version| world_version.stored.version == version).cloned()
    }

    fn begin_change(&self) -> Result<tokio::sync::MutexGuard<'_, ()>, Status> {
        self.changing
            .try_lock()
            .map_err(|_| Status::aborted("another push or rollback is under way; try again"))
    }
}

fn unavailable(error: anyhow::Error) -> Status {
    Status::unavailable(format!("nothing was changed, as the store failed: {error:#}"))
}

impl LeaderTerm {
    pub async fn push(&self, WorldFiles { files }: WorldFiles) -> Result<PushResponse, Status> {
        let (_guard, active) = (self.worlds.begin_change()?, self.worlds.active());
        if storage::decode_files(&files) == storage::decode_files(&active.stored.files) {
            return Ok(PushResponse { version: active.stored.version, changed: false });
        }
        let version = self
            .change_world(
                &active,
                StoredWorld { files, version: 0, previous: active.stored.version },
                World::compile,
            )
            .await?;
        Ok(PushResponse { version, changed: true })
    }

    pub async fn roll_back(&self) -> Result<RollbackResponse, Status> {
        let (_guard, active) = (self.worlds.begin_change()?, self.worlds.active());
        let restored = active.stored.previous;
        if restored == 0 {
            return Err(Status::failed_precondition(
                "the cluster is running its first world, so there is nothing to undo",
            ));
        }
        let world = storage::load_world(self.lease.store(), restored)
            .await
            .map_err(unavailable)?
            .ok_or_else(|| {
                Status::failed_precondition(format!(
                    "version {restored} is gone, as only the last {WORLDS_KEPT} are kept; push it again"
                ))
            })?;
        Ok(RollbackResponse {
            version: self.change_world(&active, world, World::compile_stored).await?,
            restored,
        })
    }

    async fn change_world(
        &self,
        active: &Arc<WorldVersion>,
        stored: StoredWorld,
        compiler: Compiler,
    ) -> Result<u64, Status> {
        let shortened = |text: String| text[..text.floor_char_boundary(MAX_ERROR_BYTES)].to_owned();
        let version = self.core().highest_world_version() + 1;
        let mut world_version = WorldVersion::compile(Arc::new(StoredWorld { version, ..stored }), compiler)
            .await
            .map_err(|error| Status::invalid_argument(shortened(error.to_string())))?;
        World::check_live_change(&active.world, &world_version.world)
            .map_err(|why| Status::failed_precondition(shortened(why)))?;
        storage::add_world(&self.lease, active.stored.version, Arc::make_mut(&mut world_version.stored))
            .await
            .map_err(unavailable)?;

        world_version.summary.version = world_version.stored.version;
        let (version, world_version) = (world_version.stored.version, Arc::new(world_version));
        *self.worlds.held() = vec![Arc::clone(active), Arc::clone(&world_version)];
        self.core().stage(version);
        if let Err(outdated_members) = self.wait_for_members(FETCH_TIMEOUT).await {
            self.core().stage(0);
            return Err(Status::deadline_exceeded(shortened(format!(
                "nothing was changed, as {outdated_members} did not take the world; see its log"
            ))));
        }
        self.core().activate(&world_version.world.name);
        while self.core().world_versions().active != version {
            self.wake.notify_one();
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        *self.worlds.held() = vec![world_version];
        tracing::info!(version, "a new world is active");
        if let Err(outdated_members) = self.wait_for_members(SWITCH_TIMEOUT).await {
            tracing::warn!("{outdated_members} is slow to change worlds");
        }
        Ok(version)
    }

    /// Waits until no member is outdated. On a timeout, the error names the outdated members.
    async fn wait_for_members(&self, timeout: Duration) -> Result<(), String> {
        let started = Instant::now();
        self.assignments_changed.send_replace(());
        loop {
            let outdated_members = self.core().outdated_members();
            if outdated_members.is_empty() {
                return Ok(());
            } else if started.elapsed() > timeout {
                return Err(outdated_members.join(" and "));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

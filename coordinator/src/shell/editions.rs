//! Changing the world under a running cluster.
//!
//! A world is stored, then staged for every node and gateway to fetch, and activated only once all have it. So a
//! push that fails at any step changes nothing.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use throng_proto::coordinator::{
    GetWorldResponse, PushResponse, RollbackResponse, StoredWorld, WorldFiles, WorldSummary,
};
use throng_world::World;
use tonic::Status;

use super::Running;
use crate::storage::{self, WORLDS_KEPT};
use crate::summarize;

const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// Time for the largest node to move all its NPCs over.
const ADOPT_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A status travels in a header, and a long one would be refused.
const MAX_ERROR_BYTES: usize = 2000;

/// [`World::compile`] for a new world, or [`World::compile_stored`] for a world that has been accepted before.
type Compiler = fn(&throng_world::Files) -> Result<World, throng_world::WorldError>;

/// One version of the world.
pub struct Edition {
    pub stored: Arc<StoredWorld>,
    pub world: World,
    pub summary: WorldSummary,
}

impl Edition {
    /// A large map takes seconds, which heartbeats must not wait for.
    pub async fn compile(stored: Arc<StoredWorld>, compiler: Compiler) -> anyhow::Result<Edition> {
        let compile = move || {
            let world = compiler(&storage::decode_files(&stored.files))?;
            Ok(Edition { summary: summarize(&world, stored.version), world, stored })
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

pub struct Editions {
    /// The active one, then the one last staged if that is not active.
    held: Mutex<Vec<Arc<Edition>>>,
    changing: tokio::sync::Mutex<()>,
}

impl Editions {
    pub fn new(active: Edition) -> Editions {
        Editions { held: Mutex::new(vec![Arc::new(active)]), changing: tokio::sync::Mutex::default() }
    }

    fn held(&self) -> MutexGuard<'_, Vec<Arc<Edition>>> {
        self.held.lock().expect("nothing that holds it can panic")
    }

    pub fn active(&self) -> Arc<Edition> {
        Arc::clone(&self.held()[0])
    }

    pub fn find(&self, version: u64) -> Option<Arc<Edition>> {
        self.held().iter().find(|edition| edition.stored.version == version).cloned()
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

impl Running {
    pub async fn push(&self, WorldFiles { files }: WorldFiles) -> Result<PushResponse, Status> {
        let (_turn, active) = (self.editions.begin_change()?, self.editions.active());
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
        let (_turn, active) = (self.editions.begin_change()?, self.editions.active());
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
        active: &Arc<Edition>,
        stored: StoredWorld,
        compiler: Compiler,
    ) -> Result<u64, Status> {
        let shortened = |text: String| text[..text.floor_char_boundary(MAX_ERROR_BYTES)].to_owned();
        let version = self.core().highest_world_version() + 1;
        let mut edition = Edition::compile(Arc::new(StoredWorld { version, ..stored }), compiler)
            .await
            .map_err(|error| Status::invalid_argument(shortened(error.to_string())))?;
        World::check_live_change(&active.world, &edition.world)
            .map_err(|why| Status::failed_precondition(shortened(why)))?;
        storage::add_world(&self.lease, active.stored.version, Arc::make_mut(&mut edition.stored))
            .await
            .map_err(unavailable)?;

        edition.summary.version = edition.stored.version;
        let (version, edition) = (edition.stored.version, Arc::new(edition));
        *self.editions.held() = vec![Arc::clone(active), Arc::clone(&edition)];
        self.core().stage(version);
        if let Err(laggards) = self.until_all_follow(FETCH_TIMEOUT).await {
            self.core().stage(0);
            return Err(Status::deadline_exceeded(shortened(format!(
                "nothing was changed, as {laggards} did not take the world; see its log"
            ))));
        }
        self.core().activate(&edition.world.name);
        while self.core().world_versions().active != version {
            self.stirred.notify_one();
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        *self.editions.held() = vec![edition];
        tracing::info!(version, "a new world is active");
        if let Err(laggards) = self.until_all_follow(ADOPT_TIMEOUT).await {
            tracing::warn!("{laggards} is slow to change worlds");
        }
        Ok(version)
    }

    /// The error names those that did not.
    async fn until_all_follow(&self, timeout: Duration) -> Result<(), String> {
        let started = Instant::now();
        self.news.send_replace(());
        loop {
            let laggards = self.core().laggards();
            if laggards.is_empty() {
                return Ok(());
            } else if started.elapsed() > timeout {
                return Err(laggards.join(" and "));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

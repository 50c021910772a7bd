//! Applies a coordinator's `--world` to a cluster that is already stored, if the directory has changed since the cluster
//! last took it.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use throng_cluster::{RETRY_INTERVAL, Store};
use throng_proto::coordinator::stored_state::Directory;
use throng_world::{Files, UpdateOptions, World};
use tonic::Code;

use super::LeaderTerm;
use crate::NeedsMigration;
use crate::directories::{self, WorldSource};
use crate::push::{Upload, without_ids};
use crate::storage::{self, StoredCluster, WORLDS_KEPT, decode_files, encode_files};

/// What `--world` needs, judged against the cluster as it was when the process started.
pub struct WorldFlag<'a> {
    source: &'a WorldSource,
    directory: Directory,
    /// The directory's files with their levels baked, if they have changed since the cluster last took them.
    changed_files: Option<Files>,
    /// The cluster's version at the start. Any later push outranks the directory.
    version: u64,
}

impl<'a> WorldFlag<'a> {
    /// `None` if there is nothing to do. Fails if the directory has a change that a running cluster cannot take.
    pub async fn check(
        source: &'a WorldSource,
        cluster: &StoredCluster,
        store: &dyn Store,
    ) -> anyhow::Result<Option<WorldFlag<'a>>> {
        let (Some(directory), taken) = (source.directory(), &cluster.state.directories) else {
            return Ok(None);
        };
        let is_active = decode_files(&without_ids(&cluster.world.files)) == source.files;
        let has_changed = !(is_active
            || directories::has_taken(taken, directory)
            || taken.is_empty() && is_kept_version(source, cluster.world.version, store).await?);
        let mut changed_files = None;
        if has_changed {
            let (files, stored) = (source.files.clone(), Arc::clone(&cluster.world));
            let check = move || {
                let active = World::compile_stored(&decode_files(&stored.files))?;
                let world = World::compile(&files)?;
                let files = files.with_baked_levels(&world)?;
                let update = world.update_from(&active, UpdateOptions::default());
                update.map_err(|why| anyhow!(why))?.check_live().map_err(NeedsMigration)?;
                anyhow::Ok(files)
            };
            let checked = tokio::task::spawn_blocking(check).await?;
            changed_files = Some(checked.context("--world has changed since the cluster last took it")?);
            tracing::info!("--world has changed, and is pushed once this coordinator leads");
        }
        let flag = WorldFlag { source, directory, changed_files, version: cluster.world.version };
        Ok((has_changed || !taken.contains(&directory)).then_some(flag))
    }

    /// Pushes the directory, and tries again for as long as the cluster is not ready. Fails if the push is refused.
    pub async fn apply(&self, leader_term: &Arc<LeaderTerm>) -> anyhow::Result<()> {
        let path = self.source.path.as_deref().unwrap_or_default();
        while leader_term.core().pushes.versions().active == self.version {
            let Some(files) = &self.changed_files else {
                leader_term.core().pushes.record_directory(self.directory);
                break;
            };
            let upload = Upload::new(encode_files(files), path);
            let push = Arc::clone(leader_term).run_push(|pushes| pushes.push(upload));
            match push.await {
                Ok(pushed) => tracing::info!(
                    version = pushed.version,
                    changes = pushed.changes.len(),
                    "--world is live"
                ),
                Err(refusal)
                    if matches!(refusal.code(), Code::FailedPrecondition | Code::InvalidArgument) =>
                {
                    bail!("--world has changed since the cluster last took it, but {}", refusal.message())
                }
                Err(error) => tracing::warn!("--world is not live yet: {}", error.message()),
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        Ok(())
    }
}

/// Whether the files are those of a version that is still stored. A state of format 1 lists no directories.
async fn is_kept_version(source: &WorldSource, active: u64, store: &dyn Store) -> anyhow::Result<bool> {
    for version in (1..active).rev().take(WORLDS_KEPT as usize) {
        let world = storage::load_world(store, version).await?;
        if world.is_some_and(|world| decode_files(&without_ids(&world.files)) == source.files) {
            return Ok(true);
        }
    }
    Ok(false)
}

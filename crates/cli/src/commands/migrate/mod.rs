//! `throng migrate`. `docs/internals/protocol.md` lists its steps.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use futures_util::stream::{self, StreamExt, TryStreamExt};
use throng_cluster::{AppendError, Backend, Bus, Entry, Store};
use throng_coordinator::{StoppedCluster, WorldSource, orphan_refusal, write_change};
use throng_proto::coordinator::{StoredState, WorldChange, stored_state};
use throng_region_node::{MigratedLog, Migration, is_any_node_running, migrated_log_starts, plan_migration};
use throng_world::{Files, World};

use super::audit::{read_logs, read_store};
use super::worlds::read_source;
use super::{changes, unix_us};
use crate::arguments::Migrate;

const LOGS_AT_ONCE: usize = 16;
const INTERRUPTED: &str =
    "the migration did not finish. No coordinator starts until `throng migrate` is run again";

pub struct Migrated {
    /// The version that is now active.
    pub version: u64,
    /// False after a dry run, and if the cluster already had the world.
    pub changed: bool,
    pub changes: Vec<WorldChange>,
}

pub async fn migrate(Migrate { dir, nats, dry_run, output }: Migrate) -> anyhow::Result<()> {
    let source = read_source(&dir)?;
    let Backend { store, bus } = Backend::existing_nats(nats.access()).await?;
    let Migrated { version, changed, changes } = if dry_run {
        let plan = plan_without_stopping(&*store, &source).await?;
        Migrated { version: plan.state.world_version, changed: false, changes: list_changes(&plan) }
    } else {
        migrate_store(store, Some(&*bus), &source).await?
    };
    changes::Report { changes: &changes, version, changed, is_dry_run: dry_run }.print(
        output.json,
        &format!("The cluster is migrated, to version {version}. Start its services."),
        &format!("That is version {version}, which the cluster has already. Start its services."),
    )
}

/// Plans a migration of a cluster that may be running, and fails if the migration would be refused.
pub async fn plan_without_stopping(store: &dyn Store, source: &WorldSource) -> anyhow::Result<Migration> {
    let (files, state, entries) = read_store(store).await?;
    plan(files, state, entries, source.files.clone()).await
}

/// Migrates a stopped cluster to the world of `source`. `bus` is where a node that still runs would be heard, or `None` if no
/// other process can reach the store.
pub async fn migrate_store(
    store: Arc<dyn Store>,
    bus: Option<&dyn Bus>,
    source: &WorldSource,
) -> anyhow::Result<Migrated> {
    StoppedCluster::open(Arc::clone(&store), async |cluster| {
        if let Some(bus) = bus {
            ensure_no_node_runs(bus).await?;
        }
        purge_old_records(&*store, cluster).await.context(INTERRUPTED)?;
        let state = cluster.state().clone();
        if state.migration.is_none() && cluster.runs(&source.files) {
            return Ok(Migrated { version: state.world_version, changed: false, changes: Vec::new() });
        }
        let plan = plan(cluster.files(), state, read_logs(&*store).await?, source.files.clone()).await?;
        let changes = list_changes(&plan);
        carry_out(&*store, cluster, source, plan).await.context(INTERRUPTED)?;
        Ok(Migrated { version: cluster.state().world_version, changed: true, changes })
    })
    .await
}

pub async fn ensure_no_node_runs(bus: &dyn Bus) -> anyhow::Result<()> {
    ensure!(
        !is_any_node_running(bus).await?,
        "nothing was changed, as a node is running on this store; stop the cluster first"
    );
    Ok(())
}

fn list_changes(plan: &Migration) -> Vec<WorldChange> {
    plan.update.changes.iter().cloned().map(write_change).collect()
}

/// Plans on a blocking thread, because a large world takes seconds and the lease must be renewed meanwhile.
async fn plan(old: Files, state: StoredState, entries: Vec<Entry>, new: Files) -> anyhow::Result<Migration> {
    tokio::task::spawn_blocking(move || {
        let old = World::compile_stored(&old).context("this release cannot read the stored world")?;
        let plan = plan_migration(&old, World::compile(&new)?, &state, &entries, unix_us()?)
            .context("nothing was changed")?;
        match orphan_refusal(&old, &state, &plan.update.removed_maps, &plan.orphans) {
            Some(refusal) => bail!(refusal),
            None => Ok(plan),
        }
    })
    .await?
}

async fn carry_out(
    store: &dyn Store,
    cluster: &mut StoppedCluster,
    source: &WorldSource,
    Migration { update, epoch, logs, state, .. }: Migration,
) -> anyhow::Result<()> {
    // An earlier attempt's mark stays, so that the records of that attempt never count.
    let begun = cluster.state().migration.unwrap_or(stored_state::Migration { epoch, is_committed: false });
    cluster.store_progress(Some(begun)).await?;
    stream::iter(logs).map(Ok).try_for_each_concurrent(LOGS_AT_ONCE, |log| append(store, log)).await?;
    cluster.commit_migration((source, &update.world), state, epoch).await?;
    purge_old_records(store, cluster).await
}

async fn append(
    store: &dyn Store,
    MigratedLog { region, mut after, records }: MigratedLog,
) -> anyhow::Result<()> {
    for record in records {
        after = match store.append(region.0, after, record).await {
            Err(AppendError::Conflict { .. }) => {
                bail!("the log of region {region} has changed; stop every node")
            }
            appended => appended?,
        };
    }
    Ok(())
}

/// Finishes a migration that has been committed, if there is one.
async fn purge_old_records(store: &dyn Store, cluster: &mut StoppedCluster) -> anyhow::Result<()> {
    let Some(migration) = cluster.state().migration.filter(|migration| migration.is_committed) else {
        return Ok(());
    };
    let starts = stream::iter(migrated_log_starts(&read_logs(store).await?, migration.epoch));
    starts
        .map(Ok)
        .try_for_each_concurrent(LOGS_AT_ONCE, |(region, start)| store.purge(region.0, start))
        .await?;
    cluster.store_progress(None).await
}

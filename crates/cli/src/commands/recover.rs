//! `throng recover`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use throng_cluster::{Backend, Entry, Store};
use throng_region_node::{Recovery, plan_recovery};
use throng_spatial::RegionId;

use super::audit::{first_few, read_cluster};
use super::{print, thousands, unix_us};
use crate::arguments::Recover;

pub async fn recover(flags: Recover) -> anyhow::Result<()> {
    let store = Backend::existing_nats(flags.nats.access()).await?.store;
    let (world, state, mut entries) = read_cluster(&*store).await?;
    let now = world.rules.rate.tick_at(state.world_us(unix_us()?));
    let recovery = plan_recovery(&world, &state, &entries, RegionId(flags.region), now)?;
    print(describe(flags.region, &recovery))?;
    let Some(backup) = flags.backup.filter(|_| !flags.dry_run) else {
        return print("Nothing was changed, as this was a dry run.");
    };
    entries.retain(|entry| entry.log == flags.region);
    write_backup(&backup, &entries)
        .with_context(|| format!("nothing was changed, as no copy can be made in {}", backup.display()))?;
    print(format!("The damaged log is copied to {}.", backup.display()))?;
    let last = entries.last().map_or(0, |entry| entry.sequence);
    replace_log(&*store, flags.region, last, recovery)
        .await
        .context("the recovery did not finish; it is safe to run it again")?;
    print("The log is replaced. The region's node reads it again within 5 s.")
}

fn describe(region: u32, recovery: &Recovery) -> String {
    let Recovery { cause, skipped, respawned, .. } = recovery;
    let mut lines = vec![format!("The log of region {region} cannot be replayed: {cause}.")];
    if !skipped.is_empty() {
        lines.push(format!("Records left out, by stream sequence: {}.", first_few(skipped)));
    }
    lines.push(if recovery.loses_nothing {
        "Nothing that the region stored is lost.".to_owned()
    } else {
        "Whatever only the damaged or missing records held is lost: hits, deaths and spawns, even if they were \
         acknowledged."
            .to_owned()
    });
    lines.push(format!("NPCs that go on as they were last stored: {}.", thousands(recovery.kept)));
    if !respawned.is_empty() {
        let count = thousands(respawned.len() as u64);
        lines.push(format!(
            "NPCs that start afresh at their spawn points: {count} ({}).",
            first_few(respawned)
        ));
    }
    if recovery.spawned_lost > 0 {
        lines.push(format!("Spawned NPCs that are gone: {}.", thousands(recovery.spawned_lost)));
    }
    lines.join("\n")
}

/// Writes a line of JSON for each record. Never overwrites a file, and syncs to disk before returning.
fn write_backup(path: &Path, log: &[Entry]) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create_new(path)?);
    for Entry { log, sequence, record } in log {
        writeln!(
            file,
            "{}",
            json!({ "region": log, "sequence": sequence, "record": STANDARD.encode(record) })
        )?;
    }
    file.into_inner()?.sync_all()
}

/// Appends the recovered records, fenced as a node's appends are. The old records are purged only after all the new
/// records are stored.
async fn replace_log(
    store: &dyn Store,
    region: u32,
    mut last: u64,
    recovery: Recovery,
) -> anyhow::Result<()> {
    let mut first = None;
    for record in recovery.records {
        last = store.append(region, last, record).await?;
        first.get_or_insert(last);
    }
    Ok(store.purge(region, first.unwrap_or(0)).await?)
}

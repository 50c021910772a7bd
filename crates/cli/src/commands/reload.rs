//! Reloads the world of `throng dev` whenever a file is saved.

use std::path::Path;
use std::time::Duration;

use anyhow::anyhow;
use throng_cluster::{Store, StoreError};
use throng_coordinator::{WorldSource, encode_files};
use throng_proto::coordinator::{PushRequest, PushResponse, WorldChange};
use throng_world::Files;
use tonic::{Code, Status};

use super::admin::Admin;
use super::migrate::plan_without_stopping;
use super::worlds::read_source;
use super::{changes, print_err};

/// How often the world's files are polled. Polling works with any editor and file system, which change notifications
/// do not.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const CHANGES_SHOWN: usize = 20;

/// Pushes the world whenever its files have changed from `running` and then stayed the same for one poll. If the world has
/// errors, the last good version keeps running. Returns the first saved world that needs a migration.
///
/// Reading a large world blocks for seconds, so do not run this on a thread that services share.
pub async fn reload_on_save(admin: &Admin, store: &dyn Store, dir: &Path, running: Files) -> WorldSource {
    // A new data file changes no world, but its warning is printed with the push.
    let attempt =
        |seen: &Result<Files, String>| Some((seen.clone(), seen.as_ref().map(Files::warnings).ok()));
    let mut seen = Ok(running);
    let mut tried = attempt(&seen);
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let now = Files::read_again(dir, seen.as_ref().ok()).map_err(|error| error.to_string());
        if std::mem::replace(&mut seen, now) != seen || tried == attempt(&seen) {
            continue;
        }
        let is_retry = std::mem::replace(&mut tried, attempt(&seen)).is_none();
        match reload(admin, store, dir).await {
            Ok(Some(source)) => return source,
            Ok(None) => {}
            Err(error) if error.is::<PassingFailure>() || error.is::<StoreError>() => {
                if !is_retry {
                    print_err(format!(
                        "\nThe world is not reloaded yet, and will be tried again: {error:#}\n"
                    ));
                }
                tried = None;
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
            Err(error) => report_refused(&error),
        }
    }
}

/// The push failed for a reason that has nothing to do with its files.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message())]
struct PassingFailure(Status);

/// Pushes the directory, or returns its world if that needs a migration.
async fn reload(admin: &Admin, store: &dyn Store, dir: &Path) -> anyhow::Result<Option<WorldSource>> {
    let source = read_source(dir)?;
    let (files, directory) = (Some(encode_files(&source.files)), source.path.clone().unwrap_or_default());
    let status =
        match admin.try_call_leader(async |client| client.push(PushRequest { files, directory }).await).await
        {
            Ok(PushResponse { version, changed, changes }) => {
                changed.then(|| report_reloaded(version, &changes));
                return Ok(None);
            }
            Err(status) => status,
        };
    match status.code() {
        Code::Aborted | Code::Cancelled | Code::DeadlineExceeded | Code::Unavailable | Code::Unknown => {
            Err(PassingFailure(status).into())
        }
        Code::FailedPrecondition
            if !plan_without_stopping(store, &source).await?.update.offline_changes.is_empty() =>
        {
            Ok(Some(source))
        }
        _ => Err(anyhow!("{}", status.message())),
    }
}

pub fn report_reloaded(version: u64, changes: &[WorldChange]) {
    print_err(format!(
        "\nReloaded the world, as version {version}.\n{}\n",
        changes::to_text(changes, CHANGES_SHOWN)
    ));
}

pub fn report_refused(error: &anyhow::Error) {
    print_err(format!("\nThe world was not reloaded, and runs on as it was:\n{error:#}\n"));
}

//! `throng push`, `rollback` and `explain`, and the reloading of `throng dev`.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use throng_coordinator::encode_files;
use throng_proto::coordinator::{
    ExplainRequest, ExplainResponse, PlanPushRequest, PlanPushResponse, PushRequest, PushResponse,
    RollbackRequest, explanation,
};
use throng_world::Files;
use tokio::task::block_in_place;

use super::admin::Admin;
use super::worlds::{absolute_path, read_world};
use super::{changes, print, print_err};
use crate::arguments::{CoordinatorUrl, Explain, Push};

/// How often the world's files are polled. Polling works with any editor and file system, which change notifications
/// do not.
const RELOAD_INTERVAL: Duration = Duration::from_millis(250);
/// `throng dev` lists at most this many changes at a reload.
const RELOAD_CHANGES_SHOWN: usize = 20;

async fn push_dir(admin: &mut Admin, dir: &Path) -> anyhow::Result<PushResponse> {
    // A large world takes seconds to read, and the services of `throng dev` share this runtime.
    let (files, directory) = (Some(encode_files(&block_in_place(|| read_world(dir))?)), absolute_path(dir)?);
    admin.call_leader(async |client| client.push(PushRequest { files, directory }).await).await
}

pub async fn push(Push { dir, dry_run, coordinator, output }: Push) -> anyhow::Result<()> {
    let mut admin = Admin::connect(coordinator)?;
    let PushResponse { version, changed, changes } = if dry_run {
        let files = Some(encode_files(&read_world(&dir)?));
        let PlanPushResponse { version, changes } =
            admin.call_leader(async |client| client.plan_push(PlanPushRequest { files }).await).await?;
        PushResponse { version, changed: false, changes }
    } else {
        push_dir(&mut admin, &dir).await?
    };
    let listed = || changes::to_text(&changes, usize::MAX);
    if output.json {
        let mut report = changes::to_json(&changes);
        (report["version"], report["changed"]) = (version.into(), changed.into());
        print(report)
    } else if dry_run {
        print(format!("{}\nNothing was changed, as this was a dry run.", listed()))
    } else if changed {
        print(format!("{}\nVersion {version} is live. `throng rollback` undoes it.", listed()))
    } else {
        print(format!("That is version {version}, which is live already."))
    }
}

pub async fn rollback(coordinator: CoordinatorUrl) -> anyhow::Result<()> {
    let done = Admin::connect(coordinator)?
        .call_leader(async |client| client.rollback(RollbackRequest {}).await)
        .await?;
    print(changes::to_text(&done.changes, usize::MAX))?;
    print(format!("The world of version {} is live again, as version {}.", done.restored, done.version))
}

/// Pushes the world whenever its files have changed and then stayed the same for one poll. If the world has errors,
/// the last good version keeps running.
pub async fn reload_on_save(mut admin: Admin, dir: &Path) {
    let read = |before: Option<&Files>| {
        block_in_place(|| Files::read_again(dir, before)).map_err(|error| error.to_string())
    };
    // `tried` starts as `None` to force a first push, because a cluster kept in NATS may hold an earlier world.
    let (mut seen, mut tried) = (read(None), None);
    loop {
        tokio::time::sleep(RELOAD_INTERVAL).await;
        let now = read(seen.as_ref().ok());
        let before = std::mem::replace(&mut seen, now);
        // A new data file changes no world, but its warning is printed with the push.
        let attempt = Some((seen.clone(), seen.as_ref().map(Files::warnings).ok()));
        if seen == before && tried != attempt {
            tried = attempt;
            match push_dir(&mut admin, dir).await {
                Ok(PushResponse { version, changed: true, changes }) => {
                    let listed = changes::to_text(&changes, RELOAD_CHANGES_SHOWN);
                    print_err(format!("\nReloaded the world, as version {version}.\n{listed}\n"))
                }
                Ok(_) => {}
                Err(error) => {
                    print_err(format!("\nThe world was not reloaded, and runs on as it was:\n{error:#}\n"))
                }
            }
        }
    }
}

pub async fn explain(Explain { npc, coordinator, output }: Explain) -> anyhow::Result<()> {
    let call_leader =
        async |client: &mut throng_cluster::CoordinatorClient| client.explain(ExplainRequest { npc }).await;
    let ExplainResponse { node, explanation } = Admin::connect(coordinator)?.call_leader(call_leader).await?;
    let it = explanation.unwrap_or_default();
    if !output.json {
        return print(format!("node: {node}, region: {}\n{}", it.region, it.report.trim_end()));
    }
    let layer = |layer: &explanation::Layer| {
        let plans: Vec<_> =
            layer.plans.iter().map(|plan| json!({ "goal": plan.goal, "steps": plan.steps })).collect();
        let rejected: Vec<_> =
            layer.rejected.iter().map(|it| json!({ "option": it.option, "reason": it.reason })).collect();
        json!({ "name": layer.name, "state": layer.state, "running": layer.running, "plans": plans, "rejected": rejected })
    };
    let decisions: Vec<_> =
        it.decisions.iter().map(|it| json!({ "tick": it.tick, "what": it.what })).collect();
    print(json!({
        "npc": it.npc, "life": it.life, "node": node, "region": it.region, "archetype": it.archetype,
        "spawner": Some(&it.spawner).filter(|name| !name.is_empty()),
        "health": it.health, "tier": it.tier, "target": Some(it.target).filter(|&player| player != 0),
        "variables": it.variables, "layers": it.layers.iter().map(layer).collect::<Vec<_>>(), "decisions": decisions,
    }))
}

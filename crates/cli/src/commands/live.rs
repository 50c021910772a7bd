//! `throng push`, `rollback` and `explain`.

use serde_json::json;
use throng_coordinator::encode_files;
use throng_proto::coordinator::{
    ExplainRequest, ExplainResponse, PlanPushRequest, PlanPushResponse, PushRequest, PushResponse,
    RollbackRequest, explanation,
};

use super::admin::Admin;
use super::worlds::{absolute_path, read_world};
use super::{changes, print};
use crate::arguments::{CoordinatorUrl, Explain, Push};

pub async fn push(Push { dir, dry_run, coordinator, output }: Push) -> anyhow::Result<()> {
    let mut admin = Admin::connect(coordinator)?;
    let (files, directory) = (Some(encode_files(&read_world(&dir)?)), absolute_path(&dir)?);
    let PushResponse { version, changed, changes } = if dry_run {
        let PlanPushResponse { version, changes } =
            admin.call_leader(async |client| client.plan_push(PlanPushRequest { files }).await).await?;
        PushResponse { version, changed: false, changes }
    } else {
        admin.call_leader(async |client| client.push(PushRequest { files, directory }).await).await?
    };
    changes::Report { changes: &changes, version, changed, is_dry_run: dry_run }.print(
        output.json,
        &format!("Version {version} is live. `throng rollback` undoes it."),
        &format!("That is version {version}, which is live already."),
    )
}

pub async fn rollback(coordinator: CoordinatorUrl) -> anyhow::Result<()> {
    let done = Admin::connect(coordinator)?
        .call_leader(async |client| client.rollback(RollbackRequest {}).await)
        .await?;
    print(changes::to_text(&done.changes, usize::MAX))?;
    print(format!("The world of version {} is live again, as version {}.", done.restored, done.version))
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

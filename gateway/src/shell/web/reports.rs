//! Converts the coordinator's responses to JSON. Ids are strings, because JavaScript's numbers cannot hold 64 bits.

use serde_json::{Value, json};
use throng_proto::coordinator::{ExplainResponse, Explanation, StatusResponse, explanation};
use throng_proto::game::{npc::details::Threat, who::Kind};

use crate::shell::driver::ClientStats;

pub fn list<T>(items: &[T], describe: impl Fn(&T) -> Value) -> Value {
    items.iter().map(describe).collect()
}

pub fn status(status: &StatusResponse, client_stats: &ClientStats) -> Value {
    json!({
        "tick": status.tick,
        "npcs": status.npcs,
        "client_count": status.clients,
        "sent_bytes": client_stats.sent_bytes,
        "clients": list(&client_stats.players, |(id, name)| json!({ "id": id.to_string(), "name": name })),
        "nodes": list(&status.nodes, |node| json!({
            "name": node.name,
            "regions": node.regions,
            "npcs": node.npcs,
            "degradation_level": node.degradation_level,
            "tick_us": node.tick_us,
        })),
        "regions": list(&status.regions, |region| {
            let shape = region.shape.unwrap_or_default();
            json!({
                "id": shape.region,
                "space": shape.space,
                "box": [shape.min_x, shape.min_y, shape.max_x, shape.max_y],
                "node": region.node,
                "state": region.state().label(),
                "npcs": region.npcs,
            })
        }),
        "crossings": list(&status.crossings, |crossing| json!({
            "group": crossing.group.to_string(),
            "from": crossing.from,
            "to": crossing.to,
            "x": crossing.x,
            "y": crossing.y,
            "tick": crossing.tick,
        })),
    })
}

pub fn explanation(ExplainResponse { node, explanation }: ExplainResponse) -> Value {
    let Explanation {
        region,
        archetype,
        spawner,
        health,
        tier,
        variables,
        layers,
        decisions,
        report,
        path,
        threats,
        facing,
        ..
    } = explanation.unwrap_or_default();
    json!({
        "node": node,
        "region": region,
        "archetype": archetype,
        "spawner": spawner,
        "health": health,
        "tier": tier,
        "variables": variables,
        "layers": list(&layers, layer),
        "decisions": list(&decisions, |decision| json!({ "tick": decision.tick, "what": decision.what })),
        "path": list(&path, |corner| json!({ "x": corner.x, "y": corner.y })),
        "facing": facing.map(|facing| json!({ "x": facing.x, "y": facing.y })),
        "threats": list(&threats, threat),
        "report": report,
    })
}

fn layer(layer: &explanation::Layer) -> Value {
    json!({
        "name": layer.name,
        "state": layer.state,
        "running": layer.running,
        "plans": list(&layer.plans, |plan| json!({ "goal": plan.goal, "steps": plan.steps })),
        "rejected": list(&layer.rejected, |it| json!({ "option": it.option, "reason": it.reason })),
    })
}

fn threat(threat: &Threat) -> Value {
    let (is_player, id) = match threat.who.and_then(|who| who.kind) {
        Some(Kind::Npc(life)) => (false, life.npc),
        Some(Kind::Player(id)) => (true, id),
        None => (true, 0),
    };
    json!({ "is_player": is_player, "id": id.to_string(), "amount": threat.amount })
}

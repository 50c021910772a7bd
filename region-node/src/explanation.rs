//! Converts the simulation's explanation of an NPC to the coordinator's message.

use throng_proto::coordinator::Explanation;
use throng_proto::coordinator::explanation::{Decision, Layer, Plan, Rejection};
use throng_sim::EntityRef;
use throng_spatial::RegionId;

use crate::convert::{vector, write_threats};

pub fn describe(region: RegionId, explanation: throng_sim::Explanation) -> Explanation {
    let layer = |layer: throng_sim::LayerExplanation| Layer {
        name: layer.name.to_owned(),
        state: layer.state,
        running: layer.running,
        plans: layer.plans.into_iter().map(|(goal, steps)| Plan { goal, steps }).collect(),
        rejected: layer
            .rejected
            .into_iter()
            .map(|it| Rejection { option: it.option, reason: it.reason })
            .collect(),
    };
    Explanation {
        report: explanation.to_string(),
        npc: explanation.npc.0,
        life: explanation.life,
        region: region.0,
        archetype: explanation.archetype,
        spawner: explanation.spawner.unwrap_or_default(),
        health: explanation.health,
        tier: format!("{:?}", explanation.tier).to_lowercase(),
        target: explanation.target.and_then(EntityRef::player).unwrap_or_default().0,
        facing: vector(explanation.facing),
        path: explanation.path.into_iter().map(Into::into).collect(),
        threats: write_threats(explanation.threats),
        variables: explanation
            .variables
            .into_iter()
            .map(|(name, value)| (name, value.in_engine(explanation.engine)))
            .collect(),
        layers: explanation.layers.into_iter().map(layer).collect(),
        decisions: explanation
            .decisions
            .into_iter()
            .map(|(tick, what)| Decision { tick: tick.0, what })
            .collect(),
    }
}

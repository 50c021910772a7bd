use throng_proto::coordinator::WorldSummary;
use throng_world::World;

/// What gateways are told of a world. They never read its files.
pub fn summarize(world: &World, version: u64) -> WorldSummary {
    let archetypes = &world.rules.archetypes;
    WorldSummary {
        version,
        name: world.name.clone(),
        tick_hz: world.rules.rate.hz(),
        send_every: world.send_every,
        view_m: world.view_m,
        longest_sight_m: archetypes.iter().map(|archetype| archetype.sight_m).fold(0.0, f32::max),
        border_margin_m: world.border_margin_m,
        regions: world.regions.shapes().iter().map(|&shape| shape.into()).collect(),
        archetypes: archetypes.iter().map(|archetype| archetype.name.clone()).collect(),
        actions: world.action_names.clone(),
        facts: world.rules.public_facts.clone(),
        ..Default::default()
    }
}

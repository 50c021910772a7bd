//! Builds the [`WorldSummary`] of a compiled world.

use std::collections::BTreeSet;

use throng_proto::coordinator::WorldSummary;
use throng_proto::game::{self, MapHeading, map::Area};
use throng_sim::{Ability, Archetype, Map, TargetSelector};
use throng_spatial::Facing;
use throng_world::World;

/// The summary of a world that gateways receive. Gateways never read a world's files.
pub fn summarize(world: &World, version: u64) -> WorldSummary {
    let archetypes = world.rules.named_archetypes();
    let routes: BTreeSet<_> = world.rules.routes.iter().map(|route| route.name.clone()).collect();
    WorldSummary {
        version,
        name: world.name.clone(),
        tick_hz: world.rules.rate.hz(),
        send_every: world.send_every,
        view_m: world.view_m,
        longest_sight_m: world
            .rules
            .archetypes
            .iter()
            .map(|archetype| archetype.max_sight_m)
            .fold(0.0, f32::max),
        border_margin_m: world.border_margin_m,
        regions: world.regions.shapes().iter().map(|&shape| shape.into()).collect(),
        archetypes: archetypes.iter().map(|archetype| archetype.name.clone()).collect(),
        actions: world.action_names.to_vec(),
        facts: world.rules.public_facts.clone(),
        maps: world.rules.maps.iter().map(describe_map).collect(),
        kinds: archetypes.iter().map(|archetype| describe_archetype(world, archetype)).collect(),
        factions: world.rules.factions.iter().map(|faction| faction.name.clone()).collect(),
        game_settings: world.game_settings.iter().cloned().collect(),
        modifiers: world.rules.modifiers.iter().map(|modifier| modifier.name.to_string()).collect(),
        routes: routes.into_iter().collect(),
        world_facts: world.rules.facts.iter().map(|fact| fact.name.to_string()).collect(),
        ..WorldSummary::default()
    }
}

fn describe_map(map: &Map) -> game::Map {
    let [min, max] = [map.terrain.bounds().min, map.terrain.bounds().max].map(|corner| corner.extend(0.0));
    let areas = map.areas.iter().map(|(name, throng_spatial::Area { rect, .. })| Area {
        name: name.clone(),
        min: Some(rect.min.extend(0.0).into()),
        max: Some(rect.max.extend(0.0).into()),
    });
    game::Map {
        heading: Some(MapHeading::new(map.name.clone(), min, max, map.instanced || map.is_removed(), 0)),
        areas: areas.collect(),
        ..map.terrain.grid().map(game::Map::from).unwrap_or_default()
    }
}

fn describe_archetype(world: &World, archetype: &Archetype) -> game::Archetype {
    let rules = &world.rules;
    let describe_ability = |ability: &Ability| {
        Some(game::archetype::Ability {
            action: world.action_names[usize::from(ability.animation?)].clone(),
            windup_s: ability.windup_ticks as f32 / rules.rate.hz() as f32,
            radius: ability.radius_m,
            on_self: ability.selector == TargetSelector::Itself,
        })
    };
    let faction = rules.factions.get(usize::from(archetype.faction));
    game::Archetype {
        name: archetype.name.clone(),
        health: archetype.health,
        faction: faction.map(|faction| faction.name.clone()).unwrap_or_default(),
        radius: archetype.radius_m,
        r#box: Some(archetype.box_m.extend(0.0).into()),
        projectile: archetype.projectile.is_some(),
        abilities: archetype.abilities.iter().filter_map(describe_ability).collect(),
        turn_rate: archetype.turn_steps_per_s as f32 * 360.0 / Facing::STEPS,
    }
}

//! Builds the [`WorldSummary`] of a compiled world.

use std::collections::BTreeSet;

use bytes::Bytes;
use throng_proto::coordinator::WorldSummary;
use throng_proto::game::{self, MapHeading, map};
use throng_sim::{Ability, Archetype, Map, TargetSelector};
use throng_spatial::{Area, Facing};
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
        engine: game::Engine::from(world.rules.engine).into(),
        levels: world.rules.maps.iter().map(encode_level).collect(),
    }
}

/// Empty for a map that is no level.
fn encode_level(map: &Map) -> Bytes {
    map.terrain.level().map(|level| level.encode().into()).unwrap_or_default()
}

fn describe_map(map: &Map) -> game::Map {
    let (level, rect) = (map.terrain.level(), map.terrain.bounds());
    let [min, max] =
        level.map_or([rect.min.extend(0.0), rect.max.extend(0.0)], |it| [it.bounds().min, it.bounds().max]);
    let areas = map.areas.iter().map(|(name, area)| {
        let [min, max] = corners(*area);
        map::Area { name: name.clone(), min, max }
    });
    let mut described = map.terrain.grid().map(game::Map::from).unwrap_or_default();
    described.doors.extend(level.iter().flat_map(|level| level.doors()).map(|door| {
        let [min, max] = [door.bounds.min, door.bounds.max].map(|corner| Some(corner.into()));
        map::Door { name: door.name.clone(), open: door.open, min, max, ..map::Door::default() }
    }));
    let (instanced, fingerprint) =
        (map.instanced || map.is_removed(), level.map_or(0, |it| it.fingerprint().max(1)));
    game::Map {
        heading: Some(MapHeading::new(map.name.clone(), min, max, instanced, fingerprint)),
        areas: areas.collect(),
        ..described
    }
}

fn corners(area: Area) -> [Option<game::Vector>; 2] {
    let [low_m, high_m] = if area.has_heights() { [area.low_m, area.high_m] } else { [0.0; 2] };
    [area.rect.min.extend(low_m), area.rect.max.extend(high_m)].map(|corner| Some(corner.into()))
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
        solid: archetype.is_solid,
    }
}

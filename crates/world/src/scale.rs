//! Grows or shrinks a world at constant density, for benchmarks. A world with a level keeps its size instead.

use std::sync::Arc;

use throng_sim::{
    Anchor, Archetype, Assignment, Effect, NodeKind, Placement, SensorInput, Spawner, StateMachine, Value,
    ValueSource,
};
use throng_spatial::{Area, Rect};
use throng_terrain::{Grid, Terrain};

use crate::regions::RegionGrid;
use crate::world::UnscaledWorld;
use crate::{hash, limits};

pub fn scale_to(unscaled: &mut UnscaledWorld, npcs: u64) -> Result<(), String> {
    unscaled.rules.fingerprint = hash::fingerprint(unscaled.rules.fingerprint, [npcs.to_le_bytes()]);
    let spawners = &mut unscaled.rules.spawners;
    let before: u64 = spawners.iter().map(Spawner::npc_count).sum();
    if before == 0 {
        return Err("it has no NPCs".to_owned());
    } else if npcs > limits::NPCS {
        return Err(format!("the limit is {}", limits::NPCS));
    }

    // Each spawner makes up for the rounding of the earlier spawners, so errors do not add up.
    let (mut counted, mut after) = (0, 0);
    for spawner in spawners.iter_mut() {
        counted += spawner.npc_count();
        let owed = (counted * npcs) as f64 / before as f64 - after as f64;
        spawner.groups = (owed / f64::from(spawner.size)).round() as u32;
        after += spawner.npc_count();
    }
    if after == 0 {
        return Err("that is less than one group".to_owned());
    } else if unscaled.rules.maps.iter().any(|map| map.terrain.level().is_some()) {
        return Ok(());
    }

    let factor = (after as f64 / before as f64).sqrt() as f32;
    let stretched =
        |area: Area| Area { rect: Rect::new(area.rect.min * factor, area.rect.max * factor), ..area };
    for spawner in spawners {
        if let Placement::Area(area) = &mut spawner.placement {
            *area = stretched(*area);
        }
        let details = spawner.options.details.iter_mut().map(Arc::make_mut);
        details.flat_map(|it| &mut it.variables).for_each(|(_, value)| scale_value(value, factor));
    }
    unscaled.rules.facts.iter_mut().for_each(|fact| scale_value(&mut fact.initial, factor));
    unscaled.rules.archetypes.iter_mut().for_each(|archetype| scale_archetype(archetype, factor));
    unscaled
        .rules
        .routes
        .iter_mut()
        .flat_map(|route| &mut route.waypoints)
        .for_each(|point| *point *= factor);
    for map in &mut unscaled.rules.maps {
        map.areas.iter_mut().for_each(|(_, area)| *area = stretched(*area));
        map.terrain = match map.terrain.grid() {
            Some(grid) => Terrain::new(Grid { cell_m: grid.cell_m * factor, ..grid.clone() }),
            None => Terrain::open(map.terrain.bounds().size() * factor),
        };
    }
    let count = |regions: u32| ((regions as f32 * factor).round() as u32).max(1);
    for (grid, map) in unscaled.grids.iter_mut().zip(&unscaled.rules.maps) {
        *grid = RegionGrid::new(map.terrain.bounds(), count(grid.columns), count(grid.rows))?;
    }
    Ok(())
}

/// Moves every point that the archetype names.
fn scale_archetype(archetype: &mut Archetype, factor: f32) {
    let Archetype { variables, machine, combat, abilities, script, .. } = archetype;
    variables.iter_mut().for_each(|variable| scale_value(&mut variable.initial, factor));
    combat.iter_mut().chain([machine]).for_each(|layer| scale_layer(layer, factor));
    let effects =
        [&mut script.on_engage, &mut script.on_reset, &mut script.on_death, &mut script.on_ally_death]
            .into_iter()
            .chain(script.timers.iter_mut().map(|timer| &mut timer.effects))
            .chain(script.phases.iter_mut().map(|phase| &mut phase.on_entry))
            .chain(abilities.iter_mut().map(|ability| &mut ability.effects));
    for effect in effects.flatten() {
        if let Effect::Assign(assignments) = effect {
            scale_assignments(assignments, factor);
        }
    }
}

fn scale_layer(layer: &mut StateMachine, factor: f32) {
    let (mut states, mut tables) = (layer.states().to_vec(), layer.tables().clone());
    states.iter_mut().for_each(|state| scale_assignments(&mut state.on_entry, factor));
    for task in &mut tables.tasks {
        scale_anchor(&mut task.anchor, factor);
        task.spots.iter_mut().for_each(|rule| scale_anchor(&mut rule.from, factor));
        scale_assignments(&mut task.assignments, factor);
    }
    for node in &mut tables.nodes {
        if let NodeKind::Assign(assignments) = &mut node.kind {
            scale_assignments(assignments, factor);
        }
    }
    for sensor in &mut tables.sensors {
        if let SensorInput::Source(ValueSource::Position(anchor)) = &mut sensor.input {
            scale_anchor(anchor, factor);
        }
    }
    *layer = StateMachine::new(states, tables, layer.initial(), layer.dead());
}

fn scale_assignments(assignments: &mut [Assignment], factor: f32) {
    for assignment in assignments {
        if let ValueSource::Position(anchor) = &mut assignment.source {
            scale_anchor(anchor, factor);
        }
    }
}

fn scale_anchor(anchor: &mut Anchor, factor: f32) {
    if let Anchor::Point(point) = anchor {
        *point *= factor;
    }
}

fn scale_value(value: &mut Value, factor: f32) {
    if let Value::Place(Some(point)) = value {
        *point *= factor;
    }
}

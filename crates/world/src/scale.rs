//! Grows or shrinks a world at constant density, for benchmarks.

use throng_sim::{Placement, Spawner};
use throng_spatial::Rect;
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
    }

    let factor = (after as f64 / before as f64).sqrt() as f32;
    let stretched = |rect: Rect| Rect::new(rect.min * factor, rect.max * factor);
    for spawner in spawners {
        if let Placement::Area(area) = &mut spawner.placement {
            *area = stretched(*area);
        }
    }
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
        *grid = RegionGrid::new(map.terrain.bounds().size(), count(grid.columns), count(grid.rows))?;
    }
    Ok(())
}

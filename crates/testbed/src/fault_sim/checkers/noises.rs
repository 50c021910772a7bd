//! Checks that no region makes a noise twice.
//!
//! Each noise has a position of its own. A listener forgets a noise a fixed time after hearing it, so a second hearing would
//! change the stored tick.

use std::collections::BTreeMap;

use super::Checker;
use super::logs::RecordDelta;
use crate::fault_sim::world::LISTENER;
use crate::fault_sim::{Counter, Run};

/// When each listener forgets each noise, by region, by NPC and by the bits of the noise's position.
#[derive(Default)]
pub struct Noises(BTreeMap<(u32, u64, [u32; 2]), u64>);

impl Noises {
    pub fn handle_delta(&mut self, region: u32, delta: &RecordDelta, run: &mut Run) {
        for npc in delta.npcs.iter().flat_map(|(_, after)| after) {
            run.count(Counter::LingeringShapesStored, usize::from(npc.has_lingering_shape));
            let Some(noise) = npc.noise.filter(|_| npc.archetype == LISTENER) else { continue };
            let position = noise.position.unwrap_or_default();
            match self
                .0
                .insert((region, npc.id, [position.x, position.y].map(f32::to_bits)), noise.until_tick)
            {
                None => run.count(Counter::NoisesStored, 1),
                Some(until_tick) if until_tick == noise.until_tick => {}
                Some(_) => run.fail(
                    Checker::CommandsAppliedOnce,
                    format!("NPC {} has heard the noise at {position:?} twice", npc.id),
                ),
            }
        }
    }
}

//! Lets regions open their logs a few at a time.
//!
//! A region that is opening holds its NPCs twice, in memory and as records. Were a node's thousands to open at once it
//! would need nearly twice the memory, and its heap would keep the gaps.

use std::collections::{BTreeMap, VecDeque};

use throng_spatial::{RegionId, Tick};

use crate::effects::{Context, Output};
use crate::region::Region;

/// This many regions may open at once, or one in [`REGIONS_PER_OPENING`] of the node's if that is more. Opening is
/// mostly waiting for the store, so a fixed number would keep a node of many small regions idle.
const MIN_OPENING: usize = 32;
const REGIONS_PER_OPENING: usize = 64;
/// One that the store keeps waiting holds up the others no longer than this.
const PATIENCE_S: f32 = 1.0;

#[derive(Default)]
pub struct Turnstile {
    /// With the epoch at which each asked.
    waiting: VecDeque<(RegionId, u64)>,
    /// With when each stops counting.
    opening: Vec<(RegionId, Tick)>,
}

impl Turnstile {
    /// Passes on as many of the reads that regions have asked for as there is room for.
    pub fn admit(&mut self, cx: &mut Context, regions: &BTreeMap<RegionId, Region>) {
        for (region, epoch) in cx.effects.reads.drain(..) {
            // Its last attempt is over, if it asks again.
            self.opening.retain(|&(other, _)| other != region);
            self.waiting.push_back((region, epoch));
        }
        if self.waiting.is_empty() {
            return;
        }
        self.opening.retain(|(id, until)| cx.now < *until && regions.get(id).is_some_and(Region::is_opening));
        while self.opening.len() < MIN_OPENING.max(regions.len() / REGIONS_PER_OPENING)
            && let Some((region, epoch)) = self.waiting.pop_front()
        {
            if regions.get(&region).is_some_and(|held| held.epoch() == epoch) {
                self.opening.push((region, cx.after(PATIENCE_S)));
                cx.effects.outputs.push(Output::Read { region, epoch });
            }
        }
    }
}

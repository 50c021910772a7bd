//! Limits how many regions open their logs at once.
//!
//! A region that is opening holds its NPCs twice: in memory and as records. If a node's thousands of regions opened at
//! once, the node would need nearly twice the memory, and its heap would stay fragmented.

use std::collections::{BTreeMap, VecDeque};

use throng_spatial::{RegionId, Tick};

use crate::effects::{Context, Output};
use crate::region::Region;

/// This many regions may open at once, or one in [`REGIONS_PER_OPENING`] of the node's regions if that is more. Opening
/// is mostly waiting for the store, so a fixed number would keep a node of many small regions idle.
const MIN_OPENING: usize = 32;
const REGIONS_PER_OPENING: usize = 64;
/// A region stops counting as opening after this long, so that one slow read does not hold up the other regions.
const OPEN_TIMEOUT_S: f32 = 1.0;

#[derive(Default)]
pub struct RegionLoadLimiter {
    /// The regions that are waiting to read, each with its epoch.
    waiting: VecDeque<(RegionId, u64)>,
    /// The regions that are opening, each with the tick at which it stops counting.
    opening: Vec<(RegionId, Tick)>,
}

impl RegionLoadLimiter {
    /// Starts as many of the requested log reads as the limit allows.
    pub fn admit(&mut self, cx: &mut Context, regions: &BTreeMap<RegionId, Region>) {
        for (region, epoch) in cx.effects.reads.drain(..) {
            // A region that asks again has finished its previous attempt.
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
                self.opening.push((region, cx.after(OPEN_TIMEOUT_S)));
                cx.effects.outputs.push(Output::Read { region, epoch });
            }
        }
    }
}

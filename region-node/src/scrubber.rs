//! Reads a node's logs back in the background, to find damage while the owner can still repair it.
//!
//! An awake region appends every second, and so notices at once if the end of its log is lost. An idle region would
//! notice nothing until it next woke.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use throng_proto::coordinator::RegionState;
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::region::Region;

/// When no damage is suspected, one idle region is checked this often.
const ROUTINE_CHECK_S: f32 = 5.0;
/// A full pass checks about this many NPCs in a tick, so that their replay does not overrun the tick.
const NPCS_PER_TICK: i64 = 2000;
/// The fixed cost of checking a region, counted in NPCs.
const REGION_COST_NPCS: i64 = 64;

#[derive(Default)]
pub struct Scrubber {
    /// The region that was checked last. Regions take turns in order of id.
    cursor: Option<RegionId>,
    /// How many regions the full pass has yet to check.
    remaining: usize,
    /// How many more NPCs this tick may check. Negative after a large region.
    budget: i64,
    routine_check_at: Tick,
}

impl Scrubber {
    /// Starts a check of all the node's `regions`, awake or not.
    pub fn start_full_pass(&mut self, regions: usize) {
        self.remaining = regions;
    }

    pub fn tick(&mut self, cx: &mut Context, regions: &mut BTreeMap<RegionId, Region>) {
        if std::mem::take(&mut cx.effects.found_damage) {
            self.start_full_pass(regions.len());
        }
        self.budget = (self.budget + NPCS_PER_TICK).min(NPCS_PER_TICK);
        while self.remaining > 0
            && self.budget > 0
            && let Some(region) = self.next_region(regions)
        {
            self.remaining -= 1;
            self.budget -= REGION_COST_NPCS + region.report(cx).npcs as i64;
            region.check_log(cx);
        }
        if self.remaining == 0 && cx.now >= self.routine_check_at {
            self.routine_check_at = cx.after(ROUTINE_CHECK_S);
            let is_idle = |region: &&mut Region| {
                matches!(region.report(cx).state(), RegionState::Skipped | RegionState::Dormant)
            };
            if let Some(region) = self.next_region(regions).filter(is_idle) {
                region.check_log(cx);
            }
        }
    }

    fn next_region<'a>(&mut self, regions: &'a mut BTreeMap<RegionId, Region>) -> Option<&'a mut Region> {
        let after_cursor = regions.range((self.cursor.map_or(Unbounded, Excluded), Unbounded));
        self.cursor = after_cursor.chain(&*regions).next().map(|(&id, _)| id);
        regions.get_mut(&self.cursor?)
    }
}

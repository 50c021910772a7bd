//! Shrinks the box of a view that cannot hold every NPC in it, so that the view keeps the nearest.
//!
//! Each region limits its own share of a view by distance. Only the gateway sees the sum over several regions.

use throng_spatial::{Tick, TickRate};
use throng_wire::MAX_SLOTS;

/// The box shrinks if regions offer more NPCs than this. The rest of the slots are for players, and for NPCs that
/// have just left.
const SHRINK_ABOVE: usize = MAX_SLOTS * 15 / 16;
const SHRINK_TO: usize = MAX_SLOTS * 13 / 16;
const GROW_BELOW: usize = MAX_SLOTS * 12 / 16;
const GROWTH: f32 = 1.1;
/// Long enough for regions to respond to the last resize, and for the slots of departed NPCs to be freed.
const CHECK_EVERY_S: f32 = 1.0;

#[derive(Default)]
pub struct ViewLimit {
    half_width_m: Option<f32>,
    check_at: Tick,
}

impl ViewLimit {
    pub fn apply(&self, wanted_m: f32) -> f32 {
        self.half_width_m.map_or(wanted_m, |limit_m| limit_m.min(wanted_m))
    }

    /// Resizes the box if a check is due. `offered` is how many NPCs regions now have in the box. Returns whether
    /// the view has room for all of those NPCs, and `false` between checks.
    pub fn check(&mut self, now: Tick, rate: TickRate, wanted_m: f32, offered: usize) -> bool {
        if now < self.check_at {
            return false;
        }
        self.check_at = now.after(rate.ticks(CHECK_EVERY_S));
        let current_m = self.apply(wanted_m);
        if offered > SHRINK_ABOVE {
            self.half_width_m = Some((current_m * (SHRINK_TO as f32 / offered as f32).sqrt()).max(1.0));
        } else if offered < GROW_BELOW {
            self.half_width_m = Some(current_m * GROWTH).filter(|&grown_m| grown_m < wanted_m);
        }
        offered <= SHRINK_ABOVE
    }
}

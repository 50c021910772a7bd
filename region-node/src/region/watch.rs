//! One viewer's box in one region, and culling for it.

use throng_proto::bus::region_presence;
use throng_sim::{Simulation, Slot};
use throng_spatial::{Rect, Tick, Vec2, ViewMargins};

use super::stage::Stage;

/// The most NPCs of one region in one view. It keeps a frame within one bus message.
const MAX_SEEN: usize = 8192;

/// Working space that the regions on one thread share.
#[derive(Default)]
pub struct Scratch {
    /// By slot. Whatever is below `stamp` is left over from an earlier cull.
    marks: Vec<u64>,
    stamp: u64,
    pub entered: Vec<Slot>,
    pub left: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Culled {
    at: Tick,
    centre: Vec2,
    half_width_m: f32,
    layout: u64,
}

pub struct Watch {
    pub id: u64,
    centre: Vec2,
    half_width_m: f32,
    culled: Option<Culled>,
    pub seen: Vec<Slot>,
}

impl Watch {
    pub fn new(id: u64) -> Watch {
        Watch { id, centre: Vec2::ZERO, half_width_m: 0.0, culled: None, seen: Vec::new() }
    }

    pub fn update(&mut self, wanted: &region_presence::Watch) {
        (self.centre, self.half_width_m) = (Vec2::new(wanted.x, wanted.y), wanted.half_width_m);
    }

    /// Whether its gateway has yet to be told all that it sees.
    pub fn needs_keyframe(&self) -> bool {
        self.culled.is_none()
    }

    pub fn restart(&mut self) {
        self.culled = None;
        self.seen.clear();
    }

    /// NPCs enter a little before they are in the box. Until viewer and NPCs may have closed that lead between
    /// them, a cull would find nothing that is needed.
    pub fn needs_cull(&self, now: Tick, layout: u64, npc_m_per_tick: f32) -> bool {
        self.culled.is_none_or(|culled| {
            let closed_m = (self.centre - culled.centre).abs().max_element()
                + now.since(culled.at) as f32 * npc_m_per_tick;
            (culled.layout, culled.half_width_m) != (layout, self.half_width_m)
                || closed_m > ViewMargins::of(self.half_width_m).drift_m
        })
    }

    /// Leaves in `scratch` who entered and who left.
    pub fn cull(&mut self, now: Tick, sim: &mut Simulation, stage: &Stage, scratch: &mut Scratch) {
        let Scratch { marks, stamp, entered, left } = scratch;
        marks.resize(marks.len().max(sim.slot_count()), 0);
        *stamp += 2;
        let (was_seen, still_seen) = (*stamp, *stamp + 1);
        entered.clear();
        left.clear();
        self.seen.iter().for_each(|&slot| marks[slot as usize] = was_seen);

        let margins = ViewMargins::of(self.half_width_m);
        let (outer, inner) =
            (Rect::around(self.centre, margins.leave_m), Rect::around(self.centre, margins.enter_m));
        sim.query(now, outer, inner, |slot, is_inner| {
            if marks[slot as usize] == was_seen {
                marks[slot as usize] = still_seen;
            } else if is_inner && !stage.conceals(slot) {
                entered.push(slot);
            }
        });
        left.extend(
            self.seen.extract_if(.., |slot| marks[*slot as usize] == was_seen && !stage.preserves(*slot)),
        );
        entered.truncate(MAX_SEEN - self.seen.len());
        self.seen.extend_from_slice(entered);
        let (centre, half_width_m) = (self.centre, self.half_width_m);
        self.culled = Some(Culled { at: now, centre, half_width_m, layout: stage.layout(sim) });
    }
}

//! One viewer's box in one region, and culling for it.

use throng_proto::bus::region_presence;
use throng_sim::{Simulation, Slot};
use throng_spatial::{Rect, Tick, Vec2, ViewMargins};

use super::sight::Sight;
use super::stage::Stage;
use crate::effects::Context;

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
    pub changed: Vec<Slot>,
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
    height_m: f32,
    half_width_m: f32,
    culled: Option<Culled>,
    in_box: Vec<Slot>,
    through_walls: bool,
    /// `None` while all that is in the box is shown.
    sight: Option<Box<Sight>>,
}

impl Watch {
    pub fn new(wanted: &region_presence::Watch) -> Watch {
        let region_presence::Watch { id, through_walls, .. } = *wanted;
        let (centre, height_m, half_width_m) = (Vec2::ZERO, 0.0, 0.0);
        Watch {
            id,
            centre,
            height_m,
            half_width_m,
            culled: None,
            in_box: Vec::new(),
            through_walls,
            sight: None,
        }
    }

    /// Whether it can serve as `wanted` without starting again.
    pub fn is(&self, wanted: &region_presence::Watch) -> bool {
        (self.id, self.through_walls) == (wanted.id, wanted.through_walls)
    }

    /// The NPCs that its gateway has been told are in view.
    pub fn shown(&self) -> Vec<Slot> {
        self.sight.as_ref().map_or_else(|| self.in_box.clone(), |sight| sight.shown().collect())
    }

    pub fn update(&mut self, wanted: &region_presence::Watch) {
        (self.centre, self.height_m, self.half_width_m) =
            (Vec2::new(wanted.x, wanted.y), wanted.z, wanted.half_width_m);
    }

    /// Whether its gateway has yet to be told all that it sees.
    pub fn needs_keyframe(&self) -> bool {
        self.culled.is_none()
    }

    pub fn restart(&mut self) {
        (self.culled, self.sight) = (None, None);
        self.in_box.clear();
    }

    /// Leaves in `scratch` who entered and who left its view. Returns how much work that was.
    pub fn look(
        &mut self,
        cx: &Context,
        sim: &mut Simulation,
        stage: &Stage,
        scratch: &mut Scratch,
    ) -> usize {
        scratch.entered.clear();
        scratch.left.clear();
        if self.needs_keyframe() && cx.world.walls_hide && !self.through_walls && sim.terrain().has_walls() {
            self.sight = Some(Box::default());
        }
        let mut work = 0;
        if self.needs_cull(cx.now, stage.layout(sim), sim.top_speed_m_per_tick()) {
            self.cull(cx.now, sim, stage, scratch);
            work = self.in_box.len();
        }
        work + self
            .sight
            .as_mut()
            .map_or(0, |sight| sight.filter(cx, self.centre.extend(self.height_m), sim, stage, scratch))
    }

    /// NPCs enter a little before they are in the box. Until viewer and NPCs may have closed that lead between
    /// them, a cull would find nothing that is needed.
    fn needs_cull(&self, now: Tick, layout: u64, npc_m_per_tick: f32) -> bool {
        self.culled.is_none_or(|culled| {
            let closed_m = (self.centre - culled.centre).abs().max_element()
                + now.since(culled.at) as f32 * npc_m_per_tick;
            (culled.layout, culled.half_width_m) != (layout, self.half_width_m)
                || closed_m > ViewMargins::of(self.half_width_m).drift_m
        })
    }

    /// Leaves in `scratch` who entered and who left the box.
    fn cull(&mut self, now: Tick, sim: &mut Simulation, stage: &Stage, scratch: &mut Scratch) {
        let Scratch { marks, stamp, entered, left, .. } = scratch;
        marks.resize(marks.len().max(sim.slot_count()), 0);
        *stamp += 2;
        let (was_seen, still_seen) = (*stamp, *stamp + 1);
        self.in_box.iter().for_each(|&slot| marks[slot as usize] = was_seen);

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
            self.in_box.extract_if(.., |slot| marks[*slot as usize] == was_seen && !stage.preserves(*slot)),
        );
        entered.truncate(MAX_SEEN - self.in_box.len());
        self.in_box.extend_from_slice(entered);
        let (centre, half_width_m) = (self.centre, self.half_width_m);
        self.culled = Some(Culled { at: now, centre, half_width_m, layout: stage.layout(sim) });
    }
}

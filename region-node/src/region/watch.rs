//! One viewer's box in one region, and culling for it.

use throng_proto::packed::{Point, WatchState};
use throng_sim::{Simulation, Slot};
use throng_spatial::{Rect, Tick, Vec2, ViewMargins, prefetch};

use super::parts::Parts;
use super::sight::Sight;
use super::stage::Stage;
use crate::effects::Context;

/// The most NPCs of one region in one view. It keeps a frame within one bus message.
const MAX_SEEN: usize = 8192;
/// In a full view, an NPC that is already shown counts as this much of its distance, so that the edge does not flicker.
const SHOWN_DISTANCE_SHARE: f32 = 0.95;

/// Working space that the regions on one thread share.
#[derive(Default)]
pub struct Scratch {
    /// A bit for each slot that stays in the box.
    kept: Vec<u64>,
    /// Those that the index cannot place well enough.
    doubtful: Vec<Slot>,
    pub entered: Vec<Slot>,
    pub left: Vec<Slot>,
    pub changed: Vec<Slot>,
    pub parts: Parts,
}

#[derive(Clone, Copy)]
struct Culled {
    at: Tick,
    centre: Vec2,
    half_width_m: f32,
    /// How far viewer and NPCs may close on each other before the next cull.
    drift_m: f32,
    layout: u64,
}

pub struct Watch {
    pub id: u64,
    centre: Vec2,
    height_m: f32,
    half_width_m: f32,
    culled: Option<Culled>,
    /// A bit for each slot, and how many are set.
    in_box: Vec<u64>,
    count: usize,
    through_walls: bool,
    /// `None` while all that is in the box is shown.
    sight: Option<Box<Sight>>,
}

impl Watch {
    pub fn new(wanted: &WatchState) -> Watch {
        let WatchState { id, through_walls, .. } = *wanted;
        let (centre, height_m, half_width_m) = (Vec2::ZERO, 0.0, 0.0);
        Watch {
            id,
            centre,
            height_m,
            half_width_m,
            culled: None,
            in_box: Vec::new(),
            count: 0,
            through_walls,
            sight: None,
        }
    }

    /// Whether it can serve as `wanted` without starting again.
    pub fn is(&self, wanted: &WatchState) -> bool {
        (self.id, self.through_walls) == (wanted.id, wanted.through_walls)
    }

    /// The NPCs that its gateway has been told are in view.
    pub fn shown(&self) -> Vec<Slot> {
        let in_box = || (0..).zip(&self.in_box).flat_map(|(index, &word)| slots_in(index, word)).collect();
        self.sight.as_ref().map_or_else(in_box, |sight| sight.shown().collect())
    }

    pub fn update(&mut self, wanted: &WatchState) {
        let Point { x, y, z } = wanted.position;
        (self.centre, self.height_m, self.half_width_m) = (Vec2::new(x, y), z, wanted.half_width_m);
    }

    /// Whether its gateway has yet to be told all that it sees.
    pub fn needs_keyframe(&self) -> bool {
        self.culled.is_none()
    }

    pub fn restart(&mut self) {
        (self.culled, self.sight, self.count) = (None, None, 0);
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
            work = self.count;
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
            (culled.layout, culled.half_width_m) != (layout, self.half_width_m) || closed_m > culled.drift_m
        })
    }

    /// Leaves in `scratch` who entered and who left the box.
    fn cull(&mut self, now: Tick, sim: &mut Simulation, stage: &Stage, scratch: &mut Scratch) {
        let Scratch { kept, doubtful, entered, left, .. } = scratch;
        let (words, mut margins) = (sim.slot_count().div_ceil(64), ViewMargins::of(self.half_width_m));
        if self.needs_keyframe() {
            // The viewer may already have the NPCs between the two margins, as it does after a takeover.
            margins.enter_m = margins.leave_m;
        }
        self.in_box.resize(words, 0);
        kept.clear();
        kept.resize(words, 0);
        doubtful.resize(doubtful.len().max(sim.slot_count() + 1), 0);
        let offset_m = |place: Vec2| {
            let apart = (place - self.centre).abs();
            if apart.x > apart.y { apart.x } else { apart.y }
        };

        // No branch here or in the next pass depends on a place, as none could be predicted.
        let ((tree, doubt_m), mut doubts) = (sim.rough_places(now), 0);
        let (sure_m, far_m) =
            (margins.leave_m - doubt_m, [margins.enter_m + doubt_m, margins.leave_m + doubt_m]);
        for run in tree.prefetched_runs(Rect::around(self.centre, far_m[1])) {
            for point in run {
                let (word, bit, offset_m) =
                    (point.key as usize / 64, point.key % 64, offset_m(point.position));
                let was_in = self.in_box[word] >> bit & 1;
                let stays = was_in & u64::from(offset_m <= sure_m);
                kept[word] |= stays << bit;
                doubtful[doubts] = point.key;
                doubts += usize::from((stays == 0) & (offset_m <= far_m[was_in as usize]));
            }
        }
        doubtful[..doubts].iter().for_each(|&slot| prefetch(&sim.npc(slot).motion));
        let limits_m = [margins.enter_m, margins.leave_m];
        for &slot in &doubtful[..doubts] {
            let (word, bit) = (slot as usize / 64, slot % 64);
            let limit_m = limits_m[(self.in_box[word] >> bit & 1) as usize];
            kept[word] |= u64::from(offset_m(sim.npc(slot).motion.ground(now)) <= limit_m) << bit;
        }

        for (index, (&before, &after)) in (0..).zip(self.in_box.iter().zip(&*kept)) {
            if before != after {
                left.extend(slots_in(index, before & !after).filter(|&slot| !stage.preserves(slot)));
                entered.extend(slots_in(index, after & !before).filter(|&slot| !stage.conceals(slot)));
            }
        }
        let mut drift_m = margins.drift_m;
        if self.count + entered.len() - left.len() > MAX_SEEN {
            let radius_m = self.keep_nearest(now, sim, stage, entered, left);
            drift_m = drift_m.min(ViewMargins::of(radius_m).drift_m);
        }
        self.count = self.count + entered.len() - left.len();
        entered.iter().chain(&*left).for_each(|&slot| self.in_box[slot as usize / 64] ^= 1 << (slot % 64));
        let (centre, half_width_m) = (self.centre, self.half_width_m);
        self.culled = Some(Culled { at: now, centre, half_width_m, drift_m, layout: stage.layout(sim) });
    }

    /// Changes `entered` and `left` so that the view holds the nearest [`MAX_SEEN`] NPCs. Returns how far those reach.
    fn keep_nearest(
        &self,
        now: Tick,
        sim: &Simulation,
        stage: &Stage,
        entered: &mut Vec<Slot>,
        left: &mut Vec<Slot>,
    ) -> f32 {
        let distance_m = |slot: Slot| sim.npc(slot).motion.ground(now).distance(self.centre);
        let is_shown = |slot: Slot| self.in_box[slot as usize / 64] >> (slot % 64) & 1 == 1;
        let shown = (0..).zip(&self.in_box).flat_map(|(index, &word)| slots_in(index, word));
        // An NPC whose death is not yet stored may not leave.
        let staying = shown.filter(|slot| left.binary_search(slot).is_err()).map(|slot| {
            (if stage.preserves(slot) { -1.0 } else { SHOWN_DISTANCE_SHARE * distance_m(slot) }, slot)
        });
        let mut ranked: Vec<_> =
            staying.chain(entered.drain(..).map(|slot| (distance_m(slot), slot))).collect();
        let (nearest, &mut first_dropped, farther) =
            ranked.select_nth_unstable_by(MAX_SEEN, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        entered.extend(nearest.iter().map(|&(_, slot)| slot).filter(|&slot| !is_shown(slot)));
        left.extend(
            farther.iter().chain([&first_dropped]).map(|&(_, slot)| slot).filter(|&slot| is_shown(slot)),
        );
        entered.sort_unstable();
        left.sort_unstable();
        first_dropped.0
    }
}

/// The slots whose bits are set in one word.
fn slots_in(index: u32, mut word: u64) -> impl Iterator<Item = Slot> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(64 * index + bit)
    })
}

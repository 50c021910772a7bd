//! A watch: one viewer's box in one region, and the culling that finds the NPCs in the box.

use throng_proto::packed::{Point, WatchState};
use throng_sim::{Simulation, Slot};
use throng_spatial::{Rect, Tick, Vec2, ViewMargins, prefetch};

use super::committed_view::CommittedView;
use super::frame_builder::FrameBuilder;
use super::visibility::Visibility;
use crate::effects::Context;

/// The most NPCs of one region in one view. The limit keeps a frame within one bus message.
const MAX_SEEN: usize = 8192;
/// In a full view, the distance of an NPC that is already shown is scaled by this, so that the edge does not flicker.
const SHOWN_DISTANCE_SHARE: f32 = 0.95;

/// Working space that the regions on one thread share.
#[derive(Default)]
pub struct Scratch {
    /// A bit for each slot that stays in the box.
    kept: Vec<u64>,
    /// Slots whose indexed position is too near the box's edge to decide without the exact position.
    uncertain: Vec<Slot>,
    pub entered: Vec<Slot>,
    pub left: Vec<Slot>,
    pub changed: Vec<Slot>,
    pub frame_builder: FrameBuilder,
}

#[derive(Clone, Copy)]
struct LastCull {
    at: Tick,
    centre: Vec2,
    half_width_m: f32,
    /// How far the viewer and NPCs may move towards each other before the next cull.
    drift_m: f32,
    layout_version: u64,
}

#[derive(Default)]
pub struct Watch {
    pub id: u64,
    centre: Vec2,
    height_m: f32,
    half_width_m: f32,
    last_cull: Option<LastCull>,
    /// A bit for each slot in the box. `count` is the number of set bits.
    in_box: Vec<u64>,
    count: usize,
    through_walls: bool,
    pub for_game_server: bool,
    /// The line-of-sight filter. `None` if every NPC in the box is shown.
    visibility: Option<Box<Visibility>>,
}

impl Watch {
    pub fn new(wanted: &WatchState) -> Watch {
        let WatchState { id, through_walls, for_game_server, .. } = *wanted;
        Watch { id, through_walls, for_game_server, ..Watch::default() }
    }

    /// Whether this watch can be updated to `wanted` without restarting.
    pub fn matches(&self, wanted: &WatchState) -> bool {
        (self.id, self.through_walls, self.for_game_server)
            == (wanted.id, wanted.through_walls, wanted.for_game_server)
    }

    /// The NPCs that the gateway has been told are in view.
    pub fn shown(&self) -> Vec<Slot> {
        let in_box = || (0..).zip(&self.in_box).flat_map(|(index, &word)| slots_in(index, word)).collect();
        self.visibility.as_ref().map_or_else(in_box, |visibility| visibility.shown().collect())
    }

    pub fn update(&mut self, wanted: &WatchState) {
        let Point { x, y, z } = wanted.position;
        (self.centre, self.height_m, self.half_width_m) = (Vec2::new(x, y), z, wanted.half_width_m);
    }

    /// Whether the gateway has not yet been sent the watch's whole visible set.
    pub fn needs_keyframe(&self) -> bool {
        self.last_cull.is_none()
    }

    pub fn restart(&mut self) {
        (self.last_cull, self.visibility, self.count) = (None, None, 0);
        self.in_box.clear();
    }

    /// Lists in `scratch` the NPCs that entered and left the view. Returns the work done, in units of load.
    pub fn update_view(
        &mut self,
        cx: &Context,
        sim: &mut Simulation,
        committed: &CommittedView,
        scratch: &mut Scratch,
    ) -> usize {
        scratch.entered.clear();
        scratch.left.clear();
        // Open ground has no walls until its first obstacle, which may come at any time.
        if cx.world.walls_hide
            && self.visibility.is_none()
            && !self.through_walls
            && sim.terrain().has_walls()
        {
            self.visibility = Some(Box::new(Visibility::showing(self.shown())));
        }
        let mut work = 0;
        if self.needs_cull(cx.now, committed.layout_version(sim), sim.top_speed_m_per_tick()) {
            self.cull(cx.now, sim, committed, scratch);
            work = self.count;
        }
        work + self.visibility.as_mut().map_or(0, |visibility| {
            visibility.filter(cx, self.centre.extend(self.height_m), sim, committed, scratch)
        })
    }

    /// NPCs enter the view a little before they reach the box. So no cull is needed until the viewer and an NPC could
    /// together have crossed that margin.
    fn needs_cull(&self, now: Tick, layout_version: u64, npc_m_per_tick: f32) -> bool {
        self.last_cull.is_none_or(|last_cull| {
            let closed_m = (self.centre - last_cull.centre).abs().max_element()
                + now.since(last_cull.at) as f32 * npc_m_per_tick;
            (last_cull.layout_version, last_cull.half_width_m) != (layout_version, self.half_width_m)
                || closed_m > last_cull.drift_m
        })
    }

    /// Lists in `scratch` the NPCs that entered and left the box.
    fn cull(&mut self, now: Tick, sim: &mut Simulation, committed: &CommittedView, scratch: &mut Scratch) {
        let Scratch { kept, uncertain, entered, left, .. } = scratch;
        let (words, mut margins) = (sim.slot_count().div_ceil(64), ViewMargins::of(self.half_width_m));
        if self.needs_keyframe() {
            // The viewer may already have the NPCs between the two margins, as it does after a takeover.
            margins.enter_m = margins.leave_m;
        }
        self.in_box.resize(words, 0);
        kept.clear();
        kept.resize(words, 0);
        uncertain.resize(uncertain.len().max(sim.slot_count() + 1), 0);
        let offset_m = |place: Vec2| {
            let apart = (place - self.centre).abs();
            if apart.x > apart.y { apart.x } else { apart.y }
        };

        // This pass and the next avoid branching on positions, because the CPU could not predict such branches.
        let ((tree, max_drift_m), mut uncertain_count) = (sim.approximate_positions(now), 0);
        let (sure_m, far_m) =
            (margins.leave_m - max_drift_m, [margins.enter_m + max_drift_m, margins.leave_m + max_drift_m]);
        for run in tree.prefetched_runs(Rect::around(self.centre, far_m[1])) {
            for point in run {
                let (word, bit, offset_m) =
                    (point.key as usize / 64, point.key % 64, offset_m(point.position));
                let was_in = self.in_box[word] >> bit & 1;
                let stays = was_in & u64::from(offset_m <= sure_m);
                kept[word] |= stays << bit;
                uncertain[uncertain_count] = point.key;
                uncertain_count += usize::from((stays == 0) & (offset_m <= far_m[was_in as usize]));
            }
        }
        uncertain[..uncertain_count].iter().for_each(|&slot| prefetch(&sim.npc(slot).motion));
        let limits_m = [margins.enter_m, margins.leave_m];
        for &slot in &uncertain[..uncertain_count] {
            let (word, bit) = (slot as usize / 64, slot % 64);
            let limit_m = limits_m[(self.in_box[word] >> bit & 1) as usize];
            kept[word] |= u64::from(offset_m(sim.npc(slot).motion.ground(now)) <= limit_m) << bit;
        }

        for (index, (&before, &after)) in (0..).zip(self.in_box.iter().zip(&*kept)) {
            if before != after {
                left.extend(
                    slots_in(index, before & !after).filter(|&slot| !committed.is_held_visible(slot)),
                );
                entered
                    .extend(slots_in(index, after & !before).filter(|&slot| !committed.is_held_hidden(slot)));
            }
        }
        let mut drift_m = margins.drift_m;
        if self.count + entered.len() - left.len() > MAX_SEEN {
            let radius_m = self.keep_nearest(now, sim, committed, entered, left);
            drift_m = drift_m.min(ViewMargins::of(radius_m).drift_m);
        }
        self.count = self.count + entered.len() - left.len();
        entered.iter().chain(&*left).for_each(|&slot| self.in_box[slot as usize / 64] ^= 1 << (slot % 64));
        let (centre, half_width_m) = (self.centre, self.half_width_m);
        self.last_cull = Some(LastCull {
            at: now,
            centre,
            half_width_m,
            drift_m,
            layout_version: committed.layout_version(sim),
        });
    }

    /// Changes `entered` and `left` so that the view holds the nearest [`MAX_SEEN`] NPCs. Returns the radius that those
    /// NPCs fill.
    fn keep_nearest(
        &self,
        now: Tick,
        sim: &Simulation,
        committed: &CommittedView,
        entered: &mut Vec<Slot>,
        left: &mut Vec<Slot>,
    ) -> f32 {
        let distance_m = |slot: Slot| sim.npc(slot).motion.ground(now).distance(self.centre);
        let is_shown = |slot: Slot| self.in_box[slot as usize / 64] >> (slot % 64) & 1 == 1;
        let shown = (0..).zip(&self.in_box).flat_map(|(index, &word)| slots_in(index, word));
        // An NPC whose death is not yet stored may not leave.
        let staying = shown.filter(|slot| left.binary_search(slot).is_err()).map(|slot| {
            (
                if committed.is_held_visible(slot) { -1.0 } else { SHOWN_DISTANCE_SHARE * distance_m(slot) },
                slot,
            )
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

//! Keeps an NPC in a view while the NPC is handed off to a region that has stopped sending frames.
//!
//! A node can die after accepting a group and before sending its next frame. The sender has released the group by
//! then, so without this module the group would vanish until the takeover.

use rustc_hash::FxHashMap;
use throng_spatial::{Rect, RegionId, Tick, TickRate};
use throng_wire::EntityId;

use crate::scene::{Scene, ViewerKey};

/// Longer than a takeover takes, even if the coordinator has to be replaced first.
const MAX_TRANSIT_S: f32 = 15.0;
/// Longer than a living region goes without a frame, and shorter than an NPC lingers anyway.
const SILENCE_S: f32 = 0.5;

struct Transit {
    npc: EntityId,
    from: RegionId,
    since: Tick,
}

/// For each viewer, the NPCs that one region no longer has and that no other has described yet.
pub struct InTransit {
    by_viewer: FxHashMap<ViewerKey, Vec<Transit>>,
    silence_ticks: u32,
    max_ticks: u32,
}

impl InTransit {
    pub fn new(rate: TickRate) -> InTransit {
        InTransit {
            by_viewer: FxHashMap::default(),
            silence_ticks: rate.ticks(SILENCE_S),
            max_ticks: rate.ticks(MAX_TRANSIT_S),
        }
    }

    pub fn add(&mut self, viewer: ViewerKey, npc: EntityId, from: RegionId, now: Tick) {
        self.by_viewer.entry(viewer).or_default().push(Transit { npc, from, since: now });
    }

    pub fn remove_viewer(&mut self, viewer: ViewerKey) {
        self.by_viewer.remove(&viewer);
    }

    /// Keeps each NPC in the view while the NPC is in `area`, until every region near the viewer has sent another
    /// frame. Call this method on every tick. `last_frames` has the tick at which each of those regions' last frame
    /// arrived.
    pub fn keep_in_view(
        &mut self,
        scene: &mut Scene,
        viewer: ViewerKey,
        area: Rect,
        last_frames: impl Iterator<Item = Tick>,
        now: Tick,
    ) {
        let Some(transits) = self.by_viewer.get_mut(&viewer) else { return };
        let oldest_frame_at = last_frames.min().unwrap_or(Tick::NEVER);
        transits.retain(|&Transit { npc, from, since }| {
            now < since.after(self.max_ticks)
                && oldest_frame_at <= since
                && scene.entities.find(npc).is_some_and(|key| {
                    let entity = &scene.entities[key];
                    entity.region == from
                        && area.contains(entity.replicated.motion.ground(now))
                        && (now < since.after(self.silence_ticks) || scene.prolong_linger(viewer, key, now))
                })
        });
        if transits.is_empty() {
            self.remove_viewer(viewer);
        }
    }
}

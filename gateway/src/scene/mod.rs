//! The scene: one copy of every NPC and player that some viewer of this gateway sees, and the viewers of each.
//!
//! The scene has two parts. Merging frames and moving views write both, through [`Scene`]. Filling a client's packet
//! only reads the [`EntityTable`] and writes that client's own [`Viewer`], so no packet depends on another.

mod entity_table;
mod observers;
mod viewers;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use throng_spatial::{DirtyMask, Rect, Segment, Tick, TickRate};
use throng_wire::{EntityId, MAX_SLOTS};

pub use self::entity_table::{
    Entity, EntityKey, EntityTable, EntityUpdate, NpcSource, ReplicatedState, UpdateSource,
};
use self::observers::Observer;
pub use self::observers::ViewReason;
pub use self::viewers::{MergeScratch, SlotChange, Viewer, ViewerKey, Viewers};
use crate::prefetch;

/// How long an entity *lingers*: stays in a view after the last [`ViewReason`] has released it. Lingering bridges a
/// handoff, when one region has released an NPC and the next region has not yet sent it.
const LINGER_S: f32 = 0.6;
/// How long an entity that no viewer sees is kept, so that frames already in flight can still refer to it.
const UNSEEN_LIFETIME_S: f32 = 2.0;
const _: () =
    assert!(UNSEEN_LIFETIME_S * TickRate::MAX_HZ as f32 <= 255.0, "a byte tells its deadlines apart");
/// An NPC has teleported if the gap between its old and new segments is this much more than it could have walked
/// between frames.
const TELEPORT_M: f32 = 1.0;

pub struct Scene {
    pub entities: EntityTable,
    pub viewers: Viewers,
    /// This queue and `unseen` are sorted by deadline. An item may be outdated, so it is checked when it is due.
    lingering: VecDeque<(Tick, ViewerKey, EntityKey)>,
    unseen: VecDeque<(Tick, EntityKey)>,
    /// The NPCs that have just respawned, teleported or gone.
    pub displaced: Vec<EntityKey>,
    /// The time between two frames, during which an NPC may start and abandon a segment that the gateway never
    /// sees.
    frame_gap_s: f32,
    linger_ticks: u32,
    unseen_ticks: u32,
}

impl Scene {
    pub fn new(rate: TickRate, send_every: u32) -> Scene {
        Scene {
            entities: EntityTable::default(),
            viewers: Viewers::default(),
            lingering: VecDeque::new(),
            unseen: VecDeque::new(),
            displaced: Vec::new(),
            frame_gap_s: send_every as f32 / rate.hz() as f32,
            // A handoff takes a few ticks at any tick rate, so there is also a minimum in ticks.
            linger_ticks: rate.ticks(LINGER_S).max(5),
            unseen_ticks: rate.ticks(UNSEEN_LIFETIME_S).max(10),
        }
    }

    /// The entities in a view, in no particular order.
    pub fn seen_by(&self, viewer: ViewerKey) -> impl Iterator<Item = &Entity> {
        self.viewers[viewer].entities().map(|key| &self.entities[key])
    }

    /// The entities that are lingering in a view.
    pub fn lingering_in(&self, viewer: ViewerKey) -> impl Iterator<Item = &Entity> {
        self.seen_by(viewer).filter(move |entity| entity.observers.lingering(viewer).is_some())
    }

    pub fn remove_viewer(&mut self, key: ViewerKey, now: Tick) {
        self.clear(key, now);
        self.viewers.remove(key);
    }

    /// Adds an entity that is not in the scene.
    pub fn add(&mut self, entity_update: EntityUpdate, now: Tick) -> EntityKey {
        let key = self.entities.insert(entity_update);
        self.schedule_removal(key, now);
        key
    }

    /// Applies an entity's latest state, unless a later generation has already been applied. `is_consecutive` means
    /// that the update directly follows the previous update, so a gap between their positions is a teleport.
    #[inline(always)]
    pub fn update(
        &mut self,
        key: EntityKey,
        EntityUpdate { id, replicated, combat, source }: EntityUpdate,
        is_consecutive: bool,
        now: Tick,
    ) {
        if source.generation < self.entities[key].generation {
            return;
        }
        let mut dirty = self.entities.replace_combat(key, combat);
        let entity = &mut self.entities[key];
        let is_takeover = source.generation == entity.generation && source.epoch != entity.epoch;
        let (old, is_new_life) = (&entity.replicated, entity.replicated.life != replicated.life);
        let has_teleported =
            is_consecutive && !is_takeover && is_teleport(&old.motion, &replicated.motion, self.frame_gap_s);
        // A teleport is sent as a new entry, which makes the client snap instead of interpolating.
        dirty |= replicated.diff(old).with(DirtyMask::PRESENCE, has_teleported);
        entity.replicated = replicated;
        (entity.generation, entity.region, entity.epoch) = (source.generation, source.region, source.epoch);
        if std::mem::replace(&mut entity.space, source.space) != source.space {
            return self.leave_views(key, now, |_| true);
        }
        if matches!(id, EntityId::Npc(_)) && (has_teleported || is_new_life) {
            self.displaced.push(key);
        }
        if dirty != DirtyMask::NONE {
            for &Observer { viewer, slot, .. } in entity.observers.all() {
                self.viewers[viewer].changes.push(SlotChange { entity: key, slot, dirty });
            }
        }
    }

    /// A changed source counts as a change of vitals, so that game servers are sent the NPC again.
    pub fn set_source(&mut self, key: EntityKey, source: NpcSource) {
        if self.entities.replace_source(key, source) {
            for &Observer { viewer, slot, .. } in self.entities[key].observers.all() {
                self.viewers[viewer].changes.push(SlotChange { entity: key, slot, dirty: DirtyMask::VITALS });
            }
        }
    }

    /// The viewers to notify that `life` has ended. Later calls for the same life return no viewers.
    pub fn take_death_viewers(&mut self, key: EntityKey, life: u32) -> impl Iterator<Item = ViewerKey> {
        let is_new_death = self.entities.mark_death_notified(key, life);
        let by_viewer = self.entities[key].observers.all().chunk_by(|a, b| a.viewer == b.viewer);
        by_viewer.filter(move |_| is_new_death).map(|observers| observers[0].viewer)
    }

    /// Keeps an entity in a view until [`Self::release`]. Returns its slot, or `None` if `reason` already held the
    /// entity or the view is full.
    pub fn hold(&mut self, viewer: ViewerKey, reason: ViewReason, key: EntityKey) -> Option<u16> {
        // Marking the entry of an NPC that has a telegraph gives the entry a telegraph's priority.
        let dirty = DirtyMask::PRESENCE.with(DirtyMask::TELEGRAPHS, self.entities[key].has_telegraph());
        let enter = || self.viewers[viewer].enter(key, dirty);
        self.entities[key].observers.hold(viewer, reason, enter)
    }

    /// Drops one reason for an entity to be in a view. Returns false if `reason` did not hold the entity, for
    /// example because the entity was removed from the view.
    pub fn release(&mut self, viewer: ViewerKey, reason: ViewReason, key: EntityKey, now: Tick) -> bool {
        let leave_at = now.after(self.linger_ticks);
        let was_last = self.entities.get_mut(key).and_then(|entity| {
            entity.observers.release(viewer, reason, ViewReason::lingering_until(leave_at))
        });
        if was_last == Some(true) {
            self.lingering.push_back((leave_at, viewer, key));
        }
        was_last.is_some()
    }

    /// Restarts the linger time of an entity in a view. Returns false if the entity is held there, or has left.
    pub fn prolong_linger(&mut self, viewer: ViewerKey, key: EntityKey, now: Tick) -> bool {
        let reason = self.entities[key].observers.lingering(viewer);
        reason.is_some_and(|reason| self.release(viewer, reason, key, now))
    }

    pub fn release_all(&mut self, viewer: ViewerKey, reason: ViewReason, now: Tick) {
        let keys: Vec<_> = self.viewers[viewer].entities().collect();
        keys.into_iter().for_each(|key| _ = self.release(viewer, reason, key, now));
    }

    /// Ends lingering for NPCs that have respawned, teleported or gone, because their new positions may be hidden.
    /// Call this method after applying the frame's views, which say who sees the new positions.
    pub fn drop_lingering_displaced(&mut self, now: Tick) {
        while let Some(key) = self.displaced.pop() {
            self.leave_views(key, now, |observer| observer.reason.is_lingering());
        }
    }

    /// Removes every entity from a view at once, whether held or lingering.
    pub fn clear(&mut self, viewer: ViewerKey, now: Tick) {
        let keys: Vec<_> = self.viewers[viewer].entities().collect();
        keys.into_iter().for_each(|key| self.leave(viewer, key, now));
    }

    /// Removes the NPCs that are outside a viewer's box from its view at once, in one pass over each NPC's observers.
    pub fn drop_npcs_outside(&mut self, boxes: &FxHashMap<ViewerKey, Rect>, now: Tick) {
        let npcs: Vec<_> = self.entities.npcs().collect();
        for key in npcs {
            let entity = &mut self.entities[key];
            let (position, was_seen) =
                (entity.replicated.motion.ground(now), !entity.observers.all().is_empty());
            entity.observers.remove_viewers(
                |viewer| boxes.get(&viewer).is_some_and(|area| !area.contains(position)),
                |viewer, slot| self.viewers[viewer].leave(slot, key),
            );
            if was_seen && entity.observers.all().is_empty() {
                self.schedule_removal(key, now);
            }
        }
    }

    pub fn expire(&mut self, now: Tick) {
        let due = self.lingering.iter().take_while(|&&(at, ..)| at <= now);
        prefetch::observers(&self.entities, due.map(|&(.., key)| key));
        while let Some((at, viewer, key)) = self.lingering.pop_front_if(|&mut (at, ..)| at <= now) {
            let observer = self.entities.get(key).and_then(|it| it.observers.by(viewer).first());
            if observer.is_some_and(|observer| observer.reason == ViewReason::lingering_until(at)) {
                self.leave(viewer, key, now);
            }
        }
        while let Some((at, key)) = self.unseen.pop_front_if(|&mut (at, _)| at <= now) {
            if self
                .entities
                .get(key)
                .is_some_and(|entity| entity.observers.all().is_empty() && entity.remove_at == at.0 as u8)
            {
                self.entities.remove(key);
            }
        }
        // When many clients join at once, every entity that they see passes through this queue and inflates it.
        if self.unseen.capacity() > 8 * self.unseen.len().max(MAX_SLOTS) {
            self.unseen.shrink_to(2 * self.unseen.len());
        }
    }

    fn leave_views(&mut self, key: EntityKey, now: Tick, leaves: impl Fn(&&Observer) -> bool) {
        let viewers: Vec<_> =
            self.entities[key].observers.all().iter().filter(leaves).map(|it| it.viewer).collect();
        viewers.into_iter().for_each(|viewer| self.leave(viewer, key, now));
    }

    fn leave(&mut self, viewer: ViewerKey, key: EntityKey, now: Tick) {
        let observers = &mut self.entities[key].observers;
        let Some(slot) = observers.remove(viewer) else { return };
        self.viewers[viewer].leave(slot, key);
        if observers.all().is_empty() {
            self.schedule_removal(key, now);
        }
    }

    fn schedule_removal(&mut self, key: EntityKey, now: Tick) {
        let remove_at = now.after(self.unseen_ticks);
        self.entities[key].remove_at = remove_at.0 as u8;
        self.unseen.push_back((remove_at, key));
    }
}

fn is_teleport(old: &Segment, new: &Segment, frame_gap_s: f32) -> bool {
    let walked_m = 2.0 * old.speed().metres_per_second().max(new.speed().metres_per_second()) * frame_gap_s;
    new.start() >= old.start()
        && old.ground(new.start()).distance_squared(new.from().truncate()) > (TELEPORT_M + walked_m).powi(2)
}

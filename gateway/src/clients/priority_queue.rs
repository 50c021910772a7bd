//! The priority queue of updates that did not fit in a client's packets.
//!
//! In a crowd the queue holds thousands of slots, and a packet holds a hundred. So only a shortlist is ranked for
//! each packet: nearby entities, updates that are new or have become more urgent, updates that nearly made the last
//! packet, and a rotating share of the rest.

use throng_spatial::{DirtyMask, Tick, Vec2};

use crate::scene::{EntityKey, EntityTable, SlotChange};

/// The most updates that are offered to one packet. Few packets could hold more.
const MAX_OFFERED: usize = 256;
/// Every queued update is ranked at least once in this many packets.
const SWEEP_PACKETS: usize = 8;
/// Below this distance, being nearer adds little priority.
const NEAR_M: f32 = 10.0;
/// Changes with extra priority: for a client, missing an entity, a hit or a telegraph is worse than having an outdated segment.
const IMPORTANT: DirtyMask = DirtyMask::PRESENCE.with(DirtyMask::VITALS, true).with(URGENT, true);
const IMPORTANT_WEIGHT: f32 = 4.0;
/// A telegraph is useless once its wind-up is over, so it ranks as an update in melee range does, at any distance.
const URGENT: DirtyMask = DirtyMask::TELEGRAPHS;
/// Updates within this distance get extra priority. Otherwise, in a crowd, thousands of distant updates that have
/// waited long would delay the NPCs that the player is fighting.
const MELEE_M: f32 = 16.0;
const MELEE_WEIGHT: f32 = 16.0;
/// An entity within this distance could reach melee range between two sweeps, so its update stays on the shortlist.
const CLOSE_M: f32 = 26.0;

#[derive(Clone, Copy, Default)]
struct QueuedUpdate {
    entity: EntityKey,
    /// The low 32 bits of the number of the first packet that could have carried the update.
    since: u32,
    /// `DirtyMask::NONE` if no update is queued for the slot.
    dirty: DirtyMask,
    is_shortlisted: bool,
}

#[derive(Default)]
pub struct UpdateQueue {
    by_slot: Vec<QueuedUpdate>,
    count: usize,
    shortlist: Vec<u16>,
    /// The slot at which the next sweep begins.
    sweep_from: usize,
    /// The player's target, whose updates always have top priority.
    target: Option<EntityKey>,
}

/// Scratch buffers for ranking, shared by all clients' queues.
#[derive(Default)]
pub struct PriorityScratch {
    /// Sort keys: the inverted urgency in the high 32 bits, and the slot in the low bits.
    keys: Vec<u64>,
    /// The candidates for the next packet, most urgent first.
    pub offered: Vec<SlotChange>,
}

impl UpdateQueue {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether the queue still holds an entity's entry into view that was queued at or before `packet`.
    pub fn has_entry_from(&self, packet: u64) -> bool {
        let was_waiting = |it: &QueuedUpdate| (packet as u32).wrapping_sub(it.since).cast_signed() >= 0;
        self.by_slot.iter().any(|it| it.dirty.has(DirtyMask::PRESENCE) && was_waiting(it))
    }

    pub fn set_target(&mut self, target: Option<EntityKey>) {
        if std::mem::replace(&mut self.target, target) != target {
            for (slot, queued) in (0..).zip(&mut self.by_slot) {
                if Some(queued.entity) == target
                    && queued.dirty != DirtyMask::NONE
                    && !std::mem::replace(&mut queued.is_shortlisted, true)
                {
                    self.shortlist.push(slot);
                }
            }
        }
    }

    /// Queues changes, merging each with any update already queued for its slot. Every slot must be below `slots`.
    pub fn add(&mut self, packet: u64, slots: usize, changes: &[SlotChange]) {
        self.by_slot.resize(slots, QueuedUpdate::default());
        for &SlotChange { entity, slot, dirty } in changes {
            let queued = &mut self.by_slot[usize::from(slot)];
            let is_new = queued.dirty == DirtyMask::NONE;
            self.count += usize::from(is_new);
            (queued.entity, queued.since) = (entity, if is_new { packet as u32 } else { queued.since });
            let is_more_urgent = is_new | dirty.has(IMPORTANT) | dirty.has(DirtyMask::LEFT);
            queued.dirty |= dirty;
            if is_more_urgent && !std::mem::replace(&mut queued.is_shortlisted, true) {
                self.shortlist.push(slot);
            }
        }
    }

    /// Ranks the shortlist, and leaves the candidates for `packet` in the scratch's `offered`. Call
    /// [`Self::remove`] next.
    pub fn rank(
        &mut self,
        packet: u64,
        (centre, now): (Vec2, Tick),
        entities: &EntityTable,
        PriorityScratch { keys, offered }: &mut PriorityScratch,
    ) {
        self.sweep();
        keys.clear();
        self.shortlist.retain(|&slot| {
            let queued = &mut self.by_slot[usize::from(slot)];
            // A leave costs two bytes, and until it arrives the client draws an entity that has gone.
            let urgency = if queued.dirty.has(DirtyMask::LEFT) || self.target == Some(queued.entity) {
                f32::INFINITY
            } else {
                let squared = entities[queued.entity].replicated.motion.ground(now).distance_squared(centre);
                let squared = if queued.dirty.has(URGENT) { squared.min(MELEE_M * MELEE_M) } else { squared };
                queued.is_shortlisted = squared <= CLOSE_M * CLOSE_M;
                queued.urgency(packet, squared)
            };
            // Positive floats sort in the same order as their bit patterns.
            keys.push(u64::from(!urgency.to_bits()) << 32 | u64::from(slot));
            queued.is_shortlisted
        });
        if keys.len() > MAX_OFFERED {
            keys.select_nth_unstable(MAX_OFFERED);
            keys.truncate(MAX_OFFERED);
        }
        keys.sort_unstable();
        offered.clear();
        offered.extend(keys.iter().map(|&key| {
            let QueuedUpdate { entity, dirty, .. } = self.by_slot[usize::from(key as u16)];
            SlotChange { entity, slot: key as u16, dirty }
        }));
    }

    fn sweep(&mut self) {
        let slots = self.by_slot.len();
        let (least_slots, least_listed) = (slots.div_ceil(SWEEP_PACKETS), self.count.min(MAX_OFFERED));
        let mut swept = 0;
        while swept < least_slots || self.shortlist.len() < least_listed {
            let queued = &mut self.by_slot[self.sweep_from];
            if queued.dirty != DirtyMask::NONE && !std::mem::replace(&mut queued.is_shortlisted, true) {
                self.shortlist.push(self.sweep_from as u16);
            }
            (swept, self.sweep_from) =
                (swept + 1, if self.sweep_from + 1 < slots { self.sweep_from + 1 } else { 0 });
        }
    }

    /// Removes the first `sent` updates in `offered`, and keeps the others on the shortlist.
    pub fn remove(&mut self, offered: &[SlotChange], sent: usize) {
        offered[..sent]
            .iter()
            .for_each(|change| self.by_slot[usize::from(change.slot)] = QueuedUpdate::default());
        self.count -= sent;
        self.shortlist.retain(|&slot| self.by_slot[usize::from(slot)].is_shortlisted);
        for change in &offered[sent..] {
            if !std::mem::replace(&mut self.by_slot[usize::from(change.slot)].is_shortlisted, true) {
                self.shortlist.push(change.slot);
            }
        }
    }
}

impl QueuedUpdate {
    /// The update's priority, which is higher for nearer entities. Priority grows without limit while an update
    /// waits, so no update starves.
    #[inline]
    fn urgency(&self, packet: u64, distance_squared: f32) -> f32 {
        let weight = [1.0, IMPORTANT_WEIGHT][usize::from(self.dirty.has(IMPORTANT))]
            * [1.0, MELEE_WEIGHT][usize::from(distance_squared <= MELEE_M * MELEE_M)];
        let waited = (packet as u32).wrapping_sub(self.since) as f32;
        weight * (1.0 + waited) / (distance_squared + NEAR_M * NEAR_M)
    }
}

#[cfg(test)]
mod tests {
    use throng_spatial::{NpcId, Segment, Speed, TickRate, Vec3};
    use throng_wire::EntityId;

    use super::*;
    use crate::scene::{EntityUpdate, ReplicatedState, Scene, UpdateSource};

    const SLOTS: u16 = 3000;
    const ROOM: usize = 100;

    /// A client that sees a row of NPCs, 5 cm apart.
    struct Row {
        scene: Scene,
        keys: Vec<EntityKey>,
        queue: UpdateQueue,
        packet: u64,
    }

    impl Row {
        /// Packet numbers start just below 2^32, to test wrapping.
        fn new() -> Row {
            let mut scene = Scene::new(TickRate::new(10).unwrap(), 1);
            let add = |slot: u16| {
                let motion = Segment::standing(Vec3::X * f32::from(slot) / 20.0, Speed(0), Tick(0));
                let replicated =
                    ReplicatedState { motion, health: 1.0, life: 1, ..ReplicatedState::default() };
                let id = EntityId::Npc(NpcId(slot.into()));
                scene.add(
                    EntityUpdate {
                        id,
                        replicated,
                        combat: Default::default(),
                        source: UpdateSource::default(),
                    },
                    Tick(0),
                )
            };
            let keys = (0..SLOTS).map(add).collect();
            Row { scene, keys, queue: UpdateQueue::default(), packet: u64::from(u32::MAX) - 5 }
        }

        fn change(&mut self, slots: impl IntoIterator<Item = u16>, dirty: DirtyMask) {
            let change = |slot| SlotChange { entity: self.keys[usize::from(slot)], slot, dirty };
            self.queue.add(self.packet, SLOTS.into(), &Vec::from_iter(slots.into_iter().map(change)));
        }

        fn send(&mut self) -> Vec<u16> {
            let mut priority_scratch = PriorityScratch::default();
            self.queue.rank(self.packet, (Vec2::ZERO, Tick(0)), &self.scene.entities, &mut priority_scratch);
            let sent = priority_scratch.offered.len().min(ROOM);
            self.queue.remove(&priority_scratch.offered, sent);
            self.packet += 1;
            priority_scratch.offered[..sent].iter().map(|change| change.slot).collect()
        }
    }

    #[test]
    fn every_packet_is_full_until_each_slot_has_gone_once() {
        let mut row = Row::new();
        row.change(0..SLOTS, DirtyMask::MOTION);
        row.change(0..SLOTS, DirtyMask::ACTION);
        let mut sent: Vec<u16> = (0..usize::from(SLOTS) / ROOM).flat_map(|_| row.send()).collect();
        assert_eq!(sent[..ROOM], Vec::from_iter(0..ROOM as u16));
        sent.sort_unstable();
        assert_eq!(sent, Vec::from_iter(0..SLOTS));
        assert!(row.queue.is_empty() && row.send().is_empty());
    }

    #[test]
    fn near_updates_leaves_and_the_target_are_sent_at_once_however_long_far_updates_have_waited() {
        let mut row = Row::new();
        for _ in 0..100 {
            row.change(400..SLOTS - 1, DirtyMask::MOTION);
            row.send();
        }
        row.change([40], DirtyMask::VITALS);
        row.change([SLOTS - 1], DirtyMask::LEFT);
        row.queue.set_target(Some(row.keys[2500]));
        assert_eq!(row.send()[..3], [2500, SLOTS - 1, 40]);
    }

    #[test]
    fn a_distant_telegraph_is_sent_at_once_in_a_crowd() {
        let mut row = Row::new();
        for _ in 0..100 {
            row.change(400..SLOTS, DirtyMask::MOTION);
            row.send();
        }
        row.change([SLOTS - 1], DirtyMask::TELEGRAPHS);
        row.change([SLOTS - 2], DirtyMask::MODIFIERS);
        let sent = row.send();
        assert!(sent[0] == SLOTS - 1 && !sent.contains(&(SLOTS - 2)), "{sent:?}");
    }

    #[test]
    fn the_farthest_goes_in_the_end_although_the_nearest_could_fill_every_packet() {
        let mut row = Row::new();
        row.change([SLOTS - 1], DirtyMask::MOTION);
        let goes = |_: &u32| {
            row.change(0..300, DirtyMask::MOTION);
            row.send().contains(&(SLOTS - 1))
        };
        let packets = (0..7000).find(goes);
        assert!(packets.is_some_and(|packets| packets > 10), "{packets:?}");
    }

    #[test]
    fn only_entries_that_were_already_waiting_hold_up_loading() {
        let mut row = Row::new();
        let keyframes_packet = row.packet;
        row.change(0..150, DirtyMask::PRESENCE);
        row.send();
        assert!(row.queue.has_entry_from(keyframes_packet));
        row.change(2000..SLOTS, DirtyMask::PRESENCE);
        row.send();
        assert!(!row.queue.has_entry_from(keyframes_packet) && !row.queue.is_empty());
    }
}

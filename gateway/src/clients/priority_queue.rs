//! The priority queue of updates that did not fit in one packet.
//!
//! The queue remembers the segment that the client was last sent for each slot, so it knows how wrong the client's
//! picture is. An update is *due* once that error passes a tolerance that grows with distance. Due updates are sent even
//! if that takes more packets, and the others only fill the last packet.

use throng_spatial::{DirtyMask, Segment, Tick, TickRate, Vec2};

use crate::scene::{EntityKey, EntityTable, SlotChange};

/// Every update within this distance is due at once. An entity cannot get from farther off to melee range while its
/// update waits.
const NEAR_M: f32 = 20.0;
/// The error that is tolerated for each metre of distance: 1 m at 50 m, which is about a degree as the player sees it.
const TOLERANCE_PER_M: f32 = 0.02;
/// A change that is not a movement counts as an error that grows at this speed.
const OTHER_CHANGE_M_PER_S: f32 = 1.0;
const OTHER_CHANGES: DirtyMask = (DirtyMask::ACTION.with(DirtyMask::BLACKBOARD, true))
    .with(DirtyMask::FACING, true)
    .with(DirtyMask::COMBAT, true);
/// These changes are due at once at any distance, and rank as an error of `GROSS_ERROR_M`.
const GROSS_CHANGES: DirtyMask =
    DirtyMask::PRESENCE.with(DirtyMask::VITALS, true).with(DirtyMask::LOST, true);
const GROSS_ERROR_M: f32 = 10.0;
/// An update that has waited this long is *overdue*, whatever its error. Overdue updates get half of the packets, which
/// leaves them 2 s to meet the protocol's bound of 5 s.
const OVERDUE_S: f32 = 3.0;
/// Few packets could hold more updates than this.
const MAX_PER_PACKET: usize = 256;

/// An urgency is an error divided by its tolerance, so an update is due from 1.
const DUE: f32 = 1.0;
/// Every near update ranks above this urgency, and every other update below it.
const NEAR: f32 = 1e6;
const FIRST_FAR: f32 = NEAR / 2.0;

#[derive(Clone, Copy, Default)]
struct Slot {
    entity: EntityKey,
    /// The low 32 bits of the tick from which the update has waited.
    since: u32,
    /// `DirtyMask::NONE` if no update is queued.
    dirty: DirtyMask,
    /// Whether the slot's entry in [`UpdateQueue::sent_segments`] is set.
    has_sent_segment: bool,
}

#[derive(Default)]
pub struct UpdateQueue {
    slots: Vec<Slot>,
    sent_segments: Vec<Segment>,
    count: usize,
}

/// What the rank of a client's updates depends on.
#[derive(Clone, Copy)]
pub struct RankInputs<'a> {
    pub entities: &'a EntityTable,
    pub centre: Vec2,
    /// The player's target, whose updates always have top priority.
    pub target: Option<EntityKey>,
    pub now: Tick,
    pub rate: TickRate,
    /// The most packets that the client may be sent now.
    pub packets: usize,
}

/// The result of ranking one client's updates. Its buffers are reused for the next client.
#[derive(Default)]
pub struct Ranking {
    /// The updates in the order in which to send them.
    pub offered: Vec<SlotChange>,
    /// How many of the first updates in `offered` are due.
    pub due: usize,
    /// No near update comes after this many updates in `offered`.
    pub near: usize,
    /// Sort keys: the inverted urgency in the high 32 bits, and the slot in the low bits.
    due_keys: Vec<u64>,
    overdue_keys: Vec<u64>,
    other_keys: Vec<u64>,
}

impl UpdateQueue {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether the queue still holds an entity's entry into view that was queued at or before `tick`.
    pub fn has_entry_from(&self, tick: Tick) -> bool {
        let was_waiting = |it: &Slot| (tick.0 as u32).wrapping_sub(it.since).cast_signed() >= 0;
        self.slots.iter().any(|it| it.dirty.has(DirtyMask::PRESENCE) && was_waiting(it))
    }

    /// Queues changes, merging each with any update already queued for its slot. Every slot must be below `slot_count`.
    pub fn add(&mut self, now: Tick, slot_count: usize, changes: &[SlotChange]) {
        self.slots.resize(slot_count, Slot::default());
        self.sent_segments.resize(slot_count, Segment::default());
        for &SlotChange { entity, slot, dirty } in changes {
            let slot = &mut self.slots[usize::from(slot)];
            let is_new = slot.dirty == DirtyMask::NONE;
            self.count += usize::from(is_new);
            (slot.entity, slot.since) = (entity, if is_new { now.0 as u32 } else { slot.since });
            slot.dirty |= dirty;
        }
    }

    /// Ranks every queued update.
    pub fn rank_all(&self, inputs: RankInputs, ranking: &mut Ranking) {
        let overdue_ticks = inputs.rate.ticks(OVERDUE_S);
        for (index, slot) in self.slots.iter().enumerate().filter(|(_, slot)| slot.dirty != DirtyMask::NONE) {
            let (urgency, waited) = (self.urgency(index, &inputs), slot.waited(inputs.now));
            if waited >= overdue_ticks && urgency < NEAR {
                ranking.overdue_keys.push(sort_key(waited as f32, index));
            } else if urgency >= DUE {
                ranking.due_keys.push(sort_key(urgency, index));
            } else {
                ranking.other_keys.push(sort_key(urgency, index));
            }
        }
        self.offer(inputs.packets, ranking);
    }

    /// Ranks only those of the changes just added that are near the player, or are as urgent.
    pub fn rank_near(&self, added: &[SlotChange], inputs: RankInputs, ranking: &mut Ranking) {
        for index in added.iter().map(|change| usize::from(change.slot)) {
            let urgency = self.urgency(index, &inputs);
            if urgency >= NEAR {
                ranking.due_keys.push(sort_key(urgency, index));
            }
        }
        self.offer(inputs.packets, ranking);
    }

    #[inline(always)]
    fn urgency(&self, index: usize, inputs: &RankInputs) -> f32 {
        let (slot, &RankInputs { centre, now, .. }) = (&self.slots[index], inputs);
        if slot.dirty.has(DirtyMask::LEFT) {
            // A leave costs two bytes, and until it arrives the client draws an entity that has gone. But a view that shrinks
            // has thousands, which must not hold up a fight.
            let drawn = self.sent_segments[index].ground(now);
            return if slot.has_sent_segment && drawn.distance(centre) <= NEAR_M {
                f32::INFINITY
            } else {
                FIRST_FAR
            };
        } else if inputs.target == Some(slot.entity) {
            return f32::INFINITY;
        }
        let position = inputs.entities[slot.entity].replicated.motion.position(now);
        let is_gross = slot.dirty.has(GROSS_CHANGES) || !slot.has_sent_segment;
        let drawn = if slot.has_sent_segment { self.sent_segments[index].position(now) } else { position };
        let distance_m = position
            .truncate()
            .distance_squared(centre)
            .min(drawn.truncate().distance_squared(centre))
            .sqrt();
        // A telegraph is useless once its wind-up is over, so it is near at any distance.
        if distance_m <= NEAR_M || slot.dirty.has(DirtyMask::TELEGRAPHS) {
            return NEAR * (1.0 + NEAR_M - distance_m.min(NEAR_M));
        }
        let waited_s = slot.waited(now) as f32 / inputs.rate.hz() as f32;
        let other_m = if slot.dirty.has(OTHER_CHANGES) { waited_s * OTHER_CHANGE_M_PER_S } else { 0.0 };
        let error_m = position.distance(drawn) + other_m + if is_gross { GROSS_ERROR_M } else { 0.0 };
        (error_m / (distance_m * TOLERANCE_PER_M)).clamp(if is_gross { DUE } else { 0.0 }, FIRST_FAR / 2.0)
    }

    /// Turns the keys into the list of updates. Due and overdue updates alternate, so that neither kind starves.
    fn offer(&self, packets: usize, ranking: &mut Ranking) {
        let Ranking { offered, due, near, due_keys, overdue_keys, other_keys } = ranking;
        let room = packets * MAX_PER_PACKET;
        sort_first(due_keys, room);
        sort_first(overdue_keys, room);
        *due = due_keys.len() + overdue_keys.len();
        let near_keys = due_keys.partition_point(|&key| key <= sort_key(NEAR, u16::MAX.into()));
        *near = near_keys + near_keys.min(overdue_keys.len());
        sort_first(other_keys, room.saturating_sub(*due).min(MAX_PER_PACKET));
        let alternating = (0..due_keys.len().max(overdue_keys.len()))
            .flat_map(|rank| due_keys.get(rank).into_iter().chain(overdue_keys.get(rank)));
        offered.clear();
        offered.extend(alternating.chain(&*other_keys).map(|&key| {
            let Slot { entity, dirty, .. } = self.slots[usize::from(key as u16)];
            SlotChange { entity, slot: key as u16, dirty }
        }));
        [due_keys, overdue_keys, other_keys].into_iter().for_each(Vec::clear);
    }

    /// Removes updates that have been sent.
    pub fn remove(&mut self, sent: &[SlotChange], entities: &EntityTable) {
        for change in sent {
            let (index, has_sent_segment) = (usize::from(change.slot), !change.dirty.has(DirtyMask::LEFT));
            self.slots[index] = Slot { has_sent_segment, ..Slot::default() };
            if has_sent_segment {
                self.sent_segments[index] = entities[change.entity].replicated.motion;
            }
        }
        self.count -= sent.len();
    }
}

impl Slot {
    #[inline]
    fn waited(&self, now: Tick) -> u32 {
        (now.0 as u32).wrapping_sub(self.since)
    }
}

/// Positive floats sort in the same order as their bit patterns.
#[inline]
fn sort_key(urgency: f32, slot: usize) -> u64 {
    u64::from(!urgency.to_bits()) << 32 | slot as u64
}

/// Keeps only the `count` smallest keys, in order.
fn sort_first(keys: &mut Vec<u64>, count: usize) {
    if keys.len() > count {
        keys.select_nth_unstable(count);
        keys.truncate(count);
    }
    keys.sort_unstable();
}

#[cfg(test)]
mod tests;

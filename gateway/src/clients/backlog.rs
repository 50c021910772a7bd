//! The news that a client's packets have had no room for, and which of it goes next.
//!
//! In a crowd it is thousands of slots, and a packet holds a hundred. So only a shortlist is ranked: what is close,
//! what has just become news or more urgent, what nearly made the last packet, and a share of the rest in turn.

use throng_spatial::{Tick, Vec2};

use crate::scene::{Entity, EntityKey, Fields, News};

/// No more than this many are offered to a packet, as few could hold them.
const MOST_OFFERED: usize = 256;
/// All that waits is ranked at least once in this many packets.
const SWEEP_PACKETS: usize = 8;
/// Nearer than this, distance stops mattering to priority.
const NEAR_M: f32 = 10.0;
/// Not knowing of something at all, or of a blow on it, is worse than knowing an old course of it.
const STRIKING: Fields = Fields::PRESENCE.with(Fields::VITALS, true);
const STRIKING_WEIGHT: f32 = 4.0;
/// In a crowd thousands of far things have waited long, and would hold up those that a player is fighting.
const MELEE_M: f32 = 16.0;
const MELEE_WEIGHT: f32 = 16.0;
/// What is nearer than this could come into the melee between two sweeps, so it stays on the shortlist.
const CLOSE_M: f32 = 26.0;

#[derive(Clone, Copy, Default)]
struct Waiting {
    entity: EntityKey,
    /// The low bits of the first packet that it could have been in.
    since: u32,
    /// None if nothing waits in the slot.
    fields: Fields,
    is_shortlisted: bool,
}

#[derive(Default)]
pub struct Backlog {
    by_slot: Vec<Waiting>,
    count: usize,
    shortlist: Vec<u16>,
    /// Where the next sweep begins.
    sweep_from: usize,
    /// What the player aims at, which never waits.
    target: Option<EntityKey>,
}

/// Working space that all backlogs share.
#[derive(Default)]
pub struct Ranking {
    /// Urgency, inverted, and then the slot.
    keys: Vec<u64>,
    /// The most urgent first.
    pub offered: Vec<News>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether an entry that was already waiting by `packet` still is.
    pub fn has_entry_from(&self, packet: u64) -> bool {
        let was_waiting = |it: &Waiting| (packet as u32).wrapping_sub(it.since).cast_signed() >= 0;
        self.by_slot.iter().any(|it| it.fields.has(Fields::PRESENCE) && was_waiting(it))
    }

    pub fn aim_at(&mut self, target: Option<EntityKey>) {
        if std::mem::replace(&mut self.target, target) != target {
            for (slot, waiting) in (0..).zip(&mut self.by_slot) {
                if Some(waiting.entity) == target
                    && waiting.fields != Fields::NONE
                    && !std::mem::replace(&mut waiting.is_shortlisted, true)
                {
                    self.shortlist.push(slot);
                }
            }
        }
    }

    /// Every slot must be below `slots`.
    pub fn add(&mut self, packet: u64, slots: usize, all: &[News]) {
        self.by_slot.resize(slots, Waiting::default());
        for &News { entity, slot, fields } in all {
            let waiting = &mut self.by_slot[usize::from(slot)];
            let is_new = waiting.fields == Fields::NONE;
            self.count += usize::from(is_new);
            (waiting.entity, waiting.since) = (entity, if is_new { packet as u32 } else { waiting.since });
            let is_more_urgent = is_new | fields.has(STRIKING) | fields.has(Fields::LEFT);
            waiting.fields |= fields;
            if is_more_urgent && !std::mem::replace(&mut waiting.is_shortlisted, true) {
                self.shortlist.push(slot);
            }
        }
    }

    /// Leaves its offer for `packet` in `ranking`. Call [`Self::remove`] next.
    pub fn rank<'a>(
        &mut self,
        packet: u64,
        (centre, now): (Vec2, Tick),
        entity: impl Fn(EntityKey) -> &'a Entity,
        Ranking { keys, offered }: &mut Ranking,
    ) {
        self.sweep();
        keys.clear();
        self.shortlist.retain(|&slot| {
            let waiting = &mut self.by_slot[usize::from(slot)];
            // Leaving costs two bytes, and until it is told the client draws a ghost.
            let urgency = if waiting.fields.has(Fields::LEFT) || self.target == Some(waiting.entity) {
                f32::INFINITY
            } else {
                let squared = entity(waiting.entity).looks.motion.ground(now).distance_squared(centre);
                waiting.is_shortlisted = squared <= CLOSE_M * CLOSE_M;
                waiting.urgency(packet, squared)
            };
            // The bits of a positive float are in the order of its value.
            keys.push(u64::from(!urgency.to_bits()) << 32 | u64::from(slot));
            waiting.is_shortlisted
        });
        if keys.len() > MOST_OFFERED {
            keys.select_nth_unstable(MOST_OFFERED);
            keys.truncate(MOST_OFFERED);
        }
        keys.sort_unstable();
        offered.clear();
        offered.extend(keys.iter().map(|&key| {
            let Waiting { entity, fields, .. } = self.by_slot[usize::from(key as u16)];
            News { entity, slot: key as u16, fields }
        }));
    }

    fn sweep(&mut self) {
        let slots = self.by_slot.len();
        let (least_slots, least_listed) = (slots.div_ceil(SWEEP_PACKETS), self.count.min(MOST_OFFERED));
        let mut swept = 0;
        while swept < least_slots || self.shortlist.len() < least_listed {
            let waiting = &mut self.by_slot[self.sweep_from];
            if waiting.fields != Fields::NONE && !std::mem::replace(&mut waiting.is_shortlisted, true) {
                self.shortlist.push(self.sweep_from as u16);
            }
            (swept, self.sweep_from) =
                (swept + 1, if self.sweep_from + 1 < slots { self.sweep_from + 1 } else { 0 });
        }
    }

    /// The first `sent` of what it offered have gone.
    pub fn remove(&mut self, offered: &[News], sent: usize) {
        offered[..sent].iter().for_each(|news| self.by_slot[usize::from(news.slot)] = Waiting::default());
        self.count -= sent;
        self.shortlist.retain(|&slot| self.by_slot[usize::from(slot)].is_shortlisted);
        for news in &offered[sent..] {
            if !std::mem::replace(&mut self.by_slot[usize::from(news.slot)].is_shortlisted, true) {
                self.shortlist.push(news.slot);
            }
        }
    }
}

impl Waiting {
    /// Near things come first. Waiting raises urgency without limit, so nothing waits for ever.
    #[inline]
    fn urgency(&self, packet: u64, distance_squared: f32) -> f32 {
        let weight = [1.0, STRIKING_WEIGHT][usize::from(self.fields.has(STRIKING))]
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
    use crate::scene::{Looks, Scene, Source, Word};

    const SLOTS: u16 = 3000;
    const ROOM: usize = 100;

    /// A client with a row of NPCs before it, 5 cm apart.
    struct Row {
        scene: Scene,
        keys: Vec<EntityKey>,
        backlog: Backlog,
        packet: u64,
    }

    impl Row {
        /// Its packets' numbers soon pass 32 bits.
        fn new() -> Row {
            let mut scene = Scene::new(TickRate::new(10).unwrap(), 1);
            let add = |slot: u16| {
                let motion = Segment::standing(Vec3::X * f32::from(slot) / 20.0, Speed(0), Tick(0));
                let (action_since, action_index, archetype, blackboard) = Default::default();
                let looks = Looks { motion, action_since, action_index, archetype, health: 1.0, blackboard };
                let id = EntityId::Npc(NpcId(slot.into()));
                scene.add(Word { id, life: 1, looks, source: Source::default() }, Tick(0))
            };
            let keys = (0..SLOTS).map(add).collect();
            Row { scene, keys, backlog: Backlog::default(), packet: u64::from(u32::MAX) - 5 }
        }

        fn change(&mut self, slots: impl IntoIterator<Item = u16>, fields: Fields) {
            let news = |slot| News { entity: self.keys[usize::from(slot)], slot, fields };
            self.backlog.add(self.packet, SLOTS.into(), &Vec::from_iter(slots.into_iter().map(news)));
        }

        fn send(&mut self) -> Vec<u16> {
            let mut ranking = Ranking::default();
            self.backlog.rank(self.packet, (Vec2::ZERO, Tick(0)), |key| self.scene.entity(key), &mut ranking);
            let sent = ranking.offered.len().min(ROOM);
            self.backlog.remove(&ranking.offered, sent);
            self.packet += 1;
            ranking.offered[..sent].iter().map(|news| news.slot).collect()
        }
    }

    #[test]
    fn every_packet_is_full_until_each_slot_has_gone_once() {
        let mut row = Row::new();
        row.change(0..SLOTS, Fields::MOTION);
        row.change(0..SLOTS, Fields::ACTION);
        let mut sent: Vec<u16> = (0..usize::from(SLOTS) / ROOM).flat_map(|_| row.send()).collect();
        assert_eq!(sent[..ROOM], Vec::from_iter(0..ROOM as u16));
        sent.sort_unstable();
        assert_eq!(sent, Vec::from_iter(0..SLOTS));
        assert!(row.backlog.is_empty() && row.send().is_empty());
    }

    #[test]
    fn near_news_leavers_and_the_target_go_at_once_however_long_the_far_have_waited() {
        let mut row = Row::new();
        for _ in 0..100 {
            row.change(400..SLOTS - 1, Fields::MOTION);
            row.send();
        }
        row.change([40], Fields::VITALS);
        row.change([SLOTS - 1], Fields::LEFT);
        row.backlog.aim_at(Some(row.keys[2500]));
        assert_eq!(row.send()[..3], [2500, SLOTS - 1, 40]);
    }

    #[test]
    fn the_farthest_goes_in_the_end_although_the_nearest_could_fill_every_packet() {
        let mut row = Row::new();
        row.change([SLOTS - 1], Fields::MOTION);
        let goes = |_: &u32| {
            row.change(0..300, Fields::MOTION);
            row.send().contains(&(SLOTS - 1))
        };
        let packets = (0..7000).find(goes);
        assert!(packets.is_some_and(|packets| packets > 10), "{packets:?}");
    }

    #[test]
    fn only_entries_that_were_already_waiting_hold_up_loading() {
        let mut row = Row::new();
        let heard_by = row.packet;
        row.change(0..150, Fields::PRESENCE);
        row.send();
        assert!(row.backlog.has_entry_from(heard_by));
        row.change(2000..SLOTS, Fields::PRESENCE);
        row.send();
        assert!(!row.backlog.has_entry_from(heard_by) && !row.backlog.is_empty());
    }
}

//! The order in which a client that sees a row of NPCs, 5 cm apart, is sent their updates.

use throng_spatial::{NpcId, Speed, Vec3};
use throng_wire::EntityId;

use super::*;
use crate::scene::{EntityUpdate, ReplicatedState, Scene, UpdateSource};

const SLOTS: u16 = 3000;
/// The updates in a packet. The client is sent one packet a tick.
const ROOM: usize = 100;

struct Row {
    scene: Scene,
    keys: Vec<EntityKey>,
    queue: UpdateQueue,
    target: Option<EntityKey>,
    now: Tick,
    /// How many updates were due at the last send.
    due: usize,
}

fn standing(slot: u16, aside_m: f32) -> EntityUpdate {
    let motion = Segment::standing(Vec3::new(f32::from(slot) / 20.0, aside_m, 0.0), Speed(0), Tick(0));
    EntityUpdate {
        id: EntityId::Npc(NpcId(slot.into())),
        replicated: ReplicatedState { motion, health: 1.0, life: 1, ..ReplicatedState::default() },
        combat: Default::default(),
        source: UpdateSource::default(),
    }
}

impl Row {
    /// Ticks start just below 2^32, to test wrapping.
    fn new() -> Row {
        let mut scene = Scene::new(TickRate::new(10).unwrap(), 1);
        let keys = (0..SLOTS).map(|slot| scene.add(standing(slot, 0.0), Tick(0))).collect();
        let now = Tick(u64::from(u32::MAX) - 40);
        Row { scene, keys, queue: UpdateQueue::default(), target: None, now, due: 0 }
    }

    /// A row of which the client has been sent every NPC.
    fn loaded() -> Row {
        let mut row = Row::new();
        row.change(0..SLOTS, DirtyMask::PRESENCE);
        while !row.send().is_empty() {}
        row
    }

    fn change(&mut self, slots: impl IntoIterator<Item = u16>, dirty: DirtyMask) -> Vec<SlotChange> {
        let change = |slot| SlotChange { entity: self.keys[usize::from(slot)], slot, dirty };
        let changes = Vec::from_iter(slots.into_iter().map(change));
        self.queue.add(self.now, SLOTS.into(), &changes);
        changes
    }

    fn move_aside(&mut self, slot: u16, metres: f32) {
        self.scene.update(self.keys[usize::from(slot)], standing(slot, metres), false, self.now);
        self.change([slot], DirtyMask::MOTION);
    }

    fn inputs(&self) -> RankInputs<'_> {
        let (entities, rate) = (&self.scene.entities, TickRate::new(10).unwrap());
        RankInputs { entities, centre: Vec2::ZERO, target: self.target, now: self.now, rate, packets: 1 }
    }

    fn send(&mut self) -> Vec<u16> {
        let mut ranking = Ranking::default();
        self.queue.rank_all(self.inputs(), &mut ranking);
        let sent = &ranking.offered[..ranking.offered.len().min(ROOM)];
        self.queue.remove(sent, &self.scene.entities);
        (self.now, self.due) = (self.now.after(1), ranking.due);
        sent.iter().map(|change| change.slot).collect()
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
fn updates_rank_by_error_for_their_distance_and_small_errors_are_not_due() {
    let mut row = Row::loaded();
    // At 50, 50, 100 and 150 m.
    [(1000, 0.5), (1001, 1.5), (2000, 6.0), (2999, 2.5)]
        .into_iter()
        .for_each(|(slot, m)| row.move_aside(slot, m));
    assert_eq!((row.send(), row.due), (vec![2000, 1001, 2999, 1000], 2));
}

#[test]
fn a_lost_update_is_due_although_its_segment_was_sent() {
    let mut row = Row::loaded();
    row.change([2000], DirtyMask::MOTION);
    row.change([2999], DirtyMask::MOTION.with(DirtyMask::LOST, true));
    assert_eq!((row.send(), row.due), (vec![2999, 2000], 1));
}

#[test]
fn near_updates_leaves_and_the_target_are_sent_at_once_however_long_far_updates_have_waited() {
    let mut row = Row::new();
    for _ in 0..100 {
        row.change(600..SLOTS - 1, DirtyMask::MOTION);
        row.send();
    }
    row.change([40, 2500], DirtyMask::MOTION);
    row.change([SLOTS - 1], DirtyMask::LEFT);
    row.target = Some(row.keys[2500]);
    let sent = row.send();
    assert!([2500, SLOTS - 1, 40].iter().all(|slot| sent[..6].contains(slot)), "{sent:?}");
}

#[test]
fn far_leaves_do_not_hold_up_near_updates() {
    let mut row = Row::loaded();
    row.change(600..SLOTS, DirtyMask::LEFT);
    row.change([40], DirtyMask::MOTION);
    row.change([50], DirtyMask::LEFT);
    assert_eq!(row.send()[..3], [50, 40, 600]);
}

#[test]
fn a_distant_telegraph_is_sent_at_once_in_a_crowd() {
    let mut row = Row::new();
    for _ in 0..100 {
        row.change(600..SLOTS - 2, DirtyMask::VITALS);
        row.send();
    }
    row.change([SLOTS - 1], DirtyMask::TELEGRAPHS);
    row.change([SLOTS - 2], DirtyMask::MODIFIERS);
    let sent = row.send();
    assert!(sent[0] == SLOTS - 1 && !sent.contains(&(SLOTS - 2)), "{sent:?}");
}

#[test]
fn no_update_waits_five_seconds_although_the_nearest_could_fill_every_packet() {
    let mut row = Row::loaded();
    row.change(2000..SLOTS, DirtyMask::MOTION);
    let mut waiting = std::collections::BTreeSet::from_iter(2000..SLOTS);
    for _ in 0..50 {
        row.change(0..300, DirtyMask::MOTION);
        let sent = row.send();
        assert!((0..ROOM as u16 / 2).all(|nearest| sent.contains(&nearest)));
        waiting.retain(|slot| !sent.contains(slot));
    }
    assert_eq!(waiting.len(), 0);
}

#[test]
fn ranking_only_the_near_offers_no_far_update() {
    let (mut row, mut ranking) = (Row::loaded(), Ranking::default());
    let added = row.change([2999, 600, 100], DirtyMask::VITALS);
    row.queue.rank_near(&added, row.inputs(), &mut ranking);
    assert_eq!(Vec::from_iter(ranking.offered.iter().map(|change| change.slot)), [100]);
}

#[test]
fn only_entries_that_were_already_waiting_hold_up_loading() {
    let mut row = Row::new();
    let keyframes_at = row.now;
    row.change(0..150, DirtyMask::PRESENCE);
    row.send();
    assert!(row.queue.has_entry_from(keyframes_at));
    row.change(2000..SLOTS, DirtyMask::PRESENCE);
    row.send();
    assert!(!row.queue.has_entry_from(keyframes_at) && !row.queue.is_empty());
}

//! The packets to one client: what goes in each, and what became of them.

use std::collections::VecDeque;

use bytes::Bytes;
use smallvec::SmallVec;
use throng_spatial::{Tick, Vec2};
use throng_wire::{
    Acks, Change, Course, Entry, Header, Motion, SnapshotWriter, Update, Vitals, nearest_with_low_bits,
};

use crate::effects::Context;
use crate::merge::Eye;
use crate::scene::{Entity, EntityKey, Fields, Sight, Viewer};

/// An ack reaches no farther back than 32 packets, and may itself be as many behind.
const MAX_IN_FLIGHT: usize = 64;
/// This many entries always fit unless they have blackboards, so they are not worth ranking.
const ALWAYS_FIT: usize = 12;
/// More than this many are not ranked in full, as few packets could hold them.
const MOST_RANKED: usize = 256;
/// Nearer than this, distance stops mattering to priority.
const NEAR_M: f32 = 10.0;
/// Not knowing of something at all is worse than knowing an old course of it.
const ENTERING_WEIGHT: f32 = 4.0;
const KEEP_ALIVE_US: u64 = 1_000_000;
const FIRST_ROUND_TRIP_US: u64 = 100_000;

struct Sent {
    packet: u32,
    at_us: u64,
    slots: SmallVec<[u16; 16]>,
    /// Taken for lost and made up for, though its ack may yet come.
    overdue: bool,
}

/// How far a view that was empty has been filled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loading {
    /// Some region has yet to say what it holds.
    Asking,
    /// All had spoken by this tick. Later arrivals do not count, or a crowded view would never be done.
    Sending(Tick),
    Done,
}

pub struct Link {
    in_flight: VecDeque<Sent>,
    round_trip_us: u64,
    keep_alive_at_us: u64,
    loading: Loading,
}

impl Link {
    pub fn new() -> Link {
        Link {
            in_flight: VecDeque::new(),
            round_trip_us: FIRST_ROUND_TRIP_US,
            keep_alive_at_us: 0,
            loading: Loading::Asking,
        }
    }

    pub fn handle_acks(&mut self, cx: &Context, viewer: &mut Viewer, acks: Acks) {
        let latest = nearest_with_low_bits(viewer.packet.into(), acks.latest);
        if acks.mask == 0 || latest >= viewer.packet.into() {
            return;
        }
        // A client applies nothing older than its latest, so whatever it has skipped is lost for good.
        while let Some(sent) = self.in_flight.pop_front_if(|sent| u64::from(sent.packet) <= latest) {
            let behind = latest as u32 - sent.packet;
            if behind == 0 {
                self.round_trip_us = (self.round_trip_us * 7 + cx.now_us.saturating_sub(sent.at_us)) / 8;
            }
            if acks.mask.checked_shr(behind).is_some_and(|mask| mask & 1 == 1) {
                sent.slots.iter().for_each(|&slot| viewer.acknowledged(slot, sent.packet));
            } else {
                sent.slots.iter().for_each(|&slot| viewer.lost(slot, sent.packet, cx.now));
            }
        }
    }

    fn resend_overdue(&mut self, cx: &Context, viewer: &mut Viewer) {
        let patience_us = self.round_trip_us * 3 / 2 + cx.setting.send_period_us();
        let excess = (self.in_flight.len() + 1).saturating_sub(MAX_IN_FLIGHT);
        for (index, sent) in self.in_flight.iter_mut().enumerate() {
            if !sent.overdue && (index < excess || cx.now_us > sent.at_us + patience_us) {
                sent.overdue = true;
                sent.slots.iter().for_each(|&slot| viewer.lost(slot, sent.packet, cx.now));
            }
        }
        self.in_flight.drain(..excess);
    }

    pub fn begin_loading(&mut self) {
        // The client hears at once, even if there is nothing else to say.
        (self.loading, self.keep_alive_at_us) = (Loading::Asking, 0);
    }

    pub fn awaits_regions(&self) -> bool {
        self.loading == Loading::Asking
    }

    /// Returns whether the next packet completes the view.
    fn advance_loading<'a>(
        &mut self,
        now: Tick,
        viewer: &Viewer,
        entity: impl Fn(EntityKey) -> &'a Entity,
        heard_all: bool,
    ) -> bool {
        if self.awaits_regions() && heard_all {
            self.loading = Loading::Sending(now);
        }
        let Loading::Sending(heard_at) = self.loading else { return false };
        let is_awaited =
            |sight: &Sight| sight.unacknowledged.has(Fields::PRESENCE) && sight.due_since <= Some(heard_at);
        let is_plain =
            |&slot: &u16| viewer.sight(slot).entity.is_none_or(|key| entity(key).looks.blackboard.is_none());
        let all_fit = viewer.due.len() <= ALWAYS_FIT && viewer.due.iter().all(is_plain);
        if all_fit || !viewer.due.iter().any(|&slot| is_awaited(viewer.sight(slot))) {
            self.loading = Loading::Done;
        }
        self.loading == Loading::Done
    }

    /// The next packet, if there is anything to say. `heard_all` is whether every region in view has spoken.
    pub fn next_packet<'a>(
        &mut self,
        cx: &mut Context,
        (viewer, entity): (&mut Viewer, impl Fn(EntityKey) -> &'a Entity),
        eye: Eye,
        heard_all: bool,
        writer: &mut SnapshotWriter,
    ) -> Option<Bytes> {
        self.resend_overdue(cx, viewer);
        let just_loaded = self.advance_loading(cx.now, viewer, &entity, heard_all);
        if viewer.due.is_empty() && !just_loaded && cx.now_us < self.keep_alive_at_us {
            return None;
        }
        let (mut due, centre) = (std::mem::take(&mut viewer.due), eye.position.truncate());
        if due.len() > ALWAYS_FIT {
            rank(&mut due, |slot| urgency(viewer.sight(slot), &entity, centre, cx.now));
        }
        let header = Header {
            sequence: viewer.packet as u16,
            tick: cx.now,
            loading: self.loading != Loading::Done,
            space: eye.space,
        };
        writer.begin(header, centre, viewer.slot_count());
        let mut slots = SmallVec::new();
        let mut handled = 0;
        for &slot in &due {
            if let Some(change) = change(viewer.sight(slot), &entity, cx.now) {
                if !writer.push(&Entry { slot, change }) {
                    cx.effects.stats.packets_full += 1;
                    break;
                }
                slots.push(slot);
            }
            viewer.sent(slot);
            handled += 1;
        }
        due.drain(..handled);
        self.in_flight.push_back(Sent { packet: viewer.packet, at_us: cx.now_us, slots, overdue: false });
        (viewer.due, viewer.packet, self.keep_alive_at_us) =
            (due, viewer.packet + 1, cx.now_us + KEEP_ALIVE_US);
        Some(Bytes::copy_from_slice(writer.finish()))
    }
}

/// Near things come first. Waiting raises urgency without limit, so nothing waits for ever.
fn urgency<'a>(sight: &Sight, entity: impl Fn(EntityKey) -> &'a Entity, centre: Vec2, now: Tick) -> f32 {
    // Leaving costs two bytes, and until it is told the client draws a ghost.
    let Some(key) = sight.entity else { return f32::INFINITY };
    let waited = sight.due_since.map_or(0, |since| now.since(since));
    let weight = if sight.unacknowledged.has(Fields::PRESENCE) { ENTERING_WEIGHT } else { 1.0 };
    weight * (1 + waited) as f32
        / (entity(key).looks.motion.ground(now).distance_squared(centre) + NEAR_M * NEAR_M)
}

fn rank(due: &mut [u16], urgency: impl Fn(u16) -> f32) {
    // The bits of a positive float are in the order of its value.
    let mut keys: Vec<u64> =
        due.iter().map(|&slot| u64::from(!urgency(slot).to_bits()) << 16 | u64::from(slot)).collect();
    let ranked = keys.len().min(MOST_RANKED);
    if ranked < keys.len() {
        keys.select_nth_unstable(ranked);
    }
    keys[..ranked].sort_unstable();
    due.iter_mut().zip(keys).for_each(|(slot, key)| *slot = key as u16);
}

/// How the slot differs from what the client has acknowledged. A late ack may have left nothing.
fn change<'a>(sight: &Sight, entity: impl Fn(EntityKey) -> &'a Entity, now: Tick) -> Option<Change> {
    let news = Some(sight.unacknowledged).filter(|&news| news != Fields::NONE)?;
    let Some(key) = sight.entity else { return Some(Change::Leave) };
    let looks = &entity(key).looks;
    let (course, speed) = (Course::of(&looks.motion), looks.motion.speed());
    let vitals =
        Vitals { health: Vitals::health_byte(looks.health), life: looks.life, archetype: looks.archetype };
    Some(if news.has(Fields::PRESENCE) {
        // A newcomer has no use for a walk that is over.
        let course = if looks.motion.arrival() < now {
            Course { from: course.to, start: now, ..course }
        } else {
            course
        };
        Change::Enter {
            id: sight.id,
            motion: Motion { course, speed: Some(speed) },
            action: looks.action,
            vitals,
            blackboard: looks.blackboard.clone(),
        }
    } else {
        Change::Update(Update {
            motion: news
                .has(Fields::MOTION)
                .then_some(Motion { course, speed: news.has(Fields::SPEED).then_some(speed) }),
            action: news.has(Fields::ACTION).then_some(looks.action),
            vitals: news.has(Fields::VITALS).then_some(vitals),
            blackboard: news.has(Fields::BLACKBOARD).then(|| looks.blackboard.clone().unwrap_or_default()),
        })
    })
}

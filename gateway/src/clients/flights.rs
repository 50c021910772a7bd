//! The packets that a client has yet to acknowledge, and what was news in each.
//!
//! A packet that has a slot carries all that is unacknowledged of it, but only what was new is noted here. So an ack
//! just drops the notes, and a loss passes each on to the next packet that had its slot, or makes it news again.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use throng_spatial::prefetch;
use throng_wire::{Acks, nearest_with_low_bits};

use crate::effects::Context;
use crate::scene::{Fields, News, Viewer};

/// An ack reaches no farther back than 32 packets, and may itself be as many behind.
const MAX_IN_FLIGHT: usize = 64;
const USUAL_NOTES: usize = 16;
const FIRST_ROUND_TRIP_US: u64 = 100_000;

struct Flight {
    at_us: u64,
    /// How many of the notes are its own. None are once it is overdue, though its ack may yet come.
    notes: u16,
    has_leavers: bool,
}

pub struct Flights {
    /// The last is the one before `next_packet`.
    flights: VecDeque<Flight>,
    notes: VecDeque<News>,
    next_packet: u64,
    round_trip_us: u64,
}

impl Flights {
    pub fn new() -> Flights {
        let (flights, notes) = Default::default();
        Flights { flights, notes, next_packet: 1, round_trip_us: FIRST_ROUND_TRIP_US }
    }

    pub fn next_packet(&self) -> u64 {
        self.next_packet
    }

    pub fn unacknowledged(&self) -> impl Iterator<Item = &News> {
        self.notes.iter()
    }

    pub fn prefetch(&self) {
        prefetch(self.flights.as_slices().0);
        prefetch(self.notes.as_slices().0);
    }

    pub fn launch(&mut self, now_us: u64, news: &[News]) {
        let has_leavers = news.iter().any(|news| news.fields.has(Fields::LEFT));
        self.flights.push_back(Flight { at_us: now_us, notes: news.len() as u16, has_leavers });
        self.notes.extend(news);
        // The first packets are far fuller than the rest, and a long queue goes through more of the cache.
        if self.notes.capacity() > 4 * self.notes.len().max(USUAL_NOTES) {
            self.notes.shrink_to(2 * USUAL_NOTES);
        }
        self.next_packet += 1;
    }

    pub fn handle_acks(&mut self, cx: &Context, viewer: &mut Viewer, acks: Acks) {
        let latest = nearest_with_low_bits(self.next_packet, acks.latest);
        if acks.mask == 0 || latest >= self.next_packet {
            return;
        }
        // A client applies nothing older than its latest, so whatever it has skipped is lost for good.
        for packet in self.next_packet - self.flights.len() as u64..=latest {
            let Some(Flight { at_us, notes, has_leavers }) = self.flights.pop_front() else { break };
            if packet == latest {
                self.round_trip_us = (self.round_trip_us * 7 + cx.now_us.saturating_sub(at_us)) / 8;
            }
            if acks.mask.checked_shr((latest - packet) as u32).is_none_or(|mask| mask & 1 == 0) {
                self.make_up_for(viewer, notes);
                continue;
            }
            let arrived = self.notes.drain(..usize::from(notes));
            if has_leavers {
                arrived
                    .filter(|news| news.fields.has(Fields::LEFT))
                    .for_each(|news| viewer.vacate(news.slot));
            }
        }
    }

    /// Takes for lost the packets whose acks should have come, and leaves room for one more.
    pub fn give_up_on_overdue(&mut self, cx: &Context, viewer: &mut Viewer) {
        let patience_us = self.round_trip_us * 3 / 2 + cx.setting.send_period_us();
        let excess = (self.flights.len() + 1).saturating_sub(MAX_IN_FLIGHT);
        for index in 0..self.flights.len() {
            if index >= excess && cx.now_us <= self.flights[index].at_us + patience_us {
                break;
            }
            let notes = std::mem::take(&mut self.flights[index].notes);
            self.make_up_for(viewer, notes);
        }
        self.flights.drain(..excess);
    }

    /// The oldest `count` notes were in a packet that is lost.
    fn make_up_for(&mut self, viewer: &mut Viewer, count: u16) {
        if count == 0 {
            return;
        }
        let mut lost: FxHashMap<u16, News> =
            self.notes.drain(..usize::from(count)).map(|news| (news.slot, news)).collect();
        for later in &mut self.notes {
            later.fields |= lost.remove(&later.slot).map_or(Fields::NONE, |news| news.fields);
        }
        viewer.news.extend(lost.into_values());
    }
}

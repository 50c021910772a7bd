//! The packets that a client has not acknowledged, and the changes that each packet introduced.
//!
//! A packet that includes a slot carries all of the slot's unacknowledged fields, but only the new changes are
//! recorded here. An ack drops a packet's records. A loss moves each record to the next packet that included the
//! same slot, or queues the change again if there is no such packet.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use throng_spatial::{DirtyMask, prefetch};
use throng_wire::{Acks, nearest_with_low_bits};

use super::packet_allowance::PacketAllowance;
use crate::scene::{SlotChange, Viewer};

/// An ack covers at most 32 packets, and may itself be 32 packets behind.
const MAX_IN_FLIGHT: usize = 64;
const USUAL_CHANGES: usize = 16;
const FIRST_ROUND_TRIP_US: u64 = 100_000;

struct SentPacket {
    at_us: u64,
    /// How many entries of [`SentPackets::changes`] belong to this packet. Zero once the packet has timed out,
    /// although its ack may still arrive.
    change_count: u16,
    has_leaves: bool,
}

pub struct SentPackets {
    /// Oldest first. The last packet's number is `next_packet - 1`.
    packets: VecDeque<SentPacket>,
    changes: VecDeque<SlotChange>,
    next_packet: u64,
    /// `None` until the first ack.
    round_trip_us: Option<u64>,
    pub allowance: PacketAllowance,
}

impl SentPackets {
    pub fn new() -> SentPackets {
        let (packets, changes) = Default::default();
        SentPackets {
            packets,
            changes,
            next_packet: 1,
            round_trip_us: None,
            allowance: PacketAllowance::new(),
        }
    }

    pub fn round_trip_us(&self) -> u64 {
        self.round_trip_us.unwrap_or(FIRST_ROUND_TRIP_US)
    }

    pub fn next_packet(&self) -> u64 {
        self.next_packet
    }

    pub fn unacknowledged(&self) -> impl Iterator<Item = &SlotChange> {
        self.changes.iter()
    }

    pub fn prefetch(&self) {
        prefetch(self.packets.as_slices().0);
        prefetch(self.changes.as_slices().0);
    }

    pub fn record_sent(&mut self, now_us: u64, changes: &[SlotChange]) {
        let has_leaves = changes.iter().any(|change| change.dirty.has(DirtyMask::LEFT));
        self.packets.push_back(SentPacket { at_us: now_us, change_count: changes.len() as u16, has_leaves });
        self.changes.extend(changes);
        // A client's first packets are much fuller than later ones, and an oversized ring buffer touches more cache
        // lines.
        if self.changes.capacity() > 4 * self.changes.len().max(USUAL_CHANGES) {
            self.changes.shrink_to(2 * USUAL_CHANGES);
        }
        self.next_packet += 1;
    }

    /// `sent_back_us` is when the acks would have arrived had the client not held them.
    pub fn handle_acks(&mut self, sent_back_us: u64, viewer: &mut Viewer, acks: Acks) {
        let latest = nearest_with_low_bits(self.next_packet, acks.latest);
        if acks.mask == 0 || latest >= self.next_packet {
            return;
        }
        // A client ignores packets older than its latest, so any packet that it has skipped is permanently lost.
        for packet in self.next_packet - self.packets.len() as u64..=latest {
            let Some(SentPacket { at_us, change_count, has_leaves }) = self.packets.pop_front() else {
                break;
            };
            if packet == latest {
                let sample_us = sent_back_us.saturating_sub(at_us);
                self.round_trip_us = Some((self.round_trip_us.unwrap_or(sample_us) * 7 + sample_us) / 8);
            }
            if acks.mask.checked_shr((latest - packet) as u32).is_none_or(|mask| mask & 1 == 0) {
                self.requeue_lost(viewer, packet, change_count);
                continue;
            }
            let arrived = self.changes.drain(..usize::from(change_count));
            if has_leaves {
                arrived
                    .filter(|change| change.dirty.has(DirtyMask::LEFT))
                    .for_each(|change| viewer.vacate(change.slot));
            }
        }
    }

    /// Treats packets whose acks are overdue as lost, and makes room for `more` packets.
    pub fn expire_overdue(&mut self, now_us: u64, send_period_us: u64, viewer: &mut Viewer, more: usize) {
        // A client holds an ack for up to 1.25 send periods.
        let timeout_us = (self.round_trip_us() + send_period_us) * 3 / 2;
        let excess = (self.packets.len() + more).saturating_sub(MAX_IN_FLIGHT);
        for index in 0..self.packets.len() {
            if index >= excess && now_us <= self.packets[index].at_us + timeout_us {
                break;
            }
            let change_count = std::mem::take(&mut self.packets[index].change_count);
            self.requeue_lost(viewer, self.next_packet - (self.packets.len() - index) as u64, change_count);
        }
        self.packets.drain(..excess);
    }

    /// Handles the loss of `packet`, which carried the oldest `count` changes.
    fn requeue_lost(&mut self, viewer: &mut Viewer, packet: u64, count: u16) {
        if count == 0 {
            return;
        }
        self.allowance.handle_loss(packet, self.next_packet);
        let mut lost: FxHashMap<u16, SlotChange> =
            self.changes.drain(..usize::from(count)).map(|change| (change.slot, change)).collect();
        for later in &mut self.changes {
            later.dirty |= lost.remove(&later.slot).map_or(DirtyMask::NONE, |change| change.dirty);
        }
        let mark =
            |change: SlotChange| SlotChange { dirty: change.dirty.with(DirtyMask::LOST, true), ..change };
        viewer.changes.extend(lost.into_values().map(mark));
    }
}

//! Builds the snapshot packets for one client.

use bytes::Bytes;
use throng_spatial::DirtyMask;
use throng_wire::{Addition, Change, Entry, Header, MAX_SLOTS, SnapshotWriter};

use super::priority_queue::{PriorityScratch, UpdateQueue};
use super::sent_packets::SentPackets;
use crate::effects::Context;
use crate::frame_merger::ViewOrigin;
use crate::scene::{EntityKey, EntityTable, MergeScratch, SlotChange, Viewer};

/// This many entries always fit in a packet, unless they have blackboards, targets, telegraphs or modifiers.
const ALWAYS_FIT: usize = 12;
/// This many entries nearly always fit in a packet, so they are ranked only if writing them all fails.
const USUALLY_FIT: usize = 48;
const KEEP_ALIVE_US: u64 = 1_000_000;

/// Scratch buffers for building packets, shared by all clients.
pub struct PacketScratch {
    writer: SnapshotWriter,
    /// For the current client, by slot: the fields that were sent but are not yet acknowledged.
    unacknowledged: [DirtyMask; MAX_SLOTS],
    priority_scratch: PriorityScratch,
    merge_scratch: MergeScratch,
}

impl Default for PacketScratch {
    fn default() -> PacketScratch {
        let (writer, priority_scratch, merge_scratch) = Default::default();
        PacketScratch { writer, unacknowledged: [DirtyMask::NONE; _], priority_scratch, merge_scratch }
    }
}

/// The progress of sending a view's initial contents.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loading {
    /// Some region in view has not sent its keyframe.
    AwaitingKeyframes,
    /// All keyframes had arrived by this packet number. Entities that enter later do not delay loading, or a
    /// crowded view would never finish.
    Sending(u64),
    Done,
}

pub struct SnapshotSender {
    pub sent_packets: SentPackets,
    /// `None` while every change fits in its packet.
    queue: Option<Box<UpdateQueue>>,
    keep_alive_at_us: u64,
    loading: Loading,
}

impl SnapshotSender {
    pub fn new() -> SnapshotSender {
        SnapshotSender {
            sent_packets: SentPackets::new(),
            queue: None,
            keep_alive_at_us: 0,
            loading: Loading::AwaitingKeyframes,
        }
    }

    pub fn begin_loading(&mut self) {
        // Send the next packet even if it is empty, so that the client learns at once that it is loading.
        (self.loading, self.keep_alive_at_us) = (Loading::AwaitingKeyframes, 0);
    }

    pub fn awaits_keyframes(&self) -> bool {
        self.loading == Loading::AwaitingKeyframes
    }

    /// Returns whether the next packet completes the view.
    fn advance_loading(
        &mut self,
        fresh: &[SlotChange],
        entities: &EntityTable,
        has_new_keyframes: bool,
    ) -> bool {
        let packet = self.sent_packets.next_packet();
        if has_new_keyframes {
            self.loading = Loading::Sending(packet);
        }
        let Loading::Sending(keyframes_packet) = self.loading else { return false };
        let is_plain = |change: &SlotChange| {
            change.dirty.has(DirtyMask::LEFT)
                || entities[change.entity].replicated.blackboard.is_none()
                    && entities.combat(change.entity).is_empty()
        };
        let all_fits = self.queue.is_none() && fresh.len() <= ALWAYS_FIT && fresh.iter().all(is_plain);
        let awaits_entry = has_new_keyframes
            && fresh.iter().any(|change| change.dirty.has(DirtyMask::PRESENCE))
            || self.queue.as_ref().is_some_and(|queue| queue.has_entry_from(keyframes_packet));
        if all_fits || !awaits_entry {
            self.loading = Loading::Done;
        }
        self.loading == Loading::Done
    }

    /// Builds the next packet, or returns `None` if there is nothing to send. `has_new_keyframes` is whether the
    /// last keyframe that the view was waiting for has arrived.
    pub fn next_packet(
        &mut self,
        cx: &mut Context,
        (entities, viewer): (&EntityTable, &mut Viewer),
        (view_origin, target): (ViewOrigin, Option<EntityKey>),
        has_new_keyframes: bool,
        scratch: &mut PacketScratch,
    ) -> Option<Bytes> {
        self.sent_packets.expire_overdue(cx, viewer);
        viewer.merge_changes(&mut scratch.merge_scratch);
        let just_loaded = self.advance_loading(&viewer.changes, entities, has_new_keyframes);
        if viewer.changes.is_empty()
            && self.queue.is_none()
            && !just_loaded
            && cx.now_us < self.keep_alive_at_us
        {
            return None;
        }
        let (packet, loading) = (self.sent_packets.next_packet(), self.loading != Loading::Done);
        let header = Header { sequence: packet as u16, tick: cx.now, loading, space: view_origin.space };
        let PacketScratch { writer, unacknowledged, priority_scratch, .. } = scratch;
        self.sent_packets
            .unacknowledged()
            .for_each(|change| unacknowledged[usize::from(change.slot)] |= change.dirty);
        let (centre, slots) = (view_origin.position.truncate(), viewer.slot_count());
        let mut fill = |all: &[SlotChange]| {
            writer.begin(header, centre, slots);
            let fits = |change: &&SlotChange| {
                let dirty = change.dirty.with(unacknowledged[usize::from(change.slot)], true);
                let (slot, key) = (change.slot, change.entity);
                if dirty.has(DirtyMask::LEFT) {
                    return writer.push(&Entry { slot, change: Change::Leave });
                }
                let entity = &entities[key];
                let change = Change::new(dirty, || entity.id(), &entity.replicated, cx.now);
                let addition = Addition::new(&change, dirty, &entity.replicated, || entities.combat(key));
                writer.push_with(&Entry { slot, change }, &addition)
            };
            all.iter().take_while(fits).count()
        };
        let fresh = &viewer.changes[..];
        let sent = if self.queue.is_none() && fresh.len() <= USUALLY_FIT && fill(fresh) == fresh.len() {
            fresh
        } else {
            let queue = self.queue.get_or_insert_default();
            queue.set_target(target);
            queue.add(packet, slots, fresh);
            queue.rank(packet, (centre, cx.now), entities, priority_scratch);
            let sent = fill(&priority_scratch.offered);
            queue.remove(&priority_scratch.offered, sent);
            self.queue.take_if(|queue| queue.is_empty());
            &priority_scratch.offered[..sent]
        };
        self.sent_packets
            .unacknowledged()
            .for_each(|change| unacknowledged[usize::from(change.slot)] = DirtyMask::NONE);
        cx.effects.stats.packets_full += u64::from(self.queue.is_some());
        self.sent_packets.record_sent(cx.now_us, sent);
        viewer.clear_changes();
        self.keep_alive_at_us = cx.now_us + KEEP_ALIVE_US;
        Some(Bytes::copy_from_slice(writer.finish()))
    }
}

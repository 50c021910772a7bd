//! Builds the snapshot packets for one client.

use bytes::Bytes;
use throng_spatial::{DirtyMask, Tick, TickRate};
use throng_wire::{Addition, Change, Entry, Header, MAX_SLOTS, SnapshotWriter};

use super::priority_queue::{RankInputs, Ranking, UpdateQueue};
use super::sent_packets::SentPackets;
use crate::effects::{ConnectionId, Effects, Output};
use crate::frame_merger::ViewOrigin;
use crate::scene::{EntityKey, EntityTable, MergeScratch, SlotChange, Viewer};

/// This many entries always fit in a packet, unless they have blackboards, targets, telegraphs or modifiers.
const ALWAYS_FIT: usize = 12;
/// This many entries nearly always fit in a packet, so they are ranked only if writing them all fails.
const USUALLY_FIT: usize = 48;
const KEEP_ALIVE_US: u64 = 1_000_000;

/// What every client's packets in one send are built from. Workers share it.
pub struct SendContext<'a> {
    pub entities: &'a EntityTable,
    pub now_us: u64,
    pub now: Tick,
    pub rate: TickRate,
    pub send_period_us: u64,
    pub send_number: u64,
    /// Set while the gateway sheds far updates, which a client is then sent only this often. The gap is in sends and not in
    /// ticks, or a gateway that misses ticks would find every client due in every send.
    pub far_every_sends: Option<u64>,
}

/// One client's part in a send.
pub struct Recipient<'a> {
    pub id: ConnectionId,
    pub viewer: &'a mut Viewer,
    pub view_origin: ViewOrigin,
    pub target: Option<EntityKey>,
    /// Whether the last keyframe that the view was waiting for has arrived.
    pub has_new_keyframes: bool,
}

/// One worker's buffers for building packets, and the packets that it has built.
pub struct PacketScratch {
    pub effects: Effects,
    writer: SnapshotWriter,
    /// For the current client, by slot: the fields that were sent but are not yet acknowledged.
    unacknowledged: Box<[DirtyMask; MAX_SLOTS]>,
    ranking: Ranking,
    merge_scratch: MergeScratch,
}

impl Default for PacketScratch {
    fn default() -> PacketScratch {
        let (effects, writer, ranking, merge_scratch) = Default::default();
        PacketScratch {
            effects,
            writer,
            unacknowledged: Box::new([DirtyMask::NONE; _]),
            ranking,
            merge_scratch,
        }
    }
}

/// The progress of sending a view's initial contents.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loading {
    /// Some region in view has not sent its keyframe.
    AwaitingKeyframes,
    /// All keyframes had arrived by this tick. Entities that enter later do not delay loading, or a crowded view
    /// would never finish.
    Sending(Tick),
    Done,
}

pub struct SnapshotSender {
    pub sent_packets: SentPackets,
    /// `None` while the changes of each send fit in one packet.
    queue: Option<Box<UpdateQueue>>,
    /// Whether the last send had no room for every near update. Only a full ranking finds those that are left.
    has_unsent_near: bool,
    keep_alive_at_us: u64,
    loading: Loading,
}

impl SnapshotSender {
    pub fn new() -> SnapshotSender {
        SnapshotSender {
            sent_packets: SentPackets::new(),
            queue: None,
            has_unsent_near: false,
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
    fn advance_loading(&mut self, cx: &SendContext, to: &Recipient, sends_far: bool) -> bool {
        if to.has_new_keyframes {
            self.loading = Loading::Sending(cx.now);
        }
        let Loading::Sending(keyframes_at) = self.loading else { return false };
        let is_plain = |change: &SlotChange| {
            change.dirty.has(DirtyMask::LEFT)
                || cx.entities[change.entity].replicated.blackboard.is_none()
                    && cx.entities.combat(change.entity).is_empty()
        };
        let fresh = &to.viewer.changes;
        let all_fits =
            sends_far && self.queue.is_none() && fresh.len() <= ALWAYS_FIT && fresh.iter().all(is_plain);
        let awaits_entry = to.has_new_keyframes
            && fresh.iter().any(|change| change.dirty.has(DirtyMask::PRESENCE))
            || self.queue.as_ref().is_some_and(|queue| queue.has_entry_from(keyframes_at));
        if all_fits || !awaits_entry {
            self.loading = Loading::Done;
        }
        self.loading == Loading::Done
    }

    /// Whether this send includes far updates. Clients take turns, to spread the work over the sends.
    fn is_far_turn(&self, cx: &SendContext, id: ConnectionId) -> bool {
        self.has_unsent_near
            || cx.far_every_sends.is_none_or(|every| (cx.send_number + id.0).is_multiple_of(every))
    }

    /// Builds the client's packets for this send period, if it needs any, and adds them to the scratch's effects.
    pub fn send(&mut self, cx: &SendContext, to: &mut Recipient, scratch: &mut PacketScratch) {
        let allowed = self.sent_packets.allowance.packets(cx.send_period_us);
        self.sent_packets.expire_overdue(cx.now_us, cx.send_period_us, to.viewer, allowed);
        to.viewer.merge_changes(&mut scratch.merge_scratch);
        let sends_far = self.is_far_turn(cx, to.id);
        let must_send = self.advance_loading(cx, to, sends_far) || cx.now_us >= self.keep_alive_at_us;
        if !must_send && to.viewer.changes.is_empty() && self.queue.is_none() {
            return;
        }
        for change in self.sent_packets.unacknowledged() {
            scratch.unacknowledged[usize::from(change.slot)] |= change.dirty;
        }
        let fresh = &to.viewer.changes;
        if sends_far
            && self.queue.is_none()
            && fresh.len() <= USUALLY_FIT
            && self.fill_packet(cx, to, fresh, scratch) == fresh.len()
        {
            self.finish_packet(cx, to.id, fresh, scratch);
        } else {
            self.send_by_rank(cx, to, sends_far, must_send, scratch);
        }
        for change in self.sent_packets.unacknowledged() {
            scratch.unacknowledged[usize::from(change.slot)] = DirtyMask::NONE;
        }
        to.viewer.clear_changes();
    }

    /// Sends the updates that are due, in as many packets as the connection has room for.
    fn send_by_rank(
        &mut self,
        cx: &SendContext,
        to: &Recipient,
        sends_far: bool,
        must_send: bool,
        scratch: &mut PacketScratch,
    ) {
        let (mut queue, mut ranking) =
            (self.queue.take().unwrap_or_default(), std::mem::take(&mut scratch.ranking));
        let allowed = self.sent_packets.allowance.packets(cx.send_period_us);
        let inputs = RankInputs {
            entities: cx.entities,
            centre: to.view_origin.position.truncate(),
            target: to.target,
            now: cx.now,
            rate: cx.rate,
            packets: allowed,
        };
        queue.add(cx.now, to.viewer.slot_count(), &to.viewer.changes);
        if sends_far {
            queue.rank_all(inputs, &mut ranking);
        } else {
            queue.rank_near(&to.viewer.changes, inputs, &mut ranking);
        }
        let (mut sent, mut packets) = (0, 0);
        while packets < allowed
            && (sent < ranking.due || packets == 0 && (must_send || !ranking.offered.is_empty()))
        {
            let count = self.fill_packet(cx, to, &ranking.offered[sent..], scratch);
            self.finish_packet(cx, to.id, &ranking.offered[sent..sent + count], scratch);
            (sent, packets) = (sent + count, packets + 1);
        }
        queue.remove(&ranking.offered[..sent], cx.entities);
        if sent < ranking.due {
            self.sent_packets.allowance.handle_used_up(cx.send_period_us);
            scratch.effects.stats.packets_full += 1;
        }
        self.has_unsent_near = sent < ranking.near;
        // The queue is kept while it is needed often, because it knows what the client has.
        let is_needed = !queue.is_empty() || packets > 1 || cx.far_every_sends.is_some();
        (self.queue, scratch.ranking) = (is_needed.then_some(queue), ranking);
    }

    /// Starts a packet, and returns how many of the first `changes` it holds.
    fn fill_packet(
        &self,
        cx: &SendContext,
        to: &Recipient,
        changes: &[SlotChange],
        scratch: &mut PacketScratch,
    ) -> usize {
        let PacketScratch { writer, unacknowledged, .. } = scratch;
        let (sequence, loading) = (self.sent_packets.next_packet() as u16, self.loading != Loading::Done);
        let header = Header { sequence, tick: cx.now, loading, space: to.view_origin.space };
        writer.begin(header, to.view_origin.position.truncate(), to.viewer.slot_count());
        let fits = |change: &&SlotChange| {
            let dirty = change.dirty.with(unacknowledged[usize::from(change.slot)], true);
            let (slot, key) = (change.slot, change.entity);
            if dirty.has(DirtyMask::LEFT) {
                return writer.push(&Entry { slot, change: Change::Leave });
            }
            let entity = &cx.entities[key];
            let change = Change::new(dirty, || entity.id(), &entity.replicated, cx.now);
            let addition = Addition::new(&change, dirty, &entity.replicated, || cx.entities.combat(key));
            writer.push_with(&Entry { slot, change }, &addition)
        };
        changes.iter().take_while(fits).count()
    }

    fn finish_packet(
        &mut self,
        cx: &SendContext,
        id: ConnectionId,
        sent: &[SlotChange],
        scratch: &mut PacketScratch,
    ) {
        self.sent_packets.record_sent(cx.now_us, sent);
        self.keep_alive_at_us = cx.now_us + KEEP_ALIVE_US;
        let packet = Bytes::copy_from_slice(scratch.writer.finish());
        scratch.effects.stats.client_sent_bytes += packet.len() as u64;
        scratch.effects.outputs.push(Output::Datagram(id, packet));
    }
}

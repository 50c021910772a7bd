//! The timing of input packets.

use throng_wire::{Input, InputPacket, MAX_INPUT_PAYLOAD_BYTES};

use crate::InputError;

/// The minimum gap between packets, which gives at most 100 a second. The gateway accepts 240.
const MIN_GAP_US: u64 = 10_000;
const MAX_GAP_US: u64 = 1_000_000;
/// A changed input is resent for this long, so that losing the packet with a key's release does not leave the key
/// held.
const RECENT_US: u64 = 500_000;

/// Decides when an input packet goes out.
pub(crate) struct InputSender {
    /// The current input and acks, with the sequence number of the last packet sent.
    packet: InputPacket,
    sent_us: Option<u64>,
    has_new_input: bool,
    /// When the newest snapshot arrived.
    received_us: u64,
    /// When the snapshots that have arrived since the last packet must be acknowledged.
    acks_due_us: Option<u64>,
    recent_until_us: u64,
}

impl InputSender {
    pub fn new() -> InputSender {
        InputSender {
            packet: InputPacket::default(),
            sent_us: None,
            has_new_input: false,
            received_us: 0,
            acks_due_us: None,
            recent_until_us: 0,
        }
    }

    pub fn set(&mut self, input: Input) -> Result<(), InputError> {
        if input.payload.len() > MAX_INPUT_PAYLOAD_BYTES {
            return Err(InputError::PayloadTooLong(input.payload.len()));
        }
        self.has_new_input |= input != self.packet.input;
        self.packet.input = input;
        Ok(())
    }

    /// Records a snapshot's sequence. Returns whether it is the newest so far, and so may be applied.
    ///
    /// A packet acknowledges two snapshots, which halves the packets. A loss is still reported at once, so no repair waits.
    pub fn acknowledge(&mut self, now_us: u64, send_period_us: u64, sequence: u16) -> bool {
        let is_newest = self.packet.acks.accept(sequence);
        if is_newest {
            let follows_loss = self.packet.acks.mask & 0b10 == 0;
            let is_due = follows_loss || self.acks_due_us.is_some() || now_us < self.recent_until_us;
            let wait_us = if is_due { 0 } else { next_snapshot_wait_us(send_period_us) };
            (self.received_us, self.acks_due_us) = (now_us, Some(now_us.saturating_add(wait_us)));
        }
        is_newest
    }

    pub fn due_us(&self, send_period_us: u64) -> u64 {
        let Some(sent_us) = self.sent_us else { return 0 };
        let gap_us = if self.has_new_input {
            0
        } else if sent_us < self.recent_until_us {
            next_snapshot_wait_us(send_period_us).min(MAX_GAP_US)
        } else {
            MAX_GAP_US
        };
        let due_us = sent_us.saturating_add(gap_us).min(self.acks_due_us.unwrap_or(u64::MAX));
        due_us.max(sent_us.saturating_add(MIN_GAP_US))
    }

    pub fn poll(&mut self, now_us: u64, send_period_us: u64, render_delay_ms: u16) -> Option<Vec<u8>> {
        if now_us < self.due_us(send_period_us) {
            return None;
        }
        if self.has_new_input {
            self.recent_until_us = now_us.saturating_add(RECENT_US);
        }
        let ack_delay_us = self.acks_due_us.take().map_or(0, |_| now_us.saturating_sub(self.received_us));
        (self.sent_us, self.has_new_input) = (Some(now_us), false);
        self.packet.sequence = self.packet.sequence.saturating_add(1);
        self.packet.render_delay_ms = Some(render_delay_ms);
        self.packet.ack_delay_ms = u16::try_from(ack_delay_us / 1000).unwrap_or(u16::MAX);
        Some(self.packet.encode())
    }
}

/// How long to wait for the next snapshot, so that one packet can also acknowledge that snapshot.
fn next_snapshot_wait_us(send_period_us: u64) -> u64 {
    send_period_us + send_period_us / 4
}

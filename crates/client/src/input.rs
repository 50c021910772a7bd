//! The timing of input packets.

use throng_wire::{Acks, Input, InputPacket, MAX_INPUT_PAYLOAD_BYTES};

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
    has_new_acks: bool,
    recent_until_us: u64,
}

impl InputSender {
    pub fn new() -> InputSender {
        InputSender {
            packet: InputPacket {
                sequence: 0,
                acks: Acks::default(),
                input: Input::default(),
                render_delay_ms: None,
            },
            sent_us: None,
            has_new_input: false,
            has_new_acks: false,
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
    pub fn acknowledge(&mut self, sequence: u16) -> bool {
        let is_newest = self.packet.acks.accept(sequence);
        self.has_new_acks |= is_newest;
        is_newest
    }

    pub fn due_us(&self, send_period_us: u64) -> u64 {
        let Some(sent_us) = self.sent_us else { return 0 };
        let gap_us = if self.has_new_input || self.has_new_acks {
            MIN_GAP_US
        } else if sent_us < self.recent_until_us || self.packet.input != Input::default() {
            send_period_us.clamp(MIN_GAP_US, MAX_GAP_US)
        } else {
            MAX_GAP_US
        };
        sent_us.saturating_add(gap_us)
    }

    pub fn poll(&mut self, now_us: u64, send_period_us: u64, render_delay_ms: u16) -> Option<Vec<u8>> {
        if now_us < self.due_us(send_period_us) {
            return None;
        }
        if self.has_new_input {
            self.recent_until_us = now_us.saturating_add(RECENT_US);
        }
        (self.sent_us, self.has_new_input, self.has_new_acks) = (Some(now_us), false, false);
        self.packet.sequence = self.packet.sequence.saturating_add(1);
        self.packet.render_delay_ms = Some(render_delay_ms);
        Some(self.packet.encode())
    }
}

//! How long both ends of a QUIC connection hold an acknowledgement, so that it rides with a packet that goes anyway.

/// Longer than the usual send period, with a margin for a busy thread.
pub const MAX_ACK_DELAY_MS: u16 = 150;

/// From section 18.2 of RFC 9000. The value is in milliseconds.
const MAX_ACK_DELAY_ID: u8 = 0x0b;
/// From the QUIC Acknowledgment Frequency draft. The value is in microseconds.
const MIN_ACK_DELAY_ID: u64 = 0xff04_de1b;

/// The encoded transport parameters that tell a peer of the delay, so that the peer takes a held acknowledgement for neither
/// latency nor loss, and does not ask for a shorter delay. quinn has no setting for either parameter.
pub fn ack_delay_parameters() -> Vec<u8> {
    // The top two bits of a QUIC integer give its length.
    let max_ms = (0b01 << 14 | MAX_ACK_DELAY_MS).to_be_bytes();
    let min_us = ((0b10 << 30) | (u32::from(MAX_ACK_DELAY_MS) * 1000)).to_be_bytes();
    let min_id = (0b11 << 62 | MIN_ACK_DELAY_ID).to_be_bytes();
    [&[MAX_ACK_DELAY_ID, max_ms.len() as u8][..], &max_ms, &min_id, &[min_us.len() as u8], &min_us].concat()
}

//! How many packets a client's connection has room for in one send period.
//!
//! The allowance follows the client's acks, so it works alike over QUIC and WebSocket. Leaving the decision to QUIC would
//! not do, because QUIC drops the oldest of too many datagrams, and those hold the nearest updates.

use throng_wire::{MAX_SNAPSHOTS_PER_SECOND, MAX_SNAPSHOTS_PER_SEND};

/// Well within the congestion window that QUIC and TCP start with.
const FIRST_PACKETS: usize = 4;

/// Grows by one packet each time that it is used up, and halves at a loss.
pub struct PacketAllowance {
    packets: usize,
    /// The loss of a packet before this one does not count, because the allowance has been halved since it was sent.
    halved_at_packet: u64,
}

impl PacketAllowance {
    pub fn new() -> PacketAllowance {
        PacketAllowance { packets: FIRST_PACKETS, halved_at_packet: 0 }
    }

    pub fn packets(&self, send_period_us: u64) -> usize {
        self.packets.min(most_packets(send_period_us))
    }

    pub fn handle_used_up(&mut self, send_period_us: u64) {
        self.packets = (self.packets + 1).min(most_packets(send_period_us));
    }

    pub fn handle_loss(&mut self, packet: u64, next_packet: u64) {
        if packet >= self.halved_at_packet {
            (self.packets, self.halved_at_packet) = (self.packets.div_ceil(2), next_packet);
        }
    }
}

fn most_packets(send_period_us: u64) -> usize {
    (MAX_SNAPSHOTS_PER_SECOND * send_period_us as usize / 1_000_000).clamp(1, MAX_SNAPSHOTS_PER_SEND)
}

#[test]
fn the_allowance_grows_to_the_stated_rate_and_halves_once_for_a_burst_of_losses() {
    let mut allowance = PacketAllowance::new();
    (0..20).for_each(|_| allowance.handle_used_up(100_000));
    assert_eq!([100_000, 33_333, 8_333].map(|period_us| allowance.packets(period_us)), [10, 3, 1]);
    (90..100).for_each(|packet| allowance.handle_loss(packet, 100));
    assert_eq!(allowance.packets(100_000), 5);
    (100..110).for_each(|packet| allowance.handle_loss(packet, packet + 1));
    assert_eq!(allowance.packets(100_000), 1);
}

//! Answers a client's regular pings on the network's thread, since waking the core and being woken by it costs far more
//! than a pong. The core answers every other ping, and enforces the rate limit.

use std::time::{Duration, Instant};

use throng_cluster::WorldClock;
use throng_wire::{ClientMessage, ServerMessage};

/// A ping is regular if the stream has been silent for this long.
const SILENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct PingResponder {
    /// Set once a read has been anything but one whole message. A later read may then start inside a message.
    is_misaligned: bool,
    last_read_at: Option<Instant>,
}

impl PingResponder {
    /// Call this method with every read of the stream. Returns the pong, if the read is one regular ping.
    pub fn answer(&mut self, now: Instant, bytes: &[u8], clock: &WorldClock) -> Option<Vec<u8>> {
        let message = bytes
            .split_first_chunk()
            .filter(|(length, message)| u32::from_le_bytes(**length) as usize == message.len());
        self.is_misaligned |= message.is_none();
        if now < self.last_read_at.replace(now)? + SILENCE || self.is_misaligned {
            return None;
        }
        let ClientMessage::Ping { client_us } = ClientMessage::decode(message?.1).ok()? else { return None };
        Some(ServerMessage::Pong { client_us, world_us: clock.now_us() }.encode())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each read is answered. Each comes with its time in milliseconds.
    fn answered(reads: &[(u64, &[u8])]) -> Vec<bool> {
        let (mut responder, start, clock) =
            (PingResponder::default(), Instant::now(), WorldClock::starting_at(0));
        let answer =
            |&(ms, bytes)| responder.answer(start + Duration::from_millis(ms), bytes, &clock).is_some();
        reads.iter().map(answer).collect()
    }

    #[test]
    fn only_a_ping_after_silence_is_answered() {
        let ping = &ClientMessage::Ping { client_us: 7 }.encode()[..];
        let login = &ClientMessage::Login { version: 1, ticket: "a".to_owned() }.encode()[..];
        let reads = [(0, login), (150, ping), (2000, ping), (2100, ping), (4000, login), (6000, ping)];
        assert_eq!(answered(&reads), [false, false, true, false, false, true]);
    }

    #[test]
    fn the_inside_of_a_message_is_not_taken_for_a_ping() {
        let ping = &ClientMessage::Ping { client_us: 7 }.encode()[..];
        assert_eq!(answered(&[(0, ping), (2000, &[14, 0, 0, 0, 2]), (4000, ping)]), [false; 3]);
    }
}

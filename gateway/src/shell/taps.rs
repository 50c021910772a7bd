//! Copies of the packets that chosen clients are sent, for the viewer.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::ConnectionId;

const MAX_TAPS: usize = 16;
/// Over a second of the fastest world's.
const MAX_PACKETS: usize = 128;
/// A tap that nobody reads for this long is taken off.
const UNREAD_TIMEOUT: Duration = Duration::from_secs(5);

struct Tap {
    packets: VecDeque<Bytes>,
    read_at: Instant,
}

#[derive(Default)]
pub struct Taps(HashMap<ConnectionId, Tap>);

impl Taps {
    pub fn copy(&mut self, id: ConnectionId, packet: &Bytes) {
        let Some(tap) = self.0.get_mut(&id) else { return };
        if tap.packets.len() == MAX_PACKETS {
            tap.packets.pop_front();
        }
        tap.packets.push_back(packet.clone());
    }

    /// The latest packets since the tap was put on, which the first call does. `None` if there are too many taps.
    pub fn read(&mut self, id: ConnectionId) -> Option<Vec<Bytes>> {
        if self.0.len() == MAX_TAPS && !self.0.contains_key(&id) {
            return None;
        }
        let read_at = Instant::now();
        let tap = self.0.entry(id).or_insert(Tap { packets: VecDeque::new(), read_at });
        tap.read_at = read_at;
        Some(tap.packets.iter().cloned().collect())
    }

    pub fn expire(&mut self) {
        self.0.retain(|_, tap| tap.read_at.elapsed() < UNREAD_TIMEOUT);
    }
}

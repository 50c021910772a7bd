//! Captures the packets sent to selected clients, for the web viewer.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::ConnectionId;

const MAX_CAPTURES: usize = 16;
/// More than a second of packets at the highest send rate.
const MAX_PACKETS: usize = 128;
/// A capture that is not read for this long is stopped.
const UNREAD_TIMEOUT: Duration = Duration::from_secs(5);

struct Capture {
    packets: VecDeque<Bytes>,
    read_at: Instant,
}

#[derive(Default)]
pub struct Captures(HashMap<ConnectionId, Capture>);

impl Captures {
    pub fn copy(&mut self, id: ConnectionId, packet: &Bytes) {
        let Some(capture) = self.0.get_mut(&id) else { return };
        if capture.packets.len() == MAX_PACKETS {
            capture.packets.pop_front();
        }
        capture.packets.push_back(packet.clone());
    }

    /// Returns the latest captured packets. The first call starts the capture. Returns `None` if there are too many
    /// captures.
    pub fn read(&mut self, id: ConnectionId) -> Option<Vec<Bytes>> {
        if self.0.len() == MAX_CAPTURES && !self.0.contains_key(&id) {
            return None;
        }
        let read_at = Instant::now();
        let capture = self.0.entry(id).or_insert(Capture { packets: VecDeque::new(), read_at });
        capture.read_at = read_at;
        Some(capture.packets.iter().cloned().collect())
    }

    pub fn expire(&mut self) {
        self.0.retain(|_, capture| capture.read_at.elapsed() < UNREAD_TIMEOUT);
    }
}

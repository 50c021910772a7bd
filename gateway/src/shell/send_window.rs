//! Keeps snapshots from piling up behind a slow TCP connection.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use throng_wire::{Acks, MAX_SNAPSHOTS_PER_SEND};

/// An acknowledgement covers only this many snapshots. At the highest rate of snapshots, they last a round trip of 0.3 s.
const MAX_UNACKNOWLEDGED: usize = 32;
/// A full window still sends one snapshot this often, so that a client that has acknowledged none can recover.
const PROBE_GAP: Duration = Duration::from_secs(1);

/// One connection's snapshots that are waiting or unacknowledged.
///
/// Waiting for the socket to be writable is not enough: the kernel and any proxy buffer minutes of snapshots before
/// they push back. Only the client's acknowledgements show how many snapshots are really queued.
#[derive(Default)]
pub struct SendWindow {
    waiting: VecDeque<Bytes>,
    /// The sequence numbers of the unacknowledged snapshots, oldest first.
    unacknowledged: VecDeque<u16>,
    sent_at: Option<Instant>,
}

impl SendWindow {
    /// Queues a snapshot, and drops the oldest if more are waiting than one send can have.
    pub fn offer(&mut self, snapshot: Bytes) {
        self.waiting.push_back(snapshot);
        self.waiting.drain(..self.waiting.len().saturating_sub(MAX_SNAPSHOTS_PER_SEND));
    }

    /// The snapshot to send now. If the window is full, the waiting snapshots are dropped.
    pub fn take(&mut self, now: Instant) -> Option<Bytes> {
        let snapshot = self.waiting.pop_front()?;
        if self.unacknowledged.len() == MAX_UNACKNOWLEDGED {
            if self.sent_at.is_some_and(|sent_at| now < sent_at + PROBE_GAP) {
                self.waiting.clear();
                return None;
            }
            self.unacknowledged.pop_front();
        }
        let &[_kind, low, high] = snapshot.first_chunk()?;
        self.unacknowledged.push_back(u16::from_le_bytes([low, high]));
        self.sent_at = Some(now);
        Some(snapshot)
    }

    /// Applies an ack. TCP keeps order, so every snapshot up to the latest acknowledged has arrived.
    pub fn acknowledge(&mut self, acks: Acks) {
        if acks.mask != 0 {
            self.unacknowledged.retain(|sequence| sequence.wrapping_sub(acks.latest).cast_signed() > 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snapshot(sequence: u16) -> Bytes {
        [&[1], &sequence.to_le_bytes()[..]].concat().into()
    }

    fn passes(window: &mut SendWindow, sequence: u16, now: Instant) -> bool {
        window.offer(snapshot(sequence));
        window.take(now).is_some()
    }

    #[test]
    fn only_the_newest_send_of_waiting_snapshots_is_sent() {
        let mut window = SendWindow::default();
        (1..=20).for_each(|sequence| window.offer(snapshot(sequence)));
        let sent = std::iter::from_fn(|| window.take(Instant::now()));
        assert_eq!(Vec::from_iter(sent), Vec::from_iter((5..=20).map(snapshot)));
    }

    #[test]
    fn a_full_window_drops_snapshots_until_some_are_acknowledged_even_across_the_wrap() {
        let (mut window, now) = (SendWindow::default(), Instant::now());
        let sent = (0..100).filter(|n| passes(&mut window, 65_530_u16.wrapping_add(*n), now)).count();
        assert_eq!(sent, MAX_UNACKNOWLEDGED);
        window.acknowledge(Acks { latest: 3, mask: 0 });
        assert!(!passes(&mut window, 100, now));
        window.acknowledge(Acks { latest: 3, mask: 1 });
        assert_eq!((101..200).filter(|&sequence| passes(&mut window, sequence, now)).count(), 10);
    }

    #[test]
    fn a_full_window_lets_one_by_each_second() {
        let (mut window, start) = (SendWindow::default(), Instant::now());
        let at = |tenths: u16| start + Duration::from_millis(100) * tenths.into();
        assert!((0..32).all(|sequence| passes(&mut window, sequence, start)));
        assert_eq!((1..=50).filter(|&tenths| passes(&mut window, 32 + tenths, at(tenths))).count(), 5);
    }
}

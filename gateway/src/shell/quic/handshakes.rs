//! Admits new QUIC connections at a pace that leaves time for the clients that are connected.

use std::time::{Duration, Instant};

use quinn_proto::{Endpoint, Incoming};
use throng_cluster::{ConnectionLimiter, Permit, address_key};

use super::connection::QuicConnection;
use super::fair_queue::FairQueue;
use super::socket::Socket;
use crate::shell::connections::MAX_OPEN;

/// A handshake costs over a millisecond, so handshakes are spaced out to keep a burst from starving connected
/// clients.
const GAP: Duration = Duration::from_millis(3);
/// While logins are refused, a handshake only tells a client to go elsewhere.
const OVERLOADED_GAP: Duration = Duration::from_millis(30);
/// A client times out after 5 s, so a later answer would be wasted. A client that is still trying retries by
/// itself.
const MAX_WAIT: Duration = Duration::from_secs(4);
/// Once this many connections are waiting to log in, a new client must first prove that its address is not forged,
/// which costs a round trip.
const RETRY_THRESHOLD: usize = 64;

/// Addresses are served round-robin, so a burst from one address delays another address's handshake by only one gap.
pub struct Handshakes {
    waiting: FairQueue<(Incoming, Permit, Instant)>,
    pending_logins: ConnectionLimiter,
    next_at: Instant,
}

impl Handshakes {
    pub fn new(pending_logins: ConnectionLimiter) -> Handshakes {
        Handshakes { waiting: FairQueue::default(), pending_logins, next_at: Instant::now() }
    }

    pub fn due_at(&self) -> Option<Instant> {
        (!self.waiting.is_empty()).then_some(self.next_at)
    }

    pub fn handle_incoming(
        &mut self,
        now: Instant,
        endpoint: &mut Endpoint,
        socket: &Socket,
        incoming: Incoming,
    ) {
        let (address, mut buffer) = (incoming.remote_address().ip(), Vec::new());
        if !incoming.remote_address_validated() && self.pending_logins.open_count() >= RETRY_THRESHOLD {
            match endpoint.retry(incoming, &mut buffer) {
                Ok(transmit) => socket.send(&transmit, &buffer),
                Err(error) => endpoint.ignore(error.into_incoming()),
            }
        } else if endpoint.open_connections() >= MAX_OPEN {
            socket.send(&endpoint.refuse(incoming, &mut buffer), &buffer);
        } else if let Some(permit) = self.pending_logins.try_acquire(address, now) {
            self.waiting.push(address_key(address), (incoming, permit, now));
        } else {
            // Unlike a refusal, ignoring the attempt makes an honest client retry.
            endpoint.ignore(incoming);
        }
    }

    /// Starts the next handshake, if one is due.
    pub fn poll(
        &mut self,
        now: Instant,
        endpoint: &mut Endpoint,
        socket: &Socket,
        is_overloaded: bool,
    ) -> Option<QuicConnection> {
        self.due_at().filter(|&due_at| now >= due_at)?;
        let (incoming, permit, since) = self.waiting.pop()?;
        if now - since > MAX_WAIT {
            endpoint.ignore(incoming);
            return None;
        }
        self.next_at = now + if is_overloaded { OVERLOADED_GAP } else { GAP };
        let mut buffer = Vec::new();
        match endpoint.accept(incoming, now, &mut buffer, None) {
            Ok((handle, quic)) => Some(QuicConnection::new(quic, handle, permit, now)),
            Err(error) => {
                error.response.into_iter().for_each(|transmit| socket.send(&transmit, &buffer));
                None
            }
        }
    }

    pub fn ignore_all(&mut self, endpoint: &mut Endpoint) {
        std::iter::from_fn(|| self.waiting.pop()).for_each(|(incoming, ..)| endpoint.ignore(incoming));
    }
}

//! What the gateway's thread writes to, whichever way a client has connected.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dashmap::DashMap;
use metrics::Counter;
use throng_wire::{CloseCode, MAX_SERVER_MESSAGE_BYTES};
use tokio::sync::{Notify, mpsc};

use super::{Event, lock};
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;

/// Some are let in past the core's limit, to be told that the gateway is full.
pub const MAX_OPEN: usize = 2 * MAX_CONNECTIONS;
const DATAGRAMS_PER_SECOND: u32 = 240;
/// A client this far behind on its stream is closed. It holds the largest message, and a burst besides.
const MAX_UNSENT_BYTES: usize = 2 * MAX_SERVER_MESSAGE_BYTES;

/// One client's connection. Neither call waits.
pub trait Transport: Send + Sync {
    /// On a slow path it may be dropped, and its news is then sent again like any that is lost.
    fn send_datagram(&self, bytes: Bytes);
    fn close(&self, code: CloseCode, reason: &str);
}

/// What waits for a client's stream. Messages are joined, so a burst of small ones costs only their size.
#[derive(Default)]
pub struct Unsent {
    bytes: Mutex<Vec<u8>>,
    added: Notify,
}

impl Unsent {
    fn add(&self, message: &[u8]) -> bool {
        let mut bytes = lock(&self.bytes);
        let fits = bytes.len() + message.len() <= MAX_UNSENT_BYTES;
        if fits {
            bytes.extend_from_slice(message);
            self.added.notify_one();
        }
        fits
    }

    pub async fn next(&self) -> Vec<u8> {
        self.added.notified().await;
        std::mem::take(&mut *lock(&self.bytes))
    }
}

struct Peer {
    transport: Arc<dyn Transport>,
    unsent: Arc<Unsent>,
}

/// Filled by each connection's task and read by the gateway's thread. Nothing here waits.
#[derive(Default)]
pub struct Connections {
    peers: DashMap<ConnectionId, Peer>,
    next_id: AtomicU64,
}

impl Connections {
    pub fn send_datagram(&self, id: ConnectionId, bytes: Bytes) {
        if let Some(peer) = self.peers.get(&id) {
            peer.transport.send_datagram(bytes);
        }
    }

    pub fn send_stream(&self, id: ConnectionId, bytes: Bytes) {
        if self.peers.get(&id).is_some_and(|peer| !peer.unsent.add(&bytes)) {
            self.close(id, CloseCode::TooSlow, "the client does not read its stream fast enough");
        }
    }

    pub fn close(&self, id: ConnectionId, code: CloseCode, reason: &str) {
        if let Some(peer) = self.peers.get(&id) {
            peer.transport.close(code, reason);
        }
    }
}

/// The way in to the gateway's thread, for each connection's task.
#[derive(Clone)]
pub struct Entrance {
    pub connections: Arc<Connections>,
    pub inbox: mpsc::Sender<Event>,
    pub rate_limited: Counter,
}

impl Entrance {
    pub async fn admit(&self, transport: Arc<dyn Transport>) -> (ConnectionId, Arc<Unsent>) {
        let id = ConnectionId(self.connections.next_id.fetch_add(1, Ordering::Relaxed));
        let unsent = Arc::new(Unsent::default());
        self.connections.peers.insert(id, Peer { transport, unsent: Arc::clone(&unsent) });
        self.inbox.send(Event::Connected(id)).await.ok();
        (id, unsent)
    }

    /// The limit is kept here, before the queue that all clients share.
    pub fn pass_datagram(&self, id: ConnectionId, bytes: Bytes, datagrams: &mut Tally) {
        if datagrams.add(1) > DATAGRAMS_PER_SECOND || self.inbox.try_send(Event::Datagram(id, bytes)).is_err()
        {
            self.rate_limited.increment(1);
        }
    }

    pub async fn see_out(&self, id: ConnectionId) {
        self.connections.peers.remove(&id);
        self.inbox.send(Event::Disconnected(id)).await.ok();
    }
}

/// A count that starts again each second.
pub struct Tally {
    ends_at: Instant,
    count: u32,
}

impl Tally {
    pub fn new() -> Tally {
        Tally { ends_at: Instant::now(), count: 0 }
    }

    /// Gives this second's total.
    pub fn add(&mut self, amount: u32) -> u32 {
        let now = Instant::now();
        if now >= self.ends_at {
            *self = Tally { ends_at: now + Duration::from_secs(1), count: 0 };
        }
        self.count = self.count.saturating_add(amount);
        self.count
    }

    pub async fn next_second(&self) {
        tokio::time::sleep_until(self.ends_at.into()).await;
    }
}

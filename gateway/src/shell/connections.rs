//! What the gateway's thread writes to, whichever way a client has connected.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dashmap::DashMap;
use metrics::Counter;
use throng_cluster::{Gate, GateLimits, Place, Rate};
use throng_wire::{CloseCode, MAX_SERVER_MESSAGE_BYTES};
use tokio::sync::{Notify, mpsc};

use super::metrics::GatewayMetrics;
use super::{Event, lock};
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;

/// Some are let in past the core's limit, to be told that the gateway is full.
pub const MAX_OPEN: usize = 2 * MAX_CONNECTIONS;
/// On connections that have yet to log in. After that a ticket vouches for each, however many share an address.
const NEWCOMERS: GateLimits = GateLimits {
    open: MAX_CONNECTIONS,
    open_per_address: 1024,
    new_per_address: Rate { gap: Duration::from_millis(2), burst: MAX_CONNECTIONS as u32 },
};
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
    newcomer: Option<Place>,
}

/// Filled by each connection's task and read by the gateway's thread. Nothing here waits.
pub struct Connections {
    peers: DashMap<ConnectionId, Peer>,
    next_id: AtomicU64,
    too_slow: Counter,
}

impl Connections {
    pub fn send_datagram(&self, id: ConnectionId, bytes: Bytes) {
        if let Some(peer) = self.peers.get(&id) {
            peer.transport.send_datagram(bytes);
        }
    }

    pub fn send_stream(&self, id: ConnectionId, bytes: Bytes) {
        let overflows = self.peers.get_mut(&id).is_some_and(|mut peer| {
            // The first thing that a client is sent is the welcome that answers its login.
            peer.newcomer = None;
            !peer.unsent.add(&bytes)
        });
        if overflows && let Some((_, peer)) = self.peers.remove(&id) {
            self.too_slow.increment(1);
            peer.transport.close(CloseCode::TooSlow, "the client does not read its stream fast enough");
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
    pub newcomers: Gate,
    rate_limited: Counter,
}

impl Entrance {
    pub fn new(inbox: mpsc::Sender<Event>, metrics: &GatewayMetrics) -> Entrance {
        let (too_slow, rate_limited) = (metrics.too_slow.clone(), metrics.rate_limited());
        Entrance {
            connections: Arc::new(Connections {
                peers: DashMap::new(),
                next_id: AtomicU64::new(0),
                too_slow,
            }),
            inbox,
            newcomers: Gate::new("clients", NEWCOMERS),
            rate_limited,
        }
    }

    pub async fn admit(&self, transport: Arc<dyn Transport>, place: Place) -> (ConnectionId, Arc<Unsent>) {
        let id = ConnectionId(self.connections.next_id.fetch_add(1, Ordering::Relaxed));
        let unsent = Arc::new(Unsent::default());
        self.connections
            .peers
            .insert(id, Peer { transport, unsent: Arc::clone(&unsent), newcomer: Some(place) });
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

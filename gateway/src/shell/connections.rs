//! The client connections that the gateway's thread writes to, over either QUIC or WebSocket.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use dashmap::DashMap;
use metrics::Counter;
use throng_cluster::{ConnectionLimiter, ConnectionLimits, Permit, TokenBucket, lock};
use throng_wire::{CloseCode, MAX_SERVER_MESSAGE_BYTES};
use tokio::sync::{Notify, mpsc};

use super::Event;
use super::metrics::GatewayMetrics;
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;
use crate::rate_counter::RateCounter;

/// More connections than the core's limit are accepted, so that they can be told that the gateway is full.
pub const MAX_OPEN: usize = 2 * MAX_CONNECTIONS;
/// Limits on connections that have not logged in. A logged-in connection has a valid ticket, so any number may
/// share an address.
const PENDING_LOGIN_LIMITS: ConnectionLimits = ConnectionLimits {
    open: MAX_CONNECTIONS,
    open_per_address: 1024,
    new_per_address: TokenBucket { gap: Duration::from_millis(2), burst: MAX_CONNECTIONS as u32 },
};
const DATAGRAMS_PER_SECOND: u32 = 240;
/// A client this far behind on its stream is closed. The limit covers the largest message plus a burst.
const MAX_UNSENT_BYTES: usize = 2 * MAX_SERVER_MESSAGE_BYTES;

/// One client's connection. Neither method blocks.
pub trait Transport: Send + Sync {
    /// A datagram may be dropped on a slow path. Its changes are then resent, as for any lost packet.
    fn send_datagram(&self, bytes: Bytes);
    fn close(&self, code: CloseCode, reason: &str);
}

/// The bytes waiting for a client's stream. Messages are concatenated, so small messages have no overhead.
#[derive(Default)]
pub struct SendBuffer {
    bytes: Mutex<Vec<u8>>,
    added: Notify,
}

impl SendBuffer {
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

struct ConnectionHandle {
    transport: Arc<dyn Transport>,
    send_buffer: Arc<SendBuffer>,
    pending_login: Option<Permit>,
}

/// The open connections, added by each connection's task and read by the gateway's thread. No method blocks.
pub struct Connections {
    handles: DashMap<ConnectionId, ConnectionHandle>,
    next_id: AtomicU64,
    too_slow: Counter,
}

impl Connections {
    pub fn send_datagram(&self, id: ConnectionId, bytes: Bytes) {
        if let Some(handle) = self.handles.get(&id) {
            handle.transport.send_datagram(bytes);
        }
    }

    pub fn send_stream(&self, id: ConnectionId, bytes: Bytes) {
        let overflows = self.handles.get_mut(&id).is_some_and(|mut handle| {
            // The first message to a client is the welcome, so the client has now logged in.
            handle.pending_login = None;
            !handle.send_buffer.add(&bytes)
        });
        if overflows && let Some((_, handle)) = self.handles.remove(&id) {
            self.too_slow.increment(1);
            handle.transport.close(CloseCode::TooSlow, "the client does not read its stream fast enough");
        }
    }

    pub fn close(&self, id: ConnectionId, code: CloseCode, reason: &str) {
        if let Some(handle) = self.handles.get(&id) {
            handle.transport.close(code, reason);
        }
    }
}

/// Used by each connection's task to register the connection and to pass its input to the gateway's thread.
#[derive(Clone)]
pub struct Acceptor {
    pub connections: Arc<Connections>,
    pub inbox: mpsc::Sender<Event>,
    pub pending_logins: ConnectionLimiter,
    rate_limited: Counter,
}

impl Acceptor {
    pub fn new(inbox: mpsc::Sender<Event>, metrics: &GatewayMetrics) -> Acceptor {
        let (too_slow, rate_limited) = (metrics.too_slow.clone(), metrics.rate_limited());
        Acceptor {
            connections: Arc::new(Connections {
                handles: DashMap::new(),
                next_id: AtomicU64::new(0),
                too_slow,
            }),
            inbox,
            pending_logins: ConnectionLimiter::new("clients", PENDING_LOGIN_LIMITS),
            rate_limited,
        }
    }

    pub async fn admit(
        &self,
        transport: Arc<dyn Transport>,
        permit: Permit,
    ) -> (ConnectionId, Arc<SendBuffer>) {
        let id = ConnectionId(self.connections.next_id.fetch_add(1, Ordering::Relaxed));
        let send_buffer = Arc::new(SendBuffer::default());
        self.connections.handles.insert(
            id,
            ConnectionHandle {
                transport,
                send_buffer: Arc::clone(&send_buffer),
                pending_login: Some(permit),
            },
        );
        self.inbox.send(Event::Connected(id)).await.ok();
        (id, send_buffer)
    }

    /// Forwards a datagram to the gateway's thread. The rate limit applies here, before the queue that all clients
    /// share.
    pub fn pass_datagram(&self, id: ConnectionId, bytes: Bytes, datagrams: &mut RateCounter, second: u64) {
        if datagrams.add(second, 1) > DATAGRAMS_PER_SECOND
            || self.inbox.try_send(Event::Datagram(id, bytes)).is_err()
        {
            self.rate_limited.increment(1);
        }
    }

    pub async fn remove_connection(&self, id: ConnectionId) {
        self.connections.handles.remove(&id);
        self.inbox.send(Event::Disconnected(id)).await.ok();
    }
}

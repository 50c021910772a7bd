//! The client connections that the gateway's thread writes to, over either QUIC or WebSocket.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dashmap::DashMap;
use metrics::Counter;
use rustc_hash::FxBuildHasher;
use throng_cluster::{ConnectionLimiter, ConnectionLimits, Permit, TokenBucket};
use throng_wire::{CloseCode, MAX_SERVER_MESSAGE_BYTES};
use tokio::sync::mpsc;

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
pub const TOO_SLOW_REASON: &str = "the client does not read its stream fast enough";

/// One client's connection. No method blocks.
pub trait Transport: Send + Sync {
    /// A datagram may be dropped on a slow path. Its changes are then resent, as for any lost packet.
    fn send_datagram(&self, bytes: Bytes);
    fn send_stream(&self, bytes: Bytes);
    fn close(&self, code: CloseCode, reason: &str);
}

struct ConnectionHandle {
    transport: Arc<dyn Transport>,
    pending_login: Option<Permit>,
}

/// The open connections, added by their transports and read by the gateway's thread. No method blocks.
#[derive(Default)]
pub struct Connections {
    handles: DashMap<ConnectionId, ConnectionHandle, FxBuildHasher>,
    next_id: AtomicU64,
}

impl Connections {
    /// `permit` is held until the client has logged in.
    pub fn insert(&self, id: ConnectionId, transport: Arc<dyn Transport>, permit: Permit) {
        self.handles.insert(id, ConnectionHandle { transport, pending_login: Some(permit) });
    }

    pub fn remove(&self, id: ConnectionId) {
        self.handles.remove(&id);
    }

    pub fn send_datagram(&self, id: ConnectionId, bytes: Bytes) {
        if let Some(handle) = self.handles.get(&id) {
            handle.transport.send_datagram(bytes);
        }
    }

    pub fn send_stream(&self, id: ConnectionId, bytes: Bytes) {
        if let Some(mut handle) = self.handles.get_mut(&id) {
            // The first message to a client is the welcome, so the client has now logged in.
            handle.pending_login = None;
            handle.transport.send_stream(bytes);
        }
    }

    pub fn close(&self, id: ConnectionId, code: CloseCode, reason: &str) {
        if let Some(handle) = self.handles.get(&id) {
            handle.transport.close(code, reason);
        }
    }
}

pub struct Datagram {
    pub id: ConnectionId,
    pub bytes: Bytes,
    pub arrived_at: Instant,
}

/// Used by each transport to register its connections and to pass their input to the gateway's thread.
#[derive(Clone)]
pub struct Acceptor {
    pub connections: Arc<Connections>,
    pub inbox: mpsc::Sender<Event>,
    datagrams: mpsc::Sender<Datagram>,
    pub pending_logins: ConnectionLimiter,
    rate_limited: Counter,
    too_slow: Counter,
}

impl Acceptor {
    pub fn new(
        inbox: mpsc::Sender<Event>,
        datagrams: mpsc::Sender<Datagram>,
        metrics: &GatewayMetrics,
    ) -> Acceptor {
        Acceptor {
            connections: Arc::default(),
            inbox,
            datagrams,
            pending_logins: ConnectionLimiter::new("clients", PENDING_LOGIN_LIMITS),
            rate_limited: metrics.rate_limited(),
            too_slow: metrics.too_slow.clone(),
        }
    }

    pub fn new_id(&self) -> ConnectionId {
        ConnectionId(self.connections.next_id.fetch_add(1, Ordering::Relaxed))
    }

    /// Whether a client with this many bytes waiting for its stream must be closed. Counts the client if so.
    pub fn is_too_slow(&self, unsent_bytes: usize) -> bool {
        let is_too_slow = unsent_bytes > MAX_UNSENT_BYTES;
        self.too_slow.increment(is_too_slow.into());
        is_too_slow
    }

    /// Forwards a datagram to the gateway's thread. The rate limit applies here, before the queue that all clients
    /// share.
    pub fn pass_datagram(&self, id: ConnectionId, bytes: Bytes, datagrams: &mut RateCounter, second: u64) {
        if datagrams.add(second, 1) > DATAGRAMS_PER_SECOND
            || self.datagrams.try_send(Datagram { id, bytes, arrived_at: Instant::now() }).is_err()
        {
            self.rate_limited.increment(1);
        }
    }
}

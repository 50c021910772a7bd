//! Carries what the core sends to QUIC clients over to the network's thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use bytes::Bytes;
use mio::Waker;
use quinn_proto::ConnectionHandle;
use throng_cluster::lock;
use throng_wire::CloseCode;

use crate::ConnectionId;
use crate::shell::connections::Transport;

pub enum Command {
    Datagram(Bytes),
    Stream(Bytes),
    Close(CloseCode, String),
}

/// QUIC reuses a handle, so a command also names the connection's id.
pub type AddressedCommand = (ConnectionHandle, ConnectionId, Command);

/// The state that the core's thread and the network's thread share.
pub struct Outbox {
    commands: Mutex<Vec<AddressedCommand>>,
    /// The thread waits on `flushed` while it ignores the socket, and otherwise on the poll that `waker` wakes.
    flushed: Condvar,
    waker: Waker,
    busy_us: AtomicU64,
    pub refuses_logins: AtomicBool,
    is_stopping: AtomicBool,
}

impl Outbox {
    pub(super) fn new(waker: Waker) -> Outbox {
        let (commands, flushed, busy_us, refuses_logins, is_stopping) = Default::default();
        Outbox { commands, flushed, waker, busy_us, refuses_logins, is_stopping }
    }

    /// Wakes the network's thread if it has commands. Call this method once after a whole batch of them.
    pub fn flush(&self) {
        if !lock(&self.commands).is_empty() {
            self.waker.wake().ok();
            self.flushed.notify_one();
        }
    }

    pub(super) fn wait_for_commands(&self, limit: Duration) {
        drop(self.flushed.wait_timeout_while(lock(&self.commands), limit, |commands| commands.is_empty()));
    }

    /// How long the network's thread has been busy since the last call.
    pub fn take_busy(&self) -> Duration {
        Duration::from_micros(self.busy_us.swap(0, Ordering::Relaxed))
    }

    pub(super) fn add_busy(&self, busy: Duration) {
        self.busy_us.fetch_add(busy.as_micros() as u64, Ordering::Relaxed);
    }

    /// Swaps the queued commands for an empty list.
    pub(super) fn take_into(&self, empty: &mut Vec<AddressedCommand>) {
        std::mem::swap(&mut *lock(&self.commands), empty);
    }

    pub(super) fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        self.waker.wake().ok();
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Acquire)
    }
}

/// The core's end of one QUIC connection.
pub struct QuicTransport {
    pub outbox: Arc<Outbox>,
    pub handle: ConnectionHandle,
    pub id: ConnectionId,
}

impl QuicTransport {
    fn push(&self, command: Command) {
        lock(&self.outbox.commands).push((self.handle, self.id, command));
    }
}

impl Transport for QuicTransport {
    fn send_datagram(&self, bytes: Bytes) {
        self.push(Command::Datagram(bytes));
    }

    fn send_stream(&self, bytes: Bytes) {
        self.push(Command::Stream(bytes));
    }

    fn close(&self, code: CloseCode, reason: &str) {
        self.push(Command::Close(code, reason.to_owned()));
    }
}

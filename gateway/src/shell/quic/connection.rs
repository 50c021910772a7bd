//! One client's QUIC connection.
//!
//! A connection that has logged in sends only when the core has something for it. Its acknowledgements and timers wait
//! for that packet, for at most [`ACK_HOLD`], so a client costs one packet a send period.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use quinn_proto::{
    Connection, ConnectionEvent, ConnectionHandle, Dir, Event as QuicEvent, ReadError, StreamEvent, StreamId,
    WriteError,
};
use throng_cluster::{Permit, WorldClock};
use throng_wire::{CloseCode, IDLE_TIMEOUT, LOGIN_TIMEOUT, MAX_DATAGRAM_BYTES};

use super::config::ACK_HOLD;
use super::outbox::{Command, Outbox, QuicTransport};
use super::ping_responder::PingResponder;
use super::socket::Socket;
use crate::ConnectionId;
use crate::rate_counter::RateCounter;
use crate::shell::Event;
use crate::shell::connections::{Acceptor, TOO_SLOW_REASON};

/// The stream carries one login and then only pings, so reading it slowly costs an honest client nothing.
const STREAM_READ_GAP: Duration = Duration::from_millis(20);
const STREAM_READ_BYTES: usize = MAX_DATAGRAM_BYTES;
/// quinn never sends a close that is queued behind data for which the path has no room. So such data gets this long to leave.
const CLOSE_WAIT: Duration = Duration::from_millis(250);

pub struct QuicConnection {
    pub quic: Connection,
    pub handle: ConnectionHandle,
    /// Set from the end of the handshake until the connection closes.
    id: Option<ConnectionId>,
    /// Held until the end of the handshake.
    permit: Option<Permit>,
    opened_at: Instant,
    /// Packets that have yet to be decrypted.
    pub received: Vec<ConnectionEvent>,
    datagram_count: RateCounter,
    stream: Option<StreamId>,
    /// Set while the stream may have unread bytes.
    is_readable: bool,
    read_at: Instant,
    pings: PingResponder,
    /// Stream bytes for which QUIC has had no room.
    unwritten: BytesMut,
    /// About how many bytes QUIC has taken and not yet sent. While there are any, nothing is held back.
    unsent_bytes: usize,
    is_logged_in: bool,
    flush_at: Instant,
    /// A close that is waiting for unsent data, and when it is due.
    delayed_close: Option<(Instant, CloseCode, String)>,
}

impl QuicConnection {
    pub fn new(quic: Connection, handle: ConnectionHandle, permit: Permit, now: Instant) -> QuicConnection {
        QuicConnection {
            quic,
            handle,
            id: None,
            permit: Some(permit),
            opened_at: now,
            received: Vec::new(),
            datagram_count: RateCounter::default(),
            stream: None,
            is_readable: false,
            read_at: now,
            pings: PingResponder::default(),
            unwritten: BytesMut::new(),
            unsent_bytes: 0,
            is_logged_in: false,
            flush_at: now,
            delayed_close: None,
        }
    }

    /// When the connection next needs [`Self::exchange_packets`] and [`Self::forward_input`], if nothing arrives.
    pub fn due_at(&self) -> Instant {
        if self.is_readable { self.flush_at.min(self.read_at) } else { self.flush_at }
    }

    pub fn execute(&mut self, now: Instant, id: ConnectionId, command: Command, acceptor: &Acceptor) {
        match command {
            _ if self.id != Some(id) || self.is_closing() => return,
            Command::Datagram(bytes) => {
                self.unsent_bytes += bytes.len();
                // If the path is congested, QUIC drops the oldest unsent datagram.
                self.quic.datagrams().send(bytes, true).ok();
            }
            Command::Stream(bytes) if acceptor.is_too_slow(self.unwritten.len() + bytes.len()) => {
                self.close(now, CloseCode::TooSlow, TOO_SLOW_REASON);
            }
            Command::Stream(bytes) => {
                self.is_logged_in = true;
                self.unwritten.extend_from_slice(&bytes);
            }
            Command::Close(code, reason) => self.close(now, code, &reason),
        }
        self.flush_at = now;
    }

    /// Does nothing if the connection is closed already.
    pub fn close(&mut self, now: Instant, code: CloseCode, reason: &str) {
        if !self.is_closing() {
            let wait = if self.unsent_bytes > 0 { CLOSE_WAIT } else { Duration::ZERO };
            self.delayed_close = Some((now + wait, code, reason.to_owned()));
            (self.flush_at, self.unwritten) = (now, BytesMut::new());
        }
    }

    fn is_closing(&self) -> bool {
        self.delayed_close.is_some() || self.quic.is_closed()
    }

    /// Decrypts what has arrived, and encrypts and sends what is due. A worker runs this method.
    pub fn exchange_packets(&mut self, now: Instant, socket: &Socket, buffer: &mut Vec<u8>) {
        if !self.received.is_empty() {
            self.received.drain(..).for_each(|event| self.quic.handle_event(event));
            self.flush_at = self.flush_at.min(now + self.hold());
        }
        if now < self.flush_at {
            return;
        }
        if self.permit.is_some() && now >= self.opened_at + LOGIN_TIMEOUT {
            self.close(now, CloseCode::Idle, "the handshake did not finish in time");
        }
        if let Some((_, code, reason)) = self.delayed_close.take_if(|&mut (due_at, ..)| now >= due_at)
            && !self.quic.is_closed()
        {
            self.quic.close(now, (code as u32).into(), reason.into());
        }
        self.quic.handle_timeout(now);
        self.write_stream(now);
        while let Some(transmit) = self.quic.poll_transmit(now, socket.max_segments(), buffer) {
            socket.send(&transmit, buffer);
            buffer.clear();
            self.unsent_bytes = self.unsent_bytes.saturating_sub(transmit.size);
        }
        let timer = self.quic.poll_timeout().unwrap_or(now + IDLE_TIMEOUT);
        let handshake_ends_at =
            self.permit.as_ref().filter(|_| !self.is_closing()).map(|_| self.opened_at + LOGIN_TIMEOUT);
        let deadlines =
            handshake_ends_at.into_iter().chain(self.delayed_close.as_ref().map(|&(due_at, ..)| due_at));
        self.flush_at = deadlines.fold(timer, Instant::min).max(now + self.hold());
    }

    /// A rough estimate of the time that [`Self::exchange_packets`] will take.
    pub fn cost_us(&self) -> usize {
        2 * self.received.len() + 6 * (self.unsent_bytes + self.unwritten.len()).div_ceil(MAX_DATAGRAM_BYTES)
    }

    fn hold(&self) -> Duration {
        let is_waiting = self.unsent_bytes > 0 || !self.unwritten.is_empty();
        if self.is_logged_in && !is_waiting && !self.is_closing() { ACK_HOLD } else { Duration::ZERO }
    }

    fn write_stream(&mut self, now: Instant) {
        let Some(stream) = self.stream.filter(|_| !self.unwritten.is_empty()) else { return };
        match self.quic.send_stream(stream).write(&self.unwritten) {
            Ok(count) => {
                self.unsent_bytes += count;
                self.unwritten.advance(count);
                if self.unwritten.is_empty() {
                    // Frees the buffer, which a welcome may have made large.
                    self.unwritten = BytesMut::new();
                }
            }
            Err(WriteError::Blocked) => {}
            Err(_) => self.end_stream(now),
        }
    }

    fn end_stream(&mut self, now: Instant) {
        self.is_readable = false;
        self.close(now, CloseCode::Protocol, "the stream has ended");
    }

    /// Passes on to the core whatever the client has sent, and the connection's start and end. Answers a regular ping.
    pub fn forward_input(
        &mut self,
        now: Instant,
        acceptor: &Acceptor,
        outbox: &Arc<Outbox>,
        clock: &WorldClock,
        socket: &Socket,
    ) {
        while let Some(event) = self.quic.poll() {
            match event {
                QuicEvent::Connected => {
                    let Some(permit) = self.permit.take() else { continue };
                    let id = acceptor.new_id();
                    let transport = QuicTransport { outbox: Arc::clone(outbox), handle: self.handle, id };
                    acceptor.connections.insert(id, Arc::new(transport), permit);
                    acceptor.inbox.blocking_send(Event::Connected(id)).ok();
                    self.id = Some(id);
                }
                QuicEvent::Stream(StreamEvent::Opened { .. }) => {
                    (self.stream, self.is_readable) =
                        (self.stream.or(self.quic.streams().accept(Dir::Bi)), true);
                }
                QuicEvent::Stream(StreamEvent::Readable { .. }) => self.is_readable = true,
                QuicEvent::Stream(StreamEvent::Stopped { .. }) => self.end_stream(now),
                _ => {}
            }
        }
        let Some(id) = self.id else { return self.is_readable = false };
        if self.is_readable && now >= self.read_at {
            let bytes = self.read_stream(now);
            if !bytes.is_empty() {
                self.read_at = now + STREAM_READ_GAP;
                match self.pings.answer(now, &bytes, clock).filter(|_| self.is_logged_in) {
                    Some(pong) => {
                        self.execute(now, id, Command::Stream(pong.into()), acceptor);
                        self.exchange_packets(now, socket, &mut Vec::new());
                    }
                    None => drop(acceptor.inbox.blocking_send(Event::Stream(id, bytes.into()))),
                }
            }
        }
        while let Some(bytes) = self.quic.datagrams().recv() {
            acceptor.pass_datagram(id, bytes, &mut self.datagram_count, (now - self.opened_at).as_secs());
        }
        if self.quic.is_closed() {
            (self.id, self.is_readable) = (None, false);
            acceptor.connections.remove(id);
            acceptor.inbox.blocking_send(Event::Disconnected(id)).ok();
        }
    }

    fn read_stream(&mut self, now: Instant) -> Vec<u8> {
        let (mut bytes, mut has_ended) = (Vec::new(), false);
        if let Some(stream) = self.stream
            && let Ok(mut chunks) = self.quic.recv_stream(stream).read(true)
        {
            while bytes.len() < STREAM_READ_BYTES && !has_ended {
                match chunks.next(STREAM_READ_BYTES - bytes.len()) {
                    Ok(Some(chunk)) => bytes.extend_from_slice(&chunk.bytes),
                    Err(ReadError::Blocked) => break,
                    Ok(None) | Err(ReadError::Reset(_)) => has_ended = true,
                }
            }
            if chunks.finalize().should_transmit() {
                self.flush_at = now;
            }
        }
        self.is_readable = bytes.len() == STREAM_READ_BYTES;
        if has_ended {
            self.end_stream(now);
        }
        bytes
    }
}

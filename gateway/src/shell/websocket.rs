//! Clients' WebSocket connections, which carry what QUIC does.
//!
//! ```text
//! binary message   0 | stream bytes      or      one datagram, whose kind is never 0
//! close code       4000 + CloseCode
//! ```

use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use ring::digest;
use throng_cluster::{Permit, lock};
use throng_wire::{CloseCode, InputPacket, MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES};
use tokio::sync::{Notify, Semaphore};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_util::sync::CancellationToken;

use super::Event;
use super::connections::{Acceptor, MAX_OPEN, TOO_SLOW_REASON, Transport};
use super::send_window::SendWindow;
use crate::ConnectionId;
use crate::rate_counter::RateCounter;

const STREAM_MARK: u8 = 0;
const FIRST_CLOSE_CODE: u16 = 4000;
/// The longest reason that fits in a close frame.
const MAX_REASON_BYTES: usize = 123;
const MAX_MESSAGE_BYTES: usize = 2 * MAX_CLIENT_MESSAGE_BYTES;
/// Past this limit or the next, the socket is not read until the next second. The stream limit matches what QUIC's
/// stream allows.
const MESSAGES_PER_SECOND: u32 = 1000;
const STREAM_KIB_PER_SECOND: u32 = 50;
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

type Socket = WebSocketStream<TokioIo<Upgraded>>;
type CloseRequest = (CloseCode, String);

/// What the gateway's thread has queued for one socket.
struct Outbox {
    acceptor: Acceptor,
    /// Messages are concatenated, so small messages have no overhead.
    stream: Mutex<Vec<u8>>,
    stream_added: Notify,
    window: Mutex<SendWindow>,
    snapshot_added: Notify,
    close_request: OnceLock<CloseRequest>,
    closed: CancellationToken,
}

impl Outbox {
    fn new(acceptor: Acceptor) -> Outbox {
        let (stream, stream_added, window, snapshot_added, close_request, closed) = Default::default();
        Outbox { acceptor, stream, stream_added, window, snapshot_added, close_request, closed }
    }

    /// The next snapshot to send. More may be waiting, so `snapshot_added` is notified again.
    fn take_snapshot(&self) -> Option<Bytes> {
        lock(&self.window).take(Instant::now()).inspect(|_| self.snapshot_added.notify_one())
    }
}

impl Transport for Outbox {
    fn send_datagram(&self, bytes: Bytes) {
        lock(&self.window).offer(bytes);
        self.snapshot_added.notify_one();
    }

    fn send_stream(&self, bytes: Bytes) {
        let mut stream = lock(&self.stream);
        if self.closed.is_cancelled() || self.acceptor.is_too_slow(stream.len() + bytes.len()) {
            return self.close(CloseCode::TooSlow, TOO_SLOW_REASON);
        }
        stream.extend_from_slice(&bytes);
        self.stream_added.notify_one();
    }

    fn close(&self, code: CloseCode, reason: &str) {
        self.close_request.get_or_init(|| (code, reason.to_owned()));
        self.closed.cancel();
    }
}

#[derive(Clone)]
pub struct Sockets {
    acceptor: Acceptor,
    permits: Arc<Semaphore>,
    stop: CancellationToken,
}

impl Sockets {
    pub fn new(acceptor: Acceptor) -> Sockets {
        Sockets { acceptor, permits: Arc::new(Semaphore::new(MAX_OPEN)), stop: CancellationToken::new() }
    }

    /// Answers the opening handshake, and serves the connection from a new task.
    pub fn accept(&self, peer: IpAddr, mut request: Request) -> Response {
        let headers = request.headers();
        let is_upgrade = header_contains(headers, header::CONNECTION, "upgrade")
            && header_contains(headers, header::UPGRADE, "websocket")
            && header_contains(headers, header::SEC_WEBSOCKET_VERSION, "13");
        let Some(key) = headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| is_upgrade) else {
            let wanted = [(header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_VERSION, "13")];
            return (StatusCode::UPGRADE_REQUIRED, wanted, "open a WebSocket here\n").into_response();
        };
        let Ok(permit) = Arc::clone(&self.permits).try_acquire_owned() else {
            return (StatusCode::SERVICE_UNAVAILABLE, "the gateway is full\n").into_response();
        };
        let Some(pending_login) = self.acceptor.pending_logins.try_acquire(peer, Instant::now()) else {
            return (StatusCode::TOO_MANY_REQUESTS, "too many are logging in; try again shortly\n")
                .into_response();
        };
        let (accept_key, sockets) = (accept_key(key.as_bytes()), self.clone());
        let upgrade = hyper::upgrade::on(&mut request);
        tokio::spawn(async move {
            if let Ok(upgraded) = upgrade.await {
                sockets.serve(upgraded, pending_login).await;
            }
            drop(permit);
        });
        let agreed = [
            (header::CONNECTION, "upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, &accept_key),
        ];
        (StatusCode::SWITCHING_PROTOCOLS, agreed).into_response()
    }

    /// Closes every socket, and waits briefly so that clients receive the reason.
    pub async fn close(&self) {
        self.stop.cancel();
        tokio::time::timeout(CLOSE_TIMEOUT, self.permits.acquire_many(MAX_OPEN as u32)).await.ok();
    }

    async fn serve(&self, upgraded: Upgraded, pending_login: Permit) {
        let config = WebSocketConfig::default()
            .read_buffer_size(MAX_DATAGRAM_BYTES)
            .write_buffer_size(0)
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let socket = Socket::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
        let (mut sink, mut source) = socket.split();
        let (id, outbox) = (self.acceptor.new_id(), Arc::new(Outbox::new(self.acceptor.clone())));
        self.acceptor.connections.insert(id, outbox.clone(), pending_login);
        self.acceptor.inbox.send(Event::Connected(id)).await.ok();
        tokio::select! {
            (code, reason) = self.read(&mut source, id, &outbox) => outbox.close(code, &reason),
            _ = write(&mut sink, &outbox) => {}
            () = outbox.closed.cancelled() => {}
            () = self.stop.cancelled() => outbox.close(CloseCode::Stopping, "the gateway is stopping"),
        }
        self.acceptor.connections.remove(id);
        self.acceptor.inbox.send(Event::Disconnected(id)).await.ok();
        let close_handshake = async {
            // Sending fails if the client closed first. The reads below then send the reply to the client's close
            // frame.
            sink.send(Message::Close(outbox.close_request.get().map(close_frame))).await.ok();
            // Dropping a socket with unread bytes resets it, and the client may then never see the code.
            while let Some(Ok(_)) = source.next().await {}
        };
        tokio::time::timeout(CLOSE_TIMEOUT, close_handshake).await.ok();
    }

    async fn read(
        &self,
        source: &mut SplitStream<Socket>,
        id: ConnectionId,
        outbox: &Outbox,
    ) -> CloseRequest {
        let [mut messages, mut datagrams, mut stream_kib] = std::array::from_fn(|_| RateCounter::default());
        let opened_at = Instant::now();
        loop {
            let message = source.next().await;
            let second = opened_at.elapsed().as_secs();
            let next_second =
                || tokio::time::sleep_until((opened_at + Duration::from_secs(second + 1)).into());
            match message {
                Some(Ok(Message::Binary(bytes))) if bytes.first() == Some(&STREAM_MARK) => {
                    self.acceptor.inbox.send(Event::Stream(id, bytes.slice(1..))).await.ok();
                    if stream_kib.add(second, bytes.len().div_ceil(1024) as u32) >= STREAM_KIB_PER_SECOND {
                        next_second().await;
                    }
                }
                Some(Ok(Message::Binary(bytes))) => {
                    if let Ok(packet) = InputPacket::decode(&bytes) {
                        lock(&outbox.window).acknowledge(packet.acks);
                    }
                    self.acceptor.pass_datagram(id, bytes, &mut datagrams, second);
                }
                Some(Ok(Message::Text(_))) => return (CloseCode::Protocol, "messages must be binary".into()),
                Some(Ok(Message::Close(_))) | None => return (CloseCode::Goodbye, String::new()),
                Some(Ok(_)) => {}
                Some(Err(error)) => {
                    return (CloseCode::Protocol, format!("a message cannot be read: {error}"));
                }
            }
            if messages.add(second, 1) >= MESSAGES_PER_SECOND {
                next_second().await;
            }
        }
    }
}

/// Writes stream bytes and snapshots. Returns only if the socket fails.
async fn write(sink: &mut SplitSink<Socket, Message>, outbox: &Outbox) -> Option<()> {
    loop {
        let message = tokio::select! {
            // Stream bytes go first, so that names arrive before the snapshots that use them.
            biased;
            () = outbox.stream_added.notified() => {
                let bytes = std::mem::take(&mut *lock(&outbox.stream));
                Some([&[STREAM_MARK], &bytes[..]].concat().into())
            }
            () = outbox.snapshot_added.notified() => outbox.take_snapshot(),
        };
        if let Some(message) = message {
            sink.send(Message::Binary(message)).await.ok()?;
        }
    }
}

/// Computes `Sec-WebSocket-Accept`, as in section 4.2.2 of RFC 6455.
fn accept_key(client_key: &[u8]) -> String {
    let text = [client_key, b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"].concat();
    BASE64_STANDARD.encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &text))
}

fn close_frame((code, reason): &CloseRequest) -> CloseFrame {
    let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
    CloseFrame { code: (FIRST_CLOSE_CODE + *code as u16).into(), reason: reason.into() }
}

fn header_contains(headers: &HeaderMap, name: HeaderName, token: &str) -> bool {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|item| item.trim().eq_ignore_ascii_case(token))
}

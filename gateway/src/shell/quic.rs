//! Clients' QUIC connections.

use std::fmt::Write;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::Bytes;
use dashmap::DashMap;
use metrics::Counter;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream, ServerConfig, TransportConfig};
use rustls::pki_types::PrivateKeyDer;
use throng_wire::{
    ALPN, CloseCode, IDLE_TIMEOUT, LOGIN_TIMEOUT, MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES,
    MAX_SERVER_MESSAGE_BYTES,
};
use tokio::sync::{Notify, mpsc};

use super::Event;
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;

/// A handshake costs over a millisecond, so a rush of them is spread out rather than let starve those playing.
const HANDSHAKE_GAP: Duration = Duration::from_millis(3);
const DATAGRAMS_PER_SECOND: u32 = 240;
/// The stream carries one login and then only pings, so reading it slowly costs an honest client nothing.
const STREAM_READ_GAP: Duration = Duration::from_millis(20);
/// A client this far behind on its stream is closed. It holds the largest message, and a burst besides.
const MAX_UNSENT_BYTES: usize = 2 * MAX_SERVER_MESSAGE_BYTES;
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

struct Peer {
    connection: Connection,
    unsent: Arc<Unsent>,
}

/// What waits for a client's stream. Messages are joined, so a burst of small ones costs only their size.
#[derive(Default)]
struct Unsent {
    bytes: Mutex<Vec<u8>>,
    added: Notify,
}

impl Unsent {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.bytes.lock().expect("nothing that holds it can panic")
    }

    fn add(&self, message: &[u8]) -> bool {
        let mut bytes = self.bytes();
        let fits = bytes.len() + message.len() <= MAX_UNSENT_BYTES;
        if fits {
            bytes.extend_from_slice(message);
            self.added.notify_one();
        }
        fits
    }
}

/// Filled by each connection's task and read by the gateway's thread. Nothing here waits.
#[derive(Default)]
pub struct Connections(DashMap<ConnectionId, Peer>);

impl Connections {
    /// If the path is congested, QUIC drops the oldest unsent one, and it is sent again like any that is lost.
    pub fn send_datagram(&self, id: ConnectionId, bytes: Bytes) {
        if let Some(peer) = self.0.get(&id) {
            peer.connection.send_datagram(bytes).ok();
        }
    }

    pub fn send_stream(&self, id: ConnectionId, bytes: Bytes) {
        if self.0.get(&id).is_some_and(|peer| !peer.unsent.add(&bytes)) {
            self.close(id, CloseCode::TooSlow, "the client does not read its stream fast enough");
        }
    }

    pub fn close(&self, id: ConnectionId, code: CloseCode, reason: &str) {
        if let Some(peer) = self.0.get(&id) {
            close(&peer.connection, code, reason);
        }
    }
}

fn close(connection: &Connection, code: CloseCode, reason: &str) {
    connection.close((code as u32).into(), reason.as_bytes());
}

pub struct Listener {
    endpoint: Endpoint,
    pub address: SocketAddr,
    /// The SHA-256 of its certificate, which is made afresh at each start, in hex.
    pub pin: String,
    pub connections: Arc<Connections>,
}

impl Listener {
    pub fn bind(address: SocketAddr) -> anyhow::Result<Listener> {
        let identity = rcgen::generate_simple_self_signed(["throng".to_owned()])?;
        let certificate = identity.cert.der().clone();
        let digest = ring::digest::digest(&ring::digest::SHA256, &certificate);
        let mut pin = String::new();
        digest.as_ref().iter().try_for_each(|byte| write!(pin, "{byte:02x}"))?;

        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut tls = rustls::ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate],
                PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into()),
            )?;
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
        config.transport_config(Arc::new(transport()?)).max_incoming(MAX_CONNECTIONS);

        let endpoint = Endpoint::server(config, address).map_err(|cause| {
            anyhow!("cannot listen on {address}: {cause}; choose another address with --udp")
        })?;
        let address = endpoint.local_addr()?;
        tracing::info!(on = "--udp", %address, "listening");
        Ok(Listener { endpoint, address, pin, connections: Arc::default() })
    }

    pub async fn accept(&self, inbox: mpsc::Sender<Event>, rate_limited: Counter) {
        for id in (0..).map(ConnectionId) {
            let Some(incoming) = self.endpoint.accept().await else { return };
            // Some are let in past the limit, to be told that the gateway is full.
            if self.endpoint.open_connections() >= 2 * MAX_CONNECTIONS {
                incoming.refuse();
                continue;
            }
            tokio::spawn(serve(
                incoming,
                id,
                Arc::clone(&self.connections),
                inbox.clone(),
                rate_limited.clone(),
            ));
            tokio::time::sleep(HANDSHAKE_GAP).await;
        }
    }

    /// Gives clients a moment to hear why they were closed.
    pub async fn close(&self) {
        self.endpoint.close((CloseCode::Stopping as u32).into(), b"the gateway is stopping");
        tokio::time::timeout(CLOSE_TIMEOUT, self.endpoint.wait_idle()).await.ok();
    }
}

fn transport() -> anyhow::Result<TransportConfig> {
    let mut transport = TransportConfig::default();
    transport
        // Just past ours, so that a client that is still there is told why.
        .max_idle_timeout(Some((IDLE_TIMEOUT + Duration::from_secs(2)).try_into()?))
        .max_concurrent_bidi_streams(1_u8.into())
        .max_concurrent_uni_streams(0_u8.into())
        .stream_receive_window((2 * MAX_CLIENT_MESSAGE_BYTES as u32).into())
        .send_window(256 * 1024)
        // Our datagrams fit the smallest packet, so there is nothing to gain from probing for larger.
        .mtu_discovery_config(None)
        // A queued snapshot only grows stale.
        .datagram_send_buffer_size(4 * MAX_DATAGRAM_BYTES)
        .datagram_receive_buffer_size(Some(16 * MAX_DATAGRAM_BYTES));
    Ok(transport)
}

async fn serve(
    incoming: Incoming,
    id: ConnectionId,
    connections: Arc<Connections>,
    inbox: mpsc::Sender<Event>,
    rate_limited: Counter,
) {
    let Ok(Ok(connection)) = tokio::time::timeout(LOGIN_TIMEOUT, incoming).await else { return };
    let unsent = Arc::new(Unsent::default());
    connections.0.insert(id, Peer { connection: connection.clone(), unsent: Arc::clone(&unsent) });
    inbox.send(Event::Connected(id)).await.ok();
    let stream = async {
        let (send, receive) = connection.accept_bi().await.ok()?;
        tokio::select! {
            ended = write_stream(send, &unsent) => ended,
            ended = read_stream(receive, id, &inbox) => ended,
        }
    };
    tokio::select! {
        _ = stream => close(&connection, CloseCode::Protocol, "the stream has ended"),
        () = read_datagrams(&connection, id, &inbox, &rate_limited) => {}
    }
    connections.0.remove(&id);
    inbox.send(Event::Disconnected(id)).await.ok();
}

async fn write_stream(mut stream: SendStream, unsent: &Unsent) -> Option<()> {
    loop {
        unsent.added.notified().await;
        let bytes = std::mem::take(&mut *unsent.bytes());
        stream.write_all(&bytes).await.ok()?;
    }
}

async fn read_stream(mut stream: RecvStream, id: ConnectionId, inbox: &mpsc::Sender<Event>) -> Option<()> {
    let mut buffer = [0; MAX_DATAGRAM_BYTES];
    loop {
        let length = stream.read(&mut buffer).await.ok()??;
        inbox.send(Event::Stream(id, Bytes::copy_from_slice(&buffer[..length]))).await.ok()?;
        tokio::time::sleep(STREAM_READ_GAP).await;
    }
}

/// The limit is kept here, before the queue that all clients share.
async fn read_datagrams(
    connection: &Connection,
    id: ConnectionId,
    inbox: &mpsc::Sender<Event>,
    rate_limited: &Counter,
) {
    let (mut second_began, mut count) = (Instant::now(), 0);
    while let Ok(bytes) = connection.read_datagram().await {
        if second_began.elapsed() >= Duration::from_secs(1) {
            (second_began, count) = (Instant::now(), 0);
        }
        count += 1;
        if count > DATAGRAMS_PER_SECOND || inbox.try_send(Event::Datagram(id, bytes)).is_err() {
            rate_limited.increment(1);
        }
    }
}

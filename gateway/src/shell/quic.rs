//! Clients' QUIC connections.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::Bytes;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream, ServerConfig, TransportConfig};
use rustls::pki_types::PrivateKeyDer;
use throng_cluster::{Permit, address_key};
use throng_wire::{
    ALPN, CloseCode, IDLE_TIMEOUT, LOGIN_TIMEOUT, MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES,
};
use tokio::sync::mpsc;

use super::Event;
use super::connections::{Acceptor, MAX_OPEN, SendBuffer, Transport};
use super::fair_queue::FairQueue;
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;
use crate::rate_counter::RateCounter;

/// A handshake costs over a millisecond, so handshakes are spaced out to keep a burst from starving connected
/// clients.
const HANDSHAKE_GAP: Duration = Duration::from_millis(3);
/// A client times out after 5 s, so a later answer would be wasted. A client that is still trying retries by
/// itself.
const MAX_HANDSHAKE_WAIT: Duration = Duration::from_secs(4);
/// Once this many connections are waiting to log in, a new client must first prove that its address is not forged,
/// which costs a round trip.
const RETRY_THRESHOLD: usize = 64;
/// The stream carries one login and then only pings, so reading it slowly costs an honest client nothing.
const STREAM_READ_GAP: Duration = Duration::from_millis(20);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

impl Transport for Connection {
    /// If the path is congested, QUIC drops the oldest unsent datagram.
    fn send_datagram(&self, bytes: Bytes) {
        Connection::send_datagram(self, bytes).ok();
    }

    fn close(&self, code: CloseCode, reason: &str) {
        Connection::close(self, (code as u32).into(), reason.as_bytes());
    }
}

pub struct Listener {
    endpoint: Endpoint,
    pub address: SocketAddr,
    /// The SHA-256 of the listener's certificate, in hex. A new certificate is generated at each start.
    pub pin: String,
}

impl Listener {
    pub fn bind(address: SocketAddr) -> anyhow::Result<Listener> {
        let identity = rcgen::generate_simple_self_signed(["throng".to_owned()])?;
        let certificate = identity.cert.der().clone();
        let digest = ring::digest::digest(&ring::digest::SHA256, &certificate);
        let pin = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();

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
        config.transport_config(Arc::new(transport()?)).max_incoming(2 * MAX_CONNECTIONS);
        // Limits the packets that are buffered for connections whose handshakes are still queued.
        config.incoming_buffer_size(16 * 1024).incoming_buffer_size_total(32 << 20);

        let endpoint = Endpoint::server(config, address).map_err(|cause| {
            anyhow!("cannot listen on {address}: {cause}; choose another address with --udp")
        })?;
        let address = endpoint.local_addr()?;
        tracing::info!(on = "--udp", %address, "listening");
        Ok(Listener { endpoint, address, pin })
    }

    /// Accepts connections. Addresses are served round-robin, so a burst from one address delays another address's
    /// handshake by only one gap.
    pub async fn accept(&self, acceptor: Acceptor) {
        let (mut handshakes, mut next_at) = (FairQueue::default(), Instant::now());
        loop {
            tokio::select! {
                incoming = self.endpoint.accept() => {
                    let Some(incoming) = incoming else { return };
                    let (address, now) = (incoming.remote_address().ip(), Instant::now());
                    if !incoming.remote_address_validated() && acceptor.pending_logins.open_count() >= RETRY_THRESHOLD {
                        incoming.retry().ok();
                    } else if self.endpoint.open_connections() >= MAX_OPEN {
                        incoming.refuse();
                    } else if let Some(permit) = acceptor.pending_logins.try_acquire(address, now) {
                        handshakes.push(address_key(address), (incoming, permit, now));
                    } else {
                        // Unlike a refusal, ignoring the attempt makes an honest client retry.
                        incoming.ignore();
                    }
                }
                () = until(next_at), if !handshakes.is_empty() => {
                    let (incoming, permit, since) = handshakes.pop().expect("it is not empty");
                    if since.elapsed() > MAX_HANDSHAKE_WAIT {
                        incoming.ignore();
                    } else {
                        tokio::spawn(serve(incoming, permit, acceptor.clone()));
                        next_at = Instant::now() + HANDSHAKE_GAP;
                    }
                }
            }
        }
    }

    /// Closes every connection, and waits briefly so that clients receive the reason.
    pub async fn close(&self) {
        self.endpoint.close((CloseCode::Stopping as u32).into(), b"the gateway is stopping");
        tokio::time::timeout(CLOSE_TIMEOUT, self.endpoint.wait_idle()).await.ok();
    }
}

/// Sleeps until `moment`. Unlike a tokio timer, this future is ready at once if the moment has passed.
async fn until(moment: Instant) {
    if moment > Instant::now() {
        tokio::time::sleep_until(moment.into()).await;
    }
}

fn transport() -> anyhow::Result<TransportConfig> {
    let mut transport = TransportConfig::default();
    transport
        // Slightly longer than the core's idle timeout, so that a client that is still reachable is told why it is
        // closed.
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

async fn serve(incoming: Incoming, permit: Permit, acceptor: Acceptor) {
    let Ok(Ok(connection)) = tokio::time::timeout(LOGIN_TIMEOUT, incoming).await else { return };
    let (id, send_buffer) = acceptor.admit(Arc::new(connection.clone()), permit).await;
    let stream = async {
        let (send, receive) = connection.accept_bi().await.ok()?;
        tokio::select! {
            ended = write_stream(send, &send_buffer) => ended,
            ended = read_stream(receive, id, &acceptor.inbox) => ended,
        }
    };
    let datagrams = async {
        let (opened_at, mut datagrams) = (Instant::now(), RateCounter::default());
        while let Ok(bytes) = connection.read_datagram().await {
            acceptor.pass_datagram(id, bytes, &mut datagrams, opened_at.elapsed().as_secs());
        }
    };
    tokio::select! {
        _ = stream => Transport::close(&connection, CloseCode::Protocol, "the stream has ended"),
        () = datagrams => {}
    }
    acceptor.remove_connection(id).await;
}

async fn write_stream(mut stream: SendStream, send_buffer: &SendBuffer) -> Option<()> {
    loop {
        stream.write_all(&send_buffer.next().await).await.ok()?;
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

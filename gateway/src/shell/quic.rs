//! Clients' QUIC connections.

use std::fmt::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::Bytes;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream, ServerConfig, TransportConfig};
use rustls::pki_types::PrivateKeyDer;
use throng_cluster::{Place, subscriber_of};
use throng_wire::{
    ALPN, CloseCode, IDLE_TIMEOUT, LOGIN_TIMEOUT, MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES,
};
use tokio::sync::mpsc;

use super::Event;
use super::connections::{Entrance, MAX_OPEN, Tally, Transport, Unsent};
use super::turns::Turns;
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;

/// A handshake costs over a millisecond, so a rush of them is spread out rather than let starve those playing.
const HANDSHAKE_GAP: Duration = Duration::from_millis(3);
/// A client gives up after 5 s, so a later answer would be wasted. One that is still there asks again by itself.
const MAX_HANDSHAKE_WAIT: Duration = Duration::from_secs(4);
/// With this many waiting to log in, the next must first show that its address is not forged. It costs a round trip.
const PROVE_ADDRESS_FROM: usize = 64;
/// The stream carries one login and then only pings, so reading it slowly costs an honest client nothing.
const STREAM_READ_GAP: Duration = Duration::from_millis(20);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

impl Transport for Connection {
    /// If the path is congested, QUIC drops the oldest unsent one.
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
    /// The SHA-256 of its certificate, which is made afresh at each start, in hex.
    pub pin: String,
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
        config.transport_config(Arc::new(transport()?)).max_incoming(2 * MAX_CONNECTIONS);
        // What is kept of the packets that follow a first one, while it waits its turn.
        config.incoming_buffer_size(16 * 1024).incoming_buffer_size_total(32 << 20);

        let endpoint = Endpoint::server(config, address).map_err(|cause| {
            anyhow!("cannot listen on {address}: {cause}; choose another address with --udp")
        })?;
        let address = endpoint.local_addr()?;
        tracing::info!(on = "--udp", %address, "listening");
        Ok(Listener { endpoint, address, pin })
    }

    /// Addresses take turns, so a rush from one delays another's handshake by a single gap.
    pub async fn accept(&self, entrance: Entrance) {
        let (mut waiting, mut next_at) = (Turns::default(), Instant::now());
        loop {
            tokio::select! {
                incoming = self.endpoint.accept() => {
                    let Some(incoming) = incoming else { return };
                    let (address, now) = (incoming.remote_address().ip(), Instant::now());
                    if !incoming.remote_address_validated() && entrance.newcomers.places_taken() >= PROVE_ADDRESS_FROM {
                        incoming.retry().ok();
                    } else if self.endpoint.open_connections() >= MAX_OPEN {
                        incoming.refuse();
                    } else if let Some(place) = entrance.newcomers.enter(address, now) {
                        waiting.push(subscriber_of(address), (incoming, place, now));
                    } else {
                        // Unlike a refusal, this has an honest client ask again.
                        incoming.ignore();
                    }
                }
                () = until(next_at), if !waiting.is_empty() => {
                    let (incoming, place, since) = waiting.pop().expect("it is not empty");
                    if since.elapsed() > MAX_HANDSHAKE_WAIT {
                        incoming.ignore();
                    } else {
                        tokio::spawn(serve(incoming, place, entrance.clone()));
                        next_at = Instant::now() + HANDSHAKE_GAP;
                    }
                }
            }
        }
    }

    /// Gives clients a moment to hear why they were closed.
    pub async fn close(&self) {
        self.endpoint.close((CloseCode::Stopping as u32).into(), b"the gateway is stopping");
        tokio::time::timeout(CLOSE_TIMEOUT, self.endpoint.wait_idle()).await.ok();
    }
}

/// Unlike a timer, it is ready at once if the moment has passed.
async fn until(moment: Instant) {
    if moment > Instant::now() {
        tokio::time::sleep_until(moment.into()).await;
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

async fn serve(incoming: Incoming, place: Place, entrance: Entrance) {
    let Ok(Ok(connection)) = tokio::time::timeout(LOGIN_TIMEOUT, incoming).await else { return };
    let (id, unsent) = entrance.admit(Arc::new(connection.clone()), place).await;
    let stream = async {
        let (send, receive) = connection.accept_bi().await.ok()?;
        tokio::select! {
            ended = write_stream(send, &unsent) => ended,
            ended = read_stream(receive, id, &entrance.inbox) => ended,
        }
    };
    let datagrams = async {
        let mut tally = Tally::new();
        while let Ok(bytes) = connection.read_datagram().await {
            entrance.pass_datagram(id, bytes, &mut tally);
        }
    };
    tokio::select! {
        _ = stream => Transport::close(&connection, CloseCode::Protocol, "the stream has ended"),
        () = datagrams => {}
    }
    entrance.see_out(id).await;
}

async fn write_stream(mut stream: SendStream, unsent: &Unsent) -> Option<()> {
    loop {
        stream.write_all(&unsent.next().await).await.ok()?;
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

//! Clients' QUIC connections.

use std::fmt::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream, ServerConfig, TransportConfig};
use rustls::pki_types::PrivateKeyDer;
use throng_wire::{
    ALPN, CloseCode, IDLE_TIMEOUT, LOGIN_TIMEOUT, MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES,
};
use tokio::sync::mpsc;

use super::Event;
use super::connections::{Entrance, MAX_OPEN, Tally, Transport, Unsent};
use crate::ConnectionId;
use crate::clients::MAX_CONNECTIONS;

/// A handshake costs over a millisecond, so a rush of them is spread out rather than let starve those playing.
const HANDSHAKE_GAP: Duration = Duration::from_millis(3);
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
        config.transport_config(Arc::new(transport()?)).max_incoming(MAX_CONNECTIONS);

        let endpoint = Endpoint::server(config, address).map_err(|cause| {
            anyhow!("cannot listen on {address}: {cause}; choose another address with --udp")
        })?;
        let address = endpoint.local_addr()?;
        tracing::info!(on = "--udp", %address, "listening");
        Ok(Listener { endpoint, address, pin })
    }

    pub async fn accept(&self, entrance: Entrance) {
        while let Some(incoming) = self.endpoint.accept().await {
            if self.endpoint.open_connections() >= MAX_OPEN {
                incoming.refuse();
                continue;
            }
            tokio::spawn(serve(incoming, entrance.clone()));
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

async fn serve(incoming: Incoming, entrance: Entrance) {
    let Ok(Ok(connection)) = tokio::time::timeout(LOGIN_TIMEOUT, incoming).await else { return };
    let (id, unsent) = entrance.admit(Arc::new(connection.clone())).await;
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

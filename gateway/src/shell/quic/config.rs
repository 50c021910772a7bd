//! The QUIC endpoint's certificate and settings.

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::crypto::rustls::QuicServerConfig;
use quinn_proto::crypto::{self, Keys, Session, UnsupportedVersion};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{
    AckFrequencyConfig, ConnectionId, Endpoint, EndpointConfig, RandomConnectionIdGenerator, ServerConfig,
    Side, TransportConfig,
};
use rustls::pki_types::PrivateKeyDer;
use throng_wire::{
    ALPN, CONNECTION_ID_BYTES, IDLE_TIMEOUT, MAX_ACK_DELAY_MS, MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES,
    MAX_SNAPSHOTS_PER_SEND, ack_delay_parameters,
};

use crate::clients::MAX_CONNECTIONS;

/// How long an acknowledgement waits for a packet that goes anyway. The rest of the delay that clients are told of is a margin
/// for the thread's own delay.
pub const ACK_HOLD: Duration = Duration::from_millis(MAX_ACK_DELAY_MS as u64 - 25);
/// A client is asked to leave up to this many packets unacknowledged until its next input packet: two snapshots and a pong.
const UNACKNOWLEDGED_PACKETS: u8 = 3;

/// Makes an endpoint with a new certificate. Also returns the certificate's SHA-256, in hex.
pub fn endpoint() -> anyhow::Result<(Endpoint, String)> {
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
    let mut server =
        ServerConfig::with_crypto(Arc::new(WithAckDelay(Arc::new(QuicServerConfig::try_from(tls)?))));
    server.transport_config(Arc::new(transport()?)).max_incoming(2 * MAX_CONNECTIONS);
    // Limits the packets that are buffered for connections whose handshakes are still queued.
    server.incoming_buffer_size(16 * 1024).incoming_buffer_size_total(32 << 20);

    let mut config = EndpointConfig::default();
    config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(CONNECTION_ID_BYTES)));
    // Our datagrams fit the smallest packet, so there is nothing to gain from probing for larger.
    let probes_path_mtu = false;
    Ok((Endpoint::new(Arc::new(config), Some(Arc::new(server)), probes_path_mtu, None), pin))
}

fn transport() -> anyhow::Result<TransportConfig> {
    let (mut transport, mut ack_frequency) = (TransportConfig::default(), AckFrequencyConfig::default());
    ack_frequency.ack_eliciting_threshold(UNACKNOWLEDGED_PACKETS.into());
    transport
        .ack_frequency_config(Some(ack_frequency))
        // Slightly longer than the core's idle timeout, so that a client that is still reachable is told why it is
        // closed.
        .max_idle_timeout(Some((IDLE_TIMEOUT + Duration::from_secs(2)).try_into()?))
        .max_concurrent_bidi_streams(1_u8.into())
        .max_concurrent_uni_streams(0_u8.into())
        .stream_receive_window((2 * MAX_CLIENT_MESSAGE_BYTES as u32).into())
        .send_window(256 * 1024)
        // Room for one send with its bookkeeping, because a queued snapshot only grows stale.
        .datagram_send_buffer_size((MAX_SNAPSHOTS_PER_SEND + 1) * MAX_DATAGRAM_BYTES)
        .datagram_receive_buffer_size(Some(16 * MAX_DATAGRAM_BYTES));
    Ok(transport)
}

/// Adds [`ack_delay_parameters`] to each handshake.
struct WithAckDelay(Arc<QuicServerConfig>);

impl crypto::ServerConfig for WithAckDelay {
    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.0.initial_keys(version, id)
    }

    fn retry_tag(&self, version: u32, original_id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, original_id, packet)
    }

    fn start_session(self: Arc<Self>, version: u32, parameters: &TransportParameters) -> Box<dyn Session> {
        let mut bytes = Vec::new();
        parameters.write(&mut bytes);
        bytes.extend(ack_delay_parameters());
        let parameters =
            TransportParameters::read(Side::Client, &mut &bytes[..]).expect("the parameters are valid");
        self.0.clone().start_session(version, &parameters)
    }
}

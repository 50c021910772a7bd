//! Datagrams that no honest client sends, over bare QUIC.

use std::sync::Arc;

use quinn::crypto::rustls::QuicClientConfig;
use quinn::{ClientConfig, Connection, Endpoint};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, SignatureScheme};
use throng_proto::game::client_event::Event;
use throng_wire::{ALPN, Acks, ClientMessage, Input, InputPacket, MAX_DATAGRAM_BYTES, VERSION};

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Game, Process, TestEnv, block_on, sign, ticket, wait_for};

#[test]
fn bad_datagrams_are_counted_and_dropped_and_the_client_stays() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let (game, connection) = (Game::connect(&cluster.gateway, "test", 0.0), connect(&cluster.gateway));
    let send = |bytes: Vec<u8>| connection.send_datagram(bytes.into()).unwrap();
    let is_rejected_as = |reason: &str, bytes: Vec<u8>| {
        let count = || cluster.gateway.metric(&format!("throng_packets_rejected_total{{reason={reason:?}}}"));
        let before = count();
        send(bytes);
        wait_for(&format!("one more {reason}"), count, |&count| count == before + 1);
    };
    is_rejected_as("not_logged_in", pressing(1, 1));

    let _stream = block_on(async {
        let (mut send, mut receive) = connection.open_bi().await.unwrap();
        send.write_all(&ClientMessage::Login { version: VERSION, ticket: sign(&ticket(1)) }.encode())
            .await
            .unwrap();
        receive.read_exact(&mut [0]).await.expect("a welcome comes");
        (send, receive)
    });
    send(pressing(5, 2));
    is_rejected_as("replayed", pressing(5, 3));
    is_rejected_as("replayed", pressing(4, 4));
    is_rejected_as("malformed", vec![0xff; 40]);
    is_rejected_as("malformed", pressing(6, 5)[..10].to_vec());
    let mut padded = pressing(6, 6);
    padded.resize(MAX_DATAGRAM_BYTES + 1, 0);
    is_rejected_as("oversized", padded);

    send(pressing(6, 7));
    let presses = |events: &[throng_proto::game::ClientEvent]| -> Vec<u32> {
        let buttons = events.iter().filter_map(|event| match &event.event {
            Some(Event::Input(input)) => Some(input.buttons),
            _ => None,
        });
        buttons.collect()
    };
    let received =
        game.wait_for_received("the last press", |received| presses(&received.all.clients).contains(&7));
    assert_eq!(presses(&received.all.clients), [2, 7]);
    assert_eq!(connection.close_reason(), None);
}

fn pressing(sequence: u32, buttons: u16) -> Vec<u8> {
    InputPacket {
        sequence,
        acks: Acks::default(),
        input: Input { buttons, ..Input::default() },
        render_delay_ms: None,
        ack_delay_ms: 0,
    }
    .encode()
}

pub fn connect(gateway: &Process) -> Connection {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut tls = rustls::ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_protocol_versions(&[&rustls::version::TLS13])
        .unwrap()
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(OwnGateway(provider)))
        .with_no_client_auth();
    tls.alpn_protocols = vec![ALPN.to_vec()];
    let config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    let address = gateway.address("--udp").parse().unwrap();
    block_on(async {
        let endpoint = Endpoint::client(([127, 0, 0, 1], 0).into()).unwrap();
        endpoint.connect_with(config, address, "throng").unwrap().await.unwrap()
    })
}

/// A verifier that accepts any certificate, because the test started the gateway itself.
#[derive(Debug)]
struct OwnGateway(Arc<CryptoProvider>);

impl ServerCertVerifier for OwnGateway {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}

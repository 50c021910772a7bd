//! The async client, against a small QUIC server on loopback.

mod harness;

use std::sync::Arc;
use std::time::Duration;

use harness::*;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, ConnectionError, Endpoint, RecvStream, SendStream};
use rcgen::{KeyPair, generate_simple_self_signed};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use throng_client::*;
use throng_wire::{ALPN, ClientMessage, InputPacket, ServerMessage, VERSION};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

struct Gateway {
    endpoint: Endpoint,
    address: GatewayAddress,
}

struct Peer {
    connection: Connection,
    send: SendStream,
    _receive: RecvStream,
}

impl Gateway {
    fn start() -> Gateway {
        Gateway::signing_with(None)
    }

    /// By default, with the certificate's own key.
    fn signing_with(key: Option<KeyPair>) -> Gateway {
        let identity = generate_simple_self_signed(["throng".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(key.unwrap_or(identity.signing_key).serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the client uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let key = builder.crypto_provider().key_provider.load_private_key(key).unwrap();
        let certified = CertifiedKey::new(vec![identity.cert.der().clone()], key);
        let mut tls = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(certified)));
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).unwrap()));
        let endpoint = Endpoint::server(config, ([127, 0, 0, 1], 0).into()).unwrap();
        let hash = ring::digest::digest(&ring::digest::SHA256, identity.cert.der());
        let pin: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let address = GatewayAddress::new(&endpoint.local_addr().unwrap().to_string(), &pin).unwrap();
        Gateway { endpoint, address }
    }

    async fn handshake(&self) -> Result<Connection, ConnectionError> {
        self.endpoint.accept().await.unwrap().await
    }

    async fn read_login(&self) -> Peer {
        let connection = self.handshake().await.unwrap();
        let (send, mut receive) = connection.accept_bi().await.unwrap();
        let expected = ClientMessage::Login { version: VERSION, ticket: "ticket".into() }.encode();
        let mut login = vec![0; expected.len()];
        receive.read_exact(&mut login).await.unwrap();
        assert_eq!(login, expected);
        Peer { connection, send, _receive: receive }
    }

    async fn admit(&self, connector: &Connector) -> (Client, Peer) {
        let (client, peer) = tokio::join!(connector.connect(&self.address, "ticket"), async {
            let mut peer = self.read_login().await;
            peer.send.write_all(&ServerMessage::Welcome(welcome()).encode()).await.unwrap();
            peer
        });
        (client.unwrap(), peer)
    }
}

impl Peer {
    async fn await_input(&self, is_wanted: impl Fn(InputPacket) -> bool) {
        while !is_wanted(InputPacket::decode(&self.connection.read_datagram().await.unwrap()).unwrap()) {}
    }

    async fn close_code(&self) -> Option<CloseCode> {
        let ConnectionError::ApplicationClosed(close) = self.connection.closed().await else { return None };
        CloseCode::from_number(close.error_code.into_inner())
    }
}

async fn disconnect_of(client: &Client) -> Disconnect {
    while client.disconnect_reason().is_none() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    client.disconnect_reason().unwrap().clone()
}

async fn next_event(link: &mut ReconnectingClient) -> LinkEvent {
    loop {
        match link.poll_event() {
            Some(event) => return event,
            None => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

/// Serves one HTTP response, and returns its URL.
async fn answer_once(status: &'static str, body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
        assert_eq!(lines.next_line().await.unwrap().unwrap(), "GET /join HTTP/1.1");
        while !lines.next_line().await.unwrap().unwrap().is_empty() {}
        let answer = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let _ = lines.get_mut().write_all(answer.as_bytes()).await;
    });
    url
}

#[tokio::test]
async fn a_client_joins_sees_acts_and_says_goodbye() {
    let gateway = Gateway::start();
    let (mut client, peer) = gateway.admit(&Connector::default()).await;
    assert_eq!(client.welcome(), &welcome());

    peer.connection.send_datagram(snapshot(1, ORIGIN, &[(0, enter(WOLF, eastwards()))]).into()).unwrap();
    peer.await_input(|packet| packet.acks.mask == 1).await;
    assert_eq!(client.poll_event(), Some(Event::Entered(WOLF)));
    assert_eq!(client.view().get(WOLF).unwrap().segment(), eastwards());

    let input = Input { buttons: 1, payload: vec![7; MAX_INPUT_PAYLOAD_BYTES], ..Input::default() };
    client.set_input(input.clone()).unwrap();
    peer.await_input(|packet| packet.input == input).await;

    client.close().await;
    assert_eq!(peer.close_code().await, Some(CloseCode::Goodbye));
}

#[tokio::test]
async fn dropping_a_client_spares_the_others_on_its_socket() {
    let (gateway, connector) = (Gateway::start(), Connector::default());
    let ((first, first_peer), (second, second_peer)) =
        (gateway.admit(&connector).await, gateway.admit(&connector).await);
    assert_eq!(first_peer.connection.remote_address(), second_peer.connection.remote_address());
    drop(first);
    assert_eq!(first_peer.close_code().await, Some(CloseCode::Goodbye));
    second.set_input(Input { buttons: 1, ..Input::default() }).unwrap();
    second_peer.await_input(|packet| packet.input.buttons == 1).await;
}

#[tokio::test]
async fn a_wrong_pin_is_refused() {
    let gateway = Gateway::start();
    let address = GatewayAddress::new(&gateway.address.to_string(), &"00".repeat(32)).unwrap();
    let (client, _) = tokio::join!(Client::connect(&address, "ticket"), gateway.handshake());
    assert_eq!(client.unwrap_err(), ConnectError::WrongCertificate { address: address.to_string() });
}

#[tokio::test]
async fn the_right_certificate_without_its_key_is_refused() {
    let gateway = Gateway::signing_with(Some(KeyPair::generate().unwrap()));
    let (client, handshake) = tokio::join!(Client::connect(&gateway.address, "ticket"), gateway.handshake());
    assert!(handshake.is_err());
    assert!(client.unwrap_err().to_string().contains("BadSignature"));
}

#[tokio::test]
async fn a_refusal_carries_its_code_and_reason_even_if_the_stream_ends_first() {
    let gateway = Gateway::start();
    let (client, ()) = tokio::join!(Client::connect(&gateway.address, "ticket"), async {
        let mut peer = gateway.read_login().await;
        peer.send.finish().unwrap();
        peer.send.stopped().await.unwrap();
        peer.connection.close((CloseCode::BadTicket as u32).into(), b"it expired");
    });
    let refusal = ConnectError::Refused { code: Some(CloseCode::BadTicket), reason: "it expired".into() };
    assert_eq!(client.unwrap_err(), refusal);
}

#[tokio::test]
async fn a_silent_gateway_is_named() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let udp = silent.local_addr().unwrap().to_string();
    let error = Client::connect(&GatewayAddress::new(&udp, &"00".repeat(32)).unwrap(), "").await.unwrap_err();
    assert!(matches!(error, ConnectError::Unreachable { address, .. } if address == udp));
}

#[tokio::test]
async fn a_later_close_is_reported_even_with_an_unknown_code() {
    let (client, peer) = Gateway::start().admit(&Connector::default()).await;
    peer.connection.close(999_u32.into(), b"maintenance");
    assert_eq!(disconnect_of(&client).await, Disconnect::Closed { code: None, reason: "maintenance".into() });
}

#[tokio::test]
async fn a_reconnecting_client_moves_on_with_its_input_and_nothing_stale_until_it_is_replaced() {
    let gateways = [Gateway::start(), Gateway::start()];
    let addresses = gateways.each_ref().map(|gateway| gateway.address.clone());
    let mut link = ReconnectingClient::start(move |attempt| {
        let gateway = attempt.checked_sub(1).map(|index| addresses[index].clone());
        async { Ok(Admission { gateway: gateway.ok_or("the backend is down")?, ticket: "ticket".into() }) }
    });
    link.set_input(Input { buttons: 1, ..Input::default() }).unwrap();
    let error = ConnectError::NoAdmission("the backend is down".into());
    assert_eq!(next_event(&mut link).await, LinkEvent::Failed { error, will_retry: true });

    let visits = [(WOLF, CloseCode::Stopping, true), (BOAR, CloseCode::Replaced, false)];
    for (gateway, (npc, code, will_retry)) in gateways.iter().zip(visits) {
        let mut peer = gateway.read_login().await;
        peer.send.write_all(&ServerMessage::Welcome(welcome()).encode()).await.unwrap();
        assert_eq!(next_event(&mut link).await, LinkEvent::Connected);
        peer.connection.send_datagram(snapshot(1, ORIGIN, &[(0, enter(npc, eastwards()))]).into()).unwrap();
        peer.await_input(|packet| packet.acks.mask == 1 && packet.input.buttons == 1).await;
        peer.connection.close((code as u32).into(), b"");
        let reason = Disconnect::Closed { code: Some(code), reason: String::new() };
        assert_eq!(next_event(&mut link).await, LinkEvent::World(Event::Entered(npc)));
        assert_eq!(next_event(&mut link).await, LinkEvent::World(Event::Left(npc)));
        assert_eq!(next_event(&mut link).await, LinkEvent::Disconnected { reason, will_retry });
        assert!(link.client().unwrap().view().is_empty());
    }
}

#[tokio::test]
async fn nonsense_on_the_stream_closes_the_connection() {
    let (client, mut peer) = Gateway::start().admit(&Connector::default()).await;
    peer.send.write_all(&[255; 4]).await.unwrap();
    assert!(matches!(disconnect_of(&client).await, Disconnect::Protocol(_)));
    assert_eq!(peer.close_code().await, Some(CloseCode::Protocol));
}

#[tokio::test]
async fn discovery_puts_the_http_host_in_place_of_an_unspecified_one() {
    let pin = "ab".repeat(32);
    let cases =
        [("0.0.0.0:9", "127.0.0.1:9"), ("[::]:9", "127.0.0.1:9"), ("game.example:9", "game.example:9")];
    for (advertised, used) in cases {
        let body = format!(r#"{{"version":1,"udp":"{advertised}","certificate_sha256":"{pin}","more":0}}"#);
        let url = answer_once("200 OK", body).await;
        assert_eq!(GatewayAddress::discover(&url).await.unwrap(), GatewayAddress::new(used, &pin).unwrap());
    }
}

#[tokio::test]
async fn failed_discovery_names_the_url_and_the_cause() {
    let cases = [
        ("503 Service Unavailable", String::new(), "not ready"),
        ("404 Not Found", String::new(), "404"),
        ("200 OK", "<html>".into(), "not a gateway's"),
        ("200 OK", " ".repeat(20_000), "limit"),
    ];
    for (status, body, cause) in cases {
        let url = answer_once(status, body).await;
        let error = GatewayAddress::discover(&url).await.unwrap_err().to_string();
        assert!(error.contains(&url) && error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_malformed_address_is_refused_before_any_request() {
    let pin = "ab".repeat(32);
    let results = [
        GatewayAddress::discover("").await,
        GatewayAddress::discover("not a url").await,
        GatewayAddress::new("no-port", &pin),
        GatewayAddress::new("host:9", &pin[1..]),
        GatewayAddress::new("host:9", &"é".repeat(32)),
    ];
    assert!(
        results.iter().all(|result| matches!(result, Err(ConnectError::InvalidAddress(_)))),
        "{results:?}"
    );
}

//! Tests of `run`, against a small mock gateway on loopback.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, Endpoint, RecvStream, SendStream};
use rustls::pki_types::PrivateKeyDer;
use throng_bots::{Options, run};
use throng_client::{CloseCode, Death, NpcId, Rect, Tick, TickRate, Vec2, Welcome};
use throng_wire::{ALPN, ClientMessage, ServerMessage, Ticket, TicketKey};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

const KEY: &str = "open sesame";

struct Gateway {
    endpoint: Endpoint,
    url: String,
}

struct Peer {
    connection: Connection,
    send: SendStream,
    _receive: RecvStream,
    ticket: Ticket,
}

impl Gateway {
    /// Starts a gateway that answers 503 to the first `unready` discovery requests.
    async fn start(unready: u64) -> Gateway {
        let identity = rcgen::generate_simple_self_signed(["throng".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the client uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut tls = builder.with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).unwrap()));
        let endpoint = Endpoint::server(config, ([127, 0, 0, 1], 0).into()).unwrap();

        let hash = ring::digest::digest(&ring::digest::SHA256, identity.cert.der());
        let pin: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let udp = endpoint.local_addr().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            for request in 0_u64.. {
                let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
                while lines.next_line().await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty())) {}
                let status = if request < unready { "503 Service Unavailable" } else { "200 OK" };
                let body = format!(r#"{{"version":1,"udp":"{udp}","certificate_sha256":"{pin}"}}"#);
                let _ =
                    lines.get_mut().write_all(format!("HTTP/1.0 {status}\r\n\r\n{body}").as_bytes()).await;
            }
        });
        Gateway { endpoint, url }
    }

    fn options(&self, count: u32, duration: Option<Duration>) -> Options {
        Options {
            join_urls: vec![self.url.clone()],
            authorities: Default::default(),
            count,
            duration,
            ticket_key: TicketKey::new(KEY),
        }
    }

    async fn read_login(&self) -> Peer {
        let connection = self.endpoint.accept().await.unwrap().await.unwrap();
        let (send, mut receive) = connection.accept_bi().await.unwrap();
        let mut login = vec![0; receive.read_u32_le().await.unwrap() as usize];
        receive.read_exact(&mut login).await.unwrap();
        let Ok(ClientMessage::Login { ticket, .. }) = ClientMessage::decode(&login) else { panic!() };
        let now_s = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        Peer {
            connection,
            send,
            _receive: receive,
            ticket: TicketKey::new(KEY).verify(&ticket, now_s).unwrap(),
        }
    }

    /// Returns once the bot has read the welcome and `deaths`, which travel in one packet.
    async fn admit(&self, deaths: impl Fn(&Ticket) -> Vec<Death>) -> Peer {
        let mut peer = self.read_login().await;
        let mut welcome = Welcome::new(peer.ticket.player, TickRate::new(20).unwrap());
        (welcome.send_every, welcome.view_m, welcome.bounds) = (2, 50.0, Rect::around(Vec2::ZERO, 100.0));
        let mut bytes = ServerMessage::Welcome(welcome).encode();
        bytes.extend(deaths(&peer.ticket).into_iter().flat_map(|death| ServerMessage::Death(death).encode()));
        peer.send.write_all(&bytes).await.unwrap();
        peer.connection.read_datagram().await.unwrap();
        peer
    }
}

#[tokio::test]
async fn bots_wait_for_the_gateway_rejoin_when_dropped_and_leave_politely() {
    let (gateway, stop) = (Gateway::start(3).await, CancellationToken::new());
    let bots = tokio::spawn(run(gateway.options(20, None), stop.clone()));
    let mut peers = Vec::new();
    for _ in 0..20 {
        peers.push(gateway.admit(|_| Vec::new()).await);
    }
    let ids: HashSet<u64> = peers.iter().map(|peer| peer.ticket.player.0).collect();
    assert!(ids.len() == 20 && ids.iter().all(|id| (1 << 52..1 << 53).contains(id)));

    let dropped = peers.pop().unwrap();
    dropped.connection.close((CloseCode::Stopping as u32).into(), b"");
    let back = gateway.admit(|_| Vec::new()).await;
    assert!(back.ticket.player == dropped.ticket.player && back.ticket.nonce != dropped.ticket.nonce);

    stop.cancel();
    let report = bots.await.unwrap().unwrap();
    assert_eq!((report.connected, report.disconnects, report.reconnects), (20, 1, 1));
    assert!(report.bytes_per_client_s > 0.0);
    for peer in peers {
        assert!(peer.connection.closed().await.to_string().contains("goodbye"));
    }
}

#[tokio::test]
async fn a_kill_counts_once_and_a_repeated_death_is_noticed() {
    let (gateway, stop) = (Gateway::start(0).await, CancellationToken::new());
    let bots = tokio::spawn(run(gateway.options(1, None), stop.clone()));
    let _peer = gateway
        .admit(|ticket| {
            let (death, own) =
                (|life, killer| Death::new(NpcId(1), life, killer, Tick(0)), Some(ticket.player));
            vec![death(0, own), death(0, own), death(1, own), death(2, None)]
        })
        .await;
    stop.cancel();
    let report = bots.await.unwrap().unwrap();
    assert_eq!((report.kills, report.deaths_repeated), (2, 1));
}

#[tokio::test]
async fn three_refused_tickets_end_the_run_with_the_reason_but_a_full_gateway_does_not() {
    let gateway = Gateway::start(0).await;
    let bots = tokio::spawn(run(gateway.options(1, None), CancellationToken::new()));
    let bad_ticket = (CloseCode::BadTicket, "wrong key");
    for (code, reason) in [(CloseCode::Full, "no room"), bad_ticket, bad_ticket, bad_ticket] {
        gateway.read_login().await.connection.close((code as u32).into(), reason.as_bytes());
    }
    assert!(bots.await.unwrap().unwrap_err().to_string().contains("wrong key"));
}

#[tokio::test]
async fn a_gateway_that_is_never_ready_is_named_when_time_runs_out() {
    let gateway = Gateway::start(u64::MAX).await;
    let options = gateway.options(3, Some(Duration::from_millis(200)));
    assert!(run(options, CancellationToken::new()).await.unwrap_err().to_string().contains(&gateway.url));
}

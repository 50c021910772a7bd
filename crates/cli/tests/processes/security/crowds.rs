//! Connection and rate limits admit many clients, and keep one client from harming the others.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use throng_client::{Client, Connector, Event, GatewayAddress, Input};
use throng_proto::game::{ClientMessage, PlayRequest, client_event};
use throng_wire::{Acks, MAX_GAME_MESSAGE_BYTES};
use tokio::task::JoinSet;

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Game, Process, TestEnv, block_on, sign, ticket, wait_for, wait_until};
use crate::packets::connect;
use crate::websocket::{Socket, UPGRADE, pressing};

const PENDING_LOGINS_PER_ADDRESS: u64 = 1024;

fn allow_many_sockets() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
}

/// Joins `count` clients at the same moment. On a busy machine some time out, and retry as a game would.
fn join_at_once(gateway: &Process, count: u64) -> Vec<Client> {
    let url = gateway.address("--http");
    block_on(async {
        let (address, connector) =
            (GatewayAddress::discover(&url).await.unwrap(), Arc::new(Connector::default()));
        let join = |player| {
            let (address, connector) = (address.clone(), Arc::clone(&connector));
            async move {
                loop {
                    if let Ok(client) = connector.connect(&address, &sign(&ticket(player))).await {
                        return client;
                    }
                }
            }
        };
        JoinSet::from_iter((1..=count).map(join)).join_all().await
    })
}

#[test]
fn crowd_from_one_address_gets_in_at_once_and_again_when_its_gateway_dies() {
    let cluster = Cluster::start(TestEnv::exclusive(DEN), &["a"]);
    let (other, crowd) = (cluster.env.gateway().ready(), join_at_once(&cluster.gateway, 500));
    wait_for("all to be in", || cluster.gateway.metric("throng_clients"), |&count| count == 500);
    cluster.gateway.signal(Signal::KILL);
    drop(crowd);
    let _crowd = join_at_once(&other, 500);
    wait_for("all to be back", || other.metric("throng_clients"), |&count| count == 500);
}

#[test]
fn address_may_have_any_number_of_players_but_only_so_many_that_do_not_log_in() {
    allow_many_sockets();
    let cluster = Cluster::start(TestEnv::exclusive(DEN), &["a"]);
    let gateway = &cluster.gateway;
    let refused =
        || gateway.metric(r#"throng_connections_refused_total{listener="clients",reason="address_full"}"#);
    let _players = Vec::from_iter(
        (1..=PENDING_LOGINS_PER_ADDRESS + 50).map(|id| Socket::join(gateway, &sign(&ticket(id)))),
    );
    assert_eq!(refused(), 0);

    let (address, mut silent) = (gateway.address("--http").parse().unwrap(), Vec::new());
    let upgrade = |mut stream: TcpStream| {
        let mut line = [0; 12];
        stream.write_all(UPGRADE.as_bytes()).unwrap();
        stream.read_exact(&mut line).unwrap();
        (String::from_utf8_lossy(&line[9..]).into_owned(), stream)
    };
    // More connections than the limit may be needed, because each is closed after 10 s.
    let answers = (0..4 * PENDING_LOGINS_PER_ADDRESS).map(|_| upgrade(TcpStream::connect(address).unwrap()));
    let refusal = answers.into_iter().find_map(|(status, stream)| {
        silent.push(stream);
        (status != "101").then_some(status)
    });
    assert_eq!(refusal.as_deref(), Some("429"));
    assert!(silent.len() as u64 > PENDING_LOGINS_PER_ADDRESS && refused() == 1);

    // Only Linux has more than one loopback address.
    if cfg!(target_os = "linux") {
        let from_elsewhere = block_on(async {
            let socket = tokio::net::TcpSocket::new_v4().unwrap();
            socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
            socket.connect(address).await.unwrap().into_std().unwrap()
        });
        from_elsewhere.set_nonblocking(false).unwrap();
        assert_eq!(upgrade(from_elsewhere).0, "101");
    }
    drop(silent);
    gateway.join(&sign(&ticket(5000))).unwrap();
}

#[test]
fn player_loses_nothing_beside_clients_that_flood_and_one_that_never_reads() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let (gateway, game) = (&cluster.gateway, Game::connect(&cluster.gateway, "test", 0.0));
    let player = gateway.join(&sign(&ticket(1))).unwrap();
    let [mut flooder, _deaf] = [2, 3].map(|id| Socket::join(gateway, &sign(&ticket(id))));
    let stranger = connect(gateway);
    let rejected = |reason| gateway.metric(&format!("throng_packets_rejected_total{{reason={reason:?}}}"));

    let (started, mut round) = (std::time::Instant::now(), 0_u16);
    while round < 10 || gateway.metric("throng_clients_too_slow_total") == 0 || rejected("rate_limited") == 0
    {
        round += 1;
        assert!(round < 200, "after {round} MiB, the client that never reads is still there");
        for _ in 0..500 {
            flooder.send(pressing(1, 1, Acks::default()));
            stranger.send_datagram(pressing(1, 1, Acks::default()).into()).ok();
        }
        let to_the_deaf = ClientMessage { player: 3, payload: vec![0; MAX_GAME_MESSAGE_BYTES] };
        let mut messages = vec![to_the_deaf; 16];
        messages.push(ClientMessage { player: 1, payload: round.to_le_bytes().into() });
        game.send(PlayRequest { messages, ..PlayRequest::default() });

        player.set_input(Input { buttons: 1000 + round, ..Input::default() }).unwrap();
        let pressed = u32::from(1000 + round);
        game.wait_for_received("the player's press", |received| {
            let mut events = received.all.clients.iter().map(|client| &client.event);
            events.any(
                |event| matches!(event, Some(client_event::Event::Input(input)) if input.buttons == pressed),
            )
        });
        let is_this_rounds = |event| matches!(event, Event::Message(bytes) if bytes == round.to_le_bytes());
        wait_until("the player's message", || player.poll_event().is_some_and(is_this_rounds));
    }
    let reached_the_core = rejected("replayed") + rejected("not_logged_in");
    assert!(reached_the_core <= 2 * 240 * (started.elapsed().as_secs() + 1), "{reached_the_core}");
    assert_eq!(gateway.metric("throng_clients_too_slow_total"), 1);
    assert_eq!(gateway.metric("throng_bus_dropped_total"), 0);
    assert!(player.disconnect_reason().is_none());
}

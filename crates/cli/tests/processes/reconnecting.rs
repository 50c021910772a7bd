//! A gateway dies or hangs. Its clients and its game server come back, to it or to another.

use std::collections::{BTreeMap, BTreeSet};
use std::net::UdpSocket;

use rustix::process::Signal;
use throng_client::{Admission, Disconnect, EntityId, Event, GatewayAddress, LinkEvent, ReconnectingClient};
use throng_proto::game::{Command, Despawn, Life, PlayRequest, command};

use crate::harness::worlds::{MEADOW, SHEEP, WARREN, WARREN_NPCS};
use crate::harness::{
    Cluster, Game, Port, Process, Received, TestEnv, block_on, sign, start, throng, ticket, wait_for,
};

const BOTS: u32 = 8;

/// A game client that tracks NPCs only through events.
struct Player {
    link: ReconnectingClient,
    npc_ids: BTreeSet<u64>,
    disconnects: Vec<Disconnect>,
}

/// Each NPC's destination, in sixteenths of a metre, and whether the NPC is alive.
type Scene = BTreeMap<u64, ([i32; 2], bool)>;

impl Player {
    fn join(gateways: Vec<String>) -> Player {
        let admit = move |attempt: usize| {
            let url = gateways[attempt % gateways.len()].clone();
            async move {
                Ok(Admission { gateway: GatewayAddress::discover(&url).await?, ticket: sign(&ticket(1)) })
            }
        };
        let link = block_on(async { ReconnectingClient::start(admit) });
        Player { link, npc_ids: BTreeSet::new(), disconnects: Vec::new() }
    }

    fn frame(&mut self) -> Scene {
        while let Some(event) = self.link.poll_event() {
            match event {
                LinkEvent::World(Event::Entered(EntityId::Npc(npc))) => assert!(self.npc_ids.insert(npc.0)),
                LinkEvent::World(Event::Left(EntityId::Npc(npc))) => assert!(self.npc_ids.remove(&npc.0)),
                LinkEvent::Disconnected { reason, .. } => self.disconnects.push(reason),
                _ => {}
            }
        }
        let Some(client) = self.link.client() else { return Scene::new() };
        let (time, view) = (client.render_time(), client.view());
        let npcs = view.entities().filter_map(|entity| {
            let (EntityId::Npc(npc), at) = (entity.id(), entity.position_at(time)) else { return None };
            Some((npc.0, (grid(at.x, at.y), !entity.is_dead())))
        });
        npcs.collect()
    }

    #[track_caller]
    fn wait_for_view_to_match(&mut self, server: &Game, npcs: u64) {
        let look = || {
            let (seen, truth) = (self.frame(), scene(&server.wait_for_received("a tick", |_| true)));
            let wrong =
                Vec::from_iter(truth.iter().filter(|(id, npc)| seen.get(id) != Some(npc)).map(|(id, _)| *id));
            (wrong, [seen.len() as u64, truth.len() as u64], self.npc_ids.iter().eq(seen.keys()))
        };
        wait_for("the views to agree", look, |seen| *seen == (vec![], [npcs; 2], true));
    }
}

fn grid(x: f32, y: f32) -> [i32; 2] {
    [x, y].map(|metres| (metres * 16.0).round() as i32)
}

fn scene(received: &Received) -> Scene {
    let npcs = received.npcs.values().map(|npc| (npc, npc.destination.unwrap_or_default()));
    npcs.map(|(npc, at)| (npc.id, (grid(at.x, at.y), npc.health > 0.0))).collect()
}

fn referee(gateways: &str) -> Process {
    start(&format!("referee --http 127.0.0.1:0 --gateway {gateways}")).ready()
}

fn bots(gateways: &str) -> Process {
    let bots = start(&format!("bots --json --count {BOTS} --join {gateways}"));
    bots.wait_for_output("bots are connected");
    bots
}

#[track_caller]
fn assert_came_back(bots: Process, times: u32) {
    bots.wait_for_output(&format!("bots are connected reconnects={times}"));
    let report = bots.stop().json();
    let counts = ["connected", "disconnects", "reconnects", "deaths_repeated"].map(|key| &report[key]);
    assert_eq!(counts, [BOTS, times, times, 0], "{report}");
}

#[test]
fn killed_gateway_restarts_with_a_new_certificate_and_its_clients_see_the_world_as_it_now_is() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a", "b"]);
    let (http, grpc, env) = (Port::reserve(), Port::reserve(), &cluster.env);
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (nats, coordinator) = (env.nats_url(), &env.coordinator_port);
    let line =
        format!("gateway --nats {nats} --coordinator {coordinator} --http {http} --grpc {grpc} --udp {udp}");
    let gateway = Process::start(&mut throng(&line)).ready();
    let (_referee, bots) = (referee(&grpc.to_string()), bots(&http.to_string()));
    let (mut player, server) =
        (Player::join(vec![http.to_string()]), Game::observer(&cluster.gateway, "test"));
    player.wait_for_view_to_match(&server, SHEEP);
    let (pin, flock) = (gateway.get("/join").1, Vec::from_iter(player.npc_ids.clone()));

    gateway.signal(Signal::KILL);
    server.apply_damage(
        (1..).zip(&flock[..10]).map(|(command, &sheep)| Game::damage(command, sheep, 2e6)).collect(),
    );
    let despawn = |(command, &npc)| Command {
        command,
        target: Some(Life { npc, life: 1 }),
        kind: Some(command::Kind::Despawn(Despawn {})),
        ..Command::default()
    };
    server.send(PlayRequest {
        commands: (11..).zip(&flock[10..20]).map(despawn).collect(),
        ..Default::default()
    });
    server.wait_for_received("ten sheep to be gone", |received| received.npcs.len() as u64 == SHEEP - 10);
    let gateway = Process::start(&mut throng(&line)).ready();
    assert_ne!(gateway.get("/join").1, pin);

    player.wait_for_view_to_match(&server, SHEEP - 10);
    assert_eq!(player.frame().values().filter(|(_, lives)| !lives).count(), 10);
    assert_eq!(player.disconnects, [Disconnect::Lost("the gateway was silent for 4 s".into())]);
    assert_came_back(bots, BOTS);
    cluster.assert_each_npc_is_stored_once(SHEEP);
}

#[test]
fn hung_gateway_is_left_for_another_and_disturbs_nobody_when_it_wakes() {
    let cluster = Cluster::start(TestEnv::new(WARREN), &["a", "b"]);
    let (first, second) = (&cluster.gateway, &cluster.env.gateway().ready());
    let both = |flag| format!("{},{}", first.address(flag), second.address(flag));
    let (referee, bots) = (referee(&both("--grpc")), bots(&both("--http")));
    cluster.wait_for_kills();
    let clients = |gateway: &Process| gateway.metric("throng_clients") as u32;
    let stranded =
        wait_for("the bots to be counted", || [first, second].map(clients), |[a, b]| a + b == BOTS)[0];
    assert!(stranded > 0 && first.metric("throng_game_servers") == 1);

    first.signal(Signal::STOP);
    let served = || (clients(second), second.metric("throng_game_servers"));
    wait_for("all to move to the other gateway", served, |&served| served == (BOTS, 1));
    cluster.wait_for_kills();

    first.signal(Signal::CONT);
    wait_for("it to find its clients gone", || clients(first), |&count| count == 0);
    cluster.wait_for_kills();
    assert_eq!((served(), referee.exit_status()), ((BOTS, 1), None));
    assert_came_back(bots, stranded);
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
}

#[test]
fn all_wait_for_an_only_gateway_that_hangs() {
    let cluster = Cluster::start(TestEnv::new(WARREN), &["a"]);
    let (referee, bots) = (cluster.referee(), bots(&cluster.gateway.address("--http")));
    cluster.wait_for_kills();
    cluster.gateway.signal(Signal::STOP);
    // Wait for a retry, so that the gateway wakes to an abandoned stream as well as the live stream.
    let failures = || referee.log().split_once("refereeing").unwrap().1.matches("waiting for").count();
    wait_for("the referee to fail twice", failures, |&count| count >= 2);

    cluster.gateway.signal(Signal::CONT);
    bots.wait_for_output(&format!("bots are connected reconnects={BOTS}"));
    cluster.wait_for_kills();
    assert_came_back(bots, BOTS);
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
}

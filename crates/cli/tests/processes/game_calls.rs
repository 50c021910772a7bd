//! A game server that falls behind, and one that asks for a map, over real gRPC.

use throng_cluster::Role;
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{Damage, GetMapRequest, Hello, PlayRequest, outcome};
use tonic::transport::Endpoint;
use tonic::{Code, Request};

use crate::harness::{Cluster, Game, Process, TestEnv, assert_mentions, block_on, secret, wait_until};

/// A world that ticks fast, so that responses soon pile up.
const YARD: &str = "
size: 40m
tick_rate: 60Hz
walls: [{ from: [10, 0], to: [11, 30] }]
doors: { gate: { from: [10, 4], to: [11, 6] } }
archetypes: { post: { sight: 0m, wander: 0m } }
spawners: [{ archetype: post, area: [30, 30], respawn: never }]
";

fn with_key<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request
        .metadata_mut()
        .insert("authorization", format!("Bearer {}", secret().key(Role::Game)).parse().unwrap());
    request
}

/// A client with a small flow-control window, so that unread responses soon queue in the gateway.
fn client(gateway: &Process) -> GameServiceClient<tonic::transport::Channel> {
    let url = format!("http://{}", gateway.address("--grpc").trim_start_matches("http://"));
    let endpoint = Endpoint::from_shared(url).unwrap().initial_stream_window_size(512);
    GameServiceClient::new(block_on(endpoint.connect()).unwrap())
}

#[test]
fn game_server_that_stops_reading_is_cut_off_with_a_reason_holds_nobody_up_and_loses_nothing() {
    let cluster = Cluster::start(TestEnv::new(YARD), &["a"]);
    let other = Game::observer(&cluster.gateway, "other");
    other.keep_reporting(vec![Game::player(1, 20.0, 20.0)]);
    let received = other.wait_for_received("the post", |received| !received.npcs.is_empty());
    let (post, issued_tick) = (*received.npcs.keys().next().unwrap(), received.all.tick);
    let hit = Damage { attacker: 7, issued_tick, ..Game::damage(1, post, 1000.0) };
    let hello = Some(Hello { name: "slow".into(), nearby_m: 0.0, ..Default::default() });
    let first = PlayRequest {
        hello,
        players: vec![Game::player(7, 5.0, 5.0)],
        damage: vec![hit],
        ..Default::default()
    };
    let mut unread =
        block_on(client(&cluster.gateway).play(with_key(tokio_stream::once(first)))).unwrap().into_inner();

    let death =
        other.wait_for_received("the death", |received| !received.all.deaths.is_empty()).all.deaths.remove(0);
    other.send(PlayRequest { acknowledged_deaths: vec![death.id.unwrap()], ..Default::default() });
    other.wait_for_received("ticks until the blow has expired", |received| {
        received.all.tick > issued_tick + 12 * 60
    });
    wait_until("it is cut off", || cluster.gateway.metric("throng_game_servers") == 1);
    let reason = std::iter::repeat_with(|| block_on(unread.message()))
        .find_map(|read| read.map(Option::unwrap).err())
        .unwrap();
    assert_eq!(reason.code(), Code::ResourceExhausted);
    assert_mentions(reason.message(), &["does not read"]);

    let again = Game::connect(&cluster.gateway, "slow", 0.0);
    again.send(PlayRequest { damage: vec![hit], ..Default::default() });
    let received = again.wait_for_received("the death and the outcome", |received| {
        !received.all.deaths.is_empty() && !received.all.outcomes.is_empty()
    });
    assert_eq!(
        (&received.all.deaths[0], received.all.outcomes[0].result()),
        (&death, outcome::Result::Applied)
    );
}

#[test]
fn map_is_served_by_name_to_a_game_server_and_to_nobody_else() {
    let cluster = Cluster::start(TestEnv::new(YARD), &["a"]);
    let (mut client, named) = (client(&cluster.gateway), |name: &str| GetMapRequest {
        name: name.to_owned(),
        ..Default::default()
    });
    let map = block_on(client.get_map(with_key(named("Main")))).unwrap().into_inner().map.unwrap();
    let grid = map.grid().unwrap();
    assert_eq!(
        (grid.cells.iter().filter(|cell| cell.stops_walking()).count(), &*grid.doors[0].name),
        (28, "gate")
    );
    let unknown = block_on(client.get_map(with_key(named("moon")))).unwrap_err();
    assert_eq!(unknown.code(), Code::NotFound);
    assert_mentions(unknown.message(), &["it has main"]);
    assert_eq!(block_on(client.get_map(named("main"))).unwrap_err().code(), Code::Unauthenticated);
}

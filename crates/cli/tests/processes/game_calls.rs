//! A game server that falls behind, and one that asks for a map, over real gRPC.

use throng_cluster::Role;
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{Damage, GetMapRequest, Hello, PlayRequest, outcome};
use tonic::transport::Endpoint;
use tonic::{Code, Request};

use crate::harness::{Cluster, Game, Process, Site, assert_mentions, block_on, secret, wait_until};

/// It ticks fast, so that responses soon pile up.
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

/// Its window is small, so that what it does not read soon waits in the gateway.
fn client(gateway: &Process) -> GameServiceClient<tonic::transport::Channel> {
    let url = format!("http://{}", gateway.address("--grpc").trim_start_matches("http://"));
    let endpoint = Endpoint::from_shared(url).unwrap().initial_stream_window_size(512);
    GameServiceClient::new(block_on(endpoint.connect()).unwrap())
}

#[test]
fn game_server_that_stops_reading_is_cut_off_with_a_reason_holds_nobody_up_and_loses_nothing() {
    let cluster = Cluster::start(Site::new(YARD), &["a"]);
    let other = Game::surveyor(&cluster.gateway, "other");
    other.keep_reporting(vec![Game::player(1, 20.0, 20.0)]);
    let heard = other.hears("the post", |heard| !heard.npcs.is_empty());
    let (post, issued_tick) = (*heard.npcs.keys().next().unwrap(), heard.all.tick);
    let blow = Damage { attacker: 7, issued_tick, ..Game::damage(1, post, 1000.0) };
    let hello = Some(Hello { name: "slow".into(), nearby_m: 0.0 });
    let first = PlayRequest {
        hello,
        players: vec![Game::player(7, 5.0, 5.0)],
        damage: vec![blow],
        ..Default::default()
    };
    let mut unread =
        block_on(client(&cluster.gateway).play(with_key(tokio_stream::once(first)))).unwrap().into_inner();

    let death = other.hears("the death", |heard| !heard.all.deaths.is_empty()).all.deaths.remove(0);
    other.send(PlayRequest { acknowledged_deaths: vec![death.id.unwrap()], ..Default::default() });
    other.hears("ticks until the blow has expired", |heard| heard.all.tick > issued_tick + 12 * 60);
    wait_until("it is cut off", || cluster.gateway.metric("throng_game_servers") == 1);
    let reason = std::iter::repeat_with(|| block_on(unread.message()))
        .find_map(|read| read.map(Option::unwrap).err())
        .unwrap();
    assert_eq!(reason.code(), Code::ResourceExhausted);
    assert_mentions(reason.message(), &["does not read"]);

    let again = Game::connect(&cluster.gateway, "slow", 0.0);
    again.send(PlayRequest { damage: vec![blow], ..Default::default() });
    let heard = again.hears("the death and the outcome", |heard| {
        !heard.all.deaths.is_empty() && !heard.all.outcomes.is_empty()
    });
    assert_eq!((&heard.all.deaths[0], heard.all.outcomes[0].result()), (&death, outcome::Result::Applied));
}

#[test]
fn map_is_served_by_name_to_a_game_server_and_to_nobody_else() {
    let cluster = Cluster::start(Site::new(YARD), &["a"]);
    let (mut client, named) =
        (client(&cluster.gateway), |name: &str| GetMapRequest { name: name.to_owned() });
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

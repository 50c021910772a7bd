//! The game-server SDK against a real cluster.

use rustix::process::Signal;
use throng_cluster::Role;
use throng_server::game::{Damage, GetMapRequest, Life, outcome};
use throng_server::{Config, Event, Key, Ticket};

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Game, Relay, SdkGame, TestEnv, assert_mentions, secret, wait_for, wait_until};

const PLAYER: u64 = 1;

fn enter(game: &mut SdkGame) {
    game.server.set_player(Game::player(PLAYER, 30.0, 30.0)).unwrap();
}

#[track_caller]
fn wait_for_wolf(game: &mut SdkGame) -> Life {
    game.wait_until("the wolf to come", |server| server.nearby(PLAYER).any(|npc| npc.distance_m < 5.0));
    game.server.nearby(PLAYER).next().unwrap().id
}

fn strike(game: &mut SdkGame, wolf: Life, amount: f32) -> u64 {
    game.server.damage(Damage { target: Some(wolf), amount, attacker: PLAYER, ..Damage::default() }).unwrap()
}

#[track_caller]
fn wait_for_death(game: &mut SdkGame) -> Key {
    game.wait_for("a death", |event| event.key().filter(|_| event.name() == "death"))
}

#[track_caller]
fn wait_for_failure(game: &mut SdkGame) -> String {
    game.wait_for("a refusal", |event| match event {
        Event::Failed { cause } => Some(cause.clone()),
        _ => None,
    })
}

#[test]
fn hit_lands_once_and_loot_is_paid_once_through_a_cut_a_lost_gateway_and_a_restart() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let second = cluster.env.gateway().ready();
    let (relay, last) = (Relay::to(cluster.gateway.address("--grpc")), cluster.gateway.address("--grpc"));
    let mut game = SdkGame::connect("game", &[&relay.address, &second.address("--grpc"), &last]);
    let mut observer = SdkGame::connect("observer", &[&last]);
    enter(&mut game);
    let wolf = wait_for_wolf(&mut game);

    // The hit takes effect, but its outcome is lost with the stream. The second gateway is sent the hit again.
    relay.mute_server();
    let hit = strike(&mut game, wolf, 10.0);
    game.server.flush();
    wait_for("the hit to land", || observer.health_of(wolf), |&health| health < 40.0);
    drop((relay, observer));
    assert_eq!(game.outcome_of(hit).result(), outcome::Result::Applied);
    assert_eq!((game.count("connected"), game.count("outcome")), (2, 1));
    assert_eq!(game.health_of(wolf), 30.0);

    // The player was set only once, longer ago than a lease lasts.
    game.play_for(6);
    game.events.clear();
    game.wait_for("an attack", |event| (event.name() == "attack").then_some(()));

    // The unacknowledged death is repeated, also through the next gateway, and is delivered once.
    strike(&mut game, wolf, 30.0);
    let key = wait_for_death(&mut game);
    second.signal(Signal::KILL);
    game.wait_for("the next gateway", |event| (event.name() == "connected").then_some(()));
    game.play_for(2);
    assert_eq!(game.count("death"), 1);

    // A game that stops before it acknowledges is given the same key after its restart.
    drop(game);
    let mut game = SdkGame::connect("game", &[&last]);
    enter(&mut game);
    assert_eq!(wait_for_death(&mut game), key);
    game.server.acknowledge(key);
    wait_until("the region to stop repeating the death", || {
        game.play_for(1);
        let mut newcomer = SdkGame::connect("newcomer", &[&last]);
        newcomer.play_for(2);
        newcomer.count("death") == 0
    });
    assert_eq!(game.count("death"), 1);
}

#[test]
fn client_joins_with_a_signed_ticket_and_its_player_can_be_removed_and_set_again() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let mut game = SdkGame::connect("game", &[&cluster.gateway.address("--grpc")]);
    let ticket = Ticket { player: PLAYER, name: "Ada".to_owned(), ..Ticket::default() };
    let client = cluster.gateway.join(&ticket.sign(&secret().key(Role::Ticket)).unwrap()).unwrap();
    client.set_input(throng_client::Input { buttons: 4, ..Default::default() }).unwrap();
    game.wait_until("the input", |server| server.input(PLAYER).is_some_and(|input| input.buttons == 4));
    let joined = Event::Joined { player: PLAYER, name: "Ada".to_owned(), spectator: false, is_repeat: false };
    assert!(game.events.contains(&joined));

    enter(&mut game);
    let wolf = wait_for_wolf(&mut game);
    game.server.remove_player(PLAYER);
    game.wait_for("the wolf to leave the table", |event| match event {
        Event::Nearby(nearby) => nearby.left.contains(&wolf.npc).then_some(()),
        _ => None,
    });
    enter(&mut game);
    assert_eq!((game.server.nearby(PLAYER).count(), wait_for_wolf(&mut game)), (0, wolf));

    let first_map = game.server.welcome().unwrap().maps[0].clone();
    for (name, heading) in [(first_map.name.clone(), Some(first_map)), ("nowhere".to_owned(), None)] {
        game.server.request_map(GetMapRequest { name: name.clone(), ..Default::default() }).unwrap();
        let map = game.wait_for("a map", |event| match event {
            Event::Map { name: answered, map } if *answered == name => Some(map.clone()),
            _ => None,
        });
        assert_eq!(map.ok().and_then(|map| map.heading), heading);
    }
}

#[test]
fn wrong_key_and_taken_name_are_final() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let gateway = cluster.gateway.address("--grpc");
    let config = Config { key: secret().key(Role::Admin), ..SdkGame::config("game", &[&gateway]) };
    assert_mentions(&wait_for_failure(&mut SdkGame::start(config)), &[&gateway, "game key"]);

    let (mut first, _rival) = (SdkGame::connect("game", &[&gateway]), SdkGame::connect("game", &[&gateway]));
    assert_mentions(&wait_for_failure(&mut first), &["another game server"]);
    assert_eq!((first.server.poll_event(), first.server.is_connected()), (None, false));
}

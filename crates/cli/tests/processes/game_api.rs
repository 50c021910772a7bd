//! Game servers over real gRPC.

use throng_cluster::Role;
use throng_proto::game::error::{Code, Item};
use throng_proto::game::{ClientMessage, Damage, Hello, PlayRequest, Player, outcome};
use throng_wire::MAX_GAME_MESSAGE_BYTES;

use crate::harness::worlds::{DEN, MEADOW};
use crate::harness::{Cluster, Game, TestEnv, assert_mentions, secret, start};

#[test]
fn game_api_takes_the_game_key_and_no_other() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let open = |key: Option<&str>| {
        Game::open(&cluster.gateway, key, Hello { name: "test".into(), nearby_m: 0.0, ..Default::default() })
    };
    let other_roles = [Role::Cluster, Role::Admin, Role::Ticket].map(|role| secret().key(role));
    for key in other_roles.iter().map(|key| Some(&**key)).chain([None]) {
        let refusal = open(key).err().expect("it is refused");
        assert_eq!(refusal.code(), tonic::Code::Unauthenticated);
        assert_mentions(refusal.message(), &["game key"]);
    }
    assert!(open(Some(start("key game").exits_with(0).stdout().trim())).is_ok());
}

#[test]
fn bad_hello_ends_the_stream_with_the_reason() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let refusal =
        Game::open(&cluster.gateway, Some(&secret().key(Role::Game)), Hello::default()).err().unwrap();
    assert_eq!(refusal.code(), tonic::Code::InvalidArgument);
    assert_mentions(refusal.message(), &["Hello.name"]);
}

#[test]
fn bad_items_get_typed_errors_and_the_rest_of_the_batch_applies() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let observer = Game::observer(&cluster.gateway, "surveyor");
    let sheep = *observer
        .wait_for_received("a sheep", |received| !received.npcs.is_empty())
        .npcs
        .keys()
        .next()
        .unwrap();
    let game = Game::connect(&cluster.gateway, "test", 100.0);
    game.send(PlayRequest {
        players: vec![
            Game::player(1, f32::NAN, 10.0),
            Game::player(2, 5000.0, 10.0),
            Player { health_lost: 2.0, ..Game::player(3, 10.0, 10.0) },
            Game::player(4, 200.0, 200.0),
        ],
        damage: vec![
            Game::damage(1, sheep, -5.0),
            Damage { target: None, ..Game::damage(2, sheep, 5.0) },
            Game::damage(3, sheep, 2e6),
        ],
        messages: vec![ClientMessage { player: 5, payload: vec![0; MAX_GAME_MESSAGE_BYTES + 1] }],
        ..Default::default()
    });

    let received =
        game.wait_for_received("the good player's surroundings, and the good blow's effects", |received| {
            !received.npcs.is_empty() && !received.all.outcomes.is_empty() && !received.all.deaths.is_empty()
        });
    let errors: Vec<_> =
        received.all.errors.iter().map(|error| (error.item.unwrap(), error.code())).collect();
    let expected = [
        (Item::Player(1), Code::NotANumber),
        (Item::Player(2), Code::OutsideWorld),
        (Item::Player(3), Code::Invalid),
        (Item::Command(1), Code::Invalid),
        (Item::Command(2), Code::Invalid),
        (Item::Player(5), Code::Invalid),
    ];
    assert_eq!(errors, expected);
    let outcomes: Vec<_> =
        received.all.outcomes.iter().map(|outcome| (outcome.command, outcome.result())).collect();
    assert_eq!(outcomes, [(3, outcome::Result::Applied)]);
    assert_eq!(received.all.deaths[0].key(), (sheep, 1));
}

#[test]
fn game_server_hears_of_attacks_on_its_player() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let game = Game::connect(&cluster.gateway, "test", 0.0);
    game.keep_reporting(vec![Game::player(7, 20.0, 20.0)]);
    let attack = game
        .wait_for_received("an attack", |received| !received.all.attacks.is_empty())
        .all
        .attacks
        .remove(0);
    assert_eq!((attack.player, &*attack.archetype, attack.damage), (7, "wolf", 5.0));
}

//! The basics of the game API: nearby NPCs, deaths, commands, errors and clients.

use game::client_event::Event as ClientEvent;
use throng_wire::Input;

use crate::harness::*;

fn one_wolf() -> String {
    format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ wander: 0m, sight: 0m }} }}\nspawners: [{{ archetype: wolf, area: [200, 200], respawn: 20s }}]"
    )
}

#[test]
fn game_server_hears_of_npcs_as_they_come_near_change_and_leave() {
    let mut test = TestGame::new(&one_wolf());
    let wolf = test.ids()[0];
    test.place(1, at(170.0, 200.0));
    test.seconds(2);
    assert_eq!(test.received(|response| &response.nearby), []);
    test.place(1, at(195.0, 200.0));
    test.seconds(1);
    let near = test.received(|response| &response.nearby).remove(0);
    let npc = &near.npcs[0];
    assert_eq!(
        (near.player, npc.id, npc.archetype.as_str(), npc.health, npc.position.unwrap().x),
        (1, wolf.0, "wolf", 1.0, 200.0)
    );

    test.hit(0, wolf, 1, 25.0);
    test.seconds(1);
    assert_eq!(test.received(|response| &response.nearby).pop().unwrap().npcs[0].health, 0.75);
    test.place(1, at(170.0, 200.0));
    test.seconds(2);
    assert_eq!(test.received(|response| &response.nearby).pop().unwrap().left, [wolf.0]);
}

#[test]
fn death_is_repeated_until_acknowledged_even_if_the_game_server_was_away_and_the_node_died() {
    let mut test = TestGame::new(&one_wolf());
    let wolf = test.ids()[0];
    test.hit(5, wolf, 1, 100.0);
    let old = test.game;
    test.close_game(old);
    test.run_for(SECOND_US);
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.run_for(90 * SECOND_US);

    test.game = test.open_game(0);
    test.send_hello();
    test.seconds(3);
    let deaths = test.received(|response| &response.deaths);
    assert!(deaths.len() >= 2 && deaths.iter().all(|death| *death == deaths[0]));
    assert_eq!((deaths[0].id, deaths[0].killer), (Some(Life { npc: wolf.0, life: 1 }), 5));

    test.send(PlayRequest { acknowledged_deaths: vec![deaths[0].id.unwrap()], ..Default::default() });
    test.seconds(1);
    test.clear_responses();
    test.cluster.start_node("fresh");
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.seconds(10);
    assert_eq!(test.received(|response| &response.deaths), []);
}

#[test]
fn command_names_a_life_and_takes_effect_once() {
    let mut test = TestGame::new(&one_wolf());
    let wolf = test.ids()[0];
    test.place(1, at(150.0, 200.0));
    let (target, issued_tick) = (Some(Life { npc: wolf.0, life: 1 }), test.cluster.now().0);
    for _ in 0..3 {
        let damage = vec![game::Damage {
            command: 99,
            target,
            amount: 30.0,
            attacker: 0,
            issued_tick,
            ..Default::default()
        }];
        test.send(PlayRequest { damage, ..Default::default() });
        test.seconds(1);
    }
    assert_eq!(test.npc(wolf).health, 70.0);

    let commands =
        [test.hit(0, wolf, 1, 70.0), test.hit(0, wolf, 1, 70.0), test.hit(0, NpcId(12_345), 1, 1.0)];
    test.seconds(21);
    let late = test.hit(0, wolf, 1, 70.0);
    test.seconds(1);
    use outcome::Result::*;
    assert_eq!(
        [commands[0], commands[1], commands[2], late].map(|command| test.outcome(command).unwrap()),
        [Applied, StaleLife, Expired, StaleLife]
    );
    assert_eq!((test.npc(wolf).life, test.npc(wolf).health), (2, 100.0));
}

#[test]
fn bad_item_gets_its_own_error_and_the_rest_of_its_batch_applies() {
    let mut test = TestGame::new(&one_wolf());
    let target = Some(Life { npc: test.ids()[0].0, life: 1 });
    let player = |id, x| game::Player {
        id,
        position: Some(game::Vector { x, y: 200.0, z: 0.0 }),
        ..Default::default()
    };
    let damage = |command, amount| game::Damage { command, target, amount, ..Default::default() };
    test.send(PlayRequest {
        players: vec![player(1, f32::NAN), player(2, 5000.0), player(3, 195.0)],
        damage: vec![damage(1, f32::NAN), damage(2, -1.0), damage(3, 10.0)],
        ..Default::default()
    });
    test.seconds(1);
    use game::error::{Code::*, Item::*};
    let errors: Vec<_> = test
        .received(|response| &response.errors)
        .iter()
        .map(|error| (error.item.unwrap(), error.code()))
        .collect();
    assert_eq!(
        errors,
        [(Player(1), NotANumber), (Player(2), OutsideWorld), (Command(1), NotANumber), (Command(2), Invalid)]
    );
    assert_eq!(
        (test.outcome(3), test.received(|response| &response.nearby)[0].player),
        (Some(outcome::Result::Applied), 3)
    );
}

#[test]
fn game_server_on_one_gateway_serves_a_client_on_another() {
    let mut test = TestGame::with(&one_wolf(), ClusterOptions { gateways: 2, ..Default::default() });
    test.seconds(2);
    let ticket = test.cluster.ticket(PlayerId(1), |ticket| ticket.name = "<b>Ada</b>".to_owned());
    let client = test.connect(1, &ticket);
    test.place(1, at(150.0, 200.0));
    test.seconds(1);
    test.session(client)
        .set_input(Input { movement: [127, -128], buttons: 2, target: None, payload: vec![7] })
        .unwrap();
    test.send(PlayRequest {
        messages: vec![game::ClientMessage { player: 1, payload: b"hello".to_vec() }],
        ..Default::default()
    });
    test.seconds(1);
    assert_eq!(test.view_differences(client, 1), [""; 0]);
    assert!(
        test.npcs_in_view(client) == 1
            && test.take_events(client).contains(&Event::Message(b"hello".to_vec()))
    );
    test.disconnect(client);
    test.seconds(1);
    let events: Vec<_> =
        test.received(|response| &response.clients).into_iter().map(|event| event.event.unwrap()).collect();
    let ClientEvent::Input(game::Input { view_delay_s, .. }) = events[1] else { panic!("{events:?}") };
    assert!((0.16..0.2).contains(&view_delay_s), "{view_delay_s}");
    assert_eq!(
        events,
        [
            ClientEvent::Joined(game::Joined { name: "<b>Ada</b>".to_owned(), spectator: false }),
            ClientEvent::Input(game::Input {
                move_x: 1.0,
                move_y: -1.0,
                buttons: 2,
                target: 0,
                payload: vec![7],
                view_delay_s
            }),
            ClientEvent::Left(game::Left {}),
        ]
    );
}

#[test]
fn player_goes_when_its_game_server_falls_silent() {
    let mut test = TestGame::new(&one_wolf().replace("sight: 0m", "sight: 30m"));
    let watcher = test.join(2, at(100.0, 200.0));
    test.place(1, at(201.0, 200.0));
    test.seconds(3);
    test.scripted_players.remove(&1);
    test.seconds(7);
    test.clear_responses();
    test.seconds(3);
    assert_eq!(test.received(|response| &response.attacks), []);
    assert!(test.session(watcher).view().get(EntityId::Player(PlayerId(1))).is_none());
    assert_eq!(test.npc(test.ids()[0]).target(), None);
}

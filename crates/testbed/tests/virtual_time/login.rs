//! Tickets, logins, idle clients, invalid packets and spectators.

use throng_gateway::Rejection;
use throng_wire::{Acks, CloseCode, Input, InputPacket};

use crate::harness::*;

fn empty_world(gateways: usize) -> TestGame {
    TestGame::with(TWO_REGIONS, ClusterOptions { gateways, ..Default::default() })
}

fn refusal(test: &mut TestGame, gateway: usize, ticket: &str) -> String {
    let client = test.connect(gateway, ticket);
    test.tick();
    let (code, reason) = test.closed(client).expect("it is refused").clone();
    assert_eq!(code, CloseCode::BadTicket);
    reason
}

#[test]
fn bad_ticket_is_refused_with_its_reason() {
    let mut test = empty_world(1);
    let (good, expired) = (
        test.cluster.ticket(PlayerId(1), |_| {}),
        test.cluster.ticket(PlayerId(1), |ticket| ticket.expires_at_s -= 100),
    );
    let other = test.cluster.ticket(PlayerId(2), |_| {});
    let forged = format!("{}.{}", good.rsplit_once('.').unwrap().0, other.rsplit_once('.').unwrap().1);
    assert!(refusal(&mut test, 0, "let me in").contains("malformed"));
    assert!(refusal(&mut test, 0, &forged).contains("signature"));
    assert!(refusal(&mut test, 0, &expired).contains("expired"));
}

#[test]
fn ticket_works_once_on_any_gateway() {
    let mut test = empty_world(2);
    test.seconds(2);
    let ticket = test.cluster.ticket(PlayerId(1), |_| {});
    let client = test.connect(0, &ticket);
    test.seconds(1);
    for gateway in [0, 1] {
        assert!(refusal(&mut test, gateway, &ticket).contains("already been used"));
    }
    assert_eq!(test.closed(client), None);
}

#[test]
fn second_login_replaces_the_first_and_the_game_server_sees_no_leave() {
    for gateway in [0, 1] {
        let mut test = empty_world(2);
        let first = test.join(1, at(100.0, 100.0));
        test.seconds(2);
        let ticket = test.cluster.ticket(PlayerId(1), |_| {});
        let second = test.connect(gateway, &ticket);
        test.seconds(10);
        assert_eq!((test.closed(first).unwrap().0, test.closed(second)), (CloseCode::Replaced, None));
        let events = test.received(|response| &response.clients);
        assert!(
            events.len() == 2
                && events
                    .iter()
                    .all(|event| matches!(event.event, Some(game::client_event::Event::Joined(_))))
        );
    }
}

#[test]
fn silent_client_holds_no_key_until_it_is_heard_again() {
    let mut test = empty_world(1);
    let client = test.join(1, at(100.0, 100.0));
    test.seconds(1);
    test.session(client).set_input(Input { movement: [127, 0], buttons: 1, ..Input::default() }).unwrap();
    let held = [0.0, 1.0, 0.0].map(|loss| {
        test.internet.loss = loss;
        test.seconds(5);
        test.received(|response| &response.clients).into_iter().rev().find_map(|it| match it.event {
            Some(game::client_event::Event::Input(input)) => Some((input.move_x, input.buttons)),
            _ => None,
        })
    });
    assert_eq!(held, [Some((1.0, 1)), Some((0.0, 0)), Some((1.0, 1))]);
}

#[test]
fn silent_client_is_dropped_after_thirty_seconds() {
    let mut test = empty_world(1);
    let client = test.join(1, at(100.0, 100.0));
    test.seconds(60);
    test.internet.loss = 1.0;
    let ticks = test.until("it is closed", |test| test.closed(client).is_some());
    assert!((290..=301).contains(&ticks), "{ticks}");
    assert_eq!(test.closed(client).unwrap().0, CloseCode::Idle);
    test.tick();
    assert!(matches!(
        test.received(|response| &response.clients).pop().unwrap().event,
        Some(game::client_event::Event::Left(_))
    ));
}

#[test]
fn malformed_oversized_and_replayed_packets_are_counted_and_dropped() {
    let mut test = empty_world(1);
    let client = test.join(1, at(100.0, 100.0));
    test.seconds(3);
    test.clear_responses();
    let input = Input { buttons: 1, ..Input::default() };
    let replayed =
        InputPacket { sequence: 1, acks: Acks::default(), input, render_delay_ms: None, ack_delay_ms: 0 }
            .encode();
    for bytes in [&[][..], &[9, 9, 9], &replayed[..10], &[2; 1025], &replayed] {
        test.send_datagram(client, bytes);
    }
    test.seconds(1);
    let rejected = test.cluster.with_gateway(0, |gateway, _| gateway.take_stats().rejected);
    assert_eq!(
        [Rejection::Malformed, Rejection::Oversized, Rejection::Replayed]
            .map(|reason| rejected[reason as usize]),
        [3, 1, 1]
    );
    assert_eq!(
        (test.closed(client).cloned(), test.received(|response| &response.clients)),
        (None, Vec::new())
    );
}

#[test]
fn players_see_themselves_and_each_other_but_no_spectator() {
    let yaml = "archetypes: { wolf: { wander: 0m } }\nspawners: [{ archetype: wolf, area: [200, 200] }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    let tickets = [(7, None), (8, Some(PlayerId(1)))].map(|(id, follow)| {
        test.cluster.ticket(PlayerId(id), |ticket| (ticket.spectator, ticket.follow) = (true, follow))
    });
    let [roaming, following] = tickets.map(|ticket| test.connect(0, &ticket));
    test.seconds(1);
    let (first, _second, far) =
        (test.join(1, at(100.0, 100.0)), test.join(2, at(120.0, 100.0)), test.join(3, at(900.0, 100.0)));
    test.place(7, at(201.0, 200.0));
    test.seconds(5);

    let (wolf, player) = (EntityId::Npc(test.ids()[0]), |id| EntityId::Player(PlayerId(id)));
    let mut view = |client| {
        test.session(client).view().entities().map(Entity::id).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(view(first), [wolf, player(1), player(2)].into());
    assert_eq!(view(following), view(first));
    assert_eq!(view(roaming), [wolf, player(1), player(2), player(7)].into());
    assert_eq!(view(far), [player(3)].into());
    assert_eq!(test.received(|response| &response.attacks), [], "the wolf ignores the spectator beside it");
}

#[test]
fn spectator_whose_player_has_gone_still_sees_others_come_and_go() {
    let mut test = empty_world(1);
    let ticket = test
        .cluster
        .ticket(PlayerId(8), |ticket| (ticket.spectator, ticket.follow) = (true, Some(PlayerId(1))));
    let spectator = test.connect(0, &ticket);
    test.place(1, at(100.0, 100.0));
    test.seconds(1);
    test.scripted_players.clear();
    test.seconds(6);
    test.place(2, at(110.0, 100.0));
    test.seconds(2);
    let seen: Vec<_> = test.session(spectator).view().entities().map(Entity::id).collect();
    assert_eq!(seen, [EntityId::Player(PlayerId(2))]);
}

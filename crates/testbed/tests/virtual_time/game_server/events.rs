//! The events that game servers receive about fights, phases and orders.

use std::collections::BTreeSet;

use game::event::{Kind as EventKind, order_ended};
use game::{Order, order};

use super::harness::*;

const LAIR: &str = "archetypes:
  hag:
    extends: std.boss
    health: 1000
    run: 10m/s
    leash: 200m
    attack: none
    abilities: { hex: { range: 20m, windup: 1s, cooldown: 2s, damage: 7 } }
    phases:
      - { name: wary }
      - { name: wild, below: 50%, enter: [{ signal: flood }] }
spawners: [{ archetype: hag, area: [480, 250], spread: 1m, respawn: never }]";

fn lair() -> (TestServers, NpcId) {
    let test = TestServers::with(
        &format!("{TWO_REGIONS}{LAIR}"),
        ClusterOptions { gateways: 2, ..Default::default() },
    );
    let hag = test.ids()[0];
    (test, hag)
}

fn label(event: &game::Event) -> String {
    match event.kind.as_ref().unwrap() {
        EventKind::AbilityStarted(ability) => format!("started {}", ability.name),
        EventKind::AbilityLanded(ability) => format!("landed {}", ability.name),
        EventKind::AbilityCancelled(ability) => format!("cancelled {}: {}", ability.name, ability.reason),
        EventKind::CombatEntered(_) => "entered".to_owned(),
        EventKind::CombatLeft(_) => "left".to_owned(),
        EventKind::Phase(name) => format!("phase {name}"),
        EventKind::Signal(name) => format!("signal {name}"),
        EventKind::OrderEnded(ended) => format!("{:?}", ended.result()),
        EventKind::ObstacleHit(_) | EventKind::ObstacleFell(_) => unreachable!("no obstacle is placed"),
    }
}

/// The stored events, which have ids, or the transient events if `stored` is false.
fn events(test: &mut TestServers, game: GameIndex, stored: bool) -> Vec<game::Event> {
    let mut events = test.received_by(game, |response| &response.events);
    events.retain(|event| (event.id != 0) == stored);
    events
}

fn acknowledge_and_expect_silence(test: &mut TestServers, events: &[game::Event]) {
    test.send(PlayRequest {
        acknowledged_events: events.iter().map(|event| event.id).collect(),
        ..Default::default()
    });
    test.seconds(1);
    test.clear_responses();
    test.crash_owner_of(0);
    test.seconds(8);
    assert!(test.received(|response| &response.events).iter().all(|event| event.id == 0));
}

#[test]
fn every_game_server_hears_each_step_of_a_fight_once_though_the_bus_repeats_them() {
    let (mut test, hag) = lair();
    let (other, own) = (test.game, test.connect_server(1, "own"));
    test.cluster.bus.repeat = 1.0;
    test.report(player(1, 470.0, 250.0));
    test.until("a second cast has begun", |test| events(test, own, false).len() >= 4);
    let interrupt = game::Control { kind: game::control::Kind::Interrupt.into(), ..Default::default() };
    test.apply(first_life(hag), Kind::Control(interrupt));
    test.player(1).health_lost = 1.0;
    test.seconds(15);

    let received = events(&mut test, own, false);
    let story = ["entered", "started hex", "landed hex", "started hex", "cancelled hex: interrupted", "left"];
    assert_eq!(received.iter().map(label).collect::<Vec<_>>(), story);
    assert_eq!(events(&mut test, other, false), received);
    assert!(received.iter().all(|event| event.npc == first_life(hag) && event.archetype == "hag"));
    let attacks = test.received(|response| &response.attacks);
    let attacks: Vec<_> =
        attacks.iter().map(|attack| (&*attack.ability, attack.damage, attack.tick)).collect();
    assert_eq!(attacks, [("hex", 7.0, received[2].tick)]);
    assert!(
        matches!(&received[1].kind, Some(EventKind::AbilityStarted(ability)) if ability.lands_tick == received[2].tick)
    );
}

#[test]
fn phase_and_signal_wait_under_the_same_ids_for_a_game_server_that_was_away_while_the_node_died() {
    let (mut test, hag) = lair();
    let bystander = test.game;
    let first = test.connect_server(1, "own");
    test.report(player(1, 470.0, 250.0));
    test.seconds(1);
    test.hit(1, hag, 1, 600.0);
    test.disconnect_server(first);
    test.seconds(1);
    let told =
        |events: &[game::Event]| events.iter().map(|event| (event.id, label(event))).collect::<BTreeSet<_>>();
    let before = told(&events(&mut test, bystander, true));
    test.crash_owner_of(0);
    test.seconds(120);

    let second = test.connect_server(1, "own");
    test.seconds(2);
    let received = events(&mut test, second, true);
    assert_eq!(told(&received), before);
    let labels: Vec<&str> =
        before.iter().map(|(_, label)| &**label).filter(|&label| label != "phase wary").collect();
    assert_eq!(labels, ["phase wild", "signal flood"]);
    acknowledge_and_expect_silence(&mut test, &received);
}

#[test]
fn each_order_ends_exactly_once_and_only_its_giver_hears_though_it_crosses_a_border_and_its_node_dies() {
    let (mut test, hag) = lair();
    let (other, own) = (test.game, test.connect_server(1, "own"));
    test.cluster.bus = BAD_BUS;
    let give = |test: &mut TestServers, kind, timeout_s| {
        test.apply(first_life(hag), Kind::Order(Order { kind: Some(kind), timeout_s })).command
    };
    let go_to = |x| order::Kind::GoTo(point(x, 250.0).unwrap());
    let replaced = give(&mut test, order::Kind::Stay(order::Stay {}), 0.0);
    let done = give(&mut test, go_to(600.0), 0.0);
    test.until("it has crossed", |test| test.find(hag).is_some_and(|(region, ..)| region.0 == 1));
    test.crash_owner_of(1);
    test.until("it is there", |test| events(test, own, true).iter().any(|event| label(event) == "Done"));
    let timed_out = give(&mut test, order::Kind::Stay(order::Stay {}), 1.0);
    test.seconds(3);
    let target_lost = give(&mut test, order::Kind::Follow(99), 0.0);
    test.seconds(6);
    let died = give(&mut test, order::Kind::Stay(order::Stay {}), 0.0);
    test.apply(first_life(hag), Kind::Despawn(game::Despawn {}));
    test.seconds(5);

    let received = events(&mut test, own, true);
    let ended = received.iter().filter_map(|event| match &event.kind {
        Some(EventKind::OrderEnded(ended)) => Some((ended.command, ended.result(), event.id)),
        _ => None,
    });
    let ended: Vec<_> =
        ended.collect::<BTreeSet<_>>().into_iter().map(|(command, result, _)| (command, result)).collect();
    use order_ended::Result::*;
    assert_eq!(
        ended,
        [(replaced, Replaced), (done, Done), (timed_out, TimedOut), (target_lost, TargetLost), (died, Died)]
    );
    assert_eq!(events(&mut test, other, true), []);
    test.cluster.bus = NetworkFaults::default();
    acknowledge_and_expect_silence(&mut test, &received);
}

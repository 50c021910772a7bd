//! What game servers hear of fights, phases and orders.

use std::collections::BTreeSet;

use game::event::{Kind as Told, order_ended};
use game::{Order, order};

use super::studio::*;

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

fn lair() -> (Studio, NpcId) {
    let studio =
        Studio::with(&format!("{TWO_REGIONS}{LAIR}"), ClusterOptions { gateways: 2, ..Default::default() });
    let hag = studio.ids()[0];
    (studio, hag)
}

fn label(event: &game::Event) -> String {
    match event.kind.as_ref().unwrap() {
        Told::AbilityStarted(ability) => format!("started {}", ability.name),
        Told::AbilityLanded(ability) => format!("landed {}", ability.name),
        Told::AbilityCancelled(ability) => format!("cancelled {}: {}", ability.name, ability.reason),
        Told::CombatEntered(_) => "entered".to_owned(),
        Told::CombatLeft(_) => "left".to_owned(),
        Told::Phase(name) => format!("phase {name}"),
        Told::Signal(name) => format!("signal {name}"),
        Told::OrderEnded(ended) => format!("{:?}", ended.result()),
    }
}

/// Those with ids, or else the rest.
fn events(studio: &mut Studio, game: GameIndex, stored: bool) -> Vec<game::Event> {
    let mut events = studio.heard_by(game, |response| &response.events);
    events.retain(|event| (event.id != 0) == stored);
    events
}

fn acknowledge_and_expect_silence(studio: &mut Studio, events: &[game::Event]) {
    studio.send(PlayRequest {
        acknowledged_events: events.iter().map(|event| event.id).collect(),
        ..Default::default()
    });
    studio.seconds(1);
    studio.forget_responses();
    studio.crash(0);
    studio.seconds(8);
    assert!(studio.heard(|response| &response.events).iter().all(|event| event.id == 0));
}

#[test]
fn every_game_server_hears_each_step_of_a_fight_once_though_the_bus_repeats_them() {
    let (mut studio, hag) = lair();
    let (other, own) = (studio.game, studio.open(1, "own"));
    studio.cluster.bus.repeat = 1.0;
    studio.report(player(1, 470.0, 250.0));
    studio.until("a second cast has begun", |studio| events(studio, own, false).len() >= 4);
    let interrupt = game::Control { kind: game::control::Kind::Interrupt.into(), ..Default::default() };
    studio.apply(first_life(hag), Kind::Control(interrupt));
    studio.player(1).health_lost = 1.0;
    studio.seconds(15);

    let heard = events(&mut studio, own, false);
    let story = ["entered", "started hex", "landed hex", "started hex", "cancelled hex: interrupted", "left"];
    assert_eq!(heard.iter().map(label).collect::<Vec<_>>(), story);
    assert_eq!(events(&mut studio, other, false), heard);
    assert!(heard.iter().all(|event| event.npc == first_life(hag) && event.archetype == "hag"));
    let attacks = studio.heard(|response| &response.attacks);
    let attacks: Vec<_> =
        attacks.iter().map(|attack| (&*attack.ability, attack.damage, attack.tick)).collect();
    assert_eq!(attacks, [("hex", 7.0, heard[2].tick)]);
    assert!(
        matches!(&heard[1].kind, Some(Told::AbilityStarted(ability)) if ability.lands_tick == heard[2].tick)
    );
}

#[test]
fn phase_and_signal_wait_under_the_same_ids_for_a_game_server_that_was_away_while_the_node_died() {
    let (mut studio, hag) = lair();
    let bystander = studio.game;
    let first = studio.open(1, "own");
    studio.report(player(1, 470.0, 250.0));
    studio.seconds(1);
    studio.hit(1, hag, 1, 600.0);
    studio.cut(first);
    studio.seconds(1);
    let told =
        |events: &[game::Event]| events.iter().map(|event| (event.id, label(event))).collect::<BTreeSet<_>>();
    let before = told(&events(&mut studio, bystander, true));
    studio.crash(0);
    studio.seconds(120);

    let second = studio.open(1, "own");
    studio.seconds(2);
    let heard = events(&mut studio, second, true);
    assert_eq!(told(&heard), before);
    let labels: Vec<&str> =
        before.iter().map(|(_, label)| &**label).filter(|&label| label != "phase wary").collect();
    assert_eq!(labels, ["phase wild", "signal flood"]);
    acknowledge_and_expect_silence(&mut studio, &heard);
}

#[test]
fn each_order_ends_exactly_once_and_only_its_giver_hears_though_it_crosses_a_border_and_its_node_dies() {
    let (mut studio, hag) = lair();
    let (other, own) = (studio.game, studio.open(1, "own"));
    studio.cluster.bus = BAD_BUS;
    let give = |studio: &mut Studio, kind, timeout_s| {
        studio.apply(first_life(hag), Kind::Order(Order { kind: Some(kind), timeout_s })).command
    };
    let go_to = |x| order::Kind::GoTo(point(x, 250.0).unwrap());
    let replaced = give(&mut studio, order::Kind::Stay(order::Stay {}), 0.0);
    let done = give(&mut studio, go_to(600.0), 0.0);
    studio.until("it has crossed", |studio| studio.find(hag).is_some_and(|(region, ..)| region.0 == 1));
    studio.crash(1);
    studio
        .until("it is there", |studio| events(studio, own, true).iter().any(|event| label(event) == "Done"));
    let timed_out = give(&mut studio, order::Kind::Stay(order::Stay {}), 1.0);
    studio.seconds(3);
    let target_lost = give(&mut studio, order::Kind::Follow(99), 0.0);
    studio.seconds(6);
    let died = give(&mut studio, order::Kind::Stay(order::Stay {}), 0.0);
    studio.apply(first_life(hag), Kind::Despawn(game::Despawn {}));
    studio.seconds(5);

    let heard = events(&mut studio, own, true);
    let ended = heard.iter().filter_map(|event| match &event.kind {
        Some(Told::OrderEnded(ended)) => Some((ended.command, ended.result(), event.id)),
        _ => None,
    });
    let ended: Vec<_> =
        ended.collect::<BTreeSet<_>>().into_iter().map(|(command, result, _)| (command, result)).collect();
    use order_ended::Result::*;
    assert_eq!(
        ended,
        [(replaced, Replaced), (done, Done), (timed_out, TimedOut), (target_lost, TargetLost), (died, Died)]
    );
    assert_eq!(events(&mut studio, other, true), []);
    studio.cluster.bus = Weather::default();
    acknowledge_and_expect_silence(&mut studio, &heard);
}

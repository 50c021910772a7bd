//! Commands to NPCs and to the world, and the external actions that NPCs request from a game server.

use std::collections::BTreeSet;

use game::command::Kind;
use game::fact::Value::{self, Flag, Number};
use game::refusal::Reason;
use outcome::Result::{Applied, Refused, StaleLife};

use crate::harness::*;

const BAD_BUS: NetworkFaults = NetworkFaults { loss: 0.2, repeat: 0.2, delay_us: 1000, jitter_us: 150_000 };

/// An NPC that crosses the border every few seconds and keeps requesting the action `ring`. `rung` counts the replies.
const BELLMAN: &str = "routes: { road: { waypoints: [[480, 250], [520, 250]] } }
archetypes:
  bellman:
    always_awake: true
    sight: 0m
    walk: 10m/s
    run: 10m/s
    variables: { rung: 0, mood: 0 }
    tree: { do: patrol }
    combat: { tree: { do: external, name: ring, timeout: 60s, add: { rung: 1 } } }
  statue: { walk: 0m/s, run: 0m/s }
  crier: { always_awake: true, sight: 0m }
spawners: [{ archetype: bellman, route: road }]";

/// One villager in each of four regions.
const VILLAGES: &str = "size: [2000m, 500m]
regions: { columns: 4, rows: 1 }
facts: { night: false, danger: 0 }
archetypes:
  villager:
    sight: 0m
    wander: 0m
    machine:
      initial: up
      death: dead
      states: { up: {}, abed: {}, dead: {} }
      transitions: [{ from: up, to: abed, when: world.night }, { from: abed, to: up, when: not world.night }]
spawners:
  - { name: a, archetype: villager, area: [250, 250] }
  - { name: b, archetype: villager, area: [750, 250] }
  - { name: c, archetype: villager, area: [1250, 250] }
  - { name: d, archetype: villager, area: [1750, 250] }";

pub fn facts(facts: &[(&str, Value)]) -> game::Facts {
    let fact = |&(name, value): &(&str, Value)| game::Fact { name: name.to_owned(), value: Some(value) };
    game::Facts { facts: facts.iter().map(fact).collect() }
}

/// Builds a command for an NPC's first life, or for the world if `npc` is `None`.
pub fn command(test: &TestGame, command: u64, npc: Option<NpcId>, kind: Kind) -> game::Command {
    let target = npc.map(|npc| Life { npc: npc.0, life: 1 });
    game::Command { command, target, issued_tick: test.cluster.now().0, kind: Some(kind) }
}

/// Sends a command, and waits for its outcome.
pub fn submit_and_wait(test: &mut TestGame, command: &game::Command) -> game::Outcome {
    let before = test.received(|response| &response.outcomes).len();
    test.send(PlayRequest { commands: vec![command.clone()], ..Default::default() });
    test.until("it is answered", |test| test.received(|response| &response.outcomes).len() > before);
    test.received(|response| &response.outcomes).remove(before)
}

fn variable(test: &mut TestGame, npc: NpcId, name: &str) -> String {
    test.until("it is in memory", |test| test.find(npc).is_some());
    let npc = test.npc(npc);
    let saved = npc.brain.as_ref().unwrap().save(npc.archetype(&test.cluster.world.rules));
    saved.variables.iter().find(|(known, _)| known == name).unwrap().1.to_string()
}

fn requests(test: &mut TestGame) -> BTreeSet<u64> {
    test.received(|response| &response.requests).iter().map(|request| request.request).collect()
}

fn replace_the_owner_of(test: &mut TestGame, region: u32, fresh: &str) {
    let owner = test.owner(region);
    test.cluster.start_node(fresh);
    test.cluster.kill_node(&owner);
}

/// Puts a player in each village, and returns each villager's state.
fn villager_states(test: &mut TestGame) -> Vec<String> {
    for (player, x) in (1..).zip([250.0, 750.0, 1250.0, 1750.0]) {
        test.place(player, at(x, 200.0));
    }
    test.seconds(10);
    test.ids().into_iter().map(|id| test.npc(id).state(&test.cluster.world.rules).name.clone()).collect()
}

#[test]
fn request_keeps_its_number_across_handoffs_and_a_takeover_for_a_game_server_that_comes_late() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = test.ids()[0];
    test.seconds(2);
    let (asked, old) = (requests(&mut test), test.game);
    test.close_game(old);
    test.run_for(10 * SECOND_US);
    test.until("it is in memory", |test| test.find(bellman).is_some());
    let (region, group, _) = test.find(bellman).unwrap();
    assert!(group.generation >= 2);
    replace_the_owner_of(&mut test, region.0, "fresh");
    test.run_for(10 * SECOND_US);

    test.game = test.open_game(0);
    test.send_hello();
    test.seconds(2);
    assert_eq!((asked.len(), requests(&mut test)), (1, asked));
    let request = test.received(|response| &response.requests).remove(0);
    assert_eq!(
        (request.npc, &*request.action, &*request.archetype),
        (Some(Life { npc: bellman.0, life: 1 }), "ring", "bellman")
    );
}

#[test]
fn each_reply_counts_once_across_handoffs_loss_and_a_node_kill() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = test.ids()[0];
    test.cluster.bus = BAD_BUS;
    let mut number = 0;
    for round in 0..20 {
        test.until("it asks again", |test| requests(test).len() > round);
        let reply =
            Kind::Reply(game::Reply { request: *requests(&mut test).last().unwrap(), succeeded: true });
        for attempt in 0..2 {
            if (round, attempt) == (10, 1) {
                test.until("it is in memory", |test| test.find(bellman).is_some());
                let region = test.find(bellman).unwrap().0;
                replace_the_owner_of(&mut test, region.0, "fresh");
            }
            number += 1;
            let command = command(&test, number, Some(bellman), reply.clone());
            assert_eq!(submit_and_wait(&mut test, &command).result(), Applied);
        }
    }
    test.seconds(3);
    assert_eq!((variable(&mut test, bellman, "rung"), requests(&mut test).len()), ("20".to_owned(), 21));
    assert!(test.find(bellman).unwrap().1.generation >= 2);
    assert_eq!(test.received(|response| &response.cancellations), []);
}

#[test]
fn death_cancels_a_request_and_a_late_reply_is_stale() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = test.ids()[0];
    test.until("it asks", |test| !requests(test).is_empty());
    let game::ActionRequest { npc, request, .. } = test.received(|response| &response.requests).remove(0);
    test.hit(0, bellman, 1, 100.0);
    test.seconds(2);
    assert_eq!(test.received(|response| &response.cancellations), [game::ActionCancelled { npc, request }]);
    test.clear_responses();
    let late = command(&test, 9, Some(bellman), Kind::Reply(game::Reply { request, succeeded: true }));
    assert_eq!(submit_and_wait(&mut test, &late).result(), StaleLife);
    test.seconds(2);
    assert!(requests(&mut test).is_empty());
}

#[test]
fn repeated_write_does_not_undo_a_later_one_after_a_handoff_and_a_node_kill() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = test.ids()[0];
    test.seconds(2);
    let [first, second] = [1, 2].map(|number| {
        command(&test, number, Some(bellman), Kind::WriteFacts(facts(&[("mood", Number(number as f32))])))
    });
    assert_eq!([&first, &second].map(|command| submit_and_wait(&mut test, command).result()), [Applied; 2]);
    test.until("it has crossed", |test| test.find(bellman).is_some_and(|(region, ..)| region.0 == 1));
    replace_the_owner_of(&mut test, 1, "fresh");
    assert_eq!(submit_and_wait(&mut test, &first).result(), Applied);
    assert_eq!(variable(&mut test, bellman, "mood"), "2");
}

#[test]
fn refused_command_says_why_and_changes_nothing() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = test.ids()[0];
    let write = |second| Kind::WriteFacts(facts(&[("mood", Number(5.0)), second]));
    let cases = [
        (Some(bellman), write(("moon", Flag(true))), Reason::UnknownFact, "moon"),
        (Some(bellman), write(("rung", Number(f32::NAN))), Reason::WrongType, "finite"),
        (Some(bellman), Kind::ChangeArchetype("bat".into()), Reason::UnknownArchetype, "bat"),
        (Some(bellman), Kind::ChangeArchetype("statue".into()), Reason::Immobile, "statue"),
        (None, Kind::WriteWorldFacts(facts(&[("night", Flag(true))])), Reason::UnknownFact, "night"),
    ];
    for (number, (npc, kind, reason, word)) in (1..).zip(cases) {
        let command = command(&test, number, npc, kind);
        let outcome = submit_and_wait(&mut test, &command);
        assert_eq!(outcome.result(), Refused);
        let refusal = outcome.refusal.unwrap();
        assert!(refusal.reason() == reason && refusal.message.contains(word), "{refusal:?}");
    }
    assert_eq!(variable(&mut test, bellman, "mood"), "0");
}

#[test]
fn malformed_command_is_an_error_at_the_gateway() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = Some(test.ids()[0]);
    let mood = ("mood", Number(1.0));
    let commands = vec![
        game::Command { command: 1, ..Default::default() },
        command(&test, 2, None, Kind::WriteFacts(facts(&[mood]))),
        command(&test, 3, bellman, Kind::WriteFacts(facts(&[]))),
        command(&test, 4, bellman, Kind::WriteFacts(facts(&[mood, ("MOOD", Number(2.0))]))),
        command(&test, 5, bellman, Kind::ChangeArchetype("x".repeat(65))),
        command(&test, 6, bellman, Kind::WriteWorldFacts(facts(&[mood]))),
    ];
    test.send(PlayRequest { commands, ..Default::default() });
    test.seconds(1);
    let items: Vec<_> =
        test.received(|response| &response.errors).iter().filter_map(|error| error.item).collect();
    assert_eq!(items, Vec::from_iter((1..=6).map(game::error::Item::Command)));
}

#[test]
fn change_of_archetype_survives_a_node_kill() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = test.ids()[0];
    let change = command(&test, 1, Some(bellman), Kind::ChangeArchetype("crier".into()));
    assert_eq!(submit_and_wait(&mut test, &change).result(), Applied);
    replace_the_owner_of(&mut test, 0, "fresh");
    test.until("it is back", |test| test.find(bellman).is_some());
    assert_eq!(test.npc(bellman).archetype(&test.cluster.world.rules).name, "crier");
}

#[test]
fn dormant_regions_store_a_world_fact_without_waking_and_it_outlives_every_node() {
    let mut test = TestGame::new(VILLAGES);
    for (number, night, state) in [(1, true, "abed"), (2, false, "up")] {
        test.scripted_players.clear();
        test.seconds(75);
        let records = |test: &TestGame| [0, 1, 2, 3].map(|region| test.cluster.logs.read(region).len());
        let before = records(&test);
        let write = command(&test, number, None, Kind::WriteWorldFacts(facts(&[("Night", Flag(night))])));
        assert_eq!(submit_and_wait(&mut test, &write).result(), Applied);
        test.seconds(3);
        assert_eq!(records(&test), before.map(|records| records + 1));
        assert!(test.cluster.status().regions.iter().all(|region| region.state() == RegionState::Dormant));

        if night {
            let owners = BTreeSet::from([0, 1, 2, 3].map(|region| test.owner(region)));
            owners.iter().for_each(|owner| test.cluster.kill_node(owner));
            test.cluster.start_node("fresh");
        }
        assert_eq!(villager_states(&mut test), [state; 4]);
    }
}

#[test]
fn world_facts_end_the_same_everywhere_whatever_their_order_and_whoever_missed_them() {
    let mut test = TestGame::new(VILLAGES);
    let write = |test: &TestGame, number, night| {
        command(test, number, None, Kind::WriteWorldFacts(facts(&[("night", Flag(night))])))
    };
    let earlier = write(&test, 2, false);
    test.tick();
    let later = write(&test, 1, true);
    // This node's regions are unowned while the writes spread.
    let owner = test.owner(3);
    test.cluster.kill_node(&owner);
    test.cluster.bus = BAD_BUS;
    assert_eq!([&later, &earlier].map(|command| submit_and_wait(&mut test, command).result()), [Applied; 2]);
    test.seconds(15);
    assert_eq!(villager_states(&mut test), ["abed"; 4]);
}

#[test]
fn node_that_never_got_a_write_to_the_world_learns_it_from_another() {
    let mut test = TestGame::new(VILLAGES);
    let dusk = command(&test, 1, None, Kind::WriteWorldFacts(facts(&[("night", Flag(true))])));
    let (holder, absent) = (test.owner(0), test.owner(3));
    assert_ne!(holder, absent);
    test.cluster.kill_node(&absent);
    assert_eq!(submit_and_wait(&mut test, &dusk).result(), Applied);
    test.cluster.start_node("fresh");
    test.until("it has a region", |test| (0..4).any(|region| test.owner(region) == "fresh"));
    assert_eq!(villager_states(&mut test), ["abed"; 4]);
}

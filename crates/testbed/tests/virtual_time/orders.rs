//! What a game server may tell NPCs and the world, and what NPCs ask of it.

use std::collections::BTreeSet;

use game::command::Kind;
use game::fact::Value::{self, Flag, Number};
use game::refusal::Reason;
use outcome::Result::{Applied, Refused, StaleLife};

use crate::harness::*;

const BAD_BUS: Weather = Weather { loss: 0.2, repeat: 0.2, delay_us: 1000, jitter_us: 150_000 };

/// It crosses the border every few seconds, and all the while has bells rung. `rung` counts them.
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

/// For an NPC's first life, or else for the world.
pub fn command(play: &Play, command: u64, npc: Option<NpcId>, kind: Kind) -> game::Command {
    let target = npc.map(|npc| Life { npc: npc.0, life: 1 });
    game::Command { command, target, issued_tick: play.cluster.now().0, kind: Some(kind) }
}

/// Sends a command, and waits for its outcome.
pub fn order(play: &mut Play, command: &game::Command) -> game::Outcome {
    let before = play.heard(|response| &response.outcomes).len();
    play.send(PlayRequest { commands: vec![command.clone()], ..Default::default() });
    play.until("it is answered", |play| play.heard(|response| &response.outcomes).len() > before);
    play.heard(|response| &response.outcomes).remove(before)
}

fn variable(play: &mut Play, npc: NpcId, name: &str) -> String {
    play.until("it is in memory", |play| play.find(npc).is_some());
    let npc = play.npc(npc);
    let saved = npc.memory.as_ref().unwrap().save(npc.archetype(&play.cluster.world.rules));
    saved.variables.iter().find(|(known, _)| known == name).unwrap().1.to_string()
}

fn requests(play: &mut Play) -> BTreeSet<u64> {
    play.heard(|response| &response.requests).iter().map(|request| request.request).collect()
}

fn replace_the_owner_of(play: &mut Play, region: u32, fresh: &str) {
    let owner = play.owner(region);
    play.cluster.start_node(fresh);
    play.cluster.kill_node(&owner);
}

/// Visits each village in turn, and says what its villager is doing.
fn tour(play: &mut Play) -> Vec<String> {
    for (player, x) in (1..).zip([250.0, 750.0, 1250.0, 1750.0]) {
        play.place(player, at(x, 200.0));
    }
    play.seconds(10);
    play.ids().into_iter().map(|id| play.npc(id).state(&play.cluster.world.rules).name.clone()).collect()
}

#[test]
fn request_keeps_its_number_across_handoffs_and_a_takeover_for_a_game_server_that_comes_late() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = play.ids()[0];
    play.seconds(2);
    let (asked, old) = (requests(&mut play), play.game);
    play.close_game(old);
    play.run_for(10 * SECOND_US);
    play.until("it is in memory", |play| play.find(bellman).is_some());
    let (region, group, _) = play.find(bellman).unwrap();
    assert!(group.generation >= 2);
    replace_the_owner_of(&mut play, region.0, "fresh");
    play.run_for(10 * SECOND_US);

    play.game = play.open_game(0);
    play.say_hello();
    play.seconds(2);
    assert_eq!((asked.len(), requests(&mut play)), (1, asked));
    let request = play.heard(|response| &response.requests).remove(0);
    assert_eq!(
        (request.npc, &*request.action, &*request.archetype),
        (Some(Life { npc: bellman.0, life: 1 }), "ring", "bellman")
    );
}

#[test]
fn each_reply_counts_once_across_handoffs_loss_and_a_node_kill() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = play.ids()[0];
    play.cluster.bus = BAD_BUS;
    let mut number = 0;
    for round in 0..20 {
        play.until("it asks again", |play| requests(play).len() > round);
        let reply =
            Kind::Reply(game::Reply { request: *requests(&mut play).last().unwrap(), succeeded: true });
        for attempt in 0..2 {
            if (round, attempt) == (10, 1) {
                play.until("it is in memory", |play| play.find(bellman).is_some());
                let region = play.find(bellman).unwrap().0;
                replace_the_owner_of(&mut play, region.0, "fresh");
            }
            number += 1;
            let command = command(&play, number, Some(bellman), reply.clone());
            assert_eq!(order(&mut play, &command).result(), Applied);
        }
    }
    play.seconds(3);
    assert_eq!((variable(&mut play, bellman, "rung"), requests(&mut play).len()), ("20".to_owned(), 21));
    assert!(play.find(bellman).unwrap().1.generation >= 2);
    assert_eq!(play.heard(|response| &response.cancellations), []);
}

#[test]
fn death_cancels_a_request_and_a_late_reply_is_stale() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = play.ids()[0];
    play.until("it asks", |play| !requests(play).is_empty());
    let game::ActionRequest { npc, request, .. } = play.heard(|response| &response.requests).remove(0);
    play.hit(0, bellman, 1, 100.0);
    play.seconds(2);
    assert_eq!(play.heard(|response| &response.cancellations), [game::ActionCancelled { npc, request }]);
    play.forget_responses();
    let late = command(&play, 9, Some(bellman), Kind::Reply(game::Reply { request, succeeded: true }));
    assert_eq!(order(&mut play, &late).result(), StaleLife);
    play.seconds(2);
    assert!(requests(&mut play).is_empty());
}

#[test]
fn repeated_write_does_not_undo_a_later_one_after_a_handoff_and_a_node_kill() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = play.ids()[0];
    play.seconds(2);
    let [first, second] = [1, 2].map(|number| {
        command(&play, number, Some(bellman), Kind::WriteFacts(facts(&[("mood", Number(number as f32))])))
    });
    assert_eq!([&first, &second].map(|command| order(&mut play, command).result()), [Applied; 2]);
    play.until("it has crossed", |play| play.find(bellman).is_some_and(|(region, ..)| region.0 == 1));
    replace_the_owner_of(&mut play, 1, "fresh");
    assert_eq!(order(&mut play, &first).result(), Applied);
    assert_eq!(variable(&mut play, bellman, "mood"), "2");
}

#[test]
fn refused_command_says_why_and_changes_nothing() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = play.ids()[0];
    let write = |second| Kind::WriteFacts(facts(&[("mood", Number(5.0)), second]));
    let cases = [
        (Some(bellman), write(("moon", Flag(true))), Reason::UnknownFact, "moon"),
        (Some(bellman), write(("rung", Number(f32::NAN))), Reason::WrongType, "finite"),
        (Some(bellman), Kind::ChangeArchetype("bat".into()), Reason::UnknownArchetype, "bat"),
        (Some(bellman), Kind::ChangeArchetype("statue".into()), Reason::Immobile, "statue"),
        (None, Kind::WriteWorldFacts(facts(&[("night", Flag(true))])), Reason::UnknownFact, "night"),
    ];
    for (number, (npc, kind, reason, word)) in (1..).zip(cases) {
        let command = command(&play, number, npc, kind);
        let outcome = order(&mut play, &command);
        assert_eq!(outcome.result(), Refused);
        let refusal = outcome.refusal.unwrap();
        assert!(refusal.reason() == reason && refusal.message.contains(word), "{refusal:?}");
    }
    assert_eq!(variable(&mut play, bellman, "mood"), "0");
}

#[test]
fn malformed_command_is_an_error_at_the_gateway() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = Some(play.ids()[0]);
    let mood = ("mood", Number(1.0));
    let commands = vec![
        game::Command { command: 1, ..Default::default() },
        command(&play, 2, None, Kind::WriteFacts(facts(&[mood]))),
        command(&play, 3, bellman, Kind::WriteFacts(facts(&[]))),
        command(&play, 4, bellman, Kind::WriteFacts(facts(&[mood, ("MOOD", Number(2.0))]))),
        command(&play, 5, bellman, Kind::ChangeArchetype("x".repeat(65))),
        command(&play, 6, bellman, Kind::WriteWorldFacts(facts(&[mood]))),
    ];
    play.send(PlayRequest { commands, ..Default::default() });
    play.seconds(1);
    let items: Vec<_> =
        play.heard(|response| &response.errors).iter().filter_map(|error| error.item).collect();
    assert_eq!(items, Vec::from_iter((1..=6).map(game::error::Item::Command)));
}

#[test]
fn change_of_archetype_survives_a_node_kill() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{BELLMAN}"));
    let bellman = play.ids()[0];
    let change = command(&play, 1, Some(bellman), Kind::ChangeArchetype("crier".into()));
    assert_eq!(order(&mut play, &change).result(), Applied);
    replace_the_owner_of(&mut play, 0, "fresh");
    play.until("it is back", |play| play.find(bellman).is_some());
    assert_eq!(play.npc(bellman).archetype(&play.cluster.world.rules).name, "crier");
}

#[test]
fn dormant_regions_store_a_world_fact_without_waking_and_it_outlives_every_node() {
    let mut play = Play::new(VILLAGES);
    for (number, night, state) in [(1, true, "abed"), (2, false, "up")] {
        play.puppets.clear();
        play.seconds(75);
        let records = |play: &Play| [0, 1, 2, 3].map(|region| play.cluster.logs.read(region).len());
        let before = records(&play);
        let write = command(&play, number, None, Kind::WriteWorldFacts(facts(&[("Night", Flag(night))])));
        assert_eq!(order(&mut play, &write).result(), Applied);
        play.seconds(3);
        assert_eq!(records(&play), before.map(|records| records + 1));
        assert!(play.cluster.status().regions.iter().all(|region| region.state() == RegionState::Dormant));

        if night {
            let owners = BTreeSet::from([0, 1, 2, 3].map(|region| play.owner(region)));
            owners.iter().for_each(|owner| play.cluster.kill_node(owner));
            play.cluster.start_node("fresh");
        }
        assert_eq!(tour(&mut play), [state; 4]);
    }
}

#[test]
fn world_facts_end_the_same_everywhere_whatever_their_order_and_whoever_missed_them() {
    let mut play = Play::new(VILLAGES);
    let write = |play: &Play, number, night| {
        command(play, number, None, Kind::WriteWorldFacts(facts(&[("night", Flag(night))])))
    };
    let earlier = write(&play, 2, false);
    play.tick();
    let later = write(&play, 1, true);
    // Its regions are with nobody while the writes go round.
    let owner = play.owner(3);
    play.cluster.kill_node(&owner);
    play.cluster.bus = BAD_BUS;
    assert_eq!([&later, &earlier].map(|command| order(&mut play, command).result()), [Applied; 2]);
    play.seconds(15);
    assert_eq!(tour(&mut play), ["abed"; 4]);
}

#[test]
fn node_that_never_got_a_write_to_the_world_learns_it_from_another() {
    let mut play = Play::new(VILLAGES);
    let dusk = command(&play, 1, None, Kind::WriteWorldFacts(facts(&[("night", Flag(true))])));
    let (holder, absent) = (play.owner(0), play.owner(3));
    assert_ne!(holder, absent);
    play.cluster.kill_node(&absent);
    assert_eq!(order(&mut play, &dusk).result(), Applied);
    play.cluster.start_node("fresh");
    play.until("it has a region", |play| (0..4).any(|region| play.owner(region) == "fresh"));
    assert_eq!(tour(&mut play), ["abed"; 4]);
}

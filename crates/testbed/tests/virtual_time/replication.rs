//! The brain state that clients receive, and clients' requests to replan.

use game::command::Kind;
use game::fact::Value::{Flag, Number, Player};
use throng_client::{Blackboard, Fact, FactValue};
use throng_gateway::{ConnectionId, Rejection};
use throng_spatial::Tick;
use throng_wire::ClientMessage;

use crate::harness::*;
use crate::orders::{command, facts, submit_and_wait};

/// A smith and a rock in the west, and another smith far out of their sight.
const FORGE: &str = "archetypes:
  smith:
    always_awake: true
    sight: 0m
    variables:
      secret: 0
      mood: { initial: 2, public: true }
      armed: { initial: false, public: true }
      patron: { initial: nobody, public: true }
    planner: { goals: { arm: { want: armed } }, actions: { forge: { do: stand, for: 1h, set: { armed: true } } } }
  rock: { sight: 0m, wander: 0m }
spawners:
  - { name: near, archetype: smith, area: [100, 250] }
  - { name: rock, archetype: rock, area: [110, 250] }
  - { name: far, archetype: smith, area: [900, 250] }";

fn forge() -> (TestGame, ClientIndex, [NpcId; 3]) {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{FORGE}"));
    let client = test.join(1, at(105.0, 240.0));
    test.seconds(2);
    let ids = test.ids().try_into().unwrap();
    (test, client, ids)
}

fn apply_command(test: &mut TestGame, number: u64, npc: NpcId, kind: Kind) {
    let command = command(test, number, Some(npc), kind);
    assert_eq!(submit_and_wait(test, &command).result(), outcome::Result::Applied);
}

fn blackboard(test: &mut TestGame, client: ClientIndex, npc: NpcId) -> Option<Blackboard> {
    test.entity_in_view(client, npc).unwrap().blackboard().cloned()
}

/// The end of the NPC's replan cooldown, which advances each time the NPC accepts a client's request.
fn replan_ready_at(test: &TestGame, npc: NpcId) -> Tick {
    let npc = test.npc(npc);
    npc.brain.as_ref().unwrap().save(npc.archetype(&test.cluster.world.rules)).replan_ready_at
}

/// Sends replan requests as the first client, bypassing the checks that a `Session` makes.
fn send_replans(test: &mut TestGame, npcs: &[NpcId]) {
    let bytes: Vec<u8> = npcs.iter().flat_map(|&npc| ClientMessage::Replan(npc).encode()).collect();
    test.cluster.with_gateway(0, |gateway, now_us| gateway.handle_stream(now_us, ConnectionId(0), &bytes));
    test.seconds(1);
}

#[test]
fn client_gets_the_plan_generation_and_the_public_facts_and_nothing_of_the_private() {
    let (mut test, client, [smith, rock, _]) = forge();
    assert_eq!(test.session(client).welcome().unwrap().facts, ["armed", "mood", "patron"]);
    let public = [(1, FactValue::Number(2.0)), (0, FactValue::Flag(false)), (2, FactValue::Player(None))];
    let expected =
        Blackboard { plan_generation: 1, facts: public.map(|(index, value)| Fact { index, value }).into() };
    assert_eq!(blackboard(&mut test, client, smith), Some(expected.clone()));
    assert_eq!(blackboard(&mut test, client, rock), None);

    test.take_events(client);
    apply_command(&mut test, 1, smith, Kind::WriteFacts(facts(&[("secret", Number(7.0))])));
    test.seconds(2);
    assert!(!test.take_events(client).contains(&Event::Changed(EntityId::Npc(smith))));
    assert_eq!(blackboard(&mut test, client, smith), Some(expected));
}

#[test]
fn player_late_joiner_and_spectator_all_settle_on_the_latest_facts_over_a_bad_link() {
    let (mut test, early, [smith, ..]) = forge();
    test.internet = BAD_INTERNET;
    for number in 1..=20 {
        let batch =
            [("mood", Number(number as f32)), ("patron", Player(number)), ("armed", Flag(number % 2 == 1))];
        apply_command(&mut test, number, smith, Kind::WriteFacts(facts(&batch)));
    }
    let late = test.join(2, at(100.0, 240.0));
    let ticket = test
        .cluster
        .ticket(PlayerId(3), |ticket| (ticket.spectator, ticket.follow) = (true, Some(PlayerId(1))));
    let spectator = test.connect(0, &ticket);
    test.seconds(5);

    let generation = test.npc(smith).replicated_state(&test.cluster.world.rules).blackboard.plan_generation;
    assert!(generation > 1);
    for client in [early, late, spectator] {
        let welcome = test.session(client).welcome().unwrap().clone();
        let seen = test.entity_in_view(client, smith).unwrap();
        assert_eq!(
            ["mood", "patron", "secret"].map(|name| seen.fact(&welcome, name)),
            [Some(FactValue::Number(20.0)), Some(FactValue::Player(Some(PlayerId(20)))), None]
        );
        assert_eq!(seen.blackboard().unwrap().plan_generation, generation);
        assert_eq!(welcome.actions[usize::from(seen.action().index)], "forge");
    }
}

#[test]
fn facts_come_and_go_with_the_archetype() {
    let (mut test, client, [smith, rock, _]) = forge();
    apply_command(&mut test, 1, smith, Kind::ChangeArchetype("rock".into()));
    apply_command(&mut test, 2, rock, Kind::ChangeArchetype("smith".into()));
    test.seconds(1);
    assert_eq!(blackboard(&mut test, client, smith), None);
    assert_eq!(blackboard(&mut test, client, rock).unwrap().facts.len(), 3);
}

#[test]
fn client_can_ask_only_an_npc_in_its_own_view_to_replan() {
    let (mut test, client, [near, _, far]) = forge();
    // A second client makes the far smith known to the gateway.
    test.join(2, at(900.0, 240.0));
    test.seconds(2);
    assert!(test.session(client).request_replan(near) && !test.session(client).request_replan(far));
    send_replans(&mut test, &[far]);
    assert!(replan_ready_at(&test, near) > Tick(0));
    assert_eq!((replan_ready_at(&test, far), test.closed(client)), (Tick(0), None));
}

#[test]
fn requests_to_replan_past_five_a_second_are_dropped() {
    let (mut test, _, [smith, rock, _]) = forge();
    send_replans(&mut test, &[rock, rock, rock, rock, rock, smith, smith]);
    let stats = test.cluster.with_gateway(0, |gateway, _| gateway.take_stats());
    assert_eq!(
        (stats.rejected[Rejection::RateLimited as usize], replan_ready_at(&test, smith)),
        (2, Tick(0))
    );
    send_replans(&mut test, &[smith]);
    assert!(replan_ready_at(&test, smith) > Tick(0));
}

//! What clients are told of brains, and the one thing that they may ask of them.

use game::command::Kind;
use game::fact::Value::{Flag, Number, Player};
use throng_client::{Blackboard, Fact, FactValue};
use throng_gateway::{ConnectionId, Rejection};
use throng_spatial::Tick;
use throng_wire::ClientMessage;

use crate::harness::*;
use crate::orders::{command, facts, order};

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

fn forge() -> (Play, ClientIndex, [NpcId; 3]) {
    let mut play = Play::new(&format!("{TWO_REGIONS}{FORGE}"));
    let client = play.join(1, at(105.0, 240.0));
    play.seconds(2);
    let ids = play.ids().try_into().unwrap();
    (play, client, ids)
}

fn tell(play: &mut Play, number: u64, npc: NpcId, kind: Kind) {
    let command = command(play, number, Some(npc), kind);
    assert_eq!(order(play, &command).result(), outcome::Result::Applied);
}

fn blackboard(play: &mut Play, client: ClientIndex, npc: NpcId) -> Option<Blackboard> {
    play.seen(client, npc).unwrap().blackboard().cloned()
}

/// It moves on each time that the NPC heeds a client.
fn replan_ready_at(play: &Play, npc: NpcId) -> Tick {
    let npc = play.npc(npc);
    npc.memory.as_ref().unwrap().save(npc.archetype(&play.cluster.world.rules)).replan_ready_at
}

/// As the first client, without the checks that a `Session` makes.
fn send_replans(play: &mut Play, npcs: &[NpcId]) {
    let bytes: Vec<u8> = npcs.iter().flat_map(|&npc| ClientMessage::Replan(npc).encode()).collect();
    play.cluster.with_gateway(0, |gateway, now_us| gateway.handle_stream(now_us, ConnectionId(0), &bytes));
    play.seconds(1);
}

#[test]
fn client_gets_the_plan_generation_and_the_public_facts_and_nothing_of_the_private() {
    let (mut play, client, [smith, rock, _]) = forge();
    assert_eq!(play.session(client).welcome().unwrap().facts, ["armed", "mood", "patron"]);
    let public = [(1, FactValue::Number(2.0)), (0, FactValue::Flag(false)), (2, FactValue::Player(None))];
    let expected =
        Blackboard { plan_generation: 1, facts: public.map(|(index, value)| Fact { index, value }).into() };
    assert_eq!(blackboard(&mut play, client, smith), Some(expected.clone()));
    assert_eq!(blackboard(&mut play, client, rock), None);

    play.take_events(client);
    tell(&mut play, 1, smith, Kind::WriteFacts(facts(&[("secret", Number(7.0))])));
    play.seconds(2);
    assert!(!play.take_events(client).contains(&Event::Changed(EntityId::Npc(smith))));
    assert_eq!(blackboard(&mut play, client, smith), Some(expected));
}

#[test]
fn player_late_joiner_and_spectator_all_settle_on_the_latest_facts_over_a_bad_link() {
    let (mut play, early, [smith, ..]) = forge();
    play.internet = BAD_INTERNET;
    for number in 1..=20 {
        let batch =
            [("mood", Number(number as f32)), ("patron", Player(number)), ("armed", Flag(number % 2 == 1))];
        tell(&mut play, number, smith, Kind::WriteFacts(facts(&batch)));
    }
    let late = play.join(2, at(100.0, 240.0));
    let ticket = play
        .cluster
        .ticket(PlayerId(3), |ticket| (ticket.spectator, ticket.follow) = (true, Some(PlayerId(1))));
    let spectator = play.connect(0, &ticket);
    play.seconds(5);

    let generation = play.npc(smith).appearance(&play.cluster.world.rules).plan_generation;
    assert!(generation > 1);
    for client in [early, late, spectator] {
        let welcome = play.session(client).welcome().unwrap().clone();
        let seen = play.seen(client, smith).unwrap();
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
    let (mut play, client, [smith, rock, _]) = forge();
    tell(&mut play, 1, smith, Kind::ChangeArchetype("rock".into()));
    tell(&mut play, 2, rock, Kind::ChangeArchetype("smith".into()));
    play.seconds(1);
    assert_eq!(blackboard(&mut play, client, smith), None);
    assert_eq!(blackboard(&mut play, client, rock).unwrap().facts.len(), 3);
}

#[test]
fn client_can_ask_only_an_npc_in_its_own_view_to_replan() {
    let (mut play, client, [near, _, far]) = forge();
    // The gateway knows of the far one, through another client.
    play.join(2, at(900.0, 240.0));
    play.seconds(2);
    assert!(play.session(client).request_replan(near) && !play.session(client).request_replan(far));
    send_replans(&mut play, &[far]);
    assert!(replan_ready_at(&play, near) > Tick(0));
    assert_eq!((replan_ready_at(&play, far), play.closed(client)), (Tick(0), None));
}

#[test]
fn requests_to_replan_past_five_a_second_are_dropped() {
    let (mut play, _, [smith, rock, _]) = forge();
    send_replans(&mut play, &[rock, rock, rock, rock, rock, smith, smith]);
    let stats = play.cluster.with_gateway(0, |gateway, _| gateway.take_stats());
    assert_eq!(
        (stats.rejected[Rejection::RateLimited as usize], replan_ready_at(&play, smith)),
        (2, Tick(0))
    );
    send_replans(&mut play, &[smith]);
    assert!(replan_ready_at(&play, smith) > Tick(0));
}

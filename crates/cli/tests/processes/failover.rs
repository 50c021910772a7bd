//! A node dies without warning.

use std::collections::BTreeSet;

use prost::Message;
use rustix::process::Signal;
use serde_json::Value;
use throng_client::{Client, EntityId, NpcId};
use throng_cluster::Backend;
use throng_proto::Address;
use throng_proto::bus::{Envelope, envelope::Body};
use throng_spatial::{Rect, RegionId, Vec2};
use throng_testbed::JumpMeter;
use tokio_stream::{StreamExt, StreamMap};

use crate::harness::worlds::{CROSSING, MEADOW, SHEEP};
use crate::harness::{Cluster, Game, TestEnv, block_on, sheep_states, sign, ticket, wait_for, wait_until};

/// Wanderers and caravans in four regions, all within one view. Every NPC soon takes a new segment.
const PASTURE: &str = "
size: 200m
regions: { columns: 2, rows: 2 }
view: 100m
routes: { road: { waypoints: [[94, 94], [106, 94], [106, 106], [94, 106]] } }
archetypes: { sheep: { sight: 0m, wander: 6m, settings: { idle_time: 500ms..1s } } }
spawners:
  - { name: flocks, archetype: sheep, area: { from: [30, 30], to: [170, 170] }, groups: 32, size: 5, spread: 10m }
  - { name: caravans, archetype: sheep, route: road, groups: 10, size: 4, spread: 4m }
";
const PASTURE_NPCS: usize = 200;

#[test]
fn killed_node_loses_no_npc_and_no_client() {
    let cluster = Cluster::start(TestEnv::exclusive(CROSSING), &["a", "b"]);
    let bots = cluster.bots(50);
    wait_for_handoffs_both_ways(&cluster, &cluster.wait_for_balance(&["a", "b"]));
    let counts_all = |status: &Value| status["npcs"] == 10_000 && status["clients"] == 50;
    wait_for("every NPC and bot to be counted", || cluster.status(), counts_all);

    cluster.nodes["a"].signal(Signal::KILL);
    cluster.wait_for_region_counts(&[("b", 16)]);
    let handoffs = || cluster.nodes["b"].metric("throng_handoff_seconds_count");
    let at_takeover = handoffs();
    wait_for("caravans to go on crossing", handoffs, |&count| count >= at_takeover + 20);

    wait_for("every NPC and bot to be counted", || cluster.status(), counts_all);
    assert!(cluster.coordinator.metric(r#"throng_region_moves_total{reason="failover"}"#) > 0);
    cluster.assert_each_npc_is_stored_once(10_000);
    let report = bots.assert_none_was_disconnected();
    assert!(report["mean_visible"].as_f64() > Some(50.0), "{report}");
    assert!(report["bytes_per_client_s"].as_f64() > Some(0.0), "{report}");
}

#[test]
fn client_sees_no_npc_jump_or_vanish_when_a_node_is_killed() {
    let cluster = Cluster::start(TestEnv::new(PASTURE), &["a", "b"]);
    let game = Game::connect(&cluster.gateway, "game", 0.0);
    game.keep_reporting(vec![Game::player(1, 100.0, 100.0)]);
    let mut client = cluster.gateway.join(&sign(&ticket(1))).unwrap();
    // Twice, so that every NPC has left the segment that the first checkpoint has.
    (0..2).for_each(|_| watch_until_every_npc_sets_off(&mut client, &mut JumpMeter::default()));

    let mut meter = JumpMeter::default();
    look(&mut client, &mut meter);
    cluster.nodes["a"].signal(Signal::KILL);
    // The dead node's NPCs can start a new segment only under their new owner.
    watch_until_every_npc_sets_off(&mut client, &mut meter);
    cluster.wait_for_region_counts(&[("b", 4)]);
    println!("{meter}");
    assert!(meter.is_within_limits() && meter.npc_count() == PASTURE_NPCS, "{meter}");
}

fn look(client: &mut Client, meter: &mut JumpMeter) {
    // Sample at the render time, so that the delays of a busy machine do not count as jumps.
    let time = client.render_time();
    meter.sample(&client.session(), time, Rect::around(Vec2::splat(100.0), 100.0), &[]);
}

fn watch_until_every_npc_sets_off(client: &mut Client, meter: &mut JumpMeter) {
    let (since, mut walkers) = (client.world_time().ticks(), BTreeSet::<NpcId>::new());
    wait_until("every NPC to set off", || {
        look(client, meter);
        for entity in client.view().entities() {
            let segment = entity.segment();
            if let EntityId::Npc(npc) = entity.id()
                && segment.start().0 as f64 > since + 1.0
                && segment.from() != segment.to()
            {
                walkers.insert(npc);
            }
        }
        walkers.len() == PASTURE_NPCS
    });
}

#[test]
fn node_that_wakes_from_a_pause_finds_itself_replaced_and_joins_again() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let (before, _second) = (sheep_states(&cluster), cluster.node("b"));
    cluster.wait_for_balance(&["a", "b"]);
    cluster.nodes["a"].signal(Signal::STOP);
    cluster.wait_for_region_counts(&[("b", 16)]);
    let under_the_new_owner = sheep_states(&cluster);
    assert_ne!(
        under_the_new_owner, before,
        "a census has to show a rewind, or other tests prove nothing by it"
    );

    cluster.nodes["a"].signal(Signal::CONT);
    cluster.wait_for_balance(&["a", "b"]);
    assert_eq!(sheep_states(&cluster), under_the_new_owner);
    cluster.assert_each_npc_is_stored_once(SHEEP);
}

/// Listens on the bus until each node has stored a group from the other. No metric shows which node a group came
/// from.
fn wait_for_handoffs_both_ways(env: &TestEnv, status: &Value) {
    let owner = |region: u32| status["placement"][region as usize]["node"].as_str().unwrap();
    block_on(async {
        let (bus, mut messages) =
            (Backend::existing_nats(&env.nats.url()).await.unwrap().bus, StreamMap::new());
        for region in 0..16 {
            messages
                .insert(region, bus.subscribe(&Address::Region(RegionId(region)).subject()).await.unwrap());
        }
        let mut receivers = BTreeSet::new();
        while receivers.len() < 2 {
            let envelope = Envelope::decode(messages.next().await.unwrap().1).unwrap();
            if let Some(Body::Accepted(accepted)) = envelope.body
                && owner(accepted.by) != owner(accepted.from)
            {
                receivers.insert(envelope.sender);
            }
        }
    });
}

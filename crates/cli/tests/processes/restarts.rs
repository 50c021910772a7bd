//! Each part of the cluster can be restarted without loss.

use std::collections::BTreeMap;

use rustix::process::Signal;
use throng_proto::game::Vector;

use crate::harness::worlds::{CROSSING, MEADOW, SHEEP};
use crate::harness::{Cluster, Game, TestEnv, sheep_states, wait_for};

/// Kills every tenth sheep, and returns the state of all the sheep.
fn kill_every_tenth_sheep(cluster: &Cluster) -> BTreeMap<u64, (Option<Vector>, bool)> {
    let doomed = (1..).zip(sheep_states(cluster).into_keys().step_by(10));
    let game = Game::observer(&cluster.gateway, "butcher");
    game.apply_damage(doomed.map(|(command, sheep)| Game::damage(command, sheep, 2e6)).collect());
    let flock = sheep_states(cluster);
    assert_eq!(flock.values().filter(|(_, lives)| !lives).count() as u64, SHEEP / 10);
    flock
}

#[test]
fn last_node_stores_its_regions_before_it_stops() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let before = kill_every_tenth_sheep(&cluster);
    cluster.nodes["a"].stop();
    wait_for("every region to be unowned", || cluster.status(), |status| status["regions_unowned"] == 16);

    let _next = cluster.node("a");
    assert_eq!(sheep_states(&cluster), before);
}

#[test]
fn whole_cluster_goes_down_and_comes_up_as_it_was() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a", "b"]);
    let before = kill_every_tenth_sheep(&cluster);
    let Cluster { gateway, nodes, coordinator, mut env } = cluster;
    // With the coordinator gone first, each node has to store its regions unasked.
    for service in [&coordinator, &gateway].into_iter().chain(nodes.values()) {
        service.stop();
    }
    env.nats.restart();

    let cluster = Cluster::start(env, &["c"]);
    assert_eq!(sheep_states(&cluster), before);
}

#[test]
fn coordinator_restart_moves_no_region_and_disconnects_nobody() {
    let mut cluster = Cluster::start(TestEnv::new(MEADOW), &["a", "b"]);
    let (bots, flock) = (cluster.bots(4), sheep_states(&cluster));
    let owners = |status: serde_json::Value| -> Vec<_> {
        let regions = status["placement"].as_array().unwrap().iter();
        regions.map(|region| (region["node"].clone(), region["epoch"].clone())).collect()
    };
    let before = owners(cluster.wait_for_balance(&["a", "b"]));
    cluster.coordinator.signal(Signal::KILL);
    for node in cluster.nodes.values() {
        wait_for("the node to miss its coordinator", || node.get("/readyz").0, |&status| status == 503);
    }
    let (&sheep, _) = flock.first_key_value().unwrap();
    Game::observer(&cluster.gateway, "test").apply_damage(vec![Game::damage(1, sheep, 1.0)]);

    cluster.coordinator = cluster.env.coordinator().ready();
    assert_eq!(owners(cluster.wait_for_balance(&["a", "b"])), before);
    wait_for(
        "all to be counted",
        || cluster.status(),
        |status| status["npcs"] == SHEEP && status["clients"] == 4,
    );
    assert_eq!(sheep_states(&cluster), flock);
    cluster.assert_each_npc_is_stored_once(SHEEP);
    bots.assert_none_was_disconnected();
}

#[test]
fn nats_restart_amid_handoffs_loses_no_npc_and_disconnects_nobody() {
    let mut cluster = Cluster::start(TestEnv::exclusive(CROSSING), &["a", "b"]);
    let bots = cluster.bots(10);
    let wait_for_handoffs = |cluster: &Cluster| {
        for node in cluster.nodes.values() {
            let finished = || node.metric("throng_handoff_seconds_count");
            let before = finished();
            wait_for("handoffs to finish", finished, |&count| count >= before + 5);
        }
    };
    wait_for_handoffs(&cluster);
    cluster.env.nats.stop();
    for node in cluster.nodes.values() {
        node.wait_for_output("waiting for NATS to come back");
        wait_for(
            "handoffs to pile up",
            || node.metric("throng_handoff_wait_seconds"),
            |&seconds| seconds >= 2,
        );
    }

    cluster.env.nats.restart();
    wait_for_handoffs(&cluster);
    let sent_bytes = || cluster.gateway.metric("throng_client_sent_bytes_total");
    let before = sent_bytes();
    wait_for("clients to be served", sent_bytes, |&bytes| bytes > before + 20_000);
    wait_for("every NPC to be counted", || cluster.status(), |status| status["npcs"] == 10_000);
    cluster.assert_each_npc_is_stored_once(10_000);
    assert!(cluster.nodes.values().all(|node| node.metric("throng_regions_lost_total") == 0));
    bots.assert_none_was_disconnected();
}

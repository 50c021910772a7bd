//! Of several coordinators one leads, and another takes over without the game noticing.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Cluster, Process, TestEnv, block_on, start, wait_for};

const LEADS: &str = "throng_coordinator_leader";

fn stands_by(coordinator: &Process) {
    wait_for(
        "it to stand by",
        || coordinator.get("/readyz"),
        |answer| *answer == (200, "standby\n".to_owned()),
    );
    assert_eq!([coordinator.metric(LEADS), coordinator.metric("throng_nodes")], [0, 0]);
}

fn leads(coordinator: &Process) {
    wait_for("it to lead", || coordinator.metric(LEADS), |&leads| leads == 1);
}

/// Each region's node and epoch, once both nodes have reported to the leader.
fn owners(env: &TestEnv) -> Vec<(Value, Value)> {
    let status = env.wait_for_balance(&["a", "b"]);
    let regions = status["placement"].as_array().unwrap().iter();
    regions.map(|region| (region["node"].clone(), region["epoch"].clone())).collect()
}

fn cluster_with_a_standby() -> (Cluster, Process) {
    let cluster = Cluster::start(TestEnv::new(MEADOW).with_standbys(1), &["a", "b"]);
    let standby = cluster.standby(0);
    stands_by(&standby);
    (cluster, standby)
}

#[test]
fn standby_replaces_a_killed_leader_and_then_handles_a_nodes_death() {
    let (cluster, standby) = cluster_with_a_standby();
    let (bots, before) = (cluster.bots(2), owners(&cluster));
    start(&format!("status --coordinator {}", standby.address("--grpc")))
        .fails_saying(&["it is a standby", "--coordinator"]);

    cluster.coordinator.signal(Signal::KILL);
    assert_eq!(cluster.status()["npcs"], SHEEP, "the first answer of the new leader");
    assert_eq!(owners(&cluster), before, "a command that is given during the election waits for its end");
    leads(&standby);
    wait_for("the gateway to report", || cluster.status(), |status| status["clients"] == 2);

    cluster.nodes["a"].signal(Signal::KILL);
    cluster.wait_for_region_counts(&[("b", 16)]);
    assert_eq!(standby.log().matches("taken for dead").count(), 1, "{}", standby.log());
    let _newcomer = cluster.node("c").ready();
    cluster.assert_each_npc_is_stored_once(SHEEP);
    bots.assert_none_was_disconnected();
}

#[test]
fn paused_leader_wakes_as_a_standby_and_undoes_nothing() {
    let (cluster, standby) = cluster_with_a_standby();
    let before = owners(&cluster);
    cluster.coordinator.signal(Signal::STOP);
    leads(&standby);
    assert_eq!(owners(&cluster), before);
    cluster.nodes["a"].signal(Signal::KILL);
    let after = cluster.wait_for_region_counts(&[("b", 16)]);

    cluster.coordinator.signal(Signal::CONT);
    stands_by(&cluster.coordinator);
    assert_eq!(cluster.nodes["b"].metric("throng_regions_lost_total"), 0);

    // The old leader's next term starts from the store, so equal epochs show that it wrote nothing stale there.
    standby.stop();
    leads(&cluster.coordinator);
    let epochs = |status: &Value| {
        Vec::from_iter(status["placement"].as_array().unwrap().iter().map(|region| region["epoch"].clone()))
    };
    assert_eq!(epochs(&cluster.wait_for_region_counts(&[("b", 16)])), epochs(&after));
    assert_eq!(cluster.coordinator.metric("throng_coordinator_terms_total"), 2);
    cluster.assert_each_npc_is_stored_once(SHEEP);
}

#[test]
fn nodes_leave_a_leader_that_is_cut_off_from_nats_and_cannot_know_that_it_was_replaced() {
    let env = TestEnv::new(MEADOW).with_standbys(1);
    let (nats, line) = relay(&env.nats.url());
    let old = env.coordinator_at(&env.coordinator_port, &nats).ready();
    let (new, _nodes) = (env.standby(0), [env.node("a"), env.node("b")]);
    stands_by(&new);
    let before = owners(&env);

    drop(line);
    leads(&new);
    wait_for("the nodes to leave the old leader", || old.metric("throng_nodes"), |&nodes| nodes == 0);
    assert_eq!(old.metric(LEADS), 1);
    assert_eq!(owners(&env), before);
    assert!(!new.log().contains("taken for dead"), "{}", new.log());
}

#[test]
fn outage_of_nats_that_outlasts_the_lease_moves_no_region() {
    let (mut cluster, standby) = cluster_with_a_standby();
    let before = owners(&cluster);
    cluster.env.nats.stop();
    standby.wait_for_output("waiting for JetStream");
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(owners(&cluster), before, "the leader answers meanwhile");

    cluster.env.nats.restart();
    for service in cluster.nodes.values().chain([&standby]) {
        wait_for("NATS to be back", || service.get("/readyz").0, |&status| status == 200);
    }
    assert_eq!(owners(&cluster), before);
}

/// Starts a TCP relay to a NATS server, and returns its URL. The relay works until the guard is dropped.
fn relay(url: &str) -> (String, DropGuard) {
    let (server, cut) = (url.trim_start_matches("nats://").to_owned(), CancellationToken::new());
    let guard = cut.clone().drop_guard();
    block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("nats://{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let server = server.clone();
                tokio::spawn(cut.clone().run_until_cancelled_owned(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await
                }));
            }
        });
        (url, guard)
    })
}

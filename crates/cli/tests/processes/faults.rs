//! Services hang or die while bots fight. `failover`, `restarts`, `reconnecting` and `storage` have the other faults.

use std::collections::BTreeMap;

use prost::Message;
use rustix::process::Signal;
use throng_cluster::{Backend, Store};
use throng_proto::log::Record;

use crate::harness::worlds::{WARREN, WARREN_NPCS};
use crate::harness::{Cluster, TestEnv, assert_mentions, block_on, wait_for};

/// Each record's region and epoch, by its sequence.
fn records(store: &dyn Store) -> BTreeMap<u64, (u32, u64)> {
    let entries = block_on(store.read_all()).unwrap().into_iter();
    entries.map(|entry| (entry.sequence, (entry.log, Record::decode(entry.record).unwrap().epoch))).collect()
}

#[test]
fn stale_node_that_resumes_adds_nothing_to_any_log() {
    let mut cluster = Cluster::start(TestEnv::new(WARREN), &["a", "b"]);
    let (bots, stale) = (cluster.bots(8), &cluster.nodes["a"]);
    cluster.wait_for_kills();
    let held = cluster.status()["nodes"][0]["regions"].as_u64().unwrap();
    let lost_before = stale.metric("throng_regions_lost_total");
    // Kill the coordinator first, or its notice that the node was replaced would be waiting in the node's socket.
    cluster.coordinator.signal(Signal::KILL);
    stale.signal(Signal::STOP);
    cluster.coordinator = cluster.env.coordinator();
    wait_for("a coordinator", || cluster.coordinator.get("/readyz").1, |answer| answer == "ready\n");
    cluster.wait_for_region_counts(&[("b", 4)]);
    cluster.wait_for_kills();

    // With the coordinator stopped, the stale node is not told that it was replaced, so only the logs' fencing can
    // stop it.
    cluster.coordinator.signal(Signal::STOP);
    let store = block_on(Backend::existing_nats(&cluster.nats_url())).unwrap().store;
    let before = records(&*store);
    let (end, epochs) = (*before.keys().last().unwrap(), BTreeMap::from_iter(before.into_values()));
    stale.signal(Signal::CONT);
    // Collect records on every poll, because checkpoints purge earlier records.
    let mut added = BTreeMap::new();
    let mut gather = || {
        let lost = stale.metric("throng_regions_lost_total") - lost_before;
        added.append(&mut records(&*store).split_off(&(end + 1)));
        (lost, added.len())
    };
    wait_for("it to give up its regions", &mut gather, |&(lost, added)| lost == held && added >= 40);
    assert_mentions(&stale.log(), &["another node has claimed its log"]);
    for (sequence, (region, epoch)) in added {
        assert_eq!(epoch, epochs[&region], "record {sequence}, of region {region}");
    }

    cluster.coordinator.signal(Signal::CONT);
    cluster.wait_for_balance(&["a", "b"]);
    cluster.wait_for_kills();
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
    bots.assert_none_was_disconnected();
}

#[test]
fn play_goes_on_while_the_coordinator_hangs_and_it_fails_over_once_it_wakes() {
    let cluster = Cluster::start(TestEnv::new(WARREN), &["a", "b"]);
    let bots = cluster.bots(8);
    cluster.coordinator.signal(Signal::STOP);
    for node in cluster.nodes.values() {
        wait_for("the node to miss its coordinator", || node.get("/readyz").0, |&status| status == 503);
    }
    cluster.wait_for_kills();

    cluster.nodes["a"].signal(Signal::KILL);
    cluster.coordinator.signal(Signal::CONT);
    cluster.wait_for_region_counts(&[("b", 4)]);
    cluster.wait_for_kills();
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
    bots.assert_none_was_disconnected();
}

#[test]
fn referee_that_hangs_or_dies_takes_no_client_and_no_npc_with_it() {
    let cluster = Cluster::start(TestEnv::new(WARREN), &["a", "b"]);
    let mut bots = cluster.bots(8);
    let is_missed = || {
        wait_for("it to be missed", || cluster.gateway.metric("throng_game_servers"), |&count| count == 0);
    };
    cluster.wait_for_kills();
    bots.referee.signal(Signal::STOP);
    is_missed();
    bots.referee.signal(Signal::CONT);
    cluster.wait_for_kills();

    bots.referee.signal(Signal::KILL);
    is_missed();
    bots.referee = cluster.referee();
    cluster.wait_for_kills();
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
    let kills = bots.assert_none_was_disconnected()["kills"].as_u64().unwrap();
    assert!((1..=cluster.count_dead()).contains(&kills), "the bots counted {kills} kills");
}

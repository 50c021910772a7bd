//! Nodes are added, drained and stopped with no effect on clients.

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Cluster, TestEnv, assert_mentions, sheep_states, wait_for};

fn moves(cluster: &Cluster, reason: &str) -> u64 {
    cluster.coordinator.metric(&format!("throng_region_moves_total{{reason={reason:?}}}"))
}

#[test]
fn new_node_takes_its_share_with_nothing_rewound() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let (bots, before) = (cluster.bots(4), sheep_states(&cluster));
    let _second = cluster.node("b");
    cluster.wait_for_balance(&["a", "b"]);
    let _third = cluster.node("c");
    cluster.wait_for_balance(&["a", "b", "c"]);

    assert_eq!(sheep_states(&cluster), before);
    assert_eq!(cluster.coordinator.metric("throng_nodes"), 3);
    assert!(moves(&cluster, "join") > 0);
    bots.assert_none_was_disconnected();
}

#[test]
fn drain_empties_a_node_but_never_the_last() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a", "b"]);
    let before = sheep_states(&cluster);
    cluster.admin("drain c").fails_saying(&[r#"no node is named "c""#, r#""a""#, r#""b""#]);

    assert_mentions(&cluster.admin("drain a").exits_with(0).stdout(), &["a holds no regions"]);
    let nodes = cluster.status()["nodes"].take();
    assert_eq!([&nodes[0]["regions"], &nodes[1]["regions"], &nodes[1]["npcs"]], [0, 16, SHEEP]);
    assert_eq!(nodes[0]["draining"], true);
    wait_for("the node to let go", || cluster.nodes["a"].metric("throng_npcs"), |&npcs| npcs == 0);
    assert_eq!(sheep_states(&cluster), before);

    cluster.admin("drain b").fails_saying(&["last node", "Start another first"]);
    cluster.nodes["a"].stop();
    assert_mentions(&cluster.coordinator.wait_for_output("a node has left"), &[r#""a""#]);
    cluster.wait_for_region_counts(&[("b", 16)]);
}

#[test]
fn sigterm_hands_regions_over_with_nobody_disconnected_and_nothing_rewound() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a", "b"]);
    let (bots, before) = (cluster.bots(4), sheep_states(&cluster));
    cluster.nodes["a"].stop();
    cluster.wait_for_region_counts(&[("b", 16)]);

    assert_eq!(sheep_states(&cluster), before);
    assert!(moves(&cluster, "drain") > 0);
    assert_eq!(moves(&cluster, "failover"), 0);
    cluster.assert_each_npc_is_stored_once(SHEEP);
    bots.assert_none_was_disconnected();
}

//! Nodes come and go by plan, and nobody notices.

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Cluster, Site, assert_mentions, census, wait_for};

fn moves(cluster: &Cluster, reason: &str) -> u64 {
    cluster.coordinator.metric(&format!("throng_region_moves_total{{reason={reason:?}}}"))
}

#[test]
fn new_node_takes_its_share_with_nothing_rewound() {
    let cluster = Cluster::start(Site::new(MEADOW), &["a"]);
    let (bots, before) = (cluster.bots(4), census(&cluster));
    let _second = cluster.node("b");
    cluster.spreads_over(&["a", "b"]);
    let _third = cluster.node("c");
    cluster.spreads_over(&["a", "b", "c"]);

    assert_eq!(census(&cluster), before);
    assert_eq!(cluster.coordinator.metric("throng_nodes"), 3);
    assert!(moves(&cluster, "join") > 0);
    bots.assert_none_was_disconnected();
}

#[test]
fn drain_empties_a_node_but_never_the_last() {
    let cluster = Cluster::start(Site::new(MEADOW), &["a", "b"]);
    let before = census(&cluster);
    cluster.admin("drain c").fails_saying(&[r#"no node is named "c""#, r#""a""#, r#""b""#]);

    assert_mentions(&cluster.admin("drain a").exits_with(0).stdout(), &["a holds no regions"]);
    let nodes = cluster.status()["nodes"].take();
    assert_eq!([&nodes[0]["regions"], &nodes[1]["regions"], &nodes[1]["npcs"]], [0, 16, SHEEP]);
    assert_eq!(nodes[0]["draining"], true);
    wait_for("the node to let go", || cluster.nodes["a"].metric("throng_npcs"), |&npcs| npcs == 0);
    assert_eq!(census(&cluster), before);

    cluster.admin("drain b").fails_saying(&["last node", "Start another first"]);
    cluster.nodes["a"].stop();
    assert_mentions(&cluster.coordinator.says("a node has left"), &[r#""a""#]);
    cluster.settles_on(&[("b", 16)]);
}

#[test]
fn sigterm_hands_regions_over_with_nobody_disconnected_and_nothing_rewound() {
    let cluster = Cluster::start(Site::new(MEADOW), &["a", "b"]);
    let (bots, before) = (cluster.bots(4), census(&cluster));
    cluster.nodes["a"].stop();
    cluster.settles_on(&[("b", 16)]);

    assert_eq!(census(&cluster), before);
    assert!(moves(&cluster, "drain") > 0);
    assert_eq!(moves(&cluster, "failover"), 0);
    cluster.assert_each_npc_is_stored_once(SHEEP);
    bots.assert_none_was_disconnected();
}

//! A node dies without warning.

use std::collections::BTreeSet;

use prost::Message;
use rustix::process::Signal;
use serde_json::Value;
use throng_cluster::Backend;
use throng_proto::Address;
use throng_proto::bus::{Envelope, envelope::Body};
use throng_spatial::RegionId;
use tokio_stream::{StreamExt, StreamMap};

use crate::harness::worlds::{CROSSING, MEADOW, SHEEP};
use crate::harness::{Cluster, Site, block_on, census, wait_for};

#[test]
fn killed_node_loses_no_npc_and_no_client() {
    let cluster = Cluster::start(Site::exclusive(CROSSING), &["a", "b"]);
    let bots = cluster.bots(50);
    wait_for_handoffs_both_ways(&cluster, &cluster.spreads_over(&["a", "b"]));
    let counts_all = |status: &Value| status["npcs"] == 10_000 && status["clients"] == 50;
    wait_for("every NPC and bot to be counted", || cluster.status(), counts_all);

    cluster.nodes["a"].signal(Signal::KILL);
    cluster.settles_on(&[("b", 16)]);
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
fn node_that_wakes_from_a_pause_finds_itself_replaced_and_joins_again() {
    let cluster = Cluster::start(Site::new(MEADOW), &["a"]);
    let (before, _second) = (census(&cluster), cluster.node("b"));
    cluster.spreads_over(&["a", "b"]);
    cluster.nodes["a"].signal(Signal::STOP);
    cluster.settles_on(&[("b", 16)]);
    let under_the_new_owner = census(&cluster);
    assert_ne!(
        under_the_new_owner, before,
        "a census has to show a rewind, or other tests prove nothing by it"
    );

    cluster.nodes["a"].signal(Signal::CONT);
    cluster.spreads_over(&["a", "b"]);
    assert_eq!(census(&cluster), under_the_new_owner);
    cluster.assert_each_npc_is_stored_once(SHEEP);
}

/// Listens on the bus until each node has stored a group from the other. No metric tells whose a group was.
fn wait_for_handoffs_both_ways(site: &Site, status: &Value) {
    let owner = |region: u32| status["placement"][region as usize]["node"].as_str().unwrap();
    block_on(async {
        let (bus, mut letters) =
            (Backend::existing_nats(&site.nats.url()).await.unwrap().bus, StreamMap::new());
        for region in 0..16 {
            letters
                .insert(region, bus.subscribe(&Address::Region(RegionId(region)).subject()).await.unwrap());
        }
        let mut receivers = BTreeSet::new();
        while receivers.len() < 2 {
            let envelope = Envelope::decode(letters.next().await.unwrap().1).unwrap();
            if let Some(Body::Accepted(accepted)) = envelope.body
                && owner(accepted.by) != owner(accepted.from)
            {
                receivers.insert(envelope.sender);
            }
        }
    });
}

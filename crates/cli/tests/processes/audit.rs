//! `throng audit` detects missing, doubled and damaged NPCs.

use prost::Message;
use throng_cluster::{Backend, Store};
use throng_proto::log::{Record, record::Kind};
use throng_region_node::encode_record;
use throng_spatial::RegionId;

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Cluster, TestEnv, block_on, start};

#[test]
fn audit_counts_the_missing_the_doubled_and_the_damaged() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let npcs_in = |region: usize| cluster.status()["placement"][region]["npcs"].as_u64().unwrap();
    let (overwritten, copied) = (npcs_in(0), npcs_in(1));
    assert!(overwritten > 0 && copied > 0);
    cluster.nodes["a"].stop();
    cluster.assert_each_npc_is_stored_once(SHEEP);

    let store = block_on(Backend::existing_nats(&cluster.nats.url())).unwrap().store;
    let ((sequence, last), (_, neighbours)) = (last_record(&*store, 0), last_record(&*store, 1));
    assert_eq!(neighbours.kind(), Kind::Checkpoint);
    let forged = Record { epoch: last.epoch, index: last.index + 1, ..neighbours };
    let sequence = block_on(store.append(0, sequence, encode_record(RegionId(0), forged))).unwrap();
    let audit = cluster.audit();
    audit.fails_saying(&["missing: ", "owned twice: "]);
    let counts = audit.json();
    assert_eq!(
        [&counts["npcs"], &counts["missing"], &counts["doubled"]],
        [SHEEP - overwritten, overwritten, copied]
    );

    block_on(store.append(0, sequence, b"not a record"[..].into())).unwrap();
    let audit = cluster.audit();
    audit.fails_saying(&["region 0", "cannot be decoded"]);
    assert_eq!([&audit.json()["damaged"], &audit.json()["missing"]], [1, overwritten]);
}

#[test]
fn audit_of_a_nats_with_no_cluster_says_so() {
    let env = TestEnv::new(MEADOW);
    let audit = start(&format!("audit --nats {}", env.nats.url()));
    audit.fails_saying(&[env.nats.url().trim_start_matches("nats://"), "holds no Throng cluster"]);
}

fn last_record(store: &dyn Store, region: u32) -> (u64, Record) {
    let entry = block_on(store.read(region)).unwrap().pop().unwrap();
    (entry.sequence, Record::decode(entry.record).unwrap())
}

//! NPCs spawned by commands, through takeovers, pushes and audits.

use prost::Message;
use throng_proto::log::{Changes, Record};

use crate::harness::*;

fn spawn(test: &mut TestGame, archetype: &str, lifetime_s: f32) -> Vec<Life> {
    let position = Some(at(250.0, 250.0).extend(0.0).into());
    let spawn =
        game::Spawn { archetype: archetype.to_owned(), position, size: 3, lifetime_s, ..Default::default() };
    test.apply(game::command::Kind::Spawn(spawn)).spawned
}

fn started(archetypes: &str) -> TestGame {
    let mut test = TestGame::with(
        &format!("{TWO_REGIONS}archetypes: {{ {archetypes} }}"),
        ClusterOptions { nodes: 2, ..Default::default() },
    );
    test.place(1, at(250.0, 150.0));
    test
}

#[test]
fn ids_are_not_given_twice_after_a_takeover_and_expired_npcs_leave_the_log() {
    let mut test = started("imp: {}");
    let first = spawn(&mut test, "imp", 0.0);
    test.kill_the_owner_of(0, "fresh");
    let second = spawn(&mut test, "imp", 2.0);
    assert!(second.iter().all(|life| !first.contains(life)));
    assert_eq!(test.cluster.audit().npcs, 6);
    test.until("the second three are gone", |test| test.cluster.audit().npcs == 3);
    assert!(test.cluster.audit().is_clean() && test.received(|response| &response.deaths).is_empty());
    test.until("the coordinator knows", |test| test.cluster.status().npcs == 3);
}

#[test]
fn the_audit_notices_a_spawned_group_that_no_log_holds() {
    let mut test = started("imp: {}");
    spawn(&mut test, "imp", 0.0);
    let mut entries = test.cluster.logs.read_all();
    for entry in &mut entries {
        let record = Record::decode(entry.record.clone()).unwrap();
        let changes = Changes { groups: Vec::new(), ..Changes::decode(record.body.clone()).unwrap() };
        entry.record = throng_region_node::encode_record(
            RegionId(entry.log),
            Record { body: changes.encode_to_vec().into(), ..record },
        );
    }
    let audit = throng_region_node::audit(&test.cluster.world, test.cluster.coordinator_state(), &entries);
    assert_eq!((audit.spawned_missing, audit.is_clean()), (3, false));
}

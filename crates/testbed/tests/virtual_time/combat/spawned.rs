use prost::Message;
use throng_proto::log::{Changes, Record};

use crate::harness::*;

fn spawn(play: &mut Play, archetype: &str, lifetime_s: f32) -> Vec<Life> {
    let position = Some(at(250.0, 250.0).extend(0.0).into());
    let spawn =
        game::Spawn { archetype: archetype.to_owned(), position, size: 3, lifetime_s, ..Default::default() };
    play.apply(game::command::Kind::Spawn(spawn)).spawned
}

fn started(archetypes: &str) -> Play {
    let mut play = Play::with(
        &format!("{TWO_REGIONS}archetypes: {{ {archetypes} }}"),
        ClusterOptions { nodes: 2, ..Default::default() },
    );
    play.place(1, at(250.0, 150.0));
    play
}

#[test]
fn ids_are_not_given_twice_after_a_takeover_and_expired_npcs_leave_the_log() {
    let mut play = started("imp: {}");
    let first = spawn(&mut play, "imp", 0.0);
    play.kill_the_owner_of(0, "fresh");
    let second = spawn(&mut play, "imp", 2.0);
    assert!(second.iter().all(|life| !first.contains(life)));
    assert_eq!(play.cluster.audit().npcs, 6);
    play.until("the second three are gone", |play| play.cluster.audit().npcs == 3);
    assert!(play.cluster.audit().is_clean() && play.heard(|response| &response.deaths).is_empty());
    play.until("the coordinator knows", |play| play.cluster.status().npcs == 3);
}

#[test]
fn spawned_npcs_whose_archetype_a_push_removes_go_quietly() {
    let mut play = started("imp: {}, ox: {}");
    spawn(&mut play, "imp", 0.0);
    play.cluster.push(world(&format!("{TWO_REGIONS}archetypes: {{ ox: {{}} }}"))).unwrap();
    play.until("they are gone", |play| play.cluster.audit().npcs == 0);
    assert!(play.cluster.audit().is_clean());
}

#[test]
fn the_audit_notices_a_spawned_group_that_no_log_holds() {
    let mut play = started("imp: {}");
    spawn(&mut play, "imp", 0.0);
    let mut entries = play.cluster.logs.read_all();
    for entry in &mut entries {
        let record = Record::decode(entry.record.clone()).unwrap();
        let changes = Changes { groups: Vec::new(), ..Changes::decode(record.body.clone()).unwrap() };
        entry.record = throng_region_node::encode_record(
            RegionId(entry.log),
            Record { body: changes.encode_to_vec().into(), ..record },
        );
    }
    let audit = throng_region_node::audit(&play.cluster.world, play.cluster.coordinator_state(), &entries);
    assert_eq!((audit.spawned_missing, audit.is_clean()), (3, false));
}

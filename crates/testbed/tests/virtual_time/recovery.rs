//! A damaged log is rebuilt while the rest of the cluster runs.

use std::ops::Range;

use prost::Message;
use throng_cluster::MemoryLogs;
use throng_proto::log::{Changes, Record};
use throng_region_node::{Recovery, RecoveryError, encode_record};

use crate::harness::*;

/// A group crosses the border about every second.
const SHUTTLES: &str = "routes: { ferry: { waypoints: [[480, 250], [520, 250]] } }
archetypes:
  mule: { walk: 5m/s, run: 6m/s, sight: none, leash: none, always_awake: true }
  post: { wander: 0m, sight: none, leash: none }
spawners:
  - { archetype: post, area: [200, 200], respawn: 1h }
  - { archetype: mule, route: ferry, groups: 8, size: 2, spread: 2m }";

fn recover(test: &mut TestGame) -> Recovery {
    test.until("it is found damaged", |test| test.region(0).unwrap().state() == RegionState::Damaged);
    let recovery = test.cluster.recover(RegionId(0)).unwrap();
    assert!(test.cluster.audit().is_clean(), "{:?}", test.cluster.audit());
    test.until("it runs again", |test| test.cluster.coordinator.regions_unowned() == 0);
    recovery
}

/// Kills both nodes, replaces some of region 0's records with junk, and starts another node.
fn damage(test: &mut TestGame, places: impl Fn(usize) -> Range<usize>) {
    ["node-1", "node-2"].into_iter().for_each(|name| test.cluster.kill_node(name));
    test.tick();
    let (places, mut logs) = (places(test.cluster.logs.read(0).len()), MemoryLogs::default());
    for region in [0, 1] {
        let mut last = 0;
        for (place, entry) in test.cluster.logs.read(region).into_iter().enumerate() {
            let record =
                if region == 0 && places.contains(&place) { b"\xff junk"[..].into() } else { entry.record };
            last = logs.append(region, last, record).unwrap();
        }
    }
    test.cluster.logs = logs;
    test.cluster.start_node("fresh");
}

/// A running world with one spawned NPC and a wounded `post`.
fn busy() -> TestGame {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{SHUTTLES}"));
    let (archetype, position) = ("post".to_owned(), Some(at(100.0, 100.0).extend(0.0).into()));
    test.apply(game::command::Kind::Spawn(game::Spawn { archetype, position, ..Default::default() }));
    let command = test.hit(0, test.ids()[0], 1, 30.0);
    test.await_outcome(command);
    test.seconds(12);
    test
}

#[track_caller]
fn assert_shuttles_cross(test: &mut TestGame, npcs: u64) {
    let crossings = |test: &TestGame| -> Vec<u32> {
        let generation = |&npc: &NpcId| test.find(npc).map_or(0, |(_, group, _)| group.generation);
        test.ids()[1..].iter().map(generation).collect()
    };
    test.until("none is between regions", |test| !crossings(test).contains(&0));
    let before = crossings(test);
    test.until("each has crossed twice", |test| {
        crossings(test).iter().zip(&before).all(|(now, then)| *now > then + 1)
    });
    assert!(test.cluster.audit().is_clean());
    test.until("status counts each once", |test| test.cluster.status().npcs == npcs);
}

#[test]
fn whichever_records_are_lost_each_npc_is_there_once_and_handoffs_go_on() {
    let records = busy().cluster.logs.read(0).len();
    assert!(records > 12, "{records}");
    for (first, count) in (3..records).flat_map(|first| [(first, 1), (first, records)]) {
        let mut test = busy();
        damage(&mut test, |_| first..first + count);
        let recovery = recover(&mut test);
        assert!(!recovery.loses_nothing && recovery.skipped.len() == count.min(records - first));
        let npcs = test.cluster.audit().npcs;
        assert!(npcs == 18 || first < 8, "{npcs} after losing {count} from {first}");
        assert_shuttles_cross(&mut test, npcs);
    }
}

#[test]
fn what_the_other_records_hold_is_kept() {
    let mut test = busy();
    damage(&mut test, |records| records - 3..records - 2);
    let recovery = recover(&mut test);
    assert_eq!((recovery.spawned_lost, test.npc(test.ids()[0]).health), (0, 70.0));
}

#[test]
fn npcs_of_a_log_that_is_wholly_lost_start_afresh_with_lives_that_no_death_has_named() {
    let mut test = busy();
    damage(&mut test, |records| 0..records);
    let (post, recovery) = (test.ids()[0], recover(&mut test));
    assert!(recovery.respawned.contains(&post));
    assert!(test.npc(post).health == 100.0 && test.npc(post).life > 10);
    assert_shuttles_cross(&mut test, 17);
}

#[test]
fn junk_after_the_checkpoint_of_a_dormant_region_is_repaired_when_it_wakes() {
    let mut test =
        TestGame::new(&format!("{TWO_REGIONS}{}", SHUTTLES.replace("always_awake: true", "wander: 0m")));
    test.until("it is dormant", |test| test.region(0).unwrap().state() == RegionState::Dormant);
    let (owner, last) = (test.owner(0), test.cluster.logs.read(0).pop().unwrap().sequence);
    test.cluster.logs.append(0, last, b"\xff junk"[..].into()).unwrap();
    test.place(1, at(200.0, 200.0));
    test.until("it wakes", |test| test.region(0).unwrap().state() == RegionState::Awake);
    let stats = test.cluster.node(&owner).take_stats();
    assert_eq!((stats.logs_repaired, stats.regions_lost), (1, 0));
    assert!(test.cluster.audit().is_clean());
}

#[test]
fn record_with_an_impossible_tick_is_skipped() {
    let mut test = busy();
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.tick();
    let last = test.cluster.logs.read(0).pop().unwrap();
    let (record, body) =
        (Record::decode(last.record).unwrap(), Changes { tick: u64::MAX, ..Default::default() });
    let absurd = Record { index: record.index + 1, body: body.encode_to_vec().into(), ..record };
    let sequence = test.cluster.logs.append(0, last.sequence, encode_record(RegionId(0), absurd)).unwrap();
    assert_eq!(recover(&mut test).skipped, [sequence]);
}

#[test]
fn recovery_refuses_an_undamaged_log_and_a_log_from_a_later_release() {
    let mut test = busy();
    assert!(matches!(test.cluster.recover(RegionId(0)), Err(RecoveryError::Sound(_))));
    let last = test.cluster.logs.read(0).pop().unwrap();
    let record = Record::decode(last.record).unwrap();
    let later = Record { version: 99, index: record.index + 1, ..record };
    test.cluster.logs.append(0, last.sequence, encode_record(RegionId(0), later)).unwrap();
    assert!(matches!(test.cluster.recover(RegionId(0)), Err(RecoveryError::LaterFormat(_, 99))));
}

//! A damaged log is rebuilt while the rest of the cluster runs.

use std::ops::Range;

use prost::Message;
use throng_cluster::MemoryLogs;
use throng_proto::log::{Changes, Record};
use throng_region_node::{Recovery, RecoveryError, encode_record};

use crate::harness::*;

/// A group crosses the border about every second.
const FERRIES: &str = "routes: { ferry: { waypoints: [[480, 250], [520, 250]] } }
archetypes:
  mule: { walk: 5m/s, run: 6m/s, sight: none, leash: none, always_awake: true }
  post: { wander: 0m, sight: none, leash: none }
spawners:
  - { archetype: post, area: [200, 200], respawn: 1h }
  - { archetype: mule, route: ferry, groups: 8, size: 2, spread: 2m }";

fn recover(play: &mut Play) -> Recovery {
    play.until("it is found damaged", |play| play.region(0).unwrap().state() == RegionState::Damaged);
    let recovery = play.cluster.recover(RegionId(0)).unwrap();
    assert!(play.cluster.audit().is_clean(), "{:?}", play.cluster.audit());
    play.until("it runs again", |play| play.cluster.coordinator.regions_unowned() == 0);
    recovery
}

/// Kills both nodes, turns some of the records of region 0 to junk, and starts another node.
fn damage(play: &mut Play, places: impl Fn(usize) -> Range<usize>) {
    ["node-1", "node-2"].into_iter().for_each(|name| play.cluster.kill_node(name));
    play.tick();
    let (places, mut logs) = (places(play.cluster.logs.read(0).len()), MemoryLogs::default());
    for region in [0, 1] {
        let mut last = 0;
        for (place, entry) in play.cluster.logs.read(region).into_iter().enumerate() {
            let record =
                if region == 0 && places.contains(&place) { b"\xff junk"[..].into() } else { entry.record };
            last = logs.append(region, last, record).unwrap();
        }
    }
    play.cluster.logs = logs;
    play.cluster.start_node("fresh");
}

/// With one spawned NPC and a wounded post.
fn busy() -> Play {
    let mut play = Play::new(&format!("{TWO_REGIONS}{FERRIES}"));
    let (archetype, position) = ("post".to_owned(), Some(at(100.0, 100.0).extend(0.0).into()));
    play.apply(game::command::Kind::Spawn(game::Spawn { archetype, position, ..Default::default() }));
    let command = play.hit(0, play.ids()[0], 1, 30.0);
    play.await_outcome(command);
    play.seconds(12);
    play
}

#[track_caller]
fn assert_ferries_cross(play: &mut Play, npcs: u64) {
    let crossings = |play: &Play| -> Vec<u32> {
        let generation = |&npc: &NpcId| play.find(npc).map_or(0, |(_, group, _)| group.generation);
        play.ids()[1..].iter().map(generation).collect()
    };
    play.until("none is between regions", |play| !crossings(play).contains(&0));
    let before = crossings(play);
    play.until("each has crossed twice", |play| {
        crossings(play).iter().zip(&before).all(|(now, then)| *now > then + 1)
    });
    assert!(play.cluster.audit().is_clean());
    play.until("status counts each once", |play| play.cluster.status().npcs == npcs);
}

#[test]
fn whichever_records_are_lost_each_npc_is_there_once_and_handoffs_go_on() {
    let records = busy().cluster.logs.read(0).len();
    assert!(records > 12, "{records}");
    for (first, count) in (3..records).flat_map(|first| [(first, 1), (first, records)]) {
        let mut play = busy();
        damage(&mut play, |_| first..first + count);
        let recovery = recover(&mut play);
        assert!(!recovery.loses_nothing && recovery.skipped.len() == count.min(records - first));
        let npcs = play.cluster.audit().npcs;
        assert!(npcs == 18 || first < 8, "{npcs} after losing {count} from {first}");
        assert_ferries_cross(&mut play, npcs);
    }
}

#[test]
fn what_the_other_records_hold_is_kept() {
    let mut play = busy();
    damage(&mut play, |records| records - 3..records - 2);
    let recovery = recover(&mut play);
    assert_eq!((recovery.spawned_lost, play.npc(play.ids()[0]).health), (0, 70.0));
}

#[test]
fn npcs_of_a_log_that_is_wholly_lost_start_afresh_with_lives_that_no_death_has_named() {
    let mut play = busy();
    damage(&mut play, |records| 0..records);
    let (post, recovery) = (play.ids()[0], recover(&mut play));
    assert!(recovery.respawned.contains(&post));
    assert!(play.npc(post).health == 100.0 && play.npc(post).life > 10);
    assert_ferries_cross(&mut play, 17);
}

#[test]
fn junk_after_the_checkpoint_of_a_dormant_region_is_repaired_when_it_wakes() {
    let mut play =
        Play::new(&format!("{TWO_REGIONS}{}", FERRIES.replace("always_awake: true", "wander: 0m")));
    play.until("it is dormant", |play| play.region(0).unwrap().state() == RegionState::Dormant);
    let (owner, last) = (play.owner(0), play.cluster.logs.read(0).pop().unwrap().sequence);
    play.cluster.logs.append(0, last, b"\xff junk"[..].into()).unwrap();
    play.place(1, at(200.0, 200.0));
    play.until("it wakes", |play| play.region(0).unwrap().state() == RegionState::Awake);
    let stats = play.cluster.node(&owner).take_stats();
    assert_eq!((stats.logs_repaired, stats.regions_lost), (1, 0));
    assert!(play.cluster.audit().is_clean());
}

#[test]
fn record_from_the_end_of_time_is_left_out() {
    let mut play = busy();
    let owner = play.owner(0);
    play.cluster.kill_node(&owner);
    play.tick();
    let last = play.cluster.logs.read(0).pop().unwrap();
    let (record, body) =
        (Record::decode(last.record).unwrap(), Changes { tick: u64::MAX, ..Default::default() });
    let absurd = Record { index: record.index + 1, body: body.encode_to_vec().into(), ..record };
    let sequence = play.cluster.logs.append(0, last.sequence, encode_record(RegionId(0), absurd)).unwrap();
    assert_eq!(recover(&mut play).skipped, [sequence]);
}

#[test]
fn sound_log_and_that_of_a_later_release_are_left_alone() {
    let mut play = busy();
    assert!(matches!(play.cluster.recover(RegionId(0)), Err(RecoveryError::Sound(_))));
    let last = play.cluster.logs.read(0).pop().unwrap();
    let record = Record::decode(last.record).unwrap();
    let later = Record { version: 99, index: record.index + 1, ..record };
    play.cluster.logs.append(0, last.sequence, encode_record(RegionId(0), later)).unwrap();
    assert!(matches!(play.cluster.recover(RegionId(0)), Err(RecoveryError::LaterFormat(_, 99))));
}

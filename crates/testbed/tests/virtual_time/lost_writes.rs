//! The store loses or changes records that it has acknowledged.

use prost::Message;
use throng_cluster::MemoryLogs;
use throng_proto::log::{Changes, Record};

use crate::harness::*;

const RATS: &str = "archetypes: { rat: { wander: 0m, sight: none, corpse: 1h } }
spawners:
  - { archetype: rat, area: [200, 200], groups: 20, respawn: 1h }
  - { archetype: rat, area: [800, 200], respawn: 1h }";

/// Kills the 20 rats of region 0, with no player near. Also returns the logs from before the kills.
fn after_killing_rats() -> (TestGame, MemoryLogs) {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{RATS}"));
    let before = test.cluster.logs.clone();
    for rat in test.ids()[..20].to_vec() {
        let command = test.hit(0, rat, 1, 100.0);
        assert_eq!(test.await_outcome(command).result(), outcome::Result::Applied);
    }
    test.seconds(3);
    (test, before)
}

fn state(test: &TestGame) -> RegionState {
    test.region(0).unwrap().state()
}

#[track_caller]
fn assert_repaired_with_every_death(test: &mut TestGame) {
    let owner = test.owner(0);
    let ticks = test.until("the log is repaired", |test| test.cluster.audit().is_clean());
    assert!(ticks < 110, "{ticks}");
    let stats = test.cluster.node(&owner).take_stats();
    assert_eq!((stats.logs_repaired, stats.regions_lost), (1, 0));
    test.kill_the_owner_of(0, "fresh");
    assert_eq!(test.cluster.audit().dead, 20);
}

#[track_caller]
fn assert_damaged_until_recovered(test: &mut TestGame, cause: &str) {
    test.until("it is damaged", |test| state(test) == RegionState::Damaged);
    let damaged = test.cluster.audit().damaged;
    assert!(matches!(&damaged[..], [(RegionId(0), why)] if why.contains(cause)), "{damaged:?}");
    let recovery = test.cluster.recover(RegionId(0)).unwrap();
    assert!(recovery.cause.contains(cause) && !recovery.loses_nothing);
    test.until("it runs again", |test| state(test).is_owned());
    assert!(test.cluster.audit().is_clean());
}

/// Rewrites the logs. `change` gets each record of region 0, with the record's index counted from the end.
fn rewrite(test: &TestGame, change: impl Fn(usize, Vec<u8>) -> Vec<u8>) -> MemoryLogs {
    let (mut logs, mut last) = (MemoryLogs::default(), [0; 2]);
    let mut left = test.cluster.logs.read(0).len();
    let entries = test.cluster.logs.read_all();
    for sequence in 1..=entries.last().unwrap().sequence {
        // Fill the gaps left by purged records with a third log, so that every sequence number stays the same.
        let Some(entry) = entries.iter().find(|entry| entry.sequence == sequence) else {
            logs.append(9, logs.last(9).map_or(0, |last| last.sequence), Vec::new().into()).unwrap();
            continue;
        };
        left -= usize::from(entry.log == 0);
        let record =
            if entry.log == 0 { change(left, entry.record.to_vec()).into() } else { entry.record.clone() };
        last[entry.log as usize] = logs.append(entry.log, last[entry.log as usize], record).unwrap();
    }
    logs
}

#[test]
fn idle_owner_repairs_a_log_that_has_lost_its_tail() {
    let (mut test, before) = after_killing_rats();
    assert_eq!(state(&test), RegionState::Skipped);
    test.cluster.restart_store_with(before);
    assert_repaired_with_every_death(&mut test);
}

#[test]
fn idle_owner_finds_the_loss_though_its_connection_never_broke() {
    let (mut test, before) = after_killing_rats();
    test.cluster.logs = before;
    assert_repaired_with_every_death(&mut test);
}

#[test]
fn owner_refills_an_empty_store_and_answers_the_command_that_found_it_empty() {
    let (mut test, _) = after_killing_rats();
    test.cluster.logs = MemoryLogs::default();
    let rat = test.ids()[20];
    let command = test.hit(0, rat, 1, 100.0);
    assert_eq!(test.await_outcome(command).result(), outcome::Result::Applied);
    test.until("every log is back", |test| test.cluster.audit().is_clean());
    assert_eq!(test.cluster.audit().dead, 21);
    assert!(test.received(|response| &response.deaths).iter().any(|death| death.key().0 == rat.0));
}

#[test]
fn short_log_with_no_living_owner_is_damaged_and_no_death_id_is_used_again() {
    let (mut test, before) = after_killing_rats();
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.cluster.restart_store_with(before);
    test.cluster.restart_coordinator();
    assert_damaged_until_recovered(&mut test, "NATS has lost writes");
    assert!(test.ids()[..20].iter().all(|&rat| test.npc(rat).life > 1));
}

#[test]
fn dormant_region_whose_checkpoint_is_lost_is_damaged() {
    let (mut test, _) = after_killing_rats();
    test.seconds(10);
    let before_the_checkpoint = test.cluster.logs.clone();
    test.until("it is dormant", |test| state(test) == RegionState::Dormant);
    test.seconds(2);
    test.cluster.restart_store_with(before_the_checkpoint);
    test.until("it is damaged", |test| state(test) == RegionState::Damaged);
    assert!(test.cluster.audit().damaged.iter().any(|(region, _)| region.0 == 0));
}

#[test]
fn record_with_any_bit_flipped_is_noticed() {
    let (test, _) = after_killing_rats();
    let mut entries = test.cluster.logs.read_all();
    let last = entries.iter().rposition(|entry| entry.log == 0).unwrap();
    let sound = entries[last].record.to_vec();
    for bit in 0..sound.len() * 8 {
        let mut record = sound.clone();
        record[bit / 8] ^= 1 << (bit % 8);
        entries[last].record = record.into();
        let audit = throng_region_node::audit(&test.cluster.world, &Default::default(), &entries);
        assert_eq!(audit.damaged.len(), 1, "bit {bit}");
    }
}

/// Forges a copy of region 0's last record, with the latest stored NPC alive again. `change` edits the copy.
fn forged(test: &TestGame, change: impl Fn(Record) -> Record) -> Vec<u8> {
    let records = test.cluster.logs.read(0).into_iter().map(|entry| Record::decode(entry.record).unwrap());
    let last = records.clone().next_back().unwrap();
    let mut bodies = records.rev().map(|record| Changes::decode(record.body).unwrap());
    let mut changes = bodies.find(|changes| !changes.groups.is_empty()).unwrap();
    changes.groups[0].members[0].health = 50.0;
    change(Record { body: changes.encode_to_vec().into(), ..last }).encode_to_vec()
}

#[test]
fn republished_record_with_another_health_is_never_served() {
    let forgeries: [fn(Record) -> Record; 3] = [
        |record| record,
        |record| Record { index: record.index + 1, ..record },
        |record| Record { index: record.index + 1, version: 1, checksum: None, ..record },
    ];
    for (forgery, owner_lives) in forgeries.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let (mut test, _) = after_killing_rats();
        let (last, record) = (test.cluster.logs.last(0).unwrap(), forged(&test, forgery));
        test.cluster.logs.append(0, last.sequence, record.into()).unwrap();
        if owner_lives {
            assert_repaired_with_every_death(&mut test);
        } else {
            let owner = test.owner(0);
            test.cluster.kill_node(&owner);
            assert_damaged_until_recovered(&mut test, "the record at stream sequence");
            assert_eq!(test.cluster.audit().dead, 20);
        }
    }
}

#[test]
fn awake_owner_repairs_damage_in_the_middle_of_its_log() {
    let (mut test, _) = after_killing_rats();
    test.place(1, at(200.0, 200.0));
    test.seconds(2);
    let logs = rewrite(&test, |from_the_end, record| if from_the_end == 8 { Vec::new() } else { record });
    test.cluster.restart_store_with(logs);
    let is_damaged = |test: &TestGame| test.cluster.audit().damaged.iter().any(|(region, _)| region.0 == 0);
    assert!(is_damaged(&test));
    assert!(test.until("the log is repaired", |test| !is_damaged(test)) < 10);
    assert_eq!(test.cluster.audit().dead, 20);
}

#[test]
fn coordinator_that_restarts_on_an_earlier_state_leaves_each_region_with_its_owner() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{RATS}"));
    let earlier = test.cluster.coordinator_state().clone();
    test.kill_the_owner_of(0, "fresh");
    test.seconds(5);
    let assignments =
        |test: &TestGame| [0, 1].map(|region| (test.owner(region), test.region(region).unwrap().epoch));
    let before = assignments(&test);
    test.cluster.restart_coordinator_with(earlier);
    test.seconds(5);
    assert_eq!(assignments(&test), before);
    assert_eq!(test.cluster.coordinator.take_repairs(), 1);
}

#[test]
fn living_owner_overwrites_a_recovery_that_knew_less() {
    let (mut test, before) = after_killing_rats();
    test.cluster.logs = before;
    test.cluster.recover(RegionId(0)).unwrap();
    test.place(1, at(200.0, 200.0));
    test.until("every death is back", |test| test.cluster.audit().dead == 20);
    assert_eq!(test.region(0).unwrap().epoch, 1);
}

#[test]
fn checking_logs_while_their_regions_go_dormant_finds_no_damage() {
    // Each reconnection holds appends until a read has finished, so the period must leave time for both.
    for period_ticks in 25..60 {
        let mut test = TestGame::with(
            &format!("{TWO_REGIONS}{RATS}"),
            ClusterOptions { nodes: 1, ..Default::default() },
        );
        test.cluster.store.jitter_us = 2 * SECOND_US;
        for tick in 0..1200 {
            if tick % period_ticks == 0 {
                test.cluster.node("node-1").handle_store_reconnected();
            }
            test.tick();
        }
        let stats = test.cluster.node("node-1").take_stats();
        let outcome = (state(&test), stats.logs_repaired, stats.regions_lost);
        assert_eq!(outcome, (RegionState::Dormant, 0, 0), "every {period_ticks} ticks");
    }
}

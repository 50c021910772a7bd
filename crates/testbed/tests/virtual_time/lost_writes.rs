//! The store loses or changes records that it has acknowledged.

use prost::Message;
use throng_cluster::MemoryLogs;
use throng_proto::log::{Changes, Record};

use crate::harness::*;

const RATS: &str = "archetypes: { rat: { wander: 0m, sight: none, corpse: 1h } }
spawners:
  - { archetype: rat, area: [200, 200], groups: 20, respawn: 1h }
  - { archetype: rat, area: [800, 200], respawn: 1h }";

/// Kills the 20 rats of region 0, with no player near. Also returns the logs from before that.
fn after_a_cull() -> (Play, MemoryLogs) {
    let mut play = Play::new(&format!("{TWO_REGIONS}{RATS}"));
    let before = play.cluster.logs.clone();
    for rat in play.ids()[..20].to_vec() {
        let command = play.hit(0, rat, 1, 100.0);
        assert_eq!(play.await_outcome(command).result(), outcome::Result::Applied);
    }
    play.seconds(3);
    (play, before)
}

fn state(play: &Play) -> RegionState {
    play.region(0).unwrap().state()
}

#[track_caller]
fn assert_repaired_with_every_death(play: &mut Play) {
    let owner = play.owner(0);
    let ticks = play.until("the log is repaired", |play| play.cluster.audit().is_clean());
    assert!(ticks < 110, "{ticks}");
    let stats = play.cluster.node(&owner).take_stats();
    assert_eq!((stats.logs_repaired, stats.regions_lost), (1, 0));
    play.kill_the_owner_of(0, "fresh");
    assert_eq!(play.cluster.audit().dead, 20);
}

#[track_caller]
fn assert_damaged_until_recovered(play: &mut Play, cause: &str) {
    play.until("it is damaged", |play| state(play) == RegionState::Damaged);
    let damaged = play.cluster.audit().damaged;
    assert!(matches!(&damaged[..], [(RegionId(0), why)] if why.contains(cause)), "{damaged:?}");
    let recovery = play.cluster.recover(RegionId(0)).unwrap();
    assert!(recovery.cause.contains(cause) && !recovery.loses_nothing);
    play.until("it runs again", |play| state(play).is_owned());
    assert!(play.cluster.audit().is_clean());
}

/// Rewrites the logs, passing each record of region 0 through `change` with its place counted from the end.
fn rewrite(play: &Play, change: impl Fn(usize, Vec<u8>) -> Vec<u8>) -> MemoryLogs {
    let (mut logs, mut last) = (MemoryLogs::default(), [0; 2]);
    let mut left = play.cluster.logs.read(0).len();
    let entries = play.cluster.logs.read_all();
    for sequence in 1..=entries.last().unwrap().sequence {
        // A third log takes the places of purged records, so that every sequence stays as it was.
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
    let (mut play, before) = after_a_cull();
    assert_eq!(state(&play), RegionState::Skipped);
    play.cluster.restart_store_with(before);
    assert_repaired_with_every_death(&mut play);
}

#[test]
fn idle_owner_finds_the_loss_though_its_connection_never_broke() {
    let (mut play, before) = after_a_cull();
    play.cluster.logs = before;
    assert_repaired_with_every_death(&mut play);
}

#[test]
fn owner_refills_an_empty_store_and_answers_the_command_that_found_it_empty() {
    let (mut play, _) = after_a_cull();
    play.cluster.logs = MemoryLogs::default();
    let rat = play.ids()[20];
    let command = play.hit(0, rat, 1, 100.0);
    assert_eq!(play.await_outcome(command).result(), outcome::Result::Applied);
    play.until("every log is back", |play| play.cluster.audit().is_clean());
    assert_eq!(play.cluster.audit().dead, 21);
    assert!(play.heard(|response| &response.deaths).iter().any(|death| death.key().0 == rat.0));
}

#[test]
fn short_log_with_no_living_owner_is_damaged_and_no_death_id_is_used_again() {
    let (mut play, before) = after_a_cull();
    let owner = play.owner(0);
    play.cluster.kill_node(&owner);
    play.cluster.restart_store_with(before);
    play.cluster.restart_coordinator();
    assert_damaged_until_recovered(&mut play, "NATS has lost writes");
    assert!(play.ids()[..20].iter().all(|&rat| play.npc(rat).life > 1));
}

#[test]
fn dormant_region_whose_checkpoint_is_lost_is_damaged() {
    let (mut play, _) = after_a_cull();
    play.seconds(10);
    let before_the_checkpoint = play.cluster.logs.clone();
    play.until("it is dormant", |play| state(play) == RegionState::Dormant);
    play.seconds(2);
    play.cluster.restart_store_with(before_the_checkpoint);
    play.until("it is damaged", |play| state(play) == RegionState::Damaged);
    assert!(play.cluster.audit().damaged.iter().any(|(region, _)| region.0 == 0));
}

#[test]
fn record_with_any_bit_flipped_is_noticed() {
    let (play, _) = after_a_cull();
    let mut entries = play.cluster.logs.read_all();
    let last = entries.iter().rposition(|entry| entry.log == 0).unwrap();
    let sound = entries[last].record.to_vec();
    for bit in 0..sound.len() * 8 {
        let mut record = sound.clone();
        record[bit / 8] ^= 1 << (bit % 8);
        entries[last].record = record.into();
        let audit = throng_region_node::audit(&play.cluster.world, &Default::default(), &entries);
        assert_eq!(audit.damaged.len(), 1, "bit {bit}");
    }
}

/// The last record of region 0 that holds an NPC, with that NPC alive again.
fn forged(play: &Play, change: impl Fn(Record) -> Record) -> Vec<u8> {
    let records = play.cluster.logs.read(0).into_iter().map(|entry| Record::decode(entry.record).unwrap());
    let last = records.clone().next_back().unwrap();
    let mut bodies = records.rev().map(|record| Changes::decode(record.body).unwrap());
    let mut changes = bodies.find(|changes| !changes.groups.is_empty()).unwrap();
    changes.groups[0].members[0].health = 50.0;
    change(Record { body: changes.encode_to_vec().into(), ..last }).encode_to_vec()
}

#[test]
fn republished_record_with_another_health_is_never_served() {
    let disguises: [fn(Record) -> Record; 3] = [
        |record| record,
        |record| Record { index: record.index + 1, ..record },
        |record| Record { index: record.index + 1, version: 1, checksum: None, ..record },
    ];
    for (disguise, owner_lives) in disguises.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let (mut play, _) = after_a_cull();
        let (last, record) = (play.cluster.logs.last(0).unwrap(), forged(&play, disguise));
        play.cluster.logs.append(0, last.sequence, record.into()).unwrap();
        if owner_lives {
            assert_repaired_with_every_death(&mut play);
        } else {
            let owner = play.owner(0);
            play.cluster.kill_node(&owner);
            assert_damaged_until_recovered(&mut play, "the record at stream sequence");
            assert_eq!(play.cluster.audit().dead, 20);
        }
    }
}

#[test]
fn awake_owner_repairs_damage_in_the_middle_of_its_log() {
    let (mut play, _) = after_a_cull();
    play.place(1, at(200.0, 200.0));
    play.seconds(2);
    let logs = rewrite(&play, |from_the_end, record| if from_the_end == 8 { Vec::new() } else { record });
    play.cluster.restart_store_with(logs);
    let is_damaged = |play: &Play| play.cluster.audit().damaged.iter().any(|(region, _)| region.0 == 0);
    assert!(is_damaged(&play));
    assert!(play.until("the log is repaired", |play| !is_damaged(play)) < 10);
    assert_eq!(play.cluster.audit().dead, 20);
}

#[test]
fn coordinator_that_restarts_on_an_earlier_state_leaves_each_region_with_its_owner() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{RATS}"));
    let earlier = play.cluster.coordinator_state().clone();
    play.kill_the_owner_of(0, "fresh");
    play.seconds(5);
    let tenures = |play: &Play| [0, 1].map(|region| (play.owner(region), play.region(region).unwrap().epoch));
    let before = tenures(&play);
    play.cluster.restart_coordinator_with(earlier);
    play.seconds(5);
    assert_eq!(tenures(&play), before);
    assert_eq!(play.cluster.coordinator.take_repairs(), 1);
}

#[test]
fn living_owner_overwrites_a_recovery_that_knew_less() {
    let (mut play, before) = after_a_cull();
    play.cluster.logs = before;
    play.cluster.recover(RegionId(0)).unwrap();
    play.place(1, at(200.0, 200.0));
    play.until("every death is back", |play| play.cluster.audit().dead == 20);
    assert_eq!(play.region(0).unwrap().epoch, 1);
}

#[test]
fn checking_logs_while_their_regions_go_dormant_finds_no_damage() {
    // Each reconnection holds appends until a read has finished, so the period must leave time for both.
    for period_ticks in 25..60 {
        let mut play =
            Play::with(&format!("{TWO_REGIONS}{RATS}"), ClusterOptions { nodes: 1, ..Default::default() });
        play.cluster.store.jitter_us = 2 * SECOND_US;
        for tick in 0..1200 {
            if tick % period_ticks == 0 {
                play.cluster.node("node-1").handle_store_reconnected();
            }
            play.tick();
        }
        let stats = play.cluster.node("node-1").take_stats();
        let outcome = (state(&play), stats.logs_repaired, stats.regions_lost);
        assert_eq!(outcome, (RegionState::Dormant, 0, 0), "every {period_ticks} ticks");
    }
}

//! An instance is created once, runs like any other region, and leaves only a tombstone.

use std::collections::BTreeSet;

use game::command::Kind::{self, DestroyInstance};
use game::refusal::Reason;

use crate::harness::*;

const CRYPTS: &str = "size: 100m
regions: { columns: 2, rows: 1 }
archetypes: { statue: { sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s, corpse: 1h } }
maps:
  crypt:
    instanced: true
    size: 30m
    walls: [{ from: [20, 0], to: [21, 30] }]
    doors: { gate: { from: [20, 14], to: [21, 16] } }
    spawners: [{ archetype: statue, groups: 3, area: { from: [2, 2], to: [18, 28] }, respawn: never }]";

const FIRST: u32 = 65_536;

fn crypt() -> Kind {
    Kind::CreateInstance("crypt".to_owned())
}

fn npcs_of(test: &TestGame, space: u32) -> Vec<Npc> {
    test.cluster.groups_in(|region| region.0 == space).flat_map(|(_, _, members)| members.to_vec()).collect()
}

fn instances(test: &TestGame) -> Vec<u32> {
    let spaces = test.cluster.status().regions.into_iter().map(|region| region.shape.unwrap().space);
    spaces.filter(|&space| space >= FIRST).collect()
}

const CHECKSUM_BYTES: usize = 5;

/// Runs until the instance's log holds only a tombstone. Returns how many ticks the coordinator took to drop the
/// region.
fn until_only_a_tombstone_is_left(test: &mut TestGame, space: u32) -> u32 {
    let ticks = test.until("it is forgotten", |test| test.region(space).is_none());
    let log = test.cluster.logs.read(space);
    assert!(log.len() == 1 && log[0].record.len() < 16 + CHECKSUM_BYTES, "{log:?}");
    assert!(test.cluster.coordinator_state().regions.iter().all(|region| region.region != space));
    test.until("nobody listens for it", |test| !test.cluster.subscriptions().contains(&RegionId(space)));
    ticks
}

/// Creates an instance with a player in it, and kills one NPC. The death is stored but not acknowledged.
fn with_a_death(test: &mut TestGame) -> (u32, Life) {
    let space = test.apply(crypt()).space;
    test.place_in(space, 1, at(10.0, 15.0));
    test.seconds(1);
    let victim = npcs_of(test, space)[0].id;
    let hit = test.hit(1, victim, 1, 1e6);
    test.await_outcome(hit);
    (space, Life { npc: victim.0, life: 1 })
}

#[test]
fn instance_is_ready_within_a_tick_with_npcs_and_doors_of_its_own() {
    let mut test = TestGame::new(CRYPTS);
    let commands = [test.issue(crypt()), test.issue(crypt())];
    test.tick();
    assert_eq!(commands.map(|command| test.outcome(command)), [Some(outcome::Result::Applied); 2]);
    let [one, two] = commands.map(|command| test.await_outcome(command).space);
    assert_eq!([one, two], [FIRST, FIRST + 1]);

    let client = test.join(1, at(0.0, 0.0));
    test.place_in(two, 1, at(10.0, 15.0));
    assert!(test.until("its NPCs are seen", |test| test.npcs_in_view(client) == 3) <= 4);
    assert!(npcs_of(&test, two).iter().all(|npc| test.entity_in_view(client, npc.id).is_some()));
    assert_eq!(test.cluster.status().npcs, 6);

    test.set_door(two, "gate", true);
    test.kill_the_owner_of(two, "heir");
    for (space, open) in [(one, false), (two, true)] {
        let owner = test.owner(space);
        let (_, sim) = test.cluster.node(&owner).simulations().find(|(region, _)| region.0 == space).unwrap();
        assert_eq!(sim.terrain().is_open(0), open);
    }
    let ids = [one, two].into_iter().flat_map(|space| npcs_of(&test, space)).map(|npc| npc.id);
    assert_eq!(ids.collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn instances_are_spread_over_nodes_and_follow_a_drain_a_join_and_a_death_with_their_npcs() {
    let mut test = TestGame::new(CRYPTS);
    let (space, dead) = with_a_death(&mut test);
    (0..19).for_each(|_| drop(test.apply(crypt())));
    let shares =
        |test: &TestGame| test.cluster.status().nodes.iter().map(|node| node.regions).collect::<Vec<_>>();
    assert!(shares(&test).iter().all(|share| (9..=13).contains(share)), "{:?}", shares(&test));
    let lives = |test: &TestGame| {
        npcs_of(test, space).iter().map(|npc| (npc.id.0, npc.is_alive())).collect::<Vec<_>>()
    };
    let before = lives(&test);
    assert!(before.contains(&(dead.npc, false)));

    test.cluster.stop_node("node-1");
    test.until("one node has all", |test| shares(test) == [22]);
    test.cluster.start_node("node-3");
    test.until(
        "the new node has its share",
        |test| matches!(shares(test)[..], [a, b] if a + b == 22 && b >= 9),
    );
    test.kill_the_owner_of(space, "heir");
    assert_eq!((lives(&test), test.cluster.status().npcs), (before, 60));
    let audit = test.cluster.audit();
    assert!(audit.is_clean() && audit.npcs == 60, "{audit:?}");
}

#[test]
fn destroyed_instance_repeats_its_deaths_until_they_are_acknowledged_though_its_node_dies() {
    let mut test = TestGame::new(CRYPTS);
    let (space, dead) = with_a_death(&mut test);
    test.apply(DestroyInstance(space));
    test.kill_the_owner_of(space, "heir");
    test.clear_responses();
    test.seconds(5);
    assert!(test.received(|response| &response.deaths).iter().any(|death| death.id == Some(dead)));
    assert_eq!(test.region(space).unwrap().state(), RegionState::Ending);

    test.send(PlayRequest { acknowledged_deaths: vec![dead], ..Default::default() });
    assert!(until_only_a_tombstone_is_left(&mut test, space) <= 20);
    assert_eq!(test.apply(crypt()).space, space + 1, "no id is used again");
    let audit = test.cluster.audit();
    assert!(audit.is_clean() && audit.npcs == 3, "{audit:?}");
}

#[test]
fn destroyed_instance_waits_an_hour_for_an_acknowledgement_and_no_longer() {
    let mut test = TestGame::new(CRYPTS);
    let (space, _) = with_a_death(&mut test);
    test.apply(DestroyInstance(space));
    test.scripted_players.clear();
    test.run_for(3590 * SECOND_US);
    assert!((95..=115).contains(&until_only_a_tombstone_is_left(&mut test, space)));
}

#[test]
fn instance_whose_log_is_damaged_can_still_be_destroyed() {
    let mut test = TestGame::new(CRYPTS);
    let space = test.apply(crypt()).space;
    let owner = test.owner(space);
    test.cluster.kill_node(&owner);
    let last = test.cluster.logs.read(space).pop().unwrap().sequence;
    test.cluster.logs.append(space, last, vec![0xff; 9].into()).unwrap();
    test.until("it is found damaged", |test| test.region(space).unwrap().state() == RegionState::Damaged);
    test.apply(DestroyInstance(space));
    until_only_a_tombstone_is_left(&mut test, space);
}

#[test]
fn paused_node_cannot_bring_a_destroyed_instance_back() {
    let mut test = TestGame::new(CRYPTS);
    let space = test.apply(crypt()).space;
    test.place_in(space, 1, at(10.0, 15.0));
    test.seconds(1);
    let owner = test.owner(space);
    test.cluster.pause_node(&owner, 8 * SECOND_US);
    test.apply(DestroyInstance(space));
    test.until("it is forgotten", |test| test.region(space).is_none());
    test.seconds(10);
    until_only_a_tombstone_is_left(&mut test, space);
}

#[test]
fn instance_never_goes_dormant_and_expires_ten_minutes_after_its_last_player_left() {
    let mut test = TestGame::new(CRYPTS);
    let [empty, occupied] = [(); 2].map(|()| test.apply(crypt()).space);
    test.place_in(occupied, 1, at(10.0, 15.0));
    test.seconds(300);
    test.place(1, at(10.0, 15.0));
    test.seconds(295);
    assert_eq!(npcs_of(&test, empty).len(), 3);
    assert!(until_only_a_tombstone_is_left(&mut test, empty) <= 70);
    test.seconds(285);
    assert_eq!(instances(&test), [occupied]);
    until_only_a_tombstone_is_left(&mut test, occupied);
    let ended = test.received(|response| &response.instances).into_iter().filter(|instance| instance.ended);
    assert_eq!(ended.map(|instance| instance.space).collect::<Vec<_>>(), [empty, occupied]);
}

#[test]
fn only_instances_can_be_destroyed_and_only_instanced_maps_instanced() {
    let mut test = TestGame::new(CRYPTS);
    let gone = test.apply(crypt()).space;
    test.apply(DestroyInstance(gone));
    for (kind, reason) in [
        (DestroyInstance(0), Reason::UnknownInstance),
        (DestroyInstance(gone), Reason::UnknownInstance),
        (DestroyInstance(gone + 1), Reason::UnknownInstance),
        (Kind::CreateInstance("main".to_owned()), Reason::UnknownMap),
    ] {
        let command = test.issue(kind);
        assert_eq!(test.await_outcome(command).refusal.unwrap().reason(), reason);
    }
}

#[test]
fn creation_that_the_coordinator_died_before_storing_or_answering_makes_one_instance() {
    for was_stored in [false, true] {
        let mut test = TestGame::new(CRYPTS);
        (test.cluster.coordinator_stalls, test.cluster.store.loss) = (!was_stored, 1.0);
        let command = test.issue(crypt());
        test.seconds(2);
        assert_eq!(test.outcome(command), None, "no node has claimed it");
        (test.cluster.coordinator_stalls, test.cluster.store.loss) = (false, 0.0);
        test.cluster.restart_coordinator();
        assert_eq!(test.await_outcome(command).space, FIRST);
        test.seconds(15);
        assert_eq!(instances(&test), [FIRST]);
    }
}

#[test]
fn instance_that_no_node_claimed_before_its_command_expired_is_not_kept() {
    let mut test = TestGame::new(CRYPTS);
    test.cluster.store.loss = 1.0;
    let command = test.issue(crypt());
    assert_eq!(test.await_outcome(command).result(), outcome::Result::Expired);
    test.seconds(3);
    test.cluster.store.loss = 0.0;
    until_only_a_tombstone_is_left(&mut test, FIRST);
}

#[test]
fn each_command_takes_effect_once_through_loss_repeats_node_deaths_and_coordinator_restarts() {
    for seed in 1..=12 {
        let mut test = TestGame::with(CRYPTS, ClusterOptions { nodes: 3, seed, ..Default::default() });
        test.cluster.bus = NetworkFaults { loss: 0.25, repeat: 0.25, delay_us: 1000, jitter_us: 300_000 };
        test.cluster.store = NetworkFaults { loss: 0.1, repeat: 0.0, delay_us: 1000, jitter_us: 50_000 };
        let (mut living, mut destroyed) = (Vec::new(), Vec::new());
        for round in 0..8 {
            let doomed: Vec<u32> = living.drain(..living.len() / 2).collect();
            let destructions: Vec<u64> =
                doomed.iter().map(|&space| test.issue(DestroyInstance(space))).collect();
            let creations = [(); 3].map(|()| test.issue(crypt()));
            test.cluster.coordinator_stalls = (seed + round) % 3 == 0;
            (0..(seed * 7 + round * 3) % 8).for_each(|_| test.tick());
            test.cluster.coordinator_stalls = false;
            test.cluster.restart_coordinator();
            if round % 2 == 1 {
                let name = test
                    .cluster
                    .status()
                    .nodes
                    .into_iter()
                    .map(|node| node.name)
                    .find(|name| test.cluster.has_node(name));
                test.cluster.kill_node(&name.unwrap());
                test.cluster.start_node(&format!("spare-{round}"));
            }
            for command in destructions.into_iter().chain(creations) {
                assert_eq!(test.await_outcome(command).result(), outcome::Result::Applied, "seed {seed}");
            }
            living.extend(creations.map(|command| test.await_outcome(command).space));
            destroyed.extend(doomed);
        }
        for &space in &destroyed {
            until_only_a_tombstone_is_left(&mut test, space);
        }
        test.seconds(15);
        living.sort();
        assert_eq!(instances(&test), living, "seed {seed}");
        assert_eq!(
            living.iter().chain(&destroyed).copied().collect::<BTreeSet<_>>(),
            (FIRST..FIRST + 24).collect()
        );
        assert_eq!(test.cluster.coordinator_state().receipts, []);
        assert_eq!(
            (test.cluster.status().npcs, test.cluster.audit().damaged),
            (3 * living.len() as u64, vec![])
        );
    }
}

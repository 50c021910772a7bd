//! How a node gains and loses ownership of a region.

use std::sync::Arc;

use prost::Message;
use throng_cluster::StoreError;
use throng_proto::coordinator::RegionAssignment;
use throng_proto::log::{Record, record::Kind};
use throng_region_node::{Node, NodeOptions, Output};

use crate::harness::*;

const WOLVES: &str = "archetypes: { wolf: { leash: 300m } }
spawners:
  - { archetype: wolf, area: [200, 200], size: 3, spread: 4m, respawn: 1h }
  - { archetype: wolf, area: [800, 200], size: 3, spread: 4m, respawn: 1h }";

fn wolves(nodes: usize) -> TestGame {
    TestGame::with(&format!("{TWO_REGIONS}{WOLVES}"), ClusterOptions { nodes, ..Default::default() })
}

fn records(test: &TestGame, region: u32) -> Vec<Record> {
    test.cluster.logs.read(region).into_iter().map(|entry| Record::decode(entry.record).unwrap()).collect()
}

fn epoch(test: &TestGame, region: u32) -> u64 {
    test.region(region).unwrap().epoch
}

fn attacks_on(test: &mut TestGame, player: u64) -> usize {
    test.received(|response| &response.attacks).iter().filter(|attack| attack.player == player).count()
}

#[test]
fn rare_stays_dead_through_a_restart_of_everything_and_respawns_on_time() {
    let yaml = "archetypes: { rare: {} }\nspawners: [{ archetype: rare, area: [200, 200], respawn: 4min }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    let rare = test.ids()[0];
    let command = test.hit(0, rare, 1, 100.0);
    test.await_outcome(command);
    let died = test.received(|response| &response.deaths)[0].tick;

    ["node-1", "node-2"].into_iter().for_each(|name| test.cluster.kill_node(name));
    test.crash_gateway(0, 100 * SECOND_US);
    test.run_for(100 * SECOND_US);
    test.cluster.restart_coordinator();
    test.cluster.start_node("fresh");
    test.game = test.open_game(0);
    test.send_hello();
    test.place(1, at(200.0, 300.0));

    test.until("it runs again", |test| test.find(rare).is_some());
    assert_eq!((test.npc(rare).life, test.npc(rare).is_alive()), (1, false));
    test.until("it respawns", |test| test.npc(rare).is_alive());
    assert_eq!((test.cluster.now().0 - died, test.npc(rare).life), (2400, 2));
}

#[test]
fn resumed_owner_that_no_coordinator_warns_has_its_append_refused_and_hurts_nobody() {
    let mut test = wolves(2);
    test.place(1, at(200.0, 200.0));
    test.seconds(5);
    let stale_owner = test.owner(0);
    test.cluster.pause_node(&stale_owner, 8 * SECOND_US);
    test.seconds(4);
    test.ids()[..3].iter().for_each(|&wolf| _ = test.hit(1, wolf, 1, 100.0));
    test.seconds(1);
    test.clear_responses();

    // The resumed node's wolves have three seconds in which to attack before its append is refused.
    (test.cluster.control.loss, test.cluster.store.delay_us) = (1.0, 1_500_000);
    test.seconds(5);
    let running = |test: &mut TestGame| test.cluster.node(&stale_owner).simulations().count();
    assert_eq!(running(&mut test), 1);
    test.seconds(3);
    assert_eq!((running(&mut test), test.cluster.node(&stale_owner).take_stats().regions_lost), (0, 1));
    assert!(records(&test, 0).iter().skip_while(|it| it.epoch == 1).all(|it| it.epoch == 2));
    assert_eq!((attacks_on(&mut test, 1), test.cluster.audit().dead), (0, 3));
}

#[test]
fn region_move_finishes_although_the_old_or_new_owner_dies() {
    for step in [RegionState::Releasing, RegionState::Claiming] {
        let mut test = wolves(2);
        let (old_owner, new_owner, wolf) = (test.owner(0), test.owner(1), test.ids()[0]);
        test.place(1, at(205.0, 200.0));
        let command = test.hit(1, wolf, 1, 30.0);
        test.await_outcome(command);
        test.cluster.store.delay_us = 2 * TICK_US;
        test.cluster.coordinator.handle_drain(&old_owner).unwrap();
        test.until("the move is at that step", |test| test.region(0).unwrap().state() == step);

        let (dead, left) =
            if step == RegionState::Releasing { (old_owner, new_owner) } else { (new_owner, old_owner) };
        test.cluster.kill_node(&dead);
        let ticks = test.until("the other has both", |test| test.owner(0) == left && test.owner(1) == left);
        assert!(ticks < 40, "{ticks}");
        assert_eq!((test.npc(wolf).health, test.cluster.groups().count()), (70.0, 2));
        assert!(test.cluster.audit().is_clean());
    }
}

#[test]
fn node_that_is_given_a_region_again_claims_it_afresh_at_a_new_epoch() {
    let mut test = wolves(2);
    let (first, second, wolf) = (test.owner(0), test.owner(1), test.ids()[0]);
    test.place(1, at(205.0, 200.0));
    test.cluster.pause_node(&first, 8 * SECOND_US);
    test.until("the other has it", |test| test.owner(0) == second);
    let command = test.hit(1, wolf, 1, 30.0);
    test.await_outcome(command);
    // The first node never learns that it lost the region, and its copy of the wolf is still unhurt.
    test.cluster.kill_node(&second);
    test.until("the first has it again", |test| epoch(test, 0) > 2 && test.owner(0) == first);
    test.seconds(1);

    let claims = records(&test, 0).into_iter().filter(|record| record.kind() == Kind::Claim);
    assert_eq!(claims.map(|claim| claim.epoch).collect::<Vec<_>>(), [2, 3]);
    assert_eq!(test.npc(wolf).health, 70.0);
}

#[test]
fn node_opens_its_regions_a_few_at_a_time_and_does_not_wait_long_for_a_silent_store() {
    let world = world("size: 1000m\nregions: { columns: 10, rows: 10 }");
    let mut node = Node::new(Arc::new(world), 1, 1, NodeOptions::default());
    let reads = |node: &mut Node| node.drain_outputs().filter(|it| matches!(it, Output::Read { .. })).count();
    let assignments =
        Vec::from_iter((0..100).map(|region| RegionAssignment { region, epoch: 1, ..Default::default() }));
    node.handle_assignment(0, &assignments);
    assert_eq!([reads(&mut node), reads(&mut node)], [32, 0]);

    node.handle_read(0, RegionId(0), 1, Ok(Vec::new()));
    assert_eq!(reads(&mut node), 0, "its first records have yet to be stored");
    for sequence in 1..=4 {
        node.handle_append(0, RegionId(0), 1, Ok(sequence));
    }
    assert_eq!(reads(&mut node), 1);

    node.handle_read(0, RegionId(1), 1, Err(StoreError("timed out".to_owned())));
    assert_eq!(reads(&mut node), 1);

    node.tick(SECOND_US);
    assert_eq!(reads(&mut node), 32);
}

/// A one-node cluster in which region 0 panics whenever its lich has fought for a second.
fn panicking_region() -> TestGame {
    let mut world = world(&format!(
        "{TWO_REGIONS}archetypes:
  wolf: {{}}
  lich: {{ leash: {{ reset: false }}, timers: [{{ after: 1s, summon: wolf }}] }}
spawners: [{{ archetype: lich, area: [200, 200] }}, {{ archetype: wolf, area: [800, 200] }}]"
    ));
    let rules = Arc::get_mut(&mut world.rules).unwrap();
    let lich = usize::from(rules.find_archetype("lich").unwrap());
    rules.archetypes[lich].script.timers[0].effects =
        vec![throng_sim::Effect::Summon { archetype: 999, count: 1 }];
    TestGame::of(world, ClusterOptions { nodes: 1, ..Default::default() })
}

#[test]
fn region_whose_tick_panics_is_counted_and_restarts_from_its_log_while_the_others_run_on() {
    let mut test = panicking_region();
    let lich = test.ids()[0];
    let command = test.hit(0, lich, 1, 30.0);
    test.await_outcome(command);
    test.place(1, at(200.0, 200.0));
    test.place(2, at(800.0, 200.0));
    test.until("it panics", |test| test.cluster.node("node-1").take_stats().regions_panicked == 1);
    test.scripted_players.remove(&1);
    test.send(PlayRequest { removed_players: vec![1], ..Default::default() });

    let ticks =
        test.until("it restarts", |test| test.region(0).unwrap().state().is_owned() && epoch(test, 0) == 2);
    assert!(ticks < 10, "{ticks}");
    assert_eq!((test.npc(lich).health, epoch(&test, 1)), (70.0, 1));
    assert!(test.cluster.audit().is_clean());
}

#[test]
fn region_that_panics_at_every_start_is_restarted_ever_more_slowly() {
    let mut test = panicking_region();
    test.place(1, at(200.0, 200.0));
    test.place(2, at(800.0, 200.0));
    test.seconds(240);
    // The delays before each restart are 0, 2, 4, 8, 16 and 32 seconds, and then 60 seconds each time.
    assert_eq!(test.cluster.node("node-1").take_stats().regions_panicked, 9);
    assert_eq!((test.cluster.coordinator.regions_unowned(), epoch(&test, 1)), (1, 1));
    assert!(attacks_on(&mut test, 2) > 150, "the other region missed no blow");
}

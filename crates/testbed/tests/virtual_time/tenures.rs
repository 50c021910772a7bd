//! How a node comes by a region, and how it loses it.

use std::sync::Arc;

use prost::Message;
use throng_cluster::StoreError;
use throng_proto::coordinator::Tenure;
use throng_proto::log::{Record, record::Kind};
use throng_region_node::{Node, NodeOptions, Output};

use crate::harness::*;

const WOLVES: &str = "archetypes: { wolf: { leash: 300m } }
spawners:
  - { archetype: wolf, area: [200, 200], size: 3, spread: 4m, respawn: 1h }
  - { archetype: wolf, area: [800, 200], size: 3, spread: 4m, respawn: 1h }";

fn wolves(nodes: usize) -> Play {
    Play::with(&format!("{TWO_REGIONS}{WOLVES}"), ClusterOptions { nodes, ..Default::default() })
}

fn records(play: &Play, region: u32) -> Vec<Record> {
    play.cluster.logs.read(region).into_iter().map(|entry| Record::decode(entry.record).unwrap()).collect()
}

fn epoch(play: &Play, region: u32) -> u64 {
    play.region(region).unwrap().epoch
}

fn attacks_on(play: &mut Play, player: u64) -> usize {
    play.heard(|response| &response.attacks).iter().filter(|attack| attack.player == player).count()
}

#[test]
fn rare_stays_dead_through_a_restart_of_everything_and_respawns_on_time() {
    let yaml = "archetypes: { rare: {} }\nspawners: [{ archetype: rare, area: [200, 200], respawn: 4min }]";
    let mut play = Play::new(&format!("{TWO_REGIONS}{yaml}"));
    let rare = play.ids()[0];
    let command = play.hit(0, rare, 1, 100.0);
    play.await_outcome(command);
    let died = play.heard(|response| &response.deaths)[0].tick;

    ["node-1", "node-2"].into_iter().for_each(|name| play.cluster.kill_node(name));
    play.crash_gateway(0, 100 * SECOND_US);
    play.run_for(100 * SECOND_US);
    play.cluster.restart_coordinator();
    play.cluster.start_node("fresh");
    play.game = play.open_game(0);
    play.say_hello();
    play.place(1, at(200.0, 300.0));

    play.until("it runs again", |play| play.find(rare).is_some());
    assert_eq!((play.npc(rare).life, play.npc(rare).is_alive()), (1, false));
    play.until("it respawns", |play| play.npc(rare).is_alive());
    assert_eq!((play.cluster.now().0 - died, play.npc(rare).life), (2400, 2));
}

#[test]
fn resumed_owner_that_no_coordinator_warns_has_its_append_refused_and_hurts_nobody() {
    let mut play = wolves(2);
    play.place(1, at(200.0, 200.0));
    play.seconds(5);
    let zombie = play.owner(0);
    play.cluster.pause_node(&zombie, 8 * SECOND_US);
    play.seconds(4);
    play.ids()[..3].iter().for_each(|&wolf| _ = play.hit(1, wolf, 1, 100.0));
    play.seconds(1);
    play.forget_responses();

    // It has three seconds in which to bite before its append is answered.
    (play.cluster.control.loss, play.cluster.store.delay_us) = (1.0, 1_500_000);
    play.seconds(5);
    let running = |play: &mut Play| play.cluster.node(&zombie).simulations().count();
    assert_eq!(running(&mut play), 1);
    play.seconds(3);
    assert_eq!((running(&mut play), play.cluster.node(&zombie).take_stats().regions_lost), (0, 1));
    assert!(records(&play, 0).iter().skip_while(|it| it.epoch == 1).all(|it| it.epoch == 2));
    assert_eq!((attacks_on(&mut play, 1), play.cluster.audit().dead), (0, 3));
}

#[test]
fn move_ends_without_the_reply_of_a_giver_or_a_taker_that_dies() {
    for step in [RegionState::Releasing, RegionState::Claiming] {
        let mut play = wolves(2);
        let (giver, taker, wolf) = (play.owner(0), play.owner(1), play.ids()[0]);
        play.place(1, at(205.0, 200.0));
        let command = play.hit(1, wolf, 1, 30.0);
        play.await_outcome(command);
        play.cluster.store.delay_us = 2 * TICK_US;
        play.cluster.coordinator.handle_drain(&giver).unwrap();
        play.until("the move is at that step", |play| play.region(0).unwrap().state() == step);

        let (dead, left) = if step == RegionState::Releasing { (giver, taker) } else { (taker, giver) };
        play.cluster.kill_node(&dead);
        let ticks = play.until("the other has both", |play| play.owner(0) == left && play.owner(1) == left);
        assert!(ticks < 40, "{ticks}");
        assert_eq!((play.npc(wolf).health, play.cluster.groups().count()), (70.0, 2));
        assert!(play.cluster.audit().is_clean());
    }
}

#[test]
fn node_that_is_given_a_region_again_claims_it_afresh_at_a_new_epoch() {
    let mut play = wolves(2);
    let (first, second, wolf) = (play.owner(0), play.owner(1), play.ids()[0]);
    play.place(1, at(205.0, 200.0));
    play.cluster.pause_node(&first, 8 * SECOND_US);
    play.until("the other has it", |play| play.owner(0) == second);
    let command = play.hit(1, wolf, 1, 30.0);
    play.await_outcome(command);
    // The first never hears that it had lost the region, and still has the wolf unhurt.
    play.cluster.kill_node(&second);
    play.until("the first has it again", |play| epoch(play, 0) > 2 && play.owner(0) == first);
    play.seconds(1);

    let claims = records(&play, 0).into_iter().filter(|record| record.kind() == Kind::Claim);
    assert_eq!(claims.map(|claim| claim.epoch).collect::<Vec<_>>(), [2, 3]);
    assert_eq!(play.npc(wolf).health, 70.0);
}

#[test]
fn node_opens_its_regions_a_few_at_a_time_and_does_not_wait_long_for_a_silent_store() {
    let world = world("size: 1000m\nregions: { columns: 10, rows: 10 }");
    let mut node = Node::new(Arc::new(world), 1, 1, NodeOptions::default());
    let reads = |node: &mut Node| node.drain_outputs().filter(|it| matches!(it, Output::Read { .. })).count();
    let tenures = Vec::from_iter((0..100).map(|region| Tenure { region, epoch: 1, ..Default::default() }));
    node.handle_assignment(0, &tenures);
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

/// On one node. The tick of region 0 panics whenever its lich has fought for a second.
fn cursed() -> Play {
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
    Play::of(world, ClusterOptions { nodes: 1, ..Default::default() })
}

#[test]
fn region_whose_tick_panics_is_counted_and_restarts_from_its_log_while_the_others_run_on() {
    let mut play = cursed();
    let lich = play.ids()[0];
    let command = play.hit(0, lich, 1, 30.0);
    play.await_outcome(command);
    play.place(1, at(200.0, 200.0));
    play.place(2, at(800.0, 200.0));
    play.until("it panics", |play| play.cluster.node("node-1").take_stats().regions_panicked == 1);
    play.puppets.remove(&1);
    play.send(PlayRequest { removed_players: vec![1], ..Default::default() });

    let ticks =
        play.until("it restarts", |play| play.region(0).unwrap().state().is_owned() && epoch(play, 0) == 2);
    assert!(ticks < 10, "{ticks}");
    assert_eq!((play.npc(lich).health, epoch(&play, 1)), (70.0, 1));
    assert!(play.cluster.audit().is_clean());
}

#[test]
fn region_that_panics_at_every_start_is_restarted_ever_more_slowly() {
    let mut play = cursed();
    play.place(1, at(200.0, 200.0));
    play.place(2, at(800.0, 200.0));
    play.seconds(240);
    // It waits 0, 2, 4, 8, 16, 32 and then 60 seconds each time.
    assert_eq!(play.cluster.node("node-1").take_stats().regions_panicked, 9);
    assert_eq!((play.cluster.coordinator.regions_unowned(), epoch(&play, 1)), (1, 1));
    assert!(attacks_on(&mut play, 2) > 150, "the other region missed no blow");
}

//! Regions without players are skipped, go dormant, and wake again.

use crate::harness::*;

const VALLEY: &str = "size: [2000m, 500m]\nregions: { columns: 4, rows: 1 }\narchetypes: { wolf: { sight: 5m }, rare: { wander: 0m, corpse: 1h } }
spawners:
  - { archetype: rare, area: [250, 250], respawn: 10min }
  - { archetype: wolf, groups: 200, size: 3 }";

fn state(test: &TestGame, region: usize) -> RegionState {
    test.cluster.status().regions[region].state()
}

fn in_memory(test: &TestGame, region: u32) -> usize {
    test.cluster.groups_in(|id| id.0 == region).count()
}

#[test]
fn region_left_alone_is_skipped_then_frees_its_npcs_and_is_populated_when_a_player_walks_back() {
    let mut test = TestGame::with(VALLEY, ClusterOptions { nodes: 1, ..Default::default() });
    let (rare, client) = (test.ids()[0], test.join(1, at(300.0, 250.0)));
    test.seconds(1);
    test.hit(0, rare, 1, 100.0);
    test.seconds(1);
    let (respawn_at, groups) = (test.npc(rare).done_at, in_memory(&test, 0));
    test.place(1, at(900.0, 250.0));
    test.until("it is skipped", |test| state(test, 0) == RegionState::Skipped);
    let records = test.cluster.logs.read(0).len();
    test.seconds(55);
    assert!(in_memory(&test, 0) == groups && test.cluster.logs.read(0).len() <= records + 1);
    test.seconds(6);
    assert_eq!(
        (state(&test, 0), in_memory(&test, 0), test.cluster.status().npcs),
        (RegionState::Dormant, 0, 601)
    );

    test.walk(1, at(-7.0, 0.0));
    test.until("it wakes", |test| state(test, 0) == RegionState::Awake);
    assert!(
        test.scripted_players[&1].position.x > 500.0 + 150.0 + 50.0,
        "it woke with the player at {}",
        test.scripted_players[&1].position
    );
    while test.scripted_players[&1].position.x > 350.0 {
        test.seconds(1);
        assert!(
            !test.view_differences(client, 1).iter().any(|difference| difference.ends_with("is missing"))
        );
    }
    assert!(test.entity_in_view(client, rare).unwrap().is_dead() && test.npc(rare).done_at == respawn_at);
}

#[test]
fn dormant_region_wakes_for_a_command_meant_for_it_and_for_no_other() {
    let mut test = TestGame::new(VALLEY);
    test.seconds(65);
    let rare = test.ids()[0];
    let command = test.hit(0, rare, 1, 40.0);
    test.seconds(3);
    assert_eq!((test.outcome(command), test.npc(rare).health), (Some(outcome::Result::Applied), 60.0));
    assert_eq!([1, 2, 3].map(|region| state(&test, region)), [RegionState::Dormant; 3]);
}

#[test]
fn caravan_crosses_dormant_regions_and_exactly_one_exists() {
    for always_awake in [true, false] {
        let mut test = TestGame::new(&format!(
            "size: [2000m, 500m]\nregions: {{ columns: 4, rows: 1 }}\nroutes: {{ road: {{ waypoints: [[100, 250], [1900, 250]] }} }}
archetypes: {{ mule: {{ walk: 5m/s, run: 6m/s, always_awake: {always_awake} }} }}\nspawners: [{{ archetype: mule, route: road, size: 3 }}]"
        ));
        // The caravan sets out while a player is near, and then the player leaves.
        test.place(1, at(100.0, 100.0));
        test.seconds(10);
        test.scripted_players.clear();
        test.seconds(220);
        assert_eq!([0, 3].map(|region| state(&test, region)), [RegionState::Dormant; 2]);
        test.seconds(80);
        assert_eq!(test.find(test.ids()[0]).unwrap().0, RegionId(3));
        assert!(test.cluster.audit().is_clean());
    }
}

#[test]
fn dormant_region_that_was_taken_over_does_not_wake() {
    let mut test = TestGame::new(VALLEY);
    test.seconds(65);
    let sleeper = test.owner(0);
    test.cluster.pause_node(&sleeper, 10 * SECOND_US);
    test.place(1, at(300.0, 250.0));
    test.seconds(5);
    let rare = test.ids()[0];
    test.hit(1, rare, 1, 100.0);
    test.seconds(15);
    assert_eq!(test.cluster.groups().filter(|(_, group, _)| group.id == rare).count(), 1);
    assert_eq!(test.cluster.audit().dead, 1);
}

#[test]
fn large_world_goes_dormant_a_few_regions_at_a_time() {
    let yaml = "size: 2km\nregions: { columns: 8, rows: 8 }\narchetypes: { ant: {} }
spawners: [{ archetype: ant, groups: 12000, size: 5 }]";
    let mut test = TestGame::with(yaml, ClusterOptions { nodes: 1, ..Default::default() });
    let mut in_memory = vec![60_000];
    for _ in 0..650 {
        test.tick();
        in_memory.push(test.cluster.node("node-1").simulations().map(|(_, sim)| sim.npc_count()).sum());
    }
    assert_eq!(in_memory.last(), Some(&0));
    assert!(in_memory.windows(2).all(|pair| pair[0] <= pair[1] + 15_000));
}

use crate::harness::*;

const VALLEY: &str = "size: [2000m, 500m]\nregions: { columns: 4, rows: 1 }\narchetypes: { wolf: { sight: 5m }, rare: { wander: 0m, corpse: 1h } }
spawners:
  - { archetype: rare, area: [250, 250], respawn: 10min }
  - { archetype: wolf, groups: 200, size: 3 }";

fn state(play: &Play, region: usize) -> RegionState {
    play.cluster.status().regions[region].state()
}

fn in_memory(play: &Play, region: u32) -> usize {
    play.cluster.groups_in(|id| id.0 == region).count()
}

#[test]
fn region_left_alone_is_skipped_then_frees_its_npcs_and_is_populated_when_a_player_walks_back() {
    let mut play = Play::with(VALLEY, ClusterOptions { nodes: 1, ..Default::default() });
    let (rare, client) = (play.ids()[0], play.join(1, at(300.0, 250.0)));
    play.seconds(1);
    play.hit(0, rare, 1, 100.0);
    play.seconds(1);
    let (respawn_at, groups) = (play.npc(rare).done_at, in_memory(&play, 0));
    play.place(1, at(900.0, 250.0));
    play.until("it is skipped", |play| state(play, 0) == RegionState::Skipped);
    let records = play.cluster.logs.read(0).len();
    play.seconds(55);
    assert!(in_memory(&play, 0) == groups && play.cluster.logs.read(0).len() <= records + 1);
    play.seconds(6);
    assert_eq!(
        (state(&play, 0), in_memory(&play, 0), play.cluster.status().npcs),
        (RegionState::Dormant, 0, 601)
    );

    play.walk(1, at(-7.0, 0.0));
    play.until("it wakes", |play| state(play, 0) == RegionState::Awake);
    assert!(
        play.puppets[&1].position.x > 500.0 + 150.0 + 50.0,
        "it woke with the player at {}",
        play.puppets[&1].position
    );
    while play.puppets[&1].position.x > 350.0 {
        play.seconds(1);
        assert!(!play.differences(client, 1).iter().any(|difference| difference.ends_with("is missing")));
    }
    assert!(play.seen(client, rare).unwrap().is_dead() && play.npc(rare).done_at == respawn_at);
}

#[test]
fn dormant_region_wakes_for_a_command_meant_for_it_and_for_no_other() {
    let mut play = Play::new(VALLEY);
    play.seconds(65);
    let rare = play.ids()[0];
    let command = play.hit(0, rare, 1, 40.0);
    play.seconds(3);
    assert_eq!((play.outcome(command), play.npc(rare).health), (Some(outcome::Result::Applied), 60.0));
    assert_eq!([1, 2, 3].map(|region| state(&play, region)), [RegionState::Dormant; 3]);
}

#[test]
fn caravan_crosses_dormant_regions_and_exactly_one_exists() {
    for always_awake in [true, false] {
        let mut play = Play::new(&format!(
            "size: [2000m, 500m]\nregions: {{ columns: 4, rows: 1 }}\nroutes: {{ road: {{ waypoints: [[100, 250], [1900, 250]] }} }}
archetypes: {{ mule: {{ walk: 5m/s, run: 6m/s, always_awake: {always_awake} }} }}\nspawners: [{{ archetype: mule, route: road, size: 3 }}]"
        ));
        // It sets out while a player is near, and then nobody is.
        play.place(1, at(100.0, 100.0));
        play.seconds(10);
        play.puppets.clear();
        play.seconds(220);
        assert_eq!([0, 3].map(|region| state(&play, region)), [RegionState::Dormant; 2]);
        play.seconds(80);
        assert_eq!(play.find(play.ids()[0]).unwrap().0, RegionId(3));
        assert!(play.cluster.audit().is_clean());
    }
}

#[test]
fn dormant_region_that_was_taken_over_does_not_wake() {
    let mut play = Play::new(VALLEY);
    play.seconds(65);
    let sleeper = play.owner(0);
    play.cluster.pause_node(&sleeper, 10 * SECOND_US);
    play.place(1, at(300.0, 250.0));
    play.seconds(5);
    let rare = play.ids()[0];
    play.hit(1, rare, 1, 100.0);
    play.seconds(15);
    assert_eq!(play.cluster.groups().filter(|(_, group, _)| group.id == rare).count(), 1);
    assert_eq!(play.cluster.audit().dead, 1);
}

#[test]
fn large_world_goes_dormant_a_few_regions_at_a_time() {
    let yaml = "size: 2km\nregions: { columns: 8, rows: 8 }\narchetypes: { ant: {} }
spawners: [{ archetype: ant, groups: 12000, size: 5 }]";
    let mut play = Play::with(yaml, ClusterOptions { nodes: 1, ..Default::default() });
    let mut in_memory = vec![60_000];
    for _ in 0..650 {
        play.tick();
        in_memory.push(play.cluster.node("node-1").simulations().map(|(_, sim)| sim.npc_count()).sum());
    }
    assert_eq!(in_memory.last(), Some(&0));
    assert!(in_memory.windows(2).all(|pair| pair[0] <= pair[1] + 15_000));
}

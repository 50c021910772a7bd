//! A door keeps its last written state in every region of its space, through any fault.

use crate::harness::*;

/// Regions 0 to 3 are the main map's, and region 4 is the cellar. Each map has a `gate` at the same place.
const TOWN: &str = "size: [400, 20]
regions: { columns: 4, rows: 1 }
view: 10m
walls: [{ from: [10, 0], to: [11, 20] }]
doors: { gate: { from: [10, 9], to: [11, 11] } }
archetypes: { statue: { sight: 0m, wander: 0m } }
spawners: [{ archetype: statue, groups: 8 }]
maps:
  cellar:
    size: 20m
    walls: [{ from: [10, 0], to: [11, 20] }]
    doors: { gate: { from: [10, 9], to: [11, 11] } }";

const AWAKE: ClusterOptions = ClusterOptions {
    nodes: 2,
    gateways: 1,
    seed: 1,
    regions_rest: false,
    keep_records: true,
    churn: false,
    part_bytes: None,
    threads: 1,
    native_points: false,
};

/// The regions in memory whose terrain has the gate open.
fn open_in(test: &mut TestGame) -> Vec<u32> {
    let mut regions = Vec::new();
    for node in test.cluster.status().nodes {
        let sims = test.cluster.node(&node.name).simulations();
        let open = sims.filter(|(_, sim)| sim.terrain().is_open(0));
        regions.extend(open.map(|(region, _)| region.0));
    }
    regions.sort();
    regions
}

fn door(space: u32, name: &str, open: bool) -> game::DoorState {
    game::DoorState { space, name: name.to_owned(), open }
}

#[test]
fn door_moves_in_every_region_of_its_space_and_in_no_other() {
    let mut test = TestGame::with(TOWN, AWAKE);
    for (space, open, expected) in
        [(0, true, &[0, 1, 2, 3][..]), (1, true, &[0, 1, 2, 3, 4]), (0, false, &[4])]
    {
        test.set_door(space, "gate", open);
        test.tick();
        assert_eq!(open_in(&mut test), expected);
        assert_eq!(test.received(|response| &response.doors).last(), Some(&door(space, "gate", open)));
    }
}

#[test]
fn door_stays_open_through_dormancy_a_push_and_the_death_of_every_node() {
    let mut test = TestGame::new(TOWN);
    let all_sleep = |test: &mut TestGame| {
        test.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant)
    };
    test.until("all regions are dormant", all_sleep);
    test.set_door(0, "gate", true);
    test.seconds(2);
    assert!(all_sleep(&mut test), "storing a door wakes nothing");

    test.place(1, at(5.0, 5.0));
    test.until("the region that wakes has it open", |test| open_in(test).contains(&0));
    test.cluster.push(world(&TOWN.replace("sight: 0m", "sight: 1m"))).unwrap();
    test.seconds(2);
    assert!(open_in(&mut test).contains(&0));

    ["node-1", "node-2"].into_iter().for_each(|name| test.cluster.kill_node(name));
    test.cluster.start_node("heir");
    test.until("all is taken over", |test| test.cluster.status().regions.iter().all(|it| it.node == "heir"));
    assert_eq!(open_in(&mut test), [0, 1, 2, 3]);
}

#[test]
fn every_region_and_gateway_ends_with_the_last_write_whatever_the_bus_loses() {
    for seed in 1..=10 {
        let mut test = TestGame::with(TOWN, ClusterOptions { nodes: 3, seed, ..AWAKE });
        test.cluster.bus = NetworkFaults { loss: 0.4, repeat: 0.2, delay_us: 1000, jitter_us: 400_000 };
        let mut last = 0;
        for write in 0..=8 + seed {
            last = test.issue(game::command::Kind::Door(door(0, "gate", write % 2 == 0)));
            test.tick();
        }
        assert_eq!(test.await_outcome(last).result(), outcome::Result::Applied);
        test.kill_the_owner_of(0, "heir");
        test.seconds(15);
        let open = seed % 2 == 0;
        assert_eq!(open_in(&mut test), if open { vec![0, 1, 2, 3] } else { vec![] }, "seed {seed}");
        let told = test.received(|response| &response.doors).pop();
        assert_eq!(told.is_some_and(|door| door.open), open, "seed {seed}");
    }
}

#[test]
fn nobody_is_told_of_a_door_until_it_is_stored() {
    let mut test = TestGame::with(TOWN, AWAKE);
    test.cluster.store.loss = 1.0;
    let command = test.issue(game::command::Kind::Door(door(0, "gate", true)));
    test.seconds(3);
    assert_eq!((test.outcome(command), test.received(|response| &response.doors)), (None, vec![]));
    test.cluster.store.loss = 0.0;
    assert_eq!(test.await_outcome(command).result(), outcome::Result::Applied);
    assert_eq!(test.received(|response| &response.doors), [door(0, "gate", true)]);
}

#[test]
fn node_refuses_a_door_that_the_map_lacks() {
    let mut test = TestGame::with(TOWN, ClusterOptions { nodes: 1, ..Default::default() });
    let command = test.issue(game::command::Kind::Door(door(1, "hatch", true)));
    let refusal = test.await_outcome(command).refusal.unwrap();
    assert_eq!(refusal.reason(), game::refusal::Reason::UnknownDoor);
    assert_eq!(refusal.message, "the map `cellar` has no door `hatch`");
}

#[test]
fn logs_of_dormant_regions_stay_small_however_often_a_door_moves() {
    let mut test = TestGame::new(&TOWN.replace("columns: 4", "columns: 20"));
    let all_sleep = |test: &mut TestGame| {
        test.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant)
    };
    test.until("all regions are dormant", all_sleep);
    let log_bytes =
        |test: &TestGame| test.cluster.logs.read_all().iter().map(|it| it.record.len()).sum::<usize>();
    let before = log_bytes(&test);
    for moves in 1..=1501 {
        test.clear_responses();
        test.set_door(0, "gate", moves % 2 == 1);
        assert!(log_bytes(&test) < before + 21 * 3 * 1024, "after {moves} moves");
    }
    assert!(all_sleep(&mut test), "trimming a log wakes nothing");
    assert!(test.cluster.audit().is_clean());

    ["node-1", "node-2"].into_iter().for_each(|name| test.cluster.kill_node(name));
    test.cluster.start_node("heir");
    test.until("all is taken over", |test| test.cluster.status().regions.iter().all(|it| it.node == "heir"));
    assert_eq!(open_in(&mut test), Vec::from_iter(0..20));
}

//! A door is as it was last put, in every region of its space, whatever happens to them.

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

const AWAKE: ClusterOptions =
    ClusterOptions { nodes: 2, gateways: 1, seed: 1, regions_rest: false, keep_records: true, churn: false };

/// The regions in memory to whose NPCs the gate is open.
fn open_in(play: &mut Play) -> Vec<u32> {
    let mut regions = Vec::new();
    for node in play.cluster.status().nodes {
        let sims = play.cluster.node(&node.name).simulations();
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
    let mut play = Play::with(TOWN, AWAKE);
    for (space, open, expected) in
        [(0, true, &[0, 1, 2, 3][..]), (1, true, &[0, 1, 2, 3, 4]), (0, false, &[4])]
    {
        play.set_door(space, "gate", open);
        play.tick();
        assert_eq!(open_in(&mut play), expected);
        assert_eq!(play.heard(|response| &response.doors).last(), Some(&door(space, "gate", open)));
    }
}

#[test]
fn door_stays_open_through_dormancy_a_push_and_the_death_of_every_node() {
    let mut play = Play::new(TOWN);
    let all_sleep =
        |play: &mut Play| play.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant);
    play.until("all regions are dormant", all_sleep);
    play.set_door(0, "gate", true);
    play.seconds(2);
    assert!(all_sleep(&mut play), "storing a door wakes nothing");

    play.place(1, at(5.0, 5.0));
    play.until("the region that wakes has it open", |play| open_in(play).contains(&0));
    play.cluster.push(world(&TOWN.replace("sight: 0m", "sight: 1m"))).unwrap();
    play.seconds(2);
    assert!(open_in(&mut play).contains(&0));

    ["node-1", "node-2"].into_iter().for_each(|name| play.cluster.kill_node(name));
    play.cluster.start_node("heir");
    play.until("all is taken over", |play| play.cluster.status().regions.iter().all(|it| it.node == "heir"));
    assert_eq!(open_in(&mut play), [0, 1, 2, 3]);
}

#[test]
fn every_region_and_gateway_ends_with_the_last_write_whatever_the_bus_loses() {
    for seed in 1..=10 {
        let mut play = Play::with(TOWN, ClusterOptions { nodes: 3, seed, ..AWAKE });
        play.cluster.bus = Weather { loss: 0.4, repeat: 0.2, delay_us: 1000, jitter_us: 400_000 };
        let mut last = 0;
        for write in 0..=8 + seed {
            last = play.issue(game::command::Kind::Door(door(0, "gate", write % 2 == 0)));
            play.tick();
        }
        assert_eq!(play.await_outcome(last).result(), outcome::Result::Applied);
        play.kill_the_owner_of(0, "heir");
        play.seconds(15);
        let open = seed % 2 == 0;
        assert_eq!(open_in(&mut play), if open { vec![0, 1, 2, 3] } else { vec![] }, "seed {seed}");
        let told = play.heard(|response| &response.doors).pop();
        assert_eq!(told.is_some_and(|door| door.open), open, "seed {seed}");
    }
}

#[test]
fn nobody_is_told_of_a_door_until_it_is_stored() {
    let mut play = Play::with(TOWN, AWAKE);
    play.cluster.store.loss = 1.0;
    let command = play.issue(game::command::Kind::Door(door(0, "gate", true)));
    play.seconds(3);
    assert_eq!((play.outcome(command), play.heard(|response| &response.doors)), (None, vec![]));
    play.cluster.store.loss = 0.0;
    assert_eq!(play.await_outcome(command).result(), outcome::Result::Applied);
    assert_eq!(play.heard(|response| &response.doors), [door(0, "gate", true)]);
}

#[test]
fn node_refuses_a_door_that_the_map_lacks() {
    let mut play = Play::with(TOWN, ClusterOptions { nodes: 1, ..Default::default() });
    let command = play.issue(game::command::Kind::Door(door(1, "hatch", true)));
    let refusal = play.await_outcome(command).refusal.unwrap();
    assert_eq!(refusal.reason(), game::refusal::Reason::UnknownDoor);
    assert_eq!(refusal.message, "the map `cellar` has no door `hatch`");
}

#[test]
fn logs_of_dormant_regions_stay_small_however_often_a_door_moves() {
    let mut play = Play::new(&TOWN.replace("columns: 4", "columns: 20"));
    let all_sleep =
        |play: &mut Play| play.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant);
    play.until("all regions are dormant", all_sleep);
    let log_bytes =
        |play: &Play| play.cluster.logs.read_all().iter().map(|it| it.record.len()).sum::<usize>();
    let before = log_bytes(&play);
    for moves in 1..=1501 {
        play.forget_responses();
        play.set_door(0, "gate", moves % 2 == 1);
        assert!(log_bytes(&play) < before + 21 * 3 * 1024, "after {moves} moves");
    }
    assert!(all_sleep(&mut play), "trimming a log wakes nothing");
    assert!(play.cluster.audit().is_clean());

    ["node-1", "node-2"].into_iter().for_each(|name| play.cluster.kill_node(name));
    play.cluster.start_node("heir");
    play.until("all is taken over", |play| play.cluster.status().regions.iter().all(|it| it.node == "heir"));
    assert_eq!(open_in(&mut play), Vec::from_iter(0..20));
}

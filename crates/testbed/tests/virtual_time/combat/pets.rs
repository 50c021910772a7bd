//! Pets follow their owners between regions and maps.

use crate::harness::*;

fn with_pet() -> (TestGame, NpcId) {
    let yaml = "size: [3km, 500m]\nregions: { columns: 6, rows: 1 }\nmaps: { cellar: { size: 50m } }
archetypes: { hound: { extends: std.companion } }";
    let mut test = TestGame::with(yaml, ClusterOptions { nodes: 3, ..Default::default() });
    test.place(1, at(100.0, 100.0));
    let position = Some(at(101.0, 100.0).extend(0.0).into());
    let spawn = game::Spawn { archetype: "hound".to_owned(), position, owner: 1, ..Default::default() };
    let pet = NpcId(test.apply(game::command::Kind::Spawn(spawn)).spawned[0].npc);
    test.seconds(1);
    (test, pet)
}

#[track_caller]
fn await_pet(test: &mut TestGame, pet: NpcId, region: u32) {
    let ticks = test.until("the pet is beside its owner", |test| {
        assert!(test.cluster.audit().is_clean());
        let (owner, now) = (test.scripted_players[&1].position, test.cluster.now());
        test.find(pet)
            .is_some_and(|(at, _, npcs)| at.0 == region && npcs[0].motion.ground(now).distance(owner) < 5.0)
    });
    assert!(ticks <= 40, "it took {ticks} ticks");
    assert_eq!(test.cluster.audit().npcs, 1);
}

#[test]
fn a_pet_follows_its_owner_across_the_world_and_to_another_map_and_back() {
    let (mut test, pet) = with_pet();
    for (space, place, region) in
        [(0, at(2900.0, 400.0), 5), (1, at(20.0, 20.0), 6), (0, at(1200.0, 50.0), 2)]
    {
        test.place_in(space, 1, place);
        await_pet(&mut test, pet, region);
    }
}

#[test]
fn a_pet_left_in_a_dormant_region_finds_its_owner_who_logs_in_elsewhere() {
    let (mut test, pet) = with_pet();
    test.scripted_players.clear();
    test.until("its region sleeps", |test| test.region(0).unwrap().state() == RegionState::Dormant);
    test.place(1, at(2900.0, 400.0));
    await_pet(&mut test, pet, 5);
}

#[test]
fn a_pet_arrives_once_though_its_node_dies_as_it_leaves() {
    for delay_ticks in 0..10 {
        let (mut test, pet) = with_pet();
        test.place(1, at(2900.0, 400.0));
        (0..delay_ticks).for_each(|_| test.tick());
        test.kill_the_owner_of(0, "fresh");
        await_pet(&mut test, pet, 5);
    }
}

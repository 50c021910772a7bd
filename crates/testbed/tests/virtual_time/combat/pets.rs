use crate::harness::*;

fn with_pet() -> (Play, NpcId) {
    let yaml = "size: [3km, 500m]\nregions: { columns: 6, rows: 1 }\nmaps: { cellar: { size: 50m } }
archetypes: { hound: { extends: std.companion } }";
    let mut play = Play::with(yaml, ClusterOptions { nodes: 3, ..Default::default() });
    play.place(1, at(100.0, 100.0));
    let position = Some(at(101.0, 100.0).extend(0.0).into());
    let spawn = game::Spawn { archetype: "hound".to_owned(), position, owner: 1, ..Default::default() };
    let pet = NpcId(play.apply(game::command::Kind::Spawn(spawn)).spawned[0].npc);
    play.seconds(1);
    (play, pet)
}

#[track_caller]
fn await_pet(play: &mut Play, pet: NpcId, region: u32) {
    let ticks = play.until("the pet is beside its owner", |play| {
        assert!(play.cluster.audit().is_clean());
        let (owner, now) = (play.puppets[&1].position, play.cluster.now());
        play.find(pet)
            .is_some_and(|(at, _, npcs)| at.0 == region && npcs[0].motion.ground(now).distance(owner) < 5.0)
    });
    assert!(ticks <= 40, "it took {ticks} ticks");
    assert_eq!(play.cluster.audit().npcs, 1);
}

#[test]
fn a_pet_follows_its_owner_across_the_world_and_to_another_map_and_back() {
    let (mut play, pet) = with_pet();
    for (space, place, region) in
        [(0, at(2900.0, 400.0), 5), (1, at(20.0, 20.0), 6), (0, at(1200.0, 50.0), 2)]
    {
        play.place_in(space, 1, place);
        await_pet(&mut play, pet, region);
    }
}

#[test]
fn a_pet_left_in_a_dormant_region_finds_its_owner_who_logs_in_elsewhere() {
    let (mut play, pet) = with_pet();
    play.puppets.clear();
    play.until("its region sleeps", |play| play.region(0).unwrap().state() == RegionState::Dormant);
    play.place(1, at(2900.0, 400.0));
    await_pet(&mut play, pet, 5);
}

#[test]
fn a_pet_arrives_once_though_its_node_dies_as_it_leaves() {
    for delay_ticks in 0..10 {
        let (mut play, pet) = with_pet();
        play.place(1, at(2900.0, 400.0));
        (0..delay_ticks).for_each(|_| play.tick());
        play.kill_the_owner_of(0, "fresh");
        await_pet(&mut play, pet, 5);
    }
}

//! The referee's default game, on a map with walls.

use std::collections::BTreeSet;

use throng_client::EntityId;
use throng_spatial::{Engine, PlayerId};
use throng_world::{Files, World};

use super::harness::TestMatch;

/// Four rooms, joined by gaps, and a fifth behind a shut door.
const ROOMS: &str = "
size: [100, 60]
regions: { columns: 2, rows: 1 }
game: { shot: bolt }
areas: { start: { from: [2, 2], to: [30, 35] } }
walls: [{ from: [35, 0], to: [36, 60] }, { from: [0, 30], to: [70, 31] }, { from: [70, 0], to: [71, 60] }]
clear: [{ from: [35, 10], to: [36, 16] }, { from: [35, 42], to: [36, 48] }, { from: [14, 30], to: [20, 31] }]
doors: { gate: { from: [70, 8], to: [71, 22] } }
archetypes:
  sheep: { health: 40, sight: 0m, wander: 5m, run: 1m/s, attack: { damage: 1 } }
  hound: { extends: std.companion }
  bolt: { projectile: { damage: 10 }, run: 30m/s, lifetime: 1s }
spawners:
  - { archetype: sheep, groups: 30, respawn: 10s }
";

fn pets(test: &TestMatch) -> usize {
    let cluster = &test.testbed.cluster;
    let living =
        cluster.groups().flat_map(|(_, _, members)| members).filter(|npc| npc.is_alive() && !npc.hidden);
    living.count()
}

#[test]
fn bots_get_about_among_walls_and_keep_fighting() {
    let mut test = TestMatch::with_bots(ROOMS, 8);
    test.seconds(2);
    let terrain = test.testbed.cluster.world.rules.maps[0].terrain.clone();
    let mut rooms = BTreeSet::new();
    for minute in 0..5 {
        let mut visited = [(); 8].map(|()| BTreeSet::new());
        for _ in 0..300 {
            test.think();
            for (player, visited) in (1..).zip(&mut visited) {
                let here = test.position(player);
                let is_in_gate = (70.0..=71.0).contains(&here.x) && (8.0..=22.0).contains(&here.y);
                assert!(terrain.is_free(here, 0.0) || is_in_gate, "{player} is at {here}");
                visited.insert(((here.x / 5.0) as u32, (here.y / 5.0) as u32));
                rooms.insert(((here.x / 35.5) as u32, here.x < 70.0 && here.y > 30.5));
            }
        }
        assert!(visited.iter().all(|squares| squares.len() >= 10), "in minute {minute}: {visited:?}");
        let kills =
            test.received(|response| &response.deaths).iter().filter(|death| death.killer != 0).count();
        assert!(kills >= 10, "{kills} kills in minute {minute}");
        assert_eq!(test.received(|response| &response.errors), []);
        test.testbed.game(test.referee).responses.clear();
    }
    assert_eq!(rooms.len(), 5, "{rooms:?}");
}

#[test]
fn bots_keep_to_the_mesh_of_the_keep_and_fight() {
    let files = Files::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/keep").as_ref()).unwrap();
    let mut test = TestMatch::of(World::compile(&files).unwrap(), 8);
    test.seconds(2);
    let terrain = test.testbed.cluster.world.rules.maps[0].terrain.clone();
    let mut squares = BTreeSet::new();
    for _ in 0..600 {
        test.think();
        let now = test.testbed.cluster.now().into();
        for (&id, player) in &test.players {
            let entity =
                test.testbed.session(player.client).view().get(EntityId::Player(PlayerId(id))).unwrap();
            let here = Engine::Godot.to_native(entity.position_at(now));
            // A client extrapolates a player for a moment after a wall has stopped the player.
            let is_on_link = entity.action().index == 5;
            assert!(is_on_link || terrain.walker(0.4).nearest_free(here, 1.5).is_some(), "{id} is at {here}");
            squares.insert((here.truncate() / 10.0).floor().as_ivec2().to_array());
        }
    }
    assert!(squares.len() >= 30, "{squares:?}");
    assert!(test.received(|response| &response.deaths).iter().any(|death| death.killer != 0));
    assert_eq!(test.received(|response| &response.errors), []);
}

#[test]
fn each_player_has_one_pet_through_a_cut_a_restart_and_a_leaving() {
    let yaml = ROOMS.replace("shot: bolt", "pet: hound");
    let mut test = TestMatch::new(yaml.split("spawners:").next().unwrap());
    test.join(1);
    test.join(2);
    test.seconds(5);
    assert_eq!(pets(&test), 2);
    test.cut_stream(2);
    test.seconds(5);
    assert_eq!(pets(&test), 2);

    test.testbed.close_game(test.referee);
    test.referee = test.testbed.start_referee(0);
    test.seconds(5);
    assert_eq!(test.received(|response| &response.outcomes).iter().flat_map(|it| &it.spawned).count(), 2);
    assert_eq!(pets(&test), 2);
    test.leave(1);
    test.seconds(2);
    assert_eq!(pets(&test), 1);

    // This player leaves while no referee is connected, so its pet is left behind.
    test.testbed.close_game(test.referee);
    test.leave(2);
    test.referee = test.testbed.start_referee(0);
    test.seconds(600);
    test.join(2);
    test.press(2, 0);
    test.seconds(5);
    assert_eq!(pets(&test), 1);
}

//! Walls, doors and heights.

use throng_terrain::{Cell, Door, Grid};

use crate::harness::*;

/// A map 20 m square that rises 1 m for each metre south. A wall runs down x = 10 to 11, with a shut door at y = 5
/// to 6.
fn two_rooms(start: Vec2) -> TestGame {
    let cells = (0..400).map(|cell| if cell % 20 == 10 && cell / 20 != 5 { Cell::Wall } else { Cell::Open });
    let grid = Grid {
        width: 20,
        height: 20,
        cell_m: 1.0,
        cells: cells.collect(),
        heights: (0..400).map(|cell| (cell / 20) as f32 + 0.5).collect(),
        doors: vec![Door { name: "gate".to_owned(), x: 10, y: 5, width: 1, height: 1, open: false }],
    };
    let areas = vec![game::map::Area { name: "Start".to_owned(), min: point(start), max: point(start) }];
    TestGame::with(Map { heading: heading(Vec2::splat(20.0)), areas, ..Map::from(&grid) }, &[], false)
}

fn gate(open: bool) -> DoorState {
    DoorState { space: 0, name: "gate".to_owned(), open }
}

fn walk_east(game: &mut TestGame) -> f32 {
    game.press(Input { move_x: 1.0, ..Default::default() });
    game.wait(40);
    game.position().x
}

#[test]
fn player_slides_along_a_wall_and_clients_are_told_so() {
    let mut game = two_rooms(Vec2::new(8.0, 8.0));
    game.press(Input { move_x: 0.8, move_y: 0.6, ..Default::default() });
    game.wait(20);
    let [at, velocity] = [game.player.position, game.player.velocity].map(Option::unwrap);
    assert!(
        (9.5..=9.6).contains(&at.x) && (at.y - 14.0).abs() < 0.01 && (at.z - at.y).abs() < 0.01,
        "{at:?}"
    );
    assert!(velocity.x.abs() < 0.01 && (velocity.y - 3.0).abs() < 0.01 && (velocity.z - 3.0).abs() < 0.01);
    walk_east(&mut game);
    assert_eq!(game.player.velocity, point(Vec2::ZERO));
}

#[test]
fn player_starts_and_respawns_on_free_ground_by_the_start() {
    let mut game = two_rooms(Vec2::new(10.2, 12.5));
    let start = game.position();
    assert!(start.x <= 9.6 && start.distance(Vec2::new(10.2, 12.5)) < 1.0, "{start}");
    game.press(Input { move_y: 1.0, ..Default::default() });
    game.wait(10);
    game.press(Input::default());
    let attacks = vec![Attack { player: PLAYER, damage: 100.0, ..Default::default() }];
    game.step(PlayResponse { attacks, ..Default::default() });
    game.wait(50);
    assert_eq!((game.position(), game.player.life), (start, 2));
}

#[test]
fn hit_does_not_land_through_a_wall_or_a_shut_door() {
    for (y, open, hits) in [(8.5, true, 0), (5.5, false, 0), (5.5, true, 1)] {
        let mut game = two_rooms(Vec2::new(9.5, y));
        game.step(PlayResponse { doors: vec![gate(open)], ..Default::default() });
        game.put_wolf_at(2.0);
        assert_eq!(game.press(attack(WOLF.npc)).damage.len(), hits, "at {y}, open: {open}");
    }
}

#[test]
fn door_is_asked_to_move_once_a_press_and_lets_the_player_by_once_it_has() {
    let mut game = two_rooms(Vec2::new(2.5, 5.5));
    let hold_use = |game: &mut TestGame| {
        game.press(Input { buttons: 4, ..Default::default() });
        game.wait(20);
        game.press(Input::default());
    };
    hold_use(&mut game);
    assert_eq!(game.commands, [], "it is out of reach");
    assert!(walk_east(&mut game) < 10.0);
    hold_use(&mut game);
    assert_eq!(game.take_command().kind, Some(Kind::Door(gate(true))));
    assert!(walk_east(&mut game) < 10.0);

    game.press(Input::default());
    game.step(PlayResponse { doors: vec![gate(true)], ..Default::default() });
    hold_use(&mut game);
    assert_eq!(game.take_command().kind, Some(Kind::Door(gate(false))));
    assert!(walk_east(&mut game) > 19.0);
}

#[test]
fn push_keeps_players_and_doors_and_a_new_stream_uses_the_gateways_doors() {
    for (is_push, passes) in [(true, true), (false, false)] {
        let mut game = two_rooms(Vec2::new(2.5, 5.5));
        game.step(PlayResponse { doors: vec![gate(true)], ..Default::default() });
        if is_push {
            game.send_welcome();
        } else {
            game.connect(joined(PLAYER, "Ada", false));
        }
        let x = walk_east(&mut game);
        assert!(x > 9.0 && (x > 11.0) == passes, "{x}");
    }
}

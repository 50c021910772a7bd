//! Players on a 3D level, in a world whose engine is Unity.

use glam::Vec3;
use throng_level::{Box3, Door, Level, Link, Settings};
use throng_proto::Conversion;
use throng_referee::Maps;
use throng_spatial::Engine;

use crate::harness::*;

const UPSTAIRS_M: f32 = 3.0;

/// A box between two of Unity's points.
fn solid(from: [f32; 3], to: [f32; 3]) -> Box3 {
    Box3::between(Engine::Unity.to_native(from.into()), Engine::Unity.to_native(to.into()))
}

/// A yard from x = -30 to 0 and z = 100 to 112. A deck covers it from x = -12 on, and stairs rise to the deck along
/// z = 100 to 104. A ladder is at z = 110, and a shut gate crosses the deck at x = -5.
fn yard() -> Level {
    let mut boxes = vec![
        solid([-30.0, -1.0, 100.0], [0.0, 0.0, 112.0]),
        solid([-12.0, 2.8, 100.0], [0.0, UPSTAIRS_M, 112.0]),
    ];
    boxes.extend(
        (1..=12)
            .map(|step| solid([-18.5 + 0.5 * step as f32, 0.0, 100.0], [-12.0, 0.25 * step as f32, 104.0])),
    );
    let [from, to] =
        [[-13.0, 0.0, 110.0], [-11.0, UPSTAIRS_M, 110.0]].map(|end| Engine::Unity.to_native(end.into()));
    let settings = Settings {
        links: vec![Link { from, to, both_ways: true, action: "climb".into() }],
        doors: vec![Door {
            name: "gate".into(),
            bounds: solid([-5.5, 3.0, 100.0], [-4.5, 5.0, 112.0]),
            open: false,
        }],
        ..Settings::default()
    };
    Level::from_boxes(&boxes, &settings).unwrap()
}

/// The yard as `GetMap` gives it, with players starting at `start`.
fn yard_map(start: Option<[f32; 3]>) -> Map {
    let level = yard();
    let Box3 { min, max } = level.bounds();
    let heading = Some(MapHeading::new("main".into(), min, max, false, level.fingerprint()));
    let baked = level.encode().chunks(1000).map(|piece| piece.to_vec().into()).collect();
    let mut map = Map { heading, level: Some(game::Level { baked, ..Default::default() }), ..Map::default() };
    Conversion::FromNative(Engine::Unity).map(&mut map);
    let start = start.map(|start| Some(Vec3::from(start).into()));
    map.areas.extend(start.map(|at| game::map::Area { name: "start".into(), min: at, max: at }));
    map
}

fn starting_at(start: [f32; 3]) -> TestGame {
    TestGame::in_engine(Engine::Unity, yard_map(Some(start)))
}

fn position(game: &TestGame) -> Vec3 {
    game.player.position.unwrap().into()
}

/// Walks for `ticks` along Unity's x and z, and returns each position.
fn walk(game: &mut TestGame, [move_x, move_y]: [f32; 2], ticks: u32) -> Vec<Vec3> {
    game.press(Input { move_x, move_y, ..Default::default() });
    let step = |_| {
        game.wait(1);
        position(game)
    };
    (0..ticks).map(step).collect()
}

fn press_use(game: &mut TestGame) {
    game.press(Input { buttons: 4, ..Default::default() });
    game.press(Input::default());
}

#[track_caller]
fn assert_near(at: Vec3, expected: [f32; 3]) {
    assert!(at.abs_diff_eq(expected.into(), 0.5), "{at} is not near {expected:?}");
}

#[test]
fn player_climbs_the_stairs_and_is_stopped_by_the_gate_and_by_the_edge() {
    let mut game = starting_at([-25.0, 0.0, 102.0]);
    let trail = walk(&mut game, [1.0, 0.0], 20);
    assert_near(trail[19], [-15.0, 1.6, 102.0]);
    assert!(game.player.velocity.unwrap().y > 1.0, "clients are told that the player is rising");
    assert_near(walk(&mut game, [1.0, 0.0], 30)[29], [-5.8, UPSTAIRS_M, 102.0]);

    press_use(&mut game);
    let opening = DoorState { space: 0, name: "gate".into(), open: true };
    assert_eq!(game.take_command().kind, Some(Kind::Door(opening.clone())));
    game.step(PlayResponse { doors: vec![opening], ..Default::default() });
    assert_near(walk(&mut game, [0.8, 0.6], 60)[59], [-0.7, UPSTAIRS_M, 111.3]);
}

#[test]
fn player_walks_under_the_deck_and_cannot_use_the_gate_above() {
    let mut game = starting_at([-20.0, 0.0, 106.0]);
    assert_near(walk(&mut game, [1.0, 0.0], 30)[29], [-5.0, 0.0, 106.0]);
    press_use(&mut game);
    assert_eq!(game.commands, []);
    assert_near(walk(&mut game, [1.0, 0.0], 30)[29], [-0.7, 0.0, 106.0]);
}

#[test]
fn player_takes_the_ladder_up_and_down_and_cannot_step_off_it() {
    let mut game = starting_at([-14.0, 0.0, 110.0]);
    press_use(&mut game);
    let trail = walk(&mut game, [0.0, -1.0], 5);
    assert!((0.5..2.5).contains(&trail[4].y) && (trail[4].z - 110.0).abs() < 0.1, "{trail:?}");
    assert_eq!(game.player.action, 5);
    assert_near(walk(&mut game, [0.0, 0.0], 20)[19], [-11.0, UPSTAIRS_M, 110.0]);
    press_use(&mut game);
    game.wait(20);
    assert_near(position(&game), [-13.0, 0.0, 110.0]);
    assert_eq!(game.player.action, 0);
}

#[test]
fn strike_lands_on_the_same_floor_and_never_through_the_deck() {
    for (player_y, wolf_y, hits) in [(0.0, 0.0, 1), (0.0, 3.0, 0), (3.0, 0.0, 0), (3.0, 3.0, 1)] {
        let mut game = starting_at([-9.0, player_y, 107.0]);
        let at = Some(Vector { x: -8.0, y: wolf_y, z: 107.0 });
        let wolf = Npc {
            id: WOLF.npc,
            life: WOLF.life,
            archetype: "wolf".into(),
            health: 1.0,
            ..Default::default()
        };
        game.report(Npc { position: at, destination: at, ..wolf });
        assert_eq!(game.press(attack(WOLF.npc)).damage.len(), hits, "from {player_y} at {wolf_y}");
    }
}

#[test]
fn shot_climbs_to_an_npc_up_the_stairs() {
    let mut game = starting_at([-19.0, 0.0, 102.0]);
    let at = Some(Vector { x: -13.0, y: 2.75, z: 102.0 });
    let wolf =
        Npc { id: WOLF.npc, life: WOLF.life, archetype: "wolf".into(), health: 1.0, ..Default::default() };
    game.report(Npc { position: at, destination: at, ..wolf });
    game.press(Input { buttons: 2, payload: vec![127, 0], ..Default::default() });
    let Some(Kind::Projectile(shot)) = game.take_command().kind else { panic!() };
    let flight = 6.0 * Vec3::from(shot.heading.unwrap());
    assert_near(Vec3::from(shot.position.unwrap()) + flight, [-13.0, 2.75, 102.0]);
}

#[test]
fn players_start_on_the_mesh_of_a_level_that_has_no_start() {
    let (mut game, level) = (TestGame::in_engine(Engine::Unity, yard_map(None)), yard());
    let walker = level.walker(0.4, throng_level::Filter::OPEN);
    for player in 2..40 {
        let request = game.step(joined(player, "Bo", false));
        let at = request.players.iter().find(|it| it.id == player).unwrap().position.unwrap();
        assert!(walker.is_free(Engine::Unity.to_native(at.into())), "{at:?}");
    }
}

#[test]
fn nothing_is_lost_while_maps_load_and_after_a_push_the_game_goes_on_meanwhile() {
    let mut game = starting_at([-9.0, UPSTAIRS_M, 107.0]);
    game.referee.hello();
    game.referee.await_maps();
    let doors = vec![DoorState { space: 0, name: "gate".into(), open: true }];
    assert_eq!(game.step(PlayResponse { doors, ..joined(PLAYER, "Ada", false) }), PlayRequest::default());
    game.press(Input { move_x: 1.0, ..Default::default() });
    game.wait(100);
    game.send_welcome();
    game.referee.await_maps();
    game.wait(30);
    assert_near(position(&game), [-0.7, UPSTAIRS_M, 107.0]);
}

#[test]
fn level_is_decoded_once_and_a_damaged_level_is_an_error() {
    let (welcome, mut map) = (Welcome::default(), yard_map(None));
    let known = Maps::new(&welcome, vec![map.clone()], &Maps::default()).unwrap();
    map.level.as_mut().unwrap().baked.pop();
    assert!(Maps::new(&welcome, vec![map.clone()], &known).is_ok());
    let error = Maps::new(&welcome, vec![map], &Maps::default()).err().unwrap();
    assert_eq!(error.to_string(), "the level of the map \"main\"");
}

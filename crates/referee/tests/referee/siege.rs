//! The siege's rules: building by day, and the horde by night.

use throng_proto::game::{ObstacleChanges, ObstacleState, outcome, refusal};

use crate::harness::*;
use crate::obstacles::removed;

const FENCE: u8 = 1;
const WALL: u8 = 2;
const REMOVE: u8 = 3;
/// An hour lasts 10 ticks.
const DUSK: u64 = 120;
const DAY: u64 = 240;

/// A siege with 5 materials, whose referee connects at `tick` and finds `standing`. The player is in the cell 50, 50.
fn siege_at(tick: u64, standing: Vec<ObstacleState>) -> TestGame {
    let settings =
        [("mode", "siege"), ("day_s", "24"), ("materials", "5"), ("first_wave", "10"), ("wave_growth", "7")];
    let settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
    let start = point(Vec2::splat(101.0));
    let areas = vec![game::map::Area { name: "start".to_owned(), min: start, max: start }];
    let welcome = Welcome { tick_hz: 10, settings, ..Default::default() };
    let mut game = TestGame { tick, map: Map { areas, ..open_ground() }, welcome, ..TestGame::default() };
    game.connect(PlayResponse {
        obstacles: standing,
        obstacles_listed: true,
        ..joined(PLAYER, "Ada", false)
    });
    game.wait(1);
    game
}

/// Holds the requests for a few ticks. Returns the one command that they cause, or no changes.
fn build(game: &mut TestGame, requests: &[(u8, i16, i16)]) -> ObstacleChanges {
    let bytes = requests
        .iter()
        .map(|(tool, column, row)| [&[*tool][..], &column.to_le_bytes(), &row.to_le_bytes()].concat());
    game.commands.clear();
    game.press(Input { payload: [0, 0].into_iter().chain(bytes.flatten()).collect(), ..Default::default() });
    game.wait(2);
    game.press(Input::default());
    let mut changes = game.commands.drain(..).filter_map(|command| match command.kind {
        Some(Kind::Obstacles(changes)) => Some(changes),
        _ => None,
    });
    let first = changes.next().unwrap_or_default();
    assert_eq!(changes.next(), None);
    first
}

fn states(placed: &[game::Obstacle]) -> Vec<ObstacleState> {
    placed.iter().map(|&it| ObstacleState { obstacle: Some(it), ..Default::default() }).collect()
}

fn report(game: &mut TestGame, placed: &[game::Obstacle]) {
    game.step(PlayResponse { obstacles: states(placed), ..Default::default() });
}

fn waves(game: &TestGame) -> Vec<(u64, u32)> {
    let wave = |command: &Command| match &command.kind {
        Some(Kind::Wave(wave)) if wave.spawner == "horde" => Some((command.issued_tick, wave.groups)),
        _ => None,
    };
    game.commands.iter().filter_map(wave).collect()
}

#[test]
fn players_build_until_the_materials_run_out_and_get_back_what_falls() {
    let mut game = siege_at(0, Vec::new());
    let placed = build(&mut game, &[(WALL, 52, 50), (WALL, 52, 51), (FENCE, 52, 52), (FENCE, 52, 52)]).place;
    let built = Vec::from_iter(placed.iter().map(|it| (it.position, it.blocks_sight, it.health)));
    assert_eq!(
        built,
        [
            (point(Vec2::new(105.0, 101.0)), true, Some(800.0)),
            (point(Vec2::new(105.0, 105.0)), false, Some(200.0))
        ]
    );
    assert_eq!(build(&mut game, &[(WALL, 52, 51)]).place, [], "materials are spent before Throng answers");
    report(&mut game, &placed);
    assert_eq!(told_everyone(&game.step(removed(placed[0].id)), "siege")["materials"], 4);
    assert_eq!(build(&mut game, &[(WALL, 52, 51)]).place.len(), 1);
}

#[test]
fn restarted_referee_repairs_and_removes_the_old_walls_and_counts_their_cost() {
    let placed = build(&mut siege_at(0, Vec::new()), &[(WALL, 52, 50), (FENCE, 52, 51)]).place;
    let mut game = siege_at(20, states(&[game::Obstacle { health: Some(1.0), ..placed[0] }, placed[1]]));
    let changes = build(&mut game, &[(WALL, 52, 50), (FENCE, 52, 51), (WALL, 52, 52)]);
    assert_eq!(changes.place, [placed[0]]);
    assert_eq!(build(&mut game, &[(REMOVE, 52, 51), (REMOVE, 40, 50)]).remove, [placed[1].id]);
}

#[test]
fn requests_that_the_rules_forbid_build_nothing() {
    let mut game = siege_at(0, Vec::new());
    let forbidden =
        [(FENCE, 50, 50), (FENCE, 70, 50), (FENCE, i16::MIN, i16::MAX), (0, 52, 50), (255, 52, 50)];
    assert_eq!(build(&mut game, &forbidden), ObstacleChanges::default());
    for length in 0..=256 {
        game.press(Input { payload: vec![FENCE; length], ..Default::default() });
    }
    assert!(game.commands.iter().all(|it| !matches!(it.kind, Some(Kind::Obstacles(_)))));

    let mut at_night = siege_at(DUSK, Vec::new());
    let (mut unlisted, mut spectator) = (siege_at(0, Vec::new()), siege_at(0, Vec::new()));
    unlisted.connect(joined(PLAYER, "Ada", false));
    spectator.step(joined(PLAYER, "Ada", true));
    for game in [&mut at_night, &mut unlisted, &mut spectator] {
        assert_eq!(build(game, &[(FENCE, 52, 50)]), ObstacleChanges::default());
    }
}

#[test]
fn each_dusk_brings_one_larger_wave_and_a_restart_in_the_night_brings_no_second() {
    let mut game = siege_at(0, Vec::new());
    game.wait(2 * DAY as u32);
    assert_eq!(waves(&game), [(DUSK, 10), (DAY + DUSK, 17)]);
    let mut restarted = siege_at(DUSK + 5, Vec::new());
    restarted.wait(DAY as u32);
    assert_eq!(waves(&restarted), [(DAY + DUSK, 17)]);
}

#[test]
fn wave_that_comes_before_its_hour_is_sent_again_and_the_living_are_counted() {
    let mut game = siege_at(DUSK - 5, Vec::new());
    game.wait(4);
    let [wave, read] = [0, 1].map(|index| game.commands[index].command);
    let refusal = game::Refusal { reason: refusal::Reason::SpawnerInactive.into(), ..Default::default() };
    game.answer(Outcome { command: wave, refusal: Some(refusal), ..Default::default() });
    let npcs = [("horde", 1.0), ("horde", 0.1), ("horde", 0.0), ("deer", 1.0)].map(|(spawner, health)| Npc {
        spawner: spawner.to_owned(),
        health,
        ..Default::default()
    });
    let result = outcome::Result::Applied.into();
    let request = game.answer(Outcome { command: read, result, npcs: npcs.to_vec(), ..Default::default() });
    assert_eq!(told_everyone(&request, "siege")["horde"], 2);
    game.wait(50);
    assert_eq!(waves(&game), [(DUSK, 10), (DUSK + 10, 10)]);
}

//! Spawning, replacing and removing pets.

use crate::harness::*;

const HOUND: Life = Life { npc: 500, life: 1 };

/// A game whose pet has been requested, and the number of the `Spawn` command.
fn with_pet_requested() -> (TestGame, u64) {
    let mut game = TestGame::with(open_ground(), &[("pet", "hound")], false);
    let command = game.take_command();
    assert!(
        matches!(command.kind, Some(Kind::Spawn(spawn)) if spawn.owner == PLAYER && spawn.lifetime_s > 0.0)
    );
    (game, command.command)
}

fn with_pet() -> TestGame {
    let (mut game, command) = with_pet_requested();
    game.answer(Outcome { command, spawned: vec![HOUND], ..Default::default() });
    game
}

fn leave(game: &mut TestGame) {
    game.step(from_client(PLAYER, Event::Left(game::Left {})));
}

#[track_caller]
fn assert_despawns(game: &mut TestGame, npc: Life) {
    let command = game.take_command();
    assert_eq!((command.target, command.kind), (Some(npc), Some(Kind::Despawn(game::Despawn {}))));
}

#[test]
fn pet_is_not_struck_and_goes_when_its_player_does() {
    let mut game = with_pet();
    game.put("hound", HOUND, Vec2::X);
    assert_eq!(game.press(attack(0)).damage.len() + game.wait(600), 0);
    leave(&mut game);
    assert_despawns(&mut game, HOUND);
}

#[test]
fn pet_that_comes_after_its_player_has_left_is_despawned() {
    let (mut game, command) = with_pet_requested();
    leave(&mut game);
    game.answer(Outcome { command, spawned: vec![HOUND], ..Default::default() });
    assert_despawns(&mut game, HOUND);
}

#[test]
fn dead_pet_is_replaced_after_a_while() {
    let mut game = with_pet();
    game.step(PlayResponse {
        deaths: vec![Death { id: Some(HOUND), ..Default::default() }],
        ..Default::default()
    });
    game.wait(149);
    assert_eq!(game.commands, []);
    game.wait(1);
    assert!(matches!(game.take_command().kind, Some(Kind::Spawn(_))));
}

#[test]
fn orphaned_pet_is_despawned_and_a_wild_npc_is_left_alone() {
    let mut game = with_pet();
    for (npc, owner) in [(600, PLAYER), (601, 9), (602, 0)] {
        let id = Life { npc, life: 1 };
        game.put("hound", id, Vec2::X);
        let details = Some(game::npc::Details { owner, ..Default::default() });
        let command = game.take_command().command;
        game.answer(Outcome {
            command,
            npcs: vec![Npc { details, ..Default::default() }],
            ..Default::default()
        });
        if owner != 0 {
            assert_despawns(&mut game, id);
        }
    }
    game.put("hound", Life { npc: 602, life: 1 }, Vec2::Y);
    assert_eq!(game.commands, []);
}

#[test]
fn spectator_has_no_pet() {
    assert_eq!(TestGame::with(open_ground(), &[("pet", "hound")], true).commands, []);
}

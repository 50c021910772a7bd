//! Attacks are judged by what the player saw.

use crate::harness::*;

/// The wolf, running between two offsets from the player at 10 m/s, which is a metre a tick.
fn running(game: &TestGame, from: Vec2, to: Vec2) -> Npc {
    Npc {
        id: WOLF.npc,
        life: WOLF.life,
        archetype: "wolf".to_owned(),
        health: 1.0,
        position: point(game.position() + from),
        destination: point(game.position() + to),
        speed: 10.0,
        ..Default::default()
    }
}

/// A game whose wolf is running straight away from the player, and was 2.5 m away `ticks` before the next tick.
fn fleeing_for(ticks: u32) -> TestGame {
    let mut game = TestGame::new(false);
    game.report(running(&game, Vec2::X * 2.5, Vec2::X * 100.0));
    game.wait(ticks - 1);
    game
}

fn lands(game: &mut TestGame, view_delay_s: f32) -> bool {
    !game.press(Input { view_delay_s, ..attack(0) }).damage.is_empty()
}

#[test]
fn swing_is_tested_against_the_position_that_the_player_saw() {
    for (view_delay_s, is_hit) in [(0.0, false), (0.34, false), (0.36, true), (0.4, true)] {
        assert_eq!(lands(&mut fleeing_for(4), view_delay_s), is_hit, "{view_delay_s} s");
    }
}

#[test]
fn swing_follows_the_earlier_segment_of_an_npc_that_has_turned() {
    for (view_delay_s, is_hit) in [(0.1, false), (0.4, true), (0.9, false)] {
        let mut game = TestGame::new(false);
        game.report(running(&game, Vec2::new(-6.0, 2.0), Vec2::new(4.0, 2.0)));
        game.wait(8);
        game.report(running(&game, Vec2::new(3.0, 2.0), Vec2::new(3.0, 50.0)));
        assert_eq!(lands(&mut game, view_delay_s), is_hit, "{view_delay_s} s");
    }
}

#[test]
fn no_claimed_delay_reaches_back_more_than_a_second() {
    assert!(lands(&mut fleeing_for(10), 60.0));
    for view_delay_s in [1.0, 1.1, 60.0, f32::INFINITY, f32::NAN, -1.0] {
        assert!(!lands(&mut fleeing_for(11), view_delay_s), "{view_delay_s} s");
    }
}

#[test]
fn npc_that_has_left_can_be_hit_only_while_the_player_still_saw_it() {
    for (view_delay_s, is_hit) in [(0.0, false), (0.3, true)] {
        let mut game = TestGame::new(false);
        game.put_wolf_at(1.0);
        let nearby = vec![Nearby { player: PLAYER, npcs: vec![], left: vec![WOLF.npc] }];
        game.step(PlayResponse { nearby, ..Default::default() });
        assert_eq!(lands(&mut game, view_delay_s), is_hit, "{view_delay_s} s");
    }
}

#[test]
fn swing_at_one_life_hits_neither_its_corpse_nor_the_next_life() {
    for (life, health, is_hit) in
        [(WOLF.life, 1.0, true), (WOLF.life, 0.0, false), (WOLF.life + 1, 1.0, false)]
    {
        let mut game = fleeing_for(2);
        game.report(Npc { life, health, ..running(&game, Vec2::X * 8.0, Vec2::X * 8.0) });
        assert_eq!(lands(&mut game, 0.3), is_hit, "life {life}, health {health}");
    }
}

#[test]
fn shot_at_an_npc_as_it_was_seen_goes_to_where_the_npc_is_now() {
    let heading = |payload: [i8; 2], view_delay_s| {
        let mut game = TestGame::with(open_ground(), &[("shot", "bolt")], false);
        game.report(running(&game, Vec2::X * 4.0, Vec2::new(4.0, 50.0)));
        game.wait(2);
        let payload = payload.map(i8::cast_unsigned).to_vec();
        game.press(Input { buttons: 2, payload, view_delay_s, ..Default::default() });
        let Some(Kind::Projectile(shot)) = game.take_command().kind else { panic!("no shot") };
        shot.heading.map(|it| (Vec2::new(it.x, it.y) * 100.0).round().to_array()).unwrap()
    };
    assert_eq!(heading([100, 0], 0.3), [80.0, 60.0]);
    assert_eq!(heading([100, 0], 0.0), [100.0, 0.0]);
    assert_eq!(heading([60, -80], 0.3), [60.0, -80.0]);
    assert_eq!(heading([-100, 0], 0.3), [-100.0, 0.0]);
}
